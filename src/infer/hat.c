/* With one x a billion times the rest, 1 - h is about 1e-17, and with such a y the other rows have
   1e-18 of the residual sum of squares. A factor in double can't resolve either, so the fit is made
   again in double-double.

   1. Each row is a short list of entries: a 1, the dense features of the model's basis, and the
      features that its levels choose.
   2. A pass adds up their Gram matrix, and elimination from the last column to the first factors it
      as L^T D L. Squaring the condition number costs no more than the second double has added. The
      levels of the largest category come last. They share no rows, so they cause no fill.
   3. The same pass finds the gradient at the model's coefficients, and one step corrects them.
   4. The same elimination turns a row x into t = L^-T x. Its leverage is its share of the weight
      times the sum of t_k^2 / D_k, and the bread H times x is L^-1 D^-1 t.

   With categories, step 4 would fill the row. So a leverage is first taken from the cells of H at
   pairs of the row's entries, and a meat is added up by the entries too. */
#include "infer/hat.h"

#include "kernels/precise.h"
#include "rows/entries.h"
#include "rows/sort.h"
#include "terms/covariance_kinds.h"

/* A pivot under this share of its first value is the rounding of double-double, 1e-32, as a long
   sum magnifies it. Under the second, its low part has underflowed. */
static const double least_pivot = 1e-28, least_normal_pivot = 0x1p-960;

/* A complement must be this far from 0 to have 8 digits. However few it has, one over the second is
   not 0. */
static const double least_complement = 1e-24, plain_complement = 1e-3;

/* Up to this leverage, 1 less it loses at most a digit in double. */
static const double high_leverage = 0.9;

/* The lower triangle of a symmetric matrix whose columns from `rest` on have no cells in common.
   Row k has its cells up to min(k, rest), and the diagonal cell is the last of them. */
typedef struct {
    size_t rest, size;
    lr_dd *cells;
    double *squares; /* the diagonal before it was factored */
} triangle;

struct lr_hat {
    const lr_sample *sample;
    lr_entries entries; /* with no entries, `numbers` is the sample's data */
    lr_frame frame;     /* of `numbers`, with no shifts */
    double *shifts;     /* what is then taken from its columns, exactly */

    /* The columns of the triangles are called places. Those before `dense` are in every row. */
    size_t dense;
    uint32_t *places; /* of each feature; LR_NO_PLACE for one outside the basis */
    size_t *sources;  /* each dense place's column of `numbers`; LINREG_NOWHERE for the 1 */

    triangle factor;  /* L, with 1 / D on its diagonal */
    triangle inverse; /* H, only for leverages by entries; its rows before `rest` are whole */
    lr_dd *columns;   /* those of L before its `rest` */
    /* These have a value for each place. For each target there are the model's coefficients and
       their correction, which is kept apart so that it fits the rounding of the first residuals. */
    lr_dd *coefficients, *corrections, *vector;

    /* The rows from `first` up to `end` have been read, in the data's order or else in that of a
       list. `room` is for selecting them. */
    size_t first, end, *list, *room;
    lr_block block;
    lr_choices choices;

    /* The selected row: where it is in the block, and its entries' places and values. */
    size_t row, count;
    uint32_t *at;
    lr_dd *values;
    double share;
};

static triangle take_triangle(lr_arena *arena, size_t rest, size_t size) {
    return (triangle){rest, size, lr_take_zeros(arena, size, (rest + 1) * sizeof(lr_dd)),
                      lr_take(arena, size, sizeof(double))};
}

static lr_dd *row_of(triangle a, size_t k) {
    return a.cells + k * (a.rest + 1);
}

static size_t length_of(triangle a, size_t k) {
    return lr_min(k, a.rest);
}

static lr_dd *cell_of(triangle a, size_t i, size_t j) {
    return row_of(a, lr_max(i, j)) + length_of(a, lr_min(i, j));
}

static void add_multiple(lr_dd a, const lr_dd *x, lr_dd *y, size_t count) {
    if (a.hi != 0)
        lr_precise_kernels()->axpy(a, x, y, count);
}

