/* Failing with a message, and passing a failure up. */
#ifndef LR_ERROR_H
#define LR_ERROR_H

#include "base/os/floats.h"

#include <linreg/status.h>

/* Records this thread's last failure. The caller never sees one that a worker records. */
void lr_record_error(size_t row, size_t column, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* `return LR_FAIL(status, "format", ...)`. A message starts in lower case and has no full stop. */
#define LR_FAIL(status, ...) LR_FAIL_AT(status, LINREG_NOWHERE, LINREG_NOWHERE, __VA_ARGS__)
#define LR_FAIL_AT(status, row, column, ...) (lr_record_error(row, column, __VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. */
#define LR_TRY(call)                                                                               \
    do {                                                                                           \
        const linreg_status tried = (call);                                                        \
        if (tried != LINREG_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

/* Returns from the calling function if an argument is NULL. */
#define LR_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if ((pointer) == NULL)                                                                     \
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is NULL", #pointer);                         \
    } while (0)

/* Checks that the caller's array `out`, called `name` in messages, holds rows x cols values. */
linreg_status lr_check_output(const char *name, const void *out, size_t length, size_t rows,
                              size_t cols);

#endif
