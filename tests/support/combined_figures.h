/* Holds the figures of a model or a batch to those of the problem written out plainly. The table
   of abilities says which of them are given. */
#ifndef TESTS_COMBINED_FIGURES_H
#define TESTS_COMBINED_FIGURES_H

#include "combined_optimal.h"

#include <math.h>

/* What a call gave. */
typedef struct {
    linreg_status status;
    double values[ROWS * MOST_TERMS];
} answer;

#define ASK(result, call, ...)                                                                     \
    ((result).status = call(__VA_ARGS__, (result).values, (size_t)ROWS * MOST_TERMS))

/* Fits the problem written out, and holds that fit to the mathematics. */
static linreg_model *fit_plainly(const posed *p, const written_out *all, double alpha) {
    written_out present;
    const posed plain = pose_plainly(p, all, alpha, &present);
    linreg_model *model;
    assert_ok(linreg_fit_weighted(plain.x, plain.y, plain.weights, plain.options, &model));
    linreg_options_free(plain.options);
    assert_optimal(p, &present, model, alpha);
    return model;
}

static void assert_same(const posed *p, const char *what, double actual, double expected) {
    if (isnan(actual) && isnan(expected))
        return;
    if (actual != expected &&
        !(fabs(actual - expected) <= (iterates(p) ? 1e-6 : 1e-9) * (1 + fabs(expected))))
        fail_msg("the %s is %.17g, but %.17g written out", what, actual, expected);
}

/* Asks the model for a figure, by a call in which `m` is the model and `v` its views. If the table
   allows that, asks the plain model too, which must give it, and is true. */
#define COMPARED(figure, call, ...)                                                                \
    (m = model, v = p,                                                                             \
     is_given(v->abilities | (figure), ASK(actual, call, m, __VA_ARGS__)) &&                       \
         (m = plain, v = plainly, assert_ok(ASK(expected, call, m, __VA_ARGS__)), true))

/* Absorbed effects take the intercept's place. */
static void assert_same_terms(const posed *p, const char *what, const double *actual,
                              const double *expected) {
    for (size_t term = absorbs(p); term <= p->features; term++)
        assert_same(p, what, actual[term], expected[term]);
}

/* The plain problem has only the rows that are present. */
static void assert_same_rows(const posed *p, const written_out *all, const char *what, size_t width,
                             const answer *actual, const answer *expected) {
    for (size_t cell = 0, next = 0; cell < ROWS * width; cell++)
        if (all->weights[cell / width] > 0) {
            assert_true(isfinite(actual->values[cell]));
            assert_same(p, what, actual->values[cell], expected->values[next++]);
        }
}

/* The overall F of absorbed effects leaves them out, unlike that of their indicators. */
static void assert_same_stats(const posed *p, const linreg_model *model,
                              const linreg_model *plain) {
    static const linreg_stat stats[] = {
        LINREG_STAT_ROWS,        LINREG_STAT_RSS,   LINREG_STAT_R2,         LINREG_STAT_RANK,
        LINREG_STAT_ADJUSTED_R2, LINREG_STAT_SIGMA, LINREG_STAT_DF_TESTS,   LINREG_STAT_DF_RESIDUAL,
        LINREG_STAT_AIC,         LINREG_STAT_BIC,   LINREG_STAT_CHI_SQUARE, LINREG_STAT_F};
    for (size_t k = 0; k < sizeof stats / sizeof *stats - absorbs(p); k++) {
        double actual, expected;
        const linreg_status status = linreg_model_stat(model, p->targets - 1, stats[k], &actual);
        if (stats[k] == LINREG_STAT_CHI_SQUARE && !has(p, KNOWN_VARIANCES)) {
            assert_fails(status, LINREG_ERROR_UNSUPPORTED, "");
        } else if (is_given(p->abilities | ability_of_stat(stats[k]), status)) {
            assert_ok(linreg_model_stat(plain, p->targets - 1, stats[k], &expected));
            assert_same(p, "statistic", actual, expected);
        }
    }
}

static linreg_status test_contrast(const linreg_model *model, size_t target, double *out,
                                   size_t length) {
    const double contrast[MOST_TERMS] = {0, 1, -3};
    linreg_test test = {0};
    const linreg_status status = linreg_model_test(
        model, target, linreg_row_major(contrast, 1, 1 + linreg_model_features(model)),
        linreg_none(), &test);
    out[0] = test.f;
    (void)length;
    return status;
}

static linreg_status test_variance(const linreg_model *model, size_t target, const posed *p,
                                   double *out, size_t length) {
    linreg_test test = {0};
    const linreg_status status = linreg_model_residual_test(
        model, target, LINREG_RESIDUALS_BREUSCH_PAGAN, 0, p->x, p->y, p->weights, &test);
    out[0] = test.f;
    (void)length;
    return status;
}

