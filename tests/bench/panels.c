/* Categories and absorbed effects, against R's fixest if RSCRIPT names an Rscript that has it. */
#include "base/random.h"
#include "choices.h"
#include "contenders.h"
#include "race.h"
#include "sections.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NUMBERS = 5,
    COLUMNS = 7, /* and one more for an instrument or a third id */
    YEARS = 10
};

typedef enum {
    AT_RANDOM, /* each row has any two levels */
    WORKERS,   /* each worker has a row a year, at any firm */
    RING,      /* or nearly always at one firm, and otherwise at a neighbour */
    BALANCED   /* each unit has a row in each period, and the rows are shuffled */
} mixing;

typedef struct {
    const char *label, *formula;
    size_t levels[3];
    mixing kind;
    linreg_covariance covariance; /* clusters are by the first id, which is also the unit */
} panel_case;

static bool has_instrument(const panel_case *given) {
    return strchr(given->formula, '~') != NULL;
}

static const char written_out[] = "x1 + x2 + x3 + x4 + x5 + factor(a) + factor(b)";
static const char absorbed[] = "x1 + x2 + x3 + x4 + x5 | a + b";

static const char plain[] = "x1 + x2 + x3 + x4 + x5";

static linreg_options *options;
static linreg_model *model;

static double uniform(uint64_t *state) {
    return (double)(lr_random(state) >> 11) * 0x1p-53;
}

static size_t firm_of(const panel_case *given, size_t worker, size_t firms, uint64_t *state) {
    if (given->kind != RING)
        return lr_random_below(state, firms);
    const size_t step = 1 + lr_random_below(state, 3);
    const size_t move = uniform(state) < 0.95 ? 0 : uniform(state) < 0.5 ? step : firms - step;
    return (worker + move) % firms;
}

/* Workers and firms grow with the rows, and the other cases keep their levels. */
static problem make_panel(const panel_case *given, size_t rows) {
    problem data = {.rows = rows,
                    .cols = has_instrument(given) || given->levels[2] > 0 ? COLUMNS + 1U : COLUMNS};
    data.x = allocate(rows * data.cols, sizeof(double));
    data.y = allocate(rows, sizeof(double));
    const size_t firms = given->levels[1] > 0 ? given->levels[1] : rows / 100 + 4;
    uint64_t state = 1;
    for (size_t i = 0; i < rows; i++) {
        double *x = data.x + i * data.cols;
        const size_t cell = (size_t)((uint64_t)i * 7368787 % rows); /* a prime, so that all come */
        const size_t a = given->kind == AT_RANDOM  ? lr_random_below(&state, given->levels[0])
                         : given->kind == BALANCED ? cell / firms
                                                   : i / YEARS;
        const size_t b = given->kind == BALANCED ? cell % firms : firm_of(given, a, firms, &state);
        const double angle = 6.283185307179586 * (double)b / (double)firms;
        const double own = sin((double)a),
                     shared = given->kind == RING ? 3 * sin(angle) : cos((double)b);
        data.y[i] = own + shared + 2 * uniform(&state);
        for (size_t j = 0; j < NUMBERS; j++) {
            x[j] = 3 * uniform(&state) + (own + shared) / (double)(j + 1);
            data.y[i] += x[j] / (double)(j + 1);
        }
        x[NUMBERS] = (double)a;
        x[NUMBERS + 1] = (double)b;
        if (data.cols > COLUMNS)
            x[COLUMNS] = has_instrument(given) ? x[NUMBERS - 1] + 3 * uniform(&state)
                                               : (double)lr_random_below(&state, given->levels[2]);
    }
    return data;
}

static void describe(const problem *data, const char *formula) {
    static const char *const names[] = {"x1", "x2", "x3", "x4", "x5", "a", "b", "c"};
    linreg_options_free(options);
    check(linreg_options_new(&options));
    for (size_t j = 0; j < data->cols; j++)
        check(linreg_options_add_numeric(options, names[j], 1));
    check(linreg_options_set_formula(options, formula));
}

