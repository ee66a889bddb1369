/* A baseline has no feature, but its column is a combination of those that there are: the same term
   without the category, less the other levels' features. So `x:a` at a's baseline is x - x:p - x:q,
   and `a` there is 1 - p - q. The baseline is empty where every such column is 0 but for
   rounding. */
#include "step/baseline.h"
#include "terms/parts.h"

#include <linreg/model.h>

/* Only a column whose mean is under this share of its terms' is worth forming. */
static const double small_mean = 0x1p-20;

/* One level or power of a variable. A *cell* is a list of these, and stands for their product. */
typedef struct {
    lr_variable variable;
    size_t index;
} choice;

typedef struct {
    const lr_problem *problem;
    const lr_reduction *reduction;
    double *work; /* a column of its factor */
} summary;

typedef struct {
    const summary *rows;
    double mean, means; /* of the combination, and the sum of the sizes of its terms' */
    double noise;       /* the length that rounding can give it */
    double *centred;    /* as a column of the reduction's factor; or NULL if it isn't wanted */
} combination;

static void add_feature(combination *sum, size_t j, double sign) {
    const lr_reduction *reduction = sum->rows->reduction;
    const lr_column *column = &reduction->moments.columns[j];
    const double unit = sign / column->scale;
    const lr_stage *stage = reduction->moments.stage;
    const double mean = stage && stage->means ? stage->means[j] * column->scale : column->mean.hi;
    sum->mean += unit * mean;
    sum->means += fabs(unit) * hypot(mean, column->norm / sqrt(reduction->moments.weight));
    if (!sum->centred)
        return;
    lr_kernels()->axpy(unit, lr_col(reduction->factor, j), sum->centred, reduction->factor.rows);
    sum->noise = hypot(sum->noise, unit * fmax(lr_column_noise(&reduction->moments, j, true),
                                               sum->rows->problem->rank_tolerance * column->norm));
}

/* The feature of a part that is this cell, or LINREG_NOWHERE. If the part has the cell's variables,
   but no feature for a baseline in it, `*baseline` gets that one's place in the cell. */
static size_t find_feature(const lr_design *design, const lr_design_part *part, const choice *cell,
                           size_t order, size_t *baseline) {
    size_t feature = part->first, missing = LINREG_NOWHERE;
    for (size_t v = 0, stride = 1; v < order; v++) {
        const lr_variable own = lr_part_variable(design, part, v);
        size_t k = 0;
        while (k < order &&
               !(cell[k].variable.column == own.column && cell[k].variable.coding == own.coding &&
                 (own.coding == LR_LEVELS || cell[k].index - own.first < own.count)))
            k++;
        if (k == order)
            return LINREG_NOWHERE;
        missing = cell[k].index < own.first ? k : missing;
        feature += (cell[k].index - own.first) * stride;
        stride *= own.count;
    }
    *baseline = missing;
    return missing == LINREG_NOWHERE ? feature : LINREG_NOWHERE;
}

/* Adds a cell's column to a combination. It is NaN if the features can't make that. */
static void add_cell(combination *sum, const choice *cell, size_t order, double sign) {
    const lr_design *design = &sum->rows->problem->design;
    if (order == 0) {
        sum->mean += sign;
        return;
    }
    size_t feature = LINREG_NOWHERE, baseline = LINREG_NOWHERE;
    for (lr_design_part part = {0};
         feature == LINREG_NOWHERE && baseline == LINREG_NOWHERE && lr_next_part(design, &part);)
        if (part.order == order)
            feature = find_feature(design, &part, cell, order, &baseline);
    if (feature != LINREG_NOWHERE) {
        add_feature(sum, feature, sign);
    } else if (baseline != LINREG_NOWHERE) {
        choice other[LR_MOST_ORDER];
        memcpy(other, cell, order * sizeof *cell);
        const lr_variable category = cell[baseline].variable;
        for (other[baseline].index = 1; other[baseline].index < category.first + category.count;
             other[baseline].index++)
            add_cell(sum, other, order, -sign);
        other[baseline] = cell[order - 1];
        add_cell(sum, other, order - 1, sign);
    } else {
        sum->mean = NAN;
    }
}

