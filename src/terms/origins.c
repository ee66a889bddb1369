#include "terms/origins.h"

#include <linreg/model.h>
#include <stdlib.h>

/* A ridge or a constraint acts on the coefficients that are reported, and only the active set of
   step/constrained.c can tie those to the ones that are fitted. Its cost is the cube of the
   features. */
bool lr_takes_origins(const lr_problem *problem) {
    const lr_penalty *penalty = &problem->penalty;
    const bool can_tie = !lr_has_l1(penalty) &&
                         !(lr_is_penalised(penalty) && penalty->standardize) &&
                         !lr_is_robust(problem) && problem->design.features <= 256;
    return (problem->design.powers || problem->design.highest_order > 1) &&
           (can_tie || !(lr_is_penalised(penalty) || lr_is_constrained(problem)));
}

/* Choosing origins. */

/* Products whose condition number is less than about this are fitted as they are. */
static const double harmless = 300;

/* Centring takes one factor out of that number, but only for a column on its own. A prediction
   from a product of several cancels by the whole of it, and up to here keeps 11 digits. */
static const double harmless_in_products = 1e5;

/* An origin is this much more than a multiple of its unit, so that round data doesn't have it. */
static const double odd_fraction = 181.0 / 256;

static bool is_power_of_x(const lr_design *design, lr_variable variable) {
    return variable.coding == LR_POWERS && variable.column < design->columns;
}

static size_t highest_power(lr_variable variable) {
    return variable.first + variable.count - 1;
}

bool lr_multiplies_numbers(const lr_design *design, const lr_design_part *part) {
    const lr_variable variable = lr_part_variable(design, part, 0);
    return part->order > 1 ? lr_count_numbers(design, part) > 0
                           : variable.coding == LR_POWERS && highest_power(variable) > 1;
}

/* Each power multiplies the condition number by about this. */
static double remoteness(lr_location at) {
    return at.centre == 0 ? 1 : 1 + fabs(at.centre) / at.spread;
}

/* A power of two near a quarter of the spread. */
static double unit_of(lr_location at) {
    return ldexp(1, ilogb(at.spread > 0 ? at.spread / 4 : 0x1p-30 * at.centre));
}

bool lr_is_too_fine(double origin, double spread) {
    return spread > 0 && fmod(origin, 0x1p-18 * unit_of((lr_location){origin, spread})) != 0;
}

/* A column gets none if its own powers are out of range, since they could not be reported. */
bool lr_propose_origins(const lr_design *design, const lr_location *locations, double *origins) {
    memset(origins, 0, design->columns * sizeof *origins);
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        double condition = 1, greatest = 1, bits = 0;
        for (size_t v = 0; v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            if (!is_power_of_x(design, variable))
                continue;
            const lr_location at = locations[variable.column];
            const double power = (double)highest_power(variable);
            condition *= pow(remoteness(at), power);
            greatest = fmax(greatest, remoteness(at));
            bits += at.centre == 0 ? 0 : fabs(power * log2(fabs(at.centre)));
        }
        const bool harmful = lr_multiplies_numbers(design, &part) &&
                             (!(condition / greatest <= harmless) ||
                              (part.order > 1 && condition > harmless_in_products));
        for (size_t v = 0; harmful && v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            if (!is_power_of_x(design, variable) ||
                (part.order > 1 && remoteness(locations[variable.column]) < 2))
                continue;
            const lr_location at = locations[variable.column];
            origins[variable.column] +=
                !(bits < 900) ? NAN
                : origins[variable.column] == 0
                    ? unit_of(at) * (floor(at.centre / unit_of(at)) + odd_fraction)
                    : 0;
        }
    }
    bool any = false;
    for (size_t j = 0; j < design->columns; j++) {
        origins[j] = isfinite(origins[j]) ? origins[j] : 0;
        any |= origins[j] != 0;
    }
    return any;
}

/* Finding the lowerings. A *cell* names a product by one choice from each of its variables: a
   power, a level or a basis's feature. They are sorted, so that equal products have equal bytes. */

enum {
    CODING_SHIFT = 28,
    CHOICE_MASK = (1 << CODING_SHIFT) - 1,
    TRIES_A_FEATURE = 64
};

typedef struct {
    size_t order;
    uint64_t choices[LR_MOST_ORDER]; /* the column, its coding and the choice, from the top bits */
} cell;

typedef struct {
    const lr_design *design;
    lr_numbering cells; /* of the exogenous features */
    uint32_t *terms;    /* by a cell's number */
    bool *spoilt;       /* the columns that can't have an origin */
    lr_lowering *found;
    size_t count, room, tries;
} search;

static size_t column_of(uint64_t choice) {
    return (size_t)(choice >> 32);
}

static lr_coding coding_of(uint64_t choice) {
    return (lr_coding)((uint32_t)choice >> CODING_SHIFT);
}

