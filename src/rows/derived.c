/* An expression is evaluated for a strip of rows at a time, by a walk over its nodes. Each
   operand's cells wait in a *register*, on the stack. Infinities and NaNs pass from node to node as
   in R, and the cause of a result that isn't finite is only looked for when somebody asks. */
#include "rows/derived.h"

#include "rows/panel.h"
#include "rows/variables.h"
#include "rows/view_kind.h"

enum {
    REGISTER_CELLS = LR_MOST_REGISTERS * LR_PAD,
    KEPT_COLUMNS = 6
};

typedef struct lr_underlying {
    lr_dataset data;
    bool with_targets;
    double jitter;          /* see lr_jitter(); the view then has the columns of x too */
    lr_both_forms parts[2]; /* of the wider x */
    /* For lags: the panel, each row's place in it, and a clock on which a period is `tick`. */
    lr_panel_rows panel;
    const size_t *places;
    const uint64_t *clock;
    uint64_t tick;
} source;

/* The row of the same unit so many periods earlier, or LINREG_NOWHERE. */
static size_t earlier_row(const source *from, size_t row, double periods) {
    const lr_panel_rows *panel = &from->panel;
    const uint32_t unit = from->places ? panel->unit_of[row] : LR_NO_LEVEL;
    if (unit == LR_NO_LEVEL)
        return LINREG_NOWHERE;
    const size_t steps = (size_t)fabs(periods), place = from->places[row];
    const lr_int128 wanted = from->clock[row] - (lr_int128)(int64_t)periods * from->tick;
    /* Without gaps it is that many places away, which is tried first. */
    size_t low = panel->starts[unit], high = panel->starts[unit + 1];
    size_t middle =
        periods >= 0 ? place - lr_min(steps, place - low) : lr_min(place + steps, high - 1);
    for (; low < high; middle = (low + high) / 2) {
        const size_t other = lr_panel_row(panel, middle);
        if (from->clock[other] == wanted)
            return other;
        low = from->clock[other] < wanted ? middle + 1 : low;
        high = from->clock[other] < wanted ? high : middle;
    }
    return LINREG_NOWHERE;
}

/* The first few columns of x that a strip reads are kept, since expressions share them. */
typedef struct {
    size_t count, columns[KEPT_COLUMNS];
    _Alignas(64) double cells[KEPT_COLUMNS][LR_STEP];
} kept_columns;

/* Some rows, and the room that is left for lags' lists. Registers are `stride` cells apart. */
typedef struct {
    const source *from;
    lr_row_list rows;
    size_t count, stride;
    size_t *lists;
    kept_columns *kept; /* or NULL */
    double jitter;
} strip;

static void read_unscaled(const lr_view *view, lr_row_list rows, size_t column, lr_mat to) {
    lr_view_read_list(view, rows, column, &(double){1}, &(double){0}, to);
}

static lr_row_list rows_after(lr_row_list rows, size_t done) {
    return (lr_row_list){rows.first + done, rows.rows ? rows.rows + done : NULL};
}

/* Gives a node's values, which are in `cells` or among the kept columns. It may use the
   registers after `cells`. */
static const double *evaluate(const strip *job, size_t index, double *cells);

static void jitter(double size, const double *values, size_t count, double *to) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        to[i] = values[i] * (1 + size * 0x1p-63 * (double)(int64_t)lr_hash(bits));
    }
}

/* A basis has learnt where its values lie, so they stay there. */
static const double *evaluate_derived(const strip *job, const lr_derived *derived, double *cells) {
    strip own = *job;
    own.jitter = derived->basis->build ? 0 : job->jitter;
    const double *values = evaluate(&own, derived->root, cells);
    if (!derived->basis->transform)
        return values;
    memmove(cells, values, job->count * sizeof *values);
    derived->basis->transform(derived, cells, job->count);
    return cells;
}

