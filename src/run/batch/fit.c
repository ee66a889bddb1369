/* Fitting a batch: groups or windows -> spans -> tiles, where they apply -> ordinary fits. */
#include "run/fit/fit.h"
#include "run/batch/routes.h"

enum {
    MOST_TILE_FEATURES = 64,    /* past that, the ordinary fit is as fast */
    MOST_SPARE_GROUPS = 1 << 24 /* as many as a category can have levels */
};

/* Newey-West errors need their lags given, since a default would be a rule of the tiles' own. */
static bool suits_tiles(const lr_problem *problem, lr_abilities abilities) {
    const lr_abilities taken = LR_WITH(BATCH) | LR_WITH(RIDGE) | LR_WITH(RANK_TOLERANCE) |
                               LR_WITH(NO_COVARIANCE) | LR_WITH(HC0) | LR_WITH(HC1) |
                               (problem->lags > 0 ? LR_WITH(NEWEY_WEST) : 0);
    return problem->design.features <= MOST_TILE_FEATURES && (abilities & ~taken) == 0;
}

/* The arguments of either call. */
typedef struct {
    const linreg_matrix *x, *y, *weights, *groups;
    lr_spans windows; /* only the count, for groups */
    const linreg_options *options;
} request;

static linreg_status answer(lr_arena *arena, const request *asked, linreg_batch **batch) {
    lr_training training;
    lr_spans spans = asked->windows;
    if (spans.count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "count is 0, but a batch needs at least one fit");
    LR_TRY(lr_open_training(arena, asked->options, asked->x, asked->y, asked->weights, &training));
    if (asked->groups && spans.count > lr_max(training.data.rows, MOST_SPARE_GROUPS))
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "count is %zu, past both the %zu rows and the limit of %d groups",
                       spans.count, training.data.rows, MOST_SPARE_GROUPS);
    const lr_abilities abilities = lr_abilities_of(&training.problem) |
                                   lr_solver_ability(training.controls.solver) | LR_WITH(BATCH);
    const bool tiled = suits_tiles(&training.problem, abilities);
    lr_plan plan; /* only for its refusals, which the tiles would pass by */
    LR_TRY(lr_check_abilities(abilities));
    LR_TRY(tiled ? lr_plan_fit(&training, &plan) : LINREG_OK);
    LR_TRY(asked->groups ? lr_spans_of_groups(arena, &training, asked->groups, spans.count, &spans)
                         : lr_spans_of_windows(arena, &training.data, &spans));
    LR_TRY(lr_batch_new(&training.problem, abilities, tiled, spans.count, batch));
    const lr_mark mark = lr_arena_mark(arena);
    if (tiled)
        LR_TRY(lr_fit_tiles(arena, &training, &spans, *batch));
    for (size_t fit = 0; !tiled && fit < spans.count; fit++)
        *lr_figure(*batch, fit, 0, LR_FIGURE_ROWS) = NAN;
    lr_arena_rewind(arena, mark);
    return lr_fit_the_rest(arena, &training, &spans, *batch);
}

static linreg_status fit_batch(const request *asked, linreg_batch **batch) {
    LR_REQUIRE(batch);
    *batch = NULL;
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = answer(&arena, asked, batch);
    lr_arena_free(&arena);
    if (status != LINREG_OK) {
        linreg_batch_free(*batch);
        *batch = NULL;
    }
    return status;
}

linreg_status linreg_fit_groups(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                linreg_matrix groups, size_t count, const linreg_options *options,
                                linreg_batch **batch) {
    LR_HOLD_FLOATS();
    return fit_batch(&(request){&x, &y, &weights, &groups, {.count = count}, options}, batch);
}

linreg_status linreg_fit_windows(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                 const size_t *starts, const size_t *ends, size_t count,
                                 const linreg_options *options, linreg_batch **batch) {
    LR_HOLD_FLOATS();
    return fit_batch(&(request){&x, &y, &weights, NULL, {count, starts, ends, NULL}, options},
                     batch);
}