static bool is_cell_empty(const summary *rows, const choice *cell, size_t order) {
    const size_t length = rows->reduction->factor.rows;
    combination sum = {rows, .means = order == 1};
    add_cell(&sum, cell, order, 1);
    if (!(fabs(sum.mean) <= small_mean * sum.means))
        return false;
    sum.centred = memset(rows->work, 0, length * sizeof(double));
    add_cell(&sum, cell, order, 1);
    return sqrt(lr_kernels()->dot(sum.centred, sum.centred, length)) <= sum.noise;
}

/* Whether a part has no rows at one level of its variable v, whatever the other variables are. */
static bool is_level_empty(const summary *rows, const lr_design_part *part, size_t v,
                           size_t level) {
    const lr_design *design = &rows->problem->design;
    const size_t cells = part->count / lr_part_variable(design, part, v).count;
    for (size_t k = 0; k < cells; k++) {
        choice cell[LR_MOST_ORDER];
        for (size_t w = 0, rest = k; w < part->order; w++) {
            const lr_variable own = lr_part_variable(design, part, w);
            cell[w] = (choice){own, w == v ? level : own.first + rest % own.count};
            rest /= w == v ? 1 : own.count;
        }
        if (!is_cell_empty(rows, cell, part->order))
            return false;
    }
    return true;
}

/* The place of a category among a part's variables, or LINREG_NOWHERE. */
static size_t find_category(const lr_design *design, const lr_design_part *part, size_t column) {
    for (size_t v = 0; part->count > 0 && v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        if (variable.column == column && variable.coding == LR_LEVELS)
            return v;
    }
    return LINREG_NOWHERE;
}

/* Whether no part from this one on has rows at a level. A category's own term speaks for all. */
static bool is_unused(const summary *rows, lr_design_part part, size_t column, size_t level) {
    const lr_design *design = &rows->problem->design;
    do {
        const size_t v = find_category(design, &part, column);
        if (v != LINREG_NOWHERE && !is_level_empty(rows, &part, v, level))
            return false;
        if (v != LINREG_NOWHERE && part.order == 1)
            break;
    } while (lr_next_part(design, &part));
    return true;
}

void lr_mark_stand_in(const lr_design *design, size_t column, size_t level, unsigned char *states) {
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        for (size_t v = 0, stride = 1; v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            const bool contrasted =
                variable.column == column && variable.coding == LR_LEVELS && variable.first == 1;
            for (size_t k = 0; contrasted && k < part.count; k++)
                if (k / stride % variable.count == level)
                    states[part.first + k] = LINREG_STATE_CONSTANT;
            stride *= variable.count;
        }
}

linreg_status lr_mark_stand_ins(lr_arena *arena, const lr_problem *problem,
                                const lr_reduction *reduction, unsigned char *states) {
    const lr_design *design = &problem->design;
    /* A penalty or a constraint tells the levels apart, so there the baseline is part of the
       model. */
    if (design->plain || lr_is_penalised(&problem->penalty) || lr_is_constrained(problem))
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    bool *seen = lr_take_zeros(arena, lr_all_columns(design), sizeof *seen);
    const summary rows = {problem, reduction,
                          lr_take(arena, reduction->factor.rows, sizeof(double))};
    LR_TRY(arena->status);
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        for (size_t v = 0; part.count > 0 && v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            if (variable.coding != LR_LEVELS || seen[variable.column])
                continue;
            seen[variable.column] = true;
            size_t level = 0;
            while (level + 1 < variable.first + variable.count &&
                   is_unused(&rows, part, variable.column, level))
                level++;
            if (level > 0)
                lr_mark_stand_in(design, variable.column, level - 1, states);
        }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
