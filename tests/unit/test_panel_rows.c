/* Sorting rows by unit and time, and counting periods. */
#include "arrow_arrays.h"
#include "fixture.h"
#include "rows/panel.h"
#include "run/fit/training.h"

static lr_training training;
static lr_panel_rows panel;
static lr_periods periods;
static arrow a, b, table;

static linreg_status sort_rows(lr_arena *arena, linreg_matrix x, linreg_matrix weights,
                               bool with_absent) {
    const linreg_matrix y = linreg_select_columns(x, (size_t[]){0}, 1);
    assert_ok(linreg_options_set_formula(options, "1"));
    LR_TRY(lr_open_training(arena, options, &x, &y, &weights, &training));
    LR_TRY(lr_sort_panel(arena, &training.data, with_absent, &panel));
    return lr_find_periods(arena, &training.data, &panel, &periods);
}

static void rows_come_out_by_unit_and_time(void **state) {
    (void)state;
    enum {
        ROWS = 900
    };
    static double x[ROWS][2], weights[ROWS];
    assert_ok(linreg_options_set_panel(options, "x0", "x1"));
    for (uint64_t trial = 0, seed = 1; trial < 24; trial++) {
        LR_ARENA(arena);
        size_t present = 0;
        const double step = LIST(1, 1e9, 0.37)[trial % 3];
        for (size_t i = 0; i < ROWS; i++) {
            x[i][0] = floor(7 * random_uniform(&seed)) * step;
            x[i][1] = trial % 4 == 0 ? (double)i
                      : i < 300      ? -1
                                     : floor(9000 * random_uniform(&seed)) * step;
            weights[i] = random_uniform(&seed) < 0.9;
            present += weights[i] > 0 || trial % 2;
        }
        assert_ok(sort_rows(arena, linreg_row_major(x[0], ROWS, 2), linreg_vector(weights, ROWS),
                            trial % 2));
        assert_int_equal(panel.rows, present);
        for (size_t place = 1; place < present; place++) {
            const size_t i = lr_panel_row(&panel, place - 1), k = lr_panel_row(&panel, place);
            assert_true(x[i][0] != x[k][0]   ? x[i][0] < x[k][0]
                        : x[i][1] != x[k][1] ? x[i][1] < x[k][1]
                                             : i < k);
            assert_int_equal(lr_period_of(&periods, i) < lr_period_of(&periods, k),
                             x[i][1] < x[k][1]);
            assert_true(panel.starts[panel.unit_of[k]] <= place &&
                        place < panel.starts[panel.unit_of[k] + 1]);
        }
    }
}

static void whole_numbers_keep_their_gaps_and_other_times_do_not(void **state) {
    (void)state;
    LR_ARENA(arena);
    const char *const years[] = {"2010", "1990", "1995"};
    const int32_t whole[] = {2010, 1990, 1995};
    const double halves[] = {20.5, 0.5, 5.5};
    assert_ok(linreg_options_set_panel(options, NULL, "t"));
    make_array(&a, "y", "g", LIST(1, 2, 3), 3);
    for (size_t k = 0; k < 4; k++) {
        if (k == 0)
            make_strings(&b, "t", "u", years, 3);
        else
            make_array(&b, "t",
                       k == 1   ? "i"
                       : k == 2 ? "tdD"
                                : "g",
                       k < 3 ? (const void *)whole : halves, 3);
        assert_ok(sort_rows(arena, MAKE_STRUCT(&table, &a, &b), linreg_none(), false));
        assert_ok(lr_check_panel_ties(&training.data, &panel));
        assert_int_equal(periods.count, 3);
        for (size_t row = 0; row < 3; row++)
            assert_int_equal(lr_period_of(&periods, row), ((uint64_t[]){k < 2 ? 4 : 2, 0, 1})[row]);
    }
    make_strings(&b, "t", "u", (const char *[]){"1.5", "Jan", "Feb"}, 3);
    assert_refused(sort_rows(arena, view_of(&table), linreg_none(), false),
                   "\"Feb\", but must hold numbers or dates");
}

static void gaps_and_ties_are_named(void **state) {
    (void)state;
    LR_ARENA(arena);
    const linreg_matrix x = linreg_row_major(LIST(1, 5, 2, 5, 1, NAN, 1, 5), 4, 2);
    assert_refused(linreg_options_set_panel(options, "x0", "x0"), "both");
    assert_ok(linreg_options_set_panel(options, "x0", "when"));
    assert_refused(sort_rows(arena, x, linreg_none(), true), "no column of times");
    assert_ok(linreg_options_set_panel(options, "x0", "x1"));
    assert_fails(sort_rows(arena, x, linreg_none(), true), LINREG_ERROR_NOT_FINITE, "x[2, 1]");
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(sort_rows(arena, x, linreg_none(), true));
    assert_int_equal(panel.rows, 3);
    assert_refused(lr_check_panel_ties(&training.data, &panel),
                   "rows 0 and 3 have the same unit and time");
    assert_ok(linreg_options_set_panel(options, "x0", NULL));
    assert_ok(sort_rows(arena, x, linreg_none(), false));
    for (size_t row = 0; row < 4; row++)
        assert_int_equal(lr_period_of(&periods, row), ((uint64_t[]){0, 0, 1, 2})[row]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(rows_come_out_by_unit_and_time),
        FIXTURE_TEST(whole_numbers_keep_their_gaps_and_other_times_do_not),
        FIXTURE_TEST(gaps_and_ties_are_named),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
