#include "command.h"

#include "helpers/check.h"
#include "table_report.h"

#include <float.h>
#include <getopt.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

static const char help[] =
    "Usage: fit_csv [OPTION]... FILE TARGET\n"
    "Fits the column TARGET of a CSV file on its other columns. FILE may be - for standard input.\n"
    "A column is a name, or a number from 1. COLUMNS is a list with commas, and may be repeated.\n"
    "\n"
    "The model:\n"
    "  --use COLUMNS          fit on these columns only\n"
    "  --drop COLUMNS         leave these out\n"
    "  --categories COLUMNS   take these as categories, even if they hold numbers\n"
    "  --degree N             fit the powers 1 to N of each numeric column\n"
    "  --ridge ALPHA          add the penalty ALPHA |w|^2\n"
    "  --holdout FRACTION     the share of rows on which the error is measured (0.2; 0 for none)\n"
    "  --seed N               chooses those rows (0)\n"
    "\n"
    "The output, always of the fit on all rows:\n"
    "  --coefficients         print only name<TAB>value lines, with 17 digits\n"
    "  --predict FILE         print only line<TAB>prediction for each row of a second file\n"
    "  --save FILE            save the model, for linreg_model_load()\n"
    "  --plot FILE            draw the line through the points; with several columns, as below\n"
    "  --plot-residuals FILE  draw predicted against true values, and the residuals\n"
    "  --plot-influence FILE  draw the terms' influence; each picture is FILE.svg or FILE.png\n"
    "\n"
    "How the file is written, where that can't be worked out:\n"
    "  --delimiter CHARACTER  what separates cells; also \"tab\", or \"space\" for runs of spaces\n"
    "  --decimal point|comma  whether 1.234 or 1,234 is the one that is less than two\n"
    "  --dates dmy|mdy        whether 01/02/2024 has the day or the month first\n"
    "  --missing TEXT         one more mark of a missing cell, such as -999\n"
    "  --skip N               pass over the first N lines of FILE\n"
    "  --header, --no-header  whether the first row names the columns\n"
    "  --no-quotes            take quotes as plain text\n";

static const struct option flags[] = {
    {"use", required_argument, NULL, 'u'},
    {"drop", required_argument, NULL, 'x'},
    {"categories", required_argument, NULL, 'c'},
    {"degree", required_argument, NULL, 'd'},
    {"ridge", required_argument, NULL, 'r'},
    {"holdout", required_argument, NULL, 'o'},
    {"seed", required_argument, NULL, 'e'},
    {"coefficients", no_argument, NULL, 'w'},
    {"predict", required_argument, NULL, 'p'},
    {"save", required_argument, NULL, 's'},
    {"plot", required_argument, NULL, 'P'},
    {"plot-residuals", required_argument, NULL, 'R'},
    {"plot-influence", required_argument, NULL, 'I'},
    {"delimiter", required_argument, NULL, ';'},
    {"decimal", required_argument, NULL, '.'},
    {"dates", required_argument, NULL, '/'},
    {"missing", required_argument, NULL, 'm'},
    {"skip", required_argument, NULL, 'k'},
    {"header", no_argument, NULL, 'y'},
    {"no-header", no_argument, NULL, 'n'},
    {"no-quotes", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {NULL, 0, NULL, 0},
};

/* A choice of columns, which waits until the table is read. */
typedef struct {
    void (*apply)(table *t, const char *columns);
    const char *columns;
} choice;

_Noreturn static void misuse(const char *problem, const char *text) {
    if (problem)
        table_note("%s, not \"%s\".", problem, text);
    table_note("Usage: fit_csv [OPTION]... FILE TARGET. --help lists the options.");
    exit(2);
}

static double number(const char *problem, double least, double most, bool whole) {
    char *end;
    double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= least && value <= most) ||
        (whole && value != floor(value)))
        misuse(problem, optarg);
    return value;
}

/* Whether the argument is the first of two words. */
static bool either(const char *problem, const char *first, const char *second) {
    if (strcmp(optarg, first) != 0 && strcmp(optarg, second) != 0)
        misuse(problem, optarg);
    return strcmp(optarg, first) == 0;
}

static char delimiter(void) {
    if (strlen(optarg) == 1 && !strchr("\"\r\n", *optarg))
        return *optarg;
    return either("--delimiter takes one character, tab or space", "tab", "space") ? '\t' : ' ';
}

static const char **marks;

static void set_format(int flag, table_format *format) {
    if (flag == ';')
        format->delimiter = delimiter();
    else if (flag == '.')
        format->decimal = either("--decimal takes point or comma", "point", "comma") ? '.' : ',';
    else if (flag == '/')
        format->date_order = either("--dates takes dmy or mdy", "dmy", "mdy") ? 'd' : 'm';
    else if (flag == 'm')
        marks[format->missing_count++] = optarg;
    else if (flag == 'k')
        format->first_line =
            1 + (size_t)number("--skip takes a number of lines", 0, UINT32_MAX, true);
    else if (flag == 'y' || flag == 'n')
        format->header = (char)flag;
    else if (flag == 'q')
        format->no_quotes = true;
    else
        misuse(NULL, NULL); /* getopt_long() has said what is wrong */
}

static void set(int flag, command *c) {
    if (flag == 'd')
        c->degree = (size_t)number("--degree takes a whole number from 1 to 64", 1, 64, true);
    else if (flag == 'r')
        c->ridge = number("--ridge takes a number of 0 or more", 0, DBL_MAX, false);
    else if (flag == 'o')
        c->holdout = number("--holdout takes a fraction from 0 to 0.9", 0, 0.9, false);
    else if (flag == 'e')
        c->seed = (uint64_t)number("--seed takes a whole number below 2^32", 0, UINT32_MAX, true);
    else if (flag == 'w')
        c->coefficients = true;
    else if (flag == 'p')
        c->predict = optarg;
    else if (flag == 's')
        c->save = optarg;
    else if (flag == 'P')
        c->plot = optarg;
    else if (flag == 'R')
        c->plot_residuals = optarg;
    else if (flag == 'I')
        c->plot_influence = optarg;
    else
        set_format(flag, &c->format);
}

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static void check_together(const command *c) {
    if (c->coefficients && c->predict) {
        table_note("--coefficients and --predict each take the whole output. Pass one of them.");
        misuse(NULL, NULL);
    }
    if (same_file(c->save, c->path) || same_file(c->save, c->predict))
        misuse("--save needs a file other than the data", c->save);
}

table *command_read(int argc, char **argv, command *c) {
    static choice *choices; /* static, so that it is no leak when a mistake ends the program */
    choices = allocate((size_t)argc, sizeof *choices);
    size_t count = 0;
    marks = allocate((size_t)argc, sizeof *marks);
    *c = (command){.degree = 1, .holdout = 0.2, .format.missing = marks};
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        if (flag == 'h')
            exit(fputs(help, stdout) == EOF);
        else if (flag == 'u')
            choices[count++] = (choice){table_use, optarg};
        else if (flag == 'x')
            choices[count++] = (choice){table_drop, optarg};
        else if (flag == 'c')
            choices[count++] = (choice){table_categorize, optarg};
        else
            set(flag, c);
    }
    if (argc - optind > 2)
        misuse("Only options may follow FILE and TARGET (a name with spaces needs quotes)",
               argv[optind + 2]);
    if (argc - optind < 2)
        misuse(NULL, NULL);
    c->path = argv[optind];
    c->target = argv[optind + 1];
    check_together(c);
    table *t = table_read(c->path, &c->format);
    for (size_t k = 0; k < count; k++)
        choices[k].apply(t, choices[k].columns);
    free(choices);
    return t;
}
