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
#include "effects/laplacian.h"

#include "base/random.h"

#include <stdlib.h>

enum {
    CHUNK = 1 << 14, /* edges of the factor that are allocated together */
    REPORT_EVERY = 1 << 12
};

static const size_t none = SIZE_MAX;

/* Numbers at a node that differ by less than this share of their range count as one. */
static const double trend_tolerance = 0x1p-20;

typedef lr_edge edge;

/* An edge waits in the list of whichever of its ends is eliminated first. */
typedef struct {
    edge far;
    size_t next;
} waiting;

typedef struct {
    lr_arena *arena;
    uint64_t seed;
    size_t *turns, *lists; /* of each node */
    waiting *pool;
    size_t used, freed; /* of the pool: how much of it, and the list of what came back */
    /* The star being eliminated, and where in it each neighbour is. */
    edge *star;
    uint32_t *places, degree;
    double *later; /* the weight of its edges from each on */
    edge *chunk;
    size_t room;
} elimination;

static void add_to_star(elimination *job, edge far) {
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
    size_t *list = &job->lists[a_first ? a : b];
    const size_t slot = job->freed != none ? job->freed : job->used++;
    if (slot == job->freed)
        job->freed = job->pool[slot].next;
    job->pool[slot] = (waiting){{weight, a_first ? b : a}, *list};
    *list = slot;
}

static int by_weight(const void *left, const void *right) {
    const edge *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

/* A neighbour after the i-th, in proportion to its weight. */
static size_t draw_later(elimination *job, size_t i) {
    const double mark = (double)(lr_random(&job->seed) >> 11) * 0x1p-53 * job->later[i + 1];
    size_t low = i + 1, high = job->degree;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(job->later[middle] > mark ? &low : &high) = middle;
    }
    return low;
}

/* Replaces the star by a tree, and returns its weight. */
static double sample_tree(elimination *job) {
    const edge *star = job->star;
    qsort(job->star, job->degree, sizeof(edge), by_weight);
    job->later[job->degree] = 0;
    for (size_t i = job->degree; i-- > 0;)
        job->later[i] = job->later[i + 1] + star[i].weight;
    for (size_t i = 0; i + 1 < job->degree; i++)
        add_edge(job, star[i].node, star[draw_later(job, i)].node,
                 star[i].weight * (job->later[i + 1] / job->later[0]));
    return job->later[0];
}

static void eliminate_group(elimination *job, const lr_panel *panel, size_t group) {
    const lr_panel_cells *cells = &panel->cells;
    for (size_t k = 0; k < cells->others; k++) {
        if (lr_is_slope(&panel->terms[lr_cell_term(panel, k)]))
            continue;
        job->degree = 0;
        for (size_t cell = cells->starts[group]; cell < cells->starts[group + 1]; cell++)
            add_to_star(job, (edge){cells->weights[cell], cells->nodes[cell * cells->others + k]});
        sample_tree(job);
    }
}

static linreg_status eliminate_node(elimination *job, lr_pivot *pivot) {
    job->degree = 0;
    for (size_t slot = job->lists[pivot->node], next; slot != none; slot = next) {
        next = job->pool[slot].next;
        add_to_star(job, job->pool[slot].far);
        job->pool[slot].next = job->freed;
        job->freed = slot;
    }
    const double total = sample_tree(job);
    if (!(total > 0x1p-1020))
        return LINREG_OK;
    if (job->degree > job->room) {
        job->room = lr_max(CHUNK, job->degree);
        job->chunk = lr_take(job->arena, job->room, sizeof(edge));
        LR_TRY(job->arena->status);
    }
    *pivot = (lr_pivot){pivot->node, job->degree, 1 / total, job->chunk};
    for (size_t i = 0; i < job->degree; i++)
        *job->chunk++ = (edge){job->star[i].weight / total, job->star[i].node};
    job->room -= job->degree;
    return LINREG_OK;
}

/* Sorts the nodes by degree, which the star has room for. Ties are broken at random, since a chain
   that is eliminated from one end gathers its errors. */
static void order_nodes(elimination *job, const lr_panel_cells *cells, lr_laplacian *factor) {
    for (size_t node = 0; node < factor->count; node++)
        job->star[node] = (edge){(double)(lr_random(&job->seed) >> 32) * 0x1p-32, (uint32_t)node};
    for (size_t group = 0; group < cells->groups; group++) {
        const size_t start = cells->starts[group], end = cells->starts[group + 1];
        for (size_t k = start * cells->others; end - start > 1 && k < end * cells->others; k++)
            job->star[cells->nodes[k]].weight += 1;
    }
    qsort(job->star, factor->count, sizeof(edge), by_weight);
    for (size_t turn = 0; turn < factor->count; turn++) {
        factor->pivots[turn] = (lr_pivot){.node = job->star[turn].node};
        job->turns[job->star[turn].node] = turn;
        job->lists[turn] = none;
    }
}

/* Writes the number of the groups' slope `a` at the nodes of the k-th other term, brought to the
   range from -1 to 1. If a node has several, it leaves zeros and returns false. */
