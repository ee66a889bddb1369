/* A column's ids are numbered as they come, and what is distinct is then sorted. */
#include "rows/levels.h"

#include "rows/sort.h"
#include "rows/variables.h"

enum {
    OPERATIONS_AN_ID = 100 /* to number, sort or index it, mostly in waiting for memory */
};

_Static_assert((int)LR_STEP <= (int)LR_MOST_NUMBERED, "a step's ids are numbered at once");

/* Sorts distinct texts with no NULs, which agree before `offset`, by their next 8 bytes and then
   each tie by the rest. A tie of over half of them is left to the loop, so calls never nest deep.
 */
static linreg_status sort_texts(lr_arena *arena, const lr_text *texts, lr_item *items,
                                lr_item *spare, size_t count, size_t offset) {
    for (; count > 1; offset += sizeof(uint64_t)) {
        for (size_t i = 0; i < count; i++) {
            const lr_text text = texts[items[i].number];
            uint64_t key = 0;
            for (size_t k = offset; k < offset + sizeof key; k++)
                key = key << 8 | (k < text.length ? (unsigned char)text.bytes[k] : 0U);
            items[i].key = key;
        }
        LR_TRY(lr_sort_items(arena, items, spare, count));
        size_t large = 0, large_end = 0;
        for (size_t first = 0, end = 1; first < count; first = end++) {
            while (end < count && items[end].key == items[first].key)
                end++;
            if (2 * (end - first) > count) {
                large = first;
                large_end = end;
            } else if (end - first > 1) {
                LR_TRY(sort_texts(arena, texts, items + first, spare, end - first, offset + 8));
            }
            LR_TRY(lr_progress(arena, 10));
        }
        items += large;
        count = large_end - large;
    }
    return LINREG_OK;
}

/* Lists some ids with their numbers: in rising order, or unless `sorted`, as they came. */
static linreg_status list_ids(lr_arena *arena, const lr_numbering *ids, bool sorted,
                              lr_item **items) {
    lr_item *list = *items = lr_take(arena, ids->count, 2 * sizeof **items);
    LR_TRY(arena->status);
    if (ids->direct) {
        for (uint64_t key = ids->least, count = 0; count < ids->count; key++) {
            list[count] = (lr_item){key, ids->slots[key & ids->mask] - 1};
            count += ids->slots[key & ids->mask] > 0;
        }
        return LINREG_OK;
    }
    for (size_t k = 0; k < ids->count; k++)
        list[k] = (lr_item){ids->keys[k], k};
    if (!sorted)
        return LINREG_OK;
    return ids->texts ? sort_texts(arena, ids->texts, list, list + ids->count, ids->count, 0)
                      : lr_sort_items(arena, list, list + ids->count, ids->count);
}

/* Lists copies of the texts that an attribute lacks, in the items' order. The copies are made in
   `store`. */
static linreg_status list_names(lr_arena *arena, lr_arena *store, const lr_numbering *ids,
                                const lr_item *items, const lr_attribute *attribute,
                                const char ***names, size_t *count) {
    size_t *lacking = lr_take(arena, ids->count, sizeof *lacking), bytes = 0;
    *names = (const char **)lr_take(arena, ids->count, sizeof **names);
    LR_TRY(arena->status);
    *count = 0;
    for (size_t k = 0; k < ids->count; k++) {
        const lr_text text = ids->texts[items[k].number];
        if (attribute->levels == 0 || lr_level_of_text(attribute, text) == LR_NO_LEVEL) {
            lacking[(*count)++] = items[k].number;
            bytes += text.length + 1;
        }
    }
    char *room = lr_take_zeros(store, bytes, 1);
    LR_TRY(store->status);
    for (size_t k = 0; k < *count; k++) {
        const lr_text text = ids->texts[lacking[k]];
        (*names)[k] = memcpy(room, text.bytes, text.length);
        room += text.length + 1;
    }
    return LINREG_OK;
}

/* The search for one column's ids. */
typedef struct {
    size_t column;
    lr_numbering ids;
    lr_id_type type;   /* of the keys */
    uint32_t *numbers; /* NULL, or gets each row's number */
    bool lenient;      /* a cell that can't be a level is passed over */
    size_t done;       /* rows */
} search;

static bool has_nul(lr_text text) {
    return memchr(text.bytes, 0, text.length) != NULL;
}

/* Ids are taken as whole numbers until one isn't. The search then starts again in a wider type. */
static linreg_status widen_type(const lr_dataset *data, size_t row, search *job) {
    lr_ids ids;
    lr_view_ids(&data->x, job->column, row, 1, &ids);
    const lr_id_type wider = lr_wider_id_type(job->type, ids.type);
    if (!ids.all_good || lr_same_id_type(wider, job->type))
        return lr_refuse_level(data, row, job->column);
    *job = (search){job->column, {.arena = job->ids.arena}, wider, .numbers = job->numbers};
    return LINREG_OK;
}

