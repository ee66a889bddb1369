/* Let a column t lie r of its deviations from 0. Any k + 1 terms that differ only in their power of
   t span a curve of degree k across the data, in which each of them is about r^k times as long as
   their sum. Once that magnifies their rounding to the size of the curve, no solver can find it.

   That is harmless if the penalty forbids the curve anyway. The cheapest way to make it takes the
   k + 1 terms that the penalty charges least, and costs about as much as the dearest of those. So
   a lasso leaves t + t^2 straight, but lets t + t^2 + t^3 bend through its last two terms.

   Terms are compared as *monomials*: products of numbers, whatever levels they are for. */
#include "run/fit/lost_powers.h"

#include "base/random.h"
#include "rows/locations.h"
#include "rows/variables.h"
#include "step/estimate.h"

#include <stdlib.h>

/* Nearer to 0 than this many deviations, it is the degree that costs digits, and not the origin. */
static const double least_remoteness = 10;

/* Each degree adds about this factor to r: 2 from the binomial coefficients, and the rest because
   an orthogonal polynomial is shorter than the power that leads it. */
static const double degree_factor = 2.5;

/* For skewed data, whose orthogonal polynomials are shorter still. */
static const double noise_margin = 4;

/* Centring the features doesn't help a level's own curve, so its predictions cancel by the whole of
   r^k. So does a power that an expression has rounded to a double. Past this, under 5 digits are
   left. */
static const double most_cancellation = 0x1p36;

/* A level's slopes are centred, and count as dependent if they then cancel by this much. */
static const double most_among_slopes = 0x1p23;

/* A ridge forbids a curve if it leaves it under the square of this share. */
static const double negligible_root = 0x1p-13;

typedef struct {
    lr_location at;  /* the spread is the standard deviation */
    size_t distinct; /* values; at least so many, if that is over LR_MOST_DEGREE */
    bool is_located;
} column_facts;

/* A power of a column of x that has no origin. A power of 0 stands for any other number. */
typedef struct {
    uint32_t column, power;
} factor;

typedef struct {
    uint64_t key; /* the sum of a random number for each time that a number is multiplied in */
    size_t order;
    factor factors[LR_MOST_ORDER];
    double price;      /* the penalty forbids it to be longer than the curve by over 1 / price */
    bool non_negative; /* no coefficient of it can be negative */
    bool cancels;      /* see most_cancellation */
    bool is_slope;
} monomial;

typedef struct {
    const lr_problem *problem;
    lr_design design;          /* with the instruments */
    const lr_moments *moments; /* of a penalised problem */
    column_facts *columns;
    monomial *monomials; /* by their keys */
    size_t count;
} survey;

/* The power that an expression is a constant multiple of, as t * t / 2 is. */
static factor factor_of_node(const lr_design *design, size_t index) {
    const lr_node *node = &design->nodes[index];
    if (node->kind == LR_NODE_COLUMN && node->column < design->columns)
        return (factor){(uint32_t)node->column, 1};
    if (node->kind != LR_NODE_OPERATION || node->count != 2 || node->operation->name[1] != 0)
        return (factor){0};
    const lr_node *left = &design->nodes[node->operands[0]],
                  *right = &design->nodes[node->operands[1]];
    const factor a = factor_of_node(design, node->operands[0]),
                 b = factor_of_node(design, node->operands[1]);
    const char sign = node->operation->name[0];
    double power = 0;
    if (sign == '*' && left->kind == LR_NODE_CONSTANT)
        return b;
    if (right->kind == LR_NODE_CONSTANT)
        power = sign == '^' ? a.power * right->value : sign == '*' || sign == '/' ? a.power : 0;
    else if (sign == '*' && a.power > 0 && b.power > 0 && a.column == b.column)
        power = a.power + b.power;
    const bool whole = power >= 0 && power <= LR_MOST_DEGREE && power == floor(power);
    return (factor){a.column, whole ? (uint32_t)power : 0};
}

static uint64_t key_of(size_t column, size_t basis_feature) {
    uint64_t state = (uint64_t)column << 32 | basis_feature;
    return lr_random(&state);
}

