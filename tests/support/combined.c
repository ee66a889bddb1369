#include "combined.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "arrow_arrays.h"
#include "generator.h"

/* Each feature's name, its entry in the library's table, and whether it begins a line of the enum.
 */
static const struct {
    const char *name;
    lr_abilities ability;
    bool first;
} catalogue[FEATURE_COUNT] = {
    [WEIGHTS] = {"weights", 0, true},
    [TARGETS] = {"several targets", 0, true},
    [FLOAT32] = {"float32", 0, true},
    [SPARSE] = {"sparse", 0, false},
    [TYPED] = {"typed columns", 0, false},
    [ARROW] = {"Arrow", 0, false},
    [MISSING] = {"missing cells", 0, true},
    [ATTRIBUTES] = {"attributes", 0, true},
    [FORMULA] = {"a formula", 0, false},
    [FOUND_LEVELS] = {"found levels", 0, false},
    [ABSORBED] = {"an absorbed column", LR_WITH(ABSORBED), true},
    [TWO_ABSORBED] = {"two absorbed columns", LR_WITH(ABSORBED), false},
    [ABSORBED_SLOPES] = {"absorbed slopes", LR_WITH(ABSORBED), false},
    [NO_INTERCEPT] = {"no intercept", 0, false},
    [LAGGED] = {"a lag", LR_WITH(LAGS), true},
    [INSTRUMENTS] = {"instruments", LR_WITH(INSTRUMENTS), true},
    [RIDGE] = {"ridge", LR_WITH(RIDGE), true},
    [STANDARDIZED_RIDGE] = {"standardised ridge", LR_WITH(RIDGE), false},
    [LASSO] = {"the lasso", LR_WITH(L1), false},
    [ELASTIC_NET] = {"a standardised elastic net", LR_WITH(L1), false},
    [PENALTY_FACTORS] = {"penalty factors", 0, true},
    [QR] = {"QR", LR_WITH(QR), true},
    [SVD] = {"SVD", LR_WITH(SVD), false},
    [DESCENT] = {"descent", LR_WITH(DESCENT), false},
    [NO_COVARIANCE] = {"no covariance", LR_WITH(NO_COVARIANCE), true},
    [KNOWN_VARIANCES] = {"known variances", LR_WITH(KNOWN_VARIANCES), false},
    [HC0] = {"HC0", LR_WITH(HC0), false},
    [HC1] = {"HC1", LR_WITH(HC1), false},
    [HC2] = {"HC2", LR_WITH(HC2), false},
    [HC3] = {"HC3", LR_WITH(HC3), false},
    [CLUSTERS] = {"clusters", LR_WITH(CLUSTERS), false},
    [NEWEY_WEST] = {"Newey-West", LR_WITH(NEWEY_WEST), false},
    [DRISCOLL_KRAAY] = {"Driscoll-Kraay", LR_WITH(DRISCOLL_KRAAY), false},
    [JACKKNIFE] = {"the jackknife", LR_WITH(JACKKNIFE), false},
    [PANEL_NEWEY_WEST] = {"Newey-West within units", LR_WITH(NEWEY_WEST), false},
    [BOUNDS] = {"bounds", LR_WITH(BOUNDS), true},
    [EQUALITY] = {"an equality", LR_WITH(EQUALITIES), true},
    [RANK_TOLERANCE] = {"a rank tolerance", LR_WITH(RANK_TOLERANCE), true},
    [HUBER] = {"Huber", LR_WITH(HUBER), true},
    [BISQUARE] = {"bisquare", LR_WITH(BISQUARE), false},
    [QUANTILE] = {"quantile", LR_WITH(QUANTILE), false},
    [FILES] = {"files", 0, true},
    [STREAM] = {"a stream", LR_WITH(STREAM), true},
    [DECAY] = {"a stream that decays", LR_WITH(STREAM) | LR_WITH(DECAY), false},
    [GROUPS] = {"groups", LR_WITH(BATCH), false},
    [WINDOWS] = {"windows", LR_WITH(BATCH), false},
    [ROLLING] = {"rolling windows", LR_WITH(BATCH), false},
    [PATH] = {"a path", 0, false},
    [FOLDS] = {"folds", LR_WITH(CROSS_VALIDATION), false},
    [FOLDS_OF_ALPHAS] = {"folds at several alphas", LR_WITH(CROSS_VALIDATION), false},
    [LEAVE_ONE_OUT] = {"leave-one-out", LR_WITH(LEAVE_ONE_OUT), false},
    [ALPHAS] = {"suggested alphas", 0, false},
    [KNOWN_COEFFICIENTS] = {"known coefficients", LR_WITH(KNOWN_COEFFICIENTS), false}};

