/* Bareiss's fraction-free elimination of [Z'WZ Z'Wy I]. A term whose pivot is 0 depends on those
   before it, and is passed over. At the end the other rows are the determinant times those of
   [G^- Z'WZ, a solution, G^-], for a generalised inverse G^-. */
#include "exact_oracle.h"

#include <gmp.h>

enum {
    WIDTH = 2 * EXACT_TERMS + 1
};

static const exact_problem *held;
static mpz_t table[EXACT_TERMS][WIDTH], combined[WIDTH], determinant, sum, factor;
static bool is_pivot[EXACT_TERMS];
static double residuals[EXACT_ROWS];

static void make_room(void) {
    for (size_t j = 0; j < WIDTH; j++) {
        mpz_init(combined[j]);
        for (size_t k = 0; k < EXACT_TERMS; k++)
            mpz_init(table[k][j]);
    }
    mpz_inits(determinant, sum, factor, NULL);
}

static void add_product(mpz_t to, double a, const mpz_t b) {
    if (a == 0)
        return;
    mpz_set_d(factor, a);
    mpz_addmul(to, factor, b);
}

/* The determinant has at most a few hundred bits. */
static double over_determinant(const mpz_t value) {
    return mpz_get_d(value) / mpz_get_d(determinant);
}

static void fill_table(const exact_problem *p) {
    for (size_t k = 0; k < p->terms; k++) {
        for (size_t j = 0; j <= 2 * p->terms; j++)
            mpz_set_ui(table[k][j], j == p->terms + 1 + k);
        for (size_t i = 0; i < p->rows; i++) {
            if (p->weights[i] == 0 || p->z[i][k] == 0)
                continue;
            mpz_set_d(sum, p->z[i][k]);
            mpz_mul_ui(sum, sum, (unsigned long)p->weights[i]);
            for (size_t j = 0; j <= p->terms; j++)
                add_product(table[k][j], j < p->terms ? p->z[i][j] : p->y[i], sum);
        }
    }
}

static void eliminate(size_t k, size_t terms) {
    for (size_t i = 0; i < terms; i++) {
        mpz_set(factor, table[i][k]);
        for (size_t j = 0; i != k && j <= 2 * terms; j++) {
            mpz_mul(sum, table[i][j], table[k][k]);
            mpz_submul(sum, factor, table[k][j]);
            mpz_divexact(table[i][j], sum, determinant);
        }
    }
    mpz_set(determinant, table[k][k]);
}

exact_fit exact_solve(const exact_problem *p) {
    if (!held)
        make_room();
    held = p;
    exact_fit fit = {0, 0};
    fill_table(p);
    mpz_set_ui(determinant, 1);
    for (size_t k = 0; k < p->terms; k++) {
        is_pivot[k] = mpz_sgn(table[k][k]) != 0;
        if (is_pivot[k])
            eliminate(k, p->terms);
        fit.rank += is_pivot[k];
    }
    for (size_t i = 0; i < p->rows; i++) {
        if (p->weights[i] == 0)
            continue;
        mpz_set_ui(sum, 0);
        add_product(sum, p->y[i], determinant);
        for (size_t k = 0; k < p->terms; k++)
            add_product(sum, is_pivot[k] ? -p->z[i][k] : 0, table[k][p->terms]);
        residuals[i] = over_determinant(sum);
        fit.rss += p->weights[i] * residuals[i] * residuals[i];
    }
    return fit;
}

/* v . G^- c, once `combined` is c times the table. */
static double through_inverse(const double *v) {
    mpz_set_ui(sum, 0);
    for (size_t k = 0; k < held->terms; k++)
        add_product(sum, v[k], combined[held->terms + 1 + k]);
    return over_determinant(sum);
}

exact_estimate exact_combination(const double *c, bool with_hc0) {
    const size_t terms = held->terms;
    exact_estimate estimate = {.estimable = true};
    for (size_t j = 0; j <= 2 * terms; j++) {
        mpz_set_ui(combined[j], 0);
        for (size_t k = 0; k < terms; k++)
            add_product(combined[j], is_pivot[k] ? c[k] : 0, table[k][j]);
    }
    for (size_t j = 0; j < terms; j++) {
        add_product(combined[j], -c[j], determinant);
        estimate.estimable &= mpz_sgn(combined[j]) == 0;
    }
    estimate.value = over_determinant(combined[terms]);
    estimate.variance = through_inverse(c);
    for (size_t i = 0; with_hc0 && i < held->rows; i++)
        if (held->weights[i] > 0) {
            const double influence = held->weights[i] * residuals[i] * through_inverse(held->z[i]);
            estimate.hc0_variance += influence * influence;
        }
    return estimate;
}
