/* One table gives each option's name, its place in the command, its range and its help. */
#include "analysis.h"

#include <float.h>
#include <getopt.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct {
    const char *name, *argument, *help; /* an argument in brackets is optional */
    char kind;                          /* of its field in the command: see set() */
    size_t offset;
    double least, most; /* an optional argument that is left out is the least */
    const char *const *words;
} flag;

void exit_with_usage(void) {
    table_note("Usage: fit_csv [OPTION]... FILE TARGET. --help lists the options.");
    exit(2);
}

static double number(const flag *f, const char *text) {
    char *end = NULL;
    const double value = text ? strtod(text, &end) : f->least;
    if (text && (end == text || *end || !(value >= f->least && value <= f->most) ||
                 (f->kind == 'w' && value != floor(value))))
        misuse("--%s takes a %snumber from %.10g to %.10g, not \"%s\".", f->name,
               f->kind == 'w' ? "whole " : "", f->least, f->most, text);
    return value;
}

/* The place, from 1, of the argument's first `length` bytes among the option's words. */
static int word(const flag *f, size_t length) {
    for (int k = 0; f->words[k]; k++)
        if (optarg ? !strncasecmp(optarg, f->words[k], length) && !f->words[k][length]
                   : k == f->least)
            return k + 1;
    misuse("--%s has no \"%s\". It takes %s: %s.", f->name, optarg, f->argument, f->help);
}

static char delimiter(const char *name) {
    const char *text = !strcmp(name, "tab") ? "\t" : !strcmp(name, "space") ? " " : name;
    if (strlen(text) != 1 || strchr("\"\r\n", *text))
        misuse("--delimiter takes one character, tab or space, not \"%s\".", name);
    return *text;
}

static void set(const flag *f, command *c) {
    void *field = (char *)c + f->offset;
    const char *text = optarg ? optarg : "", *colon = strchr(text, ':');
    // clang-format off
    switch (f->kind) {
    case 'b': *(bool *)field = true; break;
    case 't': *(const char **)field = optarg; break;
    case 'l': text_list_add(field, optarg); break;
    case 'n': *(double *)field = number(f, optarg); break;
    case 'w': *(size_t *)field = (size_t)number(f, optarg); break;
    case 'c': *(int *)field = word(f, strlen(text)); break;
    case 'D': c->format.delimiter = delimiter(text); break;
    case 'H': c->format.header = strcmp(f->name, "header") == 0 ? 'y' : 'n'; break;
    // clang-format on
    case 'L':
        c->loss = word(f, strcspn(text, ":"));
        c->loss_parameter = colon ? number(f, colon + 1) : 0;
        break;
    default: /* a penalty */
        c->lasso = strcmp(f->name, "lasso") == 0;
        c->choose_alpha = strcmp(text, "cv") == 0;
        c->alpha = c->choose_alpha ? 0 : number(f, optarg);
    }
}

const char *const covariance_names[] = {
    "classical", "none",       "known",          "hc0",       "hc1", "hc2", "hc3",
    "cluster",   "newey-west", "driscoll-kraay", "jackknife", NULL};

#define AT(field) .offset = offsetof(command, field)
// clang-format off
#define WORDS(...) .words = (const char *const[]){__VA_ARGS__, NULL}