const char *feature_name(int feature) {
    return catalogue[feature].name;
}

feature_set with_feature(feature_set uses, int feature) {
    int first = feature, last = feature;
    while (!catalogue[first].first)
        first--;
    while (last + 1 < FEATURE_COUNT && !catalogue[last + 1].first)
        last++;
    uses = (uses & ~FROM_TO(first, last)) | ONLY(feature);
    const feature_set need_a_panel = FROM_TO(ABSORBED, ABSORBED_SLOPES) | ONLY(LAGGED);
    if (uses & ONLY(NEWEY_WEST) && uses & need_a_panel)
        uses ^= ONLY(NEWEY_WEST) | ONLY(PANEL_NEWEY_WEST);
    const bool lacks_penalty =
        uses & (ONLY(PENALTY_FACTORS) | ONLY(PATH) | ONLY(FOLDS_OF_ALPHAS) | ONLY(ALPHAS)) &&
        !(uses & FROM_TO(RIDGE, ELASTIC_NET));
    return lacks_penalty ? uses | ONLY(RIDGE) : uses;
}

/* Known coefficients ignore how a fit would be made, and suggested alphas ignore the solver. */
lr_abilities abilities_of(feature_set uses) {
    if (uses & ONLY(KNOWN_COEFFICIENTS))
        uses &= ~FROM_TO(RIDGE, QUANTILE);
    if (uses & ONLY(ALPHAS))
        uses &= ~FROM_TO(QR, DESCENT);
    lr_abilities abilities = 0;
    for (int f = 0; f < FEATURE_COUNT; f++)
        abilities |= uses & ONLY(f) ? catalogue[f].ability : 0;
    return abilities;
}

enum {
    DRAWN = AGE, /* the columns that come from the generator */
    UNITS = 2,   /* which take turns in the rows */
    KINDS = 3,
    FIRMS = 4,
    REGIONS = 7,
    YEARS = 3
};

static const char *const names[] = {"size", "mass", "kind", "firm",  "region", "year",
                                    "age",  "unit", "time", "price", "tax",    "cost"};
static const char *const kinds[] = {"a", "b", "c"};

typedef struct {
    double x[VARIABLES], y[MOST_TARGETS], weight;
} observation;

/* Every value is a float. Sizes are far enough from 0 for their powers to get an origin, masses
   have logarithms, and every eleventh row is an outlier. */
static observation observe(size_t i) {
    static observation all[ROWS];
    if (all[0].weight > 0)
        return all[i];
    generated data = generate((data_description){1,
                                                 ROWS,
                                                 2,
                                                 MOST_TARGETS,
                                                 {KINDS, FIRMS, REGIONS, YEARS},
                                                 .mean = 5,
                                                 .grid = 0x1p-10,
                                                 .ids = IDS_BALANCED,
                                                 .noise = 1,
                                                 .coefficients = (double[]){1, 1.5, 2, 0.75},
                                                 .target_grid = 0x1p-10,
                                                 .least_weight = 0.5,
                                                 .weight_decades = 0.5});
    for (size_t row = 0; row < ROWS; row++) {
        observation *o = &all[row];
        memcpy(o->x, data.x + row * DRAWN, DRAWN * sizeof(double));
        o->x[AGE] = (double)(row * row % 11);
        o->x[UNIT] = (double)(row % UNITS);
        o->x[TIME] = floor((double)row / UNITS);
        o->x[TAX] = (double)(row * 7 % 5);
        o->x[COST] = (double)(row * row * row % 13);
        o->x[PRICE] = 2 * o->x[TAX] - o->x[COST] + round(data.y[row * MOST_TARGETS]);
        o->x[MASS] = (float)exp(o->x[MASS] / 2 - 2.5);
        for (size_t t = 0; t < MOST_TARGETS; t++)
            o->y[t] = data.y[row * MOST_TARGETS + t] + (row % 11 == 2 ? 6 : 0);
        o->weight = (float)data.weights[row];
    }
    generated_free(&data);
    return all[i];
}

