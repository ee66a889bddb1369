/* The effects of the absorbed terms on every column z solve D^T W D a = D^T W z, for the indicators
   D.

   1. One pass reads the levels and measures the columns.
   2. Another adds up each column by level, and those sums give the effects in plain double. An
   error in them lies in the span of D, at right angles to the within rows, so only its square
   reaches the coefficients.
   3. That serves while every column keeps a thousandth of its length, once the effects and the
      columns before it are taken out. Otherwise refinement takes the effects out of the rows, adds
      up what is left by level in double-double, and solves again for a correction. */
#include "effects/within.h"

#include "effects/rank.h"
#include "step/solve.h"

enum {

    MOST_ROUNDS = 16,
    FEW_CELLS = 1 << 14,       /* so few that refinement costs nothing */
    MOST_JUDGED = 96,          /* columns; past this, refinement costs less than their products */
    CLEARED_AT_ONCE = 1 << 22, /* cells: touching fresh memory can take seconds a gigabyte */
    /* Between these numbers of rows, a second thread pays and nobody waits long for a report. */
    FEWEST_SHARED_ROWS = 1 << 15,
    MOST_SHARED_ROWS = 1 << 22
};

/* Refinement needs less of each solution than the first does. It ends where the error is far below
   that of a double, however much of a column is explained. */
static const double later_tolerance = 0x1p-38, refined_error = 0x1p-76;

static lr_row_levels levels_from(const lr_panel *panel, size_t first) {
    return (lr_row_levels){panel->nodes, panel->count, first, panel->rows, panel->values};
}

/* Takes the effects from column `own` on out of some columns of a block. */
static void take_from_columns(const lr_within *within, size_t own, lr_row_levels levels,
                              lr_mat high, lr_mat low) {
    const lr_by_level effects = {within->effects.values + own, within->effects.stride};
    lr_level_kernels()->take_rows(effects, within->effects_low ? within->effects_low + own : NULL,
                                  levels, (lr_dd_mat){high, low}, low);
    for (size_t j = 0; j < high.cols; j++) {
        if (within->explained[own + j])
            lr_mat_clear(lr_cols(high, j, 1));
        if (within->explained[own + j] && low.values)
            lr_mat_clear(lr_cols(low, j, 1));
    }
}

static bool take_out(const lr_stage *stage, const lr_dataset *data, lr_block *block) {
    const lr_within *within = stage->within;
    const size_t features = within->moments.features,
                 skipped = data->first_target - stage->first_target;
    if (!data->stage_rows) { /* a narrowed dataset skips some targets */
        const size_t cuts[] = {0, skipped > 0 ? features : 0, block->values.cols};
        for (size_t k = 0; k < 2; k++)
            take_from_columns(
                within, cuts[k] + k * skipped, levels_from(&within->panel, block->first),
                lr_cols(block->values, cuts[k], cuts[k + 1] - cuts[k]),
                block->low.values ? lr_cols(block->low, cuts[k], cuts[k + 1] - cuts[k])
                                  : block->low);
        return true;
    }
    /* Chosen rows go one at a time, each as the first of a padded block of its own. */
    double high[LR_PAD * LR_PAD] = {0}, low[LR_PAD * LR_PAD] = {0};
    for (size_t col = 0, cols; col < block->values.cols; col += cols) {
        cols = lr_min(LR_PAD, (col < features ? features : block->values.cols) - col);
        for (size_t i = 0; i < block->count; i++) {
            for (size_t j = 0; j < cols; j++) {
                high[j * LR_PAD] = lr_col(block->values, col + j)[i];
                low[j * LR_PAD] = block->low.values ? lr_col(block->low, col + j)[i] : 0;
            }
            take_from_columns(within, col < features ? col : col + skipped,
                              levels_from(&within->panel, data->stage_rows[block->first + i]),
                              lr_mat_of(high, LR_PAD, cols), lr_mat_of(low, LR_PAD, cols));
            for (size_t j = 0; j < cols; j++) {
                lr_col(block->values, col + j)[i] = high[j * LR_PAD];
                if (block->low.values)
                    lr_col(block->low, col + j)[i] = low[j * LR_PAD];
            }
        }
    }
    return true;
}

