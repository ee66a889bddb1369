/* What the table reader says on stderr. No text from a file can break a line or move the cursor. */
#ifndef EXAMPLES_TABLE_REPORT_H
#define EXAMPLES_TABLE_REPORT_H

#include "table.h"

#include <stdio.h>

/* Writes text with each control byte spelled out, as \t, \n or \x1b. */
void table_put_text(const char *text, FILE *stream);

/* The ending of a noun that follows a count. */
static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* One line, as by printf. */
__attribute__((format(printf, 1, 2))) void table_note(const char *format, ...);

/* One line that starts with the table's path. Then it frees the table and exits. */
__attribute__((format(printf, 2, 3))) _Noreturn void table_stop(table *t, const char *format, ...);

/* Shows how far a long job is, if stderr is a terminal. A fraction of 1 wipes the line. */
void table_progress(const char *job, double fraction);

#endif