/* A number, a target, a weight, a category and three ids, each in a row of its own. */
static observation observe_with_gaps(const posed *p, size_t i) {
    observation o = observe(i);
    double *const cells[] = {&o.x[MASS], &o.y[p->targets - 1], &o.weight, &o.x[KIND],
                             &o.x[FIRM], &o.x[REGION],         &o.x[YEAR]};
    if (has(p, MISSING) && i % 13 == 0)
        *cells[i / 13] = NAN;
    return o;
}

static bool is_used(const posed *p, size_t variable) {
    const bool used[] = {true,
                         true,
                         p->uses & FROM_TO(ATTRIBUTES, FOUND_LEVELS),
                         absorbs(p),
                         has_clusters(p),
                         has(p, TWO_ABSORBED),
                         has(p, ABSORBED_SLOPES),
                         has_panel(p),
                         has_panel(p)};
    return variable < PRICE ? used[variable] : has(p, INSTRUMENTS);
}

static bool stays_absorbed(const posed *p) {
    return absorbs(p) && (has_penalty(p) || has(p, INSTRUMENTS));
}

static size_t write_features(const posed *p, size_t row, double *out) {
    const observation o = observe(row);
    const double *x = o.x;
    const bool formula = has(p, FORMULA) || has(p, FOUND_LEVELS);
    size_t count = 0;
    out[count++] = x[SIZE];
    if (is_used(p, KIND))
        out[count++] = x[SIZE] * x[SIZE];
    out[count++] = formula ? log(x[MASS]) : x[MASS];
    for (int level = !has(p, NO_INTERCEPT); is_used(p, KIND) && level < KINDS; level++)
        out[count++] = x[KIND] == level;
    if (has(p, LAGGED))
        out[count++] = row < UNITS ? 0 : observe(row - UNITS).x[SIZE];
    for (int level = 1; formula && level < KINDS; level++)
        out[count++] = (x[KIND] == level) * log(x[MASS]);
    if (has(p, INSTRUMENTS))
        out[count++] = x[PRICE];
    return count;
}

written_out write_out(const posed *p) {
    written_out all = {.rows = ROWS};
    for (size_t i = 0, cell = 0; i < ROWS; i++) {
        const observation o = observe(i), seen = observe_with_gaps(p, i);
        cell += write_features(p, i, all.x + cell);
        for (int level = 1; absorbs(p) && level < FIRMS; level++)
            all.x[cell++] = o.x[FIRM] == level;
        for (int level = 1; has(p, TWO_ABSORBED) && level < YEARS; level++)
            all.x[cell++] = o.x[YEAR] == level;
        for (int level = 0; has(p, ABSORBED_SLOPES) && level < FIRMS; level++)
            all.x[cell++] = (o.x[FIRM] == level) * o.x[AGE];
        for (size_t v = FIRM; v < VARIABLES; v++) {
            const bool is_written =
                v == PRICE || ((v == FIRM || v == YEAR || v == AGE) && !stays_absorbed(p));
            if (!is_used(p, v) || is_written)
                continue;
            all.column_of[v] = cell - i * all.columns;
            all.x[cell++] = o.x[v];
        }
        all.columns = cell / (i + 1);
        memcpy(all.y + i * p->targets, o.y, p->targets * sizeof(double));
        const double weight = has(p, WEIGHTS) ? seen.weight : 1;
        bool missing =
            isnan(weight) || isnan(seen.y[p->targets - 1]) || (has(p, LAGGED) && i < UNITS);
        for (size_t v = 0; v < VARIABLES; v++)
            missing |= is_used(p, v) && isnan(seen.x[v]);
        all.weights[i] = missing ? 0 : weight;
    }
    return all;
}

static int chosen(const posed *p, int first, int last) {
    while (last >= first && !has(p, last))
        last--;
    return last - first + 1;
}