/* Unless attributes give it a square, the first part is one feature: its marginal F is t^2. */
static void assert_anova(const posed *p, const linreg_model *model, const linreg_model *plain) {
    linreg_test tests[MOST_TERMS], expected[MOST_TERMS];
    answer t;
    if (is_given(p->abilities | LR_WITH(MARGINAL_ANOVA),
                 linreg_model_anova(model, 0, LINREG_ANOVA_MARGINAL, tests, NULL, MOST_TERMS)) &&
        !has(p, ATTRIBUTES)) {
        assert_ok(ASK(t, linreg_model_term_stats, model, 0, LINREG_TERM_T_VALUE));
        assert_same(p, "marginal F", tests[0].f, t.values[1] * t.values[1]);
    }
    if (is_given(p->abilities | LR_WITH(SEQUENTIAL_ANOVA),
                 linreg_model_anova(model, 0, LINREG_ANOVA_SEQUENTIAL, tests, NULL, MOST_TERMS)) &&
        !has(p, ATTRIBUTES) && !absorbs(p) && !has(p, DECAY)) {
        assert_ok(
            linreg_model_anova(plain, 0, LINREG_ANOVA_SEQUENTIAL, expected, NULL, MOST_TERMS));
        assert_same(p, "sequential F", tests[0].f, expected[0].f);
    }
    /* Models that may be compared are then found not to be nested. */
    const linreg_status status = linreg_model_compare(model, plain, 0, tests);
    if (lr_can_combine(p->abilities | LR_WITH(COMPARISON)))
        assert_fails(status, LINREG_ERROR_ARGUMENT, "rank");
    else
        is_given(p->abilities | LR_WITH(COMPARISON), status);
}

static void assert_same_inference(const posed *p, const linreg_model *model, const posed *plainly,
                                  const linreg_model *plain) {
    const linreg_model *m;
    const posed *v;
    answer actual, expected;
    for (int stat = LINREG_TERM_STD_ERROR; stat <= LINREG_TERM_SD; stat++)
        if (COMPARED(ability_of_term_stat(stat), linreg_model_term_stats, p->targets - 1,
                     (linreg_term_stat)stat) &&
            (stat <= LINREG_TERM_P_VALUE || !absorbs(p)))
            assert_same_terms(p, "term's figure", actual.values, expected.values);
    if (COMPARED(LR_WITH(ERRORS), test_contrast, p->targets - 1))
        assert_same(p, "test", actual.values[0], expected.values[0]);
    assert_same_stats(p, model, plain);
}

static void assert_same_outputs(const posed *p, const written_out *all, const linreg_model *model,
                                const posed *plainly, const linreg_model *plain) {
    const size_t target = p->targets - 1;
    const linreg_model *m;
    const posed *v;
    answer actual, expected, lower;
    assert_true(COMPARED(0, linreg_predict, v->x));
    assert_same_rows(p, all, "prediction", p->targets, &actual, &expected);
    for (int stat = LINREG_ROW_RESIDUAL; stat <= LINREG_ROW_COOKS_DISTANCE; stat++)
        if (COMPARED(stat == LINREG_ROW_RESIDUAL ? 0 : LR_WITH(DIAGNOSTICS), linreg_model_row_stats,
                     target, (linreg_row_stat)stat, v->x, v->y, v->weights))
            assert_same_rows(p, all, "row's figure", 1, &actual, &expected);
    if (COMPARED(LR_WITH(DIAGNOSTICS), linreg_model_robust_std_errors, target, LINREG_ROBUST_HC3,
                 v->x, v->y, v->weights))
        assert_same_terms(p, "HC3 error", actual.values, expected.values);
    if (COMPARED(LR_WITH(RESIDUAL_TESTS), test_variance, target, v))
        assert_same(p, "Breusch-Pagan test", actual.values[0], expected.values[0]);
    for (int kind = LINREG_INTERVAL_CONFIDENCE; kind <= LINREG_INTERVAL_PREDICTION; kind++) {
        const lr_abilities figure =
            (kind == LINREG_INTERVAL_PREDICTION ? LR_WITH(PREDICTION_INTERVALS) : LR_WITH(ERRORS)) |
            (absorbs(p) ? LR_WITH(ABSORBED_INTERVALS) : 0);
        if (absorbs(p) && has(p, FILES) &&
            lr_can_combine(p->abilities | figure)) /* a stated limit */
            assert_fails(ASK(actual, linreg_predict_intervals, model, (linreg_interval)kind, 0.9,
                             p->x, linreg_none(), lower.values),
                         LINREG_ERROR_LIMIT, "no file holds");
        else if (COMPARED(figure, linreg_predict_intervals, (linreg_interval)kind, 0.9, v->x,
                          linreg_none(), lower.values) &&
                 !has(p, DECAY))
            assert_same_rows(p, all, "interval", p->targets, &actual, &expected);
    }
    if (!(p->uses & FROM_TO(HUBER, BISQUARE)))
        assert_fails(ASK(actual, linreg_model_loss_weights, model, p->x, p->y, p->weights),
                     LINREG_ERROR_UNSUPPORTED, "weigh the rows");
    else if (COMPARED(0, linreg_model_loss_weights, v->x, v->y, v->weights))
        assert_same_rows(p, all, "loss's weight", p->targets, &actual, &expected);
}

