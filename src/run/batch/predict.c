/* Predicting each row from a fit of its own. A batch keeps no means, so b + w.x is added up in
   double-double, where it may cancel. */
#include "run/batch/batch.h"
#include "run/batch/spans.h"

typedef struct {
    const linreg_batch *batch;
    lr_dataset data;
    lr_view fits;
    lr_frame frame;
    lr_block block;
    lr_block single; /* for a row whose fit has origins */
    double *origins;
} predictor;

static double predict_target(const linreg_batch *batch, size_t fit, size_t target,
                             const lr_block *block, size_t row) {
    const lr_target_figures at = lr_figures_at(batch, target);
    lr_dd sum = {*lr_figure(batch, fit, at.fitted), *lr_figure(batch, fit, at.lows)};
    for (size_t j = 0; j + 1 < batch->terms; j++) {
        const double w = *lr_figure(batch, fit, at.fitted + 1 + j);
        const double x = lr_col(block->values, j)[row];
        const lr_dd product = lr_two_product(w, x), next = lr_two_sum(sum.hi, product.hi);
        sum = (lr_dd){next.hi, sum.lo + (next.lo + product.lo)};
        if (batch->problem.design.powers)
            sum.lo += w * lr_col(block->low, j)[row] + *lr_figure(batch, fit, at.lows + 1 + j) * x;
    }
    return sum.hi + sum.lo;
}

/* Reads a row again if its fit's powers are from origins, and says whether they are. */
static bool read_from_origins(predictor *p, size_t fit, size_t row) {
    bool shifted = false;
    for (size_t j = 0; j < p->data.design.columns; j++) {
        p->origins[j] = *lr_figure(p->batch, fit, LR_FIGURE_ORIGINS + j);
        shifted |= p->origins[j] != 0;
    }
    if (!shifted)
        return false;
    p->data.design.origins = p->origins;
    lr_block_read(&p->single, &p->data, &p->frame, row, 1);
    p->data.design.origins = NULL;
    return true;
}

/* `known` says that every category of the block that holds the row has a level. */
static linreg_status predict_row(predictor *p, size_t row, double number, bool known, double *out) {
    const linreg_batch *batch = p->batch;
    bool finite = !isnan(number);
    if (finite && !lr_is_level(number, batch->count))
        return lr_refuse_fit_number(&p->fits, "fits", row, batch->count);
    if (finite && !known)
        LR_TRY(lr_check_row_levels(&p->data, row, &finite));
    const size_t fit = finite ? (size_t)number : 0;
    const bool shifted = finite && p->data.design.powers && read_from_origins(p, fit, row);
    const lr_block *block = shifted ? &p->single : &p->block;
    for (size_t target = 0; target < batch->problem.targets; target++)
        out[target] = finite ? predict_target(batch, fit, target, block, row - block->first) : NAN;
    return LINREG_OK;
}

static linreg_status predict_rows(lr_arena *arena, predictor *p, double *out) {
    const lr_dataset *data = &p->data;
    const size_t capacity = lr_block_rows(data);
    double *numbers = lr_take(arena, capacity, sizeof(double));
    p->frame = lr_take_frame(arena, lr_dataset_width(data));
    p->origins = lr_take(arena, data->design.columns, sizeof(double));
    LR_TRY(lr_block_init(arena, data, capacity, &p->block));
    LR_TRY(lr_block_init(arena, data, 1, &p->single));
    for (size_t first = 0; first < data->rows; first += capacity) {
        const size_t count = lr_min(capacity, data->rows - first);
        const bool known = lr_block_read(&p->block, data, &p->frame, first, count);
        lr_view_read_column(&p->fits, 0, first, count, numbers);
        for (size_t i = 0; i < count; i++, out += p->batch->problem.targets)
            LR_TRY(predict_row(p, first + i, numbers[i], known, out));
    }
    return LINREG_OK;
}

linreg_status linreg_batch_predict(const linreg_batch *batch, linreg_matrix x, linreg_matrix fits,
                                   double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(batch);
    predictor p = {.batch = batch};
    LR_TRY(lr_dataset_open(&batch->problem.design, &x, NULL, NULL, &p.data));
    LR_TRY(lr_require_rows(&p.data));
    LR_TRY(lr_open_fit_numbers(&fits, "fits", p.data.rows, &p.fits));
    LR_TRY(lr_check_output("out", out, length, p.data.rows, batch->problem.targets));
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = predict_rows(&arena, &p, out);
    lr_arena_free(&arena);
    return status;
}
