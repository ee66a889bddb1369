/* The rows and the parameters that a sandwich counts. */
#include "effects/inference.h"
#include "effects/rank.h"
#include "rows/variables.h"

linreg_status lr_within_ids(lr_arena *arena, const lr_within *within, size_t column,
                            uint32_t **ids) {
    const lr_panel *panel = &within->panel;
    size_t k = 0;
    while (k < panel->count && panel->terms[k].column != column)
        k++;
    if (k == panel->count || panel->row_weights)
        return lr_take_ids(arena, &within->data, within->projection.run, column, ids);
    const uint32_t *nodes = panel->nodes[k], first = (uint32_t)panel->firsts[k];
    uint32_t *levels = *ids = lr_take(arena, lr_round_up(panel->rows, LR_PAD), sizeof *levels);
    LR_TRY(arena->status);
    for (size_t i = 0; i < panel->rows; i++)
        levels[i] = nodes[i] - first;
    return LINREG_OK;
}

/* A level's rows that are left: how many, and the sum of their numbers, which names the last. */
typedef struct {
    size_t rows, sum;
} level_rows;

/* Takes out the lone row of each node on the stack, which may leave others alone. */
static size_t peel(const lr_panel *panel, level_rows *levels, uint32_t *stack, size_t height,
                   bool *alone) {
    size_t count = 0;
    while (height > 0) {
        const level_rows lone = levels[stack[--height]];
        if (lone.rows == 0)
            continue;
        alone[lone.sum] = true;
        count++;
        for (size_t place = 0; place < panel->constants; place++) {
            const uint32_t node = panel->nodes[panel->order[place]][lone.sum];
            levels[node].sum -= lone.sum;
            if (--levels[node].rows == 1)
                stack[height++] = node;
        }
    }
    return count;
}

linreg_status lr_find_singletons(lr_arena *arena, const lr_within *within, const bool **alone,
                                 size_t *count) {
    const lr_panel *panel = &within->panel;
    level_rows *levels = lr_take_zeros(arena, panel->spare + 1, sizeof *levels);
    LR_TRY(arena->status);
    for (size_t place = 0; place < panel->constants; place++) {
        const uint32_t *nodes = panel->nodes[panel->order[place]];
        for (size_t i = 0; i < panel->rows; i++) {
            levels[nodes[i]].rows++;
            levels[nodes[i]].sum += i;
        }
        LR_TRY(lr_heartbeat(arena, 8 * (double)panel->rows));
    }
    size_t height = 0;
    for (size_t node = 0; node < panel->spare; node++)
        if (levels[node].rows == 1)
            panel->scratch[height++] = (uint32_t)node;
    bool *marks = height > 0 ? lr_take_zeros(arena, panel->rows + LR_PAD, sizeof *marks) : NULL;
    LR_TRY(arena->status);
    *alone = marks;
    *count = marks ? peel(panel, levels, panel->scratch, height, marks) : 0;
    return LINREG_OK;
}

static bool takes_part(const lr_panel *panel, const bool *alone, size_t row) {
    return panel->nodes[0][row] != panel->spare && !(alone && alone[row]);
}

/* The levels of a term that have rows, if all the rows of each are in one cluster; otherwise 0. */
static size_t nested_levels(const lr_panel *panel, size_t k, const uint32_t *clusters,
                            const bool *alone) {
    size_t levels = 0;
    memset(panel->scratch + panel->firsts[k], 0xff, panel->terms[k].levels * sizeof(uint32_t));
    for (size_t i = 0; i < panel->rows; i++) {
        if (!takes_part(panel, alone, i))
            continue;
        uint32_t *cluster = &panel->scratch[panel->nodes[k][i]];
        if ((*cluster != clusters[i]) & (*cluster != UINT32_MAX))
            return 0;
        levels += *cluster == UINT32_MAX;
        *cluster = clusters[i];
    }
    return levels;
}

/* The rank of some of the constants, from a panel of their own. */
static linreg_status joint_rank(lr_arena *arena, const lr_within *within, const size_t *chosen,
                                size_t count, const bool *alone, size_t *rank) {
    const lr_panel *whole = &within->panel;
    lr_absorbed_term *terms = lr_take(arena, count, sizeof *terms);
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++)
        terms[k] = (lr_absorbed_term){k, LINREG_NOWHERE, .levels = whole->terms[chosen[k]].levels};
    lr_panel panel;
    LR_TRY(lr_number_nodes(arena, terms, count, &panel));
    LR_TRY(lr_panel_reserve(arena, whole->rows, false, &panel));
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < whole->rows; i++)
            panel.nodes[k][i] = (uint32_t)(takes_part(whole, alone, i)
                                               ? whole->nodes[chosen[k]][i] -
                                                     whole->firsts[chosen[k]] + panel.firsts[k]
                                               : panel.spare);
    LR_TRY(lr_link_panel(&panel, within->projection.run));

    lr_projection projection = {&panel, within->projection.run, .most_steps = LR_MOST_STEPS};
    LR_TRY(lr_project_and_rank(arena, &projection, &panel, (lr_by_level){0}, 0, NULL));
    *rank = panel.rank;
    return LINREG_OK;
}

linreg_status lr_absorbed_parameters(lr_arena *arena, const lr_within *within,
                                     const uint32_t *const *clusters, size_t count,
                                     const bool *alone, size_t *parameters) {
    const lr_panel *panel = &within->panel;
    const lr_mark mark = lr_arena_mark(arena);
    size_t *nested = lr_take(arena, panel->count, sizeof *nested), found = 0, rank = 0;
    LR_TRY(arena->status);
    *parameters = panel->rank;
    for (size_t i = 0; alone && i < panel->rows; i++)
        *parameters -= alone[i];
    for (size_t place = 0; place < panel->constants; place++) {
        size_t levels = 0;
        for (size_t c = 0; c < count && levels == 0; c++)
            levels = nested_levels(panel, panel->order[place], clusters[c], alone);
        nested[found] = panel->order[place];
        found += levels > 0;
        rank += levels;
    }
    if (found == panel->count)
        rank = *parameters;
    else if (found > 1)
        LR_TRY(joint_rank(arena, within, nested, found, alone, &rank));
    *parameters -= rank > 0 ? rank - 1 : 0;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
