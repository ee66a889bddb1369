/* Reading categories without their indicators.

   Of the features of a part that has categories, a row's levels choose one for each product of the
   part's numbers, and the rest are 0. Each such choice is an *entry*: a feature and a value that
   both change from row to row. A row has about as many entries as x has columns. */
#ifndef LR_ENTRIES_H
#define LR_ENTRIES_H

#include "rows/variables.h"

/* A row's *place* in a part is how far its levels move it along the part's features. It is
   LR_NO_PLACE if one of them is a baseline or no level at all. */
#define LR_NO_PLACE UINT32_MAX

bool lr_part_has_levels(const lr_design *design, const lr_design_part *part);

/* The places of `count` rows from `first`. `spoilt` is set for each row that has no level, and then
   this returns false. It allocates nothing. */
bool lr_read_places(const lr_dataset *data, const lr_design_part *part, size_t first, size_t count,
                    uint32_t *places, bool *spoilt);

typedef struct {
    lr_design_part part;
    size_t offset; /* of its feature at place 0, within the part */
    size_t column; /* of `numbers` that has its values, or LINREG_NOWHERE if they are 1 */
    size_t first;  /* the number of the part's first feature among the sparse ones */
} lr_entry;

/* A dataset's features are *sparse* if they belong to entries, and otherwise *dense*. */
typedef struct {
    const lr_dataset *data;
    /* The same rows with the categories left out of every part. Its features are the dense ones
       and the entries' values, so its blocks are narrow. */
    lr_dataset numbers;
    size_t *sources; /* for each of those, the dense feature that it is, or LINREG_NOWHERE */
    size_t dense, sparse;
    size_t count;
    lr_entry *entries; /* those of a part are together */
    size_t *features;  /* each sparse one's number in the design */
    size_t *owners;    /* and its entry */
    /* The features of one entry share no rows. The largest part that has a single entry comes last
       among both the entries and the sparse features. It may have no features. */
    lr_design_part largest;
} lr_entries;

/* Whether a pass over the entries costs less than one over all the features. */
bool lr_suits_entries(const lr_dataset *data);

/* The result borrows the dataset, and from the arena. */
linreg_status lr_entries_init(lr_arena *arena, const lr_dataset *data, lr_entries *entries);

/* Which sparse feature each entry is, in some rows. */
typedef struct {
    uint32_t **lists; /* for each entry; `sparse` stands for none, and is the padding too */
    bool *spoilt;     /* the rows that have no level */
} lr_choices;

/* Room for `capacity` rows. Check the arena's status before using it. */
lr_choices lr_take_choices(lr_arena *arena, const lr_entries *entries, size_t capacity);

/* Reads the choices of `count` rows from `first`. A row whose weight is 0 has none; `weights` may
   be NULL. Returns false if another row is spoilt. Any thread can call it. */
bool lr_read_choices(const lr_entries *entries, size_t first, size_t count, const double *weights,
                     lr_choices choices);

#endif
