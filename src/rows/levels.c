/* Each thread numbers the ids of some rows in a hash table of its own. The tables are then merged,
   and what is distinct is sorted. So the levels don't depend on which thread had which rows. */
#include "rows/levels.h"

#include "rows/variables.h"

#include <stdatomic.h>

enum {
    TASK_ROWS = 1 << 15,
    MOST_TABLES = 8,       /* since one thread merges them, and each may hold every id */
    LEAST_RADIX = 64,      /* fewer are sorted by insertion */
    CLOSE_KEYS = 1 << 18,  /* a flag for each still fits in the second cache */
    IDS_A_REPORT = 1 << 19 /* millions of levels take seconds to merge, sort and index */
};

_Static_assert((int)LR_STEP <= (int)LR_MOST_NUMBERED, "a step's ids are numbered at once");

static linreg_status report_step(const lr_run *run, size_t ids) {
    return ids < IDS_A_REPORT ? LINREG_OK : lr_report_part(run, LINREG_STAGE_REDUCE, 0, 1);
}

/* Sorting. */

typedef struct {
    uint64_t key;
    size_t number;
} item;

/* A radix sort, from the lowest byte up, which leaves out the bytes that all keys share. */
static linreg_status sort_items(const lr_run *run, item *items, item *spare, size_t count) {
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++) {
        const item next = items[i];
        size_t at = i;
        for (; count < LEAST_RADIX && at > 0 && items[at - 1].key > next.key; at--)
            items[at] = items[at - 1];
        items[at] = next;
        differing |= next.key ^ items->key;
    }
    for (unsigned shift = 0; count >= LEAST_RADIX && shift < 64; shift += 8) {
        if ((differing >> shift & 255) == 0)
            continue;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(items[i].key >> shift & 255) + 1]++;
        for (size_t byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[items[i].key >> shift & 255]++] = items[i];
        memcpy(items, spare, count * sizeof *items);
        LR_TRY(report_step(run, count));
    }
    return LINREG_OK;
}

/* Sorts distinct texts with no NULs, which agree before `offset`, by their next 8 bytes and then
   each tie by the rest. A tie of over half of them is left to the loop, so calls never nest deep.
 */
static linreg_status sort_texts(const lr_run *run, const lr_text *texts, item *items, item *spare,
                                size_t count, size_t offset) {
    for (; count > 1; offset += sizeof(uint64_t)) {
        for (size_t i = 0; i < count; i++) {
            const lr_text text = texts[items[i].number];
            uint64_t key = 0;
            for (size_t k = offset; k < offset + sizeof key; k++)
                key = key << 8 | (k < text.length ? (unsigned char)text.bytes[k] : 0U);
            items[i].key = key;
        }
        LR_TRY(sort_items(run, items, spare, count));
        size_t large = 0, large_end = 0;
        for (size_t first = 0, end = 1; first < count; first = end++) {
            while (end < count && items[end].key == items[first].key)
                end++;
            if (2 * (end - first) > count) {
                large = first;
                large_end = end;
            } else if (end - first > 1) {
                LR_TRY(sort_texts(run, texts, items + first, spare, end - first, offset + 8));
            }
            LR_TRY(report_step(run, first ^ end));
        }
        items += large;
        count = large_end - large;
    }
    return LINREG_OK;
}

/* Lists some ids with their numbers: in rising order, or unless `sorted`, as they came. */
static linreg_status list_ids(lr_arena *arena, const lr_run *run, const lr_numbering *ids,
                              bool sorted, item **items) {
    *items = lr_take(arena, ids->count, 2 * sizeof **items);
    LR_TRY(arena->status);
    for (size_t k = 0; k < ids->count; k++)
        (*items)[k] = (item){ids->keys[k], k};
    if (!sorted)
        return LINREG_OK;
    return ids->texts ? sort_texts(run, ids->texts, *items, *items + ids->count, ids->count, 0)
                      : sort_items(run, *items, *items + ids->count, ids->count);
}

/* Lists copies of some texts, in the items' order. The copies are made in `store`. */
static linreg_status list_names(lr_arena *arena, lr_arena *store, const lr_numbering *ids,
                                const item *items, const char ***names) {
    size_t bytes = ids->count;
    for (size_t k = 0; k < ids->count; k++)
        bytes += ids->texts[k].length;
    char *room = lr_take_zeros(store, bytes, 1);
    *names = (const char **)lr_take(arena, ids->count, sizeof **names);
    LR_TRY(store->status);
    LR_TRY(arena->status);
    for (size_t k = 0; k < ids->count; k++) {
        const lr_text text = ids->texts[items[k].number];
        (*names)[k] = memcpy(room, text.bytes, text.length);
        room += text.length + 1;
    }
    return LINREG_OK;
}

