/* With one x a billion times the rest, 1 - h is about 1e-17, and with such a y the other rows have
   1e-18 of the residual sum of squares. So the model's factor is put aside, and the fit is done
   again in double-double, on its basis and with its residuals r as the targets.

   1. A pass adds up the Gram matrix of [1 X r], and elimination factors it as U^T D U.
   2. The same elimination turns a row [1 x r] into [t e] = [1 x r] U^-1. Then e is its exact
      residual, and its leverage is its weight times the sum of t_k^2 / D_k.

   Squaring the condition number costs no more than the second double has added. */
#include "infer/exact_hat.h"

#include "infer/points.h"

/* Columns of double-doubles, with their rows padded. */
typedef struct {
    lr_mat high, low;
} columns;

struct lr_exact_hat {
    const lr_sample *sample;
    size_t size;    /* of t */
    size_t targets; /* the column of `rows` that has the first */
    lr_frame frame; /* the sample's, with no shifts */
    lr_block block;
    columns rows; /* 1, the features in the model's order, and the targets */
    columns work; /* one column */
    double *zeros, *scratch;
    lr_dd *slopes;  /* for each target, the model's own on the columns of `rows` */
    lr_dd *factor;  /* size x (size + targets): U above the diagonal, -1 / D on it, U^T below */
    lr_dd *squares; /* for each target */
};

static columns take_columns(lr_arena *arena, size_t rows, size_t cols) {
    const size_t padded = lr_round_up(rows, LR_PAD);
    return (columns){lr_take_mat(arena, padded, cols), lr_take_mat(arena, padded, cols)};
}

static columns part_of(columns a, size_t row, size_t col, size_t rows, size_t cols) {
    return (columns){lr_part(a.high, row, col, rows, cols), lr_part(a.low, row, col, rows, cols)};
}

static lr_dd cell(columns a, size_t i, size_t j) {
    return (lr_dd){lr_col(a.high, j)[i], lr_col(a.low, j)[i]};
}

static void set_cell(columns a, size_t i, size_t j, lr_dd value) {
    lr_col(a.high, j)[i] = value.hi;
    lr_col(a.low, j)[i] = value.lo;
}

static lr_dd *factor_column(const lr_exact_hat *hat, size_t k) {
    return hat->factor + k * hat->size;
}

static lr_dd inverse_pivot(const lr_exact_hat *hat, size_t k) {
    return lr_dd_scale(factor_column(hat, k)[k], -1);
}

/* Column k of a, less its first `count` columns times w. */
static void eliminate(const lr_exact_hat *hat, columns a, size_t k, size_t count, const lr_dd *w) {
    lr_kernels()->residuals(lr_cols(a.high, 0, count), lr_cols(a.low, 0, count), lr_col(a.high, k),
                            w, lr_dd_of(0), hat->work.high.values, hat->work.low.values, NULL);
    for (size_t i = 0; i < a.high.rows; i++)
        set_cell(a, i, k, lr_dd_add(cell(hat->work, i, 0), lr_dd_of(lr_col(a.low, k)[i])));
}

static void centre(const lr_exact_hat *hat, size_t from, size_t to, double shift) {
    const double *values = lr_col(hat->block.values, from);
    const double *lows = from < hat->block.low.cols ? lr_col(hat->block.low, from) : hat->zeros;
    for (size_t i = 0; i < hat->block.values.rows; i++)
        set_cell(hat->rows, i, to, lr_dd_add(lr_two_sum(values[i], -shift), lr_dd_of(lows[i])));
}

