/* Adding summaries together. For two sets of rows with weights a and b, the centred Gram matrix of
   their union is the sum of theirs plus d d^T, where d = sqrt(a b / (a + b)) times the difference
   of their means (Chan, Golub and LeVeque). So d is one more row for a QR update. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "summary/reduce.h"

linreg_status lr_reduction_init(lr_arena *arena, size_t features, size_t targets,
                                lr_reduction *reduction) {
    LR_TRY(lr_check_factor_size(features, features, targets));
    *reduction =
        (lr_reduction){.moments = {.features = features, .targets = targets, .weight_scale = 1}};
    reduction->moments.columns = lr_take(arena, features + targets, sizeof(lr_column));
    reduction->factor = lr_take_mat(arena, features, features + targets);
    reduction->leftover = lr_take_zeros(arena, targets, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < features + targets; j++)
        reduction->moments.columns[j] = (lr_column){.scale = 1};
    return LINREG_OK;
}

/* Weights and columns take the scale of their largest values. Moving from the heavier mean keeps
   the step, and so its rounding, small. */
bool lr_merge_moments(lr_moments *into, const lr_moments *from, double *own, double *other,
                      double *gap) {
    const bool empty = into->rows == 0;
    const double weight_scale =
        empty ? from->weight_scale : fmin(into->weight_scale, from->weight_scale);
    const double own_root = empty ? 1 : sqrt(weight_scale) / sqrt(into->weight_scale);
    const double other_root = sqrt(weight_scale) / sqrt(from->weight_scale);
    const lr_dd a =
        lr_dd_scale(lr_dd_scale((lr_dd){into->weight, into->weight_low}, own_root), own_root);
    const double b = from->weight * other_root * other_root, light = fmin(a.hi, b);
    const lr_dd weight = lr_dd_add(a, lr_dd_of(b));
    const lr_dd logs =
        lr_dd_add((lr_dd){into->log_weights, into->log_weights_low}, lr_dd_of(from->log_weights));
    const double share = light > 0 ? light / weight.hi : 0, root = sqrt(light * (1 - share));
    for (size_t j = 0; j < into->features + into->targets; j++) {
        lr_column *p = &into->columns[j], q = from->columns[j];
        const double scale =
            !lr_is_all_zero(&q) && (q.scale < p->scale || lr_is_all_zero(p)) ? q.scale : p->scale;
        own[j] = own_root * lr_rescale_column(p, scale);
        other[j] = other_root * lr_rescale_column(&q, scale);
        const double distance = lr_dd_subtract(q.mean, p->mean).hi;
        gap[j] = root * distance;
        p->mean = b > a.hi ? lr_dd_add(q.mean, lr_dd_of(-share * distance))
                           : lr_dd_add(p->mean, lr_dd_of(share * distance));
        p->least = empty || q.least < p->least ? q.least : p->least;
        p->most = empty || q.most > p->most ? q.most : p->most;
        p->exact = q.exact && (empty || p->exact);
    }
    into->rows += from->rows;
    into->weight_scale = weight_scale;
    into->weight = weight.hi;
    into->weight_low = weight.lo;
    into->log_weights = logs.hi;
    into->log_weights_low = logs.lo;
    return b > a.hi;
}

void lr_measure_norms(const lr_reduction *reduction) {
    const size_t features = reduction->moments.features;
    for (size_t j = 0; j < reduction->factor.cols; j++) {
        const double *column = lr_col(reduction->factor, j);
        const double squares = lr_dot(column, column, lr_min(j + 1, reduction->factor.rows));
        reduction->moments.columns[j].norm =
            sqrt(squares + (j < features ? 0 : reduction->leftover[j - features]));
    }
}

/* The heavier factor goes on top: from below it would swamp the other's digits. */
linreg_status lr_reduction_merge(lr_arena *arena, lr_reduction *into, const lr_reduction *from) {
    if (from->moments.rows == 0)
        return LINREG_OK;
    const size_t features = into->moments.features, width = into->factor.cols;
    const bool empty = into->moments.rows == 0;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat below = lr_take_mat(arena, 1 + features, width),
                 room = lr_take_mat(arena, width, 3);
    LR_TRY(arena->status);
    double *own = lr_col(room, 0), *other = lr_col(room, 1), *gap = lr_col(room, 2);
    const bool heavier = lr_merge_moments(&into->moments, &from->moments, own, other, gap);
    for (size_t j = 0; j < width; j++) {
        double *top = lr_col(into->factor, j), *bottom = lr_col(below, j) + 1;
        const size_t rows = lr_min(j + 1, features);
        lr_col(below, j)[0] = gap[j];
        lr_kernels()->copy(top, false, rows, own[j], 0, heavier ? bottom : top);
        lr_kernels()->copy(lr_col(from->factor, j), false, rows, other[j], 0,
                           heavier ? top : bottom);
    }
    for (size_t j = features; j < width; j++)
        into->leftover[j - features] = into->leftover[j - features] * own[j] * own[j] +
                                       from->leftover[j - features] * other[j] * other[j];
    into->gram_loss = fmax(into->gram_loss, from->gram_loss);
    if (!empty)
        LR_TRY(lr_qr_update(arena, into->factor, below, true, into->leftover));
    lr_measure_norms(into);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
