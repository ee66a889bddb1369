/* One set of kernels. The build compiles this file once for each instruction set, with
   LR_KERNEL_SET as its name. No other file gets instruction-set flags. */
#include "kernels/exact.h"
#include "kernels/packing.h"
#include "kernels/sums.h"

#define JOIN(a, b) a##b
#define SYMBOL(set) JOIN(lr_kernels_, set)
#define QUOTE(set) #set
#define NAME(set) QUOTE(set)

const lr_kernel_set SYMBOL(LR_KERNEL_SET) = {
    .name = NAME(LR_KERNEL_SET),
    .copy = copy,
    .transpose = transpose,
    .fill = fill,
    .dot = dot,
    .axpy = axpy,
    .tally_weights = tally_weights,
    .take_roots = take_roots,
    .tally = tally,
    .gram = gram,
    .residuals = residuals,
    .weigh_residuals = weigh_residuals,
    .gradient = gradient,
    .line_sums = line_sums,
};
