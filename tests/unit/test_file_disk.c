/* Saving to a path is atomic, and loading from one is wary. Each test has a folder of its own. */
#include "check.h"
#include "io/envelope.h"
#include "saved.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The call that is this many from now fails with `error`, or if that is 0 kills the process. Until
   then every write is short. */
static struct { int countdown, error; } fault;

enum {
    SHORT_WRITE = 200
};

static bool strikes(void) {
    if (fault.countdown == 0 || --fault.countdown > 0)
        return false;
    if (fault.error == 0)
        raise(SIGKILL);
    errno = fault.error;
    return true;
}

ssize_t __real_write(int file, const void *bytes, size_t length);
int __real_fsync(int file);
int __real_close(int file);
int __real_rename(const char *from, const char *to);

ssize_t __wrap_write(int file, const void *bytes, size_t length) {
    const size_t allowed = fault.countdown ? lr_min(length, SHORT_WRITE) : length;
    return strikes() ? -1 : __real_write(file, bytes, allowed);
}

int __wrap_fsync(int file) {
    return strikes() ? -1 : __real_fsync(file);
}

int __wrap_close(int file) {
    const int result = __real_close(file);
    return strikes() ? -1 : result;
}

int __wrap_rename(const char *from, const char *to) {
    return strikes() ? -1 : __real_rename(from, to);
}

static bool refuse_chown;
int __real_fchown(int file, uid_t owner, gid_t group);

int __wrap_fchown(int file, uid_t owner, gid_t group) {
    return refuse_chown ? -1 : __real_fchown(file, owner, group);
}

static char folder[64];
static linreg_model *model;
static linreg_stream *stream;
static saved model_bytes, stream_bytes;

/* Saving the model takes its writes, then fsync, close and rename. */
static int calls_to_save(void) {
    return (int)lr_divide_up(model_bytes.length, SHORT_WRITE) + 3;
}

/* Counts what is in the folder, and may remove it. */
static int sweep(bool remove_them) {
    DIR *listing = opendir(".");
    int count = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            count += !remove_them || remove(entry->d_name) == 0;
    return listing && closedir(listing) == 0 ? count : -1;
}

static int enter(void **state) {
    (void)state;
    model = harvest_model(NULL);
    stream = harvest_stream(NULL);
    model_bytes = saved_model(model);
    stream_bytes = saved_stream(stream);
    snprintf(folder, sizeof folder, "test_file_disk.XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int leave(void **state) {
    (void)state;
    linreg_model_free(model);
    linreg_stream_free(stream);
    free(model_bytes.bytes);
    free(stream_bytes.bytes);
    sweep(true);
    return chdir("..") || rmdir(folder);
}

static void files_hold_the_bytes_and_load(void **state) {
    (void)state;
    assert_ok(linreg_model_save(model, "model"));
    assert_ok(linreg_stream_save(stream, "./stream"));
    assert_same_bytes(model_bytes, saved_file("model"));
    assert_same_bytes(stream_bytes, saved_file("stream"));
    linreg_model *loaded;
    assert_ok(linreg_model_load("model", &loaded));
    assert_same_bytes(model_bytes, saved_model(loaded));
    linreg_model_free(loaded);
    assert_int_equal(sweep(false), 2);
}

static void a_failure_at_any_call_leaves_the_old_file(void **state) {
    (void)state;
    assert_ok(linreg_stream_save(stream, "file"));
    for (int nth = 1; nth <= calls_to_save(); nth++) {
        fault.countdown = nth;
        fault.error = ENOSPC;
        assert_fails(linreg_model_save(model, "file"), LINREG_ERROR_IO, "save to file: No space");
        assert_same_bytes(stream_bytes, saved_file("file"));
        assert_int_equal(sweep(false), 1);
    }
}

static void an_interrupted_write_goes_on(void **state) {
    (void)state;
    fault.countdown = 2;
    fault.error = EINTR;
    assert_ok(linreg_model_save(model, "file"));
    assert_same_bytes(model_bytes, saved_file("file"));
}

static void a_kill_at_any_call_leaves_a_whole_file(void **state) {
    (void)state;
    assert_ok(linreg_stream_save(stream, "file"));
    for (int nth = 1; nth <= calls_to_save() + 1; nth++) {
        const pid_t child = fork();
        if (child == 0) {
            fault.countdown = nth;
            fault.error = 0;
            _exit((int)linreg_model_save(model, "file"));
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status));
        assert_same_bytes(nth <= calls_to_save() ? stream_bytes : model_bytes, saved_file("file"));
    }
}

