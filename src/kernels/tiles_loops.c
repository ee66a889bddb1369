/* Solving a tile's normal equations. See family.h for how this file is compiled.

   The first step of elimination centres the sums. The others are Gauss-Jordan steps on the upper
   triangle, the forward half of the sweep operator (Goodnight, The American Statistician 33, 1979).
   They leave in column k its regression c on the terms before it, and as its pivot d the squares of
   what is left of it. So the inverse of the Gram matrix is the sum of (-c, 1)(-c, 1)^T / d, and a
   target's column holds its coefficients.

   Normal equations lose the square of the condition number, which double-double can spare up to
   about 1e6. A pivot that is nothing but rounding marks a dependent feature, and is passed over.
   Every fit in between is given up. It may come back in a better basis (see run/batch/tiles.c),
   which is solved in the same way and then turned back into the features.

   The sum of products of columns i and j is off by at most u sqrt(g_i g_j), where g is the gross
   squares and u grows with the root of the rows. That bounds the error of every figure, and what
   can't be vouched for to the last digits is left to the ordinary fit. */
#include "kernels/tiles_sums.h"

#include <linreg/model.h>

/* Under this, products of two sums are in range. */
static const double largest = 0x1p300;
/* A pivot under this share of the squares that make it up is 0. It is under lr_rank_noise(), and
   well over the rounding of the sums. */
static const double least_pivot = 0x1p-93;
/* The inflation that leaves 54 of the sums' 100 bits. */
static const double most_inflation = 0x1p46;
/* A sum of squares must be this far above its error, for 12 digits. */
static const double margin = 0x1p40;

/* What is known of a column. Sums of squares are weighted. */
typedef struct {
    vec_dd mean;
    vec_dd total;    /* the squares about the mean, or about 0 without an intercept */
    vec gross;       /* the squares about the origin, to which rounding errors are in ratio */
    vec length;      /* the total with the penalty; 0 for a term that is set aside */
    vec ridge;       /* the penalty */
    vec reciprocal;  /* of the pivot; 0 for a feature that is set aside or dependent */
    vec variance;    /* of the coefficient, over sigma^2; NaN if that isn't estimable */
    vec error_bound; /* of a target: the square of a bound on the error of its fitted values */
    vec squares;     /* with a basis: about 0 */
    vec noise;       /* and a bound on the squares of what the change of basis rounded off */
    vec_dd *cells;
    size_t own; /* where its product with itself is among those */
} column;

/* One vector of a tile's fits. Steps are taken for each vector in turn, so that they overlap. */
typedef struct fits {
    vec rows, rank;
    vec_bits sound;      /* not given up */
    vec inflation;       /* the sum of variance x gross: about the squared condition number */
    vec intercept_bound; /* about the most that its variance can be */
    size_t features, count;
    bool intercept;
    column *columns;
    vec_dd *cells, *basis;
    vec_dd *residuals; /* for fourth moments: each column's, as a combination of those summed */
    vec_dd *scratch;
    vec *figures; /* each target's in turn */
    struct fits *next;
} fits;

INLINE void give_up_unless(fits *f, vec_bits sound) {
    f->sound &= sound;
}

INLINE vec weight_of(const fits *f) {
    return f->cells->hi;
}

INLINE vec u_squared(const fits *f) {
    return 0x1p-200 * f->rows;
}

INLINE vec_dd choose_dd(vec_bits mask, vec_dd a, vec_dd b) {
    return (vec_dd){choose(mask, a.hi, b.hi), choose(mask, a.lo, b.lo)};
}

/* a / b, given 1 / b.hi. It is 0 where that is given as 0. */
INLINE vec_dd quotient(vec_dd a, vec_dd b, vec reciprocal) {
    const vec hi = a.hi * reciprocal;
    const vec excess = multiply_add(hi, b.lo, product_less(hi, b.hi, a.hi));
    return (vec_dd){hi, (a.lo - excess) * reciprocal};
}

/* The intercept of the regression that a column holds: its mean, less the means that it is fitted
   with. */
INLINE vec_dd intercept_of(const fits *f, const column *c) {
    vec_dd sum = c->mean;
    for (size_t i = 1; i < c->own; i++)
        sum = plus_product(sum, negated(c->cells[i]), f->columns[i].mean);
    return normalised(sum);
}

/* The squares that make up a feature's pivot. */
INLINE vec size_of(const fits *f, const column *c) {
    vec size = c->length;
    for (size_t i = 1; i < c->own; i++)
        size += c->cells[i].hi * f->columns[i].length * c->cells[i].hi;
    return size;
}