static const flag flags[] = {
    {.help = "The model"},
    {"use", "COLUMNS", "fit on these columns only", 'l', AT(use)},
    {"drop", "COLUMNS", "leave these out", 'l', AT(drop)},
    {"categories", "COLUMNS", "take these as categories, even if they hold numbers",
     'l', AT(categories)},
    {"where", "EXPRESSION", "fit only the rows for which this is true", 't', AT(where)},
    {"degree", "N", "fit the powers 1 to N of each numeric column but those of 0 and 1",
     'w', AT(degree), 1, 64},
    {"weights", "COLUMN", "weigh each row by this column", 't', AT(weights)},
    {"ridge", "ALPHA|cv", "add the penalty ALPHA |w|^2; cv chooses ALPHA by cross-validation",
     'P', .most = DBL_MAX},
    {"lasso", "ALPHA|cv", "add the penalty ALPHA |w|_1 to half the mean squared error",
     'P', .most = DBL_MAX},
    {"standardize", NULL, "make the penalty the same in any units", 'b', AT(standardize)},
    {"nonnegative", NULL, "keep every coefficient but the intercept at 0 or more",
     'b', AT(nonnegative)},
    {"loss", "NAME[:NUMBER]", "huber, bisquare or quantile, as in quantile:0.9",
     'L', .least = DBL_MIN, DBL_MAX, WORDS("squared", "huber", "bisquare", "quantile")},
    {"unit", "COLUMN", "the unit of a panel that a row belongs to", 't', AT(unit)},
    {"time", "COLUMN", "a row's time, for lags and windows; - for their order", 't', AT(time)},
    {"by", "COLUMN", "make one fit for each value of this column", 't', AT(by)},
    {"rolling", "SPAN", "make one fit for each row, on its unit's last SPAN of time (or inf)",
     'n', AT(span), 1e-9, INFINITY},
    {"half-life", "TIME", "halve the weights of a window's rows at this age",
     'n', AT(half_life), 1e-9, INFINITY},
    {"min-rows", "N", "give no fit to fewer rows than this", 'w', AT(min_rows), 0, UINT32_MAX},

    {.help = "The errors"},
    {"covariance", "KIND", "classical, known, hc0 to hc3, newey-west, driscoll-kraay or jackknife",
     'c', AT(covariance), .words = covariance_names},
    {"cluster", "COLUMN", "rows may be correlated within its values; it may be given twice",
     'l', AT(clusters)},
    {"lags", "N", "rows up to N periods apart may be correlated (Newey-West)",
     'w', AT(lags), 0, UINT32_MAX},
    {"holdout", "FRACTION", "the share of rows on which the error is measured (0.2; 0 for none)",
     'n', AT(holdout), 0, 0.9},
    {"seed", "N", "chooses those rows, and the folds of cv (0)", 'w', AT(seed), 0, UINT32_MAX},

    {.help = "The output, always of the fit on all rows"},
    {"coefficients", NULL, "print only name<TAB>value lines, with 17 digits",
     'b', AT(coefficients)},
    {"json", NULL, "print only JSON: the terms, the fit's figures and the notes", 'b', AT(json)},
    {"anova", "[=KIND]", "add sequential, marginal or partial (type I, II or III) F tests",
     'c', AT(anova), LINREG_ANOVA_MARGINAL, WORDS("sequential", "marginal", "partial")},
    {"test", "HYPOTHESES", "add a joint test, such as 'a = 2 * b, c = 0'", 'l', AT(hypotheses)},
    {"residual-tests", "[=ORDER]", "add Breusch-Pagan's test, and Breusch-Godfrey's (1)",
     'w', AT(residual_order), 1, UINT32_MAX},
    {"predict", "FILE", "print only line<TAB>prediction for each row of a second file",
     't', AT(predict)},
    {"save", "FILE", "save the model, for --load or linreg_model_load()", 't', AT(save)},
    {"plot", "FILE", "draw the curve through the points; with several columns, as below",
     't', AT(plot)},
    {"plot-residuals", "FILE", "draw predicted against true values, and the residuals",
     't', AT(plot_residuals)},
    {"plot-influence", "FILE", "draw the terms' influence; each picture is FILE.svg or FILE.png",
     't', AT(plot_influence)},

    {.help = "Predictions"},
    {"load", "MODEL", "fit nothing, and predict each row of FILE from a saved model",
     't', AT(load)},
    {"interval", "KIND", "add prediction or confidence intervals to the predictions",
     'c', AT(interval), WORDS("confidence", "prediction")},
    {"level", "FRACTION", "the level of those intervals and of JSON's (0.95)",
     'n', AT(level), 1e-9, 1 - 1e-9},
    {"id", "COLUMN", "copy this column into the predictions", 't', AT(id)},

    {.help = "How the file is written, where that can't be worked out"},
    {"delimiter", "CHARACTER", "what separates cells; also \"tab\", or \"space\" for runs of spaces",
     .kind = 'D'},
    {"decimal", "point|comma", "whether 1.234 or 1,234 is the one that is less than two",
     'c', AT(format.decimal), WORDS("point", "comma")},
    {"dates", "dmy|mdy", "whether 01/02/2024 has the day or the month first",
     'c', AT(format.dates), WORDS("dmy", "mdy")},
    {"missing", "TEXT", "a mark of a missing cell, such as -999; it may be repeated",
     'l', AT(format.missing)},
    {"flags", NULL, "ignore a word after a number, as in \"23.0 p\"", 'b', AT(format.flags)},
    {"as-is", NULL, "take what looks like a total, or a mark such as -999, as data",
     'b', AT(format.as_is)},
    {"skip", "N", "pass over the first N lines of FILE", 'w', AT(format.first_line), 0, UINT32_MAX},
    {"header", NULL, "the first row names the columns", .kind = 'H'},
    {"no-header", NULL, "the first row is data", .kind = 'H'},
    {"no-quotes", NULL, "take quotes as plain text", 'b', AT(format.no_quotes)},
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
    {"half-life", "rolling", NULL},
    {"min-rows", "rolling by", NULL},
};
// clang-format on

#define FLAGS ((int)(sizeof flags / sizeof *flags))
#define FIRST_FLAG 256 /* what getopt_long() gives for flags[0]: no letter is as large */

_Noreturn static void help(void) {
    printf("Usage: fit_csv [OPTION]... FILE TARGET\n"
           "       fit_csv [OPTION]... --load MODEL FILE\n"
           "Fits the column TARGET of a CSV file on the others. FILE may be - for standard input.\n"
           "TARGET may be a formula, such as 'log(price) ~ ns(area, 3) + zone | year'.\n"
           "A column is a name, or a number from 1. COLUMNS is a list with commas.\n");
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
        for (int k = 0; k < FLAGS; k++)
            if (given[k] && !strncmp(flags[k].name, names, length) && !flags[k].name[length])
                return flags[k].name;
    return NULL;
}

static void check_together(const command *c, const bool *given) {
    for (size_t k = 0; c->load && !(flags[k].name && !strcmp(flags[k].name, "load")); k++)
        if (given[k])
            misuse("--%s is for a fit, and the model of --load is only applied.", flags[k].name);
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
    const bool clustered = kind == LINREG_COVARIANCE_CLUSTER || kind == LINREG_COVARIANCE_JACKKNIFE;
    if (clustered != (c->clusters.count > 0) ||
        (c->has_lags && kind < LINREG_COVARIANCE_NEWEY_WEST))
        misuse("--cluster is for cluster and jackknife, and --lags has its own covariances.");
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
        const int wanted = argument && *argument == '[' ? optional_argument : required_argument;
        if (flags[k].name)
            *next++ = (struct option){flags[k].name, argument ? wanted : 0, NULL, FIRST_FLAG + k};
    }
    *c = (command){.degree = 1, .holdout = 0.2, .level = 0.95, .loss = 1};
    bool given[FLAGS] = {false};
    for (int k; (k = getopt_long(argc, argv, "h", options, NULL)) != -1; given[k] = true) {
        if (k == 'h')
            help();
        if ((k -= FIRST_FLAG) < 0) /* getopt_long() has said what is wrong */
            exit_with_usage();
        set(&flags[k], c);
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
