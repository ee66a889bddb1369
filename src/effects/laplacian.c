/* Eliminating a node of a weighted graph replaces its star of edges by a clique on its neighbours,
   in which i and j are joined with weight w_i w_j / total. Those cliques can fill a factor with the
   square of the levels. So each is replaced by a random tree that has it as its expectation:

   1. Sort the neighbours by rising weight.
   2. Join each i to one later j, drawn in proportion to w_j, with weight w_i (the sum of the later
      weights) / total.

   The graph stays connected and never gains edges. The factor has about edges x log(nodes) entries,
   and as a preconditioner it takes some dozens of steps however poorly the graph is mixed. That is
   the method of Gao, Kyng and Spielman, "Robust and Practical Solution of Laplacian Equations by
   Approximate Elimination" (2023). Here the groups go first, and then the nodes in the order of
   their first degrees. Each constant other than the groups' has a graph of its own, and a
   slope has only its diagonal.

   The Laplacian L is small on effects that vary slowly over the graph, since the groups' constants
   explain those. If the groups have slopes in t, and each node has one t, as in worker[t] +
   firm^t, they explain t times such effects too. So with those numbers on the diagonal of T, the
   preconditioner is L^+ + T L^+ T. */
#include "effects/projection.h"

#include <stdlib.h>

enum {
    CHUNK = 1 << 14 /* edges that are allocated together */
};

/* Numbers at a node that differ by less than this share of their range count as one. */
static const double trend_tolerance = 0x1p-20;

lr_edge *lr_take_edges(lr_arena *arena, lr_edge_store *store, size_t count) {
    if (count > store->left) {
        store->left = lr_max(CHUNK, count);
        store->next = lr_take(arena, store->left, sizeof(lr_edge));
    }
    store->left -= count;
    return store->next ? store->next + store->left : NULL;
}

static int by_weight(const void *left, const void *right) {
    const lr_edge *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

void lr_sort_edges(lr_edge *edges, size_t count) {
    qsort(edges, count, sizeof *edges, by_weight);
}

/* An edge waits in the list of whichever of its ends is eliminated first. */
typedef struct waiting {
    lr_edge far;
    struct waiting *next;
} waiting;

typedef struct {
    uint64_t seed;
    size_t *turns;           /* of each node */
    waiting **lists;         /* the same */
    waiting *unused, *freed; /* the rest of the pool, and the list of what came back to it */
    /* The star being eliminated, and where in it each neighbour is. */
    lr_edge *star;
    uint32_t *places, degree;
    double *later; /* the weight of its edges from each on */
    lr_edge_store store;
} elimination;

static void add_to_star(elimination *job, lr_edge far) {
    const uint32_t place = job->places[far.node];
    if (place < job->degree && job->star[place].node == far.node) {
        job->star[place].weight += far.weight;
    } else {
        job->places[far.node] = job->degree;
        job->star[job->degree++] = far;
    }
}

static void add_edge(elimination *job, uint32_t a, uint32_t b, double weight) {
    const bool a_first = job->turns[a] < job->turns[b];
    waiting **list = &job->lists[a_first ? a : b], *slot = job->freed ? job->freed : job->unused++;
    job->freed = job->freed ? slot->next : NULL;
    *slot = (waiting){{weight, a_first ? b : a}, *list};
    *list = slot;
}

/* A neighbour after the i-th, in proportion to its weight. */
static size_t draw_later(elimination *job, size_t i) {
    const double mark = (lr_draw(&job->seed) - 1) * job->later[i + 1];
    size_t low = i + 1, high = job->degree;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(job->later[middle] > mark ? &low : &high) = middle;
    }
    return low;
}

/* Replaces the star by a tree, and returns its weight. */
static double sample_tree(elimination *job) {
    const lr_edge *star = job->star;
    lr_sort_edges(job->star, job->degree);
    job->later[job->degree] = 0;
    for (size_t i = job->degree; i-- > 0;)
        job->later[i] = job->later[i + 1] + star[i].weight;
    for (size_t i = 0; i + 1 < job->degree; i++)
        add_edge(job, star[i].node, star[draw_later(job, i)].node,
                 star[i].weight * (job->later[i + 1] / job->later[0]));
    return job->later[0];
}

/* From the graph of the constant at this place. */
static linreg_status eliminate_groups(lr_arena *arena, elimination *job,
                                      const lr_graph_cells *cells, size_t place) {
    for (size_t group = 0; group < cells->groups; group++) {
        job->degree = 0;
        for (size_t cell = cells->starts[group]; cell < cells->starts[group + 1]; cell++)
            add_to_star(job, (lr_edge){cells->weights[cell],
                                       cells->nodes[cell * cells->shape.others + place]});
        sample_tree(job);
        LR_TRY(lr_progress(arena, 100.0 * job->degree));
    }
    return LINREG_OK;
}

static linreg_status eliminate_node(lr_arena *arena, elimination *job, lr_pivot *pivot) {
    job->degree = 0;
    for (waiting *slot = job->lists[pivot->node], *next; slot; slot = next) {
        next = slot->next;
        add_to_star(job, slot->far);
        slot->next = job->freed;
        job->freed = slot;
    }
    const double total = sample_tree(job);
    if (!(total > 0x1p-1020))
        return LINREG_OK;
    lr_edge *edges = lr_take_edges(arena, &job->store, job->degree);
    LR_TRY(lr_progress(arena, 100.0 * job->degree));
    *pivot = (lr_pivot){pivot->node, job->degree, 1 / total, edges};
    for (size_t i = 0; i < job->degree; i++)
        edges[i] = (lr_edge){job->star[i].weight / total, job->star[i].node};
    return LINREG_OK;
}

