/* The bases of numbers that learn from data: scale(), poly(), bs() and ns(). They have the
   arguments, defaults and features of R's functions. */
#include "base/dd.h"
#include "base/order.h"
#include "base/parallel.h"
#include "terms/bases.h"

enum {
    ROWS_A_SUM = 256, /* rows that are added up before their sum joins the total */
    MOST_SPLINE_DEGREE = 10,
    MOST_KNOTS = 250
};

static linreg_status refuse_too_few(const lr_call *call) {
    return lr_refuse_data(call, "more distinct values than the rows have");
}

/* A cancellation stays in the arena's status. */
static double mean_of(const lr_call *call) {
    lr_dd sum = {0, 0};
    for (size_t i = 0; i < call->rows; i++)
        sum = lr_dd_add(sum, lr_dd_of(call->sample[i]));
    (void)lr_progress(call->in->arena, 10 * (double)call->rows);
    return lr_dd_divide(sum, lr_dd_of((double)call->rows)).hi;
}

/* The greatest distance of the sample from a centre. Dividing by it keeps squares in range. */
static double radius_of(const lr_call *call, double centre) {
    double radius = 0;
    for (size_t i = 0; i < call->rows; i++)
        if (fabs(call->sample[i] - centre) > radius)
            radius = fabs(call->sample[i] - centre);
    return radius;
}

/* scale(). It learns the centre and the divisor. */

/* An argument is a number to use, or a truth value that says whether to learn one: then NaN. */
static linreg_status read_setting(const lr_call *call, size_t k, double *value) {
    const lr_argument *given = &call->arguments[k];
    if (given->tree && (given->count != 1 || !isfinite(given->numbers[0])))
        return lr_refuse_argument(call, k, "TRUE, FALSE or a number");
    if (given->tree && !given->is_truth)
        *value = given->numbers[0];
    else if (!given->tree || given->numbers[0] != 0)
        *value = NAN;
    return LINREG_OK;
}

/* The root mean square about a centre, on one row less. It overwrites the sample. */
static double deviation_of(const lr_call *call, double centre) {
    const double radius = radius_of(call, centre), rows = (double)call->rows;
    for (size_t i = 0; i < call->rows; i++)
        call->sample[i] = pow((call->sample[i] - centre) / radius, 2);
    return radius * sqrt(mean_of(call) * rows / fmax(rows - 1, 1));
}

static linreg_status build_scale(lr_call *call) {
    double centre = 0, divisor = 1, *learnt;
    LR_TRY(read_setting(call, 1, &centre));
    LR_TRY(read_setting(call, 2, &divisor));
    if (divisor == 0)
        return lr_refuse_argument(call, 2, "other than 0");
    if (call->sample || !isunordered(centre, divisor)) {
        LR_TRY(lr_take_reals(call, &call->made->learnt, 2, &learnt));
        learnt[0] = isnan(centre) ? mean_of(call) : centre;
        learnt[1] = isnan(divisor) ? deviation_of(call, learnt[0]) : divisor;
    }
    const lr_reals known = call->made->learnt;
    return !lr_has_learnt(call) ||
                   (known.count == 2 && isfinite(known.values[0]) && isnormal(known.values[1]))
               ? LINREG_OK
               : refuse_too_few(call);
}

static void standardise(const lr_derived *column, double *cells, size_t count) {
    const double centre = column->learnt.values[0], divisor = column->learnt.values[1];
    for (size_t i = 0; i < count; i++)
        cells[i] = (cells[i] - centre) / divisor;
}

const lr_basis lr_scale_basis = {
    "scale",     {"x", "center", "scale"},     build_scale,
    standardise, .learns = "centre and scale", .instead = "give them as numbers"};

/* poly(). The polynomials that are orthonormal over the rows follow the recurrence

       q[0] = 1 / b[0],    b[k + 1] q[k + 1] = (x - a[k]) q[k] - b[k] q[k - 1],

   where a[k] is the sum of x q[k]^2 (Stieltjes's procedure). It learns b[0], a[0], b[1], a[1]
   and so on to b[degree]. R keeps each a as `alpha`, and the running products of b^2 as `norm2`.

   A step can multiply a rounding error by the data's radius over its b, which is large where there
   are outliers. Then the recurrence is in double-double, and the list goes on with the low
   parts. */

