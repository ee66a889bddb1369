/** @file
 * The opaque handles, and what every other header needs.
 */
#ifndef LINREG_TYPES_H
#define LINREG_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** @cond */
/* The static library hides its calls, so that a plugin that embeds it exports none of them. */
#if defined(_WIN32) && defined(LR_BUILDING_SHARED)
#define LR_VISIBLE __declspec(dllexport)
#elif !defined(_WIN32) && defined(__GNUC__) && !defined(LR_BUILDING_STATIC)
#define LR_VISIBLE __attribute__((visibility("default")))
#else
#define LR_VISIBLE
#endif

#ifdef __cplusplus
#define LINREG_API extern "C" LR_VISIBLE
#else
#define LINREG_API LR_VISIBLE
#endif
/** @endcond */

/** A fitted model. It is immutable, so threads can share it. See model.h. */
typedef struct linreg_model linreg_model;

/** How to fit. See options.h. */
typedef struct linreg_options linreg_options;

/** A running summary of rows that are not kept. See stream.h. */
typedef struct linreg_stream linreg_stream;

#endif
