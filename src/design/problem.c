#include "design/problem.h"

size_t lr_problem_size(const lr_problem *problem) {
    return lr_design_size(&problem->design);
}

lr_problem lr_problem_copy(const lr_problem *problem, void *memory) {
    lr_problem copy = *problem;
    copy.design = lr_design_copy(&problem->design, memory);
    return copy;
}
