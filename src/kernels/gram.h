/* The kernels that add up a block's Gram matrix, in double or in float. Part of block_loops.c. */
#ifndef LR_GRAM_H
#define LR_GRAM_H

#include "kernels/packing.h"

/* Floats are multiplied two to a double's place, so that both kinds share every address. */
typedef float vec_pairs __attribute__((vector_size(sizeof(vec))));

INLINE vec add_products(vec a, vec b, vec sum, bool floats) {
    if (!floats)
        return multiply_add(a, b, sum);
#if defined(__FMA__) && LANES == 8
    return (vec)_mm512_fmadd_ps((vec_pairs)a, (vec_pairs)b, (vec_pairs)sum);
#elif defined(__FMA__) && LANES == 4
    return (vec)_mm256_fmadd_ps((vec_pairs)a, (vec_pairs)b, (vec_pairs)sum);
#elif defined(__aarch64__)
    return (vec)vfmaq_f32((float32x4_t)sum, (float32x4_t)a, (float32x4_t)b);
#else
    return (vec)((vec_pairs)a * (vec_pairs)b + (vec_pairs)sum);
#endif
}

/* sum_each(), where each lane holds two floats. */
INLINE vec sum_each_pair(vec v[LANES]) {
    UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
        const int step = 1 << halving;
        UNROLLED for (int k = 0; k < LANES; k += 2 * step) {
            v[k] = (vec)((vec_pairs)even_groups(v[k], v[k + step], step) +
                         (vec_pairs)odd_groups(v[k], v[k + step], step));
        }
    }
    const vec_pairs sums = (vec_pairs)v[0];
#define ONE_OF_PAIR(lane, which) sums[2 * (lane) + (which)]
    return __builtin_convertvector(
        (vec_f32){EACH_LANE(ONE_OF_PAIR, 0)} + (vec_f32){EACH_LANE(ONE_OF_PAIR, 1)}, vec);
#undef ONE_OF_PAIR
}

/* A tile of the Gram matrix is up to LANES x TILE_WIDTH dot products, each in a register of its
   own, which fills the register file. Each loaded vector then serves several multiplications. */
enum {
    TILE_WIDTH = LANES == 2 ? 5 : 3,
    STRIP = 8 /* with fewer columns to serve, the second cache can't keep up */
};

INLINE void gram_tile(lr_mat a, size_t i, size_t height, size_t j, lr_mat gram, uintptr_t ahead,
                      bool floats) {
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
                sums[c][r] = add_products(down, across[c], sums[c][r], floats);
            }
        }
    }
    UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
        if (j + c < a.cols)
            store(lr_col(gram, j + c) + i,
                  load(lr_col(gram, j + c) + i) +
                      (floats ? sum_each_pair(sums[c]) : sum_each(sums[c])));
    }
}

/* Each height has a function to itself, since a tile needs every register. */
typedef void (*tile)(const lr_mat *a, size_t i, size_t j, const lr_mat *gram, uintptr_t ahead);

#define DEFINE_TILE(lane, floats)                                                                  \
    static void tile_##lane##_##floats(const lr_mat *a, size_t i, size_t j, const lr_mat *gram,    \
                                       uintptr_t ahead) {                                          \
        gram_tile(*a, i, (lane) + 1, j, *gram, ahead, floats);                                     \
    }
#define DEFINE_TILES(lane) DEFINE_TILE(lane, 0) DEFINE_TILE(lane, 1)
#define TILE(lane, floats) tile_##lane##_##floats

/* clang-format off */
DEFINE_TILES(0) DEFINE_TILES(1)
#if LANES > 2
DEFINE_TILES(2) DEFINE_TILES(3)
#endif
#if LANES > 4
DEFINE_TILES(4) DEFINE_TILES(5) DEFINE_TILES(6) DEFINE_TILES(7)
#endif

static const tile double_tiles[] = {EACH_LANE(TILE, 0)}, float_tiles[] = {EACH_LANE(TILE, 1)};
/* clang-format on */

/* Rows `top` to top + STRIP of the Gram matrix, from column `first` up to `end`. */
static void gram_strip(lr_mat a, size_t top, size_t first, size_t end, lr_mat gram,
                       const tile tiles[LANES], lr_ahead *ahead) {
    for (size_t j = first; j < end; j += TILE_WIDTH) {
        const size_t bottom = lr_min(lr_min(gram.rows, j + TILE_WIDTH), top + STRIP);
        for (size_t i = top; i < bottom; i += LANES) {
            const uintptr_t next = claim_ahead(ahead, a.rows * sizeof(double), lr_col(a, i));
            tiles[lr_min(bottom - i, LANES) - 1](&a, i, j, &gram, next);
        }
    }
}

/* A strip's own columns stay in the first cache, while a band of others passes through the second.
 */
static void add_gram(lr_mat a, lr_mat gram, const tile tiles[LANES], lr_ahead *ahead) {
    const size_t band = (size_t)TILE_WIDTH * 32;
    for (size_t first = 0; first < a.cols; first += band) {
        const size_t end = lr_min(first + band, a.cols);
        for (size_t top = 0; top < lr_min(gram.rows, end); top += STRIP) {
            /* A strip that starts inside the band ends its tiles at the band's edge. */
            const size_t lead = end < a.cols && top > first ? (top - first) % TILE_WIDTH : 0;
            gram_strip(a, top, lr_max(first, top - lead), end, gram, tiles, ahead);
        }
    }
}

/* Rounds each column to floats where it lies, with zeros up to a whole vector. */
static lr_mat round_to_floats(lr_mat a) {
    const size_t rows = lr_round_up(a.rows / 2, LANES);
    for (size_t j = 0; j < a.cols; j++) {
        double *column = lr_col(a, j);
        for (size_t i = 0; i < a.rows; i += LANES) {
            const vec_f32 rounded = __builtin_convertvector(load(column + i), vec_f32);
            memcpy(column + i / 2, &rounded, sizeof rounded);
        }
        for (size_t i = a.rows / 2; i < rows; i++)
            column[i] = 0;
    }
    return lr_part(a, 0, 0, rows, a.cols);
}

static void gram(lr_mat a, lr_mat gram, lr_ahead *ahead) {
    add_gram(a, gram, double_tiles, ahead);
}

static void float_gram(lr_mat a, lr_mat gram, lr_ahead *ahead) {
    add_gram(round_to_floats(a), gram, float_tiles, ahead);
}

#endif
