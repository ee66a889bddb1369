#include "trial.h"

#include "generator.h"

#include <math.h>
#include <stdlib.h>

/* Columns with correlation 0.5 and four sizes, of which every third matters. */
trial trial_make(trial given) {
    trial t = given;
    double *coefficients = zeroed_array(t.targets * t.cols, sizeof(double));
    for (size_t k = 0; k < t.targets; k++)
        for (size_t j = k; j < t.cols; j += 3)
            coefficients[k * t.cols + j] = cos((double)j) * (double)(1 + j % 4);
    const generated data = generate((data_description){
        t.seed, t.rows, t.cols, t.targets, .mean = 0.5, .spread = sqrt(2), .correlation = 0.5,
        .sparsity = 1 - t.density, .intercept = 3, .noise = t.noise, .coefficients = coefficients,
        .least_weight = t.weighted ? 10 : 1, .weight_decades = t.weighted ? 0.7 : 0,
        .zero_weights = t.weighted ? ZERO_WEIGHTS_REGULAR : ZERO_WEIGHTS_NONE});
    free(coefficients);
    free(data.coefficients);
    t.x = data.x;
    t.y = data.y;
    t.weights = data.weights;
    t.seed = ~t.seed; /* for a test that draws more */
    for (size_t j = 0; j < t.cols; j++)
        trial_rescale(&t, j, (double)(1 + j % 4), 0);
    t.values = zeroed_array(t.rows * (t.cols + 1), sizeof(double));
    t.columns = zeroed_array(t.rows * (t.cols + 1), sizeof(int32_t));
    t.row_starts = zeroed_array(t.rows + 1, sizeof(int32_t));
    return t;
}

void trial_free(trial *t) {
    free(t->x);
    free(t->y);
    free(t->weights);
    free(t->values);
    free(t->columns);
    free(t->row_starts);
}

void trial_rescale(trial *t, size_t col, double scale, double offset) {
    for (size_t i = 0; i < t->rows; i++)
        t->x[i * t->cols + col] = t->x[i * t->cols + col] * scale + offset;
}

linreg_matrix trial_x(trial *t) {
    if (!t->sparse)
        return linreg_row_major(t->x, t->rows, t->cols);
    size_t end = 0;
    for (size_t i = 0; i < t->rows; i++) {
        const size_t start = end;
        for (size_t j = t->cols; j-- > 0;)
            if (t->x[i * t->cols + j] != 0) {
                t->values[end] = t->x[i * t->cols + j];
                t->columns[end++] = (int32_t)j;
            }
        if (end > start) {
            t->values[end] = t->values[start] /= 2;
            t->columns[end++] = t->columns[start];
        }
        t->row_starts[i + 1] = (int32_t)end;
    }
    t->entries = end;
    return linreg_csr(t->values, t->row_starts, t->columns, end, t->rows, t->cols);
}

linreg_matrix trial_y(const trial *t) {
    return linreg_row_major(t->y, t->rows, t->targets);
}

linreg_matrix trial_weights(const trial *t) {
    return t->weighted ? linreg_vector(t->weights, t->rows) : linreg_none();
}

linreg_status trial_try(trial *t, const linreg_options *options, linreg_model **model) {
    return linreg_fit_weighted(trial_x(t), trial_y(t), trial_weights(t), options, model);
}

linreg_model *trial_fit(trial *t, const linreg_options *options) {
    linreg_model *model = NULL;
    assert_ok(trial_try(t, options, &model));
    return model;
}

linreg_options *trial_options(linreg_solver solver) {
    linreg_options *options = NULL;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_solver(options, solver));
    return options;
}

double trial_weight(const trial *t) {
    long double sum = 0;
    for (size_t i = 0; i < t->rows; i++)
        sum += t->weights[i];
    return (double)sum;
}

/* Copies a column of x or y, less its mean if there is an intercept. Absent rows become 0. */
static void centre(const trial *t, const double *values, size_t stride, bool intercept,
                   long double *to) {
    long double sum = 0, weight = 0;
    for (size_t i = 0; i < t->rows; i++) {
        to[i] = t->weights[i] > 0 ? (long double)values[i * stride] - (intercept ? *values : 0) : 0;
        sum += t->weights[i] * to[i];
        weight += t->weights[i];
    }
    for (size_t i = 0; intercept && i < t->rows; i++)
        to[i] -= sum / weight;
}

static long double mean_product(const trial *t, const long double *a, const long double *b) {
    long double sum = 0;
    for (size_t i = 0; i < t->rows; i++)
        sum += t->weights[i] * a[i] * b[i];
    return sum / trial_weight(t);
}

double trial_spread(const trial *t, size_t col, bool intercept) {
    long double *column = zeroed_array(t->rows, sizeof *column);
    centre(t, t->x + col, t->cols, intercept, column);
    const double spread = (double)sqrtl(mean_product(t, column, column));
    free(column);
    return spread;
}

double trial_error(const trial *t, size_t target, const double *w, bool intercept,
                   double *gradient) {
    long double *r = zeroed_array(2 * t->rows, sizeof *r), *column = r + t->rows;
    centre(t, t->y + target, t->targets, intercept, r);
    for (size_t j = 0; w && j < t->cols; j++) {
        centre(t, t->x + j, t->cols, intercept, column);
        for (size_t i = 0; i < t->rows; i++)
            r[i] -= w[j] * column[i];
    }
    for (size_t j = 0; gradient && j < t->cols; j++) {
        centre(t, t->x + j, t->cols, intercept, column);
        gradient[j] = (double)mean_product(t, column, r);
    }
    const double error = (double)mean_product(t, r, r);
    free(r);
    return error;
}

void assert_same_fit(const trial *t, const linreg_model *actual, const linreg_model *expected,
                     double tolerance) {
    for (size_t target = 0; target < t->targets; target++) {
        const double *w = linreg_model_coefficients(actual, target);
        const double *right = linreg_model_coefficients(expected, target);
        double largest = 0, worst = 0;
        for (size_t j = 0; j < t->cols; j++) {
            const double spread = trial_spread(t, j, true);
            largest = fmax(largest, fabs(right[j]) * spread);
            worst = fmax(worst, fabs(w[j] - right[j]) * spread);
            assert_true(isfinite(w[j]));
        }
        assert_close(worst / largest, 0, tolerance);
    }
}

bool log_loss(const linreg_progress *progress, void *log) {
    loss_log *losses = log;
    if (progress->stage != LINREG_STAGE_ITERATE)
        return true;
    assert_int_equal(progress->iteration, ++losses->count);
    assert_true(progress->fraction > 0 && progress->fraction <= 1);
    if (losses->count == 1)
        losses->first = losses->last = progress->loss;
    losses->rose = losses->rose || progress->loss > losses->last * (1 + 1e-11);
    losses->last = progress->loss;
    return losses->count != losses->cancel_at;
}
