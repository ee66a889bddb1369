/* The family of kernels for many small fits. See family.h. */
#include "kernels/tiles_figures.h"
#include "kernels/tiles_sums.h"

const lr_tile_kernel_set LR_KERNELS_OF(lr_tile_kernels) = {
    .lanes = LANES,
    .pack = pack,
    .trim_origin = trim_origin,
    .add_rows = add_rows,
    .scan_rows = scan_rows,
    .add_records = add_records,
    .centre = centre,
    .eliminate = eliminate,
    .conclude = conclude,
};
