/* Fuzzes the language of formulas. The text is taken as a formula, which is then fitted, saved and
   loaded if it is accepted; as an expression; and as hypotheses. */
#include <linreg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 8,
    COLUMNS = 5,
    MOST_FEATURES = 40 /* that are worth fitting */
};

static const double x[ROWS][COLUMNS] = {{1, 0.5, 0, 0, 7},  {2, 3, 1, 1, -1},  {3, 1, 0, 2, 7},
                                        {4, 2.5, 1, 0, -1}, {5, 9, 0, 1, 40},  {1, 4, 1, 2, 40},
                                        {0, NAN, 0, 0, 0},  {-2, 1e9, 1, 1, 0}};
static const double y[ROWS] = {1, 3, 2, 5, 4, 9, 0, 1};

static void require(bool condition) {
    if (!condition)
        abort();
}

static linreg_options *describe(void) {
    linreg_options *options;
    require(!linreg_options_new(&options) && !linreg_options_add_numeric(options, "a", 0) &&
            !linreg_options_add_numeric(options, "b", 2) &&
            !linreg_options_add_category(options, "f", (const char *[]){"no", "yes"}, 2) &&
            !linreg_options_add_category(options, "g", (const char *[]){"p", "q", "r"}, 3) &&
            !linreg_options_add_numeric(options, "k k", 0) &&
            !linreg_options_set_skip_missing(options, true));
    return options;
}

/* The file has only the text, so this parses it again. */
static void check_file(const linreg_model *model) {
    size_t length = 0;
    linreg_model_to_bytes(model, NULL, 0, &length);
    void *bytes = malloc(length);
    linreg_model *loaded;
    require(!linreg_model_to_bytes(model, bytes, length, NULL) &&
            !linreg_model_from_bytes(bytes, length, &loaded));
    for (size_t term = 0; term <= linreg_model_features(model); term++)
        require(!strcmp(linreg_model_term_name(model, term), linreg_model_term_name(loaded, term)));
    double before[ROWS] = {0}, after[ROWS] = {0};
    const linreg_matrix view = linreg_row_major(x[0], ROWS, COLUMNS);
    require(linreg_model_targets(model) > 1 || (!linreg_predict(model, view, before, ROWS) &&
                                                !linreg_predict(loaded, view, after, ROWS)));
    for (size_t i = 0; linreg_model_targets(model) == 1 && i < ROWS; i++)
        require(before[i] == after[i] || (isnan(before[i]) && isnan(after[i])));
    char text[256];
    linreg_model_summary(loaded, 0, text, sizeof text, NULL);
    linreg_model_free(loaded);
    free(bytes);
}

/* Only a fit can count the levels of factor(a), so those formulas are kept short. */
static bool is_small(linreg_options *options, size_t length) {
    size_t features;
    const linreg_status status = linreg_options_features(options, &features, NULL);
    return status == LINREG_OK ? features <= MOST_FEATURES
                               : status == LINREG_ERROR_UNSUPPORTED && length < 64;
}

static void try_formula(linreg_options *options, const char *text, size_t length) {
    if (linreg_options_set_formula(options, text) != LINREG_OK) {
        require(strstr(linreg_last_error(), "the formula") != NULL);
        return;
    }
    size_t count;
    const char *const *names;
    const unsigned *uses;
    bool has_left = false;
    require(!linreg_options_formula_names(options, &count, &names, &uses));
    for (size_t k = 0; k < count; k++) {
        require(strstr(text, names[k]) != NULL);
        has_left |= (uses[k] & LINREG_USE_TARGET) != 0;
    }
    linreg_model *model = NULL;
    if (is_small(options, length) &&
        !linreg_fit(linreg_row_major(x[0], ROWS, COLUMNS),
                    has_left ? linreg_none() : linreg_vector(y, ROWS), options, &model))
        check_file(model);
    linreg_model_free(model);
}

static void try_hypotheses(const char *text) {
    static linreg_model *model;
    if (!model) {
        linreg_options *options = describe();
        require(!linreg_options_set_formula(options, "a + log(b) + f") &&
                !linreg_fit(linreg_row_major(x[0], ROWS, COLUMNS), linreg_vector(y, ROWS), options,
                            &model));
        linreg_options_free(options);
    }
    linreg_test test;
    if (!linreg_model_test_named(model, 0, text, &test))
        require(test.df1 >= 1 && test.df1 <= 4 && !(test.p < 0) && !(test.p > 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    char *text = memcpy(calloc(length + 1, 1), data, length);
    linreg_options *options = describe();
    if (strstr(text, "lag") || strstr(text, "diff"))
        require(!linreg_options_set_panel(options, "f", "a"));
    double values[ROWS];
    if (!linreg_evaluate(text, linreg_row_major(x[0], ROWS, COLUMNS), options, values, ROWS))
        for (size_t i = 0; i < ROWS; i++)
            require(!isinf(values[i]));
    try_formula(options, text, length);
    try_hypotheses(text);
    linreg_options_free(options);
    free(text);
    return 0;
}
