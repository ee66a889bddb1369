/* Splits and folds. docs/validation.md promises exactly these, so they can never change. */
#include "run/validate/folds.h"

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

linreg_status lr_check_folds(const lr_folding *folding) {
    if (folding->folds < 2 || folding->folds > folding->rows)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "folds is %zu, but must be from 2 to the number of rows, %zu",
                       folding->folds, folding->rows);
    return LINREG_OK;
}

/* Each stratum draws one number. SplitMix64's state goes up in equal steps, so any stratum's is
 * known. */
static uint64_t state_at(const lr_folding *folding, size_t stratum) {
    uint64_t step = 0;
    lr_random(&step);
    return folding->seed + stratum * step;
}

/* A place in a stratum that may have gone round once: place % folds, without the division. */
static size_t wrap_place(const lr_folding *folding, size_t place) {
    return place < folding->folds ? place : place - folding->folds;
}

/* `places` keeps where the first fold's row is in each stratum. The next fold's comes next. */
static size_t list_fold(const lr_partition *partition, size_t part, size_t first, size_t count,
                        size_t *places, size_t *rows) {
    const lr_fold_partition *whole = (const lr_fold_partition *)partition;
    const lr_folding folding = whole->folding;
    uint64_t state = state_at(&folding, first);
    for (size_t i = 0; part == 0 && i < count; i++)
        places[i] = wrap_place(&folding, whole->first_fold + folding.folds -
                                             lr_random_below(&state, folding.folds));
    for (size_t i = 0; i < count; i++)
        rows[i] = (first + i) * folding.folds + wrap_place(&folding, places[i] + part);
    return count - (rows[count - 1] >= folding.rows); /* the last stratum may be short */
}

lr_fold_partition lr_partition_folds(const lr_folding *folding, lr_folds folds) {
    return (lr_fold_partition){
        {folds.end - folds.first, folding->folds, list_fold}, *folding, folds.first};
}

linreg_status linreg_assign_folds(uint64_t seed, size_t folds, size_t *fold_of_row, size_t rows) {
    LR_TRY(lr_check_output("fold_of_row", fold_of_row, rows, rows, 1));
    LR_TRY(lr_check_folds(&(lr_folding){seed, folds, rows}));
    for (size_t row = 0, fold = 0; row < rows; row++) {
        fold = row % folds == 0 ? lr_random_below(&seed, folds) : (fold + 1) % folds;
        fold_of_row[row] = fold;
    }
    return LINREG_OK;
}

linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data, const lr_folding *folding,
                              lr_folds folds, lr_dataset *subset) {
    const size_t taken = folds.end - folds.first;
    size_t *rows =
               lr_take(arena, lr_divide_up(folding->rows, folding->folds) * taken, sizeof(size_t)),
           count = 0;
    LR_TRY(arena->status);
    uint64_t state = folding->seed;
    for (size_t start = 0; start < folding->rows; start += folding->folds) {
        size_t place = (folds.first + folding->folds - lr_random_below(&state, folding->folds)) %
                       folding->folds;
        for (size_t k = 0; k < taken; k++, place = wrap_place(folding, place + 1))
            if (start + place < folding->rows)
                rows[count++] = start + place;
    }
    return lr_dataset_select(arena, data, rows, count, subset);
}
