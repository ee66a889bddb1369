/* Views one below another. Opening a stack copies its parts, puts each named one's columns in the
   order of the first, and notes the row at which each starts. */
#include "rows/view_kind.h"

#include <string.h>

linreg_matrix linreg_stack(const linreg_matrix *parts, size_t count) {
    lr_both_forms made = {lr_make_composite(LR_VIEW_STACK, parts, count)};
    lr_view *stack = &made.view;
    stack->has_stack = true;
    for (size_t k = 0; parts && count <= LR_MOST_PARTS && k < count; k++) {
        const lr_view part = lr_part_of(stack, k);
        stack->cols = stack->cols == 0 ? part.cols : stack->cols;
        stack->rows =
            lr_min(stack->rows + lr_min(part.rows, LR_MOST_ELEMENTS + 1), LR_MOST_ELEMENTS + 1);
    }
    return made.matrix;
}

static bool has_same_names(const lr_view *a, const lr_view *b) {
    if (a->kind == LR_VIEW_ARROW && b->kind == LR_VIEW_ARROW && a->schema == b->schema)
        return true;
    for (size_t j = 0; j < a->cols; j++) {
        const char *one = lr_view_name(a, j), *other = lr_view_name(b, j);
        if (!one != !other || (one && strcmp(one, other) != 0))
            return false;
    }
    return true;
}

/* Puts a part's columns in the order of `first`, whose `*names` are listed when first needed. */
static linreg_status align(lr_arena *arena, const lr_view *first, const char *name,
                           lr_attribute **names, lr_view *part) {
    if (has_same_names(first, part))
        return LINREG_OK;
    if (!*names) {
        *names = lr_take(arena, first->cols, sizeof **names);
        LR_TRY(arena->status);
        for (size_t j = 0; j < first->cols; j++)
            (*names)[j].name = lr_view_name(first, j);
    }
    return lr_match_names(arena, (lr_attribute_list){*names, first->cols}, name, part);
}

/* Parts with no rows are left out. After the others comes the one that names the columns. */
static linreg_status open_stack(lr_arena *arena, lr_view *stack, const char *name) {
    LR_TRY(lr_check_composite(stack, name));
    lr_both_forms *parts = lr_take(arena, stack->parts + 1, sizeof *parts);
    size_t *starts = lr_take_zeros(arena, stack->parts + 1, sizeof *starts), kept = 0;
    LR_TRY(arena->status);
    lr_view first = {0};
    lr_attribute *names = NULL;
    bool named = false;
    for (size_t k = 0; k < stack->parts; k++) {
        lr_view *part = &parts[kept].view;
        LR_TRY(lr_open_part(arena, stack, k, name, part));
        if (part->kind == LR_VIEW_NONE)
            continue;
        if (part->cols != stack->cols)
            return LR_FAIL(LINREG_ERROR_SHAPE,
                           "part %zu of %s has %zu columns, but the first has %zu", k, name,
                           part->cols, stack->cols);
        if (named)
            LR_TRY(align(arena, &first, name, &names, part));
        else if ((named = lr_view_has_names(part)) || first.kind == LR_VIEW_NONE)
            first = *part;
        starts[kept + 1] = starts[kept] + part->rows;
        kept += part->rows > 0;
        if (starts[kept] > LR_MOST_ELEMENTS)
            return LR_FAIL(LINREG_ERROR_LIMIT, "%s stacks more rows than memory can hold", name);
    }
    if (starts[kept] != lr_source_rows(stack))
        return lr_refuse_changed(name);
    parts[kept].view = first;
    stack->values = parts;
    stack->parts = kept;
    stack->starts = starts;
    return LINREG_OK;
}

/* Rows that follow each other in a list, and lie in one part. */
typedef struct {
    size_t done, count; /* of the list: those before them, and these */
    const lr_view *part;
    lr_row_list rows; /* as the part numbers them */
    size_t listed[LR_STEP];
} stretch;

