/* A row's leverage is its weight times x^T H x, where H is the inverse of the Gram matrix. Only the
   cells of H at pairs of its entries count, and a row has one level of the largest category. So of
   that category's square block only the diagonal is wanted.

   With the factor as U^T D U, each row of H follows from those after it (Takahashi, Fagan and Chin,
   1973):

       H_ij = [i = j] / D_i - sum over k > i of U_ik H_kj.

   The levels were eliminated first, so their rows of U are their means. The terms of x^T H x cancel
   by the square of the condition number, which double-double has room for. */
#include "infer/level_hat.h"

#include "summary/precise.h"

/* *Terms* are numbered here with the rest's first, and then the levels. */
typedef struct lr_hat_work {
    lr_category_sums all;
    lr_elimination factor;
    size_t rest, terms;
    lr_dd *inverse, *diagonal; /* of H: each term's row over the rest, and its own cell */
    lr_dd *coefficients;       /* terms x targets, and a spare column */
    lr_frame frame;
    lr_choices choices;
    uint32_t *counting; /* 0, 1, 2 and on */
    /* One row's entries. One of the largest category comes last. */
    size_t count;
    uint32_t *at;
    lr_dd *values, *products;
} work;

/* `column` is one of [1 features]. */
static uint32_t term_of(const work *job, size_t column) {
    const lr_elimination *factor = &job->factor;
    if (column < factor->leading)
        return (uint32_t)column;
    return (uint32_t)(column < factor->leading + factor->levels
                          ? job->rest + (column - factor->leading)
                          : column - factor->levels);
}

static lr_dd reciprocal(lr_dd a) {
    return a.hi == 0 ? a : lr_dd_divide(lr_dd_of(1), a);
}

/* The product of two rows over the rest, from `first` on. */
static lr_dd dot_from(const work *job, size_t first, const lr_dd *a, const lr_dd *b) {
    return lr_precise_kernels()->dot(a + first, job->counting, b + first, job->rest - first);
}

/* Finds a term's row of H, from its row `u` of U over the rest from `first` on. */
static void invert_row(const work *job, size_t term, size_t first, const lr_dd *u,
                       lr_dd inverse_pivot) {
    lr_dd *row = job->inverse + term * job->rest;
    for (size_t k = first; k < job->rest; k++)
        if (u[k].hi != 0)
            lr_precise_kernels()->axpy(lr_dd_scale(u[k], -1), job->inverse + k * job->rest + first,
                                       row + first, job->rest - first);
    job->diagonal[term] = lr_dd_subtract(inverse_pivot, dot_from(job, first, u, row));
}

/* Turns the rest's factor into U as it goes, and solves for the coefficients by it. */
static linreg_status invert(const work *job, const lr_run *run) {
    const lr_precise_gram *rest = &job->factor.rest;
    for (size_t step = 0; step < job->terms; step++) {
        const bool level = step >= job->rest;
        const size_t term = level ? step : job->rest - 1 - step, first = level ? 0 : term + 1;
        lr_dd *u = level ? lr_level_means(&job->factor, term - job->rest)
                         : rest->cells + term * rest->cols;
        const lr_dd inverse = reciprocal(level ? job->factor.weights[term - job->rest] : u[term]);
        LR_TRY(lr_report_level(run, step, job->terms));
        for (size_t k = first; !level && k < rest->cols; k++)
            u[k] = lr_dd_multiply(u[k], inverse);
        invert_row(job, term, first, u, level ? inverse : lr_dd_multiply(inverse, inverse));
        for (size_t k = term; !level && k < job->rest; k++)
            job->inverse[k * job->rest + term] =
                k > term ? job->inverse[term * job->rest + k] : job->diagonal[term];
        for (size_t t = 0; t < rest->cols - job->rest; t++) {
            lr_dd *w = job->coefficients + t * job->terms;
            w[term] = lr_dd_subtract(u[job->rest + t], dot_from(job, first, u, w));
        }
    }
    return LINREG_OK;
}