static void another_saves_temporary_file_is_left_alone(void **state) {
    (void)state;
    char name[64];
    snprintf(name, sizeof name, ".linreg-%ld-0.tmp", (long)getpid());
    assert_ok(linreg_stream_save(stream, "file"));
    assert_int_equal(rename("file", name), 0);
    assert_ok(linreg_model_save(model, "file"));
    assert_same_bytes(stream_bytes, saved_file(name));
}

static mode_t mode_of(const char *path) {
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts.st_mode;
}

static void permissions_follow_the_umask_or_the_old_file(void **state) {
    (void)state;
    const mode_t mask = umask(027);
    assert_ok(linreg_model_save(model, "file"));
    assert_int_equal(mode_of("file") & 0777, 0640);
    assert_int_equal(chmod("file", 0606), 0);
    assert_ok(linreg_model_save(model, "file"));
    assert_int_equal(mode_of("file") & 0777, 0606);
    umask(mask);
}

/* Linux's form of a list: the owner and user 4321 may read and write, and the group may not. So the
   mode shows the list's mask, rw, in the group's place. */
static const struct {
    uint32_t version;
    struct {
        uint16_t tag, permissions;
        int32_t id;
    } entries[5];
} acl = {2, {{0x01, 6, -1}, {0x02, 6, 4321}, {0x04, 0, -1}, {0x10, 6, -1}, {0x20, 0, -1}}};
static const char access_acl[] = "system.posix_acl_access";

static void set_acl(const char *path, const char *name) {
    const int result = setxattr(path, name, &acl, sizeof acl, 0);
    if (result != 0 && errno == ENOTSUP)
        skip();
    assert_int_equal(result, 0);
}

static void an_access_control_list_is_kept(void **state) {
    (void)state;
    assert_ok(linreg_model_save(model, "file"));
    set_acl("file", access_acl);
    assert_ok(linreg_stream_save(stream, "file"));
    unsigned char kept[2 * sizeof acl];
    assert_int_equal(getxattr("file", access_acl, kept, sizeof kept), sizeof acl);
    assert_memory_equal(kept, &acl, sizeof acl);
}

static void a_folders_list_doesnt_reach_a_file_that_had_none(void **state) {
    (void)state;
    assert_ok(linreg_model_save(model, "file"));
    assert_int_equal(chmod("file", 0640), 0);
    set_acl(".", "system.posix_acl_default");
    assert_ok(linreg_stream_save(stream, "file"));
    assert_int_equal(getxattr("file", access_acl, NULL, 0), -1);
    assert_int_equal(mode_of("file") & 0777, 0640);
}

static void a_file_that_cant_keep_its_group_stays_private(void **state) {
    (void)state;
    assert_ok(linreg_model_save(model, "file"));
    assert_int_equal(chmod("file", 0660), 0);
    refuse_chown = true;
    assert_ok(linreg_stream_save(stream, "file"));
    refuse_chown = false;
    assert_int_equal(mode_of("file") & 0777, 0600);
}

static void links_are_written_through(void **state) {
    (void)state;
    assert_int_equal(mkdir("inner", 0700) || symlink("../second", "inner/first"), 0);
    assert_int_equal(symlink("file", "second"), 0);
    assert_ok(linreg_stream_save(stream, "inner/first"));
    assert_same_bytes(stream_bytes, saved_file("file"));
    assert_ok(linreg_model_save(model, "inner/first"));
    assert_same_bytes(model_bytes, saved_file("file"));
    assert_true(S_ISLNK(mode_of("inner/first")) && S_ISLNK(mode_of("second")));
    assert_int_equal(unlink("inner/first") || symlink("loop", "loop"), 0);
    assert_fails(linreg_model_save(model, "loop"), LINREG_ERROR_IO, "symbolic links");
}

