/* Every diagnostic and sandwich against exact arithmetic, on structured data with outliers. */
#include "figures.h"
#include "oracle.h"
#include "oracle_rows.h"
#include "structured.h"

#include <stdio.h>
#include <string.h>

enum {
    CLUSTERS = 11,
    LAGS = 3
};

typedef enum {
    AS_MADE,
    GROSS_X,
    GROSS_Y,
    GROSS_BOTH,
    GROSS_ROW,
    TWO_GROSS_ROWS,
    OFFSET_Y,
    TINY_NOISE,
    HEAVY_WEIGHT,
    SPOILINGS
} spoiling;

static row_oracle exact;
static char label[200];
static double fewest = 15;

static void require(const char *figure, size_t at, double actual, double expected) {
    const double digits = correct_digits(actual, expected);
    if (digits < 8)
        fail_msg("%s[%zu] is %.15g, not %.15g, for %s", figure, at, actual, expected, label);
    fewest = fmin(fewest, digits);
}

/* The gross value is a billion times the spread of its column. */
static void make_gross(const structured *s, double *cells, size_t stride, size_t row) {
    double spread = 0;
    for (size_t i = 1; i < s->rows; i++)
        spread += fmin(fabs(cells[i * stride] - cells[0]), 1e3) / (double)s->rows;
    cells[row * stride] = 999999999 * (spread > 0 ? spread : 1);
}

static void spoil(const structured *s, spoiling how) {
    const size_t row = s->odd_row;
    for (size_t j = 0; j < s->cols; j++)
        if (how == GROSS_ROW ||
            (j == 0 && (how == GROSS_X || how == GROSS_BOTH || how == TWO_GROSS_ROWS)))
            make_gross(s, s->x + j, s->cols, row);
    if (how == GROSS_Y || how == GROSS_BOTH || how == GROSS_ROW || how == TWO_GROSS_ROWS)
        make_gross(s, s->y + s->targets - 1, s->targets,
                   how == TWO_GROSS_ROWS ? (row + 7) % s->rows : row);
    for (size_t i = 0; i < s->rows; i++) {
        double *y = s->y + (i + 1) * s->targets - 1;
        *y += how == OFFSET_Y     ? 1.7e15
              : how == TINY_NOISE ? 1e9 * s->x[i * s->cols + s->cols - 1]
                                  : 0;
    }
    if (how == HEAVY_WEIGHT && s->weights)
        s->weights[row] = 1e9;
}

static void check_rows(const structured *s, size_t target) {
    static const char *const names[] = {"", "leverage", "standardised", "studentised", "Cook's"};
    for (int stat = LINREG_ROW_LEVERAGE; stat <= LINREG_ROW_COOKS_DISTANCE; stat++) {
        assert_ok(linreg_model_row_stats(model, target, (linreg_row_stat)stat, structured_x(s),
                                         structured_y(s), structured_weights(s), figures,
                                         MOST_FIGURES));
        for (size_t i = 0; i < s->rows; i++)
            require(names[stat], i, figures[i], exact.rows[stat][i]);
    }
    for (int kind = LINREG_ROBUST_HC0; kind <= LINREG_ROBUST_HC3; kind++) {
        assert_ok(linreg_model_robust_std_errors(model, target, (linreg_robust)kind,
                                                 structured_x(s), structured_y(s),
                                                 structured_weights(s), figures, MOST_FIGURES));
        for (size_t j = 0; j <= s->cols; j++)
            require("robust error", j + 100 * (size_t)kind, figures[j],
                    exact.errors[LINREG_COVARIANCE_HC0 + kind][j]);
    }
}

static void check_left_out(const structured *s, size_t target) {
    double rmse = NAN;
    const linreg_status status = linreg_leave_one_out(
        LINREG_METRIC_RMSE, structured_x(s), linreg_select_columns(structured_y(s), &target, 1),
        structured_weights(s), NULL, &rmse);
    assert_int_equal(status, isnan(exact.left_out_rmse) ? LINREG_ERROR_UNDEFINED : LINREG_OK);
    require("leave-one-out", 0, rmse, exact.left_out_rmse);
}

static void check_sandwich(const structured *s, size_t target, linreg_covariance kind) {
    static double ids[ORACLE_MOST_ROWS];
    linreg_options *own;
    assert_ok(linreg_options_new(&own));
    assert_ok(linreg_options_set_covariance(own, kind));
    assert_ok(linreg_options_set_lags(own, kind == LINREG_COVARIANCE_NEWEY_WEST ? LAGS : 0));
    const bool clustered = kind == LINREG_COVARIANCE_CLUSTER;
    char name[32];
    snprintf(name, sizeof name, "x%zu", s->cols);
    if (clustered)
        assert_ok(linreg_options_add_cluster(own, name));
    for (size_t i = 0; i < s->rows; i++)
        ids[i] = (double)(i % CLUSTERS);
    const linreg_matrix parts[] = {structured_x(s), linreg_vector(ids, s->rows)};
    linreg_model *fitted;
    assert_ok(linreg_fit_weighted(linreg_join(parts, 1 + clustered), structured_y(s),
                                  structured_weights(s), own, &fitted));
    assert_ok(
        linreg_model_term_stats(fitted, target, LINREG_TERM_STD_ERROR, figures, MOST_FIGURES));
    linreg_model_free(fitted);
    linreg_options_free(own);
    for (size_t j = 0; j <= s->cols; j++)
        require("sandwich's error", j + 100 * (size_t)kind, figures[j], exact.errors[kind][j]);
}

static void check_all(const structured *s) {
    const size_t target = s->targets - 1;
    const regression problem = {s->rows, s->cols,   s->targets, 1,
                                true,    .x = s->x, .y = s->y,  .weights = s->weights};
    oracle_diagnose(&problem, target, CLUSTERS, LAGS, &exact);
    assert_ok(fit_views(structured_x(s), structured_y(s), structured_weights(s)));
    check_rows(s, target);
    check_left_out(s, target);
    for (int kind = LINREG_COVARIANCE_HC0; kind <= LINREG_COVARIANCE_NEWEY_WEST; kind++)
        check_sandwich(s, target, (linreg_covariance)kind);
}

static void try_data(structured given, spoiling how) {
    structured s = structured_make(given);
    spoil(&s, how);
    snprintf(label, sizeof label, "%s, spoilt by %d, %zu x %zu, seed %d", structure_name(s.kind),
             (int)how, s.rows, s.cols, (int)s.seed);
    check_all(&s);
    structured_free(&s);
}

static void structured_data_keeps_8_digits(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2 * STRUCTURE_COUNT * SPOILINGS; seed++) {
        const structured given = {(structure)(seed % STRUCTURE_COUNT),
                                  26 + seed % 23,
                                  1 + seed % 5,
                                  1 + seed % 7 / 5,
                                  seed % 2 == 1,
                                  .seed = seed};
        try_data(given, (spoiling)(seed / STRUCTURE_COUNT % SPOILINGS));
    }
    print_message("%.1f digits at worst\n", fewest);
}

static void several_blocks_keep_them_too(void **state) {
    (void)state;
    try_data((structured){STRUCTURE_GAUSSIAN, 600, 9, .weighted = true, .seed = 1}, GROSS_ROW);
    try_data((structured){STRUCTURE_COUNTS, 530, 8, .seed = 2}, GROSS_Y);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(structured_data_keeps_8_digits),
                                       FIXTURE_TEST(several_blocks_keep_them_too)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
