/* What the bases share, and those that make categories. Splines, poly() and scale() are in
   splines.c. */
#include "terms/bases.h"

#include "base/os/text.h"
#include "terms/layout.h"

#include <stdlib.h>

static linreg_status spend(lr_call *call, size_t cells) {
    if (cells > *call->budget)
        return LR_FAIL_IN(call->in, LINREG_ERROR_LIMIT, call->at,
                          "the formula's splines and categories pass the limit of 512 MiB");
    *call->budget -= cells;
    return LINREG_OK;
}

linreg_status lr_take_table(lr_call *call, size_t count, double **table) {
    LR_TRY(spend(call, count));
    *table = lr_take_zeros(call->in->arena, count, sizeof **table);
    call->made->table = (lr_reals){*table, count};
    return call->in->arena->status;
}

linreg_status lr_take_learnt(lr_call *call, size_t count, double **learnt) {
    *learnt = lr_take_zeros(call->in->arena, count, sizeof **learnt);
    call->made->learnt = (lr_reals){*learnt, count};
    return call->in->arena->status;
}

linreg_status lr_refuse_argument(const lr_call *call, size_t k, const char *what) {
    const char *at = call->arguments[k].at;
    return LR_MISTAKE(call->in, at ? at : call->at, "the %s of %s() must be %s",
                      call->made->basis->arguments[k], call->made->basis->name, what);
}

linreg_status lr_refuse_data(const lr_call *call, const char *need) {
    return LR_MISTAKE(call->in, call->at, "%s() needs %s", call->made->basis->name, need);
}

linreg_status lr_whole_argument(const lr_call *call, size_t k, size_t least, size_t most,
                                size_t *value) {
    const lr_argument *given = &call->arguments[k];
    if (!given->at)
        return LINREG_OK;
    const double number = given->count == 1 && !given->texts ? given->numbers[0] : NAN;
    if (number >= (double)least && number <= (double)most && number == floor(number)) {
        *value = (size_t)number;
        return LINREG_OK;
    }
    char range[80];
    lr_format(range, sizeof range, "a whole number from %zu to %zu", least, most);
    const linreg_status status = lr_refuse_argument(call, k, range);
    return number > (double)most ? LINREG_ERROR_LIMIT : status;
}

linreg_status lr_truth_argument(const lr_call *call, size_t k, bool *value) {
    const lr_argument *given = &call->arguments[k];
    if (given->at && (given->count != 1 || given->texts))
        return lr_refuse_argument(call, k, "TRUE or FALSE");
    *value = given->at ? given->numbers[0] != 0 : *value;
    return LINREG_OK;
}

static int compare_reals(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void lr_sort_reals(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_reals);
}

static bool rise_strictly(lr_reals list) {
    bool rise = true;
    for (size_t k = 1; k < list.count; k++)
        rise &= list.values[k] > list.values[k - 1];
    return rise;
}

const lr_basis lr_expression_basis = {.name = "I"}, lr_powers_basis = {.name = "I"},
               lr_factor_basis = {.name = "factor"};

/* Names the levels. `write` places the name of one, with no NUL, and is called twice for each. */
typedef void (*namer)(const lr_call *call, size_t level, lr_layout *out);

static linreg_status name_levels(lr_call *call, size_t count, namer write) {
    lr_arena *arena = call->in->arena;
    lr_layout out = {NULL, count};
    for (size_t level = 0; level < count; level++)
        write(call, level, &out);
    LR_TRY(spend(call, out.used / sizeof(double)));
    out = (lr_layout){lr_take_zeros(arena, out.used, 1), 0};
    const char **names = (const char **)lr_take(arena, count, sizeof *names);
    LR_TRY(arena->status);
    for (size_t level = 0; level < count; level++, out.used++) {
        names[level] = out.memory + out.used;
        write(call, level, &out);
    }
    return lr_add_levels(arena, &call->made->attribute, names, count);
}

static void append_level(lr_layout *out, const lr_attribute *category, size_t level) {
    char digits[LR_ID_TEXT];
    lr_append(out, lr_text_of(lr_level_name(category, level, digits)));
}

static linreg_status build_truth(lr_call *call) {
    call->made->is_category = true;
    return lr_add_levels(call->in->arena, &call->made->attribute,
                         (const char *const[]){"false", "true"}, 2);
}

const lr_basis lr_truth_basis = {"I", .build = build_truth};

/* The distinct values of an expression. They are learnt in rising order. Where they are whole
   numbers that lie close together, a table has the position of each. */

