#include "io/bytes.h"

#include <inttypes.h>
#include <string.h>

static const unsigned char signature[8] = {0x89, 'L', 'I', 'N', 'R', 'E', 'G', '\n'};

enum {
    NEWEST_VERSION = 3,
    VERSION_AT = 8,
    KIND_AT = 12,
    LENGTH_AT = 16
};

uint32_t lr_checksum(const unsigned char *bytes, size_t length) {
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = (remainder >> 1) ^ ((remainder & 1) * 0xedb88320U);
        table[byte] = remainder;
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < length; i++)
        crc = (crc >> 8) ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}

void lr_put_bytes(lr_writer *out, const void *bytes, size_t length) {
    if (out->bytes)
        memcpy(out->bytes + out->length, bytes, length);
    out->length += length;
}

static void put_integer(lr_writer *out, uint64_t value, size_t width) {
    unsigned char bytes[sizeof value];
    for (size_t i = 0; i < sizeof value; i++)
        bytes[i] = (unsigned char)(value >> 8 * i);
    lr_put_bytes(out, bytes, width);
}

void lr_put_count(lr_writer *out, uint64_t count) {
    put_integer(out, count, LR_FIELD_BYTES);
}

void lr_put_real(lr_writer *out, double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    lr_put_count(out, bits);
}

void lr_put_reals(lr_writer *out, const double *reals, size_t count) {
    for (size_t i = 0; i < count; i++)
        lr_put_real(out, reals[i]);
}

void lr_put_text(lr_writer *out, const char *text) {
    lr_put_bytes(out, text, strlen(text) + 1);
}

linreg_status lr_encode(lr_contents contents, void *bytes, size_t length, size_t *needed) {
    lr_writer counter = {.length = LR_HEADER_BYTES + LR_CHECKSUM_BYTES};
    contents.put(&counter, contents.object);
    if (needed)
        *needed = counter.length;
    if (needed && !bytes && length == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("bytes", bytes, length, counter.length, 1));

    lr_writer out = {.bytes = bytes};
    lr_put_bytes(&out, signature, sizeof signature);
    put_integer(&out, NEWEST_VERSION, KIND_AT - VERSION_AT);
    put_integer(&out, contents.kind, LENGTH_AT - KIND_AT);
    lr_put_count(&out, counter.length);
    contents.put(&out, contents.object);
    put_integer(&out, lr_checksum(bytes, out.length), LR_CHECKSUM_BYTES);
    return LINREG_OK;
}

static uint64_t integer_at(const unsigned char *bytes, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

#define REFUSE(...) LR_FAIL(LINREG_ERROR_BAD_FILE, __VA_ARGS__)

linreg_status lr_check_header(const char *source, const unsigned char *bytes, size_t length,
                              uint64_t *claimed) {
    if (memcmp(bytes, signature, lr_min(length, sizeof signature)) != 0)
        return REFUSE("%s is not a liblinreg file", source);
    if (length < LR_HEADER_BYTES)
        return REFUSE("%s is truncated: it has only %zu bytes", source, length);
    const uint64_t version = integer_at(bytes + VERSION_AT, KIND_AT - VERSION_AT);
    if (version > NEWEST_VERSION)
        return REFUSE("%s is too new: it has format version %" PRIu64
                      ", which needs a newer liblinreg",
                      source, version);
    *claimed = integer_at(bytes + LENGTH_AT, LR_FIELD_BYTES);
    if (version == 0 || *claimed < LR_HEADER_BYTES + LR_CHECKSUM_BYTES)
        return REFUSE("%s is damaged: its header is not valid", source);
    return LINREG_OK;
}

linreg_status lr_check_length(const char *source, size_t length, uint64_t claimed) {
    if (length < claimed)
        return REFUSE("%s is truncated: it has %zu of its %" PRIu64 " bytes", source, length,
                      claimed);
    if (length > claimed)
        return REFUSE("%s is damaged: it goes on past its %" PRIu64 " bytes", source, claimed);
    return LINREG_OK;
}

static const char *kind_name(uint64_t kind) {
    if (kind == LR_FILE_MODEL)
        return "a model";
    return kind == LR_FILE_STREAM ? "a stream" : "something unknown";
}

linreg_status lr_open_envelope(const char *source, const void *bytes, size_t length,
                               lr_file_kind kind, lr_reader *in) {
    LR_REQUIRE(bytes);
    const unsigned char *start = bytes;
    uint64_t claimed;
    LR_TRY(lr_check_header(source, start, length, &claimed));
    LR_TRY(lr_check_length(source, length, claimed));
    const size_t summed = length - LR_CHECKSUM_BYTES;
    if (lr_checksum(start, summed) != integer_at(start + summed, LR_CHECKSUM_BYTES))
        return REFUSE("%s is damaged: its checksum is wrong", source);
    const uint64_t found = integer_at(start + KIND_AT, LENGTH_AT - KIND_AT);
    if (found != kind)
        return REFUSE("%s holds %s, not %s", source, kind_name(found), kind_name(kind));
    *in = (lr_reader){.source = source,
                      .version = integer_at(start + VERSION_AT, KIND_AT - VERSION_AT),
                      .next = start + LR_HEADER_BYTES,
                      .left = summed - LR_HEADER_BYTES};
    return LINREG_OK;
}

void lr_expect(lr_reader *in, const char *field, bool valid) {
    if (!valid && in->status == LINREG_OK)
        in->status = REFUSE("%s is damaged: its %s is not valid", in->source, field);
}

void lr_expect_known(lr_reader *in, const char *field, uint64_t number, bool known) {
    if (!known && in->status == LINREG_OK)
        in->status = REFUSE("%s is too new: it has %s %" PRIu64 ", which needs a newer liblinreg",
                            in->source, field, number);
}

linreg_status lr_expect_bytes(lr_reader *in, uint64_t bytes) {
    if (bytes > in->left && in->status == LINREG_OK)
        in->status = REFUSE("%s is damaged: it holds less than its sizes call for", in->source);
    return in->status;
}

const unsigned char *lr_get_bytes(lr_reader *in, size_t length) {
    if (lr_expect_bytes(in, length) != LINREG_OK)
        return NULL;
    in->left -= length;
    in->next += length;
    return in->next - length;
}

static uint64_t get_bits(lr_reader *in) {
    const unsigned char *bytes = lr_get_bytes(in, LR_FIELD_BYTES);
    return bytes ? integer_at(bytes, LR_FIELD_BYTES) : 0;
}

uint64_t lr_get_count(lr_reader *in, const char *field, uint64_t most) {
    const uint64_t count = get_bits(in);
    lr_expect(in, field, count <= most);
    return count <= most ? count : 0;
}

bool lr_get_flag(lr_reader *in, const char *field) {
    return lr_get_count(in, field, 1) == 1;
}

double lr_get_any_real(lr_reader *in) {
    const uint64_t bits = get_bits(in);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

double lr_get_real(lr_reader *in, const char *field, double least, double most) {
    const double real = lr_get_any_real(in);
    lr_expect(in, field, real >= least && real <= most);
    return real;
}

void lr_get_reals(lr_reader *in, const char *field, double largest, double *reals, size_t count) {
    for (size_t i = 0; i < count; i++)
        reals[i] = lr_get_real(in, field, -largest, largest);
}

const char *lr_get_text(lr_reader *in) {
    const unsigned char *text = lr_get_bytes(in, strnlen((const char *)in->next, in->left) + 1);
    return text ? (const char *)text : "";
}

linreg_status lr_close_envelope(lr_reader *in) {
    lr_expect(in, "length", in->left == 0);
    return in->status;
}
