#include "effects/panel.h"

#include "rows/variables.h"

enum {
    STRETCH = 1 << 20, /* rows or groups between two reports */
    WEIGHTS_AT_ONCE = 256,
    LOOK_AHEAD = 64 /* rows */
};

/* A Gram matrix of n rows has errors of about sqrt(n) u. A column that keeps less than this of its
   squares keeps 1e-7 of its length, where lm() also calls it dependent. */
static const double least_pivot = 0x1p-46;

static void list_term(const lr_design *design, size_t column, size_t slope, lr_absorbed_term *terms,
                      size_t *count) {
    const size_t levels = column == LINREG_NOWHERE ? 1 : lr_levels_of(design, column);
    if (terms)
        terms[*count] = (lr_absorbed_term){column, slope, .levels = levels};
    ++*count;
}

size_t lr_list_absorbed(const lr_design *design, lr_absorbed_term *terms) {
    size_t count = 0, slope = 0;
    for (size_t k = 0; k < design->absorbed.count; k++) {
        const size_t column = design->absorbed.columns[k];
        if (!design->slopes_only || !design->slopes_only[k])
            list_term(design, column, LINREG_NOWHERE, terms, &count);
        for (; slope < design->slopes.count && design->slopes.items[slope].absorbed == k; slope++)
            list_term(design, column, design->slopes.items[slope].column, terms, &count);
    }
    if (count > 0 && count == slope && design->intercept)
        list_term(design, LINREG_NOWHERE, LINREG_NOWHERE, terms, &count);
    return count;
}

linreg_status lr_number_nodes(lr_arena *arena, lr_absorbed_term *terms, size_t count,
                              lr_panel *panel) {
    *panel = (lr_panel){.count = count, .terms = terms, .weight_spread = 1};
    panel->firsts = lr_take(arena, count, sizeof(size_t));
    LR_TRY(arena->status);
    lr_panel_cells *cells = &panel->cells;
    for (size_t k = 0, block = 1; k < count; k += block) {
        for (block = 1; k + block < count && terms[k + block].column == terms[k].column;)
            block++;
        if (block > LR_MOST_BLOCK)
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "an absorbed column has %zu effects for each level, and the limit is %d",
                           block, LR_MOST_BLOCK);
        if (block * terms[k].levels > cells->block * cells->groups) {
            panel->largest = k;
            *cells = (lr_panel_cells){terms[k].levels, block, .others = count - block};
        }
    }
    for (size_t place = 0; place < count; place++) {
        const size_t k = lr_cell_term(panel, place);
        panel->firsts[k] = panel->spare;
        panel->spare += terms[k].levels;
    }
    panel->first_group = panel->firsts[panel->largest];
    if (panel->spare >= UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the absorbed columns have %zu levels together, past the limit of 2^32",
                       panel->spare);
    return LINREG_OK;
}

static linreg_status reserve_term(lr_arena *arena, size_t k, lr_panel *panel) {
    const size_t padded = panel->rows + LR_PAD;
    panel->nodes[k] = lr_take(arena, padded, sizeof(uint32_t));
    if (lr_is_slope(&panel->terms[k]) && !panel->values) {
        panel->values = lr_take_zeros(arena, panel->count, sizeof(double *));
        panel->scales = lr_take(arena, panel->count, sizeof(double));
    }
    LR_TRY(arena->status);
    for (size_t i = panel->rows; i < padded; i++)
        panel->nodes[k][i] = (uint32_t)panel->spare;
    if (lr_is_slope(&panel->terms[k])) {
        panel->values[k] = lr_take_zeros(arena, padded, sizeof(double));
        panel->terms[k].centres = lr_take_zeros(arena, panel->terms[k].levels, sizeof(double));
    }
    return arena->status;
}

