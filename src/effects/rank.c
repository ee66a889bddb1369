/* The rank of the absorbed terms and a random solution of D a = 0 are found together, since each
   dependence lowers the one and adds to the other. There are three kinds.

   1. A group's slopes may depend on each other. Its factor shows that.
   2. Two columns' indicators have one dependence for each connected part of the graph whose edges
      are the rows (Abowd, Creecy and Kramarz, 2002). The dependences of pairs are independent of
      each other while the pairs form a tree, and Prim's method finds the tree with the most parts.
      For two columns without slopes that is all, and otherwise it bounds the rank.
   3. Each cell is an equation, that its nodes times their values add up to 0, and sparse Gaussian
      elimination counts the independent ones. It stops as soon as it reaches the bound. Data with
      structure keeps the expressions short. Random levels don't, but they have few dependences, so
      most nodes are equal to many others in every solution. Two random solutions from conjugate
      gradients show which, and with those equations first the elimination is short again. */
#include "effects/projection.h"

enum {
    /* The entries that may be read while expressions count as short: for any graph, and for each
       entry of its cells. */
    LEAST_WORK = 1 << 22,
    SHORT_WORK = 8
};

/* A sum that is less than this of its terms is 0. It leaves 22 bits for the growth of rounding
   errors, and indicators have none, since their expressions hold small whole numbers. */
static const double cancelled = 0x1p-30;

/* Nodes count as equal within 2^19 times the error that the random solutions aim at. Two that
   differ come so near in both by a chance of about 2^-48. */
static const double same_value = 0x1p19 * LR_FIRST_TOLERANCE;

/* A slope that counts as dependent may keep 2^-23 of its length. This share of that is under
   LR_NULL_ERROR. */
static const double slope_share = 0x1p-6;

static bool is_independent(const lr_graph *graph, size_t group, size_t a) {
    return lr_group_factor(graph, group)[a * graph->cells.shape.block + a] > 0;
}

/* Step 1. In a factor, the column of U for a dependent effect is a solution. */
static void count_groups(lr_graph *graph, uint64_t *seed) {
    const size_t block = graph->cells.shape.block;
    for (size_t group = 0; group < graph->cells.groups; group++) {
        for (size_t a = 0; a < block; a++) {
            graph->rank += is_independent(graph, group, a);
            if (is_independent(graph, group, a) ||
                graph->weights[lr_group_node(graph, group, a)] == 0)
                continue;
            const double *column = lr_group_factor(graph, group) + a * block;
            const double multiple = slope_share * lr_draw(seed);
            for (size_t i = 0; i <= a; i++)
                graph->null_vector[lr_group_node(graph, group, i)] +=
                    multiple * (i < a ? column[i] : 1);
            graph->null_error = LR_NULL_ERROR;
        }
    }
}

/* Union-find with path halving. A node's link is never above it. */
static uint32_t root_of(uint32_t *links, uint32_t node) {
    while (links[node] != node)
        node = links[node] = links[links[node]];
    return node;
}

static uint32_t node_at(const lr_graph *graph, size_t group, size_t cell, size_t place) {
    const size_t others = graph->cells.shape.others;
    return place < others ? graph->cells.nodes[cell * others + place]
                          : (uint32_t)lr_group_node(graph, group, place - others);
}

/* Numbers the parts of two constants from 0, in `parts`, and returns how many there are. The nodes
   of `low` come before those of `high`. */
