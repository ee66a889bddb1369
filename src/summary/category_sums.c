/* A category's part of the Gram matrix is counts and sums by level, so a row costs the square of
   its entries, however many levels there are. */
#include "summary/category_sums.h"

#include "summary/precise.h"

#include <stdatomic.h>

enum {
    MOST_SLOT_CELLS = 1 << 18 /* past this, one thread adds straight into the total */
};

typedef struct {
    lr_level_sums sums;
    lr_choices choices;
    lr_dd_mat full;     /* the block's full columns */
    lr_dd_mat weighted; /* those times an entry's values and the weights, and two spare columns */
    double *scratch;
} slot_room;

typedef struct {
    const lr_category_sums *all;
    slot_room *slots;
    bool direct;
    atomic_bool spoilt;
} pass;

/* The sparse features outside the largest part, and a spare one for rows that have none. */
static size_t pair_stride(const lr_entries *entries) {
    return entries->sparse - entries->largest.count + 1;
}

static const double *low_part(const lr_block *block, size_t j) {
    return j < block->low.cols ? lr_col(block->low, j) : NULL;
}

static void read_full(const lr_category_sums *all, const lr_block *block, lr_dd_mat full) {
    lr_kernels()->fill(1, full.high.values, block->count);
    for (size_t k = 1; k < full.high.cols; k++) {
        const size_t j = all->sources[k - 1];
        lr_precise_kernels()->multiply(NULL, NULL, lr_col(block->values, j), low_part(block, j),
                                       lr_category_shift(all, j), full.high.rows,
                                       lr_col(full.high, k), lr_col(full.low, k));
    }
    for (size_t k = 0; k < full.high.cols; k++)
        for (size_t i = block->count; i < full.high.rows; i++)
            lr_col(full.high, k)[i] = lr_col(full.low, k)[i] = 0;
}

/* A column of double-doubles. It is 1 if `high` is NULL, and has no low part if `low` is. */
typedef struct {
    const double *high, *low;
} factor;

/* Multiplies a factor by an entry's values, into column k of `room` if neither is 1. */
static factor times_entry(factor a, const lr_block *block, const lr_entry *entry, lr_dd_mat room,
                          size_t k) {
    if (entry->column == LINREG_NOWHERE)
        return a;
    lr_precise_kernels()->multiply(a.high, a.low, lr_col(block->values, entry->column),
                                   low_part(block, entry->column), 0, block->values.rows,
                                   lr_col(room.high, k), lr_col(room.low, k));
    return (factor){lr_col(room.high, k), lr_col(room.low, k)};
}

/* table[rows[i] * stride + cols[i]] += value[i], where the last column takes any that are later. */
static void add_pairs(const uint32_t *rows, const uint32_t *cols, size_t count, factor value,
                      lr_dd *table, size_t stride) {
    for (size_t i = 0; i < count; i++) {
        lr_dd *cell = table + rows[i] * stride + lr_min(cols[i], stride - 1);
        if (value.high)
            *cell = lr_dd_add(*cell, (lr_dd){value.high[i], value.low ? value.low[i] : 0});
        else
            cell->hi += 1;
    }
}

static void add_entry(const lr_entries *entries, const lr_block *block, size_t e, lr_dd_mat full,
                      const slot_room *own) {
    const size_t width = full.high.cols, rows = full.high.rows;
    const uint32_t *list = own->choices.lists[e];
    const factor weight = times_entry((factor){block->weights, NULL}, block, &entries->entries[e],
                                      own->weighted, width);
    lr_dd_mat terms = full;
    if (weight.high) {
        terms = (lr_dd_mat){lr_part(own->weighted.high, 0, 0, rows, width), own->weighted.low};
        for (size_t k = 0; k < width; k++)
            lr_precise_kernels()->multiply(weight.high, weight.low, lr_col(full.high, k),
                                           lr_col(full.low, k), 0, rows, lr_col(terms.high, k),
                                           lr_col(terms.low, k));
    }
    terms.low = lr_cols(terms.low, 0, width);
    lr_level_kernels()->add_exactly(terms, (lr_row_levels){own->choices.lists + e, 1, 0, 0, NULL},
                                    own->sums.across, own->sums.across_low);
    for (size_t f = 0; f < e + (entries->entries[e].column != LINREG_NOWHERE); f++) {
        const factor value =
            times_entry(weight, block, &entries->entries[f], own->weighted, width + 1);
        add_pairs(list, own->choices.lists[f], block->count, value,
                  f < e ? own->sums.pairs : own->sums.squares, f < e ? pair_stride(entries) : 1);
    }
}

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    pass *shared = context;
    const lr_entries *entries = &shared->all->entries;
    const slot_room *own = &shared->slots[slot];
    lr_dd_mat full = own->full;
    full.high.rows = full.low.rows = block->values.rows;
    if (!lr_read_choices(entries, block->first, block->count, block->weights, own->choices))
        shared->spoilt = true;
    read_full(shared->all, block, full);
    lr_precise_kernels()->gram(full, block->weights, &own->sums.full, own->scratch, ahead);
    for (size_t e = 0; e < entries->count; e++)
        add_entry(entries, block, e, full, own);
}

