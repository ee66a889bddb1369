#include "effects/panel.h"

#include "rows/variables.h"

enum {
    STRETCH = 1 << 20, /* rows or groups between two reports */
    LOOK_AHEAD = 64    /* rows */
};

static linreg_status number_nodes(const lr_design *design, lr_panel *panel) {
    for (size_t k = 0; k < panel->count; k++) {
        panel->columns[k].levels = lr_levels_of(design, design->absorbed.columns[k]);
        if (panel->columns[k].levels > panel->columns[panel->largest].levels)
            panel->largest = k;
    }
    for (size_t k = 0; k < panel->count; k++) {
        panel->columns[k].first = panel->first_group;
        panel->first_group += k == panel->largest ? 0 : panel->columns[k].levels;
    }
    panel->columns[panel->largest].first = panel->first_group;
    panel->cells.groups = panel->columns[panel->largest].levels;
    panel->cells.others = panel->count - 1;
    panel->spare = panel->first_group + panel->cells.groups;
    if (panel->spare >= UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the absorbed columns have %zu levels together, past the limit of 2^32",
                       panel->spare);
    return LINREG_OK;
}

linreg_status lr_panel_init(lr_arena *arena, const lr_dataset *data, lr_panel *panel) {
    lr_cells *cells = &panel->cells;
    *panel = (lr_panel){data->design.absorbed.count, data->rows, .weight_spread = 1};
    panel->columns = lr_take_zeros(arena, panel->count, sizeof(lr_panel_column));
    panel->order = lr_take(arena, panel->count, sizeof(size_t));
    panel->nodes = lr_take(arena, panel->count, sizeof(uint32_t *));
    LR_TRY(arena->status);
    LR_TRY(number_nodes(&data->design, panel));
    for (size_t k = 0; k < panel->count; k++)
        panel->nodes[k] = lr_take(arena, lr_round_up(data->rows, LR_PAD), sizeof(uint32_t));
    if (lr_is_weighted(data))
        panel->row_weights = lr_take(arena, data->rows, sizeof(double));
    panel->weights = lr_take_zeros(arena, panel->spare + 1, sizeof(double));
    panel->scratch = lr_take(arena, panel->spare, sizeof(uint32_t));
    cells->inverses = lr_take(arena, cells->groups, sizeof(double));
    if (panel->count == 1)
        return arena->status;
    panel->diagonal = lr_take_zeros(arena, panel->first_group, sizeof(double));
    panel->latest = lr_take_zeros(arena, panel->first_group, sizeof(size_t));
    cells->starts = lr_take_zeros(arena, cells->groups + 2, sizeof(size_t));
    cells->nodes = lr_take(arena, data->rows, cells->others * sizeof(uint32_t));
    cells->weights = lr_take(arena, data->rows, sizeof(double));
    return arena->status;
}

/* A row whose weight is lost in scaling counts as absent. */
bool lr_panel_read(const lr_panel *panel, const lr_dataset *data, const lr_block *block) {
    const size_t count = block->count;
    double *weights = block->weights ? panel->row_weights + block->first : NULL;
    bool known = true;
    for (size_t i = 0; weights && i < count; i++)
        weights[i] = block->weights[i] >= 0x1p-1000 ? block->weights[i] : 0;
    for (size_t k = 0; k < panel->count; k++) {
        const uint32_t first = (uint32_t)panel->columns[k].first, spare = (uint32_t)panel->spare;
        uint32_t *nodes = panel->nodes[k] + block->first;
        const bool all =
            lr_read_levels(data, data->design.absorbed.columns[k], block->first, count, nodes);
        for (size_t i = 0; !all && i < count; i++)
            known &= nodes[i] != LR_NO_LEVEL || (weights && block->weights[i] == 0);
        for (size_t i = 0; first > 0 && i < count; i++)
            nodes[i] += first;
        for (size_t i = 0; weights && i < count; i++)
            nodes[i] = weights[i] > 0 ? nodes[i] : spare;
        for (size_t i = count; i < block->values.rows; i++)
            nodes[i] = spare;
    }
    return known;
}

static linreg_status report(const lr_run *run, size_t done, size_t total) {
    return done % STRETCH == STRETCH - 1 ? lr_report_part(run, LINREG_STAGE_REDUCE, done, total)
                                         : LINREG_OK;
}

