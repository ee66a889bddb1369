#include "io/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,
    FIRST_READ = 4096
};

/* Static functions here that return an int give 0, or an errno. */
static linreg_status fail_io(const char *action, const char *path, int error) {
    char reason[128] = "";
    (void)strerror_r(error, reason, sizeof reason);
    return LR_FAIL(LINREG_ERROR_IO, "can't %s %s: %s", action, path, reason);
}

/* The path of `name` as seen from the folder that holds `path`. `out` may be `path` itself. */
static int beside(const char *path, const char *name, char out[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    const size_t folder = slash && name[0] != '/' ? (size_t)(slash - path) + 1 : 0;
    const size_t size = strlen(name) + 1;
    if (folder + size > PATH_MAX)
        return ENAMETOOLONG;
    memmove(out, path, folder);
    memcpy(out + folder, name, size);
    return 0;
}

/* Where a chain of symbolic links ends. Unlike realpath(), it allows an end that isn't there yet.
 */
static int follow_links(const char *path, char end[PATH_MAX]) {
    int error = beside("", path, end);
    for (int links = 0; !error && links <= MOST_LINKS; links++) {
        char next[PATH_MAX];
        const ssize_t length = readlink(end, next, sizeof next - 1);
        if (length < 0)
            return 0;
        next[length] = '\0';
        error = beside(end, next, end);
    }
    return error ? error : ELOOP;
}

/* mkstemp() would ignore the umask, which can't be read without changing it for every thread. */
static int create_beside(const char *target, mode_t mode, char temporary[PATH_MAX], int *file) {
    int error = EEXIST;
    for (unsigned attempt = 0; error == EEXIST; attempt++) {
        char name[64];
        (void)snprintf(name, sizeof name, ".linreg-%ld-%u.tmp", (long)getpid(), attempt);
        error = beside(target, name, temporary);
        if (error)
            return error;
        *file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        error = *file < 0 ? errno : 0;
    }
    return error;
}

/* Few may give a file away, and some file systems have no permissions. Neither stops a save. */
static void copy_permissions(const struct stat *old, int file) {
    (void)!fchown(file, (uid_t)-1, old->st_gid);
    (void)fchmod(file, old->st_mode & 0777);
    (void)!fchown(file, old->st_uid, (gid_t)-1);
}

static int write_durably(int file, const unsigned char *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        const ssize_t written = write(file, bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return fsync(file) == 0 ? 0 : errno;
}

/* Makes a rename outlast a power cut. The new file is in place by now, so this can't fail a save.
 */
static void sync_folder(const char *target) {
    char path[PATH_MAX];
    const int folder = beside(target, ".", path) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        (void)close(folder);
    }
}

/* `old` describes the file that is there, or is NULL. */
static int replace(const char *path, const struct stat *old, const void *bytes, size_t length) {
    char target[PATH_MAX], temporary[PATH_MAX];
    int file = -1, error = follow_links(path, target);
    /* /dev/fd/N can lead to a file that has no name, and then its link only describes it. */
    if (!error && old && strcmp(path, target) != 0 && access(target, F_OK) != 0)
        error = errno;
    if (!error)
        error = create_beside(target, old ? 0600 : 0666, temporary, &file);
    if (error)
        return error;
    if (old)
        copy_permissions(old, file);
    error = write_durably(file, bytes, length);
    if (close(file) != 0 && !error)
        error = errno;
    if (!error && rename(temporary, target) != 0)
        error = errno;
    if (error)
        (void)unlink(temporary);
    else
        sync_folder(target);
    return error;
}

static linreg_status write_file(const char *path, const void *bytes, size_t length) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return LR_FAIL(LINREG_ERROR_IO, "can't save to %s: it is not a regular file", path);
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 && errno != ENOENT)
        return fail_io("save to", path, errno);
    const int error = replace(path, exists ? &old : NULL, bytes, length);
    return error ? fail_io("save to", path, error) : LINREG_OK;
}

linreg_status lr_save(lr_contents contents, const char *path) {
    LR_REQUIRE(path);
    size_t length;
    LR_TRY(lr_encode(contents, NULL, 0, &length));
    void *bytes = lr_allocate(length, 1);
    if (!bytes)
        return LINREG_ERROR_MEMORY;
    linreg_status status = lr_encode(contents, bytes, length, NULL);
    if (status == LINREG_OK)
        status = write_file(path, bytes, length);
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
        if (ferror(file))
            return fail_io("read", path, errno);
        uint64_t claimed;
        LR_TRY(lr_check_header(path, bytes, length, &claimed));
        if (length < room || length > claimed)
            return lr_open_envelope(path, bytes, length, kind, in);
        earlier = bytes;
        room = lr_min(2 * room, claimed) + 1;
        struct stat facts;
        if (fstat(fileno(file), &facts) == 0 && S_ISREG(facts.st_mode)) {
            LR_TRY(lr_check_length(path, (size_t)facts.st_size, claimed));
            room = claimed + 1;
        }
    }
}

linreg_status lr_open_source(lr_arena *arena, lr_source source, lr_file_kind kind, lr_reader *in) {
    if (!source.on_disk)
        return lr_open_envelope("the buffer", source.bytes, source.length, kind, in);
    const char *path = source.path;
    LR_REQUIRE(path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_io("read", path, errno);
    const linreg_status status = read_file(arena, file, path, kind, in);
    (void)fclose(file);
    return status;
}
