/* What the bases share, and those that make powers and categories. scale(), poly() and the splines
   are in splines.c. */
#include "terms/bases.h"

#include "base/order.h"
#include "base/os/text.h"
#include "base/parallel.h"

#include <float.h>

static linreg_status spend(lr_call *call, size_t cells) {
    if (cells > *call->budget)
        return LR_FAIL_IN(call->in, LINREG_ERROR_LIMIT, call->at,
                          "the formula's splines and categories pass the limit of 512 MiB");
    *call->budget -= cells;
    return LINREG_OK;
}

/* Only tables count against the budget. What is learnt doesn't, since a later pass is given it. */
linreg_status lr_take_reals(lr_call *call, lr_reals *list, size_t count, double **values) {
    LR_TRY(spend(call, list == &call->made->table ? count : 0));
    *values = lr_take_zeros(call->in->arena, count, sizeof **values);
    *list = (lr_reals){*values, count};
    return call->in->arena->status;
}

linreg_status lr_refuse_argument(const lr_call *call, size_t k, const char *what) {
    const lr_tree *tree = call->arguments[k].tree;
    return LR_MISTAKE(call->in, tree ? tree->at : call->at, "the %s of %s() must be %s",
                      call->made->basis->arguments[k], call->made->basis->name, what);
}

linreg_status lr_refuse_data(const lr_call *call, const char *need) {
    return LR_MISTAKE(call->in, call->at, "%.150s needs %s", call->made->attribute.name, need);
}

linreg_status lr_whole_argument(const lr_call *call, size_t k, size_t least, size_t most,
                                size_t *value) {
    const lr_argument *given = &call->arguments[k];
    const double number = given->count == 1 ? given->numbers[0] : NAN;
    const bool fits = number >= (double)least && number <= (double)most && number == floor(number);
    *value = fits ? (size_t)number : *value;
    if (fits || !given->tree)
        return LINREG_OK;
    char range[80];
    lr_format(range, sizeof range, "a whole number from %zu to %zu", least, most);
    const linreg_status status = lr_refuse_argument(call, k, range);
    return number > (double)most ? LINREG_ERROR_LIMIT : status;
}

linreg_status lr_truth_argument(const lr_call *call, size_t k, bool *value) {
    const lr_argument *given = &call->arguments[k];
    if (given->tree && (given->count != 1 || given->is_text))
        return lr_refuse_argument(call, k, "TRUE or FALSE");
    *value = given->tree ? given->numbers[0] != 0 : *value;
    return LINREG_OK;
}

/* Quicksort about the median. With an arena it reports progress, and stops if it is cancelled. */
static void sort(lr_arena *arena, double *values, size_t count) {
    if (count < 2 || (arena && lr_progress(arena, 10 * (double)count) != LINREG_OK))
        return;
    lr_select(values, count, count / 2);
    sort(arena, values, count / 2);
    sort(arena, values + count / 2 + 1, (count - 1) / 2);
}

void lr_sort_reals(double *values, size_t count) {
    sort(NULL, values, count);
}

static bool rise_strictly(lr_reals list) {
    bool rise = true;
    for (size_t k = 1; k < list.count; k++)
        rise &= list.values[k] > list.values[k - 1];
    return rise;
}

/* Names the levels. `write` places the name of one, with no NUL, and is called twice for each. */
typedef void (*namer)(const lr_call *call, const void *context, size_t level, lr_layout *out);

static linreg_status name_levels(lr_call *call, size_t count, namer write, const void *context) {
    lr_arena *arena = call->in->arena;
    lr_layout out = {NULL, count};
    for (size_t level = 0; level < count && lr_progress(arena, 100) == LINREG_OK; level++)
        write(call, context, level, &out);
    LR_TRY(spend(call, out.used / sizeof(double)));
    out = (lr_layout){lr_take_zeros(arena, out.used, 1), 0};
    const char **names = (const char **)lr_take(arena, count, sizeof *names);
    LR_TRY(arena->status);
    for (size_t level = 0; level < count; level++, out.used++) {
        names[level] = out.memory + out.used;
        write(call, context, level, &out);
        LR_TRY(lr_progress(arena, 100));
    }
    if (call->made->basis == &lr_pair_basis) { /* nothing looks these up, so they need no index */
        call->made->attribute.level_names = names;
        call->made->attribute.levels = count;
        return LINREG_OK;
    }
    return lr_add_levels(arena, &call->made->attribute, names, count);
}

