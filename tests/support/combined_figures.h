/* Holds the figures of a model or a batch to those of the problem written out plainly. */
#ifndef TESTS_COMBINED_FIGURES_H
#define TESTS_COMBINED_FIGURES_H

#include "combined.h"

#include <math.h>

/* What a call gave. */
typedef struct {
    linreg_status status;
    double values[ROWS * MOST_TARGETS];
} answer;

#define ASK(result, call, ...)                                                                     \
    ((result).status = call(__VA_ARGS__, (result).values, (size_t)ROWS * MOST_TARGETS))

static void assert_same(const posed *p, const char *what, double actual, double expected) {
    const bool iterates = has(p, LASSO) || has(p, DESCENT) || has(p, HUBER) || has(p, BISQUARE);
    if (actual != expected && !(isnan(actual) && isnan(expected)) &&
        !(fabs(actual - expected) <= (iterates ? 1e-6 : 1e-9) * (1 + fabs(expected))))
        fail_msg("the %s is %.17g, but %.17g written out", what, actual, expected);
}

/* Whether there are values to compare. If the plain model refuses a figure, so must the other. */
static bool both_give(const char *what, linreg_status actual, linreg_status expected) {
    if (actual != expected || (actual != LINREG_OK && actual != LINREG_ERROR_UNSUPPORTED))
        fail_msg("the %s has status %d, and %d written out: %s", what, (int)actual, (int)expected,
                 linreg_last_error());
    return actual == LINREG_OK;
}

/* Absorbed effects take the intercept's place. */
static void assert_same_terms(const posed *p, const char *what, const answer *actual, size_t first,
                              const answer *expected) {
    if (both_give(what, actual->status, expected->status))
        for (size_t term = has(p, ABSORBED); term <= p->features; term++)
            assert_same(p, what, actual->values[first + term], expected->values[term]);
}

/* The plain problem has only the rows that are present. */
static void assert_same_rows(const posed *p, const written_out *all, const char *what, size_t width,
                             const answer *actual, const answer *expected) {
    if (both_give(what, actual->status, expected->status))
        for (size_t cell = 0, next = 0; cell < ROWS * width; cell++)
            if (all->weights[cell / width] > 0)
                assert_same(p, what, actual->values[cell], expected->values[next++]);
}

static void assert_same_stats(const posed *p, const linreg_model *model,
                              const linreg_model *plain) {
    static const linreg_stat stats[] = {
        LINREG_STAT_ROWS,        LINREG_STAT_RSS,   LINREG_STAT_R2,         LINREG_STAT_RANK,
        LINREG_STAT_ADJUSTED_R2, LINREG_STAT_SIGMA, LINREG_STAT_DF_TESTS,   LINREG_STAT_DF_RESIDUAL,
        LINREG_STAT_AIC,         LINREG_STAT_BIC,   LINREG_STAT_CHI_SQUARE, LINREG_STAT_F};
    for (size_t k = 0; k < sizeof stats / sizeof *stats - has(p, ABSORBED); k++) {
        double actual, expected;
        if (both_give("statistic", linreg_model_stat(model, p->targets - 1, stats[k], &actual),
                      linreg_model_stat(plain, p->targets - 1, stats[k], &expected)))
            assert_same(p, "statistic", actual, expected);
    }
}

static void assert_same_inference(const posed *p, const linreg_model *model,
                                  const linreg_model *plain) {
    const size_t target = p->targets - 1;
    answer actual, expected;
    const int last = has(p, ABSORBED) ? LINREG_TERM_P_VALUE : LINREG_TERM_SD;
    for (int stat = LINREG_TERM_STD_ERROR; stat <= last; stat++) {
        ASK(actual, linreg_model_term_stats, model, target, (linreg_term_stat)stat);
        ASK(expected, linreg_model_term_stats, plain, target, (linreg_term_stat)stat);
        assert_same_terms(p, "term's figure", &actual, 0, &expected);
    }
    const double contrast[MOST_TERMS] = {0, 1, -3};
    const linreg_model *const both[] = {model, plain};
    linreg_status statuses[2];
    linreg_test tests[2];
    for (size_t k = 0; k < 2; k++)
        statuses[k] = linreg_model_test(
            both[k], target, linreg_row_major(contrast, 1, 1 + linreg_model_features(both[k])),
            linreg_none(), &tests[k]);
    if (both_give("test", statuses[0], statuses[1]))
        assert_same(p, "test", tests[0].f, tests[1].f);
    assert_same_stats(p, model, plain);
}

static void ask_leverages(const posed *p, const linreg_model *model, answer answers[3]) {
    const size_t target = p->targets - 1;
    answer lower;
    ASK(answers[0], linreg_model_row_stats, model, target, LINREG_ROW_COOKS_DISTANCE, p->x, p->y,
        p->weights);
    ASK(answers[1], linreg_model_robust_std_errors, model, target, LINREG_ROBUST_HC3, p->x, p->y,
        p->weights);
    ASK(answers[2], linreg_predict_intervals, model, LINREG_INTERVAL_CONFIDENCE, 0.9, p->x,
        linreg_none(), lower.values);
}

