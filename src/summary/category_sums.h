/* The Gram matrix of a dataset with categories, in double-double, from one pass over its entries.
 */
#ifndef LR_CATEGORY_SUMS_H
#define LR_CATEGORY_SUMS_H

#include "kernels/levels.h"
#include "rows/entries.h"
#include "summary/moments.h"

/* The sums of products, by the kinds of their two columns. The *full* columns are a column of ones,
   the dense features and the targets, each less its mean if the sums are centred. */
typedef struct {
    lr_precise_gram full;
    lr_by_level across; /* a row of full columns for each sparse feature */
    double *across_low;
    lr_dd *pairs;   /* for each sparse feature, a row of those outside the largest part */
    lr_dd *squares; /* of each sparse feature whose values aren't 1 */
} lr_level_sums;

typedef struct {
    lr_entries entries;
    lr_moments numbers; /* of entries.numbers, whose scaled units these are */
    bool centred;
    lr_level_sums sums;
    /* For each column of [1 features targets], its number among the full columns, or the number of
       those plus its own among the sparse features. */
    size_t *numbering;
    size_t *sources; /* for each full column after the ones, the column of entries.numbers */
} lr_category_sums;

/* Makes the pass over a dataset that has rows present, or fails at its first bad cell. The result
   borrows the dataset, and from the arena. */
linreg_status lr_sum_categories(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                bool centred, lr_category_sums *all);

/* What was taken from a column of entries.numbers that is a full one. */
static inline double lr_category_shift(const lr_category_sums *all, size_t j) {
    return all->centred ? all->numbers.columns[j].mean.hi : 0;
}

/* The weighted product of two columns of [1 features targets]. Of two targets, only the square. */
lr_dd lr_category_product(const lr_category_sums *all, size_t i, size_t j);

/* The dataset's moments. They borrow `columns`, which has room for the features and targets. */
void lr_category_moments(const lr_category_sums *all, lr_column *columns, lr_moments *moments);

#endif