static void append_level(lr_layout *out, const lr_attribute *category, size_t level) {
    char digits[LR_ID_TEXT];
    lr_append(out, lr_text_of(lr_level_name(category, level, digits)));
}

/* Expressions. */

void lr_take_powers(lr_derived *made, size_t column, size_t first, size_t count) {
    made->variable = (lr_variable){column, LR_POWERS, first, count, .label = made->variable.column};
}

/* A truth value is a category. A whole power of a column is made in double-double, and may get an
   origin. */
static linreg_status build_term(lr_call *call) {
    size_t column;
    const size_t power = lr_whole_power(call->nodes, call->made->root, &column);
    if (power > 0)
        lr_take_powers(call->made, column, power, 1);
    if (!call->nodes[call->made->root].is_truth)
        return LINREG_OK;
    call->made->variable.coding = LR_LEVELS;
    return lr_add_levels(call->in->arena, &call->made->attribute,
                         (const char *const[]){"false", "true"}, 2);
}

/* The distinct values of an expression. They are learnt in rising order. Where they are whole
   numbers that lie close together, a table has the position of each. */

static linreg_status learn_distinct(lr_call *call, const double *sample, size_t rows) {
    lr_numbering distinct = {.arena = call->in->arena};
    for (size_t i = 0, number; i < rows; i++) {
        uint64_t key;
        if ((i == 0 || sample[i] != sample[i - 1]) && lr_key_of_real(sample[i], LR_REAL_IDS, &key))
            LR_TRY(lr_number_key(&distinct, key, &number));
        LR_TRY(lr_progress(call->in->arena, 20));
        if (distinct.count > LR_MOST_FEATURES)
            return LR_FAIL_IN(call->in, LINREG_ERROR_LIMIT, call->at,
                              "this has more than the limit of %d levels", LR_MOST_FEATURES);
    }
    double *values;
    LR_TRY(lr_take_reals(call, &call->made->learnt, distinct.count, &values));
    for (size_t k = 0; k < distinct.count; k++)
        values[k] = lr_real_of_key(distinct.keys[k]);
    sort(call->in->arena, values, distinct.count);
    return call->in->arena->status;
}

/* A pair's value is the first level's position times the second's levels, plus its position. */
static void name_distinct(const lr_call *call, const void *values, size_t level, lr_layout *out) {
    const double value = ((const double *)values)[level];
    const lr_attribute *second = call->categories[1];
    char digits[LR_ID_TEXT];
    uint64_t key;
    if (second) {
        append_level(out, call->categories[0], (size_t)((uint64_t)value / second->levels));
        lr_append(out, lr_text_of("_"));
        append_level(out, second, (size_t)((uint64_t)value % second->levels));
    } else if (lr_key_of_real(value, LR_SIGNED_IDS, &key)) {
        lr_append(out, lr_write_id(key, LR_SIGNED_IDS, digits));
    } else if (lr_key_of_real(value, LR_REAL_IDS, &key)) {
        lr_append(out, lr_write_id(key, LR_REAL_IDS, digits));
    }
}

/* The values that factor() lists take the place of a sample. */
static linreg_status build_distinct(lr_call *call) {
    const lr_argument *listed = &call->arguments[2];
    if (call->nodes[call->made->root].is_truth) {
        call->made->basis = &lr_term_basis;
        return build_term(call);
    }
    call->made->variable.coding = LR_LEVELS;
    if (listed->tree)
        LR_TRY(learn_distinct(call, listed->numbers, listed->count));
    if (call->sample)
        LR_TRY(learn_distinct(call, call->sample, call->rows));
    if (!lr_has_learnt(call) || call->made->waits)
        return LINREG_OK;
    const lr_reals found = call->made->learnt;
    const lr_attribute *const *pair = call->categories;
    if (found.count == 0 || !rise_strictly(found))
        return lr_refuse_data(call, "a row that has a value");
    const double least = found.values[0], most = found.values[found.count - 1];
    if (pair[1] && !(least >= 0 && most < (double)pair[0]->levels * (double)pair[1]->levels))
        return lr_refuse_data(call, "pairs of its columns' levels");
    bool close = most - least < (double)lr_min(8 * found.count + 64, *call->budget / 2);
    for (size_t k = 0; k < found.count; k++)
        close &= found.values[k] == floor(found.values[k]);
    double *positions;
    LR_TRY(lr_take_reals(call, &call->made->table, close ? (size_t)(most - least) + 1 : 0,
                         &positions));
    for (size_t k = 0; close && k < found.count; k++)
        positions[(size_t)(found.values[k] - least)] = (double)k;
    return name_levels(call, found.count, name_distinct, found.values);
}

