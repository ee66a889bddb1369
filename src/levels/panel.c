#include "levels/panel.h"

#include "data/variables.h"
#include "levels/parts.h"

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

/* Reads a column's levels as nodes. A row whose weight is lost in scaling counts as absent. */
static linreg_status read_nodes(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                const double *weights, size_t k, lr_panel *panel) {
    const uint32_t first = (uint32_t)panel->columns[k].first, spare = (uint32_t)panel->spare;
    const size_t rows = data->rows;
    LR_TRY(lr_take_ids(arena, data, run, data->design.absorbed.columns[k], &panel->nodes[k]));
    uint32_t *nodes = panel->nodes[k];
    for (size_t i = 0; first > 0 && i < rows; i++)
        nodes[i] += first;
    for (size_t i = 0; weights && i < rows; i++)
        nodes[i] = weights[i] > 0 ? nodes[i] : spare;
    for (size_t i = rows; i < lr_round_up(rows, LR_PAD); i++)
        nodes[i] = spare;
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

/* A counting sort, after which each row is a cell, and each group's start is its end. Absent rows
   come last. */
static void sort_rows(const lr_panel *panel, const double *weights) {
    const lr_cells cells = panel->cells;
    const uint32_t *groups = panel->nodes[panel->largest];
    const size_t first = panel->first_group, rows = panel->rows;
    for (size_t i = 0; i < rows; i++)
        cells.starts[groups[i] - first + 1]++;
    for (size_t group = 0; group < cells.groups; group++)
        cells.starts[group + 1] += cells.starts[group];
    for (size_t i = 0; i < rows; i++) {
        const size_t cell = cells.starts[groups[i] - first]++;
        for (size_t k = 0; k < cells.others; k++)
            cells.nodes[cell * cells.others + k] = panel->nodes[k + (k >= panel->largest)][i];
        if (weights)
            cells.weights[cell] = weights[i];
    }
}

static void swap_cells(const lr_cells *cells, size_t a, size_t b) {
    const double weight = cells->weights[a];
    cells->weights[a] = cells->weights[b];
    cells->weights[b] = weight;
    for (size_t k = 0; k < cells->others; k++) {
        const uint32_t node = cells->nodes[a * cells->others + k];
        cells->nodes[a * cells->others + k] = cells->nodes[b * cells->others + k];
        cells->nodes[b * cells->others + k] = node;
    }
}

/* Moves a group's rows, from `row` up to `end`, down to the cells from `start`, and returns where
   those end. `latest` has, for each node, 1 more than the last cell that began with it. */
static size_t merge_rows(lr_cells cells, bool weighted, size_t row, size_t end, size_t start,
                         size_t *latest) {
    size_t next = start;
    for (; row < end; row++) {
        const uint32_t *nodes = cells.nodes + row * cells.others;
        const double weight = weighted ? cells.weights[row] : 1;
        const size_t last = latest[nodes[0]];
        bool same = last > start;
        for (size_t k = 1; k < cells.others && same; k++)
            same = nodes[k] == cells.nodes[(last - 1) * cells.others + k];
        const size_t cell = same ? last - 1 : next;
        latest[nodes[0]] = cell + 1;
        cells.weights[next] = 0;
        cells.weights[cell] += weight;
        for (size_t k = 0; k < cells.others; k++)
            cells.nodes[next * cells.others + k] = nodes[k];
        next += !same;
    }
    return next;
}

/* Weighs a group and the nodes of its cells, and brings its heaviest cell to the front. */
static void weigh_group(const lr_panel *panel, size_t group, size_t start, size_t end) {
    const lr_cells cells = panel->cells;
    size_t heaviest = start;
    double total = 0, most = 0;
    for (size_t cell = start; cell < end; cell++) {
        const double weight = cells.weights[cell];
        heaviest = weight > most ? cell : heaviest;
        most = weight > most ? weight : most;
        total += weight;
        for (size_t k = 0; k < cells.others; k++)
            panel->weights[cells.nodes[cell * cells.others + k]] += weight;
    }
    panel->weights[panel->first_group + group] = total;
    if (end > start)
        swap_cells(&cells, start, heaviest);
}

static linreg_status make_cells(lr_arena *arena, const double *weights, lr_panel *panel) {
    lr_cells *cells = &panel->cells;
    cells->starts = lr_take_zeros(arena, cells->groups + 2, sizeof(size_t));
    cells->nodes = lr_take(arena, panel->rows, cells->others * sizeof(uint32_t));
    cells->weights = lr_take(arena, panel->rows, sizeof(double));
    const lr_mark mark = lr_arena_mark(arena);
    size_t *latest = lr_take_zeros(arena, panel->first_group, sizeof(size_t)), start = 0;
    LR_TRY(arena->status);
    sort_rows(panel, weights);
    for (size_t group = 0, row = 0; group < cells->groups; group++) {
        const size_t end = merge_rows(*cells, weights, row, cells->starts[group], start, latest);
        weigh_group(panel, group, start, end);
        row = cells->starts[group];
        cells->starts[group] = start;
        start = end;
    }
    cells->starts[cells->groups] = start;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static void count_levels(lr_panel *panel) {
    for (lr_panel_column *column = panel->columns; column < panel->columns + panel->count; column++)
        for (size_t level = 0; level < column->levels; level++)
            column->seen += panel->weights[column->first + level] > 0;
    for (size_t group = 0; group < panel->cells.groups; group++) {
        const double weight = panel->weights[panel->first_group + group];
        panel->cells.inverses[group] = weight > 0 ? 1 / weight : 0;
    }
}

linreg_status lr_panel_init(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                            lr_panel *panel) {
    *panel = (lr_panel){data->design.absorbed.count, data->rows, .weight_spread = 1};
    panel->columns = lr_take_zeros(arena, panel->count, sizeof(lr_panel_column));
    panel->order = lr_take(arena, panel->count, sizeof(size_t));
    panel->nodes = lr_take(arena, panel->count, sizeof(uint32_t *));
    double *weights = lr_is_weighted(data) ? lr_take(arena, data->rows, sizeof(double)) : NULL;
    LR_TRY(arena->status);
    LR_TRY(number_nodes(&data->design, panel));
    panel->weights = lr_take_zeros(arena, panel->spare + 1, sizeof(double));
    panel->cells.inverses = lr_take(arena, panel->cells.groups, sizeof(double));
    LR_TRY(arena->status);
    if (weights) {
        lr_read_weights(data, 0, data->rows, data->weight_scale, weights);
        for (size_t i = 0; i < data->rows; i++)
            weights[i] = weights[i] >= 0x1p-1000 ? weights[i] : 0;
        panel->weight_spread = spread_of(weights, data->rows);
    }
    for (size_t k = 0; k < panel->count; k++)
        LR_TRY(read_nodes(arena, data, run, weights, k, panel));
    if (panel->count > 1)
        LR_TRY(make_cells(arena, weights, panel));
    for (size_t i = 0; panel->count == 1 && i < data->rows; i++)
        panel->weights[panel->nodes[0][i]] += weights ? weights[i] : 1;
    count_levels(panel);
    return lr_tie_columns(arena, run, panel);
}