/* Numbering a column's rows. */

/* What one thread has found. */
typedef struct {
    lr_arena arena;
    lr_numbering ids;
    /* The first row that it couldn't number, or LINREG_NOWHERE; and a type that might hold it. */
    _Alignas(LR_CACHE_LINE) size_t stop;
    lr_id_type wider;
    uint32_t *levels; /* of each of its ids, once they are merged */
    bool *seen;       /* NULL, or which of CLOSE_KEYS keys from `base` it has */
    uint64_t base;
} table;

typedef struct {
    const lr_dataset *data;
    const lr_run *run;
    size_t column;
    uint32_t *numbers; /* NULL, or gets each row's level */
    lr_id_type type;   /* that the keys are given in */
    lr_loop loop;
    table *tables;
    unsigned char *owners; /* the table that each task used */
    atomic_size_t stop;    /* a row at which some thread stopped, so that later ones don't matter */
} search;

/* Moves the ids of the rows that are present to the front, in the search's type, and lists those
   rows. It stops at an id that can't be a level in that type, and returns its row. */
static size_t pick_ids(const search *job, size_t first, size_t count, lr_ids *ids, size_t *rows,
                       size_t *picked) {
    const bool as_is = ids->is_text || lr_same_id_type(ids->type, job->type);
    double weights[LR_STEP];
    lr_read_weights(job->data, first, count, 1, weights);
    *picked = 0;
    for (size_t i = 0; i < count; i++) {
        if (weights[i] == 0)
            continue;
        if (ids->states[i] != LR_ID_GOOD ||
            !(as_is || lr_convert_key(ids->type, job->type, &ids->keys[i])))
            return first + i;
        if (ids->is_text)
            ids->texts[*picked] = ids->texts[i];
        else
            ids->keys[*picked] = ids->keys[i];
        rows[(*picked)++] = i;
    }
    return LINREG_NOWHERE;
}

/* In a sorted column, a step's rows often have one id, which is then looked up once. */
static bool is_one_key(const lr_ids *ids, size_t count) {
    size_t same = 1;
    while (!ids->is_text && same < count && ids->keys[same] == ids->keys[0])
        same++;
    return same == count;
}

/* Whole numbers mostly lie close together, and a flag finds one faster than its hash does. This
   leaves only the keys that may be new, and returns how many there are. */
static size_t drop_seen_keys(table *own, uint64_t *keys, size_t count) {
    if (own->ids.count == 0 && count > 0) {
        own->seen = lr_take_zeros(&own->arena, CLOSE_KEYS + 1, sizeof *own->seen);
        own->base = keys[0] - CLOSE_KEYS / 2;
    }
    bool *seen = own->seen;
    const uint64_t base = own->base;
    size_t kept = 0;
    for (size_t i = 0; seen && i < count; i++) {
        const uint64_t key = keys[i], place = key - base < CLOSE_KEYS ? key - base : CLOSE_KEYS;
        keys[kept] = key;
        kept += !seen[place];
        seen[place] = place < CLOSE_KEYS;
    }
    return kept;
}

static void number_step(const search *job, table *own, size_t first, size_t count) {
    lr_ids ids;
    size_t rows[LR_STEP], picked = count;
    uint32_t numbers[LR_STEP];
    lr_view_ids(&job->data->x, job->column, first, count, &ids);
    if (!ids.all_good || job->data->has_absent_rows ||
        !(ids.is_text || lr_same_id_type(ids.type, job->type)))
        own->stop = pick_ids(job, first, count, &ids, rows, &picked);
    if (own->stop != LINREG_NOWHERE && ids.states[own->stop - first] == LR_ID_GOOD)
        own->wider = lr_wider_id_type(job->type, ids.type);
    size_t distinct = is_one_key(&ids, picked) ? 1 : picked;
    if (!job->numbers && !ids.is_text && job->data->rows >= CLOSE_KEYS)
        distinct = drop_seen_keys(own, ids.keys, distinct);
    size_t fresh = own->ids.count;
    if (lr_number_many(&own->ids, ids.keys, ids.is_text ? ids.texts : NULL, distinct, numbers) !=
        LINREG_OK)
        return;
    for (size_t i = 0; ids.is_text && i < picked && fresh < own->ids.count; i++) {
        if (numbers[i] != fresh)
            continue;
        fresh++;
        if (memchr(ids.texts[i].bytes, 0, ids.texts[i].length))
            own->stop = lr_min(own->stop, first + (picked < count ? rows[i] : i));
    }
    if (!job->numbers)
        return;
    for (size_t i = distinct; i < picked; i++)
        numbers[i] = numbers[0];
    for (size_t i = 0; i < count; i++)
        job->numbers[first + i] = picked < count ? LR_NO_LEVEL : numbers[i];
    for (size_t i = 0; picked < count && i < picked; i++)
        job->numbers[first + rows[i]] = numbers[i];
}

