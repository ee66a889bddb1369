/* The effects on a column z solve D^T W D a = D^T W z, where D holds the absorbed terms.

   1. One pass reads the levels and measures the columns.
   2. Another adds up each column by level, and those sums give the effects in plain double. Their
      error lies in the span of D, at right angles to the within rows, so only its square reaches
      the coefficients.
   3. That serves while every column keeps a thousandth of its length, once the effects and the
      columns before it are taken out. Otherwise refinement takes the effects out of the rows, adds
      up what is left by level in double-double, and solves again for a correction. */
#include "effects/within.h"

#include "step/solve.h"

enum {
    MOST_ROUNDS = 16,
    FEW_CELLS = 1 << 14, /* so few that refinement costs nothing */
    MOST_JUDGED = 96,    /* columns; past this, refinement costs less than their products */
    FEWEST_SHARED_ROWS = 1 << 16, /* for a second thread to pay */
    MOST_SHARED_COST = 1 << 27,   /* which takes under half a second, since it can't be cancelled */
    CLEARED_AT_ONCE = 1 << 22     /* cells: touching fresh memory can take seconds a gigabyte */
};

/* Refinement needs less of each solution than the first does. It ends where the error is far below
   that of a double, however much of a column is explained. */
static const double later_tolerance = 0x1p-38, refined_error = 0x1p-76;

static lr_dd effect_of(const lr_within *within, size_t node, size_t j) {
    const size_t cell = node * within->effects.stride + j;
    return (lr_dd){within->effects.values[cell],
                   within->effects_low ? within->effects_low[cell] : 0};
}

/* The rows of a selection lie anywhere in the graph, so they go one at a time. */
static void take_from_selection(const lr_within *within, size_t own, const size_t *rows,
                                size_t count, double *high, double *low) {
    const lr_graph *graph = &within->graph;
    for (size_t i = 0; i < count; i++) {
        lr_dd rest = {high[i], low ? low[i] : 0};
        for (size_t k = 0; k < graph->count; k++)
            rest = lr_dd_subtract(
                rest, lr_dd_multiply(effect_of(within, graph->rows.lists[k][rows[i]], own),
                                     lr_dd_of(lr_row_value(graph, k, rows[i]))));
        high[i] = rest.hi;
        if (low)
            low[i] = rest.lo;
    }
}

/* Takes the effects of the columns from `own` out of a block's columns from `first` up to `end`. */
static void take_from_columns(const lr_within *within, const lr_dataset *data,
                              const lr_block *block, size_t own, size_t first, size_t end) {
    const lr_mat high = lr_cols(block->values, first, end - first);
    const lr_mat low = block->low.values ? lr_cols(block->low, first, end - first) : block->low;
    lr_row_levels levels = within->graph.rows;
    levels.first = block->first;
    if (!data->stage_rows)
        lr_level_kernels()->take_rows(
            (lr_by_level){within->effects.values + own, within->effects.stride},
            within->effects_low ? within->effects_low + own : NULL, levels, (lr_dd_mat){high, low},
            low);
    for (size_t j = 0; j < high.cols; j++) {
        if (data->stage_rows)
            take_from_selection(within, own + j, data->stage_rows + block->first, block->count,
                                lr_col(high, j), low.values ? lr_col(low, j) : NULL);
        if (within->explained[own + j])
            lr_mat_clear(lr_cols(high, j, 1));
        if (within->explained[own + j] && low.values)
            lr_mat_clear(lr_cols(low, j, 1));
    }
}

/* A narrowed dataset skips some targets. */
bool lr_subtract_effects(const lr_stage *stage, const lr_dataset *data, lr_block *block) {
    const size_t skipped = data->first_target - stage->first_target;
    const size_t gap = skipped > 0 ? data->design.features : 0;
    take_from_columns(stage->within, data, block, 0, 0, gap);
    take_from_columns(stage->within, data, block, gap + skipped, gap, block->values.cols);
    return true;
}

double lr_within_length(const lr_within *within, size_t j) {
    const lr_column *column = &within->moments.columns[j];
    const double offset = column->mean.hi - within->stage.frame.shifts[j];
    return hypot(column->norm, sqrt(within->moments.weight) * offset);
}

static bool read_graph(const lr_stage *stage, const lr_dataset *data, lr_block *block) {
    return lr_read_rows(&stage->within->graph, data, block->first, block->count);
}

/* The first pass reads the levels while it has the rows in the cache for their moments. */
static linreg_status survey(lr_arena *arena, lr_within *within, lr_gram *gram) {
    lr_dataset data = within->data;
    LR_TRY(lr_list_absorbed(arena, &data.design, &within->graph));
    LR_TRY(lr_reserve_rows(arena, data.rows, lr_is_weighted(&data), &within->graph));
    data.stage = &(lr_stage){.apply = read_graph, .within = within};
    LR_TRY(lr_measure(arena, &data, within->projection.run, &within->moments, gram));
    within->moments.stage = NULL;
    return lr_centre_slopes(arena, &within->graph, true);
}

