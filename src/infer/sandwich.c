/* A model's sandwich: its clusters, each target's roots, and the figures that are kept with them.
 */
#include "infer/sandwich.h"

#include "effects/within.h"
#include "infer/drop.h"
#include "infer/roots.h"
#include "linalg/linalg.h"
#include "rows/variables.h"
#include "terms/covariance_kinds.h"
#include "terms/layout.h"

static linreg_status take_clusters(lr_arena *arena, const lr_training *training,
                                   const struct lr_within *within, const linreg_model *model,
                                   lr_recipe *job) {
    const lr_column_list *columns = &training->data.design.clusters;
    uint32_t *ids[LR_MOST_CLUSTERINGS];
    for (size_t k = 0; k < columns->count; k++)
        LR_TRY(within ? lr_within_ids(arena, within, columns->columns[k], &ids[k])
                      : lr_take_ids(arena, &training->data, &training->controls.run,
                                    columns->columns[k], &ids[k]));
    const double rows = (double)model->rows;
    const double parameters =
        (double)(within ? model->factor.rows + lr_within_parameters(within,
                                                                    (const uint32_t *const *)ids,
                                                                    columns->count)
                        : model->rank);
    LR_TRY(lr_find_clusters(arena, &training->data, ids, &job->clusters));
    const double count = (double)job->clusters.fewest;
    job->factor *= count / (count - 1) * (rows - 1) / (rows - parameters);
    return LINREG_OK;
}

/* Whether plus^T plus - minus^T minus has no eigenvalue that is negative by more than rounding. */
static linreg_status is_definite(lr_arena *arena, const lr_covariance *covariance, bool *definite) {
    const lr_mat plus = covariance->plus, minus = covariance->minus;
    *definite = true;
    if (!minus.values || isnan(plus.values[0]))
        return LINREG_OK;
    const lr_mat matrix = lr_take_mat(arena, plus.cols, plus.cols);
    LR_TRY(arena->status);
    LR_TRY(lr_before_product(arena, covariance->model, plus.cols));
    lr_syrk(plus, LR_TRANSPOSED, matrix);
    for (size_t k = 0; k < matrix.cols; k++)
        lr_col(matrix, k)[k] = lr_col(matrix, k)[k] * (1 + 1e-10) + 1e-20;
    LR_TRY(lr_before_product(arena, covariance->model, plus.cols));
    lr_gemm(-1, minus, LR_TRANSPOSED, minus, LR_AS_IS, 1, matrix);
    *definite = lr_cholesky(matrix);
    return LINREG_OK;
}

static linreg_status add_target(lr_arena *arena, lr_sample sample, lr_recipe job,
                                linreg_model *model) {
    lr_sandwich_fit *fit = &model->sandwich->fits[sample.target];
    LR_TRY(lr_sample_init(arena, &sample));
    job.sample = &sample;
    job.roots = lr_sandwich_roots(model, sample.target);
    LR_TRY(lr_find_roots(arena, &job, true));
    model->sandwich->lone_row = job.lone_row;
    const lr_covariance covariance = lr_covariance_of(model, sample.target);
    LR_TRY(is_definite(arena, &covariance, &fit->definite));
    fit->f = NAN;
    return isnan(job.roots.values[0]) ? LINREG_OK : lr_test_features(arena, &covariance, &fit->f);
}

linreg_status lr_add_sandwich(lr_arena *arena, const lr_training *training,
                              const struct lr_within *within, linreg_model *model) {
    if (!lr_is_sandwich(model->problem.covariance))
        return LINREG_OK;
    const lr_mark all = lr_arena_mark(arena);
    lr_recipe job;
    LR_TRY(lr_recipe_init(arena, model, model->problem.covariance, &job));
    if (job.kind == LINREG_COVARIANCE_CLUSTER)
        LR_TRY(take_clusters(arena, training, within, model, &job));
    LR_TRY(lr_sandwich_new(model, job.clusters.count > 1 ? 2 : 1));
    model->sandwich->clusters = job.clusters.fewest;
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < model->problem.targets; target++) {
        const lr_sample sample = {
            model,  &training->data, within, &training->controls.run, LINREG_STAGE_REFINE,
            target, .targets = 1};
        LR_TRY(add_target(arena, sample, job, model));
        lr_arena_rewind(arena, mark);
    }
    lr_arena_rewind(arena, all);
    return LINREG_OK;
}

static lr_sandwich *lay_out(lr_layout *room, const linreg_model *model, size_t roots) {
    const size_t size = lr_dimensions(model), targets = model->problem.targets;
    lr_sandwich *sandwich = lr_place(room, 1, sizeof *sandwich);
    lr_sandwich_fit *fits = lr_place(room, targets, sizeof *fits);
    double *values = lr_place(room, targets * roots * size * size, sizeof *values);
    if (sandwich)
        *sandwich = (lr_sandwich){roots, 0, LINREG_NOWHERE, fits, values};
    return sandwich;
}

linreg_status lr_sandwich_new(linreg_model *model, size_t roots) {
    lr_layout room = {NULL, 0};
    (void)lay_out(&room, model, roots);
    char *memory = lr_allocate(room.used, 1);
    if (!memory)
        return LINREG_ERROR_MEMORY;
    model->sandwich = lay_out(&(lr_layout){memset(memory, 0, room.used), 0}, model, roots);
    return LINREG_OK;
}
