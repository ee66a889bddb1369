/* Ten classes as ten targets: 1 for a row's own class, and 0 for the others. */
#ifndef EXAMPLES_CLASSES_H
#define EXAMPLES_CLASSES_H

#include "check.h"

enum {
    CLASSES = 10
};

/* The targets for these labels: rows x CLASSES values, for free(). */
static inline double *one_hot(const double *labels, size_t rows) {
    double *targets = allocate(rows * CLASSES, sizeof *targets);
    for (size_t i = 0; i < rows; i++)
        for (size_t k = 0; k < CLASSES; k++)
            targets[i * CLASSES + k] = labels[i] == (double)k;
    return targets;
}

/* The share of rows whose largest prediction is at their label. */
static inline double accuracy(const double *predicted, const double *labels, size_t rows) {
    size_t right = 0;
    for (size_t i = 0; i < rows; i++, predicted += CLASSES) {
        size_t best = 0;
        for (size_t k = 1; k < CLASSES; k++)
            if (predicted[k] > predicted[best])
                best = k;
        right += labels[i] == (double)best;
    }
    return (double)right / (double)rows;
}

/* How a default fit was made, in words. */
static inline const char *method_name(const linreg_model *model) {
    return linreg_model_method(model) == LINREG_METHOD_GRAM ? "Gram matrix" : "Householder QR";
}

#endif
