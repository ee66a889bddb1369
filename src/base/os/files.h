/* Files. A path is the system's bytes, or UTF-8 on Windows. */
#ifndef LR_FILES_H
#define LR_FILES_H

#include "base/error.h"

#include <stdio.h>

/* Creates or replaces a regular file atomically. It follows symbolic links, and gives nobody access
   that the old file didn't. */
linreg_status lr_replace_file(const char *path, const void *bytes, size_t length);

/* Opens a file for fread() and fclose(). No child process inherits it. */
linreg_status lr_open_file(const char *path, FILE **file);

/* Fails with the reason if the last fread() did. */
linreg_status lr_check_reading(FILE *file, const char *path);

/* False for a pipe or a device, which has no size. */
bool lr_file_size(FILE *file, size_t *size);

#endif
