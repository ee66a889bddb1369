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

/* These end the section at hand, and start another if they return true. A save writes the first
   kind if it is `wanted`, and a load reads it if it is there. The second kind follows from what has
   been coded already, so a load fails unless the file has it just when it is `due`. */
bool lr_section(lr_file *file, const char *tag, bool wanted);
bool lr_due_section(lr_file *file, const char *tag, bool due);

/* Ends the section at hand. A load fails if some of its bytes are left over. */
linreg_status lr_end_section(lr_file *file);

bool lr_has_section(const lr_file *file, const char *tag);

/* Where a file is saved: in place of one at a path, or in memory, as linreg_model_to_bytes()
   describes. */
typedef struct {
    bool on_disk;
    const char *path;
    void *bytes;
    size_t length, *needed;
} lr_destination;

/* Saves an object, whose `code` writes the core and then the other sections. */
linreg_status lr_save(lr_file_kind kind, linreg_status (*code)(lr_file *file, void *object),
                      void *object, lr_destination to);

/* A file to load: at a path, or already in memory. */
typedef struct {
    bool on_disk;
    const char *path;
    const void *bytes;
    size_t length;
} lr_source;

/* Checks a file's envelope, and makes it ready to load from the start of its core. */
linreg_status lr_open_core(lr_arena *arena, lr_file_kind kind, lr_source source, lr_file *file);

#endif
