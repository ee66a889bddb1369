/* The axes of plot.c's pictures: their ranges, and ticks that people can read. */
#ifndef EXAMPLES_AXIS_H
#define EXAMPLES_AXIS_H

#include <stddef.h>
#include <stdio.h>

typedef struct {
    double low, high;
} range;

/* The least range that holds both `r` and the finite values. */
range cover(range r, const double *values, size_t count);

/* Adds a margin, which also gives a single value, or none, some room. */
range pad(range r);

/* Sets the axis 'x' or 'y', with a few ticks at round numbers. */
void set_axis(FILE *script, char axis, range r);

/* Changes the ticks of x, in days since 1970-01-01, to dates. */
void set_date_ticks(FILE *script, range r);

#endif
