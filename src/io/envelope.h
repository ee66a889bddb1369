/* A whole file: a header, tagged sections and a checksum. The first section, CORE, has what every
   model or stream has, and was the whole body in version 1. */
#ifndef LR_ENVELOPE_H
#define LR_ENVELOPE_H

#include "io/fields.h"

typedef enum {
    LR_FILE_MODEL = 1,
    LR_FILE_STREAM = 2
} lr_file_kind;

enum {
    LR_HEADER_BYTES = 24,
    LR_CHECKSUM_BYTES = 4
};

/* The CRC-32 of zlib and PNG. */
uint32_t lr_checksum(const unsigned char *bytes, size_t length);

/* A list of sections ends with one that has no `code`. */
typedef struct {
    char tag[5];   /* four capitals */
    bool required; /* a reader that doesn't know it would give wrong figures, and so must stop */
    linreg_status (*code)(lr_file *file, void *object); /* checks all that it loads */
} lr_section;

/* A section's code starts with this, and stops if it is true: a save then leaves the section out.
 */
static inline bool lr_omit_section(lr_file *file, bool empty) {
    return file->omitted = empty && !file->loading;
}

/* Saves the listed sections, or loads those that the file has, in the list's order. */
linreg_status lr_code_sections(lr_file *file, const lr_section *list, void *object);

bool lr_has_section(const lr_file *file, const char *tag);

/* What a kind of file holds. */
typedef struct {
    lr_file_kind kind;
    linreg_status (*code_core)(lr_file *file, void *object);
    const lr_section *problem_sections, *own_sections;
} lr_file_type;

/* Writes a file into memory, as linreg_model_to_bytes() describes; or in place of one on disk. An
   object starts with its lr_problem. */
linreg_status lr_encode(const lr_file_type *type, const void *object, void *bytes, size_t length,
                        size_t *needed);
linreg_status lr_save(const lr_file_type *type, const void *object, const char *path);

/* A file to load: at a path, or already in memory. */
typedef struct {
    bool on_disk;
    const char *path;
    const void *bytes;
    size_t length;
} lr_source;

/* Checks a file's envelope, and makes it ready to load from the start of its core. */
linreg_status lr_open_core(lr_arena *arena, const lr_file_type *type, lr_source source,
                           lr_file *file);

/* Fails a load if bytes of the section are left over. */
static inline linreg_status lr_end_section(lr_file *file) {
    return lr_expect(file, "length", file->left == 0);
}

#endif