/* Multiplies a monomial by a power of a column, which may be a derived one. */
static void multiply(const lr_design *design, size_t column, size_t power, monomial *product) {
    const lr_derived *derived = lr_derived_of(design, column);
    const bool is_plain =
        derived && (derived->basis == &lr_expression_basis || derived->basis == &lr_powers_basis);
    factor own =
        is_plain ? factor_of_node(design, derived->root) : (factor){(uint32_t)column, !derived};
    own.power *= (uint32_t)(is_plain && derived->basis == &lr_powers_basis ? power * derived->degree
                                                                           : power);
    product->key += own.power > 0 ? own.power * key_of(own.column, 0) : power * key_of(column, 0);
    product->cancels |= derived && own.power > 1;
    if (own.power > 0 && (derived || !design->origins || design->origins[column] == 0))
        product->factors[product->order++] = own;
}

static monomial monomial_of(const lr_design *design, const lr_design_part *part, size_t index) {
    monomial made = {0};
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        const size_t choice = variable.first + index % variable.count;
        if (variable.coding == LR_POWERS)
            multiply(design, variable.column, choice, &made);
        else if (variable.coding == LR_BASIS)
            made.key += key_of(variable.column, 1 + choice);
        else
            made.cancels = true;
        index /= variable.count;
    }
    return made;
}

static monomial monomial_of_slope(const lr_design *design, size_t k) {
    monomial made = {.is_slope = true};
    multiply(design, design->slopes.items[k].column, 1, &made);
    return made;
}

/* The r of a column, or 1 if it is near 0. */
static double remoteness(const survey *job, size_t column) {
    const lr_location at = job->columns[column].at;
    const double ratio = at.spread > 0 ? fabs(at.centre) / at.spread : 1;
    return ratio >= least_remoteness ? ratio : 1;
}

/* Whether a monomial could be lost, with room for a sample's error in the spreads. Unless `data` is
   NULL, it first takes that sample of the columns that need one. */
static bool is_at_risk(const survey *job, const lr_dataset *data, monomial own) {
    double length = 1;
    if (own.order == 0 || (own.order == 1 && own.factors->power == 1))
        return false;
    for (const factor *at = own.factors; at < own.factors + own.order; at++) {
        column_facts *facts = &job->columns[at->column];
        if (data && !facts->is_located)
            *facts = (column_facts){lr_locate_column(data, at->column), .is_located = true};
        if (remoteness(job, at->column) > 1)
            length *= pow(degree_factor * remoteness(job, at->column), at->power);
    }
    return length > (own.is_slope ? most_among_slopes : most_cancellation / 16);
}

/* A part's last feature has its highest powers. */
static bool has_risk(const survey *job, const lr_dataset *data) {
    const lr_design *design = &job->design;
    bool any = false;
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        any |= part.count > 0 && is_at_risk(job, data, monomial_of(design, &part, part.count - 1));
    for (size_t k = 0; k < design->slopes.count; k++)
        any |= is_at_risk(job, data, monomial_of_slope(design, k));
    return any;
}

/* The lasso leaves out a direction whose penalty is steeper than the residual can be. */
static double price_of(const survey *job, size_t feature) {
    if (!lr_is_penalised(&job->problem->penalty))
        return 0;
    const lr_moments *moments = job->moments;
    double lasso = INFINITY;
    for (size_t target = 0; target < moments->targets; target++)
        lasso = fmin(lasso, lr_lasso_factor(job->problem, moments, feature, target) /
                                lr_column_length(moments, moments->features + target,
                                                 job->design.intercept));
    const double ridge = negligible_root * sqrt(lr_ridge_factor(job->problem, moments, feature));
    const double length = lr_column_length(moments, feature, false);
    return length > 0 ? fmax(lasso, ridge) / length : INFINITY;
}

