/* The summary of data with large categories, at a cost for each row that follows its entries and
   not their levels.

   1. One pass adds up the Gram matrix of [1 features targets] in double-double. A category's part
      of it is counts and sums by level. Squaring the data costs half of the 32 digits, so its
      Cholesky factor is as good as Householder's in double.
   2. The features of the largest category share no rows, so their block is diagonal, and their
      means eliminate it. Each level gives one row of a factor. Cholesky's method takes the rest.
   3. Those rows are a triangle but for the leading columns. From the last level to the first,
      Givens rotations move each level's leading entries into the rest's leading rows, which then
      touch only later levels.
   4. The row of the ones has the means, and what lies below it is the centred data's factor.

   With few other columns it takes the square of the levels, which is the factor's own size. */
#include "kernels/levels.h"
#include "kernels/precise.h"
#include "rows/entries.h"
#include "summary/reduce.h"

#include <float.h>
#include <stdatomic.h>

enum {
    MOST_SLOT_CELLS = 1 << 18, /* past this, one thread adds straight into the total */
    PANEL = 32 /* rows of the factor that stay in the cache while those above pass through */
};

/* The sums of products, by the kinds of their two columns. The *full* columns are a column of ones,
   the dense features and the targets, each less its mean. */
typedef struct {
    lr_precise_gram full;
    lr_by_level across; /* a row of full columns for each sparse feature */
    double *across_low;
    lr_dd *pairs;   /* for each sparse feature, a row of those outside the largest part */
    lr_dd *squares; /* of each sparse feature whose values aren't 1 */
} level_sums;

typedef struct {
    lr_entries entries;
    lr_moments numbers; /* of entries.numbers, whose scaled units these are */
    level_sums sums;
    /* For each column of [1 features targets], its number among the full columns, or the number of
       those plus its own among the sparse features. */
    size_t *numbering;
    size_t *sources; /* for each full column after the ones, the column of entries.numbers */
} category_sums;

typedef struct {
    level_sums sums;
    lr_choices choices;
} slot_room;