/* The growth that leaves 12 digits in double, and that which leaves 10 in double-double. */
static const double harmless_growth = 1e4, most_growth = 1e22;

static lr_dd step_at(const lr_derived *column, size_t k) {
    return (lr_dd){column->learnt.values[k],
                   column->learnt.values[2 * column->variable.count + 1 + k]};
}

static lr_dd precise_polynomial(const lr_derived *column, size_t degree, double x) {
    lr_dd before = {0, 0}, current = lr_dd_divide(lr_dd_of(1), step_at(column, 0));
    for (size_t k = 0; k < 2 * degree; k += 2) {
        const lr_dd rise =
            lr_dd_multiply(lr_dd_subtract(lr_dd_of(x), step_at(column, k + 1)), current);
        const lr_dd next = lr_dd_subtract(rise, lr_dd_multiply(step_at(column, k), before));
        before = current;
        current = lr_dd_divide(next, step_at(column, k + 2));
    }
    return current;
}

static bool is_precise(const lr_derived *column) {
    return column->learnt.count > 2 * column->variable.count + 1;
}

static void poly_feature(const lr_derived *column, size_t k, double *cells, double *spare,
                         size_t count, double *out) {
    if (is_precise(column)) {
        for (size_t i = 0; i < count; i++)
            out[i] = precise_polynomial(column, k + 1, cells[i]).hi;
        return;
    }
    const double *step = column->learnt.values + 2 * k, b = step[0], a = step[1], next = step[2];
    for (size_t i = 0; i < count; i++) {
        const double current = k > 0 ? out[i] : 1 / b, before = k > 0 ? spare[i] : 0;
        out[i] = ((cells[i] - a) * current - b * before) / next;
        spare[i] = current;
    }
}

static bool has_distinct(const lr_call *call, size_t wanted) {
    double seen[LR_MOST_DEGREE + 1];
    size_t count = 0;
    for (size_t i = 0; i < call->rows && count < wanted; i++) {
        size_t k = 0;
        while (k < count && seen[k] != call->sample[i])
            k++;
        if (k == count)
            seen[count++] = call->sample[i];
    }
    return count == wanted;
}

/* The sums of q[k]^2 and of (x - centre) q[k]^2, with the steps so far. */
static void measure_polynomial(const lr_call *call, size_t k, double centre, lr_dd sums[2]) {
    const lr_derived *made = call->made;
    sums[0] = sums[1] = lr_dd_of(0);
    for (size_t i = 0; is_precise(made) && i < call->rows; i++) {
        const lr_dd q = precise_polynomial(made, k, call->sample[i]), square = lr_dd_multiply(q, q);
        sums[0] = lr_dd_add(sums[0], square);
        sums[1] = lr_dd_add(sums[1], lr_dd_multiply(lr_two_sum(call->sample[i], -centre), square));
    }
    for (size_t first = 0; !is_precise(made) && first < call->rows; first += ROWS_A_SUM) {
        const size_t count = lr_min(ROWS_A_SUM, call->rows - first);
        double *x = call->sample + first, q[ROWS_A_SUM], spare[ROWS_A_SUM], squares = 0, moment = 0;
        for (size_t i = 0; k == 0 && i < count; i++)
            q[i] = 1 / made->learnt.values[0];
        for (size_t j = 0; j < k; j++)
            poly_feature(made, j, x, spare, count, q);
        for (size_t i = 0; i < count; i++) {
            squares += q[i] * q[i];
            moment += (x[i] - centre) * q[i] * q[i];
        }
        sums[0] = lr_dd_add(sums[0], lr_dd_of(squares));
        sums[1] = lr_dd_add(sums[1], lr_dd_of(moment));
    }
}

