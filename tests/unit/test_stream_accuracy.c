/* A stream's digits, held against the exact solution, dgels and the in-memory fit. */
#include "check.h"
#include "oracle.h"

#include <math.h>

enum {
    ROWS = 12000,
    COLUMNS = 5,
    CHUNKINGS = 5
};

typedef enum {
    ORDINARY,
    SORTED,
    DRIFTING,
    TIMESTAMPS,
    CORRELATED,
    ILL_CONDITIONED,
    POWERS,
    KINDS
} data_kind;

static double cell(data_kind kind, size_t row, size_t col, double shared, double noise) {
    const double time = (double)row / ROWS;
    switch (kind) {
    case SORTED:
        return col == 0 ? time : noise + (col == 1 ? floor(4 * time) : 0);
    case DRIFTING:
        return noise * exp(8 * time) + 1e4 * sin((double)(col + 1) * time);
    case TIMESTAMPS:
        return col == 0 ? 1.7e9 + (double)row / 8 : col == 1 ? 1.7e18 + 1e9 * noise : noise;
    case CORRELATED:
        return shared + 0.1 * noise;
    case ILL_CONDITIONED:
        return shared + 1e-9 * noise;
    case POWERS:
        return 2 + time + 0.01 * noise;
    default:
        return noise;
    }
}

static regression make(data_kind kind, bool weighted, uint64_t seed) {
    static double x[ROWS * COLUMNS], y[ROWS], weights[ROWS];
    const size_t columns = kind == POWERS ? 1 : COLUMNS;
    for (size_t i = 0; i < ROWS; i++) {
        const double shared = random_normal(&seed);
        y[i] = 0.01 * random_normal(&seed);
        for (size_t j = 0; j < columns; j++) {
            x[i * columns + j] = cell(kind, i, j, shared, random_normal(&seed));
            y[i] += (x[i * columns + j] - x[j]) * (x[j] > 1e17 ? 1e-9 : 1);
        }
        weights[i] = i % 7 == 0 ? 0 : exp(2 * random_normal(&seed));
    }
    return (regression){.rows = ROWS,
                        .columns = columns,
                        .targets = 1,
                        .degree = kind == POWERS ? 6 : 1,
                        .intercept = true,
                        .x = x,
                        .y = y,
                        .weights = weighted ? weights : NULL};
}

typedef struct {
    linreg_matrix x, y, weights;
} chunk;

static chunk chunk_of(const regression *problem, size_t first, size_t most) {
    const size_t rows = ROWS - first < most ? ROWS - first : most;
    return (chunk){linreg_row_major(problem->x + first * problem->columns, rows, problem->columns),
                   linreg_vector(problem->y + first, rows),
                   problem->weights ? linreg_vector(problem->weights + first, rows)
                                    : linreg_none()};
}

/* Frees the model. Past 15, digits are luck. */
static double digits_of(linreg_model *model, const oracle *exact) {
    const double digits = oracle_digits(exact, 0, linreg_model_coefficients(model, 0));
    linreg_model_free(model);
    return fmin(digits, 15);
}

static double digits_in_memory(const regression *problem, linreg_options *options,
                               linreg_solver solver, const oracle *exact) {
    const chunk all = chunk_of(problem, 0, ROWS);
    linreg_model *model;
    assert_ok(linreg_options_set_solver(options, solver));
    assert_ok(linreg_fit_weighted(all.x, all.y, all.weights, options, &model));
    return digits_of(model, exact);
}

static double digits_of_stream(const linreg_stream *stream, const oracle *exact) {
    linreg_model *model;
    assert_ok(linreg_stream_fit(stream, &model));
    return digits_of(model, exact);
}

static void pass(linreg_stream *stream, const regression *problem, size_t rows, bool again) {
    for (size_t first = 0; first < ROWS; first += rows) {
        const chunk next = chunk_of(problem, first, rows);
        assert_ok((again ? linreg_stream_revisit : linreg_stream_add)(stream, next.x, next.y,
                                                                      next.weights));
    }
}

static int refine(linreg_stream *stream, const regression *problem, size_t rows) {
    int passes = 0;
    for (bool converged = false; !converged; passes++) {
        assert_true(passes < 20);
        pass(stream, problem, rows, true);
        assert_ok(linreg_stream_refine(stream, &converged));
    }
    return passes;
}

static const size_t chunk_rows[CHUNKINGS] = {1, 7, 1000, 3000, ROWS};

/* Checks refinement on one problem, and adds up the digits by which one pass trails dgels. */
static void check_draw(data_kind kind, bool weighted, uint64_t seed, double behind[CHUNKINGS]) {
    const regression problem = make(kind, weighted, seed);
    oracle exact = oracle_solve(&problem);
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_degree(options, problem.degree));
    const double dgels = digits_in_memory(&problem, options, LINREG_SOLVER_QR, &exact);
    const double in_memory = digits_in_memory(&problem, options, LINREG_SOLVER_AUTO, &exact);
    for (size_t i = 0; i < CHUNKINGS; i++) {
        linreg_stream *stream;
        assert_ok(linreg_stream_new(problem.columns, 1, options, &stream));
        pass(stream, &problem, chunk_rows[i], false);
        behind[i] += dgels - digits_of_stream(stream, &exact);
        const int passes = refine(stream, &problem, chunk_rows[i]);
        const double refined = digits_of_stream(stream, &exact);
        if (refined < in_memory || (kind == ORDINARY && passes > 1))
            fail_msg("kind %d, weighted %d, chunks of %zu: %.1f digits in %d passes, not %.1f",
                     kind, weighted, chunk_rows[i], refined, passes, in_memory);
        linreg_stream_free(stream);
    }
    linreg_options_free(options);
    oracle_free(&exact);
}

/* Where digits are lost, either method's count varies by a digit with the luck of its rounding. So
   there the two are compared over several draws. */
static void check(data_kind kind, bool weighted) {
    const size_t draws = kind >= ILL_CONDITIONED ? 8 : 1;
    double behind[CHUNKINGS] = {0};
    for (size_t draw = 0; draw < draws; draw++)
        check_draw(kind, weighted, kind + KINDS * draw, behind);
    for (size_t i = 0; i < CHUNKINGS; i++)
        if (!(behind[i] <= (double)draws))
            fail_msg("kind %d, weighted %d, chunks of %zu: one pass trails dgels by %.1f digits",
                     kind, weighted, chunk_rows[i], behind[i] / (double)draws);
}

static void one_pass_is_near_dgels_and_refinement_matches_memory(void **state) {
    (void)state;
    for (data_kind kind = 0; kind < KINDS; kind++) {
        check(kind, false);
        check(kind, true);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_pass_is_near_dgels_and_refinement_matches_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