/* Centring. */

static size_t room_of_vector(const lr_tile_plan *plan) {
    return sizeof(fits) + (1 + plan->features + plan->targets) * sizeof(column) +
           (plan->cells + 5 * plan->products) * sizeof(vec_dd) +
           plan->targets * plan->at.count * sizeof(vec);
}

static size_t room(const lr_tile_plan *plan) {
    return LR_TILE / LANES * room_of_vector(plan);
}

/* The fits of a run are successive, and share an array. */
INLINE vec_dd gather(lr_dd *const *arrays, size_t k) {
    if (arrays[0] == arrays[LANES - 1])
        return (vec_dd){splat(arrays[0][k].hi), splat(arrays[0][k].lo)};
#define PART(lane, part) arrays[lane][k].part
    return (vec_dd){{EACH_LANE(PART, hi)}, {EACH_LANE(PART, lo)}};
#undef PART
}

/* Lays out the fits from lane `at`. Records run along the cells, and are turned to run across the
   fits. */
static void open_fits(const lr_tile_plan *plan, lr_tile *tile, size_t at, fits *f) {
    const size_t cells = plan->cells;
    f->rows = load(tile->rows + at);
    f->rank = splat(plan->intercept);
    f->sound = first_lanes(tile->count - at);
    f->features = plan->features;
    f->count = 1 + plan->features + plan->targets;
    f->intercept = plan->intercept;
    f->columns = (column *)(f + 1);
    f->figures = (vec *)(f->columns + f->count);
    f->cells = (vec_dd *)(f->figures + plan->targets * plan->at.count);
    f->residuals = f->cells + cells;
    f->basis = NULL;
    f->scratch = f->residuals + 2 * plan->products;
    f->next = at + LANES < tile->count ? (fits *)(f->scratch + 3 * plan->products) : NULL;
    const double *records = tile->records + at * 2 * cells;
    for (size_t first = 0; first < cells; first += LANES) {
        vec hi[LANES], lo[LANES];
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            vec_dd sum = load_cells(records + k * 2 * cells + first, cells);
            if (*tile->suffixes)
                sum = loose_add(load_cells(tile->suffixes[at + k] + first, cells), sum);
            hi[k] = sum.hi;
            lo[k] = sum.lo;
        }
        transpose_square(hi);
        transpose_square(lo);
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            f->cells[first + k] = (vec_dd){hi[k], lo[k]};
        }
    }
    for (size_t k = 0; plan->decayed && k < 2; k++)
        store(tile->decays[k] + at, normalised(f->cells[cells - 2 + k]).hi);
    if (*tile->bases) {
        f->basis = f->residuals + plan->products;
        for (size_t k = 0; k < plan->products; k++)
            f->basis[k] = gather(tile->bases + at, k);
    }
    for (size_t j = 0; j < f->count; j++) {
        column *c = &f->columns[j];
        c->cells = f->cells + lr_first_cell(f->features, j);
        c->own = lr_min(j, f->features + 1);
        c->gross = c->cells[c->own].hi;
        c->noise = splat(0);
    }
    *f->cells = normalised(*f->cells);
    f->columns->reciprocal = 1 / weight_of(f);
    f->columns->length = splat(plan->intercept);
    f->columns->variance = splat(0);
}

/* Divides row k of each later column by the pivot. The scratch keeps it as it was. */
INLINE void divide_row(const fits *f, size_t k) {
    const vec_dd pivot = f->columns[k].cells[k];
    const vec reciprocal = f->columns[k].reciprocal;
    for (size_t j = k + 1; j < f->count; j++) {
        vec_dd *cell = f->columns[j].cells + k;
        f->scratch[j] = normalised(*cell);
        *cell = quotient(f->scratch[j], pivot, reciprocal);
    }
}

/* Then this takes column k out of those. */
INLINE void take_out(const fits *f, size_t k) {
    const vec_dd *pivots = f->columns[k].cells, *row = f->scratch;
    for (size_t j = k + 1; j < f->count; j++) {
        vec_dd *cells = f->columns[j].cells;
        const size_t own = f->columns[j].own;
        const vec_dd minus = negated(cells[k]);
        for (size_t i = 1; i < k; i++)
            cells[i] = plus_product(cells[i], pivots[i], minus);
        for (size_t i = k + 1; i <= own; i++)
            cells[i] = plus_product(cells[i], row[i < own ? i : j], minus);
    }
}

