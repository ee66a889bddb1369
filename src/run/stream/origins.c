#include "rows/locations.h"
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

/* Moves the moments to new origins. The means transform as a row does, and so do bounds on the
   cells' sizes, which give the new scales. */
static void move_moments(const lr_design *design, const double *shifts, lr_dd *terms,
                         lr_moments *moments) {
    lr_dd *sizes = terms + 1 + design->features, *before = sizes + 1 + design->features;
    terms[0] = sizes[0] = lr_dd_of(1);
    for (size_t j = 0; j < design->features; j++) {
        const lr_column *column = &moments->columns[j];
        terms[1 + j] = lr_dd_scale(column->mean, 1 / column->scale);
        sizes[1 + j] = before[j] = lr_dd_of(fmax(-column->least, column->most) / column->scale);
    }
    lr_shift_terms(design, shifts, 1, terms);
    lr_shift_terms(design, shifts, 0, sizes);
    for (size_t j = 0; j < design->features; j++) {
        const double size = sizes[1 + j].hi, scale = lr_unit_scale(size);
        if (size != before[j].hi)
            moments->columns[j] = (lr_column){scale, lr_dd_scale(terms[1 + j], scale),
                                              .least = -size * scale, .most = size * scale};
    }
}

/* The factor's rows stand for the centred rows, so they transform in the same way, and are then
   added afresh. */
linreg_status lr_move_total(lr_arena *arena, const lr_design *design, const double *origins,
                            lr_total *total) {
    const size_t features = design->features, width = total->factor.width;
    bool differ = false;
    for (size_t j = 0; (origins || design->origins) && j < design->columns; j++)
        differ |= origin_at(design->origins, j) != origin_at(origins, j);
    if (!differ || total->moments.rows == 0)
        return LINREG_OK;
    lr_reduction old;
    double *shifts = lr_take(arena, design->columns, sizeof *shifts);
    lr_dd *terms = lr_take(arena, 1 + features, 3 * sizeof *terms);
    const lr_mat row = lr_take_mat(arena, total->factor.padded, 1);
    LR_TRY(lr_total_round(arena, total, false, &old));
    for (size_t j = 0; j < design->columns; j++)
        shifts[j] = origin_at(design->origins, j) - origin_at(origins, j);
    move_moments(design, shifts, terms, &total->moments);
    lr_total_count_file(total);
    total->loss++;
    lr_givens_clear(&total->factor);
    for (size_t j = features; j < width; j++)
        total->factor.leftover[j - features] = lr_dd_of(old.leftover[j - features]);
    terms[0] = lr_dd_of(0);
    for (size_t i = 0; i < old.factor.rows; i++) {
        lr_mat_clear(row);
        for (size_t j = 0; j < features; j++)
            terms[1 + j] = lr_dd_of(lr_col(old.factor, j)[i] / old.moments.columns[j].scale);
        lr_shift_terms(design, shifts, 1, terms);
        for (size_t j = 0; j < width; j++)
            row.values[j] = j < features ? terms[1 + j].hi * total->moments.columns[j].scale
                                         : lr_col(old.factor, j)[i];
        lr_givens_add(&total->factor, row);
    }
    return LINREG_OK;
}

/* Locates the columns about their origins, where they are features on their own and have varied. */
static void locate_in_total(const linreg_stream *stream, lr_location *locations) {
    const lr_design *design = &stream->problem.design;
    const lr_total *total = &stream->total;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || variable.coding != LR_POWERS || variable.first > 1 ||
            variable.column >= design->columns)
            continue;
        const lr_column *column = &total->moments.columns[part.first];
        const double spread =
            lr_givens_column_length(&total->factor, part.first) / sqrt(total->moments.weight);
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
    locate_in_total(stream, locations);
    if (!lr_propose_origins(design, locations, wanted) && !design->origins)
        return LINREG_OK;
    for (size_t j = 0; j < design->columns; j++)
        locations[j].centre += locations[j].spread > 0 ? stream->origins[j] : 0;
    lr_propose_origins(design, locations, origins);
    for (size_t j = 0; j < design->columns; j++)
        if (wanted[j] == 0 && !lr_is_too_fine(stream->origins[j], locations[j].spread))
            origins[j] = stream->origins[j];
    lr_drop_origins(design, origins);
    LR_TRY(lr_move_total(arena, design, origins, &stream->total));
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
