/* Splits and folds. docs/validation.md promises exactly these, so they can never change. */
#include "fit/folds.h"

#include "base/random.h"

#include <linreg/validation.h>
#include <stdatomic.h>

enum {
    TASK_CELLS = 1 << 18,
    LISTS = 5 /* a block's places and rows, and their sources in x, y and the weights */
};

/* Selection sampling: each row is a test row with the chance (still wanted) / (still left). */
linreg_status linreg_split(uint64_t seed, size_t *train, size_t train_count, size_t *test,
                           size_t test_count) {
    if (train_count > 0)
        LR_REQUIRE(train);
    if (test_count > 0)
        LR_REQUIRE(test);
    const size_t most = PTRDIFF_MAX / sizeof(size_t);
    if (train_count > most || test_count > most)
        return LR_FAIL(LINREG_ERROR_LIMIT, "no lists can hold %zu training rows and %zu test rows",
                       train_count, test_count);
    for (size_t row = 0, rows = train_count + test_count; row < rows; row++)
        if (lr_random_below(&seed, rows - row) < test_count) {
            *test++ = row;
            test_count--;
        } else {
            *train++ =
                row; /* NOLINT(clang-analyzer-core.NullDereference): a training row is left */
        }
    return LINREG_OK;
}

linreg_status lr_check_deal(const lr_deal *deal) {
    if (deal->folds < 2 || deal->folds > deal->rows)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "folds is %zu, but must be from 2 to the number of rows, %zu", deal->folds,
                       deal->rows);
    return LINREG_OK;
}

/* Each run draws one number. SplitMix64's state goes up in equal steps, so any run's is known. */
static uint64_t state_at(const lr_deal *deal, size_t run) {
    uint64_t step = 0;
    lr_random(&step);
    return deal->seed + run * step;
}

linreg_status linreg_assign_folds(uint64_t seed, size_t folds, size_t *fold_of_row, size_t rows) {
    LR_TRY(lr_check_output("fold_of_row", fold_of_row, rows, rows, 1));
    LR_TRY(lr_check_deal(&(lr_deal){seed, folds, rows}));
    for (size_t row = 0, fold = 0; row < rows; row++) {
        fold = row % folds == 0 ? lr_random_below(&seed, folds) : (fold + 1) % folds;
        fold_of_row[row] = fold;
    }
    return LINREG_OK;
}

linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data, const lr_deal *deal,
                              lr_folds folds, lr_dataset *subset) {
    const size_t taken = folds.end - folds.first;
    size_t *rows = lr_take(arena, lr_deal_runs(deal) * taken, sizeof(size_t)), count = 0;
    LR_TRY(arena->status);
    uint64_t state = deal->seed;
    for (size_t start = 0; start < deal->rows; start += deal->folds) {
        size_t place =
            (folds.first + deal->folds - lr_random_below(&state, deal->folds)) % deal->folds;
        for (size_t k = 0; k < taken; k++, place = place + 1 < deal->folds ? place + 1 : 0)
            if (start + place < deal->rows)
                rows[count++] = start + place;
    }
    return lr_dataset_select(arena, data, rows, count, subset);
}

linreg_status lr_fold_sweep_init(lr_arena *arena, const lr_dataset *data, const lr_deal *deal,
                                 lr_folds folds, size_t threads, lr_fold_sweep *sweep) {
    const size_t runs = lr_min(lr_block_rows(data), lr_deal_runs(deal));
    const size_t cells = runs * (folds.end - folds.first) * lr_dataset_width(data);
    *sweep =
        (lr_fold_sweep){data, *deal, folds, .task_runs = runs * lr_divide_up(TASK_CELLS, cells)};
    sweep->tasks = lr_divide_up(lr_deal_runs(deal), sweep->task_runs);
    sweep->workers = lr_min(lr_min(threads, LR_MOST_WORKERS), sweep->tasks);
    sweep->slots = lr_loop_slots(sweep->workers);
    sweep->lists = lr_take(arena, sweep->workers * LISTS * runs, sizeof(size_t));
    sweep->blocks = lr_take(arena, sweep->workers, sizeof(lr_block));
    LR_TRY(arena->status);
    for (size_t worker = 0; worker < sweep->workers; worker++)
        LR_TRY(lr_block_init(arena, data, runs, &sweep->blocks[worker]));
    return LINREG_OK;
}

