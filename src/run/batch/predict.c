/* Predicting each row from a fit of its own. A batch doesn't centre its rows, so b + w.x is added
   up in double-double, where it may cancel. */
#include "rows/block.h"
#include "rows/derived.h"
#include "rows/empty_cells.h"
#include "rows/variables.h"
#include "run/batch/routes.h"

typedef struct {
    const linreg_batch *batch;
    const linreg_matrix *x, *y, *fits; /* y is given for residuals */
    bool forecast;                     /* each row goes by the fit before its own */
    lr_arena *arena;
    lr_dataset data;
    lr_block block;
    double *scratch; /* one value for each target */
    /* The cells that had no rows in the fit whose states these are. */
    const unsigned char *states;
    const lr_empty_cells *empty;
    lr_mark mark; /* of the arena, before those cells */
} predictor;

static lr_dd add_terms(const predictor *p, size_t fit, size_t target, size_t i) {
    const linreg_batch *batch = p->batch;
    const double *figures = lr_figures_at(batch, fit, target);
    const double *w = figures + LR_FIGURE_ESTIMATES, *lows = figures + batch->at.lows;
    lr_dd sum = {*w, *lows};
    for (size_t term = 1; term < batch->terms; term++) {
        const double x = lr_col(p->block.values, term - 1)[i];
        const lr_dd product = lr_two_product(w[term], x), next = lr_two_sum(sum.hi, product.hi);
        sum = (lr_dd){next.hi, sum.lo + (next.lo + product.lo)};
        if (batch->problem.design.powers)
            sum.lo += w[term] * lr_col(p->block.low, term - 1)[i] + lows[term] * x;
    }
    return sum;
}

static linreg_status blank_empty_cell(predictor *p, size_t fit, size_t target, size_t row,
                                      double *value) {
    const linreg_batch *batch = p->batch;
    const unsigned char *states = lr_states_at(batch, fit, target);
    const double *figures = lr_figures_at(batch, fit, target);
    if (states != p->states) {
        p->states = states;
        lr_arena_rewind(p->arena, p->mark);
        LR_TRY(lr_find_empty_cells(p->arena, &batch->problem, figures + batch->at.means,
                                   figures + batch->at.deviations, states + 1, &p->empty));
    }
    lr_blank_empty_cells(p->empty, &p->data, row, 1, 1, value);
    return LINREG_OK;
}

/* A kept model may have found its absorbed levels among its own rows. Their positions then mean
   nothing to it. */
static linreg_status ask_model(const predictor *p, lr_kept_model kept, size_t row, double *value) {
    lr_dataset data = p->data;
    data.design = kept.model->problem.design;
    for (size_t k = 0; k < data.design.absorbed.count; k++) {
        const size_t column = data.design.absorbed.columns[k];
        if (column < data.design.columns && data.design.attributes[column].found &&
            lr_holds_positions(&p->data, column))
            return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                              "the absorbed column \"%.200s\" holds positions, but the batch was "
                              "fitted on its levels' values, and needs those",
                              data.design.attributes[column].name);
    }
    LR_TRY(lr_predict_rows(kept.model, &data, row, 1, p->scratch));
    *value = p->scratch[kept.target];
    return LINREG_OK;
}

/* `known` says that every category of the block that holds the row has a level. */
static linreg_status predict_row(predictor *p, size_t row, size_t fit, bool known, double *out) {
    const linreg_batch *batch = p->batch;
    const size_t targets = batch->problem.targets, i = row - p->block.first;
    bool finite = fit != LINREG_NOWHERE;
    if (finite && !known)
        LR_TRY(lr_check_row_levels(&p->data, row, &finite));
    for (size_t target = 0; target < targets; target++) {
        lr_dd sum = lr_dd_of(finite ? 0 : NAN);
        if (finite && batch->kept && batch->kept[fit * targets + target].model) {
            LR_TRY(ask_model(p, batch->kept[fit * targets + target], row, &sum.hi));
        } else if (finite) {
            sum = add_terms(p, fit, target, i);
            if (!lr_add_offset(&p->data, row, 1, 1, &sum.lo) || !isfinite(sum.hi))
                LR_TRY(lr_check_row_levels(&p->data, row, &(bool){true}));
            LR_TRY(batch->at.means ? blank_empty_cell(p, fit, target, row, &sum.hi) : LINREG_OK);
        }
        out[target] = p->y ? (out[target] - sum.hi) - sum.lo : sum.hi + sum.lo;
    }
    return LINREG_OK;
}

