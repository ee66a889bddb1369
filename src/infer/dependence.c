/* The groups, lags and small-sample factors of each kind of covariance. With n rows, k parameters
   and G groups, a kind that has groups multiplies its meat by G / (G - 1) (n - 1) / (n - k). No
   count includes the singletons of absorbed effects, whose scores are 0 whatever their y. */
#include "infer/dependence.h"

#include "effects/inference.h"
#include "model/effects.h"
#include "rows/panel.h"
#include "rows/sort.h"
#include "rows/variables.h"
#include "terms/covariance_kinds.h"

/* Gives the last id to absent rows and singletons, and counts the other ids that have rows. */
static linreg_status count_groups(lr_arena *arena, const lr_sample *sample,
                                  const lr_grouping *grouping, size_t *seen) {
    bool *used = lr_take_zeros(arena, grouping->count, sizeof *used);
    LR_TRY(arena->status);
    const uint32_t spare = (uint32_t)grouping->count - 1;
    uint32_t *ids = grouping->ids;
    const bool *singletons = sample->singletons;
    const bool all_count = !singletons && !sample->data.has_absent_rows;
    size_t count = 0;
    used[spare] = true;
    for (size_t row = 0, rows = sample->data.rows; row < rows && !(all_count && count == spare);
         row++) {
        if (ids[row] == LR_NO_LEVEL || (singletons && singletons[row]))
            ids[row] = spare;
        count += !used[ids[row]];
        used[ids[row]] = true;
    }
    *seen = count;
    return LINREG_OK;
}

/* Numbers the pairs of ids that occur. Among the rows of one first id, a second id is new if its
   last number came before those rows began. */
