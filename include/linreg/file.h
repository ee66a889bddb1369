/** @file
 * Saving models and streams, to a path or to memory.
 *
 * The format is the same on every platform, and every later release reads it. A loaded model
 * predicts the same bits, and keeps its names and statistics. No training rows are saved.
 *
 * Saving to a path is atomic: after a failure or a kill, the old file is whole. A path that can't
 * be read or written is ::LINREG_ERROR_IO. Bytes that are truncated, damaged, of another kind or
 * from a newer release are ::LINREG_ERROR_BAD_FILE, and the message says which.
 */
#ifndef LINREG_FILE_H
#define LINREG_FILE_H

#include "status.h"

/** Sets a text of your own that models, streams and their files keep, such as the columns' units.
 * It is copied, and NULL removes it. The library doesn't read it. */
LINREG_API linreg_status linreg_options_set_comment(linreg_options *options, const char *text);

/** That text, borrowed; or NULL if there was none. */
LINREG_API const char *linreg_model_comment(const linreg_model *model);

/** Saves a model to a file. */
LINREG_API linreg_status linreg_model_save(const linreg_model *model, const char *path);

/** Loads a model from a file. Free it with linreg_model_free(). */
LINREG_API linreg_status linreg_model_load(const char *path, linreg_model **model);

/** Writes what linreg_model_save() would into `bytes`.
 *
 * `*needed`, unless `needed` is NULL, gets their number. To learn only that, pass a NULL `bytes`
 * and a `length` of 0.
 *
 * @retval LINREG_ERROR_SHAPE `bytes` is too short.
 */
LINREG_API linreg_status linreg_model_to_bytes(const linreg_model *model, void *bytes,
                                               size_t length, size_t *needed);

/** Reads a model from exactly `length` bytes. Free it with linreg_model_free(). */
LINREG_API linreg_status linreg_model_from_bytes(const void *bytes, size_t length,
                                                 linreg_model **model);

/** Saves a stream to a file, as a checkpoint, with the options that shape its model. */
LINREG_API linreg_status linreg_stream_save(const linreg_stream *stream, const char *path);

/** Loads a stream from a file. Free it with linreg_stream_free().
 *
 * Of the options, only the threads and the progress callback are used, which a file can't hold.
 */
LINREG_API linreg_status linreg_stream_load(const char *path, const linreg_options *options,
                                            linreg_stream **stream);

/** Like linreg_model_to_bytes(), for a stream. Their number doesn't grow with the rows. It does
 * rise once the stream has decayed, and while its powers are taken about an origin. */
LINREG_API linreg_status linreg_stream_to_bytes(const linreg_stream *stream, void *bytes,
                                                size_t length, size_t *needed);

/** Like linreg_stream_load(), from exactly `length` bytes. */
LINREG_API linreg_status linreg_stream_from_bytes(const void *bytes, size_t length,
                                                  const linreg_options *options,
                                                  linreg_stream **stream);

#endif
