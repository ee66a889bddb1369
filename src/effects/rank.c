/* Two columns' indicators have one dependence for each connected part of the graph whose edges are
   the rows (Abowd, Creecy and Kramarz, 2002). The dependences of pairs are independent of each
   other while the pairs form a tree, so the tree with the most parts bounds the rank, and Prim's
   method finds it. For two columns without slopes the bound is the rank.

   Otherwise each cell is an equation, that its nodes times their values add up to 0, and sparse
   Gaussian elimination counts the independent ones. It stops as soon as it reaches the bound.
   Panels with structure keep the expressions short. Random ones don't, but they have few
   dependences, so most nodes are equal to many others in every solution. Two random solutions from
   conjugate gradients show which, and with those equations first the elimination is short again. */
#include "effects/rank.h"

#include "base/random.h"

#include <stdlib.h>

enum {
    CHUNK = 1 << 14, /* entries of expressions that are allocated together */
    SHORT_WORK = 8,  /* entries read for each one of the cells, while expressions are short */
    REPORT_WORK = 1 << 22
};

/* A sum that is less than this of its terms is 0. It leaves 22 bits for the growth of rounding
   errors, and indicators have none, since their expressions hold small whole numbers. */
static const double cancelled = 0x1p-30;

/* Nodes count as equal within 2^19 times the error that the random solutions aim at. Two that
   differ come so near in both by a chance of about 2^-48. */
static const double same_value = 0x1p19 * LR_FIRST_TOLERANCE;

/* Union-find with path halving. A node's link is never above it. */
static uint32_t root_of(uint32_t *links, uint32_t node) {
    while (links[node] != node)
        node = links[node] = links[links[node]];
    return node;
}

/* Joins two roots' sets, and returns the root of both. */
static uint32_t join(uint32_t *links, uint32_t a, uint32_t b) {
    return links[a] = links[b] = a < b ? a : b;
}

static uint32_t cell_node(const lr_panel *panel, size_t cell, size_t term) {
    const size_t k = term < panel->largest ? term : term - panel->cells.block;
    return panel->cells.nodes[cell * panel->cells.others + k];
}

static void join_cells(const lr_panel *panel, size_t low, size_t high, uint32_t *links) {
    const lr_panel_cells *cells = &panel->cells;
    size_t apart = panel->terms[low].seen;
    if (high != panel->largest) {
        apart += panel->terms[high].seen;
        for (size_t cell = 0; apart > 1 && cell < cells->starts[cells->groups]; cell++) {
            const uint32_t a = root_of(links, cell_node(panel, cell, low));
            const uint32_t b = root_of(links, cell_node(panel, cell, high));
            apart -= a != b;
            join(links, a, b);
        }
        return;
    }
    /* Once the other column is all one part, a group's first cell says enough. */
    for (size_t group = 0; group < cells->groups; group++) {
        const size_t start = cells->starts[group], end = cells->starts[group + 1];
        if (start == end)
            continue;
        uint32_t root = root_of(links, cell_node(panel, start, low));
        for (size_t cell = start + 1; apart > 1 && cell < end; cell++) {
            const uint32_t other = root_of(links, cell_node(panel, cell, low));
            apart -= other != root;
            root = join(links, root, other);
        }
        links[panel->first_group + group] = root;
    }
}

size_t lr_find_parts(const lr_panel *panel, size_t a, size_t b, uint32_t *parts) {
    const bool rising = panel->firsts[a] < panel->firsts[b];
    const size_t pair[] = {rising ? a : b, rising ? b : a};
    for (size_t k = 0; k < 2; k++)
        for (size_t level = 0, node = panel->firsts[pair[k]]; level < panel->terms[pair[k]].levels;
             level++, node++)
            parts[node] = (uint32_t)node;
    join_cells(panel, pair[0], pair[1], parts);
    uint32_t count = 0;
    for (size_t k = 0; k < 2; k++)
        for (size_t level = 0, node = panel->firsts[pair[k]]; level < panel->terms[pair[k]].levels;
             level++, node++)
            parts[node] = panel->weights[node] == 0 ? UINT32_MAX
                          : parts[node] == node     ? count++
                                                    : parts[parts[node]];
    return count;
}

