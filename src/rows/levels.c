/* Each thread numbers the ids of some rows in a table of its own. The tables are then merged, and
   what is distinct is sorted. So the levels don't depend on which thread had which rows. */
#include "rows/levels.h"

#include "rows/shares.h"
#include "rows/sort.h"
#include "rows/variables.h"

enum {
    MOST_TABLES = 8,       /* since one thread merges them, and each may hold every id */
    OPERATIONS_AN_ID = 100 /* to merge, sort or index it, mostly in waiting for memory */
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

/* What one share of the rows has of one column. */
typedef struct {
    _Alignas(LR_CACHE_LINE) lr_numbering ids;
    size_t stop;      /* the first row that it couldn't number, or LINREG_NOWHERE */
    uint32_t *levels; /* of each of its ids, once they are merged */
} table;

typedef struct {
    size_t column;
    uint32_t *numbers; /* NULL, or gets each row's level */
    lr_id_type type;   /* that the keys are given in */
    table *tables;     /* one for each share */
    bool done;
} column_search;

/* Columns are searched together, since the cells of a row may share a line of the cache. */
typedef struct {
    const lr_dataset *data;
    column_search *columns;
    size_t count;
    bool lenient; /* a cell that can't be a level is passed over */
    size_t shares;
    lr_arena *arenas; /* one for each share */
} search;

static bool has_nul(lr_text text) {
    return memchr(text.bytes, 0, text.length) != NULL;
}

/* Moves the ids of the rows that are present to the front, and lists those rows. It returns false
   at one whose id can't be a level, and lists that next. An `optional` cell may be missing. */
static bool pick_ids(const search *job, bool optional, const double *weights, size_t count,
                     lr_ids *ids, size_t *rows, size_t *picked) {
    *picked = 0;
    for (size_t i = 0; i < count; i++) {
        const bool good = ids->states[i] == LR_ID_GOOD;
        rows[*picked] = i;
        if ((job->lenient && !good) || (weights && weights[i] == 0) ||
            (optional && ids->states[i] == LR_ID_MISSING))
            continue;
        if (!good)
            return false;
        if (ids->is_text)
            ids->texts[(*picked)++] = ids->texts[i];
        else
            ids->keys[(*picked)++] = ids->keys[i];
    }
    return true;
}

static void number_column(const search *job, const column_search *column, table *own, size_t first,
                          size_t count, const double *weights) {
    lr_ids ids;
    size_t rows[LR_STEP], picked = count, known = own->ids.count;
    uint32_t numbers[LR_STEP];
    lr_view_ids(&job->data->x, column->column, first, count, &ids);
    if (!ids.is_text)
        lr_convert_ids(&ids, count, column->type);
    const bool optional =
        !job->lenient && lr_use_of(&job->data->design, column->column) & LR_USE_OPTIONAL;
    if ((!ids.all_good || weights) && !pick_ids(job, optional, weights, count, &ids, rows, &picked))
        own->stop = first + rows[picked];
    if (lr_number_many(&own->ids, ids.keys, ids.is_text ? ids.texts : NULL, picked, numbers) !=
        LINREG_OK)
        return;
    for (size_t i = 0; ids.is_text && !job->lenient && i < picked && known < own->ids.count; i++)
        if (numbers[i] == known && has_nul(own->ids.texts[known++]))
            own->stop = lr_min(own->stop, first + (picked < count ? rows[i] : i));
    if (column->numbers && picked == count) {
        memcpy(column->numbers + first, numbers, count * sizeof *numbers);
    } else if (column->numbers) {
        memset(column->numbers + first, 0xff, count * sizeof *numbers);
        for (size_t i = 0; i < picked; i++)
            column->numbers[first + rows[i]] = numbers[i];
    }
}

static void number_step(void *context, size_t share, size_t first, size_t count) {
    const search *job = context;
    double room[LR_STEP], *weights = job->data->has_absent_rows ? room : NULL;
    if (weights)
        lr_read_weights(job->data, first, count, 1, weights);
    for (const column_search *at = job->columns; at < job->columns + job->count; at++) {
        table *own = &at->tables[share];
        if (!at->done && own->stop == LINREG_NOWHERE && own->ids.arena->status == LINREG_OK &&
            own->ids.count <= LR_MOST_FEATURES)
            number_column(job, at, own, first, count, weights);
    }
}

static void renumber_step(void *context, size_t share, size_t first, size_t count) {
    const column_search *column = context;
    const uint32_t *levels = column->tables[share].levels;
    for (uint32_t *at = column->numbers + first, *end = at + count; at < end; at++)
        *at = *at == LR_NO_LEVEL ? LR_NO_LEVEL : levels[*at];
}

/* Ids are taken as whole numbers until one isn't, and are then read again in a wider type. */
static linreg_status settle_type(const search *job, column_search *column) {
    size_t stop = LINREG_NOWHERE;
    for (const table *own = column->tables; own < column->tables + job->shares; own++) {
        if (own->ids.arena->status != LINREG_OK)
            return LR_FAIL(LINREG_ERROR_MEMORY, "there is no memory for a column's levels");
        stop = lr_min(stop, own->stop);
    }
    column->done = stop == LINREG_NOWHERE;
    if (column->done)
        return LINREG_OK;
    lr_ids ids;
    lr_view_ids(&job->data->x, column->column, stop, 1, &ids);
    const lr_id_type wider = lr_wider_id_type(column->type, ids.type);
    if (!ids.all_good || lr_same_id_type(wider, column->type))
        return lr_refuse_level(job->data, stop, column->column);
    column->type = wider;
    return LINREG_OK;
}

static void free_arenas(search *job) {
    for (size_t k = 0; job->arenas && k < job->shares; k++)
        lr_arena_free(&job->arenas[k]);
}

/* Fills the tables. The job borrows from the arena, and then needs free_arenas(). */
static linreg_status fill_tables(lr_arena *arena, search *job) {
    const size_t shares = job->shares =
        lr_min(lr_count_shares(arena, job->data->rows, 0), MOST_TABLES);
    table *tables = lr_take(arena, job->count, shares * sizeof *tables);
    LR_TRY(arena->status);
    job->arenas = shares > 1 ? lr_take(arena, shares, sizeof *arena) : arena;
    LR_TRY(arena->status);
    for (size_t k = 0; shares > 1 && k < shares; k++)
        lr_arena_init(&job->arenas[k]);
    job->arenas->run = arena->run; /* since the tables are merged and sorted in the first */
    for (size_t j = 0; j < job->count; j++) {
        job->columns[j].tables = tables + j * shares;
        job->columns[j].type = LR_SIGNED_IDS;
    }
    for (bool done = false; !done;) {
        for (size_t k = 0; k < job->count * shares; k++)
            if (!job->columns[k / shares].done)
                tables[k] = (table){{.arena = &job->arenas[k % shares]}, LINREG_NOWHERE, NULL};
        LR_TRY(lr_pass_shares(arena, job->data->rows, job->count, shares, number_step, job));
        done = true;
        for (size_t j = 0; j < job->count; j++) {
            LR_TRY(settle_type(job, &job->columns[j]));
            done &= job->columns[j].done;
        }
    }
    return LINREG_OK;
}

/* Leaves all of a column's ids in its first table, and gives each other table its ids' numbers
   there. It stops once there are too many. */
static linreg_status merge_tables(const search *job, table *tables) {
    lr_numbering *all = &tables->ids;
    for (table *own = tables + 1; own < tables + job->shares; own++) {
        const lr_numbering *ids = &own->ids;
        own->levels = lr_take(all->arena, ids->count, sizeof *own->levels);
        LR_TRY(all->arena->status);
        for (size_t k = 0; k < ids->count && all->count <= LR_MOST_FEATURES; k += LR_STEP) {
            LR_TRY(lr_number_many(all, ids->keys + k, ids->texts ? ids->texts + k : NULL,
                                  lr_min(LR_STEP, ids->count - k), own->levels + k));
            LR_TRY(lr_progress(all->arena, OPERATIONS_AN_ID * LR_STEP));
        }
    }
    return LINREG_OK;
}

static linreg_status keep_levels(lr_arena *arena, const search *job, column_search *column,
                                 lr_attribute *attribute) {
    table *first = column->tables;
    const lr_numbering *all = &first->ids;
    char text[LR_COLUMN_TEXT];
    lr_item *items;
    LR_TRY(merge_tables(job, first));
    if (all->count > LR_MOST_FEATURES)
        return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, column->column,
                          "%s of x has more than the limit of %d levels",
                          lr_column_text(&job->data->design, column->column, text),
                          LR_MOST_FEATURES);
    LR_TRY(list_ids(all->arena, all, true, &items));
    attribute->found = true;
    if (all->texts || all->count == 0) {
        const char **names;
        size_t count;
        LR_TRY(list_names(all->arena, arena, all, items, attribute, &names, &count));
        LR_TRY(lr_add_levels(arena, attribute, names, count));
    } else {
        uint64_t *keys = lr_take(arena, all->count, sizeof *keys);
        LR_TRY(arena->status);
        for (size_t level = 0; level < all->count; level++)
            keys[level] = items[level].key;
        attribute->keys = keys;
        attribute->levels = all->count;
        attribute->id_type = column->type;
        LR_TRY(lr_index_keys(arena, attribute));
    }
    LR_TRY(lr_progress(all->arena, OPERATIONS_AN_ID * (double)all->count));

