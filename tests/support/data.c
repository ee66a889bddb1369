#include "data.h"

#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *data_path(const char *name) {
    static char path[4096];
    const char *folder = getenv("LINREG_DATA_DIR");
    if (folder && *folder) {
        snprintf(path, sizeof path, "%s/%s", folder, name);
    } else {
        print_message("Set LINREG_DATA_DIR to a folder that holds %s\n", name);
        skip();
    }
    return path;
}

static void add_row(data_table *table, size_t *capacity, const char *line) {
    static const char separators[] = ",; \t\r\n";
    const size_t start = table->rows * table->cols;
    if (start + strlen(line) >= *capacity) {
        *capacity = 2 * (start + strlen(line)) + 1;
        double *grown = realloc(table->values, *capacity * sizeof *grown);
        assert_non_null(grown);
        table->values = grown;
    }
    size_t cols = 0;
    for (char *end; *(line += strspn(line, separators)); line = end) {
        table->values[start + cols++] = strtod(line, &end);
        assert_ptr_not_equal(end, line);
    }
    if (cols == 0)
        return;
    if (table->rows++ == 0)
        table->cols = cols;
    assert_int_equal(cols, table->cols);
}

data_table data_read(const char *path, size_t skipped_lines) {
    data_table table = {0};
    FILE *file = fopen(path, "r");
    if (!file) {
        fail_msg("can't open %s", path);
        return table;
    }
    static char line[1 << 16];
    size_t capacity = 0;
    for (size_t number = 0; fgets(line, sizeof line, file); number++) {
        assert_true(strlen(line) + 1 < sizeof line);
        if (number >= skipped_lines)
            add_row(&table, &capacity, line);
    }
    fclose(file);
    return table;
}
