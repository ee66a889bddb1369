/* Predicting each row from a fit of its own. A batch doesn't centre its rows, so b + w.x is added
   up in double-double, where it may cancel. */
#include "model/effects.h"
#include "rows/block.h"
#include "rows/empty_cells.h"
#include "rows/variables.h"
#include "run/batch/routes.h"

#include <stdlib.h>

typedef struct {
    const linreg_batch *batch;
    lr_arena *arena;
    lr_dataset data;
    lr_view fits;
    lr_frame frame;
    lr_block block;
    lr_block single;  /* for a row whose fit has origins */
    uint32_t *levels; /* the row's in each absorbed column, as its fit numbers them */
    /* What is known of the fit that was used last: */
    size_t fit;
    double *shared; /* its figures that are not a target's */
    bool shifted;   /* some origin is not 0 */
    const lr_empty_cells *empty;
    lr_mark mark; /* of the arena, before those cells */
} predictor;

static linreg_status choose_fit(predictor *p, size_t fit) {
    const linreg_batch *batch = p->batch;
    const lr_figure_numbers *at = &batch->at;
    p->fit = fit;
    p->shifted = false;
    for (size_t k = LR_FIGURE_RANK + 1; k < at->residual; k++)
        p->shared[k] = *lr_figure(batch, fit, 0, k);
    for (size_t j = 0; at->origins && j < p->data.design.columns; j++)
        p->shifted |= p->shared[at->origins + j] != 0;
    if (!at->means)
        return LINREG_OK;
    lr_arena_rewind(p->arena, p->mark);
    return lr_find_empty_cells(p->arena, &batch->problem, p->shared + at->means,
                               p->shared + at->deviations, batch->states + fit * batch->terms + 1,
                               &p->empty);
}

static int compare_level(const void *level, const void *pair) {
    const uint64_t a = *(const uint32_t *)level, b = *(const uint64_t *)pair >> 32;
    return (a > b) - (a < b);
}

/* Finds a row's absorbed levels among those of the fit. Returns false if one had no rows there, or
   if two lie in parts that no row joined. */
static bool find_levels(predictor *p, size_t row) {
    const lr_effects *effects = p->batch->absorbed[p->fit].effects;
    const uint64_t *pairs = p->batch->absorbed[p->fit].levels;
    for (size_t k = 0; effects && k < effects->count; pairs += effects->columns[k++].levels) {
        const lr_effect_column *column = &effects->columns[k];
        const uint64_t *found =
            lr_read_levels(&p->data, column->column, row, 1, &p->levels[k])
                ? bsearch(&p->levels[k], pairs, column->levels, sizeof *pairs, compare_level)
                : NULL;
        if (!found)
            return false;
        p->levels[k] = (uint32_t)*found;
    }
    for (size_t k = 1; effects && k < effects->count; k++) {
        const lr_effect_column *column = &effects->columns[k];
        if (column->own_parts &&
            column->own_parts[p->levels[k]] != column->parent_parts[p->levels[column->parent]])
            return false;
    }
    return effects != NULL;
}

static double predict_target(const predictor *p, size_t target, const lr_block *block, size_t row) {
    const linreg_batch *batch = p->batch;
    const double *w = lr_figure(batch, p->fit, target, batch->at.fitted);
    const double *lows = lr_figure(batch, p->fit, target, batch->at.lows);
    lr_dd sum = {*w, *lows};
    for (size_t j = 0, at = LR_TILE; j + 1 < batch->terms; j++, at += LR_TILE) {
        const double x = lr_col(block->values, j)[row];
        const lr_dd product = lr_two_product(w[at], x), next = lr_two_sum(sum.hi, product.hi);
        sum = (lr_dd){next.hi, sum.lo + (next.lo + product.lo)};
        if (batch->problem.design.powers)
            sum.lo += w[at] * lr_col(block->low, j)[row] + lows[at] * x;
    }
    for (size_t k = 0; k < batch->problem.design.absorbed.count; k++) {
        const lr_effect_column *column = &batch->absorbed[p->fit].effects->columns[k];
        sum = lr_dd_add(sum, lr_dd_of(column->values[target * column->levels + p->levels[k]]));
    }
    return sum.hi + sum.lo;
}

/* `known` says that every category of the block that holds the row has a level. */
static linreg_status predict_row(predictor *p, size_t row, double number, bool known, double *out) {
    const linreg_batch *batch = p->batch;
    bool finite = !isnan(number);
    if (finite && !lr_is_level(number, batch->count))
        return lr_refuse_fit_number(&p->fits, "fits", row, batch->count);
    if (finite && !known)
        LR_TRY(lr_check_row_levels(&p->data, row, &finite));
    if (finite && (size_t)number != p->fit)
        LR_TRY(choose_fit(p, (size_t)number));
    finite = finite && (!batch->absorbed || find_levels(p, row));
    if (finite && p->shifted) {
        p->data.design.origins = p->shared + batch->at.origins;
        lr_block_read(&p->single, &p->data, &p->frame, row, 1);
        p->data.design.origins = NULL;
    }
    const lr_block *block = p->shifted ? &p->single : &p->block;
    for (size_t target = 0; target < batch->problem.targets; target++)
        out[target] = finite ? predict_target(p, target, block, row - block->first) : NAN;
    if (p->empty)
        lr_blank_empty_cells(p->empty, &p->data, row, 1, batch->problem.targets, out);
    return LINREG_OK;
}

static linreg_status predict_rows(predictor *p, const linreg_matrix *x, const linreg_matrix *fits,
                                  double *out, size_t length) {
    const lr_problem *problem = &p->batch->problem;
    const lr_dataset *data = &p->data;
    lr_arena *arena = p->arena;
    LR_TRY(lr_open_dataset(arena, &problem->design, x, NULL, NULL, &p->data));
    LR_TRY(lr_require_rows(data));
    LR_TRY(lr_open_fit_numbers(arena, fits, "fits", data->rows, &p->fits));
    LR_TRY(lr_check_output("out", out, length, data->rows, problem->targets));
    const size_t capacity = lr_block_rows(data);
    double *numbers = lr_take(arena, capacity, sizeof(double));
    p->frame = lr_take_frame(arena, lr_dataset_width(data));
    p->shared = lr_take(arena, p->batch->at.residual, sizeof(double));
    p->levels = lr_take(arena, problem->design.absorbed.count, sizeof *p->levels);
    LR_TRY(lr_block_init(arena, data, capacity, &p->block));
    LR_TRY(lr_block_init(arena, data, 1, &p->single));
    p->mark = lr_arena_mark(arena);
    for (size_t first = 0; first < data->rows; first += capacity) {
        const size_t count = lr_min(capacity, data->rows - first);
        const bool known = lr_block_read(&p->block, data, &p->frame, first, count);
        lr_view_read_column(&p->fits, 0, first, count, numbers);
        for (size_t i = 0; i < count; i++, out += problem->targets)
            LR_TRY(predict_row(p, first + i, numbers[i], known, out));
    }
    return LINREG_OK;
}

linreg_status linreg_batch_predict(const linreg_batch *batch, linreg_matrix x, linreg_matrix fits,
                                   double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(batch);
    lr_arena arena;
    lr_arena_init(&arena);
    predictor p = {batch, &arena, .fit = SIZE_MAX};
    const linreg_status status = predict_rows(&p, &x, &fits, out, length);
    lr_arena_free(&arena);
    return status;
}
