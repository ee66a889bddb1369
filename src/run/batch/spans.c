#include "run/batch/spans.h"

linreg_status lr_open_fit_numbers(const linreg_matrix *matrix, const char *name, size_t rows,
                                  lr_view *view) {
    LR_TRY(lr_view_open(matrix, name, view));
    if (view->rows != rows || view->cols != 1)
        return LR_FAIL(LINREG_ERROR_SHAPE, "%s is %zu x %zu, but must be one column of %zu rows",
                       name, view->rows, view->cols, rows);
    return LINREG_OK;
}

linreg_status lr_refuse_fit_number(const lr_view *view, const char *name, size_t row,
                                   size_t count) {
    const double value = lr_view_cell(view, row, 0);
    LR_TRY(lr_check_finite(view, name, row, 0, value));
    const size_t source = lr_source_row(view, row);
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, source, 0,
                      "%s[%zu, 0] is %.15g, but must be a whole number from 0 to %zu", name, source,
                      value, count - 1);
}

static linreg_status check_windows(const lr_spans *spans, size_t rows) {
    const size_t *starts = spans->starts, *ends = spans->ends;
    LR_REQUIRE(starts);
    LR_REQUIRE(ends);
    for (size_t k = 0; k < spans->count; k++) {
        if (starts[k] > ends[k] || ends[k] > rows)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "window %zu is from row %zu up to %zu, which is no span of the %zu rows",
                           k, starts[k], ends[k], rows);
        if (k > 0 && (starts[k] < starts[k - 1] || ends[k] < ends[k - 1]))
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "window %zu %s before window %zu does, but neither list may fall", k,
                           starts[k] < starts[k - 1] ? "starts" : "ends", k - 1);
    }
    return LINREG_OK;
}

/* Lists the rows that are present, and counts them. */
static size_t list_present(const lr_dataset *data, size_t *order) {
    double weights[LR_STEP];
    size_t places = 0;
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, data->rows - first);
        lr_read_weights(data, first, rows, 1, weights);
        for (size_t i = 0; i < rows; i++)
            if (weights[i] > 0)
                order[places++] = first + i;
    }
    return places;
}

/* For each of a list of rows that never falls, the first place at or after it. */
static void find_places(const size_t *order, size_t length, const size_t *rows, size_t count,
                        size_t *places) {
    for (size_t k = 0, place = 0; k < count; k++) {
        while (place < length && order[place] < rows[k])
            place++;
        places[k] = place;
    }
}

linreg_status lr_spans_of_windows(lr_arena *arena, const lr_dataset *data, const size_t *starts,
                                  const size_t *ends, size_t count, lr_spans *spans) {
    *spans = (lr_spans){count, starts, ends, NULL};
    LR_TRY(check_windows(spans, data->rows));
    if (!data->has_absent_rows)
        return LINREG_OK;
    size_t *order = lr_take(arena, data->rows, sizeof(size_t));
    size_t *places = lr_take(arena, count, 2 * sizeof(size_t));
    LR_TRY(arena->status);
    const size_t length = list_present(data, order);
    find_places(order, length, starts, count, places);
    find_places(order, length, ends, count, places + count);
    *spans = (lr_spans){count, places, places + count, order};
    return LINREG_OK;
}

linreg_status lr_span_reader_init(lr_arena *arena, const lr_dataset *data, const lr_spans *spans,
                                  size_t capacity, lr_span_reader *reader) {
    reader->data = data;
    reader->order = spans->order;
    reader->frame = lr_take_frame(arena, lr_dataset_width(data));
    reader->frame.weight_scale = data->weight_scale;
    reader->room = lr_take(arena, capacity, lr_selection_room(data) * sizeof(size_t));
    return lr_block_init(arena, data, capacity, &reader->block);
}

bool lr_read_span(lr_span_reader *reader, size_t first, size_t count) {
    if (!reader->order)
        return lr_block_read(&reader->block, reader->data, &reader->frame, first, count);
    const lr_dataset rows =
        lr_dataset_rows(reader->data, reader->order + first, count, reader->room);
    return lr_block_read(&reader->block, &rows, &reader->frame, 0, count);
}