/* Fills `rows` with [1 x r], where x is about the anchor. */
static void read_rows(lr_exact_hat *hat, size_t first) {
    const lr_sample *sample = hat->sample;
    const linreg_model *model = sample->model;
    const size_t count = lr_min(hat->block.capacity, sample->data.rows - first);
    (void)lr_block_read(&hat->block, &sample->data, &hat->frame, first, count);
    hat->rows.high.rows = hat->rows.low.rows = hat->block.values.rows;
    lr_kernels()->fill(model->problem.design.intercept, hat->rows.high.values, count);
    lr_kernels()->fill(0, hat->rows.low.values, count);
    for (size_t k = 1; k < hat->targets; k++) {
        const size_t j = model->order[k - 1];
        centre(hat, j, k, lr_anchor(model, j) * hat->frame.scales[j]);
    }
    for (size_t t = 0; t < sample->targets; t++) {
        centre(hat, sample->y + t, hat->targets + t, sample->frame.shifts[sample->y + t]);
        eliminate(hat, hat->rows, hat->targets + t, hat->targets, hat->slopes + t * hat->targets);
    }
    for (size_t k = 0; k < hat->rows.high.cols; k++)
        for (size_t i = count; i < hat->rows.high.rows; i++)
            set_cell(hat->rows, i, k, lr_dd_of(0));
}

/* Adds the weighted products of column k with the first `count` columns, and with itself. */
static void add_products(const lr_exact_hat *hat, size_t k, size_t count, lr_dd *products,
                         lr_dd *square) {
    const lr_kernel_set *kernels = lr_kernels();
    const columns a = hat->rows;
    double *high = hat->work.high.values, *low = hat->work.low.values;
    lr_dd sum = {0, 0};
    memcpy(high, lr_col(a.high, k), a.high.rows * sizeof(double));
    memcpy(low, lr_col(a.low, k), a.high.rows * sizeof(double));
    (void)kernels->weigh_residuals(hat->block.weights, a.high.rows, high, low, &sum, NULL);
    kernels->gradient(lr_cols(a.high, 0, count), lr_cols(a.low, 0, count), high, low, products,
                      NULL);
    kernels->gradient(lr_cols(a.high, k, 1), lr_cols(a.low, k, 1), high, low, square, NULL);
}

static linreg_status add_up_gram(lr_exact_hat *hat) {
    for (size_t first = 0; first < hat->sample->data.rows; first += hat->block.count) {
        read_rows(hat, first);
        for (size_t k = 0; k < hat->size; k++)
            add_products(hat, k, k, factor_column(hat, k), factor_column(hat, k) + k);
        for (size_t t = 0; t < hat->sample->targets; t++)
            add_products(hat, hat->targets + t, hat->size, factor_column(hat, hat->size + t),
                         &hat->squares[t]);
        LR_TRY(lr_sample_report(hat->sample, first + hat->block.count));
    }
    return LINREG_OK;
}

/* Eliminating the Gram matrix's own rows gives U^T D, a column at a time. */
static linreg_status factor_gram(lr_exact_hat *hat, columns gram) {
    const size_t size = hat->size, all = size + hat->sample->targets;
    for (size_t k = 0; k < size; k++) {
        for (size_t i = k; i < all; i++)
            set_cell(gram, i, k, factor_column(hat, i)[k]);
        const size_t top = k / LR_PAD * LR_PAD;
        eliminate(hat, part_of(gram, top, 0, gram.high.rows - top, size), k, k,
                  factor_column(hat, k));
        const lr_dd pivot = cell(gram, k, k);
        const lr_dd inverse = pivot.hi > 0 ? lr_dd_divide(lr_dd_of(1), pivot) : lr_dd_of(0);
        factor_column(hat, k)[k] = lr_dd_scale(inverse, -1);
        for (size_t i = k + 1; i < all; i++) {
            const lr_dd u = factor_column(hat, i)[k] = lr_dd_multiply(cell(gram, i, k), inverse);
            if (i < size)
                factor_column(hat, k)[i] = u;
            else
                hat->squares[i - size] =
                    lr_dd_subtract(hat->squares[i - size], lr_dd_multiply(u, cell(gram, i, k)));
        }
        LR_TRY(lr_sample_report(hat->sample, hat->sample->data.rows));
    }
    return LINREG_OK;
}