static void only_a_regular_file_is_saved(void **state) {
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_fails(linreg_model_save(model, "fifo"), LINREG_ERROR_IO, "not a regular file");
    assert_true(S_ISFIFO(mode_of("fifo")));
    assert_fails(linreg_model_save(model, "."), LINREG_ERROR_IO, "not a regular file");
    assert_fails(linreg_model_save(model, "no/file"), LINREG_ERROR_IO, "no/file: No such file");
    assert_fails(linreg_model_save(model, ""), LINREG_ERROR_IO, "No such file");
    assert_int_equal(sweep(false), 1);
}

static void a_path_that_is_no_model_fails_quickly(void **state) {
    (void)state;
    linreg_model *loaded;
    assert_fails(linreg_model_load("absent", &loaded), LINREG_ERROR_IO, "absent: No such file");
    assert_fails(linreg_model_load(".", &loaded), LINREG_ERROR_IO, "Is a directory");
    const int file = open("huge", O_WRONLY | O_CREAT, 0600);
    assert_fails(linreg_model_load("huge", &loaded), LINREG_ERROR_BAD_FILE, "huge is truncated");
    assert_int_equal(ftruncate(file, (off_t)1 << 36), 0);
    assert_fails(linreg_model_load("huge", &loaded), LINREG_ERROR_BAD_FILE, "not a liblinreg file");
    assert_int_equal(pwrite(file, model_bytes.bytes, LR_HEADER_BYTES, 0), LR_HEADER_BYTES);
    assert_fails(linreg_model_load("huge", &loaded), LINREG_ERROR_BAD_FILE, "goes on past");
    assert_int_equal(pwrite(file, "\x7f", 1, LR_HEADER_BYTES - 1), 1);
    assert_fails(linreg_model_load("huge", &loaded), LINREG_ERROR_BAD_FILE, "huge is truncated");
    close(file);
}

static void a_large_file_loads_from_disk_and_from_a_pipe(void **state) {
    (void)state;
    linreg_stream *wide, *loaded;
    assert_ok(linreg_stream_new(40, 1, NULL, &wide));
    assert_ok(linreg_stream_save(wide, "file"));
    saved file = saved_stream(wide);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], file.bytes, file.length), file.length);
    close(ends[1]);
    char paths[2][32] = {"file"};
    snprintf(paths[1], sizeof paths[1], "/dev/fd/%d", ends[0]);
    for (size_t i = 0; i < 2; i++) {
        assert_ok(linreg_stream_load(paths[i], NULL, &loaded));
        assert_same_bytes(file, saved_stream(loaded));
        linreg_stream_free(loaded);
    }
    close(ends[0]);
    free(file.bytes);
    linreg_stream_free(wide);
}

#define in_a_folder(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        in_a_folder(files_hold_the_bytes_and_load),
        in_a_folder(a_failure_at_any_call_leaves_the_old_file),
        in_a_folder(an_interrupted_write_goes_on),
        in_a_folder(a_kill_at_any_call_leaves_a_whole_file),
        in_a_folder(another_saves_temporary_file_is_left_alone),
        in_a_folder(permissions_follow_the_umask_or_the_old_file),
        in_a_folder(an_access_control_list_is_kept),
        in_a_folder(a_folders_list_doesnt_reach_a_file_that_had_none),
        in_a_folder(a_file_that_cant_keep_its_group_stays_private),
        in_a_folder(links_are_written_through),
        in_a_folder(only_a_regular_file_is_saved),
        in_a_folder(a_path_that_is_no_model_fails_quickly),
        in_a_folder(a_large_file_loads_from_disk_and_from_a_pipe)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
