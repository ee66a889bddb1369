/* Fuzzes the public calls with odd shapes, strides, indices, numbers and options. Any call may be
   refused, but only with a message, and what succeeds must keep the headers' promises. */
#include "odd_views.h"

#include <stdio.h>
#include <string.h>

#define require(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

static _Noreturn void give_up(const char *condition, int line) {
    fprintf(stderr, "line %d: %s (last error: %s)\n", line, condition, linreg_last_error());
    abort();
}

/* BLAS and LAPACK call this to print that they were given a bad argument. */
void xerbla_(const char *routine, const int *argument, size_t length) {
    fprintf(stderr, "%.*s refused argument %d\n", (int)length, routine, *argument);
    abort();
}

/* After a failure it plants a known message, which the next failure must replace. */
static bool ok(linreg_status status) {
    if (status == LINREG_OK)
        return true;
    require(status <= LINREG_ERROR_CANCELLED && status != LINREG_ERROR_MEMORY);
    require(*linreg_last_error() && !strstr(linreg_last_error(), "777777"));
    linreg_assign_folds(0, 777777, &(size_t){0}, 1);
    return false;
}

static bool all_finite(const double *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!isfinite(values[k]))
            return false;
    return true;
}

static bool same(const double *a, const double *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (a[k] != b[k] && !(isnan(a[k]) && isnan(b[k])))
            return false;
    return true;
}

typedef struct {
    size_t rows, cols, targets;
    odd_view x, y, weights;
    bool weighted, plain; /* plain: the cells of all the views are known */
    linreg_options *options;
} problem;

static void describe_columns(linreg_options *options, size_t cols) {
    static const char *const levels[] = {"a", "", "\xc3\xa9", "\xff\n"};
    for (size_t j = 0; j < cols; j++) {
        char name[32];
        snprintf(name, sizeof name, "c%zu", j);
        ok(j < 8 && choose(2) ? linreg_options_add_category(options, name, levels, 4 - choose(5))
                              : linreg_options_add_numeric(options, name, j < 8 ? choose(4) : 1));
    }
}

static linreg_status set_an_option(linreg_options *options, size_t cols) {
    const size_t option = choose(12), count = choose(6);
    const double number = odd_number();
    switch (option) {
    case 0:
        return linreg_options_set_intercept(options, count % 2);
    case 1:
        return linreg_options_set_degree(options,
                                         cols > 8 ? 1 : count + 60 * (cols == 1 && rarely()));
    case 2:
        return linreg_options_set_ridge(options, number);
    case 3:
        return linreg_options_set_elastic_net(options, number, odd_number());
    case 4:
        return linreg_options_set_standardize(options, count % 2);
    case 5:
        return linreg_options_set_solver(options, (linreg_solver)count);
    case 6:
        return linreg_options_set_refinement(options, count % 2);
    case 7:
        return linreg_options_set_rank_tolerance(options, number);
    case 8:
        return linreg_options_set_learning_rate(options, number);
    case 9:
        return linreg_options_set_batch_size(options, count - 1);
    case 10:
        return linreg_options_set_tolerance(options, number);
    default:
        return linreg_options_set_threads(options, count - 1);
    }
}

static problem make_problem(void) {
    static const size_t rows[] = {12, 0, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33, 65, 6, 10};
    static const size_t cols[] = {2, 0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 17, 2};
    problem p = {.rows = rarely() ? 600 : rows[choose(COUNT(rows))]};
    /* Over 256 sparse columns take LSMR, but such runs are slow. */
    p.cols = p.rows <= 9 && rarely() ? 257 : cols[choose(COUNT(cols))];
    p.targets = rarely() ? 0 : 1 + choose(3);
    require(ok(linreg_options_new(&p.options)));
    ok(linreg_options_set_max_iterations(p.options, 1 + choose(12)));
    for (size_t count = choose(6); count > 0; count--)
        ok(set_an_option(p.options, p.cols));
    if (choose(4) == 1)
        describe_columns(p.options, p.cols + rarely());
    p.weighted = choose(2);
    const size_t extra_y = rarely(), extra_weights = rarely();
    p.weights.view = linreg_none();
    if (p.weighted)
        p.weights = make_view(p.rows + extra_weights, 1, 0);
    p.y = make_view(p.rows + extra_y, p.targets, 0);
    p.x = make_view(p.rows, p.cols, 0);
    p.plain = p.x.cells && p.y.cells && !extra_y;
    p.plain &= !p.weighted || (p.weights.cells && !extra_weights);
    return p;
}

static bool made(linreg_status status, linreg_model *const *model) {
    require((status == LINREG_OK) == (*model != NULL));
    for (size_t t = 0; t < linreg_model_targets(*model); t++) {
        require(all_finite(linreg_model_coefficients(*model, t), linreg_model_features(*model)));
        require(isfinite(linreg_model_intercept(*model, t)));
    }
    return ok(status);
}