/* Numbers the ids of the next rows that are present. */
static linreg_status number_step(const lr_dataset *data, search *job) {
    const size_t first = job->done, count = lr_min(LR_STEP, data->rows - first);
    const bool optional = !job->lenient && lr_use_of(&data->design, job->column) & LR_USE_OPTIONAL;
    lr_ids ids;
    double weights[LR_STEP];
    lr_view_ids(&data->x, job->column, first, count, &ids);
    if (!ids.is_text)
        lr_convert_ids(&ids, count, job->type);
    if (data->has_absent_rows)
        lr_read_weights(data, first, count, 1, weights);

    /* Unless all the rows count, the ids of those that do are moved to the front. */
    const bool all = ids.all_good && !data->has_absent_rows;
    size_t rows[LR_STEP], picked = all ? count : 0, known = job->ids.count;
    for (size_t i = 0; !all && i < count; i++) {
        const bool good = ids.states[i] == LR_ID_GOOD;
        if ((data->has_absent_rows && weights[i] == 0) || (job->lenient && !good) ||
            (optional && ids.states[i] == LR_ID_MISSING))
            continue;
        if (!good)
            return widen_type(data, first + i, job);
        if (ids.is_text)
            ids.texts[picked] = ids.texts[i];
        else
            ids.keys[picked] = ids.keys[i];
        rows[picked++] = i;
    }

    uint32_t room[LR_STEP], *numbers = all && job->numbers ? job->numbers + first : room;
    LR_TRY(lr_number_many(&job->ids, ids.keys, ids.is_text ? ids.texts : NULL, picked, numbers));
    for (size_t i = 0; ids.is_text && !job->lenient && i < picked && known < job->ids.count; i++)
        if (numbers[i] == known && has_nul(job->ids.texts[known++]))
            return lr_refuse_level(data, first + (all ? i : rows[i]), job->column);
    if (!all && job->numbers) {
        memset(job->numbers + first, 0xff, count * sizeof *numbers); /* which is LR_NO_LEVEL */
        for (size_t i = 0; i < picked; i++)
            job->numbers[first + rows[i]] = numbers[i];
    }
    job->done = job->ids.count > LR_MOST_FEATURES ? data->rows : first + count;
    return lr_progress(job->ids.arena, OPERATIONS_AN_ID * (double)count);
}

/* Columns are searched together, since the cells of a row may share a line of the cache. */
static linreg_status search_columns(lr_arena *scratch, const lr_dataset *data, search *jobs,
                                    size_t count) {
    for (search *job = jobs; job < jobs + count; job++) {
        job->ids.arena = scratch;
        job->type = LR_SIGNED_IDS;
    }
    for (size_t first = 0; first < data->rows; first += LR_STEP)
        for (search *job = jobs; job < jobs + count; job++)
            while (job->done <= first)
                LR_TRY(number_step(data, job));
    return LINREG_OK;
}

/* Sorts the ids into an attribute's levels, and turns the rows' numbers into those. */
static linreg_status keep_levels(lr_arena *arena, const lr_dataset *data, const search *job,
                                 lr_attribute *attribute) {
    const lr_numbering *ids = &job->ids;
    lr_arena *scratch = ids->arena;
    char text[LR_COLUMN_TEXT];
    lr_item *items;
    if (ids->count > LR_MOST_FEATURES)
        return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, job->column,
                          "%s of x has more than the limit of %d levels",
                          lr_column_text(&data->design, job->column, text), LR_MOST_FEATURES);
    LR_TRY(list_ids(scratch, ids, true, &items));
    attribute->found = true;
    if (ids->texts || ids->count == 0) {
        const char **names;
        size_t count;
        LR_TRY(list_names(scratch, arena, ids, items, attribute, &names, &count));
        LR_TRY(lr_add_levels(arena, attribute, names, count));
    } else {
        uint64_t *keys = lr_take(arena, ids->count, sizeof *keys);
        LR_TRY(arena->status);
        for (size_t level = 0; level < ids->count; level++)
            keys[level] = items[level].key;
        attribute->keys = keys;
        attribute->levels = ids->count;
        attribute->id_type = job->type;
        LR_TRY(lr_index_keys(arena, attribute));
    }
    uint32_t *levels = ids->slots,
             *numbers = job->numbers; /* the slots have served, and are enough */
    for (size_t level = 0; level < ids->count; level++)
        levels[items[level].number] = (uint32_t)level;
    for (size_t row = 0; numbers && row < data->rows; row++)
        numbers[row] = numbers[row] == LR_NO_LEVEL ? LR_NO_LEVEL : levels[numbers[row]];
    return lr_progress(scratch, OPERATIONS_AN_ID * (double)ids->count);
}

