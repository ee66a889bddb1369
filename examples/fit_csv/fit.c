/* From the command to the library's options, the fit, its tests and its error on held-out rows. */
#include "analysis.h"
#include "helpers/progress.h"

#define FOLDS 10
#define ALPHAS 100

static bool report_progress(const linreg_progress *progress, void *context) {
    (void)context;
    show_progress(progress->stage == LINREG_STAGE_VALIDATE ? "Cross-validating" : "Fitting",
                  progress->fraction);
    return true;
}

void require(const analysis *a, linreg_status status) {
    show_progress("", 1);
    if (status == LINREG_OK)
        return;
    if (a && linreg_last_error_row() < a->data.rows)
        table_stop(a->table, "line %zu: %s", table_line(a->table, linreg_last_error_row()),
                   linreg_last_error());
    const bool needs_panel = strstr(linreg_last_error(), "set_panel");
    table_note("%s%s", linreg_last_error(), needs_panel ? ". Here, pass --unit and --time." : "");
    exit(EXIT_FAILURE);
}

static linreg_status set_penalty(const analysis *a, double alpha) {
    return a->c.lasso ? linreg_options_set_elastic_net(a->options, alpha, 1)
                      : linreg_options_set_ridge(a->options, alpha);
}

void set_options(const analysis *a) {
    const command *c = &a->c;
    linreg_options *options = a->options;
    CHECK(linreg_options_set_degree(options, c->degree));
    CHECK(set_penalty(a, c->alpha));
    CHECK(linreg_options_set_standardize(options, c->standardize));
    CHECK(linreg_options_set_covariance(options, (linreg_covariance)c->covariance));
    CHECK(linreg_options_set_seed(options, c->seed));
    CHECK(linreg_options_set_half_life(options, c->half_life));
    CHECK(linreg_options_set_min_rows(options, c->min_rows));
    CHECK(linreg_options_set_progress(options, report_progress, NULL));
    require(a, c->has_lags ? linreg_options_set_lags(options, c->lags) : LINREG_OK);
    require(a, linreg_options_set_loss(options, (linreg_loss)(c->loss - 1), c->loss_parameter));
    size_t count;
    if (c->nonnegative) {
        require(a, linreg_options_features(options, &count, NULL));
        require(a, linreg_options_set_bounds(options, table_doubles(a->table, count), NULL, count));
    }
}

/* With cv, it first chooses the alpha whose cross-validated squared error is least. */
static linreg_status fit_rows(const analysis *a, linreg_matrix weights, double *alpha,
                              linreg_model **model) {
    const table_data d = a->data;
    linreg_status status = LINREG_OK;
    if (a->c.choose_alpha) {
        double alphas[ALPHAS], errors[ALPHAS];
        size_t best = 0;
        status = linreg_suggest_alphas(d.x, d.y, weights, a->options, alphas, ALPHAS);
        if (status == LINREG_OK)
            status = linreg_cross_validate_alphas(
                LINREG_METRIC_RMSE, d.complete < FOLDS ? d.complete : FOLDS, d.x, d.y, weights,
                a->options, alphas, errors, ALPHAS, &best);
        status = status == LINREG_OK ? set_penalty(a, *alpha = alphas[best]) : status;
    }
    return status == LINREG_OK ? linreg_fit_weighted(d.x, d.y, weights, a->options, model) : status;
}

void fit(analysis *a) {
    describe_reading(a);
    require(a, fit_rows(a, a->data.weights, &a->c.alpha, &a->model));
    if (a->c.choose_alpha)
        table_note("Cross-validation chose --%s %.17g.", a->c.lasso ? "lasso" : "ridge",
                   a->c.alpha);
    table_data *d = &a->data;
    const char *left = linreg_model_target_name(a->model, 0);
    a->target = left ? left : d->target;
    if (strcmp(a->target, d->target) != 0) /* an expression */
        require(a, linreg_evaluate(a->target, d->x, a->options,
                                   d->y_values = table_doubles(a->table, d->rows), d->rows));
}

const named_test *run_tests(const analysis *a) {
    static const char *const names[] = {"Breusch-Pagan", "Breusch-Godfrey"};
    const text_list asked = a->c.hypotheses;
    const table_data d = a->data;
    named_test *all = table_allocate(a->table, asked.count + 3, sizeof *all), *next = all;
    for (size_t k = 0; k < asked.count; k++, next++)
        require(a, linreg_model_test_named(a->model, 0, next->name = asked.items[k], &next->test));
    for (size_t k = 0; k < 2 && a->c.residual_order; next++->name = names[k++])
        require(a, linreg_model_residual_test(a->model, 0, (linreg_residual_test)k,
                                              k * a->c.residual_order, d.x, d.y, d.weights,
                                              &next->test));
    return all;
}

/* Rows are held out by a weight of 0, so that they still give their lags to the others. A
 * cross-validated alpha is chosen again, so that they have no say in it. */
bool hold_out(const analysis *a, held_out *h) {
    const size_t rows = a->data.rows,
                 test = (size_t)lround(a->c.holdout * (double)a->data.complete);
    *h = (held_out){
        .train = a->data.complete - test, .test = test, .transform = transform_of(a->model)};
    if (test == 0 || h->train < 2)
        return false;
    size_t *order = table_allocate(a->table, rows, sizeof *order);
    double *predicted = table_doubles(a->table, 2 * (rows + test)), *weights = predicted + rows;
    double *truth = weights + rows, *guess = truth + test, alpha;
    CHECK(linreg_split(a->c.seed, order + test, h->train, order, test));
    for (size_t i = 0; i < a->data.complete; i++)
        order[i] = a->data.complete_rows[order[i]];
    for (size_t i = test; i < a->data.complete; i++)
        weights[order[i]] = a->data.weight_values ? a->data.weight_values[order[i]] : 1;
    linreg_model *model = NULL;
    linreg_status status = fit_rows(a, linreg_vector(weights, rows), &alpha, &model);
    status = status == LINREG_OK ? linreg_predict(model, a->data.x, predicted, rows) : status;
    linreg_model_free(model);
    show_progress("", 1);
    size_t count = 0;
    for (size_t i = 0; i < test; i++) {
        truth[count] = untransform(h->transform, a->data.y_values[order[i]]);
        guess[count] = untransform(h->transform, predicted[order[i]]);
        order[count] = order[i];
        count += isnan(guess[count] + truth[count]) ? 0 : 1;
    }
    h->unpredicted = test - count;
    for (size_t k = 0; k < METRICS; k++) {
        if (status != LINREG_OK ||
            linreg_score((linreg_metric)k, linreg_vector(truth, count), linreg_vector(guess, count),
                         linreg_select_rows(a->data.weights, order, count),
                         &h->errors[k]) != LINREG_OK)
            h->errors[k] = NAN;
        h->reasons[k] = count ? table_copy(a->table, linreg_last_error()) : "no row is predicted";
    }
    return true;
}
