/* Reads a CSV file as people save it, and makes x and y of it. docs/tables.md has the rules.
 *
 *     table *births = table_read("birthwt.csv", NULL);
 *     table_use(births, "age,lwt,race");
 *     table_categorize(births, "race");
 *     table_data data = table_prepare(births, "bwt");
 *     table_describe(births, options);
 *     linreg_fit(data.x, data.y, options, &model);
 *     table_free(births);
 *
 * Each choice that the reader makes is a note on stderr. On a failure it says why, and exits.
 * A column is given by its name, or by its number from 1. `columns` is a list with commas.
 */
#ifndef EXAMPLES_TABLE_H
#define EXAMPLES_TABLE_H

#include <linreg.h>
#include <stdio.h>

#define TABLE_DAYS "days since 1970-01-01"

typedef struct table table;

/* Borrowed texts. Adding one moves the list, and exits if there is no memory. */
typedef struct {
    const char **items;
    size_t count;
} text_list;
void text_list_add(text_list *list, const char *text);

/* 1.234 and 01/02/2024 can each be read in two ways. A set of ways is a mask. */
enum {
    WAY_POINT = 1,
    WAY_COMMA = 2,
    WAY_DAY_FIRST = 1,
    WAY_MONTH_FIRST = 2,
    WAY_EITHER = 3
};

/* How a file is written. What is left at zero is worked out from the file. */
typedef struct {
    char delimiter;
    int decimal, dates; /* ways */
    char header;        /* 'y' if the first row names the columns, or 'n' if it is data */
    bool no_quotes;     /* a quote is a character like any other */
    bool flags;         /* what follows a number, as in "23.0 p", is no unit */
    bool as_is;         /* what looks like a total, or a mark of a missing cell, is data */
    size_t first_line;  /* of the table, from 1 */
    text_list missing;  /* more marks of a missing cell */
} table_format;

/* The path "-" is standard input, and `format` may be NULL. */
table *table_read(const char *path, const table_format *format);

/* Frees the table, and everything that the calls below returned. */
void table_free(table *t);
void *table_allocate(table *t, size_t count, size_t size); /* zeroed */
__attribute__((format(printf, 2, 3))) char *table_printf(table *t, const char *format, ...);
#define table_doubles(t, count) ((double *)table_allocate(t, count, sizeof(double)))
#define table_copy(t, text) table_printf(t, "%s", text)

/* The rows below the header, and the text of a cell. Rows and columns count from 0 here.
 * table_prepare() and table_match() take out the rows of totals. */
size_t table_rows(const table *t);
const char *table_text(const table *t, size_t row, size_t column);

/* The line of the file on which a row starts, from 1. */
size_t table_line(const table *t, size_t row);

/* Whether a column has this heading. */
bool table_has(table *t, const char *heading);

/* An id is in x, for a formula's factor() or bar or for clusters, and is a category unless it is a
 * term too. A time is an id that stays a number. Weights and groups are not in x unless they are
 * terms. */
typedef enum {
    TABLE_AS_IT_IS,
    TABLE_TERM,
    TABLE_DROPPED,
    TABLE_CATEGORY,
    TABLE_ID,
    TABLE_TIME,
    TABLE_WEIGHTS,
    TABLE_GROUPS
} table_role;

typedef struct {
    const char *name; /* as a model will know it */
    size_t index;
    bool is_term;
} table_choice;

/* Gives one column a role, beside any that it has. */
table_choice table_assign(table *t, const char *column, table_role role);

/* The same for a list. x is every column but the target, unless some are used or dropped. */
void table_assign_listed(table *t, const char *columns, table_role role);
#define table_use(t, columns) table_assign_listed(t, columns, TABLE_TERM)
#define table_drop(t, columns) table_assign_listed(t, columns, TABLE_DROPPED)
#define table_categorize(t, columns) table_assign_listed(t, columns, TABLE_CATEGORY)

/* The same for one of linreg_options_formula_names(). It is false if that is no column. */
bool table_assign_named(table *t, const char *name, unsigned uses);

/* Columns are in the file's order. A missing cell is NaN, and table_describe() has its row skipped.
 */
typedef struct {
    size_t rows, columns, complete;
    linreg_matrix x, y, weights, groups;         /* the last two may be linreg_none() */
    double *x_values, *y_values, *weight_values; /* the first is x's first column */
    const char *target;                          /* its name, as the file spells it */
    const size_t *complete_rows;
    const char *const *group_names;
    size_t group_count;
} table_data;

/* Makes x and y of the rows for which an expression is true, or with NULL of all. Call it once,
 * after the choices above. A formula's target is in x too. */
table_data table_prepare_where(table *t, const char *target, const char *expression);
#define table_prepare(t, target) table_prepare_where(t, target, NULL)

/* Gives the options the names and levels of x's columns, after table_prepare(). */
void table_describe(const table *t, linreg_options *options);

/* A column of x. Its unit is NULL for a category, TABLE_DAYS, such as "$" or "kg", or empty. */
typedef struct {
    const char *name, *unit;
    const double *values;
    int way;        /* in which its cells were read, where there are two; or 0 */
    char delimiter; /* of its file: numbers in a file with another may be written the other way */
} table_input;
table_input table_input_of(const table *t, size_t column);

/* In place of table_prepare(), makes a model's x of every row. `inputs` has one for each
 * column. A missing cell or an unseen level is NaN. `fitted` is the model's own table, or NULL. */
linreg_matrix table_match(table *t, const linreg_model *model, table_input *inputs,
                          const table *fitted);

/* Writes text with each control byte spelled out, as \t, \n or \x1b. */
void table_put_text(const char *text, FILE *stream);

/* The ending of a noun that follows a count. */
#define plural(count) ((count) == 1 ? "" : "s")

/* One line of such text, as by printf. A note goes to stderr, and is kept in the list too. */
__attribute__((format(printf, 2, 3))) void table_say(FILE *stream, const char *format, ...);
extern text_list table_notes;
#define table_note(...) table_say(stderr, __VA_ARGS__)

/* A note that starts with the table's path. Then it frees the table and exits. */
#define table_stop(t, ...) table_quit(t, table_printf(t, __VA_ARGS__))
_Noreturn void table_quit(table *t, const char *message);

#endif