/* What the first half of the rows decays by. */
static const double decay = 0.3;

/* Inference is that of n = (sum d)^2 / sum d^2 rows, whose decays d are scaled to add up to n. */
static void assert_decayed_errors(const posed *p, const written_out *all, const linreg_model *model,
                                  const linreg_model *plain) {
    double rows = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < ROWS; i++)
        if (all->weights[i] > 0) {
            const double d = i < ROWS / 2 ? decay : 1;
            rows++;
            sum += d;
            squares += d * d;
        }
    const double n = sum * sum / squares, rank = (double)linreg_model_rank(plain);
    answer actual, expected;
    if (!is_given(p->abilities | LR_WITH(ERRORS),
                  ASK(actual, linreg_model_term_stats, model, 0, LINREG_TERM_STD_ERROR)))
        return;
    assert_ok(ASK(expected, linreg_model_term_stats, plain, 0, LINREG_TERM_STD_ERROR));
    for (size_t term = 0; term <= p->features; term++)
        expected.values[term] *=
            sqrt(has(p, KNOWN_VARIANCES) ? sum / n : (rows - rank) / (n - rank));
    assert_same_terms(p, "error after decay", actual.values, expected.values);
}

static void assert_same_model(const posed *p, const written_out *all, const linreg_model *model) {
    written_out present;
    const posed plainly = pose_plainly(p, all, posed_alpha(p), &present);
    linreg_model *plain = fit_plainly(p, all, posed_alpha(p));
    assert_int_equal(linreg_model_features(model), p->features);
    assert_int_equal(linreg_model_skipped_rows(model), ROWS - present.rows);
    for (size_t target = 0; target < p->targets; target++) {
        answer actual, expected;
        assert_ok(ASK(actual, linreg_model_term_stats, model, target, LINREG_TERM_ESTIMATE));
        assert_ok(ASK(expected, linreg_model_term_stats, plain, target, LINREG_TERM_ESTIMATE));
        assert_same_terms(p, "estimate", actual.values, expected.values);
    }
    if (has(p, DECAY))
        assert_decayed_errors(p, all, model, plain);
    else
        assert_same_inference(p, model, &plainly, plain);
    assert_anova(p, model, plain);
    assert_same_outputs(p, all, model, &plainly, plain);
    linreg_options_free(plainly.options);
    linreg_model_free(plain);
}

/* A batch of least squares keeps its overall figures under any covariance. */
static void assert_same_batch_stats(const posed *p, const written_out *part,
                                    const linreg_batch *batch, size_t fit) {
    posed kept = *p;
    kept.uses &= ~ONLY(NO_COVARIANCE);
    kept.abilities = abilities_of(kept.uses);
    linreg_model *plain = fit_plainly(&kept, part, posed_alpha(p));
    for (int k = LINREG_STAT_ROWS; k <= LINREG_STAT_DF_RESIDUAL + 1; k++) {
        const linreg_stat stat = k > LINREG_STAT_DF_RESIDUAL ? LINREG_STAT_RANK : (linreg_stat)k;
        answer actual;
        double expected;
        const lr_abilities figure = ability_of_stat(stat);
        const bool is_kept =
            lr_can_combine(kept.abilities | figure) && !(p->uses & FROM_TO(HUBER, QUANTILE));
        if (is_given((is_kept ? kept.abilities : p->abilities) | figure,
                     ASK(actual, linreg_batch_stats, batch, p->targets - 1, stat))) {
            assert_ok(linreg_model_stat(plain, p->targets - 1, stat, &expected));
            assert_same(p, "statistic", actual.values[fit], expected);
        }
    }
    linreg_model_free(plain);
}

/* `part` has weight only in the rows of that fit. Each target has its own missing rows, and those
 * of `part` are the last one's. */
static void assert_same_fit(const posed *p, const written_out *part, const linreg_batch *batch,
                            size_t fit) {
    linreg_model *plain = fit_plainly(p, part, posed_alpha(p));
    const size_t target = p->targets - 1;
    answer actual, expected;
    for (int stat = LINREG_TERM_ESTIMATE; stat <= LINREG_TERM_P_VALUE; stat++)
        if (is_given(p->abilities | ability_of_term_stat(stat),
                     ASK(actual, linreg_batch_term_stats, batch, target, (linreg_term_stat)stat))) {
            assert_ok(
                ASK(expected, linreg_model_term_stats, plain, target, (linreg_term_stat)stat));
            assert_same_terms(p, "term's figure", actual.values + fit * (1 + p->features),
                              expected.values);
        }
    assert_same_batch_stats(p, part, batch, fit);
    const double number = (double)fit;
    assert_ok(
        ASK(actual, linreg_batch_predict, batch, p->x, linreg_strided(&number, ROWS, 1, 0, 0)));
    assert_ok(ASK(expected, linreg_predict, plain, written_x(part)));
    for (size_t cell = target; cell < ROWS * p->targets; cell += p->targets)
        if (part->weights[cell / p->targets] > 0)
            assert_same(p, "prediction", actual.values[cell], expected.values[cell]);
    linreg_model_free(plain);
}

#endif
