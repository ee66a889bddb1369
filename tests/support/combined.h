/* One small regression that can be posed with any set of the library's features, and the same one
   written out plainly: a clean matrix of doubles, with every feature and indicator as a column. */
#ifndef TESTS_COMBINED_H
#define TESTS_COMBINED_H

#include "check.h"
#include "refusals.h"

/* A set has at most one feature from each line. */
/* clang-format off */
enum {
    WEIGHTS,
    TARGETS,
    FLOAT32, SPARSE, TYPED, ARROW,
    MISSING,
    ATTRIBUTES, FORMULA, FOUND_LEVELS,
    ABSORBED, TWO_ABSORBED, ABSORBED_SLOPES, NO_INTERCEPT,
    LAGGED,
    INSTRUMENTS,
    RIDGE, STANDARDIZED_RIDGE, LASSO, ELASTIC_NET, /* which is standardised too */
    PENALTY_FACTORS,
    QR, SVD, DESCENT,
    NO_COVARIANCE, KNOWN_VARIANCES, HC0, HC1, HC2, HC3, CLUSTERS, NEWEY_WEST, DRISCOLL_KRAAY,
        JACKKNIFE, PANEL_NEWEY_WEST,
    BOUNDS,
    EQUALITY,
    RANK_TOLERANCE,
    HUBER, BISQUARE, QUANTILE,
    FILES,
    STREAM, DECAY, GROUPS, WINDOWS, ROLLING, PATH, FOLDS, FOLDS_OF_ALPHAS, LEAVE_ONE_OUT, ALPHAS,
        KNOWN_COEFFICIENTS,
    FEATURE_COUNT
};
/* The columns that a set may use. Those after the mass are whole numbers. The price is endogenous,
   and the tax and the cost are its instruments. */
enum { SIZE, MASS, KIND, FIRM, REGION, YEAR, AGE, UNIT, TIME, PRICE, TAX, COST, VARIABLES };
/* clang-format on */

typedef uint64_t feature_set;

#define ONLY(feature) ((feature_set)1 << (feature))
#define FROM_TO(first, last) (2 * ONLY(last) - ONLY(first))

enum {
    ROWS = 80,
    MOST_TERMS = 24,
    MOST_TARGETS = 2,
    LAGS = 3
};

/* The first feature's upper bound and the equality are far from what the data says. */
static const double posed_bound = -2, posed_factors[MOST_TERMS] = {1, 2}, posed_value = 7;
static const double posed_quantile = 0.3719;

/* Feature j has factor j % 3, if the set has penalty factors. */
static const double posed_penalty_factors[] = {2, 0.5, 0};

typedef struct {
    feature_set uses;
    lr_abilities abilities; /* the same, as the library's table knows them */
    size_t columns, targets;
    size_t features, indicators; /* the latter are those of the absorbed levels */
    linreg_matrix x, y, weights;
    linreg_options *options;
    const double *spreads; /* NULL, or those that standardise the features, whatever the rows */
} posed;

static inline bool has(const posed *p, int feature) {
    return p->uses & ONLY(feature);
}

static inline bool absorbs(const posed *p) {
    return p->uses & FROM_TO(ABSORBED, ABSORBED_SLOPES);
}

static inline bool has_clusters(const posed *p) {
    return has(p, CLUSTERS) || has(p, JACKKNIFE);
}

static inline bool has_panel_errors(const posed *p) {
    return has(p, DRISCOLL_KRAAY) || has(p, PANEL_NEWEY_WEST);
}

static inline bool has_panel(const posed *p) {
    return has(p, LAGGED) || has_panel_errors(p);
}

static inline bool has_penalty(const posed *p) {
    return p->uses & FROM_TO(RIDGE, ELASTIC_NET);
}

static inline bool iterates(const posed *p) {
    return p->uses & (FROM_TO(LASSO, ELASTIC_NET) | ONLY(DESCENT) | FROM_TO(HUBER, BISQUARE));
}

static inline double posed_l1_ratio(const posed *p) {
    return has(p, LASSO) ? 1 : has(p, ELASTIC_NET) ? 0.5 : 0;
}

/* The alpha of the set's penalty. Its options have 0 instead, for the calls that choose one. */
static inline double posed_alpha(const posed *p) {
    return posed_l1_ratio(p) > 0 ? 0.05 : 2;
}

const char *feature_name(int feature);

/* The set with a feature in place of any other from its line. */
feature_set with_feature(feature_set uses, int feature);

lr_abilities abilities_of(feature_set uses);

/* The views last until the next call. The caller frees the options. */
posed pose(feature_set uses);

/* Rows as the library is to understand them. x has the features, then the indicators, and then the
   other columns that pose_plainly() needs. */
typedef struct {
    size_t rows, columns;
    size_t column_of[VARIABLES]; /* each of those others */
    double x[ROWS * MOST_TERMS], y[ROWS * MOST_TARGETS];
    double weights[ROWS]; /* 0 for a row with a missing cell or lag */
} written_out;

static inline linreg_matrix written_x(const written_out *data) {
    return linreg_row_major(data->x, data->rows, data->columns);
}

static inline double written_cell(const written_out *data, size_t row, size_t variable) {
    return data->x[row * data->columns + data->column_of[variable]];
}

written_out write_out(const posed *p);

/* The rows of positive weight alone, which go into `present`, with the set's options. The caller
   frees those. A penalty would reach the indicators, and instruments would reorder them, so with
   either the levels are still absorbed. */
posed pose_plainly(const posed *p, const written_out *all, double alpha, written_out *present);

#endif
