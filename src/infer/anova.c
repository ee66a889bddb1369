/* Analysis of variance. A part's sum of squares is what the fit loses when the part is dropped:
   after all the later parts for type I, and after those that contain it for type II. Under a
   sandwich the same steps give Wald tests.

   Type III drops a part from the whole model, as that would be written with sum coding. There a
   part's coefficients are contrasts of the predictions, averaged equally over the levels of every
   other category and with every other number at 0. Any coding can give those contrasts. */
#include "infer/applies.h"
#include "infer/wald.h"
#include "linalg/linalg.h"
#include "terms/parts.h"

typedef struct {
    lr_covariance covariance;
    linreg_test *tests;
    double *squares; /* or NULL */
} analysis;

/* Tests a part by the effects from `first` up to `end`. */
static void test_part(const analysis *job, const lr_design_part *part, const lr_wald *wald,
                      size_t first, size_t end) {
    const linreg_model *model = job->covariance.model;
    const double root = lr_norm(wald->effects + first, end - first) * sqrt(model->mean_weight);
    job->tests[part->next - 1] = lr_wald_test(wald, first, end);
    if (job->squares)
        job->squares[part->next - 1] = model->sandwich ? NAN : (double)model->rows * root * root;
}

static linreg_status test_in_sequence(lr_arena *arena, const analysis *job) {
    const lr_design *design = &job->covariance.model->problem.design;
    /* For each feature, how many effects it and the later ones have. */
    size_t *counts = lr_take_zeros(arena, design->features + 1, sizeof *counts);
    lr_wald wald;
    LR_TRY(lr_wald_init(arena, job->covariance, design->features, true, &wald));
    for (size_t j = design->features; j-- > 0;) {
        lr_drop_features(&wald, j, 1);
        counts[j] = wald.contrasts.count;
    }
    LR_TRY(lr_find_effects(arena, &wald));
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        test_part(job, &part, &wald, counts[part.first + part.count], counts[part.first]);
    return LINREG_OK;
}

static linreg_status test_at_margin(lr_arena *arena, const analysis *job,
                                    const lr_design_part *part) {
    const lr_design *design = &job->covariance.model->problem.design;
    size_t dropped = part->count;
    for (lr_design_part outer = {0}; design->table && lr_next_part(design, &outer);)
        dropped += lr_part_contains(design, &outer, part) ? outer.count : 0;
    lr_wald wald;
    LR_TRY(lr_wald_init(arena, job->covariance, dropped, true, &wald));
    for (lr_design_part outer = {0}; dropped > part->count && lr_next_part(design, &outer);)
        if (lr_part_contains(design, &outer, part))
            lr_drop_features(&wald, outer.first, outer.count);
    const size_t first = wald.contrasts.count;
    lr_drop_features(&wald, part->first, part->count);
    LR_TRY(lr_find_effects(arena, &wald));
    test_part(job, part, &wald, first, wald.contrasts.count);
    return LINREG_OK;
}

/* The indicators of i() have no margin, and count as numbers. */
static bool is_category(lr_variable variable) {
    return variable.coding == LR_LEVELS &&
           (variable.first == 0 || variable.margin != LINREG_NOWHERE);
}

/* A basis of a category's column is its sum coding. */
static bool has_levels(lr_variable variable) {
    return is_category(variable) || variable.coding == LR_BASIS;
}

/* The place in a part of a variable, however a category is coded there; or the part's order. */
static size_t place_in(const lr_design *design, const lr_design_part *part, lr_variable variable) {
    size_t v = 0;
    for (; v < part->order; v++) {
        const lr_variable other = lr_part_variable(design, part, v);
        const bool same_numbers = other.coding == variable.coding &&
                                  other.first == variable.first && other.count == variable.count;
        if (other.column == variable.column &&
            (same_numbers || (is_category(other) && has_levels(variable)) ||
             (is_category(variable) && has_levels(other))))
            break;
    }
    return v;
}

/* The level or power that variable v has in a part's k-th feature. */
static size_t level_in(const lr_design *design, const lr_design_part *part, size_t v, size_t k) {
    for (size_t before = 0; before < v; before++)
        k /= lr_part_variable(design, part, before).count;
    const lr_variable variable = lr_part_variable(design, part, v);
    return variable.first + k % variable.count;
}

/* Multiplies the factors of a part's features by their weights in the mean over the levels of its
   variable v. A level that had no rows doesn't count. The category's own part shows which those
   are, if there is one. */
