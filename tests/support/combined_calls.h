/* The calls that take options. Each gives the library's status for a posed problem, and where that
   is LINREG_OK asserts that its figures are those of plain fits in memory. */
#ifndef TESTS_COMBINED_CALLS_H
#define TESTS_COMBINED_CALLS_H

#include "combined_figures.h"
#include "saved.h"

#include <stdlib.h>

static linreg_model *through_a_file(linreg_model *model) {
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    free(file.bytes);
    return model;
}

/* It frees the model. */
static void judge_model(const posed *p, const written_out *all, linreg_model *model) {
    model = has(p, FILES) ? through_a_file(model) : model;
    assert_same_model(p, all, model);
    linreg_model_free(model);
}

/* With a file, the model's own options make it again. They don't keep the solver. */
static linreg_status try_fit(const posed *p, written_out *all) {
    linreg_model *model;
    const linreg_status status = linreg_fit_weighted(p->x, p->y, p->weights, p->options, &model);
    if (status == LINREG_OK && has(p, FILES) && !(p->uses & FROM_TO(QR, DESCENT))) {
        linreg_options *options;
        model = through_a_file(model);
        assert_ok(linreg_model_options(model, &options));
        assert_ok(linreg_options_set_tolerance(options, 1e-13));
        assert_ok(linreg_options_set_max_iterations(
            options, p->uses & FROM_TO(HUBER, BISQUARE) ? 0 : 100000));
        linreg_model_free(model);
        assert_ok(linreg_fit_weighted(p->x, p->y, p->weights, options, &model));
        linreg_options_free(options);
    }
    if (status == LINREG_OK)
        judge_model(p, all, model);
    return status;
}

static void add_half(const posed *p, size_t half, linreg_stream *stream) {
    size_t rows[ROWS / 2];
    for (size_t i = 0; i < ROWS / 2; i++)
        rows[i] = half * ROWS / 2 + i;
    assert_ok(linreg_stream_add(stream, linreg_select_rows(p->x, rows, ROWS / 2),
                                linreg_select_rows(p->y, rows, ROWS / 2),
                                linreg_select_rows(p->weights, rows, ROWS / 2)));
}

/* One half, which may decay and pass through a file, and then a stream of the other half. */
static linreg_status try_stream(const posed *p, written_out *all) {
    linreg_stream *stream, *other;
    const linreg_status status = linreg_stream_new(p->columns, p->targets, p->options, &stream);
    if (status != LINREG_OK)
        return status;
    add_half(p, 0, stream);
    const double factor = has(p, DECAY) ? decay : 1;
    assert_ok(linreg_stream_decay(stream, factor));
    for (size_t i = 0; i < ROWS / 2; i++)
        all->weights[i] *= factor;
    if (has(p, FILES)) {
        const saved file = saved_stream(stream);
        linreg_stream_free(stream);
        assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &stream));
        free(file.bytes);
    }
    assert_ok(linreg_stream_new(p->columns, p->targets, p->options, &other));
    add_half(p, 1, other);
    assert_ok(linreg_stream_merge(stream, other));
    linreg_stream_free(other);
    for (int pass = 0; pass < 2; pass++) {
        linreg_model *model;
        if (pass > 0) {
            if (!is_given(p->abilities | LR_WITH(SECOND_PASS),
                          linreg_stream_revisit(stream, p->x, p->y, p->weights)))
                break;
            assert_ok(linreg_stream_refine(stream, &(bool){false}));
        }
        assert_ok(linreg_stream_fit(stream, &model));
        judge_model(p, all, model);
    }
    linreg_stream_free(stream);
    return LINREG_OK;
}