static linreg_status take_room(lr_arena *arena, lr_level_hat *hat) {
    work *job = hat->work;
    const lr_entries *entries = &job->all.entries;
    const size_t capacity = lr_block_rows(&entries->numbers), targets = hat->moments.targets;
    const size_t most = 1 + entries->dense + entries->count;
    job->rest = job->factor.rest.rows;
    job->terms = job->rest + job->factor.levels;
    job->inverse = lr_take_zeros(arena, job->terms, job->rest * sizeof(lr_dd));
    job->diagonal = lr_take(arena, job->terms, sizeof(lr_dd));
    job->coefficients = lr_take(arena, targets + 1, job->terms * sizeof(lr_dd));
    job->frame = lr_moments_frame(arena, &job->all.numbers, false);
    job->choices = lr_take_choices(arena, entries, capacity);
    job->counting = lr_take(arena, job->terms, sizeof(uint32_t));
    job->at = lr_take(arena, most, sizeof(uint32_t));
    job->values = lr_take(arena, most, sizeof(lr_dd));
    job->products = lr_take(arena, most, sizeof(lr_dd));
    hat->residuals = lr_take_mat(arena, capacity, targets);
    hat->leverages = lr_take(arena, capacity, sizeof(double));
    hat->complements = lr_take(arena, capacity, sizeof(double));
    LR_TRY(lr_block_init(arena, &entries->numbers, capacity, &hat->block));
    for (size_t term = 0; term < job->terms; term++)
        job->counting[term] = (uint32_t)term;
    return LINREG_OK;
}

linreg_status lr_level_hat_init(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                const size_t *basis, size_t count, lr_level_hat *hat) {
    static const lr_run alone = {.threads = 1};
    work *job = hat->work = lr_take(arena, 1, sizeof *job);
    bool *kept = lr_take_zeros(arena, 1 + data->design.features, sizeof *kept);
    lr_column *columns = lr_take(arena, lr_dataset_width(data), sizeof *columns);
    double *leftover = lr_take(arena, data->targets, sizeof *leftover);
    LR_TRY(arena->status);
    kept[0] = data->design.intercept;
    for (size_t k = 0; k < count; k++)
        kept[1 + basis[k]] = true;
    LR_TRY(lr_sum_categories(arena, data, run ? run : &alone, kept[0], &job->all));
    lr_category_moments(&job->all, columns, &hat->moments);
    LR_TRY(lr_eliminate(arena, &job->all, kept, run, leftover, &job->factor));
    LR_TRY(take_room(arena, hat));
    return invert(job, run);
}

static lr_dd cell_of(const lr_block *block, size_t i, size_t j, double shift) {
    const lr_dd value = lr_two_sum(lr_col(block->values, j)[i], -shift);
    return j < block->low.cols ? lr_dd_add(value, lr_dd_of(lr_col(block->low, j)[i])) : value;
}

static void add_entry(work *job, size_t column, lr_dd value) {
    job->at[job->count] = term_of(job, column);
    job->values[job->count++] = value;
}

static void list_row(work *job, const lr_block *block, size_t i) {
    const lr_entries *entries = &job->all.entries;
    job->count = 0;
    add_entry(job, 0, lr_dd_of(1));
    for (size_t k = 0; k < entries->dense; k++) {
        const size_t j = job->all.sources[k];
        add_entry(job, 1 + entries->sources[j],
                  cell_of(block, i, j, lr_category_shift(&job->all, j)));
    }
    for (size_t e = 0; e < entries->count; e++) {
        const size_t chosen = job->choices.lists[e][i], j = entries->entries[e].column;
        if (chosen < entries->sparse)
            add_entry(job, 1 + entries->features[chosen],
                      j == LINREG_NOWHERE ? lr_dd_of(1) : cell_of(block, i, j, 0));
    }
}

/* Of the row last listed, which is the block's i-th. */
static lr_dd residual_of(const work *job, const lr_block *block, size_t i, size_t target,
                         const lr_dd *w) {
    const size_t j = job->all.numbers.features + target;
    return lr_dd_subtract(cell_of(block, i, j, lr_category_shift(&job->all, j)),
                          lr_precise_kernels()->dot(w, job->at, job->values, job->count));
}

/* Returns the leverage of the row last listed. `*size` gets that of the terms which cancel in it.
 */
