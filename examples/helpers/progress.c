#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

void show_progress(const char *job, double fraction) {
    static clock_t last;
    static bool showing;
    if (fraction >= 1) {
        if (showing)
            fputs("\r\033[K", stderr);
        showing = false;
    } else if (clock() - last > CLOCKS_PER_SEC / 10) {
        last = clock();
        showing = isatty(STDERR_FILENO);
        if (showing)
            fprintf(stderr, "\r%s: %.0f%%\033[K", job, 100 * fraction);
    }
}
