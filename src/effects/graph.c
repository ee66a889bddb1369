#include "effects/graph.h"

#include "linalg/triangle.h"
#include "rows/variables.h"

enum {
    STRETCH = 1 << 16, /* rows between two counts of progress */
    LOOK_AHEAD = 64    /* rows */
};

/* A Gram matrix of n rows has errors of about sqrt(n) u. A column that keeps less than this of its
   squares keeps 1e-7 of its length, where lm() also calls it dependent. */
static const double least_pivot = 0x1p-46;

/* A number that has been rounded must also keep 2^-36 of its size from 0, which leaves it 5 digits.
   That is this much less than the root of the above. */
static const double rounded_share = 0x1p-13;

/* A weight so small still has a finite inverse. */
static const double least_weight = 0x1p-1000;

static void list_constant(const lr_design *design, size_t column, lr_graph *graph) {
    const size_t levels = column == LINREG_NOWHERE ? 1 : lr_levels_of(design, column);
    graph->terms[graph->count++] = (lr_absorbed_term){column, levels, .scale = 1};
}

/* `lower` is the first of the column's terms. */
static void list_slope(const lr_design *design, size_t column, size_t slope,
                       const lr_absorbed_term *lower, lr_graph *graph) {
    lr_absorbed_term *term = &graph->terms[graph->count++];
    size_t number;
    const size_t power = lr_power_of(design, slope, &number);
    *term = (lr_absorbed_term){column, lr_levels_of(design, column), slope, slope, 1, .scale = 1};
    for (const bool centred = lower->power == 0; centred && lower < term; lower++) {
        if (lower->number == number && lower->power + 1 == power && power > 1) {
            term->number = number;
            term->power = power;
        }
    }
    term->is_rounded = term->power == 1 && lr_is_curved(design, slope);
}

linreg_status lr_list_absorbed(lr_arena *arena, const lr_design *design, lr_graph *graph) {
    const size_t most = design->absorbed.count + design->slopes.count + 1;
    *graph = (lr_graph){.terms = lr_take(arena, most, sizeof *graph->terms)};
    LR_TRY(arena->status);
    size_t slope = 0;
    for (size_t k = 0; k < design->absorbed.count; k++) {
        const size_t column = design->absorbed.columns[k];
        const lr_absorbed_term *first = graph->terms + graph->count;
        if (!design->slopes_only || !design->slopes_only[k])
            list_constant(design, column, graph);
        for (; slope < design->slopes.count && design->slopes.items[slope].absorbed == k; slope++)
            list_slope(design, column, design->slopes.items[slope].column, first, graph);
    }
    if (graph->count == slope && design->intercept)
        list_constant(design, LINREG_NOWHERE, graph);
    LR_TRY(lr_number_nodes(graph));
    if (graph->cells.shape.sloped)
        graph->centres = lr_take_zeros(arena, graph->spare + 1, sizeof(double));
    return arena->status;
}

linreg_status lr_number_nodes(lr_graph *graph) {
    lr_absorbed_term *terms = graph->terms;
    lr_cell_shape *shape = &graph->cells.shape;
    size_t largest = 0;
    for (size_t k = 0, block = 1; k < graph->count; k += block) {
        for (block = 1; k + block < graph->count && terms[k + block].column == terms[k].column;)
            block++;
        if (block > LR_MOST_BLOCK)
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "an absorbed column has %zu effects for each level, and the limit is %d",
                           block, LR_MOST_BLOCK);
        shape->sloped |= terms[k + block - 1].power > 0;
        if (block * terms[k].levels > shape->block * graph->cells.groups) {
            largest = k;
            graph->cells.groups = terms[k].levels;
            *shape = (lr_cell_shape){graph->count - block, block, shape->sloped};
        }
    }
    for (size_t place = 0; place < graph->count; place++) {
        const size_t k = place >= shape->others ? largest + place - shape->others
                         : place < largest      ? place
                                                : place + shape->block;
        terms[k].place = place;
        terms[k].first = graph->spare;
        graph->spare += terms[k].levels;
    }
    graph->first_group = terms[largest].first;
    if (graph->spare >= UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the absorbed columns have %zu levels together, past the limit of 2^32",
                       graph->spare);
    return LINREG_OK;
}

