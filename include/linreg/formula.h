/** @file
 * Calls that take the language of formulas: their names, expressions, and hypotheses.
 */
#ifndef LINREG_FORMULA_H
#define LINREG_FORMULA_H

#include "hypothesis.h"
#include "options.h"

/** What a formula does with a name. These are bits, and a name that is only subtracted has none. */
typedef enum linreg_use {
    LINREG_USE_NUMBER = 1, /**< It is a term as it stands, or is in arithmetic. */
    LINREG_USE_LEVELS = 2, /**< It is taken as ids, or is compared with text. */
    LINREG_USE_TARGET = 4  /**< It is on the left side. */
} linreg_use;

/** Lists the names in the options' formula, each once, and what it does with them. It needs no data
 * and no described columns. Without a formula there are none.
 *
 * A `.` among the terms is listed as the name ".". `pi`, `T` and `F` are listed, since a column of
 * that name would take the constant's place.
 *
 * `uses` gets bits of #linreg_use for each name. Both lists are borrowed, and last until the next
 * such call, or that of linreg_options_features(), on these options.
 */
LINREG_API linreg_status linreg_options_formula_names(linreg_options *options, size_t *count,
                                                      const char *const **names,
                                                      const unsigned **uses);

/** Writes an expression's value for each row of x, such as that of `"log(price)"` or of
 * `"year >= 1985 & region != 'west'"`. It is read as a formula's left side is.
 *
 * A truth value is 0 or 1. A row that has no finite value gets NaN. The options may be NULL, and
 * only their columns and their panel count. `length` is the room in `out`.
 */
LINREG_API linreg_status linreg_evaluate(const char *expression, linreg_matrix x,
                                         const linreg_options *options, double *out, size_t length);

/** Tests linear hypotheses that are written with the terms' names, as linreg_model_test() does:
 * ``"educ = 2 * exper, `region[west]` = 0"``.
 *
 * Commas part the equations, and one with no `=` is set to 0. Each side may add and subtract terms
 * and numbers, and multiply or divide by numbers. A name is as linreg_model_term_name() gives it.
 * It needs backticks unless it is a word, a call such as `log(x)`, or `(Intercept)`.
 *
 * A mistake fails with its place in the text.
 */
LINREG_API linreg_status linreg_model_test_named(const linreg_model *model, size_t target,
                                                 const char *hypotheses, linreg_test *out);

#endif