/* Each pass makes the next polynomial with a stand-in for its b, and then measures it. */
static linreg_status learn_poly(lr_call *call, bool precise) {
    const size_t count = 2 * call->made->variable.count + 1;
    double *steps, growth = 1;
    LR_TRY(lr_take_reals(call, &call->made->learnt, 2 * count, &steps));
    call->made->learnt.count = precise ? 2 * count : count;
    const double centre = mean_of(call), radius = radius_of(call, centre);
    for (size_t k = 0; k < count; k += 2) {
        lr_dd sums[2];
        steps[k] = k > 0 ? radius : 1;
        measure_polynomial(call, k / 2, centre, sums);
        const double root = sqrt(sums[0].hi);
        const double rest = lr_dd_subtract(sums[0], lr_two_product(root, root)).hi / (2 * root);
        const lr_dd b = lr_dd_multiply(lr_two_sum(root, rest), lr_dd_of(steps[k]));
        const lr_dd a = lr_dd_add(lr_dd_of(centre), lr_dd_divide(sums[1], sums[0]));
        for (size_t j = k; j < lr_min(k + 2, count); j++) {
            steps[j] = j == k ? b.hi : a.hi;
            steps[count + j] = j == k ? b.lo : a.lo;
        }
        growth /= k > 0 ? root : 1;
        if (!precise && growth > harmless_growth)
            return learn_poly(call, true);
        if (!(growth <= most_growth))
            return lr_refuse_data(call, "a lower degree, or values that are more evenly spread");
        LR_TRY(lr_progress(call->in->arena, 50 * (double)(k * call->rows)));
    }
    return LINREG_OK;
}

enum {
    POLY_DEGREE = 1,
    POLY_COEFS,
    POLY_RAW
};

static linreg_status build_poly(lr_call *call) {
    lr_derived *made = call->made;
    const lr_argument *given = &call->arguments[POLY_COEFS];
    size_t degree = 1, column;
    bool raw = false;
    LR_TRY(lr_whole_argument(call, POLY_DEGREE, 1, LR_MOST_DEGREE, &degree));
    LR_TRY(lr_truth_argument(call, POLY_RAW, &raw));
    made->variable =
        (lr_variable){made->variable.column, raw ? LR_POWERS : LR_BASIS, raw, .count = degree};
    if (raw && lr_whole_power(call->nodes, made->root, &column) == 1)
        lr_take_powers(made, column, 1, degree);
    if (raw)
        return LINREG_OK;
    const size_t count = 2 * degree + 1;
    if (given->tree && (given->is_text || given->count != count + 1))
        return lr_refuse_argument(call, POLY_COEFS, "list(alpha = ..., norm2 = ...), as R has it");
    if (given->tree) {
        double *steps;
        LR_TRY(lr_take_reals(call, &made->learnt, count, &steps));
        for (size_t k = 0; k < count; k++) {
            const double *norms = given->numbers + degree + k / 2;
            steps[k] = k % 2 ? given->numbers[k / 2] : sqrt(norms[1] / norms[0]);
        }
    }
    if (call->sample)
        LR_TRY(has_distinct(call, degree + 1) ? learn_poly(call, false) : refuse_too_few(call));
    const lr_reals steps = made->learnt;
    bool valid = !lr_has_learnt(call) || steps.count == count || steps.count == 2 * count;
    for (size_t k = 0; k < steps.count; k++)
        valid &=
            k % 2 || k >= count ? isfinite(steps.values[k]) != 0 : isnormal(steps.values[k]) != 0;
    return valid ? LINREG_OK : lr_refuse_data(call, "finite coefs, with no norm of 0");
}

const lr_basis lr_poly_basis = {"poly",
                                {"x", "degree", "coefs", "raw"},
                                build_poly,
                                .feature = poly_feature,
                                .learns = "polynomials",
                                .instead = "give raw = TRUE, or its coefs"};

/* bs() and ns(). What they learn is the *breaks*: the first boundary knot, the interior knots and
   the other boundary knot. These cut the line into pieces, with one beyond each end. On a piece,
   every feature is a polynomial in u, which runs from 0 to 1 between the two breaks, or for an
   outer piece between the two that are nearest. The table has the breaks, and then for each feature
   and piece the coefficients of u^0 to u^degree. */

