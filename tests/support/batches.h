/* Holding each fit of a batch to linreg_fit_weighted() on its rows. */
#ifndef TESTS_BATCHES_H
#define TESTS_BATCHES_H

#include "check.h"

/* The arguments of linreg_fit_groups(), or if `groups` is NULL of linreg_fit_windows(). */
typedef struct {
    linreg_matrix x, y, weights;
    size_t rows, targets;
    const double *groups;
    const size_t *starts, *ends;
    size_t count;
    const linreg_options *options;
    /* The least share of the largest effect that an estimate's digits are counted in. With 0, each
       has its own 14. The ordinary fit's split among dependent features is good only as a whole. */
    double floor;
    size_t elsewhere; /* how many more rows each fit predicts, beside its own last */
} batch_case;

linreg_batch *batch_of(const batch_case *given);

/* Lists the rows of one fit, absent ones too, and counts them. */
size_t rows_of_fit(const batch_case *given, size_t fit, size_t *rows);

/* Every figure agrees: estimates to 14 digits, predictions to 12, and the rest to 11. */
void assert_batch_agrees(const batch_case *given);

/* How many fits with rows are left to the ordinary fit. */
size_t handed_over(const batch_case *given);

/* One figure of each fit or of each term, for free(). */
double *batch_stats(const linreg_batch *batch, size_t target, linreg_stat stat);
double *batch_term_stats(const linreg_batch *batch, size_t target, linreg_term_stat stat);

#endif