static bool goes_on(const table *own) {
    return own->stop == LINREG_NOWHERE && own->arena.status == LINREG_OK &&
           own->ids.count <= LR_MOST_FEATURES;
}

static void number_rows(void *context, size_t task, size_t worker, size_t slot) {
    (void)slot;
    search *job = context;
    table *own = &job->tables[worker];
    const size_t end = lr_min((task + 1) * TASK_ROWS, job->data->rows);
    job->owners[task] = (unsigned char)worker;
    for (size_t first = task * TASK_ROWS; first < lr_min(end, job->stop) && goes_on(own);
         first += LR_STEP)
        number_step(job, own, first, lr_min(LR_STEP, end - first));
    if (own->stop < job->stop)
        job->stop = own->stop;
}

static void renumber_rows(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    const search *job = context;
    const uint32_t *levels = job->tables[job->owners[task]].levels;
    const size_t end = lr_min((task + 1) * TASK_ROWS, job->data->rows);
    for (uint32_t *number = job->numbers + task * TASK_ROWS; number < job->numbers + end; number++)
        *number = *number == LR_NO_LEVEL ? LR_NO_LEVEL : levels[*number];
}

static linreg_status for_all_rows(search *job, void (*work)(void *, size_t, size_t, size_t)) {
    job->loop.work = work;
    return lr_parallel(&job->loop, job->data->rows > LR_ROWS_A_REPORT ? job->run : NULL);
}

/* Ids are taken as whole numbers until one isn't, and are then read again in a wider type. */
static linreg_status fill_tables(search *job) {
    for (job->type = LR_SIGNED_IDS;;) {
        const table *first = job->tables;
        job->stop = LINREG_NOWHERE;
        for (table *own = job->tables; own < job->tables + job->loop.workers; own++) {
            lr_arena_free(&own->arena);
            own->ids = (lr_numbering){.arena = &own->arena};
            own->seen = NULL;
            own->base = 0;
            own->stop = LINREG_NOWHERE;
            own->wider = job->type;
        }
        LR_TRY(for_all_rows(job, number_rows));
        for (const table *own = job->tables; own < job->tables + job->loop.workers; own++) {
            if (own->arena.status != LINREG_OK)
                return LR_FAIL(LINREG_ERROR_MEMORY, "there is no memory for a column's levels");
            first = own->stop < first->stop ? own : first;
        }
        if (first->stop == LINREG_NOWHERE)
            return LINREG_OK;
        if (lr_same_id_type(first->wider, job->type))
            return lr_refuse_level(job->data, first->stop, job->column);
        job->type = first->wider;
    }
}

/* Leaves all the ids in the first table, and gives each other table its ids' numbers there. */
static linreg_status merge_tables(const search *job) {
    lr_numbering *all = &job->tables->ids;
    for (table *own = job->tables + 1; own < job->tables + job->loop.workers; own++) {
        const lr_numbering *ids = &own->ids;
        own->levels = lr_take(&own->arena, ids->count, sizeof *own->levels);
        LR_TRY(own->arena.status);
        for (size_t k = 0; k < ids->count && all->count <= LR_MOST_FEATURES; k += LR_STEP) {
            LR_TRY(lr_number_many(all, ids->keys + k, ids->texts ? ids->texts + k : NULL,
                                  lr_min(LR_STEP, ids->count - k), own->levels + k));
            LR_TRY(report_step(job->run, k ^ (k + LR_STEP)));
        }
    }
    char text[LR_COLUMN_TEXT];
    if (all->count > LR_MOST_FEATURES)
        return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, job->column,
                          "%s of x has more than the limit of %d levels",
                          lr_column_text(&job->data->design, job->column, text), LR_MOST_FEATURES);
    return LINREG_OK;
}

