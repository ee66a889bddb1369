/* Groups and windows, beside the loops that people write. Our time includes copying the estimates
   out and freeing the batch. Digits are those of the worst term in a sample of the fits. */
#include "batches.h"

#include "base/random.h"
#include "choices.h"
#include "contenders.h"
#include "rows/arrow.h"
#include "sections.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SAMPLE = 50,
    ROUNDS = 2
};

static workload work;

static void fit_batch(linreg_covariance covariance, size_t threads, double *terms) {
    const linreg_matrix x = x_of(&work.data), y = y_of(&work.data);
    linreg_options *options;
    linreg_batch *batch;
    check(linreg_options_new(&options));
    check(linreg_options_set_covariance(options, covariance));
    check(linreg_options_set_threads(options, threads));
    if (work.groups)
        check(linreg_fit_groups(
            x, y, linreg_none(),
            linreg_column(LINREG_TYPE_I32, work.groups, work.data.rows, sizeof *work.groups),
            work.count, options, &batch));
    else
        check(linreg_fit_windows(x, y, linreg_none(), work.starts, work.ends, work.count, options,
                                 &batch));
    check(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, terms,
                                  work.count * (1 + work.data.cols)));
    linreg_batch_free(batch);
    linreg_options_free(options);
}

static void run_estimates(const problem *data, double *terms) {
    (void)data;
    fit_batch(LINREG_COVARIANCE_NONE, 0, terms);
}

static void run_one_thread(const problem *data, double *terms) {
    (void)data;
    fit_batch(LINREG_COVARIANCE_NONE, 1, terms);
}

static void run_errors(const problem *data, double *terms) {
    (void)data;
    fit_batch(LINREG_COVARIANCE_CLASSICAL, 0, terms);
}

static void run_plain(const problem *data, double *terms) {
    (void)data;
    (work.groups ? normal_equations_by_group : updated_normal_equations)(&work, terms);
}

static void run_dgels(const problem *data, double *terms) {
    (void)data;
    dgels_by_group(&work, terms);
}

/* One fit by Gaussian elimination in long double, about its first row. */
static void solve_exactly(const size_t *rows, long double *terms) {
    const size_t cols = work.data.cols, n = cols + 1;
    const double *x0 = work.data.x + rows[0] * cols, y0 = work.data.y[rows[0]];
    long double a[MOST_TERMS][MOST_TERMS + 1] = {0}, z[MOST_TERMS + 1] = {1};
    for (const size_t *row = rows; row < rows + work.length; row++) {
        for (size_t j = 0; j < cols; j++)
            z[1 + j] = (long double)work.data.x[*row * cols + j] - x0[j];
        z[n] = (long double)work.data.y[*row] - y0;
        for (size_t k = 0; k < n * (n + 1); k++)
            a[k % n][k / n] += z[k % n] * z[k / n];
    }
    for (size_t k = 0; k < n; k++)
        for (size_t i = 0; i < n; i++)
            for (size_t j = n; i != k && j > k; j--)
                a[i][j] -= a[i][k] / a[k][k] * a[k][j];
    terms[0] = y0 + a[0][n] / a[0][0];
    for (size_t j = 1; j < n; j++) {
        terms[j] = a[j][n] / a[j][j];
        terms[0] -= terms[j] * x0[j - 1];
    }
}

static size_t sampled_fit(size_t k) {
    return (k + 1) * (work.count / SAMPLE) - 1;
}

static void solve_sample(long double exact[SAMPLE][MOST_TERMS]) {
    size_t *rows = allocate(work.length, sizeof *rows);
    for (size_t k = 0; k < SAMPLE; k++) {
        const size_t fit = sampled_fit(k);
        for (size_t i = work.shuffled ? 0 : work.starts[fit], count = 0; count < work.length; i++)
            if (!work.shuffled || (size_t)work.groups[i] == fit)
                rows[count++] = i;
        solve_exactly(rows, exact[k]);
    }
    free(rows);
}

static double sample_digits(long double exact[SAMPLE][MOST_TERMS], const double *terms) {
    const size_t n = 1 + work.data.cols;
    long double worst = 1e-16L;
    for (size_t k = 0; k < SAMPLE; k++)
        for (size_t j = 0; j < n; j++) {
            const long double error = fabsl(terms[sampled_fit(k) * n + j] / exact[k][j] - 1);
            worst = error <= worst ? worst : fminl(error, 1);
        }
    return (double)-log10l(worst) + 0.0;
}

