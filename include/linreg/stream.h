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

/** Makes an empty stream for an x of `columns` and a y of `targets`. Free it with
 * linreg_stream_free().
 *
 * @retval LINREG_ERROR_UNSUPPORTED The options name a solver other than ::LINREG_SOLVER_AUTO, or an
 * L1 penalty.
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
 * @retval LINREG_ERROR_SHAPE The two differ in columns, targets, terms, penalty or rank tolerance.
 */
LINREG_API linreg_status linreg_stream_merge(linreg_stream *into, const linreg_stream *from);

/** The rows of positive weight that a stream has seen. */
LINREG_API uint64_t linreg_stream_rows(const linreg_stream *stream);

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
 * Adding or merging rows discards the refinement, and saving a stream leaves it out.
 */
LINREG_API linreg_status linreg_stream_revisit(linreg_stream *stream, linreg_matrix x,
                                               linreg_matrix y, linreg_matrix weights);

/** Ends a pass of linreg_stream_revisit(), and corrects what linreg_stream_fit() gives.
 *
 * `*converged` says that another pass would gain nothing: the model has the digits of an in-memory
 * fit. Ordinary data needs one pass.
 *
 * @retval LINREG_ERROR_SHAPE The pass did not hold the rows that were added. It is forgotten, so
 * that you can start it again.
 */
LINREG_API linreg_status linreg_stream_refine(linreg_stream *stream, bool *converged);

#endif