static linreg_status learn_distinct(lr_call *call) {
    lr_numbering distinct = {.arena = call->in->arena};
    for (size_t i = 0, number; i < call->rows; i++) {
        uint64_t key;
        if (i > 0 && call->sample[i] == call->sample[i - 1])
            continue;
        (void)lr_key_of_real(call->sample[i], LR_REAL_IDS, &key);
        LR_TRY(lr_number_key(&distinct, key, &number));
        if (distinct.count > LR_MOST_FEATURES)
            return LR_FAIL_IN(call->in, LINREG_ERROR_LIMIT, call->at,
                              "this has more than the limit of %d levels", LR_MOST_FEATURES);
    }
    double *values;
    LR_TRY(lr_take_learnt(call, distinct.count, &values));
    for (size_t k = 0; k < distinct.count; k++)
        values[k] = lr_real_of_key(distinct.keys[k]);
    lr_sort_reals(values, distinct.count);
    return LINREG_OK;
}

static linreg_status tabulate_distinct(lr_call *call) {
    const lr_reals found = call->made->learnt;
    const double span = found.values[found.count - 1] - found.values[0];
    bool close = span < (double)lr_min(8 * found.count + 64, *call->budget / 2);
    for (size_t k = 0; k < found.count; k++)
        close &= found.values[k] == floor(found.values[k]);
    if (!close)
        return LINREG_OK;
    double *positions;
    LR_TRY(lr_take_table(call, (size_t)span + 1, &positions));
    for (size_t k = 0; k < found.count; k++)
        positions[(size_t)(found.values[k] - found.values[0])] = (double)k;
    return LINREG_OK;
}

/* A pair's value is the first level's position times the second's levels, plus its position. */
static void name_distinct(const lr_call *call, size_t level, lr_layout *out) {
    const double value = call->made->learnt.values[level];
    const lr_attribute *second = call->categories[1];
    char digits[LR_ID_TEXT];
    uint64_t key;
    if (second) {
        append_level(out, call->categories[0], (size_t)((uint64_t)value / second->levels));
        lr_append(out, lr_text_of("_"));
        append_level(out, second, (size_t)((uint64_t)value % second->levels));
        return;
    }
    const lr_id_type type =
        lr_key_of_real(value, LR_SIGNED_IDS, &key) ? LR_SIGNED_IDS : LR_REAL_IDS;
    (void)lr_key_of_real(value, type, &key);
    lr_append(out, lr_write_id(key, type, digits));
}

static linreg_status build_distinct(lr_call *call) {
    lr_derived *made = call->made;
    made->is_category = true;
    if (call->sample)
        LR_TRY(learn_distinct(call));
    made->waits |= !made->learnt.values;
    if (made->waits)
        return LINREG_OK;
    const lr_reals found = made->learnt;
    const lr_attribute *const *pair = call->categories;
    if (found.count == 0 || !rise_strictly(found) ||
        (pair[1] &&
         !(found.values[0] >= 0 &&
           found.values[found.count - 1] < (double)pair[0]->levels * (double)pair[1]->levels)))
        return lr_refuse_data(call, "a row that has a value");
    LR_TRY(tabulate_distinct(call));
    return name_levels(call, found.count, name_distinct);
}

static void find_distinct(const lr_derived *column, double *cells, size_t count) {
    const lr_reals found = column->learnt, table = column->table;
    for (size_t i = 0; i < count; i++) {
        const double slot = cells[i] - found.values[0];
        const size_t k = slot >= 0 && slot < (double)table.count
                             ? (size_t)table.values[(size_t)slot]
                             : lr_count_below(found.values, found.count - 1, cells[i], false);
        cells[i] = found.values[k] == cells[i] ? (double)k
                   : isnan(cells[i])           ? NAN
                                               : LR_UNKNOWN_LEVEL;
    }
}

const lr_basis lr_distinct_basis = {"factor",
                                    .build = build_distinct,
                                    .transform = find_distinct,
                                    .learns = "levels",
                                    .instead = "use cut(), or a described category",
                                    .outside = "has no such level"};
const lr_basis lr_pair_basis = {"^",
                                .build = build_distinct,
                                .transform = find_distinct,
                                .learns = "levels",
                                .instead = "use a described category",
                                .outside = "has no such level"};

/* The bases that recode a category. Their table has a value for each of its levels, and then one
   for a cell that is none of them. */

