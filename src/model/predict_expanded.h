/* Prediction where the features are not just the columns. */
#ifndef LR_PREDICT_EXPANDED_H
#define LR_PREDICT_EXPANDED_H

#include "model/model.h"

/* As lr_predict_rows(). It allocates nothing, and only a very large batch starts threads. */
linreg_status lr_predict_expanded(const linreg_model *model, const lr_dataset *data, size_t first,
                                  size_t count, double *out);

#endif
