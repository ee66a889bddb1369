#include "combined.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "arrow_arrays.h"

enum {
    SIZE,
    MASS,
    KIND,
    FIRM,
    REGION,
    VARIABLES,
    KINDS = 3,
    FIRMS = 4,
    REGIONS = 7
};

static const char *const names[] = {"size", "mass", "kind", "firm", "region"};
static const char *const kinds[] = {"a", "b", "c"};

/* Every value is a float. Sizes are far enough from 0 for their powers to get an origin. */
typedef struct {
    double x[VARIABLES], y[MOST_TARGETS], weight;
} observation;

static double rounded(double value) {
    return round(1024 * value) / 1024;
}

static observation observe(size_t i) {
    uint64_t seed = 1000 * i;
    observation o = {
        .x = {0, 0, (double)(i % KINDS), (double)(i / 2 % FIRMS), (double)(i % REGIONS)}};
    o.x[SIZE] = rounded(5 + random_normal(&seed));
    o.x[MASS] = rounded(exp(random_normal(&seed) / 2));
    o.weight = rounded(0.5 + random_uniform(&seed));
    for (size_t t = 0; t < MOST_TARGETS; t++)
        o.y[t] = rounded((double)(t + 1) * o.x[SIZE] + 3 * o.x[MASS] + o.x[KIND] - o.x[FIRM] / 2 +
                         random_normal(&seed) * (i % 7 == 2 ? 4 : 1));
    return o;
}

/* A number, a target, a weight, a category and two ids, each in a row of its own. */
static observation observe_with_gaps(const posed *p, size_t i) {
    observation o = observe(i);
    double *const cells[] = {&o.x[MASS], &o.y[p->targets - 1], &o.weight,
                             &o.x[KIND], &o.x[FIRM],           &o.x[REGION]};
    if (has(p, MISSING) && i % 9 == 0)
        *cells[i / 9] = NAN;
    return o;
}

static bool is_given(const posed *p, size_t variable) {
    const bool given[] = {true, true, p->uses & FROM_TO(ATTRIBUTES, FOUND_LEVELS), has(p, ABSORBED),
                          has(p, CLUSTERS)};
    return given[variable];
}

static size_t write_features(const posed *p, const double *x, double *out) {
    const bool formula = has(p, FORMULA) || has(p, FOUND_LEVELS);
    size_t count = 0;
    out[count++] = x[SIZE];
    if (is_given(p, KIND))
        out[count++] = x[SIZE] * x[SIZE];
    out[count++] = formula ? log(x[MASS]) : x[MASS];
    for (int level = !has(p, NO_INTERCEPT); is_given(p, KIND) && level < KINDS; level++)
        out[count++] = x[KIND] == level;
    for (int level = 1; formula && level < KINDS; level++)
        out[count++] = (x[KIND] == level) * log(x[MASS]);
    return count;
}

written_out write_out(const posed *p) {
    written_out all = {0};
    for (size_t i = 0, cell = 0; i < ROWS; i++) {
        const observation o = observe(i), seen = observe_with_gaps(p, i);
        cell += write_features(p, o.x, all.x + cell);
        for (int level = 1; has(p, ABSORBED) && level < FIRMS; level++)
            all.x[cell++] = o.x[FIRM] == level;
        if (has(p, CLUSTERS))
            all.x[cell++] = o.x[REGION];
        all.columns = cell / (i + 1);
        memcpy(all.y + i * p->targets, o.y, p->targets * sizeof(double));
        const double weight = has(p, WEIGHTS) ? seen.weight : 1;
        bool missing = isnan(weight) || isnan(seen.y[p->targets - 1]);
        for (size_t v = 0; v < VARIABLES; v++)
            missing |= is_given(p, v) && isnan(seen.x[v]);
        all.weights[i] = missing ? 0 : weight;
    }
    return all;
}

static int chosen(const posed *p, int first, int last) {
    while (last >= first && !has(p, last))
        last--;
    return last - first + 1;
}

/* The bound and the equality are far from what the data says. */
static void set_constraints(const posed *p, size_t features, linreg_options *options) {
    double upper[MOST_TERMS], factors[MOST_TERMS] = {1, 2};
    for (size_t j = 0; j < features; j++)
        upper[j] = j == 0 ? -9 : INFINITY;
    if (has(p, BOUNDS))
        assert_ok(linreg_options_set_bounds(options, NULL, upper, features));
    if (has(p, EQUALITY))
        assert_ok(linreg_options_add_equality(options, factors, features, 7));
}

