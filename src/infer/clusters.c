#include "infer/clusters.h"

#include "rows/variables.h"

/* Gives the absent rows the last id, and counts the other ids that have rows. */
static linreg_status count_clusters(lr_arena *arena, size_t rows, const lr_grouping *grouping,
                                    size_t *seen) {
    bool *used = lr_take_zeros(arena, grouping->count, sizeof *used);
    LR_TRY(arena->status);
    const uint32_t spare = (uint32_t)grouping->count - 1;
    uint32_t *ids = grouping->ids;
    for (size_t row = 0; row < rows; row++) {
        if (ids[row] == LR_NO_LEVEL)
            ids[row] = spare;
        used[ids[row]] = true;
    }
    *seen = 0;
    for (size_t level = 0; level < spare; level++)
        *seen += used[level];
    return LINREG_OK;
}

/* Numbers the pairs of ids that occur. It visits the rows of one first id at a time, along a linked
   list, and a second id is new there if its last number came before that list began. */
static linreg_status pair_up(lr_arena *arena, size_t rows, const lr_grouping *first,
                             const lr_grouping *second, lr_grouping *pairs) {
    if (rows >= UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT, "two columns of clusters take fewer than 2^32 - 1 rows");
    uint32_t *links = lr_take(arena, rows, sizeof *links); /* from 1, as are the next two */
    uint32_t *heads = lr_take_zeros(arena, first->count, sizeof *heads);
    uint32_t *numbers = lr_take_zeros(arena, second->count, sizeof *numbers), count = 0;
    LR_TRY(arena->status);
    for (uint32_t row = 0; row < rows; row++) {
        links[row] = heads[first->ids[row]];
        heads[first->ids[row]] = row + 1;
    }
    for (size_t id = 0; id < first->count; id++) {
        const uint32_t before = count;
        for (uint32_t next = heads[id]; next > 0;) {
            const uint32_t row = next - 1, other = second->ids[row];
            if (numbers[other] <= before)
                numbers[other] = ++count;
            next = links[row];
            links[row] = numbers[other] - 1;
        }
    }
    *pairs = (lr_grouping){links, count};
    return LINREG_OK;
}

linreg_status lr_find_clusters(lr_arena *arena, const lr_dataset *data, uint32_t *const *ids,
                               lr_clusters *clusters) {
    const lr_column_list *columns = &data->design.clusters;
    lr_grouping *groupings = clusters->groupings;
    *clusters = (lr_clusters){.count = columns->count};
    for (size_t k = 0; k < columns->count; k++) {
        size_t seen;
        groupings[k] = (lr_grouping){ids[k], 1 + lr_levels_of(&data->design, columns->columns[k])};
        LR_TRY(count_clusters(arena, data->rows, &groupings[k], &seen));
        clusters->fewest = k == 0 ? seen : lr_min(clusters->fewest, seen);
    }
    if (columns->count < 2)
        return LINREG_OK;
    return pair_up(arena, data->rows, &groupings[0], &groupings[1], &groupings[clusters->count++]);
}
