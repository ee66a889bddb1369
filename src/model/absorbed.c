/* The model of the within rows is turned into that of the data itself. Its figures are then those
   of the model written out, and only the features have terms. */
#include "effects/inference.h"
#include "linalg/triangle.h"
#include "model/effects.h"
#include "terms/covariance_kinds.h"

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
static lr_dd at_zero(const lr_graph *graph, const lr_absorbed_term *term, size_t level,
                     const lr_dd *effects) {
    lr_dd sum = effects[term->first + level];
    for (const lr_absorbed_term *slope = term + 1;
         slope < graph->terms + graph->count && slope->column == term->column; slope++)
        sum = lr_dd_add(sum, lr_dd_multiply(effects[slope->first + level],
                                            lr_dd_of(lr_lower_power(graph, slope, term, level) *
                                                     slope->scale)));
    return sum;
}

/* Moves the effect of a constant's first level in each part over to its parent. `moved` is scratch
   for the parts. */
static void normalise(const lr_graph *graph, const lr_absorbed_term *term, lr_dd *effects,
                      lr_dd *moved) {
    const lr_absorbed_term *parent = &graph->terms[term->parent];
    for (size_t level = term->levels; level-- > 0;)
        if (graph->weights[term->first + level] > 0)
            moved[term->part_of[term->first + level]] = at_zero(graph, term, level, effects);
    for (size_t node = term->first; node < term->first + term->levels; node++)
        effects[node] = lr_dd_subtract(effects[node], moved[term->part_of[node]]);
    for (size_t node = parent->first; node < parent->first + parent->levels; node++)
        effects[node] = lr_dd_add(effects[node], moved[term->part_of[node]]);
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

/* Writes effects that are in the frame as a column of values. The first constant gains `constant`.
 */
static linreg_status write_values(const lr_graph *graph, const lr_dd *effects, lr_dd constant,
                                  double scale, double *values) {
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        const bool first = term->power == 0 && term->parts == 0;
        for (size_t node = term->first; node < term->first + term->levels; node++) {
            const lr_dd effect = first ? lr_dd_add(effects[node], constant) : effects[node];
            values[node] =
                graph->weights[node] > 0 ? lr_unscale(effect.hi, term->scale, scale) : NAN;
            if (graph->weights[node] > 0 && !isfinite(values[node]))
                return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, term->column,
                                  "an effect of column %zu overflows: rescale y", term->column);
        }
    }
    return LINREG_OK;
}

/* Whether the terms of b + w.x are larger than some target by over 16 times its spread. */
static bool is_far_from_zero(const linreg_model *model) {
    const size_t features = model->problem.design.features;
    bool far = false;
    for (size_t target = 0; target < model->problem.targets; target++) {
        const double *w = model->coefficients + target * features;
        double offsets = 0, spreads = 0;
        for (size_t j = 0; j < features; j++) {
            offsets += fabs(w[j] * model->means[j]);
            spreads += fabs(w[j] * model->deviations[j]);
        }
        far |= offsets > fabs(model->means[features + target]) + 16 * spreads;
    }
    return far;
}

/* In the frame, y - its shift = w . (x - their shifts) + the effects. The intercept is 0, and the
   first constant carries it, unless that is the intercept itself. `effects` is scratch. */
