/** @file
 * The opaque handles, and what every other header needs.
 */
#ifndef LINREG_TYPES_H
#define LINREG_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** @cond */
#ifdef __cplusplus
#define LINREG_API extern "C" __attribute__((visibility("default")))
#else
#define LINREG_API __attribute__((visibility("default")))
#endif
/** @endcond */

/** A fitted model. It is immutable, so threads can share it. See model.h. */
typedef struct linreg_model linreg_model;

/** How to fit. See options.h. */
typedef struct linreg_options linreg_options;

/** A running summary of rows that are not kept. See stream.h. */
typedef struct linreg_stream linreg_stream;

#endif