/* The mean is the origin and the regression on the ones. Without an intercept the origin is 0, and
   the ones haven't been taken out.

   A constant is exactly 0 about the origin. A feature that varies by little more than its own
   rounding may count as constant too, which the ordinary fit must decide. */
INLINE void measure_column(fits *f, column *c, vec_dd origin) {
    c->mean = normalised(f->intercept ? loose_add(origin, *c->cells)
                                      : quotient(*c->cells, *f->cells, f->columns->reciprocal));
    c->total = normalised(c->cells[c->own]);
    c->length = c->total.hi;
    const vec noise = 0x1p-90 * weight_of(f) * c->mean.hi * c->mean.hi + 0x1p-60 * c->gross;
    give_up_unless(f, (vec_bits)(c->gross == 0) | (vec_bits)(c->total.hi > noise));
    give_up_unless(f, (vec_bits)(c->gross < largest));
}

static void add_penalty(const lr_tile_plan *plan, const fits *f, column *c, vec penalty) {
    c->ridge = only((vec_bits)(c->total.hi != 0), penalty);
    if (plan->ridge_by_weight)
        c->ridge *= weight_of(f);
    if (plan->standardize)
        c->ridge *= c->total.hi * f->columns->reciprocal;
    c->length += c->ridge;
    c->cells[c->own] = loose_add(c->cells[c->own], alone(c->ridge));
}

static void centre(const lr_tile_plan *plan, lr_tile *tile) {
    for (size_t lane = tile->count; lane % LANES != 0; lane++) {
        tile->origins[lane] = tile->origins[lane - 1];
        tile->bases[lane] = tile->bases[lane - 1];
        tile->suffixes[lane] = tile->suffixes[lane - 1];
    }
    size_t at = 0;
    for (fits *f = tile->room; f; f = f->next, at += LANES) {
        open_fits(plan, tile, at, f);
        if (f->intercept)
            divide_row(f, 0);
    }
    at = 0;
    for (fits *f = tile->room; f; f = f->next, at += LANES) {
        if (f->intercept)
            take_out(f, 0);
        for (size_t j = 1; j < f->count; j++)
            measure_column(f, &f->columns[j], gather(tile->origins + at, j - 1));
        for (size_t j = 1; plan->ridge > 0 && j <= f->features; j++)
            add_penalty(plan, f, &f->columns[j], load(tile->penalty + at));
    }
}

/* Elimination. */

/* Adds a feature's share to the diagonal of the inverse. */
INLINE void add_variances(const fits *f, column *c) {
    c->variance = c->reciprocal;
    for (size_t i = 1; i < c->own; i++)
        f->columns[i].variance += c->cells[i].hi * c->reciprocal * c->cells[i].hi;
}

/* Under a penalty no feature is dependent. */
static void eliminate(const lr_tile_plan *plan, lr_tile *tile) {
    for (size_t k = 1; k <= plan->features; k++) {
        for (fits *f = tile->room; f; f = f->next) {
            column *c = &f->columns[k];
            for (size_t i = 1; i <= k; i++)
                c->cells[i] = normalised(c->cells[i]);
            const vec pivot = c->cells[k].hi, reciprocal = in_register(1 / pivot);
            const vec least = least_pivot * size_of(f, c);
            const vec_bits aside = (vec_bits)(c->length == 0);
            const vec_bits kept = ~aside & (vec_bits)(pivot > least);
            const vec_bits dependent = (vec_bits)(magnitude(pivot) <= least);
            give_up_unless(f, plan->ridge > 0 ? aside | kept : aside | kept | dependent);
            f->rank += only(kept, splat(1));
            c->reciprocal = only(kept, reciprocal);
            divide_row(f, k);
        }
        for (fits *f = tile->room; f; f = f->next) {
            take_out(f, k);
            add_variances(f, &f->columns[k]);
        }
    }
    for (fits *f = tile->room; f; f = f->next)
        for (const column *y = f->columns + 1 + f->features; y < f->columns + f->count; y++)
            for (size_t i = 1; i <= y->own; i++)
                y->cells[i] = normalised(y->cells[i]);
}

/* Gives up where too many digits are lost, or where the ordinary fit might find a lower rank: by
   its tolerance, or by the rounding of features that are far from 0. Then it bounds each target's
   errors. The gross squares become those of it and all its fitted terms. */
