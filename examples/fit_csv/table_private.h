/* What the files of the table reader share. A file passes through them in this order. */
#ifndef EXAMPLES_TABLE_PRIVATE_H
#define EXAMPLES_TABLE_PRIVATE_H

#include "helpers/check.h"
#include "helpers/progress.h"
#include "table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The level that stands for missing cells, where their rows can't be spared. */
#define MISSING_LEVEL "(missing)"
#define SAMPLE_ROWS 200
#define MOST_LEVELS 1000 /* unless the user asks for the column */
#define LONGEST_NUMBER 400
#define DIGITS "0123456789"
#define PLACE "line %zu, column \"%.60s\": \"%.60s\""

typedef struct {
    char *bytes;
    size_t size, room;
} buffer;

/* A row that isn't empty. Its cells lie end to end, each with its NUL. */
typedef struct {
    const char *text;
    size_t width, line;
    bool after_gap; /* an empty line is just above it */
} record;

typedef enum {
    CELL_MISSING,
    CELL_NUMBER,
    CELL_DATE,
    CELL_TEXT,
    CELL_KINDS
} cell_kind;

/* What a cell looks like. */
typedef struct {
    cell_kind kind;
    int ways;       /* in which it is valid: none for a date such as 30/02/2024 */
    bool ambiguous; /* it is valid in both, with different values */
    bool tagged;    /* it is a number with a word after it */
} cell_form;

/* A number is its digits times a power of ten. */
typedef struct {
    uint64_t whole; /* the digits' value, if they are few */
    size_t length, decimals;
    long exponent;
    bool negative, has_mark, has_groups, scaled; /* the last by a suffix such as K */
    const char *unit, *tag; /* "%" or a currency's sign, and a word after it; or NULL */
    char digits[LONGEST_NUMBER + 32];
} number;

typedef struct {
    size_t index;
    const char *heading; /* as in the file */
    const char *name;    /* the same, unless that is empty or repeated */
    buffer text;         /* its cells, end to end */
    const char **cells;  /* where each starts, once table_text() has asked */
    bool by_number, used, dropped, categorized, is_id;
    bool is_left;  /* it is on a formula's left side, and so in x */
    bool is_spare; /* a formula only subtracts it, so x has its name but not its cells */
    /* The survey: */
    size_t counts[CELL_KINDS];
    cell_kind kind;               /* of most cells that are not missing */
    int shown[CELL_KINDS];        /* the way that the first number, or date, to insist on one has */
    size_t ambiguous[CELL_KINDS]; /* the first row that reads two ways, from 1; or 0 */
    size_t first[CELL_KINDS];     /* the first row of each kind */
    const char *first_text;       /* of the kind CELL_TEXT */
    size_t na_levels; /* the cells in which NA is a code like the others, as for North America */
    /* As it was read: */
    bool is_read, is_flag; /* the latter if its values are all 0 or 1 */
    size_t scaled;         /* cells */
    int way;
    const char *unit;    /* such as "%", "$" or "kg"; "" for none; or NULL before any number */
    bool unit_is_fitted; /* it comes from the fitted table, not from this one */
    const char **levels; /* of a category, whose kind is CELL_TEXT */
    size_t level_count;
    double *values; /* numbers, days or the levels' numbers; NaN where missing */

} table_column;

struct table {
    const char *path;
    table_format format; /* with the delimiter and the header settled */
    double (*marks)[2];  /* the values of format.missing, read in each way */
    FILE *file;
    struct csv_parser *parser;
    buffer head, chunk, cells; /* the sample's lines, the latest line, and the row being read */
    record *sample, header, footer;
    const record *first; /* of the data */
    size_t sample_rows, rows, width;
    size_t closing_notes; /* the last rows, if each is a lone phrase */
    bool ended;           /* by the header of a second table */
    buffer lines;         /* of the rows */
    table_column *columns;
    table_column **by_heading; /* sorted, ignoring case */
    bool choosing;             /* table_use() was called */
    int shown[CELL_KINDS];     /* as in a column, over all columns of that kind */
    table_column **inputs;     /* the columns of x */
    table_column *target, *weights, *groups, *time;
    size_t input_count, kept;
    linreg_options *options; /* of an expression */
    struct table_block *blocks;
};

/* table.c */
void table_remove_rows(table *t, const bool *gone); /* and survey those that are left */
void buffer_add(table *t, buffer *b, const void *bytes, size_t size); /* with room for one more */

static inline const char *next_cell(const char *text) {
    return text + strlen(text) + 1;
}

/* table_split.c: bytes into records. The commonest width in the sample, and how many have it. */
size_t table_usual_width(const table *t, size_t *votes);

/* table_layout.c: records into columns. The first call gives the line where the rows start. */
size_t table_lay_out(table *t);
bool is_comment(record row);
void table_add_row(table *t, record row);
void table_end_rows(table *t);

/* table_summaries.c: rows that are not data. It follows the survey. */
void table_drop_summaries(table *t);

/* table_names.c: naming columns, and finding them. For none, the first search gives NULL
 * and the second stops. */
void table_name_columns(table *t);
table_column *table_find_heading(table *t, const char *heading);
table_column *table_find(table *t, const char *name_or_number);
table_column *table_find_named(table *t, const char *name); /* NULL for a formula's constant */
_Noreturn void table_stop_unknown(table *t, const char *name);

/* table_cell.c and table_date.c: one cell. A value is NaN where the text is not valid. */
cell_form cell_examine(const table *t, const char *text);
double cell_number(const char *text, int way, number *n);
bool number_is_mark(const table *t, double value, int way);
cell_form date_examine(const char *text);
bool read_date(const char *text, int way, double *days);

/* table_values.c: numbers and dates. `usual_way`, unless 0, settles what the file leaves open. */
void table_survey(table *t);
void table_read_values(table *t, table_column *column, int usual_way);
void table_refuse_codes(table *t, const table_column *column, const bool *gone);
const char *cell_advice(const char *text);

/* table_levels.c: categories. Reading adds to any levels that the column has, and gives up once it
 * has more than `most`. Sorting also drops the levels that no kept row has. */
bool table_read_levels(table *t, table_column *column, size_t most);
void table_sort_levels(table *t, table_column *column, const bool *gone);

#endif
