/* The normal equations, solved by the sweep operator. Squaring the condition number costs little
   out of 300 digits. */
#include "oracle.h"

#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

enum {
    BITS = 1024,
    NOISE_BITS = 700, /* a sum of squares that shrinks by this many bits has become 0 */
    POWER_STEPS = 100
};

/* The products of the columns [1 features targets]. */
typedef struct {
    size_t features, size;
    mpfr_ptr cells;
    mpfr_ptr raw, centred, penalties; /* of each column: its squares, and what ridge adds to them */
    bool *swept;
    mpfr_t factor, product;
} tableau;

static void *zeros(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

static mpfr_ptr new_numbers(size_t count, size_t bits) {
    mpfr_ptr numbers = zeros(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        mpfr_init2(numbers + i, (mpfr_prec_t)bits);
        mpfr_set_zero(numbers + i, 1);
    }
    return numbers;
}

static void free_numbers(mpfr_ptr numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        mpfr_clear(numbers + i);
    free(numbers);
}

static mpfr_ptr cell(const tableau *t, size_t i, size_t j) {
    return t->cells + i * t->size + j;
}

/* sum -= a b */
static void subtract_product(tableau *t, mpfr_ptr sum, mpfr_srcptr a, mpfr_srcptr b) {
    mpfr_mul(t->product, a, b, MPFR_RNDN);
    mpfr_sub(sum, sum, t->product, MPFR_RNDN);
}

static double root_of(tableau *t, mpfr_srcptr square) {
    mpfr_abs(t->product, square, MPFR_RNDN);
    mpfr_sqrt(t->product, t->product, MPFR_RNDN);
    return mpfr_get_d(t->product, MPFR_RNDN);
}

static bool is_noise(mpfr_srcptr square, mpfr_srcptr before) {
    return mpfr_zero_p(square) || mpfr_zero_p(before) ||
           mpfr_get_exp(square) < mpfr_get_exp(before) - NOISE_BITS;
}

static void read_row(const regression *problem, size_t i, mpfr_ptr row) {
    mpfr_set_d(row++, 1, MPFR_RNDN);
    for (size_t j = 0; j < problem->columns; j++) {
        const double value = problem->x[i * problem->columns + j];
        mpfr_set_d(row++, value, MPFR_RNDN);
        for (size_t power = 2; power <= problem->degree; power++, row++)
            mpfr_mul_d(row, row - 1, value, MPFR_RNDN);
    }
    for (size_t k = 0; k < problem->targets; k++)
        mpfr_set_d(row++, problem->y[i * problem->targets + k], MPFR_RNDN);
}

static void add_products(tableau *t, const regression *problem) {
    const size_t bits = 53 * problem->degree;
    mpfr_ptr row = new_numbers(t->size, bits), weighted = new_numbers(1, bits + 53);
    for (size_t i = 0; i < problem->rows; i++) {
        const double weight = problem->weights ? problem->weights[i] : 1;
        if (weight == 0)
            continue;
        read_row(problem, i, row);
        for (size_t j = 0; j < t->size; j++) {
            mpfr_mul_d(weighted, row + j, weight, MPFR_RNDN);
            for (size_t k = j; k < t->size; k++)
                mpfr_fma(cell(t, j, k), weighted, row + k, cell(t, j, k), MPFR_RNDN);
        }
    }
    for (size_t j = 0; j < t->size; j++) {
        mpfr_set(t->raw + j, cell(t, j, j), MPFR_RNDN);
        for (size_t k = 0; k < j; k++)
            mpfr_set(cell(t, j, k), cell(t, k, j), MPFR_RNDN);
    }
    free_numbers(row, t->size);
    free_numbers(weighted, 1);
}

/* Regresses every other column on column k too. Then a swept row holds the coefficients of the
   unswept columns, and the inverse among the swept ones. */
static void sweep(tableau *t, size_t k) {
    mpfr_ui_div(t->factor, 1, cell(t, k, k), MPFR_RNDN);
    mpfr_set_d(cell(t, k, k), 1, MPFR_RNDN);
    for (size_t j = 0; j < t->size; j++)
        mpfr_mul(cell(t, k, j), cell(t, k, j), t->factor, MPFR_RNDN);
    for (size_t i = 0; i < t->size; i++) {
        if (i == k)
            continue;
        mpfr_set_zero(t->factor, 1);
        mpfr_swap(t->factor, cell(t, i, k));
        for (size_t j = 0; j < t->size; j++)
            subtract_product(t, cell(t, i, j), t->factor, cell(t, k, j));
    }
    t->swept[k] = true;
}

static void centre_and_penalise(tableau *t, const regression *problem, oracle *exact) {
    exact->weight = mpfr_get_d(t->raw, MPFR_RNDN);
    if (problem->intercept)
        sweep(t, 0);
    for (size_t j = 1; j < t->size; j++) {
        const bool constant = is_noise(cell(t, j, j), t->raw + j);
        if (!constant)
            mpfr_set(t->centred + j, cell(t, j, j), MPFR_RNDN);
        exact->norms[j - 1] = root_of(t, t->centred + j);
        exact->means[j - 1] = problem->intercept ? mpfr_get_d(cell(t, 0, j), MPFR_RNDN) : 0;
        if (j > t->features)
            continue;
        exact->states[j - 1] = constant ? LINREG_STATE_CONSTANT : LINREG_STATE_INDEPENDENT;
        if (constant)
            continue;
        mpfr_set_d(t->penalties + j, problem->ridge, MPFR_RNDN);
        if (problem->standardize) {
            mpfr_mul(t->penalties + j, t->penalties + j, t->centred + j, MPFR_RNDN);
            mpfr_div(t->penalties + j, t->penalties + j, t->raw, MPFR_RNDN);
        }
        mpfr_add(t->centred + j, t->centred + j, t->penalties + j, MPFR_RNDN);
        mpfr_set(cell(t, j, j), t->centred + j, MPFR_RNDN);
    }
}

/* The features' cells as doubles, with each row and column times its feature's length^power. */
static double *scaled_cells(tableau *t, long power) {
    const size_t count = t->features;
    double *cells = zeros(count * count, sizeof *cells);
    mpfr_ptr scales = new_numbers(count, 64);
    for (size_t i = 0; i < count; i++) {
        mpfr_sqrt(scales + i, t->centred + 1 + i, MPFR_RNDN);
        mpfr_pow_si(scales + i, scales + i, power, MPFR_RNDN);
        for (size_t j = 0; j <= i; j++) {
            mpfr_mul(t->product, cell(t, 1 + i, 1 + j), scales + i, MPFR_RNDN);
            mpfr_mul(t->product, t->product, scales + j, MPFR_RNDN);
            cells[i * count + j] = cells[j * count + i] = mpfr_get_d(t->product, MPFR_RNDN);
        }
    }
    free_numbers(scales, count);
    return cells;
}

/* Of the swept features' part of a matrix from scaled_cells(), which it frees. */
static double largest_eigenvalue(const tableau *t, double *cells) {
    const size_t count = t->features;
    double *vector = zeros(2 * count, sizeof *vector), *image = vector + count, length = 1;
    for (size_t i = 0; i < count; i++)
        image[i] = sin(1 + (double)(i * i));
    for (int step = 0; step < POWER_STEPS && length > 0; step++) {
        for (size_t i = 0; i < count; i++)
            vector[i] = image[i] / length;
        length = 0;
        for (size_t i = 0; i < count; i++) {
            image[i] = 0;
            for (size_t j = 0; j < count; j++)
                if (t->swept[1 + i] && t->swept[1 + j])
                    image[i] += cells[i * count + j] * vector[j];
            length = hypot(length, image[i]);
        }
    }
    free(vector);
    free(cells);
    return length;
}

static void sweep_features(tableau *t, oracle *exact) {
    double *correlations = scaled_cells(t, -1);
    for (size_t j = 1; j <= t->features; j++)
        if (!is_noise(cell(t, j, j), t->raw + j))
            sweep(t, j);
    for (size_t j = 0; j <= t->features; j++)
        exact->rank += t->swept[j];
    exact->condition =
        sqrt(largest_eigenvalue(t, correlations) * largest_eigenvalue(t, scaled_cells(t, 1)));
}

/* The terms of an unswept column's regression on the swept ones. */
static void read_terms(const tableau *t, size_t column, mpfr_ptr terms) {
    for (size_t i = 0; i <= t->features; i++)
        if (t->swept[i])
            mpfr_set(terms + i, cell(t, i, column), MPFR_RNDN);
}

/* Marks an unswept feature, and those that it is a combination of. */
static void mark_dependent(tableau *t, size_t j, oracle *exact) {
    exact->states[j - 1] = LINREG_STATE_DEPENDENT;
    for (size_t i = 1; i <= t->features; i++) {
        mpfr_sqr(t->product, cell(t, i, j), MPFR_RNDN);
        mpfr_mul(t->product, t->product, t->centred + i, MPFR_RNDN);
        if (t->swept[i] && !is_noise(t->product, t->raw + j))
            exact->states[i - 1] = LINREG_STATE_DEPENDENT;
    }
}

/* Takes orthonormal directions out of some terms. The intercept has no part in their lengths. */
static void project_off(tableau *t, mpfr_srcptr directions, size_t count, mpfr_ptr terms) {
    for (; count-- > 0; directions += 1 + t->features) {
        mpfr_set_zero(t->factor, 1);
        for (size_t i = 1; i <= t->features; i++)
            mpfr_fma(t->factor, directions + i, terms + i, t->factor, MPFR_RNDN);
        for (size_t i = 0; i <= t->features; i++)
            subtract_product(t, terms + i, t->factor, directions + i);
    }
}

static void normalise(tableau *t, mpfr_ptr terms) {
    mpfr_set_zero(t->factor, 1);
    for (size_t i = 1; i <= t->features; i++)
        mpfr_fma(t->factor, terms + i, terms + i, t->factor, MPFR_RNDN);
    mpfr_rec_sqrt(t->factor, t->factor, MPFR_RNDN);
    for (size_t i = 0; i <= t->features; i++)
        mpfr_mul(terms + i, terms + i, t->factor, MPFR_RNDN);
}

/* Fills an orthonormal basis of the changes that leave the fit alone, and returns its size. */
static size_t find_null_space(tableau *t, mpfr_ptr basis, oracle *exact) {
    size_t count = 0;
    for (size_t j = 1; j <= t->features; j++) {
        if (t->swept[j] || exact->states[j - 1] == LINREG_STATE_CONSTANT)
            continue;
        mark_dependent(t, j, exact);
        mpfr_ptr direction = basis + count * (1 + t->features);
        read_terms(t, j, direction);
        mpfr_set_d(direction + j, -1, MPFR_RNDN);
        project_off(t, basis, count++, direction);
        normalise(t, direction);
    }
    return count;
}

static void read_target(tableau *t, size_t target, mpfr_srcptr basis, size_t count, oracle *exact) {
    const size_t column = 1 + t->features + target;
    mpfr_ptr terms = new_numbers(1 + t->features, BITS), squares = cell(t, column, column);
    read_terms(t, column, terms);
    project_off(t, basis, count, terms);
    exact->intercepts[target] = mpfr_get_d(terms, MPFR_RNDN);
    for (size_t j = 1; j <= t->features; j++) {
        exact->coefficients[target * t->features + j - 1] = mpfr_get_d(terms + j, MPFR_RNDN);
        mpfr_sqr(t->factor, terms + j, MPFR_RNDN);
        subtract_product(t, squares, t->factor, t->penalties + j);
    }
    exact->residual_norms[target] = root_of(t, squares);
    free_numbers(terms, 1 + t->features);
}

oracle oracle_solve(const regression *problem) {
    const size_t features = problem->columns * problem->degree, targets = problem->targets;
    const size_t size = 1 + features + targets;
    oracle exact = {.features = features,
                    .states = zeros(features, sizeof(linreg_term_state)),
                    .means = zeros(size, sizeof(double)),
                    .norms = zeros(size, sizeof(double)),
                    .coefficients = zeros(features * targets, sizeof(double)),
                    .intercepts = zeros(targets, sizeof(double)),
                    .residual_norms = zeros(targets, sizeof(double))};
    tableau t = {.features = features, .size = size, .swept = zeros(size, sizeof(bool))};
    const size_t numbers = size * (3 + size + features);
    t.raw = new_numbers(numbers, BITS);
    t.centred = t.raw + size;
    t.penalties = t.centred + size;
    t.cells = t.penalties + size;
    mpfr_ptr basis = t.cells + size * size;
    mpfr_inits2(BITS, t.factor, t.product, (mpfr_ptr)NULL);

    add_products(&t, problem);
    centre_and_penalise(&t, problem, &exact);
    sweep_features(&t, &exact);
    const size_t nullity = find_null_space(&t, basis, &exact);
    for (size_t target = 0; target < targets; target++)
        read_target(&t, target, basis, nullity, &exact);

    mpfr_clears(t.factor, t.product, (mpfr_ptr)NULL);
    free_numbers(t.raw, numbers);
    free(t.swept);
    return exact;
}

void oracle_free(oracle *exact) {
    free(exact->states);
    free(exact->means);
    free(exact->norms);
    free(exact->coefficients);
    free(exact->intercepts);
    free(exact->residual_norms);
}

double oracle_digits(const oracle *exact, size_t target, const double *coefficients) {
    const double *w = exact->coefficients + target * exact->features;
    double error = 0, size = 0;
    for (size_t j = 0; j < exact->features; j++) {
        error = hypot(error, (coefficients[j] - w[j]) * exact->norms[j]);
        size = hypot(size, w[j] * exact->norms[j]);
    }
    return error == 0 ? 17 : fmin(17, fmax(0, -log10(error / size)));
}
