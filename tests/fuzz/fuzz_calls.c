/* Fuzzes the public calls with odd shapes, strides, indices, numbers and options. Any call may be
   refused, but only with a message, and what succeeds must keep the headers' promises. */
#include "../support/arrow_stream.h"
#include "model_checks.h"

/* No bad cell got through, and the same values in plain arrays give the same bits. */
static void check_against_plain_views(const problem *p, const linreg_model *model) {
    for (size_t i = 0; model && !p->leaves_cells && i < p->rows; i++) {
        const double weight = p->weighted ? p->weights.cells[i] : 1;
        require(weight >= 0 && isfinite(weight));
        require(weight == 0 || all_finite(p->x.cells + i * p->cols, p->cols));
        require(weight == 0 || all_finite(p->y.cells + i * p->targets, p->targets));
    }
    linreg_model *again;
    const linreg_matrix x =
        p->x.sparse ? p->x.view : linreg_row_major(p->x.cells, p->rows, p->cols);
    const linreg_matrix y = linreg_row_major(p->y.cells, p->rows, p->targets);
    const linreg_matrix w = p->weighted ? linreg_vector(p->weights.cells, p->rows) : linreg_none();
    require(made(linreg_fit_weighted(x, y, w, p->options, &again), &again) == (model != NULL));
    for (size_t t = 0; model && t < p->targets; t++)
        require(same(linreg_model_coefficients(model, t), linreg_model_coefficients(again, t),
                     linreg_model_features(model)));
    linreg_model_free(again);
}

/* The manual promises nothing for weights that span more than 1e300. */
static bool weights_are_in_range(const problem *p) {
    double least = INFINITY, most = 0;
    for (size_t i = 0; p->weighted && i < p->rows; i++) {
        least = p->weights.cells[i] > 0 ? fmin(least, p->weights.cells[i]) : least;
        most = fmax(most, p->weights.cells[i]);
    }
    return most / least < 1e300;
}

static void check_training_data_is_known(const problem *p, const linreg_model *model) {
    double *out = array(p->rows, sizeof *out);
    require(linreg_model_row_stats(model, 0, LINREG_ROW_LEVERAGE, p->x.view, p->y.view,
                                   p->weights.view, out, p->rows) != LINREG_ERROR_SHAPE);
}

static void try_fit(const problem *p) {
    linreg_model *model = (linreg_model *)&input;
    made(linreg_fit_weighted(p->x.view, p->y.view, p->weights.view, p->options, &model), &model);
    if (p->plain)
        check_against_plain_views(p, model);
    if (!model)
        return;
    if (p->plain && weights_are_in_range(p))
        check_training_data_is_known(p, model);
    check_model(p, model);
}

static void try_known_coefficients(const problem *p) {
    const odd_view given = make_view(p->cols + choose(4), p->targets, 0);
    const linreg_matrix intercepts = choose(2) ? make_view(p->targets, 1, 0).view : linreg_none();
    linreg_model *model = (linreg_model *)&input;
    if (!made(linreg_model_from_coefficients(given.view, intercepts, p->options, &model), &model))
        return;
    ok(linreg_options_set_start(p->options, model));
    check_model(p, model);
    try_fit(p);
}

static void check_validation(const linreg_validation *validation, const double *alphas,
                             size_t count) {
    const size_t folds = linreg_validation_folds(validation);
    const size_t best = linreg_validation_best(validation);
    const size_t simplest = linreg_validation_simplest(validation);
    require(folds > 1 && best < count && simplest < count && alphas[simplest] >= alphas[best]);
    require(isfinite(linreg_validation_scores(validation)[best]));
    for (size_t k = 0; k < count; k++)
        require(!(linreg_validation_errors(validation)[k] < 0));
    for (size_t k = 0; k < folds * count; k++)
        require(!isinf(linreg_validation_fold_scores(validation)[k]));
}

