/* Integers that lie close together are ticked off in a table, and so come out in order. Others, and
   texts, go through a hash table and are then sorted. */
#include "rows/levels.h"

#include "rows/ticks.h"
#include "rows/variables.h"

#include <stdlib.h>

enum {
    SORTED_AT_ONCE = 1 << 19
};

typedef struct {
    const lr_dataset *data;
    const lr_run *run;
    size_t column;
    size_t present; /* among the rows that were read last; their ids now come first */
    lr_ids ids;
    lr_id_type type;   /* that the keys are given in */
    bool widened;      /* it didn't hold one, and is now another */
    uint32_t *numbers; /* NULL, or gets each row's level, if all are present and hold texts */
} reader;

static linreg_status read_step(reader *in, size_t first) {
    const lr_dataset *data = in->data;
    lr_ids *ids = &in->ids;
    if (first > 0 && first % LR_ROWS_A_REPORT == 0)
        LR_TRY(lr_report_part(in->run, LINREG_STAGE_REDUCE, 0, 1));
    const size_t count = in->present = lr_min(LR_STEP, data->rows - first);
    lr_view_ids(&data->x, in->column, first, count, ids);
    if (ids->all_good && !ids->is_text && !data->has_absent_rows &&
        lr_same_id_type(ids->type, in->type))
        return LINREG_OK;
    double weights[LR_STEP];
    lr_read_weights(data, first, count, 1, weights);
    in->present = 0;
    for (size_t i = 0; i < count; i++) {
        if (weights[i] == 0)
            continue;
        if (ids->states[i] != LR_ID_GOOD ||
            (ids->is_text && memchr(ids->texts[i].bytes, 0, ids->texts[i].length)))
            return lr_refuse_level(data, first + i, in->column);
        if (ids->is_text) {
            ids->texts[in->present++] = ids->texts[i];
        } else if (lr_convert_key(ids->type, in->type, &ids->keys[i])) {
            ids->keys[in->present++] = ids->keys[i];
        } else {
            const lr_id_type wider = lr_wider_id_type(in->type, ids->type);
            in->widened = !lr_same_id_type(wider, in->type);
            in->type = wider;
            return in->widened ? LINREG_OK : lr_refuse_level(data, first + i, in->column);
        }
    }
    return LINREG_OK;
}

static linreg_status check_count(const reader *in, size_t levels) {
    char text[LR_COLUMN_TEXT];
    if (levels <= LR_MOST_FEATURES)
        return LINREG_OK;
    return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, in->column,
                      "%s of x has more than the limit of %d levels",
                      lr_column_text(&in->data->design, in->column, text), LR_MOST_FEATURES);
}

static linreg_status list_ticks(lr_arena *arena, const reader *in, const lr_ticks *ticked,
                                lr_attribute *attribute) {
    size_t levels = 0;
    for (size_t k = 0; k < ticked->span; k++)
        levels += ticked->ticks[k];
    LR_TRY(check_count(in, levels));
    uint64_t *keys = lr_take(arena, levels + 1, sizeof *keys);
    LR_TRY(arena->status);
    for (size_t k = 0, level = 0; k < ticked->span; level += ticked->ticks[k++])
        keys[level] = ticked->least + k;
    attribute->keys = keys;
    attribute->levels = levels;
    attribute->id_type = ticked->type;
    return lr_index_keys(arena, attribute);
}

static linreg_status gather(reader *in, lr_numbering *distinct) {
    lr_ids *ids = &in->ids;
    for (size_t first = 0, done = 0, number; first < in->data->rows && !in->widened;
         first += LR_STEP) {
        LR_TRY(read_step(in, first));
        if (ids->is_text)
            LR_TRY(lr_number_texts(distinct, ids->texts, in->present, ids->keys));
        for (size_t i = 0; ids->is_text && in->numbers && i < in->present; i++)
            in->numbers[done++] = (uint32_t)ids->keys[i];
        for (size_t i = 0; !ids->is_text && i < in->present; i++)
            LR_TRY(lr_number_key(distinct, ids->keys[i], &number));
        LR_TRY(check_count(in, distinct->count));
    }
    return LINREG_OK;
}

/* Millions of levels take seconds to sort and index, so the caller hears between the steps. */
static linreg_status report_step(const lr_arena *arena, size_t levels) {
    return levels < SORTED_AT_ONCE ? LINREG_OK
                                   : lr_report_part(arena->run, LINREG_STAGE_REDUCE, 0, 1);
}

