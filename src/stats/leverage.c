#include "stats/leverage.h"

#include "stats/points.h"

static linreg_status find_leverages(lr_arena *arena, const linreg_model *model,
                                    const lr_dataset *data, size_t first, size_t count,
                                    double *out) {
    lr_points points;
    LR_TRY(lr_points_init(arena, model, data, count, &points));
    for (size_t done = 0; done < count; done += points.block.count) {
        LR_TRY(lr_points_read_training(&points, data, first + done, first + count));
        for (size_t i = 0; i < points.block.count; i++)
            out[done + i] = lr_point_leverage(&points, i);
    }
    return LINREG_OK;
}

linreg_status lr_leverages(lr_arena *arena, const linreg_model *model, const lr_dataset *data,
                           size_t first, size_t count, double *out) {
    const lr_mark mark = lr_arena_mark(arena);
    const linreg_status status = find_leverages(arena, model, data, first, count, out);
    lr_arena_rewind(arena, mark);
    return status;
}
