/* The kernels of many small fits. tiles_sums.h adds up a fit's normal equations, and tiles_loops.c
   solves a *tile* of fits at once, one in each vector lane. All of it is in double-double.

   A fit's *columns* are [1 features targets], and its *cells* hold their products: the upper
   triangle of the terms', by columns, and then for each target those with the terms and with
   itself. A *record* has the high parts of a fit's cells, and then the low parts.

   A *basis* is laid out as the cells are. For each column it has a regression on the terms before
   it, and in that basis the column is replaced by its residual. */
#ifndef LR_TILES_H
#define LR_TILES_H

#include "kernels/kernels.h"

enum {
    LR_TILE = 16,      /* the fits in a tile */
    LR_MOST_ADDED = 64 /* rows that one call adds up */
};

/* Where a column starts among the cells. */
static inline size_t lr_first_cell(size_t features, size_t column) {
    const size_t terms = 1 + features;
    return column <= terms ? column * (column + 1) / 2
                           : terms * (terms + 1) / 2 + (column - terms) * (terms + 1);
}

/* The figures that a batch keeps for each target of each fit, in the caller's units. */
enum {
    LR_FIGURE_ROWS,
    LR_FIGURE_RANK,
    LR_FIGURE_RESIDUAL, /* the root of the residual squares */
    LR_FIGURE_R2,
    LR_FIGURE_ESTIMATES /* one a term, even where the rows don't determine it, for prediction */
};

/* Where the other figures are. Those that a batch has no use for are at 0. */
typedef struct {
    size_t lows;              /* of the estimates; without powers, one for their sum at the means */
    size_t errors;            /* negated for a term that has no t */
    size_t means, deviations; /* of each feature, which show the cells that had no rows */
    size_t sigma, df_tests, iterations; /* where tiles don't apply */
    size_t states; /* the last: a byte for the linreg_term_state of each term */
    size_t count;  /* at least LR_PAD */
} lr_figure_places;

/* Each cell adds up the products of two *factors*. Those are the columns less an origin; with
   weights, the same again times the weights; any decays; and for fourth moments, each cell's own
   product. */
typedef struct {
    uint32_t left, right;
} lr_factor_pair;

/* What all the fits have in common. */
typedef struct {
    size_t features, targets;
    const size_t *numbers; /* of those targets, among the figures of a fit */
    size_t products;       /* the cells of the normal equations */
    size_t cells;          /* with the fourth moments after those, and padded */
    size_t factors;
    const lr_factor_pair *pairs; /* one for each cell */
    bool weighted;
    bool decayed;      /* the last two cells have the sums of the decays, and of their squares */
    double decay_rate; /* half-lives in a unit of time */
    double least_value, least_weight; /* anything less, but for a value of 0, becomes NaN */

    /* For HC0 and HC1 without the rows: the fourth moments of each target with the terms. The
       square table has the one that two of the first target's cells multiply out to. */
    size_t moments;
    const uint32_t *moment_of; /* or NULL */
    bool hc1;

    bool intercept;
    bool powers;           /* the features have low parts, and each estimate keeps its own */
    double ridge;          /* the penalty's factor for the scaled weights, or 0 */
    bool ridge_by_weight;  /* it is to be multiplied by a fit's total weight */
    bool standardize;      /* and by a feature's variance */
    double rank_tolerance; /* see linreg/options.h */
    double weight_scale;
    lr_figure_places at;
} lr_tile_plan;

/* Rows of [features targets]. Each array can be read for LR_PAD values past its end. */
typedef struct {
    lr_mat high, low;      /* only the first low.cols columns have low parts */
    const double *weights; /* or NULL */
    size_t first, count;   /* those to be added: from 1 to LR_MOST_ADDED */
    const double *times;   /* with decays, of those rows */
    double now;            /* the time at which a decay is 1 */
    const lr_dd *origin;
    lr_ahead *ahead;
    void *scratch; /* of lr_scratch_size() */
} lr_tile_rows;

static inline size_t lr_scratch_size(const lr_tile_plan *plan, bool for_groups) {
    return plan->factors * (LR_PAD + (for_groups ? LR_PAD : 1) * (size_t)2 * LR_MOST_ADDED) *
           sizeof(double);
}

typedef struct {
    size_t count;
    /* Given, for each fit: */
    double *records;
    const double *suffixes[LR_TILE];        /* NULL, or a record to be added to that */
    double rows[LR_TILE], penalty[LR_TILE]; /* the latter is the ridge's factor */
    lr_dd *origins[LR_TILE];
    /* NULL, or the basis that the rows were in. A feature's own cell has the least share of its
       squares that shows it to be independent. */
    lr_dd *bases[LR_TILE];

    /* Where its figures go, or NULL. It becomes NULL if they can't be vouched for. */
    double *figures[LR_TILE];

    double decays[2][LR_TILE]; /* after centring: their sums, and those of their squares */
    void *room;                /* the kernels' own */
} lr_tile;

typedef struct {
    /* Rewrites all the rows in a basis. Their low parts go to `low`. */
    void (*change_basis)(const lr_tile_plan *plan, const lr_dd *basis, lr_tile_rows *rows,
                         lr_mat low);

    /* Adds rows to a record. */
    void (*add_rows)(const lr_tile_plan *plan, const lr_tile_rows *rows, double *sums);
    /* The same one at a time, and after the i-th it copies the sums to records[i]. */
    void (*scan_rows)(const lr_tile_plan *plan, const lr_tile_rows *rows, bool backwards,
                      double *sums, double *const *records);
    /* Writes the records and the origins of a tile whose fits have up to LR_MOST_ADDED rows, from
       `firsts`, with no weights or low parts. It reads that many rows from each of LR_TILE. */
    void (*add_groups)(const lr_tile_plan *plan, const lr_tile_rows *rows, const size_t *firsts,
                       lr_tile *tile);

    /* The bytes of a tile's room, and the two steps of solving it. */
    size_t (*room)(const lr_tile_plan *plan);
    void (*centre)(const lr_tile_plan *plan, lr_tile *tile);
    void (*solve)(const lr_tile_plan *plan, lr_tile *tile, bool with_figures);

    /* After the first step: a feature's mean in one fit, and treating it as a constant there. */
    lr_dd (*mean)(lr_tile *tile, size_t lane, size_t feature);
    void (*set_aside)(lr_tile *tile, size_t lane, size_t feature);
    /* After the second: the basis in which a fit's columns are orthogonal. A term's own cell has
       the reciprocal of its squares there, or 0 if it takes no part. */
    void (*find_basis)(lr_tile *tile, size_t lane, lr_dd *basis);
} lr_tile_kernel_set;

LR_DECLARE_KERNELS(lr_tile_kernel_set, lr_tile_kernels)

#endif
