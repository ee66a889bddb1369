/* An expression is evaluated for a strip of rows at a time, by a walk over its nodes. Each
   operand's cells wait in a *register*, on the stack. Infinities and NaNs pass from node to node as
   in R, and the cause of a result that isn't finite is only looked for when somebody asks.

   The file has the evaluation, then the tracing of such a cause, and last the views that give the
   results to whatever reads x and y. */
#include "rows/derived.h"

#include "rows/panel.h"
#include "rows/variables.h"
#include "rows/view_kind.h"

enum {
    REGISTER_CELLS = LR_MOST_REGISTERS * LR_PAD,
    MOST_SHARED = 8
};

typedef struct lr_underlying {
    lr_dataset data;
    bool with_targets;
    double jitter;          /* see lr_jitter() */
    lr_both_forms parts[2]; /* of the wider x */
    size_t stride;          /* of the registers, and so the rows of a strip */
    /* Neighbouring columns of x that expressions read. A strip reads them together, and once. */
    size_t first_shared, shared;
    /* For lags: the panel, and each row's place in it. In its times, a period is `tick`. */
    lr_panel_rows panel;
    const size_t *places;
    uint64_t tick;
} source;

/* The row of the same unit so many periods earlier, or LINREG_NOWHERE. */
static size_t earlier_row(const source *from, size_t row, double periods) {
    const lr_panel_rows *panel = &from->panel;
    const uint32_t unit = from->places ? panel->unit_of[row] : LR_NO_LEVEL;
    if (unit == LR_NO_LEVEL)
        return LINREG_NOWHERE;
    const size_t steps = (size_t)fabs(periods), place = from->places[row];
    const lr_int128 wanted = panel->times[row] - (lr_int128)(int64_t)periods * from->tick;
    /* Without gaps it is that many places away, which is tried first. */
    size_t low = panel->starts[unit], high = panel->starts[unit + 1];
    size_t middle =
        periods >= 0 ? place - lr_min(steps, place - low) : lr_min(place + steps, high - 1);
    for (; low < high; middle = (low + high) / 2) {
        const size_t other = lr_panel_row(panel, middle);
        if (panel->times[other] == wanted)
            return other;
        low = panel->times[other] < wanted ? middle + 1 : low;
        high = panel->times[other] < wanted ? high : middle;
    }
    return LINREG_NOWHERE;
}

typedef struct {
    const source *from;
    lr_row_list rows;
    size_t count;
    size_t *lists; /* the room that is left for lags' rows */
    lr_mat shared; /* it may have no columns */
    double jitter;
} strip;

/* Only plain numbers are jittered. A level would become unknown, and a basis's cells would leave
   the range that it has learnt. */
static bool takes_jitter(const lr_design *design, size_t column) {
    const lr_derived *derived = lr_derived_of(design, column);
    const unsigned use = lr_use_of(design, column);
    return (use & (LR_USE_NUMBER | LR_USE_LEVELS | LR_USE_ABSORBED)) == LR_USE_NUMBER &&
           (!derived || (derived->variable.coding == LR_POWERS && !derived->basis->transform));
}

static const double *jitter(const strip *job, const double *values, double *cells) {
    for (size_t i = 0; i < job->count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        cells[i] = values[i] * (1 + job->jitter * 0x1p-63 * (double)(int64_t)lr_hash(bits));
    }
    return cells;
}

/* Gives a node's values, which are in `cells` or among the shared columns. It may use the
   registers after `cells`. */
static const double *evaluate(const strip *job, size_t index, double *cells);

static const double *evaluate_exactly(const strip *job, size_t index, double *cells) {
    strip exact = *job;
    exact.jitter = 0;
    return evaluate(&exact, index, cells);
}