/* The constant needs only to be near, since the fit to the residuals mends it. */
static void take_slopes(const lr_exact_hat *hat, size_t target) {
    const lr_sample *sample = hat->sample;
    lr_dd *slopes = hat->slopes + target * hat->targets;
    slopes[0] = lr_dd_of(sample->lows[sample->y + target]);
    for (size_t k = 1; k < hat->targets; k++) {
        const size_t j = sample->model->order[k - 1];
        slopes[k] = lr_dd_of(lr_sample_slope(sample, target, j));
        if (slopes[k].hi != 0)
            slopes[0].hi -=
                slopes[k].hi * lr_sample_spread(sample, j) * lr_anchor_offset(sample->model, j);
    }
}

linreg_status lr_exact_hat_new(lr_arena *arena, const lr_sample *sample, lr_exact_hat **made) {
    const size_t size = lr_dimensions(sample->model), targets = sample->targets;
    const size_t terms = 1 + sample->model->problem.design.features;
    const size_t capacity = lr_block_rows(&sample->data), most = lr_round_up(capacity, LR_PAD);
    lr_exact_hat *hat = *made = lr_take(arena, 1, sizeof *hat);
    LR_TRY(arena->status);
    *hat = (lr_exact_hat){.sample = sample, .size = size, .targets = terms, .frame = sample->frame};
    hat->frame.shifts = hat->zeros =
        lr_take_zeros(arena, lr_max(most, terms + targets), sizeof(double));
    hat->rows = take_columns(arena, capacity, terms + targets);
    hat->work = take_columns(arena, lr_max(capacity, size + targets), 1);
    hat->scratch = lr_take(arena, size, sizeof(double));
    hat->slopes = lr_take(arena, terms * targets, sizeof(lr_dd));
    hat->factor = lr_take_zeros(arena, size * (size + targets + 1), sizeof(lr_dd));
    hat->squares = lr_take_zeros(arena, targets, sizeof(lr_dd));
    const columns gram = take_columns(arena, size + targets, size);
    LR_TRY(lr_block_init(arena, &sample->data, capacity, &hat->block));
    for (size_t t = 0; t < targets; t++)
        take_slopes(hat, t);
    LR_TRY(add_up_gram(hat));
    return factor_gram(hat, gram);
}

/* Residuals within the rounding of double-double are those of an exact fit. */
static double mean_square(const lr_exact_hat *hat, size_t target, double squares) {
    const double mean = squares * lr_share_of_weight(hat->sample);
    return mean > pow(1e-28 * lr_sample_size(hat->sample, target), 2) ? mean : 0;
}

double lr_exact_mean_square(const lr_exact_hat *hat, size_t target) {
    return mean_square(hat, target, hat->squares[target].hi);
}

const lr_block *lr_exact_read(lr_exact_hat *hat, size_t first) {
    read_rows(hat, first);
    for (size_t k = 1; k < hat->size; k++)
        eliminate(hat, hat->rows, k, k, factor_column(hat, k));
    for (size_t t = 0; t < hat->sample->targets; t++)
        eliminate(hat, hat->rows, hat->targets + t, hat->size, factor_column(hat, hat->size + t));
    return &hat->block;
}

double lr_exact_residual(const lr_exact_hat *hat, size_t row, size_t target) {
    return lr_col(hat->rows.high, hat->targets + target)[row];
}

static double weight_of(const lr_exact_hat *hat, size_t row) {
    return hat->block.weights ? hat->block.weights[row] : 1;
}

static lr_dd complement_of(const lr_exact_hat *hat, size_t row) {
    lr_dd sum = {0, 0};
    for (size_t k = 0; k < hat->size; k++) {
        const lr_dd t = cell(hat->rows, row, k);
        sum = lr_dd_add(sum, lr_dd_multiply(lr_dd_multiply(t, inverse_pivot(hat, k)), t));
    }
    return lr_dd_subtract(lr_dd_of(1), lr_dd_multiply(sum, lr_dd_of(weight_of(hat, row))));
}

/* An error E in the Gram matrix changes a leverage by q^T E q, where q is the row's move. This is
   |q|^2 for columns of length 1. */