static lr_dd negated(lr_dd a) {
    return lr_dd_scale(a, -1);
}

static lr_dd *cleared_vector(const lr_hat *hat) {
    return memset(hat->vector, 0, hat->factor.size * sizeof(lr_dd));
}

/* Replaces a Gram matrix by L, with 1 / D on the diagonal. A pivot of 0 gives a row of zeros. */
static linreg_status factor_gram(lr_arena *arena, const lr_hat *hat, triangle a) {
    for (size_t k = 0; k < a.size; k++)
        a.squares[k] = cell_of(a, k, k)->hi;
    for (size_t k = a.size; k-- > 0;) {
        const size_t length = length_of(a, k);
        lr_dd *row = row_of(a, k), *old = memcpy(hat->vector, row, (length + 1) * sizeof(lr_dd));
        memset(row, 0, (length + 1) * sizeof(lr_dd));
        if (!(old[length].hi > fmax(least_pivot * a.squares[k], least_normal_pivot)))
            continue;
        row[length] = lr_dd_divide(lr_dd_of(1), old[length]);
        add_multiple(row[length], old, row, length);
        for (size_t j = 0; j < length; j++)
            add_multiple(negated(old[j]), row, row_of(a, j), j + 1);
        LR_TRY(lr_progress(arena, (double)(length * length)));
    }
    return LINREG_OK;
}

/* v = D^-1 L^-T v. Returns v^T H v, for the v that was given. */
static lr_dd eliminate(const lr_hat *hat, lr_dd *v) {
    const triangle a = hat->factor;
    lr_dd square = {0, 0};
    for (size_t k = a.size; k-- > 0;) {
        const lr_dd t = v[k];
        if (t.hi == 0)
            continue;
        add_multiple(negated(t), row_of(a, k), v, length_of(a, k));
        v[k] = lr_dd_multiply(t, *cell_of(a, k, k));
        square = lr_dd_add(square, lr_dd_multiply(t, v[k]));
    }
    return square;
}

/* v = L^-1 v, for the places before `end`, which is at least the `rest`. */
static void substitute(const lr_hat *hat, lr_dd *v, size_t end) {
    for (size_t k = 0; k < hat->factor.rest; k++)
        add_multiple(negated(v[k]), hat->columns + k * hat->factor.size + k + 1, v + k + 1,
                     end - k - 1);
}

/* H_ij is [i = j] / D_i less the sum over k < i of L_ik H_kj (Takahashi, Fagan and Chin, 1973). Row
   j is whole once the later rows have been mirrored into it. */
static linreg_status invert(lr_arena *arena, lr_hat *hat) {
    const triangle a = hat->factor, h = hat->inverse = take_triangle(arena, a.rest, a.size);
    for (size_t k = 0; k < a.size; k++) {
        const size_t length = length_of(a, k);
        LR_TRY(lr_progress(arena, 2 * (double)(length * length)));
        lr_dd *row = row_of(h, k);
        row[length] = *cell_of(a, k, k);
        for (size_t j = 0; j < length; j++)
            add_multiple(negated(row_of(a, k)[j]), row_of(h, j), row, length);
        for (size_t j = 0; j < length; j++)
            add_multiple(negated(row_of(a, k)[j]), row + j, row + length, 1);
        for (size_t j = 0; k < a.rest && j < k; j++)
            row_of(h, j)[k] = row[j];
    }
    return LINREG_OK;
}

static void read_rows(lr_hat *hat, size_t first) {
    const size_t count = lr_min(hat->block.capacity, hat->sample->data.rows - first);
    lr_entries entries = hat->entries;
    lr_dataset listed;
    hat->first = first;
    hat->end = first + count;
    if (hat->list) {
        entries.numbers = listed =
            lr_dataset_rows(entries.data, hat->list + first, count, hat->room);
        entries.numbers.design = hat->entries.numbers.design;
        entries.data = &listed;
        first = 0;
    }
    (void)lr_block_read(&hat->block, &entries.numbers, &hat->frame, first, count);
    if (entries.count > 0)
        (void)lr_read_choices(&entries, first, count, hat->block.weights, hat->choices);
}

