#include "io/decay_section.h"

#include "model/model.h"

static bool has_decayed(const void *model) {
    return ((const linreg_model *)model)->effective_rows > 0;
}

static void put(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    lr_put_real(out, model->effective_rows);
    lr_put_real(out, model->residual_df);
}

static linreg_status get(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    linreg_model *model = object;
    model->effective_rows = lr_get_real(in, "effective number of rows", 1, (double)model->rows);
    model->residual_df =
        lr_get_real(in, "residual degrees of freedom", -(double)model->rank, model->effective_rows);
    return in->status;
}

const lr_section lr_decay_section = {"FADE", true, has_decayed, put, get};
