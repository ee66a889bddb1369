/* Looking for the cell that has spoilt a result, in order to name it. */
#include "base/os/text.h"
#include "rows/derived.h"
#include "rows/variables.h"

#include <stdlib.h>

typedef struct {
    const lr_dataset *data;
    size_t row, column;
} cell;

static bool is_arrow(cell at) {
    return lr_view_describe(&at.data->x, at.column).kinds != LR_CELLS_PLAIN;
}

/* Fails with "x[row, column] is VALUE" and the rest. Where the table's columns aren't simply the
   features, it gives the column's name too. */
static linreg_status refuse(linreg_status status, cell at, const char *value, const char *rest) {
    const lr_design *design = &at.data->design;
    size_t source = lr_source_row(&at.data->x, at.row);
    if (at.data->underlying && at.data->x.cols > design->columns)
        source = lr_source_row(&lr_underlying(at.data)->x, source);
    if (design->attributes && (design->table || is_arrow(at)))
        return LR_FAIL_AT(status, source, at.column, "x[%zu, %zu], in \"%.100s\", is %s%s", source,
                          at.column, design->attributes[at.column].name, value, rest);
    return LR_FAIL_AT(status, source, at.column, "x[%zu, %zu] is %s%s", source, at.column, value,
                      rest);
}

static linreg_status refuse_number(linreg_status status, cell at, double value, const char *rest) {
    char text[32];
    lr_format(text, sizeof text, "%.15g", value);
    return refuse(status, at, text, rest);
}

static linreg_status refuse_not_finite(cell at, double value) {
    const bool may_be_null = is_arrow(at);
    return refuse(LINREG_ERROR_NOT_FINITE, at, isnan(value) ? "NaN" : "infinite",
                  isnan(value) && may_be_null ? " or null" : "");
}

static linreg_status refuse_level_number(cell at, double value) {
    const lr_attribute *attribute = &at.data->design.attributes[at.column];
    char rest[300];
    lr_format(rest, sizeof rest, ", but the levels of \"%.200s\" are 0 to %zu", attribute->name,
              attribute->levels - 1);
    return refuse_number(isfinite(value) ? LINREG_ERROR_ARGUMENT : LINREG_ERROR_NOT_FINITE, at,
                         value, rest);
}

