/* Finds the table in the grid: below any title, above any notes, and with rows of one width. */
#include "table_private.h"

#include <string.h>

/* A row's width without its trailing empty cells. */
static size_t extent(const record *row) {
    size_t width = row->width;
    while (width > 0 && !*row->cells[width - 1])
        width--;
    return width;
}

static bool is_value(const table *t, const char *text) {
    cell_kind kind = cell_examine(t, text).kind;
    return kind == CELL_NUMBER || kind == CELL_DATE;
}

static bool has_value(const table *t, const record *row) {
    for (size_t j = 0; j < row->width; j++)
        if (is_value(t, row->cells[j]))
            return true;
    return false;
}

/* The cells that hold something. The first always counts, since an index has no name. */
static size_t fullness(const table *t, const record *row) {
    size_t count = 1;
    for (size_t j = 1; j < row->width; j++)
        count += !cell_is_missing(t, row->cells[j]);
    return count;
}

/* The table starts at the first row that is more than half full and has a number or a date, or at
 * the fullest row of words above it, if that is more than half full too. */
static size_t find_start(const table *t, size_t sample, size_t columns) {
    size_t start = SIZE_MAX, most = columns / 2;
    for (size_t i = 0; i < sample; i++) {
        const record *row = &t->grid.records[i];
        size_t full = fullness(t, row);
        if (!has_value(t, row)) {
            start = full > most ? i : start;
            most = full > most ? full : most;
        } else if (full > columns / 2 && row->width >= columns) {
            return start < i ? start : i;
        }
    }
    return start < sample ? start : 0;
}

/* A header has no numbers or dates, or has a word (or an index's blank) above one. */
static bool is_header(const table *t, const record *row) {
    if (!has_value(t, row))
        return true;
    if (row + 1 == t->grid.records + t->grid.count)
        return false;
    for (size_t j = 0; j < row[0].width && j < row[1].width; j++) {
        bool word = cell_examine(t, row[0].cells[j]).kind == CELL_TEXT;
        bool index = j == 0 && !*row[0].cells[0] && strcmp(row[1].cells[0], "0") == 0;
        if ((word || index) && is_value(t, row[1].cells[j])) {
            table_note("Line %zu is taken as the header, though it has numbers. If it is data, "
                       "pass --no-header.",
                       row->line);
            return true;
        }
    }
    return false;
}

/* A short footer can't be data. Full ones wait for the user's choice of categories. */
static void drop_short_footers(table *t, size_t width) {
    for (; t->rows > 1; t->rows--) {
        const record *row = &t->records[t->rows - 1];
        if (row->width >= width || !table_is_footer(t, row, width))
            return;
        table_note("Left out line %zu: it is a summary or a note below the table.", row->line);
    }
}

_Noreturn static void stop_ragged(table *t, const record *row, const record *header, size_t width) {
    bool is_short = row->width < width;
    size_t j = is_short ? row->width : width - 1;
    const char *advice = is_short ? "" : " A cell that holds the delimiter needs quotes.";
    if (is_short && row == &t->records[t->rows - 1])
        advice = " If it is a note below the table, delete it.";
    table_stop(t, "line %zu has %zu cell%s, not %zu: it %s column %zu \"%.60s\".%s", row->line,
               row->width, plural(row->width), width, is_short ? "ends before" : "goes on after",
               j + 1, header && j < header->width ? header->cells[j] : "", advice);
}

/* R gives its row labels no cell in the header. They are distinct words or whole numbers. */
static bool has_row_labels(const table *t) {
    for (size_t i = 0; i < t->rows && i < SAMPLE_ROWS; i++) {
        const char *text = t->records[i].cells[0];
        if (text[strspn(text, "0123456789")] && cell_examine(t, text).kind == CELL_NUMBER)
            return false;
        for (size_t k = 0; k < i; k++)
            if (strcmp(text, t->records[k].cells[0]) == 0)
                return false;
    }
    return true;
}

/* Trailing columns with no heading and no cells don't count. */
static void make_columns(table *t, const record *header, size_t width) {
    t->width = header ? extent(header) : 0;
    if (t->width > width)
        stop_ragged(t, t->records, header, t->width);
    for (size_t i = 0; i < t->rows; i++) {
        const record *row = &t->records[i];
        if (row->width != width)
            stop_ragged(t, row, header, width);
        t->width = extent(row) > t->width ? extent(row) : t->width;
    }
    size_t shift = header && header->width < t->width ? t->width - header->width : 0;
    if (shift > 1 || (shift == 1 && !has_row_labels(t)))
        stop_ragged(t, t->records, header, header->width);
    if (shift)
        table_note("The header is one cell short, so its names start at the second column.");
    t->columns = table_allocate(t, t->width, sizeof *t->columns);
    for (size_t j = 0; j < t->width; j++) {
        t->columns[j].index = j;
        t->columns[j].heading = header && j >= shift ? header->cells[j - shift] : "";
    }
}

void table_lay_out(table *t) {
    const grid *g = &t->grid;
    if (g->count == 0)
        table_stop(t, "it has no rows.");
    size_t sample = g->count < SAMPLE_ROWS ? g->count : SAMPLE_ROWS, votes, columns = 0;
    size_t width = grid_usual_width(g, &votes);
    for (size_t i = 0; i < sample; i++)
        if (g->records[i].width == width && extent(&g->records[i]) > columns)
            columns = extent(&g->records[i]);

    size_t start = t->format.first_line ? 0 : find_start(t, sample, columns);
    record *first = &g->records[start];
    if (start > 0)
        table_note("The table starts on line %zu, below a title. If it doesn't, pass --skip.",
                   first->line);
    if (!t->format.header) {
        t->format.header = is_header(t, first) ? 'y' : 'n';
        if (t->format.header == 'n')
            table_note("Line %zu is taken as data, so columns go by number. If it names them, pass "
                       "--header.",
                       first->line);
    }
    const record *header = t->format.header == 'y' ? first : NULL;
    t->records = header ? first + 1 : first;
    t->rows = (size_t)(g->records + g->count - t->records);
    if (t->rows == 0)
        table_stop(t, "it has no rows below the header on line %zu.", first->line);
    if (header && first->width == width + 1 && strcmp(first->cells[0], "#") == 0) {
        first->cells++; /* numpy.savetxt() writes "# x y" */
        first->width--;
    }
    drop_short_footers(t, width);
    make_columns(t, header, width);
}
