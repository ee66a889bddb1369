/* What each covariance adds to a fit, and what one target's figures cost among many. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CLUSTERS = 10000,
    LAGS = 10,
    TARGETS = 20000
};

static int32_t *ids;
static double *targets;

/* Each row is in a cluster at random. */
static pid_t prepare_ids(problem *data) {
    free(ids);
    ids = allocate(data->rows, sizeof *ids);
    uint64_t state = 1;
    for (size_t i = 0; i < data->rows; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        ids[i] = (int32_t)((state >> 33) % CLUSTERS);
    }
    return getpid();
}

/* It takes the standard errors too. */
static void fit_with(const problem *data, linreg_covariance kind, double *out) {
    const bool clustered = kind == LINREG_COVARIANCE_CLUSTER;
    const linreg_matrix parts[] = {x_of(data),
                                   linreg_column(LINREG_TYPE_I32, ids, data->rows, sizeof *ids)};
    char name[32];
    snprintf(name, sizeof name, "x%zu", data->cols);
    linreg_options *options;
    check(linreg_options_new(&options));
    check(linreg_options_set_covariance(options, kind));
    check(linreg_options_set_lags(options, kind == LINREG_COVARIANCE_NEWEY_WEST ? LAGS : 0));
    if (clustered)
        check(linreg_options_add_cluster(options, name));
    linreg_model *model;
    check(linreg_fit(clustered ? linreg_join(parts, 2) : parts[0], y_of(data), options, &model));
    check(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, out, 1 + data->cols));
    linreg_model_free(model);
    linreg_options_free(options);
}

static void fit_hc1(const problem *data, double *out) {
    fit_with(data, LINREG_COVARIANCE_HC1, out);
}

static void fit_hc3(const problem *data, double *out) {
    fit_with(data, LINREG_COVARIANCE_HC3, out);
}

static void fit_clustered(const problem *data, double *out) {
    fit_with(data, LINREG_COVARIANCE_CLUSTER, out);
}

static void fit_newey_west(const problem *data, double *out) {
    fit_with(data, LINREG_COVARIANCE_NEWEY_WEST, out);
}

static void find_leverages(const problem *data, double *out) {
    linreg_model *model;
    check(linreg_fit(x_of(data), y_of(data), NULL, &model));
    check(linreg_model_row_stats(model, 0, LINREG_ROW_LEVERAGE, x_of(data), y_of(data),
                                 linreg_none(), out, data->rows));
    linreg_model_free(model);
}

static void leave_one_out(const problem *data, double *out) {
    check(
        linreg_leave_one_out(LINREG_METRIC_MSE, x_of(data), y_of(data), linreg_none(), NULL, out));
}

static pid_t prepare_targets(problem *data) {
    free(targets);
    targets = allocate(data->rows * TARGETS, sizeof *targets);
    for (size_t t = 0; t < TARGETS; t++)
        for (size_t i = 0; i < data->rows; i++)
            targets[t * data->rows + i] = data->y[(i + t) % data->rows] + (double)t;
    return getpid();
}

static void find_figures(const problem *data, const linreg_model *model, size_t target,
                         linreg_matrix y, bool robust, double *out) {
    check(robust
              ? linreg_model_robust_std_errors(model, target, LINREG_ROBUST_HC3, x_of(data), y,
                                               linreg_none(), out, 1 + data->cols)
              : linreg_model_term_stats(model, target, LINREG_TERM_P_VALUE, out, 1 + data->cols));
}

/* Fits the targets `width` at a time, and takes a figure of each. */
static void fit_targets(const problem *data, size_t width, bool robust, double *out) {
    for (size_t first = 0; first < TARGETS; first += width) {
        const linreg_matrix y = linreg_col_major(targets + first * data->rows, data->rows, width);
        linreg_model *model;
        check(linreg_fit(x_of(data), y, NULL, &model));
        for (size_t target = 0; target < width; target++)
            find_figures(data, model, target, y, robust, out);
        linreg_model_free(model);
    }
}

static void p_together(const problem *data, double *out) {
    fit_targets(data, TARGETS, false, out);
}

static void p_apart(const problem *data, double *out) {
    fit_targets(data, 1, false, out);
}

static void hc3_together(const problem *data, double *out) {
    fit_targets(data, TARGETS, true, out);
}

static void hc3_apart(const problem *data, double *out) {
    fit_targets(data, 1, true, out);
}

SECTION(covariance, "robust, clustered and Newey-West errors, and figures of many targets") {
    static const shape shapes[] = {{1000000, 10}, {500000, 50}, {0, 0}};
    const contender hc1 = {"HC1", fit_hc1, NULL}, hc3 = {"HC3", fit_hc3, NULL};
    const contender clustered = {"10,000 clusters", fit_clustered, prepare_ids};
    const contender lagged = {"10 lags", fit_newey_west, NULL};
    const contender leverages = {"fit and leverages", find_leverages, NULL};
    const contender left_out = {"leave-one-out", leave_one_out, NULL};
    table kinds = {.title = "Covariances",
                   .contenders = {&ours, &hc1, &clustered, &lagged, &hc3, &leverages, &left_out}};
    for (const shape *size = chosen_shapes(shapes); size->rows; size++)
        race_layouts(&kinds, "", *size, ORDINARY);

    const contender ways[] = {{"one fit, p", p_together, prepare_targets},
                              {"separate fits, p", p_apart, NULL},
                              {"one fit, HC3", hc3_together, NULL},
                              {"separate fits, HC3", hc3_apart, NULL}};
    table many = {.title = "20,000 targets", .contenders = {ways, ways + 1, ways + 2, ways + 3}};
    if (wants_data((shape){100, 5}, ROW_MAJOR))
        race(&many, "", dense_problem((shape){100, 5}, ROW_MAJOR, ORDINARY));
    free(ids);
    free(targets);
}
