/** @file
 * Which library this is.
 */
#ifndef LINREG_VERSION_H
#define LINREG_VERSION_H

#include "types.h"

#define LINREG_VERSION_MAJOR 1 /**< The number in the soname. */
#define LINREG_VERSION_MINOR 2 /**< Rises when something is added. */
#define LINREG_VERSION_PATCH 0 /**< Rises when something is mended. */

/** The version of these headers, as text. */
#define LINREG_VERSION "1.2.0"

/** The version of the library that is running, such as "1.2.0". */
LINREG_API const char *linreg_version(void);

/** The instruction set in use: "avx512", "avx2", "neon" or "baseline".
 *
 * It is the best that the processor has, unless the environment variable `LINREG_KERNELS` names
 * another that it has. The choice is made once, at first use.
 */
LINREG_API const char *linreg_kernels(void);

#endif