static lr_dd leverage_of(const work *job, double weight, double *size) {
    const lr_precise_set *kernels = lr_precise_kernels();
    *size = 0;
    for (size_t e = 0; e < job->count; e++) {
        const lr_dd before =
            kernels->dot(job->inverse + job->at[e] * job->rest, job->at, job->values, e);
        const lr_dd own = kernels->dot(job->diagonal, job->at + e, job->values + e, 1);
        job->products[e] = lr_dd_add(lr_dd_scale(before, 2), own);
        *size += weight * own.hi * job->values[e].hi;
    }
    return lr_dd_multiply(kernels->dot(job->products, job->counting, job->values, job->count),
                          lr_dd_of(weight));
}

static double weight_of(const lr_block *block, size_t i) {
    return block->weights ? block->weights[i] : 1;
}

static void read_block(lr_level_hat *hat, size_t first) {
    work *job = hat->work;
    const lr_entries *entries = &job->all.entries;
    const size_t count = lr_min(hat->block.capacity, entries->data->rows - first);
    (void)lr_block_read(&hat->block, &entries->numbers, &job->frame, first, count);
    (void)lr_read_choices(entries, first, count, hat->block.weights, job->choices);
}

void lr_level_hat_read(lr_level_hat *hat, size_t first, bool with_leverages) {
    work *job = hat->work;
    const double blur = 1e-24 + 1e-29 * (double)hat->moments.rows; /* far above the rounding */
    read_block(hat, first);
    hat->residuals.rows = hat->block.count;
    for (size_t i = 0; i < hat->block.count; i++) {
        const double weight = weight_of(&hat->block, i);
        list_row(job, &hat->block, i);
        for (size_t t = 0; t < hat->residuals.cols; t++)
            lr_col(hat->residuals, t)[i] =
                weight > 0
                    ? residual_of(job, &hat->block, i, t, job->coefficients + t * job->terms).hi
                    : 0;
        if (!with_leverages)
            continue;
        double size;
        const lr_dd leverage = leverage_of(job, weight, &size);
        const double rest = lr_dd_subtract(lr_dd_of(1), leverage).hi;
        hat->leverages[i] = leverage.hi;
        hat->complements[i] = rest < blur * fmax(size, 1) ? 0 : rest;
    }
}

/* Without a row, the coefficients are less by H x weight r / (1 - leverage). */
static const lr_dd *leave_out(lr_level_hat *hat, size_t target, size_t row) {
    work *job = hat->work;
    const lr_dd *w = job->coefficients + target * job->terms;
    lr_dd *move = job->coefficients + hat->moments.targets * job->terms;
    double size;
    read_block(hat, row);
    list_row(job, &hat->block, 0);
    const lr_dd weight = lr_dd_of(weight_of(&hat->block, 0));
    const lr_dd rest = lr_dd_subtract(lr_dd_of(1), leverage_of(job, weight.hi, &size));
    const lr_dd pull =
        lr_dd_divide(lr_dd_multiply(residual_of(job, &hat->block, 0, target, w), weight), rest);
    memset(move, 0, job->terms * sizeof *move);
    for (size_t e = 0; e < job->count; e++) {
        lr_precise_kernels()->axpy(job->values[e], job->inverse + job->at[e] * job->rest, move,
                                   job->rest);
        if (job->at[e] >= job->rest)
            move[job->at[e]] = lr_dd_multiply(
                job->values[e], reciprocal(job->factor.weights[job->at[e] - job->rest]));
    }
    for (size_t term = job->terms; term-- > 0;) {
        if (term >= job->rest)
            move[term] = lr_dd_subtract(
                move[term], dot_from(job, 0, lr_level_means(&job->factor, term - job->rest), move));
        move[term] = lr_dd_subtract(w[term], lr_dd_multiply(pull, move[term]));
    }
    return move;
}

double lr_level_hat_squares(lr_level_hat *hat, size_t target, size_t without) {
    work *job = hat->work;
    const lr_dd *w = without == LINREG_NOWHERE ? job->coefficients + target * job->terms
                                               : leave_out(hat, target, without);
    double squares = 0;
    for (size_t first = 0; first < job->all.entries.data->rows; first += hat->block.count) {
        double part = 0;
        read_block(hat, first);
        for (size_t i = 0; i < hat->block.count; i++) {
            list_row(job, &hat->block, i);
            const double residual = residual_of(job, &hat->block, i, target, w).hi;
            part += first + i == without ? 0 : weight_of(&hat->block, i) * residual * residual;
        }
        squares += part;
    }
    return squares;
}
