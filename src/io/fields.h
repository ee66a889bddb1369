/* The fields that saved files are made of. docs/file-format.md is the specification.

   One function *codes* each part of a file: it writes the fields when saving, and reads and checks
   them when loading, so the two can't disagree. It changes its object only when loading. */
#ifndef LR_FIELDS_H
#define LR_FIELDS_H

#include "base/mat.h"
#include "base/memory.h"

#include <float.h>

enum {
    LR_FIELD_BYTES = 8
};

/* The most rows that a file or a stream counts. */
#define LR_MOST_ROWS ((uint64_t)1 << 62)

/* A load's first failure sticks, and from then on every number is 0 and every text empty. So code
   several fields, and then LR_TRY(file->status) once. Messages use each field's name. */
typedef struct {
    bool loading;
    uint64_t version;
    linreg_status status;

    unsigned char *out; /* a save with none only counts its bytes */
    size_t length;
    size_t section_start; /* where the contents of the section at hand begin, or 0 */

    lr_arena *arena;    /* what is loaded borrows from this, and from the bytes */
    const char *source; /* what messages call the bytes */
    const unsigned char *next, *sections;
    size_t left, section_bytes; /* of this section, and of all that follow the core */
} lr_file;

/* These fail a load. The first is for damage, and the second for a value that a later release may
   have added. The third checks that so many bytes are left: ask it before allocating by a size
   that comes from the file. */
linreg_status lr_expect(lr_file *file, const char *field, bool valid);
linreg_status lr_expect_known(lr_file *file, const char *field, uint64_t number, bool known);
linreg_status lr_expect_bytes(lr_file *file, uint64_t bytes);

/* These return what they were given when saving, and what they read when loading. */
const void *lr_code_bytes(lr_file *file, const void *bytes, size_t length);
uint64_t lr_code_integer(lr_file *file, uint64_t value, size_t bytes);
uint64_t lr_code_count(lr_file *file, const char *field, uint64_t count, uint64_t most);

/* Codes a variable of any type of integer, enum or bool. */
#define LR_CODE(file, field, variable, most)                                                       \
    do {                                                                                           \
        const uint64_t coded = lr_code_count(file, field, (uint64_t)(variable), most);             \
        if ((file)->loading)                                                                       \
            (variable) = (__typeof__(variable))coded;                                              \
    } while (0)

void lr_code_text(lr_file *file, const char **text);

/* Reals within a range; finite ones; and any, NaN too. */
void lr_code_reals(lr_file *file, const char *field, double *reals, size_t count, double least,
                   double most);

static inline void lr_code_finite(lr_file *file, const char *field, double *reals, size_t count) {
    lr_code_reals(file, field, reals, count, -DBL_MAX, DBL_MAX);
}

void lr_code_any(lr_file *file, double *reals, size_t count);

/* A factor's cells on and above its diagonal, and their number if rows <= cols. */
void lr_code_factor(lr_file *file, lr_mat factor, double largest);

static inline uint64_t lr_factor_fields(uint64_t rows, uint64_t cols) {
    return rows * (rows + 1) / 2 + rows * (cols - rows);
}

/* When loading, points to `count` zeroed items, if the file has `bytes` left for each. It returns
   from the calling function on failure. */
#define LR_MAKE_ROOM(file, pointer, count, bytes)                                                  \
    do {                                                                                           \
        LR_TRY(lr_expect_bytes(file, (uint64_t)(count) * (bytes)));                                \
        if ((file)->loading && !((pointer) = (__typeof__(pointer))lr_take_zeros(                   \
                                     (file)->arena, count, sizeof(__typeof__(*(pointer))))))       \
            return LINREG_ERROR_MEMORY;                                                            \
    } while (0)

#endif