static void look_up(const lr_derived *column, double *cells, size_t count) {
    const lr_reals table = column->table;
    for (size_t i = 0; i < count; i++)
        if (!isnan(cells[i]))
            cells[i] = table.values[cells[i] < 0 ? table.count - 1 : (size_t)cells[i]];
}

static uint32_t level_of_item(const lr_call *call, const lr_argument *list, size_t k) {
    uint64_t key;
    if (list->texts)
        return lr_level_of_text(call->categories[0], lr_text_of(list->texts[k]));
    return lr_key_of_real(list->numbers[k], LR_REAL_IDS, &key)
               ? lr_level_of_id(call->categories[0], key, LR_REAL_IDS, list->is_truth)
               : LR_NO_LEVEL;
}

/* Starts the table, with 1 for the levels that are listed and 0 for the rest. A list may name
   levels that the data lacks, but one that names none is a mistake. */
static linreg_status mark_levels(lr_call *call, const lr_argument *list, double **table) {
    const lr_attribute *category = call->categories[0];
    LR_TRY(lr_take_table(call, category->levels + 1, table));
    bool any = list->count == 0;
    for (size_t k = 0; k < list->count; k++) {
        const uint32_t level = level_of_item(call, list, k);
        if (level != LR_NO_LEVEL)
            (*table)[level] = 1;
        any |= level != LR_NO_LEVEL;
    }
    if (any)
        return LINREG_OK;
    char number[LR_ID_TEXT], hint[LR_HINT_TEXT];
    lr_format(number, sizeof number, "%.15g", list->numbers[0]);
    lr_guess guess = {.wanted = lr_text_of(list->texts ? list->texts[0] : number)};
    for (size_t k = 0; list->texts && category->level_names && k < category->levels; k++)
        lr_offer_name(&guess, category->level_names[k]);
    return LR_MISTAKE(call->in, list->at, "\"%.100s\" has no level \"%.*s\"%s", category->name,
                      LR_SHOWN(guess.wanted), lr_hint(&guess, hint));
}

static linreg_status build_member(lr_call *call) {
    double *table;
    return call->made->waits ? LINREG_OK : mark_levels(call, &call->arguments[1], &table);
}

const lr_basis lr_member_basis = {"%in%", {"x", "table"}, true, build_member, .transform = look_up};

static void name_after_source(const lr_call *call, size_t level, lr_layout *out) {
    append_level(out, call->categories[0], call->sources[level]);
}

/* Names the new levels, each after the first of the old ones that the table sends to it. */
static linreg_status name_recoded(lr_call *call, double *table, size_t count) {
    const size_t levels = call->categories[0]->levels;
    call->sources = lr_take(call->in->arena, count, sizeof *call->sources);
    LR_TRY(call->in->arena->status);
    for (size_t level = levels; level-- > 0;)
        if (table[level] >= 0)
            call->sources[(size_t)table[level]] = level;
    table[levels] = LR_UNKNOWN_LEVEL;
    return name_levels(call, count, name_after_source);
}

/* The marked levels become level 0, and the others follow in their order. */
static linreg_status put_first(lr_call *call, double *table, bool any) {
    size_t count = any;
    for (size_t level = 0; level < call->categories[0]->levels; level++)
        table[level] = table[level] != 0 ? 0 : (double)count++;
    return name_recoded(call, table, count);
}

/* relevel() and i(), whose last argument is the reference. */
static linreg_status build_referenced(lr_call *call) {
    const bool indicators = call->made->basis == &lr_indicator_basis;
    const lr_argument *reference = &call->arguments[indicators ? 2 : 1];
    call->made->is_category = true;
    call->made->has_reference = indicators && reference->count > 0;
    if (!indicators && reference->count != 1)
        return lr_refuse_argument(call, 1, "one level");
    if (call->made->waits)
        return LINREG_OK;
    double *table;
    LR_TRY(mark_levels(call, reference, &table));
    return put_first(call, table, reference->count > 0);
}

/* As in R, a number given to relevel() is the level's place, from 1. */
static linreg_status put_place_first(lr_call *call, size_t k) {
    size_t place = 1;
    double *table;
    call->made->is_category = true;
    LR_TRY(lr_whole_argument(
        call, k, 1, call->made->waits ? LR_MOST_FEATURES : call->categories[0]->levels, &place));
    if (call->made->waits)
        return LINREG_OK;
    LR_TRY(mark_levels(call, &(lr_argument){0}, &table));
    table[place - 1] = 1;
    return put_first(call, table, true);
}

