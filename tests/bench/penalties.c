/* The sections on penalised and sparse fits. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"
#include "support/reviews.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static problem training_rows(const reviews *all) {
    problem data = sparse_problem((shape){all->rows, all->words}, all->entries / all->rows + 1);
    data.rows = 0;
    for (size_t i = 0; i < all->rows; i++) {
        if (reviews_holds_out(i))
            continue;
        int32_t entry = data.row_starts[data.rows];
        for (int32_t k = all->row_starts[i]; k < all->row_starts[i + 1]; k++, entry++) {
            data.x[entry] = all->counts[k];
            data.columns[entry] = all->columns[k];
        }
        data.y[data.rows++] = all->ratings[i];
        data.row_starts[data.rows] = entry;
    }
    return data;
}

static void race_on_reviews(table *results) {
    const char *folder = getenv("LINREG_DATA_DIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : ".", REVIEWS_FILE);
    reviews all;
    if (!reviews_read(path, &all)) {
        fprintf(stderr, "bench: can't read %s: set LINREG_DATA_DIR to include the reviews\n", path);
        return;
    }
    problem ridge = training_rows(&all), lasso = training_rows(&all);
    ridge.ridge = 10;
    lasso.lasso = 5e-4;
    race(results, "reviews, ridge", ridge);
    race(results, "reviews, lasso", lasso);
    reviews_free(&all);
}

SECTION(penalties, "ridge and lasso against scikit-learn") {
    table results = {.title = "Penalties",
                     .contenders = {&ours, &scikit_learn, &scikit_learn_gram},
                     .judge = objective};
    race_on_reviews(&results);
    const shape size = {100000, 200};
    for (layout order = ROW_MAJOR; order <= COL_MAJOR; order++)
        if (wants_data(size, order)) {
            problem data = dense_problem(size, order, FEW_EFFECTS);
            data.lasso = 0.1;
            race(&results, "lasso", data);
        }
    finish(&results);
}

/* Each column is nine tenths its neighbour, as in a spectrum, and every twentieth has an effect. */
static problem correlated_problem(shape size) {
    problem data = dense_problem(size, ROW_MAJOR, ORDINARY);
    for (size_t i = 0; i < size.rows; i++) {
        double *row = data.x + i * size.cols;
        data.y[i] = row[0];
        for (size_t j = 1; j < size.cols; j++) {
            row[j] = 0.9 * row[j - 1] + 0.5 * (row[j] - 1.5);
            data.y[i] += j % 20 == 0 ? row[j] : 0;
        }
    }
    return data;
}

/* The same with one factor behind all the columns. */
static problem one_factor_problem(shape size) {
    problem data = correlated_problem(size);
    for (size_t i = 0; i < size.rows; i++)
        for (size_t j = 1; j < size.cols; j++)
            data.x[i * size.cols + j] += 5 * data.x[i * size.cols];
    return data;
}

SECTION(lars, "the lasso at small alphas on wide, correlated data") {
    table results = {
        .title = "Small alphas", .contenders = {&ours, &scikit_learn_lars}, .judge = objective};
    static const shape usual[] = {{200, 2000}, {0, 0}};
    for (const shape *size = chosen_shapes(usual); size->rows > 0; size++)
        for (size_t k = 0; k < 4; k++) {
            problem data = k < 2 ? correlated_problem(*size) : one_factor_problem(*size);
            data.lasso = k % 2 ? 1e-5 : 1e-2;
            char note[64];
            snprintf(note, sizeof note, "%s, alpha %g", k < 2 ? "neighbours" : "one factor",
                     data.lasso);
            race(&results, note, data);
        }
    finish(&results);
}

/* scikit-learn stops at a tolerance of 1e-6, and this one gives an objective at least as low. */
static void fit_to_tolerance(const problem *data, double *terms) {
    linreg_options *options;
    linreg_model *model;
    check(linreg_options_new(&options));
    check(linreg_options_set_tolerance(options, 2e-7));
    check(linreg_fit(x_of(data), y_of(data), options, &model));
    terms[0] = linreg_model_intercept(model, 0);
    memcpy(terms + 1, linreg_model_coefficients(model, 0), data->cols * sizeof *terms);
    linreg_model_free(model);
    linreg_options_free(options);
}

static const contender ours_to_tolerance = {"liblinreg, tolerance 2e-7", fit_to_tolerance, NULL};

SECTION(sparse, "a wide sparse fit") {
    table results = {.title = "A wide sparse fit",
                     .contenders = {&ours, &ours_to_tolerance, &scikit_learn},
                     .memory = true,
                     .judge = objective};
    race(&results, "20 entries a row", sparse_problem((shape){1000000, 100000}, 20));
    finish(&results);
}
