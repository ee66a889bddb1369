#include "rows/entries.h"

#include "kernels/kernels.h"

enum {
    FEWEST_FEATURES = 24 /* fewer are cheap in any form */
};

/* How many products a part's numbers make. */
static size_t count_products(const lr_design *design, const lr_design_part *part) {
    size_t products = part->count > 0;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        products *= variable.coding == LR_LEVELS ? 1 : variable.count;
    }
    return products;
}

bool lr_part_has_levels(const lr_design *design, const lr_design_part *part) {
    return lr_count_numbers(design, part) < part->order;
}

static void move_places(const uint32_t *levels, uint32_t first, uint32_t stride, size_t count,
                        uint32_t *restrict places) {
    for (size_t i = 0; i < count; i++) {
        const bool none =
            (places[i] == LR_NO_PLACE) | (levels[i] == LR_NO_LEVEL) | (levels[i] < first);
        places[i] = none ? LR_NO_PLACE : places[i] + (levels[i] - first) * stride;
    }
}

bool lr_read_places(const lr_dataset *data, const lr_design_part *part, size_t first, size_t count,
                    uint32_t *places, bool *spoilt) {
    bool known = true;
    memset(places, 0, count * sizeof *places);
    for (size_t v = 0, stride = 1; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(&data->design, part, v);
        for (size_t done = 0; variable.coding == LR_LEVELS && done < count; done += LR_STEP) {
            uint32_t levels[LR_STEP];
            const size_t rows = lr_min(LR_STEP, count - done);
            const bool all = lr_read_levels(data, variable.column, first + done, rows, levels);
            for (size_t i = 0; !all && i < rows; i++)
                spoilt[done + i] |= levels[i] == LR_NO_LEVEL;
            move_places(levels, (uint32_t)variable.first, (uint32_t)stride, rows, places + done);
            known &= all;
        }
        stride *= variable.count;
    }
    return known;
}

/* Counts the features and the entries, and finds the largest part. */
static void survey(const lr_design *design, lr_entries *entries) {
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        if (!lr_part_has_levels(design, &part)) {
            entries->dense += part.count;
            continue;
        }
        const size_t products = count_products(design, &part);
        entries->sparse += part.count;
        entries->count += products;
        if (products == 1 && part.count > entries->largest.count)
            entries->largest = part;
    }
}

/* Both costs are in cycles. Entries are added up in double-double, and all but the largest part is
   then factored so. */
bool lr_suits_entries(const lr_dataset *data) {
    if (data->stage || data->design.plain || data->design.features < FEWEST_FEATURES)
        return false;
    lr_entries found = {0};
    survey(&data->design, &found);
    const double features = (double)data->design.features, targets = (double)data->targets;
    const double dense = (double)found.dense + 1, count = (double)found.count;
    const double rest = features - (double)found.largest.count, rows = (double)data->rows;
    const double by_entries =
        40 + dense * (dense / 2 + targets + 4) + count * (3 * (dense + targets) + 3 * count + 16);
    const double by_features = features * (8 + features / 14 + targets);
    return found.count > 0 &&
           rows * by_entries + rest * rest * (rest / 4 + targets) < rows * by_features;
}

/* Where a part's k-th product lies among its features. */
static size_t offset_of(const lr_design *design, const lr_design_part *part, size_t k) {
    size_t offset = 0;
    for (size_t v = 0, stride = 1; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        if (variable.coding != LR_LEVELS) {
            offset += k % variable.count * stride;
            k /= variable.count;
        }
        stride *= variable.count;
    }
    return offset;
}

/* The inverse: which product a part's k-th feature has. */
static size_t product_of(const lr_design *design, const lr_design_part *part, size_t k) {
    size_t product = 0;
    for (size_t v = 0, stride = 1; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        if (variable.coding != LR_LEVELS) {
            product += k % variable.count * stride;
            stride *= variable.count;
        }
        k /= variable.count;
    }
    return product;
}

/* Makes the design of `numbers`, whose parts must rise in order. `columns` gets, for each of the
   dataset's parts, the first feature that its numbers make there. */