/* Finds the fits of up to LR_STEP rows. With no column, row k has fit k. */
static linreg_status find_fits(const predictor *p, const lr_fit_column *column, size_t first,
                               size_t count, size_t *fits) {
    const linreg_batch *batch = p->batch;
    uint32_t numbers[LR_STEP];
    if (column)
        lr_read_levels(&column->data, 0, first, count, numbers);
    for (size_t i = 0; i < count; i++) {
        if (column && numbers[i] == LR_NO_LEVEL) {
            fits[i] = LINREG_NOWHERE;
            LR_TRY(column->by_id ? LINREG_OK : lr_check_no_fit(column, first + i, true));
            continue;
        }
        fits[i] = lr_stored_fit(batch, column ? numbers[i] : first + i);
        if (p->forecast)
            fits[i] = batch->opens_unit[fits[i]] ? LINREG_NOWHERE : fits[i] - 1;
    }
    return LINREG_OK;
}

/* Rows are predicted whether or not they have a y, so that is kept apart from the dataset. */
static linreg_status open_rows(predictor *p, lr_view *y) {
    const lr_problem *problem = &p->batch->problem;
    lr_dataset *data = &p->data;
    LR_TRY(lr_open_views(p->arena, p->x, p->y, NULL, data));
    LR_TRY(lr_bind_dataset(p->arena, &problem->design, p->y != NULL, data));
    if (p->y && data->targets != problem->targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "y has %zu columns, but the batch has %zu targets",
                       data->targets, problem->targets);
    *y = data->y;
    lr_view_clear(&data->y);
    data->targets = 0;
    return lr_check_weights(data);
}

static linreg_status predict_rows(predictor *p, double *out, size_t length) {
    const linreg_batch *batch = p->batch;
    const size_t targets = batch->problem.targets;
    const lr_dataset *data = &p->data;
    lr_view y, given = {0};
    lr_fit_column column;
    LR_TRY(open_rows(p, &y));
    LR_TRY(p->fits ? lr_open_any_view(p->arena, p->fits, "fits", &given) : LINREG_OK);
    const bool own_fits = batch->opens_unit && given.kind == LR_VIEW_NONE;
    if (own_fits && data->rows != batch->count)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "x has %zu rows, but the batch has a fit for each of %zu", data->rows,
                       batch->count);
    if (!own_fits)
        LR_TRY(lr_open_fit_column(p->arena, p->fits, "fits", data->rows, batch->groups,
                                  batch->count, &column));
    if (data->rows == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("out", out, length, data->rows, targets));
    const size_t capacity = lr_min(lr_block_rows(data), LR_STEP);
    const lr_frame frame = lr_take_frame(p->arena, lr_dataset_width(data));
    p->scratch = lr_take(p->arena, targets, sizeof(double));
    LR_TRY(lr_block_init(p->arena, data, capacity, &p->block));
    p->mark = lr_arena_mark(p->arena);
    for (size_t first = 0; first < data->rows; first += capacity) {
        const size_t count = lr_min(capacity, data->rows - first);
        const bool known = lr_block_read(&p->block, data, &frame, first, count);
        size_t fits[LR_STEP];
        LR_TRY(find_fits(p, own_fits ? NULL : &column, first, count, fits));
        for (size_t target = 0; p->y && target < targets; target++) {
            double values[LR_STEP];
            lr_view_read_column(&y, target, first, count, values);
            for (size_t i = 0; i < count; i++)
                out[i * targets + target] = values[i];
        }
        for (size_t i = 0; i < count; i++, out += targets)
            LR_TRY(predict_row(p, first + i, fits[i], known, out));
    }
    return LINREG_OK;
}

static linreg_status predict(predictor p, double *out, size_t length) {
    const linreg_batch *batch = p.batch;
    LR_REQUIRE(batch);
    if (p.forecast && !batch->opens_unit)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "only a batch from linreg_fit_rolling() has a window before each row");
    LR_ARENA(arena);
    p.arena = arena;
    return predict_rows(&p, out, length);
}

linreg_status linreg_batch_predict(const linreg_batch *batch, linreg_matrix x, linreg_matrix fits,
                                   double *out, size_t length) {
    LR_HOLD_FLOATS();
    return predict((predictor){batch, &x, .fits = &fits}, out, length);
}

linreg_status linreg_batch_residuals(const linreg_batch *batch, linreg_matrix x, linreg_matrix y,
                                     linreg_matrix fits, double *out, size_t length) {
    LR_HOLD_FLOATS();
    return predict((predictor){batch, &x, &y, .fits = &fits}, out, length);
}

linreg_status linreg_batch_forecast(const linreg_batch *batch, linreg_matrix x, double *out,
                                    size_t length) {
    LR_HOLD_FLOATS();
    return predict((predictor){batch, &x, .forecast = true}, out, length);
}
