/* Looking for the cell that has left a result with no value, in order to name it. */
#include "base/os/text.h"
#include "rows/derived.h"
#include "rows/variables.h"

#include <float.h>

typedef struct {
    const lr_dataset *data;
    size_t row, column;
} cell;

static bool is_arrow(cell at) {
    return lr_view_describe(&at.data->x, at.column).kinds != LR_CELLS_PLAIN;
}

static double value_at(cell at) {
    return lr_view_cell(&at.data->x, at.row, at.column);
}

/* Fails with "x[row, column] is " and the rest. Where the table's columns aren't simply the
   features, it gives the column's name too. */
__attribute__((format(printf, 3, 4))) static linreg_status refuse(linreg_status status, cell at,
                                                                  const char *format, ...) {
    char rest[500];
    va_list arguments;
    va_start(arguments, format);
    lr_format_list(rest, sizeof rest, format, arguments);
    va_end(arguments);
    const lr_design *design = &at.data->design;
    size_t source = lr_source_row(&at.data->x, at.row);
    if (at.data->underlying && at.data->x.cols > design->columns)
        source = lr_source_row(&lr_underlying(at.data)->x, source);
    if (design->attributes && (design->table || is_arrow(at)))
        return LR_FAIL_AT(status, source, at.column, "x[%zu, %zu], in \"%.100s\", is %s", source,
                          at.column, design->attributes[at.column].name, rest);
    return LR_FAIL_AT(status, source, at.column, "x[%zu, %zu] is %s", source, at.column, rest);
}

static linreg_status refuse_not_finite(cell at) {
    return refuse(LINREG_ERROR_NOT_FINITE, at, "%s",
                  !isnan(value_at(at)) ? "infinite"
                  : is_arrow(at)       ? "NaN or null"
                                       : "NaN");
}

linreg_status lr_refuse_level(const lr_dataset *data, size_t row, size_t column) {
    if (column >= data->design.columns)
        return lr_check_derived(data, row, column);
    const cell at = {data, row, column};
    const double value = value_at(at);
    if (lr_holds_positions(data, column) && !(isnan(value) && is_arrow(at)))
        return refuse(isfinite(value) ? LINREG_ERROR_ARGUMENT : LINREG_ERROR_NOT_FINITE, at,
                      "%.15g, but the levels of \"%.200s\" are 0 to %zu", value,
                      data->design.attributes[column].name,
                      lr_levels_of(&data->design, column) - 1);
    lr_ids ids;
    lr_view_ids(&data->x, column, row, 1, &ids);
    if (ids.is_text && !ids.all_good)
        return ids.states[0] == LR_ID_MISSING
                   ? refuse(LINREG_ERROR_NOT_FINITE, at, "null")
                   : refuse(LINREG_ERROR_ARGUMENT, at,
                            "damaged: its code or offset is out of range");
    if (!ids.is_text && !isfinite(value))
        return refuse_not_finite(at);
    if (!ids.is_text && (!ids.all_good || lr_lacks_levels(&data->design, column)))
        return refuse(LINREG_ERROR_ARGUMENT, at,
                      "%.15g, but a column's ids must all fit in one type of 64 bits", value);
    char digits[LR_ID_TEXT];
    lr_text text = ids.is_text ? ids.texts[0] : lr_write_id(ids.keys[0], ids.type, digits);
    if (ids.are_truths)
        text = lr_text_of(value != 0 ? "true" : "false");
    return refuse(LINREG_ERROR_ARGUMENT, at, "\"%.*s\"%s", (int)lr_min(text.length, 100),
                  text.bytes,
                  memchr(text.bytes, 0, text.length) ? " and a NUL, which no level's name can have"
                                                     : ", which is none of the column's levels");
}

static bool has_level(cell at) {
    uint32_t level;
    return lr_read_levels(at.data, at.column, at.row, 1, &level);
}

/* Whether a cell with no level is missing or infinite, rather than an unknown value. */
static bool is_blank(cell at) {
    lr_ids ids;
    lr_view_ids(&at.data->x, at.column, at.row, 1, &ids);
    return ids.is_text ? ids.states[0] == LR_ID_MISSING
                       : !isfinite(lr_view_cell(&at.data->x, at.row, at.column));
}

/* Rows with no y are only predicted. If missing cells are skipped, a bad one is then just NaN. */
static bool is_lenient(const lr_dataset *data) {
    return data->design.skip_missing && data->y.kind == LR_VIEW_NONE;
}

