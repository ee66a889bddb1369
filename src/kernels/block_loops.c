/* The family of kernels that work on blocks. See family.h. */
#include "kernels/exact.h"
#include "kernels/gram.h"
#include "kernels/packing.h"
#include "kernels/sums.h"

#define QUOTE(set) #set
#define NAME(set) QUOTE(set)

const lr_kernel_set LR_KERNELS_OF(lr_kernels) = {
    .name = NAME(LR_KERNEL_SET),
    .copy = copy,
    .read = read_rows,
    .fill = fill,
    .dot = dot,
    .axpy = axpy,
    .tally_weights = tally_weights,
    .clear_absent = clear_absent,
    .take_roots = take_roots,
    .tally = tally,
    .gram = add_gram,
    .residuals = residuals,
    .weigh_residuals = weigh_residuals,
    .gradient = gradient,
};
