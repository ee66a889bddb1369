#include "io/disk.h"

#include "base/os/files.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_READ = 4096
};

linreg_status lr_save(lr_contents contents, const char *path) {
    LR_REQUIRE(path);
    size_t length;
    LR_TRY(lr_encode(contents, NULL, 0, &length));
    void *bytes = lr_allocate(length, 1);
    if (!bytes)
        return LINREG_ERROR_MEMORY;
    linreg_status status = lr_encode(contents, bytes, length, NULL);
    if (status == LINREG_OK)
        status = lr_replace_file(path, bytes, length);
    free(bytes);
    return status;
}

/* Reading stops at a foreign header, and one byte past the length that a good one claims. A pipe
   has no size to hold that length against, so there the room only doubles as bytes arrive. */
static linreg_status read_file(lr_arena *arena, FILE *file, const char *path, lr_file_kind kind,
                               lr_reader *in) {
    const unsigned char *earlier = NULL;
    for (size_t length = 0, room = FIRST_READ;;) {
        unsigned char *bytes = lr_take(arena, room, 1);
        LR_TRY(arena->status);
        if (earlier)
            memcpy(bytes, earlier, length);
        length += fread(bytes + length, 1, room - length, file);
        LR_TRY(lr_check_reading(file, path));
        uint64_t claimed;
        LR_TRY(lr_check_header(path, bytes, length, &claimed));
        if (length < room || length > claimed)
            return lr_open_envelope(path, bytes, length, kind, in);
        earlier = bytes;
        room = lr_min(2 * room, claimed) + 1;
        size_t size;
        if (lr_file_size(file, &size)) {
            LR_TRY(lr_check_length(path, size, claimed));
            room = claimed + 1;
        }
    }
}

linreg_status lr_open_source(lr_arena *arena, lr_source source, lr_file_kind kind, lr_reader *in) {
    if (!source.on_disk)
        return lr_open_envelope("the buffer", source.bytes, source.length, kind, in);
    const char *path = source.path;
    LR_REQUIRE(path);
    FILE *file;
    LR_TRY(lr_open_file(path, &file));
    const linreg_status status = read_file(arena, file, path, kind, in);
    (void)fclose(file);
    return status;
}
