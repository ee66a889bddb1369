/* A set of features is refused if the table of abilities has one of its pairs. Any other gives the
   figures of the same problem written out plainly, which is itself held to the conditions of
   optimality, and in which each option has an effect. */
#include "combined_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static feature_set trying; /* for the report of a failure */

static int name_the_failure(void **state) {
    (void)state;
    for (int f = 0; f < FEATURE_COUNT; f++)
        if (trying & ONLY(f))
            print_error("with %s\n", feature_name(f));
    trying = 0;
    return 0;
}

/* The stated limit on calls that see no data, or not all at once. */
static bool lacks_levels(feature_set uses) {
    return uses & (FROM_TO(STREAM, DECAY) | ONLY(KNOWN_COEFFICIENTS)) &&
           uses & (ONLY(FOUND_LEVELS) | FROM_TO(ABSORBED, ABSORBED_SLOPES));
}

/* The sum of the estimates; and an error, or -1 if that is refused. */
static void sample_plain_fit(feature_set uses, double figures[2]) {
    const posed p = pose(uses);
    const written_out all = write_out(&p);
    linreg_model *model = fit_plainly(&p, &all, posed_alpha(&p));
    answer errors;
    figures[0] = linreg_model_intercept(model, 0);
    for (size_t j = 0; j < p.features; j++)
        figures[0] += linreg_model_coefficients(model, 0)[j];
    ASK(errors, linreg_model_term_stats, model, 0, LINREG_TERM_STD_ERROR);
    figures[1] = errors.status == LINREG_OK ? errors.values[2] : -1;
    linreg_model_free(model);
    linreg_options_free(p.options);
}

static void assert_each_option_counts(feature_set uses) {
    const feature_set options = ONLY(WEIGHTS) | FROM_TO(INSTRUMENTS, PENALTY_FACTORS) |
                                FROM_TO(KNOWN_VARIANCES, EQUALITY) | FROM_TO(HUBER, QUANTILE);
    double all[2], fewer[2];
    sample_plain_fit(uses, all);
    for (int f = 0; f < FEATURE_COUNT; f++)
        if (uses & options & ONLY(f)) {
            sample_plain_fit(uses & ~ONLY(f), fewer);
            if (fabs(all[0] - fewer[0]) + fabs(all[1] - fewer[1]) < 1e-9)
                fail_msg("%s changed nothing", feature_name(f));
        }
}

static void try_set(feature_set uses) {
    trying = uses;
    const posed p = pose(uses);
    const linreg_status status = try_call(&p);
    linreg_options_free(p.options);
    if (lacks_levels(uses))
        assert_fails(status, LINREG_ERROR_UNSUPPORTED,
                     lr_can_combine(p.abilities) ? "find the levels" : "");
    else if (is_given(p.abilities, status) &&
             !(uses & (FROM_TO(FLOAT32, ARROW) | FROM_TO(FILES, KNOWN_COEFFICIENTS))))
        assert_each_option_counts(uses);
    trying = 0;
}

static int trials(void) {
    const char *text = getenv("LINREG_TRIALS");
    return text ? (int)strtol(text, NULL, 10) : 1;
}

/* Every pair of features is fitted, and every feature goes through every call. So does one pair in
 * eight, or all of them with LINREG_TRIALS=8. */
static void every_pair_and_every_call(void **state) {
    (void)state;
    for (int a = 0; a <= FILES; a++)
        for (int b = a; b <= FILES; b++) {
            const feature_set pair = with_feature(ONLY(a), b);
            if (!(pair & ONLY(a)))
                continue;
            try_set(pair);
            for (int call = STREAM; call < FEATURE_COUNT; call++)
                if (a == b || (a + 3 * b + call) % 8 < trials())
                    try_set(with_feature(pair, call));
        }
}

/* Features are added at random, unless the table refuses them. */
static void larger_sets(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 250 * trials(); round++) {
        feature_set uses = 0;
        const int among = round % 2 ? FEATURE_COUNT : STREAM;
        for (int k = 0; k < 24; k++) {
            const feature_set more = with_feature(uses, (int)(random_uniform(&seed) * among));
            uses = lr_can_combine(abilities_of(more)) && !lacks_levels(more) ? more : uses;
        }
        try_set(uses);
    }
}

static void lags_and_clusters_need_their_own_covariance(void **state) {
    (void)state;
    for (int feature = CLUSTERS; feature <= NEWEY_WEST; feature++)
        for (int kind = LINREG_COVARIANCE_CLASSICAL; kind <= LINREG_COVARIANCE_HC3; kind++) {
            const posed p = pose(ONLY(feature));
            assert_ok(linreg_options_set_covariance(p.options, (linreg_covariance)kind));
            assert_fails(try_call(&p), LINREG_ERROR_UNSUPPORTED,
                         feature == CLUSTERS ? "clusters" : "lags");
            linreg_options_free(p.options);
        }
}

/* Such a file is small beside the counts in it. */
static void short_names_and_unused_columns_pass_through_files(void **state) {
    (void)state;
    enum {
        COLUMNS = 500
    };
    const double cells[] = {1, 2, 4, 8, 9, 7};
    for (int formula = 0; formula < 2; formula++) {
        linreg_options *options;
        linreg_model *model;
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_add_target(options, "a"));
        assert_ok(linreg_options_add_target(options, "b"));
        assert_ok(linreg_options_set_formula(options, formula ? "x7" : NULL));
        assert_ok(linreg_fit(linreg_strided(cells, 3, COLUMNS, 1, 0), linreg_col_major(cells, 3, 2),
                             options, &model));
        model = through_a_file(model);
        assert_string_equal(linreg_model_target_name(model, 1), "b");
        assert_int_equal(linreg_model_columns(model), COLUMNS);
        linreg_model_free(model);
        linreg_options_free(options);
    }
}

static void diagnostics_know_a_fit_with_one_huge_level(void **state) {
    (void)state;
    double x[12][2], y[12];
    for (size_t i = 0; i < 12; i++) {
        x[i][0] = i == 0 ? 1e300 : 0.5;
        x[i][1] = y[i] = (double)i;
    }
    linreg_options *options;
    linreg_model *model;
    answer leverages;
    const linreg_matrix table = linreg_row_major(x[0], 12, 2), target = linreg_vector(y, 12);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_formula(options, ".:factor(x1)"));
    assert_ok(linreg_fit(table, target, options, &model));
    assert_ok(ASK(leverages, linreg_model_row_stats, model, 0, LINREG_ROW_LEVERAGE, table, target,
                  linreg_none()));
    assert_close(leverages.values[5], 1, 1e-9);
    linreg_model_free(model);
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_pair_and_every_call, name_the_failure),
        cmocka_unit_test_teardown(larger_sets, name_the_failure),
        cmocka_unit_test(lags_and_clusters_need_their_own_covariance),
        cmocka_unit_test(short_names_and_unused_columns_pass_through_files),
        cmocka_unit_test(diagnostics_know_a_fit_with_one_huge_level)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