/* The selected row's value in a column of `numbers`, less its shift. */
static lr_dd value_of(const lr_hat *hat, size_t column) {
    if (column == LINREG_NOWHERE)
        return lr_dd_of(1);
    const lr_block *block = &hat->block;
    const lr_dd value = lr_two_sum(lr_col(block->values, column)[hat->row], -hat->shifts[column]);
    return column < block->low.cols
               ? lr_dd_add(value, lr_dd_of(lr_col(block->low, column)[hat->row]))
               : value;
}

double lr_hat_select(lr_hat *hat, size_t row) {
    const lr_entries *entries = &hat->entries;
    if (row < hat->first || row >= hat->end)
        read_rows(hat, row);
    hat->row = row - hat->first;
    for (hat->count = 0; hat->count < hat->dense; hat->count++)
        hat->values[hat->count] = value_of(hat, hat->sources[hat->count]);
    for (size_t e = 0; e < entries->count; e++) {
        const size_t chosen = hat->choices.lists[e][hat->row];
        if (chosen == entries->sparse || hat->places[entries->features[chosen]] == LR_NO_PLACE)
            continue;
        const size_t j = entries->features[chosen];
        hat->at[hat->count] = hat->places[j];
        hat->values[hat->count++] =
            lr_dd_scale(value_of(hat, entries->entries[e].column), hat->sample->frame.scales[j]);
    }
    return hat->share =
               (hat->block.weights ? hat->block.weights[hat->row] : 1) * hat->sample->share;
}

/* Counts the work of the selected row, as the k-th of a pass. */
static linreg_status report_row(lr_arena *arena, const lr_hat *hat, size_t k) {
    return lr_progress_at(arena, (double)(hat->count * (hat->count + 50)), k,
                          hat->sample->data.rows);
}

/* Adds the selected row, times a factor, to a vector. */
static void scatter_selected(const lr_hat *hat, lr_dd factor, lr_dd *v) {
    add_multiple(factor, hat->values, v, hat->dense);
    for (size_t e = hat->dense; e < hat->count; e++)
        add_multiple(factor, hat->values + e, v + hat->at[e], 1);
}

/* Adds its outer product, times a weight, to a triangle. */
static void add_selected(const lr_hat *hat, lr_dd weight, triangle gram) {
    for (size_t e = 0; e < hat->count; e++) {
        const lr_dd value = lr_dd_multiply(weight, hat->values[e]);
        add_multiple(value, hat->values, row_of(gram, hat->at[e]), lr_min(e + 1, hat->dense));
        for (size_t f = hat->dense; f <= e; f++)
            add_multiple(value, hat->values + f, cell_of(gram, hat->at[e], hat->at[f]), 1);
    }
}

/* Leaves its D^-1 t in the scratch vector, and returns its complement. */
static lr_dd eliminate_selected(const lr_hat *hat) {
    scatter_selected(hat, lr_dd_of(1), cleared_vector(hat));
    const lr_dd leverage = lr_dd_multiply(eliminate(hat, hat->vector), lr_dd_of(hat->share));
    return lr_dd_subtract(lr_dd_of(1), leverage);
}

static lr_dd less_prediction(const lr_hat *hat, lr_dd y, const lr_dd *w) {
    return lr_dd_subtract(y, lr_precise_kernels()->dot(w, hat->at, hat->values, hat->count));
}

/* Its residual by the model's coefficients. */
static lr_dd first_residual(const lr_hat *hat, size_t target) {
    return less_prediction(hat, value_of(hat, hat->entries.numbers.design.features + target),
                           hat->coefficients + target * hat->factor.size);
}

double lr_hat_residual(const lr_hat *hat, size_t target) {
    if (lr_sample_residual(hat->sample, target) == 0)
        return 0;
    const lr_dd *correction = hat->corrections + target * hat->factor.size;
    return less_prediction(hat, first_residual(hat, target), correction).hi;
}

