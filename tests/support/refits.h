/* Checks of the fixture's options that need other fits of the same data. */
#ifndef TESTS_REFITS_H
#define TESTS_REFITS_H

#include "fixture.h"
#include "saved.h"

#include <stdlib.h>

/* Replaces the model by what its file gives, which must save as the same bytes. */
static inline void reload(void) {
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    assert_same_bytes(file, saved_model(model));
    free(file.bytes);
}

/* The held-out mean of a metric, by one fit for each fold of at most 64 rows. */
static inline double score_by_refits(linreg_metric metric, size_t folds, linreg_matrix x,
                                     linreg_matrix y, size_t rows) {
    size_t fold_of[64];
    double total = 0;
    assert_ok(linreg_assign_folds(0, folds, fold_of, rows));
    for (size_t fold = 0; fold < folds; fold++) {
        double kept[64], held_out[64], count = 0, score;
        for (size_t i = 0; i < rows; i++) {
            count += held_out[i] = fold_of[i] == fold;
            kept[i] = 1 - held_out[i];
        }
        assert_ok(fit_views(x, y, linreg_vector(kept, rows)));
        assert_ok(linreg_model_score(model, metric, x, y, linreg_vector(held_out, rows), &score));
        total += count * score;
    }
    return total / (double)rows;
}

#define assert_unsupported(call, fragment) assert_fails(call, LINREG_ERROR_UNSUPPORTED, fragment)

#endif