static linreg_status keep_target(const lr_within *within, size_t target, lr_dd *effects,
                                 linreg_model *model) {
    const lr_effects *kept = model->effects;
    const lr_graph *graph = &within->graph;
    const size_t features = model->problem.design.features, y = within->moments.features + target;
    const double scale = within->stage.frame.scales[y];
    lr_dd *w = effects + graph->spare;
    lr_combine_effects(within, model->coefficients + target * features, features, target, effects);
    if (within->kept)
        memcpy(effects, within->kept + target * graph->spare, graph->spare * sizeof *effects);
    for (size_t k = graph->constants; k-- > 1;)
        normalise(graph, &graph->terms[graph->order[k]], effects, w + features);
    const lr_dd shift = lr_dd_of(within->stage.frame.shifts[y]),
                mean = lr_dd_of(within->moments.columns[y].mean.hi);
    const lr_dd from_zero = lr_dd_subtract(shift, at_point(within, w, features, false));
    const lr_dd from_means =
        lr_dd_subtract(lr_dd_add(shift, at_point(within, w, features, true)), mean);
    const double of_origins = model->reported.intercepts[target] - model->intercepts[target];
    const lr_absorbed_term *last = &graph->terms[graph->count - 1];
    const bool alone = last->column == LINREG_NOWHERE;
    const double intercept = alone ? lr_dd_add(from_zero, effects[last->first]).hi / scale : 0;
    const lr_dd constant =
        model->centred ? from_means : lr_dd_subtract(from_zero, lr_dd_of(intercept * scale));
    model->fits[target].at_means = model->means[features + target];
    kept->constants[target] =
        of_origins + (model->centred ? lr_dd_subtract(from_zero, from_means).hi / scale : 0);
    model->intercepts[target] = intercept;
    model->reported.intercepts[target] = alone ? intercept + of_origins : 0;
    if (model->figures & LR_GIVES_CLASSICAL &&
        model->residual_df + model->problem.design.intercept <= (double)graph->rank)
        model->fits[target].residual = 0; /* the fit interpolates */
    return write_values(graph, effects, constant, scale, lr_col(kept->values, target));
}

/* How far effects are from giving every row the same value. Where they do, the solution has that
   value in the groups' constants and 0 elsewhere. */
static double variation(const lr_graph *graph, const lr_dd *effects) {
    double least = INFINITY, most = -INFINITY, rest = 0;
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        const bool shared = term->first == graph->first_group && term->power == 0;
        for (size_t node = term->first; node < term->first + term->levels; node++) {
            if (shared && graph->weights[node] > 0) {
                least = fmin(least, effects[node].hi);
                most = fmax(most, effects[node].hi);
            } else if (term->column != LINREG_NOWHERE) {
                rest = fmax(rest, fabs(effects[node].hi));
            }
        }
    }
    return fmax(most - least, rest);
}

/* Adds to the probe a random multiple of each combination of features that the effects explain. One
   that is constant by itself is left out, since dependent features keep their predictions.
   `effects` and `w` are scratch. */
static void add_dependent_features(const lr_within *within, const linreg_model *model,
                                   lr_dd *effects, double *w, double *probe) {
    const size_t features = model->problem.design.features;
    const lr_mat factor = model->factor;
    uint64_t seed = 1;
    for (size_t place = factor.rows; place < features; place++) {
        const size_t j = model->order[place];
        if (model->states[j] != LINREG_STATE_DEPENDENT)
            continue;
        probe[j] += within->explained[j] ? lr_draw(&seed) / lr_model_spread(model, j) : 0;
        if (within->explained[j] || factor.rows == 0 || model->problem.rank_tolerance != 0)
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
        const double size = variation(&within->graph, effects);
        if (size > 0x1p-20 * terms)
            lr_kernels()->axpy(lr_draw(&seed) / size, w, probe, features);
    }
}

/* `effects` is scratch. */
static linreg_status keep_probe(lr_arena *arena, const lr_within *within, const linreg_model *model,
                                lr_dd *effects) {
    lr_effects *kept = model->effects;
    const lr_graph *graph = &within->graph;
    const lr_problem *problem = &model->problem;
    const size_t features = problem->design.features;
    double *w = lr_take(arena, features, sizeof *w);
    LR_TRY(arena->status);
    if (!lr_is_penalised(&problem->penalty) && !lr_is_constrained(problem))
        add_dependent_features(within, model, effects, w, kept->probe);
    if (graph->null_error == 0 && lr_is_zero(kept->probe, features))
        return LINREG_OK;
    lr_combine_effects(within, kept->probe, features, LINREG_NOWHERE, effects);
    for (size_t node = 0; node < graph->spare; node++)
        effects[node] = lr_dd_add(effects[node], lr_dd_of(graph->null_vector[node]));
    kept->probe[features] = at_point(within, effects + graph->spare, features, true).hi;
    kept->probe_error = fmax(graph->null_error, LR_NULL_ERROR);
    for (size_t j = 0; j < features; j++) /* the features' own rounding */
        kept->probe_error += 0x1p-51 * fabs(kept->probe[j]) * within->stage.sizes[j];
    return write_values(graph, effects, lr_dd_of(0), 1, lr_col(kept->values, problem->targets));
}

