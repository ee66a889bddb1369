/* Files on Linux and macOS. Static functions here that return an int give 0, or an errno. */
#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/xattr.h>
#elif defined(__APPLE__)
#include <sys/acl.h>
#endif

enum {
    MOST_LINKS = 40
};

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

/* Gives a file the access control list of the one at `path`, or none if that has none: a new file
   may have inherited its folder's. */
#if defined(__linux__)
static bool copy_acl(const char *path, int file) {
    static const char name[] = "system.posix_acl_access";
    unsigned char acl[8192]; /* a thousand entries */
    const ssize_t size = getxattr(path, name, acl, sizeof acl);
    if (size >= 0)
        return fsetxattr(file, name, acl, (size_t)size, 0) == 0;
    return errno == ENOTSUP ||
           (errno == ENODATA && (fremovexattr(file, name) == 0 || errno == ENODATA));
}
#elif defined(__APPLE__)
static bool copy_acl(const char *path, int file) {
    acl_t acl = acl_get_file(path, ACL_TYPE_EXTENDED);
    if (!acl && errno != ENOENT)
        return errno == ENOTSUP;
    acl = acl ? acl : acl_init(0);
    const bool copied = acl_set_fd_np(file, acl, ACL_TYPE_EXTENDED) == 0 || errno == ENOTSUP;
    acl_free(acl);
    return copied;
}
#else
static bool copy_acl(const char *path, int file) {
    (void)path;
    (void)file;
    return true;
}
#endif

/* The new file starts as its owner's alone. The old one's permissions mean the same only with its
   group and its list, so without those it stays private. Few may give a file away, and some file
   systems have no permissions. None of this stops a save. */
static void copy_permissions(const char *path, const struct stat *old, int file) {
    const bool same_readers = fchown(file, (uid_t)-1, old->st_gid) == 0 && copy_acl(path, file);
    (void)fchmod(file, old->st_mode & (same_readers ? 0777 : 0700));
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
        copy_permissions(target, old, file);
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

linreg_status lr_replace_file(const char *path, const void *bytes, size_t length) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return LR_FAIL(LINREG_ERROR_IO, "can't save to %s: it is not a regular file", path);
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 && errno != ENOENT)
        return fail_io("save to", path, errno);
    const int error = replace(path, exists ? &old : NULL, bytes, length);
    return error ? fail_io("save to", path, error) : LINREG_OK;
}

linreg_status lr_open_file(const char *path, FILE **file) {
    *file = fopen(path, "rbe");
    return *file ? LINREG_OK : fail_io("read", path, errno);
}

linreg_status lr_check_reading(FILE *file, const char *path) {
    return ferror(file) ? fail_io("read", path, errno) : LINREG_OK;
}

bool lr_file_size(FILE *file, size_t *size) {
    struct stat facts;
    if (fstat(fileno(file), &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    *size = (size_t)facts.st_size;
    return true;
}
