/* Runs gnuplot for plot.c. No shell is involved, and gnuplot never sees a path. */
#ifndef EXAMPLES_GNUPLOT_H
#define EXAMPLES_GNUPLOT_H

#include <stdbool.h>
#include <stdio.h>

/* Starts the script of a picture of this size in pixels; or says why not, and gives NULL. */
FILE *gnuplot_begin(const char *path, int width, int height);

/* Writes `before`, the user's `text` and `after`. The first opens a double-quoted string, and the
 * last closes it and doesn't start with a digit. Long text is cut short, and a byte that can't be
 * printed is shown as \xNN. Returns how many characters wide the text will be. */
int gnuplot_text(FILE *script, const char *before, const char *text, const char *after);

/* Runs and closes the script, and saves its picture as plot.h describes. */
bool gnuplot_end(FILE *script, const char *path);

#endif