typedef struct {
    size_t degree, interior; /* knots */
    bool natural, intercept;
    const lr_argument *knots, *boundary;
} spline;

/* R's default quantiles, at equal steps. Each is found among the values from the one before. */
static linreg_status find_quantiles(lr_arena *arena, double *values, size_t count, size_t steps,
                                    double *knots) {
    for (size_t k = 1, start = 0; k < steps; k++) {
        const uint64_t place = (uint64_t)(count - 1) * k;
        const size_t rank = (size_t)(place / steps);
        const double share = (double)(place % steps) / (double)steps;
        const double below = lr_select(values + start, count - start, rank - start);
        double above = share > 0 ? INFINITY : below;
        for (size_t i = rank + 1; share > 0 && i < count; i++)
            above = values[i] < above ? values[i] : above;
        knots[k] = below == above ? below : (1 - share) * below + share * above;
        start = rank;
        LR_TRY(lr_progress(arena, 20 * (double)count));
    }
    return LINREG_OK;
}

/* Knots that tie with a boundary move an eighth of the way to the next that doesn't, as in R. */
static void move_inside(double *breaks, size_t interior) {
    size_t low = 1, high = interior;
    while (low <= interior && breaks[low] == breaks[0])
        low++;
    for (size_t k = 1; k < low && low <= interior; k++)
        breaks[k] += (breaks[low] - breaks[0]) / 8;
    while (high > 0 && breaks[high] == breaks[interior + 1])
        high--;
    for (size_t k = interior; k > high && high > 0; k--)
        breaks[k] -= (breaks[interior + 1] - breaks[high]) / 8;
}

/* Fills in the breaks that are not given. */
static linreg_status learn_knots(lr_call *call, const spline *form, double *breaks) {
    double *last = &breaks[form->interior + 1];
    for (size_t i = 0; !form->boundary->tree && i < call->rows; i++) {
        breaks[0] = i == 0 || call->sample[i] < breaks[0] ? call->sample[i] : breaks[0];
        *last = i == 0 || call->sample[i] > *last ? call->sample[i] : *last;
    }
    size_t inside = 0;
    for (size_t i = 0; i < call->rows; i++)
        if (call->sample[i] >= breaks[0] && call->sample[i] <= *last)
            call->sample[inside++] = call->sample[i];
    if (inside == 0)
        return refuse_too_few(call);
    if (!form->knots->tree) {
        LR_TRY(find_quantiles(call->in->arena, call->sample, inside, form->interior + 1, breaks));
        lr_sort_reals(breaks + 1, form->interior); /* which rounding may have left out of order */
        move_inside(breaks, form->interior);
    }
    call->made->learnt = (lr_reals){breaks, form->interior + 2};
    return LINREG_OK;
}

/* The knot sequence repeats each boundary degree + 1 times. */
static double knot_at(const spline *form, const double *breaks, size_t k) {
    return breaks[lr_min(lr_max(k, form->degree) - form->degree, form->interior + 1)];
}

typedef double polynomials[MOST_SPLINE_DEGREE + 1][MOST_SPLINE_DEGREE + 1];

/* The recursion of Cox and de Boor, on polynomials in u. Row r becomes the B-spline number
   interval + r. */
static void find_b_splines(const spline *form, const double *breaks, size_t interval,
                           polynomials b) {
    const double left = breaks[interval], width = breaks[interval + 1] - left;
    memset(b, 0, sizeof(polynomials));
    b[0][0] = 1;
    for (size_t degree = 1; degree <= form->degree; degree++) {
        for (size_t r = degree; r-- > 0;) {
            const size_t last = interval + form->degree + r + 1;
            const double from = knot_at(form, breaks, last - degree),
                         to = knot_at(form, breaks, last);
            for (size_t p = degree; p-- > 0;) {
                const double share = b[r][p] / (to - from);
                b[r + 1][p] += (left - from) * share;
                b[r + 1][p + 1] += width * share;
                b[r][p] = (to - left) * share;
                b[r][p + 1] -= width * share;
            }
        }
    }
}

