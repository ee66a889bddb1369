/* Finds the table among the records: below any title, above any notes, and of one width. */
#include "table_private.h"

typedef struct {
    size_t extent; /* its width without trailing empty cells */
    size_t full;   /* the cells that hold something, and the first, since an index has no name */
    size_t values; /* numbers and dates */
    size_t years;  /* those that are a year, and not the one before them */
} shape;

static shape shape_of(const table *t, record row) {
    shape s = {0};
    double before = 0;
    for (size_t j = 0; j < row.width; j++, row.text = next_cell(row.text)) {
        cell_kind kind = cell_examine(t, row.text).kind;
        double year = strlen(row.text) == 4 ? cell_number(row.text, WAY_POINT, NULL) : NAN;
        s.extent = *row.text ? j + 1 : s.extent;
        s.full += j == 0 || kind != CELL_MISSING;
        s.values += kind == CELL_NUMBER || kind == CELL_DATE;
        s.years += year >= 1700 && year <= 2100 && year != before;
        before = year;
    }
    return s;
}

/* The table starts at the first row that is more than half full and has a number or a date, or at
 * the fullest row of words above it, if that is more than half full too. */
static size_t find_start(const table *t) {
    size_t columns = 0, start = SIZE_MAX;
    for (size_t i = 0; i < t->sample_rows; i++) {
        size_t extent = t->sample[i].width == t->width ? shape_of(t, t->sample[i]).extent : 0;
        columns = extent > columns ? extent : columns;
    }
    for (size_t i = 0, most = columns / 2; i < t->sample_rows; i++) {
        shape s = shape_of(t, t->sample[i]);
        if (s.values == 0 && s.full > most) {
            start = i;
            most = s.full;
        } else if (s.values > 0 && s.full > columns / 2 && t->sample[i].width >= columns) {
            return start < i ? start : i;
        }
    }
    return start < t->sample_rows ? start : 0;
}

/* A header may have values if they are years, or if it has a word, a date or an index's blank above
 * a value of another kind. */
static bool heads(const table *t, record row, record next) {
    shape s = shape_of(t, row), below = shape_of(t, next);
    bool found = s.years > 1 && s.years == s.values && below.years < s.years;
    found |= !*row.text && strcmp(next.text, "0") == 0;
    for (size_t j = 0; j < row.width && j < next.width; j++) {
        cell_kind over = cell_examine(t, row.text).kind, under = cell_examine(t, next.text).kind;
        found |= under != CELL_MISSING && over > under;
        row.text = next_cell(row.text);
        next.text = next_cell(next.text);
    }
    return found;
}

size_t table_lay_out(table *t) {
    if (t->sample_rows == 0)
        table_stop(t, "it has no rows.");
    size_t votes;
    t->width = table_usual_width(t, &votes);
    t->columns = table_allocate(t, t->width, sizeof *t->columns);
    const record *first = &t->sample[t->format.first_line ? 0 : find_start(t)];
    if (first > t->sample)
        table_note("The table starts on line %zu, below a title. If it doesn't, pass --skip.",
                   first->line);
    if (!t->format.header && shape_of(t, *first).values > 0) {
        bool header = first + 1 < t->sample + t->sample_rows && heads(t, first[0], first[1]);
        t->format.header = header ? 'y' : 'n';
        table_note("Line %zu is taken as %s", first->line,
                   header ? "the header, though it has numbers. If it is data, pass --no-header."
                          : "data, so columns go by number. If it names them, pass --header.");
    }
    if (t->format.header == 'n')
        return first->line;
    t->format.header = 'y';
    t->header = *first;
    if (first->width == t->width + 1 && strcmp(first->text, "#") == 0) /* numpy.savetxt()'s */
        t->header = (record){next_cell(first->text), t->width, first->line};
    return first->line + 1;
}

_Noreturn static void stop_ragged(table *t, size_t line, size_t cells, size_t width) {
    const bool is_short = cells < width;
    const size_t j = is_short ? cells : width - 1;
    const char *name = j < t->header.width ? t->header.text : "";
    for (size_t k = 0; k < j && j < t->header.width; k++)
        name = next_cell(name);
    table_stop(t, "line %zu has %zu cell%s, not %zu: it %s column %zu \"%.60s\". %s", line, cells,
               plural(cells), width, is_short ? "ends before" : "goes on after", j + 1, name,
               is_short ? "Mend it, or delete it if it is a note below the table."
                        : "A cell that holds the delimiter needs quotes.");
}

/* A short row is a footer if it looks like one, and no full row follows. */
void table_add_row(table *t, record row) {
    if (table_spot_summary(t, row) && row.width < t->width && t->rows > 0) {
        t->footer = t->footer.line ? t->footer : row;
        return;
    }
    row = t->footer.line ? t->footer : row;
    if (row.width != t->width)
        stop_ragged(t, row.line, row.width, t->width);
    for (size_t j = 0, size; j < t->width; j++, row.text += size)
        buffer_add(t, &t->columns[j].text, row.text, size = strlen(row.text) + 1);
    buffer_add(t, &t->lines, &row.line, sizeof row.line);
    t->rows++;
}

/* R gives its row labels no cell in the header. They are distinct words or whole numbers. */
static bool has_row_labels(table *t) {
    table_column first = {.text = t->columns[0].text};
    const char *text = first.text.bytes;
    return !table_read_levels(t, &first, t->rows - 1) &&
           (!text[strspn(text, DIGITS)] || cell_examine(t, text).kind != CELL_NUMBER);
}

void table_end_rows(table *t) {
    if (t->rows == 0)
        table_stop(t, "it has no rows below the header on line %zu.", t->header.line);
    if (t->footer.line)
        table_note("Left out line %zu and any below it: a summary or a note.", t->footer.line);
    const size_t cells = t->width, named = shape_of(t, t->header).extent;
    if (named > cells)
        stop_ragged(t, table_line(t, 0), cells, named);
    while (t->width > named && t->columns[t->width - 1].text.size == t->rows) /* all empty */
        column_forget_text(&t->columns[--t->width]);
    const size_t shift =
        t->header.text && t->header.width < t->width ? t->width - t->header.width : 0;
    if (shift > 1 || (shift == 1 && !has_row_labels(t)))
        stop_ragged(t, table_line(t, 0), cells, t->header.width);
    if (shift)
        table_note("The header is one cell short, so its names start at the second column.");
    const char *heading = t->header.text;
    for (size_t j = 0; j < t->width; j++) {
        t->columns[j].index = j;
        t->columns[j].heading = heading && j >= shift ? heading : "";
        heading = heading && j >= shift ? next_cell(heading) : heading;
    }
}
