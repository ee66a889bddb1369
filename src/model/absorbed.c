/* The model of the within rows is turned into that of the data itself. Its figures are then those
   of the model written out, and only the features have terms. */
#include "model/absorbed.h"

#include "base/random.h"
#include "effects/inference.h"
#include "effects/rank.h"
#include "model/effects.h"
#include "terms/covariance_kinds.h"

/* The probe's terms are about 1, and a point where they leave more than this is open. */
static const double probe_tolerance = 0x1p-26;

/* The column of some moments that a model's column is. Theirs may go on with instruments. */
static size_t column_in(const lr_moments *moments, const linreg_model *model, size_t j) {
    const size_t features = model->problem.design.features;
    return j < features ? j : j - features + moments->features;
}

/* How much of a feature's spread in the moments the model has. */
static double share_of(const lr_moments *moments, const linreg_model *model, size_t j) {
    const double whole = lr_column_length(moments, j, model->problem.design.intercept) /
                         sqrt(moments->weight) / moments->columns[j].scale;
    return lr_model_spread(model, j) > 0 && whole > 0 ? lr_model_spread(model, j) / whole : 1;
}

static void describe_column(const lr_moments *moments, size_t j, double *mean, double *deviation) {
    *mean = moments->columns[j].mean.hi / moments->columns[j].scale;
    *deviation = moments->columns[j].norm / sqrt(moments->weight) / moments->columns[j].scale;
}

/* The factor's columns are features over their spreads, so they change with those. */
void lr_restore_moments(const lr_moments *moments, linreg_model *model) {
    const lr_mat factor = model->factor, restriction = model->restriction;
    const size_t features = model->problem.design.features;
    for (size_t place = 0; place < factor.rows; place++) {
        const double share = share_of(moments, model, model->order[place]);
        for (size_t k = factor.rows; k < factor.cols; k++)
            lr_col(factor, k)[place] /= share;
        for (size_t k = 0; place < restriction.rows && k < restriction.cols; k++)
            lr_col(restriction, k)[place] /= share;
    }
    for (size_t place = 0; factor.rows > 0 && place < factor.cols; place++)
        lr_kernels()->copy(lr_col(factor, place), false, factor.rows,
                           share_of(moments, model, model->order[place]), 0, lr_col(factor, place));
    for (size_t j = 0; j < features + model->problem.targets; j++) {
        const size_t own = column_in(moments, model, j);
        if (model->reported.deviations[j] == model->deviations[j]) /* it has no origin */
            describe_column(moments, own, &model->reported.means[j],
                            &model->reported.deviations[j]);
        describe_column(moments, own, &model->means[j], &model->deviations[j]);
        model->exact[j] = moments->columns[own].exact;
        model->means_low[j] = moments->columns[own].mean.lo / moments->columns[own].scale;
    }
}

/* What the effects explain counts as explained, and a feature that they explain as dependent.
   `left` gets the targets' spreads within. */
static void restore_spreads(const lr_within *within, linreg_model *model, double *left) {
    const size_t features = model->problem.design.features;
    for (size_t target = 0; target < model->problem.targets; target++)
        left[target] = lr_model_spread(model, features + target);
    lr_restore_moments(&within->moments, model);
    for (size_t j = 0; j < features; j++)
        if (model->states[j] == LINREG_STATE_CONSTANT && within->explained[j] &&
            lr_column_varies(&within->moments, j, model->problem.design.intercept))
            model->states[j] = LINREG_STATE_DEPENDENT;
    for (size_t target = 0; model->figures & LR_KEEPS_FACTOR && target < model->problem.targets;
         target++) {
        const double whole = lr_model_spread(model, features + target);
        double *explained = &model->fits[target].explained;
        *explained =
            hypot(*explained, sqrt(fdim(whole, left[target])) * sqrt(whole + left[target]));
    }
}

