/* The section on bounds and robust losses. Each peer is a script that is run once: it reads the
   data from a file, times its own fit, and writes the seconds and the terms over that file. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum {
    ROWS = 1000000,
    COLS = 20
};

typedef struct {
    const char *name, *request;
    bool in_r;
} peer;

typedef struct {
    const char *name;
    linreg_loss loss; /* the squared one is fitted with no intercept, and w >= 0 */
    peer peers[2];
} event;

static const event events[] = {
    {"non-negative", LINREG_LOSS_SQUARED, {{"SciPy nnls", "nnls", false}}},
    {"Huber",
     LINREG_LOSS_HUBER,
     {{"MASS rlm", "rlm", true}, {"scikit-learn HuberRegressor", "huber", false}}},
    {"bisquare", LINREG_LOSS_BISQUARE, {{"MASS rlm", "bisquare", true}}},
    {"the median",
     LINREG_LOSS_QUANTILE,
     {{"quantreg fn", "fn", true}, {"quantreg pfn", "pfn", true}}},
};

enum {
    EVENTS = sizeof events / sizeof *events
};

static size_t current;
static double our_terms[EVENTS][1 + COLS];

/* A third of the coefficients are negative, and the noise is Student's t on 2 degrees of freedom.
 */
static problem heavy_tailed_problem(void) {
    problem data = dense_problem((shape){ROWS, COLS}, ROW_MAJOR, ORDINARY);
    uint64_t state = 1;
    for (size_t i = 0; i < ROWS; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double u = ((double)(state >> 12) + 0.5) * 0x1p-52;
        data.y[i] = (2 * u - 1) / sqrt(2 * u * (1 - u));
        for (size_t j = 0; j < COLS; j++)
            data.y[i] += (j % 3 == 2 ? -0.1 : 1) * data.x[cell_index(&data, COLS, i, j)];
    }
    return data;
}

static void fit(const problem *data, double *terms) {
    linreg_options *options;
    linreg_model *model;
    check(linreg_options_new(&options));
    check(linreg_options_set_loss(options, events[current].loss, 0));
    if (events[current].loss == LINREG_LOSS_SQUARED) {
        check(linreg_options_set_intercept(options, false));
        check(linreg_options_set_bounds(options, (const double[COLS]){0}, NULL, COLS));
    }
    check(linreg_fit(x_of(data), y_of(data), options, &model));
    terms[0] = linreg_model_intercept(model, 0);
    memcpy(terms + 1, linreg_model_coefficients(model, 0), COLS * sizeof *terms);
    memcpy(our_terms[current], terms, sizeof *our_terms);
    linreg_model_free(model);
    linreg_options_free(options);
}

static bool run_script(const peer *who, char *path) {
    char script[4096];
    const int folder = (int)(strrchr(BENCH_PEERS_SCRIPT, '/') - BENCH_PEERS_SCRIPT);
    snprintf(script, sizeof script, "%.*s/robust_peers.%s", folder, BENCH_PEERS_SCRIPT,
             who->in_r ? "R" : "py");
    char *program = getenv(who->in_r ? "RSCRIPT" : "PYTHON");
    char *usual = who->in_r ? "Rscript" : "python3";
    char *arguments[] = {program ? program : usual, script, (char *)who->request, path, NULL};
    pid_t child;
    int status;
    return posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

/* `answer` gets the seconds, then the terms. */
static bool ask(const peer *who, const problem *data, double *answer) {
    char path[] = "/tmp/linreg-bench-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "wb");
    if (!file)
        return false;
    fwrite((double[]){ROWS, COLS}, sizeof(double), 2, file);
    fwrite(data->y, sizeof(double), ROWS, file);
    fwrite(data->x, sizeof(double), (size_t)ROWS * COLS, file);
    file = fclose(file) == 0 && run_script(who, path) ? fopen(path, "rb") : NULL;
    const bool answered = file && fread(answer, sizeof(double), 2 + COLS, file) == 2 + COLS;
    if (file)
        fclose(file);
    unlink(path);
    return answered;
}

static void print_peer(const peer *who, const problem *data, double seconds) {
    double answer[2 + COLS], apart = 0;
    if (!ask(who, data, answer)) {
        fprintf(stderr, "bench: set %s to an interpreter with %s to include it\n",
                who->in_r ? "RSCRIPT" : "PYTHON", who->name);
        return;
    }
    for (size_t j = 0; j <= COLS; j++)
        apart = fmax(apart, fabs(answer[1 + j] - our_terms[current][j]));
    printf("| %s | %s | %.3f | %.1fx | %.1e |\n", events[current].name, who->name, answer[0],
           answer[0] / seconds, apart);
    fflush(stdout);
}

SECTION(robust, "bounds and robust losses against SciPy, scikit-learn and R") {
    static const contender liblinreg = {"liblinreg", fit, NULL};
    table results = {
        .title = "Bounds and robust losses", .contenders = {&liblinreg}, .memory = true};
    for (current = 0; current < EVENTS; current++)
        race(&results, events[current].name, heavy_tailed_problem());
    finish(&results);
    problem data = heavy_tailed_problem();
    printf("\n### Bounds and robust losses: peers\n\n");
    printf("| fit | peer | seconds | our speed | most that a term differs |\n");
    printf("| --- | --- | --- | --- | --- |\n");
    for (current = 0; current < EVENTS; current++)
        for (size_t k = 0; k < 2 && events[current].peers[k].name; k++)
            if (wants_contender(events[current].peers[k].name))
                print_peer(&events[current].peers[k], &data, results.results[current][0].seconds);
    free_problem(&data);
}