static bool find_trend(const lr_panel *panel, size_t a, size_t k, double *trend) {
    const lr_panel_cells *cells = &panel->cells;
    const size_t slope = panel->largest + a, term = lr_cell_term(panel, k);
    double *own = trend + panel->firsts[term], least = INFINITY, most = -INFINITY, change = 0;
    lr_kernels()->fill(NAN, own, panel->terms[term].levels);
    for (size_t group = 0; group < cells->groups; group++)
        for (size_t cell = cells->starts[group]; cell < cells->starts[group + 1]; cell++) {
            const double number =
                lr_cell_value(cells, cell, cells->others + a) / panel->scales[slope] +
                panel->terms[slope].centres[group];
            double *at = trend + cells->nodes[cell * cells->others + k];
            change = fmax(change, fabs(number - *at));
            least = fmin(least, number);
            most = fmax(most, number);
            *at = number;
        }
    const double half = most / 2 - least / 2;
    const bool found = change < trend_tolerance * half && !lr_is_slope(&panel->terms[term]);
    for (size_t level = 0; level < panel->terms[term].levels; level++)
        own[level] = found && !isnan(own[level]) ? own[level] / half - least / half - 1 : 0;
    return found;
}

static linreg_status find_trends(lr_arena *arena, const lr_panel *panel, const lr_run *run,
                                 lr_laplacian *factor) {
    const lr_panel_cells *cells = &panel->cells;
    factor->trends = lr_take_mat(arena, factor->count, cells->block - 1);
    LR_TRY(arena->status);
    factor->trends.cols = 0;
    for (size_t a = 1; a < cells->block; a++) {
        bool found = false;
        for (size_t k = 0; k < cells->others; k++) {
            found |= find_trend(panel, a, k, lr_col(factor->trends, factor->trends.cols));
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, a, cells->block));
        }
        factor->trends.cols += found;
    }
    return LINREG_OK;
}

linreg_status lr_laplacian_init(lr_arena *arena, const lr_panel *panel, const lr_run *run,
                                lr_laplacian *factor) {
    const lr_panel_cells *cells = &panel->cells;
    const size_t nodes = panel->first_group, total = cells->groups + nodes;
    *factor = (lr_laplacian){nodes, .pivots = lr_take(arena, nodes, sizeof(lr_pivot))};
    elimination job = {.arena = arena, .freed = none};
    job.turns = lr_take(arena, nodes, sizeof(size_t));
    job.lists = lr_take(arena, nodes, sizeof(size_t));
    job.pool = lr_take(arena, cells->starts[cells->groups], cells->others * sizeof(waiting));
    job.star = lr_take(arena, nodes, sizeof(edge));
    job.places = lr_take_zeros(arena, nodes, sizeof(uint32_t));
    job.later = lr_take(arena, nodes + 1, sizeof(double));
    LR_TRY(arena->status);
    order_nodes(&job, cells, factor);
    for (size_t done = 0; done < total; done++) {
        if (done < cells->groups)
            eliminate_group(&job, panel, done);
        else
            LR_TRY(eliminate_node(&job, &factor->pivots[done - cells->groups]));
        if (done % REPORT_EVERY == 0)
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, done, total));
    }
    for (size_t k = 0; k < cells->others; k++) {
        const size_t term = lr_cell_term(panel, k), first = panel->firsts[term];
        for (size_t level = 0;
             lr_is_slope(&panel->terms[term]) && level < panel->terms[term].levels; level++)
            factor->pivots[job.turns[first + level]].inverse = panel->diagonal[first + level];
    }
    return find_trends(arena, panel, run, factor);
}

/* v = L^+ v, which is 0 at one node of each part. */
static void solve(const lr_laplacian *factor, lr_by_level v) {
    const lr_level_set *kernels = lr_level_kernels();
    const lr_pivot *end = factor->pivots + factor->count;
    for (const lr_pivot *pivot = factor->pivots; pivot < end; pivot++) {
        double *row = v.values + pivot->node * v.stride;
        kernels->spread(pivot->edges, pivot->degree, row, v);
        for (size_t j = 0; j < v.stride; j++)
            row[j] *= pivot->inverse;
    }
    for (size_t turn = factor->count; turn-- > 0;) {
        const lr_pivot *pivot = &factor->pivots[turn];
        kernels->gather(pivot->edges, pivot->degree, v, v.values + pivot->node * v.stride);
    }
}

void lr_laplacian_solve(const lr_laplacian *factor, lr_by_level r, double *spare, double *out) {
    const size_t stride = r.stride;
    memcpy(out, r.values, factor->count * stride * sizeof *out);
    solve(factor, (lr_by_level){out, stride});
    for (size_t a = 0; a < factor->trends.cols; a++) {
        const double *trend = lr_col(factor->trends, a);
        for (size_t node = 0; node < factor->count; node++)
            for (size_t j = node * stride; j < (node + 1) * stride; j++)
                spare[j] = trend[node] * r.values[j];
        solve(factor, (lr_by_level){spare, stride});
        for (size_t node = 0; node < factor->count; node++)
            for (size_t j = node * stride; j < (node + 1) * stride; j++)
                out[j] += trend[node] * spare[j];
    }
}
