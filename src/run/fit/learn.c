#include "run/fit/learn.h"

#include "rows/derived.h"
#include "rows/variables.h"
#include "terms/formula.h"

/* The samples take turns in one array, which is given back before the fit. */
typedef struct {
    lr_arena *arena;
    const lr_dataset *data;
    double *values;
} sampling;

static linreg_status take_sample(void *context, size_t column, double **values, size_t *count) {
    sampling *job = context;
    const lr_dataset *data = job->data;
    job->values = job->values ? job->values : lr_take(job->arena, data->rows, sizeof(double));
    LR_TRY(job->arena->status);
    *values = job->values;
    *count = 0;
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, data->rows - first);
        double cells[LR_STEP], weights[LR_STEP];
        lr_read_expression(data, column, first, rows, cells);
        lr_read_weights(data, first, rows, 1, weights);
        for (size_t i = 0; i < rows; i++) {
            if (weights[i] > 0 && isfinite(cells[i]))
                job->values[(*count)++] = cells[i];
            else if (weights[i] > 0 && !(data->design.uses[column] & LR_USE_OPTIONAL))
                LR_TRY(lr_check_derived(data, first + i, column));
        }
        LR_TRY(lr_progress_at(job->arena, 10 * LR_STEP, 0, 1));
    }
    return LINREG_OK;
}

/* One column may wait for another, as in poly(scale(x), 2), so they learn in rounds. An expression
   can tell which rows it lacks only once it is ready. */
linreg_status lr_learn_bases(lr_arena *arena, lr_training *training) {
    lr_design *design = &training->problem.design;
    lr_dataset *data = &training->data;
    LR_ARENA(scratch);
    scratch->run = arena->run;
    const lr_sampler sampler = {take_sample, &(sampling){scratch, data, NULL}};
    design->period = data->design.period;
    for (;;) {
        bool learns = false, recounts = false;
        for (size_t j = design->columns; j < lr_all_columns(design); j++) {
            const unsigned flags = data->design.nodes[lr_derived_of(&data->design, j)->root].flags;
            recounts |= flags & LR_WAITS && flags & (LR_TOLERATES | LR_LAGS);
            learns |= lr_wants_sample(design, j);
        }
        lr_update_design(data, design);
        if (recounts) {
            LR_TRY(lr_count_and_mark_rows(arena, data));
            LR_TRY(lr_require_rows(data));
        }
        if (!learns)
            return LINREG_OK;
        LR_TRY(lr_learn_formula(arena, &sampler, design));
    }
}
