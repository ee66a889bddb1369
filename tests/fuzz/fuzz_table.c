/* Feeds the examples' table reader. It may refuse a file, but what it accepts must be sound.
 *
 * An input is a byte of options, a file to fit, and after a form feed a file to predict for. This
 * stands in for table_report.c, so that a refusal comes back here instead of ending the process.
 */
#include "fit_csv/table.h"
#include "helpers/progress.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jmp_buf refused;
static table *fitted, *other;
static linreg_model *model;
static char path[] = "/tmp/fuzz_table_XXXXXX";

static void require(bool condition) {
    if (!condition)
        abort();
}

/* Messages are still formatted, so that the sanitizers see their arguments. */
void table_say(FILE *stream, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    require(stream && vsnprintf(message, sizeof message, format, arguments) > 0);
    va_end(arguments);
}

void table_quit(table *t, const char *message) {
    require(*message);
    if (t != fitted && t != other) /* it was still being read */
        table_free(t);
    longjmp(refused, 1);
}

void show_progress(const char *job, double fraction) {
    require(job && fraction >= 0 && fraction <= 1);
}

static void remove_file(void) {
    remove(path);
}

static table *read_bytes(const uint8_t *bytes, size_t size, const table_format *format) {
    static int file = -1;
    if (file < 0) {
        file = mkstemp(path);
        require(file >= 0 && atexit(remove_file) == 0);
    }
    require(pwrite(file, bytes, size, 0) == (ssize_t)size && ftruncate(file, (off_t)size) == 0);
    return table_read(path, format);
}

static void check_data(table_data data) {
    require(data.complete > 0 && data.complete <= data.rows && data.rows == table_rows(fitted));
    for (size_t i = 0; i < data.complete; i++)
        require(isfinite(data.y_values[data.complete_rows[i]]));
    const linreg_matrix x = linreg_select_rows(data.x, data.complete_rows, data.complete);
    double error; /* Scoring refuses a cell that is not finite. */
    require(linreg_score(LINREG_METRIC_MAE, x, x, linreg_none(), &error) == LINREG_OK);
    for (size_t i = 1; i < table_rows(fitted); i++)
        require(table_line(fitted, i) > table_line(fitted, i - 1));
}

/* A model with the table's columns and levels, or NULL if it would be large. */
static linreg_model *make_model(void) {
    static const double zeros[64];
    linreg_options *options;
    size_t features;
    require(linreg_options_new(&options) == LINREG_OK);
    table_describe(fitted, options);
    if (linreg_options_features(options, &features, NULL) == LINREG_OK && features <= 64)
        (void)linreg_model_from_coefficients(linreg_vector(zeros, features), linreg_none(), options,
                                             &model);
    linreg_options_free(options);
    return model;
}

static void match(bool saved, const uint8_t *bytes, size_t size, const table_format *format) {
    if (!make_model())
        return;
    const size_t columns = linreg_model_columns(model);
    table_input *inputs = table_allocate(fitted, columns, sizeof *inputs);
    for (size_t k = 0; k < columns; k++)
        inputs[k] = table_input_of(fitted, k);
    other = read_bytes(bytes, size, format);
    const linreg_matrix x = table_match(other, model, inputs, saved ? NULL : fitted);
    const size_t rows = table_rows(other); /* A prediction refuses a number that is no level. */
    require(linreg_predict(model, x, table_allocate(other, rows, sizeof(double)), rows) ==
            LINREG_OK);
}

static void run(unsigned options, const uint8_t *bytes, size_t size) {
    static const char *marks[] = {"-9", "-"};
    const table_format formats[8] = {
        {0},
        {.header = 'y'},
        {.header = 'n', .no_quotes = true},
        {.delimiter = ' '},
        {.decimal = WAY_COMMA, .dates = WAY_DAY_FIRST, .flags = true},
        {.decimal = WAY_POINT, .dates = WAY_MONTH_FIRST, .as_is = true},
        {.first_line = 3},
        {.missing = {marks, 2}},
    };
    const table_format *format = &formats[options % 8];
    const uint8_t *end = memchr(bytes, '\f', size);
    size_t first_size = end ? (size_t)(end - bytes) : size;
    fitted = read_bytes(bytes, first_size, format);
    if (options & 8)
        table_use(fitted, "1,3");
    if (options & 16)
        table_categorize(fitted, "1");
    if (options & 128)
        table_assign(fitted, "1", options & 64 ? TABLE_ID : TABLE_GROUPS);
    table_data data = table_prepare(fitted, options & 32 ? "y" : "2");
    check_data(data);
    if (end)
        match(options & 64, end + 1, size - first_size - 1, format);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size == 0)
        return 0;
    if (setjmp(refused) == 0)
        run(bytes[0], bytes + 1, size - 1);
    table_free(other);
    table_free(fitted);
    linreg_model_free(model);
    fitted = other = NULL;
    model = NULL;
    return 0;
}
