/* One table gives each option's name, its place in the command, its range and its help. */
#include "command.h"

#include "helpers/check.h"

#include <float.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct flag {
    const char *name, *argument, *help; /* an argument in brackets is optional */
    void (*set)(const struct flag *f, void *field);
    size_t offset; /* of that field in the command */
    double least, most;
    const char *const *words;
} flag;

void misuse(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    table_note("%s", message);
    table_note("Usage: fit_csv [OPTION]... FILE TARGET. --help lists the options.");
    exit(2);
}

static void set_true(const flag *f, void *field) {
    (void)f;
    *(bool *)field = true;
}

static void set_text(const flag *f, void *field) {
    (void)f;
    *(const char **)field = optarg;
}

static void add_text(const flag *f, void *field) {
    (void)f;
    text_list_add(field, optarg);
}

/* An optional argument that is left out is the least. */
static void set_number(const flag *f, void *field) {
    char *end = NULL;
    const double value = *(double *)field = optarg ? strtod(optarg, &end) : f->least;
    if (optarg && (end == optarg || *end || !(value >= f->least && value <= f->most)))
        misuse("--%s takes a number from %.10g to %.10g, not \"%s\".", f->name, f->least, f->most,
               optarg);
}

static void set_whole(const flag *f, void *field) {
    double value;
    set_number(f, &value);
    if (value != floor(value))
        misuse("--%s takes a whole number, not \"%s\".", f->name, optarg);
    *(size_t *)field = (size_t)value;
}

/* An optional word that is left out is the one at the place `least`. */
static void set_word(const flag *f, void *field) {
    char all[256] = "";
    for (int k = 0; f->words[k]; k++) {
        if (optarg ? strcasecmp(optarg, f->words[k]) == 0 : k == f->least) {
            *(int *)field = k + 1;
            return;
        }
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s, ", f->words[k]);
    }
    misuse("--%s takes one of %snot \"%s\".", f->name, all, optarg);
}

static void set_loss(const flag *f, void *whole) {
    command *c = whole;
    char *colon = strchr(optarg, ':');
    if (colon)
        *colon = '\0';
    set_word(f, &c->loss);
    c->loss_parameter = 0;
    if ((optarg = colon ? colon + 1 : NULL))
        set_number(f, &c->loss_parameter);
}

static void set_penalty(const flag *f, void *whole) {
    command *c = whole;
    c->lasso = strcmp(f->name, "lasso") == 0;
    if (!(c->choose_alpha = strcmp(optarg, "cv") == 0))
        set_number(f, &c->alpha);
}

static void set_header(const flag *f, void *field) {
    *(char *)field = strcmp(f->name, "header") == 0 ? 'y' : 'n';
}

static void set_delimiter(const flag *f, void *field) {
    const char *text = !strcmp(optarg, "tab") ? "\t" : !strcmp(optarg, "space") ? " " : optarg;
    if (strlen(text) != 1 || strchr("\"\r\n", *text))
        misuse("--%s takes one character, tab or space, not \"%s\".", f->name, optarg);
    *(char *)field = *text;
}

const char *const covariance_names[] = {"classical", "none", "known",   "hc0",        "hc1",
                                        "hc2",       "hc3",  "cluster", "newey-west", NULL};

#define AT(field) .offset = offsetof(command, field)
#define WORDS(...)                                                                                 \
    .words = (const char *const[]) {                                                               \
        __VA_ARGS__, NULL                                                                          \
    }