INLINE void bound_errors(fits *f, double tolerance) {
    vec inflation = {0}, offsets = {0};
    for (const column *c = f->columns + 1; c <= f->columns + f->features; c++) {
        inflation += c->variance * greater(c->gross, c->length);
        offsets += c->mean.hi * c->variance * c->mean.hi;
    }
    const vec noise = 0x1p-99 * weight_of(f) * offsets + tolerance * tolerance * inflation;
    f->inflation = inflation;
    f->intercept_bound = f->columns->reciprocal + offsets;
    give_up_unless(f, (vec_bits)(inflation < most_inflation) & (vec_bits)(noise < 0x1p-8));
    for (column *y = f->columns + 1 + f->features; y < f->columns + f->count; y++) {
        for (size_t i = 1; i < y->own; i++)
            y->gross += y->cells[i].hi * f->columns[i].gross * y->cells[i].hi;
        y->error_bound = u_squared(f) * (1 + inflation) * y->gross;
    }
}

/* From a basis back to the features. */

/* Column j was summed as z_j = x_j - sum a_ij x_i, and holds its regression c on the z's before it.
   So that of x_j has a_mj + c_m - sum c_i a_mi for x_m, and the pivot is the same. The total
   follows by writing that in the pivots' own columns, which are orthogonal. */
static void restore_column(const fits *f, column *c, const vec_dd *a) {
    vec_dd *rest = f->scratch, mean = loose_add(c->mean, *a), total = c->cells[c->own];
    for (size_t m = 1; m < c->own; m++) {
        rest[m] = loose_add(a[m], c->cells[m]);
        for (size_t i = m + 1; i < c->own; i++)
            rest[m] = plus_product(rest[m], negated(c->cells[i]),
                                   f->basis[lr_first_cell(f->features, i) + m]);
        c->cells[m] = normalised(rest[m]);
        mean = plus_product(mean, a[m], f->columns[m].mean);
    }
    for (size_t k = c->own; --k > 0;) {
        const vec_dd *earlier = f->columns[k].cells, part = normalised(rest[k]);
        total = plus_product(total, product_of(part, earlier[k]), part);
        for (size_t m = 1; m < k; m++)
            rest[m] = plus_product(rest[m], part, earlier[m]);
    }
    c->mean = normalised(mean);
    c->total = normalised(total);
    c->squares = c->total.hi + (double)f->intercept * weight_of(f) * c->mean.hi * c->mean.hi;
}

/* Each z_j was rounded to 2^-104 of the terms that made it. That moves a target's fitted values
   directly, through its coefficients, and by chance products with its residuals. A feature must be
   constant or clearly independent: any other is for the ordinary fit to judge. */
static void restore_features(fits *f) {
    const double rounding = 0x1p-208;
    vec tilt = {0};
    f->intercept_bound = f->columns->reciprocal;
    for (size_t j = 1; j < f->count; j++) {
        const vec_dd *a = f->basis + lr_first_cell(f->features, j);
        column *c = &f->columns[j];
        vec size = {0}, carried = {0};
        for (size_t i = 1; i < c->own; i++) {
            size += a[i].hi * f->columns[i].squares * a[i].hi;
            carried += c->cells[i].hi * f->columns[i].noise * c->cells[i].hi;
        }
        restore_column(f, c, a);
        size += c->squares;
        c->noise = rounding * size;
        const vec left = c->cells[c->own].hi;
        if (j > f->features) {
            c->noise += carried;
            c->error_bound += c->noise + tilt * magnitude(left) / f->rows;
            continue;
        }
        const vec_bits clear = (vec_bits)(c->reciprocal * left * left > a[j].hi * size);
        give_up_unless(f, (vec_bits)(c->total.hi == 0) | clear);
        tilt += c->noise * c->reciprocal;
        const vec intercept = intercept_of(f, c).hi;
        f->intercept_bound += intercept * c->reciprocal * intercept;
        add_variances(f, c);
    }
}

/* The shortest solution. A dependent feature's column holds its exact regression c on the terms
   before it, so (c, -1) is a null vector. Those are made orthogonal by modified Gram-Schmidt, in
   the caller's units, and taken out of the coefficients. */

INLINE vec_bits is_dependent(const column *c) {
    return (vec_bits)(c->reciprocal == 0) & (vec_bits)(c->length != 0);
}

/* Gives term i of a null vector an exact 0 unless its entry is real, by its square and that of the
   whole. If it is, the term is not estimable. One that is neither clearly so nor clearly rounding
   gives the fit up. */
