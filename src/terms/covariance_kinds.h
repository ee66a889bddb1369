/* What sets the kinds of covariance apart. */
#ifndef LR_COVARIANCE_KINDS_H
#define LR_COVARIANCE_KINDS_H

#include <linreg/covariance.h>

/* Whether it is estimated from the rows' own residuals, in a pass after the fit. */
static inline bool lr_is_sandwich(linreg_covariance kind) {
    return kind != LINREG_COVARIANCE_CLASSICAL && kind != LINREG_COVARIANCE_NONE &&
           kind != LINREG_COVARIANCE_KNOWN;
}

static inline bool lr_needs_leverages(linreg_covariance kind) {
    return kind == LINREG_COVARIANCE_HC2 || kind == LINREG_COVARIANCE_HC3;
}

/* What messages and the summary call it. */
static inline const char *lr_covariance_name(linreg_covariance kind) {
    static const char *const names[] = {"classical", "none", "known-variance", "HC0",       "HC1",
                                        "HC2",       "HC3",  "clustered",      "Newey-West"};
    return names[kind];
}

#endif