typedef struct {
    const category_sums *all;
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

static void read_full(const category_sums *all, const lr_block *block, lr_dd_mat full) {
    lr_kernels()->fill(1, full.high.values, block->count);
    for (size_t k = 1; k < full.high.cols; k++) {
        const size_t j = all->sources[k - 1];
        lr_precise_kernels()->multiply(NULL, NULL, lr_col(block->values, j), low_part(block, j),
                                       all->numbers.columns[j].mean.hi, full.high.rows,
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

/* The block's room holds its full columns; then those times an entry's values and the weights, with
 * two spare columns. Until then those serve as scratch. */
static lr_dd_mat room_for(const lr_block *block, size_t first, size_t cols) {
    return (lr_dd_mat){lr_part(block->room, 0, 2 * first, block->values.rows, cols),
                       lr_part(block->room, 0, 2 * first + cols, block->values.rows, cols)};
}

static void add_entry(const lr_entries *entries, const lr_block *block, size_t e, lr_dd_mat full,
                      const slot_room *own) {
    const size_t width = full.high.cols, rows = full.high.rows;
    const lr_dd_mat weighted = room_for(block, width, width + 2);
    const uint32_t *list = own->choices.lists[e];
    const factor weight =
        times_entry((factor){block->weights, NULL}, block, &entries->entries[e], weighted, width);
    lr_dd_mat terms = full;
    if (weight.high) {
        terms = (lr_dd_mat){lr_cols(weighted.high, 0, width), lr_cols(weighted.low, 0, width)};
        for (size_t k = 0; k < width; k++)
            lr_precise_kernels()->multiply(weight.high, weight.low, lr_col(full.high, k),
                                           lr_col(full.low, k), 0, rows, lr_col(terms.high, k),
                                           lr_col(terms.low, k));
    }
    lr_level_kernels()->add_exactly(terms, (lr_row_levels){own->choices.lists + e, 1, 0, 0, NULL},
                                    own->sums.across, own->sums.across_low);
    for (size_t f = 0; f < e + (entries->entries[e].column != LINREG_NOWHERE); f++) {
        const factor value = times_entry(weight, block, &entries->entries[f], weighted, width + 1);
        add_pairs(list, own->choices.lists[f], block->count, value,
                  f < e ? own->sums.pairs : own->sums.squares, f < e ? pair_stride(entries) : 1);
    }
}

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    pass *shared = context;
    const lr_entries *entries = &shared->all->entries;
    const slot_room *own = &shared->slots[slot];
    const lr_dd_mat full = room_for(block, 0, own->sums.full.cols);
    if (!lr_read_choices(entries, block->first, block->count, block->weights, own->choices))
        shared->spoilt = true;
    read_full(shared->all, block, full);
    lr_precise_kernels()->gram(&full, block->weights, &own->sums.full, NULL,
                               lr_col(block->room, 2 * full.high.cols), ahead);
    for (size_t e = 0; e < entries->count; e++)
        add_entry(entries, block, e, full, own);
}

static void collect(void *context, size_t slot) {
    const pass *shared = context;
    const lr_entries *entries = &shared->all->entries;
    const level_sums *from = &shared->slots[slot].sums, *to = &shared->all->sums;
    if (shared->direct)
        return;
    lr_move_sums(from->full.cells, to->full.cells, to->full.count);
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

static level_sums take_sums(lr_arena *arena, const lr_entries *entries) {
    const size_t full = 1 + entries->dense + entries->data->targets, rows = entries->sparse + 1;
    const size_t stride = lr_round_up(full, lr_level_kernels()->lanes);
    level_sums sums = {.full = lr_take_precise_gram(arena, 1 + entries->dense, full)};
    sums.across = (lr_by_level){lr_take_zeros(arena, rows, stride * sizeof(double)), stride};
    sums.across_low = lr_take_zeros(arena, rows, stride * sizeof(double));
    sums.pairs = lr_take_zeros(arena, rows, pair_stride(entries) * sizeof(lr_dd));
    sums.squares = lr_take_zeros(arena, rows, sizeof(lr_dd));
    return sums;
}

static linreg_status make_pass(lr_arena *arena, const category_sums *all, const lr_run *run) {
    const lr_entries *entries = &all->entries;
    const size_t full = all->sums.full.cols, count = entries->count;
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
        own->choices = lr_take_choices(arena, entries, sweep.blocks->capacity);
    }
    LR_TRY(lr_sweep_room(arena, &sweep, 4 * full + 4));
    LR_TRY(
        lr_sweep_run(&sweep, &frame, &(lr_visitor){visit, collect, &shared, LINREG_STAGE_REDUCE}));
    return shared.spoilt ? lr_find_bad_cell(entries->data) : LINREG_OK;
}

static void number_columns(category_sums *all) {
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

static linreg_status sum_categories(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                    category_sums *all) {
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

/* The weighted product of two columns of [1 features targets]. Of two targets, only the square. */
static lr_dd product_of(const category_sums *all, size_t i, size_t j) {
    const lr_entries *entries = &all->entries;
    const level_sums *sums = &all->sums;
    const size_t full = sums->full.cols, a = lr_min(all->numbering[i], all->numbering[j]),
                 b = lr_max(all->numbering[i], all->numbering[j]);
    if (b < full)
        return *lr_gram_cell(&sums->full, a, b);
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
static lr_column describe(const category_sums *all, size_t j, lr_column column, bool full) {
    const lr_dd sum = product_of(all, 0, 1 + j), weight = product_of(all, 0, 0);
    const lr_dd squares = product_of(all, 1 + j, 1 + j), offset = lr_dd_divide(sum, weight);
    const double spread = lr_dd_subtract(squares, lr_dd_multiply(sum, offset)).hi;
    const bool constant = full ? column.norm == 0 : spread <= 2 * LR_DD_SUM_ERROR * squares.hi;
    column.mean = full ? lr_dd_add(lr_dd_of(column.mean.hi), offset) : offset;
    column.norm = constant || !(spread > 0) ? 0 : sqrt(spread);
    if (!full) {
        column.least = constant ? offset.hi : fmin(column.least, 0);
        column.most = constant ? offset.hi : fmax(column.most, 0);
    }
    return column;
}

static void find_moments(const category_sums *all, lr_column *columns, lr_moments *moments) {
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

static bool is_rounding(lr_dd squares, double length) {
    return !(squares.hi > LR_DD_SUM_ERROR * length * length);
}

/* Takes what row k of the factor explains from row i of the matrix. */
static void eliminate(const lr_precise_gram *gram, size_t k, size_t i) {
    const lr_dd *from = lr_gram_cell(gram, k, i);
    if (from->hi != 0)
        lr_precise_kernels()->axpy((lr_dd){-from->hi, -from->lo}, from, lr_gram_cell(gram, i, i),
                                   gram->cols - i);
}

/* Divides a row by the root of its pivot. One step of Newton's method completes that root. */
static void finish_row(const lr_precise_gram *gram, size_t i, double length) {
    lr_dd *row = lr_gram_cell(gram, i, i), inverse = lr_dd_of(0);
    if (!is_rounding(*row, length)) {
        const double root = sqrt(row->hi);
        const double rest = lr_dd_subtract(*row, lr_two_product(root, root)).hi;
        inverse = lr_dd_divide(lr_dd_of(1), lr_two_sum(root, rest / (2 * root)));
    }
    for (size_t j = 0; j < gram->cols - i; j++)
        row[j] = lr_dd_multiply(row[j], inverse);
}

/* Writes [R Z] and the squares that it leaves of the columns beside R. `lengths` has the length of
   each column before anything was taken from it: where no more than the rounding of that is left, R
   has a row of zeros. */
static linreg_status factor_rest(const lr_precise_gram *gram, const double *lengths,
                                 const lr_run *run, lr_mat factor, double *leftover) {
    for (size_t first = 0; first < gram->rows; first += PANEL) {
        const size_t end = lr_min(first + PANEL, gram->rows);
        if (first > 0)
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, first, gram->rows));
        for (size_t k = 0; k < end; k++) {
            if (k >= first)
                finish_row(gram, k, lengths[k]);
            for (size_t i = lr_max(first, k + 1); i < end; i++)
                eliminate(gram, k, i);
        }
    }
    for (size_t j = 0; j < gram->cols; j++) {
        lr_dd left = *lr_gram_cell(gram, j, j);
        for (size_t i = 0; i < gram->rows; i++) {
            const lr_dd cell = i <= j ? *lr_gram_cell(gram, i, j) : lr_dd_of(0);
            lr_col(factor, j)[i] = cell.hi;
            if (j >= gram->rows)
                left = lr_dd_subtract(left, lr_dd_multiply(cell, cell));
        }
        if (j >= gram->rows)
            leftover[j - gram->rows] = is_rounding(left, lengths[j]) ? 0 : left.hi;
    }
    return LINREG_OK;
}

/* The *rest* are the columns of [1 features targets] outside that category. The *leading* ones come
   before it. */
typedef struct {
    size_t leading, levels;
    lr_dd *weights; /* each level's diagonal entry */
    lr_dd *means;   /* see level_means() */
    /* The factor of what the levels leave of the rest, and the same in double. */
    lr_precise_gram rest;
    lr_mat rounded;
} elimination;

/* The column of [1 features targets] that is the k-th of the rest. */
static size_t rest_column(const elimination *job, size_t k) {
    return k < job->leading ? k : k + job->levels;
}

/* The coefficient of each of the rest on a level's feature. */
static lr_dd *level_means(const elimination *job, size_t level) {
    return job->means + level * job->rest.cols;
}

/* Reports now and then, in a loop over levels. */
static linreg_status report_level(const lr_run *run, size_t done, size_t levels) {
    return done % 64 == 63 ? lr_report_part(run, LINREG_STAGE_REDUCE, done, levels) : LINREG_OK;
}

static void gather_rest(const category_sums *all, const elimination *job, double *lengths) {
    const lr_precise_gram *rest = &job->rest;
    for (size_t j = 0; j < rest->cols; j++) {
        const size_t column = rest_column(job, j);
        *lr_gram_cell(rest, j, j) = product_of(all, column, column);
        lengths[j] = sqrt(lr_gram_cell(rest, j, j)->hi);
        for (size_t i = 0; i < lr_min(j, rest->rows); i++)
            *lr_gram_cell(rest, i, j) = product_of(all, rest_column(job, i), column);
    }
}

/* A level meets few of the other categories' levels, so its zeros are skipped. */
static void eliminate_level(const category_sums *all, const elimination *job, size_t level) {
    const lr_precise_gram *rest = &job->rest;
    const size_t own = job->leading + level;
    const lr_dd weight = product_of(all, own, own);
    if (!(weight.hi > DBL_MIN / LR_ROUNDOFF))
        return;
    job->weights[level] = weight;
    lr_dd *means = level_means(job, level);
    for (size_t k = rest->cols; k-- > 0;) {
        const lr_dd sum = product_of(all, own, rest_column(job, k));
        if (sum.hi == 0)
            continue;
        means[k] = lr_dd_divide(sum, weight);
        lr_precise_kernels()->axpy(lr_dd_scale(sum, -1), means + k, lr_gram_cell(rest, k, k),
                                   k < rest->rows ? rest->cols - k : 1);
    }
}

static linreg_status eliminate_levels(lr_arena *arena, const category_sums *all, const lr_run *run,
                                      double *leftover, elimination *job) {
    const lr_dataset *data = all->entries.data;
    job->leading = 1 + all->entries.largest.first;
    job->levels = all->entries.largest.count;
    const size_t rows = 1 + data->design.features - job->levels, cols = rows + data->targets;
    job->rest = lr_take_precise_gram(arena, rows, cols);
    job->rounded = lr_take_mat(arena, rows, cols);
    job->weights = lr_take_zeros(arena, job->levels, sizeof(lr_dd));
    job->means = lr_take_zeros(arena, job->levels, cols * sizeof(lr_dd));
    double *lengths = lr_take(arena, cols, sizeof(double));
    LR_TRY(arena->status);
    gather_rest(all, job, lengths);
    for (size_t level = 0; level < job->levels; level++) {
        LR_TRY(report_level(run, level, job->levels));
        eliminate_level(all, job, level);
    }
    return factor_rest(&job->rest, lengths, run, job->rounded, leftover);
}

static void rotate(double c, double s, double *restrict upper, double *restrict lower,
                   size_t count) {
    for (size_t j = 0; j < count; j++) {
        const double a = upper[j], b = lower[j];
        upper[j] = c * a + s * b;
        lower[j] = c * b - s * a;
    }
}

/* Spreads one of the rest's rows over all the columns. */
static void widen_rest(const elimination *job, size_t i, double *to) {
    for (size_t k = 0; k < job->rest.cols; k++)
        to[rest_column(job, k)] = lr_col(job->rounded, k)[i];
}

static void widen_level(const elimination *job, size_t level, double *to) {
    const double root = to[job->leading + level] = sqrt(job->weights[level].hi);
    for (size_t k = 0; k < job->rest.cols; k++)
        to[rest_column(job, k)] = root * level_means(job, level)[k].hi;
}

/* Row i of the whole triangle is row i - 1 of the factor, and so with the columns. */
static void keep_row(const double *row, size_t i, lr_mat factor) {
    for (size_t j = i; i > 0 && j <= factor.cols; j++)
        lr_col(factor, j - 1)[i - 1] = row[j];
}

/* `rows` has a column of zeros for each leading row, and one more. */
static linreg_status triangulate(const elimination *job, const lr_run *run, lr_mat rows,
                                 lr_mat factor) {
    double *row = lr_col(rows, job->leading);
    for (size_t k = 0; k < job->leading; k++)
        widen_rest(job, k, lr_col(rows, k));
    for (size_t level = job->levels; level-- > 0;) {
        const size_t own = job->leading + level;
        LR_TRY(report_level(run, job->levels - 1 - level, job->levels));
        memset(row, 0, rows.rows * sizeof(double));
        widen_level(job, level, row);
        for (size_t k = 0; k < job->leading; k++) {
            double *upper = lr_col(rows, k);
            if (row[k] == 0)
                continue;
            const double length = hypot(upper[k], row[k]), c = upper[k] / length,
                         s = row[k] / length;
            rotate(c, s, upper + k, row + k, job->leading - k);
            rotate(c, s, upper + own, row + own, rows.rows - own);
        }
        keep_row(row, own, factor);
    }
    for (size_t k = 0; k < job->rest.rows; k++) {
        if (k >= job->leading)
            widen_rest(job, k, row);
        keep_row(k < job->leading ? lr_col(rows, k) : row, rest_column(job, k), factor);
    }
    return LINREG_OK;
}

/* The levels of an interaction share their column's scale, so one level's squares can underflow. */
static linreg_status check_sizes(const category_sums *all) {
    const lr_by_level across = all->sums.across;
    for (size_t s = 0; s < all->entries.sparse; s++) {
        const size_t j = all->entries.features[s];
        if (all->entries.entries[all->entries.owners[s]].column == LINREG_NOWHERE ||
            product_of(all, 1 + j, 1 + j).hi > 1 / LR_HUGE_SQUARE)
            continue;
        for (size_t k = 0; k < all->sums.full.cols; k++)
            if (across.values[s * across.stride + k] != 0)
                return LR_FAIL(LINREG_ERROR_LIMIT,
                               "the values of feature %zu are under 1e-135 of those at its term's "
                               "other levels: bring them to like units",
                               j);
    }
    return LINREG_OK;
}

linreg_status lr_reduce_categories(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                   lr_reduction *reduction) {
    const size_t features = data->design.features;
    lr_column *columns = lr_take(arena, lr_dataset_width(data), sizeof(lr_column));
    reduction->factor = lr_take_mat(arena, features, lr_dataset_width(data));
    reduction->leftover = lr_take(arena, data->targets, sizeof(double));
    LR_TRY(arena->status);
    const lr_mark mark = lr_arena_mark(arena);
    category_sums all;
    LR_TRY(sum_categories(arena, data, run, &all));
    LR_TRY(check_sizes(&all));
    find_moments(&all, columns, &reduction->moments);
    elimination job;
    LR_TRY(eliminate_levels(arena, &all, run, reduction->leftover, &job));
    const lr_mat rows = lr_take_mat(arena, 1 + reduction->factor.cols, job.leading + 1);
    LR_TRY(arena->status);
    LR_TRY(triangulate(&job, run, rows, reduction->factor));
    lr_clear_constants(reduction);
    reduction->gram_loss = 1;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