static void find_distinct(const lr_derived *column, double *cells, size_t count) {
    const lr_reals found = column->learnt, table = column->table;
    for (size_t i = 0; i < count; i++) {
        const double slot = cells[i] - found.values[0];
        const size_t k = slot >= 0 && slot < (double)table.count
                             ? (size_t)table.values[(size_t)slot]
                             : lr_count_up_to(found.values + 1, found.count - 1, cells[i]);
        cells[i] = found.values[k] == cells[i] ? (double)k
                   : isnan(cells[i])           ? NAN
                                               : LR_UNKNOWN_LEVEL;
    }
}

/* Whether a number is in a list. The table has the list in rising order. */

static linreg_status build_number_member(lr_call *call) {
    const lr_argument *list = &call->arguments[1];
    lr_sort_reals(list->numbers, list->count);
    call->made->table = (lr_reals){list->numbers, list->count};
    return LINREG_OK;
}

static void find_members(const lr_derived *column, double *cells, size_t count) {
    const lr_reals list = column->table;
    for (size_t i = 0; i < count; i++)
        if (!isnan(cells[i]))
            cells[i] =
                cells[i] == list.values[lr_count_up_to(list.values + 1, list.count - 1, cells[i])];
}

/* The bases that recode a category. Their table has a value for each of its levels, and then one
   for a cell that is none of them. */

static void look_up(const lr_derived *column, double *cells, size_t count) {
    const lr_reals table = column->table;
    for (size_t i = 0; i < count; i++)
        if (!isnan(cells[i]))
            cells[i] = table.values[cells[i] < 0 ? table.count - 1 : (size_t)cells[i]];
}

static uint32_t level_of_item(const lr_attribute *category, const lr_argument *list, size_t k) {
    uint64_t key;
    if (list->is_text)
        return lr_level_of_text(category, list->texts[k]);
    return lr_key_of_real(list->numbers[k], LR_REAL_IDS, &key)
               ? lr_level_of_id(category, key, LR_REAL_IDS, list->is_truth)
               : LR_NO_LEVEL;
}

/* Starts the table, with the listed levels numbered from 1 and 0 for the rest, and counts those. A
   list may name levels that the data lacks, but one that names none is a mistake. */
static linreg_status number_listed(lr_call *call, const lr_argument *list, double **table,
                                   size_t *listed) {
    const lr_attribute *category = call->categories[0];
    LR_TRY(lr_take_reals(call, &call->made->table, category->levels + 1, table));
    *listed = 0;
    for (size_t k = 0; k < list->count; k++) {
        const uint32_t level = level_of_item(category, list, k);
        if (level != LR_NO_LEVEL && (*table)[level] == 0)
            (*table)[level] = (double)++*listed;
    }
    if (*listed > 0 || list->count == 0)
        return LINREG_OK;
    char number[LR_ID_TEXT], hint[LR_HINT_TEXT];
    lr_format(number, sizeof number, "%.15g", list->numbers[0]);
    lr_guess guess = {.wanted = list->is_text ? list->texts[0] : lr_text_of(number)};
    for (size_t k = 0; list->is_text && category->level_names && k < category->levels; k++)
        lr_offer_name(&guess, category->level_names[k]);
    return LR_MISTAKE(call->in, list->tree->at, "\"%.100s\" has no level \"%.*s\"%s",
                      category->name, LR_SHOWN(guess.wanted), lr_hint(&guess, hint));
}