/* Makes room for all but the rows' nodes and values. */
static linreg_status reserve_links(lr_arena *arena, size_t rows, bool weighted, lr_panel *panel) {
    lr_panel_cells *cells = &panel->cells;
    panel->order = lr_take(arena, panel->count, sizeof(size_t));
    panel->row_weights = weighted ? lr_take_zeros(arena, rows + LR_PAD, sizeof(double)) : NULL;
    panel->weights = lr_take_zeros(arena, panel->spare + 1, sizeof(double));
    panel->scratch = lr_take(arena, panel->spare, sizeof(uint32_t));
    cells->inverses =
        lr_take_zeros(arena, cells->groups, cells->block * cells->block * sizeof(double));
    /* A constant and one centred slope are independent wherever the slope is seen. */
    if (cells->others == 0 && cells->block <= (lr_is_slope(panel->terms) ? 1U : 2U))
        return arena->status;
    panel->diagonal = lr_take_zeros(arena, panel->first_group, sizeof(double));
    panel->latest = lr_take_zeros(arena, panel->first_group + 1, sizeof(size_t));
    cells->starts = lr_take_zeros(arena, cells->groups + 2, sizeof(size_t));
    cells->nodes = lr_take(arena, rows, cells->others * sizeof(uint32_t));
    cells->weights = lr_take(arena, rows, sizeof(double));
    cells->values = panel->values ? lr_take(arena, rows, panel->count * sizeof(double)) : NULL;
    return arena->status;
}

linreg_status lr_panel_reserve(lr_arena *arena, size_t rows, bool weighted, lr_panel *panel) {
    panel->rows = rows;
    panel->nodes = lr_take(arena, panel->count, sizeof(uint32_t *));
    LR_TRY(arena->status);
    for (size_t k = 0; k < panel->count; k++)
        LR_TRY(reserve_term(arena, k, panel));
    return reserve_links(arena, rows, weighted, panel);
}

linreg_status lr_reweight_panel(lr_arena *arena, const lr_panel *panel, const double *weights,
                                lr_panel *copy) {
    *copy = *panel;
    copy->terms = lr_take(arena, panel->count, sizeof *copy->terms);
    LR_TRY(arena->status);
    memcpy(copy->terms, panel->terms, panel->count * sizeof *copy->terms);
    LR_TRY(reserve_links(arena, panel->rows, true, copy));
    double most = 0;
    for (size_t i = 0; i < panel->rows; i++)
        most = panel->nodes[0][i] == panel->spare ? most : fmax(most, weights[i]);
    for (size_t i = 0; i < panel->rows; i++)
        if (panel->nodes[0][i] != panel->spare)
            copy->row_weights[i] = fmax(weights[i] * lr_unit_scale(most), 0x1p-100);
    return LINREG_OK;
}

bool lr_read_term_levels(const lr_dataset *data, const lr_absorbed_term *term, size_t first,
                         size_t count, uint32_t *levels) {
    if (term->column != LINREG_NOWHERE)
        return lr_read_levels(data, term->column, first, count, levels);
    memset(levels, 0, count * sizeof *levels);
    return true;
}

/* A row whose weight is lost in scaling counts as absent. */
bool lr_panel_read(const lr_panel *panel, const lr_dataset *data, const lr_block *block) {
    const size_t count = block->count;
    double *weights = block->weights ? panel->row_weights + block->first : NULL;
    bool known = true;
    for (size_t done = 0; weights && done < count; done += WEIGHTS_AT_ONCE) {
        double own[WEIGHTS_AT_ONCE]; /* the block's may be in another scale */
        const size_t rows = lr_min(WEIGHTS_AT_ONCE, count - done);
        lr_read_weights(data, block->first + done, rows, data->weight_scale, own);
        for (size_t i = 0; i < rows; i++)
            weights[done + i] = own[i] >= 0x1p-1000 ? own[i] : 0;
    }
    for (size_t k = 0; k < panel->count; k++) {
        const uint32_t first = (uint32_t)panel->firsts[k], spare = (uint32_t)panel->spare;
        uint32_t *nodes = panel->nodes[k] + block->first;
        const bool all = lr_read_term_levels(data, &panel->terms[k], block->first, count, nodes);
        for (size_t i = 0; !all && i < count; i++)
            known &= nodes[i] != LR_NO_LEVEL || (weights && block->weights[i] == 0);
        for (size_t i = 0; first > 0 && i < count; i++)
            nodes[i] += first;
        for (size_t i = 0; weights && i < count; i++)
            nodes[i] = weights[i] > 0 ? nodes[i] : spare;
        if (!lr_is_slope(&panel->terms[k]))
            continue;
        double *values = panel->values[k] + block->first;
        lr_view_read_column(&data->x, panel->terms[k].slope, block->first, count, values);
        for (size_t i = 0; i < count; i++) {
            values[i] = nodes[i] == spare ? 0 : values[i];
            known &= isfinite(values[i]) != 0;
        }
    }
    return known;
}