static void race_fits(const char *label, const contender *runners, size_t count) {
    long double exact[SAMPLE][MOST_TERMS];
    double *terms = allocate(work.count, MOST_TERMS * sizeof *terms);
    double seconds[MOST_CONTENDERS], digits[MOST_CONTENDERS];
    solve_sample(exact);
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t k = 0; k < count; k++) {
            seconds[k] = fmin(round ? seconds[k] : INFINITY, best_time(&runners[k], NULL, terms));
            digits[k] = sample_digits(exact, terms);
        }
    printf("| %s |", label);
    for (size_t k = 0; k < count; k++)
        printf(" %.3g ms (%.2fx), %.1f digits |", 1e3 * seconds[k], seconds[k] / seconds[0],
               digits[k]);
    printf("\n");
    fflush(stdout);
    free(terms);
    free(work.groups);
    free(work.starts);
    free_problem(&work.data);
}

/* Columns are uniform between 0 and 3, and y is 10 + x1 + 2 x2 + ... with noise. */
static void make_work(size_t count, size_t length, size_t step, size_t cols) {
    const size_t rows = (count - 1) * step + length;
    work = (workload){{.rows = rows, .cols = cols}, count, length, .shuffled = false};
    work.data.x = allocate(rows * cols, sizeof(double));
    work.data.y = allocate(rows, sizeof(double));
    uint64_t seed = 1;
    for (size_t i = 0; i < rows; i++) {
        work.data.y[i] = 9.5 + 0x1p-64 * (double)lr_random(&seed);
        for (size_t j = 0; j < cols; j++) {
            work.data.x[i * cols + j] = 0x3p-64 * (double)lr_random(&seed);
            work.data.y[i] += (double)(j + 1) * work.data.x[i * cols + j];
        }
    }
    work.starts = allocate(count, 2 * sizeof(size_t));
    work.ends = work.starts + count;
    for (size_t fit = 0; fit < count; fit++) {
        work.starts[fit] = fit * step;
        work.ends[fit] = fit * step + length;
    }
}

static void make_groups(bool shuffled) {
    make_work(100000, 20, 20, GROUP_COLS);
    work.shuffled = shuffled;
    work.groups = allocate(work.data.rows, sizeof *work.groups);
    uint64_t seed = 2;
    for (size_t i = 0; i < work.data.rows; i++) {
        const size_t other = shuffled ? lr_random(&seed) % (i + 1) : i;
        work.groups[i] = work.groups[other];
        work.groups[other] = (int32_t)(i / work.length);
    }
}

static const contender runners[] = {{"estimates", run_estimates, NULL},
                                    {"on one thread", run_one_thread, NULL},
                                    {"with classical errors", run_errors, NULL},
                                    {"plain C normal equations", run_plain, NULL},
                                    {"a loop of dgels", run_dgels, NULL}};

static void print_head(const char *title, size_t count) {
    printf("\n### %s\n\n| data |", title);
    for (size_t k = 0; k < count; k++)
        printf(" %s |", runners[k].name);
    printf("\n|");
    for (size_t k = 0; k <= count; k++)
        printf(" --- |");
    printf("\n");
}

SECTION(groups, "100,000 groups of 20 x 3") {
    print_head("100,000 groups of 20 x 3", 5);
    for (int shuffled = 0; shuffled < 2; shuffled++) {
        make_groups(shuffled);
        race_fits(shuffled ? "shuffled" : "sorted", runners, 5);
    }
}

SECTION(windows, "1,000,000 rolling windows of 5 columns") {
    static const shape shapes[] = {
        {250, WINDOW_COLS}, {20, WINDOW_COLS}, {100000, WINDOW_COLS}, {0, 0}};
    print_head("1,000,000 rolling windows", 4);
    for (const shape *size = chosen_shapes(shapes); size->rows; size++) {
        char label[64];
        if (size->cols != WINDOW_COLS)
            continue;
        snprintf(label, sizeof label, "%zu x %d", size->rows, WINDOW_COLS);
        make_work(1000000, size->rows, 1, WINDOW_COLS);
        race_fits(label, runners, 4);
    }
    if (chosen_shapes(shapes) != shapes)
        return;
    make_work(1000000, 250, 1, WINDOW_COLS);
    work.data.x[(size_t)1000 * WINDOW_COLS] = 1e15;
    race_fits("250 x 5, after one value of 1e15", runners, 4);
}

