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

static bool is_sum_coded(const lr_design *design, lr_variable variable) {
    return lr_levels_of(design, variable.column) > 0 && variable.coding == LR_BASIS;
}

static size_t count_numbers(const lr_design *design, const lr_design_part *part) {
    size_t sums = 0;
    for (size_t v = 0; v < part->order; v++)
        sums += is_sum_coded(design, lr_part_variable(design, part, v));
    return sums == lr_count_numbers(design, part) ? 0 : lr_count_numbers(design, part);
}

/* In a part with no numbers, sum coding is taken as a category whose baseline is its last level. */
static lr_variable variable_of(const lr_design *design, const lr_design_part *part, size_t v) {
    lr_variable variable = lr_part_variable(design, part, v);
    if (is_sum_coded(design, variable) && count_numbers(design, part) == 0) {
        variable.coding = LR_LEVELS;
        variable.first = 1;
    }
    return variable;
}

/* How many of a part's cells a variable tells apart. The first variable's levels vary fastest. */
static size_t levels_of(lr_variable variable) {
    return variable.coding == LR_LEVELS ? variable.first + variable.count : 1;
}

static size_t count_cells(const lr_design *design, const lr_design_part *part) {
    size_t cells = 1;
    for (size_t v = 0; v < part->order; v++)
        cells *= levels_of(variable_of(design, part, v));
    return cells;
}

/* A cell's first feature, or LINREG_NOWHERE if it has a baseline level. */
static size_t feature_of(const lr_design *design, const lr_design_part *part, size_t cell) {
    size_t feature = part->first;
    for (size_t v = 0, stride = 1; v < part->order; v++) {
        const lr_variable variable = variable_of(design, part, v);
        const size_t level = cell % levels_of(variable);
        if (variable.coding == LR_LEVELS && level < variable.first)
            return LINREG_NOWHERE;
        feature += variable.coding == LR_LEVELS ? (level - variable.first) * stride : 0;
        cell /= levels_of(variable);
        stride *= variable.count;
    }
    return feature;
}

/* The cell of `part` that has the levels of a cell of `holder`, and the baseline of variable v. */
static size_t baseline_cell(const lr_design *design, const lr_design_part *holder, size_t cell,
                            const lr_design_part *part, size_t v) {
    size_t found = 0;
    for (size_t h = 0; h < holder->order; h++) {
        const lr_variable held = variable_of(design, holder, h);
        for (size_t w = 0, stride = 1; w < part->order; w++) {
            const lr_variable own = variable_of(design, part, w);
            if (w != v && own.coding == LR_LEVELS && own.column == held.column)
                found += cell % levels_of(held) * stride;
            stride *= levels_of(own);
        }
        cell /= levels_of(held);
    }
    return found;
}

static linreg_status find_masses(search *job, const lr_design_part *part);

/* Adds the margin's masses to the cells that have the baseline of variable v. They are unknown if
   the part that holds the margin multiplies it by one more number. */
static linreg_status add_margin(search *job, const lr_design_part *part, size_t v, double *masses) {
    const lr_design *design = &job->problem->design;
    if (part->order == 1) {
        masses[0] = 1;
        return LINREG_OK;
    }
    const size_t margin = variable_of(design, part, v).margin;
    for (size_t cell = 0; margin == LINREG_NOWHERE && cell < count_cells(design, part); cell++)
        masses[cell] = feature_of(design, part, cell) == LINREG_NOWHERE ? NAN : masses[cell];
    if (margin == LINREG_NOWHERE)
        return LINREG_OK;
    const lr_design_part *holder = &design->table[margin];
    const bool known = count_numbers(design, holder) == count_numbers(design, part);
    LR_TRY(find_masses(job, holder));
    for (size_t cell = 0, cells = count_cells(design, holder); cell < cells; cell++)
        masses[baseline_cell(design, holder, cell, part, v)] +=
            known ? job->masses[holder->next - 1][cell] : NAN;
    return LINREG_OK;
}

/* Takes each cell's baseline from it, or with a sign of 1 adds it, along a sum-coded variable. That
   turns masses into its features' means, and back. Only the cells at a baseline of `outer` change.
 */
static void contrast(double *masses, size_t cells, size_t stride, size_t levels, double sign,
                     size_t outer_stride, size_t outer_levels) {
    for (size_t cell = 0; cell < cells; cell++)
        if (cell / stride % levels > 0 && cell / outer_stride % outer_levels == 0)
            masses[cell] += sign * masses[cell - cell / stride % levels * stride];
}

