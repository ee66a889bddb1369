/* From a level's text to a cell of x. */
#ifndef HELPERS_LEVELS_H
#define HELPERS_LEVELS_H

#include <linreg.h>
#include <math.h>
#include <stdlib.h>

/* The double that stands for a level: its position, or the id itself if the fit found its levels
   among numbers. It is NaN if there is no such level, or if a double can't tell it from the next.
 */
static inline double level_value(const linreg_model *model, size_t column, const char *text) {
    size_t level;
    const linreg_status status = linreg_model_find_level(model, column, text, &level);
    const double value = status == LINREG_OK            ? (double)level
                         : status == LINREG_ERROR_LIMIT ? strtod(text, NULL) /* as -5 or 0.5 is */
                                                        : NAN;
    return fabs(value) < 0x1p53 ? value : NAN;
}

#endif
