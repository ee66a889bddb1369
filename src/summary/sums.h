/* All the sums of products of a few columns, in double-double from one pass. They give the moments
   and the Gram matrix, and also any solution's residual and gradient, with no second pass. */
#ifndef LR_REDUCE_SUMS_H
#define LR_REDUCE_SUMS_H

#include "kernels/precise.h"
#include "summary/moments.h"

/* The relative error of a sum, beside the product of its two columns' lengths. */
#define LR_SUMS_ERROR (8 * LR_DD_SUM_ERROR)

enum {
    LR_MOST_EXACT_WIDTH = 12 /* past this, two plain passes cost little more */
};

typedef struct lr_sums {
    size_t width;             /* of [features targets]; column `width` is all ones */
    lr_precise_gram products; /* weighted, of the shifted columns */
    const double *shifts;     /* what was taken from each column, exactly */
    lr_dd *offsets;           /* the mean of what was left */
    lr_moments moments;
} lr_sums;

static inline bool lr_suits_sums(const lr_dataset *data) {
    return lr_dataset_width(data) <= LR_MOST_EXACT_WIDTH && !data->design.powers &&
           !(data->stage && data->stage->has_low);
}

/* Adds up a dataset that suits this, and has rows present. Unless the sums are `*sound`, it has a
   bad cell or a column that can't be shifted exactly. They borrow from the arena. */
linreg_status lr_add_up(lr_arena *arena, const lr_dataset *data, const lr_run *run, lr_sums *sums,
                        bool *sound);

/* As lr_count_and_mark_rows(), for a dataset that is about to be added up. Where one pass can do
 * both it does, and leaves the sums in the dataset for lr_add_up(). */
linreg_status lr_count_and_add_up(lr_arena *arena, lr_dataset *data);

/* The weighted sum of the products of two shifted columns. */
static inline lr_dd lr_sum_of(const lr_sums *sums, size_t i, size_t j) {
    return *lr_gram_cell(&sums->products, i, j);
}

/* The same about their means. */
static inline lr_dd lr_centred_sum(const lr_sums *sums, size_t i, size_t j) {
    return lr_dd_subtract(lr_sum_of(sums, i, j),
                          lr_dd_multiply(sums->offsets[i], lr_sum_of(sums, j, sums->width)));
}

/* The centred Gram matrix, rounded. It borrows from the arena. */
linreg_status lr_gram_of_sums(lr_arena *arena, const lr_sums *sums, lr_gram *gram);

#endif
