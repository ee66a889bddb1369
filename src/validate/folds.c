/* Splits and folds. docs/validation.md promises exactly these, so they can never change. */
#include "validate/folds.h"

#include "base/random.h"

#include <linreg/validation.h>

/* Selection sampling: each row is a test row with the chance (still wanted) / (still left). */
linreg_status linreg_split(uint64_t seed, size_t *train, size_t train_count, size_t *test,
                           size_t test_count) {
    if (train_count > 0)
        LR_REQUIRE(train);
    if (test_count > 0)
        LR_REQUIRE(test);
    const size_t most = PTRDIFF_MAX / sizeof(size_t);
    if (train_count > most || test_count > most)
        return LR_FAIL(LINREG_ERROR_LIMIT, "no lists can hold %zu training rows and %zu test rows",
                       train_count, test_count);
    for (size_t row = 0, rows = train_count + test_count; row < rows; row++)
        if (lr_random_below(&seed, rows - row) < test_count) {
            *test++ = row;
            test_count--;
        } else {
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a training row is left */
            *train++ = row;
        }
    return LINREG_OK;
}

linreg_status lr_check_deal(const lr_deal *deal) {
    if (deal->folds < 2 || deal->folds > deal->rows)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "folds is %zu, but must be from 2 to the number of rows, %zu", deal->folds,
                       deal->rows);
    return LINREG_OK;
}

/* Each run draws one number. SplitMix64's state goes up in equal steps, so any run's is known. */
static uint64_t state_at(const lr_deal *deal, size_t run) {
    uint64_t step = 0;
    lr_random(&step);
    return deal->seed + run * step;
}

void lr_deal_places(const lr_deal *deal, size_t fold, size_t first_run, size_t runs,
                    size_t *places) {
    uint64_t state = state_at(deal, first_run);
    for (size_t i = 0; i < runs; i++)
        places[i] = lr_deal_wrap(deal, fold + deal->folds - lr_random_below(&state, deal->folds));
}

linreg_status linreg_assign_folds(uint64_t seed, size_t folds, size_t *fold_of_row, size_t rows) {
    LR_TRY(lr_check_output("fold_of_row", fold_of_row, rows, rows, 1));
    LR_TRY(lr_check_deal(&(lr_deal){seed, folds, rows}));
    for (size_t row = 0, fold = 0; row < rows; row++) {
        fold = row % folds == 0 ? lr_random_below(&seed, folds) : (fold + 1) % folds;
        fold_of_row[row] = fold;
    }
    return LINREG_OK;
}

linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data, const lr_deal *deal,
                              lr_folds folds, lr_dataset *subset) {
    const size_t taken = folds.end - folds.first;
    size_t *rows = lr_take(arena, lr_deal_runs(deal) * taken, sizeof(size_t)), count = 0;
    LR_TRY(arena->status);
    uint64_t state = deal->seed;
    for (size_t start = 0; start < deal->rows; start += deal->folds) {
        size_t place =
            (folds.first + deal->folds - lr_random_below(&state, deal->folds)) % deal->folds;
        for (size_t k = 0; k < taken; k++, place = lr_deal_wrap(deal, place + 1))
            if (start + place < deal->rows)
                rows[count++] = start + place;
    }
    return lr_dataset_select(arena, data, rows, count, subset);
}
