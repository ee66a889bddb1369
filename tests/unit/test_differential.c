/* Small ugly problems by every route, against exact arithmetic: the rank, the degrees of freedom,
   which figures are NaN, and the values of the rest.

   LINREG_TRIALS multiplies the number of problems, and LINREG_SEED is the first. Each kind of
   failure is counted, and printed with its smallest case. */
#include "check.h"
#include "exact_oracle.h"
#include "generator.h"
#include "saved.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROBLEMS = 2000,
    MOST_NUMBERS = 3,
    MOST_IDS = 3,
    MOST_LEVELS = 5,
    POINTS = 4, /* that are predicted */
    MOST_KINDS = 200
};

/* ---- The problems ---- */

/* The terms are a constant, the numbers, and an indicator for every level of every id. A point has
   the numbers of one row and the ids of others, and its row comes after the data's. */
typedef struct {
    uint64_t seed;
    size_t rows, present, numbers, ids, levels[MOST_IDS];
    bool intercept, weighted, hc0, through_file;
    double x_offset, y_offset;
    double x[EXACT_ROWS + POINTS][MOST_NUMBERS + MOST_IDS], z[EXACT_ROWS + POINTS][EXACT_TERMS];
    exact_problem exact;

    exact_fit fit;
    exact_estimate terms[1 + MOST_NUMBERS], points[POINTS];
    double leverage; /* of the first row that is present */
    size_t first_present;
    bool unseen[POINTS]; /* the point has a level that no row has */
} ugly;

static uint64_t state;

static size_t below(size_t count) {
    return (size_t)(random_uniform(&state) * (double)count);
}

static bool one_in(size_t count) {
    return below(count) == 0;
}

static generated draw_data(ugly *u) {
    data_description d = {.seed = ~u->seed, .rows = u->rows, .numbers = u->numbers, .targets = 1};
    d.spread = (double[]){0.4, 1, 3}[below(3)];
    d.noise = (double[]){0.3, 2}[below(2)];
    d.grid = d.target_grid = 1;
    d.ids = (id_pattern)below(ID_PATTERNS);
    for (size_t k = 0; k < u->ids; k++)
        d.levels[k] = u->levels[k] = 1 + below(MOST_LEVELS);
    if (d.levels[0] > 2) {
        d.empty_levels = one_in(4);
        d.lone_levels = one_in(3);
    }
    return generate(d);
}

/* Makes the last number constant, or depend on the other numbers or on an id. */
static void add_dependence(ugly *u) {
    const size_t kind = below(10), last = u->numbers - 1;
    for (size_t i = 0; i < u->rows; i++) {
        double *x = u->x[i];
        if (kind == 0)
            x[last] = (double)(u->seed % 3);
        if (kind == 1 && last > 0)
            x[last] = 2 * x[0] - (last > 1 ? x[1] : 3);
        if (kind == 2 && u->ids > 0)
            x[last] = x[u->numbers] * x[u->numbers];
        if (kind == 3 && u->ids == 3)
            x[u->numbers + 2] = fmod(x[u->numbers] + x[u->numbers + 1], (double)u->levels[2]);
    }
}

static void make_fit_exact(ugly *u) {
    double w[1 + MOST_NUMBERS + MOST_IDS];
    for (size_t j = 0; j <= u->numbers + u->ids; j++)
        w[j] = one_in(3) ? 0 : (double)below(7) - 3;
    for (size_t i = 0; i < u->rows; i++) {
        u->exact.y[i] = u->intercept ? w[0] : 0;
        for (size_t j = 0; j < u->numbers + u->ids; j++)
            u->exact.y[i] += w[1 + j] * u->x[i][j];
    }
}