static linreg_status build_relevel(lr_call *call) {
    const lr_argument *reference = &call->arguments[1];
    return reference->at && !reference->texts && !reference->is_truth ? put_place_first(call, 1)
                                                                      : build_referenced(call);
}

/* factor() with a reference, or with its levels listed in their order. */
static linreg_status build_factor(lr_call *call) {
    const lr_argument *listed = &call->arguments[2];
    if (!listed->at)
        return build_referenced(call);
    call->made->is_category = true;
    if (call->arguments[1].at || listed->count == 0)
        return lr_refuse_argument(call, 2, "a list whose first is the baseline, with no ref");
    if (call->made->waits)
        return LINREG_OK;
    double *table;
    size_t count = 0;
    LR_TRY(mark_levels(call, listed, &table));
    for (size_t level = 0; level < call->categories[0]->levels; level++)
        table[level] = LR_UNKNOWN_LEVEL;
    for (size_t k = 0; k < listed->count; k++) {
        const uint32_t level = level_of_item(call, listed, k);
        if (level != LR_NO_LEVEL && table[level] < 0)
            table[level] = (double)count++;
    }
    return name_recoded(call, table, count);
}

/* Sum coding compares each level with the mean of all, which a level with no rows would leave
   undetermined. So a fit learns which levels have rows, and the others predict NaN. A stream takes
   them all. */
static linreg_status build_sum_coding(lr_call *call) {
    lr_derived *made = call->made;
    const size_t levels = call->categories[0]->levels;
    double *table;
    size_t count = 0;
    LR_TRY(lr_take_table(call, levels + 1, &table));
    if (call->sample) {
        double *has_rows;
        LR_TRY(lr_take_learnt(call, levels, &has_rows));
        for (size_t i = 0; i < call->rows; i++)
            has_rows[(size_t)call->sample[i]] = 1;
    }
    for (size_t level = 0; level < levels; level++)
        table[level] =
            level >= made->learnt.count || made->learnt.values[level] != 0 ? (double)count++ : NAN;
    if (count == 0)
        return lr_refuse_data(call, "a row that has a level");
    made->width = count - 1;
    made->wants_sample = !made->learnt.values;
    return name_recoded(call, table, count);
}

static linreg_status build_contrasts(lr_call *call) {
    const lr_argument *coding = &call->arguments[1];
    const char *name = !coding->at ? "treatment" : coding->texts ? coding->texts[0] : "";
    name += strncmp(name, "contr.", 6) == 0 ? 6 : 0;
    if (strcmp(name, "treatment") == 0)
        return put_place_first(call, 2);
    if (strcmp(name, "sum") != 0 || call->arguments[2].at)
        return lr_refuse_argument(call, 1, "sum, or treatment with a base");
    call->made->is_category = true;
    return call->made->waits ? LINREG_OK : build_sum_coding(call);
}

/* The last level is minus the sum of the others. */
static void sum_coded_feature(const lr_derived *column, size_t k, double *cells, double *spare,
                              size_t count, double *out) {
    (void)spare;
    const double own = (double)k, last = (double)column->width;
    for (size_t i = 0; i < count; i++)
        out[i] = isnan(cells[i]) ? NAN : (double)((cells[i] == own) - (cells[i] == last));
}

static const lr_basis relevel_basis = {
    "relevel", {"x", "ref"}, true, build_relevel, .transform = look_up};
static const lr_basis recoded_basis = {"factor", {"x", "ref", "levels"},        true, build_factor,
                                       look_up,  .outside = "has no such level"};
static const lr_basis contrasts_basis = {
    "C", {"object", "contr", "base"}, true, build_contrasts, look_up, .feature = sum_coded_feature};
const lr_basis lr_indicator_basis = {
    "i", {"factor_var", "var", "ref"}, true, build_referenced, .transform = look_up};

/* cut(). Its table has the breaks, whether intervals are closed on the right, and whether the
   outermost one is closed at both ends. */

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
    LR_TRY(lr_take_learnt(call, intervals + 1, &breaks));
    for (size_t k = 1; k < intervals; k++)
        breaks[k] = least + (double)k * ((most - least) / (double)intervals);
    breaks[0] = least - (most - least) / 1000;
    breaks[intervals] = most + (most - least) / 1000;
    return LINREG_OK;
}

static void write_break(double value, size_t digits, char text[LR_ID_TEXT]) {
    if (isinf(value))
        lr_format(text, LR_ID_TEXT, "%sInf", value < 0 ? "-" : "");
    else
        lr_format(text, LR_ID_TEXT, "%.*g", (int)digits, value + 0.0);
}

