/* The one generator of seeded problems. A description gives the shape, the structure and what is to
   be ugly, and the same description always gives the same data. A field left at 0 asks for nothing.

   trial.h, structured.h, panels.h, combined.h and oracle_trial.h are presets of it. */
#ifndef TESTS_GENERATOR_H
#define TESTS_GENERATOR_H

#include <linreg.h>

enum {
    MOST_ID_COLUMNS = 4
};

typedef enum {
    CELLS_NORMAL,
    CELLS_CAUCHY,      /* and so is the noise */
    CELLS_COUNTS,      /* column j is Poisson with mean 3 / (j + 1)^0.9; some may be all 0 */
    CELLS_RARE_LEVELS, /* a normal column, then indicators of levels; the last has the odd row */
    CELLS_TRENDS       /* a timestamp in seconds, a year, then random walks with a drift */
} cell_kind;

typedef enum {
    ROWS_SHUFFLED,
    ROWS_SORTED,   /* the strongest direction rises with the row */
    ROWS_SHIFTING, /* the means jump part of the way through */
    ROWS_OUTLIERS, /* a few rows are far out, the first among them */
    ROW_PATTERNS
} row_pattern;

typedef enum {
    IDS_RANDOM,
    IDS_BALANCED,     /* column k goes round its levels, k + 1 rows at a time */
    IDS_NESTED,       /* each level of the first column lies within one of the second */
    IDS_DISCONNECTED, /* odd levels of the first column meet only odd levels of the second */
    ID_PATTERNS
} id_pattern;

typedef enum {
    ZERO_WEIGHTS_NONE,
    ZERO_WEIGHTS_REGULAR, /* every seventh row, but never the odd row */
    ZERO_WEIGHTS_POISONED /* single rows and a long run, which hold NaN and infinity */
} zero_weight_pattern;

/* Each column is moved by up to `offset`, then multiplied by 10^-decades to 10^decades. */
typedef struct {
    double offset, decades;
} column_units;

typedef struct {
    uint64_t seed;

    /* x has the numbers, and then a column of ids, from 0, for each count of levels. */
    size_t rows, numbers, targets;
    size_t levels[MOST_ID_COLUMNS];

    /* The numbers. The k-th also moves with the k-th column of ids. */
    cell_kind cells;
    double mean, spread, correlation; /* of normal cells; a spread of 0 means 1 */
    double sparsity;                  /* the share of them that are 0 */
    double condition;                 /* roughly, and no scaling of the columns undoes it */
    row_pattern order;
    double grid; /* they are rounded to its multiples, which makes ties */

    /* The ids. */
    id_pattern ids;
    size_t empty_levels; /* the first column's first levels have no rows */
    size_t lone_levels;  /* its last levels have one row each, the last rows */

    /* y is intercept + numbers . coefficients + an effect of each id + noise. With no noise, no ids
       and whole numbers, it is exact. */
    double intercept, noise;
    const double *coefficients; /* each target's; or NULL for small whole ones, two in three 0 */
    double target_grid;
    bool sentinel; /* the odd row has 999999 in its first five numbers and in y */
    column_units x_units, y_units;

    /* There are weights if the least is positive. */
    double least_weight, weight_decades;
    zero_weight_pattern zero_weights;
    size_t least_present; /* of the rows, under ZERO_WEIGHTS_POISONED */

    double missing; /* the share of the cells of x, y and the weights that are NaN */
} data_description;

/* The arrays are row-major, from malloc(), and free to change. */
typedef struct {
    size_t rows, cols, targets;
    double *x, *y;
    double *weights;      /* or NULL */
    double *coefficients; /* each target's, for the numbers in their units and y before its own */
    size_t odd_row;
} generated;

generated generate(data_description description);
void generated_free(generated *data);

/* Makes y afresh from the x that `data` now has, by the description's own coefficients. */
void generate_targets(data_description description, const generated *data);

linreg_matrix generated_x(const generated *data);
linreg_matrix generated_y(const generated *data);
linreg_matrix generated_weights(const generated *data);

/* calloc() that never returns NULL. */
void *zeroed_array(size_t count, size_t size);

#endif