static size_t find_parts(const lr_graph *graph, const lr_absorbed_term *low,
                         const lr_absorbed_term *high, uint32_t *parts) {
    const size_t *starts = graph->cells.starts;
    const bool of_groups = high->first == graph->first_group;
    for (size_t node = low->first; node < high->first + high->levels; node++)
        parts[node] = (uint32_t)node;
    /* Once the nodes that are no groups are all one part, a group's first cell says enough. */
    size_t apart = low->seen + (of_groups ? 0 : high->seen);
    for (size_t group = 0; group < graph->cells.groups; group++) {
        for (size_t cell = starts[group];
             cell < starts[group + 1] && (apart > 1 || cell == starts[group]); cell++) {
            const uint32_t a = root_of(parts, node_at(graph, group, cell, low->place));
            const uint32_t b = root_of(parts, node_at(graph, group, cell, high->place));
            apart -= a != b && a < graph->first_group && b < graph->first_group;
            parts[a] = parts[b] = a < b ? a : b;
        }
    }
    uint32_t count = 0;
    for (const lr_absorbed_term *term = low; term; term = term == low ? high : NULL)
        for (size_t node = term->first; node < term->first + term->levels; node++)
            parts[node] = graph->weights[node] == 0 ? 0
                          : parts[node] == node     ? count++
                                                    : parts[parts[node]];
    return count;
}

void lr_mark_parts(lr_graph *graph, const lr_absorbed_term *term, uint64_t *seed) {
    const lr_absorbed_term *parent = &graph->terms[term->parent];
    const double multiple = lr_draw(seed);
    for (size_t node = term->first; node < term->first + term->levels; node++)
        graph->null_vector[node] += multiple * term->part_of[node];
    for (size_t node = parent->first; node < parent->first + parent->levels; node++)
        graph->null_vector[node] -= multiple * term->part_of[node];
    graph->null_error += LR_NULL_ERROR + 0x1p-48 * (double)term->parts;
}

/* Step 2. */
static linreg_status tie_constants(lr_arena *arena, lr_graph *graph, uint64_t *seed) {
    size_t *order = graph->order;
    uint32_t *parts = NULL;
    for (size_t tied = 1; tied < graph->constants; tied++) {
        const lr_absorbed_term *last = &graph->terms[order[tied - 1]];
        size_t best = tied;
        for (size_t k = tied; k < graph->constants; k++) {
            lr_absorbed_term *term = &graph->terms[order[k]];
            parts = parts ? parts : lr_take(arena, graph->spare, sizeof *parts);
            LR_TRY(lr_progress(arena, 10 * (double)(graph->rows.length + graph->spare)));
            const size_t count = term->first < last->first ? find_parts(graph, term, last, parts)
                                                           : find_parts(graph, last, term, parts);
            if (count > term->parts) {
                uint32_t *spare = term->part_of;
                term->parent = order[tied - 1];
                term->parts = count;
                term->part_of = parts;
                parts = spare;
            }
            best = term->parts > graph->terms[order[best]].parts ? k : best;
        }
        const size_t next = order[best];
        order[best] = order[tied];
        order[tied] = next;
        graph->rank -= graph->terms[next].parts;
        if (graph->terms[next].parts > 1)
            lr_mark_parts(graph, &graph->terms[next], seed);
    }
    return LINREG_OK;
}

/* Step 3. A node is free, or solved as a combination of nodes that were free at the time. */
typedef struct {
    lr_edge *entries;
    uint32_t length, room;
    uint32_t uses; /* roughly how many expressions lead to it */
    bool solved;
    double sum, size; /* of its terms in the equation being added up, and of their magnitudes */
} unknown;

typedef struct {
    uint32_t node, next; /* the entry to look at next */
} visit;

typedef struct {
    lr_arena *arena;
    const lr_graph *graph;
    unknown *nodes;
    lr_edge *terms, *equation; /* the one that was given, and the one being added up */
    size_t length;
    visit *stack;
    uint32_t *pivots; /* the solved nodes, in order */
    size_t solved, work;
    size_t wanted; /* how many more of the nodes that are no groups the bound would have solved */
    lr_edge_store store;
} elimination;

static void add_term(elimination *job, uint32_t node, double factor) {
    unknown *own = &job->nodes[node];
    if (own->size == 0 && factor != 0)
        job->equation[job->length++].node = node;
    own->sum += factor;
    own->size += fabs(factor);
}

/* Adds a multiple of a node, whose expression must be in free nodes. */
static void add_node(elimination *job, uint32_t node, double factor) {
    const unknown *own = &job->nodes[node];
    if (!own->solved)
        add_term(job, node, factor);
    for (uint32_t k = 0; k < own->length; k++)
        add_term(job, own->entries[k].node, factor * own->entries[k].weight);
    job->work += own->length;
}