/* A radix sort, from the lowest byte up, which leaves out the bytes that all keys share. */
static linreg_status sort_keys(lr_arena *arena, const lr_numbering *distinct,
                               lr_attribute *attribute) {
    uint64_t *keys = distinct->keys, *spare = (uint64_t *)distinct->slots;
    const size_t count = attribute->levels = distinct->count;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(keys[i] >> shift & 255) + 1]++;
        LR_TRY(report_step(arena, count));
        if (starts[(keys[0] >> shift & 255) + 1] == count)
            continue;
        for (size_t byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[keys[i] >> shift & 255]++] = keys[i];
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    attribute->keys = keys;
    return LINREG_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* qsort() can't report, so a long list is sorted by halves, which are merged. */
static linreg_status sort_names(lr_arena *arena, const char **names, size_t count) {
    if (count <= SORTED_AT_ONCE) {
        qsort((void *)names, count, sizeof *names, compare_names);
        return LINREG_OK;
    }
    const size_t half = count / 2;
    LR_TRY(sort_names(arena, names, half));
    LR_TRY(report_step(arena, count));
    LR_TRY(sort_names(arena, names + half, count - half));
    const lr_mark mark = lr_arena_mark(arena);
    const char **first = (const char **)lr_take(arena, half, sizeof *first);
    LR_TRY(arena->status);
    memcpy((void *)first, (const void *)names, half * sizeof *first);
    for (size_t i = 0, j = half, to = 0; i < half; to++) {
        if (to % SORTED_AT_ONCE == 0)
            LR_TRY(report_step(arena, count));
        names[to] = j < count && strcmp(names[j], first[i]) < 0 ? names[j++] : first[i++];
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Lists copies of some texts, which are made in `store`. */
static linreg_status list_names(lr_arena *arena, lr_arena *store, const lr_numbering *texts,
                                bool sorted, const char ***names) {
    size_t bytes = texts->count;
    for (size_t k = 0; k < texts->count; k++)
        bytes += texts->texts[k].length;
    char *room = lr_take_zeros(store, bytes, 1);
    *names = (const char **)lr_take(arena, texts->count, sizeof **names);
    LR_TRY(store->status);
    LR_TRY(arena->status);
    for (size_t k = 0; k < texts->count; room += texts->texts[k++].length + 1)
        (*names)[k] = memcpy(room, texts->texts[k].bytes, texts->texts[k].length);
    return sorted ? sort_names(arena, *names, texts->count) : LINREG_OK;
}

/* Ids are taken as whole numbers until one isn't, and are then read again in a wider type. */
static linreg_status find_column(lr_arena *arena, reader *in, const lr_ticks *ticked,
                                 lr_attribute *attribute) {
    attribute->found = true;
    if (!ticked->failed)
        return list_ticks(arena, in, ticked, attribute);
    const lr_mark mark = lr_arena_mark(arena);
    lr_numbering distinct;
    in->type = LR_SIGNED_IDS;
    do {
        lr_arena_rewind(arena, mark);
        distinct = (lr_numbering){.arena = arena};
        in->widened = false;
        LR_TRY(gather(in, &distinct));
    } while (in->widened);
    if (distinct.texts || !distinct.keys) {
        const char **names;
        LR_TRY(list_names(arena, arena, &distinct, true, &names));
        LR_TRY(lr_add_levels(arena, attribute, names, distinct.count));
        for (size_t k = 0; in->numbers && k < distinct.count; k++)
            distinct.slots[k] = lr_level_of_text(attribute, distinct.texts[k]);
        for (size_t i = 0; in->numbers && i < in->data->rows; i++)
            in->numbers[i] = distinct.slots[in->numbers[i]];
        return LINREG_OK;
    }
    attribute->id_type = in->type;
    LR_TRY(sort_keys(arena, &distinct, attribute));
    return lr_index_keys(arena, attribute);
}

linreg_status lr_find_levels(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_attribute *attributes) {
    const lr_design *design = &data->design;
    size_t count = 0;
    for (size_t j = 0; j < design->columns; j++)
        count += lr_lacks_levels(design, j);
    lr_ticks *ticked = lr_take_zeros(arena, count, sizeof *ticked);
    LR_TRY(arena->status);
    for (size_t j = 0, k = 0; j < design->columns; j++)
        if (lr_lacks_levels(design, j))
            ticked[k++].column = j;
    LR_TRY(lr_tick_off(arena, data, run, ticked, count));
    for (size_t k = 0; k < count; k++) {
        reader in = {.data = data, .run = run, .column = ticked[k].column};
        LR_TRY(find_column(arena, &in, &ticked[k], &attributes[in.column]));
        LR_TRY(report_step(arena, attributes[in.column].levels));
    }
    return LINREG_OK;
}

linreg_status lr_number_rows(lr_arena *arena, const lr_dataset *data, size_t column,
                             lr_attribute *levels, uint32_t **ids) {
    const lr_design *design = &data->design;
    const lr_run *run = arena->run ? arena->run : &(lr_run){.threads = 1};
    const lr_column_facts facts = lr_view_describe(&data->x, column);
    LR_TRY(lr_check_facts(&facts, "x", column,
                          design->attributes ? design->attributes[column].name : NULL, true));
    lr_attribute *attributes = lr_take_zeros(arena, design->columns, sizeof *attributes);
    LR_TRY(arena->status);
    if (design->attributes)
        attributes[column] = design->attributes[column];
    if (attributes[column].levels == 0) {
        lr_ticks ticked = {.column = column};
        reader in = {.data = data, .run = run, .column = column};
        if (facts.kinds && !(facts.kinds & ~(unsigned)LR_CELLS_TEXT) && !data->has_absent_rows)
            in.numbers = *ids = lr_take(arena, lr_round_up(data->rows, LR_PAD), sizeof **ids);
        LR_TRY(arena->status);
        LR_TRY(lr_tick_off(arena, data, run, &ticked, 1));
        LR_TRY(find_column(arena, &in, &ticked, &attributes[column]));
        *levels = attributes[column];
        if (in.numbers) /* which saves looking each text up again */
            return LINREG_OK;
    }
    *levels = attributes[column];
    lr_dataset described = *data;
    described.design.attributes = attributes;
    return lr_take_ids(arena, &described, run, column, ids);
}

typedef struct {
    const lr_attribute *attribute;
    lr_numbering added;
    lr_view entries; /* the last dictionary */
} additions;

static bool has_room(const additions *found) {
    return found->attribute->levels + found->added.count <= LR_MOST_FEATURES;
}

/* An integer is a level by its digits, unless one reads as it already. */
static linreg_status add_cell(additions *found, const lr_ids *ids, size_t i) {
    lr_arena *arena = found->added.arena;
    size_t number;
    if (ids->is_text)
        return lr_level_of_text(found->attribute, ids->texts[i]) != LR_NO_LEVEL ||
                       memchr(ids->texts[i].bytes, 0, ids->texts[i].length)
                   ? LINREG_OK
                   : lr_number_text(&found->added, ids->texts[i], &number);
    if (lr_level_of_id(found->attribute, ids->keys[i], ids->type, false) != LR_NO_LEVEL)
        return LINREG_OK;
    char *room = lr_take(arena, LR_ID_TEXT, 1);
    LR_TRY(arena->status);
    return lr_number_text(&found->added, lr_write_id(ids->keys[i], ids->type, room), &number);
}

static linreg_status add_cells(additions *found, const lr_view *view, size_t col) {
    lr_ids ids;
    for (size_t first = 0; first < view->rows && has_room(found); first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, view->rows - first);
        lr_view_ids(view, col, first, count, &ids);
        for (size_t i = 0; i < count; i++)
            if (ids.states[i] == LR_ID_GOOD)
                LR_TRY(add_cell(found, &ids, i));
    }
    return LINREG_OK;
}

static linreg_status add_entries(void *context, const lr_view *piece, size_t col) {
    additions *found = context;
    return lr_next_dictionary(piece, col, &found->entries) ? add_cells(found, &found->entries, 0)
                                                           : LINREG_OK;
}

linreg_status lr_list_new_levels(lr_arena *arena, lr_arena *store, const lr_view *table, size_t col,
                                 const lr_attribute *attribute, const char ***names,
                                 size_t *count) {
    const lr_column_facts facts = lr_view_describe(table, col);
    const bool coded = !(facts.kinds & ~(unsigned)LR_CELLS_ENTRIES);
    additions found = {attribute, .added.arena = arena};
    *names = NULL;
    *count = 0;
    if (facts.problem || (!coded && !(facts.kinds & LR_CELLS_TEXT)))
        return LINREG_OK;
    LR_TRY(coded ? lr_visit_pieces(table, col, add_entries, &found)
                 : add_cells(&found, table, col));
    if (found.added.count == 0 || !has_room(&found))
        return LINREG_OK;
    *count = found.added.count;
    return list_names(arena, store, &found.added, !coded, names);
}

unsigned lr_roles_of(const lr_view *table, size_t col) {
    return (lr_view_is_index(table, col) ? LR_ROLE_INDEX : 0U) |
           (lr_view_describe(table, col).kinds == LR_CELLS_TRUTHS ? LR_ROLE_TRUTH : 0U);
}