static vec_bits takes_part(fits *f, const column *c, size_t i, vec square, vec whole,
                           double clear) {
    const vec_bits dependent = is_dependent(c),
                   real = dependent & (vec_bits)(square > clear * whole);
    give_up_unless(f, ~dependent | real | (vec_bits)(square <= 0x1p-96 * whole));
    c->cells[i] = only_dd(~dependent | real, c->cells[i]);
    f->columns[i].variance = nan_where(real, f->columns[i].variance);
    return real;
}

/* Features in very different units would make null vectors nearly parallel. */
static void make_null_vector(fits *f, column *c) {
    const vec size = size_of(f, c);
    vec offsets = {0};
    for (size_t i = 1; i < c->own; i++) {
        const vec entry = c->cells[i].hi;
        const vec_bits real =
            takes_part(f, c, i, entry * f->columns[i].length * entry, size, 0x1p-48);
        give_up_unless(f, ~real | (vec_bits)(magnitude(entry) < 0x1p28));
        offsets += magnitude(only(real, entry * f->columns[i].mean.hi));
    }
    c->cells[c->own] = choose_dd(is_dependent(c), alone(splat(-1)), c->cells[c->own]);
    c->variance = nan_where(is_dependent(c), c->variance);
    if (!f->intercept)
        return;
    *c->cells = intercept_of(f, c);
    const vec whole = offsets * offsets + size * f->columns->reciprocal;
    takes_part(f, c, 0, c->cells->hi * c->cells->hi, whole, 0x1p-80);
}

/* Takes a null vector out of a later column, in the lanes of the mask. */
static void project(const column *null, vec_dd *cells, vec_bits mask) {
    vec_dd squares = {{0}, {0}}, products = {{0}, {0}};
    for (size_t i = 1; i <= null->own; i++) {
        squares = plus_product(squares, null->cells[i], null->cells[i]);
        products = plus_product(products, null->cells[i], cells[i]);
    }
    const vec_dd minus = negated(quotient(normalised(products), squares, 1 / squares.hi));
    for (size_t i = 1; i <= null->own; i++)
        cells[i] =
            choose_dd(mask, normalised(plus_product(cells[i], minus, null->cells[i])), cells[i]);
}

static void shorten_solutions(fits *f) {
    for (size_t k = 1; k <= f->features; k++)
        if (any(is_dependent(&f->columns[k])))
            make_null_vector(f, &f->columns[k]);
    for (size_t k = 1; k <= f->features; k++) {
        const vec_bits dependent = is_dependent(&f->columns[k]);
        for (size_t j = k + 1; any(dependent) && j < f->count; j++) {
            const vec_bits mask =
                j > f->features ? dependent : dependent & is_dependent(&f->columns[j]);
            if (any(mask))
                project(&f->columns[k], f->columns[j].cells, mask);
        }
    }
}

/* White's errors from fourth moments. A row moves an estimate by w (a . z)(v . z), where z has the
   columns as they were summed, v makes the residual and a is a row of the inverse. So the sum of
   the squares is a combination of the sums of w^2 z_i z_j z_k z_l. */

/* Keeps what is left of each column, before its cells are turned to other uses. */
static void keep_residuals(const fits *f) {
    for (const column *c = f->columns; c < f->columns + f->count; c++) {
        vec_dd *v = f->residuals + (c->cells - f->cells), constant = negated(*c->cells);
        for (size_t i = 1; i < c->own; i++) {
            v[i] = negated(c->cells[i]);
            constant = plus_product(constant, c->cells[i], *f->columns[i].cells);
        }
        v[0] = f->intercept ? normalised(constant) : alone(splat(0));
        v[c->own] = alone(splat(1));
    }
}

/* Multiplies out the square of a combination of `count` columns, in the order of the cells. Returns
   a bound on its weighted 4-norm, in which nothing cancels. A tiny norm may have underflowed. */
static vec square_out(const lr_tile_plan *plan, const vec_dd *moments, const vec_dd *v,
                      size_t count, vec_dd *to) {
    const size_t side = lr_first_cell(plan->features, plan->features + 2);
    vec bound = {0};
    for (size_t j = 0, cell = 0; j < count; j++, cell++) {
        for (size_t i = 0; i < j; i++)
            to[cell++] = product_of(v[i], (vec_dd){2 * v[j].hi, 2 * v[j].lo});
        to[cell] = product_of(v[j], v[j]);
        const vec fourth = moments[plan->moment_of[cell * side + cell]].hi + 0x1p-900;
        bound += magnitude(v[j].hi) * root(root(fourth));
    }
    return bound;
}

