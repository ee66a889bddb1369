/* The centred Gram matrix of a union is the sum of the parts' own, plus weight * d d^T for each
   part, where d is how far its means lie from the union's. */
#include "reduce/pool.h"

#include "linalg/linalg.h"

static const double least_ratio = 0x1p-100;

/* gram += a^T a, for the cells that lr_gram holds. */
static void add_products(lr_mat a, lr_mat gram) {
    const size_t features = gram.rows, targets = gram.cols - features;
    lr_syrk(lr_cols(a, 0, features), LR_TRANSPOSED, lr_cols(gram, 0, features));
    lr_gemm(1, lr_cols(a, 0, features), LR_TRANSPOSED, lr_cols(a, features, targets), LR_AS_IS, 1,
            lr_cols(gram, features, targets));
}

static bool has_scale(const lr_column *column) {
    return column->least != 0 || column->most != 0;
}

/* The scale of each column's largest values, and after them that of the largest weights. */
static void find_scales(const lr_reduction *parts, size_t count, double *scales) {
    const size_t width = parts->factor.cols;
    for (size_t j = 0; j <= width; j++) {
        double least = INFINITY;
        for (const lr_reduction *part = parts; part < parts + count; part++)
            if (j < width ? has_scale(&part->moments.columns[j]) : part->moments.rows > 0)
                least = fmin(least, j < width ? part->moments.columns[j].scale
                                              : part->moments.weight_scale);
        scales[j] = isfinite(least) ? least : 1;
    }
}

/* Copies a part's moments and factor into the pool's units. False if they lose digits there. */
static bool convert(const lr_reduction *part, const double *scales, lr_moments *moments,
                    lr_mat factor) {
    const double share = moments->rows ? scales[factor.cols] / part->moments.weight_scale : 1;
    const double root = sqrt(share);
    bool kept = share > least_ratio;
    moments->weight_scale = scales[factor.cols];
    moments->weight *= share;
    for (size_t j = 0; j < factor.cols; j++) {
        const lr_column *column = &part->moments.columns[j];
        const double ratio = has_scale(column) ? scales[j] / column->scale : 1;
        kept &= ratio > least_ratio;
        moments->columns[j] =
            (lr_column){scales[j], lr_dd_scale(column->mean, ratio), column->norm * ratio * root,
                        column->least * ratio, column->most * ratio};
        lr_kernels()->copy(lr_col(part->factor, j), false, factor.rows, ratio * root, 0,
                           lr_col(factor, j));
    }
    return kept;
}

linreg_status lr_pool_init(lr_arena *arena, const lr_reduction *parts, size_t count,
                           lr_pool *pool) {
    const size_t features = parts->factor.rows, width = parts->factor.cols;
    *pool = (lr_pool){count, lr_take(arena, count, sizeof(lr_moments)),
                      lr_take(arena, count, sizeof(lr_mat)), true};
    double *scales = lr_take(arena, width + 1, sizeof(double));
    const lr_mat factor = lr_take_mat(arena, features, width);
    LR_TRY(arena->status);
    find_scales(parts, count, scales);
    for (size_t k = 0; k < count; k++) {
        pool->moments[k] = parts[k].moments;
        pool->moments[k].columns = lr_take(arena, width, sizeof(lr_column));
        pool->products[k] = lr_take_mat(arena, features, width);
        LR_TRY(arena->status);
        pool->usable &= convert(&parts[k], scales, &pool->moments[k], factor);
        if (parts[k].moments.rows > 1)
            add_products(factor, pool->products[k]);
    }
    return LINREG_OK;
}

/* Column j of the union of some parts. Measuring from the heaviest one's mean keeps a constant
   exactly constant, and the rounding small. `gaps` gets each part's sqrt(weight) d. */
static lr_column unite(const lr_moments *const *parts, size_t count, double weight, size_t j,
                       double *gaps) {
    size_t heaviest = 0;
    for (size_t k = 1; k < count; k++)
        heaviest = parts[k]->weight > parts[heaviest]->weight ? k : heaviest;
    lr_column all = parts[heaviest]->columns[j];
    double step = 0, squares = 0;
    for (size_t k = 0; k < count; k++) {
        gaps[k] = lr_dd_subtract(parts[k]->columns[j].mean, all.mean).hi;
        step += parts[k]->weight * gaps[k];
    }
    step /= weight;
    for (size_t k = 0; k < count; k++) {
        const lr_column *column = &parts[k]->columns[j];
        gaps[k] = sqrt(parts[k]->weight) * (gaps[k] - step);
        squares += column->norm * column->norm + gaps[k] * gaps[k];
        all.least = column->least < all.least ? column->least : all.least;
        all.most = column->most > all.most ? column->most : all.most;
    }
    all.mean = lr_dd_add(all.mean, lr_dd_of(step));
    all.norm = sqrt(squares);
    return all;
}

linreg_status lr_pool_without(lr_arena *arena, const lr_pool *pool, size_t skipped,
                              lr_reduction *reduction, bool *reduced) {
    const size_t features = pool->products->rows, width = pool->products->cols;
    lr_moments *all = &reduction->moments;
    *all = (lr_moments){features, width - features, .weight_scale = pool->moments->weight_scale,
                        .columns = lr_take(arena, width, sizeof(lr_column))};
    const lr_gram gram = {lr_take_mat(arena, features, width), 1};
    const lr_mat gaps = lr_take_mat(arena, pool->count, width);
    const lr_moments **parts = lr_take(arena, pool->count, sizeof(const lr_moments *));
    LR_TRY(arena->status);
    size_t count = 0;
    for (size_t k = 0; k < pool->count; k++) {
        const lr_moments *part = &pool->moments[k];
        if (k == skipped || part->rows == 0)
            continue;
        parts[count++] = part;
        all->rows += part->rows;
        all->weight += part->weight;
        lr_kernels()->axpy(1, pool->products[k].values, gram.products.values, features * width);
    }
    *reduced = false;
    if (!pool->usable || all->rows <= features)
        return LINREG_OK;
    for (size_t j = 0; j < width; j++)
        all->columns[j] = unite(parts, count, all->weight, j, lr_col(gaps, j));
    add_products(gaps, gram.products);
    return lr_reduce_gram(arena, &gram, LR_FOR_REFINEMENT, reduction, reduced);
}