static double leverage_by_inverse(const lr_hat *hat) {
    lr_dd square = {0, 0};
    for (size_t e = 0; e < hat->count; e++) {
        const lr_dd *row = row_of(hat->inverse, hat->at[e]);
        lr_dd sum = lr_dd_scale(lr_precise_kernels()->dot(row, hat->at, hat->values, e), 2);
        add_multiple(hat->values[e], row + length_of(hat->inverse, hat->at[e]), &sum, 1);
        add_multiple(hat->values[e], &sum, &square, 1);
    }
    return hat->share * square.hi;
}

/* An error E in the Gram matrix changes a leverage by share * q^T E q, for q = H x. And each row
   may add a tenth of the least pivot. */
double lr_hat_leverage(const lr_hat *hat, double *complement) {
    const double leverage = hat->inverse.cells ? leverage_by_inverse(hat) : 1;
    *complement = 1 - leverage;
    if (leverage < high_leverage)
        return leverage;
    const lr_dd rest = eliminate_selected(hat);
    *complement = rest.hi;
    if (rest.hi < plain_complement) {
        double sensitivity = 0;
        substitute(hat, hat->vector, hat->factor.rest);
        for (size_t k = 0; k < hat->factor.rest; k++)
            sensitivity += hat->share * pow(hat->vector[k].hi, 2) * hat->factor.squares[k];
        if (rest.hi < least_complement * fmax(sensitivity, 1) +
                          least_pivot / 10 * (double)hat->sample->data.rows)
            *complement = 0;
    }
    return lr_dd_subtract(lr_dd_of(1), rest).hi;
}

/* Writes H times the scratch vector, and times a factor, as the prediction at the anchor and the
 * standardised coefficients. Dense features were read about the anchor. */
