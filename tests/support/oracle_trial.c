#include "oracle_trial.h"

#include "base/random.h"
#include "check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void *keep_array(trial *t, void *array) {
    assert_true(t->array_count < TRIAL_MOST_ARRAYS);
    return t->arrays[t->array_count++] = array;
}

void *trial_array(trial *t, size_t count, size_t size) {
    return keep_array(t, zeroed_array(count, size));
}

size_t trial_between(trial *t, size_t least, size_t most) {
    return least + lr_random_below(&t->random, most - least + 1);
}

bool trial_one_in(trial *t, size_t count) {
    return lr_random_below(&t->random, count) == 0;
}

double trial_magnitude(trial *t, double least, double most) {
    return pow(10, least + (most - least) * random_uniform(&t->random));
}

/* Often within a vector's width of the edge of a block. */
static size_t choose_rows(trial *t, size_t columns) {
    if (trial_one_in(t, 5))
        return 256 * trial_between(t, 1, columns > 8 ? 2 : 9) - 9 + trial_between(t, 0, 18);
    return 2 * columns + trial_between(t, 3, trial_one_in(t, 2) ? 12 : 150);
}

static void choose_problem(trial *t) {
    regression *problem = &t->problem;
    problem->columns = trial_between(t, 1, trial_one_in(t, 8) ? 26 : 7);
    problem->rows = choose_rows(t, problem->columns);
    problem->targets = trial_one_in(t, 4) ? trial_between(t, 2, 5) : 1;
    problem->degree = 1;
    problem->intercept = !trial_one_in(t, 4);
    t->condition = trial_magnitude(t, 0, trial_one_in(t, 2) ? 3 : 10);
    t->offset = trial_one_in(t, 3) ? 0 : trial_magnitude(t, 0, 12 - log10(t->condition));
    t->decades = trial_one_in(t, 3) ? 0 : trial_one_in(t, 4) ? 100 : 9;
    t->noise = trial_one_in(t, 8) ? 0 : trial_magnitude(t, trial_one_in(t, 2) ? -2 : -14, 3);
    t->order = (row_pattern)trial_between(t, 0, ROW_PATTERNS - 1);
    if (trial_one_in(t, 2))
        t->weighting = (weight_pattern)trial_between(t, 1, WEIGHT_PATTERNS - 1);
}

/* Some are 0 but for noise and rounding, which is the hardest size to get right. */
static double *choose_coefficients(trial *t) {
    const size_t columns = t->problem.columns, count = t->problem.targets * columns;
    double *coefficients = trial_array(t, count, sizeof(double));
    for (size_t k = 0; k < count; k++)
        coefficients[k] = k % columns > 0 && trial_one_in(t, 5) ? 0 : random_normal(&t->random);
    return coefficients;
}

/* Without an intercept an offset would raise the condition, so there is none. */
void trial_generate(trial *t) {
    regression *problem = &t->problem;
    const column_units units = {problem->intercept ? t->offset : 0, t->decades};
    const size_t enough = problem->columns * problem->degree + 3;
    data_description description = {~t->seed,
                                    problem->rows,
                                    problem->columns,
                                    problem->targets,
                                    .condition = t->condition,
                                    .order = t->order,
                                    .noise = t->noise,
                                    .x_units = units,
                                    .y_units = units,
                                    .least_present = enough <= problem->rows ? enough : 2};
    description.coefficients = choose_coefficients(t);
    if (t->weighting != WEIGHTS_NONE) {
        const bool huge = t->weighting == WEIGHTS_HUGE;
        description.least_weight = huge ? trial_magnitude(t, -106, 94) : 0.1;
        description.weight_decades = huge ? 12 : 2;
    }
    if (t->weighting == WEIGHTS_ZEROS)
        description.zero_weights = ZERO_WEIGHTS_POISONED;
    const generated data = generate(description);
    free(data.coefficients);
    problem->x = keep_array(t, data.x);
    problem->y = keep_array(t, data.y);
    problem->weights = keep_array(t, data.weights);
}