static void check_round_trip(const problem *p, const linreg_model *model) {
    size_t length;
    require(!linreg_model_to_bytes(model, NULL, 0, &length));
    void *bytes = array(length, 1);
    linreg_model *loaded;
    require(!linreg_model_to_bytes(model, bytes, length, NULL));
    require(!linreg_model_from_bytes(bytes, length, &loaded));
    const size_t count = p->rows * linreg_model_targets(model);
    double *first = array(count, sizeof *first), *second = array(count, sizeof *second);
    const bool predicted = ok(linreg_predict(model, p->x.view, first, count));
    require(predicted == ok(linreg_predict(loaded, p->x.view, second, count)));
    require(!predicted || same(first, second, count));
    linreg_model_free(loaded);
}

static void check_inference(const linreg_model *model, size_t target) {
    const size_t terms = 1 + linreg_model_features(model);
    double *out = array(terms, sizeof *out), *upper = array(terms, sizeof *upper);
    for (int stat = 0; stat <= LINREG_STAT_ITERATIONS + 1; stat++)
        ok(linreg_model_stat(model, target, (linreg_stat)stat, out));
    for (int stat = 0; stat <= LINREG_TERM_SD + 1; stat++)
        if (ok(linreg_model_term_stats(model, target, (linreg_term_stat)stat, out, terms)))
            for (size_t k = 0; stat == LINREG_TERM_P_VALUE && k < terms; k++)
                require(!(out[k] < 0 || out[k] > 1));
    if (ok(linreg_model_term_intervals(model, target, odd_number(), out, upper, terms)))
        for (size_t k = 0; k < terms; k++)
            require(!(out[k] > upper[k]));
    ok(linreg_model_ranking(model, target, array(terms - 1, sizeof(size_t)), terms - 1));
    ok(linreg_model_covariance(model, target, array(terms * terms, sizeof *out), terms * terms));
    size_t length = 1 + 16 * choose(256), needed = 0;
    char *text = array(length, 1);
    if (ok(linreg_model_summary(model, target, text, length, &needed)) || needed > 0)
        require(strlen(text) < length && (needed > length || strlen(text) + 1 == needed));
}

static void check_diagnostics(const problem *p, const linreg_model *model, size_t target) {
    const linreg_matrix x = choose(2) ? make_view(p->rows, p->cols, 0).view : p->x.view;
    const linreg_matrix y = p->y.view, weights = p->weights.view;
    const size_t count = p->rows * p->targets, terms = 1 + linreg_model_features(model);
    double *out = array(count, sizeof *out), *upper = array(count, sizeof *upper), score;
    const linreg_interval kind = (linreg_interval)choose(3);
    if (ok(linreg_predict_intervals(model, kind, 0.9, x, weights, out, upper, count)))
        for (size_t k = 0; k < count; k++)
            require(!(out[k] > upper[k]));
    ok(linreg_model_row_stats(model, target, (linreg_row_stat)choose(6), x, y, weights,
                              array(p->rows, sizeof *out), p->rows));
    ok(linreg_model_robust_std_errors(model, target, (linreg_robust)choose(5), x, y, weights,
                                      array(terms, sizeof *out), terms));
    if (ok(linreg_model_score(model, (linreg_metric)choose(6), x, y, weights, &score)))
        require(isfinite(score));
    ok(linreg_predict(model, x, out, count));
}

/* It also frees the model. */
static void check_model(const problem *p, linreg_model *model) {
    const size_t target = choose(p->targets) + rarely();
    check_round_trip(p, model);
    check_inference(model, target);
    check_diagnostics(p, model, target);
    linreg_model_free(model);
}

/* No bad cell got through, and the same values in plain arrays give the same bits. */
static void check_against_plain_views(const problem *p, const linreg_model *model) {
    for (size_t i = 0; model && i < p->rows; i++) {
        const double weight = p->weighted ? p->weights.cells[i] : 1;
        require(weight >= 0 && isfinite(weight));
        require(weight == 0 || all_finite(p->x.cells + i * p->cols, p->cols));
        require(weight == 0 || all_finite(p->y.cells + i * p->targets, p->targets));
    }
    linreg_model *again;
    const linreg_matrix x =
        p->x.sparse ? p->x.view : linreg_row_major(p->x.cells, p->rows, p->cols);
    const linreg_matrix y = linreg_row_major(p->y.cells, p->rows, p->targets);
    const linreg_matrix w = p->weighted ? linreg_vector(p->weights.cells, p->rows) : linreg_none();
    require(made(linreg_fit_weighted(x, y, w, p->options, &again), &again) == (model != NULL));
    for (size_t t = 0; model && t < p->targets; t++)
        require(same(linreg_model_coefficients(model, t), linreg_model_coefficients(again, t),
                     linreg_model_features(model)));
    linreg_model_free(again);
}

