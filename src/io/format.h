/* The parts that model files and stream files have in common. */
#ifndef LR_FORMAT_H
#define LR_FORMAT_H

#include "base/mat.h"
#include "io/section.h"

/* The most rows that a file or a stream counts. */
#define LR_MOST_ROWS ((uint64_t)1 << 62)

/* A described column as a file holds it. Levels that make no features or effects are somebody's
   ids or text, and prediction doesn't need them, so they are left out. */
lr_attribute lr_stored_attribute(const lr_design *design, size_t column);

/* A design that is being loaded has its attributes in the arena, and its sections complete them. */
static inline lr_attribute *lr_loaded_attribute(const lr_design *design, size_t column) {
    return (lr_attribute *)&design->attributes[column];
}

/* Makes their levels ready to be looked up, once it is known which stand for ids. */
linreg_status lr_index_loaded_levels(lr_arena *arena, const lr_design *design);

/* Every body starts with what is fitted. */
void lr_put_problem(lr_writer *out, const lr_problem *problem);

/* The design is complete, and borrows from the arena and the bytes. Its sizes are within the
   library's limits, but the caller must still see that there is data behind them. */
linreg_status lr_get_problem(lr_arena *arena, lr_reader *in, lr_problem *problem);

/* The cells of a factor that are on or above its diagonal, column by column. */
void lr_put_factor(lr_writer *out, lr_mat factor);
void lr_get_factor(lr_reader *in, double largest, lr_mat factor);

/* How many those are, for rows <= cols. */
static inline uint64_t lr_factor_fields(uint64_t rows, uint64_t cols) {
    return rows * (rows + 1) / 2 + rows * (cols - rows);
}

#endif