bool lr_read_nodes(const lr_graph *graph, const lr_absorbed_term *term, const lr_dataset *data,
                   size_t first, size_t count, uint32_t *nodes, double *numbers) {
    const uint32_t offset = (uint32_t)term->first, spare = (uint32_t)graph->spare;
    bool all = true;
    if (term->column == LINREG_NOWHERE)
        memset(nodes, 0, count * sizeof *nodes);
    else
        all = lr_read_levels(data, term->column, first, count, nodes);
    for (size_t i = 0; (offset > 0 || !all) && i < count; i++)
        nodes[i] = nodes[i] == LR_NO_LEVEL ? spare : nodes[i] + offset;
    if (term->power > 0)
        lr_view_read_column(&data->x, term->number, first, count, numbers);
    return all;
}

double lr_lower_power(const lr_graph *graph, const lr_absorbed_term *slope,
                      const lr_absorbed_term *lower, size_t level) {
    double coefficient =
        lower->power == 0 || (lower->number == slope->number && lower->power < slope->power);
    for (size_t power = slope->power; power > lower->power; power--) /* the binomial theorem */
        coefficient *= -graph->centres[slope->first + level] * (double)power /
                       (double)(slope->power - power + 1);
    return coefficient;
}

linreg_status lr_reserve_rows(lr_arena *arena, size_t rows, bool weighted, lr_graph *graph) {
    uint32_t **lists = lr_take(arena, graph->count, sizeof *lists);
    double **values = lr_take_zeros(arena, graph->count, sizeof *values);
    uint32_t *nodes = lr_take(arena, rows + LR_PAD, graph->count * sizeof *nodes);
    graph->rows = (lr_row_levels){lists, graph->count, 0, rows, values};
    graph->row_weights = weighted ? lr_take_zeros(arena, rows + LR_PAD, sizeof(double)) : NULL;
    LR_TRY(arena->status);
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        lists[term->place] = nodes + term->place * (rows + LR_PAD);
        if (term->power > 0)
            values[term->place] = lr_take_zeros(arena, rows + LR_PAD, sizeof **values);
        LR_TRY(arena->status);
        for (size_t i = rows; i < rows + LR_PAD; i++)
            lists[term->place][i] = (uint32_t)graph->spare;
    }
    return LINREG_OK;
}

/* A row whose weight is lost in scaling counts as absent. */
bool lr_read_rows(const lr_graph *graph, const lr_dataset *data, size_t first, size_t count) {
    const uint32_t spare = (uint32_t)graph->spare;
    double *weights = graph->row_weights ? graph->row_weights + first : NULL;
    bool known = true;
    if (weights)
        lr_read_weights(data, first, count, data->weight_scale, weights);
    for (size_t i = 0; weights && i < count; i++)
        weights[i] = weights[i] >= least_weight ? weights[i] : 0;
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        uint32_t *nodes = graph->rows.lists[term->place] + first;
        double *numbers = term->power > 0 ? graph->rows.values[term->place] + first : NULL;
        const bool all = lr_read_nodes(graph, term, data, first, count, nodes, numbers);
        for (size_t i = 0; !all && i < count; i++)
            known &= nodes[i] != spare || (weights && weights[i] == 0);
        for (size_t i = 0; weights && i < count; i++)
            nodes[i] = weights[i] > 0 ? nodes[i] : spare;
        for (size_t i = 0; numbers && i < count; i++) {
            numbers[i] = nodes[i] == spare ? 0 : numbers[i];
            known &= isfinite(numbers[i]) != 0;
        }
    }
    return known;
}

/* A level's centre is near the plain mean of its numbers, and so doesn't depend on the weights. It
   is a short step from its first number, so that whole numbers less it are exact, and a level with
   only one number has values of 0. */