/* The moments that are reported are those of the powers of x, without its origin. */
static linreg_status report_moments(lr_arena *arena, const lr_within *within, linreg_model *model) {
    lr_dataset data = within->data;
    lr_moments moments;
    data.design.origins = NULL;
    LR_TRY(lr_measure(arena, &data, within->projection.run, &moments, NULL));
    for (size_t j = 0; j < moments.features; j++)
        describe_column(&moments, j, &model->reported.means[j], &model->reported.deviations[j]);
    return LINREG_OK;
}

/* The coefficients' error is the square of the effects', as the features' condition magnifies it.
 */
static void judge(const lr_within *within, linreg_model *model) {
    double shrinking = 1;
    for (size_t j = 0; j < model->problem.design.features + model->problem.targets; j++) {
        const size_t own = column_in(&within->moments, model, j);
        const double whole = lr_within_length(within, own) / sqrt(within->moments.weight) /
                             within->stage.frame.scales[own];
        shrinking = lr_model_spread(model, j) > 0
                        ? fmax(shrinking, whole / lr_model_spread(model, j))
                        : shrinking;
    }
    const double error = within->error * shrinking * fmax(model->condition, 1);
    model->converged &= within->error <= 0x1p-42;
    if (model->method == LINREG_METHOD_GRAM || model->method == LINREG_METHOD_HOUSEHOLDER)
        model->iterations += within->projection.steps;
    for (lr_target_fit *fit = model->fits; fit < model->fits + model->problem.targets; fit++)
        fit->digits = isnan(fit->digits) ? NAN : fmin(fit->digits, fmax(-2 * log10(error), 0));
}

/* A level's constant where its slopes have numbers of 0. */
static lr_dd at_zero(const lr_panel *panel, size_t k, size_t level, const lr_dd *effects) {
    lr_dd sum = effects[panel->firsts[k] + level];
    for (size_t slope = k + 1;
         slope < panel->count && panel->terms[slope].column == panel->terms[k].column; slope++)
        sum = lr_dd_subtract(sum, lr_dd_multiply(effects[panel->firsts[slope] + level],
                                                 lr_dd_of(panel->terms[slope].centres[level] *
                                                          panel->scales[slope])));
    return sum;
}

/* Moves the effect of a constant's first level in each part over to its parent. `moved` is scratch
   for the parts. */
static void normalise(const lr_panel *panel, size_t k, const lr_effect_column *column,
                      lr_dd *effects, lr_dd *moved) {
    const size_t own = panel->firsts[k], parent = panel->firsts[column->term.parent];
    for (size_t level = column->term.levels; level-- > 0;)
        if (panel->weights[own + level] > 0)
            moved[column->own_parts ? column->own_parts[level] : 0] =
                at_zero(panel, k, level, effects);
    for (size_t level = 0, node = own; level < column->term.levels; level++, node++)
        if (panel->weights[node] > 0)
            effects[node] = lr_dd_subtract(effects[node],
                                           moved[column->own_parts ? column->own_parts[level] : 0]);
    for (size_t level = 0, node = parent; level < panel->terms[column->term.parent].levels;
         level++, node++)
        if (panel->weights[node] > 0)
            effects[node] = lr_dd_add(effects[node],
                                      moved[column->own_parts ? column->parent_parts[level] : 0]);
}

/* The products of coefficients in the frame with the features' means less their shifts, or with the
   shifts. */
static lr_dd at_point(const lr_within *within, const lr_dd *w, size_t features, bool means) {
    lr_dd sum = {0, 0};
    for (size_t j = 0; j < features; j++) {
        const double shift = within->stage.frame.shifts[j];
        sum = lr_dd_add(
            sum, lr_dd_multiply(w[j], means ? lr_two_sum(within->moments.columns[j].mean.hi, -shift)
                                            : lr_dd_of(shift)));
    }
    return sum;
}

/* Keeps effects that are in the frame as a column of the values. The first constant gains
 * `constant`. */
