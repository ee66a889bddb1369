/* The fit as JSON, through Jansson. A figure that the model refuses, or that has no value, is null.
 */
#include "analysis.h"

#include <jansson.h>

/* In the order of linreg_term_stat. */
static const char *const term_keys[] = {"estimate", "std_error", "t", "p", "vif", "standardized"};

static const struct {
    const char *key;
    linreg_stat stat;
} figures[] = {
    {"rows", LINREG_STAT_ROWS},
    {"rank", LINREG_STAT_RANK},
    {"rss", LINREG_STAT_RSS},
    {"r2", LINREG_STAT_R2},
    {"adjusted_r2", LINREG_STAT_ADJUSTED_R2},
    {"r2_within", LINREG_STAT_R2_WITHIN},
    {"sigma", LINREG_STAT_SIGMA},
    {"df_model", LINREG_STAT_DF_MODEL},
    {"df_residual", LINREG_STAT_DF_RESIDUAL},
    {"df_tests", LINREG_STAT_DF_TESTS},
    {"f", LINREG_STAT_F},
    {"f_p", LINREG_STAT_F_P_VALUE},
    {"log_likelihood", LINREG_STAT_LOG_LIKELIHOOD},
    {"aic", LINREG_STAT_AIC},
    {"bic", LINREG_STAT_BIC},
    {"chi_square", LINREG_STAT_CHI_SQUARE},
    {"chi_square_p", LINREG_STAT_CHI_SQUARE_P_VALUE},
    {"condition", LINREG_STAT_CONDITION},
};

static json_t *text(const char *bytes) {
    json_t *string = json_string(bytes);
    if (string)
        return string;
    table_note("JSON needs UTF-8, and \"%.60s\" is not. Save the file as \"CSV UTF-8\".", bytes);
    _Exit(EXIT_FAILURE); /* nothing has been printed */
}

static json_t *made(json_t *value, int failure) {
    if (value && !failure)
        return value;
    table_note("There is not enough memory.");
    _Exit(EXIT_FAILURE);
}

/* These two hand `value` to its parent, and return it. */
static json_t *put(json_t *object, const char *key, json_t *value) {
    return made(value, json_object_set_new(object, key, value));
}

static json_t *append(json_t *array, json_t *value) {
    return made(value, json_array_append_new(array, value));
}

/* Counts have no ".0". */
static void put_figure(json_t *object, const char *key, double value) {
    const bool whole = fabs(value) < 1e15 && value == floor(value);
    put(object, key,
        whole             ? json_integer((json_int_t)value)
        : isfinite(value) ? json_real(value)
                          : json_null());
}

static json_t *append_named(json_t *array, const char *name) {
    json_t *object = append(array, json_object());
    put(object, "name", text(name));
    return object;
}

static void put_terms(json_t *root, const linreg_model *model, double level) {
    const size_t count = 1 + linreg_model_features(model);
    json_t *terms = put(root, "terms", json_array());
    for (size_t term = 0; term < count; term++)
        append_named(terms, linreg_model_term_name(model, term));
    for (size_t k = 0; k < sizeof term_keys / sizeof *term_keys; k++) {
        double *values = term_stats(model, (linreg_term_stat)k);
        for (size_t term = 0; term < count; term++)
            put_figure(json_array_get(terms, term), term_keys[k], values[term]);
        free(values);
    }
    double *lower = allocate(2 * count, sizeof *lower), *upper = lower + count;
    const bool refused =
        linreg_model_term_intervals(model, 0, level, lower, upper, count) != LINREG_OK;
    for (size_t term = 0; term < count; term++) {
        put_figure(json_array_get(terms, term), "lower", refused ? NAN : lower[term]);
        put_figure(json_array_get(terms, term), "upper", refused ? NAN : upper[term]);
    }
    free(lower);
}