static linreg_status find_centres(lr_arena *arena, const lr_graph *graph,
                                  const lr_absorbed_term *term) {
    const uint32_t *nodes = graph->rows.lists[term->place];
    const double *numbers = graph->rows.values[term->place];
    const lr_mark mark = lr_arena_mark(arena);
    struct {
        double rows, sum;
    } *tally = lr_take_zeros(arena, graph->spare + 1, sizeof *tally);
    LR_TRY(arena->status);
    for (size_t i = 0; i < graph->rows.length; i++) {
        if (tally[nodes[i]].rows++ == 0)
            graph->centres[nodes[i]] = numbers[i];
        tally[nodes[i]].sum += numbers[i] - graph->centres[nodes[i]];
    }
    for (size_t node = term->first; node < term->first + term->levels; node++) {
        const double step = tally[node].sum / fmax(tally[node].rows, 1);
        const double scale = lr_unit_scale(step);
        graph->centres[node] += round(step * scale * 256) / 256 / scale;
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_centre_slopes(lr_arena *arena, const lr_graph *graph, bool learns) {
    const lr_absorbed_term *constant = NULL; /* the latest */
    for (lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        const uint32_t *nodes = graph->rows.lists[term->place];
        double *values = graph->rows.values[term->place], most = 0;
        constant = values ? constant : term;
        if (!values)
            continue;
        if (learns && constant && constant->column == term->column)
            LR_TRY(find_centres(arena, graph, term));
        for (size_t i = 0; i < graph->rows.length; i++) {
            values[i] = lr_centred_number(graph, term, nodes[i], values[i]);
            most = fabs(values[i]) > most || isnan(values[i]) ? fabs(values[i]) : most;
        }
        if (learns && !isfinite(most))
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the numbers of an absorbed slope overflow: rescale them");
        if (learns)
            term->scale = lr_unit_scale(most);
        lr_kernels()->copy(values, false, graph->rows.length, term->scale, 0, values);
        LR_TRY(lr_progress(arena, 16 * (double)graph->rows.length));
    }
    return LINREG_OK;
}

linreg_status lr_reserve_cells(lr_arena *arena, lr_graph *graph) {
    lr_graph_cells *cells = &graph->cells;
    const lr_cell_shape shape = cells->shape;
    const size_t rows = graph->rows.length;
    graph->weights = lr_take_zeros(arena, graph->spare, sizeof(double));
    cells->factors =
        lr_take_zeros(arena, cells->groups, shape.block * shape.block * sizeof(double));
    if (shape.others == 0)
        return arena->status;
    graph->diagonal = lr_take_zeros(arena, graph->first_group, sizeof(double));
    graph->latest = lr_take_zeros(arena, graph->first_group, sizeof(size_t));
    cells->starts = lr_take_zeros(arena, cells->groups + 2, sizeof(size_t));
    cells->nodes = lr_take(arena, rows, shape.others * sizeof(uint32_t));
    cells->weights = lr_take(arena, rows, sizeof(double));
    cells->values = shape.sloped ? lr_take(arena, rows, graph->count * sizeof(double)) : NULL;
    return arena->status;
}

/* Gram and Schmidt's method, on the products: column b of U is e_b less its fit on those before. */
void lr_factor_block(double *gram, size_t block, const double *squares) {
    for (size_t b = 0; b < block; b++) {
        double *column = gram + b * block, pivot = column[b];
        for (size_t a = b; a-- > 0;)
            column[a] += lr_dot(gram + a * block, column, a);
        for (size_t a = 0; a < b; a++) {
            const double coefficient = column[a] * gram[a * block + a];
            pivot -= coefficient * column[a];
            column[a] = -coefficient;
            lr_axpy(-coefficient, gram + a * block, column, a);
        }
        column[b] = pivot > least_pivot * squares[b] && pivot >= least_weight ? 1 / pivot : 0;
    }
}

/* The loops below are compiled once more for each of the commonest shapes. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED size_t values_of(lr_cell_shape shape) {
    return shape.sloped ? shape.others + shape.block : 0;
}

SPECIALISED void add_to_gram(double *gram, size_t block, const double *values, double weight) {
    for (size_t a = 0; a < block; a++)
        for (size_t b = 0; b < block; b++)
            gram[a * block + b] += weight * values[a] * values[b];
}

/* With no other terms there are no cells, and the rows go straight into the Gram matrices. */
SPECIALISED linreg_status weigh_rows(lr_arena *arena, const lr_graph *graph, size_t block) {
    const uint32_t *groups = graph->rows.lists[0];
    for (size_t i = 0; i < graph->rows.length; i++) {
        if (i % STRETCH == 0)
            LR_TRY(lr_progress(arena, (double)(STRETCH * (8 + block * block))));
        double values[LR_MOST_BLOCK];
        for (size_t a = 0; a < block; a++)
            values[a] = lr_row_value(graph, a, i);
        if (groups[i] != graph->spare)
            add_to_gram(graph->cells.factors + groups[i] * block * block, block, values,
                        graph->row_weights ? graph->row_weights[i] : 1);
    }
    return LINREG_OK;
}

/* A counting sort, after which each row is a cell, and each group's start is its end. Absent rows
   come last. */
SPECIALISED linreg_status sort_rows(lr_arena *arena, const lr_graph *graph, lr_cell_shape shape) {
    const lr_graph_cells cells = graph->cells;
    /* The spare node follows those of the last term. */
    const uint32_t *groups = graph->rows.lists[graph->count - 1];
    const size_t first = graph->spare - cells.groups, rows = graph->rows.length;
    const double *weights = graph->row_weights;
    for (size_t i = 0; i < rows; i++)
        cells.starts[groups[i] - first + 1]++;
    for (size_t group = 0; group < cells.groups; group++)
        cells.starts[group + 1] += cells.starts[group];
    for (size_t i = 0; i < rows; i++) {
        if (i % STRETCH == 0)
            LR_TRY(lr_progress(arena, 20 * STRETCH));
        if (i + LOOK_AHEAD < rows) { /* a group's start, and later the cell that it points to */
            __builtin_prefetch(cells.starts + (groups[i + LOOK_AHEAD] - first));
            __builtin_prefetch(
                cells.nodes + cells.starts[groups[i + LOOK_AHEAD / 2] - first] * shape.others, 1);
        }
        const size_t cell = cells.starts[groups[i] - first]++;
        for (size_t k = 0; k < shape.others; k++)
            cells.nodes[cell * shape.others + k] = graph->rows.lists[k][i];
        for (size_t k = 0; k < values_of(shape); k++)
            cells.values[cell * values_of(shape) + k] = lr_row_value(graph, k, i);
        if (weights)
            cells.weights[cell] = weights[i];
    }
    return LINREG_OK;
}

SPECIALISED void swap_cells(lr_graph_cells cells, size_t others, size_t a, size_t b) {
    for (size_t k = 0; k < others; k++) {
        const uint32_t node = cells.nodes[a * others + k];
        cells.nodes[a * others + k] = cells.nodes[b * others + k];
        cells.nodes[b * others + k] = node;
    }
    const double weight = cells.weights[a];
    cells.weights[a] = cells.weights[b];
    cells.weights[b] = weight;
}

/* Moves a group's rows, from `row` up to `end`, down to the cells from `start`, and returns where
   those end. It adds up the group's Gram matrix too. `latest` has, for each node, 1 more than the
   last cell that began with it. Whether a row makes a new cell is hard to predict, so nothing
   branches on it. */
SPECIALISED size_t merge_rows(const lr_graph *graph, lr_cell_shape shape, size_t row, size_t end,
                              size_t start, double *restrict gram) {
    const lr_graph_cells cells = graph->cells;
    const size_t others = shape.others, values = values_of(shape);
    size_t next = start, heaviest = start, *latest = graph->latest;
    double most = 0;
    for (const bool weighted = graph->row_weights; row < end; row++) {
        const uint32_t *nodes = cells.nodes + row * others;
        const double weight = weighted ? cells.weights[row] : 1;
        const size_t last = latest[*nodes];
        size_t same = last > start;
        for (size_t k = 1; k < others && same; k++)
            same = nodes[k] == cells.nodes[(last - 1) * others + k];
        for (size_t k = 0; k < values && same; k++)
            same = cells.values[row * values + k] == cells.values[(last - 1) * values + k];
        add_to_gram(gram, shape.block,
                    shape.sloped ? cells.values + row * values + others : &(double){1}, weight);
        const size_t cell = next + ((last - 1 - next) & -same);
        latest[*nodes] = cell + 1;
        cells.weights[next] = 0;
        const double sum = cells.weights[cell] += weight;
        heaviest += (cell - heaviest) & -(size_t)(sum > most);
        most = sum > most ? sum : most;
        for (size_t k = 0; k < others; k++)
            cells.nodes[next * others + k] = nodes[k];
        for (size_t k = 0; k < values; k++)
            cells.values[next * values + k] = cells.values[row * values + k];
        next += 1 - same;
    }
    if (!shape.sloped && next > start)
        swap_cells(cells, others, start, heaviest);
    return next;
}

/* Adds a group's cells to their nodes. A cell of weight w in a group of weight n adds w (n - w) / n
   to the diagonal. For the heaviest, n - w is summed, since it could cancel. With slopes, what the
   groups leave could be all rounding, so it adds its whole weight. */
SPECIALISED void weigh_cells(const lr_graph *graph, lr_cell_shape shape, size_t start, size_t end,
                             double total) {
    const lr_graph_cells cells = graph->cells;
    const double inverse = shape.sloped ? 0 : 1 / total;
    double rest = 0;
    for (size_t cell = end; cell-- > start;) {
        const double weight = cells.weights[cell];
        const double left = shape.sloped || cell > start ? 1 - weight * inverse : rest * inverse;
        rest += weight;
        for (size_t k = 0; k < shape.others; k++) {
            const uint32_t node = cells.nodes[cell * shape.others + k];
            const double value = lr_cell_value(&cells, shape, cell, k);
            graph->weights[node] += weight * value * value;
            graph->diagonal[node] += weight * value * value * left;
        }
    }
}

SPECIALISED linreg_status make_cells(lr_arena *arena, const lr_graph *graph, lr_cell_shape shape) {
    size_t *starts = graph->cells.starts, start = 0;
    LR_TRY(sort_rows(arena, graph, shape));
    for (size_t group = 0, row = 0; group < graph->cells.groups; group++) {
        double *gram = lr_group_factor(graph, group);
        const size_t end = merge_rows(graph, shape, row, starts[group], start, gram);
        weigh_cells(graph, shape, start, end, *gram);
        LR_TRY(lr_progress(arena, 20 * (double)(starts[group] - row)));
        row = starts[group];
        starts[group] = start;
        start = end;
    }
    starts[graph->cells.groups] = start;
    return LINREG_OK;
}

linreg_status lr_link_graph(lr_arena *arena, const lr_graph *graph) {
    const lr_cell_shape shape = graph->cells.shape;
    if (shape.others == 0)
        LR_TRY(shape.block == 1   ? weigh_rows(arena, graph, 1)
               : shape.block == 2 ? weigh_rows(arena, graph, 2)
                                  : weigh_rows(arena, graph, shape.block));
    else if (shape.others == 1 && !shape.sloped)
        LR_TRY(make_cells(arena, graph, (lr_cell_shape){1, 1, false}));
    else
        LR_TRY(make_cells(arena, graph, shape));
    for (double *own = graph->diagonal; own && own < graph->diagonal + graph->first_group; own++)
        *own = *own > 0x1p-1020 ? 1 / *own : 0;
    const lr_absorbed_term *terms = graph->terms; /* of the groups */
    while (terms->place != shape.others)
        terms++;
    for (size_t group = 0; group < graph->cells.groups; group++) {
        double squares[LR_MOST_BLOCK], *gram = lr_group_factor(graph, group);
        for (size_t a = 0; a < shape.block; a++) {
            const size_t node = lr_group_node(graph, group, a);
            const double size =
                terms[a].is_rounded ? rounded_share * graph->centres[node] * terms[a].scale : 0;
            graph->weights[node] = gram[a * shape.block + a];
            squares[a] = graph->weights[node] + *gram * size * size;
        }
        lr_factor_block(gram, shape.block, squares);
    }
    return LINREG_OK;
}
