/* Splits bytes into rows of cells with libcsv, and chooses the delimiter. */
#include "table_private.h"

#include "helpers/check.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

enum {
    PARSING = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL
};

/* Whole lines of a text that ends in a NUL. */
typedef struct {
    const char *start, *end;
    size_t first_line;
} span;

typedef struct {
    grid *grid;
    char *text;  /* where the next cell goes */
    record row;  /* the one being read */
    bool filled; /* it has a cell that isn't empty */
    bool between_rows, by_spaces;
} splitter;

static const char *next_line(const char *line) {
    line += strcspn(line, "\r\n");
    return line + (line[0] == '\r' && line[1] == '\n' ? 2 : line[0] != '\0');
}

static void add_cell(void *bytes, size_t size, void *context) {
    splitter *s = context;
    if (!bytes && s->by_spaces) /* a run of spaces is one delimiter */
        return;
    const char *cell = bytes ? bytes : "";
    for (; size > 0 && strchr(" \t", cell[0]); size--)
        cell++;
    while (size > 0 && strchr(" \t", cell[size - 1]))
        size--;
    s->row.cells[s->row.width++] = memcpy(s->text, cell, size);
    s->text += size + 1;
    s->filled |= size > 0;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    splitter *s = context;
    if (s->filled) {
        s->grid->records[s->grid->count++] = s->row;
        s->row.cells += s->row.width;
    }
    s->row.width = 0;
    s->filled = false;
    s->between_rows = true;
}

/* Strict parsing catches a quote left open. Only the quote in a bare cell, as in 12", is let by. */
static bool feed(struct csv_parser *parser, const char *from, const char *to, splitter *s) {
    for (;;) {
        from += csv_parse(parser, from, (size_t)(to - from), add_cell, end_row, s);
        if (from == to || parser->quoted)
            return from == to;
        csv_set_opts(parser, PARSING & ~CSV_STRICT);
        size_t taken = csv_parse(parser, from++, 1, add_cell, end_row, s);
        csv_set_opts(parser, PARSING);
        if (taken == 0)
            return false;
    }
}

/* Each cell ends at a delimiter or at a line's end, which bounds the room that they need. */
static grid grid_new(span lines, char delimiter) {
    size_t rows = 1, delimiters = 0;
    for (const char *c = lines.start; c < lines.end; c++) {
        rows += *c == '\n' || *c == '\r';
        delimiters += *c == delimiter;
    }
    return (grid){.text = allocate((size_t)(lines.end - lines.start) + 1, 1),
                  .cells = allocate(rows + delimiters, sizeof(char *)),
                  .records = allocate(rows, sizeof(record))};
}

void grid_free(grid *g) {
    free(g->text);
    free((void *)g->cells);
    free(g->records);
}

/* Returns 0, or the line of a row whose quotes are wrong. */
static size_t split(span lines, char delimiter, bool no_quotes, grid *g) {
    size_t size = (size_t)(lines.end - lines.start), line = lines.first_line;
    struct csv_parser parser;
    csv_init(&parser, PARSING);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_quote(&parser, no_quotes ? '\0' : '"');
    csv_set_blk_size(&parser, size + 1); /* so that a long cell is never moved */
    *g = grid_new(lines, delimiter);
    splitter s = {g, g->text, {g->cells, 0, line}, .by_spaces = delimiter == ' '};
    bool good = true;
    for (const char *at = lines.start; good && at < lines.end; line++) {
        if (s.between_rows)
            s.row.line = line;
        s.between_rows = false;
        const char *next = next_line(at);
        good = feed(&parser, at, next, &s);
        if (line % 4096 == 0)
            table_progress("Reading", (double)(at - lines.start) / (double)size);
        at = next;
    }
    good = good && csv_fini(&parser, add_cell, end_row, &s) == 0;
    csv_free(&parser);
    return good ? 0 : s.row.line;
}

size_t grid_usual_width(const grid *g, size_t *votes) {
    size_t rows = g->count < SAMPLE_ROWS ? g->count : SAMPLE_ROWS, usual = 1;
    *votes = 0;
    for (size_t i = 0; i < rows; i++) {
        size_t width = g->records[i].width, count = 0;
        for (size_t k = 0; k < rows; k++)
            count += g->records[k].width == width;
        if (width > 1 && count >= *votes) {
            usual = width;
            *votes = count;
        }
    }
    return usual;
}

/* The delimiter that gives the most rows of one width. Commas lose a tie, as in 1,5;2,5. */
static char choose_delimiter(span lines, bool no_quotes) {
    lines.end = lines.start;
    for (int i = 0; i < SAMPLE_ROWS; i++)
        lines.end = next_line(lines.end);
    char best = ',';
    size_t most = 0;
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        grid sample;
        size_t votes;
        split(lines, *candidate, no_quotes, &sample);
        grid_usual_width(&sample, &votes);
        grid_free(&sample);
        if (votes > most) {
            best = *candidate;
            most = votes;
        }
    }
    return best;
}

static void skip_line(span *lines) {
    lines->start = next_line(lines->start);
    lines->first_line++;
}

void table_split(table *t, const char *bytes, size_t size) {
    table_format *format = &t->format;
    span lines = {bytes, bytes + size, 1};
    while (lines.first_line < format->first_line && lines.start < lines.end)
        skip_line(&lines);
    if (strncasecmp(lines.start, "sep=", 4) == 0 && strcspn(lines.start, "\r\n") == 5) {
        if (!format->delimiter)
            format->delimiter = lines.start[4];
        skip_line(&lines);
    }
    if (!format->delimiter)
        format->delimiter = choose_delimiter(lines, format->no_quotes);
    size_t bad_line = split(lines, format->delimiter, format->no_quotes, &t->grid);
    table_progress("", 1);
    if (bad_line)
        table_stop(t,
                   "line %zu opens a quote that doesn't close at the end of a cell. Mend it, or "
                   "pass --no-quotes if quotes are plain text in this file.",
                   bad_line);
}
