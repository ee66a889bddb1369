/* The kernels that add up a block's Gram matrix. Part of block_loops.c. */
#ifndef LR_GRAM_H
#define LR_GRAM_H

#include "kernels/packing.h"

/* A tile of the Gram matrix is up to LANES x TILE_WIDTH dot products, each in a register of its
   own, which fills the register file. Each loaded vector then serves several multiplications. */
enum {
    TILE_WIDTH = LANES == 2 ? 5 : 3,
    STRIP = 8 /* with fewer columns to serve, the second cache can't keep up */
};

INLINE void gram_tile(lr_mat a, size_t i, size_t height, size_t j, lr_mat gram, uintptr_t ahead) {
    const double *left[LANES], *right[TILE_WIDTH]; /* the columns' ends, so that k counts up to 0 */
    vec sums[TILE_WIDTH][LANES];
    UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
        const size_t col = lr_min(j + c, a.cols - 1);
        right[c] = pinned(lr_col(a, col) + a.rows);
        __builtin_prefetch(lr_col(gram, col) + i, 1);
        UNROLLED for (size_t r = 0; r < LANES; r++) {
            sums[c][r] = splat(0);
        }
    }
    UNROLLED for (size_t r = 0; r < height; r++) {
        left[r] = pinned(lr_col(a, i + r) + a.rows);
    }
    for (ptrdiff_t k = -(ptrdiff_t)a.rows; k != 0; k += LANES) {
        vec across[TILE_WIDTH];
        lr_fetch(ahead + (a.rows + (size_t)k) * sizeof(double));
        UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
            across[c] = load(right[c] + k);
            if (LANES == 8) /* a line a step is more than the processor fetches by itself */
                __builtin_prefetch(right[c] + k + 32);
        }
        UNROLLED for (size_t r = 0; r < height; r++) {
            const vec down = in_register(load(left[r] + k));
            UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
                sums[c][r] = multiply_add(down, across[c], sums[c][r]);
            }
        }
    }
    UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
        if (j + c < a.cols)
            store(lr_col(gram, j + c) + i, load(lr_col(gram, j + c) + i) + sum_each(sums[c]));
    }
}

/* It is apart from its caller, since a tile needs every register. */
static __attribute__((noinline)) void add_tile(const lr_mat *a, size_t i, size_t height, size_t j,
                                               const lr_mat *gram, uintptr_t ahead) {
    UNROLLED for (size_t constant = LANES; constant > 0; constant--) {
        if (height == constant)
            gram_tile(*a, i, constant, j, *gram, ahead);
    }
}

/* Rows `top` to top + STRIP of the Gram matrix, from column `first` up to `end`. A block of several
   bands is too large for the second cache, so some tiles fetch the next strip's columns. */
static void gram_strip(lr_mat a, size_t top, size_t first, size_t end, lr_mat gram,
                       lr_ahead *ahead) {
    size_t coming = top + STRIP;
    for (size_t j = first, turn = 0; j < end; j += TILE_WIDTH) {
        const size_t bottom = lr_min(lr_min(gram.rows, j + TILE_WIDTH), top + STRIP);
        for (size_t i = top; i < bottom; i += LANES) {
            const uintptr_t next =
                coming < lr_min(top + (size_t)2 * STRIP, first) && turn++ % 3 == 0
                    ? (uintptr_t)lr_col(a, coming++)
                    : claim_ahead(ahead, a.rows * sizeof(double), lr_col(a, i));
            add_tile(&a, i, lr_min(bottom - i, LANES), j, &gram, next);
        }
    }
}

/* A strip's own columns stay in the first cache, while a band of others passes through the second.
 */
static void add_gram(lr_mat a, lr_mat gram, lr_ahead *ahead) {
    const size_t band = (size_t)TILE_WIDTH * 48;
    for (size_t first = 0; first < a.cols; first += band) {
        const size_t end = lr_min(first + band, a.cols);
        for (size_t top = 0; top < lr_min(gram.rows, end); top += STRIP) {
            /* A strip that starts inside the band ends its tiles at the band's edge. */
            const size_t lead = end < a.cols && top > first ? (top - first) % TILE_WIDTH : 0;
            gram_strip(a, top, lr_max(first, top - lead), end, gram, ahead);
        }
    }
}

#endif
