/** @file
 * How a call fails, and how to learn why.
 */
#ifndef LINREG_STATUS_H
#define LINREG_STATUS_H

#include "types.h"

/** What became of a call. Later releases may add values: treat any but 0 as a failure. */
typedef enum linreg_status {
    LINREG_OK = 0,                /**< It worked. */
    LINREG_ERROR_ARGUMENT = 1,    /**< A NULL, an empty matrix, or a value out of its range. */
    LINREG_ERROR_SHAPE = 2,       /**< Sizes that don't match, or an output that is too short. */
    LINREG_ERROR_NOT_FINITE = 3,  /**< A NaN or an infinity in the data. */
    LINREG_ERROR_LIMIT = 4,       /**< A size past a stated limit, or a result past a double's. */
    LINREG_ERROR_MEMORY = 5,      /**< An allocation failed. */
    LINREG_ERROR_DEPENDENT = 6,   /**< Columns are dependent where they must not be. */
    LINREG_ERROR_UNDEFINED = 7,   /**< The figure has no value for this data. */
    LINREG_ERROR_UNSUPPORTED = 8, /**< Features that don't go together. */
    LINREG_ERROR_DIVERGED = 9,    /**< An iteration moved away from the answer. */
    LINREG_ERROR_CANCELLED = 10,  /**< The progress callback asked to stop. */
    LINREG_ERROR_IO = 11,         /**< A file could not be read or written. */
    LINREG_ERROR_BAD_FILE = 12    /**< Saved bytes are truncated, damaged, foreign or too new. */
} linreg_status;

/** The row or column of a failure that has none. */
#define LINREG_NOWHERE SIZE_MAX

/** This thread's last failure as a sentence, such as "x[41, 3] is infinite", or "" before any.
 *
 * The text is borrowed, and changes at this thread's next failure. Its wording is not part of the
 * ABI.
 */
LINREG_API const char *linreg_last_error(void);

/** The row that this thread's last failure names, or ::LINREG_NOWHERE.
 *
 * It counts the rows of your array, not those of a selection from it.
 */
LINREG_API size_t linreg_last_error_row(void);

/** The column that this thread's last failure names, or ::LINREG_NOWHERE.
 *
 * The message says of which matrix: x, y or the weights.
 */
LINREG_API size_t linreg_last_error_column(void);

#endif