static size_t cost_of_row(const lr_graph *graph, const lr_dataset *data) {
    return 3 * lr_max(lr_dataset_width(data), 8) * graph->count + 24 * data->design.node_count;
}

/* Adds up the rows by level, into one table on one thread: a copy for each would cost more. With
   low parts for the sums, they are exact. `block` is scratch, and the arena is for progress. */
static linreg_status add_up(lr_arena *arena, const lr_graph *graph, const lr_dataset *data,
                            const lr_frame *frame, lr_block block, lr_by_level sums,
                            double *sums_low) {
    for (lr_row_levels levels = graph->rows; levels.first < data->rows;
         levels.first += block.count) {
        const size_t first = levels.first, later = lr_min(first + 2 * block.capacity, data->rows);
        const double *weights = graph->row_weights ? graph->row_weights + first : NULL;
        lr_ahead ahead[LR_AHEAD_LINKS];
        lr_block_ahead(data, later, lr_min(block.capacity, data->rows - later), ahead);
        (void)lr_block_read(&block, data, frame, first, lr_min(block.capacity, data->rows - first));
        for (size_t j = 0; sums_low && weights && j < block.values.cols; j++) {
            double *high = lr_col(block.values, j), *low = lr_col(block.low, j);
            lr_precise_kernels()->multiply(weights, NULL, high, low, 0, block.values.rows, high,
                                           low);
        }
        if (sums_low) {
            lr_level_kernels()->add_exactly((lr_dd_mat){block.values, block.low}, levels, sums,
                                            sums_low);
        } else {
            lr_block_round(&block);
            lr_level_kernels()->add_rows(block.values, weights, levels, sums, ahead);
        }
        LR_TRY(lr_progress_at(arena, (double)(block.count * cost_of_row(graph, data)), first,
                              data->rows));
    }
    return LINREG_OK;
}

/* Two tasks that don't need each other: the graph's cells, and the sums by level. */
typedef struct {
    lr_within *within;
    lr_block block;
    lr_arena *arena; /* NULL on two threads, where they can't be cancelled and so can't fail */
} preparation;

static void prepare(void *context, size_t task, size_t worker, size_t slot) {
    const preparation *job = context;
    const lr_within *within = job->within;
    LR_ARENA(silent);
    lr_arena *arena = job->arena ? job->arena : silent;
    (void)worker;
    (void)slot;
    (void)(task == 0 ? lr_link_graph(arena, &within->graph)
                     : add_up(arena, &within->graph, &within->data, &within->stage.frame,
                              job->block, within->effects, NULL));
}

static linreg_status prepare_both(lr_arena *arena, lr_within *within) {
    const lr_dataset *data = &within->data;
    const bool shared = within->projection.run->threads > 1 && data->rows >= FEWEST_SHARED_ROWS &&
                        data->rows <= MOST_SHARED_COST / cost_of_row(&within->graph, data);
    preparation job = {within, .arena = shared ? NULL : arena};
    LR_TRY(lr_reserve_cells(arena, &within->graph));
    LR_TRY(lr_block_init(arena, data, lr_block_rows(data), &job.block));
    (void)lr_parallel(&(lr_loop){2, shared ? 2 : 1, prepare, NULL, &job, LINREG_STAGE_REDUCE},
                      NULL);
    return arena->status;
}

/* A table of zeros. It has one more row than the nodes and the spare one, since a narrowed dataset
   reads its vectors from the middle of a row. */
static linreg_status take_table(lr_arena *arena, const lr_within *within, double **table) {
    const size_t cells = (within->graph.spare + 2) * within->effects.stride;
    *table = lr_take(arena, cells, sizeof(double));
    LR_TRY(arena->status);
    for (size_t done = 0; done < cells; done += CLEARED_AT_ONCE) {
        memset(*table + done, 0, lr_min(CLEARED_AT_ONCE, cells - done) * sizeof(double));
        LR_TRY(lr_progress_at(arena, 3 * (double)lr_min(CLEARED_AT_ONCE, cells), done, cells));
    }
    return LINREG_OK;
}

