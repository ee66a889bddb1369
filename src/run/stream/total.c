/* Making a total, copying it, and rounding it. total_add.c adds to it. */
#include "run/stream/total.h"

static void lay_out(lr_layout *room, size_t features, size_t targets, lr_total *total) {
    lr_place(room, 1, sizeof *total);
    total->columns = lr_place(room, features + targets, sizeof(lr_column));
    total->factor = lr_givens_place(room, features, targets);
}

linreg_status lr_total_new(size_t features, size_t targets, lr_total **total) {
    lr_total sizing;
    lr_layout room = {NULL, 0};
    lay_out(&room, features, targets, &sizing);
    *total = lr_allocate(room.used, 1);
    if (!*total)
        return LINREG_ERROR_MEMORY;
    room = (lr_layout){(char *)*total, 0};
    lay_out(&room, features, targets, *total);
    lr_total_clear(*total);
    return LINREG_OK;
}

void lr_total_clear(lr_total *total) {
    *total = (lr_total){.weight_scale = 1, .columns = total->columns, .factor = total->factor};
    for (size_t j = 0; j < total->factor.width; j++)
        total->columns[j] = (lr_column){.scale = 1};
    lr_givens_clear(&total->factor);
}

linreg_status lr_total_copy(const lr_total *from, lr_total **copy) {
    const size_t features = from->factor.features, width = from->factor.width;
    LR_TRY(lr_total_new(features, width - features, copy));
    lr_total made = *from;
    made.columns = memcpy((*copy)->columns, from->columns, width * sizeof(lr_column));
    made.factor = (*copy)->factor;
    lr_givens_copy(&from->factor, &made.factor);
    **copy = made;
    return LINREG_OK;
}

bool lr_total_outweighs(const lr_total *a, const lr_total *b) {
    return b->rows == 0 || a->weight.hi * (b->weight_scale / a->weight_scale) > b->weight.hi;
}

void lr_total_rescale(lr_total *total, size_t j, double scale) {
    lr_column *column = &total->columns[j];
    const double ratio = lr_is_all_zero(column) ? 1 : scale / column->scale;
    *column = (lr_column){scale,
                          lr_dd_scale(column->mean, ratio),
                          0,
                          column->least * ratio,
                          column->most * ratio,
                          column->exact};
    if (ratio != 1)
        lr_givens_scale_column(&total->factor, j, ratio);
}

static void measure_columns(lr_reduction *reduction) {
    const size_t features = reduction->moments.features;
    for (size_t j = 0; j < reduction->factor.cols; j++) {
        const double *column = lr_col(reduction->factor, j);
        const double squares =
            lr_kernels()->dot(column, column, lr_min(j + 1, reduction->factor.rows));
        reduction->moments.columns[j].norm =
            sqrt(squares + (j < features ? 0 : reduction->leftover[j - features]));
    }
}

linreg_status lr_total_round(lr_arena *arena, const lr_total *total, bool square,
                             lr_reduction *reduction) {
    const size_t features = total->factor.features, width = total->factor.width;
    const size_t rows =
        square || total->rows > features ? features : lr_givens_rows_in_use(&total->factor);
    lr_column *columns = lr_take(arena, width, sizeof(lr_column));
    reduction->factor = lr_take_mat(arena, rows, width);
    reduction->leftover = lr_take(arena, width - features, sizeof(double));
    LR_TRY(arena->status);

    reduction->moments = (lr_moments){.features = features,
                                      .targets = width - features,
                                      .rows = total->rows,
                                      .weight_scale = total->weight_scale,
                                      .weight = total->weight.hi,
                                      .log_weights = total->log_weights.hi,
                                      .columns = columns};
    reduction->gram_loss = total->loss;
    memcpy(columns, total->columns, width * sizeof(lr_column));
    lr_givens_round(&total->factor, reduction->factor, reduction->leftover);
    measure_columns(reduction);
    return LINREG_OK;
}
