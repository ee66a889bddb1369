/* More text levels than are sorted in one step. */
#include "arrow_arrays.h"
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LEVELS = 600011, /* a prime, so that every multiple of a step is another level */
    DIGITS = 6
};

static void text_levels_come_out_sorted(void **state) {
    (void)state;
    char *bytes = malloc((size_t)LEVELS * DIGITS + 1);
    int32_t *offsets = calloc(LEVELS + 1, sizeof *offsets);
    double *y = calloc(LEVELS, sizeof *y);
    assert_true(bytes && offsets && y);
    for (size_t i = 0; i < LEVELS; i++) {
        const unsigned level = (unsigned)(i * 7919 % LEVELS);
        (void)snprintf(bytes + i * DIGITS, DIGITS + 1, "%06u", level);
        offsets[i + 1] = offsets[i] + DIGITS;
        y[i] = level;
    }
    arrow ids;
    make_array(&ids, "id", "u", offsets, LEVELS)->buffers[2] = bytes;
    ids.array.n_buffers = 3;
    assert_ok(linreg_options_set_formula(options, "1 | x0"));
    assert_ok(
        fit_views(linreg_arrow(&ids.schema, &ids.array), linreg_vector(y, LEVELS), linreg_none()));
    assert_ok(linreg_model_fixed_effects(model, 0, 0, y, LEVELS));
    for (size_t level = 0; level < LEVELS; level++) {
        assert_int_equal(strtoul(linreg_model_level_name(model, 0, level), NULL, 10), level);
        assert_true(fabs(y[level] - (double)level) < 1e-6);
    }
    free(bytes);
    free(offsets);
    free(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(text_levels_come_out_sorted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