/* Completes the equation without the terms that cancel, and returns how many are left. */
static uint32_t close_equation(elimination *job) {
    uint32_t kept = 0;
    for (size_t k = 0; k < job->length; k++) {
        const uint32_t node = job->equation[k].node;
        unknown *own = &job->nodes[node];
        if (fabs(own->sum) > cancelled * own->size)
            job->equation[kept++] = (lr_edge){own->sum, node};
        own->sum = own->size = 0;
    }
    job->length = 0;
    return kept;
}

/* Makes the equation's first entries, times a factor, a node's expression. */
static linreg_status keep_expression(elimination *job, unknown *own, uint32_t length,
                                     double factor) {
    if (length > own->room) {
        own->room += length;
        own->entries = lr_take_edges(job->arena, &job->store, own->room);
    }
    LR_TRY(lr_progress(job->arena, 10.0 * length));
    own->length = length;
    for (uint32_t k = 0; k < length; k++)
        own->entries[k] = (lr_edge){factor * job->equation[k].weight, job->equation[k].node};
    return LINREG_OK;
}

static bool is_stale(const elimination *job, uint32_t node) {
    const unknown *own = &job->nodes[node];
    for (uint32_t k = 0; k < own->length; k++)
        if (job->nodes[own->entries[k].node].solved)
            return true;
    return false;
}

/* Rewrites a node's expression in the nodes that are free now, and those on the way too, as path
   compression does in union-find. */
static linreg_status refresh(elimination *job, uint32_t node) {
    size_t depth = is_stale(job, node);
    job->stack[0] = (visit){node, 0};
    while (depth > 0) {
        visit *top = &job->stack[depth - 1];
        unknown *own = &job->nodes[top->node];
        if (top->next < own->length) {
            const uint32_t next = own->entries[top->next++].node;
            if (is_stale(job, next))
                job->stack[depth++] = (visit){next, 0};
            continue;
        }
        for (uint32_t k = 0; k < own->length; k++)
            add_node(job, own->entries[k].node, own->entries[k].weight);
        LR_TRY(keep_expression(job, own, close_equation(job), 1));
        depth--;
    }
    return LINREG_OK;
}

/* A group's node is the best pivot, since no other group has it. Otherwise it is the least used of
   those that are large enough to keep rounding errors from growing. */
static uint32_t choose_pivot(const elimination *job, uint32_t length) {
    double largest = 0;
    for (uint32_t k = 0; k < length; k++) {
        if (job->equation[k].node >= job->graph->first_group)
            return k;
        largest = fmax(largest, fabs(job->equation[k].weight));
    }
    uint32_t best = 0, fewest = UINT32_MAX;
    for (uint32_t k = 0; k < length; k++) {
        const uint32_t uses = job->nodes[job->equation[k].node].uses;
        if (2 * fabs(job->equation[k].weight) >= largest && uses <= fewest) {
            best = k;
            fewest = uses;
        }
    }
    return best;
}

/* Takes in the equation that so many of the terms add up to 0. */
static linreg_status impose(elimination *job, size_t count) {
    const size_t before = job->work;
    for (size_t k = 0; k < count; k++)
        LR_TRY(refresh(job, job->terms[k].node));
    for (size_t k = 0; k < count; k++)
        add_node(job, job->terms[k].node, job->terms[k].weight);
    uint32_t length = close_equation(job);
    if (length == 0)
        return lr_progress(job->arena, 10 * (double)(count + job->work - before));
    const uint32_t place = choose_pivot(job, length);
    const lr_edge pivot = job->equation[place];
    unknown *own = &job->nodes[pivot.node];
    job->equation[place] = job->equation[--length];
    for (uint32_t k = 0; k < length; k++) {
        uint32_t *uses = &job->nodes[job->equation[k].node].uses;
        *uses = (uint32_t)lr_min((size_t)*uses + own->uses + 1, INT32_MAX);
    }
    own->solved = true;
    job->pivots[job->solved++] = pivot.node;
    job->wanted -= job->wanted > 0 && pivot.node < job->graph->first_group;
    return keep_expression(job, own, length, -1 / pivot.weight);
}

