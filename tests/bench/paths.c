/* The lasso's path and its cross-validation, against glmnet if RSCRIPT names an Rscript that has
   it, and scikit-learn if PYTHON names an interpreter that has it. All take the same 100 alphas. */
#include "base/random.h"
#include "choices.h"
#include "contenders.h"
#include "sections.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ALPHAS = 100,
    FOLDS = 10,
    EFFECTS = 50
};

static double alphas[ALPHAS];
static linreg_options *options;
static linreg_batch *path;

static double normal(uint64_t *state) {
    const double radius = sqrt(-2 * log((double)((lr_random(state) >> 11) + 1) * 0x1p-53));
    return radius * cos(6.283185307179586 * (double)(lr_random(state) >> 11) * 0x1p-53);
}

/* Evenly spaced features have an effect, and the noise's spread is a third of the signal's. */
static void set_targets(problem *data, uint64_t *state) {
    double *w = allocate(data->cols, sizeof *w), squares = 0;
    linreg_model *truth;
    for (size_t j = 0; j < data->cols; j += 1 + (data->cols - 1) / EFFECTS)
        w[j] = normal(state);
    check(
        linreg_model_from_coefficients(linreg_vector(w, data->cols), linreg_none(), NULL, &truth));
    check(linreg_predict(truth, x_of(data), data->y, data->rows));
    for (size_t i = 0; i < data->rows; i++)
        squares += data->y[i] * data->y[i];
    for (size_t i = 0; i < data->rows; i++)
        data->y[i] += sqrt(squares / (double)data->rows) / 3 * normal(state);
    linreg_model_free(truth);
    free(w);
}

/* Wide data has each column correlated 0.9 with its neighbour. Sparse data has 0.2% of its cells.
 */
static problem make_problem(shape size, layout order) {
    const double shared = size.cols > size.rows ? 0.9 : 0;
    const size_t entries = order == SPARSE ? 1 + (size.cols - 1) / 500 : size.cols;
    problem data = {size.rows, size.cols, .layout = order};
    data.x = allocate(size.rows * entries, sizeof(double));
    data.y = allocate(size.rows, sizeof(double));
    if (order == SPARSE) {
        data.row_starts = allocate(size.rows + 1, sizeof(int32_t));
        data.columns = allocate(size.rows * entries, sizeof(int32_t));
    }
    uint64_t state = 1;
    for (size_t i = 0, k = 0; i < size.rows; i++) {
        double value = normal(&state);
        for (size_t j = 0; j < entries; j++, k++) {
            value = order == SPARSE ? normal(&state)
                                    : shared * value + sqrt(1 - shared * shared) * normal(&state);
            data.x[order == SPARSE ? k : cell_index(&data, size.cols, i, j)] = value;
            if (order == SPARSE)
                data.columns[k] = (int32_t)(j * (size.cols / entries) +
                                            lr_random_below(&state, size.cols / entries));
        }
        if (order == SPARSE)
            data.row_starts[i + 1] = (int32_t)k;
    }
    set_targets(&data, &state);
    return data;
}

static void fit_path(const problem *data, double *out) {
    linreg_batch_free(path);
    check(linreg_fit_path(x_of(data), y_of(data), linreg_none(), options, alphas, ALPHAS, &path));
    *out = 0;
}

static void validate(const problem *data, double *out) {
    check(linreg_cross_validate_alphas(LINREG_METRIC_MSE, FOLDS, x_of(data), y_of(data),
                                       linreg_none(), options, alphas, out, ALPHAS, NULL));
}

/* Sets each alpha's objective, and returns how many features the last fit has. */
static size_t judge_path(problem data, double *objectives) {
    double *terms = allocate(ALPHAS * (1 + data.cols), sizeof *terms);
    size_t used[ALPHAS];
    check(linreg_batch_term_stats(path, 0, LINREG_TERM_ESTIMATE, terms, ALPHAS * (1 + data.cols)));
    check(linreg_batch_stats(path, 0, LINREG_STAT_RSS, objectives, ALPHAS));
    check(linreg_batch_nonzero(path, 0, used, ALPHAS));
    for (size_t k = 0; k < ALPHAS; k++) {
        objectives[k] /= 2 * (double)data.rows;
        for (size_t j = 1; j <= data.cols; j++)
            objectives[k] += alphas[k] * fabs(terms[k * (1 + data.cols) + j]);
    }
    free(terms);
    return used[ALPHAS - 1];
}

/* The file is doubles: the rows, the columns, the layout and the entries; the alphas; each row's
   fold; y; x; and for a sparse x its entries' columns and its rows' starts. */
static void write_problem(const problem *data, FILE *file) {
    const bool sparse = data->layout == SPARSE;
    const size_t cells = sparse ? (size_t)data->row_starts[data->rows] : data->rows * data->cols;
    size_t *folds = allocate(data->rows, sizeof *folds);
    check(linreg_assign_folds(0, FOLDS, folds, data->rows));
    fwrite((double[]){(double)data->rows, (double)data->cols, data->layout, (double)cells},
           sizeof(double), 4, file);
    fwrite(alphas, sizeof(double), ALPHAS, file);
    for (size_t i = 0; i < data->rows; i++)
        fwrite(&(double){(double)folds[i]}, sizeof(double), 1, file);
    fwrite(data->y, sizeof(double), data->rows, file);
    fwrite(data->x, sizeof(double), cells, file);
    for (size_t k = 0; sparse && k < cells + data->rows + 1; k++)
        fwrite(&(double){k < cells ? data->columns[k] : data->row_starts[k - cells]},
               sizeof(double), 1, file);
    free(folds);
}