static linreg_status build_member(lr_call *call) {
    double *table;
    if (call->made->waits)
        return LINREG_OK;
    LR_TRY(number_listed(call, &call->arguments[1], &table, &(size_t){0}));
    for (size_t level = 0; level < call->categories[0]->levels; level++)
        table[level] = table[level] > 0;
    return LINREG_OK;
}

static void name_recoded(const lr_call *call, const void *sources, size_t level, lr_layout *out) {
    append_level(out, call->categories[0], ((const size_t *)sources)[level]);
}

/* Names the new levels, each after the first of the old ones that the table sends to it. */
static linreg_status finish_recoding(lr_call *call, double *table, size_t count) {
    size_t *sources = lr_take(call->in->arena, count, sizeof *sources);
    LR_TRY(call->in->arena->status);
    table[call->categories[0]->levels] = LR_UNKNOWN_LEVEL;
    for (size_t level = call->categories[0]->levels; level-- > 0;)
        if (table[level] >= 0)
            sources[(size_t)table[level]] = level;
    return name_levels(call, count, name_recoded, sources);
}

/* The references together become level 0, and the other levels follow in their order. As in R, a
   number that is `by_place` counts the levels from 1. */
static linreg_status put_first(lr_call *call, size_t k, bool by_place) {
    const size_t levels = call->made->waits ? LR_MOST_FEATURES : call->categories[0]->levels;
    size_t place = 0, listed;
    double *table;
    call->made->variable.coding = LR_LEVELS;
    LR_TRY(by_place ? lr_whole_argument(call, k, 1, levels, &place) : LINREG_OK);
    if (call->made->waits)
        return LINREG_OK;
    LR_TRY(
        number_listed(call, by_place ? &(lr_argument){0} : &call->arguments[k], &table, &listed));
    size_t count = by_place || listed > 0;
    for (size_t level = 0; level < levels; level++)
        table[level] = table[level] > 0 || level + 1 == place ? 0 : (double)count++;
    return finish_recoding(call, table, count);
}

static linreg_status build_indicators(lr_call *call) {
    call->made->has_reference = call->arguments[2].count > 0;
    return put_first(call, 2, false);
}

static linreg_status build_relevel(lr_call *call) {
    const lr_argument *reference = &call->arguments[1];
    if (reference->count != 1)
        return lr_refuse_argument(call, 1, "one level");
    return put_first(call, 1,
                     call->made->basis != &lr_factor_basis && !reference->is_text &&
                         !reference->is_truth);
}

/* With no more arguments, factor() is only another name for its column's levels. */
static linreg_status build_factor(lr_call *call) {
    lr_derived *made = call->made;
    const lr_argument *listed = &call->arguments[2];
    made->variable.coding = LR_LEVELS;
    if (!listed->tree && call->arguments[1].tree)
        return build_relevel(call);
    if (!listed->tree) {
        made->variable.label = made->variable.column;
        made->variable.column = call->nodes[made->root].column;
        return LINREG_OK;
    }
    if (call->arguments[1].tree || listed->count == 0)
        return lr_refuse_argument(call, 2, "a list whose first is the baseline, with no ref");
    if (made->waits)
        return LINREG_OK;
    double *table;
    size_t count;
    LR_TRY(number_listed(call, listed, &table, &count));
    for (size_t level = 0; level < call->categories[0]->levels; level++)
        table[level] = table[level] > 0 ? table[level] - 1 : LR_UNKNOWN_LEVEL;
    return finish_recoding(call, table, count);
}

/* Sum coding compares each level with the mean of all, which a level with no rows would leave
   undetermined. So a fit learns which levels have rows, and the others predict NaN. A stream takes
   them all. */