/* Ties each constant to a parent, and sets the rank to the bound that those pairs give. */
static linreg_status tie_constants(lr_panel *panel, const lr_run *run) {
    size_t *order = panel->order;
    for (size_t k = 0; k < panel->count; k++) {
        panel->rank += panel->terms[k].seen;
        if (!lr_is_slope(&panel->terms[k]))
            order[panel->constants++] = k;
    }
    for (size_t tied = 1; tied < panel->constants; tied++) {
        size_t best = tied;
        for (size_t place = tied; place < panel->constants; place++) {
            lr_absorbed_term *term = &panel->terms[order[place]];
            const size_t parts =
                lr_find_parts(panel, order[tied - 1], order[place], panel->scratch);
            term->parent = parts > term->parts ? order[tied - 1] : term->parent;
            term->parts = lr_max(parts, term->parts);
            best = term->parts > panel->terms[order[best]].parts ? place : best;
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, tied, panel->constants));
        }
        const size_t next = order[best];
        order[best] = order[tied];
        order[tied] = next;
        panel->rank -= panel->terms[next].parts;
    }
    return LINREG_OK;
}

/* A node is free, or solved as a combination of nodes that were free at the time. */
typedef struct {
    lr_edge *entries;
    uint32_t length, room;
    uint32_t uses; /* roughly how many expressions lead to it */
    bool solved;
    double sum, size; /* of its terms in the equation being added up, and of their magnitudes */
} unknown;

typedef struct {
    uint32_t node, next; /* the entry to look at next */
} frame;

