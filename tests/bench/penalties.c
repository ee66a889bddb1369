/* The sections on penalised and sparse fits. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"
#include "support/reviews.h"

#include <stdio.h>
#include <stdlib.h>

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

SECTION(sparse, "a wide sparse fit") {
    table results = {.title = "A wide sparse fit",
                     .contenders = {&ours, &scikit_learn},
                     .memory = true,
                     .judge = objective};
    race(&results, "20 entries a row", sparse_problem((shape){1000000, 100000}, 20));
    finish(&results);
}
