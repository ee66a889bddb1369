/* A cell's *mass* is the weighted mean, over all rows, of the square of the part's numbers inside
   the cell and 0 outside it. With no numbers that is the cell's share of the weight.

   A cell that has a feature has that feature's mean square. Masses add up over cells, so one that
   has a baseline level is what the other levels leave of the margin, the same cell without that
   category. R's coding gives a baseline no feature only if an earlier part holds that margin.

   So the rule needs nothing but a model's means and deviations, however it was fitted or saved. */
#include "rows/empty_cells.h"

#include "rows/variables.h"

#include <linreg/model.h>
#include <math.h>
#include <string.h>

/* A mass is a difference of up to 2^24 means, whose roundings add up to about 2^12 times one. */
static const double rounding_of_mass = 0x1p-40;

/* Where a level stands in for a baseline, the fit has dropped that baseline. A stream does so once
   its rows have faded to about the root of rounding, since sums of squares hold nothing less. */
static const double faded_mass = 0x1p-20;

typedef struct {
    lr_arena *arena;
    const lr_problem *problem;
    const double *means, *deviations;
    const unsigned char *states;
    double **masses; /* of each part's cells, once they are wanted */
} search;

/* One of a part's categories. In a part with no numbers, sum coding is taken as a category whose
   baseline is its last level. */
typedef struct {
    size_t column, margin;
    size_t levels, stride; /* among the part's cells */
    size_t first, step;    /* the first level that has features, and their stride */
    bool summed;
} axis;

/* A part's cells. The first axis varies fastest. */
typedef struct {
    lr_design_part part;
    size_t cells, numbers, count;
    axis axes[LR_MOST_ORDER];
} grid;

static bool is_sum_coded(const lr_design *design, lr_variable variable) {
    return lr_levels_of(design, variable.column) > 0 && variable.coding == LR_BASIS;
}

static void make_grid(const lr_design *design, const lr_design_part *part, grid *out) {
    size_t sums = 0;
    for (size_t v = 0; v < part->order; v++)
        sums += is_sum_coded(design, lr_part_variable(design, part, v));
    const bool has_numbers = sums < lr_count_numbers(design, part);
    out->part = *part;
    out->cells = 1;
    out->count = 0;
    for (size_t v = 0, step = 1; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        const bool summed = !has_numbers && is_sum_coded(design, variable);
        const size_t first = summed ? 1 : variable.first, levels = first + variable.count;
        if (summed || variable.coding == LR_LEVELS) {
            out->axes[out->count++] =
                (axis){variable.column, variable.margin, levels, out->cells, first, step, summed};
            out->cells *= levels;
        }
        step *= variable.count;
    }
    out->numbers = part->order - out->count;
}

static size_t level_of(const axis *along, size_t cell) {
    return cell / along->stride % along->levels;
}

/* A cell's first feature, or LINREG_NOWHERE if it has a baseline level. */
static size_t feature_of(const grid *own, size_t cell) {
    size_t feature = own->part.first;
    for (const axis *along = own->axes; along < own->axes + own->count; along++) {
        if (level_of(along, cell) < along->first)
            return LINREG_NOWHERE;
        feature += (level_of(along, cell) - along->first) * along->step;
    }
    return feature;
}

static linreg_status find_masses(search *job, const grid *own);

/* Adds the margin's masses to the cells that have the baseline of an axis. They are unknown if
   the part that holds the margin multiplies it by one more number. */
static linreg_status add_margin(search *job, const grid *own, const axis *along, double *masses) {
    if (own->part.order == 1) {
        masses[0] = 1;
        return LINREG_OK;
    }
    if (along->margin == LINREG_NOWHERE) {
        for (size_t cell = 0; cell < own->cells; cell++)
            masses[cell] = feature_of(own, cell) == LINREG_NOWHERE ? NAN : masses[cell];
        return LINREG_OK;
    }
    grid holder;
    make_grid(&job->problem->design, &job->problem->design.table[along->margin], &holder);
    LR_TRY(find_masses(job, &holder));
    for (size_t held = 0; held < holder.cells; held++) {
        size_t cell = 0;
        for (const axis *from = holder.axes; from < holder.axes + holder.count; from++)
            for (const axis *to = own->axes; to < own->axes + own->count; to++)
                cell += to != along && to->column == from->column
                            ? level_of(from, held) * to->stride
                            : 0;
        masses[cell] += holder.numbers == own->numbers ? job->masses[along->margin][held] : NAN;
    }
    return LINREG_OK;
}

/* A baseline cell holds the margin, of which the other levels take their masses. Under sum coding
   they have so far only what they have over the baseline's. */