/* The loops below are compiled once more for two columns, where `others` is 1. */
#define SPECIALISED static inline __attribute__((always_inline))

/* A counting sort, after which each row is a cell, and each group's start is its end. Absent rows
   come last. */
SPECIALISED linreg_status sort_rows(const lr_panel *panel, size_t others, const lr_run *run) {
    const lr_cells cells = panel->cells;
    const uint32_t *groups = panel->nodes[panel->largest];
    const double *weights = panel->row_weights;
    const size_t first = panel->first_group, rows = panel->rows, largest = panel->largest;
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
            cells.nodes[cell * others + k] = panel->nodes[k + (k >= largest)][i];
        if (weights)
            cells.weights[cell] = weights[i];
    }
    return LINREG_OK;
}

/* Moves a group's rows, from `row` up to `end`, down to the cells from `start`, and returns where
   those end. `latest` has, for each node, 1 more than the last cell that began with it. Whether a
   row makes a new cell is hard to predict, so nothing branches on it. */
SPECIALISED size_t merge_rows(const lr_panel *panel, size_t others, size_t row, size_t end,
                              size_t start) {
    const lr_cells cells = panel->cells;
    const bool weighted = panel->row_weights != NULL;
    size_t next = start, *latest = panel->latest;
    for (; row < end; row++) {
        const uint32_t *nodes = cells.nodes + row * others;
        const double weight = weighted ? cells.weights[row] : 1;
        const size_t last = latest[nodes[0]];
        size_t same = last > start;
        for (size_t k = 1; k < others && same; k++)
            same = nodes[k] == cells.nodes[(last - 1) * others + k];
        const size_t cell = next + ((last - 1 - next) & -same);
        latest[nodes[0]] = cell + 1;
        cells.weights[next] = 0;
        cells.weights[cell] += weight;
        for (size_t k = 0; k < others; k++)
            cells.nodes[next * others + k] = nodes[k];
        next += 1 - same;
    }
    return next;
}

/* Returns the weight of a group's cells, and brings one with over half of it to the front. */
SPECIALISED double weigh_cells(lr_cells cells, size_t others, size_t start, size_t end) {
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

SPECIALISED linreg_status make_cells(const lr_panel *panel, size_t others, const lr_run *run) {
    const lr_cells cells = panel->cells;
    size_t start = 0;
    LR_TRY(sort_rows(panel, others, run));
    for (size_t group = 0, row = 0; group < cells.groups; group++) {
        LR_TRY(report(run, group, cells.groups));
        const size_t end = merge_rows(panel, others, row, cells.starts[group], start);
        const double weight = weigh_cells(cells, others, start, end);
        if (weight > 0)
            weigh_nodes(panel, others, start, end, 1 / weight);
        panel->weights[panel->first_group + group] = weight;
        row = cells.starts[group];
        cells.starts[group] = start;
        start = end;
    }
    cells.starts[cells.groups] = start;
    for (size_t node = 0; node < panel->first_group; node++)
        panel->diagonal[node] = panel->diagonal[node] > 0x1p-1020 ? 1 / panel->diagonal[node] : 0;
    return LINREG_OK;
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
    const double *weights = panel->row_weights;
    if (weights)
        panel->weight_spread = spread_of(weights, panel->rows);
    if (panel->count > 1)
        LR_TRY(panel->count == 2 ? make_cells(panel, 1, run)
                                 : make_cells(panel, panel->cells.others, run));
    for (size_t i = 0; panel->count == 1 && i < panel->rows; i++) {
        LR_TRY(report(run, i, panel->rows));
        panel->weights[panel->nodes[0][i]] += weights ? weights[i] : 1;
    }
    for (lr_panel_column *column = panel->columns; column < panel->columns + panel->count; column++)
        for (size_t level = 0; level < column->levels; level++)
            column->seen += panel->weights[column->first + level] > 0;
    for (size_t group = 0; group < panel->cells.groups; group++) {
        const double weight = panel->weights[panel->first_group + group];
        panel->cells.inverses[group] = weight > 0 ? 1 / weight : 0;
    }
    return LINREG_OK;
}