double lr_within_length(const lr_within *within, size_t j) {
    const lr_column *column = &within->moments.columns[j];
    const double offset = column->mean.hi - within->stage.frame.shifts[j];
    return hypot(column->norm, sqrt(within->moments.weight) * offset);
}

static bool read_panel(const lr_stage *stage, const lr_dataset *data, lr_block *block) {
    return lr_panel_read(&stage->within->panel, data, block);
}

/* The first pass reads the levels while it has the rows in the cache for their moments. */
static linreg_status survey(lr_arena *arena, lr_within *within, lr_gram *gram) {
    lr_dataset data = within->data;
    const size_t count = lr_list_absorbed(&data.design, NULL);
    lr_absorbed_term *terms = lr_take(arena, count, sizeof *terms);
    LR_TRY(arena->status);
    lr_list_absorbed(&data.design, terms);
    LR_TRY(lr_number_nodes(arena, terms, count, &within->panel));
    LR_TRY(lr_panel_reserve(arena, data.rows, lr_is_weighted(&data), &within->panel));
    data.stage = &(lr_stage){.apply = read_panel, .within = within};
    LR_TRY(lr_measure(arena, &data, within->projection.run, &within->moments, gram));
    within->moments.stage = NULL;
    return lr_centre_slopes(arena, &within->panel);
}

/* Adds up the rows by level, into one table on one thread: a copy for each would cost more. With
   low parts for the sums, they are exact. With `run` NULL it can't fail. */
static linreg_status add_up(const lr_within *within, const lr_dataset *data, const lr_frame *frame,
                            lr_block *block, const lr_run *run, lr_by_level sums,
                            double *sums_low) {
    for (size_t first = 0, blocks = 1; first < data->rows; first += block->count, blocks++) {
        const size_t later = lr_min(first + 2 * block->capacity, data->rows);
        const lr_row_levels levels = levels_from(&within->panel, first);
        lr_ahead ahead[LR_AHEAD_LINKS];
        lr_block_ahead(data, later, lr_min(block->capacity, data->rows - later), ahead);
        (void)lr_block_read(block, data, frame, first, lr_min(block->capacity, data->rows - first));
        const double *weights = within->projection.panel->row_weights;
        weights = weights ? weights + first : NULL;
        for (size_t j = 0; sums_low && weights && j < block->values.cols; j++) {
            double *high = lr_col(block->values, j), *low = lr_col(block->low, j);
            lr_precise_kernels()->multiply(weights, NULL, high, low, 0, block->values.rows, high,
                                           low);
        }
        if (sums_low) {
            lr_level_kernels()->add_exactly((lr_dd_mat){block->values, block->low}, levels, sums,
                                            sums_low);
        } else {
            lr_block_round(block);
            lr_level_kernels()->add_rows(block->values, weights, levels, sums, ahead);
        }
        if (blocks % 64 == 0)
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, first, data->rows));
    }
    return LINREG_OK;
}

/* Two jobs that don't need each other: the graph, and the sums by level. */
typedef struct {
    lr_within *within;
    lr_block block;
} preparation;

static linreg_status prepare(preparation *job, size_t task, const lr_run *run) {
    lr_within *within = job->within;
    if (task == 0) {
        LR_TRY(lr_link_panel(&within->panel, run));
        return lr_tie_constants(&within->panel, run);
    }
    const size_t cells = (within->panel.spare + 2) * within->effects.stride;
    for (size_t done = 0; done < cells; done += CLEARED_AT_ONCE) {
        memset(within->effects.values + done, 0,
               lr_min(CLEARED_AT_ONCE, cells - done) * sizeof(double));
        LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, done, cells));
    }
    return add_up(within, &within->data, &within->stage.frame, &job->block, run, within->effects,
                  NULL);
}

static void prepare_quietly(void *job, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    (void)prepare(job, task, NULL);
}

static linreg_status prepare_both(lr_arena *arena, lr_within *within) {
    const size_t rows = within->data.rows;
    const lr_run *run = within->projection.run;
    preparation job = {.within = within};
    LR_TRY(lr_block_init(arena, &within->data, lr_block_rows(&within->data), &job.block));
    if (run->threads > 1 && rows >= FEWEST_SHARED_ROWS &&
        rows <= MOST_SHARED_ROWS / lr_divide_up(within->effects.stride * within->panel.count, 16))
        return lr_parallel(&(lr_loop){2, 2, prepare_quietly, NULL, &job, LINREG_STAGE_REDUCE}, run);
    LR_TRY(prepare(&job, 0, run));
    return prepare(&job, 1, run);
}

