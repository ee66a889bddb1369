/* The lasso and the elastic net under bounds and equalities, and in streams, against their
   conditions for optimality. */
#include "trial.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_COLS = 300,
    GROUPS = 2
};

/* Feature j is in group j % GROUPS, and each group has the equality factors . w = its value. */
typedef struct {
    double alpha, l1_ratio;
    bool intercept, standardize, bounded, tied;
    double lower[MOST_COLS], upper[MOST_COLS], factors[MOST_COLS], values[GROUPS];
} setting;

/* The equalities are met by a point within the bounds. */
static setting make_setting(size_t cols, uint64_t seed, bool bounded, bool tied) {
    static const double ranges[][2] = {{0, INFINITY}, {-INFINITY, 0},       {-0.3, 0.1},
                                       {0.1, 0.7},    {-2, -0.2},           {0.3, 0.3},
                                       {0, 0.2},      {-INFINITY, INFINITY}};
    setting s = {pow(10, -4.5 * random_uniform(&seed) + 0.5), .bounded = bounded, .tied = tied};
    s.l1_ratio = random_uniform(&seed) < 0.7 ? 1 : 0.5;
    s.intercept = random_uniform(&seed) < 0.7;
    s.standardize = random_uniform(&seed) < 0.3;
    const bool non_negative = random_uniform(&seed) < 0.3, zero_sum = random_uniform(&seed) < 0.5;
    for (size_t j = 0; j < cols; j++) {
        const double *range = ranges[!bounded       ? 7
                                     : non_negative ? 0
                                                    : (size_t)(8 * random_uniform(&seed))];
        s.lower[j] = range[0];
        s.upper[j] = range[1];
        s.factors[j] = !tied ? 0 : zero_sum ? 1 : random_normal(&seed);
        s.values[j % GROUPS] +=
            s.factors[j] * fmin(fmax(zero_sum && !bounded ? 0 : 0.05, range[0]), range[1]);
    }
    return s;
}

/* The library gets the first equality and the sum of both. */
static linreg_options *options_for(const setting *s, size_t cols) {
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_intercept(options, s->intercept));
    assert_ok(linreg_options_set_standardize(options, s->standardize));
    assert_ok(linreg_options_set_elastic_net(options, s->alpha, s->l1_ratio));
    if (s->bounded)
        assert_ok(linreg_options_set_bounds(options, s->lower, s->upper, cols));
    if (!s->tied)
        return options;
    double first[MOST_COLS];
    for (size_t j = 0; j < cols; j++)
        first[j] = j % GROUPS ? 0 : s->factors[j];
    assert_ok(linreg_options_add_equality(options, first, cols, s->values[0]));
    assert_ok(linreg_options_add_equality(options, s->factors, cols, s->values[0] + s->values[1]));
    return options;
}

/* Each feature confines its group's multiplier to an interval, and those must overlap. */
static void check_optimal(const trial *t, const setting *s, const linreg_model *model,
                          size_t target, double tolerance) {
    const double l1 = s->alpha * s->l1_ratio, l2 = s->alpha - l1;
    const double *w = linreg_model_coefficients(model, target);
    double at_zero[MOST_COLS], gradient[MOST_COLS], slack = 0;
    double least[GROUPS] = {-INFINITY, -INFINITY}, most[GROUPS] = {INFINITY, INFINITY},
           sums[GROUPS] = {0};
    trial_error(t, target, NULL, s->intercept, at_zero);
    trial_error(t, target, w, s->intercept, gradient);
    for (size_t j = 0; j < t->cols; j++)
        slack = fmax(slack, tolerance * (1 + fabs(at_zero[j])));
    for (size_t j = 0; j < t->cols; j++) {
        assert_true(w[j] >= s->lower[j] && w[j] <= s->upper[j]);
        const double unit = s->standardize ? trial_spread(t, j, s->intercept) : 1;
        const double slope = gradient[j] - l2 * unit * unit * w[j];
        const double up =
            w[j] == s->upper[j] ? -INFINITY : slope - (w[j] < 0 ? -l1 : l1) * unit - slack;
        const double down =
            w[j] == s->lower[j] ? INFINITY : slope - (w[j] > 0 ? l1 : -l1) * unit + slack;
        if (!s->tied) {
            assert_true(up <= 0 && down >= 0);
            continue;
        }
        const size_t group = j % GROUPS;
        least[group] = fmax(least[group], (s->factors[j] > 0 ? up : down) / s->factors[j]);
        most[group] = fmin(most[group], (s->factors[j] > 0 ? down : up) / s->factors[j]);
        sums[group] += s->factors[j] * w[j];
    }
    for (size_t group = 0; group < GROUPS; group++) {
        assert_true(least[group] <= most[group]);
        assert_true(fabs(sums[group] - s->values[group]) <= 1e-11);
    }
    assert_true(linreg_model_converged(model));
}

