/* A run of rows at a time goes through the design's parts, with all its scratch on the stack.
   Numbers and their products are gathered in a tile for dgemv. A category has no indicators: its
   level looks up one coefficient, as an absorbed column's looks up one effect. */
#include "model/predict_expanded.h"

#include "base/parallel.h"

#include "linalg/linalg.h"
#include "model/effects.h"
#include "rows/derived.h"
#include "rows/empty_cells.h"
#include "rows/entries.h"
#include "rows/expand.h"

#include <stdatomic.h>

enum {
    RUN = 256,
    TILE_COLS = 8,
    NUMBER_CELLS = 2 * LR_COLUMNS_A_VARIABLE * RUN,
    TASK_ROWS = 1 << 15,
    CELLS_A_THREAD = 1 << 18 /* fewer don't pay for starting it */
};

typedef struct {
    const linreg_model *model;
    const lr_dataset *data;
    size_t first, count;
    double *out;
    atomic_bool spoilt; /* some row is */
} batch;

typedef struct {
    const linreg_model *model;
    const lr_dataset *data;
    size_t first, count, padded;
    double *out;
    size_t feature, filled; /* the tile holds this many features from that one */
    size_t column, unread;  /* the last of which are these columns of x, still to be read */
    const uint32_t *places; /* NULL if the part has no category */
    _Alignas(64) double tile[TILE_COLS * RUN];
    double numbers[NUMBER_CELLS];
    bool spoilt[RUN], sound; /* the rows with no level or value; whether there are none */
} run;

static void read_columns(run *job) {
    static const double ones[TILE_COLS] = {1, 1, 1, 1, 1, 1, 1, 1}, zeros[TILE_COLS] = {0};
    const size_t at = job->filled - job->unread;
    if (job->unread > 0)
        lr_view_read_columns(&job->data->x, job->first, job->column, ones,
                             job->model->centred ? job->model->means + job->feature + at : zeros,
                             (lr_mat){job->tile + at * RUN, job->count, job->unread, RUN});
    job->unread = 0;
}

static void flush_tile(run *job) {
    const lr_problem *problem = &job->model->problem;
    read_columns(job);
    for (size_t target = 0; job->filled > 0 && target < problem->targets; target++)
        lr_gemv_tiled((lr_mat){job->tile, job->count, job->filled, RUN}, LR_AS_IS,
                      job->model->coefficients + target * problem->design.features + job->feature,
                      job->out + target, problem->targets);
    job->filled = 0;
}

/* Returns the tile's column for a feature. */
static double *extend_tile(run *job, size_t feature) {
    if (job->filled == TILE_COLS || feature != job->feature + job->filled) {
        flush_tile(job);
        job->feature = feature;
    }
    return job->tile + RUN * job->filled++;
}

static void add_column(run *job, size_t column, size_t feature) {
    if (column != job->column + job->unread)
        read_columns(job);
    extend_tile(job, feature);
    job->column = job->unread++ == 0 ? column : job->column;
}

static void add_dense(void *context, const double *high, const double *low, size_t feature) {
    run *job = context;
    double *to = extend_tile(job, feature);
    const double shift = job->model->centred ? job->model->means[feature] : 0;
    for (size_t i = 0; i < job->count; i++)
        to[i] = (high[i] - shift) + (low ? low[i] : 0);
}

/* A baseline's 0 is multiplied too, so that a number that isn't finite shows. */
static void add_sparse(void *context, const double *high, const double *low, size_t feature) {
    const run *job = context;
    const size_t targets = job->model->problem.targets;
    (void)low;
    for (size_t target = 0; target < targets; target++) {
        const double *w =
            job->model->coefficients + target * job->model->problem.design.features + feature;
        double *restrict out = job->out + target;
        for (size_t i = 0; i < job->count; i++) {
            const double chosen = job->places[i] == LR_NO_PLACE ? 0 : w[job->places[i]];
            out[i * targets] += high ? chosen * high[i] : chosen;
        }
    }
}

