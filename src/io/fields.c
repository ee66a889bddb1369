#include "io/fields.h"

#include <inttypes.h>
#include <string.h>

static bool is_first_failure(const lr_file *file, bool valid) {
    return !valid && file->loading && file->status == LINREG_OK;
}

linreg_status lr_expect(lr_file *file, const char *field, bool valid) {
    if (is_first_failure(file, valid))
        file->status = LR_FAIL(LINREG_ERROR_BAD_FILE, "%s is damaged: its %s is not valid",
                               file->source, field);
    return file->status;
}

linreg_status lr_expect_known(lr_file *file, const char *field, uint64_t number, bool known) {
    if (is_first_failure(file, known))
        file->status =
            LR_FAIL(LINREG_ERROR_BAD_FILE,
                    "%s is too new: it has %s %" PRIu64 ", which needs a newer liblinreg",
                    file->source, field, number);
    return file->status;
}

linreg_status lr_expect_bytes(lr_file *file, uint64_t bytes) {
    if (is_first_failure(file, bytes <= file->left))
        file->status =
            LR_FAIL(LINREG_ERROR_BAD_FILE, "%s is damaged: it holds less than its sizes call for",
                    file->source);
    return file->status;
}

const void *lr_code_bytes(lr_file *file, const void *bytes, size_t length) {
    if (!file->loading) {
        if (file->out)
            memcpy(file->out + file->length, bytes, length);
        file->length += length;
        return bytes;
    }
    if (lr_expect_bytes(file, length) != LINREG_OK)
        return NULL;
    file->left -= length;
    file->next += length;
    return file->next - length;
}

uint64_t lr_code_integer(lr_file *file, uint64_t value, size_t bytes) {
    unsigned char own[sizeof value];
    for (size_t i = 0; i < sizeof value; i++)
        own[i] = (unsigned char)(value >> 8 * i);
    const unsigned char *coded = lr_code_bytes(file, own, bytes);
    value = 0;
    for (size_t i = 0; coded && i < bytes; i++)
        value |= (uint64_t)coded[i] << 8 * i;
    return value;
}

uint64_t lr_code_count(lr_file *file, const char *field, uint64_t count, uint64_t most) {
    count = lr_code_integer(file, count, LR_FIELD_BYTES);
    return lr_expect(file, field, count <= most) == LINREG_OK ? count : 0;
}

void lr_code_text(lr_file *file, const char **text) {
    const size_t length =
        file->loading ? strnlen((const char *)file->next, file->left) : strlen(*text);
    const char *coded = lr_code_bytes(file, *text, length + 1);
    if (file->loading)
        *text = coded ? coded : "";
}

void lr_code_any(lr_file *file, double *reals, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (!file->loading)
            memcpy(&bits, &reals[i], sizeof bits);
        bits = lr_code_integer(file, bits, LR_FIELD_BYTES);
        if (file->loading)
            memcpy(&reals[i], &bits, sizeof bits);
    }
}

void lr_code_reals(lr_file *file, const char *field, double *reals, size_t count, double least,
                   double most) {
    lr_code_any(file, reals, count);
    for (size_t i = 0; file->loading && i < count; i++)
        lr_expect(file, field, reals[i] >= least && reals[i] <= most);
}

void lr_code_factor(lr_file *file, lr_mat factor, double largest) {
    for (size_t j = 0; factor.rows > 0 && j < factor.cols; j++)
        lr_code_reals(file, "factor", lr_col(factor, j), lr_min(j + 1, factor.rows), -largest,
                      largest);
}
