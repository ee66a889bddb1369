/* The rows and the parameters that a sandwich counts. */
#include "effects/inference.h"

/* A level's rows that are left: how many, and the sum of their numbers, which names the last. */
typedef struct {
    size_t rows, sum;
} level_rows;

linreg_status lr_find_singletons(lr_arena *arena, const lr_within *within, const bool **alone,
                                 size_t *count) {
    const lr_graph *graph = &within->graph;
    const size_t rows = graph->rows.length;
    level_rows *levels = lr_take_zeros(arena, graph->spare + 1, sizeof *levels);
    uint32_t *stack = lr_take(arena, graph->spare, sizeof *stack);
    for (size_t k = 0; k < graph->constants; k++) {
        lr_absorbed_term *term = &graph->terms[graph->order[k]];
        const uint32_t *nodes = graph->rows.lists[term->place];
        term->emptied = 0;
        LR_TRY(lr_progress(arena, 8 * (double)rows));
        for (size_t i = 0; i < rows; i++) {
            levels[nodes[i]].rows++;
            levels[nodes[i]].sum += i;
        }
    }
    LR_TRY(arena->status);
    size_t height = 0;
    for (size_t node = 0; node < graph->spare; node++)
        if (levels[node].rows == 1)
            stack[height++] = (uint32_t)node;
    bool *marks = height > 0 ? lr_take_zeros(arena, rows + LR_PAD, sizeof *marks) : NULL;
    LR_TRY(arena->status);
    /* Taking out the lone row of a node on the stack may leave others alone. */
    for (*alone = marks, *count = 0; height > 0;) {
        const level_rows lone = levels[stack[--height]];
        if (lone.rows == 0)
            continue;
        marks[lone.sum] = true;
        ++*count;
        for (size_t k = 0; k < graph->constants; k++) {
            lr_absorbed_term *term = &graph->terms[graph->order[k]];
            const uint32_t node = graph->rows.lists[term->place][lone.sum];
            term->emptied += levels[node].rows == 1;
            levels[node].sum -= lone.sum;
            if (--levels[node].rows == 1)
                stack[height++] = node;
        }
    }
    return LINREG_OK;
}

/* Whether all the rows of each level of a term are in one cluster. `cluster_of` is scratch for the
   nodes. */
static bool is_nested(const lr_graph *graph, const lr_absorbed_term *term, const uint32_t *clusters,
                      const bool *alone, uint32_t *cluster_of) {
    const uint32_t *nodes = graph->rows.lists[term->place];
    memset(cluster_of + term->first, 0xff, term->levels * sizeof *cluster_of);
    for (size_t i = 0, rows = graph->rows.length, spare = graph->spare; i < rows; i++) {
        if (nodes[i] == spare || (alone && alone[i]))
            continue;
        if ((cluster_of[nodes[i]] != clusters[i]) & (cluster_of[nodes[i]] != UINT32_MAX))
            return false;
        cluster_of[nodes[i]] = clusters[i];
    }
    return true;
}

/* Finds the rank of a graph of some of the constants. Each names the original as its column. */
static linreg_status rank_jointly(lr_arena *arena, const lr_within *within, const bool *alone,
                                  lr_graph *graph) {
    const lr_graph *whole = &within->graph;
    LR_TRY(lr_number_nodes(graph));
    LR_TRY(lr_reserve_rows(arena, whole->rows.length, false, graph));
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        const lr_absorbed_term *original = &whole->terms[term->column];
        const uint32_t *nodes = whole->rows.lists[original->place];
        for (size_t i = 0; i < whole->rows.length; i++)
            graph->rows.lists[term->place][i] =
                (uint32_t)(nodes[i] == whole->spare || (alone && alone[i])
                               ? graph->spare
                               : nodes[i] - original->first + term->first);
    }
    LR_TRY(lr_reserve_cells(arena, graph));
    LR_TRY(lr_link_graph(arena, graph));
    lr_projection projection = {graph, within->projection.run, .most_steps = LR_MOST_STEPS};
    return lr_project_and_rank(arena, &projection, graph, (lr_by_level){0}, 0, NULL);
}

linreg_status lr_absorbed_parameters(lr_arena *arena, const lr_within *within,
                                     const uint32_t *const *clusters, size_t count,
                                     const bool *alone, size_t *parameters) {
    const lr_graph *graph = &within->graph;
    const lr_mark mark = lr_arena_mark(arena);
    lr_graph nested = {.terms = lr_take(arena, graph->count, sizeof *nested.terms)};
    uint32_t *scratch = lr_take(arena, graph->spare, sizeof *scratch);
    LR_TRY(arena->status);
    *parameters = graph->rank;
    for (size_t i = 0; alone && i < graph->rows.length; i++)
        *parameters -= alone[i];
    size_t rank = 0;
    for (size_t k = 0; k < graph->count; k++) {
        const lr_absorbed_term *term = &graph->terms[k];
        bool inside = false;
        for (size_t c = 0; term->power == 0 && c < count && !inside; c++)
            inside = term->column == within->data.design.clusters.columns[c] ||
                     is_nested(graph, term, clusters[c], alone, scratch);
        if (inside)
            nested.terms[nested.count++] = (lr_absorbed_term){k, .levels = term->levels};
        rank += inside ? term->seen - (alone ? term->emptied : 0) : 0;
    }
    if (nested.count == graph->count) {
        rank = *parameters;
    } else if (nested.count > 1) {
        LR_TRY(rank_jointly(arena, within, alone, &nested));
        rank = nested.rank;
    }
    *parameters -= rank > 0 ? rank - 1 : 0;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