static const double *evaluate_column(const strip *job, size_t column, double *cells) {
    const lr_dataset *data = &job->from->data;
    if (column >= data->design.columns)
        return evaluate_derived(job, lr_derived_of(&data->design, column), cells);
    kept_columns *kept = job->kept;
    double *to = cells;
    for (size_t k = 0; kept && k < kept->count; k++)
        if (kept->columns[k] == column)
            return kept->cells[k];
    if (kept && kept->count < KEPT_COLUMNS) {
        kept->columns[kept->count] = column;
        to = kept->cells[kept->count++];
    }
    read_unscaled(&data->x, job->rows, column, lr_mat_of(to, job->count, 1));
    return to;
}

/* It isn't inlined, so that the recursion's frames stay small. */
__attribute__((noinline)) static void evaluate_levels(const strip *job, size_t column,
                                                      double *cells) {
    lr_dataset data = job->from->data;
    size_t sources[LR_STEP];
    uint32_t levels[LR_STEP];
    uint64_t missing[LR_STEP / 64] = {0};
    if (job->rows.rows)
        data.x = lr_view_select(&data.x, job->rows.rows, job->count, sources);
    const size_t first = job->rows.rows ? 0 : job->rows.first;
    if (!lr_read_levels(&data, column, first, job->count, levels))
        lr_view_mark(&data.x, (lr_row_list){first, NULL}, job->count, column, 1, missing);
    for (size_t i = 0; i < job->count; i++)
        cells[i] = levels[i] != LR_NO_LEVEL        ? (double)levels[i]
                   : missing[i / 64] >> i % 64 & 1 ? NAN
                                                   : LR_UNKNOWN_LEVEL;
}

/* A row that has no earlier one reads itself, and is then blanked. */
static void evaluate_lag(const strip *job, const lr_node *node, double *cells) {
    strip before = *job;
    for (size_t i = 0; i < job->count; i++) {
        const size_t row = lr_listed_row(job->rows, i),
                     other = earlier_row(job->from, row, node->value);
        job->lists[i] = other == LINREG_NOWHERE ? row : other;
    }
    before.rows = (lr_row_list){0, job->lists};
    before.lists += job->stride;
    before.kept = NULL;
    evaluate(&before, node->operands[0], cells);
    for (size_t i = 0; node->value != 0 && i < job->count; i++)
        cells[i] = job->lists[i] == lr_listed_row(job->rows, i) ? NAN : cells[i];
}

static const double *evaluate(const strip *job, size_t index, double *cells) {
    const lr_node *node = &job->from->data.design.nodes[index];
    const double *operands[3] = {NULL};
    if (job->jitter > 0 && node->kind != LR_NODE_CONSTANT && !lr_is_arithmetic(node->operation)) {
        strip exact = *job;
        exact.jitter = 0;
        jitter(job->jitter, evaluate(&exact, index, cells), job->count, cells);
        return cells;
    }
    switch (node->kind) {
    case LR_NODE_CONSTANT:
        lr_kernels()->fill(node->value, cells, job->count);
        break;
    case LR_NODE_COLUMN:
        return evaluate_column(job, node->column, cells);
    case LR_NODE_LEVEL:
        evaluate_levels(job, node->column, cells);
        break;
    case LR_NODE_LAG:
        evaluate_lag(job, node, cells);
        break;
    case LR_NODE_OPERATION:
        for (size_t k = 0; k < node->count; k++)
            operands[k] = evaluate(job, node->operands[k], cells + k * job->stride);
        lr_operate(node->operation, operands, job->count, cells);
    }
    return cells;
}