static linreg_status try_batch(const posed *p, written_out *all) {
    const size_t starts[] = {0, 25}, ends[] = {60, ROWS};
    double groups[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        groups[i] = (double)(i / 5 % 2);
    linreg_batch *batch;
    const linreg_status status =
        has(p, GROUPS)
            ? linreg_fit_groups(p->x, p->y, p->weights, linreg_vector(groups, ROWS), 2, p->options,
                                &batch)
            : linreg_fit_windows(p->x, p->y, p->weights, starts, ends, 2, p->options, &batch);
    for (size_t fit = 0; status == LINREG_OK && fit < 2; fit++) {
        written_out part = *all;
        for (size_t i = 0; i < ROWS; i++)
            part.weights[i] *=
                has(p, GROUPS) ? groups[i] == (double)fit : starts[fit] <= i && i < ends[fit];
        assert_same_fit(p, &part, batch, fit);
    }
    linreg_batch_free(batch);
    return status;
}

/* The last row's window, which in a panel has only its unit. Shorter ones aren't fitted. */
static linreg_status try_rolling(const posed *p, written_out *all) {
    const size_t span = ROWS - 6;
    size_t rows = 0;
    for (size_t i = 0; i < ROWS; i++) {
        all->weights[i] *= has_panel(p) ? i % 2 == 1 : i >= ROWS - span;
        rows += all->weights[i] > 0;
    }
    linreg_batch *batch;
    assert_ok(linreg_options_set_min_rows(p->options, rows));
    const linreg_status status =
        linreg_fit_rolling(p->x, p->y, p->weights, (double)span, p->options, &batch);
    if (status == LINREG_OK)
        assert_same_fit(p, all, batch, ROWS - 1);
    linreg_batch_free(batch);
    return status;
}

static linreg_status try_path(const posed *p, written_out *all) {
    const double alphas[] = {8 * posed_alpha(p), posed_alpha(p), 2 * posed_alpha(p)};
    linreg_batch *batch;
    linreg_model *model;
    const linreg_status status =
        linreg_fit_path(p->x, p->y, p->weights, p->options, alphas, 3, &batch);
    if (status != LINREG_OK)
        return status;
    assert_ok(linreg_batch_model(batch, 1, &model));
    linreg_batch_free(batch);
    judge_model(p, all, model);
    return LINREG_OK;
}

/* k folds take whole clusters or units, numbered as they first appear. */
static void deal_folds(const posed *p, const written_out *all, size_t folds, size_t *fold_of_row) {
    size_t unit_of_row[ROWS] = {0}, fold_of_unit[ROWS], units = 0;
    const double *ids = all->x + all->column_of[has_clusters(p) ? REGION : UNIT];
    const bool clustered = (has_clusters(p) || has_panel(p)) && !has(p, LEAVE_ONE_OUT);
    for (size_t i = 0; i < ROWS; i++) {
        size_t first = clustered ? 0 : i;
        while (first < i &&
               (all->weights[first] == 0 || ids[first * all->columns] != ids[i * all->columns]))
            first++;
        if (!clustered || all->weights[i] > 0)
            unit_of_row[i] = first < i ? unit_of_row[first] : units++;
    }
    assert_ok(linreg_assign_folds(0, folds, fold_of_unit, units));
    for (size_t i = 0; i < ROWS; i++)
        fold_of_row[i] = fold_of_unit[unit_of_row[i]];
}

static double validate_plainly(const posed *p, const written_out *all, size_t folds, double alpha) {
    size_t fold_of_row[ROWS];
    double held_out[ROWS * MOST_TARGETS], predicted[ROWS * MOST_TARGETS], score;
    deal_folds(p, all, folds, fold_of_row);
    for (size_t fold = 0; fold < folds; fold++) {
        written_out rest = *all;
        for (size_t i = 0; i < ROWS; i++)
            rest.weights[i] *= fold_of_row[i] != fold;
        linreg_model *model = fit_plainly(p, &rest, alpha);
        assert_ok(linreg_predict(model, written_x(all), predicted, ROWS * p->targets));
        linreg_model_free(model);
        for (size_t cell = 0; cell < ROWS * p->targets; cell++)
            if (fold_of_row[cell / p->targets] == fold)
                held_out[cell] = predicted[cell];
    }
    assert_ok(linreg_score(LINREG_METRIC_MSE, linreg_row_major(all->y, ROWS, p->targets),
                           linreg_row_major(held_out, ROWS, p->targets),
                           linreg_vector(all->weights, ROWS), &score));
    return score;
}

/* Leave-one-out keeps the penalty of all the rows. */
static void find_spreads(const posed *p, const written_out *all, double *spreads) {
    for (size_t j = 0; j < p->features; j++) {
        real weight = 0, sum = 0, squares = 0;
        for (size_t i = 0; i < ROWS; i++) {
            const real x = all->x[i * all->columns + j];
            weight += all->weights[i];
            sum += has(p, NO_INTERCEPT) ? 0 : all->weights[i] * x;
            squares += all->weights[i] * x * x;
        }
        spreads[j] = (double)sqrtl((squares - sum * sum / weight) / weight);
    }
}

static linreg_status try_validation(const posed *p, written_out *all) {
    const linreg_metric mse = LINREG_METRIC_MSE;
    const size_t folds = has(p, LEAVE_ONE_OUT) ? ROWS
                         : has_panel(p)        ? 2
                                               : 4,
                 count = has(p, FOLDS_OF_ALPHAS) ? 2 : 1;
    const double alphas[] = {posed_alpha(p), 4 * posed_alpha(p)};
    double scores[2];
    const linreg_status status =
        has(p, FOLDS_OF_ALPHAS)
            ? linreg_cross_validate_alphas(mse, folds, p->x, p->y, p->weights, p->options, alphas,
                                           scores, count, NULL)
        : has(p, FOLDS)
            ? linreg_cross_validate(mse, folds, p->x, p->y, p->weights, p->options, scores)
            : linreg_leave_one_out(mse, p->x, p->y, p->weights, p->options, scores);
    double spreads[MOST_TERMS];
    posed refitted = *p;
    find_spreads(p, all, spreads);
    refitted.spreads = has(p, LEAVE_ONE_OUT) && has(p, STANDARDIZED_RIDGE) ? spreads : NULL;
    for (size_t k = 0; status == LINREG_OK && k < count; k++)
        assert_same(p, "score", scores[k], validate_plainly(&refitted, all, folds, alphas[k]));
    return status;
}

static bool keeps_a_feature(const posed *p, const written_out *all, double alpha) {
    posed unsolved = *p; /* the suggestion ignores the solver */
    unsolved.uses &= ~FROM_TO(QR, DESCENT);
    linreg_model *model = fit_plainly(&unsolved, all, alpha);
    bool keeps = false;
    for (size_t k = 0; k < p->features * p->targets; k++)
        if (!has(p, PENALTY_FACTORS) || posed_penalty_factors[k % p->features % 3] > 0)
            keeps |= linreg_model_coefficients(model, k / p->features)[k % p->features] != 0;
    linreg_model_free(model);
    return keeps;
}

static linreg_status try_alphas(const posed *p, written_out *all) {
    double alphas[2], expected[2];
    const linreg_status status =
        linreg_suggest_alphas(p->x, p->y, p->weights, p->options, alphas, 2);
    if (status != LINREG_OK)
        return status;
    written_out present;
    const posed plain = pose_plainly(p, all, 1, &present);
    assert_ok(linreg_suggest_alphas(plain.x, plain.y, plain.weights, plain.options, expected, 2));
    linreg_options_free(plain.options);
    for (size_t k = 0; k < 2; k++)
        assert_same(p, "log of alpha", log(alphas[k]), log(expected[k]));
    if (posed_l1_ratio(p) > 0 && !(p->uses & FROM_TO(BOUNDS, EQUALITY))) {
        assert_false(keeps_a_feature(p, all, 1.001 * alphas[0]));
        assert_true(keeps_a_feature(p, all, 0.999 * alphas[0]));
    }
    return LINREG_OK;
}

/* Every coefficient is 1, so a prediction is the sum of the features. */
static linreg_status try_known_coefficients(const posed *p, written_out *all) {
    const double one = 1;
    const linreg_matrix intercepts =
        has(p, NO_INTERCEPT) ? linreg_none() : linreg_strided(&one, p->targets, 1, 0, 0);
    linreg_model *model;
    const linreg_status status = linreg_model_from_coefficients(
        linreg_strided(&one, p->features, p->targets, 0, 0), intercepts, p->options, &model);
    if (status != LINREG_OK)
        return status;
    model = has(p, FILES) ? through_a_file(model) : model;
    double predicted[ROWS * MOST_TARGETS];
    assert_ok(linreg_predict(model, p->x, predicted, ROWS * p->targets));
    for (size_t i = 0; i < ROWS; i++) {
        double sum = !has(p, NO_INTERCEPT);
        for (size_t j = 0; j < p->features; j++)
            sum += all->x[i * all->columns + j];
        if (all->weights[i] > 0)
            assert_same(p, "prediction", predicted[i * p->targets], sum);
    }
    for (int stat = LINREG_STAT_ROWS; stat <= LINREG_STAT_BIC; stat++)
        assert_false(is_given(p->abilities | ability_of_stat((linreg_stat)stat),
                              linreg_model_stat(model, 0, (linreg_stat)stat, predicted)));
    assert_fails(
        linreg_model_loss_weights(model, p->x, p->y, p->weights, predicted, ROWS * p->targets),
        LINREG_ERROR_UNSUPPORTED, "");
    linreg_model_free(model);
    return LINREG_OK;
}

static linreg_status try_call(const posed *p) {
    written_out all = write_out(p);
    return p->uses & FROM_TO(STREAM, DECAY)          ? try_stream(p, &all)
           : p->uses & FROM_TO(GROUPS, WINDOWS)      ? try_batch(p, &all)
           : p->uses & FROM_TO(FOLDS, LEAVE_ONE_OUT) ? try_validation(p, &all)
           : has(p, ROLLING)                         ? try_rolling(p, &all)
           : has(p, PATH)                            ? try_path(p, &all)
           : has(p, ALPHAS)                          ? try_alphas(p, &all)
           : has(p, KNOWN_COEFFICIENTS)              ? try_known_coefficients(p, &all)
                                                     : try_fit(p, &all);
}

#endif
