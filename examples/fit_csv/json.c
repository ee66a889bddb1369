/* The fit as JSON, through Jansson. A figure that the model doesn't have is null. */
#include "analysis.h"

#include <jansson.h>

/* In the orders of linreg_term_stat, linreg_stat and linreg_metric. */
static const char *const term_keys[] = {"estimate", "std_error", "t", "p", "vif", "standardized"};
static const char *const fit_keys[] = {
    "rows",     "rss",         "r2",         "adjusted_r2",  "sigma",
    "df_model", "df_residual", "f",          "f_p",          "log_likelihood",
    "aic",      "bic",         "condition",  "digits",       "iterations",
    "rank",     "df_tests",    "chi_square", "chi_square_p", "r2_within"};
static const char *const metric_keys[METRICS] = {"mse", "rmse", "mae", "mape"};

static json_t *root; /* static, so that it is no leak when a refusal ends the program */

/* It hands `value` to an object under `key`, or with no key to an array, and returns it. */
static json_t *put(json_t *parent, const char *key, json_t *value) {
    if (!(key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value)))
        return value;
    table_note("There is not enough memory.");
    exit(EXIT_FAILURE);
}

static void put_text(json_t *parent, const char *key, const char *text) {
    json_t *string = json_string(text);
    if (string && put(parent, key, string))
        return;
    table_note("JSON needs UTF-8, and \"%.60s\" is not. Save the file as \"CSV UTF-8\".", text);
    exit(EXIT_FAILURE);
}

/* Counts have no ".0". */
static void put_figure(json_t *object, const char *key, double value) {
    const bool whole = fabs(value) < 1e15 && value == floor(value);
    put(object, key,
        whole             ? json_integer((json_int_t)value)
        : isfinite(value) ? json_real(value)
                          : json_null());
}

static json_t *put_named(json_t *array, const char *name) {
    json_t *object = put(array, NULL, json_object());
    put_text(object, "name", name);
    return object;
}

static json_t *put_test(json_t *array, const char *name, linreg_test test) {
    json_t *object = put_named(array, name);
    put_figure(object, "df1", test.df1);
    put_figure(object, "df2", test.df2);
    put_figure(object, "f", test.f);
    put_figure(object, "p", test.p);
    return object;
}

static void put_terms(const analysis *a, json_t *terms) {
    const size_t count = 1 + linreg_model_features(a->model);
    double *lower = table_doubles(a->table, 2 * count), *upper = lower + count;
    const bool refused = linreg_model_term_intervals(a->model, 0, a->c.level, lower, upper, count);
    const double *figures[sizeof term_keys / sizeof *term_keys];
    for (size_t k = 0; k < sizeof figures / sizeof *figures; k++)
        figures[k] = term_stats(a, (linreg_term_stat)k);
    for (size_t j = 0; j < count; j++) {
        json_t *term = put_named(terms, linreg_model_term_name(a->model, j));
        for (size_t k = 0; k < sizeof figures / sizeof *figures; k++)
            put_figure(term, term_keys[k], figures[k][j]);
        put_figure(term, "lower", refused ? NAN : lower[j]);
        put_figure(term, "upper", refused ? NAN : upper[j]);
    }
}

/* The command's tests, and then those of any instruments, which other models refuse. */
static void put_tests(const analysis *a, json_t *tests) {
    for (const named_test *each = run_tests(a); each->name; each++)
        put_test(tests, each->name, each->test);
    linreg_test test;
    const size_t terms = 1 + linreg_model_features(a->model);
    for (size_t j = terms - linreg_model_endogenous(a->model); j < terms; j++)
        if (!linreg_model_instrument_test(a->model, 0, LINREG_INSTRUMENTS_WEAK, j, &test))
            put_text(put_test(tests, "weak instruments", test), "term",
                     linreg_model_term_name(a->model, j));
    if (!linreg_model_instrument_test(a->model, 0, LINREG_INSTRUMENTS_WU_HAUSMAN, 0, &test))
        put_test(tests, "Wu-Hausman", test);
    if (!linreg_model_instrument_test(a->model, 0, LINREG_INSTRUMENTS_SARGAN, 0, &test))
        put_test(tests, "Sargan", test);
}

static void put_anova(const analysis *a, json_t *parts) {
    const size_t count = linreg_model_parts(a->model);
    linreg_test *tests = table_allocate(a->table, count, sizeof *tests);
    double *squares = table_doubles(a->table, count);
    require(a,
            linreg_model_anova(a->model, 0, (linreg_anova)(a->c.anova - 1), tests, squares, count));
    for (size_t k = 0; k < count; k++)
        put_figure(put_test(parts, linreg_model_part_name(a->model, k), tests[k]), "sum_of_squares",
                   squares[k]);
}

static void put_model(const analysis *a) {
    put_figure(root, "level", a->c.level);
    put_terms(a, put(root, "terms", json_array()));
    json_t *fit = put(root, "fit", json_object());
    double value;
    for (size_t k = 0; k < sizeof fit_keys / sizeof *fit_keys; k++)
        put_figure(fit, fit_keys[k],
                   linreg_model_stat(a->model, 0, (linreg_stat)k, &value) ? NAN : value);
    put(fit, "converged", json_boolean(linreg_model_converged(a->model)));
    put_tests(a, put(root, "tests", json_array()));
    if (a->c.anova)
        put_anova(a, put(root, "anova", json_array()));
    held_out h;
    if (hold_out(a, &h)) {
        json_t *errors = put(root, "held_out", json_object());
        put_figure(errors, "rows", (double)(h.test - h.unpredicted));
        for (size_t k = 0; k < METRICS; k++)
            put_figure(errors, metric_keys[k], h.errors[k]);
    }
    put_text(root, "warnings", page_of(a, linreg_model_warnings));
}

static void put_fits(const analysis *a, const batch_figures *fits, json_t *array) {
    for (size_t at = 0; at < fits->count; at++) {
        json_t *one =
            a->c.by
                ? put_named(array, a->data.group_names[at])
                : put(array, NULL, json_pack("{sI}", "line", (json_int_t)table_line(a->table, at)));
        json_t *terms = put(one, "terms", json_array()), *fit = put(one, "fit", json_object());
        for (size_t j = 0; j < fits->terms; j++) {
            json_t *term = put_named(terms, linreg_batch_term_name(fits->batch, j));
            for (size_t k = 0; k < BATCH_FIGURES; k++)
                put_figure(term, term_keys[k], fits->figures[k][at * fits->terms + j]);
        }
        put_figure(fit, "rows", fits->rows[at]);
        put_figure(fit, "r2", fits->r2[at]);
    }
}

void print_json(const analysis *a, const batch_figures *fits) {
    put_text(root = json_object(), "target", a->target);
    put_text(root, "covariance", covariance_names[a->c.covariance]);
    put_figure(root, "alpha", a->c.alpha);
    if (fits)
        put_fits(a, fits, put(root, a->c.by ? "groups" : "windows", json_array()));
    else
        put_model(a);
    json_t *notes = put(root, "notes", json_array());
    for (size_t k = 0; k < table_notes.count; k++) {
        json_t *note = json_string(table_notes.items[k]); /* one that is not UTF-8 becomes ASCII */
        for (char *c = (char *)table_notes.items[k]; !note && *c; c++)
            *c = (char)(*c & 0x80 ? '?' : *c);
        put(notes, NULL, note ? note : json_string(table_notes.items[k]));
    }
    json_dumpf(root, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(root);
}