/* Steps to the next stretch of up to `most` of a list's `total` rows. Start `done` and `count` at
   0. */
static bool next_stretch(const lr_view *stack, lr_row_list from, size_t total, size_t most,
                         stretch *at) {
    at->done += at->count;
    if (at->done == total)
        return false;
    const size_t row = lr_listed_row(from, at->done);
    size_t k = 0;
    for (size_t left = stack->parts; left > 1; left -= left / 2)
        k += stack->starts[k + left / 2] <= row ? left / 2 : 0;
    const size_t start = stack->starts[k], rows = stack->starts[k + 1] - start;
    at->part = &((const lr_both_forms *)stack->values)[k].view;
    at->rows = (lr_row_list){row - start, from.rows ? at->listed : NULL};
    most = lr_min(most, total - at->done);
    at->count = from.rows ? 0 : lr_min(most, start + rows - row);
    for (; from.rows && at->count < most && from.rows[at->done + at->count] - start < rows;
         at->count++)
        at->listed[at->count] = from.rows[at->done + at->count] - start;
    return true;
}

static void read_stack(const lr_view *stack, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to) {
    stretch at;
    for (at.done = at.count = 0; next_stretch(stack, from, to.rows, to.rows, &at);)
        lr_view_read_list(at.part, at.rows, col, scales, shifts,
                          lr_part(to, at.done, 0, at.count, to.cols));
}

static size_t stack_ahead(const lr_view *stack, size_t first, size_t count, size_t col, size_t cols,
                          lr_ahead *links, size_t room) {
    stretch at;
    at.done = at.count = 0;
    if (!next_stretch(stack, (lr_row_list){first, NULL}, count, count, &at))
        return 0;
    return lr_view_columns_ahead(at.part, at.rows.first, at.count, col, cols, links, room);
}

static void mark_stack(const lr_view *stack, lr_row_list from, size_t count, size_t col,
                       size_t cols, uint64_t *marks) {
    enum {
        MOST_ROWS = 2048
    };
    stretch at;
    for (at.done = at.count = 0; next_stretch(stack, from, count, MOST_ROWS, &at);) {
        uint64_t own[MOST_ROWS / 64] = {0};
        lr_view_mark(at.part, at.rows, at.count, col, cols, own);
        for (size_t i = 0; lr_pop_mark(own, at.count, &i);)
            lr_set_mark(marks, at.done + i, true);
    }
}

/* The parts' ids may be of different types, and are then given in one that holds them all. */
static bool stack_ids(const lr_view *stack, lr_row_list from, size_t count, size_t col,
                      lr_ids *ids) {
    stretch at;
    lr_ids own;
    for (at.done = at.count = 0; next_stretch(stack, from, count, count, &at);) {
        const bool is_first = at.done == 0;
        lr_view_listed_ids(at.part, col, at.rows, at.count, is_first ? ids : &own);
        if (is_first)
            continue;
        const lr_id_type wider = lr_wider_id_type(ids->type, own.type);
        if (!ids->is_text && !own.is_text) {
            lr_convert_ids(ids, at.done, wider);
            lr_convert_ids(&own, at.count, wider);
        }
        memcpy(ids->states + at.done, own.states, at.count);
        memcpy(ids->keys + at.done, own.keys, at.count * sizeof *own.keys);
        if (own.is_text)
            memcpy(ids->texts + at.done, own.texts, at.count * sizeof *own.texts);
        ids->is_text |= own.is_text;
        ids->are_truths |= own.are_truths;
        ids->all_good &= own.all_good;
    }
    return true;
}

static lr_view stack_piece(const lr_view *stack, size_t k, size_t *col) {
    (void)col;
    return lr_part_of(stack, k);
}

const lr_view_operations lr_stack_view = {.open = open_stack,
                                          .read = read_stack,
                                          .ahead = stack_ahead,
                                          .piece = stack_piece,
                                          .mark = mark_stack,
                                          .ids = stack_ids};