// clang-format off
static const flag flags[] = {
    {.help = "The model"},
    {"use", "COLUMNS", "fit on these columns only", add_text, AT(use)},
    {"drop", "COLUMNS", "leave these out", add_text, AT(drop)},
    {"categories", "COLUMNS", "take these as categories, even if they hold numbers",
     add_text, AT(categories)},
    {"degree", "N", "fit the powers 1 to N of each numeric column but those of 0 and 1",
     set_whole, AT(degree), 1, 64},
    {"weights", "COLUMN", "weigh each row by this column", set_text, AT(weights)},
    {"ridge", "ALPHA|cv", "add the penalty ALPHA |w|^2; cv chooses ALPHA by cross-validation",
     set_penalty, .most = DBL_MAX},
    {"lasso", "ALPHA|cv", "add the penalty ALPHA |w|_1 to half the mean squared error",
     set_penalty, .most = DBL_MAX},
    {"standardize", NULL, "make the penalty the same in any units", set_true, AT(standardize)},
    {"nonnegative", NULL, "keep every coefficient but the intercept at 0 or more",
     set_true, AT(nonnegative)},
    {"loss", "NAME[:NUMBER]", "huber, bisquare or quantile, as in quantile:0.9",
     set_loss, .least = DBL_MIN, DBL_MAX, WORDS("squared", "huber", "bisquare", "quantile")},
    {"unit", "COLUMN", "the unit of a panel that a row belongs to", set_text, AT(unit)},
    {"time", "COLUMN", "a row's time, for lags and windows (the rows' order)", set_text, AT(time)},
    {"by", "COLUMN", "make one fit for each value of this column", set_text, AT(by)},

    {.help = "The errors"},
    {"covariance", "KIND", "classical, known, hc0 to hc3, newey-west, driscoll-kraay or jackknife",
     set_word, AT(covariance), .words = covariance_names},
    {"cluster", "COLUMN", "rows may be correlated within its values; it may be given twice",
     add_text, AT(clusters)},
    {"lags", "N", "rows up to N periods apart may be correlated (Newey-West)",
     set_whole, AT(lags), 0, UINT32_MAX},
    {"holdout", "FRACTION", "the share of rows on which the error is measured (0.2; 0 for none)",
     set_number, AT(holdout), 0, 0.9},
    {"seed", "N", "chooses those rows, and the folds of cv (0)", set_whole, AT(seed), 0, UINT32_MAX},

    {.help = "The output, always of the fit on all rows"},
    {"coefficients", NULL, "print only name<TAB>value lines, with 17 digits",
     set_true, AT(coefficients)},
    {"json", NULL, "print only JSON: the terms, the fit's figures and the notes",
     set_true, AT(json)},
    {"anova", "[=KIND]", "add the analysis of variance: sequential, marginal or partial",
     set_word, AT(anova), LINREG_ANOVA_MARGINAL, WORDS("sequential", "marginal")},
    {"predict", "FILE", "print only line<TAB>prediction for each row of a second file",
     set_text, AT(predict)},
    {"save", "FILE", "save the model, for --load or linreg_model_load()", set_text, AT(save)},
    {"plot", "FILE", "draw the curve through the points; with several columns, as below",
     set_text, AT(plot)},
    {"plot-residuals", "FILE", "draw predicted against true values, and the residuals",
     set_text, AT(plot_residuals)},
    {"plot-influence", "FILE", "draw the terms' influence; each picture is FILE.svg or FILE.png",
     set_text, AT(plot_influence)},

    {.help = "Predictions"},
    {"load", "MODEL", "fit nothing, and predict each row of FILE from a saved model",
     set_text, AT(load)},
    {"interval", "KIND", "add prediction or confidence intervals to the predictions",
     set_word, AT(interval), WORDS("confidence", "prediction")},
    {"level", "FRACTION", "the level of those intervals and of JSON's (0.95)",
     set_number, AT(level), 1e-9, 1 - 1e-9},
    {"id", "COLUMN", "copy this column into the predictions", set_text, AT(id)},

    {.help = "How the file is written, where that can't be worked out"},
    {"delimiter", "CHARACTER", "what separates cells; also \"tab\", or \"space\" for runs of spaces",
     set_delimiter, AT(format.delimiter)},
    {"decimal", "point|comma", "whether 1.234 or 1,234 is the one that is less than two",
     set_word, AT(format.decimal), WORDS("point", "comma")},
    {"dates", "dmy|mdy", "whether 01/02/2024 has the day or the month first",
     set_word, AT(format.dates), WORDS("dmy", "mdy")},
    {"missing", "TEXT", "a mark of a missing cell, such as -999; it may be repeated",
     add_text, AT(format.missing)},
    {"flags", NULL, "ignore a word after a number, as in \"23.0 p\"", set_true, AT(format.flags)},
    {"as-is", NULL, "take what looks like a total, or a mark such as -999, as data",
     set_true, AT(format.as_is)},
    {"skip", "N", "pass over the first N lines of FILE", set_whole, AT(format.first_line), 0, UINT32_MAX},
    {"header", NULL, "the first row names the columns", set_header, AT(format.header)},
    {"no-header", NULL, "the first row is data", set_header, AT(format.header)},
    {"no-quotes", NULL, "take quotes as plain text", set_true, AT(format.no_quotes)},
};

/* Options that don't go together, or with no reason, that mean nothing without one of some others.
 * The library refuses other pairs itself. */
static const struct {
    const char *these, *those, *reason;
} rules[] = {
    {"coefficients", "json predict anova test residual-tests", "--coefficients takes the whole output"},
    {"predict", "json anova test residual-tests", "--predict takes the whole output"},
    {"by rolling", "holdout seed anova test residual-tests predict save plot plot-residuals "
                   "plot-influence level", "that needs one model, not many"},
    {"by", "rolling", "--unit gives rolling fits their groups"},
    {"ridge", "lasso", "a fit has one penalty"},
    {"cluster", "lags", "a fit has one covariance"},
    {"interval id", "predict load", NULL},
    {"level", "interval json", NULL},
    {"standardize", "ridge lasso", NULL},
    {"half-life min-rows", "rolling", NULL},
};
// clang-format on

enum {
    FLAGS = sizeof flags / sizeof *flags,
    FIRST_FLAG = 256 /* what getopt_long() gives for flags[0]: no letter is as large */
};