linreg_status lr_refuse_level(const lr_dataset *data, size_t row, size_t column) {
    if (column >= data->design.columns)
        return lr_check_derived(data, row, column);
    const cell at = {data, row, column};
    const double value = lr_view_cell(&data->x, row, column);
    if (lr_holds_positions(data, column) && !(isnan(value) && is_arrow(at)))
        return refuse_level_number(at, value);
    lr_ids ids;
    lr_view_ids(&data->x, column, row, 1, &ids);
    if (ids.states[0] == LR_ID_MISSING && ids.is_text)
        return refuse(LINREG_ERROR_NOT_FINITE, at, "null", "");
    if (ids.states[0] == LR_ID_BAD && ids.is_text)
        return refuse(LINREG_ERROR_ARGUMENT, at, "damaged", ": its code or offset is out of range");
    if (!ids.is_text && !isfinite(value))
        return refuse_not_finite(at, value);
    if (ids.states[0] == LR_ID_BAD || (!ids.is_text && lr_lacks_levels(&data->design, column)))
        return refuse_number(LINREG_ERROR_ARGUMENT, at, value,
                             ", but a column's ids must all fit in one type of 64 bits");
    char digits[LR_ID_TEXT], quoted[120];
    lr_text text = ids.is_text ? ids.texts[0] : lr_write_id(ids.keys[0], ids.type, digits);
    if (ids.are_truths)
        text = lr_text_of(value != 0 ? "true" : "false");
    lr_format(quoted, sizeof quoted, "\"%.*s\"", (int)lr_min(text.length, 100), text.bytes);
    return refuse(LINREG_ERROR_ARGUMENT, at, quoted,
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

/* With no y the rows are only predicted, and then the option lets a bad one spoil just itself. */
static bool is_lenient(const lr_dataset *data) {
    return data->design.skip_missing && data->y.kind == LR_VIEW_NONE;
}

/* Says what an operation couldn't do, as in: log(-1), 1/0. */
static void describe_operation(const lr_fault *fault, char *text, size_t size) {
    const lr_operation *operation = fault->node->operation;
    const double *values = fault->operands;
    if (!operation || operation->count == 3)
        lr_format(text, size, "an infinite constant");
    else if (operation->count == 1)
        lr_format(text, size, "%s(%.15g)", operation->name, values[0]);
    else if (operation->name[0] >= 'a')
        lr_format(text, size, "%s(%.15g, %.15g)", operation->name, values[0], values[1]);
    else
        lr_format(text, size, "%.15g %s %.15g", values[0], operation->name, values[1]);
}

static linreg_status refuse_fault(const lr_dataset *data, lr_fault fault) {
    data = lr_underlying(data);

    const cell at = {data, fault.row, fault.column};
    const double value = lr_view_cell(&data->x, at.row, at.column);
    const bool is_level = !(lr_use_of(&data->design, at.column) & LR_USE_NUMBER);
    if (fault.kind == LR_FAULT_LEVEL || (fault.kind == LR_FAULT_MISSING && is_level))
        return lr_refuse_level(data, at.row, at.column);
    if (fault.kind == LR_FAULT_MISSING)
        return refuse_not_finite(at, value);
    const char *name = fault.derived->attribute.name, *outside = fault.derived->basis->outside;
    const lr_operation *operation = fault.node->operation;
    char what[80], rest[300], text[120];
    describe_operation(&fault, what, sizeof what);
    if (fault.kind == LR_FAULT_NO_EARLIER_ROW)
        lr_format(rest, sizeof rest, ", where %.150s has no earlier row", name);
    else if (fault.kind == LR_FAULT_BASIS)
        lr_format(rest, sizeof rest, ", where %.150s %s", name, outside ? outside : "has no value");
    else if (operation && operation->lacks && fault.operands[0] == value)
        lr_format(rest, sizeof rest, ", which has no %s", operation->lacks);
    else
        lr_format(rest, sizeof rest, ", where %.150s needs %s, which has no finite value", name,
                  what);
    uint32_t level;
    char digits[LR_ID_TEXT];
    if (!is_level || !lr_read_levels(data, at.column, at.row, 1, &level))
        return refuse_number(LINREG_ERROR_ARGUMENT, at, value, rest);
    lr_format(text, sizeof text, "\"%.100s\"",
              lr_level_name(&data->design.attributes[at.column], level, digits));
    return refuse(LINREG_ERROR_ARGUMENT, at, text, rest);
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

static linreg_status check_number(cell at, double value, size_t degree) {
    if (!isfinite(value))
        return isnan(value) && is_lenient(at.data) ? LINREG_OK : refuse_not_finite(at, value);
    const double *origins = at.data->design.origins;
    const lr_dd base = lr_two_sum(value, origins ? -origins[at.column] : 0);
    lr_dd power = base;
    for (size_t k = 1; k < degree; k++)
        power = lr_dd_multiply(power, base);
    if (isfinite(power.hi))
        return LINREG_OK;
    char text[32], rest[48];
    lr_format(text, sizeof text, "%g", value);
    lr_format(rest, sizeof rest, ", whose power %zu overflows", degree);
    return refuse(LINREG_ERROR_LIMIT, at, text, rest);
}

static linreg_status check_variable(cell at, lr_variable variable, double value) {
    if (at.column >= at.data->design.columns)
        return is_lenient(at.data) ? LINREG_OK : lr_check_derived(at.data, at.row, at.column);
    if (variable.coding == LR_LEVELS)
        return is_lenient(at.data) || has_level(at) ? LINREG_OK
                                                    : lr_refuse_level(at.data, at.row, at.column);
    return check_number(at, value, variable.first + variable.count - 1);
}

/* A column that is read as it is, and makes no feature. */
static linreg_status check_column(const lr_dataset *data, size_t row, size_t column) {
    return check_variable((cell){data, row, column},
                          (lr_variable){column, LR_POWERS, .first = 1, .count = 1},
                          lr_view_cell(&data->x, row, column));
}

static linreg_status check_part(const lr_dataset *data, size_t row, const lr_design_part *part) {
    double product = 1;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(&data->design, part, v);
        const cell at = {data, row, variable.column};
        const double value = lr_view_cell(&data->x, row, variable.column);
        LR_TRY(check_variable(at, variable, value));
        if (variable.coding == LR_LEVELS)
            continue;
        double base;
        lr_read_numbers(data, variable, row, 1, &base, NULL);
        const size_t highest =
            variable.coding == LR_POWERS ? variable.first + variable.count - 1 : 1;
        product *= pow(fabs(base), (double)(fabs(base) > 1 ? highest : lr_max(variable.first, 1)));
        if (isinf(product) && isfinite(value)) {
            const cell input = {data, row, lr_first_input(&data->design, at.column)};
            return refuse_number(LINREG_ERROR_LIMIT, input,
                                 lr_view_cell(&data->x, row, input.column),
                                 ", whose product with the rest of its term overflows");
        }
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
        LR_TRY(check_variable((cell){data, row, col}, lr_design_expansion(&data->design, col),
                              sums[col]));
        sums[col] = 0;
    }
    return LINREG_OK;
}

static linreg_status check_row(const lr_dataset *data, size_t row, double *sums) {
    const lr_design *design = &data->design;
    if (sums)
        LR_TRY(check_sparse_row(data, row, sums));
    for (lr_design_part part = {0}; !sums && lr_next_part(design, &part);)
        LR_TRY(check_part(data, row, &part));
    for (size_t k = 0; data->y.kind != LR_VIEW_NONE && k < design->absorbed.count; k++)
        if (!has_level((cell){data, row, design->absorbed.columns[k]}))
            return lr_refuse_level(data, row, design->absorbed.columns[k]);
    for (size_t k = 0; data->y.kind != LR_VIEW_NONE && k < design->slopes.count; k++)
        LR_TRY(check_column(data, row, design->slopes.items[k].column));
    if (design->offset)
        LR_TRY(check_column(data, row, design->offset));
    for (size_t k = 0; data->y.kind == LR_VIEW_TARGETS && k < design->left.count; k++)
        LR_TRY(check_column(data, row, design->left.columns[k]));
    for (size_t j = 0; j < data->y.cols; j++)
        LR_TRY(lr_check_finite(&data->y, "y", row, j, lr_view_cell(&data->y, row, j)));
    return LINREG_OK;
}

linreg_status lr_find_bad_cell(const lr_dataset *data) {
    double *sums = NULL;
    if (lr_view_is_sparse(&data->x) && !data->design.table) {
        sums = lr_allocate(data->x.cols, sizeof(double));
        if (!sums)
            return LINREG_ERROR_MEMORY;
        memset(sums, 0, data->x.cols * sizeof(double));
    }
    linreg_status status = LINREG_OK;
    for (size_t i = 0; status == LINREG_OK && i < data->rows; i++)
        if (lr_row_is_present(data, i))
            status = check_row(data, i, sums);
    free(sums);
    return status;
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