static int by_key(const void *left, const void *right) {
    const monomial *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* Lists the monomials, but for those of the features from `first` up to `end`. The intercept and
   the absorbed terms are free. */
static void list_monomials(survey *job, size_t first, size_t end) {
    const lr_design *design = &job->design;
    const lr_constraints *bounds = &job->problem->constraints;
    monomial *list = job->monomials;
    size_t count = 0;
    if (design->intercept || design->absorbed.count > 0)
        list[count++] = (monomial){0};
    for (size_t k = 0; k < design->slopes.count; k++)
        list[count++] = monomial_of_slope(design, k);
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        for (size_t j = part.first; (j < first || j >= end) && j < part.first + part.count; j++) {
            list[count] = monomial_of(design, &part, j - part.first);
            list[count].price = price_of(job, j);
            list[count++].non_negative = j < bounds->features && lr_lower_bounds(bounds)[j] >= 0;
        }
    qsort(list, count, sizeof *list, by_key);
    job->count = 0;
    for (size_t k = 0; k < count; k++) {
        if (k == 0 || list[k].key != list[job->count - 1].key) {
            list[job->count++] = list[k];
            continue;
        }
        monomial *same = &list[job->count - 1];
        same->price = fmin(same->price, list[k].price);
        same->non_negative &= list[k].non_negative;
        same->cancels |= list[k].cancels;
        same->is_slope |= list[k].is_slope;
    }
}

/* The degree of the curve that a monomial adds to those with lower powers of one column, and in
   `*price` what that curve costs. Over positive values its coefficients alternate in sign. */
static size_t find_curve(const survey *job, const monomial *own, size_t column, size_t power,
                         double *price) {
    double prices[LR_MOST_DEGREE + 1];
    size_t count = 0, degree = 0;
    bool barred = job->columns[column].at.centre > 0;
    for (size_t other = 0; other <= LR_MOST_DEGREE; other++) {
        const monomial wanted = {.key = own->key + ((uint64_t)other - power) * key_of(column, 0)};
        const monomial *found = bsearch(&wanted, job->monomials, job->count, sizeof wanted, by_key);
        if (!found)
            continue;
        prices[count++] = found->price;
        degree += other < power;
        barred &= found->non_negative || found->key == 0;
    }
    lr_sort_reals(prices, count);
    *price = barred || degree == count ? INFINITY : prices[degree];
    return degree;
}

static linreg_status check_monomial(const survey *job, const monomial *own) {
    double condition = 1, least = INFINITY, greatest = 1, price = 0;
    size_t degrees = 0, worst = 0;
    for (const factor *at = own->factors; at < own->factors + own->order; at++) {
        const double ratio = remoteness(job, at->column);
        double cost;
        const size_t degree = ratio > 1 ? find_curve(job, own, at->column, at->power, &cost) : 0;
        if (degree == 0)
            continue;
        if (degree >= job->columns[at->column].distinct)
            return LINREG_OK; /* the terms are dependent in exact arithmetic too */
        condition *= pow(ratio, (double)degree);
        degrees += degree;
        price = fmax(price, cost);
        worst = ratio > greatest ? at->column : worst;
        greatest = fmax(greatest, ratio);
        least = fmin(least, ratio);
    }
    const double length = condition * pow(degree_factor, (double)degrees);
    const bool lost =
        noise_margin * lr_rank_noise(job->design.features, length, length / least) > 1 ||
        (own->cancels && condition > most_cancellation) ||
        (own->is_slope && length / least > most_among_slopes);
    if (degrees < 2 || !lost || price * condition >= 1)
        return LINREG_OK;
    char text[LR_COLUMN_TEXT];
    return LR_FAIL_AT(LINREG_ERROR_DEPENDENT, LINREG_NOWHERE, worst,
                      "%s of x lies %.2g standard deviations from 0, so rounding would decide the "
                      "fit of its powers and products: centre it, or use poly()",
                      lr_column_text(&job->design, worst, text), greatest);
}

/* Instruments take the place of the endogenous features in a first stage. */
static linreg_status check_monomials(lr_arena *arena, survey *job) {
    const lr_design *design = &job->problem->design;
    const size_t all = job->design.features,
                 ends[] = {all, design->features, design->features - design->endogenous};
    job->monomials = lr_take(arena, 1 + design->slopes.count + all, sizeof(monomial));
    LR_TRY(arena->status);
    for (size_t stage = 0; stage < (design->endogenous > 0 ? 2U : 1U); stage++) {
        list_monomials(job, ends[stage + 1], ends[stage]);
        for (const monomial *own = job->monomials; own < job->monomials + job->count; own++)
            LR_TRY(is_at_risk(job, NULL, *own) ? check_monomial(job, own) : LINREG_OK);
    }
    return LINREG_OK;
}

/* A refusal doesn't rest on a sample, which may have missed the rows that lie apart. */
static linreg_status read_column(const lr_training *training, size_t column, column_facts *facts) {
    const lr_dataset *data = &training->data;
    double seen[LR_MOST_DEGREE + 1] = {0}, rows = 0, sum = 0, squares = 0;
    for (size_t row = 0; row < data->rows; row++) {
        if (row % LR_ROWS_A_REPORT == LR_ROWS_A_REPORT - 1)
            LR_TRY(lr_report_part(&training->controls.run, LINREG_STAGE_REDUCE, row, data->rows));
        const double value = lr_view_cell(&data->x, row, column);
        if (!lr_row_is_present(data, row) || !isfinite(value))
            continue;
        const double distance = (value - facts->at.centre) / facts->at.spread;
        rows++;
        sum += distance;
        squares += distance * distance;
        size_t k = facts->distinct > LR_MOST_DEGREE ? facts->distinct : 0;
        while (k < facts->distinct && seen[k] != value)
            k++;
        if (k == facts->distinct && k <= LR_MOST_DEGREE)
            seen[facts->distinct++] = value;
    }
    facts->at.spread *= sqrt(fdim(squares, sum * sum / rows) / rows);
    return LINREG_OK;
}

static linreg_status check_rows(lr_arena *arena, const lr_training *training, survey *job) {
    if (!has_risk(job, &training->data))
        return LINREG_OK;
    for (size_t j = 0; j < job->design.columns; j++)
        if (remoteness(job, j) > 1)
            LR_TRY(read_column(training, j, &job->columns[j]));
    lr_moments *moments = lr_take(arena, 1, sizeof *moments);
    LR_TRY(arena->status);
    job->moments = moments;
    if (lr_is_penalised(&job->problem->penalty))
        LR_TRY(lr_measure(arena, &training->data, &training->controls.run, moments, NULL));
    return check_monomials(arena, job);
}

static bool may_have_products(const lr_design *design) {
    return design->powers || design->highest_order > 1 ||
           design->derived_count + design->instruments > 0;
}

static linreg_status open_survey(lr_arena *arena, const lr_problem *problem, survey *job) {
    *job = (survey){problem, lr_with_instruments(&problem->design),
                    .columns = lr_take_zeros(arena, problem->design.columns, sizeof(column_facts))};
    return arena->status;
}

linreg_status lr_check_powers(lr_arena *arena, const lr_training *training, const double *alphas,
                              size_t count) {
    if (!may_have_products(&training->problem.design))
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    lr_problem problem = training->problem;
    for (size_t k = 0; k < count; k++)
        problem.penalty.alpha = fmin(problem.penalty.alpha, alphas[k]);
    survey job;
    LR_TRY(open_survey(arena, &problem, &job));
    LR_TRY(check_rows(arena, training, &job));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_check_summed_powers(lr_arena *arena, const lr_problem *problem,
                                     const lr_moments *moments) {
    const lr_design *design = &problem->design;
    if (!may_have_products(design))
        return LINREG_OK;
    survey job;
    LR_TRY(open_survey(arena, problem, &job));
    job.moments = moments;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || part.first >= moments->features || variable.coding != LR_POWERS ||
            variable.first > 1 || variable.column >= design->columns)
            continue;
        const lr_column *own = &moments->columns[part.first];
        job.columns[variable.column] =
            (column_facts){{own->mean.hi / own->scale + lr_origin_of(design, variable),
                            own->norm / sqrt(moments->weight) / own->scale},
                           .distinct = moments->rows > LR_MOST_DEGREE ? LR_MOST_DEGREE + 1
                                                                      : (size_t)moments->rows};
    }
    return has_risk(&job, NULL) ? check_monomials(arena, &job) : LINREG_OK;
}