void trial_solve(trial *t) {
    oracle_free(&t->exact);
    t->exact = oracle_solve(&t->problem);
    assert_ok(linreg_options_set_intercept(t->options, t->problem.intercept));
    assert_ok(linreg_options_set_degree(t->options, t->problem.degree));
    assert_ok(linreg_options_set_ridge(t->options, t->problem.ridge));
    assert_ok(linreg_options_set_standardize(t->options, t->problem.standardize));
}

bool trial_fit_views(trial *t, linreg_matrix x, linreg_matrix y, linreg_matrix weights) {
    linreg_model_free(t->model);
    const linreg_status status = linreg_fit_weighted(x, y, weights, t->options, &t->model);
    return trial_expect(t, status == LINREG_OK, "%s", linreg_last_error());
}

bool trial_fit(trial *t) {
    const regression *problem = &t->problem;
    return trial_fit_views(t, linreg_row_major(problem->x, problem->rows, problem->columns),
                           linreg_row_major(problem->y, problem->rows, problem->targets),
                           problem->weights ? linreg_vector(problem->weights, problem->rows)
                                            : linreg_none());
}

double trial_offset(const trial *t) {
    double most = 1;
    for (size_t j = 0; j < t->exact.features; j++)
        if (t->exact.norms[j] > 0)
            most = fmax(most, fabs(t->exact.means[j]) * sqrt(t->exact.weight) / t->exact.norms[j]);
    return most;
}

double trial_stat(const trial *t, size_t target, linreg_stat stat) {
    double value = NAN;
    assert_ok(linreg_model_stat(t->model, target, stat, &value));
    return value;
}

void trial_expect_honesty(trial *t) {
    for (size_t k = 0; k < t->problem.targets; k++) {
        const double claimed = trial_stat(t, k, LINREG_STAT_DIGITS);
        const double real = oracle_digits(&t->exact, k, linreg_model_coefficients(t->model, k));
        trial_expect(t, claimed >= 0 && claimed <= real + 1, "claims %.1f digits but has %.1f",
                     claimed, real);
    }
}

bool trial_expect(trial *t, bool holds, const char *format, ...) {
    if (holds || t->failed)
        return holds;
    t->failed = true;
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    const regression *problem = &t->problem;
    print_error("\n    seed %zu: %zu x %zu, targets %zu, degree %zu, intercept %d, ridge %.2g, "
                "standardize %d, condition %.2g, offset %.2g, decades %g, noise %.2g, order %u, "
                "weighting %u, method %u\n",
                (size_t)t->seed, problem->rows, problem->columns, problem->targets, problem->degree,
                problem->intercept, problem->ridge, problem->standardize, t->exact.condition,
                trial_offset(t), t->decades, t->noise, t->order, t->weighting,
                linreg_model_method(t->model));
    return false;
}

static void end_trial(trial *t) {
    oracle_free(&t->exact);
    linreg_options_free(t->options);
    linreg_model_free(t->model);
    while (t->array_count > 0)
        free(t->arrays[--t->array_count]);
}

static size_t setting(const char *name, size_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

void run_trials(size_t count, bool (*property)(trial *)) {
    const size_t first = setting("LINREG_SEED", 1);
    const size_t last = setting("LINREG_SEED", count * setting("LINREG_TRIALS", 1));
    size_t failures = 0, outside = 0;
    for (size_t seed = first; seed <= last; seed++) {
        trial t = {.seed = seed, .random = seed};
        assert_ok(linreg_options_new(&t.options));
        choose_problem(&t);
        outside += !property(&t);
        failures += t.failed;
        end_trial(&t);
    }
    if (failures > 0 || 2 * outside > last)
        fail_msg("of %zu trials, %zu failed and %zu were out of range", last - first + 1, failures,
                 outside);
}
