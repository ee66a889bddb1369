/* Splits and folds. docs/validation.md promises exactly these, so they can never change. */
#include "run/validate/folds.h"

#include "base/random.h"
#include "rows/levels.h"
#include "rows/panel.h"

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

static linreg_status check_folds(size_t folds, size_t most, const char *units) {
    if (folds < 2 || folds > most)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "folds is %zu, but must be from 2 to the number of %s, %zu", folds, units,
                       most);
    return LINREG_OK;
}

/* Each stratum draws one number. SplitMix64's state goes up in equal steps, so any stratum's is
   known. */
static uint64_t state_at(const lr_folding *folding, size_t stratum) {
    uint64_t step = 0;
    lr_random(&step);
    return folding->seed + stratum * step;
}

static size_t fold_of(const lr_folding *folding, size_t row) {
    uint64_t state = state_at(folding, row / folding->folds);
    return (lr_random_below(&state, folding->folds) + row) % folding->folds;
}

/* The caller's ids are numbered in their order. Those of clusters and units are dealt as rows would
   be, as they first appear, so the order of their levels doesn't matter. */
static linreg_status deal_ids(lr_arena *arena, const lr_dataset *data, size_t column,
                              const char *wholes, lr_folding *folding, uint32_t **ids) {
    lr_attribute levels;
    LR_TRY(lr_number_rows(arena, data, column, &levels, ids));
    uint32_t *dealt = lr_take_zeros(arena, levels.levels, sizeof *dealt); /* 1 + the fold */
    uint32_t count = 0;
    LR_TRY(arena->status);
    for (size_t row = 0; row < data->rows; row++)
        if ((*ids)[row] != LR_NO_LEVEL && dealt[(*ids)[row]] == 0)
            dealt[(*ids)[row]] = 1 + (wholes ? (uint32_t)fold_of(folding, count++) : 0);
    for (size_t level = 0; !wholes && level < levels.levels; level++)
        dealt[level] = dealt[level] ? ++count : 0;
    for (size_t row = 0; row < data->rows; row++)
        (*ids)[row] = (*ids)[row] == LR_NO_LEVEL ? 0 : dealt[(*ids)[row]] - 1;
    if (wholes)
        return check_folds(folding->folds, count, wholes);
    folding->folds = count;
    return count > 1 ? LINREG_OK
                     : LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                                  "the column of folds has one id, which leaves no rows to fit");
}

/* Cuts the distinct times into spans whose lengths differ by at most 1. */
static linreg_status deal_times(lr_arena *arena, const lr_dataset *data, size_t folds,
                                uint32_t **ids) {
    lr_periods periods;
    LR_TRY(lr_find_periods(arena, data, NULL, &periods));
    LR_TRY(check_folds(folds, periods.count, "times"));
    uint32_t *own = *ids = periods.of_row;
    for (size_t row = 0; row < data->rows; row++)
        own[row] = own[row] == LR_NO_LEVEL ? 0 : (uint32_t)(own[row] * folds / periods.count);
    return LINREG_OK;
}

linreg_status lr_deal_folds(lr_arena *arena, const lr_training *training, size_t folds,
                            lr_folding *folding) {
    const lr_dataset *data = &training->data;
    const lr_design *design = &data->design;
    uint32_t *ids;
    *folding = (lr_folding){training->controls.seed, folds, .rows = data->rows};
    if (!design->index_names[LR_FOLD])
        LR_TRY(check_folds(folds, data->rows, "rows"));
    if (design->index_names[LR_FOLD])
        LR_TRY(deal_ids(arena, data, design->index_columns[LR_FOLD], NULL, folding, &ids));
    else if (design->clusters.count > 0)
        LR_TRY(deal_ids(arena, data, design->clusters.columns[0], "clusters", folding, &ids));
    else if (design->index_names[LR_UNIT])
        LR_TRY(deal_ids(arena, data, design->index_columns[LR_UNIT], "units", folding, &ids));
    else if (design->is_panel)
        LR_TRY(deal_times(arena, data, folds, &ids));
    else
        return LINREG_OK;
    folding->listed = ids;
    return lr_sort_rows(arena, ids, data->rows, folding->folds, true, &folding->sorted);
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
    LR_TRY(check_folds(folds, rows, "rows"));
    for (size_t row = 0; row < rows; row++)
        fold_of_row[row] = fold_of(&(lr_folding){seed, folds, .rows = rows}, row);
    return LINREG_OK;
}

linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data, const lr_folding *folding,
                              lr_folds folds, lr_dataset *subset) {
    const size_t taken = folds.end - folds.first;
    if (folding->listed && taken <= folding->folds / 2 && folds.end <= folding->folds) {
        const size_t *starts = folding->sorted.starts, first = starts[folds.first];
        return lr_dataset_select(arena, data, folding->sorted.order + first,
                                 starts[folds.end] - first, subset);
    }
    const size_t most =
        folding->listed ? folding->rows : lr_divide_up(folding->rows, folding->folds) * taken;
    size_t *rows = lr_take(arena, most, sizeof(size_t)), count = 0;
    LR_TRY(arena->status);
    for (size_t row = 0; folding->listed && row < folding->rows; row++)
        if ((folding->listed[row] + folding->folds - folds.first) % folding->folds < taken)
            rows[count++] = row;
    uint64_t state = folding->seed;
    for (size_t start = 0; !folding->listed && start < folding->rows; start += folding->folds) {
        size_t place = (folds.first + folding->folds - lr_random_below(&state, folding->folds)) %
                       folding->folds;
        for (size_t k = 0; k < taken; k++, place = wrap_place(folding, place + 1))
            if (start + place < folding->rows)
                rows[count++] = start + place;
    }
    return lr_dataset_select(arena, data, rows, count, subset);
}