/* A term's row of the inverse. */
static void find_influence(const fits *f, size_t term, vec_dd *a) {
    memset(a, 0, (1 + f->features) * sizeof *a);
    for (const column *c = f->columns + term; c <= f->columns + f->features; c++) {
        const vec share = c->own == term ? c->reciprocal : -c->cells[term].hi * c->reciprocal;
        for (size_t i = 0; i <= c->own; i++)
            a[i] = normalised(
                plus_product(a[i], alone(share), f->residuals[c->cells - f->cells + (ptrdiff_t)i]));
    }
}

/* Replaces a target's classical errors, where they are neither 0 nor NaN. The rows of the inverse
   have only a double's digits, of which a variance far under the classical one would lose too
   many. */
static void write_sandwich(const lr_tile_plan *plan, fits *f, size_t target, vec *errors) {
    const size_t terms = 1 + f->features, pairs = lr_first_cell(f->features, terms);
    const size_t side = pairs + terms + 1;
    const vec_dd *moments = f->cells + plan->products + target * plan->moments;
    vec_dd *square = f->scratch, *meat = square + side, *a = meat + pairs;
    const vec_dd *v = f->residuals + lr_first_cell(f->features, terms + target);
    const vec residual = square_out(plan, moments, v, terms + 1, square);
    for (size_t i = 0; i < pairs; i++) {
        vec_dd sum = {{0}, {0}};
        for (size_t k = 0; k < side; k++)
            sum = plus_product(sum, square[k], moments[plan->moment_of[i * side + k]]);
        meat[i] = normalised(sum);
    }
    for (size_t term = !f->intercept; term < terms; term++) {
        find_influence(f, term, a);
        const vec size = residual * square_out(plan, moments, a, terms, square);
        vec_dd sum = {{0}, {0}};
        for (size_t i = 0; i < pairs; i++)
            sum = plus_product(sum, square[i], meat[i]);
        const vec variance = sum.hi + sum.lo, classical = errors[term];
        const vec least =
            margin * root(u_squared(f)) * size * size + 0x1p-30 * classical * classical;
        const vec_bits wanted = (vec_bits)(classical > 0);
        give_up_unless(f, ~wanted | (vec_bits)(variance > least));
        const vec corrected = plan->hc1 ? variance * f->rows / (f->rows - f->rank) : variance;
        errors[term] = choose(wanted, root(corrected), classical);
    }
}

/* The figures. */

/* Whether an estimate is over its own error bound. The fit is given up unless the estimate has 14
   digits, or is under the bound in a fit that is well conditioned. */
INLINE vec_bits is_real(fits *f, vec estimate, vec squared_bound) {
    const vec square = estimate * estimate;
    const vec_bits real = (vec_bits)(square > squared_bound);
    const vec_bits zero = ~real & (vec_bits)(f->inflation < 0x1p20);
    give_up_unless(f, zero | (vec_bits)(0x1p-92 * square >= squared_bound));
    return real;
}

/* Gives 0 to each coefficient that is under its bound, unless a penalty has made it small. */
INLINE void find_zeros(fits *f, bool penalised) {
    for (const column *y = f->columns + 1 + f->features; y < f->columns + f->count; y++)
        for (size_t i = 1; i < y->own; i++) {
            const vec_bits real =
                is_real(f, y->cells[i].hi, y->error_bound * f->columns[i].variance);
            y->cells[i] = penalised ? y->cells[i] : only_dd(real, y->cells[i]);
        }
}

/* The intercept's variance, from each feature's regression on those before it. */
INLINE void find_intercept_variance(const fits *f) {
    f->columns->variance = f->columns->reciprocal;
    for (const column *c = f->columns + 1; c <= f->columns + f->features; c++) {
        *c->cells = intercept_of(f, c);
        f->columns->variance += c->cells->hi * c->reciprocal * c->cells->hi;
    }
}

/* Predictions add the estimates' low parts. Without powers it is enough to keep their sum at the
   means, which is what cancels for timestamps. A mean that is under its spread may be an outlier's,
   and far from most rows. */
