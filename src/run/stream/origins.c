/* A stream's origins follow its rows. terms/origins.h says what they are for. */
#include "run/fit/origins.h"
#include "run/stream/stream.h"

static double origin_at(const double *origins, size_t column) {
    return origins ? origins[column] : 0;
}

void lr_stream_set_origins(linreg_stream *stream, const double *origins) {
    lr_design *design = &stream->problem.design;
    bool any = false;
    for (size_t j = 0; stream->origins && j < design->columns; j++) {
        stream->origins[j] = origin_at(origins, j);
        any |= stream->origins[j] != 0;
    }
    design->origins = any ? stream->origins : NULL;
}

static bool same_origins(const lr_design *design, const double *origins) {
    bool same = true;
    for (size_t j = 0; (origins || design->origins) && j < design->columns; j++)
        same &= origin_at(design->origins, j) == origin_at(origins, j);
    return same;
}

/* The means transform as a row does, and so do bounds on the cells' sizes, which give the new
   scales. The factor's rows stand for the centred rows, and so transform without the intercept. */
linreg_status lr_round_about(lr_arena *arena, const linreg_stream *stream,
                             const lr_running *summary, const double *origins,
                             lr_reduction *rounded) {
    const lr_design *design = &stream->problem.design;
    const size_t features = design->features;
    const lr_column *old = summary->moments.columns;
    LR_TRY(lr_running_round(arena, summary, false, rounded));
    if (same_origins(design, origins))
        return LINREG_OK;
    double *shifts = lr_take(arena, design->columns, sizeof *shifts);
    lr_dd *terms = lr_take(arena, 1 + features, sizeof *terms);
    lr_dd *sizes = lr_take(arena, 1 + features, sizeof *sizes);
    LR_TRY(arena->status);
    for (size_t j = 0; j < design->columns; j++)
        shifts[j] = origin_at(design->origins, j) - origin_at(origins, j);
    terms[0] = sizes[0] = lr_dd_of(1);
    for (size_t j = 0; j < features; j++) {
        terms[1 + j] = lr_dd_scale(old[j].mean, 1 / old[j].scale);
        sizes[1 + j] = lr_dd_of(fmax(-old[j].least, old[j].most) / old[j].scale);
    }
    lr_shift_terms(design, shifts, 1, terms);
    lr_shift_terms(design, shifts, 0, sizes);
    lr_column *columns = rounded->moments.columns;
    for (size_t j = 0; j < features; j++) {
        const double size = sizes[1 + j].hi, scale = lr_unit_scale(size);
        if (size != fmax(-old[j].least, old[j].most) / old[j].scale)
            columns[j] = (lr_column){scale, lr_dd_scale(terms[1 + j], scale),
                                     .least = -size * scale, .most = size * scale};
    }
    terms[0] = lr_dd_of(0);
    for (size_t i = 0; i < rounded->factor.rows; i++) {
        for (size_t j = 0; j < features; j++)
            terms[1 + j] = lr_dd_of(lr_col(rounded->factor, j)[i] / old[j].scale);
        lr_shift_terms(design, shifts, 1, terms);
        for (size_t j = 0; j < features; j++)
            lr_col(rounded->factor, j)[i] = terms[1 + j].hi * columns[j].scale;
    }
    rounded->gram_loss += 1 + summary->from_file;
    return LINREG_OK;
}

linreg_status lr_gather_about(lr_arena *arena, const linreg_stream *stream, const double *origins,
                              lr_running *summary) {
    lr_reduction rounded;
    LR_TRY(lr_stream_gather(arena, stream, summary));
    LR_TRY(lr_round_about(arena, stream, summary, origins, &rounded));
    lr_running_clear(summary);
    return lr_running_merge(arena, summary, &rounded);
}

/* Locates the columns about their origins, where they are features on their own and have varied. */
static void locate_in_summary(const linreg_stream *stream, lr_location *locations) {
    const lr_design *design = &stream->problem.design;
    const lr_running *summary = &stream->summary;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || variable.coding != LR_POWERS || variable.first > 1 ||
            variable.column >= design->columns)
            continue;
        const lr_column *column = &summary->moments.columns[part.first];
        const double spread = lr_running_spread(summary, part.first);
        if (spread > 0)
            locations[variable.column] =
                (lr_location){column->mean.hi / column->scale, spread / column->scale};
    }
}

/* A column moves if it would want an origin about the one that it has, or if that was chosen from
   too few rows. It goes to where a fit in memory would have it. */
static linreg_status move_if_left_behind(lr_arena *arena, linreg_stream *stream) {
    const lr_design *design = &stream->problem.design;
    lr_location *locations = lr_take_zeros(arena, design->columns, sizeof *locations);
    double *wanted = lr_take(arena, design->columns, 2 * sizeof *wanted);
    LR_TRY(arena->status);
    double *origins = wanted + design->columns;
    locate_in_summary(stream, locations);
    if (!lr_propose_origins(design, locations, wanted) && !design->origins)
        return LINREG_OK;
    for (size_t j = 0; j < design->columns; j++)
        locations[j].centre += locations[j].spread > 0 ? stream->origins[j] : 0;
    lr_propose_origins(design, locations, origins);
    for (size_t j = 0; j < design->columns; j++)
        if (wanted[j] == 0 && !lr_is_too_fine(stream->origins[j], locations[j].spread))
            origins[j] = stream->origins[j];
    lr_drop_origins(design, origins);
    if (same_origins(design, origins))
        return LINREG_OK;
    lr_running moved;
    LR_TRY(lr_gather_about(arena, stream, origins, &moved));
    lr_running_assign(&stream->summary, &moved);
    lr_stream_set_origins(stream, origins);
    return LINREG_OK;
}

linreg_status lr_stream_follow(lr_arena *arena, linreg_stream *stream, lr_dataset *chunk) {
    const lr_design *design = &stream->problem.design;
    if (!stream->origins || stream->pending.rows > 0)
        return LINREG_OK;
    if (stream->counts.rows > 0) {
        LR_TRY(move_if_left_behind(arena, stream));
    } else {
        lr_location *locations;
        LR_TRY(lr_locate_columns(arena, chunk, &locations));
        lr_propose_origins(design, locations, stream->origins);
        lr_drop_origins(design, stream->origins);
        lr_stream_set_origins(stream, stream->origins);
    }
    chunk->design.origins = design->origins;
    return LINREG_OK;
}
