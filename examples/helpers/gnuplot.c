#include "gnuplot.h"

#include <errno.h>
#include <locale.h>
#include <spawn.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

enum {
    WIDEST_TEXT = 44,
    NOT_INSTALLED = 127 /* env's exit status when it finds no such program */
};

extern char **environ;

static bool fail(const char *path, const char *reason) {
    fprintf(stderr, "Can't draw %s: %s.\n", path, reason);
    return false;
}

FILE *gnuplot_begin(const char *path, int width, int height) {
    const char *ending = strrchr(path, '.');
    bool svg = ending && strcasecmp(ending, ".svg") == 0;
    bool png = ending && strcasecmp(ending, ".png") == 0;
    FILE *script = svg || png ? tmpfile() : NULL;
    if (!script) {
        fail(path, svg || png ? strerror(errno) : "its name must end in .svg or .png");
        return NULL;
    }
    /* Without noenhanced, characters such as _ and ^ would be markup. */
    fputs("set encoding utf8\n", script);
    if (svg)
        fprintf(script, "set terminal svg size %d,%d", width, height);
    else /* at twice the size, to be sharp on any screen */
        fprintf(script, "set terminal pngcairo size %d,%d fontscale 1.5 linewidth 2 pointscale 3",
                2 * width, 2 * height);
    fputs(" noenhanced rounded background 'white' font 'sans-serif,13'\n", script);
    return script;
}

/* Every byte goes as an octal escape, which gnuplot decodes only after it has looked for quotes,
 * backticks and macros. */
static void write_octal(FILE *script, const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        fprintf(script, "\\%03o", (unsigned char)bytes[i]);
}

/* The bytes in the character at `at`, or 0 if a picture can't hold it. */
static size_t printable_length(const char *text, size_t at) {
    if (at >= 2 && strncmp(text + at - 2, "]]>", 3) == 0)
        return 0; /* XML forbids this run, and gnuplot doesn't escape it. */
    wchar_t character = 0;
    mbstate_t state = {0};
    size_t length = mbrtowc(&character, text + at, strnlen(text + at, 4), &state);
    return length <= 4 && iswprint((wint_t)character) ? length : 0;
}

int gnuplot_text(FILE *script, const char *before, const char *text, const char *after) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    int width = 0;
    size_t at = 0;
    fputs(before, script);
    while (text[at] && width < WIDEST_TEXT) {
        size_t length = printable_length(text, at);
        if (length) {
            write_octal(script, text + at, length);
            width += length > 2 ? 2 : 1; /* East Asian characters are twice as wide. */
            at += length;
        } else {
            fprintf(script, "\\\\x%02X", (unsigned char)text[at++]);
            width += 4;
        }
    }
    fprintf(script, "%s%s", text[at] ? "..." : "", after);
    uselocale(previous);
    if (utf8)
        freelocale(utf8);
    return width;
}

/* Runs gnuplot from `script` to `picture`, without the user's locale or start-up files. Gives its
 * exit status, or -1. */
static int run(FILE *script, FILE *picture) {
    char *arguments[] = {"env", "LC_ALL=C.UTF-8", "gnuplot", "--default-settings", NULL};
    posix_spawn_file_actions_t actions;
    if (fseek(script, 0, SEEK_SET) || ferror(script) || posix_spawn_file_actions_init(&actions))
        return -1;
    pid_t child = 0;
    int error = posix_spawn_file_actions_adddup2(&actions, fileno(script), STDIN_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);
    if (!error)
        error = posix_spawn(&child, "/usr/bin/env", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    if (error || waitpid(child, &status, 0) != child)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static bool save(FILE *picture, const char *path) {
    FILE *file = fseek(picture, 0, SEEK_SET) ? NULL : fopen(path, "wb");
    if (!file)
        return fail(path, strerror(errno));
    for (int byte = getc(picture); byte != EOF; byte = getc(picture))
        putc(byte, file);
    bool copied = !ferror(picture) && !ferror(file);
    if (fclose(file) || !copied)
        return fail(path, strerror(errno));
    fprintf(stderr, "Drew %s\n", path);
    return true;
}

bool gnuplot_end(FILE *script, const char *path) {
    FILE *picture = tmpfile();
    if (!picture) {
        fail(path, strerror(errno));
        fclose(script);
        return false;
    }
    int status = run(script, picture);
    bool ok = true;
    if (status == NOT_INSTALLED)
        fprintf(stderr, "To draw %s, install gnuplot (on Debian, gnuplot-nox).\n", path);
    else
        ok = status == 0 ? save(picture, path) : fail(path, "gnuplot failed");
    fclose(picture);
    fclose(script);
    return ok;
}
