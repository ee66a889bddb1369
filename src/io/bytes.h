/* The fields that saved files are made of, and the envelope around them.
   docs/file-format.md is the specification. */
#ifndef LR_BYTES_H
#define LR_BYTES_H

#include "base/memory.h"

#include <float.h>

typedef enum {
    LR_FILE_MODEL = 1,
    LR_FILE_STREAM = 2
} lr_file_kind;

enum {
    LR_HEADER_BYTES = 24,
    LR_CHECKSUM_BYTES = 4,
    LR_FIELD_BYTES = 8
};

/* The CRC-32 of zlib and PNG. */
uint32_t lr_checksum(const unsigned char *bytes, size_t length);

/* With no bytes, a writer only counts. */
typedef struct {
    unsigned char *bytes;
    size_t length;

} lr_writer;

void lr_put_bytes(lr_writer *out, const void *bytes, size_t length);
void lr_put_count(lr_writer *out, uint64_t count);
void lr_put_real(lr_writer *out, double real);
void lr_put_reals(lr_writer *out, const double *reals, size_t count);
void lr_put_text(lr_writer *out, const char *text);

/* Something to save, and how to write its body. */
typedef struct {
    lr_file_kind kind;
    void (*put)(lr_writer *out, const void *object);
    const void *object;
} lr_contents;

/* Writes a whole file into memory, as linreg_model_to_bytes() describes. */
linreg_status lr_encode(lr_contents contents, void *bytes, size_t length, size_t *needed);

/* A reader of a body. The first failure sticks, and from then on every count is 0 and every text
   empty: get several fields, then LR_TRY(in->status) once. Messages use each field's name. */
typedef struct {
    const char *source; /* what messages call the bytes */
    uint64_t version;
    const unsigned char *next;
    size_t left;
    linreg_status status;
    const unsigned char *sections; /* those after the core, for a reader of that */
    size_t section_bytes;
} lr_reader;

/* Checks as much of a header as `length` bytes hold, and gives the length that it claims. */
linreg_status lr_check_header(const char *source, const unsigned char *bytes, size_t length,
                              uint64_t *claimed);

linreg_status lr_check_length(const char *source, size_t length, uint64_t claimed);

/* Checks a whole file's envelope, and gives a reader that borrows its body. */
linreg_status lr_open_envelope(const char *source, const void *bytes, size_t length,
                               lr_file_kind kind, lr_reader *in);

/* Fails the reader unless `valid`. */
void lr_expect(lr_reader *in, const char *field, bool valid);

/* The same for the number of a method or the like, which a later release may have added. */
void lr_expect_known(lr_reader *in, const char *field, uint64_t number, bool known);

/* Fails unless `bytes` more are there. Call it before allocating by a size from the file. */
linreg_status lr_expect_bytes(lr_reader *in, uint64_t bytes);

const unsigned char *lr_get_bytes(lr_reader *in, size_t length); /* borrowed; or NULL */
uint64_t lr_get_count(lr_reader *in, const char *field, uint64_t most);
bool lr_get_flag(lr_reader *in, const char *field);
double lr_get_any_real(lr_reader *in);
double lr_get_real(lr_reader *in, const char *field, double least, double most);
void lr_get_reals(lr_reader *in, const char *field, double largest, double *reals, size_t count);
const char *lr_get_text(lr_reader *in); /* borrowed from the bytes */

/* The reader's status, which is a failure too if bytes are left over. */
linreg_status lr_close_envelope(lr_reader *in);

#endif