static linreg_status keep_levels(lr_arena *arena, const search *job, const item *items,
                                 lr_attribute *attribute) {
    const lr_numbering *all = &job->tables->ids;
    attribute->found = true;
    if (all->texts || all->count == 0) {
        const char **names;
        LR_TRY(list_names(all->arena, arena, all, items, &names));
        return lr_add_levels(arena, attribute, names, all->count);
    }
    uint64_t *keys = lr_take(arena, all->count, sizeof *keys);
    LR_TRY(arena->status);
    for (size_t level = 0; level < all->count; level++)
        keys[level] = items[level].key;
    attribute->keys = keys;
    attribute->levels = all->count;
    attribute->id_type = job->type;
    return lr_index_keys(arena, attribute);
}

static linreg_status search_column(lr_arena *arena, search *job, lr_attribute *attribute) {
    table *first = job->tables;
    item *items;
    LR_TRY(fill_tables(job));
    LR_TRY(merge_tables(job));
    LR_TRY(list_ids(&first->arena, job->run, &first->ids, true, &items));
    LR_TRY(keep_levels(arena, job, items, attribute));
    LR_TRY(report_step(job->run, attribute->levels));
    if (!job->numbers)
        return LINREG_OK;
    first->levels = first->ids.slots; /* which has served, and is large enough */
    for (size_t level = 0; level < attribute->levels; level++)
        first->levels[items[level].number] = (uint32_t)level;
    for (table *own = first + 1; own < first + job->loop.workers; own++)
        for (size_t k = 0; k < own->ids.count; k++)
            own->levels[k] = first->levels[own->levels[k]];
    return for_all_rows(job, renumber_rows);
}

static linreg_status find_column(lr_arena *arena, search wanted, lr_attribute *attribute) {
    search *job = &wanted;
    const size_t tasks = lr_divide_up(job->data->rows, TASK_ROWS);
    const size_t workers = lr_max(lr_min(lr_min(job->run->threads, MOST_TABLES), tasks / 2), 1);
    table alone; /* so that a small column allocates nothing */
    job->loop = (lr_loop){tasks, workers, .context = job, LINREG_STAGE_REDUCE};
    job->tables = workers > 1 ? lr_take(arena, workers, sizeof *job->tables) : &alone;
    job->owners = lr_take(arena, tasks, sizeof *job->owners);
    LR_TRY(arena->status);
    for (size_t k = 0; k < workers; k++)
        lr_arena_init(&job->tables[k].arena);
    const linreg_status status = search_column(arena, job, attribute);
    for (size_t k = 0; k < workers; k++)
        lr_arena_free(&job->tables[k].arena);
    return status;
}

linreg_status lr_find_levels(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_attribute *attributes) {
    for (size_t j = 0; j < data->design.columns; j++)
        if (lr_lacks_levels(&data->design, j))
            LR_TRY(find_column(arena, (search){data, run, .column = j}, &attributes[j]));
    return LINREG_OK;
}

linreg_status lr_number_rows(lr_arena *arena, const lr_dataset *data, size_t column,
                             lr_attribute *levels, uint32_t **ids) {
    const lr_run *run = arena->run ? arena->run : &(lr_run){.threads = 1};
    const lr_column_facts facts = lr_view_describe(&data->x, column);
    *levels = data->design.attributes ? data->design.attributes[column] : (lr_attribute){0};
    LR_TRY(lr_check_facts(&facts, "x", column, levels->name, true));
    if (levels->levels > 0)
        return lr_take_ids(arena, data, run, column, ids);
    *ids = lr_take(arena, lr_round_up(data->rows, LR_PAD), sizeof **ids);
    LR_TRY(arena->status);
    return find_column(arena, (search){data, run, column, .numbers = *ids}, levels);
}

/* The levels that a table describes. */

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
    item *items;
    LR_TRY(list_ids(arena, arena->run, &found.added, !coded, &items));
    return list_names(arena, store, &found.added, items, names);
}

unsigned lr_roles_of(const lr_view *table, size_t col) {
    return (lr_view_is_index(table, col) ? LR_ROLE_INDEX : 0U) |
           (lr_view_describe(table, col).kinds == LR_CELLS_TRUTHS ? LR_ROLE_TRUTH : 0U);
}
