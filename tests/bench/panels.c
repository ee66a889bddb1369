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
    COLUMNS = 7,
    YEARS = 10
};

typedef enum {
    AT_RANDOM, /* each row has any two levels */
    WORKERS,   /* each worker has a row a year, at any firm */
    RING       /* or nearly always at one firm, and otherwise at a neighbour */
} mixing;

typedef struct {
    const char *label, *formula;
    size_t levels[2];
    mixing kind;
    bool clustered; /* by the first column */
} panel_case;

static const char written_out[] = "x1 + x2 + x3 + x4 + x5 + factor(a) + factor(b)";
static const char absorbed[] = "x1 + x2 + x3 + x4 + x5 | a + b";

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
    problem data = {.rows = rows, .cols = COLUMNS};
    data.x = allocate(rows * COLUMNS, sizeof(double));
    data.y = allocate(rows, sizeof(double));
    const size_t firms = given->kind == AT_RANDOM ? given->levels[1] : rows / 100 + 4;
    uint64_t state = 1;
    for (size_t i = 0; i < rows; i++) {
        double *x = data.x + i * COLUMNS;
        const size_t a =
            given->kind == AT_RANDOM ? lr_random_below(&state, given->levels[0]) : i / YEARS;
        const size_t b = firm_of(given, a, firms, &state);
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
    }
    return data;
}

static void describe(const char *formula) {
    static const char *const names[COLUMNS] = {"x1", "x2", "x3", "x4", "x5", "a", "b"};
    linreg_options_free(options);
    check(linreg_options_new(&options));
    for (size_t j = 0; j < COLUMNS; j++)
        check(linreg_options_add_numeric(options, names[j], 1));
    check(linreg_options_set_formula(options, formula));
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

/* Gives fixest's seconds and its first coefficient, or NaN. panels.R lies beside peers.py. */
static double time_fixest(const problem *data, bool clustered, double *coefficient) {
    char path[] = "/tmp/linreg-panel-XXXXXX", line[128] = "", *end = line;
    const int file = getenv("RSCRIPT") && wants_contender("fixest") ? mkstemp(path) : -1;
    FILE *cells = file < 0 ? NULL : fdopen(file, "wb");
    *coefficient = NAN;
    if (!cells)
        return NAN;
    fwrite(data->y, sizeof(double), data->rows, cells);
    fwrite(data->x, sizeof(double), data->rows * COLUMNS, cells);
    fclose(cells);
    setenv("BENCH_PEERS", BENCH_PEERS_SCRIPT, 1);
    setenv("BENCH_PANEL", path, 1);
    setenv("BENCH_ERRORS", clustered ? "cluster" : "iid", 1);
    static const char command[] =
        "\"$RSCRIPT\" \"${BENCH_PEERS%/*}/panels.R\" \"$BENCH_PANEL\" $BENCH_ERRORS";
    FILE *reply = popen(command, "r"); /* NOLINT(cert-env33-c): it is fixed, and quotes paths */
    const bool answered = reply && fgets(line, sizeof line, reply);
    if (reply)
        pclose(reply);
    unlink(path);
    const double seconds = answered ? strtod(line, &end) : NAN;
    *coefficient = answered ? strtod(end, NULL) : NAN;
    return seconds;
}

static void race_panel(const panel_case *given, size_t rows) {
    problem data = make_panel(given, rows);
    describe(given->formula);
    if (given->clustered) {
        check(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
        check(linreg_options_add_cluster(options, "a"));
    }
    const double fitting = time_of(fit_with_errors, &data), predicting = time_of(predict, &data);
    const double first = linreg_model_coefficients(model, 0)[0];
    double steps, theirs;
    check(linreg_model_stat(model, 0, LINREG_STAT_ITERATIONS, &steps));
    const bool converged = linreg_model_converged(model);
    describe(NULL);
    linreg_model_free(model);
    check(linreg_fit(x_of(&data), y_of(&data), options, &model));
    const double plain = time_of(predict, &data),
                 seconds = time_fixest(&data, given->clustered, &theirs);
    printf("| %s | %zu | %.3f s | %.0f%s | %.2f ms (%.1f) |", given->label, rows, fitting, steps,
           converged ? "" : ", not converged", 1e3 * predicting, predicting / plain);
    if (isnan(seconds))
        printf(" | |\n");
    else
        printf(" %.3f s (%.1f) | %.0e |\n", seconds, seconds / fitting, fabs(theirs / first - 1));
    fflush(stdout);
    free_problem(&data);
}

static void race_panels(const char *title, const panel_case *cases, size_t count) {
    static const shape usual[] = {{1000000, NUMBERS}, {0, 0}};
    printf("\n### %s\n\n| levels | rows | liblinreg | steps | predicting (over 7 plain columns) | "
           "fixest | its slope's difference |\n| --- | --- | --- | --- | --- | --- | --- |\n",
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
        {"1,000 and 20, as categories", written_out, {1000, 20}, AT_RANDOM, false},
        {"1,000 and 20, absorbed", absorbed, {1000, 20}, AT_RANDOM, false},
        {"100,000 and 20, absorbed", absorbed, {100000, 20}, AT_RANDOM, false},
        {"the same, clustered by the first", absorbed, {100000, 20}, AT_RANDOM, true},
        {"workers at random firms", absorbed, {0, 0}, WORKERS, false}};
    race_panels("Panels", cases, sizeof cases / sizeof *cases);
}

SECTION(ring, "a poorly mixed panel, against fixest") {
    race_panels("A poorly mixed panel",
                &(panel_case){"workers on a ring of firms", absorbed, {0, 0}, RING, false}, 1);
}
