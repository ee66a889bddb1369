#include "terms/origins.h"

/* Notes the features of a part that holds powers of the column. False if it spoils the polynomial.
 */
static bool add_powers(const lr_design *design, const lr_design_part *part,
                       lr_polynomial *polynomial, size_t *count) {
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        if (variable.column != polynomial->column || variable.coding != LR_POWERS)
            continue;
        if (part->order > 1)
            return false;
        for (size_t k = 0; k < variable.count; k++) {
            const size_t power = variable.first + k;
            if (power > LR_MOST_DEGREE || polynomial->features[power] != SIZE_MAX)
                return false;
            polynomial->features[power] = part->first + k;
            polynomial->degree = lr_max(polynomial->degree, power);
        }
        *count += variable.count;
    }
    return true;
}

static bool gather_powers(const lr_design *design, lr_polynomial *polynomial) {
    size_t count = 0;
    polynomial->degree = 0;
    memset(polynomial->features, 0xff, sizeof polynomial->features);
    if (!design->table)
        return add_powers(design, &polynomial->cursor, polynomial, &count);
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        if (!add_powers(design, &part, polynomial, &count))
            return false;
    return count == polynomial->degree;
}

/* Each polynomial is found by its square. */
bool lr_next_polynomial(const lr_design *design, lr_polynomial *polynomial) {
    while (lr_next_part(design, &polynomial->cursor)) {
        const lr_variable variable = lr_part_variable(design, &polynomial->cursor, 0);
        polynomial->column = variable.column;
        if (variable.coding == LR_POWERS && variable.column < design->columns &&
            variable.first <= 2 && variable.first + variable.count > 2 &&
            gather_powers(design, polynomial))
            return true;
    }
    return false;
}

bool lr_next_shifted(const lr_design *design, lr_polynomial *polynomial) {
    while (design->origins && lr_next_polynomial(design, polynomial))
        if (design->origins[polynomial->column] != 0)
            return true;
    return false;
}

/* Horner's rule, once for each coefficient. */
void lr_shift_coefficients(lr_dd *c, size_t degree, double shift) {
    for (size_t done = 0; done < degree; done++)
        for (size_t k = degree; k > done; k--)
            c[k - 1] = lr_dd_add(c[k - 1], lr_dd_multiply(c[k], lr_dd_of(shift)));
}

/* The transpose of that: the same steps, backwards. */
void lr_shift_powers(lr_dd *powers, size_t degree, double shift) {
    for (size_t done = degree; done-- > 0;)
        for (size_t k = done + 1; k <= degree; k++)
            powers[k] = lr_dd_add(powers[k], lr_dd_multiply(powers[k - 1], lr_dd_of(shift)));
}

void lr_contrast_to_fitted(const lr_design *design, double *contrast) {
    for (lr_polynomial p = {0}; lr_next_shifted(design, &p);) {
        lr_dd powers[LR_MOST_DEGREE + 1] = {{contrast[0], 0}};
        for (size_t k = 1; k <= p.degree; k++)
            powers[k] = lr_dd_of(contrast[1 + p.features[k]]);
        lr_shift_powers(powers, p.degree, -design->origins[p.column]);
        for (size_t k = 1; k <= p.degree; k++)
            contrast[1 + p.features[k]] = powers[k].hi;
    }
}
