/* Finds the table among the records: below any title, above any notes, and of one width. */
#include "table_private.h"

#define MOST_HEADER_ROWS 4

typedef struct {
    size_t extent;   /* its width without trailing empty cells */
    size_t filled;   /* the cells that are not empty */
    size_t full;     /* those that are not missing, and the first, since an index has no name */
    size_t changes;  /* those that are not the one before them */
    size_t values;   /* numbers and dates */
    size_t years;    /* those that are a year, and not the one before them */
    size_t counting; /* those that are their place, from 0 */
    size_t decimals; /* those that have a point */
    size_t dashes;   /* those that underline a heading */
} shape;

/* "2020 est" and "1 year" are headings more often than they are numbers. */
static cell_kind kind_of(const table *t, const char *text) {
    const cell_form form = cell_examine(t, text);
    return form.tagged ? CELL_TEXT : form.kind;
}

static shape shape_of(const table *t, record row) {
    shape s = {0};
    const char *before = "";
    for (size_t j = 0; j < row.width; j++, row.text = next_cell(before = row.text)) {
        const cell_kind kind = kind_of(t, row.text);
        const size_t length = strlen(row.text);
        const double whole =
            row.text[strspn(row.text, DIGITS)] || !length ? -1 : strtod(row.text, NULL);
        s.extent = length ? j + 1 : s.extent;
        s.filled += length > 0;
        s.full += j == 0 || kind != CELL_MISSING;
        s.changes += strcmp(row.text, before) != 0;
        s.values += kind == CELL_NUMBER || kind == CELL_DATE;
        s.years += whole >= 1700 && whole <= 2100 && strcmp(row.text, before) != 0;
        s.counting += whole == (double)j;
        s.decimals += strchr(row.text, '.') != NULL;
        s.dashes += length > 1 && !row.text[strspn(row.text, "-=_+:")];
    }
    return s;
}

/* "#1" and "#N/A" are cells, so a comment's sign stands alone or is doubled. */
bool is_comment(record row) {
    return *row.text == '#' && (row.width == 1 || strchr(" #", row.text[1]));
}

/* The table starts at the first row that is more than half full and has a number or a date, or at
 * the fullest row of words above it, if that is more than half full too. The last comment is the
 * header only if no other row can be, as in NumPy's "# x y". */
static size_t find_start(const table *t, size_t *data) {
    size_t columns = 0, start = SIZE_MAX, comment = SIZE_MAX;
    for (size_t i = 0; i < t->sample_rows; i++) {
        size_t extent = t->sample[i].width == t->width ? shape_of(t, t->sample[i]).extent : 0;
        columns = extent > columns ? extent : columns;
    }
    shape best = {.full = columns / 2, .changes = SIZE_MAX};
    for (*data = 0; *data < t->sample_rows; ++*data) {
        const record row = t->sample[*data];
        const shape s = shape_of(t, row);
        if (is_comment(row)) {
            const bool fits = row.width == t->width + (t->format.delimiter == ' ');
            comment = fits && s.values == 0 ? *data : SIZE_MAX;
        } else if (s.values > 0 && s.full > columns / 2 && row.width >= columns) {
            return start < *data ? start : comment < *data ? comment : *data;
        } else if (s.values == 0 && s.dashes < s.filled &&
                   (s.full > best.full || (s.full == best.full && s.changes > best.changes))) {
            start = *data;
            best = s;
        }
    }
    return start < t->sample_rows ? start : 0;
}

/* Whether a row has a word above a value, or a date above a number. */
static bool names_values(const table *t, record row, record next) {
    bool found = false;
    for (size_t j = 0; j < row.width && j < next.width; j++) {
        const cell_kind under = kind_of(t, next.text);
        found |= under != CELL_MISSING && kind_of(t, row.text) > under;
        row.text = next_cell(row.text);
        next.text = next_cell(next.text);
    }
    return found;
}

/* A header may have values if it names some too, if they are years, or if it has an index's blank.
 * pandas numbers nameless columns from 0, and writes a point in every float. */
