/* A least-squares fit done again in double-double, for its rows' residuals and leverages and for
   the bread. It serves data whose outliers leave no digits in double, and data with many levels of
   categories, where a row costs by its entries and not by the features. */
#ifndef LR_HAT_H
#define LR_HAT_H

#include "infer/dependence.h"

/* Such a fit is called a *hat*, after the matrix whose diagonal holds the leverages. */
typedef struct lr_hat lr_hat;

/* Whether a sample can have one, and whether it then reads the rows by their entries. */
bool lr_can_have_hat(const lr_sample *sample);
bool lr_goes_by_entries(const lr_sample *sample);

/* Whether that is faster than a pass in double, which multiplies each row by a square matrix, or
 * adds the rows up in so many clusters, or does neither. */
bool lr_hat_is_faster(const lr_sample *sample, bool with_matrix, size_t clusters);

/* Makes one pass over the sample, which it borrows. It borrows from the arena too. */
linreg_status lr_hat_new(lr_arena *arena, const lr_sample *sample, bool with_leverages,
                         lr_hat **hat);

/* Selects a row for the next three calls, and returns its share of the weight. Rows are read a
   block at a time, so take them in order. */
double lr_hat_select(lr_hat *hat, size_t row);

double lr_hat_residual(const lr_hat *hat, size_t target);

/* `*complement` gets 1 less the leverage, or exactly 0 if that can't be told from 0. */
double lr_hat_leverage(const lr_hat *hat, double *complement);

/* Writes the bread times the row's point into a matrix of one row, as lr_apply_bread() would. */
void lr_hat_apply_bread(const lr_hat *hat, lr_mat out);

/* Makes a pass for the sum of share * residual^2 of the only target, in a fit without one row,
   whose complement must not be 0. */
linreg_status lr_hat_mean_square(lr_arena *arena, lr_hat *hat, size_t without, double *sum);

/* Writes the roots of a meat that has no lags, with at least half the digits of double-double:
   `with_bread` applied to them, or else as lr_whiten_sums() takes them. `multipliers` are those of
   lr_find_roots(), and `lone_row` is that of a pass. */
linreg_status lr_hat_roots(lr_arena *arena, lr_hat *hat, const lr_dependence *dependence,
                           const double *multipliers, bool with_bread, lr_mat roots,
                           size_t *lone_row);

#endif