/* Such as "(0,10]". The column's degree is the number of digits. */
static void name_interval(const lr_call *call, size_t k, lr_layout *out) {
    const double *breaks = call->made->table.values;
    const size_t last = call->made->table.count - 3;
    const bool right = breaks[last + 1] != 0,
               closed = breaks[last + 2] != 0 && k == (right ? 0 : last - 1);
    char from[LR_ID_TEXT], to[LR_ID_TEXT], name[2 * LR_ID_TEXT + 4];
    write_break(breaks[k], call->made->degree, from);
    write_break(breaks[k + 1], call->made->degree, to);
    lr_format(name, sizeof name, "%c%s,%s%c", right && !closed ? '(' : '[', from, to,
              right || closed ? ']' : ')');
    lr_append(out, lr_text_of(name));
}

/* As many more digits as it takes to tell the breaks apart. */
static size_t digits_for(lr_reals breaks, size_t digits) {
    char from[LR_ID_TEXT], to[LR_ID_TEXT];
    for (size_t k = 0; k + 1 < breaks.count && digits < 17; k++) {
        write_break(breaks.values[k], digits, from);
        write_break(breaks.values[k + 1], digits, to);
        if (strcmp(from, to) == 0)
            return digits_for(breaks, digits + 1);
    }
    return digits;
}

static linreg_status build_cut(lr_call *call) {
    const lr_argument *given = &call->arguments[CUT_BREAKS], *labels = &call->arguments[CUT_LABELS];
    lr_derived *made = call->made;
    bool right = true, include = false;
    size_t intervals = given->count - 1, digits = 3;
    made->is_category = true;
    LR_TRY(lr_whole_argument(call, CUT_DIGITS, 1, 17, &digits));
    LR_TRY(lr_truth_argument(call, CUT_RIGHT, &right));
    LR_TRY(lr_truth_argument(call, CUT_INCLUDE, &include));
    if (given->count == 0 || given->texts)
        return lr_refuse_argument(call, CUT_BREAKS, "numbers");
    lr_sort_reals(given->numbers, given->count);
    lr_reals breaks = {given->numbers, given->count};
    if (given->count == 1) {
        LR_TRY(lr_whole_argument(call, CUT_BREAKS, 2, MOST_INTERVALS, &intervals));
        if (call->sample)
            LR_TRY(learn_breaks(call, intervals));
        breaks = made->learnt;
    }
    if (labels->at && (!labels->texts || labels->count != intervals))
        return lr_refuse_argument(call, CUT_LABELS, "a text for each interval");
    made->waits |= !breaks.values;
    if (!breaks.values)
        return LINREG_OK;
    if (breaks.count != intervals + 1 || !rise_strictly(breaks))
        return lr_refuse_data(call, "breaks that all differ");
    double *table;
    LR_TRY(lr_take_table(call, breaks.count + 2, &table));
    memcpy(table, breaks.values, breaks.count * sizeof *table);
    table[breaks.count] = right;
    table[breaks.count + 1] = include;
    made->degree = digits_for(breaks, digits);
    return labels->at ? lr_add_levels(call->in->arena, &made->attribute, labels->texts, intervals)
                      : name_levels(call, intervals, name_interval);
}

static void find_intervals(const lr_derived *column, double *cells, size_t count) {
    const double *breaks = column->table.values;
    const size_t last = column->table.count - 3;
    const bool right = breaks[last + 1] != 0, include = breaks[last + 2] != 0;
    for (size_t i = 0; i < count; i++) {
        size_t below = lr_count_below(breaks, last + 1, cells[i], !right);
        if (include && cells[i] == breaks[right ? 0 : last])
            below = right ? 1 : last;
        cells[i] = below > 0 && below <= last ? (double)(below - 1)
                   : isnan(cells[i])          ? NAN
                                              : LR_UNKNOWN_LEVEL;
    }
}

const lr_basis lr_cut_basis = {"cut",
                               {"x", "breaks", "labels", "include.lowest", "right", "dig.lab"},
                               .build = build_cut,
                               .transform = find_intervals,
                               .learns = "breaks",
                               .instead = "list them",
                               .outside = "has no interval"};

const lr_basis *const lr_named_bases[] = {
    &lr_scale_basis, &lr_poly_basis, &lr_bs_basis,     &lr_ns_basis,        &lr_cut_basis,
    &recoded_basis,  &relevel_basis, &contrasts_basis, &lr_indicator_basis, NULL};