static void try_validation(const problem *p) {
    const linreg_matrix x = p->x.view, y = p->y.view, w = p->weights.view;
    const linreg_metric metric = (linreg_metric)choose(7);
    const size_t folds = (2 + choose(8)) % 8;
    double score, alphas[3] = {0}, scores[3];
    size_t best;
    if (ok(linreg_score(metric, y, x, w, &score)))
        require(isfinite(score));
    if (ok(linreg_cross_validate(metric, folds, x, y, w, p->options, &score)))
        require(!isinf(score)); /* NaN if a fold did not converge */
    if (ok(linreg_leave_one_out(metric, x, y, w, p->options, &score)))
        require(isfinite(score));
    if (ok(linreg_suggest_alphas(x, y, w, p->options, alphas, 3)))
        require(all_finite(alphas, 3) && alphas[0] > alphas[1] && alphas[2] > 0);
    alphas[1] = odd_number();
    if (ok(linreg_cross_validate_alphas(metric, folds, x, y, w, p->options, alphas, scores, 3,
                                        &best)))
        require(best < 3 && isfinite(scores[best]));
    linreg_validation *validation;
    if (ok(linreg_validate(metric, folds, x, y, w, p->options, alphas, 3, &validation)))
        check_validation(validation, alphas, 3);
    linreg_validation_free(validation);
}

static void *stream_bytes(const linreg_stream *stream, size_t *length) {
    require(!linreg_stream_to_bytes(stream, NULL, 0, length));
    void *bytes = array(*length, 1);
    return ok(linreg_stream_to_bytes(stream, bytes, *length, NULL)) ? bytes : NULL;
}

/* Adds other rows to a reloaded copy, and merges that in. */
static void merge_a_copy(const problem *p, linreg_stream *stream) {
    size_t length;
    const void *before = stream_bytes(stream, &length);
    linreg_stream *copy;
    if (!before)
        return;
    require(!linreg_stream_from_bytes(before, length, NULL, &copy));
    const linreg_matrix x = make_table(p->rows, p->cols).view;
    if (!ok(linreg_stream_add(stream, x, p->y.view, p->weights.view))) {
        const void *after = stream_bytes(stream, &length);
        require(after && memcmp(before, after, length) == 0);
    }
    ok(linreg_stream_merge(stream, copy));
    linreg_stream_free(copy);
}

static void try_stream(const problem *p) {
    linreg_stream *stream = (linreg_stream *)&input;
    const bool opened = ok(linreg_stream_new(p->cols % 256, p->targets, p->options, &stream));
    require(opened == (stream != NULL));
    if (!opened)
        return;
    ok(linreg_stream_add(stream, p->x.view, p->y.view, p->weights.view));
    for (size_t decays = choose(4); decays > 0; decays--) {
        ok(linreg_stream_decay(stream, odd_number()));
        if (choose(2))
            ok(linreg_stream_add(stream, p->x.view, p->y.view, p->weights.view));
    }
    if (choose(2))
        merge_a_copy(p, stream);
    size_t length;
    unsigned char *bytes = choose(4) == 1 && p->cols < MOST ? stream_bytes(stream, &length) : NULL;
    if (bytes)
        spoil_and_load(bytes, length);
    for (size_t passes = choose(3); passes > 0; passes--) {
        ok(linreg_stream_revisit(stream, p->x.view, p->y.view, p->weights.view));
        ok(linreg_stream_refine(stream, &(bool){false}));
    }
    linreg_model *model = (linreg_model *)&input;
    if (made(linreg_stream_fit(stream, &model), &model))
        check_model(p, model);
    linreg_stream_free(stream);
}

static void check_batch(const problem *p, const linreg_batch *batch, linreg_matrix fits) {
    const size_t count = linreg_batch_count(batch), cells = count * linreg_batch_terms(batch);
    const size_t target = choose(p->targets) + rarely();
    double *out = array(count, sizeof *out), *of_terms = array(cells, sizeof *of_terms);
    for (int stat = 0; stat <= LINREG_STAT_R2_WITHIN + 1; stat++)
        if (ok(linreg_batch_stats(batch, target, (linreg_stat)stat, out, count)))
            for (size_t k = 0; stat == LINREG_STAT_RSS && k < count; k++)
                require(!(out[k] < 0));
    for (int stat = 0; stat <= LINREG_TERM_VIF; stat++)
        if (ok(linreg_batch_term_stats(batch, target, (linreg_term_stat)stat, of_terms, cells)))
            for (size_t k = 0; k < cells; k++)
                require(stat == LINREG_TERM_ESTIMATE
                            ? !isinf(of_terms[k])
                            : stat != LINREG_TERM_P_VALUE || !(of_terms[k] < 0 || of_terms[k] > 1));
    require(linreg_batch_term_name(batch, linreg_batch_terms(batch) - 1));
    const size_t length = p->rows * p->targets;
    double *of_rows = array(length, sizeof *of_rows);
    ok(linreg_batch_predict(batch, p->x.view, fits, of_rows, length));
    ok(linreg_batch_residuals(batch, p->x.view, p->y.view, fits, of_rows, length));
    ok(linreg_batch_forecast(batch, p->x.view, of_rows, length));
    ok(linreg_batch_nonzero(batch, target, array(count, sizeof(size_t)), count));
    const char *name = linreg_batch_group_name(batch, choose(4));
    require(!name || strlen(name) < 1000);
    linreg_model *model = (linreg_model *)&input;
    if (made(linreg_batch_model(batch, choose(4), &model), &model))
        check_model(p, model);
}

