/* What is fitted, as model files and stream files both hold it. */
#ifndef LR_PROBLEM_FILE_H
#define LR_PROBLEM_FILE_H

#include "io/envelope.h"
#include "terms/problem.h"

/* Leaves out of a design, before it is saved, the levels that prediction doesn't need: they are
   somebody's ids or text. It then borrows from the arena. */
linreg_status lr_strip_design(lr_arena *arena, lr_design *design);

/* The start of every core. A load takes a problem of zeros, and reads its sections too. The design
   is then complete and within the library's limits, but the caller must still see that there is
   data behind its sizes. */
linreg_status lr_code_problem(lr_file *file, lr_problem *problem);

/* The problem's sections, which a save writes after the whole core. */
linreg_status lr_code_problem_sections(lr_file *file, lr_problem *problem);

/* Checks a loaded problem's origins, and gives it their lowerings. That takes memory for every
   feature, so it comes once the file is known to hold them. */
linreg_status lr_complete_origins(lr_file *file, lr_problem *problem);

#endif
