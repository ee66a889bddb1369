/* Looking for the cell that has spoilt a result, in order to name it. */
#include "base/os/text.h"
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
    const size_t source = lr_source_row(&at.data->x, at.row);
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

static linreg_status check_domain(cell at, lr_coding coding, double value) {
    if ((coding == LR_LOG && value <= 0) || (coding == LR_SQRT && value < 0))
        return refuse_number(LINREG_ERROR_ARGUMENT, at, value,
                             coding == LR_LOG ? ", which has no logarithm"
                                              : ", which has no square root");
    return LINREG_OK;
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
    if (variable.coding == LR_LEVELS)
        return is_lenient(at.data) || has_level(at) ? LINREG_OK
                                                    : lr_refuse_level(at.data, at.row, at.column);
    LR_TRY(check_number(at, value, variable.first + variable.count - 1));
    return is_lenient(at.data) ? LINREG_OK : check_domain(at, variable.coding, value);
}

static linreg_status check_part(const lr_dataset *data, size_t row, const lr_design_part *part) {
    double product = 1;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(&data->design, part, v);
        const cell at = {data, row, variable.column};
        const double value = lr_view_cell(&data->x, row, variable.column);
        LR_TRY(check_variable(at, variable, value));
        if (part->order == 1 || variable.coding == LR_LEVELS)
            continue;
        double base;
        lr_read_numbers(data, variable, row, 1, &base, NULL);
        product *= pow(fabs(base), fabs(base) > 1 ? (double)(variable.first + variable.count - 1)
                                                  : (double)variable.first);
        if (isinf(product))
            return refuse_number(LINREG_ERROR_LIMIT, at, value,
                                 ", whose product with the rest of its term overflows");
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
            double base = 0;
            if (variable.coding != LR_LEVELS)
                lr_read_numbers(data, variable, row, 1, &base, NULL);
            if (variable.coding == LR_LEVELS ? has_level(at) : isfinite(base))
                continue;
            *finite &= part.order == 1 && variable.coding == LR_POWERS;
            if (is_lenient(data) || variable.coding == LR_POWERS || is_blank(at))
                continue;
            LR_TRY(check_variable(at, variable, lr_view_cell(&data->x, row, at.column)));
        }
    }
    return LINREG_OK;
}