/* A natural spline has no curvature at its boundaries. The two constraints on the B-splines'
   coefficients are reflected onto the first two coordinates, with the signs of R's QR, and the
   other coordinates are the features. */
typedef struct {
    size_t count;
    double vectors[2][MOST_KNOTS + 4];
} reflectors;

static void reflect(const reflectors *both, size_t k, double *x) {
    const double *v = both->vectors[k];
    double dot = 0;
    for (size_t j = k; j < both->count; j++)
        dot += v[j] * x[j];
    for (size_t j = k; j < both->count; j++)
        x[j] -= dot / v[k] * v[j];
}

static void find_reflectors(const spline *form, const double *breaks, reflectors *both) {
    const size_t all = form->interior + 4, dropped = !form->intercept, last = form->interior + 1;
    *both = (reflectors){.count = all - dropped};
    for (size_t side = 0; side < 2; side++) {
        /* The second derivatives of the three outermost B-splines, times a positive number. */
        const double end = breaks[side ? last : 0];
        const double near = fabs(breaks[side ? last - 1 : 1] - end);
        const double far = fabs(knot_at(form, breaks, side ? last + 1 : 5) - end);
        const double curvatures[3] = {1, -1 - near / far, near / far};
        double *v = both->vectors[side], length = 0;
        for (size_t k = side ? 0 : dropped; k < 3; k++)
            v[(side ? all - 1 - k : k) - dropped] = curvatures[k];
        if (side)
            reflect(both, 0, v);
        for (size_t j = side; j < both->count; j++)
            length = hypot(length, v[j]);
        length = v[side] < 0 ? -length : length;
        for (size_t j = side; j < both->count; j++)
            v[j] = v[j] / length + (j == side);
    }
}

/* Beyond its boundaries a natural spline goes on straight, and another as its last polynomial. */
static void extend(const spline *form, double *pieces) {
    const size_t order = form->degree + 1;
    double *after = pieces + (form->interior + 2) * order;
    memcpy(pieces, pieces + order, (form->natural ? 2 : order) * sizeof *pieces);
    memcpy(after, after - order, order * sizeof *pieces);
    for (size_t p = 2; form->natural && p < order; p++) {
        after[0] -= (double)(p - 1) * after[p];
        after[1] += (double)p * after[p];
        after[p] = 0;
    }
}

static linreg_status tabulate_spline(lr_call *call, const spline *form, const double *breaks) {
    const size_t order = form->degree + 1, count = form->interior + 2,
                 width = call->made->variable.count;
    const size_t stride = (count + 1) * order, dropped = !form->intercept;
    double *table;
    LR_TRY(lr_take_reals(call, &call->made->table, count + width * stride, &table));
    memcpy(table, breaks, count * sizeof *table);
    table += count;
    reflectors both;
    if (form->natural)
        find_reflectors(form, breaks, &both);
    for (size_t interval = 0; interval + 1 < count; interval++) {
        if (breaks[interval] == breaks[interval + 1])
            continue;
        polynomials b;
        find_b_splines(form, breaks, interval, b);
        for (size_t p = 0; p < order; p++) {
            double all[MOST_KNOTS + MOST_SPLINE_DEGREE + 1] = {0};
            for (size_t r = 0; r < order; r++)
                all[interval + r] = b[r][p];
            for (size_t k = 0; form->natural && k < 2; k++)
                reflect(&both, k, all + dropped);
            for (size_t k = 0; k < width; k++)
                table[k * stride + (interval + 1) * order + p] =
                    all[dropped + (form->natural ? 2 : 0) + k];
        }
    }
    for (size_t k = 0; k < width; k++)
        extend(form, table + k * stride);
    return LINREG_OK;
}