/* Whether the first effects serve. The within rows' Gram matrix is that of the columns less that of
   their fitted values, and the pivots of its Cholesky factor are what each column keeps. If no
   feature loses much to the others, rounding the within rows to doubles costs no digit either.
   `fitted` has the fitted values' products, and is spoilt. */
static bool keeps_enough(lr_within *within, lr_mat gram, lr_mat fitted) {
    const lr_moments *moments = &within->moments;
    const double *shifts = within->stage.frame.shifts;
    for (size_t j = 0; j < gram.cols; j++) {
        const double length = lr_within_length(within, j);
        double *r = lr_col(fitted, j), left = length * length - r[j];
        const double within_squares = left;
        for (size_t i = 0; i < lr_min(j, gram.rows); i++) {
            const double means = (moments->columns[i].mean.hi - shifts[i]) *
                                 (moments->columns[j].mean.hi - shifts[j]);
            const double product = lr_col(gram, j)[i] + moments->weight * means - r[i];
            r[i] = (product - lr_kernels()->dot(lr_col(fitted, i), r, i)) / lr_col(fitted, i)[i];
            left -= r[i] * r[i];
        }
        if (!within->explained[j] && !(left > 0x1p-20 * length * length))
            return false;
        r[j] = within->explained[j] ? INFINITY : sqrt(left);
        within->stage.has_low |=
            j < gram.rows && !within->explained[j] && 16 * left < within_squares;
    }
    return true;
}

/* Corrects the effects by those of what they leave. `*size` gets the largest relative change. */
static linreg_status correct_effects(lr_arena *arena, lr_within *within, const lr_dataset *rows,
                                     const lr_frame *frame, lr_block *block, lr_by_level sums,
                                     double *size) {
    const size_t cells = (within->panel.spare + 1) * sums.stride;
    double *sums_low = sums.values + cells, *sizes = sums_low + cells;
    memset(sums.values, 0, 2 * cells * sizeof(double));
    LR_TRY(add_up(within, rows, frame, block, within->projection.run, sums, sums_low));
    LR_TRY(lr_project(arena, &within->projection, later_tolerance, sums, sizes, NULL));
    for (size_t cell = 0; cell < cells; cell++) {
        const lr_dd effect = {within->effects.values[cell], within->effects_low[cell]};
        const lr_dd sum = lr_dd_add(effect, lr_dd_of(sums.values[cell]));
        within->effects.values[cell] = sum.hi;
        within->effects_low[cell] = sum.lo;
    }
    *size = 0;
    for (size_t j = 0; j < block->values.cols; j++) {
        const double change = within->explained[j] ? 0 : sizes[j] / lr_within_length(within, j);
        *size = change <= *size ? *size : isnan(change) ? INFINITY : change;
    }
    return LINREG_OK;
}

/* Each round is taken to shrink the error as much as the last one did. */
static linreg_status refine_effects(lr_arena *arena, lr_within *within, const lr_dataset *rows) {
    const lr_projection *projection = &within->projection;
    const size_t stride = within->effects.stride, nodes = within->panel.spare + 2;
    const lr_by_level sums = {lr_take(arena, 2 * nodes, stride * sizeof(double)), stride};
    const lr_frame frame = lr_moments_frame(arena, &within->moments, false);
    lr_block block;
    within->stage.has_low = true;
    LR_TRY(lr_block_init(arena, rows, lr_block_rows(rows), &block));
    double last = 1, size = 1;
    for (int round = 0; round < MOST_ROUNDS && within->error > refined_error; round++) {
        LR_TRY(correct_effects(arena, within, rows, &frame, &block, sums, &size));
        const bool cut_short = !projection->reached && projection->steps >= projection->most_steps;
        const double shrinking = fmin(fmax(size / last, later_tolerance), 1);
        within->error = cut_short ? fmax(size, within->error) : size * shrinking;
        if (cut_short || (round > 0 && !(size < last)))
            break;
        last = size;
    }
    return LINREG_OK;
}

