/* Absorbed effects against R's lm and fixest. tests/reference/panels.R describes the lines. */
#include "panels.h"

#include <stdio.h>

enum {
    ROWS = 600
};

static panel make_rows(bool weighted) {
    panel p = panel_make((panel){ROWS, {1, 1, 1}, .weight_decades = weighted});
    for (uint64_t i = 0; i < ROWS; i++) {
        const uint64_t a = (i * i + 3 * i) % 97, b = 2 * ((i * 13 + i / 11) % 6) + a % 2,
                       c = i / 7 % 5;
        const double x = (double)(i * i * 7 % 101) / 8, z = (double)(i * i * i % 53) / 4;
        memcpy(p.x[i], (double[]){x, z, (double)a, (double)b, (double)c}, sizeof p.x[i]);
        p.y[i][1] =
            x - 2 * z + (double)(a % 9 + c) + (double)b / 2 + (double)((i * i * 31 + i) % 89) / 16;
        if (weighted)
            p.weights[i] = (double)(1 + i % 4);
    }
    return p;
}

static void check_line(char *line) {
    char *next = strchr(line, ';');
    assert_non_null(next);
    *next++ = 0;
    panel p = make_rows(strtol(next, &next, 10) == 1);
    linreg_model *model = panel_fit(&p, line);
    const double *w = linreg_model_coefficients(model, 1);
    double errors[3], residuals[ROWS];
    assert_ok(linreg_model_term_stats(model, 1, LINREG_TERM_STD_ERROR, errors, 3));
    assert_ok(linreg_model_row_stats(model, 1, LINREG_ROW_RESIDUAL, panel_x(&p), panel_y(&p),
                                     panel_weights(&p), residuals, ROWS));
    const double figures[] = {w[0],
                              w[1],
                              errors[1],
                              errors[2],
                              stat_of(model, 1, LINREG_STAT_DF_RESIDUAL),
                              stat_of(model, 1, LINREG_STAT_SIGMA),
                              stat_of(model, 1, LINREG_STAT_R2),
                              residuals[0],
                              stat_of(model, 1, LINREG_STAT_R2_WITHIN)};
    for (size_t k = 0; k < sizeof figures / sizeof *figures; k++)
        assert_close(figures[k], strtod(next, &next), 1e-12);
    linreg_model_free(model);
    panel_free(&p);
}

static void figures_are_those_of_r(void **state) {
    (void)state;
    FILE *file = fopen(TESTS_DIR "/reference/panels.txt", "r");
    assert_non_null(file);
    size_t lines = 0;
    for (char line[400]; fgets(line, sizeof line, file); lines++)
        check_line(line);
    fclose(file);
    assert_int_equal(lines, 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(figures_are_those_of_r)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