/* Whether the first effects serve. The within rows' Gram matrix is that of the columns less that of
   their fitted values, and the pivots of its Cholesky factor are what each column keeps. If no
   feature loses much to the others, rounding the within rows to doubles costs no digit either.
   `fitted` has the fitted values' products, and is overwritten. */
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
static linreg_status correct_effects(lr_arena *arena, lr_within *within, lr_projection *projection,
                                     lr_by_level sums, double *size) {
    const size_t cells = (within->graph.spare + 1) * sums.stride;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_frame frame = lr_moments_frame(arena, &within->moments, false);
    lr_dataset rows = within->data;
    rows.stage = &within->stage;
    lr_block block;
    double *squares;
    memset(sums.values, 0, 2 * cells * sizeof(double));
    LR_TRY(lr_block_init(arena, &rows, lr_block_rows(&rows), &block));
    LR_TRY(add_up(arena, projection->graph, &rows, &frame, block, sums, sums.values + cells));
    lr_arena_rewind(arena, mark);
    LR_TRY(lr_project(arena, projection, later_tolerance, sums, &squares, NULL));
    for (size_t cell = 0; cell < cells; cell++) {
        const lr_dd sum = lr_dd_add(effect_of(within, 0, cell), lr_dd_of(sums.values[cell]));
        within->effects.values[cell] = sum.hi;
        within->effects_low[cell] = sum.lo;
    }
    *size = 0;
    for (size_t j = 0; j < lr_dataset_width(&rows); j++) {
        const double change =
            within->explained[j] ? 0 : sqrt(fabs(squares[j])) / lr_within_length(within, j);
        *size = change <= *size ? *size : isnan(change) ? INFINITY : change;
    }
    return LINREG_OK;
}

/* Refines the effects under a projection's weights, from an `*error` that it updates. Each round is
   taken to shrink the error as much as the last one did. */