static const double *evaluate_column(const strip *job, size_t column, double *cells) {
    const lr_dataset *data = &job->from->data;
    const lr_derived *derived = lr_derived_of(&data->design, column);
    const bool jitters = job->jitter > 0 && takes_jitter(&data->design, column);
    const double *values = cells;
    if (derived)
        values =
            (jitters || job->jitter == 0 ? evaluate : evaluate_exactly)(job, derived->root, cells);
    else if (column - job->from->first_shared < job->shared.cols)
        values = lr_col(job->shared, column - job->from->first_shared);
    else
        lr_view_read_list(&data->x, job->rows, column, lr_ones, lr_zeros,
                          lr_mat_of(cells, job->count, 1));
    if (!derived || !derived->basis->transform)
        return jitters && !derived ? jitter(job, values, cells) : values;
    derived->basis->transform(derived, memmove(cells, values, job->count * sizeof *cells),
                              job->count);
    return cells;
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

/* The operand is evaluated at the earlier rows. A row that has none stands in for it, and then gets
   NaN. */
static void evaluate_lag(const strip *job, const lr_node *node, double *cells) {
    for (size_t i = 0; i < job->count; i++) {
        const size_t row = lr_listed_row(job->rows, i),
                     other = earlier_row(job->from, row, node->value);
        job->lists[i] = other == LINREG_NOWHERE ? row : other;
    }
    const strip before = {
        job->from, {0, job->lists}, job->count, .lists = job->lists + job->from->stride};
    evaluate(&before, node->operands[0], cells);
    for (size_t i = 0; node->value != 0 && i < job->count; i++)
        cells[i] = job->lists[i] == lr_listed_row(job->rows, i) ? NAN : cells[i];
}

static const double *evaluate(const strip *job, size_t index, double *cells) {
    const lr_node *node = &job->from->data.design.nodes[index];
    const double *operands[3] = {NULL};
    if (job->jitter > 0 && node->count > 0 && !lr_is_arithmetic(node->operation))
        return jitter(job, evaluate_exactly(job, index, cells), cells);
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
            operands[k] = evaluate(job, node->operands[k], cells + k * job->from->stride);
        lr_operate(node->operation, operands, job->count, cells);
    }
    return cells;
}

/* A derived column is NaN while it waits, and if it isn't in use, since x may lack its columns. */
static const double *evaluate_if_ready(const strip *job, size_t column, double *cells) {
    const lr_design *design = &job->from->data.design;
    if (column < design->columns || (design->uses[column] && !lr_derived_of(design, column)->waits))
        return evaluate_column(job, column, cells);
    lr_kernels()->fill(NAN, cells, job->count);
    return cells;
}

typedef const double *(*evaluator)(const strip *job, size_t index, double *cells);

/* Reads consecutive columns or nodes from the `first`, as a view does. */
static void read_strips(const source *from, evaluator values_of, size_t first, lr_row_list rows,
                        const double *scales, const double *shifts, lr_mat to) {
    _Alignas(64) double cells[REGISTER_CELLS], shared[MOST_SHARED * LR_STEP];
    size_t lists[REGISTER_CELLS / 2];
    for (size_t done = 0; done < to.rows; done += from->stride) {
        const size_t count = lr_min(from->stride, to.rows - done);
        const strip job = {from,
                           lr_rows_after(rows, done),
                           count,
                           lists,
                           {shared, count, to.cols > 1 ? from->shared : 0, LR_STEP},
                           from->jitter};
        lr_view_read_list(&from->data.x, job.rows, from->first_shared, lr_ones, lr_zeros,
                          job.shared);
        for (size_t j = 0; j < to.cols; j++)
            lr_kernels()->copy(values_of(&job, first + j, cells), false, count, scales[j],
                               shifts[j], lr_col(to, j) + done);
    }
}

static void read_one(const source *from, evaluator values_of, size_t index, lr_row_list rows,
                     size_t count, double *to) {
    read_strips(from, values_of, index, rows, lr_ones, lr_zeros, lr_mat_of(to, count, 1));
}

void lr_read_expression(const lr_dataset *data, size_t column, size_t first, size_t count,
                        double *to) {
    read_one(data->underlying, evaluate, lr_derived_of(&data->design, column)->root,
             (lr_row_list){first, NULL}, count, to);
}

/* Faults. */

static double value_of(const source *from, size_t index, size_t row) {
    double value;
    read_one(from, evaluate, index, (lr_row_list){row, NULL}, 1, &value);
    return value;
}

/* Whether a cell of x is missing, rather than infinite or unknown. */
static bool is_missing(const source *from, size_t row, size_t column) {
    uint64_t mark = 0;
    lr_view_mark(&from->data.x, (lr_row_list){row, NULL}, 1, column, 1, &mark);
    return mark != 0;
}

static lr_fault trace_column(const source *from, size_t row, size_t column);

