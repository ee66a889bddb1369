#include "base/error.h"

#include "base/os/text.h"

static _Thread_local struct {
    char message[512];
    size_t row, column;
} last = {"", LINREG_NOWHERE, LINREG_NOWHERE};

void lr_record_error(size_t row, size_t column, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lr_format_list(last.message, sizeof last.message, format, arguments);
    va_end(arguments);
    last.row = row;
    last.column = column;
}

linreg_status lr_check_output(const char *name, const void *out, size_t length, size_t rows,
                              size_t cols) {
    size_t needed;
    if (!out)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is NULL", name);
    if (__builtin_mul_overflow(rows, cols, &needed))
        return LR_FAIL(LINREG_ERROR_LIMIT, "%s can't hold %zu x %zu values", name, rows, cols);
    if (length < needed)
        return LR_FAIL(LINREG_ERROR_SHAPE, "%s has room for %zu values, but needs %zu", name,
                       length, needed);
    return LINREG_OK;
}

const char *linreg_last_error(void) {
    return last.message;
}

size_t linreg_last_error_row(void) {
    return last.row;
}

size_t linreg_last_error_column(void) {
    return last.column;
}