static void add_part(run *job, const lr_design_part *part) {
    const lr_design *design = &job->data->design;
    uint32_t places[RUN];
    if (lr_part_is_column(design, part) &&
        lr_part_variable(design, part, 0).column < design->columns) {
        add_column(job, lr_part_variable(design, part, 0).column, part->first);
        return;
    }
    job->places = lr_part_has_levels(design, part) ? places : NULL;
    read_columns(job); /* first, since that brings whole rows into the cache in their order */
    if (job->places)
        job->sound &= lr_read_places(job->data, part, job->first, job->count, places, job->spoilt);
    const lr_mat room = {job->numbers, job->count, LR_COLUMNS_A_VARIABLE * part->order,
                         job->padded};
    job->sound &= lr_multiply_out(job->data, part, job->first, room, job->spoilt,
                                  job->places ? add_sparse : add_dense, job);
    job->places = NULL;
}

static void predict_run(run *job) {
    const linreg_model *model = job->model;
    job->sound = true;
    job->feature = job->filled = job->column = job->unread = 0;
    memset(job->spoilt, 0, job->count * sizeof(bool));
    for (lr_design_part part = {0}; lr_next_part(&job->data->design, &part);)
        add_part(job, &part);
    flush_tile(job);
    lr_predict_effects(model, job->data, job->first, job->count, job->out);
    job->sound &=
        lr_add_offset(job->data, job->first, job->count, model->problem.targets, job->out);
    lr_blank_empty_cells(model->empty_cells, job->data, job->first, job->count,
                         model->problem.targets, job->out);
    for (size_t cell = 0; !job->sound && cell < job->count * model->problem.targets; cell++)
        if (job->spoilt[cell / model->problem.targets])
            job->out[cell] = NAN;
}

/* What a prediction starts from. Looked-up features are never centred, so a centred model's start
   loses their part of the prediction at the means. */
static double start_of(const linreg_model *model, size_t target) {
    const lr_design *design = &model->problem.design;
    if (!model->centred)
        return model->intercepts[target];
    double start = model->fits[target].at_means;
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        if (lr_part_has_levels(design, &part))
            start -= lr_kernels()->dot(model->coefficients + target * design->features + part.first,
                                       model->means + part.first, part.count);
    return start;
}

/* The starts are found once, and wait in the task's last row until that is predicted. */
static void predict_task(void *context, size_t task, size_t worker, size_t slot) {
    batch *all = context;
    const lr_design *design = &all->data->design;
    const size_t targets = all->model->problem.targets;
    const size_t columns = LR_COLUMNS_A_VARIABLE * lr_max(design->highest_order, 1);
    const size_t step = lr_min(RUN, NUMBER_CELLS / columns / LR_PAD * LR_PAD);
    const size_t end = lr_min((task + 1) * TASK_ROWS, all->count);
    double *starts = all->out + (end - 1) * targets;
    run job;
    job.model = all->model;
    job.data = all->data;
    (void)worker;
    (void)slot;
    for (size_t target = 0; target < targets; target++)
        starts[target] = start_of(all->model, target);
    for (size_t done = task * TASK_ROWS; done < end; done += step) {
        job.first = all->first + done;
        job.count = lr_min(step, end - done);
        job.padded = lr_round_up(job.count, LR_PAD);
        job.out = all->out + done * targets;
        for (size_t target = 0; target < targets; target++) {
            const double start = starts[target];
            for (size_t i = 0; i < job.count; i++)
                job.out[i * targets + target] = start;
        }
        predict_run(&job);
        if (!job.sound)
            all->spoilt = true;
    }
}

linreg_status lr_predict_expanded(const linreg_model *model, const lr_dataset *data, size_t first,
                                  size_t count, double *out) {
    static atomic_size_t large_callers; /* threads help only a lone one */
    batch all = {model, data, first, count, out, false};
    lr_loop loop = {lr_divide_up(count, TASK_ROWS), 1, predict_task, NULL, &all,
                    LINREG_STAGE_VALIDATE};
    const size_t worth = lr_min(count * data->design.columns / CELLS_A_THREAD, loop.tasks);
    if (worth > 1 && large_callers++ == 0)
        loop.workers = lr_min(lr_min(worth, lr_blas_threads()), LR_MOST_WORKERS);
    const linreg_status status = lr_parallel(&loop, NULL);
    if (worth > 1)
        large_callers--;
    for (size_t i = 0; all.spoilt && i < count; i++) {
        bool finite;
        if (isnan(out[i * model->problem.targets]) && lr_row_is_present(data, first + i))
            LR_TRY(lr_check_row_levels(data, first + i, &finite));
    }
    LR_TRY(status);
    return lr_blank_open_rows(model, data, first, count, out);
}