static void add_offsets(ugly *u) {
    static const double offsets[] = {0, 0, 0, 0, 1e9, 1e15};
    u->x_offset = u->intercept ? offsets[below(6)] : 0;
    u->y_offset = u->intercept ? offsets[below(6)] : 0;
    for (size_t j = 0; j < u->numbers; j++) {
        const double offset = j == 0 || one_in(2) ? u->x_offset : 0;
        for (size_t i = 0; i < u->rows; i++)
            u->x[i][j] += offset;
    }
    for (size_t i = 0; i < u->rows; i++)
        u->exact.y[i] += u->y_offset;
}

static void draw_weights(ugly *u) {
    u->first_present = u->rows;
    for (size_t i = u->rows; i-- > 0;) {
        const bool absent = u->weighted && one_in(5) && (i > 0 || u->present > 0);
        u->exact.weights[i] = absent ? 0 : u->weighted ? (double)(1 + below(4)) : 1;
        u->present += !absent;
        u->first_present = absent ? u->first_present : i;
    }
}

static void draw_points(ugly *u) {
    for (size_t p = 0; p < POINTS; p++) {
        size_t row = below(u->rows);
        row = u->exact.weights[row] > 0 ? row : u->first_present;
        double *x = memcpy(u->x[u->rows + p], u->x[row], sizeof *u->x);
        for (size_t k = 0, j = u->numbers; p > 0 && k < u->ids; k++, j++) {
            x[j] = one_in(2) ? x[j] : (double)below(u->levels[k]);
            bool seen = false;
            for (size_t i = 0; i < u->rows; i++)
                seen |= u->exact.weights[i] > 0 && u->x[i][j] == x[j];
            u->unseen[p] |= !seen;
        }
    }
}

static void solve_exactly(ugly *u) {
    for (size_t i = 0; i < u->rows + POINTS; i++) {
        size_t term = 1 + u->numbers;
        u->z[i][0] = u->intercept;
        memcpy(u->z[i] + 1, u->x[i], u->numbers * sizeof(double));
        for (size_t k = 0; k < u->ids; term += u->levels[k++])
            u->z[i][term + (size_t)u->x[i][u->numbers + k]] = 1;
        u->exact.terms = term;
    }
    u->exact.rows = u->rows;
    memcpy(u->exact.z, u->z, u->rows * sizeof *u->z);
    u->fit = exact_solve(&u->exact);
    for (size_t term = 0; term <= u->numbers; term++) {
        double c[EXACT_TERMS] = {0};
        c[term] = 1;
        u->terms[term] = exact_combination(c, u->hc0);
    }
    for (size_t p = 0; p < POINTS; p++)
        u->points[p] = exact_combination(u->z[u->rows + p], false);
    u->leverage = exact_combination(u->z[u->first_present], false).variance *
                  u->exact.weights[u->first_present];
}

static void draw_problem(uint64_t seed, ugly *u) {
    state = seed;
    *u = (ugly){.seed = seed, .rows = 3 + below(1 + below(EXACT_ROWS - 2))};
    u->numbers = 1 + below(MOST_NUMBERS);
    u->ids = one_in(3) ? 0 : 1 + below(MOST_IDS);
    u->intercept = u->ids > 0 || !one_in(4);
    u->weighted = one_in(3);
    u->hc0 = one_in(4);
    u->through_file = one_in(3);
    generated data = draw_data(u);
    for (size_t i = 0; i < u->rows; i++) {
        memcpy(u->x[i], data.x + i * data.cols, data.cols * sizeof(double));
        u->exact.y[i] = data.y[i];
    }
    generated_free(&data);
    add_dependence(u);
    if (one_in(4))
        make_fit_exact(u);
    add_offsets(u);
    draw_weights(u);
    draw_points(u);
    solve_exactly(u);
}

/* ---- The report ---- */

static const ugly *trying;
static char route[64];

static struct {
    char name[128], figures[256];
    size_t count, cells;
    uint64_t seed;
} kinds[MOST_KINDS];