static void split_margin(const axis *along, double *baseline) {
    for (size_t level = 1; level < along->levels; level++)
        *baseline -= baseline[level * along->stride];
    *baseline /= along->summed ? (double)along->levels : 1;
    for (size_t level = 1; along->summed && level < along->levels; level++)
        baseline[level * along->stride] += *baseline;
}

/* The baselines are filled in one axis at a time. Each round leaves the cells right that have
   no baseline of a later one. Along a later axis that is sum-coded, the margin's masses must first
   become differences, as the features' means are. */
static linreg_status find_masses(search *job, const grid *own) {
    if (job->masses[own->part.next - 1])
        return LINREG_OK;
    double *masses = job->masses[own->part.next - 1] =
        lr_take_zeros(job->arena, own->cells, sizeof(double));
    LR_TRY(job->arena->status);
    for (size_t cell = 0; cell < own->cells; cell++) {
        const size_t j = feature_of(own, cell);
        if (j != LINREG_NOWHERE)
            masses[cell] = own->numbers == 0 ? job->means[j]
                                             : pow(hypot(job->means[j], job->deviations[j]), 2);
    }
    for (const axis *along = own->axes, *end = along + own->count; along < end; along++) {
        if (along->first == 0)
            continue;
        for (size_t cell = 0; cell < own->cells; cell++)
            masses[cell] = level_of(along, cell) == 0 ? 0 : masses[cell];
        LR_TRY(add_margin(job, own, along, masses));
        for (const axis *later = along + 1; later < end; later++)
            for (size_t cell = 0; later->summed && cell < own->cells; cell++)
                if (level_of(along, cell) == 0 && level_of(later, cell) > 0)
                    masses[cell] -= masses[cell - level_of(later, cell) * later->stride];
        for (size_t cell = 0; cell < own->cells; cell++)
            if (level_of(along, cell) == 0)
                split_margin(along, masses + cell);
    }
    return LINREG_OK;
}

/* Whether an equality changes when these coefficients all move together, and so settles them. */
static bool is_pinned(const lr_constraints *constraints, size_t first, size_t count) {
    for (size_t k = 0; k < constraints->equalities; k++) {
        double sum = 0;
        for (size_t j = first; j < first + count; j++)
            sum += lr_equality(constraints, k)[j];
        if (sum != 0)
            return true;
    }
    return false;
}

/* An empty cell always costs its part a rank, so independent features rule it out. */
static bool may_be_empty(const search *job, const lr_design_part *part, grid *own) {
    bool independent = true;
    for (size_t j = part->first; j < part->first + part->count; j++)
        independent &= job->states[j] == LINREG_STATE_INDEPENDENT;
    if (!independent)
        make_grid(&job->problem->design, part, own);
    return !independent && own->count > 0;
}

/* Sets a flag for each cell of a part whose masses are found. */
static void flag_cells(const search *job, const grid *own, bool *empty) {
    const lr_constraints *constraints = &job->problem->constraints;
    const double *masses = job->masses[own->part.next - 1];
    const bool summed = own->numbers < lr_count_numbers(&job->problem->design, &own->part);
    double total = 0, least_baseline = rounding_of_mass;
    for (size_t cell = 0; cell < own->cells; cell++)
        total += isfinite(masses[cell]) ? masses[cell] : 0;
    for (size_t cell = 0; !summed && cell < own->cells; cell++) {
        const size_t j = feature_of(own, cell);
        if (j != LINREG_NOWHERE && job->states[j] == LINREG_STATE_CONSTANT &&
            job->deviations[j] > 0 && masses[cell] > rounding_of_mass * total)
            least_baseline = faded_mass;
    }
    const bool baselines_pinned = is_pinned(constraints, own->part.first, own->part.count);
    for (size_t cell = 0; cell < own->cells; cell++) {
        const size_t j = feature_of(own, cell);
        const bool slight = fabs(masses[cell]) < rounding_of_mass * total;
        if (j == LINREG_NOWHERE || summed)
            empty[cell] = fabs(masses[cell]) < least_baseline * total && !baselines_pinned;
        else
            empty[cell] =
                job->states[j] != LINREG_STATE_INDEPENDENT && !is_pinned(constraints, j, 1) &&
                (masses[cell] == 0 || (slight && job->states[j] == LINREG_STATE_CONSTANT));
    }
}