INLINE void write_estimates(const lr_tile_plan *plan, fits *f, const column *y, vec *figures) {
    vec_dd b = {{0}, {0}};
    if (f->intercept) {
        b = intercept_of(f, y);
        b = only_dd(is_real(f, b.hi, y->error_bound * f->intercept_bound), b);
    }
    vec *estimates = figures + LR_FIGURE_ESTIMATES, *lows = figures + plan->at.lows;
    vec low = b.lo, offsets = {0};
    estimates[0] = b.hi + 0.0; /* turns -0 into 0 */
    for (size_t i = 1; i < y->own; i++) {
        const vec mean = f->columns[i].mean.hi;
        const vec_bits far = (vec_bits)(2 * mean * mean * weight_of(f) > f->columns[i].total.hi);
        estimates[i] = y->cells[i].hi + 0.0;
        if (plan->powers)
            lows[i] = y->cells[i].lo;
        else
            low += only(far, y->cells[i].lo * mean);
        offsets += magnitude(y->cells[i].hi * mean);
    }
    if (!f->intercept) /* so that 0 predicts 0, unless the terms cancel */
        low = only((vec_bits)(offsets > 16 * root(y->total.hi * f->columns->reciprocal)), low);
    lows[0] = low;
}

/* The residual squares must keep a margin above their error, so a fit that is exact, or nearly, is
   given up. In a basis that has taken the fit out of y it needn't be, and residuals that are within
   that basis's rounding are 0. A fit with no degrees of freedom has none. Returns those squares. */
INLINE vec write_residuals(const lr_tile_plan *plan, fits *f, const column *y, vec *figures) {
    const vec error = root(u_squared(f)) * y->gross;
    vec_dd left = y->cells[y->own];
    vec_bits none = {0};
    if (plan->ridge == 0)
        none =
            (vec_bits)(f->rows == f->rank) | (vec_bits)(magnitude(left.hi) + error < 16 * y->noise);
    for (size_t i = 1; plan->ridge > 0 && i < y->own; i++) /* elimination left the penalty in */
        left =
            normalised(plus_product(left, times(-f->columns[i].ridge, y->cells[i]), y->cells[i]));
    left = only_dd(~none, left);
    const vec explained = normalised(loose_add(y->total, negated(left))).hi;
    const vec least = f->basis ? error + 2 * root(y->noise * y->total.hi) : error;
    const vec real = only((vec_bits)(explained > least), explained);
    figures[LR_FIGURE_RESIDUAL] = root(left.hi) * (1 / sqrt(plan->weight_scale));
    figures[LR_FIGURE_R2] = real / (real + left.hi);
    const vec_bits clear = (vec_bits)(left.hi >= margin * (error + margin * y->noise));
    give_up_unless(f, (vec_bits)(error < largest) & (none | clear));
    return left.hi;
}

/* Where a target's residuals may be only the rounding of y, a t needs a rule, unless the estimate
   is far above that rounding, or is 0 in an exact fit. */
INLINE void write_errors(fits *f, const column *y, vec left, const vec *estimates, vec *errors) {
    const vec variance = left / (f->rows - f->rank);
    const vec rounding = 0x1p-96 * weight_of(f) * y->mean.hi * y->mean.hi + 0x1p-80 * y->total.hi;
    const vec_bits exact =
        (vec_bits)(variance >= 0) & (vec_bits)(left <= rounding) & (vec_bits)(y->total.hi > 0);
    for (size_t i = 0; i < y->own; i++) {
        const vec factor = nan_where((vec_bits)(f->columns[i].length == 0), f->columns[i].variance);
        const vec_bits small = (vec_bits)(estimates[i] * estimates[i] <= rounding * factor);
        errors[i] = root(factor * variance);
        give_up_unless(f,
                       ~exact | ~small | ((vec_bits)(estimates[i] == 0) & (vec_bits)(left == 0)));
    }
}

/* Without an intercept a column's total is about 0. */
static void write_moments(const fits *f, vec *means, vec *deviations) {
    for (size_t j = 0; j < f->features; j++) {
        const column *c = &f->columns[1 + j];
        const vec square = c->total.hi * f->columns->reciprocal, mean = means[j] = c->mean.hi;
        deviations[j] = root(f->intercept ? square : greater(square - mean * mean, splat(0)));
    }
}

/* Turns a target's figures to run along each fit, whose place may be NULL. The last vector of them
   may overlap the one before. */
INLINE void put_figures(const lr_tile_plan *plan, const fits *f, size_t target,
                        double *const *places) {
    const size_t count = plan->at.count, offset = plan->numbers[target] * count;
    for (size_t next = 0; next < count; next += LANES) {
        const size_t first = lr_min(next, count - LANES);
        vec square[LANES];
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            square[k] = f->figures[target * count + first + k];
        }
        transpose_square(square);
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            if (places[k])
                store(places[k] + offset + first, square[k]);
        }
    }
}