/* Which row of each run goes to the sweep's first fold. The next row goes to the next fold. */
static void find_places(const lr_fold_sweep *sweep, size_t first_run, size_t runs, size_t *places) {
    const size_t folds = sweep->deal.folds;
    uint64_t state = state_at(&sweep->deal, first_run);
    for (size_t i = 0; i < runs; i++) {
        const size_t place = sweep->folds.first + folds - lr_random_below(&state, folds);
        places[i] = lr_min(place, place - folds);
    }
}

/* Like lr_view_select(), but it borrows `rows` itself where it can. */
static lr_view pick(const lr_view *view, size_t *rows, size_t count, size_t *room) {
    if (view->depth > 0)
        return lr_view_select(view, rows, count, room);
    lr_view picked = lr_view_select(view, rows, 0, rows);
    picked.rows = count;
    return picked;
}

/* `lists` starts with the places of the sweep's first fold in each of the runs. */
static bool read_fold(const lr_fold_sweep *sweep, const lr_frame *frame, size_t member,
                      size_t first_run, size_t runs, size_t *lists, lr_block *block) {
    const size_t folds = sweep->deal.folds;
    size_t *rows = lists + runs;
    for (size_t i = 0; i < runs; i++)
        rows[i] = (first_run + i) * folds + lr_min(lists[i] + member, lists[i] + member - folds);
    const size_t count = runs - (rows[runs - 1] >= sweep->deal.rows);
    lr_dataset part = *sweep->data;
    part.x = pick(&part.x, rows, count, rows + runs);
    part.y = pick(&part.y, rows, count, rows + 2 * runs);
    part.weights = pick(&part.weights, rows, count, rows + 3 * runs);
    return lr_block_read(block, &part, frame, 0, count);
}

typedef struct {
    const lr_fold_sweep *sweep;
    const lr_frame *frame;
    const lr_fold_visitor *visitor;
    atomic_bool unknown_level;
} pass;

static void walk_stretch(void *context, size_t task, size_t worker, size_t slot) {
    pass *shared = context;
    const lr_fold_sweep *sweep = shared->sweep;
    lr_block block = sweep->blocks[worker];
    size_t *lists = sweep->lists + worker * LISTS * block.capacity;
    const size_t end = lr_min((task + 1) * sweep->task_runs, lr_deal_runs(&sweep->deal));
    for (size_t run = task * sweep->task_runs; run < end; run += block.capacity) {
        const size_t runs = lr_min(block.capacity, end - run);
        find_places(sweep, run, runs, lists);
        for (size_t member = 0; member < sweep->folds.end - sweep->folds.first; member++) {
            if (!read_fold(sweep, shared->frame, member, run, runs, lists, &block))
                shared->unknown_level = true;
            lr_ahead ahead[3]; /* this fold's share of fetching the next rows */
            lr_block_ahead(sweep->data, (run + runs) * sweep->deal.folds + member * runs, runs,
                           ahead);
            shared->visitor->visit(shared->visitor->context, member, &block, ahead, slot);
        }
    }
}

static void end_stretch(void *context, size_t slot) {
    const lr_fold_visitor *visitor = ((const pass *)context)->visitor;
    visitor->fold(visitor->context, slot);
}

linreg_status lr_fold_sweep_run(const lr_fold_sweep *sweep, const lr_frame *frame,
                                const lr_fold_visitor *visitor, const lr_run *run) {
    pass shared = {sweep, frame, visitor, false};
    LR_TRY(lr_parallel(&(lr_loop){sweep->tasks, sweep->workers, walk_stretch, end_stretch, &shared,
                                  LINREG_STAGE_REDUCE},
                       run));
    return shared.unknown_level ? lr_find_bad_cell(sweep->data) : LINREG_OK;
}