/* Reads consecutive derived columns, as a view does. One that isn't in use or ready is NaN. */
static void read_columns(const source *from, const lr_derived *columns, lr_row_list rows,
                         const double *scales, const double *shifts, lr_mat to) {
    _Alignas(64) double cells[REGISTER_CELLS];
    size_t lists[REGISTER_CELLS / 2], registers = 1;
    kept_columns kept;
    for (size_t j = 0; j < to.cols; j++)
        registers = lr_max(registers, from->data.design.nodes[columns[j].root].registers);
    const size_t stride = lr_min(LR_STEP, REGISTER_CELLS / registers / LR_PAD * LR_PAD);
    for (size_t done = 0; done < to.rows; done += stride) {
        const strip job = {from,
                           rows_after(rows, done),
                           lr_min(stride, to.rows - done),
                           stride,
                           lists,
                           &kept,
                           from->jitter};
        kept.count = 0;
        for (size_t j = 0; j < to.cols; j++)
            if (columns[j].waits || columns[j].is_unused)
                lr_kernels()->fill(NAN, lr_col(to, j) + done, job.count);
            else
                lr_kernels()->copy(evaluate_derived(&job, &columns[j], cells), false, job.count,
                                   scales[j], shifts[j], lr_col(to, j) + done);
    }
}

static void read_node(const source *from, size_t index, lr_row_list rows, size_t count,
                      double *to) {
    read_columns(from, &(lr_derived){&lr_expression_basis, .root = index}, rows, &(double){1},
                 &(double){0}, lr_mat_of(to, count, 1));
}

static void read_column(const source *from, size_t column, lr_row_list rows, size_t count,
                        double *to) {
    const lr_derived *derived = lr_derived_of(&from->data.design, column);
    if (derived)
        read_columns(from, derived, rows, &(double){1}, &(double){0}, lr_mat_of(to, count, 1));
    else
        read_unscaled(&from->data.x, rows, column, lr_mat_of(to, count, 1));
}

void lr_read_expression(const lr_dataset *data, size_t column, size_t first, size_t count,
                        double *to) {
    read_node(data->underlying, lr_derived_of(&data->design, column)->root,
              (lr_row_list){first, NULL}, count, to);
}

static double value_of(const source *from, size_t index, size_t row) {
    double value;
    read_node(from, index, (lr_row_list){row, NULL}, 1, &value);
    return value;
}

/* Whether a cell of x is missing, rather than infinite or unknown. */
static bool is_missing(const source *from, size_t row, size_t column) {
    uint64_t mark = 0;
    lr_view_mark(&from->data.x, (lr_row_list){row, NULL}, 1, column, 1, &mark);
    return mark != 0;
}

static lr_fault trace_column(const source *from, size_t row, size_t column);

/* Follows a value that isn't finite down to where it began. A missing operand counts first. */
static lr_fault trace(const source *from, const lr_derived *derived, size_t index, size_t row) {
    const lr_design *design = &from->data.design;
    const lr_node *node = &design->nodes[index];
    lr_fault fault = {LR_FAULT_OPERATION, row, lr_node_input(design, index), derived, .node = node};
    if (node->kind == LR_NODE_COLUMN)
        return trace_column(from, row, node->column);
    if (node->kind == LR_NODE_LEVEL) {
        fault.kind = isnan(value_of(from, index, row)) ? LR_FAULT_MISSING : LR_FAULT_LEVEL;
        return fault;
    }
    if (node->kind == LR_NODE_LAG) {
        const size_t other = earlier_row(from, row, node->value);
        fault.kind = LR_FAULT_NO_EARLIER_ROW;
        for (size_t k = LR_UNIT; k <= LR_TIME; k++)
            if (design->index_names[k] && is_missing(from, row, design->index_columns[k]))
                return (lr_fault){LR_FAULT_MISSING, row, .column = design->index_columns[k]};
        return other == LINREG_NOWHERE ? fault : trace(from, derived, node->operands[0], other);
    }
    for (size_t k = 0; k < node->count; k++)
        fault.operands[k] = value_of(from, node->operands[k], row);
    const size_t chosen = isnan(fault.operands[0]) ? 0 : fault.operands[0] != 0 ? 1 : 2;
    lr_fault found = {.kind = LR_FAULT_NONE};
    for (size_t k = 0; k < node->count; k++) {
        if (isfinite(fault.operands[k]) || (node->count == 3 && k != chosen) ||
            design->nodes[node->operands[k]].kind == LR_NODE_CONSTANT)
            continue;
        const lr_fault own = trace(from, derived, node->operands[k], row);
        found = found.kind == LR_FAULT_NONE || own.kind < found.kind ? own : found;
    }
    if (node->count == 2 && fault.operands[1] == 0 &&
        design->nodes[node->operands[1]].kind != LR_NODE_CONSTANT)
        fault.column = lr_node_input(design, node->operands[1]); /* a divisor */
    return found.kind == LR_FAULT_NONE ? fault : found;
}