/* A level's centre is near the plain mean of its numbers, and so doesn't depend on the weights. It
   is a short step from its first number, so that whole numbers less it are exact, and a level with
   only one number has values of 0. */
static linreg_status find_centres(lr_arena *arena, const lr_panel *panel, size_t k) {
    const lr_absorbed_term *term = &panel->terms[k];
    const lr_mark mark = lr_arena_mark(arena);
    struct {
        double rows, sum;
    } *levels = lr_take_zeros(arena, term->levels, sizeof *levels);
    LR_TRY(arena->status);
    for (size_t i = 0; i < panel->rows; i++) {
        const size_t level = panel->nodes[k][i] - panel->firsts[k];
        if (level >= term->levels)
            continue;
        if (levels[level].rows++ == 0)
            term->centres[level] = panel->values[k][i];
        levels[level].sum += panel->values[k][i] - term->centres[level];
    }
    for (size_t level = 0; level < term->levels; level++) {
        const double step = levels[level].sum / fmax(levels[level].rows, 1);
        const double scale = lr_unit_scale(step);
        term->centres[level] += round(step * scale * 256) / 256 / scale;
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_centre_slopes(lr_arena *arena, lr_panel *panel) {
    size_t constant = 0; /* the latest */
    for (size_t k = 0; panel->values && k < panel->count; k++) {
        const lr_absorbed_term *term = &panel->terms[k];
        double *values = panel->values[k], most = 0;
        panel->scales[k] = 1;
        constant = values ? constant : k;
        if (!values)
            continue;
        if (!panel->values[constant] && panel->terms[constant].column == term->column)
            LR_TRY(find_centres(arena, panel, k));
        for (size_t i = 0; i < panel->rows; i++) {
            const size_t level = panel->nodes[k][i] - panel->firsts[k];
            values[i] -= level < term->levels ? term->centres[level] : 0;
            most = fabs(values[i]) > most || isnan(values[i]) ? fabs(values[i]) : most;
        }
        if (!isfinite(most))
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the numbers of an absorbed slope overflow: rescale them");
        const double scale = panel->scales[k] = lr_unit_scale(most);
        for (size_t i = 0; i < panel->rows; i++)
            values[i] *= scale;
        LR_TRY(lr_heartbeat(arena, 16 * (double)panel->rows));
    }
    return LINREG_OK;
}

static linreg_status report(const lr_run *run, size_t done, size_t total) {
    return done % STRETCH == STRETCH - 1 ? lr_report_part(run, LINREG_STAGE_REDUCE, done, total)
                                         : LINREG_OK;
}

/* The loops below are compiled once more for two constants, where `others` is 1. `values` is how
   many a cell has. */
#define SPECIALISED static inline __attribute__((always_inline))

/* A counting sort, after which each row is a cell, and each group's start is its end. Absent rows
   come last. */
SPECIALISED linreg_status sort_rows(const lr_panel *panel, size_t others, size_t values,
                                    const lr_run *run) {
    const lr_panel_cells cells = panel->cells;
    const size_t last = panel->largest + cells.block - 1; /* whose nodes the spare one follows */
    const uint32_t *groups = panel->nodes[last];
    const double *weights = panel->row_weights;
    const size_t first = panel->firsts[last], rows = panel->rows;
    for (size_t i = 0; i < rows; i++) {
        LR_TRY(report(run, i, rows));
        cells.starts[groups[i] - first + 1]++;
    }
    for (size_t group = 0; group < cells.groups; group++)
        cells.starts[group + 1] += cells.starts[group];
    for (size_t i = 0; i < rows; i++) {
        LR_TRY(report(run, i, rows));
        if (i + LOOK_AHEAD < rows) { /* a group's start, and later the cell that it points to */
            __builtin_prefetch(cells.starts + (groups[i + LOOK_AHEAD] - first));
            __builtin_prefetch(
                cells.nodes + cells.starts[groups[i + LOOK_AHEAD / 2] - first] * others, 1);
        }
        const size_t cell = cells.starts[groups[i] - first]++;
        for (size_t k = 0; k < others; k++)
            cells.nodes[cell * others + k] = panel->nodes[lr_cell_term(panel, k)][i];
        for (size_t k = 0; k < values; k++)
            cells.values[cell * values + k] = lr_row_value(panel, lr_cell_term(panel, k), i);
        if (weights)
            cells.weights[cell] = weights[i];
    }
    return LINREG_OK;
}

/* Moves a group's rows, from `row` up to `end`, down to the cells from `start`, and returns where
   those end. `latest` has, for each node, 1 more than the last cell that began with it. Whether a
   row makes a new cell is hard to predict, so nothing branches on it. */
SPECIALISED size_t merge_rows(const lr_panel *panel, size_t others, size_t values, size_t row,
                              size_t end, size_t start) {
    const lr_panel_cells cells = panel->cells;
    const bool weighted = panel->row_weights != NULL;
    size_t next = start, *latest = panel->latest;
    for (; row < end; row++) {
        const uint32_t *nodes = cells.nodes + row * others;
        const double weight = weighted ? cells.weights[row] : 1;
        const size_t key = others > 0 ? nodes[0] : 0, last = latest[key];
        size_t same = last > start;
        for (size_t k = 1; k < others && same; k++)
            same = nodes[k] == cells.nodes[(last - 1) * others + k];
        for (size_t k = 0; k < values && same; k++)
            same = cells.values[row * values + k] == cells.values[(last - 1) * values + k];
        const size_t cell = next + ((last - 1 - next) & -same);
        latest[key] = cell + 1;
        cells.weights[next] = 0;
        cells.weights[cell] += weight;
        for (size_t k = 0; k < others; k++)
            cells.nodes[next * others + k] = nodes[k];
        for (size_t k = 0; k < values; k++)
            cells.values[next * values + k] = cells.values[row * values + k];
        next += 1 - same;
    }
    return next;
}

/* Returns the weight of a group's cells, and brings one with over half of it to the front. */
SPECIALISED double weigh_cells(lr_panel_cells cells, size_t others, size_t start, size_t end) {
    double total = 0, most = 0;
    for (size_t cell = start; cell < end; cell++) {
        total += cells.weights[cell];
        most = cells.weights[cell] > most ? cells.weights[cell] : most;
    }
    size_t heavy = start;
    while (2 * most > total && cells.weights[heavy] != most)
        heavy++;
    for (size_t k = 0; heavy > start && k < others; k++) {
        const uint32_t node = cells.nodes[start * others + k];
        cells.nodes[start * others + k] = cells.nodes[heavy * others + k];
        cells.nodes[heavy * others + k] = node;
    }
    if (heavy > start) {
        cells.weights[heavy] = cells.weights[start];
        cells.weights[start] = most;
    }
    return total;
}

/* A cell of weight w in a group of weight n adds w (n - w) / n to the diagonal. For the first,
   n - w is summed, since it could cancel. */
SPECIALISED void weigh_nodes(const lr_panel *panel, size_t others, size_t start, size_t end,
                             double inverse) {
    double rest = 0;
    for (size_t cell = end; cell-- > start;) {
        const double weight = panel->cells.weights[cell], share = weight * inverse;
        const double term = cell > start ? weight * (1 - share) : rest * share;
        rest += weight;
        for (size_t k = 0; k < others; k++) {
            const uint32_t node = panel->cells.nodes[cell * others + k];
            panel->weights[node] = 1;
            panel->diagonal[node] += term;
        }
    }
}

SPECIALISED void add_to_gram(double *gram, const double *values, size_t block, double weight) {
    for (size_t a = 0; a < block; a++)
        for (size_t b = 0; b < block; b++)
            gram[a * block + b] += weight * values[a] * values[b];
}

/* Adds up the groups' Gram matrices, where there are no cells. */
SPECIALISED linreg_status weigh_rows(const lr_panel *panel, size_t block, const lr_run *run) {
    for (size_t i = 0; i < panel->rows; i++) {
        LR_TRY(report(run, i, panel->rows));
        const double values[] = {lr_row_value(panel, 0, i), lr_row_value(panel, block - 1, i)};
        if (panel->nodes[0][i] != panel->spare)
            add_to_gram(panel->cells.inverses + panel->nodes[0][i] * block * block, values, block,
                        panel->row_weights ? panel->row_weights[i] : 1);
    }
    return LINREG_OK;
}

/* The same for a group's cells with slopes, and the other nodes' weights too. The diagonal is that
   of all the rows, since what the groups leave of it could be nothing but rounding. */
static void weigh_sloped_cells(const lr_panel *panel, size_t group, size_t start, size_t end) {
    const lr_panel_cells cells = panel->cells;
    for (size_t cell = start; cell < end; cell++) {
        const double *values = cells.values + cell * panel->count, weight = cells.weights[cell];
        add_to_gram(cells.inverses + group * cells.block * cells.block, values + cells.others,
                    cells.block, weight);
        for (size_t k = 0; k < cells.others; k++) {
            const uint32_t node = cells.nodes[cell * cells.others + k];
            panel->diagonal[node] = panel->weights[node] += weight * values[k] * values[k];
        }
    }
}

SPECIALISED linreg_status make_cells(const lr_panel *panel, size_t others, size_t values,
                                     const lr_run *run) {
    const lr_panel_cells cells = panel->cells;
    size_t start = 0;
    LR_TRY(sort_rows(panel, others, values, run));
    for (size_t group = 0, row = 0; group < cells.groups; group++) {
        LR_TRY(report(run, group, cells.groups));
        const size_t end = merge_rows(panel, others, values, row, cells.starts[group], start);
        if (values > 0)
            weigh_sloped_cells(panel, group, start, end);
        else if ((cells.inverses[group] = weigh_cells(cells, others, start, end)) > 0)
            weigh_nodes(panel, others, start, end, 1 / cells.inverses[group]);
        row = cells.starts[group];
        cells.starts[group] = start;
        start = end;
    }
    cells.starts[cells.groups] = start;
    return LINREG_OK;
}

/* Gauss and Jordan's elimination, in place. */
void lr_invert_gram(double *gram, size_t size, const double *squares) {
    for (size_t p = 0; p < size; p++) {
        double *row = gram + p * size;
        const double inverse =
            row[p] > least_pivot * squares[p] && row[p] > 0x1p-1020 ? 1 / row[p] : 0;
        row[p] = 1;
        for (size_t j = 0; j < size; j++)
            row[j] *= inverse;
        for (double *other = gram; other < gram + size * size; other += size) {
            const double factor = other[p];
            if (other == row)
                continue;
            other[p] = 0;
            for (size_t j = 0; j < size; j++)
                other[j] -= factor * row[j];
        }
    }
}

static double spread_of(const double *weights, size_t rows) {
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < rows; i++) {
        least = weights[i] > 0 && weights[i] < least ? weights[i] : least;
        most = weights[i] > most ? weights[i] : most;
    }
    return most / least;
}

linreg_status lr_link_panel(lr_panel *panel, const lr_run *run) {
    const lr_panel_cells *cells = &panel->cells;
    if (panel->row_weights)
        panel->weight_spread = spread_of(panel->row_weights, panel->rows);
    if (!cells->starts)
        LR_TRY(cells->block == 1 ? weigh_rows(panel, 1, run) : weigh_rows(panel, 2, run));
    else if (cells->values)
        LR_TRY(make_cells(panel, cells->others, panel->count, run));
    else
        LR_TRY(cells->others == 1 ? make_cells(panel, 1, 0, run)
                                  : make_cells(panel, cells->others, 0, run));
    for (size_t node = 0; node < panel->first_group; node++)
        panel->diagonal[node] = panel->diagonal[node] > 0x1p-1020 ? 1 / panel->diagonal[node] : 0;
    for (size_t group = 0, block = cells->block; group < cells->groups; group++) {
        double squares[LR_MOST_BLOCK], *gram = cells->inverses + group * block * block;
        for (size_t a = 0; a < block; a++)
            squares[a] = panel->weights[panel->first_group + a * cells->groups + group] =
                gram[a * block + a];
        lr_invert_gram(gram, block, squares);
    }
    for (size_t k = 0; k < panel->count; k++)
        for (size_t level = 0; level < panel->terms[k].levels; level++)
            panel->terms[k].seen += panel->weights[panel->firsts[k] + level] > 0;
    return LINREG_OK;
}
