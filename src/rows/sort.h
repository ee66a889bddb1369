/* Stable sorts, whose cost grows only with the count. They use the arena's run, if it has one. */
#ifndef LR_SORT_H
#define LR_SORT_H

#include "base/parallel.h"

/* Group g has the places from starts[g] up to starts[g + 1]. After the last group come the rows
   that are in none, such as those of LR_NO_LEVEL, so there are two more starts than groups. */
typedef struct {
    size_t *starts;
    size_t *order; /* the row at each place; or NULL, if each row is at its own */
} lr_sorted_rows;

/* Sorts rows by their ids, with a counting sort. Rows that are in order already are listed only if
   `always_list`. The result borrows from the arena. */
linreg_status lr_sort_rows(lr_arena *arena, const uint32_t *ids, size_t rows, size_t groups,
                           bool always_list, lr_sorted_rows *sorted);

typedef struct {
    uint64_t key;
    size_t number;
} lr_item;

/* Sorts items by their keys, with a radix sort. `spare` is room for as many. */
linreg_status lr_sort_items(lr_arena *arena, lr_item *items, lr_item *spare, size_t count);

#endif
