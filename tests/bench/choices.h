/* What the command line asks for. Naming nothing of a kind asks for all of that kind. */
#ifndef BENCH_CHOICES_H
#define BENCH_CHOICES_H

#include "problem.h"

bool wants_contender(const char *name);
bool wants_data(shape size, layout order);

/* The shapes that were named, or else `usual`. Both lists end with a shape of no rows. */
const shape *chosen_shapes(const shape *usual);

#endif
