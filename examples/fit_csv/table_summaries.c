/* Finds the rows that are not data: totals, averages, and notes below the table. */
#include "table_private.h"

#define LABELS 10
#define SURE_LABELS 3 /* the first, which no category has as levels */

static const char *const labels[LABELS] = {"subtotal", "sub-total", "grand total", "total",
                                           "totals",   "sum",       "average",     "avg",
                                           "mean",     "median"};

/* A row whose first cell with anything in it is a label, or a phrase with nothing after it. */
typedef struct {
    size_t row, column, label;
    char text[61];
} summary;

/* Which label the first `length` bytes of a text are, without a last colon; or LABELS. */
static size_t label_of(const char *text, size_t length) {
    size_t k = 0;
    length -= length > 0 && text[length - 1] == ':';
    while (k < LABELS && ((*text | 0x20) != *labels[k] || strlen(labels[k]) != length ||
                          strncasecmp(text, labels[k], length) != 0))
        k++;
    return k;
}

bool table_spot_summary(table *t, record row) {
    size_t j = 0;
    while (!row.text[j])
        j++;
    const char *text = row.text + j, *rest = next_cell(text);
    summary s = {.row = t->rows, .column = j, .label = label_of(text, strlen(text))};
    while (++j < row.width && !*rest)
        rest++;
    if (s.label == LABELS && (j < row.width || t->width == 1 || !strpbrk(text, " :") ||
                              cell_examine(t, text).kind != CELL_TEXT))
        return false;
    snprintf(s.text, sizeof s.text, "%s", text);
    if (row.width == t->width)
        buffer_add(t, &t->summaries, &s, sizeof s);
    return true;
}

/* A label is a level if it is repeated, or if the user calls its column of words a category. Codes
 * need --categories anyway, so there the option says nothing about a label. */
static bool is_level(const table *t, const summary *all, const summary *s) {
    const table_column *column = &t->columns[s->column];
    bool found = column->categorized && cell_examine(t, column->text.bytes).kind != CELL_NUMBER;
    for (; all < s && s->label < LABELS && !found; all++)
        found = all->column == s->column && all->label == s->label;
    return found;
}

static void remove_rows(table *t, const bool *gone) {
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        char *to = column->text.bytes;
        const char *from = to;
        for (size_t i = 0, size; i < t->rows; i++, from += size, to += gone[i - 1] ? 0 : size)
            memmove(to, from, size = strlen(from) + 1);
    }
    size_t *lines = (size_t *)t->lines.bytes, rows = 0;
    for (size_t i = 0; i < t->rows; rows += !gone[i++])
        lines[rows] = lines[i];
    t->rows = rows;
}

void table_drop_summaries(table *t) {
    const summary *all = (const summary *)t->summaries.bytes;
    size_t count = t->summaries.size / sizeof *all, footers = count, end = t->rows;
    for (; footers > 0 && all[footers - 1].row == end - 1 && !is_level(t, all, &all[footers - 1]);
         end--)
        footers--;
    bool *gone = table_allocate(t, t->rows, sizeof *gone), any = false;
    for (size_t k = 0; k < count; k++) {
        if (all[k].row == 0 || (k < footers && all[k].label >= SURE_LABELS))
            continue;
        any = gone[all[k].row] = true;
        table_note("Left out line %zu: \"%s\" marks a summary or a note.%s",
                   table_line(t, all[k].row), all[k].text,
                   k >= footers && all[k].label < LABELS
                       ? " If it is a level, name its column in --categories."
                       : "");
    }
    if (any)
        remove_rows(t, gone);
}

/* The first column that has a label in a row, as in "Total 2024" or "North Total"; or none. */
static const table_column *labelled(const table *t, size_t row) {
    for (size_t j = 0; j < t->width; j++) {
        const char *text = t->columns[j].counts[CELL_TEXT] ? table_text(t, row, j) : "";
        const char *last = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text;
        if (label_of(text, strcspn(text, " ")) < LABELS || label_of(last, strlen(last)) < LABELS)
            return &t->columns[j];
    }
    return NULL;
}

static bool adds_up(double sum, double total) {
    return fabs(sum - total) < 1e-4 * fabs(total);
}

/* Words alone raise false alarms, and so do a few rows that add up by chance. So a total must be
 * the sum of all other rows, or have a label and be the sum of those since the last. */
void table_warn_of_totals(const table *t) {
    const double *y = t->target->values;
    double all = 0, run = 0;
    size_t count = 0, first = 0;
    for (size_t i = 0, start = 0; i < t->rows; i++) {
        const bool total = i > start + 1 && adds_up(run, y[i]) && labelled(t, i);
        first = total && count++ == 0 ? i : first;
        start = total ? i + 1 : start;
        all += isnan(y[i]) ? 0 : y[i];
        run = total ? 0 : run + (isnan(y[i]) ? 0 : y[i]);
    }
    const table_column *column = count ? labelled(t, first) : NULL;
    const size_t end = adds_up(all - y[0], y[0]) ? 0 : t->rows - 1;
    if (column)
        table_note(
            "Warning: line %zu, column \"%.60s\": \"%.60s\" is fitted as data, but its target "
            "is the sum of those above. Delete each such row (%zu in all).",
            table_line(t, first), column->name, table_text(t, first, column->index), count);
    else if (t->rows > 4 && adds_up(all - y[end], y[end]))
        table_note("On line %zu the target is the sum of the others. If that is a row of totals, "
                   "delete it.",
                   table_line(t, end));
}