/* NULL stays NULL. */
static void *keep(lr_effects *kept, const void *array, size_t count, size_t size) {
    void *copy = array ? lr_take(&kept->memory, count, size) : NULL;
    return copy ? memcpy(copy, array, count * size) : NULL;
}

static linreg_status keep_for_intervals(const lr_within *within, const linreg_model *model) {
    const lr_graph *graph = &within->graph;
    const size_t features = model->problem.design.features, block = graph->cells.shape.block;
    const size_t count = graph->first_group > 0 ? graph->cells.starts[graph->cells.groups] : 0;
    if (!lr_model_is_classical(model) || lr_is_sandwich(model->problem.covariance) ||
        graph->first_group > LR_MOST_OTHER_LEVELS ||
        graph->spare * (features + block) + count * graph->count > LR_MOST_INTERVAL_NUMBERS)
        return LINREG_OK;
    lr_effects *kept = model->effects;
    lr_graph_cells *cells = &kept->graph.cells;
    cells->starts = keep(kept, graph->cells.starts, cells->groups + 1, sizeof(size_t));
    cells->nodes = keep(kept, graph->cells.nodes, count, cells->shape.others * sizeof(uint32_t));
    cells->weights = keep(kept, graph->cells.weights, count, sizeof(double));
    cells->values = keep(kept, graph->cells.values, count, graph->count * sizeof(double));
    cells->factors =
        keep(kept, graph->cells.factors, cells->groups, block * block * sizeof(double));
    kept->graph.weights = keep(kept, graph->weights, graph->first_group, sizeof(double));
    kept->frame.scales = keep(kept, within->stage.frame.scales, features, sizeof(double));
    kept->frame.shifts = keep(kept, within->stage.frame.shifts, features, sizeof(double));
    kept->weight = within->moments.weight;
    /* A vector that is read from the last row runs past it. */
    double *table =
        lr_take_zeros(&kept->memory, (graph->spare + 1) * features + LR_PAD, sizeof *table);
    kept->of_features = (lr_by_level){table, features};
    for (size_t node = 0; table && node < graph->spare; node++)
        memcpy(table + node * features, within->effects.values + node * within->effects.stride,
               features * sizeof *table);
    return kept->memory.status;
}

static linreg_status keep_terms(const lr_graph *graph, linreg_model *model) {
    LR_TRY(lr_new_effects(model));
    lr_effects *kept = model->effects;
    kept->rank = graph->rank;
    for (size_t k = 0; k < graph->count; k++) {
        const char *name = kept->graph.terms[k].name;
        kept->graph.terms[k] = graph->terms[k];
        kept->graph.terms[k].name = name;
        kept->graph.terms[k].part_of = NULL;
    }
    if (graph->centres)
        memcpy(kept->graph.centres, graph->centres, (graph->spare + 1) * sizeof(double));
    return lr_reserve_values(kept, model->problem.targets);
}

linreg_status lr_restore_effects(lr_arena *arena, const lr_training *training,
                                 linreg_model *model) {
    const lr_within *within = lr_within_of(&training->data);
    if (!within)
        return LINREG_OK;
    const lr_graph *graph = &within->graph;
    const lr_problem *problem = &model->problem;
    const size_t features = problem->design.features;
    const lr_mark mark = lr_arena_mark(arena);
    /* For the nodes, the coefficients and the parts, which are no more than the other nodes. */
    lr_dd *scratch = lr_take(arena, graph->spare + features + graph->first_group, sizeof(lr_dd));
    LR_TRY(keep_terms(graph, model));
    judge(within, model);
    restore_spreads(within, model, model->effects->within);
    LR_TRY(keep_probe(arena, within, model, scratch));
    LR_TRY(keep_for_intervals(within, model));
    if (problem->design.origins)
        LR_TRY(report_moments(arena, within, model));
    model->centred = problem->design.intercept && is_far_from_zero(model);
    for (size_t target = 0; target < problem->targets; target++) {
        LR_TRY(lr_progress(arena, (double)(graph->spare * (10 * features + 50))));
        LR_TRY(keep_target(within, target, scratch, model));
    }
    lr_complete_effects(model);
    lr_arena_rewind(arena, mark);
    return lr_model_find_empty_cells(model);
}