static lr_fault trace_column(const source *from, size_t row, size_t column) {
    const lr_design *design = &from->data.design;
    const lr_derived *derived = lr_derived_of(design, column);
    if (!derived)
        return (lr_fault){LR_FAULT_MISSING, row, .column = column};
    const double value = value_of(from, derived->root, row);
    if (!isfinite(value))
        return trace(from, derived, derived->root, row);
    return (lr_fault){
        LR_FAULT_BASIS, row, lr_first_input(design, column), derived, &design->nodes[derived->root],
        {value}};
}

lr_fault lr_find_fault(const lr_dataset *data, size_t row, size_t column) {
    if (!data->underlying) /* the cells are copies, which were checked as they were made */
        return (lr_fault){.kind = LR_FAULT_NONE};
    double value;
    row = lr_source_row(&data->x, row);
    read_column(data->underlying, column, (lr_row_list){row, NULL}, 1, &value);
    return isfinite(value) ? (lr_fault){.kind = LR_FAULT_NONE}
                           : trace_column(data->underlying, row, column);
}

const lr_dataset *lr_underlying(const lr_dataset *data) {
    return data->underlying ? &data->underlying->data : data;
}

/* Marks the rows where a column lacks an earlier row, or is NaN for a cell that may be skipped. */
static void mark_column(const source *from, size_t column, lr_row_list rows, size_t count,
                        uint64_t *marks) {
    const lr_derived *derived = lr_derived_of(&from->data.design, column);
    for (size_t done = 0; done < count; done += LR_STEP) {
        double cells[LR_STEP];
        const size_t some = lr_min(LR_STEP, count - done);
        if (derived)
            read_node(from, derived->root, rows_after(rows, done), some, cells);
        else
            read_column(from, column, rows_after(rows, done), some, cells);
        for (size_t i = 0; i < some; i++) {
            if (!isnan(cells[i]))
                continue;
            const lr_fault fault = trace_column(from, lr_listed_row(rows, done + i), column);
            lr_set_mark(marks, done + i,
                        fault.kind == LR_FAULT_NO_EARLIER_ROW ||
                            (fault.kind == LR_FAULT_MISSING && from->data.design.skip_missing &&
                             is_missing(from, fault.row, fault.column)));
        }
    }
}

/* How many of a view's columns from `*col` are those of x. It leaves the first derived one's. */
static size_t count_given(const lr_view *view, size_t *col, size_t cols) {
    const source *from = view->values;
    const size_t columns = from->jitter > 0 ? from->data.design.columns : 0;
    const size_t given = lr_min(cols, columns - lr_min(*col, columns));
    *col = lr_max(*col, columns) - columns;
    return given;
}

static void read_derived(const lr_view *view, lr_row_list rows, size_t col, const double *scales,
                         const double *shifts, lr_mat to) {
    const source *from = view->values;
    const size_t first = col, given = count_given(view, &col, to.cols);
    for (size_t j = 0; j < given; j++) {
        double *cells = lr_col(to, j);
        read_unscaled(&from->data.x, rows, first + j, lr_cols(to, j, 1));
        if (!lr_holds_positions(&from->data, first + j))
            jitter(from->jitter, cells, to.rows, cells);
        lr_kernels()->copy(cells, false, to.rows, scales[j], shifts[j], cells);
    }
    if (given < to.cols)
        read_columns(from, from->data.design.derived + col, rows, scales + given, shifts + given,
                     lr_cols(to, given, to.cols - given));
}