static linreg_status pair_up(lr_arena *arena, size_t rows, const lr_grouping *first,
                             const lr_grouping *second, lr_grouping *pairs) {
    *pairs = (lr_grouping){lr_take(arena, rows, sizeof(uint32_t)), 0};
    const lr_mark mark = lr_arena_mark(arena);
    lr_sorted_rows sorted;
    size_t *numbers = lr_take_zeros(arena, second->count, sizeof *numbers); /* from 1 */
    LR_TRY(lr_sort_rows(arena, first->ids, rows, first->count, true, &sorted));
    for (size_t id = 0; id < first->count; id++) {
        for (size_t k = sorted.starts[id], before = pairs->count; k < sorted.starts[id + 1]; k++) {
            size_t *number = &numbers[second->ids[sorted.order[k]]];
            *number = *number <= before ? ++pairs->count : *number;
            pairs->ids[sorted.order[k]] = (uint32_t)(*number - 1);
        }
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static double counted_rows(const lr_sample *sample) {
    return (double)(sample->model->rows - sample->singleton_count);
}

/* Absorbed effects that are nested in one of the columns of ids count as one parameter. */
static linreg_status find_group_factor(lr_arena *arena, const lr_sample *sample,
                                       const uint32_t *const *ids, size_t count,
                                       lr_dependence *dependence) {
    const lr_within *within = lr_within_of(sample->whole);
    const linreg_model *model = sample->model;
    size_t parameters = 0;
    if (within)
        LR_TRY(lr_absorbed_parameters(arena, within, ids, count, sample->singletons, &parameters));
    parameters += model->rank - (within ? model->effects->rank : 0);
    const double rows = counted_rows(sample), groups = (double)dependence->groups;
    dependence->factor *= groups / (groups - 1) * (rows - 1) / (rows - (double)parameters);
    return LINREG_OK;
}

/* Where no id will be changed, those that the fit kept with the column's levels serve as they are.
 */
static linreg_status take_ids(lr_arena *arena, const lr_sample *sample, size_t column,
                              uint32_t **ids) {
    const lr_dataset *data = sample->whole;
    const lr_attribute *levels = &data->design.attributes[column];
    *ids = (uint32_t *)levels->row_levels;
    if (*ids && levels->rows_of == data->x.values && data->x.depth == 0 && !sample->singletons &&
        !data->has_absent_rows && lr_are_levels(*ids, data->rows))
        return LINREG_OK;
    return lr_take_ids(arena, data, sample->run, column, ids);
}

static linreg_status find_clusters(lr_arena *arena, const lr_sample *sample,
                                   lr_dependence *dependence) {
    const lr_dataset *data = sample->whole;
    const lr_column_list *columns = &data->design.clusters;
    lr_grouping *groupings = dependence->groupings;
    for (size_t k = 0; k < columns->count; k++) {
        const size_t column = columns->columns[k];
        size_t seen;
        groupings[k].count = 1 + lr_levels_of(&data->design, column);
        LR_TRY(take_ids(arena, sample, column, &groupings[k].ids));
        LR_TRY(count_groups(arena, sample, &groupings[k], &seen));
        dependence->groups = k == 0 ? seen : lr_min(dependence->groups, seen);
    }
    dependence->count = columns->count;
    if (dependence->kind == LINREG_COVARIANCE_JACKKNIFE) {
        const double groups = (double)dependence->groups;
        dependence->factor *= groups > 1 ? (groups - 1) / groups : NAN;
        return LINREG_OK;
    }
    const uint32_t *ids[] = {groupings[0].ids, groupings[1].ids};
    LR_TRY(find_group_factor(arena, sample, ids, columns->count, dependence));
    if (columns->count < 2)
        return LINREG_OK;
    return pair_up(arena, data->rows, &groupings[0], &groupings[1],
                   &groupings[dependence->count++]);
}

/* The default is Newey and West's (1994) rule of thumb. The meat adds up windows, in which every
   score counts lags + 1 times. If every row is a singleton there are no periods, and so no errors
   whatever the lags. */
static linreg_status find_lags(const lr_problem *problem, size_t periods,
                               lr_dependence *dependence) {
    const bool are_set = problem->has_lags && periods > 0;
    if (are_set && problem->lags >= periods)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "there are %zu lags, but the rows span only %zu period%s: set fewer",
                       problem->lags, periods, periods == 1 ? "" : "s");
    dependence->lags = are_set ? problem->lags : lr_usual_lags(periods);
    dependence->factor /= (double)dependence->lags + 1;
    return LINREG_OK;
}

/* Makes each row a group, in the panel's order. Each unit's times are moved to start just after the
   last window of the unit before. */
static linreg_status lay_end_to_end(lr_arena *arena, size_t rows, const lr_panel_rows *panel,
                                    const lr_periods *periods, lr_dependence *dependence) {
    uint32_t *places = lr_take(arena, rows, sizeof *places);
    uint64_t *times = dependence->times = lr_take(arena, panel->rows, sizeof *times), next = 0;
    LR_TRY(arena->status);
    dependence->groupings[0] =
        (lr_grouping){memset(places, 0xff, rows * sizeof *places), panel->rows + 1};
    for (size_t place = 0; place < panel->rows; place++) {
        places[lr_panel_row(panel, place)] = (uint32_t)place;
        times[place] = lr_period_of(periods, lr_panel_row(panel, place));
    }
    for (const size_t *start = panel->starts; *start < panel->rows; start++) {
        const uint64_t offset = next - times[*start];
        for (size_t place = start[0]; place < start[1]; place++)
            next = (times[place] += offset) + dependence->lags + 1;
    }
    return LINREG_OK;
}

/* The periods are those of the rows without the singletons, so this makes those absent. */
static linreg_status drop_singletons(lr_arena *arena, const bool *singletons, lr_dataset *data) {
    double *weights = lr_take(arena, data->rows, sizeof *weights);
    LR_TRY(arena->status);
    lr_read_weights(data, 0, data->rows, 1, weights);
    for (size_t row = 0; row < data->rows; row++)
        weights[row] = singletons[row] ? 0 : weights[row];
    data->weights = lr_view_of_doubles(weights, data->rows, 1);
    data->has_absent_rows = true;
    return LINREG_OK;
}

static linreg_status find_times(lr_arena *arena, const lr_sample *sample,
                                lr_dependence *dependence) {
    lr_dataset data = *sample->whole;
    const bool by_rows = dependence->kind == LINREG_COVARIANCE_NEWEY_WEST;
    lr_panel_rows panel;
    lr_periods periods;
    LR_TRY(sample->singletons ? drop_singletons(arena, sample->singletons, &data) : LINREG_OK);
    if (by_rows) {
        LR_TRY(lr_sort_panel(arena, &data, false, &panel));
        LR_TRY(lr_check_panel_ties(&data, &panel));
    }
    LR_TRY(lr_find_periods(arena, &data, by_rows ? &panel : NULL, &periods));
    LR_TRY(find_lags(&sample->model->problem, periods.count, dependence));
    dependence->groupings[dependence->count++] = (lr_grouping){periods.of_row, periods.count + 1};
    dependence->times = periods.numbers;
    LR_TRY(by_rows ? lay_end_to_end(arena, data.rows, &panel, &periods, dependence)
                   : count_groups(arena, sample, dependence->groupings, &(size_t){0}));
    if (by_rows && !data.design.index_names[LR_UNIT]) /* a single series has no factor */
        return LINREG_OK;
    dependence->groups = periods.count;
    return find_group_factor(arena, sample, NULL, 0, dependence);
}

linreg_status lr_find_dependence(lr_arena *arena, const lr_sample *sample, linreg_covariance kind,
                                 lr_dependence *dependence) {
    const linreg_model *model = sample->model;
    const double df = lr_residual_df(model);
    *dependence = (lr_dependence){
        kind, .factor = (kind == LINREG_COVARIANCE_HC1 ? counted_rows(sample) : df) / df};
    if (!lr_has_clusters(kind) && !lr_has_lags(kind))
        return LINREG_OK;
    const char *const *names = model->problem.design.index_names;
    if (kind == LINREG_COVARIANCE_NEWEY_WEST && !names[LR_UNIT] && !names[LR_TIME] &&
        !sample->singletons)
        return find_lags(&model->problem, model->rows, dependence);
    if (sample->data.rows >= UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT, "the %s covariance takes fewer than 2^32 - 1 rows",
                       lr_covariance_name(kind));
    return lr_has_lags(kind) ? find_times(arena, sample, dependence)
                             : find_clusters(arena, sample, dependence);
}
