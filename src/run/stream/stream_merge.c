/* Merging streams that fit the same thing. */
#include "run/stream/stream.h"

#include <linreg/stream.h>

static bool same_attribute(const lr_attribute *a, const lr_attribute *b) {
    bool same = strcmp(a->name, b->name) == 0 && a->levels == b->levels;
    for (size_t level = 0; same && level < a->levels; level++)
        same = strcmp(a->level_names[level], b->level_names[level]) == 0 ||
               lr_is_blank_level(a, level) || lr_is_blank_level(b, level);
    return same;
}

static bool same_column(const lr_design *a, const lr_design *b, size_t column) {
    if (lr_use_of(a, column) == 0 && lr_use_of(b, column) == 0)
        return true;
    if (a->attributes && !same_attribute(&a->attributes[column], &b->attributes[column]))
        return false;
    return lr_design_expansion(a, column).count == lr_design_expansion(b, column).count;
}

static bool same_penalty(const lr_penalty *a, const lr_penalty *b) {
    if (!lr_is_penalised(a) && !lr_is_penalised(b))
        return true;
    for (size_t j = 0; j < lr_max(a->features, b->features); j++)
        if ((j < a->features ? a->factors[j] : 1) != (j < b->features ? b->factors[j] : 1))
            return false;
    return a->kind == b->kind && a->alpha == b->alpha && a->l1_ratio == b->l1_ratio &&
           a->standardize == b->standardize;
}

/* What two streams differ in as wholes, or NULL. */
static const char *difference(const linreg_stream *a, const linreg_stream *b) {
    if (a->problem.design.columns != b->problem.design.columns)
        return "number of columns";
    if (a->problem.targets != b->problem.targets)
        return "number of targets";
    if (a->problem.design.intercept != b->problem.design.intercept)
        return "intercept";
    if (!a->problem.design.attributes != !b->problem.design.attributes)
        return "names: only one describes its columns";
    if (!same_penalty(&a->problem.penalty, &b->problem.penalty))
        return "penalty";
    if (a->problem.covariance != b->problem.covariance)
        return "covariance";
    if (!lr_same_constraints(&a->problem, &b->problem))
        return "bounds or equalities";
    if (a->problem.rank_tolerance != b->problem.rank_tolerance)
        return "rank tolerance";
    return lr_design_difference(&a->problem.design, &b->problem.design);
}

static linreg_status check_match(const linreg_stream *a, const linreg_stream *b) {
    const char *what = difference(a, b);
    if (what)
        return LR_FAIL(LINREG_ERROR_SHAPE, "the streams differ in their %s", what);
    for (size_t column = 0; column < a->problem.design.columns; column++)
        if (!same_column(&a->problem.design, &b->problem.design, column))
            return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, column,
                              "the streams differ in the name, degree or levels of column %zu",
                              column);
    return LINREG_OK;
}

/* The lighter summary is rounded and added to the heavier, which keeps its low parts and origins.
   So a chain of merges loses nothing in either direction. Rows that wait in `into` go on waiting.
 */
static linreg_status add_summaries(linreg_stream *into, const linreg_stream *from) {
    LR_ARENA(arena);
    arena->run = lr_stream_run(into);
    lr_running own, other;
    LR_TRY(lr_running_init(arena, into->problem.design.features, into->problem.targets, &own));
    lr_running_assign(&own, &into->summary);
    LR_TRY(lr_stream_gather(arena, from, &other));
    const double units = own.moments.weight_scale / other.moments.weight_scale;
    const bool heavier = own.moments.rows == 0 || other.weight.hi * units > own.weight.hi;
    const double *origins = (heavier ? from : into)->problem.design.origins;
    lr_running *heavy = heavier ? &other : &own;
    lr_reduction light;
    LR_TRY(lr_round_about(arena, heavier ? into : from, heavier ? &own : &other, origins, &light));
    LR_TRY(lr_running_merge(arena, heavy, &light));
    lr_running_assign(&into->summary, heavy);
    lr_stream_set_origins(into, origins);
    return LINREG_OK;
}

linreg_status linreg_stream_merge(linreg_stream *into, const linreg_stream *from) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(into);
    LR_REQUIRE(from);
    LR_TRY(check_match(into, from));
    lr_counts counts;
    LR_TRY(lr_stream_count(into, &from->counts, &counts));
    if (from->counts.rows > 0)
        LR_TRY(add_summaries(into, from));
    if (from->counts.rows > 0 || counts.decay.begun)
        lr_stream_drop_refinement(into);
    into->counts = counts;
    return LINREG_OK;
}
