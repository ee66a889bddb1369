#include "nist.h"

#include "check.h"
#include "data.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEAD_LINES = 60
};

static const struct {
    const char *name;
    size_t degree;
} models[NIST_SETS] = {{"Norris", 1},   {"Pontius", 2},  {"NoInt1", 1},   {"NoInt2", 1},
                       {"Filip", 10},   {"Longley", 1},  {"Wampler1", 5}, {"Wampler2", 5},
                       {"Wampler3", 5}, {"Wampler4", 5}, {"Wampler5", 5}};

/* What follows a line's label, if it has that label and then a number. */
static const char *after(const char *line, const char *label) {
    line += strspn(line, " ");
    if (strncmp(line, label, strlen(label)) != 0)
        return NULL;
    line += strlen(label);
    return strspn(line + strspn(line, " "), "0123456789") ? line : NULL;
}

static void read_certified(const char *line, nist_set *set) {
    const char *term = after(line, "B"), *r2 = after(line, "R-Squared");
    const char *sigma = after(line, "Standard Deviation");
    if (sigma)
        set->sigma = strtod(sigma, NULL);
    if (r2)
        set->r2 = strtod(r2, NULL);
    if (term) {
        char *rest;
        const size_t number = strtoul(term, &rest, 10);
        assert_true(number < NIST_MOST_TERMS);
        set->estimates[number] = strtod(rest, &rest);
        set->std_errors[number] = strtod(rest, NULL);
        set->intercept |= number == 0;
        set->terms = number + 1;
    }
}

static void read_rows(const char *path, nist_set *set) {
    const data_table table = data_read(path, HEAD_LINES);
    set->rows = table.rows;
    set->columns = table.cols - 1;
    assert_true(set->rows <= NIST_MOST_ROWS && set->columns <= NIST_MOST_COLUMNS);
    for (size_t i = 0; i < set->rows; i++) {
        const double *row = table.values + i * table.cols;
        set->y[i] = row[0];
        memcpy(set->x + i * set->columns, row + 1, set->columns * sizeof *row);
    }
    free(table.values);
}

nist_set nist_read(size_t index) {
    nist_set set = {.name = models[index].name, .degree = models[index].degree};
    char text[256];
    snprintf(text, sizeof text, "nist/%s.dat", set.name);
    const char *path = data_path(text);
    read_rows(path, &set);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    for (int line = 0; line < HEAD_LINES && fgets(text, sizeof text, file); line++)
        read_certified(text, &set);
    fclose(file);
    assert_int_equal(set.terms, 1 + set.columns * set.degree);
    return set;
}

linreg_model *nist_fit(const nist_set *set) {
    linreg_options *options;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_intercept(options, set->intercept));
    assert_ok(linreg_options_set_degree(options, set->degree));
    assert_ok(linreg_fit(linreg_row_major(set->x, set->rows, set->columns),
                         linreg_vector(set->y, set->rows), options, &model));
    linreg_options_free(options);
    return model;
}
