/** @file
 * Fitting rows that don't fit in memory, or on one machine.
 *
 * A stream takes rows in chunks and keeps a summary whose size depends on the columns alone. Only
 * one thread at a time may change a stream.
 */
#ifndef LINREG_STREAM_H
#define LINREG_STREAM_H

#include "matrix.h"
#include "status.h"

/** Makes an empty stream for an x of `columns` and a y of `targets`, which may be 0 for those of
 * the formula's left side. Free it with linreg_stream_free().
 *
 * @retval LINREG_ERROR_UNSUPPORTED The options need all the rows at once, as a robust loss, a
 * sandwich, absorbed columns and knots that are to be learnt do. docs/combinations.md lists them.
 */
LINREG_API linreg_status linreg_stream_new(size_t columns, size_t targets,
                                           const linreg_options *options, linreg_stream **stream);

/** Frees a stream. */
LINREG_API void linreg_stream_free(linreg_stream *stream);

/** Adds a chunk of any number of rows. `weights` is one column, or linreg_none().
 *
 * It fails as linreg_fit_weighted() does, and a chunk that is refused leaves the stream as it was.
 * A chunk that has no rows, or none of positive weight, adds nothing.
 */
LINREG_API linreg_status linreg_stream_add(linreg_stream *stream, linreg_matrix x, linreg_matrix y,
                                           linreg_matrix weights);

/** Adds the rows that `from` has seen. The order of merging matters only to rounding.
 *
 * @retval LINREG_ERROR_SHAPE The two differ in a column that is used, their targets, or an option
 * that shapes the model.
 */
LINREG_API linreg_status linreg_stream_merge(linreg_stream *into, const linreg_stream *from);

/** Multiplies the weight of every row so far by a factor from 0 to 1, so that old rows fade. 0
 * empties the stream, and 1 changes nothing. It can be called for ever, with no overflow.
 *
 * With d the product of the factors that came after a row, the model's statistics count
 * (sum d)^2 / sum d^2 rows. Its sigma is still that of a new row of weight 1. A penalty's alpha
 * doesn't decay. Until the stream is emptied, it can't be refined.
 *
 * @retval LINREG_ERROR_ARGUMENT The factor is outside that range, or NaN.
 */
LINREG_API linreg_status linreg_stream_decay(linreg_stream *stream, double factor);

/** The rows of positive weight that a stream has seen. Only a decay by 0 lowers it. */
LINREG_API uint64_t linreg_stream_rows(const linreg_stream *stream);

/** All the rows that linreg_stream_add() has accepted, with those that were skipped or had weight
 * 0, and those of merged streams. No decay lowers it, so after a load it says where the input was.
 *
 * A file of release 1.0 or 1.1 knows only its rows of positive weight and those that were skipped.
 */
LINREG_API uint64_t linreg_stream_offered(const linreg_stream *stream);

/** Gives the model of the rows so far, with all its inference. You can go on adding afterwards.
 *
 * It is about as accurate as ::LINREG_SOLVER_QR on the same rows, until linreg_stream_refine() has
 * made it better. Free it with linreg_model_free().
 */
LINREG_API linreg_status linreg_stream_fit(const linreg_stream *stream, linreg_model **model);

/** Offers a chunk of the rows again, for refinement. Chunks may be cut and ordered in any way.
 *
 *     for (bool converged = false; !converged;) {
 *         for (each chunk)
 *             if (linreg_stream_revisit(stream, x, y, weights))
 *                 return false;
 *         if (linreg_stream_refine(stream, &converged))
 *             return false;
 *     }
 *
 * Adding, merging or decaying rows discards the refinement, and saving a stream leaves it out.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The stream has decayed.
 */
LINREG_API linreg_status linreg_stream_revisit(linreg_stream *stream, linreg_matrix x,
                                               linreg_matrix y, linreg_matrix weights);

/** Ends a pass of linreg_stream_revisit(), and corrects what linreg_stream_fit() gives.
 *
 * `*converged` says that another pass would gain nothing, which for ordinary data is after
 * one. The accuracy guarantee of a fit in memory then holds, within the same limits on the
 * condition number. Refinement never changes the rank. ::LINREG_STAT_DIGITS tells what was reached.
 *
 * @retval LINREG_ERROR_SHAPE The pass did not hold the rows that were added. It is forgotten, so
 * that you can start it again.
 */
LINREG_API linreg_status linreg_stream_refine(linreg_stream *stream, bool *converged);

#endif