linreg_status lr_find_empty_cells(lr_arena *arena, const lr_problem *problem, const double *means,
                                  const double *deviations, const unsigned char *states,
                                  const lr_empty_cells **cells) {
    const lr_design *design = &problem->design;
    search job = {arena, problem, means, deviations, states, NULL};
    grid own;
    size_t parts = 0, flags = 0;
    *cells = NULL;
    if (design->plain || lr_is_penalised(&problem->penalty))
        return LINREG_OK;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        if (may_be_empty(&job, &part, &own)) {
            parts++;
            flags += own.cells;
        }
    }
    const size_t bytes = sizeof **cells + parts * sizeof(lr_design_part) + flags;
    lr_empty_cells *found = lr_take(arena, bytes, 1);
    job.masses = (double **)lr_take_zeros(arena, parts > 0 ? design->parts : 0, sizeof *job.masses);
    LR_TRY(arena->status);
    *found = (lr_empty_cells){bytes, 0};
    bool *empty = (bool *)(found->parts + parts);
    for (lr_design_part part = {0}; found->count < parts && lr_next_part(design, &part);) {
        if (!may_be_empty(&job, &part, &own))
            continue;
        LR_TRY(find_masses(&job, &own));
        flag_cells(&job, &own, empty);
        found->parts[found->count++] = part;
        empty += own.cells;
    }
    *cells = memchr(found->parts + parts, true, flags) ? found : NULL;
    return LINREG_OK;
}

/* Finds the cells of up to LR_STEP rows. One that has no level is in LINREG_NOWHERE. */
static void read_cells(const lr_dataset *data, const grid *own, size_t first, size_t count,
                       size_t *cells) {
    memset(cells, 0, count * sizeof *cells);
    for (const axis *along = own->axes; along < own->axes + own->count; along++) {
        uint32_t levels[LR_STEP];
        (void)lr_read_levels(data, along->column, first, count, levels);
        for (size_t i = 0; i < count; i++)
            cells[i] = levels[i] == LR_NO_LEVEL || cells[i] == LINREG_NOWHERE
                           ? LINREG_NOWHERE
                           : cells[i] + (levels[i] + along->summed) % along->levels * along->stride;
    }
}

/* A row in which a number of the part is 0 takes nothing from its cell. */
void lr_blank_empty_cells(const lr_empty_cells *cells, const lr_dataset *data, size_t first,
                          size_t count, size_t width, double *out) {
    const bool *empty = cells ? (const bool *)(cells->parts + cells->count) : NULL;
    for (size_t k = 0; cells && k < cells->count; k++) {
        grid own;
        size_t at[LR_STEP];
        double numbers[LR_STEP];
        make_grid(&data->design, &cells->parts[k], &own);
        read_cells(data, &own, first, count, at);
        for (size_t v = 0; own.numbers > 0 && v < own.part.order; v++) {
            const lr_variable variable = lr_part_variable(&data->design, &own.part, v);
            if (variable.coding == LR_LEVELS)
                continue;
            lr_read_numbers(data, variable, first, count, numbers, NULL);
            for (size_t i = 0; i < count; i++)
                at[i] = numbers[i] == 0 ? LINREG_NOWHERE : at[i];
        }
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < width && at[i] != LINREG_NOWHERE && empty[at[i]]; j++)
                out[i * width + j] = NAN;
        empty += own.cells;
    }
}

/* Each cell holds its only row's number plus 1, or 0 for none and LINREG_NOWHERE for several. */
linreg_status lr_mark_lone_rows(lr_arena *arena, const lr_dataset *data, bool **marks) {
    *marks = NULL;
    for (lr_design_part part = {0}; lr_next_part(&data->design, &part);) {
        grid own;
        make_grid(&data->design, &part, &own);
        if (part.count == 0 || own.count == 0)
            continue;
        *marks = *marks ? *marks : lr_take_zeros(arena, data->rows, sizeof **marks);
        size_t *only = lr_take_zeros(arena, own.cells, sizeof *only), cells[LR_STEP];
        for (size_t first = 0; first < data->rows; first += LR_STEP) {
            const size_t rows = lr_min(LR_STEP, data->rows - first);
            LR_TRY(lr_progress(arena, 10 * LR_STEP));
            read_cells(data, &own, first, rows, cells);
            for (size_t i = 0; i < rows; i++)
                if (cells[i] != LINREG_NOWHERE && lr_row_is_present(data, first + i))
                    only[cells[i]] = only[cells[i]] == 0 ? first + i + 1 : LINREG_NOWHERE;
        }
        for (size_t cell = 0; cell < own.cells; cell++)
            if (only[cell] != 0 && only[cell] != LINREG_NOWHERE)
                (*marks)[only[cell] - 1] = true;
    }
    return arena->status;
}
