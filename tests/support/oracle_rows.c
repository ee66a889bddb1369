#include "oracle_rows.h"

#include <math.h>
#include <mpfr.h>

enum {
    BITS = 1024,
    ROWS = ORACLE_MOST_ROWS,
    TERMS = ORACLE_MOST_TERMS
};

#define N MPFR_RNDN

/* Only the rows that are present, in their order. */
static struct {
    size_t count, terms, rank, source[ROWS];
    double x[ROWS][TERMS], y[ROWS], w[ROWS];
    bool empty[TERMS];
    mpfr_t inverse[TERMS][TERMS], b[TERMS], rss, sum, a, c;
    mpfr_t moves[ROWS][TERMS], r[ROWS], rest[ROWS]; /* w (X^T W X)^-1 x, the residual and 1 - h */
} at;

static void init_all(mpfr_t *numbers, size_t count) {
    for (size_t k = 0; k < count; k++)
        mpfr_init2(numbers[k], BITS);
}

static void start(const regression *problem, size_t target) {
    if (at.terms == 0) {
        for (size_t j = 0; j < TERMS; j++)
            init_all(at.inverse[j], TERMS);
        for (size_t i = 0; i < ROWS; i++)
            init_all(at.moves[i], TERMS);
        init_all(at.b, TERMS);
        init_all(at.r, ROWS);
        init_all(at.rest, ROWS);
        mpfr_inits2(BITS, at.rss, at.sum, at.a, at.c, (mpfr_ptr)NULL);
    }
    at.count = 0;
    at.terms = 1 + problem->columns;
    for (size_t i = 0; i < problem->rows; i++) {
        at.w[at.count] = problem->weights ? problem->weights[i] : 1;
        at.y[at.count] = problem->y[i * problem->targets + target];
        for (size_t j = 0; j < at.terms; j++)
            at.x[at.count][j] = j == 0 ? 1 : problem->x[i * problem->columns + j - 1];
        at.source[at.count] = i;
        at.count += at.w[at.count] > 0;
    }
}

/* sum += a b */
static void add_times(mpfr_t sum, mpfr_t a, double b) {
    mpfr_mul_d(at.c, a, b, N);
    mpfr_add(sum, sum, at.c, N);
}

/* Gauss and Jordan's elimination, in place. */
static void sweep(size_t k) {
    mpfr_ui_div(at.a, 1, at.inverse[k][k], N);
    mpfr_set_ui(at.inverse[k][k], 1, N);
    for (size_t j = 0; j < at.terms; j++)
        mpfr_mul(at.inverse[k][j], at.inverse[k][j], at.a, N);
    for (size_t i = 0; i < at.terms; i++) {
        if (i == k)
            continue;
        mpfr_neg(at.a, at.inverse[i][k], N);
        mpfr_set_zero(at.inverse[i][k], 1);
        for (size_t j = 0; j < at.terms; j++)
            mpfr_fma(at.inverse[i][j], at.a, at.inverse[k][j], at.inverse[i][j], N);
    }
}

static void invert(void) {
    for (size_t j = 0; j < at.terms; j++) {
        for (size_t k = 0; k < at.terms; k++) {
            mpfr_set_zero(at.inverse[j][k], 1);
            for (size_t i = 0; i < at.count; i++) {
                mpfr_set_d(at.a, at.w[i], N);
                mpfr_mul_d(at.a, at.a, at.x[i][j], N);
                add_times(at.inverse[j][k], at.a, at.x[i][k]);
            }
        }
    }
    at.rank = 0;
    for (size_t k = 0; k < at.terms; k++) {
        at.empty[k] = mpfr_zero_p(at.inverse[k][k]);
        at.rank += !at.empty[k];
        if (!at.empty[k])
            sweep(k);
    }
}

static void round_to_zero(mpfr_t a) {
    if (fabs(mpfr_get_d(a, N)) < 1e-200)
        mpfr_set_zero(a, 1);
}

static void fit(void) {
    for (size_t j = 0; j < at.terms; j++) {
        mpfr_set_zero(at.b[j], 1);
        for (size_t i = 0; i < at.count; i++) {
            mpfr_set_zero(at.moves[i][j], 1);
            for (size_t k = 0; k < at.terms; k++)
                add_times(at.moves[i][j], at.inverse[j][k], at.x[i][k]);
            mpfr_mul_d(at.moves[i][j], at.moves[i][j], at.w[i], N);
            add_times(at.b[j], at.moves[i][j], at.y[i]);
        }
    }
    mpfr_set_zero(at.rss, 1);
    for (size_t i = 0; i < at.count; i++) {
        mpfr_set_d(at.r[i], at.y[i], N);
        mpfr_set_ui(at.rest[i], 1, N);
        for (size_t j = 0; j < at.terms; j++) {
            add_times(at.r[i], at.b[j], -at.x[i][j]);
            add_times(at.rest[i], at.moves[i][j], -at.x[i][j]);
        }
        round_to_zero(at.r[i]);
        round_to_zero(at.rest[i]);
        mpfr_sqr(at.a, at.r[i], N);
        add_times(at.rss, at.a, at.w[i]);
    }
}