static void collect(void *context, size_t slot) {
    const pass *shared = context;
    const lr_entries *entries = &shared->all->entries;
    const lr_level_sums *from = &shared->slots[slot].sums, *to = &shared->all->sums;
    if (shared->direct)
        return;
    lr_move_gram(&from->full, &to->full);
    lr_move_sums(from->pairs, to->pairs, entries->sparse * pair_stride(entries));
    lr_move_sums(from->squares, to->squares, entries->sparse);
    for (size_t k = 0; k < entries->sparse * to->across.stride; k++) {
        const lr_dd sum = lr_dd_add((lr_dd){to->across.values[k], to->across_low[k]},
                                    (lr_dd){from->across.values[k], from->across_low[k]});
        to->across.values[k] = sum.hi;
        to->across_low[k] = sum.lo;
        from->across.values[k] = from->across_low[k] = 0;
    }
}

static lr_level_sums take_sums(lr_arena *arena, const lr_entries *entries) {
    const size_t full = 1 + entries->dense + entries->data->targets, rows = entries->sparse + 1;
    const size_t stride = lr_round_up(full, lr_level_kernels()->lanes);
    lr_level_sums sums = {.full = lr_take_precise_gram(arena, 1 + entries->dense, full)};
    sums.across = (lr_by_level){lr_take_zeros(arena, rows, stride * sizeof(double)), stride};
    sums.across_low = lr_take_zeros(arena, rows, stride * sizeof(double));
    sums.pairs = lr_take_zeros(arena, rows, pair_stride(entries) * sizeof(lr_dd));
    sums.squares = lr_take_zeros(arena, rows, sizeof(lr_dd));
    return sums;
}

static lr_dd_mat take_columns(lr_arena *arena, size_t rows, size_t cols) {
    const lr_mat high = lr_take_mat(arena, rows + LR_PAD, cols);
    return (lr_dd_mat){high, lr_take_mat(arena, rows + LR_PAD, cols)};
}

static linreg_status make_pass(lr_arena *arena, const lr_category_sums *all, const lr_run *run) {
    const lr_entries *entries = &all->entries;
    const size_t full = all->sums.full.cols, count = entries->count;
    const size_t rows = lr_round_up(lr_block_rows(&entries->numbers), LR_PAD);
    const size_t cells =
        2 * (entries->sparse * (pair_stride(entries) + full) + all->sums.full.rows * full);
    pass shared = {.all = all, .direct = cells > MOST_SLOT_CELLS};
    lr_sweep sweep;
    LR_TRY(lr_sweep_init(arena, &entries->numbers, run, shared.direct ? 1 : run->threads,
                         full * all->sums.full.rows / 2 + count * (3 * full + 3 * count + 16),
                         shared.direct ? 0 : cells, &sweep));
    shared.direct |= sweep.tasks == 1;
    shared.slots = lr_take(arena, sweep.slots, sizeof(slot_room));
    const lr_frame frame = lr_moments_frame(arena, &all->numbers, false);
    LR_TRY(arena->status);
    for (slot_room *own = shared.slots; own < shared.slots + sweep.slots; own++) {
        own->sums = shared.direct ? all->sums : take_sums(arena, entries);
        own->choices = lr_take_choices(arena, entries, rows);
        own->full = take_columns(arena, rows, full);
        own->weighted = take_columns(arena, rows, full + 2);
        own->scratch = lr_take(arena, 2 * rows + full, sizeof(double));
    }
    LR_TRY(arena->status);
    LR_TRY(
        lr_sweep_run(&sweep, &frame, &(lr_visitor){visit, collect, &shared, LINREG_STAGE_REDUCE}));
    return shared.spoilt ? lr_find_bad_cell(entries->data) : LINREG_OK;
}

