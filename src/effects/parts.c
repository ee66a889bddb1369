/* Two columns' indicators have one dependence for each connected part of the graph whose edges are
   the rows (Abowd, Creecy and Kramarz, 2002). With more columns no such count is known. But the
   dependences of pairs are independent of each other while the pairs form a tree, so the tree with
   the most parts gives a bound, and Prim's method finds it. */
#include "effects/parts.h"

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

static void join_cells(const lr_panel *panel, size_t low, size_t high, uint32_t *links) {
    const lr_cells *cells = &panel->cells;
    if (high != panel->largest) {
        for (size_t cell = 0; cell < cells->starts[cells->groups]; cell++)
            join(links, root_of(links, lr_cell_node(panel, cell, low)),
                 root_of(links, lr_cell_node(panel, cell, high)));
        return;
    }
    /* Once the other column is all one part, a group's first cell says enough. */
    for (size_t group = 0, apart = panel->columns[low].seen; group < cells->groups; group++) {
        const size_t start = cells->starts[group], end = cells->starts[group + 1];
        if (start == end)
            continue;
        uint32_t root = root_of(links, lr_cell_node(panel, start, low));
        for (size_t cell = start + 1; apart > 1 && cell < end; cell++) {
            const uint32_t other = root_of(links, lr_cell_node(panel, cell, low));
            apart -= other != root;
            root = join(links, root, other);
        }
        links[panel->first_group + group] = root;
    }
}

size_t lr_find_parts(const lr_panel *panel, size_t a, size_t b, uint32_t *parts) {
    const bool rising = b == panel->largest || (a != panel->largest && a < b);
    const lr_panel_column pair[] = {panel->columns[rising ? a : b], panel->columns[rising ? b : a]};
    for (size_t k = 0; k < 2; k++)
        for (size_t node = pair[k].first; node < pair[k].first + pair[k].levels; node++)
            parts[node] = (uint32_t)node;
    join_cells(panel, rising ? a : b, rising ? b : a, parts);
    uint32_t count = 0;
    for (size_t k = 0; k < 2; k++)
        for (size_t node = pair[k].first; node < pair[k].first + pair[k].levels; node++)
            parts[node] = panel->weights[node] == 0 ? UINT32_MAX
                          : parts[node] == node     ? count++
                                                    : parts[parts[node]];
    return count;
}

linreg_status lr_tie_columns(lr_panel *panel, const lr_run *run) {
    size_t *order = panel->order;
    for (size_t k = 0; k < panel->count; k++)
        order[k] = k;
    panel->rank = panel->columns[0].seen;
    for (size_t tied = 1; tied < panel->count; tied++) {
        size_t best = tied;
        for (size_t place = tied; place < panel->count; place++) {
            lr_panel_column *column = &panel->columns[order[place]];
            const size_t parts =
                lr_find_parts(panel, order[tied - 1], order[place], panel->scratch);
            column->parent = parts > column->parts ? order[tied - 1] : column->parent;
            column->parts = lr_max(parts, column->parts);
            best = column->parts > panel->columns[order[best]].parts ? place : best;
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, tied, panel->count));
        }
        const size_t next = order[best];
        order[best] = order[tied];
        order[tied] = next;
        panel->rank += panel->columns[next].seen - panel->columns[next].parts;
    }
    return LINREG_OK;
}
