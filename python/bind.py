"""Writes the source of the extension: bind.py OUTPUT.c

cffi reads the declarations from the library's own headers, so every call and constant is bound.
"""

import re
import sys
from pathlib import Path

import cffi

# Arrow's C data interface fixes these two structs.
ARROW = """
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};
struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
"""

GLUE = """
static bool report_progress(const linreg_progress *progress, void *context);

/* Python must run now and then to see Ctrl-C. Each time costs a wait for the GIL, so with no
   listener it is only ten times a second. */
static bool watch(const linreg_progress *progress, void *context) {
    static _Thread_local long long last;
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    const long long tick = 10LL * now.tv_sec + now.tv_nsec / 100000000;
    if (!context && tick == last)
        return true;
    last = tick;
    return report_progress(progress, context);
}

/* Python owns the memory of the Arrow structs that it makes. */
static void keep_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void keep_array(struct ArrowArray *array) { array->release = NULL; }
"""

GLUE_DECLARATIONS = """
extern "Python" bool report_progress(const linreg_progress *, void *);
bool watch(const linreg_progress *, void *);
void keep_schema(struct ArrowSchema *);
void keep_array(struct ArrowArray *);
"""


def declarations(header: Path, seen: set[Path]) -> str:
    """A header's text after those that it includes, with no lines for the preprocessor."""
    if header in seen:
        return ""
    seen.add(header)
    text = header.read_text()
    names = re.findall(r'^#include "(.*)"', text, re.MULTILINE)
    included = "".join(declarations(header.parent / name, seen) for name in names)
    return included + re.sub(r"^#.*|LINREG_API", "", text, flags=re.MULTILINE)


ffi = cffi.FFI()
linreg = declarations(Path(__file__).resolve().parents[1] / "include/linreg.h", set())
ffi.cdef(ARROW + linreg + GLUE_DECLARATIONS)
ffi.set_source("linreg._c", "#include <linreg.h>\n#include <time.h>\n" + ARROW + GLUE)
ffi.emit_c_code(sys.argv[1])