static void number_columns(lr_category_sums *all) {
    const lr_entries *entries = &all->entries;
    const size_t features = entries->data->design.features, narrow = all->numbers.features;
    size_t full = 1;
    all->numbering[0] = 0;
    for (size_t j = 0; j < narrow + all->numbers.targets; j++) {
        const size_t column = j < narrow ? entries->sources[j] : features + (j - narrow);
        if (column == LINREG_NOWHERE)
            continue;
        all->sources[full - 1] = j;
        all->numbering[1 + column] = full++;
    }
    for (size_t s = 0; s < entries->sparse; s++)
        all->numbering[1 + entries->features[s]] = full + s;
}

linreg_status lr_sum_categories(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                bool centred, lr_category_sums *all) {
    all->centred = centred;
    LR_TRY(lr_entries_init(arena, data, &all->entries));
    const linreg_status measured =
        lr_measure(arena, &all->entries.numbers, run, &all->numbers, NULL);
    if (measured != LINREG_OK && linreg_last_error_row() != LINREG_NOWHERE)
        LR_TRY(lr_find_bad_cell(data)); /* a category's may come first */
    LR_TRY(measured);
    all->sums = take_sums(arena, &all->entries);
    all->numbering = lr_take(arena, 1 + lr_dataset_width(data), sizeof(size_t));
    all->sources = lr_take(arena, all->entries.dense + data->targets, sizeof(size_t));
    LR_TRY(arena->status);
    number_columns(all);
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(make_pass(arena, all, run));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

lr_dd lr_category_product(const lr_category_sums *all, size_t i, size_t j) {
    const lr_entries *entries = &all->entries;
    const lr_level_sums *sums = &all->sums;
    const size_t full = sums->full.cols, a = lr_min(all->numbering[i], all->numbering[j]),
                 b = lr_max(all->numbering[i], all->numbering[j]);
    if (b < full)
        return a == b ? sums->full.squares[a] : *lr_precise_cell(&sums->full, a, b);
    const size_t row = b - full, at = row * sums->across.stride + (a < full ? a : 0);
    const bool ones = entries->entries[entries->owners[row]].column == LINREG_NOWHERE;
    if (a < full || (a == b && ones))
        return (lr_dd){sums->across.values[at], sums->across_low[at]};
    const size_t col = a - full, stride = pair_stride(entries);
    if (a == b || entries->owners[row] == entries->owners[col])
        return a == b ? sums->squares[row] : lr_dd_of(0);
    return entries->owners[row] > entries->owners[col] ? sums->pairs[row * stride + col]
                                                       : sums->pairs[col * stride + row];
}

/* Describes column j of [features targets], from a first description of the column that has its
   values: itself if it is full. */
static lr_column describe(const lr_category_sums *all, size_t j, lr_column column, bool full) {
    const lr_dd sum = lr_category_product(all, 0, 1 + j), weight = lr_category_product(all, 0, 0);
    const lr_dd squares = lr_category_product(all, 1 + j, 1 + j),
                offset = lr_dd_divide(sum, weight);
    const double spread = lr_dd_subtract(squares, lr_dd_multiply(sum, offset)).hi;
    const bool constant = full ? column.norm == 0 : spread <= 0x1p-100 * squares.hi;
    column.mean = full && all->centred ? lr_dd_add(lr_dd_of(column.mean.hi), offset) : offset;
    if (all->centred || !full)
        column.norm = constant || !(spread > 0) ? 0 : sqrt(spread);
    if (!full) {
        column.least = constant ? offset.hi : fmin(column.least, 0);
        column.most = constant ? offset.hi : fmax(column.most, 0);
    }
    return column;
}

void lr_category_moments(const lr_category_sums *all, lr_column *columns, lr_moments *moments) {
    const lr_entries *entries = &all->entries;
    const size_t width = lr_dataset_width(entries->data), full = all->sums.full.cols;
    *moments = all->numbers;
    moments->features = entries->data->design.features;
    moments->columns = columns;
    for (size_t j = 0; j < width; j++) {
        const size_t number = all->numbering[1 + j];
        const size_t source = number < full
                                  ? all->sources[number - 1]
                                  : entries->entries[entries->owners[number - full]].column;
        const lr_column values = source == LINREG_NOWHERE ? (lr_column){.scale = 1, .most = 1}
                                                          : all->numbers.columns[source];
        moments->columns[j] = describe(all, j, values, number < full);
    }
}
