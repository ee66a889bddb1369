/* Adding reductions together. For two sets of rows with weights a and b, the centred Gram matrix of
   their union is the sum of theirs plus d d^T, where d = sqrt(a b / (a + b)) times the difference
   of their means (Chan, Golub and LeVeque). So d is one more row for QR to absorb. */
#include "linalg/linalg.h"
#include "summary/reduce.h"

linreg_status lr_reduction_init(lr_arena *arena, size_t features, size_t targets,
                                lr_reduction *reduction) {
    LR_TRY(lr_check_factor_size(features, features, targets));
    *reduction = (lr_reduction){.moments = {.features = features, .targets = targets}};
    reduction->moments.columns = lr_take(arena, features + targets, sizeof(lr_column));
    reduction->factor = lr_take_mat(arena, features, features + targets);
    reduction->leftover = lr_take(arena, targets, sizeof(double));
    LR_TRY(arena->status);
    lr_reduction_clear(reduction);
    return LINREG_OK;
}

void lr_reduction_clear(lr_reduction *reduction) {
    lr_moments *moments = &reduction->moments;
    *moments = (lr_moments){moments->features, moments->targets, .weight_scale = 1,
                            .columns = moments->columns};
    for (size_t j = 0; j < reduction->factor.cols; j++)
        moments->columns[j] = (lr_column){.scale = 1};
    lr_mat_clear(reduction->factor);
    memset(reduction->leftover, 0, moments->targets * sizeof(double));
    reduction->gram_loss = 0;
}

static void copy_reduction(const lr_reduction *from, lr_reduction *to) {
    lr_column *columns = to->moments.columns;
    memcpy(columns, from->moments.columns, from->factor.cols * sizeof(lr_column));
    to->moments = from->moments;
    to->moments.columns = columns;
    lr_mat_copy(from->factor, to->factor);
    memcpy(to->leftover, from->leftover, from->moments.targets * sizeof(double));
    to->gram_loss = from->gram_loss;
}

static bool is_all_zero(const lr_column *column) {
    return column->least == 0 && column->most == 0;
}

/* The scale of the larger values. A column of zeros has none of its own. */
static double common_scale(const lr_column *a, const lr_column *b) {
    return is_all_zero(a) ? b->scale : is_all_zero(b) ? a->scale : fmin(a->scale, b->scale);
}

/* Column j of a reduction in other units. Its factor's column goes to `factor`, and if it is a
   target its leftover is added to `leftover`. */
static lr_column rescale(const lr_reduction *from, size_t j, double scale, double weight_scale,
                         double *factor, double *leftover) {
    const lr_column *column = &from->moments.columns[j];
    const size_t features = from->moments.features;
    const double ratio = is_all_zero(column) ? 1 : scale / column->scale;
    const double weighted = ratio * sqrt(weight_scale / from->moments.weight_scale);
    for (size_t i = 0; i < lr_min(j + 1, features); i++)
        factor[i] = lr_col(from->factor, j)[i] * weighted;
    if (j >= features)
        leftover[j - features] += from->leftover[j - features] * weighted * weighted;
    return (lr_column){scale,
                       lr_dd_scale(column->mean, ratio),
                       column->norm * weighted,
                       column->least * ratio,
                       column->most * ratio,
                       column->exact};
}

static double weight_at(const lr_moments *moments, double weight_scale) {
    return moments->weight * (weight_scale / moments->weight_scale);
}

/* Fills `sum` with all of `heavy`, and `below` with the row d over the factor of `light`. Moving
   from the heavier mean keeps the step, and so its rounding, small. */
static void stack(const lr_reduction *heavy, const lr_reduction *light, double weight_scale,
                  lr_reduction *sum, lr_mat below) {
    const double a = weight_at(&heavy->moments, weight_scale);
    const double b = weight_at(&light->moments, weight_scale), share = b / (a + b);
    for (size_t j = 0; j < below.cols; j++) {
        const double scale = common_scale(&heavy->moments.columns[j], &light->moments.columns[j]);
        const lr_column p =
            rescale(heavy, j, scale, weight_scale, lr_col(sum->factor, j), sum->leftover);
        const lr_column q =
            rescale(light, j, scale, weight_scale, lr_col(below, j) + 1, sum->leftover);
        const lr_dd gap = lr_dd_subtract(q.mean, p.mean);
        const double d = lr_col(below, j)[0] = sqrt(a * share) * gap.hi;
        sum->moments.columns[j] =
            (lr_column){scale,
                        lr_dd_add(p.mean, lr_dd_multiply(gap, lr_dd_of(share))),
                        sqrt(p.norm * p.norm + q.norm * q.norm + d * d),
                        fmin(p.least, q.least),
                        fmax(p.most, q.most),
                        p.exact && q.exact};
    }
    sum->moments.rows = heavy->moments.rows + light->moments.rows;
    sum->moments.weight_scale = weight_scale;
    sum->moments.weight = a + b;
    sum->moments.log_weights = heavy->moments.log_weights + light->moments.log_weights;
    sum->gram_loss = fmax(heavy->gram_loss, light->gram_loss);
}

linreg_status lr_reduction_merge(lr_arena *arena, lr_reduction *into, const lr_reduction *from) {
    if (from->moments.rows == 0)
        return LINREG_OK;
    if (into->moments.rows == 0) {
        copy_reduction(from, into);
        return LINREG_OK;
    }
    const size_t features = into->moments.features, targets = into->moments.targets;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat below = lr_take_mat(arena, 1 + features, features + targets);
    lr_reduction sum;
    LR_TRY(lr_reduction_init(arena, features, targets, &sum));
    const double weight_scale = fmin(into->moments.weight_scale, from->moments.weight_scale);
    const bool heavier =
        weight_at(&from->moments, weight_scale) > weight_at(&into->moments, weight_scale);
    stack(heavier ? from : into, heavier ? into : from, weight_scale, &sum, below);
    LR_TRY(lr_absorb_rows(arena, sum.factor, below, true, sum.leftover));
    copy_reduction(&sum, into);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