static void record(const char *what, double actual, double expected, const char *message) {
    const ugly *u = trying;
    const size_t cells = u->rows * (1 + u->numbers + u->ids);
    char name[sizeof kinds->name];
    snprintf(name, sizeof name, "%s: %s%s", route, what, u->x_offset > 1e12 ? ", x near 1e15" : "");
    size_t k = 0;
    while (k + 1 < MOST_KINDS && kinds[k].count > 0 && strcmp(kinds[k].name, name) != 0)
        k++;
    if (kinds[k].count++ > 0 && kinds[k].cells <= cells)
        return;
    memcpy(kinds[k].name, name, sizeof name);
    snprintf(kinds[k].figures, sizeof kinds->figures, "%.17g, not %.17g %.150s", actual, expected,
             message);
    kinds[k].cells = cells;
    kinds[k].seed = u->seed;
}

static void print_column(const char *name, const double *values, size_t stride, size_t rows) {
    const double offset = fabs(*values) > 1e14 ? 1e15 : fabs(*values) > 1e8 ? 1e9 : 0;
    printf(offset > 0 ? " %s=%g+" : " %s=", name, offset);
    for (size_t i = 0; i < rows; i++)
        printf("%c%g", i ? ',' : '(', values[i * stride] - offset);
    printf(")");
}

static void print_kind(size_t k) {
    static ugly u;
    draw_problem(kinds[k].seed, &u);
    printf("%lu x %s: %s\n    seed %lu%s%s%s:", (unsigned long)kinds[k].count, kinds[k].name,
           kinds[k].figures, (unsigned long)u.seed, u.intercept ? "" : ", no intercept",
           u.hc0 ? ", HC0" : "", u.through_file ? ", saved" : "");
    for (size_t j = 0; j < u.numbers + u.ids; j++)
        print_column(j < u.numbers ? "x" : "id", &u.x[0][j], MOST_NUMBERS + MOST_IDS, u.rows);
    print_column("y", u.exact.y, 1, u.rows);
    if (u.weighted)
        print_column("weights", u.exact.weights, 1, u.rows);
    printf("\n");
}

static bool succeeds(const char *what, linreg_status status) {
    if (status != LINREG_OK)
        record(what, status, LINREG_OK, linreg_last_error());
    return status == LINREG_OK;
}

/* To 9 digits of the figure, or of `size` if that is larger. */
static bool agrees(const char *what, double actual, double expected, double size) {
    const bool same = isnan(expected)
                          ? isnan(actual)
                          : fabs(actual - expected) <= 1e-9 * fmax(fabs(expected), size);
    if (!same)
        record(what, actual, expected, "");
    return same;
}

/* ---- The judges ---- */

typedef enum {
    WRITTEN_OUT,
    SPARSE,
    FOUND_LEVELS,
    DESCRIBED_LEVELS,
    ABSORBED,
    FORM_COUNT
} form;

static const char *const form_names[] = {"written out", "sparse", "factor()", "described",
                                         "absorbed"};

/* What a model or a batch gives. */
typedef struct {
    double stats[5], terms[3][1 + EXACT_TERMS], predictions[POINTS];
    bool is_refined;
} answer;

static const linreg_stat stats[] = {LINREG_STAT_ROWS, LINREG_STAT_RANK, LINREG_STAT_DF_RESIDUAL,
                                    LINREG_STAT_RSS, LINREG_STAT_SIGMA};
static const linreg_term_stat term_stats[] = {LINREG_TERM_ESTIMATE, LINREG_TERM_STD_ERROR,
                                              LINREG_TERM_P_VALUE};

