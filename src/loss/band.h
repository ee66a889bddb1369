/* Setting aside the rows whose side of a quantile fit is in no real doubt. */
#ifndef LR_BAND_H
#define LR_BAND_H

#include "loss/kept_rows.h"

/* Moves the plane to the fit of about `size` rows, and updates its residuals. */
linreg_status lr_fit_sample(const lr_quantile_fit *fit, size_t size);

/* Sets aside all but the `size` rows that are nearest to the plane. */
linreg_status lr_choose_band(const lr_quantile_fit *fit, size_t size);

#endif
