/* The peers that live in Python. peers.py runs beside us, and describes the protocol. */
#include "contenders.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern char **environ;

static pid_t python;
static FILE *requests, *replies;
static char installed[256]; /* the names of the peers that it has */

static void start(void) {
    int down[2], up[2];
    if (pipe(down) != 0 || pipe(up) != 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, down[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, up[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, down[1]);
    char *interpreter = getenv("PYTHON");
    char *arguments[] = {interpreter ? interpreter : "python3", BENCH_PEERS_SCRIPT, NULL};
    const int failure = posix_spawnp(&python, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(down[0]);
    close(up[1]);
    requests = fdopen(down[1], "w");
    replies = fdopen(up[0], "r");
    if (failure || !fgets(installed, sizeof installed, replies))
        fprintf(stderr, "bench: set PYTHON to an interpreter with scikit-learn to include it\n");
}

static void await(double *values, size_t count) {
    if (fflush(requests) != 0 || fread(values, sizeof *values, count, replies) != count) {
        fprintf(stderr, "bench: peers.py has stopped\n");
        exit(EXIT_FAILURE);
    }
}

static pid_t load(const char *peer, const problem *data) {
    if (!requests)
        start();
    if (!strstr(installed, peer))
        return 0;
    const bool sparse = data->layout == SPARSE;
    const size_t cells = sparse ? (size_t)data->row_starts[data->rows] : data->rows * data->cols;
    fprintf(requests, "load %zu %zu %zu %c %a %a\n", data->rows, data->cols, cells,
            "CFS"[data->layout], data -> ridge, data -> lasso);
    fwrite(data->y, sizeof(double), data->rows, requests);
    fwrite(data->x, sizeof(double), cells, requests);
    if (sparse) {
        fwrite(data->columns, sizeof(int32_t), cells, requests);
        fwrite(data->row_starts, sizeof(int32_t), data->rows + 1, requests);
    }
    await(&(double){0}, 1);
    return python;
}

static void fit(const char *peer, const problem *data, double *terms) {
    fprintf(requests, "%s\n", peer);
    await(terms, 1 + data->cols);
}

static pid_t load_scikit_learn(problem *data) {
    return load("scikit-learn", data);
}

static pid_t load_dense_lasso(problem *data) {
    return data->lasso > 0 && data->layout != SPARSE ? load("scikit-learn", data) : 0;
}

static pid_t load_onedal(problem *data) {
    return load("oneDAL", data);
}

static void fit_scikit_learn(const problem *data, double *terms) {
    fit("scikit-learn", data, terms);
}

static void fit_gram(const problem *data, double *terms) {
    fit("gram", data, terms);
}

static void fit_lars(const problem *data, double *terms) {
    fit("LARS", data, terms);
}

static void fit_onedal(const problem *data, double *terms) {
    fit("oneDAL", data, terms);
}

const contender scikit_learn = {"scikit-learn", fit_scikit_learn, load_scikit_learn};
const contender scikit_learn_gram = {"scikit-learn with precompute", fit_gram, load_dense_lasso};
const contender scikit_learn_lars = {"scikit-learn LassoLars", fit_lars, load_dense_lasso};
const contender onedal = {"oneDAL", fit_onedal, load_onedal};