/* A model gives the shortest solution where the data leaves a coefficient open, and a batch NaN. */
static void judge_term(const ugly *u, size_t term, const answer *a, bool is_batch, bool hc0) {
    const exact_estimate *exact = &u->terms[term];
    const double estimate = a->terms[0][term], error = a->terms[1][term], p = a->terms[2][term];
    const double freedom = (double)(u->present - u->fit.rank), size = term ? 1 : 1 + u->x_offset;
    if (!exact->estimable) {
        agrees("an open coefficient is NaN", isnan(estimate), is_batch, 0);
        agrees("an open coefficient's error", error, NAN, 0);
        return;
    }
    const double variance = hc0 ? exact->hc0_variance : exact->variance * u->fit.rss / freedom;
    if (!agrees(term ? "slope" : "intercept", estimate, exact->value, size))
        return;
    /* Where the rows that decide a term fit exactly, HC0 has nothing to go on; and an intercept's
     * error that is lost in the rounding of the slopes' is not known. Either may be NaN. */
    if (hc0 && isnan(error) && variance <= 1e-26 * exact->variance * u->fit.rss)
        return;
    if (!agrees(hc0 ? "HC0 error" : "error", error, freedom > 0 ? sqrt(variance) : NAN, size))
        return;
    /* Without refinement, the rounding of the slopes hides an intercept that is far from the data.
     */
    const bool is_tiny = !a->is_refined && term == 0 && u->fit.rss == 0 &&
                         fabs(exact->value) < 1e-12 * u->x_offset * (1 + u->y_offset);
    if (freedom > 0 && variance == 0 && exact->value == 0)
        agrees("p of a true 0 with no error", p, NAN, 0);
    else if (freedom > 0 && !is_tiny && (variance > 0 || u->fit.rss == 0))
        agrees("p is NaN", isnan(p), false, 0);
}

/* Where only numbers or written-out indicators leave a point open, it has the shortest solution's
 prediction. */
static void judge(const ugly *u, form posed, const answer *a, bool is_batch, bool hc0) {
    const double freedom = (double)(u->present - u->fit.rank);
    if (!agrees("rows", a->stats[0], (double)u->present, 0) ||
        !agrees("rank", a->stats[1], (double)u->fit.rank, 0) ||
        !agrees("degrees of freedom", a->stats[2], freedom, 0) ||
        !agrees("RSS", a->stats[3], u->fit.rss, 1e-9) ||
        !agrees("sigma", a->stats[4], freedom > 0 ? sqrt(u->fit.rss / freedom) : NAN, 1e-3))
        return;
    for (size_t term = 0; term <= u->numbers; term++)
        if (term > 0 || (u->ids == 0 && u->terms[0].estimable))
            judge_term(u, term, a, is_batch, hc0);
    for (size_t p = 0; p < POINTS; p++)
        if (u->points[p].estimable)
            agrees("prediction", a->predictions[p] - u->y_offset, u->points[p].value - u->y_offset,
                   10 + 0x1p-49 * 1e9 * u->y_offset);
        else if (posed == ABSORBED || (posed >= FOUND_LEVELS && u->unseen[p]))
            agrees("an open prediction", a->predictions[p], NAN, 0);
}

/* ---- The routes ---- */

/* The data's rows, and then the points. */
static linreg_matrix view_of(const ugly *u, form posed, size_t first, size_t rows) {
    const size_t cols = u->exact.terms - 1;
    if (posed >= FOUND_LEVELS)
        return linreg_strided(u->x[first], rows, u->numbers + u->ids, MOST_NUMBERS + MOST_IDS, 1);
    if (posed == WRITTEN_OUT)
        return linreg_strided(u->z[first] + 1, rows, cols, EXACT_TERMS, 1);
    static double values[EXACT_ROWS * EXACT_TERMS];
    static int32_t starts[EXACT_ROWS + 1], places[EXACT_ROWS * EXACT_TERMS];
    size_t count = 0;
    for (size_t i = 0; i < rows; starts[++i] = (int32_t)count)
        for (size_t j = 0; j < cols; j++)
            if (u->z[first + i][1 + j] != 0) {
                values[count] = u->z[first + i][1 + j];
                places[count++] = (int32_t)j;
            }
    return linreg_csr(values, starts, places, count, rows, cols);
}

static linreg_matrix weights_of(const ugly *u, size_t first, size_t rows) {
    return u->weighted ? linreg_vector(u->exact.weights + first, rows) : linreg_none();
}

