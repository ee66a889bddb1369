/* Numbering ids and sorting rows, against a plain search and a plain sort. */
#include "check.h"
#include "rows/dataset.h"
#include "rows/levels.h"
#include "rows/sort.h"

enum {
    COUNT = 700,
    MANY = 140000 /* rows, which two threads share */
};

/* Close keys, close ones that drift or wrap round, multiples of a power of two, and any. */
static uint64_t draw_key(uint64_t *seed, int kind, size_t i) {
    const uint64_t small = lr_random_below(seed, 300);
    switch (kind) {
    case 0:
        return LR_SIGNED_ZERO - 150 + small;
    case 1:
        return 5000 - 7 * i + small % 4;
    case 2:
        return small - 150;
    case 3:
        return small << 40;
    default:
        return i < COUNT / 2 ? small : lr_hash(small);
    }
}

static void keys_are_numbered_as_they_first_appear(void **state) {
    (void)state;
    for (uint64_t trial = 0, seed = 1; trial < 20; trial++) {
        LR_ARENA(arena);
        lr_numbering numbering = {.arena = arena};
        uint64_t keys[COUNT], distinct[COUNT];
        size_t known = 0;
        for (size_t i = 0; i < COUNT; i++)
            keys[i] = draw_key(&seed, (int)(trial % 5), i);
        for (size_t first = 0, count; first < COUNT; first += count) {
            uint32_t found[LR_MOST_NUMBERED], numbers[LR_MOST_NUMBERED];
            const size_t before = known;
            count = lr_min(1 + lr_random_below(&seed, LR_MOST_NUMBERED), COUNT - first);
            const bool all = lr_find_many(&numbering, keys + first, NULL, count, found);
            assert_ok(lr_number_many(&numbering, keys + first, NULL, count, numbers));
            for (size_t i = 0, k; i < count; i++) {
                distinct[known] = keys[first + i];
                for (k = 0; distinct[k] != keys[first + i];)
                    k++;
                known += k == known;
                assert_int_equal(numbers[i], k);
                assert_int_equal(found[i], k < before ? k : LR_NO_LEVEL);
            }
            assert_int_equal(all, known == before);
        }
    }
}

/* The top bit of a long text's last word is no part of its key, so some of these share one. */
static void texts_that_differ_in_one_bit_are_apart(void **state) {
    (void)state;
    LR_ARENA(arena);
    lr_numbering numbering = {.arena = arena};
    for (int round = 0; round < 2; round++)
        for (size_t length = 1, next = 0; length <= 25; length++) {
            lr_text texts[LR_MOST_NUMBERED];
            uint32_t numbers[LR_MOST_NUMBERED];
            for (size_t bit = 0; bit <= 8 * length; bit++) {
                char *bytes = lr_take_zeros(arena, length + 1, 1);
                bytes[bit / 8] = (char)(1 << bit % 8);
                texts[bit] = (lr_text){bytes, length};
            }
            assert_ok(lr_number_many(&numbering, NULL, texts, 8 * length + 1, numbers));
            for (size_t bit = 0; bit <= 8 * length; bit++)
                assert_int_equal(numbers[bit], next++);
        }
}

/* One fraction, late in the second share, makes every id be read again. */
static void rows_get_their_ids_ranks_and_are_sorted_by_them(void **state) {
    (void)state;
    for (uint64_t trial = 0, seed = 2; trial < 6; trial++) {
        LR_ARENA(arena);
        arena->run = &(lr_run){.threads = 1 + trial % 2};
        double *cells = lr_take(arena, MANY, sizeof *cells);
        for (size_t i = 0; i < MANY; i++)
            cells[i] = trial / 2 == 0 ? floor((double)i / 140)
                                      : 1e9 * (double)lr_random_below(&seed, 1000) - 5e11;
        cells[MANY - 3] += trial / 2 == 2 ? 0.5 : 0;
        const lr_dataset data = {lr_view_of_doubles(cells, MANY, 1), .design.columns = 1,
                                 .rows = MANY};
        lr_attribute levels;
        uint32_t *ids;
        assert_ok(lr_number_rows(arena, &data, 0, &levels, &ids));
        assert_int_equal(levels.levels, trial / 2 == 2 ? 1001 : 1000);
        lr_sorted_rows sorted;
        assert_ok(lr_sort_rows(arena, ids, MANY, levels.levels - 1, false, &sorted));
        assert_int_equal(sorted.order == NULL, trial / 2 == 0);
        bool right = sorted.starts[0] == 0 && sorted.starts[levels.levels] == MANY;
        for (size_t place = 0, last = 0; place < MANY; place++) {
            const size_t row = sorted.order ? sorted.order[place] : place;
            right &= place >= sorted.starts[ids[row]] && place < sorted.starts[ids[row] + 1];
            right &= place == 0 || (ids[row] == ids[last] ? cells[row] == cells[last] && row > last
                                                          : cells[row] > cells[last]);
            last = row;
        }
        assert_true(right);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_numbered_as_they_first_appear),
        cmocka_unit_test(texts_that_differ_in_one_bit_are_apart),
        cmocka_unit_test(rows_get_their_ids_ranks_and_are_sorted_by_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