static double sensitivity_of(const lr_exact_hat *hat, size_t row) {
    double *q = hat->scratch, sum = 0;
    for (size_t k = hat->size; k-- > 0;) {
        const lr_dd *u = factor_column(hat, k);
        q[k] = -u[k].hi * lr_col(hat->rows.high, k)[row];
        for (size_t j = k + 1; j < hat->size; j++)
            q[k] -= u[j].hi * q[j];
        const double spread =
            k > 0 ? lr_sample_spread(hat->sample, hat->sample->model->order[k - 1]) : 1;
        sum += (q[k] * spread) * (q[k] * spread);
    }
    return sum * weight_of(hat, row) / lr_share_of_weight(hat->sample);
}

void lr_exact_leverages(lr_exact_hat *hat, double *leverages, double *complements) {
    const double blur = 1e-24; /* ten million times the rounding of the Gram matrix */
    memset(leverages, 0, hat->block.count * sizeof(double));
    for (size_t k = 0; k < hat->size; k++) {
        const double *t = lr_col(hat->rows.high, k), inverse = inverse_pivot(hat, k).hi;
        for (size_t i = 0; i < hat->block.count; i++)
            leverages[i] += t[i] * inverse * t[i];
    }
    for (size_t i = 0; i < hat->block.count; i++) {
        leverages[i] *= weight_of(hat, i);
        const double rest = leverages[i] < 0.5 ? 1 - leverages[i] : complement_of(hat, i).hi;
        const bool none = rest < blur || (rest < 1e-3 && rest < blur * sensitivity_of(hat, i));
        complements[i] = none ? 0 : rest;
    }
}

/* q = U^-1 D^-1 t, from its last cell to its first. */
void lr_exact_moves(lr_exact_hat *hat, lr_mat moves) {
    for (size_t k = hat->size; k-- > 0;) {
        const columns rest = part_of(hat->rows, 0, k, hat->rows.high.rows, hat->size - k);
        lr_kernels()->residuals(rest.high, rest.low, hat->zeros, factor_column(hat, k) + k,
                                lr_dd_of(0), rest.high.values, rest.low.values, NULL);
        const double spread =
            k > 0 ? lr_sample_spread(hat->sample, hat->sample->model->order[k - 1]) : 1;
        for (size_t i = 0; i < hat->block.count; i++)
            lr_col(moves, k)[i] = lr_col(hat->rows.high, k)[i] * weight_of(hat, i) * spread;
    }
}

/* Without the row, the coefficients on t are less by weight e / (1 - h) times t / D. The residuals
   are then squared one by one, since taking the row's part from their sum would cancel. */
double lr_exact_mean_square_without(lr_exact_hat *hat, size_t row) {
    lr_dd *coefficients = factor_column(hat, hat->size), *kept = coefficients + hat->size;
    memcpy(kept, coefficients, hat->size * sizeof(lr_dd));
    (void)lr_exact_read(hat, row);
    const lr_dd complement = complement_of(hat, 0);
    const lr_dd miss = lr_dd_divide(cell(hat->rows, 0, hat->targets), complement);
    const lr_dd pull = lr_dd_multiply(miss, lr_dd_of(weight_of(hat, 0)));
    for (size_t k = 0; k < hat->size; k++) {
        const lr_dd move = lr_dd_multiply(cell(hat->rows, 0, k), inverse_pivot(hat, k));
        coefficients[k] = lr_dd_subtract(kept[k], lr_dd_multiply(pull, move));
    }
    double squares = 0;
    for (size_t first = 0; first < hat->sample->data.rows; first += hat->block.count) {
        (void)lr_exact_read(hat, first);
        const double *residuals = lr_col(hat->rows.high, hat->targets);
        for (size_t i = 0; i < hat->block.count; i++)
            squares += first + i == row ? 0 : weight_of(hat, i) * residuals[i] * residuals[i];
    }
    memcpy(coefficients, kept, hat->size * sizeof(lr_dd));
    const double blur = 1e-28 / complement.hi;
    return squares > blur * blur * hat->squares[0].hi ? mean_square(hat, 0, squares) : 0;
}