/* A panel as it is, beside the same fits with their rows sorted and numbered by the caller. */

enum {
    UNITS = 1000,
    PERIODS = 1000,
    SPAN = 250,
    ID_BYTES = 8
};

static int32_t *units, *periods, *id_offsets;
static char *id_text;

static void keep_estimates(linreg_batch *batch, linreg_options *options, double *terms) {
    check(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, terms,
                                  linreg_batch_count(batch) * linreg_batch_terms(batch)));
    linreg_batch_free(batch);
    linreg_options_free(options);
}

static void fit_panel(double half_life, double *terms) {
    const size_t rows = work.data.rows;
    const linreg_matrix parts[] = {x_of(&work.data),
                                   linreg_column(LINREG_TYPE_I32, units, rows, sizeof *units),
                                   linreg_column(LINREG_TYPE_I32, periods, rows, sizeof *periods)};
    linreg_options *options;
    linreg_batch *batch;
    check(linreg_options_new(&options));
    check(linreg_options_set_covariance(options, LINREG_COVARIANCE_NONE));
    check(linreg_options_set_panel(options, "x5", "x6"));
    check(linreg_options_set_half_life(options, half_life));
    check(linreg_fit_rolling(linreg_join(parts, 3), y_of(&work.data), linreg_none(), SPAN, options,
                             &batch));
    keep_estimates(batch, options, terms);
}

static void run_rolling(const problem *data, double *terms) {
    (void)data;
    fit_panel(0, terms);
}

static void run_half_life(const problem *data, double *terms) {
    (void)data;
    fit_panel(60, terms);
}

static void leave_schema(struct ArrowSchema *schema) {
    (void)schema;
}

static void leave_array(struct ArrowArray *array) {
    (void)array;
}

static void run_text_ids(const problem *data, double *terms) {
    (void)data;
    const void *buffers[] = {NULL, id_offsets, id_text};
    const struct ArrowSchema schema = {.format = "u", .name = "id", .release = leave_schema};
    const struct ArrowArray array = {(int64_t)work.data.rows, .n_buffers = 3, .buffers = buffers,
                                     .release = leave_array};
    linreg_options *options;
    linreg_batch *batch;
    check(linreg_options_new(&options));
    check(linreg_options_set_covariance(options, LINREG_COVARIANCE_NONE));
    check(linreg_fit_groups(x_of(&work.data), y_of(&work.data), linreg_none(),
                            linreg_arrow(&schema, &array), 0, options, &batch));
    keep_estimates(batch, options, terms);
}

static void print_ratio(const char *label, void (*run)(const problem *, double *), double *terms) {
    double seconds = INFINITY, beside = INFINITY;
    for (size_t round = 0; round < ROUNDS; round++) {
        seconds = fmin(seconds, best_time(&(contender){label, run, NULL}, NULL, terms));
        beside = fmin(beside, best_time(runners, NULL, terms));
    }
    printf("| %s | %.3g ms | %.3g ms | %.2f |\n", label, 1e3 * seconds, 1e3 * beside,
           seconds / beside);
}

SECTION(rolling, "rolling fits and groups on a panel as it is") {
    printf("\n### Panels as they are\n\n| job | time | sorted and numbered by the caller | ratio "
           "|\n| --- | --- | --- | --- |\n");
    make_work((size_t)UNITS * PERIODS, 1, 1, WINDOW_COLS);
    double *terms = allocate(work.count, MOST_TERMS * sizeof *terms);
    units = allocate(work.count, 2 * sizeof *units);
    periods = units + work.count;
    for (size_t i = 0; i < work.count; i++) {
        units[i] = (int32_t)(i / PERIODS);
        periods[i] = (int32_t)(i % PERIODS);
        work.starts[i] = i - (i % PERIODS < SPAN ? i % PERIODS : SPAN - 1);
    }
    print_ratio("1,000 units x 1,000 days, windows of 250 x 5", run_rolling, terms);
    print_ratio("the same with a half-life", run_half_life, terms);
    free(units);
    free(work.starts);
    free_problem(&work.data);

    make_groups(true);
    id_offsets = allocate(work.data.rows + 1, sizeof *id_offsets);
    id_text = allocate(work.data.rows + 1, ID_BYTES);
    id_offsets[0] = 0;
    for (size_t i = 0; i < work.data.rows; i++) {
        id_offsets[i + 1] = id_offsets[i] + snprintf(id_text + id_offsets[i], ID_BYTES, "T%u",
                                                     (unsigned)work.groups[i] % 100000);
        work.groups[i] = (int32_t)(i / work.length);
    }
    print_ratio("100,000 groups of 20 x 3, shuffled, with text ids", run_text_ids, terms);
    free(id_offsets);
    free(id_text);
    free(terms);
    free(work.groups);
    free(work.starts);
    free_problem(&work.data);
}