/* A feature of which no more than its own rounding is left is explained, and so is a target that
   has only the effects' error left. */
static linreg_status find_explained(lr_arena *arena, lr_within *within, const lr_dataset *rows) {
    const lr_mark mark = lr_arena_mark(arena);
    lr_moments left;
    LR_TRY(lr_measure(arena, rows, within->projection.run, &left, NULL));
    for (size_t j = 0; j < left.features + left.targets; j++) {
        const double length = lr_column_length(&left, j, false) / left.columns[j].scale *
                              within->moments.columns[j].scale;
        within->explained[j] |=
            length <=
            (j < left.features
                 ? lr_rank_noise(left.features,
                                 lr_staged_length(&within->moments, within->stage.sizes, j), length)
                 : 64 * refined_error * lr_within_length(within, j));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Makes the stage of a survey, with room for its effects. A table has one more row than nodes,
   since a narrowed dataset reads its vectors from the middle of a row. */
static linreg_status open_stage(lr_arena *arena, lr_within *within) {
    const lr_moments *moments = &within->moments;
    const size_t width = lr_dataset_width(&within->data),
                 stride = lr_round_up(width, lr_level_kernels()->lanes);
    const bool intercept = within->data.design.intercept;
    double *figures = lr_take_zeros(arena, 2 * width, sizeof(double));
    const lr_frame frame = lr_moments_frame(arena, moments, false);
    within->effects =
        (lr_by_level){lr_take(arena, within->panel.spare + 2, stride * sizeof(double)), stride};
    within->explained = lr_take(arena, width, sizeof(bool));
    LR_TRY(arena->status);
    within->stage = (lr_stage){take_out,
                               NULL,
                               frame,
                               within->data.first_target,
                               0,
                               true,
                               within->data.design.powers,
                               figures,
                               figures + width,
                               NULL,
                               within};
    for (size_t j = 0; j < width; j++) {
        const double unit = sqrt(moments->weight), scale = frame.scales[j];
        frame.shifts[j] = intercept ? lr_exact_shift(&moments->columns[j]) : 0;
        within->explained[j] = lr_column_length(moments, j, intercept) == 0;
        figures[j] =
            lr_column_length(moments, j, intercept && moments->columns[j].exact) / unit / scale;
        figures[width + j] = lr_column_length(moments, j, intercept) / unit / scale;
    }
    return LINREG_OK;
}

linreg_status lr_take_out_effects(lr_arena *arena, lr_training *training) {
    lr_dataset *data = &training->data;
    if (data->design.absorbed.count == 0 || data->stage)
        return LINREG_OK;
    const lr_controls *controls = &training->controls;
    const size_t width = lr_dataset_width(data),
                 stride = lr_round_up(width, lr_level_kernels()->lanes);
    const bool judged = width <= MOST_JUDGED && data->rows > FEW_CELLS / width;
    lr_within *within = lr_take(arena, 1, sizeof *within);
    const lr_mat fitted = judged ? lr_take_mat(arena, stride, stride) : (lr_mat){0};

    LR_TRY(arena->status);
    *within = (lr_within){.data = *data};
    const bool robust = lr_is_robust(&training->problem);
    /* The caller's limit on iterations is the solver's own, where that has any. */
    const bool limited = controls->iterations > 0 && controls->solver == LINREG_SOLVER_AUTO &&
                         !lr_has_l1(&training->problem.penalty) && !robust;
    lr_projection *projection = &within->projection;
    *projection = (lr_projection){&within->panel, &controls->run,
                                  .most_steps = limited ? controls->iterations : LR_MOST_STEPS};
    lr_gram gram;
    LR_TRY(survey(arena, within, judged ? &gram : NULL));
    LR_TRY(open_stage(arena, within));
    LR_TRY(prepare_both(arena, within));
    LR_TRY(lr_project_and_rank(arena, projection, &within->panel, within->effects, width,
                               fitted.values));
    data->stage = &within->stage;
    /* A poorly mixed panel, or a light row between heavy ones, magnifies the sums' rounding. */
    const bool plain = projection->reached && !projection->factor.pivots &&
                       within->panel.cells.block <= 2 &&
                       (within->panel.count == 1 || within->panel.weight_spread < 0x1p12);
    within->error = plain ? LR_FIRST_TOLERANCE : 1;
    if (robust)
        within->kept = lr_take_zeros(arena, within->panel.spare, data->targets * sizeof(lr_dd));
    if (!plain || !judged || robust || !keeps_enough(within, gram.products, fitted)) {
        within->effects_low =
            lr_take_zeros(arena, within->panel.spare + 2, stride * sizeof(double));
        LR_TRY(arena->status);
        LR_TRY(refine_effects(arena, within, data));
        LR_TRY(find_explained(arena, within, data));
    }
    double *errors = lr_take(arena, width, sizeof *errors);
    LR_TRY(arena->status);
    for (size_t j = 0; j < width; j++)
        errors[j] = 8 * fmax(fmin(within->error, refined_error), 0x1p-100) *
                    lr_within_length(within, j) / sqrt(within->moments.weight) /
                    within->stage.frame.scales[j];
    within->stage.errors = errors;
    return LINREG_OK;
}

void lr_combine_effects(const lr_within *within, const double *coefficients, size_t features,
                        size_t target, lr_dd *out) {
    const size_t y = within->moments.features + target, stride = within->effects.stride;
    const double *scales = within->stage.frame.scales;
    const bool has_y = target != LINREG_NOWHERE;
    lr_dd *w = out + within->panel.spare;
    for (size_t j = 0; j < features; j++)
        w[j] = lr_dd_of(lr_unscale(coefficients[j], has_y ? scales[y] : 1, scales[j]));
    for (size_t node = 0; node < within->panel.spare; node++) {
        const double *high = within->effects.values + node * stride;
        out[node] = lr_dd_of(has_y ? high[y] : 0);
        if (!within->effects_low) {
            for (size_t j = 0; j < features; j++)
                out[node].hi -= w[j].hi * high[j];
            continue;
        }
        const double *low = within->effects_low + node * stride;
        out[node].lo = has_y ? low[y] : 0;
        for (size_t j = 0; j < features; j++)
            out[node] = lr_dd_subtract(out[node], lr_dd_multiply(w[j], (lr_dd){high[j], low[j]}));
    }
}

linreg_status lr_reweight_effects(lr_arena *arena, lr_within *within, const double *weights) {
    const lr_mark mark = lr_arena_mark(arena);
    lr_panel panel;
    LR_TRY(lr_panel_for_weights(arena, &within->panel, &panel));
    double most = 0;
    for (size_t i = 0; i < panel.rows; i++)
        most = panel.nodes[0][i] == panel.spare ? most : fmax(most, weights[i]);
    const double scale = lr_unit_scale(most);
    for (size_t i = 0; i < panel.rows; i++)
        panel.row_weights[i] =
            panel.nodes[0][i] == panel.spare ? 0 : fmax(weights[i] * scale, 0x1p-100);
    lr_within other = *within;
    other.projection = (lr_projection){&panel, within->projection.run, .most_steps = LR_MOST_STEPS};
    other.error = 1;
    lr_dataset rows = within->data;
    rows.stage = &within->stage;
    LR_TRY(lr_link_panel(&panel, other.projection.run));
    LR_TRY(refine_effects(arena, &other, &rows));
    within->error = fmax(within->error, other.error);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_keep_effects(lr_arena *arena, lr_within *within, size_t target,
                              const double *coefficients, double intercept) {
    const lr_panel *panel = &within->panel;
    const size_t features = within->moments.features;
    const lr_mark mark = lr_arena_mark(arena);
    lr_dd *effects = lr_take(arena, panel->spare + features, sizeof *effects);
    LR_TRY(arena->status);
    lr_combine_effects(within, coefficients, features, target, effects);
    const lr_dd constant = lr_dd_of(intercept * within->stage.frame.scales[features + target]);
    for (size_t level = 0; panel->constants > 0 && level < panel->terms[panel->order[0]].levels;
         level++) {
        lr_dd *effect = &effects[panel->firsts[panel->order[0]] + level];
        *effect = lr_dd_add(*effect, constant);
    }
    memcpy(within->kept + target * panel->spare, effects, panel->spare * sizeof *effects);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
