#include "rows/sort.h"

#include "rows/shares.h"

enum {
    LEAST_RADIX = 64 /* fewer items are sorted by insertion */
};

/* Each thread has a share of the rows, and its own count of each group. The counts then become the
   places at which it lists its rows, after those of the shares before it. */
typedef struct {
    const uint32_t *ids;
    size_t groups, *counts, *order;
    bool unsorted[LR_MOST_WORKERS];
} sorting;

static size_t *counts_of(const sorting *job, size_t share) {
    return job->counts + share * (job->groups + 16); /* which keeps their cache lines apart */
}

static void count_step(void *context, size_t share, size_t first, size_t count) {
    sorting *job = context;
    const uint32_t *ids = job->ids;
    const size_t groups = job->groups, end = first + count;
    size_t *counts = counts_of(job, share);
    unsigned falls = 0;
    for (size_t row = lr_max(first, 1); row < end; row++)
        falls |= ids[row] < ids[row - 1];
    if (falls && !job->unsorted[share])
        job->unsorted[share] = true;
    /* In sorted rows each count would wait for the one before, so the ids' runs are counted. */
    for (size_t row = first, next = row + 1; row < end; row = next++) {
        while (!falls && next < end && ids[next] == ids[row])
            next++;
        counts[lr_min(ids[row], groups)] += next - row;
    }
}

/* The places of a step are fetched into the cache together. */
static void list_step(void *context, size_t share, size_t first, size_t count) {
    const sorting *job = context;
    const size_t groups = job->groups;
    size_t *counts = counts_of(job, share), places[LR_STEP];
    for (size_t i = 0; i < count; i++) {
        places[i] = counts[lr_min(job->ids[first + i], groups)]++;
        __builtin_prefetch(job->order + places[i], 1);
    }
    for (size_t i = 0; i < count; i++)
        job->order[places[i]] = first + i;
}

linreg_status lr_sort_rows(lr_arena *arena, const uint32_t *ids, size_t rows, size_t groups,
                           bool always_list, lr_sorted_rows *sorted) {
    const size_t shares = lr_count_shares(arena, rows, 2 * groups);
    LR_ARENA(scratch);
    sorting job = {ids, groups,
                   .counts = lr_take_zeros(scratch, groups + 16, shares * sizeof(size_t))};
    *sorted = (lr_sorted_rows){lr_take(arena, groups + 2, sizeof(size_t)), NULL};
    LR_TRY(scratch->status);
    LR_TRY(arena->status);
    LR_TRY(lr_pass_shares(arena, rows, 1, shares, count_step, &job));
    size_t place = 0;
    for (size_t group = 0; group <= groups; group++) {
        sorted->starts[group] = place;
        for (size_t share = 0; share < shares; share++) {
            const size_t count = counts_of(&job, share)[group];
            counts_of(&job, share)[group] = place;
            place += count;
        }
    }
    sorted->starts[groups + 1] = rows;
    if (!always_list && !memchr(job.unsorted, true, shares))
        return LINREG_OK;
    sorted->order = job.order = lr_take(arena, rows, sizeof(size_t));
    LR_TRY(arena->status);
    return lr_pass_shares(arena, rows, 1, shares, list_step, &job);
}

/* From the lowest byte up, leaving out the bytes that all keys share. */
linreg_status lr_sort_items(lr_arena *arena, lr_item *items, lr_item *spare, size_t count) {
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++) {
        const lr_item next = items[i];
        size_t at = i;
        differing |= next.key ^ items->key;
        for (; count < LEAST_RADIX && at > 0 && items[at - 1].key > next.key; at--)
            items[at] = items[at - 1];
        items[at] = next;
    }
    lr_item *from = items, *to = spare;
    for (unsigned shift = 0; count >= LEAST_RADIX && shift < 64; shift += 8) {
        if ((differing >> shift & 255) == 0)
            continue;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].key >> shift & 255) + 1]++;
        for (size_t byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[from[i].key >> shift & 255]++] = from[i];
        to = from;
        from = from == items ? spare : items;
        LR_TRY(lr_progress(arena, 10 * (double)count));
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    return LINREG_OK;
}