/* Returns what fixest calls the covariance; or NULL if it has none such. */
static const char *choose_covariance(linreg_covariance kind) {
    check(linreg_options_set_covariance(options, kind));
    if (kind == LINREG_COVARIANCE_CLUSTER || kind == LINREG_COVARIANCE_JACKKNIFE) {
        check(linreg_options_add_cluster(options, "a"));
        return kind == LINREG_COVARIANCE_CLUSTER ? "cluster ~ a" : NULL;
    }
    if (kind == LINREG_COVARIANCE_CLASSICAL)
        return "iid";
    check(linreg_options_set_panel(options, "a", "b"));
    check(linreg_options_set_lags(options, 4));
    return kind == LINREG_COVARIANCE_NEWEY_WEST ? "NW(4) ~ a + b" : "DK(4) ~ b";
}

static void fit_with_errors(const problem *data, double *out) {
    linreg_model_free(model);
    check(linreg_fit(x_of(data), y_of(data), options, &model));
    check(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, out, data->rows));
}

static void predict(const problem *data, double *out) {
    check(linreg_predict(model, x_of(data), out, data->rows));
}

static double time_of(void (*work)(const problem *, double *), const problem *data) {
    double *out = allocate(data->rows, sizeof *out), best = INFINITY;
    for (int round = 0; round < 3 && !(best > 1 && best < INFINITY); round++)
        best = fmin(best, best_time(&(contender){"", work, NULL}, data, out));
    free(out);
    return best;
}

/* Gives fixest's seconds, and its coefficient of x1 and that one's error; or NaN. panels.R lies
 * beside peers.py. */
static double time_fixest(const problem *data, const char *formula, const char *errors,
                          double *figures) {
    char path[] = "/tmp/linreg-panel-XXXXXX", line[128] = "", *end = line;
    const int file = errors && getenv("RSCRIPT") && wants_contender("fixest") ? mkstemp(path) : -1;
    FILE *cells = file < 0 ? NULL : fdopen(file, "wb");
    char columns[] = {(char)('0' + data->cols), 0};
    if (!cells)
        return NAN;
    fwrite(data->y, sizeof(double), data->rows, cells);
    fwrite(data->x, sizeof(double), data->rows * data->cols, cells);
    fclose(cells);
    setenv("BENCH_PEERS", BENCH_PEERS_SCRIPT, 1);
    setenv("BENCH_PANEL", path, 1);
    setenv("BENCH_COLUMNS", columns, 1);
    setenv("BENCH_FORMULA", formula == written_out ? absorbed : formula, 1);
    setenv("BENCH_ERRORS", errors, 1);
    static const char command[] = "\"$RSCRIPT\" \"${BENCH_PEERS%/*}/panels.R\" ";
    FILE *reply = popen(command, "r"); /* NOLINT(cert-env33-c): it is fixed, and quotes paths */
    const bool answered = reply && fgets(line, sizeof line, reply);
    if (reply)
        pclose(reply);
    unlink(path);
    const double seconds = answered ? strtod(line, &end) : NAN;
    for (size_t k = 0; k < 2; k++)
        figures[k] = answered ? strtod(end, &end) : NAN;
    return seconds;
}

static void race_panel(const panel_case *given, size_t rows) {
    problem data = make_panel(given, rows);
    describe(&data, given->formula);
    const char *errors = choose_covariance(given->covariance);
    const double fitting = time_of(fit_with_errors, &data), predicting = time_of(predict, &data);
    const double first = linreg_model_coefficients(model, 0)[0];
    double steps, theirs[2] = {NAN, NAN}, *own = allocate(rows, sizeof *own);
    check(linreg_model_stat(model, 0, LINREG_STAT_ITERATIONS, &steps));
    check(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, own, rows));
    const bool converged = linreg_model_converged(model);
    describe(&data, plain);
    const double plain_fit = time_of(fit_with_errors, &data),
                 plain_prediction = time_of(predict, &data);
    const double seconds = time_fixest(&data, given->formula, errors, theirs);
    printf("| %s | %zu | %.3f s (%.1f) | %.0f%s | %.2f ms (%.1f) |", given->label, rows, fitting,
           fitting / plain_fit, steps, converged ? "" : ", not converged", 1e3 * predicting,
           predicting / plain_prediction);
    if (isnan(seconds))
        printf(" | |\n");
    else
        printf(" %.3f s (%.1f) | %.0e, %.0e |\n", seconds, seconds / fitting,
               fabs(theirs[0] / first - 1), fabs(theirs[1] / own[1] - 1));
    fflush(stdout);
    free(own);
    free_problem(&data);
}

