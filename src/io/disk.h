/* Saved files on disk. */
#ifndef LR_DISK_H
#define LR_DISK_H

#include "io/bytes.h"

/* Encodes the contents, and puts them in place by lr_replace_file(). */
linreg_status lr_save(lr_contents contents, const char *path);

/* A file to load: at a path, or already in memory. */
typedef struct {
    bool on_disk;
    const char *path;
    const void *bytes;
    size_t length;
} lr_source;

/* Checks a file's envelope, and gives a reader that borrows from the arena or the source. */
linreg_status lr_open_source(lr_arena *arena, lr_source source, lr_file_kind kind, lr_reader *in);

#endif