static linreg_status read_spline(const lr_call *call, spline *form) {
    const bool natural = call->made->basis == &lr_ns_basis;
    const size_t intercept = natural ? 3 : 4;
    *form = (spline){3, 0, natural, false, &call->arguments[2], &call->arguments[intercept + 1]};
    if (!natural)
        LR_TRY(lr_whole_argument(call, 3, 1, MOST_SPLINE_DEGREE, &form->degree));
    LR_TRY(lr_truth_argument(call, intercept, &form->intercept));
    const size_t least = (natural ? 1 : form->degree) + form->intercept;
    size_t df = least;
    LR_TRY(lr_whole_argument(call, 1, least, least + MOST_KNOTS, &df));
    if (form->knots->is_text || form->knots->count > MOST_KNOTS)
        return lr_refuse_argument(call, 2, "at most 250 numbers");
    if (form->boundary->tree && (form->boundary->is_text || form->boundary->count != 2))
        return lr_refuse_argument(call, intercept + 1, "two numbers");
    form->interior = form->knots->tree ? form->knots->count : df - least;
    call->made->degree = form->degree;
    call->made->variable =
        (lr_variable){call->made->variable.column, LR_BASIS, .count = least + form->interior};
    return LINREG_OK;
}

static linreg_status build_spline(lr_call *call) {
    spline form;
    LR_TRY(read_spline(call, &form));
    const size_t last = form.interior + 1;
    double *given = lr_take_zeros(call->in->arena, last + 1, sizeof *given);
    LR_TRY(call->in->arena->status);
    for (size_t k = 0; k < form.knots->count; k++)
        given[k + 1] = form.knots->numbers[k];
    lr_sort_reals(given + 1, form.knots->count);
    if (form.boundary->tree) {
        given[0] = fmin(form.boundary->numbers[0], form.boundary->numbers[1]);
        given[last] = fmax(form.boundary->numbers[0], form.boundary->numbers[1]);
    }
    const bool learns = !form.boundary->tree || form.knots->count < form.interior;
    if (call->sample)
        LR_TRY(learn_knots(call, &form, given));
    if (learns && !lr_has_learnt(call))
        return LINREG_OK;
    const lr_reals breaks = learns ? call->made->learnt : (lr_reals){given, last + 1};
    const double *at = breaks.values;
    bool valid = breaks.count == last + 1 && isfinite(at[last] - at[0]) && at[0] < at[1] &&
                 at[last - 1] < at[last];
    for (size_t k = 0; valid && k < last; k++)
        valid = at[k] <= at[k + 1];
    if (!valid)
        return form.knots->tree || !learns
                   ? lr_refuse_data(call, "knots that lie strictly between its boundary knots")
                   : refuse_too_few(call);
    return tabulate_spline(call, &form, at);
}

/* The first call turns each cell into its u, and keeps its piece in `spare`. */
static void spline_feature(const lr_derived *column, size_t k, double *cells, double *spare,
                           size_t count, double *out) {
    const size_t order = column->degree + 1, cells_a_piece = column->variable.count * order;
    const size_t breaks = (column->table.count - cells_a_piece) / (cells_a_piece + 1);
    const double *at = column->table.values, *pieces = at + breaks + k * (breaks + 1) * order;
    for (size_t i = 0; k == 0 && i < count; i++) {
        const size_t piece = lr_count_up_to(at, breaks, cells[i]);
        const double *left = at + lr_min(lr_max(piece, 1), breaks - 1) - 1;
        cells[i] = (cells[i] - left[0]) / (left[1] - left[0]);
        spare[i] = (double)(piece * order);
    }
    for (size_t i = 0; i < count; i++) {
        const double *c = pieces + (ptrdiff_t)spare[i];
        double value = c[order - 1];
        for (size_t p = order - 1; p-- > 0;)
            value = value * cells[i] + c[p];
        out[i] = value;
    }
}

static const char give_knots[] = "give knots and Boundary.knots";

const lr_basis lr_bs_basis = {"bs",
                              {"x", "df", "knots", "degree", "intercept", "Boundary.knots"},
                              build_spline,
                              .feature = spline_feature,
                              .learns = "knots",
                              .instead = give_knots};
const lr_basis lr_ns_basis = {"ns",
                              {"x", "df", "knots", "intercept", "Boundary.knots"},
                              build_spline,
                              .feature = spline_feature,
                              .learns = "knots",
                              .instead = give_knots};
