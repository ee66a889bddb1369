/* One small regression that can be posed with any set of the library's features, and the same one
   written out plainly: a clean matrix of doubles, with every feature and indicator as a column. */
#ifndef TESTS_COMBINED_H
#define TESTS_COMBINED_H

#include "check.h"

/* A set has at most one feature from each line. */
/* clang-format off */
enum {
    WEIGHTS,
    TARGETS,
    FLOAT32, SPARSE, TYPED, ARROW,
    MISSING,
    ATTRIBUTES, FORMULA, FOUND_LEVELS,
    ABSORBED, NO_INTERCEPT,
    RIDGE, STANDARDIZED_RIDGE, LASSO,
    QR, SVD, DESCENT,
    NO_COVARIANCE, KNOWN_VARIANCES, HC0, HC1, HC2, HC3, CLUSTERS, NEWEY_WEST,
    BOUNDS,
    EQUALITY,
    HUBER, BISQUARE, QUANTILE,
    FILES,
    STREAM, DECAY, GROUPS, WINDOWS, FOLDS, PATH, LEAVE_ONE_OUT, ALPHAS, KNOWN_COEFFICIENTS,
    FEATURE_COUNT
};
/* clang-format on */

typedef uint64_t feature_set;

#define ONLY(feature) ((feature_set)1 << (feature))
#define FROM_TO(first, last) (2 * ONLY(last) - ONLY(first))

enum {
    ROWS = 48,
    MOST_TERMS = 12,
    MOST_TARGETS = 2
};

typedef struct {
    feature_set uses;
    size_t columns, targets;
    size_t features; /* without the absorbed indicators, which are written out after them */
    linreg_matrix x, y, weights;
    linreg_options *options;
} posed;

static inline bool has(const posed *p, int feature) {
    return p->uses & ONLY(feature);
}

/* The views last until the next call. The caller frees the options. */
posed pose(feature_set uses);

/* The alpha of the set's penalty. Its options have 0 instead, for the calls that choose one. */
double posed_alpha(const posed *p);

/* Every row, as the library is to understand it. */
typedef struct {
    size_t columns;
    double x[ROWS * MOST_TERMS], y[ROWS * MOST_TARGETS];
    double weights[ROWS]; /* 0 for a row with a missing cell */
} written_out;

written_out write_out(const posed *p);

/* The rows of positive weight alone, with the set's options. The caller frees those. */
posed pose_plainly(const posed *p, const written_out *all, double alpha, written_out *room);

linreg_model *fit_plainly(const posed *p, const written_out *all, double alpha);

#endif