typedef struct {
    const char *name, *interpreter, *command;
} peer;

/* Prints a peer's row. It replies with its seconds, and each alpha's objective or score. */
static void race_peer(const peer *other, const problem *data, double our_seconds,
                      const double *ours_found) {
    char name[] = "/tmp/linreg-path-XXXXXX", line[64 * ALPHAS] = "", *end = line;
    const int handle =
        getenv(other->interpreter) && wants_contender(other->name) ? mkstemp(name) : -1;
    FILE *file = handle < 0 ? NULL : fdopen(handle, "wb");
    if (!file)
        return;
    write_problem(data, file);
    fclose(file);
    setenv("BENCH_PEERS", BENCH_PEERS_SCRIPT, 1);
    setenv("BENCH_PATH", name, 1);
    FILE *reply =
        popen(other->command, "r"); /* NOLINT(cert-env33-c): it is fixed, and quotes paths */
    const bool answered = reply && fgets(line, sizeof line, reply);
    if (reply)
        pclose(reply);
    unlink(name);
    const double seconds = strtod(line, &end);
    double least = INFINITY, worst = 0;
    for (size_t k = 0; k < ALPHAS; k++) {
        const double found = strtod(end, &end), excess = found / ours_found[k] - 1;
        least = fmin(least, found);
        worst = fabs(excess) > fabs(worst) ? excess : worst;
    }
    if (answered)
        printf("| | %s | %.3f s (%.2fx) | %.10g | %.1e |\n", other->name, seconds,
               seconds / our_seconds, least, worst);
    fflush(stdout);
}

static void race_job(const char *job, shape size, layout order) {
    static const char *const layouts[] = {"row-major", "column-major", "sparse"};
#define PEER_SCRIPT(name) " \"${BENCH_PEERS%/*}/" name "\" \"$BENCH_PATH\" $BENCH_JOB"
    static const peer peers[] = {
        {"glmnet", "RSCRIPT", "\"$RSCRIPT\"" PEER_SCRIPT("paths.R") " 1e-7"},
        {"glmnet at 1e-12", "RSCRIPT", "\"$RSCRIPT\"" PEER_SCRIPT("paths.R") " 1e-12"},
        {"scikit-learn", "PYTHON", "\"$PYTHON\"" PEER_SCRIPT("paths.py")}};
    const bool is_path = job[0] == 'p';
    problem data = make_problem(size, order);
    double found[ALPHAS], least = INFINITY, seconds = INFINITY;
    check(linreg_suggest_alphas(x_of(&data), y_of(&data), linreg_none(), options, alphas, 1));
    for (size_t k = 1; k < ALPHAS; k++) /* down to glmnet's own last */
        alphas[k] = alphas[0] * pow(size.cols > size.rows ? 1e-2 : 1e-4, (double)k / (ALPHAS - 1));
    for (int round = 0; round < 3 && !(round > 0 && seconds > 1); round++)
        seconds = fmin(seconds, best_time(&(contender){"", is_path ? fit_path : validate, NULL},
                                          &data, found));
    printf("| %zu x %zu, %s", size.rows, size.cols, layouts[order]);
    if (is_path)
        printf(", %zu features at last", judge_path(data, found));
    for (size_t k = 0; k < ALPHAS; k++)
        least = fmin(least, found[k]);
    printf(" | liblinreg | %.3f s | %.10g | |\n", seconds, least);
    fflush(stdout);
    setenv("BENCH_JOB", job, 1);
    for (size_t k = 0; k < sizeof peers / sizeof *peers; k++)
        if (k != 1 || (is_path && order == COL_MAJOR && size.cols > size.rows))
            race_peer(&peers[k], &data, seconds, found);
    free_problem(&data);
}

static void race_jobs(const char *job, const char *title, const char *figure) {
    static const shape usual[] = {{100000, 100}, {1000, 5000}, {20000, 50000}, {0, 0}};
    printf("\n### %s\n\n| data | who | time | least %s | worst difference from ours |\n"
           "| --- | --- | --- | --- | --- |\n",
           title, figure);
    check(linreg_options_new(&options));
    check(linreg_options_set_elastic_net(options, 0, 1));
    for (const shape *size = chosen_shapes(usual); size->rows; size++)
        for (layout order = ROW_MAJOR; order <= SPARSE; order++)
            if ((order == SPARSE) == (size->cols > 10000) &&
                (order == SPARSE || wants_data(*size, order)))
                race_job(job, *size, order);
    linreg_options_free(options);
    linreg_batch_free(path);
    path = NULL;
}

SECTION(paths, "the lasso at 100 alphas, against glmnet and scikit-learn") {
    race_jobs("path", "The lasso's path", "objective");
}

SECTION(lassocv, "the same in 10 folds") {
    race_jobs("folds", "The lasso's path in 10 folds", "MSE");
}
