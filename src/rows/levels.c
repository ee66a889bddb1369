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
} reader;

static linreg_status read_step(reader *in, size_t first) {
    const lr_dataset *data = in->data;
    lr_ids *ids = &in->ids;
    if (first > 0 && first % LR_ROWS_A_REPORT == 0)
        LR_TRY(lr_report_part(in->run, LINREG_STAGE_REDUCE, 0, 1));
    const size_t count = in->present = lr_min(LR_STEP, data->rows - first);
    lr_view_ids(&data->x, in->column, first, count, ids);
    if (ids->all_good && !ids->is_text && !data->has_absent_rows)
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
        if (ids->is_text)
            ids->texts[in->present++] = ids->texts[i];
        else
            ids->keys[in->present++] = ids->keys[i];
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
    return lr_index_levels(arena, attribute);
}

static linreg_status gather(reader *in, lr_numbering *distinct) {
    for (size_t first = 0, number; first < in->data->rows; first += LR_STEP) {
        LR_TRY(read_step(in, first));
        for (size_t i = 0; i < in->present; i++)
            LR_TRY(in->ids.is_text ? lr_number_text(distinct, in->ids.texts[i], &number)
                                   : lr_number_key(distinct, in->ids.keys[i], &number));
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

/* Puts copies of the texts after an attribute's levels. */
static linreg_status append_names(lr_arena *arena, const lr_numbering *texts, bool sorted,
                                  lr_attribute *attribute) {
    size_t bytes = texts->count;
    for (size_t k = 0; k < texts->count; k++)
        bytes += texts->texts[k].length;
    const size_t known = attribute->levels;
    const char **names = (const char **)lr_take(arena, known + texts->count, sizeof *names);
    char *room = lr_take_zeros(arena, bytes, 1);
    LR_TRY(arena->status);
    for (size_t k = 0; k < known; k++)
        names[k] = attribute->level_names[k];
    for (size_t k = 0; k < texts->count; room += texts->texts[k++].length + 1)
        names[known + k] = memcpy(room, texts->texts[k].bytes, texts->texts[k].length);
    if (sorted)
        LR_TRY(sort_names(arena, names + known, texts->count));
    attribute->level_names = names;
    attribute->levels += texts->count;
    return lr_index_levels(arena, attribute);
}

static linreg_status find_column(lr_arena *arena, reader *in, const lr_ticks *ticked,
                                 lr_attribute *attribute) {
    *attribute = (lr_attribute){
        .name = attribute->name, .degree = attribute->degree, .found = true, .zero = ticked->zero};
    if (!ticked->failed)
        return list_ticks(arena, in, ticked, attribute);
    lr_numbering distinct = {.arena = arena};
    LR_TRY(gather(in, &distinct));
    if (distinct.texts || !distinct.keys)
        return append_names(arena, &distinct, true, attribute);
    LR_TRY(sort_keys(arena, &distinct, attribute));
    return lr_index_levels(arena, attribute);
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

/* An integer in a dictionary is a level by its digits. */
static lr_text text_of_id(lr_arena *arena, const lr_ids *ids, size_t i) {
    if (ids->is_text)
        return ids->texts[i];
    char *room = lr_take(arena, LR_KEY_TEXT, 1);
    return room ? lr_write_key(ids->keys[i], ids->zero, room) : (lr_text){"", 0};
}

linreg_status lr_add_levels(lr_arena *arena, const lr_view *table, size_t col,
                            lr_attribute *attribute) {
    const lr_column_facts facts = lr_view_describe(table, col);
    if (facts.problem || (!facts.is_text && !facts.dictionary))
        return LINREG_OK;
    const lr_view view = facts.dictionary ? lr_dictionary_view(&facts) : *table;
    const size_t room = LR_MOST_FEATURES - attribute->levels;
    lr_numbering added = {.arena = arena};
    lr_ids ids;
    for (size_t first = 0, number; first < view.rows && added.count <= room; first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, view.rows - first);
        lr_view_ids(&view, facts.dictionary ? 0 : col, first, count, &ids);
        for (size_t i = 0; i < count; i++) {
            if (ids.states[i] != LR_ID_GOOD)
                continue;
            const lr_text text = text_of_id(arena, &ids, i);
            if (lr_level_of_text(attribute, text) == LR_NO_LEVEL &&
                !memchr(text.bytes, 0, text.length))
                LR_TRY(lr_number_text(&added, text, &number));
        }
        LR_TRY(arena->status);
    }
    if (added.count == 0 || added.count > room)
        return LINREG_OK;
    attribute->degree = 0;
    return append_names(arena, &added, !facts.dictionary, attribute);
}