static linreg_status refuse_fault(const lr_dataset *data, lr_fault fault) {
    const cell at = {lr_underlying(data), fault.row, fault.column};
    const bool is_level = !(lr_use_of(&at.data->design, at.column) & LR_USE_NUMBER);
    if (fault.kind == LR_FAULT_LEVEL || (fault.kind == LR_FAULT_MISSING && is_level))
        return lr_refuse_level(at.data, at.row, at.column);
    if (fault.kind == LR_FAULT_MISSING)
        return refuse_not_finite(at);
    uint32_t level;
    char digits[LR_ID_TEXT], value[120], call[80] = "an infinite constant";
    if (is_level && lr_read_levels(at.data, at.column, at.row, 1, &level))
        lr_format(value, sizeof value, "\"%.100s\"",
                  lr_level_name(&at.data->design.attributes[at.column], level, digits));
    else
        lr_format(value, sizeof value, "%.15g", value_at(at));
    const char *name = fault.derived->attribute.name, *outside = fault.derived->basis->outside;
    if (fault.kind != LR_FAULT_OPERATION)
        return refuse(LINREG_ERROR_ARGUMENT, at, "%s, where %.150s %s", value, name,
                      fault.kind == LR_FAULT_NO_EARLIER_ROW ? "has no earlier row"
                      : outside                             ? outside
                                                            : "has no value");
    const lr_operation *operation = fault.node->operation;
    const double *operands = fault.operands;
    if (operation && operation->lacks && operands[0] == value_at(at))
        return refuse(LINREG_ERROR_ARGUMENT, at, "%s, which has no %s", value, operation->lacks);
    if (operation && operation->count == 1)
        lr_format(call, sizeof call, "%s(%.15g)", operation->name, operands[0]);
    else if (operation && operation->count == 2 && operation->name[0] >= 'a')
        lr_format(call, sizeof call, "%s(%.15g, %.15g)", operation->name, operands[0], operands[1]);
    else if (operation && operation->count == 2)
        lr_format(call, sizeof call, "%.15g %s %.15g", operands[0], operation->name, operands[1]);
    return refuse(LINREG_ERROR_ARGUMENT, at, "%s, where %.150s needs %s, which has no finite value",
                  value, name, call);
}

linreg_status lr_check_derived(const lr_dataset *data, size_t row, size_t column) {
    const lr_fault fault = lr_find_fault(data, row, column);
    return fault.kind == LR_FAULT_NONE ? LINREG_OK : refuse_fault(data, fault);
}

/* A row that is only predicted is NaN, and no mistake, if it lacks a cell or an earlier row, or has
   a level that the fit had no rows of. */
static linreg_status check_predicted(cell at, bool *finite) {
    const lr_fault fault = lr_find_fault(at.data, at.row, at.column);
    *finite &= fault.kind == LR_FAULT_NONE;
    if (fault.kind <= LR_FAULT_MISSING || is_lenient(at.data) ||
        (fault.kind == LR_FAULT_BASIS && !fault.derived->basis->outside))
        return LINREG_OK;
    return refuse_fault(at.data, fault);
}

/* A number, of which the design takes powers up to `degree`; or with a degree of 0, a level. */
static linreg_status check_cell(cell at, size_t degree, double value) {
    const lr_design *design = &at.data->design;
    if (is_lenient(at.data) && (at.column >= design->columns || degree == 0 || isnan(value)))
        return LINREG_OK;
    if (at.column >= design->columns)
        return lr_check_derived(at.data, at.row, at.column);
    if (degree == 0)
        return has_level(at) ? LINREG_OK : lr_refuse_level(at.data, at.row, at.column);
    if (!isfinite(value))
        return refuse_not_finite(at);
    const double base = value - (design->origins ? design->origins[at.column] : 0);
    return degree == 1 || isfinite(pow(base, (double)degree))
               ? LINREG_OK
               : refuse(LINREG_ERROR_LIMIT, at, "%g, whose power %zu overflows", value, degree);
}

/* A column that is read as it is, and makes no feature. */
static linreg_status check_column(const lr_dataset *data, size_t row, size_t column) {
    return check_cell((cell){data, row, column}, 1, lr_view_cell(&data->x, row, column));
}

static linreg_status check_part(const lr_dataset *data, size_t row, const lr_design_part *part) {
    double product = 1, base;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(&data->design, part, v);
        const double value = lr_view_cell(&data->x, row, variable.column);
        LR_TRY(check_cell((cell){data, row, variable.column}, lr_highest_power(variable), value));
        if (variable.coding == LR_LEVELS ||
            (part->order == 1 && variable.column < data->design.columns))
            continue;
        lr_read_numbers(data, variable, row, 1, &base, NULL);
        product *= pow(fabs(base), (double)(fabs(base) > 1 ? lr_highest_power(variable)
                                                           : lr_max(variable.first, 1)));
        const cell input = {data, row, lr_first_input(&data->design, variable.column)};
        if (isinf(product) && isfinite(value))
            return refuse(LINREG_ERROR_LIMIT, input,
                          "%.15g, whose product with the rest of its term overflows",
                          value_at(input));
    }
    return LINREG_OK;
}

