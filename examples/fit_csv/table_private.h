/* What the files of the table reader share. A file passes through them in this order. */
#ifndef EXAMPLES_TABLE_PRIVATE_H
#define EXAMPLES_TABLE_PRIVATE_H

#include "table_report.h"

/* The level that stands for missing cells, where their rows can't be spared. */
#define MISSING_LEVEL "(missing)"

/* A row that isn't empty. */
typedef struct {
    const char **cells;
    size_t width, line;
} record;

typedef struct {
    char *text;
    const char **cells;
    record *records;
    size_t count;
} grid;

typedef enum {
    CELL_MISSING,
    CELL_NUMBER,
    CELL_DATE,
    CELL_TEXT,
    CELL_KINDS
} cell_kind;

/* 1.234 and 01/02/2024 can each be read in two ways. A set of ways is a mask. */
enum {
    WAY_POINT = 1,
    WAY_COMMA = 2,
    WAY_DAY_FIRST = 1,
    WAY_MONTH_FIRST = 2,
    WAY_EITHER = 3
};

/* What a cell looks like. */
typedef struct {
    cell_kind kind;
    int ways;         /* in which it is valid: none for a date such as 30/02/2024 */
    bool ambiguous;   /* it is valid in both, with different values */
    const char *unit; /* of a number: "%", a currency sign, or NULL */
} cell_form;

/* Distinct texts, sorted. */
typedef struct {
    const char **names;
    size_t count;
} level_set;

typedef struct {
    size_t index;
    const char *heading; /* as in the file */
    const char *name;    /* the same, unless that is empty or repeated */
    bool used, dropped, categorized;
    /* The survey: */
    size_t counts[CELL_KINDS];
    cell_kind kind;        /* of most cells that are not missing */
    int shown[CELL_KINDS]; /* the ways that some number, or some date, insists on */
    /* As it was read: */
    int way;
    const char *unit;
    bool unit_is_fitted; /* it comes from the fitted table, not from this one */
    level_set levels;    /* of a category, whose kind is CELL_TEXT */
    double *values;      /* of numbers or dates; NaN where missing */
} table_column;

struct table {
    const char *path;
    table_format format; /* with the delimiter and the header settled */
    char *bytes;         /* of the file, until they are split */
    grid grid;
    record *records; /* those below the header */
    size_t rows, width;
    table_column *columns;
    table_column **by_heading; /* sorted, ignoring case */
    bool choosing;             /* table_use() was called */
    int shown[CELL_KINDS];     /* as in a column, over all columns of that kind */
    table_column **inputs;     /* the columns of x */
    size_t input_count, target;
    struct table_block *blocks;
};

/* table.c: zeroed memory, and a copy of text, that last until table_free(). */
void *table_allocate(table *t, size_t count, size_t size);
char *table_copy(table *t, const char *text);

/* table_split.c: bytes into the grid. */
void table_split(table *t, const char *bytes, size_t size);
void grid_free(grid *g);
/* The commonest width among the first records, and how many of those have it. */
size_t grid_usual_width(const grid *g, size_t *votes);
enum {
    SAMPLE_ROWS = 200
};

/* table_layout.c: the grid into a header and rows. */
void table_lay_out(table *t);

/* table_summaries.c: rows that are not data. A footer starts with a label such as "Total", or is a
 * lone phrase in a table of `width` columns. Drop before the survey, and warn after it. */
bool table_is_footer(const table *t, const record *row, size_t width);
void table_drop_summaries(table *t);
void table_warn_of_summaries(const table *t, const bool *kept);

/* table_names.c: naming columns, and finding them. For none, the first search gives NULL
 * and the second stops. */
void table_name_columns(table *t);
bool table_labels_rows(const table *t, const table_column *column);
table_column *table_find_heading(table *t, const char *heading);
table_column *table_find(table *t, const char *name_or_number);
_Noreturn void table_stop_unknown(table *t, const char *name);

/* table_cell.c and table_date.c: one cell. A value is NaN where the text is not valid. */
bool cell_is_missing(const table *t, const char *text);
cell_form cell_examine(const table *t, const char *text);
double cell_number(const char *text, int way);
cell_form date_examine(const char *text);
double date_days(const char *text, int way);

/* table_values.c: columns of numbers and dates. `usual_way`, unless 0, settles what the file
 * leaves open. */
void table_survey(table *t);
void table_read_values(table *t, table_column *column, int usual_way);

/* table_levels.c: columns of text. `wanted` marks the rows to look at, or is NULL for all.
 * The search may end early once it has more than `most` levels. */
level_set table_levels(table *t, size_t column, const bool *wanted, size_t most);
void table_note_levels(table *t, const table_column *column);
/* The number of a cell's level, or NaN. */
double table_level_of(const table *t, level_set levels, const char *text);

/* table_advice.c: text that may be meant as values. A cell's advice is a sentence after a space,
 * or empty. The column must hold some text. */
const char *cell_advice(const char *text);
bool text_is_ascii(const char *text);
size_t table_first_text(const table *t, const table_column *column);
void table_advise(const table *t, const table_column *column);

#endif