static cell cell_of(const lr_design *design, const lr_design_part *part, size_t k) {
    cell made = {.order = part->order};
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        const uint64_t choice = (uint64_t)variable.column << 32 |
                                (uint64_t)variable.coding << CODING_SHIFT |
                                (variable.first + k % variable.count);
        size_t place = v;
        for (; place > 0 && made.choices[place - 1] > choice; place--)
            made.choices[place] = made.choices[place - 1];
        made.choices[place] = choice;
        k /= variable.count;
    }
    return made;
}

static cell without(cell from, size_t place) {
    memmove(from.choices + place, from.choices + place + 1,
            (--from.order - place) * sizeof(uint64_t));
    return from;
}

static lr_text text_of(const cell *product) {
    return (lr_text){(const char *)product->choices, product->order * sizeof(uint64_t)};
}

/* Adds the terms that make up a cell to a lowering. A baseline that has no feature is the cell
   without its category, less the other levels. */
static linreg_status add_cell(search *job, cell product, lr_lowering step) {
    const size_t number =
        product.order > 0 ? lr_find_text(&job->cells, text_of(&product)) : LINREG_NOWHERE;
    if (number != LINREG_NOWHERE || (product.order == 0 && job->design->intercept)) {
        step.to = product.order > 0 ? job->terms[number] : 0;
        job->found = lr_grow(job->cells.arena, job->found, sizeof step, job->count + 1, &job->room);
        LR_TRY(job->cells.arena->status);
        job->found[job->count++] = step;
        return LINREG_OK;
    }
    size_t v = 0;
    while (v < product.order &&
           (coding_of(product.choices[v]) != LR_LEVELS || product.choices[v] & CHOICE_MASK))
        v++;
    const size_t levels =
        v < product.order ? lr_levels_of(job->design, column_of(product.choices[v])) : 0;
    job->spoilt[step.column] |= levels == 0 || levels > job->tries;
    if (job->spoilt[step.column])
        return LINREG_OK;
    job->tries -= levels;
    LR_TRY(add_cell(job, without(product, v), step));
    step.negative = !step.negative;
    for (size_t level = 1; level < levels; level++) {
        product.choices[v]++;
        LR_TRY(add_cell(job, product, step));
    }
    return LINREG_OK;
}

static linreg_status lower_feature(search *job, cell product, uint32_t term, bool exogenous) {
    for (size_t v = 0; v < product.order; v++) {
        const uint64_t choice = product.choices[v];
        const size_t column = column_of(choice);
        if (coding_of(choice) != LR_POWERS || column >= job->design->columns)
            continue;
        job->spoilt[column] |= !exogenous || (v > 0 && column_of(product.choices[v - 1]) == column);
        const lr_lowering step = {(uint32_t)column, (uint32_t)choice & CHOICE_MASK, .from = term};
        cell lowered = step.power > 1 ? product : without(product, v);
        if (step.power > 1)
            lowered.choices[v]--;
        if (!job->spoilt[column])
            LR_TRY(add_cell(job, lowered, step));
    }
    return LINREG_OK;
}

static linreg_status number_cells(search *job, size_t exogenous) {
    const lr_design *design = job->design;
    for (lr_design_part part = {0}; lr_next_part(design, &part) && part.first < exogenous;) {
        uint64_t *kept = lr_take(job->cells.arena, part.count, part.order * sizeof *kept);
        LR_TRY(job->cells.arena->status);
        for (size_t k = 0, number; k < part.count; k++, kept += part.order) {
            const cell product = cell_of(design, &part, k);
            const size_t bytes = text_of(&product).length;
            LR_TRY(lr_number_text(&job->cells,
                                  (lr_text){memcpy(kept, product.choices, bytes), bytes}, &number));
            job->terms[number] = (uint32_t)(1 + part.first + k);
        }
    }
    return LINREG_OK;
}

static int compare_lowerings(const void *left, const void *right) {
    const lr_lowering *a = left, *b = right;
    const uint32_t first[] = {a->column, a->power, a->from, a->to},
                   second[] = {b->column, b->power, b->from, b->to};
    size_t k = 0;
    while (k < 3 && first[k] == second[k])
        k++;
    return (first[k] > second[k]) - (first[k] < second[k]);
}

/* Instruments would need lowerings of their own, so a column among them has none. */
linreg_status lr_find_lowerings(lr_arena *arena, lr_design *design) {
    LR_ARENA(scratch);
    const lr_design all = lr_with_instruments(design);
    const size_t exogenous = design->features - design->endogenous;
    search job = {design,
                  {.arena = scratch},
                  lr_take(scratch, 1 + design->features, sizeof(uint32_t)),
                  lr_take_zeros(scratch, design->columns, sizeof(bool)),
                  .tries = TRIES_A_FEATURE * design->features};
    LR_TRY(scratch->status);
    LR_TRY(number_cells(&job, exogenous));
    for (lr_design_part part = {0}; lr_next_part(&all, &part);)
        for (size_t k = 0; k < part.count; k++)
            LR_TRY(lower_feature(&job, cell_of(&all, &part, k), (uint32_t)(1 + part.first + k),
                                 part.first < exogenous));
    lr_lowering *kept = lr_take(arena, job.count, sizeof *kept);
    LR_TRY(arena->status);
    size_t count = 0;
    for (size_t k = 0; k < job.count; k++)
        if (!job.spoilt[job.found[k].column])
            kept[count++] = job.found[k];
    qsort(kept, count, sizeof *kept, compare_lowerings);
    uint32_t *firsts = job.terms; /* of each term's own lowerings, for the column at hand */
    for (size_t k = 0; k < count; k++) {
        if (k == 0 || kept[k].from != kept[k - 1].from || kept[k].column != kept[k - 1].column)
            firsts[kept[k].from] = (uint32_t)k;
        kept[k].next = kept[k].power > 1 ? firsts[kept[k].to] : 0;
    }
    design->lowerings = kept;
    design->lowering_count = count;
    return LINREG_OK;
}