static void describe_row(size_t i, row_oracle *exact) {
    const size_t row = at.source[i];
    const double df = (double)(at.count - at.rank), rss = mpfr_get_d(at.rss, N);
    const double r = mpfr_get_d(at.r[i], N), rest = mpfr_get_d(at.rest[i], N);
    const double standardized = r * sqrt(at.w[i] * df / rest / rss);
    mpfr_ui_sub(at.a, 1, at.rest[i], N);
    const double h = mpfr_get_d(at.a, N);
    mpfr_sqr(at.a, at.r[i], N);
    mpfr_div(at.a, at.a, at.rest[i], N);
    mpfr_set(at.sum, at.rss, N);
    add_times(at.sum, at.a, -at.w[i]);
    round_to_zero(at.sum);
    exact->rows[LINREG_ROW_RESIDUAL][row] = r;
    exact->rows[LINREG_ROW_LEVERAGE][row] = h;
    exact->rows[LINREG_ROW_STANDARDIZED][row] = standardized;
    exact->rows[LINREG_ROW_STUDENTIZED][row] =
        r * sqrt(at.w[i] * (df - 1) / rest / mpfr_get_d(at.sum, N));
    exact->rows[LINREG_ROW_COOKS_DISTANCE][row] =
        standardized * standardized * h / rest / (double)at.rank;
}

/* How much two rows' product counts. */
static double kernel(linreg_covariance kind, size_t i, size_t k, size_t clusters, size_t lags) {
    const double rest = mpfr_get_d(at.rest[i], N), n = (double)at.count, df = n - (double)at.rank;
    const double g = (double)clusters;
    if (kind == LINREG_COVARIANCE_CLUSTER)
        return at.source[i] % clusters == at.source[k] % clusters ? g / (g - 1) * (n - 1) / df : 0;
    if (kind == LINREG_COVARIANCE_NEWEY_WEST)
        return fdim((double)lags + 1, (double)(i - k));
    if (i != k)
        return 0;
    if (kind <= LINREG_COVARIANCE_HC1)
        return kind == LINREG_COVARIANCE_HC0 ? 1 : n / df;
    return kind == LINREG_COVARIANCE_HC2 ? 1 / rest : 1 / (rest * rest);
}

static double sandwich_error(linreg_covariance kind, size_t j, size_t clusters, size_t lags) {
    mpfr_set_zero(at.sum, 1);
    for (size_t i = 0; i < at.count; i++) {
        const size_t first = kind == LINREG_COVARIANCE_CLUSTER ? 0 : i > lags ? i - lags : 0;
        for (size_t k = first; k <= i; k++) {
            const double factor = kernel(kind, i, k, clusters, lags);
            if (factor == 0)
                continue;
            mpfr_mul(at.a, at.moves[i][j], at.r[i], N);
            mpfr_mul(at.a, at.a, at.moves[k][j], N);
            mpfr_mul(at.a, at.a, at.r[k], N);
            add_times(at.sum, at.a, i == k ? factor : 2 * factor);
        }
    }
    return sqrt(mpfr_get_d(at.sum, N) /
                (kind == LINREG_COVARIANCE_NEWEY_WEST ? (double)lags + 1 : 1));
}

void oracle_diagnose(const regression *problem, size_t target, size_t clusters, size_t lags,
                     row_oracle *exact) {
    start(problem, target);
    invert();
    fit();
    for (int stat = 0; stat <= LINREG_ROW_COOKS_DISTANCE; stat++)
        for (size_t i = 0; i < problem->rows; i++)
            exact->rows[stat][i] = NAN;
    double squares = 0, weight = 0;
    for (size_t i = 0; i < at.count; i++) {
        describe_row(i, exact);
        squares += at.w[i] * pow(mpfr_get_d(at.r[i], N) / mpfr_get_d(at.rest[i], N), 2);
        weight += at.w[i];
    }
    exact->left_out_rmse = sqrt(squares / weight);
    for (size_t j = 0; j < at.terms; j++) {
        const double known = at.empty[j] ? NAN : sqrt(mpfr_get_d(at.inverse[j][j], N));
        exact->errors[LINREG_COVARIANCE_KNOWN][j] = known;
        exact->errors[LINREG_COVARIANCE_CLASSICAL][j] =
            known * sqrt(mpfr_get_d(at.rss, N) / (double)(at.count - at.rank));
        for (int kind = LINREG_COVARIANCE_HC0; kind <= LINREG_COVARIANCE_NEWEY_WEST; kind++)
            exact->errors[kind][j] =
                at.empty[j] ? NAN : sandwich_error((linreg_covariance)kind, j, clusters, lags);
    }
}