static void put_anova(json_t *root, const analysis *a) {
    const size_t count = linreg_model_parts(a->model);
    linreg_test *tests = allocate(count, sizeof *tests);
    double *squares = allocate(count, sizeof *squares);
    const linreg_status status =
        linreg_model_anova(a->model, 0, (linreg_anova)(a->c->anova - 1), tests, squares, count);
    json_t *parts = put(root, "anova", json_array());
    for (size_t k = 0; k < count; k++) {
        json_t *part = append_named(parts, linreg_model_part_name(a->model, k));
        put_figure(part, "sum_of_squares", squares[k]);
        put_figure(part, "df1", tests[k].df1);
        put_figure(part, "df2", tests[k].df2);
        put_figure(part, "f", tests[k].f);
        put_figure(part, "p", tests[k].p);
    }
    free(squares);
    free(tests);
    if (status != LINREG_OK)
        json_decref(root);
    require(a, status);
}

static void put_held_out(json_t *root, const analysis *a) {
    static const char *const keys[METRICS] = {"mse", "rmse", "mae", "mape"};
    held_out h;
    if (!hold_out(a, &h))
        return;
    json_t *object = put(root, "held_out", json_object());
    put_figure(object, "rows", (double)(h.test - h.unpredicted));
    for (size_t k = 0; k < METRICS; k++)
        put_figure(object, keys[k], h.errors[k]);
}

static void put_warnings(json_t *root, const linreg_model *model) {
    size_t size;
    CHECK(linreg_model_warnings(model, 0, NULL, 0, &size));
    char *warnings = allocate(size, 1);
    CHECK(linreg_model_warnings(model, 0, warnings, size, NULL));
    put(root, "warnings", text(warnings));
    free(warnings);
}

static json_t *begin(const analysis *a) {
    json_t *root = made(json_object(), 0);
    put(root, "target", text(a->target));
    put(root, "covariance", text(covariance_names[a->c->covariance]));
    put_figure(root, "alpha", a->alpha);
    return root;
}

/* A note may quote bytes that are not UTF-8, or cut a character in two. Then it is kept in ASCII.
 */
static void finish(json_t *root) {
    json_t *notes = put(root, "notes", json_array());
    for (size_t k = 0; k < table_notes.count; k++) {
        json_t *note = json_string(table_notes.items[k]);
        for (char *c = (char *)table_notes.items[k]; !note && *c; c++)
            *c = (char)(*c & 0x80 ? '?' : *c);
        append(notes, note ? note : json_string(table_notes.items[k]));
    }
    json_dumpf(root, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(root);
}

void print_json(const analysis *a) {
    json_t *root = begin(a);
    put_figure(root, "level", a->c->level);
    put_terms(root, a->model, a->c->level);
    json_t *fit = put(root, "fit", json_object());
    for (size_t k = 0; k < sizeof figures / sizeof *figures; k++) {
        double value;
        const linreg_status status = linreg_model_stat(a->model, 0, figures[k].stat, &value);
        put_figure(fit, figures[k].key, status == LINREG_OK ? value : NAN);
    }
    put(fit, "converged", json_boolean(linreg_model_converged(a->model)));
    if (a->c->anova)
        put_anova(root, a);
    put_held_out(root, a);
    put_warnings(root, a->model);
    finish(root);
}

void print_groups_json(const analysis *a, const group_fits *fits) {
    json_t *root = begin(a), *groups = put(root, "groups", json_array());
    for (size_t g = 0; g < a->data.group_count; g++) {
        json_t *group = append_named(groups, a->data.group_names[g]);
        json_t *terms = put(group, "terms", json_array()), *fit = put(group, "fit", json_object());
        for (size_t j = 0; j < fits->terms; j++) {
            json_t *term = append_named(terms, linreg_batch_term_name(fits->batch, j));
            for (size_t k = 0; k < GROUP_FIGURES; k++)
                put_figure(term, term_keys[k], fits->figures[k][g * fits->terms + j]);
        }
        put_figure(fit, "rows", fits->rows[g]);
        put_figure(fit, "r2", fits->r2[g]);
    }
    finish(root);
}
