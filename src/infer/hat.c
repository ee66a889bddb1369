/* With one x a billion times the rest, 1 - h is about 1e-17, and with such a y the other rows have
   1e-18 of the residual sum of squares. A factor in double can't resolve either, so the fit is made
   again in double-double.

   1. Each row is a short list of entries: its residuals by the model's coefficients, which are the
      targets here; a 1; the dense features of the model's basis; and the features that its levels
   choose.
   2. A pass adds up their Gram matrix, and elimination from the last column to the first factors it
      as L^T D L. Squaring the condition number costs no more than the second double has added. The
      levels of the largest category come last. They share no rows, so they cause no fill.
   3. The same elimination turns a row x into t = L^-T x. Its leverage is its share of the weight
      times the sum of t_k^2 / D_k, and the bread times x is L^-1 D^-1 t.

   With categories, step 3 would fill the row. So a leverage is first taken from the cells of the
   inverse H at pairs of the row's entries. Those follow from H_ij = [i = j] / D_i - the sum over
   k < i of L_ik H_kj (Takahashi, Fagan and Chin, 1973). */
#include "infer/hat.h"

#include "kernels/precise.h"
#include "rows/entries.h"
#include "terms/covariance_kinds.h"

/* A pivot under this share of its first value is the rounding of double-double, 1e-32, as a long
   sum magnifies it. */
static const double least_pivot = 1e-28;

/* A complement must be this far from 0 to have 8 digits. */
static const double least_complement = 1e-24;

/* Up to this leverage, 1 less it loses at most a digit in double. */
static const double high_leverage = 0.9;

/* The lower triangle of a symmetric matrix whose columns from `rest` on have no cells in common.
   Row k has its cells up to min(k, rest), and the diagonal cell is the last of them. The first
   columns are the targets', which are never eliminated. */
typedef struct {
    size_t first, rest, size;
    lr_dd *cells;
    double *squares; /* the diagonal before it was factored */
} triangle;

struct lr_hat {
    const lr_sample *sample;
    lr_entries entries; /* with no entries, `numbers` is the sample's data */
    lr_frame frame;     /* of `numbers`, with no shifts */
    lr_block block;
    lr_choices choices;

    /* The columns of the triangles are called places. Those before `dense` are in every row. */
    size_t dense;
    uint32_t *places;   /* of each feature; 0 for one outside the basis */
    size_t *sources;    /* each dense place's column in the block; LINREG_NOWHERE for the 1 */
    double *shifts;     /* what is taken from each feature and target, in the sample's frame */
    double *offsets;    /* the same for each dense place */
    uint32_t *counting; /* 0, 1, 2 and so on, as the indices of a dense dot product */

    triangle factor,
        inverse;    /* L, with 1 / D on its diagonal; and H, only for leverages by entries */
    lr_dd *columns; /* those of L before its `rest` */
    /* These have a value for each place. For each target there are the model's coefficients, and
       their correction. */
    lr_dd *start, *coefficients, *vector;

    /* The selected row. */
    size_t selected, count;
    uint32_t *at;
    lr_dd *values;
    double share;
};