static linreg_status keep_values(const lr_panel *panel, const lr_dd *effects, lr_dd constant,
                                 double scale, size_t target, linreg_model *model) {
    for (size_t k = 0; k < panel->count; k++) {
        const lr_absorbed_term *term = &panel->terms[k];
        const bool first = panel->constants > 0 && k == panel->order[0];
        double *values = model->effects->columns[k].values + target * term->levels;
        for (size_t level = 0, node = panel->firsts[k]; level < term->levels; level++, node++) {
            const lr_dd effect = first ? lr_dd_add(effects[node], constant) : effects[node];
            values[level] = panel->weights[node] > 0
                                ? lr_unscale(effect.hi, panel->scales ? panel->scales[k] : 1, scale)
                                : NAN;
            if (panel->weights[node] > 0 && !isfinite(values[level]))
                return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, term->column,
                                  "an effect of column %zu overflows: rescale y", term->column);
        }
    }
    return LINREG_OK;
}

/* Whether b + w.x would lose more than 4 bits to cancellation, for some target. */
static bool is_far_from_zero(const linreg_model *model) {
    const size_t features = model->problem.design.features;
    bool far = false;
    for (size_t target = 0; target < model->problem.targets; target++) {
        const double *w = model->coefficients + target * features;
        double offsets = 0, spreads = fabs(model->means[features + target]);
        for (size_t j = 0; j < features; j++) {
            offsets += fabs(w[j] * model->means[j]);
            spreads += fabs(w[j] * model->deviations[j]);
        }
        far |= offsets > 16 * spreads;
    }
    return far;
}

/* In the frame, y - its shift = w . (x - their shifts) + the effects. The intercept is 0, and the
   first constant carries it, unless that is the intercept itself. `effects` is scratch. */
static linreg_status keep_target(const lr_within *within, size_t target, lr_dd *effects,
                                 linreg_model *model) {
    const lr_panel *panel = &within->panel;
    const size_t features = model->problem.design.features, y = within->moments.features + target;
    const double scale = within->stage.frame.scales[y];
    lr_dd *w = effects + panel->spare;
    lr_combine_effects(within, model->coefficients + target * features, features, target, effects);
    if (within->kept)
        memcpy(effects, within->kept + target * panel->spare, panel->spare * sizeof *effects);
    for (size_t place = panel->constants; place-- > 1;)
        normalise(panel, panel->order[place], &model->effects->columns[panel->order[place]],
                  effects, w + features);
    const lr_dd shift = lr_dd_of(within->stage.frame.shifts[y]),
                mean = lr_dd_of(within->moments.columns[y].mean.hi);
    const lr_dd from_zero = lr_dd_subtract(shift, at_point(within, w, features, false));
    const lr_dd from_means =
        lr_dd_subtract(lr_dd_add(shift, at_point(within, w, features, true)), mean);
    const double of_origins = model->reported.intercepts[target] - model->intercepts[target];
    const bool alone =
        panel->constants > 0 && panel->terms[panel->order[0]].column == LINREG_NOWHERE;
    const double intercept =
        alone ? lr_dd_add(from_zero, effects[panel->firsts[panel->order[0]]]).hi / scale : 0;
    const lr_dd constant =
        model->centred ? from_means : lr_dd_subtract(from_zero, lr_dd_of(intercept * scale));
    model->fits[target].at_means = model->means[features + target];
    if (model->figures & LR_GIVES_CLASSICAL && model->residual_df == 0)
        model->fits[target].residual = 0; /* the fit interpolates */
    model->effects->constants[target] =
        of_origins + (model->centred ? lr_dd_subtract(from_zero, from_means).hi / scale : 0);
    model->intercepts[target] = intercept;
    model->reported.intercepts[target] = alone ? intercept + of_origins : 0;
    return keep_values(panel, effects, constant, scale, target, model);
}

/* How far effects are from giving every row the same value. Where they do, the solution has that
   value in the groups' constants and 0 elsewhere. */
