/* Tests of a fit's residuals. Each statistic is n R2 of an auxiliary regression, and is compared
   with chi-square.

   - Breusch and Pagan's (1979), as Koenker (1981) studentised it, regresses the squared residuals
     on the features.
   - Breusch's and Godfrey's (1978) regresses the residuals on the features and their own lags. The
     residuals are orthogonal to the features, so only what those leave of the lags counts.

   With weights, both are about the residuals times the roots of their weights. */
#include "base/crew.h"
#include "infer/applies.h"
#include "infer/wald.h"

#include "infer/influence.h"
#include "linalg/linalg.h"
#include "rows/panel.h"
#include "run/auxiliary/auxiliary.h"

#include <linreg/diagnostics.h>

/* Columns that get each row's residuals times the root of its share of the weight. */
typedef struct {
    lr_mat residuals;
    double *shares;
} scaled_rows;

static void keep_residuals(void *context, lr_influence *rows) {
    const scaled_rows *out = context;
    for (size_t i = 0, row = rows->first; i < rows->count; i++, row++) {
        out->shares[row] = rows->shares[i];
        for (size_t t = 0; t < rows->residuals.cols; t++)
            lr_col(out->residuals, t)[row] = sqrt(rows->shares[i]) * lr_col(rows->residuals, t)[i];
    }
}

static linreg_status find_residuals(lr_arena *arena, const linreg_model *model,
                                    const lr_training *training, scaled_rows out) {
    lr_sample sample;
    lr_pass pass = {&sample, LR_NEEDS_RESIDUALS, keep_residuals, .context = &out};
    LR_TRY(lr_open_sample(arena, model, training, false, &sample));
    return lr_run_accurate_pass(arena, &pass);
}

/* Squares that are equal but for rounding say nothing. */
static linreg_status test_variances(lr_arena *arena, const lr_training *training, scaled_rows rows,
                                    linreg_test *out) {
    double *squares = rows.residuals.values;
    const double n = (double)training->data.present, length = lr_norm(squares, rows.residuals.rows);
    for (size_t i = 0; i < rows.residuals.rows; i++) {
        rows.shares[i] = rows.shares[i] > 0;
        squares[i] = length > 0 ? rows.shares[i] * (n * pow(squares[i] / length, 2) - 1) : 0;
    }
    LR_AUXILIARY(fit);
    LR_TRY(lr_fit_auxiliary(arena, training, rows.residuals, rows.shares, &fit));
    const bool varies = lr_norm(squares, rows.residuals.rows) > LR_TOLERATED_ERROR * sqrt(n);
    *out = lr_chi_square_test(varies ? n * lr_overall(fit.model, 0, LINREG_STAT_R2) : NAN,
                              fdim((double)fit.model->rank, 1));
    return LINREG_OK;
}

/* Column k gets each row's residual of k + 1 periods before in its unit, or keeps 0 if there is
   none. It is over the root of the row's share, so that weighting takes that out again. */
static linreg_status write_lags(lr_arena *arena, const lr_dataset *data, scaled_rows rows,
                                lr_mat lags) {
    lr_panel_rows panel;
    lr_periods periods;
    LR_TRY(lr_sort_panel(arena, data, false, &panel));
    LR_TRY(lr_check_panel_ties(data, &panel));
    LR_TRY(lr_find_periods(arena, data, &panel, &periods));
    if (lags.cols >= periods.count)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the order is %zu, but the rows span only %zu periods", lags.cols,
                       periods.count);
    for (size_t place = 0; place < panel.rows; place++) {
        const size_t row = lr_panel_row(&panel, place);
        for (size_t before = place; before-- > panel.starts[panel.unit_of[row]];) {
            const size_t other = lr_panel_row(&panel, before);
            const uint64_t lag = lr_period_of(&periods, row) - lr_period_of(&periods, other);
            if (lag > lags.cols)
                break;
            if (rows.shares[row] > 0)
                lr_col(lags, lag - 1)[row] = rows.residuals.values[other] / sqrt(rows.shares[row]);
        }
    }
    return LINREG_OK;
}

/* A lag that the features and the other lags explain but for rounding adds nothing. */
static linreg_status test_lags(lr_arena *arena, const lr_training *training, scaled_rows rows,
                               size_t order, linreg_test *out) {
    const size_t count = rows.residuals.rows;
    const lr_mat lags = lr_take_mat(arena, count, order), left = lr_take_mat(arena, count, order);
    double *tau = lr_take(arena, order, sizeof(double)),
           *shares = lr_take(arena, count, sizeof(double));
    size_t *pivots = lr_take(arena, order, sizeof(size_t)), rank = 0;
    LR_TRY(arena->status);
    LR_TRY(write_lags(arena, &training->data, rows, lags));
    LR_AUXILIARY(fit);
    LR_TRY(lr_fit_auxiliary(arena, training, lags, rows.shares, &fit));
    LR_TRY(find_residuals(arena, fit.model, &fit.training, (scaled_rows){left, shares}));
    LR_TRY(lr_qr(arena, left, tau, pivots));
    LR_TRY(lr_apply_q(arena, left, tau, LR_TRANSPOSED, rows.residuals));
    while (rank < order && fabs(lr_col(left, rank)[rank]) > LR_TOLERATED_ERROR)
        rank++;
    const double r = lr_norm(rows.residuals.values, rank) / lr_norm(rows.residuals.values, count);
    *out = lr_chi_square_test((double)training->data.present * r * r, (double)rank);
    return LINREG_OK;
}

linreg_status linreg_model_residual_test(const linreg_model *model, size_t target,
                                         linreg_residual_test kind, size_t order, linreg_matrix x,
                                         linreg_matrix y, linreg_matrix weights, linreg_test *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    if ((unsigned)kind > LINREG_RESIDUALS_BREUSCH_GODFREY)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no test of residuals %d", (int)kind);
    LR_TRY(lr_check_model(model, target, LR_WITH(RESIDUAL_TESTS)));
    const bool of_lags = kind == LINREG_RESIDUALS_BREUSCH_GODFREY;
    if (of_lags && (order == 0 || order >= model->rows || order > LR_MOST_CELLS / model->rows))
        return LR_FAIL(order == 0 || order >= model->rows ? LINREG_ERROR_ARGUMENT
                                                          : LINREG_ERROR_LIMIT,
                       "the order is %zu, but must be at least 1, under the %.0f rows, and at most "
                       "2^30 over them",
                       order, (double)model->rows);
    if (of_lags && model->effects)
        LR_TRY(lr_check_panel_is_set(&model->problem.design, "the Breusch-Godfrey test"));
    lr_training training;
    LR_KEEP_THREADS();
    LR_ARENA(arena);
    LR_TRY(lr_reopen_training(arena, model, target, &x, &y, &weights, &training));
    const scaled_rows rows = {lr_take_mat(arena, training.data.rows, 1),
                              lr_take(arena, training.data.rows, sizeof(double))};
    LR_TRY(find_residuals(arena, model, &training, rows));
    if (lr_is_exact_fit(model, target, 1))
        lr_mat_clear(rows.residuals);
    return of_lags ? test_lags(arena, &training, rows, order, out)
                   : test_variances(arena, &training, rows, out);
}
