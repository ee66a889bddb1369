/* Finds the rows that are not data: totals, averages, and notes below the table. */
#include "table_private.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    SURE_LABELS = 3,   /* the first of `labels`, which no category has as levels */
    LONGEST_LABEL = 30 /* a longer text is prose */
};

static const char *const labels[] = {"subtotal", "sub-total", "grand total", "total", "totals",
                                     "sum",      "average",   "avg",         "mean",  "median"};

/* Whether the first `length` bytes of a text, without a last colon, are among `count` labels. */
static bool is_among(const char *text, size_t length, size_t count) {
    length -= length > 0 && text[length - 1] == ':';
    for (size_t k = 0; k < count; k++)
        if (tolower((unsigned char)*text) == *labels[k] && strlen(labels[k]) == length &&
            strncasecmp(text, labels[k], length) == 0)
            return true;
    return false;
}

static bool is_label(const char *text, size_t length) {
    return is_among(text, length, sizeof labels / sizeof *labels);
}

/* As "Total", "Total 2024" and "North Total" do. */
static bool has_label(const char *text) {
    const char *space = strrchr(text, ' ');
    return strlen(text) <= LONGEST_LABEL && (is_label(text, strcspn(text, " ")) ||
                                             (space && is_label(space + 1, strlen(space + 1))));
}

/* The first cell that isn't empty, which every record has. */
static size_t lead(const record *row) {
    size_t j = 0;
    while (!*row->cells[j])
        j++;
    return j;
}

bool table_is_footer(const table *t, const record *row, size_t width) {
    size_t first = lead(row);
    const char *text = row->cells[first];
    if (is_label(text, strlen(text)))
        return true;
    for (size_t j = first + 1; j < row->width; j++)
        if (*row->cells[j])
            return false;
    return width > 1 && strpbrk(text, " :") && cell_examine(t, text).kind == CELL_TEXT;
}

/* A row's lead is a level if it is repeated, or if the user calls its column of words a category.
 * Codes need --categories anyway, so there the option says nothing about a label. */
static bool leads_with_level(const table *t, const record *row) {
    size_t j = lead(row), count = 0;
    if (t->columns[j].categorized && cell_examine(t, table_text(t, 0, j)).kind != CELL_NUMBER)
        return true;
    if (!is_label(row->cells[j], strlen(row->cells[j])))
        return false;
    for (size_t i = 0; i < t->rows && count < 2; i++)
        count += strcasecmp(table_text(t, i, j), row->cells[j]) == 0;
    return count > 1;
}

void table_drop_summaries(table *t) {
    size_t end = t->rows, kept = 0;
    while (end > 1 && table_is_footer(t, &t->records[end - 1], t->width) &&
           !leads_with_level(t, &t->records[end - 1]))
        end--;
    for (size_t i = 0; i < t->rows; i++) {
        const record *row = &t->records[i];
        const char *text = row->cells[lead(row)];
        if (i == 0 || (i < end && !is_among(text, strlen(text), SURE_LABELS)))
            t->records[kept++] = *row;
        else
            table_note("Left out line %zu: \"%.60s\" marks a summary or a note.%s", row->line, text,
                       i >= end && is_label(text, strlen(text))
                           ? " If it is a level, name its column in --categories."
                           : "");
    }
    t->rows = kept;
}

void table_warn_of_summaries(const table *t, const bool *kept) {
    for (size_t j = 0; j < t->width; j++) {
        size_t count = 0, first = 0;
        for (size_t i = 0; i < t->rows && t->columns[j].counts[CELL_TEXT]; i++)
            if (kept[i] && has_label(table_text(t, i, j)) && count++ == 0)
                first = i;
        if (count)
            table_note("Warning: line %zu, column \"%.60s\": \"%.60s\" is fitted as data. If it "
                       "marks a summary of other rows, delete each such row (%zu in all).",
                       table_line(t, first), t->columns[j].name, table_text(t, first, j), count);
    }
}
