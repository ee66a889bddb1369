/* Splits a file into records with libcsv. Its first lines are a sample, which is split once with
 * each delimiter to choose one. The rest is never held whole. */
#include "table_private.h"

#include "helpers/check.h"

#include <csv.h>
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    PARSING = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL
};

typedef struct source {
    FILE *file;
    buffer head, chunk, cells; /* the sample's lines, the latest line, and the row being read */
    size_t lines_read, line, rows_from; /* rows_from is 0 while sampling */
    struct csv_parser parser;
    record row;
    bool between_rows;
} source;

void table_close(table *t) {
    source *s = t->source;
    if (!s)
        return;
    if (s->file && s->file != stdin)
        fclose(s->file);
    csv_free(&s->parser);
    free(s->head.bytes);
    free(s->chunk.bytes);
    free(s->cells.bytes);
    free(s);
    t->source = NULL;
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\r\n");
    return line + (line[0] == '\r' && line[1] == '\n' ? 2 : line[0] != '\0');
}

static bool read_chunk(table *t, source *s) {
    ssize_t size = getline(&s->chunk.bytes, &s->chunk.room, s->file);
    if (size < 0 && !feof(s->file))
        table_stop(t, "can't read it: %s.", strerror(errno));
    s->lines_read++;
    if (size > 0 && strlen(s->chunk.bytes) < (size_t)size)
        table_stop(t,
                   "line %zu has a NUL byte, as a workbook or UTF-16 text does. Save it as "
                   "\"CSV UTF-8\".",
                   s->lines_read);
    return size > 0;
}

static void add_cell(void *bytes, size_t size, void *context) {
    table *t = context;
    if (!bytes && t->format.delimiter == ' ') /* a run of spaces is one delimiter */
        return;
    const char *cell = bytes ? bytes : "";
    for (; size > 0 && (*cell == ' ' || *cell == '\t'); size--)
        cell++;
    while (size > 0 && (cell[size - 1] == ' ' || cell[size - 1] == '\t'))
        size--;
    buffer_add(t, &t->source->cells, cell, size);
    buffer_add(t, &t->source->cells, "", 1);
    t->source->row.width++;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    table *t = context;
    source *s = t->source;
    const bool filled = s->cells.size > s->row.width;
    s->row.text = s->cells.bytes;
    if (filled && s->rows_from && s->row.line >= s->rows_from) {
        table_add_row(t, s->row);
    } else if (filled && !s->rows_from) {
        s->row.text = memcpy(table_allocate(t, s->cells.size, 1), s->row.text, s->cells.size);
        t->sample[t->sample_rows++] = s->row;
    }
    s->row.width = s->cells.size = 0;
    s->between_rows = true;
}

/* Strict parsing catches a quote left open. Only the quote in a bare cell, as in 12", is let by. */
static bool feed_line(table *t, struct csv_parser *parser, const char *from, const char *to) {
    for (;;) {
        /* With room for a cell twice as long, a long one is seldom moved. */
        csv_set_blk_size(parser, csv_get_buffer_size(parser) + 128);
        from += csv_parse(parser, from, (size_t)(to - from), add_cell, end_row, t);
        if (from == to || parser->quoted)
            return from == to;
        csv_set_opts(parser, PARSING & ~CSV_STRICT);
        size_t taken = csv_parse(parser, from++, 1, add_cell, end_row, t);
        csv_set_opts(parser, PARSING);
        if (taken == 0)
            return false;
    }
}

/* Splits whole lines, or as many as the sample takes. It fails at a row whose quotes are wrong. */
static bool feed(table *t, source *s, const char *at) {
    for (const char *next; *at && (s->rows_from || t->sample_rows < SAMPLE_ROWS); at = next) {
        if (s->between_rows)
            s->row.line = s->line;
        s->between_rows = false;
        s->line++;
        if (!feed_line(t, &s->parser, at, next = next_line(at)))
            return false;
    }
    return true;
}