/* Every other problem has a constant, a copy, a sum and a near copy among its columns. */
static trial make_trial(unsigned seed, bool large) {
    static const trial shapes[] = {{60, 8, 2, 1, 1, .seed = 0},
                                   {50, 20, 1, 0.3, 1, .sparse = true},
                                   {12, 30, 2, 1, 1, .seed = 0},
                                   {40, 300, 1, 0.05, 1, .sparse = true}};
    trial shape = shapes[seed % (large ? 4 : 3)];
    shape.weighted = seed % 5 == 0;
    shape.seed = seed;
    trial t = trial_make(shape);
    for (double *row = t.x; seed / 4 % 2 && row < t.x + t.rows * t.cols; row += t.cols) {
        row[2] = 0.5;
        row[3] = row[0];
        row[4] = row[0] + row[1];
        row[5] = row[1] + 1e-4 * row[5];
    }
    return t;
}

static void check_fits(unsigned count, bool tied) {
    for (unsigned seed = 0; seed < count; seed++) {
        trial t = make_trial(seed, !tied);
        const setting s = make_setting(t.cols, seed, !tied || seed % 2, tied);
        linreg_options *options = options_for(&s, t.cols);
        linreg_model *model = trial_fit(&t, options);
        assert_true(tied != (linreg_model_method(model) == LINREG_METHOD_COORDINATE_DESCENT));
        for (size_t target = 0; target < t.targets; target++)
            check_optimal(&t, &s, model, target, tied ? 1e-9 : 1e-7);
        linreg_model_free(model);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void bounded_fits_are_optimal(void **state) {
    (void)state;
    check_fits(120, false);
}

static void fits_with_equalities_are_optimal(void **state) {
    (void)state;
    check_fits(120, true);
}

static linreg_stream *stream_of(const trial *t, const linreg_options *options, size_t first,
                                size_t count) {
    linreg_stream *stream;
    assert_ok(linreg_stream_new(t->cols, t->targets, options, &stream));
    assert_ok(
        linreg_stream_add(stream, linreg_row_major(t->x + first * t->cols, count, t->cols),
                          linreg_row_major(t->y + first * t->targets, count, t->targets),
                          t->weighted ? linreg_vector(t->weights + first, count) : linreg_none()));
    return stream;
}

static linreg_stream *through_a_file(linreg_stream *stream) {
    static unsigned char bytes[1 << 14];
    size_t length;
    assert_ok(linreg_stream_to_bytes(stream, bytes, sizeof bytes, &length));
    linreg_stream_free(stream);
    assert_ok(linreg_stream_from_bytes(bytes, length, NULL, &stream));
    return stream;
}

/* The first half of the rows is saved and merged with the second, after a decay if it has weights.
 */
static void streams_are_optimal(void **state) {
    (void)state;
    for (unsigned seed = 0; seed < 120; seed++) {
        trial t = make_trial(seed, false);
        const setting s = make_setting(t.cols, seed, seed % 2, seed % 7 < 2);
        linreg_options *options = options_for(&s, t.cols);
        const size_t half = t.rows / 2;
        linreg_stream *stream = stream_of(&t, options, 0, half);
        linreg_stream *rest = stream_of(&t, options, half, t.rows - half);
        assert_ok(linreg_stream_decay(stream, t.weighted ? 0.25 : 1));
        for (size_t i = 0; t.weighted && i < half; i++)
            t.weights[i] *= 0.25;
        stream = through_a_file(stream);
        assert_ok(linreg_stream_merge(stream, rest));
        for (bool converged = t.weighted || seed % 4; !converged;) {
            assert_ok(linreg_stream_revisit(stream, trial_x(&t), trial_y(&t), linreg_none()));
            assert_ok(linreg_stream_refine(stream, &converged));
        }
        linreg_model *model;
        assert_ok(linreg_stream_fit(stream, &model));
        for (size_t target = 0; target < t.targets; target++)
            check_optimal(&t, &s, model, target, 1e-9);
        linreg_model_free(model);
        linreg_stream_free(stream);
        linreg_stream_free(rest);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void streams_of_other_penalties_do_not_merge(void **state) {
    (void)state;
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    linreg_stream *streams[2];
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_elastic_net(options, 0.1, k ? 1 : 0.5));
        assert_ok(linreg_stream_new(2, 1, options, &streams[k]));
    }
    assert_fails(linreg_stream_merge(streams[0], streams[1]), LINREG_ERROR_SHAPE, "penalty");
    linreg_stream_free(streams[0]);
    linreg_stream_free(streams[1]);
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounded_fits_are_optimal),
        cmocka_unit_test(fits_with_equalities_are_optimal),
        cmocka_unit_test(streams_are_optimal),
        cmocka_unit_test(streams_of_other_penalties_do_not_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
