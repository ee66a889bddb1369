/* Files on Windows. Static functions here that return a DWORD give 0, or the system's error. */
#include "base/os/files.h"

#include "base/memory.h"

#include <errno.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

enum {
    LONGEST_PATH = 32768,
    NAME_ROOM = 64,
    MOST_ATTEMPTS = 200, /* 10 ms apart */
    MOST_BYTES_A_WRITE = 1 << 30
};

static linreg_status fail_io(const char *action, const char *path, DWORD error) {
    wchar_t wide[128] = L"";
    char reason[3 * 128] = "";
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, error, 0, wide,
                   128, NULL);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, reason, sizeof reason, NULL, NULL);
    return LR_FAIL(LINREG_ERROR_IO, "can't %s %s: %.*s", action, path, (int)strcspn(reason, ".\r"),
                   reason);
}

static linreg_status fail_reading(const char *path) {
    char reason[128] = "";
    (void)strerror_s(reason, sizeof reason, errno);
    return LR_FAIL(LINREG_ERROR_IO, "can't read %s: %s", path, reason);
}

static linreg_status widen(lr_arena *arena, const char *path, wchar_t **wide) {
    *wide = lr_take(arena, LONGEST_PATH, sizeof(wchar_t));
    LR_TRY(arena->status);
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, *wide, LONGEST_PATH))
        return fail_io("use the path", path, GetLastError());
    return LINREG_OK;
}

/* If a file is there, checks that it may be written, and replaces `path` by where its links end. */
static linreg_status find_old(const char *name, wchar_t *path, bool *exists) {
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    const HANDLE old = CreateFileW(path, GENERIC_WRITE, sharing, NULL, OPEN_EXISTING, 0, NULL);
    *exists = old != INVALID_HANDLE_VALUE;
    if (!*exists)
        return GetLastError() == ERROR_FILE_NOT_FOUND ? LINREG_OK
                                                      : fail_io("save to", name, GetLastError());
    const bool regular = GetFileType(old) == FILE_TYPE_DISK;
    if (regular)
        GetFinalPathNameByHandleW(old, path, LONGEST_PATH, 0);
    CloseHandle(old);
    return regular ? LINREG_OK
                   : LR_FAIL(LINREG_ERROR_IO, "can't save to %s: it is not a regular file", name);
}

/* Nobody else can open the new file until it is closed, and by then it has its permissions. */
static DWORD create_beside(const wchar_t *target, wchar_t *temporary, HANDLE *file) {
    size_t folder = wcslen(target);
    while (folder > 0 && !wcschr(L"\\/:", target[folder - 1]))
        folder--;
    wmemcpy(temporary, target, folder);
    DWORD error = ERROR_FILE_EXISTS;
    for (unsigned attempt = 0; error == ERROR_FILE_EXISTS; attempt++) {
        (void)swprintf(temporary + folder, NAME_ROOM, L".linreg-%lu-%u.tmp", GetCurrentThreadId(),
                       attempt);
        *file = CreateFileW(temporary, GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
        error = *file == INVALID_HANDLE_VALUE ? GetLastError() : 0;
    }
    return error;
}

/* A file system without access control lists has nothing to copy. */
static DWORD copy_acl(lr_arena *arena, const wchar_t *from, const wchar_t *to) {
    DWORD size = 1 << 17; /* twice the longest list */
    void *security = lr_take(arena, size, 1);
    if (!security)
        return ERROR_NOT_ENOUGH_MEMORY;
    if (GetFileSecurityW(from, DACL_SECURITY_INFORMATION, security, size, &size) &&
        SetFileSecurityW(to, DACL_SECURITY_INFORMATION, security))
        return 0;
    const DWORD error = GetLastError();
    return error == ERROR_NOT_SUPPORTED || error == ERROR_INVALID_FUNCTION ? 0 : error;
}

static DWORD write_durably(HANDLE file, const unsigned char *bytes, size_t length) {
    DWORD written;
    for (size_t done = 0; done < length; done += written)
        if (!WriteFile(file, bytes + done, (DWORD)lr_min(length - done, MOST_BYTES_A_WRITE),
                       &written, NULL))
            return GetLastError();
    return FlushFileBuffers(file) ? 0 : GetLastError();
}

/* Windows won't replace a file that is open, so this gives a reader two seconds to finish. */
static DWORD rename_over(const wchar_t *from, const wchar_t *to) {
    for (int attempt = 1;; attempt++) {
        if (MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
            return 0;
        const DWORD error = GetLastError();
        if (attempt == MOST_ATTEMPTS ||
            (error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION))
            return error;
        Sleep(10);
    }
}

linreg_status lr_replace_file(const char *path, const void *bytes, size_t length) {
    LR_ARENA(arena);
    wchar_t *target, *temporary = lr_take(arena, LONGEST_PATH + NAME_ROOM, sizeof(wchar_t));
    bool exists;
    LR_TRY(widen(arena, path, &target));
    LR_TRY(find_old(path, target, &exists));
    HANDLE file;
    DWORD error = create_beside(target, temporary, &file);
    if (error)
        return fail_io("save to", path, error);
    if (exists)
        error = copy_acl(arena, target, temporary);
    if (!error)
        error = write_durably(file, bytes, length);
    CloseHandle(file);
    if (!error)
        error = rename_over(temporary, target);
    if (!error)
        return LINREG_OK;
    DeleteFileW(temporary);
    LR_TRY(arena->status);
    return fail_io("save to", path, error);
}

/* Another save holds the file for a moment while it renames it, so a reader waits in its turn. */
linreg_status lr_open_file(const char *path, FILE **file) {
    LR_ARENA(arena);
    wchar_t *wide;
    LR_TRY(widen(arena, path, &wide));
    for (int attempt = 1;; attempt++) {
        *file = _wfopen(wide, L"rbN");
        if (*file)
            return LINREG_OK;
        if (attempt == MOST_ATTEMPTS || _doserrno != ERROR_SHARING_VIOLATION)
            return fail_reading(path);
        Sleep(10);
    }
}

linreg_status lr_check_reading(FILE *file, const char *path) {
    return ferror(file) ? fail_reading(path) : LINREG_OK;
}

bool lr_file_size(FILE *file, size_t *size) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const HANDLE handle = (HANDLE)_get_osfhandle(_fileno(file));
    LARGE_INTEGER bytes;
    if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileSizeEx(handle, &bytes))
        return false;
    *size = (size_t)bytes.QuadPart;
    return true;
}