static linreg_status build_sum_coding(lr_call *call) {
    lr_derived *made = call->made;
    const lr_tree *coding = call->arguments[1].tree;
    if (!coding || !(lr_is_word(coding->word, "sum") || lr_is_word(coding->word, "contr.sum")))
        return lr_refuse_argument(call, 1, "sum: for another baseline, use relevel()");
    made->variable.coding = LR_LEVELS;
    if (made->waits)
        return LINREG_OK;
    const size_t levels = call->categories[0]->levels;
    double *table, *has_rows;
    size_t count = 0;
    LR_TRY(lr_take_reals(call, &made->table, levels + 1, &table));
    if (call->sample) {
        LR_TRY(lr_take_reals(call, &made->learnt, levels, &has_rows));
        for (size_t i = 0; i < call->rows; i++)
            has_rows[(size_t)call->sample[i]] = 1;
    }
    for (size_t level = 0; level < levels; level++)
        table[level] =
            level >= made->learnt.count || made->learnt.values[level] != 0 ? (double)count++ : NAN;
    made->wants_sample = !made->learnt.values;
    return count > 0 ? finish_recoding(call, table, count)
                     : lr_refuse_data(call, "a row that has a level");
}

/* The last level is minus the sum of the others. */
static void sum_coded_feature(const lr_derived *column, size_t k, double *cells, double *spare,
                              size_t count, double *out) {
    (void)spare;
    const double own = (double)k, last = (double)(column->attribute.levels - 1);
    for (size_t i = 0; i < count; i++)
        out[i] = isnan(cells[i]) ? NAN : (double)((cells[i] == own) - (cells[i] == last));
}

/* cut(). Its table has the least double in each interval, and then the least past them all. */

enum {
    CUT_BREAKS = 1,
    CUT_LABELS,
    CUT_INCLUDE,
    CUT_RIGHT,
    CUT_DIGITS,
    MOST_INTERVALS = 10000
};

/* Equal intervals over the range, with the ends moved out by a thousandth of it. */
static linreg_status learn_breaks(lr_call *call, size_t intervals) {
    double least = INFINITY, most = -INFINITY, *breaks;
    for (size_t i = 0; i < call->rows; i++) {
        least = fmin(least, call->sample[i]);
        most = fmax(most, call->sample[i]);
    }
    LR_TRY(lr_take_reals(call, &call->made->learnt, intervals + 1, &breaks));
    for (size_t k = 1; k < intervals; k++)
        breaks[k] = least + (double)k * ((most - least) / (double)intervals);
    breaks[0] = least - (most - least) / 1000;
    breaks[intervals] = most + (most - least) / 1000;
    return LINREG_OK;
}

typedef struct {
    lr_reals breaks;
    size_t digits;
    bool right, include;
} cutting;

/* Whether a break belongs to the interval below it. */
static bool closes_below(const cutting *cut, size_t k) {
    return cut->right != (cut->include && k == (cut->right ? 0 : cut->breaks.count - 1));
}

static const char *write_break(const cutting *cut, size_t k, char text[LR_ID_TEXT]) {
    const double value = cut->breaks.values[k];
    lr_format(text, LR_ID_TEXT, "%.*g", (int)cut->digits, value + 0.0);
    return isfinite(value) ? text : value < 0 ? "-Inf" : "Inf";
}

/* Its label, or such as "(0,10]". */
static void name_interval(const lr_call *call, const void *cut, size_t k, lr_layout *out) {
    const lr_argument *labels = &call->arguments[CUT_LABELS];
    char from[LR_ID_TEXT], to[LR_ID_TEXT], name[2 * LR_ID_TEXT + 4];
    lr_format(name, sizeof name, "%c%s,%s%c", closes_below(cut, k) ? '(' : '[',
              write_break(cut, k, from), write_break(cut, k + 1, to),
              closes_below(cut, k + 1) ? ']' : ')');
    lr_append(out, labels->tree ? labels->texts[k] : lr_text_of(name));
}