static void set_constraints(const posed *p, size_t features, linreg_options *options) {
    double upper[MOST_TERMS];
    for (size_t j = 0; j < features; j++)
        upper[j] = j == 0 ? posed_bound : INFINITY;
    if (has(p, BOUNDS))
        assert_ok(linreg_options_set_bounds(options, NULL, upper, features));
    if (has(p, EQUALITY))
        assert_ok(linreg_options_add_equality(options, posed_factors, features, posed_value));
}

/* All but the columns and their terms. */
static linreg_options *shared_options(const posed *p, size_t features, double alpha) {
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_intercept(options, !has(p, NO_INTERCEPT)));
    if (has(p, RIDGE) || has(p, STANDARDIZED_RIDGE))
        assert_ok(linreg_options_set_ridge(options, alpha));
    if (posed_l1_ratio(p) > 0)
        assert_ok(linreg_options_set_elastic_net(options, alpha, posed_l1_ratio(p)));
    assert_ok(linreg_options_set_standardize(
        options, !p->spreads && (has(p, STANDARDIZED_RIDGE) || has(p, ELASTIC_NET))));
    assert_ok(linreg_options_set_rank_tolerance(options, has(p, RANK_TOLERANCE) ? 1e-7 : 0));
    assert_ok(linreg_options_set_solver(options, (linreg_solver)chosen(p, QR, DESCENT)));
    assert_ok(linreg_options_set_tolerance(options, 1e-13));
    assert_ok(linreg_options_set_max_iterations(options,
                                                p->uses & FROM_TO(HUBER, BISQUARE) ? 0 : 100000));
    assert_ok(linreg_options_set_covariance(
        options, has(p, PANEL_NEWEY_WEST)
                     ? LINREG_COVARIANCE_NEWEY_WEST
                     : (linreg_covariance)chosen(p, NO_COVARIANCE, JACKKNIFE)));
    assert_ok(
        linreg_options_set_lags(options, has(p, NEWEY_WEST) || has_panel_errors(p) ? LAGS : 0));
    double factors[MOST_TERMS];
    for (size_t j = 0; j < features; j++)
        factors[j] = (has(p, PENALTY_FACTORS) ? posed_penalty_factors[j % 3] : 1) *
                     (p->spreads ? p->spreads[j] * p->spreads[j] : 1);
    if (has(p, PENALTY_FACTORS) || p->spreads)
        assert_ok(linreg_options_set_penalty_factors(options, factors, features));
    assert_ok(linreg_options_set_loss(options, (linreg_loss)chosen(p, HUBER, QUANTILE),
                                      has(p, QUANTILE) ? posed_quantile : 0));
    set_constraints(p, features, options);
    return options;
}

static void describe(const posed *p) {
    if (!is_used(p, KIND) && !absorbs(p) && !has_clusters(p) && !has_panel(p) &&
        !has(p, INSTRUMENTS) && !has(p, ARROW))
        return;
    for (size_t v = 0; v < VARIABLES; v++)
        if (v == KIND && (has(p, ATTRIBUTES) || has(p, FORMULA)))
            assert_ok(linreg_options_add_category(p->options, names[v], kinds, KINDS));
        else if (is_used(p, v))
            assert_ok(linreg_options_add_numeric(p->options, names[v],
                                                 v == SIZE && has(p, ATTRIBUTES) ? 2 : 1));
    char formula[128];
    snprintf(formula, sizeof formula, "%s%s%s%s",
             has(p, FORMULA)        ? "size + I(size^2) + log(mass) * kind"
             : has(p, FOUND_LEVELS) ? "size + I(size^2) + log(mass) * factor(kind)"
                                    : ".",
             has(p, LAGGED) ? " + lag(size)" : "",
             has(p, TWO_ABSORBED)      ? " | firm + year"
             : has(p, ABSORBED_SLOPES) ? " | firm[age]"
             : absorbs(p)              ? " | firm"
                                       : "",
             has(p, INSTRUMENTS) ? " | price ~ tax + cost" : "");
    if (strcmp(formula, ".") != 0)
        assert_ok(linreg_options_set_formula(p->options, formula));
    if (has_clusters(p))
        assert_ok(linreg_options_add_cluster(p->options, "region"));
    if (has_panel(p))
        assert_ok(linreg_options_set_panel(p->options, "unit", "time"));
}

