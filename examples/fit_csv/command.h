/* fit_csv's command line. */
#ifndef EXAMPLES_FIT_CSV_COMMAND_H
#define EXAMPLES_FIT_CSV_COMMAND_H

#include "table.h"

typedef struct {
    const char *path, *target;
    table_format format;
    size_t degree;
    double ridge, holdout;
    uint64_t seed;
    bool coefficients;
    const char *predict, *save, *plot, *plot_residuals, *plot_influence; /* paths, or NULL */
} command;

/* Reads the command line, then the table that it names, and makes its choices of columns. It exits
 * after --help, or with status 2 after a mistake. */
table *command_read(int argc, char **argv, command *c);

#endif
