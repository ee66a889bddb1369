/* Looks for jobs that cost far more than they should: those that once did, beside their
   neighbours, and every pair of features at two sizes. */
#include "base/random.h"
#include "contenders.h"
#include "sections.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    WEIGHTS = 1 << 0,
    MISSING = 1 << 1,
    CATEGORY = 1 << 2,
    SPLINE = 1 << 3,
    ABSORBED = 1 << 4,
    INSTRUMENTS = 1 << 5,
    RIDGE = 1 << 6,
    LASSO = 1 << 7,
    BOUNDS = 1 << 8,
    EQUALITIES = 1 << 9,
    HUBER = 1 << 10,
    MEDIAN = 1 << 11,
    HC1 = 1 << 12,
    HC3 = 1 << 13,
    CLUSTERS = 1 << 14,
    TWO_WAY = 1 << 15,
    LAGS = 1 << 16,
    JACKKNIFE = 1 << 17,
    STREAM = 1 << 18,
    GROUPS = 1 << 19,
    WINDOWS = 1 << 20,
    GROWING = 1 << 21,
    FOLDS = 1 << 22,
    PAIRED = 23,         /* the features above */
    NESTED = 1 << 23,    /* h is g mod 10 */
    TIMESTAMP = 1 << 24, /* b is one */
    CLOSE = 1 << 25,     /* b nearly depends on a */
    ROW_ORDER = 1 << 26, /* the cells lie by rows */
    COVARIANCES = HC1 | HC3 | CLUSTERS | TWO_WAY | LAGS | JACKKNIFE,
    CALLS = STREAM | GROUPS | WINDOWS | GROWING | FOLDS
};

static const char *const feature_names[PAIRED] = {
    "weights", "missing cells", "a category", "a spline",         "absorbed",   "instruments",
    "ridge",   "lasso",         "bounds",     "equalities",       "Huber",      "median",
    "HC1",     "HC3",           "clusters",   "two-way clusters", "Newey-West", "jackknife",
    "stream",  "groups",        "windows",    "growing windows",  "folds"};

/* With a formula the columns are normal numbers a to e, and uniform ids g, h and k. */
typedef struct {
    size_t rows;
    const char *formula;
    unsigned features;
    size_t levels[3];
    size_t columns; /* of normal numbers, where there is no formula */
    size_t count;   /* of targets, equalities, or a chunk's or a window's rows */
} job;

typedef struct {
    job task;
    size_t columns, targets;
    double *x, *y, *weights;
    linreg_options *options;
    double heard, longest_silence;
} bench;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool hear(const linreg_progress *progress, void *context) {
    (void)progress;
    bench *b = context;
    b->longest_silence = fmax(b->longest_silence, now() - b->heard);
    b->heard = now();
    return true;
}

