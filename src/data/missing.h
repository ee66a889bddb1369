/* Finding the rows that have a missing cell. Nothing is stored for them: each read looks again. */
#ifndef LR_MISSING_H
#define LR_MISSING_H

#include "data/dataset.h"

/* Writes the caller's weights times `scale`, or with none just `scale`. */
void lr_read_given_weights(const lr_dataset *data, size_t first, size_t count, double scale,
                           double *weights);

/* Sets marks[i] to NaN if row first + i has a missing cell in y, or in a column in use. */
void lr_mark_missing(const lr_dataset *data, size_t first, size_t count, double *marks);

#endif