/* A group's dependent slopes take no part. */
static linreg_status impose_cell(elimination *job, size_t group, size_t cell) {
    const lr_graph *graph = job->graph;
    const lr_cell_shape shape = graph->cells.shape;
    size_t count = 0;
    for (size_t k = 0; k < graph->count; k++)
        if (k < shape.others || is_independent(graph, group, k - shape.others))
            job->terms[count++] = (lr_edge){lr_cell_value(&graph->cells, shape, cell, k),
                                            node_at(graph, group, cell, k)};
    return impose(job, count);
}

/* The cells with the least and the greatest value of each slope go first, so that the other cells
   lie between them and no coefficient is large. */
static linreg_status impose_group(elimination *job, size_t group) {
    const lr_graph_cells *cells = &job->graph->cells;
    const lr_cell_shape shape = cells->shape;
    const size_t start = cells->starts[group], end = cells->starts[group + 1];
    for (size_t k = job->graph->count; shape.sloped && start < end && k-- > shape.others;) {
        size_t least = start, most = start;
        for (size_t cell = start; cell < end; cell++) {
            const double value = lr_cell_value(cells, shape, cell, k);
            least = value < lr_cell_value(cells, shape, least, k) ? cell : least;
            most = value > lr_cell_value(cells, shape, most, k) ? cell : most;
        }
        LR_TRY(impose_cell(job, group, least));
        LR_TRY(impose_cell(job, group, most));
    }
    for (size_t cell = start; cell < end; cell++)
        LR_TRY(impose_cell(job, group, cell));
    return LINREG_OK;
}

/* Imposes that nodes are equal, where they are in the first two columns of a table of solutions. */
static linreg_status merge_equal_nodes(elimination *job, lr_by_level solutions) {
    const size_t nodes = job->graph->first_group;
    lr_edge *sorted = lr_take(job->arena, nodes, sizeof *sorted);
    LR_TRY(job->arena->status);
    for (size_t node = 0; node < nodes; node++)
        sorted[node] = (lr_edge){solutions.values[node * solutions.stride], (uint32_t)node};
    lr_sort_edges(sorted, nodes);
    for (size_t k = 1; k < nodes; k++) {
        const double *a = solutions.values + sorted[k - 1].node * solutions.stride;
        const double *b = solutions.values + sorted[k].node * solutions.stride;
        job->terms[0] = (lr_edge){1, sorted[k - 1].node};
        job->terms[1] = (lr_edge){-1, sorted[k].node};
        if (fabs(a[0] - b[0]) < same_value && fabs(a[1] - b[1]) < same_value)
            LR_TRY(impose(job, 2));
    }
    return LINREG_OK;
}

/* The free nodes that are no groups are drawn, and the others follow from the last solved to the
   first. Each node's `sum` holds its value. */
static void add_solution(const elimination *job, lr_graph *graph, uint64_t *seed) {
    double largest = 1;
    for (size_t node = 0; node < graph->first_group; node++)
        job->nodes[node].sum = job->nodes[node].solved ? 0 : lr_draw(seed);
    for (size_t turn = job->solved; turn-- > 0;) {
        unknown *own = &job->nodes[job->pivots[turn]];
        for (uint32_t k = 0; k < own->length; k++)
            own->sum += own->entries[k].weight * job->nodes[own->entries[k].node].sum;
        largest = fmax(largest, fabs(own->sum));
    }
    for (size_t node = 0; node < graph->spare; node++)
        graph->null_vector[node] += job->nodes[node].sum;
    graph->null_error += LR_NULL_ERROR * largest;
}