static double variation(const lr_panel *panel, const lr_dd *effects) {
    double least = INFINITY, most = -INFINITY, rest = 0;
    for (size_t k = 0; k < panel->count; k++) {
        const bool shared = k == panel->largest && !lr_is_slope(&panel->terms[k]);
        for (size_t level = 0, node = panel->firsts[k]; level < panel->terms[k].levels;
             level++, node++) {
            if (shared && panel->weights[node] > 0) {
                least = fmin(least, effects[node].hi);
                most = fmax(most, effects[node].hi);
            } else if (panel->terms[k].column != LINREG_NOWHERE) {
                rest = fmax(rest, fabs(effects[node].hi));
            }
        }
    }
    return fmax(most - least, rest);
}

/* Adds to the probe a random multiple of each combination of features that the effects explain. One
   that is constant by itself is left out, since dependent features keep their predictions.
   `effects` is scratch, and so is the probe's second half. */
static bool add_dependent_features(const lr_within *within, const linreg_model *model,
                                   lr_dd *effects, double *probe) {
    const size_t features = model->problem.design.features;
    const lr_mat factor = model->factor;
    const bool exact = model->problem.rank_tolerance == 0;
    double *w = probe + features;
    uint64_t seed = 1;
    bool found = false;
    for (size_t place = factor.rows; place < features; place++) {
        const size_t j = model->order[place];
        const double draw = 1 + (double)(lr_random(&seed) >> 11) * 0x1p-53;
        if (model->states[j] != LINREG_STATE_DEPENDENT)
            continue;
        if (within->explained[j]) {
            probe[j] += draw / lr_model_spread(model, j);
            found = true;
            continue;
        }
        if (factor.rows == 0 || !exact)
            continue;
        double terms = 1;
        memset(w, 0, features * sizeof *w);
        w[j] = 1 / lr_model_spread(model, j);
        for (size_t i = 0; i < factor.rows; i++) {
            w[model->order[i]] =
                -lr_col(factor, place)[i] / lr_model_spread(model, model->order[i]);
            terms += fabs(lr_col(factor, place)[i]);
        }
        lr_combine_effects(within, w, features, LINREG_NOWHERE, effects);
        const double size = variation(&within->panel, effects);
        if (size > 0x1p-20 * terms) {
            lr_kernels()->axpy(draw / size, w, probe, features);
            found = true;
        }
    }
    return found;
}

static linreg_status keep_probe(const lr_within *within, const double *probe, lr_dd *effects,
                                linreg_model *model) {
    const lr_panel *panel = &within->panel;
    const size_t features = model->problem.design.features;
    double largest = 1;
    lr_combine_effects(within, probe, features, LINREG_NOWHERE, effects);
    for (size_t node = 0; panel->null_vector && node < panel->spare; node++) {
        effects[node] = lr_dd_add(effects[node], lr_dd_of(panel->null_vector[node]));
        largest = fmax(largest, fabs(panel->null_vector[node]));
    }
    memcpy(model->effects->probe, probe, features * sizeof *probe);
    model->effects->probe[features] = at_point(within, effects + panel->spare, features, true).hi;
    model->effects->tolerance = probe_tolerance * largest;
    for (size_t j = 0; j < features; j++) /* the features' own rounding */
        model->effects->tolerance += 0x1p-51 * fabs(probe[j]) * within->stage.sizes[j];
    return keep_values(panel, effects, lr_dd_of(0), 1, model->problem.targets, model);
}

static void keep_structure(const lr_panel *panel, lr_effects *effects) {
    for (size_t k = 0; k < panel->count; k++) {
        const lr_absorbed_term *term = &panel->terms[k];
        const lr_effect_column *column = &effects->columns[k];
        effects->columns[k].scale = panel->scales ? panel->scales[k] : 1;
        if (term->centres)
            memcpy(column->term.centres, term->centres, term->levels * sizeof(double));
        if (term->parts <= 1)
            continue;
        lr_find_parts(panel, k, term->parent, panel->scratch);
        memcpy(column->own_parts, panel->scratch + panel->firsts[k],
               term->levels * sizeof(uint32_t));
        memcpy(column->parent_parts, panel->scratch + panel->firsts[term->parent],
               panel->terms[term->parent].levels * sizeof(uint32_t));
    }
}