/* A level that the fit never saw predicts NaN where missing cells are skipped. */
static linreg_options *options_of(const ugly *u, form posed, bool hc0) {
    static const char *const names[] = {"x0", "x1", "x2", "x3", "x4", "x5"};
    static const char *const levels[] = {"a", "b", "c", "d", "e"};
    linreg_options *options;
    char formula[128] = "x0";
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_intercept(options, u->intercept));
    assert_ok(linreg_options_set_skip_missing(options, posed == FOUND_LEVELS || posed == ABSORBED));
    if (hc0)
        assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC0));
    for (size_t j = 0, length = 2; j < u->numbers + u->ids; j++) {
        const bool is_id = j >= u->numbers;
        if (posed == DESCRIBED_LEVELS)
            assert_ok(is_id ? linreg_options_add_category(options, names[j], levels,
                                                          u->levels[j - u->numbers])
                            : linreg_options_add_numeric(options, names[j], 1));
        if (j > 0)
            length += (size_t)snprintf(formula + length, sizeof formula - length, " %c %s%s%s",
                                       posed == ABSORBED && j == u->numbers ? '|' : '+',
                                       is_id && posed == FOUND_LEVELS ? "factor(" : "", names[j],
                                       is_id && posed == FOUND_LEVELS ? ")" : "");
    }
    if (posed == FOUND_LEVELS || posed == ABSORBED)
        assert_ok(linreg_options_set_formula(options, formula));
    return options;
}

/* It frees the model. */
static void judge_model(const ugly *u, form posed, linreg_model *model, bool hc0) {
    if (u->through_file) {
        const saved file = saved_model(model);
        linreg_model_free(model);
        const linreg_status status = linreg_model_from_bytes(file.bytes, file.length, &model);
        free(file.bytes);
        if (!succeeds("loading", status))
            return;
    }
    answer a = {.is_refined = strncmp(route, "stream", 6) != 0};
    bool given = succeeds("predicting", linreg_predict(model, view_of(u, posed, u->rows, POINTS),
                                                       a.predictions, POINTS));
    for (size_t k = 0; k < sizeof stats / sizeof *stats; k++)
        given &= succeeds("a statistic", linreg_model_stat(model, 0, stats[k], &a.stats[k]));
    for (size_t k = 0; k < sizeof term_stats / sizeof *term_stats; k++)
        given &= succeeds("a term's figure", linreg_model_term_stats(model, 0, term_stats[k],
                                                                     a.terms[k], 1 + EXACT_TERMS));
    if (given)
        judge(u, posed, &a, false, hc0);
    double leverages[EXACT_ROWS];
    if (given && a.stats[1] == (double)u->fit.rank &&
        succeeds("leverages", linreg_model_row_stats(
                                  model, 0, LINREG_ROW_LEVERAGE, view_of(u, posed, 0, u->rows),
                                  linreg_vector(u->exact.y, u->rows), weights_of(u, 0, u->rows),
                                  leverages, EXACT_ROWS)))
        agrees("leverage", leverages[u->first_present], u->leverage, 1);
    linreg_model_free(model);
}

static void try_single_fit(const ugly *u, form posed) {
    linreg_options *options = options_of(u, posed, u->hc0);
    linreg_model *model;
    if (succeeds("fitting", linreg_fit_weighted(view_of(u, posed, 0, u->rows),
                                                linreg_vector(u->exact.y, u->rows),
                                                weights_of(u, 0, u->rows), options, &model)))
        judge_model(u, posed, model, u->hc0);
    linreg_options_free(options);
}