static void race_panels(size_t rows, const char *title, const panel_case *cases, size_t count) {
    const shape usual[] = {{rows, NUMBERS}, {0, 0}};
    printf("\n### %s\n\n| fit | rows | liblinreg (in plain fits) | steps | predicting (in plain "
           "predictions) | "
           "fixest (over ours) | its slope's and error's differences |\n| --- | --- | --- | --- | "
           "--- | --- | --- |\n",
           title);
    for (const shape *size = chosen_shapes(usual); size->rows; size++)
        for (size_t k = 0; k < count && size->cols == NUMBERS && size->rows >= 10000; k++)
            race_panel(&cases[k], size->rows);
    linreg_options_free(options);
    linreg_model_free(model);
    options = NULL;
    model = NULL;
}

SECTION(panels, "categories and absorbed effects, against fixest") {
    static const panel_case cases[] = {
        {"1,000 and 20, as categories",
         written_out,
         {1000, 20},
         AT_RANDOM,
         LINREG_COVARIANCE_CLASSICAL},
        {"1,000 and 20, absorbed", absorbed, {1000, 20}, AT_RANDOM, LINREG_COVARIANCE_CLASSICAL},
        {"100,000 and 20, absorbed",
         absorbed,
         {100000, 20},
         AT_RANDOM,
         LINREG_COVARIANCE_CLASSICAL},
        {"the same, clustered by the first",
         absorbed,
         {100000, 20},
         AT_RANDOM,
         LINREG_COVARIANCE_CLUSTER},
        {"workers at random firms", absorbed, {0, 0}, WORKERS, LINREG_COVARIANCE_CLASSICAL}};
    race_panels(1000000, "Panels", cases, sizeof cases / sizeof *cases);
}

SECTION(ring, "a poorly mixed panel, against fixest") {
    race_panels(
        1000000, "A poorly mixed panel",
        &(panel_case){
            "workers on a ring of firms", absorbed, {0, 0}, RING, LINREG_COVARIANCE_CLASSICAL},
        1);
}

SECTION(studies, "instruments, absorbed slopes and the covariances of panels, against fixest") {
    static const panel_case cases[] = {
        {"one instrument; 1,000 and 20 absorbed",
         "x1 + x2 + x3 + x4 | a + b | x5 ~ c",
         {1000, 20},
         AT_RANDOM,
         LINREG_COVARIANCE_CLASSICAL},
        {"2,000 unit trends",
         "x1 + x2 + x3 + x4 + x5 | a[b]",
         {2000, 20},
         AT_RANDOM,
         LINREG_COVARIANCE_CLASSICAL},
        {"the same with 20 periods",
         "x1 + x2 + x3 + x4 + x5 | a[b] + b",
         {2000, 20},
         AT_RANDOM,
         LINREG_COVARIANCE_CLASSICAL},
        {"Driscoll-Kraay, units and 100 periods absorbed",
         absorbed,
         {0, 100},
         BALANCED,
         LINREG_COVARIANCE_DRISCOLL_KRAAY},
        {"Newey-West within units, the same",
         absorbed,
         {0, 100},
         BALANCED,
         LINREG_COVARIANCE_NEWEY_WEST},
        {"the jackknife on 50 clusters", plain, {50, 20}, AT_RANDOM, LINREG_COVARIANCE_JACKKNIFE},
        {"the same with those and 20 absorbed",
         absorbed,
         {50, 20},
         AT_RANDOM,
         LINREG_COVARIANCE_JACKKNIFE}};
    race_panels(1000000, "Panel studies", cases, sizeof cases / sizeof *cases);
}

SECTION(three, "three absorbed columns with few rows for each level") {
    static const char formula[] = "x1 + x2 + x3 + x4 + x5 | a + b + c";
    static const panel_case cases[] = {
        {"10 rows a level", formula, {30000, 30000, 30000}, AT_RANDOM, LINREG_COVARIANCE_CLASSICAL},
        {"5 rows a level", formula, {60000, 60000, 60000}, AT_RANDOM, LINREG_COVARIANCE_CLASSICAL}};
    race_panels(300000, "Three absorbed columns", cases, 2);
}
