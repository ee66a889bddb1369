/* Merging streams that fit the same thing. */
#include "stream/stream.h"

#include <linreg/stream.h>

static bool same_attribute(const lr_attribute *a, const lr_attribute *b) {
    bool same = strcmp(a->name, b->name) == 0 && a->levels == b->levels;
    for (size_t level = 0; same && level < a->levels; level++)
        same = strcmp(a->level_names[level], b->level_names[level]) == 0;
    return same;
}

static bool same_column(const lr_design *a, const lr_design *b, size_t column) {
    if (a->attributes && !same_attribute(&a->attributes[column], &b->attributes[column]))
        return false;
    return lr_design_expansion(a, column).count == lr_design_expansion(b, column).count;
}

static bool same_penalty(const lr_penalty *a, const lr_penalty *b) {
    if (!lr_is_penalised(a) && !lr_is_penalised(b))
        return true;
    return a->kind == b->kind && a->alpha == b->alpha && a->standardize == b->standardize;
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
    return a->problem.rank_tolerance != b->problem.rank_tolerance ? "rank tolerance" : NULL;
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

linreg_status linreg_stream_merge(linreg_stream *into, const linreg_stream *from) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(into);
    LR_REQUIRE(from);
    LR_TRY(check_match(into, from));
    lr_arena arena;
    lr_arena_init(&arena);
    lr_reduction total;
    linreg_status status = lr_stream_total(&arena, from, &total);
    if (status == LINREG_OK)
        status = lr_stream_absorb(&arena, into, &total);
    lr_arena_free(&arena);
    return status;
}
