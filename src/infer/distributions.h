/* Student's t and Fisher's F, to 12 digits however far out. The degrees of freedom of t, and those
   below in F, may be a fraction from 0.001 up. Infinite ones give the normal and chi-square tails.
   Each gives NaN for a NaN, or for fewer degrees of freedom. */
#ifndef LR_DISTRIBUTIONS_H
#define LR_DISTRIBUTIONS_H

/* P(F > f), for f >= 0. */
double lr_f_tail(double f, double df_above, double df_below);

/* P(|T| > |t|). */
double lr_t_tails(double t, double df);

/* The t with P(|T| < t) = level, for 0 < level < 1. */
double lr_t_critical(double level, double df);

#endif