/* The given variables in each form. */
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
        if (is_used(p, v))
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
    posed p = {uses, abilities_of(uses), .targets = uses & ONLY(TARGETS) ? MOST_TARGETS : 1};
    p.features = write_features(&p, 0, (double[MOST_TERMS]){0});
    p.indicators = (absorbs(&p) ? FIRMS - 1U : 0) + (has(&p, TWO_ABSORBED) ? YEARS - 1U : 0) +
                   (has(&p, ABSORBED_SLOPES) ? FIRMS : 0U);
    hold_cells(&p);
    p.x = has(&p, FLOAT32)  ? linreg_strided_f32(held.floats, ROWS, p.columns, 1, ROWS)
          : has(&p, SPARSE) ? sparse_view(p.columns)
          : has(&p, TYPED)  ? typed_view(&p)
          : has(&p, ARROW)  ? arrow_view(&p)
                            : linreg_col_major(held.doubles, ROWS, p.columns);
    p.y = linreg_row_major(held.y, ROWS, p.targets);
    p.weights = has(&p, WEIGHTS) ? linreg_vector(held.weights, ROWS) : linreg_none();
    const bool chooses_alpha = has(&p, PATH) || has(&p, FOLDS_OF_ALPHAS) || has(&p, ALPHAS);
    p.options = shared_options(&p, p.features, chooses_alpha ? 0 : posed_alpha(&p));
    assert_ok(linreg_options_set_skip_missing(p.options, has(&p, MISSING)));
    describe(&p);
    return p;
}

/* Appends the name of a written column, between two texts. */
static char *put_column(char *to, const char *before, size_t column, const char *after) {
    return to + snprintf(to, 32, "%sx%u%s", before, (unsigned)column, after);
}

static void describe_plainly(const posed *p, const size_t *column_of, linreg_options *options) {
    char formula[512], region[32], unit[32], time[32], *end = formula;
    const size_t exogenous = p->features - has(p, INSTRUMENTS);
    for (size_t j = 0; j < exogenous; j++)
        end = put_column(end, j ? " + " : "", j, "");
    if (stays_absorbed(p)) {
        end = put_column(end, " | ", column_of[FIRM], "");
        end = has(p, TWO_ABSORBED) ? put_column(end, " + ", column_of[YEAR], "") : end;
        end = has(p, ABSORBED_SLOPES) ? put_column(end, "[", column_of[AGE], "]") : end;
    }
    if (has(p, INSTRUMENTS)) {
        end = put_column(put_column(end, " | ", exogenous, ""), " ~ ", column_of[TAX], "");
        put_column(end, " + ", column_of[COST], "");
    }
    if (stays_absorbed(p) || has(p, INSTRUMENTS))
        assert_ok(linreg_options_set_formula(options, formula));
    put_column(region, "", column_of[REGION], "");
    put_column(unit, "", column_of[UNIT], "");
    put_column(time, "", column_of[TIME], "");
    if (has_clusters(p))
        assert_ok(linreg_options_add_cluster(options, region));
    if (has_panel(p))
        assert_ok(linreg_options_set_panel(options, unit, time));
}

posed pose_plainly(const posed *p, const written_out *all, double alpha, written_out *present) {
    const size_t columns = all->columns, targets = p->targets;
    size_t rows = 0;
    for (size_t i = 0; i < ROWS; i++)
        if (all->weights[i] > 0) {
            memcpy(present->x + rows * columns, all->x + i * columns, columns * sizeof(double));
            memcpy(present->y + rows * targets, all->y + i * targets, targets * sizeof(double));
            present->weights[rows++] = all->weights[i];
        }
    posed plain = *p;
    present->rows = rows;
    plain.columns = present->columns = columns;
    plain.x = written_x(present);
    plain.y = linreg_row_major(present->y, rows, targets);
    plain.weights = linreg_vector(present->weights, rows);
    plain.options = shared_options(p, p->features + (stays_absorbed(p) ? 0 : p->indicators), alpha);
    memcpy(present->column_of, all->column_of, sizeof all->column_of);
    describe_plainly(p, all->column_of, plain.options);
    return plain;
}