/* The baselines are filled in one category at a time. Each round leaves the cells right that have
   no baseline of a later category. */
static linreg_status find_masses(search *job, const lr_design_part *part) {
    const lr_design *design = &job->problem->design;
    const size_t cells = count_cells(design, part);
    if (job->masses[part->next - 1])
        return LINREG_OK;
    double *masses = job->masses[part->next - 1] = lr_take_zeros(job->arena, cells, sizeof(double));
    LR_TRY(job->arena->status);
    const bool indicators = count_numbers(design, part) == 0;
    for (size_t cell = 0; cell < cells; cell++) {
        const size_t j = feature_of(design, part, cell);
        if (j != LINREG_NOWHERE)
            masses[cell] =
                indicators ? job->means[j] : pow(hypot(job->means[j], job->deviations[j]), 2);
    }
    for (size_t v = 0, stride = 1; v < part->order; v++) {
        const lr_variable variable = variable_of(design, part, v);
        const size_t levels = levels_of(variable);
        if (variable.coding == LR_LEVELS && variable.first > 0) {
            for (size_t cell = 0; cell < cells; cell++)
                masses[cell] = cell / stride % levels == 0 ? 0 : masses[cell];
            LR_TRY(add_margin(job, part, v, masses));
            for (size_t w = v + 1, step = stride * levels; w < part->order; w++) {
                const size_t own = levels_of(variable_of(design, part, w));
                if (is_sum_coded(design, lr_part_variable(design, part, w)))
                    contrast(masses, cells, step, own, -1, stride, levels);
                step *= own;
            }
            for (size_t cell = 0; cell < cells; cell++)
                if (cell / stride % levels > 0)
                    masses[cell - cell / stride % levels * stride] -= masses[cell];
            if (is_sum_coded(design, lr_part_variable(design, part, v))) {
                for (size_t cell = 0; cell < cells; cell++)
                    masses[cell] /= cell / stride % levels == 0 ? (double)levels : 1;
                contrast(masses, cells, stride, levels, 1, 1, 1);
            }
        }
        stride *= levels;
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
static bool may_be_empty(const search *job, const lr_design_part *part) {
    if (count_numbers(&job->problem->design, part) == part->order)
        return false;
    for (size_t j = part->first; j < part->first + part->count; j++)
        if (job->states[j] != LINREG_STATE_INDEPENDENT)
            return true;
    return false;
}

/* Sets a flag for each cell of a part whose masses are found, and returns whether any is empty. */
static bool flag_cells(const search *job, const lr_design_part *part, bool *empty) {
    const lr_problem *problem = job->problem;
    const size_t cells = count_cells(&problem->design, part);
    const double *masses = job->masses[part->next - 1];
    const bool summed =
        count_numbers(&problem->design, part) < lr_count_numbers(&problem->design, part);
    double total = 0;
    for (size_t cell = 0; cell < cells; cell++)
        total += isfinite(masses[cell]) ? masses[cell] : 0;
    double least_baseline = rounding_of_mass * total;
    for (size_t cell = 0; cell < cells; cell++) {
        const size_t j = feature_of(&problem->design, part, cell);
        if (j != LINREG_NOWHERE && !summed && job->states[j] == LINREG_STATE_CONSTANT &&
            job->deviations[j] > 0 && masses[cell] > rounding_of_mass * total)
            least_baseline = faded_mass * total;
    }
    const bool baselines_pinned = is_pinned(&problem->constraints, part->first, part->count);
    bool any = false;
    for (size_t cell = 0; cell < cells; cell++) {
        const size_t j = feature_of(&problem->design, part, cell);
        const bool slight = fabs(masses[cell]) < rounding_of_mass * total;
        if (j == LINREG_NOWHERE || summed)
            empty[cell] = fabs(masses[cell]) < least_baseline && !baselines_pinned;
        else if (job->states[j] == LINREG_STATE_INDEPENDENT ||
                 is_pinned(&problem->constraints, j, 1))
            empty[cell] = false;
        else
            empty[cell] = masses[cell] == 0 || (slight && job->states[j] == LINREG_STATE_CONSTANT);
        any |= empty[cell];
    }
    return any;
}

linreg_status lr_find_empty_cells(lr_arena *arena, const lr_problem *problem, const double *means,
                                  const double *deviations, const unsigned char *states,
                                  const lr_empty_cells **cells) {
    const lr_design *design = &problem->design;
    search job = {arena, problem, means, deviations, states, NULL};
    size_t parts = 0, flags = 0;
    *cells = NULL;
    if (design->plain || lr_is_penalised(&problem->penalty))
        return LINREG_OK;
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        if (may_be_empty(&job, &part)) {
            parts++;
            flags += count_cells(design, &part);
        }
    if (parts == 0)
        return LINREG_OK;

    lr_empty_cells *found = lr_take(arena, sizeof *found + parts * sizeof *found->parts + flags, 1);
    bool *empty = lr_take(arena, flags, sizeof *empty);
    job.masses = (double **)lr_take_zeros(arena, design->parts, sizeof *job.masses);
    LR_TRY(arena->status);
    found->count = flags = 0;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        if (!may_be_empty(&job, &part))
            continue;
        LR_TRY(find_masses(&job, &part));
        if (flag_cells(&job, &part, empty + flags)) {
            found->parts[found->count++] = part;
            flags += count_cells(design, &part);
        }
    }
    memcpy(found->parts + found->count, empty, flags);
    found->bytes = sizeof *found + found->count * sizeof *found->parts + flags;
    *cells = found->count > 0 ? found : NULL;
    return LINREG_OK;
}

/* Finds the cells of up to LR_STEP rows. One that has no level is in LINREG_NOWHERE. If
   `by_numbers`, so is one where a number of the part is 0, since it takes nothing from the cell. */
static void read_cells(const lr_dataset *data, const lr_design_part *part, bool by_numbers,
                       size_t first, size_t count, size_t *cells) {
    memset(cells, 0, count * sizeof *cells);
    for (size_t v = 0, stride = 1; v < part->order; v++) {
        const lr_variable variable = variable_of(&data->design, part, v);
        const bool summed = is_sum_coded(&data->design, lr_part_variable(&data->design, part, v));
        uint32_t levels[LR_STEP];
        double numbers[LR_STEP];
        if (variable.coding == LR_LEVELS) {
            (void)lr_read_levels(data, variable.column, first, count, levels);
            for (size_t i = 0; i < count; i++)
                cells[i] = levels[i] == LR_NO_LEVEL || cells[i] == LINREG_NOWHERE
                               ? LINREG_NOWHERE
                               : cells[i] + (levels[i] + summed) % levels_of(variable) * stride;
        } else if (by_numbers) {
            lr_read_numbers(data, variable, first, count, numbers, NULL);
            for (size_t i = 0; i < count; i++)
                cells[i] = numbers[i] == 0 ? LINREG_NOWHERE : cells[i];
        }
        stride *= levels_of(variable);
    }
}

void lr_blank_empty_cells(const lr_empty_cells *cells, const lr_dataset *data, size_t first,
                          size_t count, size_t width, double *out) {
    const bool *empty = cells ? (const bool *)(cells->parts + cells->count) : NULL;
    for (size_t k = 0; cells && k < cells->count; k++) {
        size_t own[LR_STEP];
        read_cells(data, &cells->parts[k], true, first, count, own);
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < width && own[i] != LINREG_NOWHERE && empty[own[i]]; j++)
                out[i * width + j] = NAN;
        empty += count_cells(&data->design, &cells->parts[k]);
    }
}

