/** @file
 * liblinreg: linear regression for C. This is the one header to include.
 *
 * The model is y = b + w.x, with intercept b and coefficients w. To fit one and predict with it:
 *
 *     linreg_model *model;
 *     if (linreg_fit(linreg_row_major(x, rows, cols), linreg_vector(y, rows), NULL, &model) ||
 *         linreg_predict(model, linreg_row_major(new_x, 1, cols), &prediction, 1))
 *         fprintf(stderr, "%s\n", linreg_last_error());
 *     linreg_model_free(model);
 *
 * These rules hold for every call:
 *
 * - A call that can fail returns a ::linreg_status, and linreg_last_error() says why. After a
 *   failure an out-handle is NULL and every object is as it was. A getter with no status answers a
 *   bad argument with NULL, NaN or 0.
 * - A handle that comes through an out-pointer is yours to free. A returned pointer is borrowed,
 *   and lives as long as the object that gave it. Freeing NULL does nothing.
 * - An output array comes with its `length` in elements, which may be more than is needed. It
 *   must not overlap the input.
 * - The library never prints, aborts or changes process-wide state, and neither writes to its input
 *   nor keeps it. Only linreg_table_read() takes over what it is given.
 * - Threads can share any object that they pass as const.
 * - Rows, columns, targets and levels are numbered from 0.
 */
#ifndef LINREG_H
#define LINREG_H

#include "linreg/batch.h"
#include "linreg/constraints.h"
#include "linreg/covariance.h"
#include "linreg/diagnostics.h"
#include "linreg/effects.h"
#include "linreg/file.h"
#include "linreg/fit.h"
#include "linreg/formula.h"
#include "linreg/hypothesis.h"
#include "linreg/inference.h"
#include "linreg/instruments.h"
#include "linreg/loss.h"
#include "linreg/matrix.h"
#include "linreg/model.h"
#include "linreg/options.h"
#include "linreg/path.h"
#include "linreg/score.h"
#include "linreg/status.h"
#include "linreg/stream.h"
#include "linreg/table.h"
#include "linreg/validation.h"
#include "linreg/version.h"

#endif