static linreg_status build_cut(lr_call *call) {
    const lr_argument *given = &call->arguments[CUT_BREAKS], *labels = &call->arguments[CUT_LABELS];
    cutting cut = {.digits = 3, .right = true};
    size_t intervals = given->count - 1;
    call->made->variable.coding = LR_LEVELS;
    LR_TRY(lr_whole_argument(call, CUT_DIGITS, 1, 17, &cut.digits));
    LR_TRY(lr_truth_argument(call, CUT_RIGHT, &cut.right));
    LR_TRY(lr_truth_argument(call, CUT_INCLUDE, &cut.include));
    if (given->count == 0 || given->is_text)
        return lr_refuse_argument(call, CUT_BREAKS, "numbers");
    if (given->count == 1)
        LR_TRY(lr_whole_argument(call, CUT_BREAKS, 2, MOST_INTERVALS, &intervals));
    if (labels->tree && (!labels->is_text || labels->count != intervals))
        return lr_refuse_argument(call, CUT_LABELS, "a text for each interval");
    if (call->sample)
        LR_TRY(learn_breaks(call, intervals));
    if (given->count == 1 && !lr_has_learnt(call))
        return LINREG_OK;
    lr_sort_reals(given->numbers, given->count);
    cut.breaks = given->count == 1 ? call->made->learnt : (lr_reals){given->numbers, given->count};
    if (cut.breaks.count != intervals + 1 || !rise_strictly(cut.breaks))
        return lr_refuse_data(call, "breaks that all differ");
    double *starts;
    LR_TRY(lr_take_reals(call, &call->made->table, intervals + 1, &starts));
    for (size_t k = 0; k <= intervals; k++) {
        char from[LR_ID_TEXT], to[LR_ID_TEXT];
        const double value = cut.breaks.values[k];
        starts[k] = closes_below(&cut, k) ? nextafter(value, INFINITY) : value;
        while (k > 0 && cut.digits < 17 && /* as many as it takes to tell the breaks apart */
               strcmp(write_break(&cut, k - 1, from), write_break(&cut, k, to)) == 0)
            cut.digits++;
    }
    return name_levels(call, intervals, name_interval, &cut);
}

static void find_intervals(const lr_derived *column, double *cells, size_t count) {
    const lr_reals starts = column->table;
    for (size_t i = 0; i < count; i++) {
        const size_t passed = lr_count_up_to(starts.values, starts.count, fmin(cells[i], DBL_MAX));
        cells[i] = isnan(cells[i])                       ? NAN
                   : passed > 0 && passed < starts.count ? (double)(passed - 1)
                                                         : LR_UNKNOWN_LEVEL;
    }
}

/* The table. */

static const char no_level[] = "has no such level";

const lr_basis lr_number_basis = {.name = "number"};
const lr_basis lr_term_basis = {"term", .build = build_term};
const lr_basis lr_distinct_basis = {"levels",
                                    .build = build_distinct,
                                    find_distinct,
                                    .learns = "levels",
                                    "list them, as in factor(k, levels = 1:3)",
                                    no_level};
const lr_basis lr_pair_basis = {"pairs",
                                .build = build_distinct,
                                find_distinct,
                                .learns = "levels",
                                "use a described category",
                                no_level,
                                .takes_levels = true,
                                .takes_name = true};
const lr_basis lr_member_basis = {"%in%", .build = build_member, look_up, .takes_levels = true};
const lr_basis lr_number_member_basis = {"among", .build = build_number_member, find_members};
const lr_basis lr_factor_basis = {"factor", {"x", "ref", "levels"}, build_factor,
                                  look_up,  .outside = no_level,    true};
static const lr_basis as_factor_basis = {"as.factor", {"x"}, build_factor, .takes_levels = true};
static const lr_basis relevel_basis = {
    "relevel", {"x", "ref"}, build_relevel, look_up, .takes_levels = true};
static const lr_basis sum_coding_basis = {"C",
                                          {"object", "contr"},
                                          build_sum_coding,
                                          look_up,
                                          sum_coded_feature,
                                          .takes_levels = true,
                                          .takes_name = true};
static const lr_basis indicator_basis = {"i",     {"factor_var", "var", "ref"}, build_indicators,
                                         look_up, .takes_levels = true,         .takes_name = true};
static const lr_basis cut_basis = {"cut",
                                   {"x", "breaks", "labels", "include.lowest", "right", "dig.lab"},
                                   build_cut,
                                   find_intervals,
                                   .learns = "breaks",
                                   "list them",
                                   "has no interval"};

const lr_basis *const lr_named_bases[] = {&lr_scale_basis,
                                          &lr_poly_basis,
                                          &lr_bs_basis,
                                          &lr_ns_basis,
                                          &cut_basis,
                                          &lr_factor_basis,
                                          &as_factor_basis,
                                          &relevel_basis,
                                          &sum_coding_basis,
                                          &indicator_basis,
                                          NULL};
