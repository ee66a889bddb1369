/* The kernels of many small fits. tiles_sums.h adds up a fit's normal equations, and tiles_loops.c
   solves a *tile* of fits at once, one in each vector lane. All of it is in double-double. */
#ifndef LR_TILES_H
#define LR_TILES_H

#include "kernels/kernels.h"

enum {
    LR_TILE = 16,      /* the fits in a tile */
    LR_MOST_ADDED = 64 /* rows that one call adds up */
};

/* A *shifted row* has four parts of 2 x width values: a packed row less its origin, the low parts
   of that, and with weights both again times the weight. The first two have their values twice
   over, end to end, so that a load from any place gives them rotated. A *strip* is one vector of
   sums: the weighted values from `first`, times the plain ones from `second`. It lies along a
   diagonal of the normal equations that wraps around, so half of the diagonals hold them all. */
typedef struct {
    size_t first, second;
} lr_strip;

/* What all the fits have in common. */
typedef struct {
    size_t features, targets;
    bool intercept, weighted;
    bool lows;             /* the rows have low parts */
    bool powers;           /* so do the features, and each estimate keeps its own */
    bool errors;           /* standard errors are wanted */
    double ridge;          /* the penalty's factor for the scaled weights, or 0 */
    bool ridge_by_weight;  /* it is to be multiplied by a fit's total weight */
    bool standardize;      /* and by a feature's variance */
    double rank_tolerance; /* see linreg/options.h */
    double weight_scale;

    /* A *packed row* is [features targets 1], as `width` values in whole vectors, and then any
       low parts, as many. A *record* of sums is a vector of high parts and one of low parts
       for each strip. */
    size_t width, row_cells, record_cells;
    size_t strip_count;
    const lr_strip *strips;
    const size_t *cells; /* the cell of the tile that each lane of each strip goes to */
} lr_tile_plan;

/* Running sums, for windows that move a row at a time. */
typedef struct {
    size_t count;
    ptrdiff_t direction;          /* 1 or -1, of both the rows and the records */
    const double *from;           /* the sums before the first row */
    const double *const *addends; /* one to add into each record; or NULL */
    double *records;
    double *total; /* gets the sums after the last row, once the records are written */
} lr_scan;

/* A value for each fit of a tile. */
typedef double lr_lanes[LR_TILE];

typedef struct {
    lr_lanes hi, lo;
} lr_lanes_dd;

/* What is known of a column of [1 features targets]. Sums of squares are weighted. */
typedef struct {
    lr_lanes_dd mean;
    lr_lanes_dd total;    /* the squares about the mean, or about 0 without an intercept */
    lr_lanes gross;       /* the squares about the origin, to which rounding errors are in ratio */
    lr_lanes length;      /* the total with the penalty; 0 for a term that is set aside */
    lr_lanes ridge;       /* the penalty */
    lr_lanes reciprocal;  /* of the pivot; 0 for a feature that is set aside or dependent */
    lr_lanes variance;    /* of the coefficient, over sigma^2; NaN if that isn't estimable */
    lr_lanes error_bound; /* of a target: the square of a bound on the error of its fitted values */
                          /* With a basis: */
    lr_lanes squares;     /* about 0 */
    lr_lanes noise;       /* a bound on the squares of what the change of basis rounded off */
} lr_tile_column;

typedef struct {
    /* Given, for each fit: */
    lr_lanes rows;
    const double *origins[LR_TILE]; /* the packed row that its sums are about */
    double *records;
    lr_lanes penalty; /* the ridge's factor */
    /* NULL; or the rows were in another basis, in which each column had lost a regression on the
     * terms before it. This holds those, laid out as the cells, and a column of scratch. A
     * feature's own cell has the least share of its squares that shows it to be independent. */
    lr_lanes_dd *basis;

    /* The upper triangle of the terms' products, by columns, and then for each target its products
          with the terms and with itself. Solving leaves in each column its regression on the terms
          before it, and the residual squares. One more cell takes the lanes that strips waste. */
    lr_lanes_dd *cells;
    lr_tile_column *columns;
    lr_lanes inflation;       /* the sum of variance x gross: about the squared condition number */
    lr_lanes intercept_bound; /* about the most that its variance can be */
    lr_lanes rank;            /* NaN for a fit whose answer can't be vouched for */
} lr_tile;

/* Where a column starts among a tile's cells. */
static inline size_t lr_first_cell(size_t features, size_t column) {
    const size_t terms = 1 + features;
    return column <= terms ? column * (column + 1) / 2
                           : terms * (terms + 1) / 2 + (column - terms) * (terms + 1);
}

/* Where one target's figures go, in the caller's units. Estimates and errors have every term. */
typedef struct {
    lr_lanes *residual; /* the root of the residual squares */
    lr_lanes *r2;
    lr_lanes *estimates, *errors;
    lr_lanes *lows; /* the estimates' low parts; without powers, one for them all */
} lr_tile_figures;

typedef struct {
    size_t lanes;

    /* Packs the padded rows of a block. A value so small that its products could underflow becomes
       NaN. */
    void (*pack)(const lr_tile_plan *plan, lr_mat values, lr_mat low, double *rows);
    /* Gives 0 to each part of an origin that some of these packed rows are far from. */
    void (*trim_origin)(const lr_tile_plan *plan, const double *rows, size_t count, double *origin);
    /* to = from + the sums of packed rows less the origin. `scratch` holds LR_MOST_ADDED + 1
       shifted rows. */
    void (*add_rows)(const lr_tile_plan *plan, const double *from, const double *rows,
                     const double *weights, size_t count, const double *origin, double *scratch,
                     double *to);
    /* The same with a record after each row. */
    void (*scan_rows)(const lr_tile_plan *plan, const lr_scan *scan, const double *rows,
                      const double *weights, const double *origin, double *scratch);
    /* to = a + b */
    void (*add_records)(const lr_tile_plan *plan, const double *a, const double *b, double *to);

    /* The three steps of a tile. After the first, the caller may set more features aside. */
    void (*centre)(const lr_tile_plan *plan, lr_tile *tile);
    void (*eliminate)(const lr_tile_plan *plan, lr_tile *tile);
    void (*conclude)(const lr_tile_plan *plan, lr_tile *tile, size_t target,
                     const lr_tile_figures *figures);
} lr_tile_kernel_set;

LR_DECLARE_KERNELS(lr_tile_kernel_set, lr_tile_kernels)

#endif