/* A term is constant if it was set aside, and dependent if its variance is NaN. */
static void put_states(const lr_tile_plan *plan, const fits *f, size_t target,
                       double *const *places) {
    const size_t offset = plan->numbers[target] * plan->at.count + plan->at.states;
    for (size_t lane = 0; lane < LANES; lane++)
        for (size_t term = !f->intercept; places[lane] && term <= f->features; term++)
            ((unsigned char *)(places[lane] + offset))[term] =
                f->columns[term].length[lane] == 0       ? LINREG_STATE_CONSTANT
                : isnan(f->columns[term].variance[lane]) ? LINREG_STATE_DEPENDENT
                                                         : LINREG_STATE_INDEPENDENT;
}

INLINE void conclude(const lr_tile_plan *plan, fits *f, double **places) {
    const lr_figure_places *at = &plan->at;
    bound_errors(f, plan->rank_tolerance);
    if (plan->moments)
        keep_residuals(f);
    if (f->basis)
        restore_features(f);
    find_zeros(f, plan->ridge > 0);
    if (at->errors && f->intercept)
        find_intercept_variance(f);
    const bool deficient =
        any(f->sound & (vec_bits)(f->rank < (double)(f->features + f->intercept)));
    if (deficient)
        shorten_solutions(f);
    for (size_t target = 0; target < plan->targets; target++) {
        const column *y = &f->columns[1 + f->features + target];
        vec *figures = f->figures + target * at->count;
        figures[LR_FIGURE_ROWS] = f->rows;
        figures[LR_FIGURE_RANK] = f->rank;
        write_estimates(plan, f, y, figures);
        const vec left = write_residuals(plan, f, y, figures);
        if (at->errors)
            write_errors(f, y, left, figures + LR_FIGURE_ESTIMATES, figures + at->errors);
        if (plan->moments)
            write_sandwich(plan, f, target, figures + at->errors);
        if (at->means)
            write_moments(f, figures + at->means, figures + at->deviations);
        for (size_t k = at->states; k < at->count; k++)
            memset(figures + k, LINREG_STATE_INDEPENDENT, sizeof(vec));
    }
    for (size_t lane = 0; lane < LANES; lane++)
        places[lane] = f->sound[lane] ? places[lane] : NULL;
    for (size_t target = 0; target < plan->targets; target++) {
        put_figures(plan, f, target, places);
        if (deficient && plan->ridge == 0)
            put_states(plan, f, target, places);
    }
}

static void solve(const lr_tile_plan *plan, lr_tile *tile, bool with_figures) {
    eliminate(plan, tile);
    double **places = tile->figures;
    for (fits *f = tile->room; f && with_figures; f = f->next, places += LANES)
        conclude(plan, f, places);
}

/* One fit of a tile. */

INLINE fits *fits_at(lr_tile *tile, size_t lane) {
    fits *f = tile->room;
    for (; lane >= LANES; lane -= LANES)
        f = f->next;
    return f;
}

INLINE lr_dd lane_of(vec_dd a, size_t lane) {
    return (lr_dd){a.hi[lane % LANES], a.lo[lane % LANES]};
}

static lr_dd mean(lr_tile *tile, size_t lane, size_t feature) {
    return lane_of(fits_at(tile, lane)->columns[1 + feature].mean, lane);
}

static void set_aside(lr_tile *tile, size_t lane, size_t feature) {
    fits_at(tile, lane)->columns[1 + feature].length[lane % LANES] = 0;
}

static void find_basis(lr_tile *tile, size_t lane, lr_dd *basis) {
    const fits *f = fits_at(tile, lane);
    for (size_t j = 0; j < f->count; j++) {
        const column *c = &f->columns[j];
        lr_dd *a = basis + (c->cells - f->cells);
        a[0] = f->intercept && j > 0 ? lane_of(intercept_of(f, c), lane) : lr_dd_of(0);
        for (size_t i = 1; i < c->own; i++)
            a[i] = lane_of(c->cells[i], lane);
        a[c->own] = lr_dd_of(j <= f->features ? c->reciprocal[lane % LANES] : 0);
    }
}

const lr_tile_kernel_set LR_KERNELS_OF(lr_tile_kernels) = {
    change_basis, add_rows, scan_rows, add_groups, room,
    centre,       solve,    mean,      set_aside,  find_basis};
