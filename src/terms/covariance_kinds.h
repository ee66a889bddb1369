/* What sets the kinds of covariance apart. */
#ifndef LR_COVARIANCE_KINDS_H
#define LR_COVARIANCE_KINDS_H

#include <linreg/covariance.h>
#include <math.h>

/* Whether it is estimated from the rows' own residuals, in a pass after the fit. */
static inline bool lr_is_sandwich(linreg_covariance kind) {
    return kind != LINREG_COVARIANCE_CLASSICAL && kind != LINREG_COVARIANCE_NONE &&
           kind != LINREG_COVARIANCE_KNOWN;
}

static inline bool lr_needs_leverages(linreg_covariance kind) {
    return kind == LINREG_COVARIANCE_HC2 || kind == LINREG_COVARIANCE_HC3;
}

/* What HC2 or HC3 multiplies a residual by, for 1 - its leverage; or 0, if that is 0. */
static inline double lr_leverage_adjustment(linreg_covariance kind, double complement) {
    return complement > 0 ? 1 / (kind == LINREG_COVARIANCE_HC3 ? complement : sqrt(complement)) : 0;
}

static inline bool lr_has_clusters(linreg_covariance kind) {
    return kind == LINREG_COVARIANCE_CLUSTER || kind == LINREG_COVARIANCE_JACKKNIFE;
}

static inline bool lr_has_lags(linreg_covariance kind) {
    return kind == LINREG_COVARIANCE_NEWEY_WEST || kind == LINREG_COVARIANCE_DRISCOLL_KRAAY;
}

/* The lags when none were set: Newey and West's (1994) rule of thumb, but fewer than the periods.
 * The power is whole at 100 and 51,200 periods, where the 1e-9 keeps rounding from losing a lag. */
static inline size_t lr_usual_lags(size_t periods) {
    const size_t lags = (size_t)(4 * pow((double)periods / 100, 2.0 / 9) + 1e-9);
    return periods > 1 ? lags : 0;
}

/* What messages and the summary call it, or "" if this release has no such kind. */
static inline const char *lr_covariance_name(linreg_covariance kind) {
    static const char *const names[] = {
        "classical", "none",       "known-variance", "HC0",      "HC1", "HC2", "HC3",
        "clustered", "Newey-West", "Driscoll-Kraay", "jackknife"};
    return (unsigned)kind < sizeof names / sizeof *names ? names[kind] : "";
}

static inline bool lr_is_covariance(linreg_covariance kind) {
    return *lr_covariance_name(kind) != '\0';
}

#endif