/* The manual promises nothing for weights that span more than 1e300. */
static bool weights_are_in_range(const problem *p) {
    double least = INFINITY, most = 0;
    for (size_t i = 0; p->weighted && i < p->rows; i++) {
        least = p->weights.cells[i] > 0 ? fmin(least, p->weights.cells[i]) : least;
        most = fmax(most, p->weights.cells[i]);
    }
    return most / least < 1e300;
}

static void check_training_data_is_known(const problem *p, const linreg_model *model) {
    double *out = array(p->rows, sizeof *out);
    require(linreg_model_row_stats(model, 0, LINREG_ROW_LEVERAGE, p->x.view, p->y.view,
                                   p->weights.view, out, p->rows) != LINREG_ERROR_SHAPE);
}

static void try_fit(const problem *p) {
    linreg_model *model = (linreg_model *)&input;
    made(linreg_fit_weighted(p->x.view, p->y.view, p->weights.view, p->options, &model), &model);
    if (p->plain)
        check_against_plain_views(p, model);
    if (!model)
        return;
    if (p->plain && weights_are_in_range(p))
        check_training_data_is_known(p, model);
    check_model(p, model);
}

static void try_known_coefficients(const problem *p) {
    const odd_view given = make_view(p->cols + choose(4), p->targets, 0);
    const linreg_matrix intercepts = choose(2) ? make_view(p->targets, 1, 0).view : linreg_none();
    linreg_model *model = (linreg_model *)&input;
    if (!made(linreg_model_from_coefficients(given.view, intercepts, p->options, &model), &model))
        return;
    ok(linreg_options_set_start(p->options, model));
    check_model(p, model);
    try_fit(p);
}

static void try_validation(const problem *p) {
    const linreg_matrix x = p->x.view, y = p->y.view, w = p->weights.view;
    const linreg_metric metric = (linreg_metric)choose(6);
    const size_t folds = (2 + choose(8)) % 8;
    double score, alphas[3] = {0}, scores[3];
    size_t best;
    if (ok(linreg_score(metric, y, x, w, &score)))
        require(isfinite(score));
    if (ok(linreg_cross_validate(metric, folds, x, y, w, p->options, &score)))
        require(isfinite(score));
    if (ok(linreg_leave_one_out(metric, x, y, w, p->options, &score)))
        require(isfinite(score));
    if (ok(linreg_suggest_alphas(x, y, w, p->options, alphas, 3)))
        require(all_finite(alphas, 3) && alphas[0] > alphas[1] && alphas[2] > 0);
    alphas[1] = odd_number();
    if (ok(linreg_cross_validate_alphas(metric, folds, x, y, w, p->options, alphas, scores, 3,
                                        &best)))
        require(all_finite(scores, 3) && best < 3);
}

static void *stream_bytes(const linreg_stream *stream, size_t *length) {
    require(!linreg_stream_to_bytes(stream, NULL, 0, length));
    void *bytes = array(*length, 1);
    return ok(linreg_stream_to_bytes(stream, bytes, *length, NULL)) ? bytes : NULL;
}

/* Adds other rows to a reloaded copy, and merges that in. */
static void merge_a_copy(const problem *p, linreg_stream *stream) {
    size_t length;
    const void *before = stream_bytes(stream, &length);
    linreg_stream *copy;
    if (!before)
        return;
    require(!linreg_stream_from_bytes(before, length, NULL, &copy));
    const linreg_matrix x = make_view(p->rows, p->cols, 0).view;
    if (!ok(linreg_stream_add(stream, x, p->y.view, p->weights.view))) {
        const void *after = stream_bytes(stream, &length);
        require(after && memcmp(before, after, length) == 0);
    }
    ok(linreg_stream_merge(stream, copy));
    linreg_stream_free(copy);
}

static void try_stream(const problem *p) {
    linreg_stream *stream = (linreg_stream *)&input;
    const bool opened = ok(linreg_stream_new(p->cols % 256, p->targets, p->options, &stream));
    require(opened == (stream != NULL));
    if (!opened)
        return;
    ok(linreg_stream_add(stream, p->x.view, p->y.view, p->weights.view));
    if (choose(2))
        merge_a_copy(p, stream);
    for (size_t passes = choose(3); passes > 0; passes--) {
        ok(linreg_stream_revisit(stream, p->x.view, p->y.view, p->weights.view));
        ok(linreg_stream_refine(stream, &(bool){false}));
    }
    linreg_model *model = (linreg_model *)&input;
    if (made(linreg_stream_fit(stream, &model), &model))
        check_model(p, model);
    linreg_stream_free(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    static void (*const uses[])(const problem *) = {try_fit, try_stream, try_validation,
                                                    try_known_coefficients};
    input.next = data;
    input.end = length > 0 ? data + length : data;
    const size_t use = choose(COUNT(uses));
    const problem p = make_problem();
    uses[use](&p);
    linreg_options_free(p.options);
    free_arrays();
    return 0;
}
