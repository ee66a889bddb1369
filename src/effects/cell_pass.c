#include "effects/cell_pass.h"

enum {
    CELLS_A_TASK = 1 << 16,
    MOST_TASKS = 16
};

/* A task has a whole table of its own to clear and add up, so it must have many more cells. */
linreg_status lr_cell_pass_init(lr_arena *arena, const lr_panel *panel, size_t stride,
                                size_t threads, lr_cell_pass *pass) {
    const lr_cells *cells = &panel->cells;
    const size_t nodes = panel->first_group;
    const size_t worth = cells->starts[cells->groups] / lr_max(CELLS_A_TASK, 16 * nodes);
    const size_t tasks = lr_max(lr_min(worth, MOST_TASKS), 1);
    *pass = (lr_cell_pass){cells, stride, nodes * stride, tasks, lr_min(threads, tasks), NULL};
    if (tasks > 1)
        pass->slots = lr_take(arena, lr_loop_slots(pass->workers), pass->length * sizeof(double));
    return arena->status;
}

typedef struct {
    const lr_cell_pass *pass;
    lr_cell_kernel kernel;
    double *in, *out;
    bool by_slots;
} call;

static void work(void *context, size_t task, size_t worker, size_t slot) {
    const call *job = context;
    const lr_cell_pass *pass = job->pass;
    const size_t groups = pass->cells->groups, each = lr_divide_up(groups, pass->tasks);
    double *out = job->by_slots
                      ? memset(pass->slots + slot * pass->length, 0, pass->length * sizeof(double))
                      : job->out;
    (void)worker;
    job->kernel(pass->cells, task * each, lr_min((task + 1) * each, groups),
                (lr_by_level){job->in, pass->stride}, out);
}

static void collect(void *context, size_t slot) {
    const call *job = context;
    if (job->by_slots)
        lr_kernels()->axpy(1, job->pass->slots + slot * job->pass->length, job->out,
                           job->pass->length);
}

/* With no callback, it can't be cancelled. */
static void run(call job) {
    (void)lr_parallel(
        &(lr_loop){job.pass->tasks, job.pass->workers, work, collect, &job, LINREG_STAGE_REDUCE},
        NULL);
}

void lr_add_to_nodes(const lr_cell_pass *pass, lr_cell_kernel kernel, double *in, double *out) {
    run((call){pass, kernel, in, out, pass->tasks > 1});
}

void lr_add_to_groups(const lr_cell_pass *pass, lr_cell_kernel kernel, double *in, double *out) {
    run((call){pass, kernel, in, out, false});
}