_Noreturn static void help(void) {
    printf("Usage: fit_csv [OPTION]... FILE TARGET\n"
           "       fit_csv [OPTION]... --load MODEL FILE\n"
           "Fits the column TARGET of a CSV file on its other columns. FILE may be - for standard "
           "input.\n"
           "TARGET may be a formula, such as 'log(price) ~ ns(area, 3) + zone | year'.\n"
           "A column is a name, or a number from 1. COLUMNS is a list with commas, and may be "
           "repeated.\n");
    for (const flag *f = flags; f < flags + FLAGS; f++) {
        const char *argument = f->argument ? f->argument : "";
        if (f->name)
            printf("  --%s%c%-*s %s\n", f->name, *argument == '[' ? '[' : ' ',
                   21 - (int)strlen(f->name), argument + (*argument == '['), f->help);
        else
            printf("\n%s:\n", f->help);
    }
    exit(fflush(stdout) != 0);
}

/* The first of some options, whose names have spaces between them, that was given; or NULL. */
static const char *first_given(const char *names, const bool *given) {
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] == ' '))
        for (size_t k = 0; k < FLAGS; k++)
            if (given[k] && !strncmp(flags[k].name, names, length) && !flags[k].name[length])
                return flags[k].name;
    return NULL;
}

static void check_together(const command *c, const bool *given) {
    for (size_t k = 0; c->load && !(flags[k].name && !strcmp(flags[k].name, "load")); k++)
        if (given[k])
            misuse("--load and --%s don't go together: a saved model is only applied, not fitted "
                   "again.",
                   flags[k].name);
    for (size_t k = 0; k < sizeof rules / sizeof *rules; k++) {
        const char *one = first_given(rules[k].these, given), *those = rules[k].those;
        const char *other = first_given(those, given), *last = strrchr(those, ' ');
        if (one && other && rules[k].reason)
            misuse("--%s and --%s don't go together: %s.", one, other, rules[k].reason);
        if (one && !other && !rules[k].reason)
            misuse("--%s needs --%.*s%s%s.", one, (int)strcspn(those, " "), those,
                   last ? " or --" : "", last ? last + 1 : "");
    }
}

static void settle_covariance(command *c) {
    const int implied = c->clusters.count ? LINREG_COVARIANCE_CLUSTER
                        : c->has_lags     ? LINREG_COVARIANCE_NEWEY_WEST
                                          : LINREG_COVARIANCE_CLASSICAL;
    const int kind = c->covariance = c->covariance ? c->covariance - 1 : implied;
    const bool clustered = kind == LINREG_COVARIANCE_CLUSTER;
    if (clustered && !c->clusters.count)
        misuse("--covariance %s needs --cluster.", covariance_names[kind]);
    if ((c->clusters.count && !clustered) || (c->has_lags && kind < LINREG_COVARIANCE_NEWEY_WEST))
        misuse("--cluster and --lags choose their own covariance, not \"%s\".",
               covariance_names[kind]);
    if (kind == LINREG_COVARIANCE_KNOWN && !c->weights)
        misuse("--covariance known needs --weights, each 1 / its row's variance.");
}

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void command_read(int argc, char **argv, command *c) {
    struct option options[FLAGS + 2] = {{"help", no_argument, NULL, 'h'}}, *next = options + 1;
    for (int k = 0; k < FLAGS; k++) {
        const char *argument = flags[k].argument;
        if (flags[k].name)
            *next++ = (struct option){flags[k].name,
                                      !argument          ? no_argument
                                      : *argument == '[' ? optional_argument
                                                         : required_argument,
                                      NULL, FIRST_FLAG + k};
    }
    *c = (command){.degree = 1, .holdout = 0.2, .level = 0.95, .loss = 1};
    bool given[FLAGS] = {false};
    for (int k; (k = getopt_long(argc, argv, "h", options, NULL)) != -1; given[k] = true) {
        if (k == 'h')
            help();
        if ((k -= FIRST_FLAG) < 0) /* getopt_long() has said what is wrong */
            misuse("That is a mistake in the command.");
        flags[k].set(&flags[k], (char *)c + flags[k].offset);
    }
    const int wanted = c->load ? 1 : 2;
    if (argc - optind > wanted)
        misuse("Only options may follow %s (a name with spaces needs quotes), not \"%s\".",
               c->load ? "FILE" : "FILE and TARGET", argv[optind + wanted]);
    if (argc - optind < wanted)
        misuse("It needs a FILE%s.", c->load ? "" : " and a TARGET");
    c->path = argv[optind];
    c->target = argv[optind + 1];
    c->format.first_line += first_given("skip", given) != NULL;
    c->has_lags = first_given("lags", given);
    check_together(c, given);
    settle_covariance(c);
    if ((c->by || c->span > 0) && c->choose_alpha)
        misuse("Many fits share one penalty, so it must be a number, not \"cv\".");
    if (same_file(c->save, c->path) || same_file(c->save, c->predict))
        misuse("--save needs a file other than the data, not \"%s\".", c->save);
}
