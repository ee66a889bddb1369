#include "terms/origins.h"

#include <linreg/model.h>
#include <stdlib.h>

/* A penalty or a constraint acts on the coefficients as they are reported. With origins, the active
   set of step/constrained.c has to express those in the fitted ones, at a cost of the cube of the
   features. A standardised penalty also needs the spreads of the reported terms, which a summary
   can't give once absorbed effects have been taken out. */
bool lr_takes_origins(const lr_problem *problem) {
    const lr_penalty *penalty = &problem->penalty;
    const bool can_tie =
        problem->design.features <= 256 &&
        !(lr_is_penalised(penalty) && penalty->standardize && problem->design.absorbed.count > 0);
    return (problem->design.powers || problem->design.highest_order > 1) &&
           (can_tie || !(lr_is_penalised(penalty) || lr_is_constrained(problem)));
}

/* Choosing origins. */

/* Products whose condition number is less than about this are fitted as they are. */
static const double harmless = 300;

/* Centring takes one factor out of that number, but only for a column on its own. A prediction
   from a product of several cancels by the whole of it, and up to here keeps 11 digits. */
static const double harmless_in_products = 1e5;

/* Of the 1,023 that a double's exponent has, which leaves room for sums and coefficients. */
static const double most_bits = 900;

/* An origin is this much more than a multiple of its unit, so that round data doesn't have it. */
static const double odd_fraction = 181.0 / 256;

static bool is_power_of_x(const lr_design *design, lr_variable variable) {
    return variable.coding == LR_POWERS && variable.column < design->columns;
}

bool lr_multiplies_numbers(const lr_design *design, const lr_design_part *part) {
    return part->order > 1 ? lr_count_numbers(design, part) > 0
                           : lr_highest_power(lr_part_variable(design, part, 0)) > 1;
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

/* Whether a part's products would lose digits. `*bits` is the size of their binary exponents. */
static bool loses_digits(const lr_design *design, const lr_design_part *part,
                         const lr_location *locations, double *bits) {
    double condition = 1, greatest = 1;
    *bits = 0;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        if (!is_power_of_x(design, variable))
            continue;
        const lr_location at = locations[variable.column];
        const double power = (double)lr_highest_power(variable);
        condition *= pow(remoteness(at), power);
        greatest = fmax(greatest, remoteness(at));
        *bits += at.centre == 0 ? 0 : fabs(power * log2(fabs(at.centre)));
    }
    return !(condition / greatest <= harmless) ||
           (part->order > 1 && condition > harmless_in_products);
}

/* A column gets none if some product of it is near the end of the range of doubles, since that
   could not be reported. NaN marks such a column until all the parts have been seen. */
bool lr_propose_origins(const lr_design *design, const lr_location *locations, double *origins) {
    memset(origins, 0, design->columns * sizeof *origins);
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        double bits;
        if (!lr_multiplies_numbers(design, &part) || !loses_digits(design, &part, locations, &bits))
            continue;
        for (size_t v = 0; v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            if (!is_power_of_x(design, variable) || isnan(origins[variable.column]))
                continue;
            const lr_location at = locations[variable.column];
            if (part.order == 1 || remoteness(at) >= 2)
                origins[variable.column] =
                    bits < most_bits ? unit_of(at) * (floor(at.centre / unit_of(at)) + odd_fraction)
                                     : NAN;
        }
    }
    bool any = false;
    for (size_t j = 0; j < design->columns; j++) {
        origins[j] = isfinite(origins[j]) ? origins[j] : 0;
        any |= origins[j] != 0;
    }
    return any;
}

/* Finding the lowerings. A feature is a product of one choice from each variable of its part: a
   power, a level or a basis's feature. Its key is the sum of a random number for each choice, so it
   doesn't depend on their order. A power of 0 adds nothing, and stands for a variable that is
   gone. */

enum {
    TRIES_A_FEATURE = 64
};

typedef struct {
    size_t order;
    lr_variable choices[LR_MOST_ORDER]; /* each is the `first` of its variable */
} product;

typedef struct {
    const lr_design *design;
    lr_numbering keys; /* of the exogenous terms */
    uint32_t *terms;   /* by a key's number */
    bool *barred;      /* the columns that can't have an origin */
    lr_lowering *found;
    size_t count, room, tries;
} search;

static void choose(const lr_design *design, const lr_design_part *part, size_t k, product *made) {
    made->order = part->order;
    for (size_t v = 0; v < part->order; k /= made->choices[v++].count) {
        made->choices[v] = lr_part_variable(design, part, v);
        made->choices[v].first += k % made->choices[v].count;
    }
}

static uint64_t key_of(const product *own) {
    uint64_t key = 0;
    for (const lr_variable *at = own->choices; at < own->choices + own->order; at++)
        if (at->coding != LR_POWERS || at->first > 0)
            key += lr_hash((uint64_t)at->column << 32 | (uint64_t)at->coding << 28 | at->first);
    return key;
}

/* Adds the terms that make up a product to a lowering. A baseline that has no feature is the
   product without its category, less the other levels. */