static void try_batch(const problem *p) {
    const linreg_matrix x = p->x.view, y = p->y.view, w = p->weights.view;
    const size_t count = (6 + choose(11)) % 11, step = choose(4), width = choose(20);
    const linreg_matrix groups =
        choose(4) == 1 ? make_view(p->rows, 1, 0).view : typed_ids(odd_ids(p->rows), p->rows);
    size_t *starts = array(count, sizeof *starts), *ends = array(count, sizeof *ends);
    for (size_t k = 0; k < count; k++) {
        starts[k] = k * step < p->rows ? k * step : p->rows;
        ends[k] = starts[k] + width < p->rows ? starts[k] + width : p->rows;
    }
    if (count > 0 && rarely())
        ends[choose(count)] = choose(256) - 1;
    linreg_batch *batch = (linreg_batch *)&input;
    const size_t kind = choose(4);
    if (choose(4) == 1)
        ok(linreg_options_set_min_rows(p->options, choose(8) - 1));
    if (kind == 2 && choose(2))
        ok(linreg_options_set_half_life(p->options, odd_number()));
    const bool fitted =
        ok(kind == 0   ? linreg_fit_groups(x, y, w, groups, count, p->options, &batch)
           : kind == 1 ? linreg_fit_windows(x, y, w, starts, ends, count, p->options, &batch)
           : kind == 2 && p->rows <= 65
               ? linreg_fit_rolling(x, y, w, choose(2) ? (double)width : odd_number(), p->options,
                                    &batch)
               : linreg_fit_path(x, y, w, p->options, odd_list(count, 0.1), count, &batch));
    require(fitted == (batch != NULL));
    if (fitted)
        check_batch(p, batch, choose(4) == 1 ? linreg_none() : groups);
    linreg_batch_free(batch);
}

/* An Arrow stream that may fail, or give a batch that is damaged. */
static void try_table(const problem *p) {
    static producer source;
    const size_t batches = choose(40);
    struct ArrowArrayStream *stream = produce(&source, batches, rarely() ? (int)choose(20) : 0);
    struct ArrowArray *batch =
        &(choose(2) ? source.tables : source.columns)[choose(batches + 1)].array;
    int64_t *const fields[] = {&batch->length, &batch->offset, &batch->n_children,
                               &batch->n_buffers};
    if (choose(4) == 1)
        *fields[choose(COUNT(fields))] = -(int64_t)choose(2);
    linreg_table *table = (linreg_table *)&input;
    require(ok(linreg_table_read(stream, &table)) == (table != NULL));
    const linreg_matrix view = linreg_table_view(table);
    size_t rows, cols;
    if (ok(linreg_matrix_shape(view, &rows, &cols)))
        require(rows <= source.rows && cols <= 1);
    linreg_model *model;
    ok(linreg_fit(view, view, p->options, &model));
    linreg_model_free(model);
    linreg_table_free(table);
    require(source.live == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    static void (*const uses[])(const problem *) = {
        try_fit, try_stream, try_validation, try_known_coefficients, try_batch, try_fit, try_table};
    input.next = data;
    input.end = length > 0 ? data + length : data;
    const size_t use = choose(COUNT(uses));
    const problem p = make_problem();
    if (choose(8) == 1)
        ok(linreg_options_add_columns(p.options, p.x.view));
    if (choose(8) == 1)
        ok(linreg_evaluate("log(x0) + (x1 > 0) + lag(x0)", p.x.view, p.options,
                           array(p.rows, sizeof(double)), p.rows));
    uses[use](&p);
    linreg_options_free(p.options);
    free_arrays();
    return 0;
}