/* Absorbed columns and clusters need every row's level later, so that is kept. */
linreg_status lr_find_levels(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_attribute *attributes) {
    LR_ARENA(scratch);
    scratch->run = run;
    size_t count = 0;
    search *jobs = lr_take(scratch, data->design.columns, sizeof *jobs);
    LR_TRY(scratch->status);
    for (size_t j = 0; j < data->design.columns; j++) {
        const bool kept =
            lr_use_of(&data->design, j) & (LR_USE_ABSORBED | LR_USE_CLUSTER) && data->x.depth == 0;
        if (lr_lacks_levels(&data->design, j))
            jobs[count++] =
                (search){j, .numbers = kept ? lr_take(arena, data->rows, sizeof(uint32_t)) : NULL};
    }
    LR_TRY(arena->status);
    LR_TRY(search_columns(scratch, data, jobs, count));
    for (const search *job = jobs; job < jobs + count; job++) {
        LR_TRY(keep_levels(arena, data, job, &attributes[job->column]));
        attributes[job->column].row_levels = job->numbers;
        attributes[job->column].rows_of = data->x.values;
    }
    return LINREG_OK;
}

linreg_status lr_number_rows(lr_arena *arena, const lr_dataset *data, size_t column,
                             lr_attribute *levels, uint32_t **ids) {
    const lr_column_facts facts = lr_view_describe(&data->x, column);
    const lr_attribute *given = lr_attribute_of(&data->design, column);
    *levels = given ? *given : (lr_attribute){0};
    LR_TRY(lr_check_facts(&facts, "x", column, levels->name, true));
    if (levels->levels > 0)
        return lr_take_ids(arena, data, arena->run, column, ids);
    *ids = lr_take(arena, lr_round_up(data->rows, LR_PAD), sizeof **ids);
    LR_TRY(arena->status);
    LR_ARENA(scratch);
    scratch->run = arena->run;
    search job = {column, .numbers = *ids};
    LR_TRY(search_columns(scratch, data, &job, 1));
    return keep_levels(arena, data, &job, levels);
}

/* The levels that a table describes. */

typedef struct {
    const lr_attribute *attribute;
    lr_numbering added;
} additions;

/* An integer is a level by its digits, unless one reads as it already. */
static void add_entries(void *context, const lr_view *entries) {
    additions *found = context;
    lr_ids ids;
    for (size_t row = 0; row < entries->rows && found->added.count <= LR_MOST_FEATURES; row++) {
        const size_t i = row % LR_STEP;
        if (i == 0)
            lr_view_ids(entries, 0, row, lr_min(LR_STEP, entries->rows - row), &ids);
        if (ids.states[i] != LR_ID_GOOD ||
            (!ids.is_text &&
             lr_level_of_id(found->attribute, ids.keys[i], ids.type, false) != LR_NO_LEVEL))
            continue;
        char *room = ids.is_text ? NULL : lr_take(found->added.arena, LR_ID_TEXT, 1);
        if (found->added.arena->status != LINREG_OK)
            return;
        (void)lr_number_text(&found->added,
                             room ? lr_write_id(ids.keys[i], ids.type, room) : ids.texts[i],
                             &(size_t){0});
    }
}

linreg_status lr_list_new_levels(lr_arena *arena, lr_arena *store, const lr_view *table, size_t col,
                                 const lr_attribute *attribute, const char ***names,
                                 size_t *count) {
    const lr_column_facts facts = lr_view_describe(table, col);
    const bool coded = !(facts.kinds & ~(unsigned)LR_CELLS_ENTRIES);
    *names = NULL;
    *count = 0;
    if (facts.problem || (!coded && !(facts.kinds & LR_CELLS_TEXT)))
        return LINREG_OK;
    LR_ARENA(scratch);
    scratch->run = arena->run;
    additions found = {attribute, .added.arena = scratch};
    search job = {col, .lenient = true};
    if (coded)
        lr_visit_dictionaries(table, col, add_entries, &found);
    else
        LR_TRY(search_columns(scratch, &(lr_dataset){.x = *table, .rows = table->rows}, &job, 1));
    LR_TRY(scratch->status);
    lr_numbering *all = coded ? &found.added : &job.ids;
    if (all->count > LR_MOST_FEATURES)
        return LINREG_OK;
    size_t kept = 0;
    for (size_t k = 0; k < all->count; k++)
        if (!has_nul(all->texts[k]))
            all->texts[kept++] = all->texts[k];
    all->count = kept;
    lr_item *items;
    LR_TRY(list_ids(scratch, all, !coded, &items));
    LR_TRY(list_names(arena, store, all, items, attribute, names, count));
    *count = attribute->levels + *count <= LR_MOST_FEATURES ? *count : 0;
    return LINREG_OK;
}