static void write_solution(const lr_hat *hat, double factor, lr_mat out) {
    const linreg_model *model = hat->sample->model;
    lr_dd *q = hat->vector;
    (void)eliminate(hat, q);
    substitute(hat, q, hat->factor.size);
    lr_dd at_anchor = model->problem.design.intercept ? q[0] : lr_dd_of(0);
    for (size_t k = 1; k < out.cols; k++) {
        const size_t j = model->order[k - 1], place = hat->places[j];
        if (place >= hat->dense)
            add_multiple(lr_dd_of(lr_anchor(model, j) * hat->sample->frame.scales[j]), q + place,
                         &at_anchor, 1);
        *lr_col(out, k) = factor * q[place].hi * lr_sample_spread(hat->sample, j);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a root has at least one cell */
    *out.values = factor * at_anchor.hi;
}

void lr_hat_apply_bread(const lr_hat *hat, lr_mat out) {
    scatter_selected(hat, lr_dd_of(1), cleared_vector(hat));
    write_solution(hat, 1, out);
}

/* Without a row, the coefficients are less by H x share r / (1 - h). The residuals are then squared
   one by one, since taking the row's part from their sum would cancel. What is left may be only the
   rounding of y and of that division. */
linreg_status lr_hat_mean_square(lr_arena *arena, lr_hat *hat, size_t without, double *sum) {
    const lr_sample *sample = hat->sample;
    lr_dd *w = memcpy(hat->corrections + hat->factor.size, hat->corrections,
                      hat->factor.size * sizeof(lr_dd));
    const double share = lr_hat_select(hat, without);
    const lr_dd complement = eliminate_selected(hat);
    const lr_dd error = lr_dd_divide(less_prediction(hat, first_residual(hat, 0), w), complement);
    substitute(hat, hat->vector, hat->factor.size);
    add_multiple(lr_dd_multiply(error, lr_dd_of(-share)), hat->vector, w, hat->factor.size);
    *sum = 0;
    for (size_t row = 0; row < sample->data.rows; row++) {
        (void)lr_hat_select(hat, row);
        *sum += row == without
                    ? 0
                    : hat->share * pow(less_prediction(hat, first_residual(hat, 0), w).hi, 2);
        LR_TRY(report_row(arena, hat, row));
    }
    *sum *= sqrt(*sum) > least_pivot * (lr_sample_residual(sample, 0) / complement.hi +
                                        lr_sample_spread(sample, sample->y));
    return LINREG_OK;
}

typedef struct {
    linreg_covariance kind;
    const double *multipliers;
    size_t lone_row;
} scoring;

/* Selects the k-th row of a pass, and returns the multiplier of its score. */
static double select_score(lr_hat *hat, scoring *scores, size_t k) {
    const size_t row = hat->list ? hat->list[k] : k;
    const double share = lr_hat_select(hat, k);
    double complement = 1;
    if (scores->multipliers)
        return scores->multipliers[row];
    if (lr_needs_leverages(scores->kind))
        (void)lr_hat_leverage(hat, &complement);
    scores->lone_row = complement > 0 ? scores->lone_row : lr_min(scores->lone_row, row);
    return share * lr_hat_residual(hat, 0) * lr_leverage_adjustment(scores->kind, complement);
}

/* Reads the rows group by group, so that one sum is kept at a time. With no ids, each row is a
   group. */
static linreg_status add_scores(lr_arena *arena, lr_hat *hat, scoring *scores, lr_grouping groups,
                                triangle meat) {
    lr_sorted_rows sorted = {0};
    const size_t rows = hat->sample->data.rows;
    LR_TRY(groups.ids ? lr_sort_rows(arena, groups.ids, rows, groups.count, false, &sorted)
                      : arena->status);
    hat->list = sorted.order;
    hat->end = 0;
    for (size_t id = 0, k = 0; k < rows; id++) {
        const size_t end = groups.ids ? sorted.starts[id + 1] : k + 1;
        lr_dd *sum = end > k + 1 ? cleared_vector(hat) : NULL;
        for (; k < end; k++) {
            const double multiplier = select_score(hat, scores, k);
            if (sum)
                scatter_selected(hat, lr_dd_of(multiplier), sum);
            else
                add_selected(hat, lr_two_product(multiplier, multiplier), meat);
            LR_TRY(report_row(arena, hat, k));
        }
        for (size_t place = 0; sum && place < meat.size; place++) {
            add_multiple(sum[place], sum, row_of(meat, place), place + 1);
            LR_TRY(lr_progress(arena, sum[place].hi != 0 ? 2 * (double)place : 2));
        }
    }
    hat->list = NULL;
    hat->end = 0;
    return LINREG_OK;
}

/* How far the sample's frame shifts a feature of the basis, beyond what is taken from it here. */
static lr_dd further_shift(const lr_hat *hat, size_t j) {
    const size_t place = hat->places[j];
    return lr_two_sum(hat->sample->frame.shifts[j],
                      place < hat->dense ? -hat->shifts[hat->sources[place]] : 0);
}

/* Writes the scratch vector, times a factor, as a sum of rows (1, x_B) in the sample's frame. */
static void write_sum(const lr_hat *hat, double factor, lr_mat out) {
    const linreg_model *model = hat->sample->model;
    const lr_dd one = model->problem.design.intercept ? hat->vector[0] : lr_dd_of(0);
    *out.values = factor * one.hi;
    for (size_t k = 1; k < out.cols; k++) {
        lr_dd value = hat->vector[hat->places[model->order[k - 1]]];
        add_multiple(negated(further_shift(hat, model->order[k - 1])), &one, &value, 1);
        *lr_col(out, k) = factor * value.hi;
    }
}

/* The meat is factored as the Gram matrix was, so each row of D^(1/2) L is a row of its root. */
static linreg_status write_root(lr_arena *arena, lr_hat *hat, triangle meat, bool with_bread,
                                lr_mat root) {
    LR_TRY(factor_gram(arena, hat, meat));
    lr_mat_clear(root);
    for (size_t k = 0; k < meat.size; k++) {
        if (cell_of(meat, k, k)->hi == 0)
            continue;
        memcpy(cleared_vector(hat), row_of(meat, k), length_of(meat, k) * sizeof(lr_dd));
        hat->vector[k] = lr_dd_of(1);
        const lr_mat row = {root.values + k, 1, root.cols, root.stride};
        (with_bread ? write_solution : write_sum)(hat, 1 / sqrt(cell_of(meat, k, k)->hi), row);
        LR_TRY(lr_progress(arena, 4 * (double)(meat.size * (hat->factor.rest + 10))));
    }
    return LINREG_OK;
}

/* The columns of clusters share one meat, and their pairs have the next. */
linreg_status lr_hat_roots(lr_arena *arena, lr_hat *hat, const lr_dependence *dependence,
                           const double *multipliers, bool with_bread, lr_mat roots,
                           size_t *lone_row) {
    const lr_mark mark = lr_arena_mark(arena);
    const triangle a = hat->factor;
    const size_t size = roots.cols, count = lr_max(dependence->count, 1);
    scoring scores = {dependence->kind, multipliers, LINREG_NOWHERE};
    for (size_t first = 0; first < count; first += 2) {
        const triangle meat = take_triangle(arena, dependence->count > 0 ? a.size : a.rest, a.size);
        for (size_t k = first; k < lr_min(first + 2, count); k++)
            LR_TRY(add_scores(arena, hat, &scores, dependence->groupings[k], meat));
        const lr_mat root = {roots.values + first / 2 * size, size, size, roots.stride};
        LR_TRY(write_root(arena, hat, meat, with_bread, root));
        lr_arena_rewind(arena, mark);
    }
    *lone_row = scores.lone_row;
    return LINREG_OK;
}

/* Rows that are less their absorbed effects are rounded already. */
bool lr_can_have_hat(const lr_sample *sample) {
    return !sample->model->effects && !sample->model->restriction.values;
}

/* Under a rank tolerance the model's residuals are not quite those of its basis. */
bool lr_goes_by_entries(const lr_sample *sample) {
    return lr_can_have_hat(sample) && sample->model->problem.rank_tolerance == 0 &&
           lr_suits_entries(&sample->data);
}

/* Both costs are in cycles, as measured. A row has about one entry for each part. A meat of
   clusters is dense: a hat must factor it, and a pass in double must keep each cluster's sums. */
bool lr_hat_is_faster(const lr_sample *sample, bool with_matrix, size_t clusters) {
    const double features = (double)sample->y, rows = (double)sample->data.rows;
    const double parts = (double)sample->model->problem.design.parts;
    const double products = with_matrix ? rows : 3 * (double)clusters;
    return rows * 4 * features + products * features * features / 12 >
               rows * (800 + 30 * parts * parts) + (clusters > 0 ? pow(features, 3) : 0) &&
           lr_goes_by_entries(sample);
}

/* Gives the basis its places, and the columns of `numbers` their scales and shifts. */
static triangle assign_places(lr_arena *arena, lr_hat *hat) {
    const lr_sample *sample = hat->sample;
    const linreg_model *model = sample->model;
    const lr_entries *entries = &hat->entries;
    const size_t numbers = entries->numbers.design.features;
    for (size_t k = 0; k < sample->y; k++)
        hat->places[model->order[k]] = k < model->factor.rows ? 0 : LR_NO_PLACE;
    if (model->problem.design.intercept)
        hat->sources[hat->dense++] = LINREG_NOWHERE;
    for (size_t column = 0; column < numbers; column++) {
        const size_t j = entries->count > 0 ? entries->sources[column] : column;
        if (j == LINREG_NOWHERE || hat->places[j] == LR_NO_PLACE)
            continue;
        hat->frame.scales[column] = sample->frame.scales[j];
        hat->shifts[column] = lr_anchor(model, j) * sample->frame.scales[j];
        hat->places[j] = hat->at[hat->dense] = (uint32_t)hat->dense;
        hat->sources[hat->dense++] = column;
    }
    for (size_t t = 0; t < sample->data.targets; t++) {
        hat->frame.scales[numbers + t] = sample->frame.scales[sample->y + t];
        hat->shifts[numbers + t] = sample->frame.shifts[sample->y + t];
    }
    size_t size = hat->dense, rest = size;
    for (size_t k = 0; k < entries->sparse; k++) {
        if (hat->places[entries->features[k]] != LR_NO_PLACE)
            hat->places[entries->features[k]] = (uint32_t)size++;
        rest = k < entries->sparse - entries->largest.count ? size : rest;
    }
    return take_triangle(arena, rest, size);
}

static linreg_status take_room(lr_arena *arena, lr_hat *hat) {
    const lr_dataset *data = &hat->sample->data;
    const size_t most = lr_dataset_width(data) + 1, capacity = lr_block_rows(data);
    LR_TRY(lr_goes_by_entries(hat->sample) ? lr_entries_init(arena, data, &hat->entries)
                                           : LINREG_OK);
    hat->frame = lr_take_frame(arena, most);
    hat->frame.weight_scale = data->weight_scale;
    hat->shifts = lr_take_zeros(arena, most, sizeof(double));
    hat->places = lr_take(arena, most, sizeof(uint32_t));
    hat->sources = lr_take(arena, most, sizeof(size_t));
    hat->at = lr_take_zeros(arena, most, sizeof(uint32_t));
    hat->values = lr_take(arena, most, sizeof(lr_dd));
    hat->vector = lr_take(arena, most, sizeof(lr_dd));
    hat->choices = lr_take_choices(arena, &hat->entries, capacity);
    hat->room = lr_take(arena, capacity, lr_selection_room(data) * sizeof(size_t));
    LR_TRY(lr_block_init(arena, &hat->entries.numbers, capacity, &hat->block));
    hat->factor = assign_places(arena, hat);
    hat->columns = lr_take(arena, hat->factor.rest, hat->factor.size * sizeof(lr_dd));
    hat->coefficients = lr_take_zeros(arena, data->targets, hat->factor.size * sizeof(lr_dd));
    hat->corrections = lr_take_zeros(arena, data->targets + 1, hat->factor.size * sizeof(lr_dd));
    return arena->status;
}

/* The model's coefficients. The constant needs only to be near, since it will be corrected. */
static void write_start(const lr_hat *hat, size_t target, lr_dd *w) {
    const lr_sample *sample = hat->sample;
    for (size_t k = 0; k < sample->model->factor.rows; k++) {
        const size_t j = sample->model->order[k], place = hat->places[j];
        w[place].hi = lr_col(sample->slopes, target)[1 + j];
        if (sample->model->problem.design.intercept)
            w[0].hi -= w[place].hi * further_shift(hat, j).hi;
    }
}

linreg_status lr_hat_new(lr_arena *arena, const lr_sample *sample, bool with_leverages,
                         lr_hat **made) {
    lr_hat *hat = *made = lr_take_zeros(arena, 1, sizeof *hat);
    LR_TRY(arena->status);
    hat->sample = sample;
    hat->entries = (lr_entries){.data = &sample->data, .numbers = sample->data};
    LR_TRY(take_room(arena, hat));
    const triangle a = hat->factor;
    const size_t targets = sample->data.targets;
    for (size_t t = 0; t < targets; t++)
        write_start(hat, t, hat->coefficients + t * a.size);
    for (size_t row = 0; row < sample->data.rows; row++) {
        const lr_dd share = lr_dd_of(lr_hat_select(hat, row));
        add_selected(hat, share, a);
        for (size_t t = 0; t < targets; t++)
            scatter_selected(hat, lr_dd_multiply(share, first_residual(hat, t)),
                             hat->corrections + t * a.size);
        LR_TRY(report_row(arena, hat, row));
    }
    LR_TRY(factor_gram(arena, hat, a));
    for (size_t k = 0; k < a.size; k++)
        for (size_t j = 0; j < length_of(a, k); j++)
            hat->columns[j * a.size + k] = row_of(a, k)[j];
    for (size_t t = 0; t < targets; t++) {
        (void)eliminate(hat, hat->corrections + t * a.size);
        substitute(hat, hat->corrections + t * a.size, a.size);
    }
    return with_leverages && hat->entries.count > 0 ? invert(arena, hat) : LINREG_OK;
}
