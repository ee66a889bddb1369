/* Splits a file into records with libcsv. Its first lines are a sample, which is split once with
 * each delimiter to choose one. The rest is never held whole. */
#include "table_private.h"

#include <csv.h>
#include <errno.h>
#include <sys/stat.h>

#define PARSING (CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL)

typedef struct {
    table *t;
    size_t lines_read, line, rows_from; /* rows_from is 0 while sampling */
    record row;
    bool between_rows;
} source;

static const char *next_line(const char *line) {
    line += strcspn(line, "\r\n");
    return line + (line[0] == '\r' && line[1] == '\n' ? 2 : line[0] != '\0');
}

static bool read_chunk(table *t, source *s) {
    ssize_t size = getline(&t->chunk.bytes, &t->chunk.room, t->file);
    if (size < 0 && !feof(t->file))
        table_stop(t, "can't read it: %s.", strerror(errno));
    s->lines_read++;
    if (size > 0 && strlen(t->chunk.bytes) < (size_t)size)
        table_stop(t, "line %zu has a NUL, as a workbook or UTF-16 does. Save it as \"CSV UTF-8\".",
                   s->lines_read);
    return size > 0;
}

static void add_cell(void *bytes, size_t size, void *context) {
    source *s = context;
    table *t = s->t;
    if (!bytes && t->format.delimiter == ' ') /* a run of spaces is one delimiter */
        return;
    const char *cell = bytes ? bytes : "";
    for (; size > 0 && (*cell == ' ' || *cell == '\t'); size--)
        cell++;
    while (size > 0 && (cell[size - 1] == ' ' || cell[size - 1] == '\t'))
        size--;
    buffer_add(t, &t->cells, cell, size);
    t->cells.bytes[t->cells.size++] = '\0';
    s->row.width++;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    source *s = context;
    table *t = s->t;
    const bool filled = t->cells.size > s->row.width;
    s->row.text = t->cells.bytes;
    if (filled && s->rows_from && s->row.line >= s->rows_from) {
        table_add_row(t, s->row);
    } else if (filled && !s->rows_from) {
        s->row.text = memcpy(table_allocate(t, t->cells.size, 1), s->row.text, t->cells.size);
        t->sample[t->sample_rows++] = s->row;
    }
    s->row.after_gap &= !filled;
    s->row.width = t->cells.size = 0;
    s->between_rows = true;
}

/* Strict parsing catches a quote left open. Only the quote in a bare cell, as in 12", is let by. */
static bool feed_line(source *s, struct csv_parser *parser, const char *from, const char *to) {
    csv_set_blk_size(parser, (size_t)(to - from) + csv_get_buffer_size(parser)); /* it doubles */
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

/* Splits whole lines, or as many as the sample takes. It fails at a row whose quotes are wrong. */
static bool feed(table *t, source *s, const char *at) {
    for (const char *next; *at && (s->rows_from || t->sample_rows < SAMPLE_ROWS); at = next) {
        if (s->between_rows)
            s->row.line = s->line;
        next = next_line(at);
        s->row.after_gap |= s->between_rows && at + strspn(at, " \t,;\r\n") >= next;
        s->between_rows = false;
        s->line++;
        if (!feed_line(s, t->parser, at, next))
            return false;
    }
    return true;
}

static bool split(table *t, source *s, const char *head, size_t first_line) {
    csv_free(t->parser);
    csv_init(t->parser, PARSING);
    csv_set_delim(t->parser, (unsigned char)t->format.delimiter);
    csv_set_quote(t->parser, t->format.no_quotes ? '\0' : '"');
    s->line = first_line;
    s->row.width = t->cells.size = t->sample_rows = 0;
    s->between_rows = true;
    bool good = feed(t, s, head);
    struct stat status;
    const double size = fstat(fileno(t->file), &status) ? 0 : (double)status.st_size;
    while (good && s->rows_from && !t->ended && read_chunk(t, s)) {
        good = feed(t, s, t->chunk.bytes);
        if (s->lines_read % 4096 == 0 && size > 0)
            show_progress("Reading", (double)ftello(t->file) / size);
    }
    return t->ended || (good && csv_fini(t->parser, add_cell, end_row, s) == 0);
}

size_t table_usual_width(const table *t, size_t *votes) {
    size_t usual = 1;
    *votes = 0;
    for (size_t i = 0; i < t->sample_rows; i++) {
        size_t width = t->sample[i].width, count = 0;
        for (size_t k = 0; k < t->sample_rows; k++)
            count += t->sample[k].width == width && !is_comment(t->sample[k]);
        if (width > 1 && count > 0 && count >= *votes) {
            usual = width;
            *votes = count;
        }
    }
    return usual;
}

/* The delimiter that gives the most rows of one width. Commas lose a tie, as in 1,5;2,5. Spaces
 * win only if every row but the comments has their width, and the others split under half. */
static char choose_delimiter(table *t, source *s, const char *head) {
    char best = ',';
    size_t most = 0, votes;
    for (const char *candidate = "\t;|,"; (t->format.delimiter = *candidate); candidate++) {
        split(t, s, head, 1);
        table_usual_width(t, &votes);
        if (votes > most) {
            best = *candidate;
            most = votes;
        }
    }
    t->format.delimiter = ' ';
    size_t rows = 0;
    const bool spaced = split(t, s, head, 1) && table_usual_width(t, &votes) > 1;
    for (size_t i = 0; i < t->sample_rows; i++)
        rows += !is_comment(t->sample[i]);
    return (char)(spaced && votes == rows && 2 * most < rows ? ' ' : best);
}

/* Gives the sample's text, after any lines to skip, and the number of its first line. */
static const char *read_head(table *t, source *s, size_t *line) {
    for (size_t full = 0; full < SAMPLE_ROWS && read_chunk(t, s);) {
        buffer_add(t, &t->head, t->chunk.bytes, strlen(t->chunk.bytes));
        full += s->lines_read >= t->format.first_line &&
                t->chunk.bytes[strspn(t->chunk.bytes, " \t,;\r\n")];
    }
    if (t->head.size == 0)
        table_stop(t, "it is empty.");
    t->head.bytes[t->head.size] = '\0';
    const char *head = t->head.bytes + (strncmp(t->head.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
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
    source *s = &(source){.t = t};
    t->parser = table_allocate(t, 1, sizeof *t->parser);
    t->path = table_copy(t, strcmp(path, "-") == 0 ? "standard input" : path);
    t->format = format ? *format : (table_format){0};
    t->sample = table_allocate(t, SAMPLE_ROWS + 1, sizeof *t->sample);
    t->marks = table_allocate(t, t->format.missing.count, sizeof *t->marks);
    for (size_t k = 0; k < 2 * t->format.missing.count; k++)
        t->marks[k / 2][k % 2] =
            cell_number(t->format.missing.items[k / 2], 1 + (int)(k % 2), &(number){0});
    if (!(t->file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb")))
        table_stop(t, "can't open it: %s.", strerror(errno));
    size_t line;
    const char *head = read_head(t, s, &line);
    if (!t->format.delimiter)
        t->format.delimiter = choose_delimiter(t, s, head);
    if (split(t, s, head, line) || t->sample_rows > 0)
        s->rows_from = table_lay_out(t);
    if (!s->rows_from || !split(t, s, head, line))
        table_stop(t,
                   "line %zu opens a quote that doesn't close at the end of a cell. Mend it, or "
                   "pass --no-quotes if quotes are plain text in this file.",
                   s->row.line);
    table_end_rows(t);
    table_name_columns(t);
    return t;
}
