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

typedef struct table table;

/* How a file is written. What is left at zero is worked out from the file. */
typedef struct {
    char delimiter;
    char decimal;        /* '.' or ',' */
    char date_order;     /* of 01/02/2024: 'd' for the day first, or 'm' for the month */
    char header;         /* 'y' if the first row names the columns, or 'n' if it is data */
    bool no_quotes;      /* a quote is a character like any other */
    size_t first_line;   /* of the table, from 1 */
    const char *missing; /* one more text that marks a missing cell; it is borrowed */
} table_format;

/* The path "-" is standard input, and `format` may be NULL. */
table *table_read(const char *path, const table_format *format);

/* Frees the table, and everything that the calls below returned. */
void table_free(table *t);

/* The rows below the header, and the text of a cell. Rows and columns count from 0 here.
 * table_prepare() and table_match() take out the rows of totals. */
size_t table_rows(const table *t);
const char *table_text(const table *t, size_t row, size_t column);

/* The line of the file on which a row starts, from 1. */
size_t table_line(const table *t, size_t row);

/* x is every column but the target, unless these say otherwise. Their lists add up. */
void table_use(table *t, const char *columns);
void table_drop(table *t, const char *columns);

/* Takes columns as categories, whatever they hold. */
void table_categorize(table *t, const char *columns);

/* The rows with no missing cell. Columns are in the file's order. */
typedef struct {
    size_t rows, columns;
    linreg_matrix x, y;
    const double *x_values, *y_values; /* what the views show; x is row-major */
    const char *target;                /* its name, as the file spells it */
} table_data;

/* Makes x and y. Call it once, after the choices above. */
table_data table_prepare(table *t, const char *target);

/* Gives the options the names and levels of x's columns, after table_prepare(). */
void table_describe(const table *t, linreg_options *options);

/* For a model that will be used without this reader: adds its unit to the name of each column of
 * dates or amounts, and tells whether there was one. Call it once, after any table_match(). */
bool table_name_units(table *t);

/* The x of another table, in the terms of a prepared one: row-major, with every row. A cell that is
 * missing, or holds a level that `prepared` lacks, is NaN. Call it once for each `other`. */
const double *table_match(const table *prepared, table *other);

#endif