static double uniform(uint64_t *seed) {
    return ((double)(lr_random(seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *seed) {
    return sqrt(-2 * log(uniform(seed))) * cos(6.283185307179586 * uniform(seed));
}

static double *cell(const bench *b, size_t i, size_t j) {
    return b->x + (b->task.features & ROW_ORDER ? i * b->columns + j : i + j * b->task.rows);
}

static void make_rows(bench *b) {
    const job *task = &b->task;
    const size_t numbers = task->formula ? 5 : task->columns;
    uint64_t seed = 1;
    b->x = allocate(task->rows * b->columns, sizeof(double));
    b->y = allocate(task->rows * b->targets, sizeof(double));
    b->weights = allocate(task->rows, sizeof(double));
    for (size_t i = 0; i < task->rows; i++) {
        for (size_t j = 0; j < b->columns; j++)
            *cell(b, i, j) = j < numbers
                                 ? normal(&seed)
                                 : floor(uniform(&seed) * (double)task->levels[j - numbers]);
        *cell(b, i, 3) += *cell(b, i, 4); /* so that e is an instrument for d */
        for (size_t target = 0; target < b->targets; target++)
            b->y[i + target * task->rows] = *cell(b, i, 0) - *cell(b, i, 2) + normal(&seed);
        b->weights[i] = uniform(&seed);
        if (task->features & NESTED)
            *cell(b, i, 6) = fmod(*cell(b, i, 5), 10);
        if (task->features & (TIMESTAMP | CLOSE))
            *cell(b, i, 1) =
                task->features & CLOSE ? *cell(b, i, 0) + 1e-7 * *cell(b, i, 1) : 1.7e9 + (double)i;
        if (task->features & MISSING && i % 50 == 7)
            *cell(b, i, 2) = NAN;
    }
}

static void describe_columns(const bench *b) {
    for (size_t j = 0; j < b->columns; j++) {
        const char name[] = {"abcdeghk"[j], 0};
        const size_t count = j < 5 ? 0 : b->task.levels[j - 5];
        char(*texts)[12] = allocate(count + 1, sizeof *texts);
        const char **levels = (const char **)allocate(count + 1, sizeof *levels);
        for (size_t k = 0; k < count; k++) {
            snprintf(texts[k], sizeof texts[k], "%u", (unsigned)k);
            levels[k] = texts[k];
        }
        check(count ? linreg_options_add_category(b->options, name, levels, count)
                    : linreg_options_add_numeric(b->options, name, 1));
        free(texts);
        free((void *)levels);
    }
    check(linreg_options_set_formula(b->options, b->task.formula));
}

static linreg_status set_constraints(const bench *b) {
    size_t features = b->columns;
    linreg_status status =
        b->task.formula ? linreg_options_features(b->options, &features, NULL) : LINREG_OK;
    double *values = allocate(features, sizeof *values);
    uint64_t seed = 2;
    if (status == LINREG_OK && b->task.features & BOUNDS)
        status = linreg_options_set_bounds(b->options, values, NULL, features);
    for (size_t k = 0; status == LINREG_OK && b->task.features & EQUALITIES &&
                       k < (b->task.formula ? 1 : b->task.count);
         k++) {
        for (size_t j = 0; j < features; j++)
            values[j] = uniform(&seed);
        status = linreg_options_add_equality(b->options, values, features, 1);
    }
    free(values);
    return status;
}

static linreg_status set_options(bench *b) {
    const unsigned has = b->task.features;
    check(linreg_options_new(&b->options));
    linreg_options *options = b->options;
    if (b->task.formula)
        describe_columns(b);
    check(linreg_options_set_progress(options, hear, b));
    check(linreg_options_set_skip_missing(options, has & MISSING));
    if (has & (RIDGE | LASSO))
        check(has & RIDGE ? linreg_options_set_ridge(options, 1)
                          : linreg_options_set_elastic_net(options, 0.01, 1));
    if (has & (HUBER | MEDIAN))
        check(linreg_options_set_loss(options,
                                      has & HUBER ? LINREG_LOSS_HUBER : LINREG_LOSS_QUANTILE,
                                      has & HUBER ? 1.345 : 0.5));
    if (has & (CLUSTERS | TWO_WAY | JACKKNIFE))
        check(linreg_options_add_cluster(options, "g"));
    if (has & TWO_WAY)
        check(linreg_options_add_cluster(options, "h"));
    if (has & LAGS)
        check(linreg_options_set_panel(options, "g", NULL));
    if (has & COVARIANCES)
        check(linreg_options_set_covariance(options, has & HC1    ? LINREG_COVARIANCE_HC1
                                                     : has & HC3  ? LINREG_COVARIANCE_HC3
                                                     : has & LAGS ? LINREG_COVARIANCE_NEWEY_WEST
                                                     : has & JACKKNIFE
                                                         ? LINREG_COVARIANCE_JACKKNIFE
                                                         : LINREG_COVARIANCE_CLUSTER));
    return has & (BOUNDS | EQUALITIES) ? set_constraints(b) : LINREG_OK;
}

static linreg_matrix rows_of(const bench *b, const double *cells, size_t columns, size_t first,
                             size_t count) {
    if (cells == b->weights && !(b->task.features & WEIGHTS))
        return linreg_none();
    if (cells == b->x && b->task.features & ROW_ORDER)
        return linreg_row_major(cells + first * columns, count, columns);
    return linreg_strided(cells + first, count, columns, 1, (ptrdiff_t)b->task.rows);
}

/* The x, y and weights of some rows. */
#define ROWS(b, first, count)                                                                      \
    rows_of(b, (b)->x, (b)->columns, first, count),                                                \
        rows_of(b, (b)->y, (b)->targets, first, count), rows_of(b, (b)->weights, 1, first, count)

static linreg_status run_stream(const bench *b, linreg_model **model) {
    linreg_stream *stream;
    linreg_status status = linreg_stream_new(b->columns, 1, b->options, &stream);
    for (size_t first = 0; status == LINREG_OK && first < b->task.rows; first += b->task.count)
        status = linreg_stream_add(stream, ROWS(b, first, b->task.count));
    if (status == LINREG_OK)
        status = linreg_stream_fit(stream, model);
    linreg_stream_free(stream);
    return status;
}

static linreg_status run_windows(const bench *b, linreg_batch **batch) {
    /* Among the pairs a window moves by a tenth of its length, so that slow fits can take part. */
    const size_t length = b->task.count, step = b->task.levels[0] ? length / 10 : 1;
    const size_t count = (b->task.rows - length) / step;
    size_t *starts = allocate(2 * count, sizeof *starts), *ends = starts + count;
    for (size_t k = 0; k < count; k++) {
        starts[k] = b->task.features & GROWING ? 0 : k * step;
        ends[k] = k * step + length;
    }
    const linreg_status status =
        linreg_fit_windows(ROWS(b, 0, b->task.rows), starts, ends, count, b->options, batch);
    free(starts);
    return status;
}

static linreg_status run_job(const bench *b) {
    const unsigned has = b->task.features;
    const size_t rows = b->task.rows;
    linreg_model *model = NULL;
    linreg_batch *batch = NULL;
    double alphas[100], scores[100];
    size_t best;
    for (size_t k = 0; k < 100; k++)
        alphas[k] = pow(0.93, (double)k);
    const linreg_status status =
        has & STREAM                ? run_stream(b, &model)
        : has & (WINDOWS | GROWING) ? run_windows(b, &batch)
        : has & GROUPS ? linreg_fit_groups(ROWS(b, 0, rows), linreg_vector(cell(b, 0, 6), rows), 0,
                                           b->options, &batch)
        : has & FOLDS && !b->task.formula
            ? linreg_cross_validate_alphas(LINREG_METRIC_MSE, 10, ROWS(b, 0, rows), b->options,
                                           alphas, scores, 100, &best)
        : has & FOLDS
            ? linreg_cross_validate(LINREG_METRIC_MSE, 5, ROWS(b, 0, rows), b->options, scores)
            : linreg_fit_weighted(ROWS(b, 0, rows), b->options, &model);
    linreg_model_free(model);
    linreg_batch_free(batch);
    return status;
}

/* The best of up to three runs, or NaN if the job is refused. */
static double time_job(job task, double *silence) {
    const bool many_targets = task.count && !(task.features & (CALLS | EQUALITIES));
    bench b = {task, task.formula ? 8 : task.columns, .targets = many_targets ? task.count : 1};
    double best = NAN, total = 0;
    make_rows(&b);
    const bool usable = set_options(&b) == LINREG_OK;
    for (int round = 0; usable && round < 3 && total < 0.1; round++) {
        const double start = b.heard = now();
        if (run_job(&b) != LINREG_OK)
            break;
        hear(NULL, &b);
        best = fmin(best, now() - start);
        total += now() - start;
    }
    *silence = fmax(*silence, b.longest_silence);
    linreg_options_free(b.options);
    free(b.x);
    free(b.y);
    free(b.weights);
    return best;
}

static const struct {
    const char *label;
    job task, neighbour;
} cliffs[] = {{"a category of 200 levels, by its clusters; beside 230",
               {200000, "a + g", CLUSTERS, .levels = {200}},
               {200000, "a + g", CLUSTERS, .levels = {230}}},
              {"3,000 levels and 10 that they nest in; beside 10 others",
               {100000, "g + h", NESTED, .levels = {3000, 10}},
               {100000, "g + h", .levels = {3000, 10}}},
              {"45 x 45 cells; beside no intercept",
               {100000, "g:h", .levels = {45, 45}},
               {100000, "0 + g:h", .levels = {45, 45}}},
              {"1,000 targets, absorbed, HC1; beside 100",
               {2000, "(a + b + c + d)^2 | g", HC1, {50}, .count = 1000},
               {2000, "(a + b + c + d)^2 | g", HC1, {50}, .count = 100}},
              {"three absorbed columns, 5 rows a level; beside 10",
               {300000, "a | g + h + k", .levels = {60000, 60000, 60000}},
               {300000, "a | g + h + k", .levels = {30000, 30000, 30000}}},
              {"300 levels, two-way clusters; beside one way",
               {200000, "a + k", TWO_WAY, .levels = {20000, 2000, 300}},
               {200000, "a + k", CLUSTERS, .levels = {20000, 2000, 300}}},
              {"3,000 x 1,000, 500 equalities; beside none",
               {3000, NULL, EQUALITIES, .columns = 1000, 500},
               {3000, .columns = 1000}},
              {"100 x 5,000, ridge and bounds; beside bounds",
               {100, NULL, RIDGE | BOUNDS, .columns = 5000},
               {100, NULL, BOUNDS, .columns = 5000}},
              {"the median on 500 levels; beside Huber",
               {100000, "a + g", MEDIAN, .levels = {500}},
               {100000, "a + g", HUBER, .levels = {500}}},
              {"a stream of 1,000 levels in chunks of 100; beside one chunk",
               {20000, "a + g", STREAM, {1000}, .count = 100},
               {20000, "a + g", STREAM, {1000}, .count = 20000}},
              {"windows on a product with a timestamp; beside a number",
               {22500, "a * b", WINDOWS | TIMESTAMP, .count = 2500},
               {22500, "a * b", WINDOWS, .count = 2500}},
              {"20,000 growing windows, nearly dependent; beside independent",
               {20020, "a + b", GROWING | CLOSE, .count = 20},
               {20020, "a + b", GROWING, .count = 20}},
              {"20,000 growing windows with HC1; beside classical errors",
               {20020, "a + b", GROWING | HC1, .count = 20},
               {20020, "a + b", GROWING, .count = 20}},
              {"the lasso's folds, 100,000 x 100 by columns; beside by rows",
               {100000, NULL, LASSO | FOLDS, .columns = 100},
               {100000, NULL, LASSO | FOLDS | ROW_ORDER, .columns = 100}},
              {"2,000 unit trends; beside effects alone",
               {100000, "a | g[b]", .levels = {2000}},
               {100000, "a + b | g", .levels = {2000}}}};

SECTION(cliffs, "jobs that could cost far more than their neighbours") {
    puts("\n### Cliffs\n\n| job | ms | its neighbour, ms | ratio | longest without a callback, ms "
         "|\n| --- | ---: | ---: | ---: | ---: |");
    for (size_t k = 0; k < sizeof cliffs / sizeof *cliffs; k++) {
        double silence = 0;
        const double own = time_job(cliffs[k].task, &silence),
                     other = time_job(cliffs[k].neighbour, &silence);
        printf("| %s | %.0f | %.0f | %.1f | %.0f |\n", cliffs[k].label, 1e3 * own, 1e3 * other,
               own / other, 1e3 * silence);
        fflush(stdout);
    }
}

static double time_features(unsigned has, size_t rows, double *silence) {
    char formula[120];
    snprintf(formula, sizeof formula, "%s + b + c%s%s%s",
             has & SPLINE ? "ns(a, knots = c(-1, 0, 1), Boundary.knots = c(-3, 3))" : "a",
             has & CATEGORY ? " + k" : "", has & ABSORBED ? " | g" : "",
             has & INSTRUMENTS ? " | d ~ e" : "");
    const size_t count = has & (STREAM | WINDOWS) ? 1000 : has & GROWING ? rows / 2 : 0;
    return time_job((job){rows, formula, has, {rows / 50, 20, 30}, .count = count}, silence);
}

static bool are_alternatives(unsigned both) {
    const unsigned sets[] = {RIDGE | LASSO, HUBER | MEDIAN, COVARIANCES, CALLS};
    bool are = false;
    for (size_t k = 0; k < sizeof sets / sizeof *sets; k++)
        are |= (both & sets[k]) == both;
    return are;
}

/* A pair may cost the product of what each feature multiplies a plain fit's time by. */
SECTION(pairs, "every pair of features, at a usual size and at ten times that") {
    const size_t rows = 5000;
    double silence = 0, alone[PAIRED];
    const double plain = time_features(0, 10 * rows, &silence);
    size_t timed = 0;
    for (unsigned k = 0; k < PAIRED; k++)
        alone[k] = time_features(1U << k, 10 * rows, &silence);
    puts("\n### Pairs\n\nThose that grow more than 20 times, or cost 4 times the product of their "
         "parts.\n\n| pair | 5,000 rows, ms | 50,000 rows, ms | over the product |\n| --- | ---: | "
         "---: | ---: |");
    for (unsigned a = 0; a < PAIRED; a++)
        for (unsigned b = 0; b < a; b++) {
            const unsigned both = 1U << a | 1U << b;
            const double usual = are_alternatives(both) ? NAN : time_features(both, rows, &silence);
            if (isnan(usual))
                continue;
            const double large = time_features(both, 10 * rows, &silence),
                         excess = large * plain / (alone[a] * alone[b]);
            timed++;
            if (!(large < 20 * usual) || excess > 4)
                printf("| %s, %s | %.3g | %.3g | %.1f |\n", feature_names[b], feature_names[a],
                       1e3 * usual, 1e3 * large, excess);
            fflush(stdout);
        }
    printf("\n%zu pairs were timed. The longest time without a callback was %.0f ms.\n", timed,
           1e3 * silence);
}