/* Sorts the nodes by degree, which the star has room for. Ties are broken at random, since a chain
   that is eliminated from one end gathers its errors. */
static void order_nodes(elimination *job, const lr_graph_cells *cells, lr_laplacian *factor) {
    const size_t others = cells->shape.others;
    for (size_t node = 0; node < factor->count; node++)
        job->star[node] = (lr_edge){lr_draw(&job->seed), (uint32_t)node};
    for (size_t group = 0; group < cells->groups; group++) {
        const size_t start = cells->starts[group], end = cells->starts[group + 1];
        for (size_t k = start * others; end - start > 1 && k < end * others; k++)
            job->star[cells->nodes[k]].weight += 1;
    }
    lr_sort_edges(job->star, factor->count);
    for (size_t turn = 0; turn < factor->count; turn++) {
        factor->pivots[turn] = (lr_pivot){.node = job->star[turn].node};
        job->turns[job->star[turn].node] = turn;
    }
}

/* Writes the number of one of the groups' slopes at the nodes of another constant, brought to the
   range from -1 to 1 and raised to its power. If a node has several, it leaves zeros and returns
   false. */
static bool find_trend(const lr_graph *graph, const lr_absorbed_term *slope,
                       const lr_absorbed_term *term, double *trend) {
    const lr_row_levels rows = graph->rows;
    const lr_absorbed_term *base = slope;
    while (base->power > 1 || base->number != slope->number)
        base--;
    double *own = trend + term->first, least = INFINITY, most = -INFINITY, change = 0;
    lr_kernels()->fill(NAN, own, term->levels);
    for (size_t i = 0; i < rows.length; i++) {
        const uint32_t node = rows.lists[term->place][i];
        if (node == graph->spare)
            continue;
        const double number =
            rows.values[base->place][i] / base->scale + graph->centres[rows.lists[base->place][i]];
        change = fmax(change, fabs(number - trend[node]));
        least = fmin(least, number);
        most = fmax(most, number);
        trend[node] = number;
    }
    const double half = most / 2 - least / 2;
    const bool found = change < trend_tolerance * half;
    for (size_t level = 0; level < term->levels; level++)
        own[level] = found && !isnan(own[level])
                         ? pow(own[level] / half - least / half - 1, (double)slope->power)
                         : 0;
    return found;
}

static linreg_status find_trends(lr_arena *arena, const lr_graph *graph, lr_mat *trends) {
    const lr_absorbed_term *end = graph->terms + graph->count;
    const size_t others = graph->cells.shape.others;
    *trends = lr_take_mat(arena, graph->first_group, graph->cells.shape.block - 1);
    LR_TRY(arena->status);
    trends->cols = 0;
    for (const lr_absorbed_term *slope = graph->terms; slope < end; slope++) {
        double *trend = lr_col(*trends, trends->cols);
        bool found = false;
        if (slope->place <= others)
            continue;
        for (const lr_absorbed_term *term = graph->terms; term < end; term++)
            found |=
                term->place < others && term->power == 0 && find_trend(graph, slope, term, trend);
        LR_TRY(lr_progress(arena, 20 * (double)(others * graph->rows.length)));
        trends->cols += found;
    }
    return LINREG_OK;
}

linreg_status lr_laplacian_init(lr_arena *arena, const lr_graph *graph, lr_laplacian *factor) {
    const lr_graph_cells *cells = &graph->cells;
    const size_t nodes = graph->first_group, others = cells->shape.others;
    *factor = (lr_laplacian){nodes, .pivots = lr_take(arena, nodes, sizeof(lr_pivot))};
    elimination job = {.turns = lr_take(arena, nodes, sizeof(size_t))};
    job.lists = lr_take_zeros(arena, nodes, sizeof(waiting *));
    job.unused = lr_take(arena, cells->starts[cells->groups], others * sizeof(waiting));
    job.star = lr_take(arena, nodes, sizeof(lr_edge));
    job.places = lr_take_zeros(arena, nodes, sizeof(uint32_t));
    job.later = lr_take(arena, nodes + 1, sizeof(double));
    LR_TRY(arena->status);
    order_nodes(&job, cells, factor);
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        if (term->place < others && term->power == 0)
            LR_TRY(eliminate_groups(arena, &job, cells, term->place));
        else if (term->place < others)
            for (size_t node = term->first; node < term->first + term->levels; node++)
                factor->pivots[job.turns[node]].inverse = graph->diagonal[node];
    }
    for (size_t turn = 0; turn < nodes; turn++)
        LR_TRY(eliminate_node(arena, &job, &factor->pivots[turn]));
    return find_trends(arena, graph, &factor->trends);
}

void lr_laplacian_solve(const lr_laplacian *factor, lr_by_level r, double *spare, double *out) {
    const size_t stride = r.stride;
    memcpy(out, r.values, factor->count * stride * sizeof *out);
    lr_level_kernels()->solve_factor(factor->pivots, factor->count, (lr_by_level){out, stride});
    for (size_t a = 0; a < factor->trends.cols; a++) {
        const double *trend = lr_col(factor->trends, a);
        for (size_t node = 0; node < factor->count; node++)
            for (size_t j = node * stride; j < (node + 1) * stride; j++)
                spare[j] = trend[node] * r.values[j];
        lr_level_kernels()->solve_factor(factor->pivots, factor->count,
                                         (lr_by_level){spare, stride});
        for (size_t node = 0; node < factor->count; node++)
            for (size_t j = node * stride; j < (node + 1) * stride; j++)
                out[j] += trend[node] * spare[j];
    }
}