/* `sums` is a row of zeros, before and after, in which entries of the same column add up. */
static linreg_status check_sparse_row(const lr_dataset *data, size_t row, double *sums) {
    const lr_view *x = &data->x;
    const size_t source = lr_source_row(x, row);
    const size_t start = lr_row_start(x, source), end = lr_row_start(x, source + 1);
    for (size_t k = start; k < end; k++)
        sums[lr_entry_column(x, k)] += ((const double *)x->values)[k];
    for (size_t k = start; k < end; k++) {
        const size_t col = lr_entry_column(x, k);
        LR_TRY(check_cell((cell){data, row, col},
                          lr_highest_power(lr_design_expansion(&data->design, col)), sums[col]));
        sums[col] = 0;
    }
    return LINREG_OK;
}

static linreg_status check_row(const lr_dataset *data, size_t row, double *sums) {
    const lr_design *design = &data->design;
    const bool has_y = data->y.kind != LR_VIEW_NONE;
    if (sums)
        LR_TRY(check_sparse_row(data, row, sums));
    for (lr_design_part part = {0}; !sums && lr_next_part(design, &part);)
        LR_TRY(check_part(data, row, &part));
    for (size_t k = 0; has_y && k < design->absorbed.count; k++)
        if (!has_level((cell){data, row, design->absorbed.columns[k]}))
            return lr_refuse_level(data, row, design->absorbed.columns[k]);
    for (size_t k = 0; has_y && k < design->slopes.count; k++)
        LR_TRY(check_column(data, row, design->slopes.items[k].column));
    if (design->offset)
        LR_TRY(check_column(data, row, design->offset));
    for (size_t k = 0; data->y.kind == LR_VIEW_TARGETS && k < design->left.count; k++)
        LR_TRY(check_column(data, row, design->left.columns[k]));
    for (size_t j = 0; j < data->y.cols; j++)
        LR_TRY(lr_check_finite(&data->y, "y", row, j, lr_view_cell(&data->y, row, j)));
    return LINREG_OK;
}

static void suspect_large(const lr_view *view, size_t col, size_t first, size_t count, double limit,
                          bool *suspect) {
    double cells[LR_STEP];
    lr_view_read_column(view, col, first, count, cells);
    for (size_t i = 0; i < count; i++)
        suspect[i] |= !(fabs(cells[i]) <= limit);
}

/* Checking a row cell by cell is slow, so whole columns first show which rows are worth it: those
   with no level, or with a number that is NaN or beyond a limit. */
static void find_suspects(const lr_dataset *data, size_t first, size_t count, double limit,
                          bool *suspect) {
    for (size_t j = 0; j < data->x.cols; j++) {
        const unsigned use = lr_use_of(&data->design, j);
        uint32_t levels[LR_STEP];
        if (use & LR_USE_NUMBER)
            suspect_large(&data->x, j, first, count, limit, suspect);
        if (use & (LR_USE_LEVELS | LR_USE_ABSORBED) && lr_levels_of(&data->design, j) > 0 &&
            !lr_read_levels(data, j, first, count, levels))
            for (size_t i = 0; i < count; i++)
                suspect[i] |= levels[i] == LR_NO_LEVEL;
    }
    for (size_t j = 0; j < data->y.cols; j++)
        suspect_large(&data->y, j, first, count, DBL_MAX, suspect);
}

linreg_status lr_find_bad_cell(const lr_dataset *data) {
    LR_ARENA(arena);
    const bool sparse = lr_view_is_sparse(&data->x) && !data->design.table;
    double *sums = sparse ? lr_take_zeros(arena, data->x.cols, sizeof *sums) : NULL;
    LR_TRY(arena->status);
    size_t degree = 1;
    for (lr_design_part part = {0}; lr_next_part(&data->design, &part);)
        degree = lr_max(degree, lr_part_degree(&data->design, &part));
    const double limit = exp2(900 / (double)degree); /* below which no product overflows */
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, data->rows - first);
        bool suspect[LR_STEP] = {false};
        if (!sparse)
            find_suspects(data, first, count, limit, suspect);
        for (size_t i = 0; i < count; i++)
            if ((sparse || suspect[i]) && lr_row_is_present(data, first + i))
                LR_TRY(check_row(data, first + i, sums));
    }
    return LINREG_OK;
}

linreg_status lr_check_row_levels(const lr_dataset *data, size_t row, bool *finite) {
    *finite = true;
    for (lr_design_part part = {0}; lr_next_part(&data->design, &part);) {
        for (size_t v = 0; v < part.order; v++) {
            const lr_variable variable = lr_part_variable(&data->design, &part, v);
            const cell at = {data, row, variable.column};
            if (at.column >= data->design.columns) {
                LR_TRY(check_predicted(at, finite));
            } else if (variable.coding == LR_POWERS) {
                *finite &= part.order == 1 || isfinite(lr_view_cell(&data->x, row, at.column));
            } else if (!has_level(at)) {
                *finite = false;
                if (!is_lenient(data) && !is_blank(at))
                    return lr_refuse_level(data, row, at.column);
            }
        }
    }
    return data->design.offset ? check_predicted((cell){data, row, data->design.offset}, finite)
                               : LINREG_OK;
}
