#include "run/batch/cells.h"

/* The place of z_a z_b z_c z_d among all such products, for a <= b and c <= d. */
static uint32_t moment_of(size_t a, size_t b, size_t c, size_t d) {
    const size_t p = lr_max(a, c), q = lr_min(b, d), second = lr_min(p, q), third = lr_max(p, q);
    return (uint32_t)(lr_min(a, c) + second * (second + 1) / 2 +
                      third * (third + 1) * (third + 2) / 6 + lr_count_moments(lr_max(b, d)));
}

/* Each fourth moment is the sum of the products of two cells' own products. */
static linreg_status list_moments(lr_arena *arena, lr_factor_pair *pairs, lr_tile_plan *plan) {
    const size_t terms = 1 + plan->features, side = lr_first_cell(plan->features, terms + 1);
    const size_t first = plan->factors - plan->products, weighted = pairs->left;
    uint32_t *table = lr_take(arena, side, side * sizeof *table);
    LR_TRY(arena->status);
    for (size_t cell = 0; cell < side * side; cell++) {
        const size_t i = cell / side, k = cell % side;
        table[cell] = moment_of(pairs[i].left - weighted, pairs[i].right, pairs[k].left - weighted,
                                pairs[k].right);
        for (size_t target = 0; target < plan->targets; target++) {
            const size_t moved = target * (terms + 1);
            pairs[plan->products + target * plan->moments + table[cell]] =
                (lr_factor_pair){(uint32_t)(first + i + (pairs[i].right == terms ? moved : 0)),
                                 (uint32_t)(first + k + (pairs[k].right == terms ? moved : 0))};
        }
    }
    plan->moment_of = table;
    return LINREG_OK;
}

linreg_status lr_plan_cells(lr_arena *arena, bool fourth_moments, lr_tile_plan *plan) {
    const size_t terms = 1 + plan->features, columns = terms + plan->targets;
    const size_t weighted = plan->weighted ? columns : 0;
    plan->products = lr_first_cell(plan->features, columns);
    plan->moments = fourth_moments ? lr_count_moments(terms + 1) : 0;
    plan->cells = lr_round_up(
        plan->products + plan->targets * plan->moments + (plan->decayed ? 2 : 0), LR_PAD);
    plan->factors = columns + weighted + plan->decayed + (fourth_moments ? plan->products : 0);
    lr_factor_pair *pairs = lr_take_zeros(arena, plan->cells, sizeof *pairs);
    LR_TRY(arena->status);
    plan->pairs = pairs;
    for (size_t j = 0, cell = 0; j < columns; j++)
        for (size_t i = 0; i <= lr_min(j, terms); i++)
            pairs[cell++] =
                (lr_factor_pair){(uint32_t)(weighted + (i < terms ? i : j)), (uint32_t)j};
    for (uint32_t k = 0, decays = (uint32_t)(2 * columns); plan->decayed && k < 2; k++)
        pairs[plan->cells - 2 + k] = (lr_factor_pair){decays, k * decays};
    return fourth_moments ? list_moments(arena, pairs, plan) : LINREG_OK;
}

linreg_status lr_tile_block_init(lr_arena *arena, const lr_dataset *data, size_t capacity,
                                 void *scratch, lr_tile_block *block) {
    *block = (lr_tile_block){.rows = {.ahead = block->ahead, .scratch = scratch}};
    LR_TRY(lr_block_init(arena, data, capacity + LR_PAD, &block->block));
    block->rows.weights = block->block.weights;
    block->low = block->block.values;
    block->low.values = lr_take(arena, block->low.stride, block->low.cols * sizeof(double));
    return arena->status;
}

bool lr_tile_block_read(lr_tile_block *block, const lr_dataset *data, const lr_frame *frame,
                        size_t first, size_t count) {
    const bool known = lr_block_read(&block->block, data, frame, first, count);
    block->rows.high = block->block.values;
    block->rows.low = block->block.low;
    block->rows.count = count;
    return known;
}
