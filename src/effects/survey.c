#include "effects/survey.h"

#include "summary/frame.h"

#include <stdatomic.h>

typedef struct {
    const lr_panel *panel;
    const lr_dataset *data;
    lr_visitor accumulator;
    atomic_bool spoilt;
} survey;

static void survey_block(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    survey *job = context;
    if (!lr_panel_read(job->panel, job->data, block))
        job->spoilt = true;
    job->accumulator.visit(job->accumulator.context, block, ahead, slot);
}

static void collect_survey(void *context, size_t slot) {
    const survey *job = context;
    job->accumulator.collect(job->accumulator.context, slot);
}

linreg_status lr_survey_panel(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                              lr_panel *panel, lr_moments *moments) {
    const size_t width = lr_dataset_width(data), cells = width * width;
    survey job = {panel, data, .spoilt = false};
    lr_sweep sweep;
    lr_frame frame;
    lr_gram gram;
    bool sound;
    LR_TRY(lr_panel_init(arena, data, panel));
    LR_TRY(lr_sweep_init(arena, data, run, run->threads, 4 * data->design.columns + cells / 16,
                         cells, &sweep));
    LR_TRY(lr_guess_frame(arena, data, sweep.blocks, &frame));
    LR_TRY(lr_accumulator_init(arena, data, sweep.slots, &job.accumulator));
    LR_TRY(lr_sweep_run(&sweep, &frame,
                        &(lr_visitor){survey_block, collect_survey, &job, LINREG_STAGE_REDUCE}));
    if (job.spoilt) {
        LR_TRY(lr_find_bad_cell(data));
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "an absorbed column changed while it was read");
    }
    LR_TRY(lr_accumulator_read(arena, &job.accumulator, data, &frame, moments, &gram, &sound));
    moments->log_weights = data->log_weights;
    return sound && moments->rows == data->present ? LINREG_OK
                                                   : lr_measure(arena, data, run, moments, NULL);
}