static triangle take_triangle(lr_arena *arena, size_t first, size_t rest, size_t size) {
    return (triangle){first, rest, size, lr_take_zeros(arena, size, (rest + 1) * sizeof(lr_dd)),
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

/* Adds the selected row's outer product, times a weight. */
static void add_selected(const lr_hat *hat, lr_dd weight, triangle gram) {
    for (size_t e = gram.first; e < hat->count; e++) {
        const lr_dd value = lr_dd_multiply(weight, hat->values[e]);
        add_multiple(value, hat->values, row_of(gram, hat->at[e]), lr_min(e + 1, hat->dense));
        for (size_t f = hat->dense; f <= e; f++)
            add_multiple(value, hat->values + f, cell_of(gram, hat->at[e], hat->at[f]), 1);
    }
}

/* Replaces a Gram matrix by L, with 1 / D on the diagonal. A pivot of 0 gives a row of zeros. */
static linreg_status factor_gram(lr_arena *arena, const lr_hat *hat, triangle a) {
    double work = 0;
    for (size_t k = a.first; k < a.size; k++)
        a.squares[k] = cell_of(a, k, k)->hi;
    for (size_t k = a.size; k-- > a.first;) {
        const size_t length = length_of(a, k);
        lr_dd *row = row_of(a, k), *old = hat->vector;
        memcpy(old, row, (length + 1) * sizeof(lr_dd));
        memset(row, 0, (length + 1) * sizeof(lr_dd));
        if (!(old[length].hi > fmax(least_pivot * a.squares[k], 0x1p-960)))
            continue;
        row[length] = lr_dd_divide(lr_dd_of(1), old[length]);
        add_multiple(row[length], old, row, length);
        for (size_t j = a.first; j < length; j++)
            add_multiple(negated(old[j]), row, row_of(a, j), j + 1);
        LR_TRY(lr_pace(arena, 10 * (double)(length * length), &work));
    }
    return LINREG_OK;
}

/* v = D^-1 L^-T v. Returns v^T H v, for the v that was given. */
static lr_dd eliminate(const lr_hat *hat, lr_dd *v) {
    const triangle a = hat->factor;
    lr_dd square = {0, 0};
    for (size_t k = a.size; k-- > a.first;) {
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
    for (size_t k = hat->factor.first; k < hat->factor.rest; k++)
        add_multiple(negated(v[k]), hat->columns + k * hat->factor.size + k + 1, v + k + 1,
                     end - k - 1);
}

/* Row j of H is whole once the later rows have been mirrored into it. */
static linreg_status invert(lr_arena *arena, lr_hat *hat) {
    const triangle a = hat->factor,
                   h = hat->inverse = take_triangle(arena, a.first, a.rest, a.size);
    double work = 0;
    LR_TRY(arena->status);
    for (size_t k = a.first; k < a.size; k++) {
        const size_t length = length_of(a, k);
        lr_dd *row = row_of(h, k);
        for (size_t j = a.first; j < length; j++)
            add_multiple(negated(row_of(a, k)[j]), row_of(h, j), row, length);
        row[length] = lr_dd_subtract(
            *cell_of(a, k, k), lr_precise_kernels()->dot(row_of(a, k) + a.first, hat->counting,
                                                         row + a.first, length - a.first));
        for (size_t j = a.first; k < a.rest && j < k; j++)
            row_of(h, j)[k] = row[j];
        LR_TRY(lr_pace(arena, 20 * (double)(length * length), &work));
    }
    return LINREG_OK;
}

/* With a list, the rows are those that it has from `first` on. `room` is for selecting them. */
static void read_rows(lr_hat *hat, const size_t *list, size_t first, size_t count, size_t *room) {
    lr_entries entries = hat->entries;
    lr_dataset listed;
    if (list) {
        entries.numbers = listed = lr_dataset_rows(entries.data, list + first, count, room);
        entries.numbers.design = hat->entries.numbers.design;
        entries.data = &listed;
        first = 0;
    }
    (void)lr_block_read(&hat->block, &entries.numbers, &hat->frame, first, count);
    if (entries.count > 0)
        (void)lr_read_choices(&entries, first, count, hat->block.weights, hat->choices);
}

const lr_block *lr_hat_read(lr_hat *hat, size_t first, size_t count) {
    read_rows(hat, NULL, first, count, NULL);
    return &hat->block;
}

static lr_dd value_of(const lr_block *block, size_t row, size_t column, double shift) {
    if (column == LINREG_NOWHERE)
        return lr_dd_of(1);
    const lr_dd value = lr_two_sum(lr_col(block->values, column)[row], -shift);
    return column < block->low.cols ? lr_dd_add(value, lr_dd_of(lr_col(block->low, column)[row]))
                                    : value;
}

static lr_dd residual_by(const lr_hat *hat, size_t target, const lr_dd *w) {
    const size_t first = hat->factor.first;
    return lr_dd_subtract(
        hat->values[target],
        lr_precise_kernels()->dot(w, hat->at + first, hat->values + first, hat->count - first));
}

void lr_hat_select(lr_hat *hat, size_t row) {
    const lr_entries *entries = &hat->entries;
    const lr_block *block = &hat->block;
    hat->share = (block->weights ? block->weights[row] : 1) * lr_share_of_weight(hat->sample);
    for (size_t k = 0; k < hat->dense; k++)
        hat->values[k] = value_of(block, row, hat->sources[k], hat->offsets[k]);
    hat->count = hat->dense;
    for (size_t e = 0; e < entries->count; e++) {
        const size_t chosen = hat->choices.lists[e][row];
        if (chosen == entries->sparse || hat->places[entries->features[chosen]] == 0)
            continue;
        const size_t j = entries->features[chosen];
        hat->at[hat->count] = hat->places[j];
        hat->values[hat->count++] = lr_dd_scale(value_of(block, row, entries->entries[e].column, 0),
                                                hat->sample->frame.scales[j]);
    }
    for (size_t t = 0; t < hat->factor.first; t++)
        hat->values[t] = residual_by(hat, t, hat->start + t * hat->factor.size);
}

/* Selects the rows in turn, from 0: the data's own, or those of a list. */
static linreg_status select_next(lr_hat *hat, const size_t *list, size_t k, size_t *room) {
    if (k == 0 || ++hat->selected == hat->block.capacity) {
        LR_TRY(lr_sample_report(hat->sample, k));
        read_rows(hat, list, k, lr_min(hat->block.capacity, hat->sample->data.rows - k), room);
        hat->selected = 0;
    }
    lr_hat_select(hat, hat->selected);
    return LINREG_OK;
}

/* Adds the selected row, times a factor, to a vector. */
static void scatter_selected(const lr_hat *hat, double factor, lr_dd *v) {
    add_multiple(lr_dd_of(factor), hat->values, v, hat->dense);
    for (size_t e = hat->dense; e < hat->count; e++)
        add_multiple(lr_dd_of(factor), hat->values + e, v + hat->at[e], 1);
}

/* Leaves D^-1 t of the selected row in the scratch vector, and returns its complement. */
static lr_dd eliminate_selected(const lr_hat *hat) {
    memset(hat->vector, 0, hat->factor.size * sizeof(lr_dd));
    scatter_selected(hat, 1, hat->vector);
    const lr_dd leverage = lr_dd_multiply(eliminate(hat, hat->vector), lr_dd_of(hat->share));
    return lr_dd_subtract(lr_dd_of(1), leverage);
}

double lr_hat_residual(const lr_hat *hat, size_t target) {
    return residual_by(hat, target, hat->coefficients + target * hat->factor.size).hi;
}

static double leverage_by_inverse(const lr_hat *hat) {
    const size_t first = hat->factor.first;
    for (size_t e = first; e < hat->count; e++) {
        const lr_dd before = lr_precise_kernels()->dot(
            row_of(hat->inverse, hat->at[e]), hat->at + first, hat->values + first, e - first);
        hat->vector[e] = lr_dd_scale(before, 2);
        add_multiple(hat->values[e], cell_of(hat->inverse, hat->at[e], hat->at[e]), hat->vector + e,
                     1);
    }
    return hat->share *
           lr_precise_kernels()
               ->dot(hat->vector + first, hat->counting, hat->values + first, hat->count - first)
               .hi;
}

/* An error E in the Gram matrix changes a leverage by share * q^T E q, for q = H x. */
double lr_hat_leverage(const lr_hat *hat, double *complement) {
    const double leverage = hat->inverse.cells ? leverage_by_inverse(hat) : 1;
    *complement = 1 - leverage;
    if (leverage < high_leverage)
        return leverage;
    const lr_dd rest = eliminate_selected(hat);
    double sensitivity = 0;
    if (rest.hi < 0.1)
        substitute(hat, hat->vector, hat->factor.rest);
    for (size_t k = hat->factor.first; rest.hi < 0.1 && k < hat->factor.rest; k++)
        sensitivity += hat->share * pow(hat->vector[k].hi, 2) * hat->factor.squares[k];
    const double least =
        least_complement * fmax(sensitivity, 1) + least_pivot / 10 * (double)hat->sample->data.rows;
    *complement = rest.hi < fmin(least, 1e-3) ? 0 : rest.hi;
    return lr_dd_subtract(lr_dd_of(1), rest).hi;
}

/* Finishes H v in the scratch vector, which has been eliminated. Writes it as the prediction at the
   anchor and the standardised coefficients. */
static void write_solution(const lr_hat *hat, double factor, lr_mat out, size_t row) {
    const lr_sample *sample = hat->sample;
    const linreg_model *model = sample->model;
    lr_dd *q = hat->vector;
    substitute(hat, q, hat->factor.size);
    lr_dd at_anchor = model->problem.design.intercept ? q[hat->factor.first] : lr_dd_of(0);
    for (size_t k = 1; k < out.cols; k++) {
        const size_t j = model->order[k - 1];
        const double distance = lr_anchor(model, j) * sample->frame.scales[j] - hat->shifts[j];
        add_multiple(lr_dd_of(distance), q + hat->places[j], &at_anchor, 1);
        lr_col(out, k)[row] = factor * q[hat->places[j]].hi * lr_sample_spread(sample, j);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a root has at least one cell */
    out.values[row] = factor * at_anchor.hi;
}

void lr_hat_apply_bread(const lr_hat *hat, lr_mat out, size_t row) {
    (void)eliminate_selected(hat);
    write_solution(hat, 1, out, row);
}

/* Without a row, the coefficients are less by H x share r / (1 - h). The residuals are then squared
   one by one, since taking the row's part from their sum would cancel. What is left may be only the
   rounding of y and of that division. */
linreg_status lr_hat_mean_square(lr_hat *hat, size_t without, double *sum) {
    const size_t size = hat->factor.size;
    lr_dd *w = hat->coefficients + hat->factor.first * size;
    memcpy(w, hat->coefficients, size * sizeof(lr_dd));
    (void)lr_hat_read(hat, without, 1);
    lr_hat_select(hat, 0);
    const lr_dd complement = eliminate_selected(hat);
    const lr_dd error = lr_dd_divide(residual_by(hat, 0, w), complement);
    substitute(hat, hat->vector, size);
    add_multiple(lr_dd_multiply(error, lr_dd_of(-hat->share)), hat->vector, w, size);
    *sum = 0;
    for (size_t row = 0; row < hat->sample->data.rows; row++) {
        LR_TRY(select_next(hat, NULL, row, NULL));
        *sum += row == without ? 0 : hat->share * pow(residual_by(hat, 0, w).hi, 2);
    }
    const linreg_model *model = hat->sample->model;
    const size_t target = hat->sample->target, y = hat->sample->y;
    const double magnitude =
        model->fits[target].residual / complement.hi + lr_model_spread(model, y + target);
    *sum *= sqrt(*sum) > least_pivot * magnitude * hat->sample->frame.scales[y];
    return LINREG_OK;
}

/* Adds the outer product of the scratch vector, and clears it. */
static void add_vector(const lr_hat *hat, triangle meat) {
    for (size_t k = meat.first; k < meat.size; k++)
        add_multiple(hat->vector[k], hat->vector, row_of(meat, k), k + 1);
    memset(hat->vector, 0, meat.size * sizeof(lr_dd));
}

typedef struct {
    linreg_covariance kind;
    const double *multipliers;
    size_t lone_row;
} scoring;

static double multiplier_of(const lr_hat *hat, scoring *scores, size_t row) {
    if (scores->multipliers)
        return scores->multipliers[row];
    double complement = 1;
    if (lr_needs_leverages(scores->kind))
        (void)lr_hat_leverage(hat, &complement);
    scores->lone_row = complement > 0 ? scores->lone_row : lr_min(scores->lone_row, row);
    return hat->share * lr_hat_residual(hat, 0) * lr_leverage_adjustment(scores->kind, complement);
}

/* Reads the rows group by group, so that one sum is kept at a time. */
static linreg_status add_scores(lr_arena *arena, lr_hat *hat, scoring *scores,
                                const lr_grouping *grouping, triangle meat) {
    const lr_dataset *data = &hat->sample->data;
    size_t *order = NULL;
    size_t *room = lr_take(arena, hat->block.capacity, lr_selection_room(data) * sizeof(size_t));
    LR_TRY(grouping ? lr_sort_by_group(arena, grouping, data->rows, &order) : arena->status);
    memset(hat->vector, 0, meat.size * sizeof(lr_dd));
    bool continues = false;
    for (size_t k = 0; k < data->rows; k++) {
        const size_t row = order ? order[k] : k;
        LR_TRY(select_next(hat, order, k, room));
        const double multiplier = multiplier_of(hat, scores, row);
        const bool continued = continues;
        continues =
            order && k + 1 < data->rows && grouping->ids[order[k + 1]] == grouping->ids[row];
        if (continued || continues)
            scatter_selected(hat, multiplier, hat->vector);
        else
            add_selected(hat, lr_two_product(multiplier, multiplier), meat);
        if (continued && !continues)
            add_vector(hat, meat);
    }
    return LINREG_OK;
}

/* The meat is factored as the Gram matrix was, so each row of D^(1/2) L is a row of its root. */
static linreg_status write_root(lr_arena *arena, lr_hat *hat, triangle meat, lr_mat root) {
    double work = 0;
    LR_TRY(factor_gram(arena, hat, meat));
    for (size_t k = meat.first; k < meat.size; k++) {
        if (cell_of(meat, k, k)->hi == 0)
            continue;
        memset(hat->vector, 0, meat.size * sizeof(lr_dd));
        memcpy(hat->vector, row_of(meat, k), length_of(meat, k) * sizeof(lr_dd));
        hat->vector[k] = lr_dd_of(1);
        (void)eliminate(hat, hat->vector);
        write_solution(hat, 1 / sqrt(cell_of(meat, k, k)->hi), root, k - meat.first);
        LR_TRY(lr_pace(arena, 30 * (double)(meat.size * hat->factor.rest), &work));
    }
    return LINREG_OK;
}

/* The columns of clusters share one meat, and their pairs have the next. */
linreg_status lr_hat_roots(lr_arena *arena, lr_hat *hat, const lr_dependence *dependence,
                           const double *multipliers, lr_mat roots, size_t *lone_row) {
    const lr_mark mark = lr_arena_mark(arena);
    const triangle a = hat->factor;
    const size_t count = dependence->count, size = roots.cols;
    scoring scores = {dependence->kind, multipliers, LINREG_NOWHERE};
    for (size_t first = 0; first < lr_max(count, 1); first += 2) {
        const triangle meat = take_triangle(arena, a.first, count > 0 ? a.size : a.rest, a.size);
        for (size_t k = first; k < lr_min(first + 2, lr_max(count, 1)); k++)
            LR_TRY(add_scores(arena, hat, &scores, count > 0 ? &dependence->groupings[k] : NULL,
                              meat));
        LR_TRY(write_root(arena, hat, meat, lr_part(roots, first / 2 * size, 0, size, size)));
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
           !sample->data.stage && lr_suits_entries(&sample->data);
}

/* Both costs are in cycles for each row, as measured. A row has about one entry for each part. */
bool lr_hat_is_faster(const lr_sample *sample, bool with_matrix) {
    const size_t features = sample->y, parts = sample->model->problem.design.parts;
    const size_t in_double = 4 * features + (with_matrix ? features * features / 12 : 0);
    return in_double > 800 + 30 * parts * parts && lr_goes_by_entries(sample);
}

/* Gives the next place to a column of the block, which is column j of the sample. */
static void add_dense(lr_hat *hat, size_t column, size_t j, double shift) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the arena has been checked */
    hat->frame.scales[column] = hat->sample->frame.scales[j];
    hat->places[j] = (uint32_t)hat->dense;
    hat->offsets[hat->dense] = hat->shifts[j] = shift;
    hat->sources[hat->dense++] = column;
}

static triangle assign_places(lr_arena *arena, lr_hat *hat) {
    const lr_sample *sample = hat->sample;
    const linreg_model *model = sample->model;
    const lr_entries *entries = &hat->entries;
    const size_t numbers = entries->numbers.design.features;
    for (size_t k = 0; k < model->factor.rows; k++)
        hat->places[model->order[k]] = 1;
    for (size_t t = 0; t < sample->targets; t++)
        add_dense(hat, numbers + t, sample->y + t, sample->frame.shifts[sample->y + t]);
    if (model->problem.design.intercept)
        hat->sources[hat->dense++] = LINREG_NOWHERE;
    for (size_t column = 0; column < numbers; column++) {
        const size_t j = entries->count > 0 ? entries->sources[column] : column;
        if (j != LINREG_NOWHERE && hat->places[j])
            add_dense(hat, column, j, lr_anchor(model, j) * sample->frame.scales[j]);
    }
    size_t size = hat->dense, rest = size;
    for (size_t k = 0; k < entries->sparse; k++) {
        if (hat->places[entries->features[k]])
            hat->places[entries->features[k]] = (uint32_t)size++;
        rest = k < entries->sparse - entries->largest.count ? size : rest;
    }
    return take_triangle(arena, sample->targets, rest, size);
}

static linreg_status take_room(lr_arena *arena, lr_hat *hat) {
    const lr_sample *sample = hat->sample;
    const size_t most = lr_dataset_width(&sample->data) + 1;
    if (lr_goes_by_entries(sample))
        LR_TRY(lr_entries_init(arena, &sample->data, &hat->entries));
    const size_t capacity = lr_block_rows(&sample->data);
    hat->frame = lr_take_frame(arena, lr_dataset_width(&hat->entries.numbers));
    hat->frame.weight_scale = sample->frame.weight_scale;
    hat->choices = lr_take_choices(arena, &hat->entries, capacity);
    hat->places = lr_take_zeros(arena, most, sizeof(uint32_t));
    hat->sources = lr_take(arena, most, sizeof(size_t));
    hat->shifts = lr_take_zeros(arena, most, sizeof(double));
    hat->offsets = lr_take_zeros(arena, most, sizeof(double));
    hat->counting = lr_take(arena, most, sizeof(uint32_t));
    hat->at = lr_take(arena, most, sizeof(uint32_t));
    hat->values = lr_take(arena, most, sizeof(lr_dd));
    hat->vector = lr_take(arena, most, sizeof(lr_dd));
    hat->start = lr_take_zeros(arena, sample->targets, most * sizeof(lr_dd));
    hat->coefficients = lr_take_zeros(arena, sample->targets + 1, most * sizeof(lr_dd));
    LR_TRY(lr_block_init(arena, &hat->entries.numbers, capacity, &hat->block));
    for (size_t k = 0; k < most; k++)
        hat->counting[k] = hat->at[k] = (uint32_t)k;
    hat->factor = assign_places(arena, hat);
    hat->columns = lr_take(arena, hat->factor.rest, hat->factor.size * sizeof(lr_dd));
    return arena->status;
}

/* The constant needs only to be near, since the fit to the residuals corrects it. */
static void take_start(const lr_hat *hat, size_t target) {
    const lr_sample *sample = hat->sample;
    lr_dd *w = hat->start + target * hat->factor.size;
    for (size_t k = 0; k < sample->model->factor.rows; k++) {
        const size_t j = sample->model->order[k];
        const double slope = w[hat->places[j]].hi = lr_sample_slope(sample, target, j);
        if (sample->model->problem.design.intercept)
            w[hat->factor.first].hi -= slope * (sample->frame.shifts[j] - hat->shifts[j]);
    }
}

linreg_status lr_hat_new(lr_arena *arena, const lr_sample *sample, bool with_leverages,
                         lr_hat **made) {
    lr_hat *hat = *made = lr_take(arena, 1, sizeof *hat);
    LR_TRY(arena->status);
    *hat = (lr_hat){sample, .entries = {.data = &sample->data, .numbers = sample->data}};
    LR_TRY(take_room(arena, hat));
    for (size_t t = 0; t < sample->targets; t++)
        take_start(hat, t);
    const triangle a = hat->factor;
    for (size_t row = 0; row < sample->data.rows; row++) {
        LR_TRY(select_next(hat, NULL, row, NULL));
        add_selected(hat, lr_dd_of(hat->share), a);
    }
    LR_TRY(factor_gram(arena, hat, a));
    for (size_t k = a.first; k < a.size; k++)
        for (size_t j = a.first; j < length_of(a, k); j++)
            hat->columns[j * a.size + k] = row_of(a, k)[j];
    for (size_t t = 0; t < sample->targets; t++) {
        lr_dd *w = hat->coefficients + t * a.size;
        for (size_t k = a.first; k < a.size; k++)
            w[k] = row_of(a, k)[t];
        substitute(hat, w, a.size);
    }
    return with_leverages && hat->entries.count > 0 ? invert(arena, hat) : LINREG_OK;
}