/* Each cell keeps 1 more than its only row, or 0 for none and LINREG_NOWHERE for several. */
linreg_status lr_mark_lone_rows(lr_arena *arena, const lr_dataset *data, bool **marks) {
    *marks = lr_take_zeros(arena, data->rows, sizeof **marks);
    for (lr_design_part part = {0}; lr_next_part(&data->design, &part);) {
        if (part.count == 0 || count_numbers(&data->design, &part) == part.order)
            continue;
        const size_t count = count_cells(&data->design, &part);
        size_t *only = lr_take_zeros(arena, count, sizeof *only), cells[LR_STEP];
        for (size_t first = 0; first < data->rows; first += LR_STEP) {
            const size_t rows = lr_min(LR_STEP, data->rows - first);
            LR_TRY(lr_progress(arena, 10 * LR_STEP));
            read_cells(data, &part, false, first, rows, cells);
            for (size_t i = 0; i < rows; i++)
                if (cells[i] != LINREG_NOWHERE && lr_row_is_present(data, first + i))
                    only[cells[i]] = only[cells[i]] == 0 ? first + i + 1 : LINREG_NOWHERE;
        }
        for (size_t cell = 0; cell < count; cell++)
            if (only[cell] != 0 && only[cell] != LINREG_NOWHERE)
                (*marks)[only[cell] - 1] = true;
    }
    return arena->status;
}