/* All but the columns and their terms. */
static linreg_options *shared_options(const posed *p, size_t features, double alpha) {
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_intercept(options, !has(p, NO_INTERCEPT)));
    if (has(p, RIDGE) || has(p, STANDARDIZED_RIDGE))
        assert_ok(linreg_options_set_ridge(options, alpha));
    if (has(p, LASSO))
        assert_ok(linreg_options_set_elastic_net(options, alpha, 1));
    assert_ok(linreg_options_set_standardize(options, has(p, STANDARDIZED_RIDGE)));
    assert_ok(linreg_options_set_solver(options, (linreg_solver)chosen(p, QR, DESCENT)));
    assert_ok(linreg_options_set_tolerance(options, 1e-13));
    assert_ok(linreg_options_set_max_iterations(options, 100000));
    assert_ok(linreg_options_set_covariance(
        options, (linreg_covariance)chosen(p, NO_COVARIANCE, NEWEY_WEST)));
    assert_ok(linreg_options_set_lags(options, has(p, NEWEY_WEST) ? 3 : 0));
    assert_ok(linreg_options_set_loss(options, (linreg_loss)chosen(p, HUBER, QUANTILE),
                                      has(p, QUANTILE) ? 0.3719 : 0));
    set_constraints(p, features, options);
    return options;
}

double posed_alpha(const posed *p) {
    return has(p, LASSO) ? 0.05 : 2;
}

static void describe(const posed *p) {
    if (!is_given(p, KIND) && !has(p, ABSORBED) && !has(p, CLUSTERS) && !has(p, ARROW))
        return;
    for (size_t v = 0; v < VARIABLES; v++)
        if (v == KIND && (has(p, ATTRIBUTES) || has(p, FORMULA)))
            assert_ok(linreg_options_add_category(p->options, names[v], kinds, KINDS));
        else if (is_given(p, v))
            assert_ok(linreg_options_add_numeric(p->options, names[v],
                                                 v == SIZE && has(p, ATTRIBUTES) ? 2 : 1));
    char formula[80];
    snprintf(formula, sizeof formula, "%s%s",
             has(p, FORMULA)        ? "size + I(size^2) + log(mass) * kind"
             : has(p, FOUND_LEVELS) ? "size + I(size^2) + log(mass) * factor(kind)"
                                    : ".",
             has(p, ABSORBED) ? " | firm" : "");
    if (strcmp(formula, ".") != 0)
        assert_ok(linreg_options_set_formula(p->options, formula));
    if (has(p, CLUSTERS))
        assert_ok(linreg_options_add_cluster(p->options, "region"));
}

/* The given variables in each form. Those after the mass are whole numbers. */
static struct {
    size_t variables[VARIABLES];
    double doubles[ROWS * VARIABLES], y[ROWS * MOST_TARGETS], weights[ROWS];
    float floats[ROWS * VARIABLES];
    int16_t integers[VARIABLES][ROWS];
    unsigned char valid[VARIABLES][ROWS / 8];
} held;

static void hold_cells(posed *p) {
    memset(&held, 0, sizeof held);
    for (size_t v = 0; v < VARIABLES; v++)
        if (is_given(p, v))
            held.variables[p->columns++] = v;
    for (size_t i = 0; i < ROWS; i++) {
        const observation o = observe_with_gaps(p, i);
        for (size_t j = 0; j < p->columns; j++) {
            const double value = held.doubles[j * ROWS + i] = o.x[held.variables[j]];
            held.floats[j * ROWS + i] = (float)value;
            held.integers[j][i] = (int16_t)(isnan(value) ? 0 : value);
            held.valid[j][i / 8] |= (unsigned char)(!isnan(value) << i % 8);
        }
        memcpy(held.y + i * p->targets, o.y, p->targets * sizeof(double));
        held.weights[i] = o.weight;
    }
}