static void list_numbers(lr_entries *entries, lr_design_part *table, lr_variable *variables,
                         size_t *columns) {
    const lr_design *design = &entries->data->design;
    size_t parts = 0, used = 0, features = 0;
    for (size_t order = 1; order <= (design->table ? LR_MOST_ORDER : 1); order++) {
        for (lr_design_part part = {0}; lr_next_part(design, &part);) {
            if (lr_count_numbers(design, &part) != order || part.count == 0)
                continue;
            const size_t count = count_products(design, &part);
            columns[part.next - 1] = features;
            table[parts] = (lr_design_part){features, count, order, used, parts + 1};
            parts++;
            for (size_t v = 0; v < part.order; v++)
                if (lr_part_variable(design, &part, v).coding != LR_LEVELS)
                    variables[used++] = lr_part_variable(design, &part, v);
            for (size_t k = 0; k < count; k++)
                entries->sources[features++] = order < part.order ? LINREG_NOWHERE : part.first + k;
        }
    }
    lr_design *numbers = &entries->numbers.design;
    numbers->table = table;
    numbers->variables = variables;
    numbers->parts = parts;
    numbers->features = features;
}

/* Appends a part's entries and sparse features. */
static void list_entries(lr_entries *entries, const lr_design_part *part, const size_t *columns) {
    const lr_design *design = &entries->data->design;
    const bool ones = lr_count_numbers(design, part) == 0;
    for (size_t k = 0; k < part->count; k++) {
        entries->features[entries->sparse + k] = part->first + k;
        entries->owners[entries->sparse + k] =
            entries->count + (ones ? 0 : product_of(design, part, k));
    }
    for (size_t k = 0; k < count_products(design, part); k++)
        entries->entries[entries->count++] =
            (lr_entry){*part, offset_of(design, part, k),
                       ones ? LINREG_NOWHERE : columns[part->next - 1] + k, entries->sparse};
    entries->sparse += part->count;
}

linreg_status lr_entries_init(lr_arena *arena, const lr_dataset *data, lr_entries *entries) {
    const lr_design *design = &data->design;
    *entries = (lr_entries){.data = data, .numbers = *data};
    survey(design, entries);
    size_t variables = 0;
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        variables += part.order;
    lr_design_part *table = lr_take(arena, design->parts, sizeof *table);
    lr_variable *numbers = lr_take(arena, variables, sizeof *numbers);
    size_t *columns = lr_take(arena, design->parts, sizeof *columns);
    entries->sources = lr_take(arena, entries->dense + entries->count, sizeof(size_t));
    entries->entries = lr_take(arena, entries->count, sizeof(lr_entry));
    entries->features = lr_take(arena, entries->sparse, sizeof(size_t));
    entries->owners = lr_take(arena, entries->sparse, sizeof(size_t));
    LR_TRY(arena->status);
    list_numbers(entries, table, numbers, columns);
    entries->count = entries->sparse = 0;
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        if (lr_part_has_levels(design, &part) && part.next != entries->largest.next)
            list_entries(entries, &part, columns);
    list_entries(entries, &entries->largest, columns);
    return LINREG_OK;
}

lr_choices lr_take_choices(lr_arena *arena, const lr_entries *entries, size_t capacity) {
    const size_t rows = lr_round_up(capacity, LR_PAD);
    uint32_t *all = lr_take(arena, entries->count, rows * sizeof(uint32_t));
    lr_choices choices = {lr_take(arena, entries->count, sizeof(uint32_t *)),
                          lr_take(arena, rows, sizeof(bool))};
    for (size_t e = 0; all && choices.lists && e < entries->count; e++)
        choices.lists[e] = all + e * rows;
    return choices;
}

bool lr_read_choices(const lr_entries *entries, size_t first, size_t count, const double *weights,
                     lr_choices choices) {
    const lr_design *design = &entries->data->design;
    const uint32_t none = (uint32_t)entries->sparse;
    bool known = true;
    memset(choices.spoilt, 0, count * sizeof(bool));
    for (size_t e = 0; e < entries->count; e++) {
        const lr_entry *entry = &entries->entries[e];
        const uint32_t base = (uint32_t)(entry->first + entry->offset);
        uint32_t *list = choices.lists[e];
        known &= lr_read_places(entries->data, &entry->part, first, count, list, choices.spoilt);
        for (size_t i = 0; i < count; i++)
            list[i] = list[i] == LR_NO_PLACE ? none : list[i] + base;
        for (size_t i = 0; weights && i < count; i++)
            list[i] = weights[i] == 0 ? none : list[i];
        for (size_t i = count; i < lr_round_up(count, LR_PAD); i++)
            list[i] = none;
    }
    /* A category of one level may have no feature, but its cells must still be that level. */
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        for (size_t done = 0; part.count == 0 && done < count; done += LR_STEP) {
            uint32_t places[LR_STEP];
            known &= lr_read_places(entries->data, &part, first + done,
                                    lr_min(LR_STEP, count - done), places, choices.spoilt + done);
        }
    for (size_t i = 0; !known && i < count; i++)
        if (choices.spoilt[i] && (!weights || weights[i] > 0))
            return false;
    return true;
}