/* Any other expression is missing just where a column that it reads is, and those are marked. */
static void mark_derived(const lr_view *view, lr_row_list rows, size_t count, size_t col,
                         size_t cols, uint64_t *marks) {
    const source *from = view->values;
    const lr_design *design = &from->data.design;
    const size_t first = col, given = count_given(view, &col, cols);
    lr_view_mark(&from->data.x, rows, count, first, given, marks);
    cols -= given;
    const unsigned may_be_missing = design->skip_missing ? LR_TOLERATES | LR_LAGS : LR_LAGS;
    for (size_t column = design->columns + col; column < design->columns + col + cols; column++) {
        const unsigned flags = design->nodes[lr_derived_of(design, column)->root].flags;
        if (flags & may_be_missing && !(flags & LR_WAITS) && design->uses[column] &&
            !(design->uses[column] & LR_USE_OPTIONAL))
            mark_column(from, column, rows, count, marks);
    }
}

const lr_view_operations lr_derived_view = {.read = read_derived, .mark = mark_derived};

static void read_targets(const lr_view *view, lr_row_list rows, size_t col, const double *scales,
                         const double *shifts, lr_mat to) {
    const source *from = view->values;
    const lr_design *design = &from->data.design;
    for (size_t j = 0; j < to.cols; j++)
        if (design->left.count > 0)
            read_column(from, design->left.columns[col + j], rows, to.rows, lr_col(to, j));
        else
            read_unscaled(&from->data.y, rows, col + j, lr_cols(to, j, 1));
    for (size_t done = 0; design->offset && done < to.rows; done += LR_STEP) {
        double offsets[LR_STEP];
        const size_t count = lr_min(LR_STEP, to.rows - done);
        read_column(from, design->offset, rows_after(rows, done), count, offsets);
        for (size_t j = 0; j < to.cols; j++)
            for (size_t i = 0; i < count; i++)
                lr_col(to, j)[done + i] -= offsets[i];
    }
    for (size_t j = 0; j < to.cols; j++)
        lr_kernels()->copy(lr_col(to, j), false, to.rows, scales[j], shifts[j], lr_col(to, j));
}

/* What the left side and the offset read is marked with the rest of x, unless each target has
   its own gaps. */
static void mark_targets(const lr_view *view, lr_row_list rows, size_t count, size_t col,
                         size_t cols, uint64_t *marks) {
    const source *from = view->values;
    const lr_column_list left = from->data.design.left;
    if (left.count == 0)
        lr_view_mark(&from->data.y, rows, count, col, cols, marks);
    for (size_t k = col; left.count > 1 && from->data.design.own_gaps && k < col + cols; k++)
        mark_column(from, left.columns[k], rows, count, marks);
}

const lr_view_operations lr_targets_view = {.read = read_targets, .mark = mark_targets};

bool lr_add_offset(const lr_dataset *data, size_t first, size_t count, size_t width, double *out) {
    bool finite = true;
    for (size_t done = 0; data->design.offset && !data->underlying->with_targets && done < count;
         done += LR_STEP) {
        double offsets[LR_STEP];
        const size_t rows = lr_min(LR_STEP, count - done);
        lr_view_read_column(&data->x, data->design.offset, first + done, rows, offsets);
        for (size_t i = 0; i < rows; i++) {
            finite &= isfinite(offsets[i]) != 0;
            for (size_t k = 0; k < width; k++)
                out[(done + i) * width + k] += isfinite(offsets[i]) ? offsets[i] : NAN;
        }
    }
    return finite;
}