static linreg_matrix sparse_view(size_t columns) {
    static double values[ROWS * VARIABLES];
    static int32_t starts[ROWS + 1], places[ROWS * VARIABLES];
    size_t entries = 0;
    for (size_t i = 0; i < ROWS; starts[++i] = (int32_t)entries)
        for (size_t j = 0; j < columns; j++)
            if (held.doubles[j * ROWS + i] != 0) {
                values[entries] = held.doubles[j * ROWS + i];
                places[entries++] = (int32_t)j;
            }
    return linreg_csr(values, starts, places, entries, ROWS, columns);
}

/* An integer can't be missing. */
static linreg_matrix typed_view(const posed *p) {
    static linreg_matrix parts[VARIABLES];
    for (size_t j = 0; j < p->columns; j++)
        parts[j] =
            j > MASS && !has(p, MISSING)
                ? linreg_column(LINREG_TYPE_I16, held.integers[j], ROWS, sizeof(int16_t))
                : linreg_column(LINREG_TYPE_F32, &held.floats[j * ROWS], ROWS, sizeof(float));
    return linreg_join(parts, p->columns);
}

/* Its columns are in reverse, to be matched by name. */
static linreg_matrix arrow_view(const posed *p) {
    static arrow table, entries, columns[VARIABLES];
    arrow *children[VARIABLES] = {columns};
    for (size_t j = 0; j < p->columns; j++) {
        const char *name = names[held.variables[j]];
        arrow *column = j > MASS ? make_array(&columns[j], name, "s", held.integers[j], ROWS)
                                 : make_array(&columns[j], name, "f", &held.floats[j * ROWS], ROWS);
        if (held.variables[j] == KIND && !has(p, FOUND_LEVELS))
            with_dictionary(column, make_strings(&entries, "", "u", kinds, KINDS));
        children[p->columns - 1 - j] = with_nulls(column, held.valid[j]);
    }
    return make_struct(&table, children, p->columns);
}

posed pose(feature_set uses) {
    posed p = {.uses = uses, .targets = uses & ONLY(TARGETS) ? MOST_TARGETS : 1};
    p.features = write_features(&p, observe(0).x, (double[MOST_TERMS]){0});
    hold_cells(&p);
    p.x = has(&p, FLOAT32)  ? linreg_strided_f32(held.floats, ROWS, p.columns, 1, ROWS)
          : has(&p, SPARSE) ? sparse_view(p.columns)
          : has(&p, TYPED)  ? typed_view(&p)
          : has(&p, ARROW)  ? arrow_view(&p)
                            : linreg_col_major(held.doubles, ROWS, p.columns);
    p.y = linreg_row_major(held.y, ROWS, p.targets);
    p.weights = has(&p, WEIGHTS) ? linreg_vector(held.weights, ROWS) : linreg_none();
    const bool chooses_alpha = has(&p, PATH) || has(&p, ALPHAS);
    p.options = shared_options(&p, p.features, chooses_alpha ? 0 : posed_alpha(&p));
    assert_ok(linreg_options_set_skip_missing(p.options, has(&p, MISSING)));
    describe(&p);
    return p;
}

posed pose_plainly(const posed *p, const written_out *all, double alpha, written_out *room) {
    const size_t columns = all->columns, targets = p->targets;
    size_t rows = 0;
    for (size_t i = 0; i < ROWS; i++)
        if (all->weights[i] > 0) {
            memcpy(room->x + rows * columns, all->x + i * columns, columns * sizeof(double));
            memcpy(room->y + rows * targets, all->y + i * targets, targets * sizeof(double));
            room->weights[rows++] = all->weights[i];
        }
    posed plain = *p;
    plain.columns = columns;
    plain.x = linreg_row_major(room->x, rows, columns);
    plain.y = linreg_row_major(room->y, rows, targets);
    plain.weights = linreg_vector(room->weights, rows);
    plain.options = shared_options(p, columns - has(p, CLUSTERS), alpha);
    char last[32];
    snprintf(last, sizeof last, "x%u", (unsigned)columns - 1);
    if (has(p, CLUSTERS))
        assert_ok(linreg_options_add_cluster(plain.options, last));
    return plain;
}

linreg_model *fit_plainly(const posed *p, const written_out *all, double alpha) {
    written_out room;
    const posed plain = pose_plainly(p, all, alpha, &room);
    linreg_model *model;
    assert_ok(linreg_fit_weighted(plain.x, plain.y, plain.weights, plain.options, &model));
    linreg_options_free(plain.options);
    return model;
}