    if (!column->numbers)
        return LINREG_OK;
    first->levels = all->slots; /* the slots are no longer needed, and are enough */
    for (size_t level = 0; level < attribute->levels; level++)
        first->levels[items[level].number] = (uint32_t)level;
    for (table *own = first + 1; own < first + job->shares; own++)
        for (size_t k = 0; k < own->ids.count; k++)
            own->levels[k] = first->levels[own->levels[k]];
    return lr_pass_shares(all->arena, job->data->rows, 1, job->shares, renumber_step, column);
}

/* Absorbed columns and clusters need every row's level later, so that is kept. */
linreg_status lr_find_levels(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_attribute *attributes) {
    LR_ARENA(scratch);
    scratch->run = run;
    search job __attribute__((cleanup(free_arenas))) = {
        data, .columns = lr_take(scratch, data->design.columns, sizeof *job.columns)};
    LR_TRY(scratch->status);
    for (size_t j = 0; j < data->design.columns; j++) {
        const bool kept =
            lr_use_of(&data->design, j) & (LR_USE_ABSORBED | LR_USE_CLUSTER) && data->x.depth == 0;
        if (lr_lacks_levels(&data->design, j))
            job.columns[job.count++] = (column_search){
                j, .numbers = kept ? lr_take(arena, data->rows, sizeof(uint32_t)) : NULL};
    }
    LR_TRY(arena->status);
    LR_TRY(job.count > 0 ? fill_tables(scratch, &job) : LINREG_OK);
    for (column_search *at = job.columns; at < job.columns + job.count; at++) {
        LR_TRY(keep_levels(arena, &job, at, &attributes[at->column]));
        attributes[at->column].row_levels = at->numbers;
        attributes[at->column].rows_of = data->x.values;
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
    column_search one = {column, .numbers = *ids};
    search job __attribute__((cleanup(free_arenas))) = {data, &one, .count = 1};
    LR_TRY(fill_tables(scratch, &job));
    return keep_levels(arena, &job, &one, levels);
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
    const lr_dataset data = {.x = *table, .rows = table->rows};
    column_search one = {.column = col};
    search job __attribute__((cleanup(free_arenas))) = {&data, &one, 1, .lenient = true};
    if (coded) {
        lr_visit_dictionaries(table, col, add_entries, &found);
        LR_TRY(scratch->status);
    } else {
        LR_TRY(fill_tables(scratch, &job));
        LR_TRY(merge_tables(&job, one.tables));
    }
    lr_numbering *all = coded ? &found.added : &one.tables->ids;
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
