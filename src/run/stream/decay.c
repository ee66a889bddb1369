/* Multiplying every weight by f multiplies the factor by sqrt(f), and leaves the means. The rest of
   this file keeps that going for ever: as old rows fade, the scales follow the rows that are
   left. */
#include "run/stream/stream.h"

#include <float.h>

/* A weight or a column that has shrunk to this, in scaled units, gets a new scale. */
static const double small = 0x1p-32;

static lr_decay begun(const lr_decay *decay, uint64_t rows) {
    if (decay->begun)
        return *decay;
    const lr_dd count = lr_dd_of((double)rows);
    return (lr_decay){true, count, rows > 1 ? lr_dd_divide(lr_dd_of(1), count) : count};
}

static lr_dd part_of_concentration(const lr_decay *part, lr_dd sum) {
    const lr_dd share = lr_dd_divide(part->sum, sum);
    return lr_dd_multiply(lr_dd_multiply(share, share), part->concentration);
}

lr_decay lr_decay_join(const lr_decay *a, uint64_t a_rows, const lr_decay *b, uint64_t b_rows) {
    if (!a->begun && !b->begun)
        return *a;
    const lr_decay p = begun(a, a_rows), q = begun(b, b_rows);
    if (a_rows == 0 || b_rows == 0)
        return a_rows == 0 ? q : p;
    const lr_dd sum = lr_dd_add(p.sum, q.sum);
    return (lr_decay){true, sum,
                      lr_dd_add(part_of_concentration(&p, sum), part_of_concentration(&q, sum))};
}

static void make_constant(lr_running *summary, size_t j, double value) {
    lr_running_scale_column(summary, j, 0);
    summary->moments.columns[j] =
        (lr_column){summary->moments.columns[j].scale, lr_dd_of(value), 0, value, value,
                    summary->moments.columns[j].exact};
}

/* A scale rises by steps, since a spread under 2^-537 has no square, and isn't in the size. */
static void rescale_column(lr_running *summary, size_t j, double size) {
    const double scale = summary->moments.columns[j].scale * fmin(lr_unit_scale(size), 0x1p256);
    lr_running_rescale(summary, j, fmax(fmin(scale, 1 / DBL_MIN), DBL_MIN));
}

/* A column that has stopped changing owes its spread to ever older rows. It becomes a constant
   before that spread underflows: once it is far below the rounding of the mean, or, for a column of
   zeros, once those rows count for about 2^-960 of the whole. */
static void review_column(lr_running *summary, size_t j, double decays) {
    const lr_column *column = &summary->moments.columns[j];
    const double spread = lr_running_spread(summary, j);
    const double mean = fabs(column->mean.hi);
    const double furthest = column->most > -column->least ? column->most : -column->least;
    const double size = furthest + mean + spread;
    if (spread > 0 && spread < mean / LR_LARGE)
        make_constant(summary, j, column->mean.hi);
    else if (furthest < 0x1p-480 * spread * (decays < 1 ? decays : 1))
        make_constant(summary, j, 0);
    else if (size < small || size > 1 / small)
        rescale_column(summary, j, size);
}

/* After a decay, a range bounds d times the values. It never shrinks to nothing, which is the mark
   of a column of zeros. */
static void shrink_range(lr_column *column, double factor) {
    if (lr_is_all_zero(column))
        return;
    column->least *= factor;
    column->most = column->most * factor > DBL_MIN ? column->most * factor : DBL_MIN;
}

/* Moves what it can of a factor into the weights' scale, and returns the rest. */
static double rescale_weights(lr_running *summary, double factor) {
    const double weight = summary->weight.hi;
    if (weight * factor >= small)
        return factor;
    const double root = fmin(lr_unit_scale(sqrt(weight) * sqrt(factor)),
                             0x1p511 / sqrt(summary->moments.weight_scale));
    summary->moments.weight_scale = summary->moments.weight_scale * root * root;
    return fmax(factor * root * root, 0x1p-200 / weight);
}

static lr_dd root_of(double a) {
    const double root = sqrt(a);
    return (lr_dd){root, fma(-root, root, a) / (2 * root)};
}

void lr_decay_apply(lr_decay *decay, lr_running *summary, double factor) {
    *decay = begun(decay, summary->moments.rows);
    if (summary->moments.rows == 0)
        return;
    if (decay->sum.hi * factor < LR_LEAST_DECAY)
        factor = fmin(LR_LEAST_DECAY / decay->sum.hi, 1);
    for (size_t j = 0; j < summary->moments.features + summary->moments.targets; j++) {
        review_column(summary, j, decay->sum.hi);
        shrink_range(&summary->moments.columns[j], factor);
    }
    decay->sum = lr_dd_multiply(decay->sum, lr_dd_of(factor));
    summary->log_weights = lr_dd_multiply(summary->log_weights, lr_dd_of(factor));
    lr_running_scale(summary, root_of(rescale_weights(summary, factor)));
}

/* The model is that of n = (sum d)^2 / sum d^2 rows, with d scaled to add up to n. So sigma is
   still the noise of a row of weight 1, and a decay with no new row changes no statistic. */
void lr_decay_describe(const lr_decay *decay, const lr_moments *moments, linreg_model *model) {
    const double rows = (double)moments->rows, sum = decay->sum.hi;
    const double effective = fmin(fmax(1 / decay->concentration.hi, 1), rows);
    const double mean_weight = sum < 1 ? moments->weight / (moments->weight_scale * sum)
                                       : moments->weight / sum / moments->weight_scale;
    model->effective_rows = effective;
    model->residual_df = effective - (rows - model->residual_df);
    model->mean_weight = mean_weight * (effective / rows);
    model->log_weights = effective * (moments->log_weights / sum - log(mean_weight));
}