static void assert_same_outputs(const posed *p, const written_out *all, const linreg_model *model,
                                const posed *plainly, const linreg_model *plain) {
    answer actual[3], expected[3];
    ASK(actual[0], linreg_predict, model, p->x);
    ASK(expected[0], linreg_predict, plain, plainly->x);
    assert_same_rows(p, all, "prediction", p->targets, actual, expected);
    ASK(actual[0], linreg_model_row_stats, model, 0, LINREG_ROW_RESIDUAL, p->x, p->y, p->weights);
    ASK(expected[0], linreg_model_row_stats, plain, 0, LINREG_ROW_RESIDUAL, plainly->x, plainly->y,
        plainly->weights);
    assert_same_rows(p, all, "residual", 1, actual, expected);
    ASK(actual[0], linreg_model_loss_weights, model, p->x, p->y, p->weights);
    ASK(expected[0], linreg_model_loss_weights, plain, plainly->x, plainly->y, plainly->weights);
    assert_same_rows(p, all, "loss's weight", p->targets, actual, expected);

    ask_leverages(p, model, actual);
    ask_leverages(plainly, plain, expected);
    for (size_t k = 0; k < 3 && (has(p, ABSORBED) || has(p, DECAY)); k++)
        expected[k].status = LINREG_ERROR_UNSUPPORTED;
    assert_same_rows(p, all, "Cook's distance", 1, &actual[0], &expected[0]);
    assert_same_terms(p, "HC3 error", &actual[1], 0, &expected[1]);
    if (!has(p, DECAY))
        assert_same_rows(p, all, "interval", p->targets, &actual[2], &expected[2]);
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
    answer actual, expected = {0};
    ASK(actual, linreg_model_term_stats, model, 0, LINREG_TERM_STD_ERROR);
    ASK(expected, linreg_model_term_stats, plain, 0, LINREG_TERM_STD_ERROR);
    for (size_t term = 0; term <= p->features; term++)
        expected.values[term] *=
            sqrt(has(p, KNOWN_VARIANCES) ? sum / n : (rows - rank) / (n - rank));
    assert_same_terms(p, "error after decay", &actual, 0, &expected);
}

static void assert_same_model(const posed *p, const written_out *all, const linreg_model *model) {
    written_out room;
    const posed plainly = pose_plainly(p, all, posed_alpha(p), &room);
    linreg_model *plain;
    assert_ok(linreg_fit_weighted(plainly.x, plainly.y, plainly.weights, plainly.options, &plain));
    assert_int_equal(linreg_model_features(model), p->features);
    uint64_t missing = 0;
    for (size_t i = 0; i < ROWS; i++)
        missing += all->weights[i] == 0;
    assert_int_equal(linreg_model_skipped_rows(model), missing);
    for (size_t target = 0; target < p->targets; target++) {
        answer actual, expected;
        ASK(actual, linreg_model_term_stats, model, target, LINREG_TERM_ESTIMATE);
        ASK(expected, linreg_model_term_stats, plain, target, LINREG_TERM_ESTIMATE);
        assert_same_terms(p, "estimate", &actual, 0, &expected);
    }
    if (has(p, DECAY))
        assert_decayed_errors(p, all, model, plain);
    else
        assert_same_inference(p, model, plain);
    assert_same_outputs(p, all, model, &plainly, plain);
    linreg_options_free(plainly.options);
    linreg_model_free(plain);
}

/* `part` has weight only in the rows of that fit. */
static void assert_same_fit(const posed *p, const written_out *part, const linreg_batch *batch,
                            size_t fit) {
    linreg_model *plain = fit_plainly(p, part, posed_alpha(p));
    const size_t target = p->targets - 1;
    answer actual, expected;
    for (int stat = LINREG_TERM_ESTIMATE; stat <= LINREG_TERM_P_VALUE; stat++) {
        ASK(actual, linreg_batch_term_stats, batch, target, (linreg_term_stat)stat);
        ASK(expected, linreg_model_term_stats, plain, target, (linreg_term_stat)stat);
        assert_same_terms(p, "term's figure", &actual, fit * (1 + p->features), &expected);
    }
    const int last = has(p, NO_COVARIANCE) ? LINREG_STAT_R2 : LINREG_STAT_DF_RESIDUAL;
    for (int stat = LINREG_STAT_ROWS; stat <= last; stat++)
        if (both_give("statistic",
                      ASK(actual, linreg_batch_stats, batch, target, (linreg_stat)stat),
                      linreg_model_stat(plain, target, (linreg_stat)stat, expected.values)))
            assert_same(p, "statistic", actual.values[fit], expected.values[0]);
    const double number = (double)fit;
    assert_ok(
        ASK(actual, linreg_batch_predict, batch, p->x, linreg_strided(&number, ROWS, 1, 0, 0)));
    assert_ok(ASK(expected, linreg_predict, plain, linreg_row_major(part->x, ROWS, part->columns)));
    for (size_t cell = 0; cell < ROWS * p->targets; cell++)
        if (part->weights[cell / p->targets] > 0)
            assert_same(p, "prediction", actual.values[cell], expected.values[cell]);
    linreg_model_free(plain);
}

#endif
