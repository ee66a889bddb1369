/* With a = df_below / 2, b = df_above / 2 and x = a / (a + b f), P(F > f) is the incomplete beta
   function I_x(a, b). It is found as x^a (1 - x)^b / B(a, b) over a continued fraction.

   For many degrees of freedom both parts hang on how far x is from its mean a / (a + b), which
   would lose its digits if x were rounded first. So that distance is always taken from f - 1. */
#include "infer/distributions.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

static const double two_pi = 6.283185307179586476925;

/* Past these, a probability is a pure power of its argument to the last digit. */
static const double far_f = 0x1p600, far_t = 0x1p300, tiny_level = 0x1p-40;

/* Under the first, the fraction would take too long. The second is infinite to the last digit. */
static const double least_df = 0x1p-10, most_df = 0x1p100;

/* Newton's method converges quadratically, so after a step this small no digit is left to gain. */
static const double last_step = 1e-9;

/* log Gamma(a) less Stirling's formula. */
static double stirling_error(double a) {
    double steps = 0;
    while (a < 20) {
        steps += (a + 0.5) * log1p(1 / a) - 1;
        a += 1;
    }
    const double s = 1 / (a * a);
    return steps + (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * (1. / 1680 - s / 1188)))) / a;
}

/* u - 1 - log u, given u and e = u - 1. Near 1 it uses log u = 2 atanh(e / (2 + e)), whose first
   term can be cancelled exactly. */
static double deviance(double u, double e) {
    const double v = e / (2 + e);
    if (fabs(v) > 0.6)
        return e - log(u);
    double series = 0;
    for (int k = 75; k >= 3; k -= 2)
        series = (series + 1. / k) * (v * v);
    return v * (e - 2 * series);
}

/* The fraction of DiDonato and Morris (ACM TOMS 18, 1992), by Lentz's method. y is 1 - x, and
   lambda = a y - b x is not negative. It takes up to about sqrt(min(a, b)) + 200 steps. */
static double beta_fraction(double a, double b, double x, double y, double lambda) {
    double value = a * (lambda + 1) / (a + 1), c = value, d = 0, change = 0;
    for (long step = 1; fabs(change - 1) > 2 * DBL_EPSILON; step++) {
        const double m = (double)step, span = a + 2 * m - 1, shared = m * (b - m) * x / span;
        const double above = (a + m - 1) * (a + b + m - 1) * shared * x / span;
        const double below = m + shared + (a + m) * (lambda + 1 + m * (1 + y)) / (span + 2);
        d = 1 / (below + above * d);
        c = below + above / c;
        change = c * d;
        value *= change;
    }
    return value;
}

typedef struct {
    double below, above; /* the probability on each side of f */
    double density;      /* of log F */
} f_split;

static f_split split_at(double f, double df_above, double df_below) {
    const double a = fmin(df_below, most_df) / 2, b = df_above / 2, total = fma(b, f, a);
    const double x = a / total, y = b * f / total, excess = (f - 1) / total;
    const double exponent =
        a * deviance((a + b) / total, -b * excess) + b * deviance((a + b) * f / total, a * excess);
    const double correction = stirling_error(a + b) - stirling_error(a) - stirling_error(b);
    const double density = sqrt(a * b / (two_pi * (a + b))) * exp(correction) * exp(-exponent);
    if (f >= 1) {
        const double above = density / beta_fraction(a, b, x, y, a * b * excess);
        return (f_split){1 - above, above, density};
    }
    const double below = density / beta_fraction(b, a, y, x, -a * b * excess);
    return (f_split){below, 1 - below, density};
}

double lr_f_tail(double f, double df_above, double df_below) {
    if (!(f >= 0 && df_above >= 1 && df_below >= least_df))
        return NAN;
    const double near = fmin(f, far_f);
    return split_at(near, df_above, df_below).above * (f > near ? pow(near / f, df_below / 2) : 1);
}

double lr_t_tails(double t, double df) {
    if (fabs(t) > far_t)
        return lr_f_tail(far_f, 1, df) * pow(far_t / fabs(t), df);
    return lr_f_tail(t * t, 1, df);
}

/* Newton's method on the logarithm of the smaller side, which is concave in log t, so that it
   converges from anywhere. Steps up are limited, lest the tail underflow. */
double lr_t_critical(double level, double df) {
    if (!(df >= least_df))
        return NAN;
    const bool inner = level < 0.5;
    const double wanted = inner ? fmax(level, tiny_level) : 1 - level;
    double t = inner ? wanted : 2, step = 1;
    while (fabs(step) > last_step) {
        if (t > far_t)
            return t * pow(lr_t_tails(t, df) / (1 - level), 1 / df);
        const f_split split = split_at(t * t, 1, df);
        const double side = inner ? split.below : split.above;
        step = log(wanted / side) * side / (2 * split.density);
        t *= exp(fmin(inner ? step : -step, 1));
    }
    return level < tiny_level ? t / tiny_level * level : t;
}