typedef struct {
    lr_arena *arena;
    const lr_panel *panel;
    unknown *nodes;
    lr_edge *equation; /* the one being added up */
    size_t length;
    frame *stack;
    uint32_t *pivots; /* the solved nodes, in order */
    size_t rank, rank_of_others, work;
    lr_edge *chunk;
    size_t room;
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
        own->room = length + own->room;
        if (own->room > job->room) {
            job->room = lr_max(CHUNK, own->room);
            job->chunk = lr_take(job->arena, job->room, sizeof(lr_edge));
            LR_TRY(job->arena->status);
        }
        own->entries = job->chunk;
        job->chunk += own->room;
        job->room -= own->room;
    }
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
    job->stack[0] = (frame){node, 0};
    while (depth > 0) {
        frame *top = &job->stack[depth - 1];
        unknown *own = &job->nodes[top->node];
        if (top->next < own->length) {
            const uint32_t next = own->entries[top->next++].node;
            if (is_stale(job, next))
                job->stack[depth++] = (frame){next, 0};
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
        if (job->equation[k].node >= job->panel->first_group)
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

/* Takes in the equation that these terms add up to 0. */
static linreg_status impose(elimination *job, const lr_edge *terms, size_t count) {
    for (size_t k = 0; k < count; k++)
        LR_TRY(refresh(job, terms[k].node));
    for (size_t k = 0; k < count; k++)
        add_node(job, terms[k].node, terms[k].weight);
    uint32_t length = close_equation(job);
    if (length == 0)
        return LINREG_OK;
    const uint32_t place = choose_pivot(job, length);
    const lr_edge pivot = job->equation[place];
    unknown *own = &job->nodes[pivot.node];
    job->equation[place] = job->equation[--length];
    for (uint32_t k = 0; k < length; k++) {
        uint32_t *uses = &job->nodes[job->equation[k].node].uses;
        *uses = (uint32_t)lr_min((size_t)*uses + own->uses + 1, INT32_MAX);
    }
    own->solved = true;
    job->pivots[job->rank++] = pivot.node;
    job->rank_of_others += pivot.node < job->panel->first_group;
    return keep_expression(job, own, length, -1 / pivot.weight);
}

static linreg_status impose_cell(elimination *job, size_t group, size_t cell, lr_edge *terms) {
    const lr_panel_cells *cells = &job->panel->cells;
    for (size_t k = 0; k < job->panel->count; k++) {
        const size_t node = k < cells->others ? cells->nodes[cell * cells->others + k]
                                              : job->panel->first_group +
                                                    (k - cells->others) * cells->groups + group;
        terms[k] = (lr_edge){lr_cell_value(cells, cell, k), (uint32_t)node};
    }
    return impose(job, terms, job->panel->count);
}

/* The cells with the least and the greatest value of each slope go first, so that the other cells
   lie between them and no coefficient is large. `terms` is scratch. */
static linreg_status impose_group(elimination *job, size_t group, lr_edge *terms) {
    const lr_panel_cells *cells = &job->panel->cells;
    const size_t start = cells->starts[group], end = cells->starts[group + 1];
    for (size_t a = cells->block; cells->values && start < end && a-- > 0;) {
        size_t least = start, most = start;
        for (size_t cell = start, k = cells->others + a; cell < end; cell++) {
            least = lr_cell_value(cells, cell, k) < lr_cell_value(cells, least, k) ? cell : least;
            most = lr_cell_value(cells, cell, k) > lr_cell_value(cells, most, k) ? cell : most;
        }
        LR_TRY(impose_cell(job, group, least, terms));
        LR_TRY(impose_cell(job, group, most, terms));
    }
    for (size_t cell = start; cell < end; cell++)
        LR_TRY(impose_cell(job, group, cell, terms));
    return LINREG_OK;
}

/* Sets the rank, unless the work passes `most_work`: then it is not `*done`. */
static linreg_status eliminate(elimination *job, size_t most_work, bool *done) {
    const lr_panel *panel = job->panel;
    const lr_panel_cells *cells = &panel->cells;
    lr_edge *terms = lr_take(job->arena, panel->count, sizeof *terms);
    LR_TRY(job->arena->status);
    /* If every group's block has full rank, the bound is reached when the other nodes' is. */
    size_t enough = cells->block > (lr_is_slope(&panel->terms[panel->largest]) ? 1U : 2U)
                        ? SIZE_MAX
                        : panel->rank;
    for (size_t a = 0; a < cells->block; a++)
        enough -= panel->terms[panel->largest + a].seen;
    size_t group = 0;
    for (size_t reported = 0;
         group < cells->groups && job->rank_of_others < enough && job->work <= most_work; group++) {
        LR_TRY(impose_group(job, group, terms));
        if (job->work + cells->starts[group] < reported + REPORT_WORK)
            continue;
        reported = job->work + cells->starts[group];
        LR_TRY(lr_report_part(job->arena->run, LINREG_STAGE_REDUCE, group, cells->groups));
    }
    job->rank = job->rank_of_others >= enough ? panel->rank : job->rank;
    *done = group == cells->groups || job->rank_of_others >= enough;
    return LINREG_OK;
}

static double draw(uint64_t *seed) {
    return 1 + (double)(lr_random(seed) >> 11) * 0x1p-53;
}

static int by_value(const void *left, const void *right) {
    const lr_edge *a = left, *b = right;
    return a->weight != b->weight ? (a->weight > b->weight) - (a->weight < b->weight)
                                  : (a->node > b->node) - (a->node < b->node);
}

/* Imposes that nodes are equal, where they are in the first two columns of a table of solutions. */
static linreg_status merge_equal_nodes(elimination *job, const double *solutions, size_t stride) {
    const size_t nodes = job->panel->first_group;
    lr_edge *sorted = lr_take(job->arena, nodes, sizeof *sorted);
    LR_TRY(job->arena->status);
    for (size_t node = 0; node < nodes; node++)
        sorted[node] = (lr_edge){solutions[node * stride], (uint32_t)node};
    qsort(sorted, nodes, sizeof *sorted, by_value);
    for (size_t k = 1; k < nodes; k++) {
        const lr_edge pair[] = {{1, sorted[k - 1].node}, {-1, sorted[k].node}};
        const double *a = solutions + pair[0].node * stride, *b = solutions + pair[1].node * stride;
        if (fabs(a[0] - b[0]) < same_value && fabs(a[1] - b[1]) < same_value)
            LR_TRY(impose(job, pair, 2));
    }
    return LINREG_OK;
}

static linreg_status begin_elimination(lr_arena *arena, const lr_panel *panel, elimination *job) {
    *job =
        (elimination){arena, panel, .nodes = lr_take_zeros(arena, panel->spare, sizeof(unknown))};
    job->equation = lr_take(arena, panel->spare, sizeof(lr_edge));
    job->stack = lr_take(arena, panel->spare, sizeof(frame));
    job->pivots = lr_take(arena, panel->spare, sizeof(uint32_t));
    return arena->status;
}

/* The free nodes are drawn, and the others follow from the last solved to the first. */
static void draw_solution(const elimination *job, double *solution) {
    uint64_t seed = 0;
    for (size_t node = 0; node < job->panel->spare; node++)
        solution[node] =
            job->nodes[node].solved || job->panel->weights[node] == 0 ? 0 : draw(&seed);
    for (size_t turn = job->rank; turn-- > 0;) {
        const unknown *own = &job->nodes[job->pivots[turn]];
        for (uint32_t k = 0; k < own->length; k++)
            solution[job->pivots[turn]] += own->entries[k].weight * solution[own->entries[k].node];
    }
}

/* Sets the rank and the null vector, if it is `*done`. With no solutions, it gives up where the
   expressions grow long. */
static linreg_status try_elimination(lr_arena *arena, lr_panel *panel, lr_by_level solutions,
                                     bool *done) {
    const lr_panel_cells *cells = &panel->cells;
    double *null_vector = lr_take(arena, panel->spare, sizeof(double));
    const lr_mark mark = lr_arena_mark(arena);
    const size_t short_work =
        REPORT_WORK + SHORT_WORK * panel->count * cells->starts[cells->groups];
    elimination job;
    LR_TRY(begin_elimination(arena, panel, &job));
    if (solutions.values)
        LR_TRY(merge_equal_nodes(&job, solutions.values, solutions.stride));
    LR_TRY(eliminate(&job, solutions.values || cells->others == 0 ? SIZE_MAX : short_work, done));
    if (*done && job.rank < panel->rank) {
        draw_solution(&job, null_vector);
        panel->rank = job.rank;
        panel->null_vector = null_vector;
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* For a random a on the nodes that are no groups, and the Schur complement S, a - x is a solution
   if S x = S a. This projects `sums`, with two such right sides from its column `first`. */
static linreg_status rank_by_solutions(lr_arena *arena, lr_projection *projection, lr_panel *panel,
                                       lr_by_level sums, size_t first, double *products) {
    const size_t stride = sums.stride, length = panel->first_group * stride;
    double *solutions = lr_take_zeros(arena, length, sizeof(double));
    LR_TRY(arena->status);
    uint64_t seed = 0;
    for (size_t cell = 0; cell < 2 * panel->first_group; cell++)
        solutions[cell / 2 * stride + first + cell % 2] = draw(&seed);
    LR_TRY(lr_add_schur_product(arena, projection, (lr_by_level){solutions, stride}, sums.values));
    LR_TRY(lr_project(arena, projection, LR_FIRST_TOLERANCE, sums, NULL, products));
    lr_kernels()->axpy(-1, sums.values, solutions, length);
    bool done;
    return try_elimination(arena, panel, (lr_by_level){solutions + first, stride}, &done);
}

linreg_status lr_project_and_rank(lr_arena *arena, lr_projection *projection, lr_panel *panel,
                                  lr_by_level sums, size_t width, double *products) {
    LR_TRY(tie_constants(panel, projection->run));
    bool done = !panel->cells.starts || (panel->count == 2 && !panel->values);
    if (!done)
        LR_TRY(try_elimination(arena, panel, (lr_by_level){0}, &done));
    if (!done && width + 2 <= sums.stride && projection->most_steps >= LR_MOST_STEPS)
        return rank_by_solutions(arena, projection, panel, sums, width, products);
    if (width > 0)
        LR_TRY(lr_project(arena, projection, LR_FIRST_TOLERANCE, sums, NULL, products));
    if (done)
        return LINREG_OK;
    lr_projection own = *projection;
    own.most_steps = own.steps + LR_MOST_STEPS;
    const size_t stride = lr_round_up(2, lr_level_kernels()->lanes);
    const lr_by_level table = {lr_take_zeros(arena, panel->spare + 1, stride * sizeof(double)),
                               stride};
    LR_TRY(arena->status);
    return rank_by_solutions(arena, &own, panel, table, 0, NULL);
}