static linreg_status average_over(lr_arena *arena, const linreg_model *model,
                                  const lr_design_part *part, size_t v, double *factors) {
    const lr_design *design = &model->problem.design;
    const lr_variable variable = lr_part_variable(design, part, v);
    lr_design_part own = *part;
    for (lr_design_part other = {0}; lr_next_part(design, &other) && other.order == 1;)
        own = place_in(design, &other, variable) == 0 ? other : own;
    bool *counts = lr_take_zeros(arena, variable.first + variable.count, sizeof(bool));
    LR_TRY(arena->status);
    const size_t place = place_in(design, &own, variable);
    size_t levels = counts[0] = lr_part_variable(design, &own, place).first > 0;
    for (size_t k = 0; k < own.count; k++) {
        bool *level = &counts[level_in(design, &own, place, k)];
        levels += !*level && model->states[own.first + k] != LINREG_STATE_CONSTANT;
        *level |= model->states[own.first + k] != LINREG_STATE_CONSTANT;
    }
    for (size_t k = 0; k < part->count; k++)
        factors[k] *= counts[level_in(design, part, v, k)] ? 1 / (double)levels : 0;
    return LINREG_OK;
}

/* What a variable's contrast for one level takes of the feature that another coding of it has for
   a level. Sum coding measures a level from the mean, and treatment coding from any baseline. */
static double level_factor(lr_variable own, size_t level, lr_variable other, size_t other_level) {
    if (own.coding == other.coding)
        return (other_level == level) - (is_category(own) && other_level < own.first);
    if (own.coding == LR_BASIS)
        return (other_level == level - own.first) - 1 / (double)other.count;
    return (other_level - other.first == level) - (level == other.count);
}

/* What a part's k-th contrast takes of another part's j-th feature, by the variables of the
   first. */
static double contrast_factor(const lr_design *design, const lr_design_part *part, size_t k,
                              const lr_design_part *other, size_t j) {
    double factor = 1;
    for (size_t v = 0; v < part->order && factor != 0; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        const size_t place = place_in(design, other, variable);
        factor *= place == other->order ? is_category(variable) && variable.first == 0
                                        : level_factor(variable, level_in(design, part, v, k),
                                                       lr_part_variable(design, other, place),
                                                       level_in(design, other, place, j));
    }
    return factor;
}

/* Writes the weights of another part's features in the mean over the variables that a part lacks.
   They are 0 if one of those is a number. */
static linreg_status write_weights(lr_arena *arena, const linreg_model *model,
                                   const lr_design_part *part, const lr_design_part *other,
                                   double *weights) {
    const lr_design *design = &model->problem.design;
    lr_kernels()->fill(1, weights, other->count);
    for (size_t v = 0; v < other->order; v++) {
        const lr_variable variable = lr_part_variable(design, other, v);
        if (place_in(design, part, variable) < part->order)
            continue;
        if (is_category(variable))
            LR_TRY(average_over(arena, model, other, v, weights));
        else
            lr_kernels()->fill(0, weights, other->count);
    }
    return LINREG_OK;
}

static linreg_status test_partially(lr_arena *arena, const analysis *job,
                                    const lr_design_part *part) {
    const linreg_model *model = job->covariance.model;
    const lr_design *design = &model->problem.design;
    double *weights = lr_take_zeros(arena, design->features, sizeof(double));
    lr_wald wald;
    LR_TRY(lr_wald_init(arena, job->covariance, part->count, true, &wald));
    for (lr_design_part other = {0}; design->table && lr_next_part(design, &other);)
        if (other.next != part->next)
            LR_TRY(write_weights(arena, model, part, &other, weights + other.first));
    for (size_t k = part->count; k-- > 0;) {
        for (lr_design_part other = {0}; design->table && lr_next_part(design, &other);)
            for (size_t j = other.first; j < other.first + other.count; j++)
                if (weights[j] != 0)
                    wald.equation[1 + j] =
                        weights[j] * contrast_factor(design, part, k, &other, j - other.first);
        lr_drop_features(&wald, part->first + k, 1);
    }
    LR_TRY(lr_find_effects(arena, &wald));
    test_part(job, part, &wald, 0, wald.contrasts.count);
    return LINREG_OK;
}

linreg_status linreg_model_anova(const linreg_model *model, size_t target, linreg_anova kind,
                                 linreg_test *tests, double *squares, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)kind > LINREG_ANOVA_PARTIAL)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no kind of analysis of variance %d",
                       (int)kind);
    LR_TRY(lr_check_model(model, target,
                          kind == LINREG_ANOVA_SEQUENTIAL ? LR_WITH(SEQUENTIAL_ANOVA)
                                                          : LR_WITH(MARGINAL_ANOVA)));
    LR_TRY(lr_check_output("tests", tests, length, model->problem.design.parts, 1));
    analysis job = {lr_covariance_of(model, target), .tests = tests};
    job.squares = squares;
    LR_ARENA(arena);
    if (kind == LINREG_ANOVA_SEQUENTIAL)
        return test_in_sequence(arena, &job);
    const lr_mark mark = lr_arena_mark(arena);
    for (lr_design_part part = {0}; lr_next_part(&model->problem.design, &part);) {
        LR_TRY(kind == LINREG_ANOVA_MARGINAL ? test_at_margin(arena, &job, &part)
                                             : test_partially(arena, &job, &part));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}

size_t linreg_model_parts(const linreg_model *model) {
    return model ? model->problem.design.parts : 0;
}

const char *linreg_model_part_name(const linreg_model *model, size_t part) {
    return part < linreg_model_parts(model) ? model->part_names[part] : NULL;
}