/* Each of these once fell back to an ordinary fit for every window. */

static const char *hard_formula;

static void run_formula(const problem *data, double *terms) {
    (void)data;
    linreg_options *options;
    linreg_batch *batch;
    check(linreg_options_new(&options));
    if (hard_formula)
        check(linreg_options_set_formula(options, hard_formula));
    check(linreg_fit_windows(x_of(&work.data), y_of(&work.data), linreg_none(), work.starts,
                             work.ends, work.count, options, &batch));
    keep_estimates(batch, options, terms);
}

SECTION(hard_windows, "ill-conditioned and exact fits in windows") {
    static const char *const labels[] = {"20,000 windows of 2,500, x0 * x1 with x1 a timestamp",
                                         "the same, x1 + I(x1^2)",
                                         "200,000 growing windows, with two columns 1e-9 apart",
                                         "200,000 growing windows, an exact fit"};
    printf("\n### Hard windows\n\n| job | time | on harmless data | ratio |\n| --- | --- | --- | "
           "--- |\n");
    for (size_t k = 0; k < 4; k++) {
        make_work(k < 2 ? 20000 : 200000, k < 2 ? 2500 : 10, 1, 2);
        hard_formula = k == 0 ? "x0 * x1" : k == 1 ? "x1 + I(x1^2)" : NULL;
        double *terms = allocate(work.count, MOST_TERMS * sizeof *terms), *x = work.data.x,
               seconds[2];
        for (size_t fit = 0; k >= 2 && fit < work.count; fit++)
            work.starts[fit] = 0;
        for (size_t hard = 0; hard < 2; hard++) {
            for (size_t i = 0; i < work.data.rows; i++)
                if (k < 2)
                    x[2 * i + 1] = (double)i + (hard ? 1.7e9 : 0);
                else if (hard && k == 2)
                    x[2 * i + 1] = x[2 * i] + 1e-9 * x[2 * i + 1];
                else if (hard)
                    work.data.y[i] = 1 + 2 * x[2 * i] - x[2 * i + 1];
            seconds[hard] = best_time(&(contender){labels[k], run_formula, NULL}, NULL, terms);
        }
        printf("| %s | %.3g ms | %.3g ms | %.2f |\n", labels[k], 1e3 * seconds[1], 1e3 * seconds[0],
               seconds[1] / seconds[0]);
        free(terms);
        free(work.starts);
        free_problem(&work.data);
    }
}

/* The tiles take none of these, so they are fitted from a summary. */

static bool is_bounded;

static void run_growing(const problem *data, double *terms) {
    (void)data;
    linreg_options *options;
    linreg_batch *batch;
    check(linreg_options_new(&options));
    check(is_bounded
              ? linreg_options_set_bounds(options, (double[WINDOW_COLS]){0}, NULL, WINDOW_COLS)
              : linreg_options_set_elastic_net(options, 0.01, 1));
    check(linreg_fit_rolling(x_of(&work.data), y_of(&work.data), linreg_none(), INFINITY, options,
                             &batch));
    keep_estimates(batch, options, terms);
}

SECTION(growing, "growing windows with the lasso and with bounds") {
    printf(
        "\n### Growing windows of 5 columns\n\n| rows | lasso | bounds |\n| --- | --- | --- |\n");
    for (size_t rows = 5000; rows <= 80000; rows *= 4) {
        make_work(rows, 1, 1, WINDOW_COLS);
        double *terms = allocate(rows, MOST_TERMS * sizeof *terms);
        printf("| %zu |", rows);
        for (size_t k = 0; k < 2; k++) {
            is_bounded = k == 1;
            printf(" %.3g ms |",
                   1e3 * best_time(&(contender){"growing", run_growing, NULL}, NULL, terms));
        }
        printf("\n");
        free(terms);
        free(work.starts);
        free_problem(&work.data);
    }
}