static linreg_status add_terms(search *job, product *own, lr_lowering step) {
    uint32_t number;
    if (lr_find_many(&job->keys, &(uint64_t){key_of(own)}, NULL, 1, &number)) {
        step.to = job->terms[number];
        job->found = lr_grow(job->keys.arena, job->found, sizeof step, job->count + 1, &job->room);
        LR_TRY(job->keys.arena->status);
        job->found[job->count++] = step;
        return LINREG_OK;
    }
    lr_variable *at = own->choices, *const end = at + own->order;
    while (at < end && (at->coding != LR_LEVELS || at->first > 0))
        at++;
    const size_t levels = at < end ? lr_levels_of(job->design, at->column) : 0;
    job->barred[step.column] |= levels == 0 || levels > job->tries;
    if (job->barred[step.column])
        return LINREG_OK;
    job->tries -= levels;
    at->coding = LR_POWERS;
    LR_TRY(add_terms(job, own, step));
    at->coding = LR_LEVELS;
    step.negative = !step.negative;
    for (at->first = 1; at->first < levels; at->first++)
        LR_TRY(add_terms(job, own, step));
    at->first = 0;
    return LINREG_OK;
}

/* A column can't have an origin if a term has it twice. */
static linreg_status lower_feature(search *job, product *own, uint32_t term, bool exogenous) {
    for (lr_variable *at = own->choices; at < own->choices + own->order; at++) {
        if (!is_power_of_x(job->design, *at))
            continue;
        job->barred[at->column] |= !exogenous;
        for (const lr_variable *other = own->choices; other < at; other++)
            job->barred[at->column] |= other->column == at->column;
        const lr_lowering step = {(uint32_t)at->column, (uint32_t)at->first--, .from = term};
        LR_TRY(job->barred[at->column] ? LINREG_OK : add_terms(job, own, step));
        at->first++;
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
                  lr_take_zeros(scratch, 1 + design->features, sizeof(uint32_t)),
                  lr_take_zeros(scratch, design->columns, sizeof(bool)),
                  .tries = TRIES_A_FEATURE * design->features};
    product own;
    size_t number;
    LR_TRY(design->intercept ? lr_number_key(&job.keys, 0, &number) : LINREG_OK);
    LR_TRY(scratch->status);
    for (lr_design_part part = {0}; lr_next_part(design, &part) && part.first < exogenous;)
        for (size_t k = 0; k < part.count; k++) {
            choose(design, &part, k, &own);
            LR_TRY(lr_number_key(&job.keys, key_of(&own), &number));
            job.terms[number] = (uint32_t)(1 + part.first + k);
        }
    for (lr_design_part part = {0}; lr_next_part(&all, &part);)
        for (size_t k = 0; k < part.count; k++) {
            choose(&all, &part, k, &own);
            LR_TRY(
                lower_feature(&job, &own, (uint32_t)(1 + part.first + k), part.first < exogenous));
        }
    lr_lowering *kept = lr_take(arena, job.count, sizeof *kept);
    LR_TRY(arena->status);
    design->lowerings = kept;
    design->lowering_count = 0;
    for (size_t k = 0; k < job.count; k++)
        if (!job.barred[job.found[k].column])
            kept[design->lowering_count++] = job.found[k];
    qsort(kept, design->lowering_count, sizeof *kept, compare_lowerings);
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

/* A constant feature whose lowering is constant too is that of a level with no rows, and is so
 about any origin. */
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

/* Shifting by s, as in Horner's scheme. Round r turns one more factor x into x + s in each term
   that has more than r of them, by adding s times its lowering. It goes from the highest power
   down, so that each lowering is still that of the round before. */

static size_t count_steps(const lr_design *design, const double *shifts) {
    size_t rounds = 0;
    for (size_t k = 0; shifts && k < design->lowering_count; k++)
        rounds = lr_max(rounds, design->lowerings[k].power);
    return rounds * design->lowering_count;
}

/* Gives the n-th step and returns its factor, which may be 0. */
static double step_at(const lr_design *design, const double *shifts, double sign, size_t n,
                      lr_lowering *step) {
    *step = design->lowerings[design->lowering_count - 1 - n % design->lowering_count];
    const double shift = step->power > n / design->lowering_count ? shifts[step->column] : 0;
    return sign == 0 ? fabs(shift) : step->negative ? -sign * shift : sign * shift;
}

static void add_multiple(double factor, lr_dd from, lr_dd *to) {
    *to = factor == 0 ? *to : lr_dd_add(*to, lr_dd_multiply(lr_dd_of(factor), from));
}

void lr_shift_terms(const lr_design *design, const double *shifts, double sign, lr_dd *terms) {
    for (size_t n = 0, steps = count_steps(design, shifts); n < steps; n++) {
        lr_lowering step;
        const double factor = step_at(design, shifts, sign, n, &step);
        add_multiple(factor, terms[step.to], &terms[step.from]);
    }
}

void lr_shift_coefficients(const lr_design *design, const double *shifts, double sign,
                           lr_dd *terms) {
    for (size_t n = count_steps(design, shifts); n-- > 0;) {
        lr_lowering step;
        const double factor = step_at(design, shifts, sign, n, &step);
        add_multiple(factor, terms[step.from], &terms[step.to]);
    }
}

void lr_contrast_to_fitted(const lr_design *design, double *contrast) {
    for (size_t n = 0, steps = count_steps(design, design->origins); n < steps; n++) {
        lr_lowering step;
        const double factor = step_at(design, design->origins, -1, n, &step);
        contrast[step.from] = fma(factor, factor == 0 ? 0 : contrast[step.to], contrast[step.from]);
    }
}