size_t lr_drop_origins(const lr_design *design, double *origins) {
    size_t dropped = 0;
    for (size_t j = 0, k = 0; j < design->columns; j++) {
        while (k < design->lowering_count && design->lowerings[k].column < j)
            k++;
        if (k < design->lowering_count && design->lowerings[k].column == j)
            continue;
        dropped += origins[j] != 0;
        origins[j] = 0;
    }
    return dropped;
}

/* A level that has no rows has constant features about any origin. */
bool lr_has_dependent_powers(const lr_design *design, const unsigned char *states) {
    for (size_t k = 0; design->origins && k < design->lowering_count; k++) {
        const lr_lowering step = design->lowerings[k];
        const unsigned own = states[step.from - 1],
                       lower = step.to ? states[step.to - 1] : LINREG_STATE_INDEPENDENT;
        if (design->origins[step.column] != 0 &&
            (own == LINREG_STATE_DEPENDENT || lower == LINREG_STATE_DEPENDENT ||
             (own == LINREG_STATE_CONSTANT && lower != own)))
            return true;
    }
    return false;
}

/* Shifting. (x + s)^p is the sum of C(p, k) s^k x^(p - k), and x^(p - k) is k lowerings away. */

typedef struct {
    const lr_design *design;
    lr_dd *terms;
    double *rounded; /* the terms, if they are only doubles */
    double shift;
    bool is_rounded, bounds, transposed;
    lr_dd own; /* the term at hand: what it gathers, or if transposed what it hands down */
} shifting;

static lr_dd term_at(const shifting *job, size_t term) {
    return job->is_rounded ? lr_dd_of(job->rounded[term]) : job->terms[term];
}

static bool is_same_term(const lr_design *design, size_t k, lr_lowering step) {
    return k < design->lowering_count && design->lowerings[k].from == step.from &&
           design->lowerings[k].column == step.column;
}

/* Follows the lowerings of one term from its first, which are the k-th in a row. */
static void follow(shifting *job, size_t first, size_t k, lr_dd factor) {
    const lr_lowering head = job->design->lowerings[first];
    factor = lr_dd_multiply(factor, lr_two_product(job->shift, head.power));
    factor = lr_dd_divide(factor, lr_dd_of((double)k));
    for (size_t i = first; is_same_term(job->design, i, head); i++) {
        const lr_lowering step = job->design->lowerings[i];
        const lr_dd own = lr_dd_scale(factor, step.negative && !job->bounds ? -1 : 1);
        if (job->transposed)
            job->terms[step.to] = lr_dd_add(job->terms[step.to], lr_dd_multiply(own, job->own));
        else
            job->own = lr_dd_add(job->own, lr_dd_multiply(own, term_at(job, step.to)));
        if (step.power > 1)
            follow(job, step.next, k + 1, own);
    }
}

/* High powers gather from lower ones before those change. Transposed, low powers hand down before
   they are handed anything. */
static void shift(shifting job, const double *shifts, double sign) {
    const lr_design *design = job.design;
    job.bounds = sign == 0;
    for (size_t done = 0; shifts && done < design->lowering_count; done++) {
        const size_t k = job.transposed ? done : design->lowering_count - 1 - done;
        const lr_lowering step = design->lowerings[k];
        job.shift = job.bounds ? fabs(shifts[step.column]) : sign * shifts[step.column];
        if (job.shift == 0 || is_same_term(design, k - 1, step))
            continue;
        job.own = term_at(&job, step.from);
        follow(&job, k, 1, lr_dd_of(1));
        if (job.is_rounded)
            job.rounded[step.from] = job.own.hi;
        else
            job.terms[step.from] = job.own;
    }
}

void lr_shift_terms(const lr_design *design, const double *shifts, double sign, lr_dd *terms) {
    shift((shifting){design, .terms = terms}, shifts, sign);
}

void lr_shift_coefficients(const lr_design *design, const double *shifts, double sign,
                           lr_dd *terms) {
    shift((shifting){design, terms, .transposed = true}, shifts, sign);
}

void lr_contrast_to_fitted(const lr_design *design, double *contrast) {
    shift((shifting){design, .rounded = contrast, .is_rounded = true}, design->origins, -1);
}