/* With no solutions it gives up where the expressions grow long, and is then not `*done`. */
static linreg_status eliminate(lr_arena *arena, lr_graph *graph, lr_by_level solutions,
                               uint64_t *seed, bool *done) {
    const lr_graph_cells *cells = &graph->cells;
    const size_t entries = graph->count * cells->starts[cells->groups];
    const size_t most_work = solutions.values ? SIZE_MAX : LEAST_WORK + SHORT_WORK * entries;
    const lr_mark mark = lr_arena_mark(arena);
    elimination job = {arena, graph, .nodes = lr_take_zeros(arena, graph->spare, sizeof(unknown))};
    job.terms = lr_take(arena, graph->count, sizeof(lr_edge));
    job.equation = lr_take(arena, graph->spare, sizeof(lr_edge));
    job.stack = lr_take(arena, graph->spare, sizeof(visit));
    job.pivots = lr_take(arena, graph->spare, sizeof(uint32_t));
    LR_TRY(arena->status);
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++)
        job.wanted += (term->first < graph->first_group ? term->seen : 0) - term->parts;
    if (solutions.values)
        LR_TRY(merge_equal_nodes(&job, solutions));
    size_t group = 0;
    while (group < cells->groups && job.wanted > 0 && job.work <= most_work)
        LR_TRY(impose_group(&job, group++));
    *done = group == cells->groups || job.wanted == 0;
    if (*done && job.wanted > 0) {
        graph->rank -= job.wanted;
        add_solution(&job, graph, seed);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* For a random a on the nodes that are no groups, and the Schur complement S, a - x is a solution
   if S x = S a. This projects `sums`, with two such right sides from its column `first`. */
static linreg_status eliminate_by_solutions(lr_arena *arena, lr_projection *projection,
                                            lr_graph *graph, lr_by_level sums, size_t first,
                                            double *products, uint64_t *seed) {
    const size_t stride = sums.stride, length = graph->first_group * stride;
    double *solutions = lr_take_zeros(arena, length, sizeof(double));
    LR_TRY(arena->status);
    for (size_t cell = 0; cell < 2 * graph->first_group; cell++)
        solutions[cell / 2 * stride + first + cell % 2] = lr_draw(seed);
    lr_level_kernels()->on_cells(LR_SCHUR, &graph->cells, 0, graph->cells.groups,
                                 (lr_by_level){solutions, stride}, sums.values);
    LR_TRY(lr_project(arena, projection, LR_FIRST_TOLERANCE, sums, NULL, products));
    lr_kernels()->axpy(-1, sums.values, solutions, length);
    bool done;
    return eliminate(arena, graph, (lr_by_level){solutions + first, stride}, seed, &done);
}

linreg_status lr_project_and_rank(lr_arena *arena, lr_projection *projection, lr_graph *graph,
                                  lr_by_level sums, size_t width, double *products) {
    uint64_t seed = 0;
    graph->order = lr_take(arena, graph->count, sizeof(size_t));
    graph->null_vector = lr_take_zeros(arena, graph->spare, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < graph->count; k++) {
        lr_absorbed_term *term = &graph->terms[k];
        for (size_t node = term->first; node < term->first + term->levels; node++)
            term->seen += graph->weights[node] > 0;
        graph->rank += term->first < graph->first_group ? term->seen : 0;
        if (term->power == 0)
            graph->order[graph->constants++] = k;
    }
    count_groups(graph, &seed);
    LR_TRY(tie_constants(arena, graph, &seed));
    bool done = graph->first_group == 0 || (graph->count == 2 && graph->constants == 2);
    if (!done)
        LR_TRY(eliminate(arena, graph, (lr_by_level){0}, &seed, &done));
    if (!done && width + 2 <= sums.stride && projection->most_steps >= LR_MOST_STEPS)
        return eliminate_by_solutions(arena, projection, graph, sums, width, products, &seed);
    if (width > 0)
        LR_TRY(lr_project(arena, projection, LR_FIRST_TOLERANCE, sums, NULL, products));
    if (done)
        return LINREG_OK;
    lr_projection own = *projection;
    own.most_steps = own.steps + LR_MOST_STEPS;
    const lr_by_level table = {lr_take_zeros(arena, graph->spare + 1, LR_PAD * sizeof(double)),
                               LR_PAD};
    LR_TRY(arena->status);
    return eliminate_by_solutions(arena, &own, graph, table, 0, NULL, &seed);
}