static bool heads(table *t, record row, record next) {
    const shape s = shape_of(t, row), below = shape_of(t, next);
    if (s.counting == row.width && row.width > 1) {
        const bool differs =
            row.width > 3 || below.decimals == next.width || below.values < below.full;
        if (!differs && strcmp(next.text, "1") != 0)
            table_stop(t, "line %zu may be data or not. Pass --header or --no-header.", row.line);
        return differs;
    }
    return (s.years > 1 && s.years == s.values && below.years < s.years) ||
           (!*row.text && strcmp(next.text, "0") == 0) || names_values(t, row, next);
}

/* Rows of words between the header and the first values are more of the header, such as units. */
static size_t pass_header(table *t, const record *header, const record *data) {
    const bool near = data - header <= MOST_HEADER_ROWS && data < t->sample + t->sample_rows;
    for (const record *row = t->first = header + 1; row < data && near; row++)
        t->first = names_values(t, *row, *data) ? data : t->first;
    if (t->first == header + 1)
        return header->line + 1;
    table_note("Left out the rest of the header, such as units, above line %zu.", data->line);
    return data->line;
}

size_t table_lay_out(table *t) {
    if (t->sample_rows == 0)
        table_stop(t, "it has no rows.");
    size_t votes, data;
    t->width = table_usual_width(t, &votes);
    t->columns = table_allocate(t, t->width, sizeof *t->columns);
    const size_t start = find_start(t, &data);
    const record *first = t->first = &t->sample[t->format.first_line ? 0 : start];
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
        t->header = (record){next_cell(first->text), t->width, first->line, false};
    return pass_header(t, first, &t->sample[data]);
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

/* Such as "Source: my lab", with no other cell. */
static bool is_phrase(const table *t, record row) {
    size_t j = 0;
    while (!row.text[j])
        j++;
    const char *text = row.text + j, *rest = next_cell(text);
    while (++j < row.width && !*rest)
        rest++;
    return j == row.width && t->width > 1 && strpbrk(text, " :") && kind_of(t, text) == CELL_TEXT;
}

/* Whether a row is passed over. A header below a gap or a phrase starts a second table. A short row
 * of words below a gap is a footer, as a short phrase is, if no full row follows. */
static bool is_outside(table *t, record row) {
    if (t->ended || is_comment(row))
        return true;
    const bool apart = t->rows > 0 && (row.after_gap || t->footer.line || t->closing_notes);
    const bool repeats = t->header.text && t->width > 1 && row.width == t->header.width &&
                         !strcmp(row.text, t->header.text);
    if (!apart && !repeats && row.width == t->width && strspn(row.text, "-=_+:") < 2)
        return false;
    const shape s = shape_of(t, row);
    const bool is_header =
        t->rows > 0 && s.values == 0 && s.filled > 1 && names_values(t, row, *t->first);
    if (s.dashes == s.filled || (is_header && repeats && !apart))
        return true;
    if ((t->ended = is_header && apart && row.width >= t->width - (t->width > 2)))
        table_note("Left out a second table, from line %zu on. To fit that one, pass --skip %zu.",
                   row.line, row.line - 1);
    const bool is_footer = t->rows > 0 && row.width < t->width &&
                           (is_phrase(t, row) || (apart && kind_of(t, row.text) == CELL_TEXT));
    if (t->ended || (is_footer && !t->footer.line))
        t->footer = t->ended ? (record){0} : row;
    return t->ended || is_footer;
}

void table_add_row(table *t, record row) {
    if (is_outside(t, row))
        return;
    t->closing_notes = t->rows > 0 && is_phrase(t, row) ? t->closing_notes + 1 : 0;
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
    table_column first = {.text = t->columns[0].text, .values = table_doubles(t, t->rows)};
    const char *text = first.text.bytes;
    return !table_read_levels(t, &first, t->rows - 1) &&
           (!text[strspn(text, DIGITS)] || cell_examine(t, text).kind != CELL_NUMBER);
}

void table_end_rows(table *t) {
    if (t->rows == 0)
        table_stop(t, "it has no rows below the header on line %zu.", t->header.line);
    if (t->footer.line)
        table_note("Left out line %zu and any below it, as notes.", t->footer.line);
    const size_t cells = t->width, named = shape_of(t, t->header).extent;
    if (named > cells)
        stop_ragged(t, table_line(t, 0), cells, named);
    while (t->width > named && t->columns[t->width - 1].text.size == t->rows) /* all empty */
        free(t->columns[--t->width].text.bytes);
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