/* Chunks of any size go to either of two streams, which are then merged. */
static void try_stream(const ugly *u, form posed) {
    linreg_options *options = options_of(u, posed, false);
    linreg_stream *streams[2];
    linreg_model *model;
    const size_t columns = posed == WRITTEN_OUT ? u->exact.terms - 1 : u->numbers + u->ids;
    for (size_t k = 0; k < 2; k++)
        assert_ok(linreg_stream_new(columns, 1, options, &streams[k]));
    for (size_t first = 0, rows; first < u->rows; first += rows) {
        rows = 1 + below(u->rows - first);
        succeeds("adding", linreg_stream_add(streams[below(2)], view_of(u, posed, first, rows),
                                             linreg_vector(u->exact.y + first, rows),
                                             weights_of(u, first, rows)));
    }
    if (succeeds("merging", linreg_stream_merge(streams[0], streams[1])) &&
        succeeds("fitting", linreg_stream_fit(streams[0], &model)))
        judge_model(u, posed, model, false);
    linreg_stream_free(streams[0]);
    linreg_stream_free(streams[1]);
    linreg_options_free(options);
}

/* The problem is the last of the batch's fits: a group alone, or the last of growing windows. */
static void try_batch(const ugly *u, form posed) {
    const double zero = 0, last = (double)below(2);
    const size_t fit = (size_t)last, starts[] = {0, 0}, ends[] = {u->rows / 2, u->rows};
    linreg_options *options = options_of(u, posed, u->hc0);
    const linreg_matrix x = view_of(u, posed, 0, u->rows), y = linreg_vector(u->exact.y, u->rows);
    const linreg_matrix weights = weights_of(u, 0, u->rows);
    linreg_batch *batch;
    const linreg_status status =
        fit ? linreg_fit_windows(x, y, weights, starts, ends, 2, options, &batch)
            : linreg_fit_groups(x, y, weights, linreg_strided(&zero, u->rows, 1, 0, 0), 1, options,
                                &batch);
    linreg_options_free(options);
    if (!succeeds("fitting", status))
        return;
    answer a = {.is_refined = true};
    double out[2 * (1 + EXACT_TERMS)] = {0};
    const size_t terms = linreg_batch_terms(batch);
    bool given =
        succeeds("predicting", linreg_batch_predict(batch, view_of(u, posed, u->rows, POINTS),
                                                    linreg_strided(&last, POINTS, 1, 0, 0),
                                                    a.predictions, POINTS));
    for (size_t k = 0; k < sizeof stats / sizeof *stats; k++) {
        given &= succeeds("a statistic", linreg_batch_stats(batch, 0, stats[k], out, 2));
        a.stats[k] = out[fit];
    }
    for (size_t k = 0; k < sizeof term_stats / sizeof *term_stats; k++) {
        given &= succeeds("a term's figure",
                          linreg_batch_term_stats(batch, 0, term_stats[k], out, 2 * terms));
        memcpy(a.terms[k], out + fit * terms, terms * sizeof *out);
    }
    if (given)
        judge(u, posed, &a, true, u->hc0);
    linreg_batch_free(batch);
}

static void try_route(const char *name, void (*call)(const ugly *, form), form posed) {
    snprintf(route, sizeof route, "%s, %s", name, form_names[posed]);
    call(trying, posed);
}

static uint64_t from_environment(const char *name, uint64_t usual) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

static void every_route_agrees_with_exact_arithmetic(void **unused) {
    (void)unused;
    static ugly u;
    const uint64_t first = from_environment("LINREG_SEED", 0);
    const uint64_t count = PROBLEMS * from_environment("LINREG_TRIALS", 1);
    trying = &u;
    for (uint64_t seed = first; seed < first + count; seed++) {
        draw_problem(seed, &u);
        const size_t forms = u.ids > 0 ? FORM_COUNT : FOUND_LEVELS;
        for (size_t posed = 0; posed < forms; posed++)
            try_route("single", try_single_fit, (form)posed);
        try_route("stream", try_stream, u.ids > 0 && one_in(2) ? DESCRIBED_LEVELS : WRITTEN_OUT);
        try_route("batch", try_batch, (form)below(forms));
    }
    for (size_t k = 0; k < MOST_KINDS && kinds[k].count > 0; k++)
        print_kind(k);
    assert_int_equal(kinds[0].count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_route_agrees_with_exact_arithmetic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