static lr_effects_shape shape_of(const lr_within *within, const linreg_model *model,
                                 bool has_probe) {
    const lr_panel *panel = &within->panel;
    const size_t cells = panel->cells.others > 0 ? panel->cells.starts[panel->cells.groups] : 0;
    const size_t numbers =
        panel->spare * (model->problem.design.features + panel->cells.block) + cells * panel->count;
    const bool has_intervals =
        lr_model_is_classical(model) && !lr_is_sandwich(model->problem.covariance) &&
        panel->first_group <= LR_MOST_OTHER_LEVELS && numbers <= LR_MOST_INTERVAL_NUMBERS;
    return (lr_effects_shape){panel->rank, has_probe, has_intervals ? within->moments.weight : 0,
                              cells};
}

/* `effects` is scratch. */
static linreg_status keep_for_intervals(const lr_within *within, size_t count, lr_dd *effects,
                                        linreg_model *model) {
    const lr_panel *panel = &within->panel;
    const lr_panel_cells *from = &panel->cells, *to = &model->effects->cells;
    memcpy(to->inverses, from->inverses, from->groups * from->block * from->block * sizeof(double));
    if (count > 0) {
        memcpy(to->starts, from->starts, (from->groups + 1) * sizeof(size_t));
        memcpy(to->nodes, from->nodes, count * from->others * sizeof(uint32_t));
        memcpy(to->weights, from->weights, count * sizeof(double));
    }
    if (count > 0 && from->values)
        memcpy(to->values, from->values, count * panel->count * sizeof(double));
    const size_t first = lr_effect_width(&model->problem, model->effects->probe, 0);
    for (size_t j = 0; j < model->problem.design.features; j++) {
        for (size_t node = 0; node < panel->spare; node++)
            effects[node] = lr_dd_of(-within->effects.values[node * within->effects.stride + j]);
        const lr_dd offset =
            lr_two_sum(within->moments.columns[j].mean.hi, -within->stage.frame.shifts[j]);
        LR_TRY(
            keep_values(panel, effects, offset, within->stage.frame.scales[j], first + j, model));
    }
    return LINREG_OK;
}

linreg_status lr_restore_effects(lr_arena *arena, const lr_training *training,
                                 linreg_model *model) {
    const lr_within *within = lr_within_of(&training->data);
    if (!within)
        return LINREG_OK;
    const lr_panel *panel = &within->panel;
    const lr_problem *problem = &model->problem;
    const size_t features = problem->design.features;
    const lr_mark mark = lr_arena_mark(arena);
    /* For the nodes, the coefficients and the parts, of which there are no more than other nodes.
     */
    lr_dd *scratch = lr_take(arena, panel->spare + features + panel->first_group, sizeof(lr_dd));
    double *probe = lr_take_zeros(arena, 2 * features + problem->targets, sizeof *probe);
    LR_TRY(arena->status);
    double *left = probe + 2 * features;
    judge(within, model);
    restore_spreads(within, model, left);
    const bool free = !lr_is_penalised(&problem->penalty) && !lr_is_constrained(problem);
    const bool has_probe =
        (free && add_dependent_features(within, model, scratch, probe)) || panel->null_vector;
    const lr_effects_shape shape = shape_of(within, model, has_probe);
    LR_TRY(lr_add_effects(model, panel, shape));
    if (shape.weight > 0)
        LR_TRY(keep_for_intervals(within, shape.cells, scratch, model));
    memcpy(model->effects->within, left, problem->targets * sizeof *left);
    keep_structure(panel, model->effects);
    if (has_probe)
        LR_TRY(keep_probe(within, probe, scratch, model));
    if (problem->design.origins)
        LR_TRY(report_moments(arena, within, model));
    model->centred = problem->design.intercept && is_far_from_zero(model);
    for (size_t target = 0; target < problem->targets; target++) {
        LR_TRY(
            lr_report_part(&training->controls.run, LINREG_STAGE_REFINE, target, problem->targets));
        LR_TRY(keep_target(within, target, scratch, model));
    }
    lr_arena_rewind(arena, mark);
    return lr_model_find_empty_cells(model);
}
