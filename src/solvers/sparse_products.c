/* Each row gathers from w to find its residual, and scatters that into the gradient. With many
   columns nearly every gather misses the near caches, so a column's w and gradient lie side by
   side, and the scatter finds its line already there. Each task has such pairs of its own, and
   their gradients are added up in the tasks' order. */
#include "solvers/sparse_rows.h"

enum {
    /* A task fills and collects a pair for each column, so it should have many more entries. */
    TASK_ENTRIES_A_COLUMN = 12,
    LEAST_TASK_ENTRIES = 1 << 18,
    MOST_TASK_ENTRIES = 1 << 25
};

typedef struct {
    double w, gradient;
} pair;

typedef struct lr_sparse_slot {
    _Alignas(64) pair *pairs;
    double sum, squares; /* of root * r, and of r^2 */
} slot;

typedef struct {
    const lr_sparse_multiplier *multiplier;
    lr_sparse_product product;
    const size_t *list; /* or NULL */
    double shift;       /* shifts . w */
    double sum, squares;
} job;

/* Cuts the rows into tasks of about equal numbers of entries. */
static void cut_rows(const lr_sparse_multiplier *m) {
    const lr_sparse_rows *x = m->x;
    size_t row = 0, entries = 0;
    for (size_t task = 0; task < m->tasks; task++) {
        for (; entries < x->entries / m->tasks * task; row++)
            entries += lr_sparse_entries(x, row).end - lr_sparse_entries(x, row).first;
        m->firsts[task] = row;
    }
    m->firsts[m->tasks] = x->rows;
}

linreg_status lr_sparse_multiplier_init(lr_arena *arena, const lr_sparse_rows *x, size_t threads,
                                        lr_sparse_multiplier *multiplier) {
    const size_t task_entries =
        lr_min(lr_max(TASK_ENTRIES_A_COLUMN * x->cols, LEAST_TASK_ENTRIES), MOST_TASK_ENTRIES);
    const size_t tasks = lr_max(x->entries / task_entries, 1);
    const size_t workers = lr_min(lr_min(threads, LR_MOST_WORKERS), tasks);
    const size_t slots = lr_min(lr_loop_slots(workers), tasks);
    *multiplier = (lr_sparse_multiplier){.x = x, .tasks = tasks, .workers = workers};
    multiplier->firsts = lr_take(arena, tasks + 1, sizeof(size_t));
    multiplier->slots = lr_take(arena, slots, sizeof(slot));
    for (size_t k = 0; k < slots && arena->status == LINREG_OK; k++)
        multiplier->slots[k].pairs = lr_take(arena, x->cols, sizeof(pair));
    LR_TRY(arena->status);
    cut_rows(multiplier);
    return LINREG_OK;
}

/* It is inlined for each width of index, so that the inner loops don't test that. */
static inline __attribute__((always_inline)) void add_rows(const job *j, bool has_64_bits,
                                                           size_t first, size_t end, slot *to) {
    const lr_sparse_rows x = *j->multiplier->x;
    const lr_sparse_product p = j->product;
    const double shift = j->shift;
    pair *pairs = to->pairs;
    double sum = 0, squares = 0;
    for (size_t place = first; place < end; place++) {
        const size_t i = j->list ? j->list[place] : place;
        const lr_entry_range row = lr_sparse_entries(&x, i);
        double even = 0, odd = 0; /* two sums, so that neither waits for the other */
        size_t k = row.first;
        for (; k + 1 < row.end; k += 2) {
            even += x.values[k] * pairs[lr_sparse_index(x.columns, has_64_bits, k)].w;
            odd += x.values[k + 1] * pairs[lr_sparse_index(x.columns, has_64_bits, k + 1)].w;
        }
        if (k < row.end)
            even += x.values[k] * pairs[lr_sparse_index(x.columns, has_64_bits, k)].w;
        const double root = lr_sparse_root(&x, i);
        const double residual = (p.b ? p.factor * p.b[i] : 0) + root * (shift - (even + odd));
        const double weighted = root * residual;
        const size_t ahead = j->list ? 0 : lr_sparse_fetch_ahead(&x, row);
        for (k = row.first; k < row.end; k++) {
            __builtin_prefetch(&pairs[lr_sparse_index(x.columns, has_64_bits, k + ahead)]);
            pairs[lr_sparse_index(x.columns, has_64_bits, k)].gradient += weighted * x.values[k];
        }
        sum += weighted;
        squares += residual * residual;
        if (p.r)
            p.r[i] = residual;
    }
    to->sum = sum;
    to->squares = squares;
}

static void fill_slot(const job *j, size_t first, size_t end, slot *to) {
    const lr_sparse_rows *x = j->multiplier->x;
    for (size_t k = 0; k < x->cols; k++)
        to->pairs[k] = (pair){j->product.w[k] * x->factors[k], 0};
    if (x->has_64_bits)
        add_rows(j, true, first, end, to);
    else
        add_rows(j, false, first, end, to);
}

static void work(void *context, size_t task, size_t worker, size_t place) {
    (void)worker;
    const job *j = context;
    const lr_sparse_multiplier *m = j->multiplier;
    fill_slot(j, m->firsts[task], m->firsts[task + 1], &m->slots[place]);
}

static void collect(void *context, size_t place) {
    job *j = context;
    const lr_sparse_rows *x = j->multiplier->x;
    const slot from = j->multiplier->slots[place];
    for (size_t k = 0; k < x->cols; k++)
        j->product.gradient[k] += from.pairs[k].gradient * x->factors[k];
    j->sum += from.sum;
    j->squares += from.squares;
}

static job start_job(const lr_sparse_multiplier *multiplier, lr_sparse_product product,
                     const size_t *list) {
    const lr_sparse_rows *x = multiplier->x;
    memset(product.gradient, 0, x->cols * sizeof(double));
    return (job){multiplier, product, list, lr_kernels()->dot(x->shifts, product.w, x->cols), 0, 0};
}

static double finish_job(const job *j) {
    const lr_sparse_rows *x = j->multiplier->x;
    lr_kernels()->axpy(-j->sum, x->shifts, j->product.gradient, x->cols);
    return j->squares;
}

double lr_multiply_sparse(const lr_sparse_multiplier *multiplier, lr_sparse_product product,
                          lr_pulse *pulse) {
    const lr_sparse_rows *x = multiplier->x;
    job j = start_job(multiplier, product, NULL);
    const lr_loop loop = {.tasks = multiplier->tasks,
                          .workers = multiplier->workers,
                          .work = work,
                          .collect = collect,
                          .context = &j,
                          .stage = pulse->stage};
    if (lr_pulse_add(pulse, x->entries + x->rows + x->cols))
        pulse->status = lr_parallel(&loop, x->entries > LR_PULSE_CELLS ? pulse->run : NULL);
    return finish_job(&j);
}

double lr_multiply_listed(const lr_sparse_multiplier *multiplier, lr_sparse_product product,
                          const size_t *rows, size_t count, lr_pulse *pulse) {
    const lr_sparse_rows *x = multiplier->x;
    const size_t row_cells = 1 + x->entries / x->rows, step = 1 + LR_PULSE_CELLS / row_cells;
    job j = start_job(multiplier, product, rows);
    for (size_t first = 0; first < count && pulse->status == LINREG_OK; first += step) {
        const size_t part = lr_min(step, count - first);
        fill_slot(&j, first, first + part, multiplier->slots);
        collect(&j, 0);
        lr_pulse_add(pulse, part * row_cells + x->cols);
    }
    return finish_job(&j);
}
