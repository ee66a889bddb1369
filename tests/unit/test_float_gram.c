/* The route whose Gram matrix is in floats gives the answer of the one in doubles. */
#include "figures.h"
#include "structured.h"

#include <string.h>

/* With no covariance to keep, the Gram matrix is in floats, unless a repeated column defeats them.
 */
static void floats_cost_no_digit(void **state) {
    (void)state;
    const structure kinds[] = {STRUCTURE_CORRELATED, STRUCTURE_MIXED_UNITS, STRUCTURE_HEAVY_TAILS};
    for (size_t k = 0; k < 3; k++) {
        structured s = structured_make((structured){kinds[k], 7200, 768, 1, k == 1, .seed = k});
        const bool repeats = k == 2;
        for (size_t i = 0; repeats && i < s.rows; i++)
            s.x[i * s.cols + 700] = s.x[i * s.cols + 3];
        double plain[768];
        assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLASSICAL));
        assert_ok(fit_views(structured_x(&s), structured_y(&s), structured_weights(&s)));
        memcpy(plain, linreg_model_coefficients(model, 0), sizeof plain);
        const double rss = overall(LINREG_STAT_RSS);
        assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_NONE));
        assert_ok(fit_views(structured_x(&s), structured_y(&s), structured_weights(&s)));
        assert_true(repeats || overall(LINREG_STAT_ITERATIONS) > 1);
        assert_close(overall(LINREG_STAT_RANK), 769 - repeats, 0);
        assert_close(overall(LINREG_STAT_RSS), rss, 1e-13);
        for (size_t j = 0; j < s.cols; j++)
            assert_close(linreg_model_coefficients(model, 0)[j], plain[j], 4e-16);
        structured_free(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(floats_cost_no_digit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