/* Follows a value that isn't finite down to the node where it began. Of several operands' faults,
   the earliest in lr_fault_kind counts. ifelse() follows only the operand that it chose. */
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
    if (!data->underlying) /* the cells are copies, which were checked when made */
        return (lr_fault){.kind = LR_FAULT_NONE};
    double value = 0;
    row = lr_source_row(&data->x, row);
    read_one(data->underlying, evaluate_if_ready, column, (lr_row_list){row, NULL}, 1, &value);
    return isfinite(value) ? (lr_fault){.kind = LR_FAULT_NONE}
                           : trace_column(data->underlying, row, column);
}

const lr_dataset *lr_underlying(const lr_dataset *data) {
    return data->underlying ? &data->underlying->data : data;
}

/* The views. */

/* Marks the rows where a column lacks an earlier row, or is NaN for a cell that may be skipped. */
static void mark_column(const source *from, size_t column, lr_row_list rows, size_t count,
                        uint64_t *marks) {
    const lr_derived *derived = lr_derived_of(&from->data.design, column);
    for (size_t done = 0; done < count; done += LR_STEP) {
        double cells[LR_STEP];
        const size_t some = lr_min(LR_STEP, count - done);
        read_one(from, derived ? evaluate : evaluate_column, derived ? derived->root : column,
                 lr_rows_after(rows, done), some, cells);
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

/* A derived view has the last of the design's columns. */
static size_t first_column(const lr_view *view) {
    return lr_all_columns(&((const source *)view->values)->data.design) - view->cols;
}

/* Most expressions are missing just where a column that they read is, and so are covered by the
   marks of x. Only lags, and those that can do without a cell, are evaluated here. */
static void mark_derived(const lr_view *view, lr_row_list rows, size_t count, size_t col,
                         size_t cols, uint64_t *marks) {
    const source *from = view->values;
    const lr_design *design = &from->data.design;
    const unsigned may_be_missing = design->skip_missing ? LR_TOLERATES | LR_LAGS : LR_LAGS;
    for (size_t column = first_column(view) + col; cols-- > 0; column++) {
        const lr_derived *derived = lr_derived_of(design, column);
        const unsigned flags = derived ? design->nodes[derived->root].flags : LR_TOLERATES,
                       use = lr_use_of(design, column);
        if (flags & may_be_missing && !(flags & LR_WAITS) && use && !(use & LR_USE_OPTIONAL))
            mark_column(from, column, rows, count, marks);
    }
}

void lr_read_computed(const lr_view *view, lr_row_list rows, size_t col, const double *scales,
                      const double *shifts, lr_mat to) {
    const source *from = view->values;
    const lr_design *design = &from->data.design;
    if (view->kind == LR_VIEW_DERIVED) {
        read_strips(from, evaluate_if_ready, first_column(view) + col, rows, scales, shifts, to);
        return;
    }
    for (size_t done = 0; done < to.rows; done += LR_STEP) {
        double offsets[LR_STEP];
        const size_t count = lr_min(LR_STEP, to.rows - done);
        const lr_row_list some = lr_rows_after(rows, done);
        if (design->offset)
            read_one(from, evaluate_if_ready, design->offset, some, count, offsets);
        for (size_t j = 0; j < to.cols; j++) {
            double *cells = lr_col(to, j) + done;
            const size_t column = design->left.count > 0 ? design->left.columns[col + j] : col + j;
            if (design->left.count > 0 && column >= design->columns)
                read_one(from, evaluate_if_ready, column, some, count, cells);
            else
                lr_view_read_list(design->left.count > 0 ? &from->data.x : &from->data.y, some,
                                  column, lr_ones, lr_zeros, lr_mat_of(cells, count, 1));
            if (design->offset)
                lr_cell_kernels()->arithmetic('-', cells, offsets, count, cells);
            lr_kernels()->copy(cells, false, count, scales[j], shifts[j], cells);
        }
    }
}

/* What the left side and the offset read is marked with the rest of x, unless each target has
   its own gaps. */
void lr_mark_computed(const lr_view *view, lr_row_list rows, size_t count, size_t col, size_t cols,
                      uint64_t *marks) {
    const source *from = view->values;
    const lr_column_list left = from->data.design.left;
    if (view->kind == LR_VIEW_DERIVED)
        mark_derived(view, rows, count, col, cols, marks);
    else if (left.count == 0)
        lr_view_mark(&from->data.y, rows, count, col, cols, marks);
    else if (left.count > 1 && from->data.design.own_gaps)
        for (size_t k = col; k < col + cols; k++)
            mark_column(from, left.columns[k], rows, count, marks);
}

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
    lr_periods periods;
    LR_TRY(lr_find_periods(arena, &all, panel, &periods));
    size_t *places = lr_take(arena, all.rows, sizeof *places);
    LR_TRY(arena->status);
    for (size_t place = 0; place < panel->rows; place++)
        places[lr_panel_row(panel, place)] = place;
    from->places = places;
    design->period = design->period ? design->period : periods.step;
    const bool timed = design->period > 0 && panel->time_type.decimals == 0;
    for (size_t row = 0; !timed && row < all.rows; row++)
        panel->times[row] = panel->unit_of[row] == LR_NO_LEVEL ? 0 : lr_period_of(&periods, row);
    from->tick = timed ? design->period : 1;
    return LINREG_OK;
}

/* The shared columns start at the first that a node reads. */
static void plan_strips(source *from) {
    const lr_design *design = &from->data.design;
    size_t registers = 1, first = design->columns, end = 0;
    for (const lr_node *node = design->nodes; node < design->nodes + design->node_count; node++) {
        registers = lr_max(registers, node->registers);
        if (node->kind == LR_NODE_COLUMN && node->column < design->columns) {
            first = lr_min(first, node->column);
            end = lr_max(end, node->column + 1);
        }
    }
    from->stride = lr_min(LR_STEP, REGISTER_CELLS / registers / LR_PAD * LR_PAD);
    from->first_shared = first;
    for (from->shared = 0; from->shared < MOST_SHARED && first < end; first++, from->shared++)
        if ((design->uses[first] & (LR_USE_NUMBER | LR_USE_FIT_ONLY)) != LR_USE_NUMBER)
            break;
}

/* Puts the last `cols` of the design's columns beside x, as `from` gives them. */
static void widen(source *from, size_t cols, lr_view *x) {
    lr_view *added = &from->parts[1].view;
    const size_t rows = x->rows, own = x->cols;
    from->parts[0].view = *x;
    lr_view_start(added, LR_VIEW_DERIVED, from, rows, cols);
    lr_view_start(x, LR_VIEW_JOIN, from->parts, rows, own + cols);
    x->parts = 2;
    x->all_single = false;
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
    from->places = NULL;
    plan_strips(from);
    data->underlying = from;
    if ((with_targets ? design->has_lags : design->predicts_by_lags) && data->rows > 0)
        LR_TRY(order_rows(arena, from, design));
    if (widened)
        widen(from, design->derived_count, &data->x);
    if (with_targets && (design->left.count > 0 || design->offset)) {
        data->targets = design->left.count > 0 ? design->left.count : data->targets;
        data->y = (lr_view){LR_VIEW_TARGETS, from, data->rows, .cols = data->targets};
    }
    return LINREG_OK;
}

/* Each column is picked from x as it was, or from a jittered view of the same rows. */
linreg_status lr_jitter(lr_arena *arena, double size, lr_dataset *data) {
    const lr_view x = data->x;
    source *from = lr_take(arena, 1, sizeof *from);
    size_t *picks = lr_take(arena, x.cols, sizeof *picks);
    LR_TRY(arena->status);
    const bool widened = x.cols > data->design.columns;
    *from = widened ? *data->underlying : (source){*data, .stride = LR_STEP};
    from->jitter = size;
    widen(from, lr_all_columns(&data->design), &data->x);
    from->parts[1].view.depth = widened ? x.depth : 0;
    memcpy(from->parts[1].view.selections, x.selections, sizeof x.selections);
    for (size_t j = 0; j < x.cols; j++)
        picks[j] = takes_jitter(&data->design, j) ? x.cols + j : j;
    data->x.picked[data->x.picks++] = (lr_selection){picks, data->x.cols};
    data->x.cols = x.cols;
    return LINREG_OK;
}

void lr_update_design(lr_dataset *data, const lr_design *design) {
    data->design = *design;
    if (data->underlying)
        data->underlying->data.design = *design;
}
