/* From the command to the library's options, the fit, and its error on held-out rows. */
#include "analysis.h"
#include "helpers/progress.h"

enum {
    FOLDS = 10,
    ALPHAS = 100
};

const char *const metric_names[METRICS] = {"MSE", "RMSE", "MAE", "MAPE"};

static bool report_progress(const linreg_progress *progress, void *context) {
    (void)context;
    show_progress(progress->stage == LINREG_STAGE_REFINE     ? "Refining"
                  : progress->stage == LINREG_STAGE_VALIDATE ? "Cross-validating"
                                                             : "Fitting",
                  progress->fraction);
    return true;
}

void require(const analysis *a, linreg_status status) {
    show_progress("", 1);
    if (status == LINREG_OK)
        return;
    if (a && linreg_last_error_row() < a->data.rows)
        table_stop(a->table, "line %zu: %s", a->data.lines[linreg_last_error_row()],
                   linreg_last_error());
    table_note("%s", linreg_last_error());
    exit(EXIT_FAILURE);
}

static linreg_status set_penalty(const command *c, linreg_options *options, double alpha) {
    return c->lasso ? linreg_options_set_elastic_net(options, alpha, 1)
                    : linreg_options_set_ridge(options, alpha);
}

static linreg_status keep_nonnegative(linreg_options *options) {
    size_t features = 0;
    linreg_status status = linreg_options_features(options, &features, NULL);
    double *zeros = allocate(features, sizeof *zeros);
    if (status == LINREG_OK)
        status = linreg_options_set_bounds(options, zeros, NULL, features);
    free(zeros);
    return status;
}

linreg_options *make_options(const analysis *a) {
    const command *c = a->c;
    static linreg_options
        *options; /* static, so that it is no leak when a refusal ends the program */
    CHECK(linreg_options_new(&options));
    table_describe(a->table, options);
    set_formula(a, options);
    describe_reading(a, options);
    if (a->transform) /* which tells a prediction to undo it */
        CHECK(linreg_options_add_target(options, a->target));
    CHECK(linreg_options_set_degree(options, c->degree));
    CHECK(set_penalty(c, options, a->alpha));
    CHECK(linreg_options_set_standardize(options, c->standardize));
    CHECK(linreg_options_set_covariance(options, (linreg_covariance)c->covariance));
    CHECK(linreg_options_set_seed(options, c->seed));
    CHECK(linreg_options_set_progress(options, report_progress, NULL));
    if (c->has_lags)
        require(a, linreg_options_set_lags(options, c->lags));
    require(a, linreg_options_set_loss(options, (linreg_loss)(c->loss - 1), c->loss_parameter));
    if (c->nonnegative)
        require(a, keep_nonnegative(options));
    return options;
}

/* Gives the options the alpha whose cross-validated squared error is least. */
static linreg_status choose_alpha(const command *c, table_data d, linreg_options *options,
                                  double *alpha) {
    double alphas[ALPHAS], errors[ALPHAS];
    size_t best = 0;
    linreg_status status = linreg_suggest_alphas(d.x, d.y, d.weights, options, alphas, ALPHAS);
    if (status == LINREG_OK)
        status =
            linreg_cross_validate_alphas(LINREG_METRIC_RMSE, d.rows < FOLDS ? d.rows : FOLDS, d.x,
                                         d.y, d.weights, options, alphas, errors, ALPHAS, &best);
    return status == LINREG_OK ? set_penalty(c, options, *alpha = alphas[best]) : status;
}

static linreg_status fit_rows(const analysis *a, table_data d, double *alpha,
                              linreg_model **model) {
    linreg_options *options = make_options(a);
    linreg_status status = a->c->choose_alpha ? choose_alpha(a->c, d, options, alpha) : LINREG_OK;
    if (status == LINREG_OK)
        status = linreg_fit_weighted(d.x, d.y, d.weights, options, model);
    linreg_options_free(options);
    show_progress("", 1);
    return status;
}

void fit(analysis *a) {
    require(a, fit_rows(a, a->data, &a->alpha, &a->model));
    if (a->c->choose_alpha)
        table_note("Cross-validation chose --%s %.17g.", a->c->lasso ? "lasso" : "ridge", a->alpha);
}

static table_data some_rows(table_data d, const size_t *rows, size_t count) {
    return (table_data){.rows = count,
                        .x = linreg_select_rows(d.x, rows, count),
                        .y = linreg_select_rows(d.y, rows, count),
                        .weights = linreg_select_rows(d.weights, rows, count)};
}

/* A row whose absorbed level the fit has not seen has no prediction, and is taken off the list. */
static linreg_status score(const analysis *a, const linreg_model *model, size_t *rows,
                           held_out *h) {
    double *predicted = allocate(2 * h->test, sizeof *predicted), *truth = predicted + h->test;
    const linreg_status status =
        linreg_predict(model, some_rows(a->data, rows, h->test).x, predicted, h->test);
    size_t count = 0;
    for (size_t i = 0; i < h->test; i++) {
        const double y = a->data.y_values[rows[i]];
        truth[count] = a->transform ? a->transform->back(y) : y;
        predicted[count] = a->transform ? a->transform->back(predicted[i]) : predicted[i];
        rows[count] = rows[i];
        count += isnan(predicted[count]) ? 0 : 1;
    }
    h->unpredicted = h->test - count;
    for (size_t k = 0; k < METRICS && status == LINREG_OK; k++) {
        const linreg_status scored = linreg_score(
            (linreg_metric)k, linreg_vector(truth, count), linreg_vector(predicted, count),
            some_rows(a->data, rows, count).weights, &h->errors[k]);
        if (scored != LINREG_OK)
            h->errors[k] = NAN;
        snprintf(h->reasons[k], sizeof h->reasons[k], "%s",
                 count == 0 ? "no held-out row has a prediction"
                 : scored == LINREG_ERROR_UNDEFINED
                     ? "it divides by the target, which is 0 in a held-out row"
                     : linreg_last_error());
    }
    free(predicted);
    return status;
}

/* A cross-validated alpha is chosen again, so that the held-out rows have no say in it. */
bool hold_out(const analysis *a, held_out *h) {
    const size_t test = (size_t)lround(a->c->holdout * (double)a->data.rows);
    *h = (held_out){.train = a->data.rows - test, .test = test};
    if (h->test == 0 || h->train < 2)
        return false;
    size_t *rows = allocate(a->data.rows, sizeof *rows);
    CHECK(linreg_split(a->c->seed, rows, h->train, rows + h->train, test));
    linreg_model *model = NULL;
    double alpha;
    linreg_status status = fit_rows(a, some_rows(a->data, rows, h->train), &alpha, &model);
    if (status == LINREG_OK)
        status = score(a, model, rows + h->train, h);
    for (size_t k = 0; k < METRICS && status != LINREG_OK; k++) {
        h->errors[k] = NAN;
        snprintf(h->reasons[k], sizeof h->reasons[k], "%s", linreg_last_error());
    }
    if (model && linreg_model_rank(model) < linreg_model_rank(a->model))
        h->unlearned = linreg_model_rank(a->model) - linreg_model_rank(model);
    linreg_model_free(model);
    free(rows);
    return true;
}