/* Sorts every row that has a unit and a time, since an absent row may be another's earlier one. A
   unit need not be one that the fit knew. Whole-numbered times keep the fit's period, which other
   rows may not show. */
static linreg_status order_rows(lr_arena *arena, source *from, lr_design *design) {
    lr_dataset all = from->data;
    lr_view_clear(&all.weights);
    all.has_absent_rows = false;
    all.skipped = 0;
    all.present = all.rows;
    all.design.skip_missing = true;
    if (design->attributes) {
        lr_attribute *attributes = lr_take_zeros(arena, design->columns, sizeof *attributes);
        LR_TRY(arena->status);
        for (size_t j = 0; j < design->columns; j++)
            attributes[j] = lr_holds_positions(&all, j)
                                ? design->attributes[j]
                                : (lr_attribute){.name = design->attributes[j].name};
        all.design.attributes = attributes;
    }
    lr_panel_rows *panel = &from->panel;
    LR_TRY(lr_sort_panel(arena, &all, true, panel));
    LR_TRY(lr_check_panel_ties(&all, panel));
    LR_TRY(lr_find_periods(arena, &all, panel));
    size_t *places = lr_take(arena, all.rows, sizeof *places);
    LR_TRY(arena->status);
    for (size_t place = 0; place < panel->rows; place++)
        places[lr_panel_row(panel, place)] = place;
    from->places = places;
    design->period = design->period ? design->period : panel->step;
    const bool timed = design->period > 0 && panel->time_type.decimals == 0;
    from->clock = timed ? panel->times : panel->periods;
    from->tick = timed ? design->period : 1;
    return LINREG_OK;
}

static lr_view view_of(const source *from, lr_view_kind kind, size_t cols) {
    return (lr_view){kind, from, from->data.rows, .cols = cols};
}

linreg_status lr_derive_columns(lr_arena *arena, bool with_targets, lr_dataset *data) {
    lr_design *design = &data->design;
    bool widened = false;
    data->underlying = NULL;
    for (size_t j = design->columns; j < lr_all_columns(design); j++)
        widened |= design->uses[j] != 0;
    if (!widened && !(with_targets && design->left.count > 0))
        return LINREG_OK;
    source *from = lr_take(arena, 1, sizeof *from);
    LR_TRY(arena->status);
    from->data = *data;
    from->with_targets = with_targets;
    from->jitter = 0;
    data->underlying = from;
    if ((with_targets ? design->has_lags : design->predicts_by_lags) && data->rows > 0)
        LR_TRY(order_rows(arena, from, design));
    if (widened) {
        from->parts[0].view = data->x;
        from->parts[1].view = view_of(from, LR_VIEW_DERIVED, design->derived_count);
        data->x =
            (lr_view){LR_VIEW_JOIN, from->parts, data->rows, lr_all_columns(design), .parts = 2};
    }
    if (with_targets && (design->left.count > 0 || design->offset)) {
        data->targets = design->left.count > 0 ? design->left.count : data->targets;
        data->y = view_of(from, LR_VIEW_TARGETS, data->targets);
    }
    return LINREG_OK;
}

linreg_status lr_jitter(lr_arena *arena, double size, lr_dataset *data) {
    source *from = lr_take(arena, 1, sizeof *from);
    LR_TRY(arena->status);
    if (data->x.cols > data->design.columns) {
        *from = *data->underlying; /* and x keeps any selection of its rows */
    } else {
        *from = (source){.data = *data};
        data->x = view_of(from, LR_VIEW_DERIVED, data->x.cols);
    }
    from->jitter = size;
    data->x.kind = LR_VIEW_DERIVED;
    data->x.values = from;
    return LINREG_OK;
}

void lr_update_design(lr_dataset *data, const lr_design *design) {
    data->design = *design;
    if (data->underlying)
        data->underlying->data.design = *design;
}