static bool split(table *t, source *s, const char *head, size_t first_line) {
    csv_free(&s->parser);
    csv_init(&s->parser, PARSING);
    csv_set_delim(&s->parser, (unsigned char)t->format.delimiter);
    csv_set_quote(&s->parser, t->format.no_quotes ? '\0' : '"');
    s->line = first_line;
    s->row.width = s->cells.size = t->sample_rows = 0;
    s->between_rows = true;
    bool good = feed(t, s, head);
    struct stat status;
    const double size = fstat(fileno(s->file), &status) ? 0 : (double)status.st_size;
    while (good && s->rows_from && read_chunk(t, s)) {
        good = feed(t, s, s->chunk.bytes);
        if (s->lines_read % 4096 == 0 && size > 0)
            table_progress("Reading", (double)ftello(s->file) / size);
    }
    return good && csv_fini(&s->parser, add_cell, end_row, t) == 0;
}

size_t table_usual_width(const table *t, size_t *votes) {
    size_t usual = 1;
    *votes = 0;
    for (size_t i = 0; i < t->sample_rows; i++) {
        size_t width = t->sample[i].width, count = 0;
        for (size_t k = 0; k < t->sample_rows; k++)
            count += t->sample[k].width == width;
        if (width > 1 && count >= *votes) {
            usual = width;
            *votes = count;
        }
    }
    return usual;
}

/* The delimiter that gives the most rows of one width. Commas lose a tie, as in 1,5;2,5. */
static char choose_delimiter(table *t, const char *head) {
    char best = ',';
    size_t most = 0, votes;
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        t->format.delimiter = *candidate;
        split(t, t->source, head, 1);
        table_usual_width(t, &votes);
        if (votes > most) {
            best = *candidate;
            most = votes;
        }
    }
    return best;
}

/* Gives the sample's text, after any lines to skip, and the number of its first line. */
static const char *read_head(table *t, source *s, size_t *line) {
    for (size_t full = 0; full < SAMPLE_ROWS && read_chunk(t, s);) {
        buffer_add(t, &s->head, s->chunk.bytes, strlen(s->chunk.bytes));
        full += s->lines_read >= t->format.first_line &&
                s->chunk.bytes[strspn(s->chunk.bytes, " \t,;\r\n")];
    }
    if (s->head.size == 0)
        table_stop(t, "it is empty.");
    buffer_add(t, &s->head, "", 1);
    const char *head = s->head.bytes + (strncmp(s->head.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (*line = 1; *line < t->format.first_line && *head; ++*line)
        head = next_line(head);
    if (strncasecmp(head, "sep=", 4) != 0 || strcspn(head, "\r\n") != 5)
        return head;
    if (!t->format.delimiter)
        t->format.delimiter = head[4];
    ++*line;
    return next_line(head);
}

table *table_read(const char *path, const table_format *format) {
    table *t = allocate(1, sizeof *t);
    source *s = t->source = allocate(1, sizeof *s);
    t->path = table_copy(t, strcmp(path, "-") == 0 ? "standard input" : path);
    t->format = format ? *format : (table_format){0};
    t->sample = table_allocate(t, SAMPLE_ROWS + 1, sizeof *t->sample);
    t->marks = table_allocate(t, t->format.missing_count, sizeof *t->marks);
    for (size_t k = 0; k < 2 * t->format.missing_count; k++)
        t->marks[k / 2][k % 2] = cell_number(t->format.missing[k / 2], 1 + (int)(k % 2), NULL);
    if (!(s->file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb")))
        table_stop(t, "can't open it: %s.", strerror(errno));
    size_t line;
    const char *head = read_head(t, s, &line);
    if (!t->format.delimiter)
        t->format.delimiter = choose_delimiter(t, head);
    if (split(t, s, head, line) || t->sample_rows > 0)
        s->rows_from = table_lay_out(t);
    if (!s->rows_from || !split(t, s, head, line))
        table_stop(t,
                   "line %zu opens a quote that doesn't close at the end of a cell. Mend it, or "
                   "pass --no-quotes if quotes are plain text in this file.",
                   s->row.line);
    table_close(t);
    table_end_rows(t);
    table_name_columns(t);
    return t;
}