static linreg_status refine_effects(lr_arena *arena, lr_within *within, lr_projection *projection,
                                    double *error) {
    const size_t stride = within->effects.stride;
    const lr_by_level sums = {lr_take(arena, 2 * within->graph.spare + 2, stride * sizeof(double)),
                              stride};
    LR_TRY(arena->status);
    double last = 1, size = 1;
    for (int round = 0; refined_error < *error && round < MOST_ROUNDS; round++) {
        LR_TRY(correct_effects(arena, within, projection, sums, &size));
        const bool cut_short = !projection->reached && projection->steps >= projection->most_steps;
        const double shrinking = fmin(fmax(size / last, later_tolerance), 1);
        *error = cut_short ? fmax(size, *error) : size * shrinking;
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

/* Makes the stage from the moments. `figures` has room for four lists, of which the last is left
   for the errors. */
static linreg_status open_stage(lr_arena *arena, lr_within *within, double *figures) {
    const lr_moments *moments = &within->moments;
    const size_t width = lr_dataset_width(&within->data);
    const bool intercept = within->data.design.intercept;
    const lr_frame frame = lr_moments_frame(arena, moments, false);
    double *means = figures, *sizes = means + width, *spreads = sizes + width;
    within->explained = lr_take(arena, width, sizeof(bool));
    LR_TRY(arena->status);
    within->stage = (lr_stage){lr_subtract_effects,
                               .frame = frame,
                               .first_target = within->data.first_target,
                               .removes_shifts = true,
                               .has_low = within->data.design.powers,
                               .means = means,
                               .sizes = sizes,
                               .spreads = spreads,
                               .errors = spreads + width,
                               .within = within};
    for (size_t j = 0; j < width; j++) {
        const lr_column *column = &moments->columns[j];
        const double unit = sqrt(moments->weight);
        frame.shifts[j] = intercept ? lr_exact_shift(column) : 0;
        means[j] = column->mean.hi / column->scale;
        sizes[j] = lr_column_length(moments, j, intercept && column->exact) / unit / column->scale;
        spreads[j] = lr_column_length(moments, j, intercept) / unit / column->scale;
        within->explained[j] = lr_column_length(moments, j, intercept) == 0;
    }
    return LINREG_OK;
}

/* The heaviest row's weight over the lightest's. */
static double weight_ratio(const lr_graph *graph) {
    double least = INFINITY, most = 0;
    for (size_t i = 0; graph->row_weights && i < graph->rows.length; i++) {
        const double weight = graph->row_weights[i];
        least = weight > 0 && weight < least ? weight : least;
        most = weight > most ? weight : most;
    }
    return most / least;
}

/* Steps 1 and 2. `*enough` says whether their effects serve. */
static linreg_status find_effects(lr_arena *arena, lr_within *within, double *figures,
                                  bool *enough) {
    const size_t width = lr_dataset_width(&within->data);
    const size_t stride = within->effects.stride = lr_round_up(width, lr_level_kernels()->lanes);
    const bool judged = width <= MOST_JUDGED && within->data.rows > FEW_CELLS / width;
    const lr_mat fitted = judged ? lr_take_mat(arena, stride, stride) : (lr_mat){0};
    lr_graph *graph = &within->graph;
    lr_projection *projection = &within->projection;
    lr_gram gram;
    LR_TRY(survey(arena, within, judged ? &gram : NULL));
    LR_TRY(open_stage(arena, within, figures));
    LR_TRY(take_table(arena, within, &within->effects.values));
    LR_TRY(prepare_both(arena, within));
    LR_TRY(lr_project_and_rank(arena, projection, graph, within->effects, width, fitted.values));
    /* A poorly mixed panel, or a light row between heavy ones, magnifies the sums' rounding. */
    const bool plain = projection->reached && !projection->factor.pivots &&
                       graph->cells.shape.block <= 2 &&
                       (graph->count == 1 || weight_ratio(graph) < 0x1p12);
    within->error = plain ? LR_FIRST_TOLERANCE : 1;
    *enough = plain && judged && keeps_enough(within, gram.products, fitted);
    return LINREG_OK;
}

linreg_status lr_take_out_effects(lr_arena *arena, lr_training *training) {
    lr_dataset *data = &training->data;
    if (data->design.absorbed.count == 0 || data->stage)
        return LINREG_OK;
    const lr_controls *controls = &training->controls;
    const size_t width = lr_dataset_width(data);
    lr_within *within = lr_take(arena, 1, sizeof *within);
    double *figures = lr_take_zeros(arena, 4 * width, sizeof *figures);
    LR_TRY(arena->status);
    /* The caller's limit on iterations is the solver's own, where that has any. */
    const bool robust = lr_is_robust(&training->problem);
    const bool limited = controls->iterations > 0 && controls->solver == LINREG_SOLVER_AUTO &&
                         !lr_has_l1(&training->problem.penalty) && !robust;
    *within =
        (lr_within){.data = *data,
                    .projection = {&within->graph, &controls->run,
                                   .most_steps = limited ? controls->iterations : LR_MOST_STEPS}};
    bool enough;
    LR_TRY(find_effects(arena, within, figures, &enough));
    data->stage = &within->stage;
    if (enough && !robust)
        return LINREG_OK;
    if (robust)
        within->kept = lr_take_zeros(arena, within->graph.spare, data->targets * sizeof(lr_dd));
    within->stage.has_low = true;
    LR_TRY(take_table(arena, within, &within->effects_low));
    LR_TRY(refine_effects(arena, within, &within->projection, &within->error));
    const double error = 8 * fmax(fmin(within->error, refined_error), 0x1p-100);
    for (size_t j = 0; j < width; j++)
        figures[3 * width + j] = error * lr_within_length(within, j) /
                                 sqrt(within->moments.weight) / within->stage.frame.scales[j];
    return find_explained(arena, within, data);
}

void lr_combine_effects(const lr_within *within, const double *coefficients, size_t features,
                        size_t target, lr_dd *out) {
    const size_t y = within->moments.features + target;
    const double *scales = within->stage.frame.scales;
    const bool has_y = target != LINREG_NOWHERE;
    lr_dd *w = out + within->graph.spare;
    for (size_t j = 0; j < features; j++)
        w[j] = lr_dd_of(lr_unscale(coefficients[j], has_y ? scales[y] : 1, scales[j]));
    for (size_t node = 0; node < within->graph.spare; node++) {
        lr_dd sum = has_y ? effect_of(within, node, y) : lr_dd_of(0);
        for (size_t j = 0; j < features; j++)
            sum = within->effects_low
                      ? lr_dd_subtract(sum, lr_dd_multiply(w[j], effect_of(within, node, j)))
                      : lr_dd_of(sum.hi - w[j].hi * effect_of(within, node, j).hi);
        out[node] = sum;
    }
}

/* The effects move to the new weights by refinement, on a graph that shares the rows. */
linreg_status lr_keep_effects(lr_arena *arena, lr_within *within, size_t target,
                              const double *coefficients, const double *weights) {
    const size_t nodes = within->graph.spare, features = within->moments.features;
    const lr_mark mark = lr_arena_mark(arena);
    lr_dd *effects = lr_take(arena, nodes + features, sizeof *effects);
    lr_graph graph = within->graph;
    lr_projection projection = {&graph, within->projection.run, .most_steps = LR_MOST_STEPS};
    const uint32_t *any_nodes = graph.rows.lists[0];
    double error = 1, most = 0;
    graph.row_weights = lr_take_zeros(arena, graph.rows.length + LR_PAD, sizeof(double));
    LR_TRY(lr_reserve_cells(arena, &graph));
    for (size_t i = 0; i < graph.rows.length; i++)
        most = any_nodes[i] == nodes ? most : fmax(most, weights[i]);
    for (size_t i = 0; i < graph.rows.length; i++)
        graph.row_weights[i] =
            any_nodes[i] == nodes ? 0 : fmax(weights[i] * lr_unit_scale(most), 0x1p-100);
    LR_TRY(lr_link_graph(arena, &graph));
    LR_TRY(refine_effects(arena, within, &projection, &error));
    within->error = fmax(within->error, error);
    lr_combine_effects(within, coefficients, features, target, effects);
    memcpy(within->kept + target * nodes, effects, nodes * sizeof *effects);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
