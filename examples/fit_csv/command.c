#include "command.h"

#include "helpers/check.h"

#include <float.h>
#include <getopt.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const struct option flags[] = {
    {"use", required_argument, NULL, 'u'},
    {"drop", required_argument, NULL, 'x'},
    {"categories", required_argument, NULL, 'c'},
    {"degree", required_argument, NULL, 'd'},
    {"weights", required_argument, NULL, 'W'},
    {"ridge", required_argument, NULL, 'r'},
    {"lasso", required_argument, NULL, 'l'},
    {"standardize", no_argument, NULL, 'z'},
    {"nonnegative", no_argument, NULL, '+'},
    {"loss", required_argument, NULL, 'L'},
    {"by", required_argument, NULL, 'b'},
    {"covariance", required_argument, NULL, 'v'},
    {"cluster", required_argument, NULL, 'C'},
    {"lags", required_argument, NULL, 'g'},
    {"holdout", required_argument, NULL, 'o'},
    {"seed", required_argument, NULL, 'e'},
    {"coefficients", no_argument, NULL, 'w'},
    {"json", no_argument, NULL, 'j'},
    {"anova", optional_argument, NULL, 'a'},
    {"predict", required_argument, NULL, 'p'},
    {"save", required_argument, NULL, 's'},
    {"load", required_argument, NULL, 'M'},
    {"interval", required_argument, NULL, 'i'},
    {"level", required_argument, NULL, '%'},
    {"id", required_argument, NULL, '#'},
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

/* Options that don't go together, by their letters above. The library refuses others itself. */
static const struct {
    const char *these, *those, *reason;
} clashes[] = {
    {"M", "uxcdWrlz+LbvCgoewjapsPRI", "a saved model is only applied, not fitted again"},
    {"w", "jpa", "--coefficients takes the whole output"},
    {"p", "ja", "--predict takes the whole output"},
    {"b", "oeapsPRI%", "that needs one model, not one for each group"},
    {"r", "l", "a fit has one penalty"},
    {"C", "g", "a fit has one covariance"},
};

/* Options that mean nothing without one of some others. */
static const struct {
    const char *these, *those, *names;
} needs[] = {
    {"i#", "pM", "--predict or --load"},
    {"%", "ij", "--interval or --json"},
    {"z", "rl", "--ridge or --lasso"},
};

const char *const covariance_names[] = {"classical", "none", "known",   "hc0",        "hc1",
                                        "hc2",       "hc3",  "cluster", "newey-west", NULL};

void misuse(const char *problem, const char *text) {
    if (text)
        table_note("%s, not \"%s\".", problem, text);
    else if (problem)
        table_note("%s.", problem);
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

/* The place of the argument's first `length` bytes among some words. */
static int word(const char *problem, const char *const *words, size_t length) {
    for (int k = 0; words[k]; k++)
        if (strlen(words[k]) == length && strncasecmp(optarg, words[k], length) == 0)
            return k;
    misuse(problem, optarg);
}

static void set_loss(command *c) {
    static const char *const losses[] = {"squared", "huber", "bisquare", "quantile", NULL};
    const size_t length = strcspn(optarg, ":");
    c->loss =
        (linreg_loss)word("--loss takes squared, huber, bisquare or quantile", losses, length);
    c->loss_parameter = 0;
    if (optarg[length]) {
        optarg += length + 1;
        c->loss_parameter =
            number("--loss takes a positive number after its colon", DBL_MIN, DBL_MAX, false);
    }
}

static void set_penalty(command *c, bool lasso) {
    c->lasso = lasso;
    c->choose_alpha = strcmp(optarg, "cv") == 0;
    if (!c->choose_alpha)
        c->alpha =
            number("--ridge and --lasso take a number of 0 or more, or cv", 0, DBL_MAX, false);
}

static void set(int flag, command *c) {
    table_format *format = &c->format;
    // clang-format off
    switch (flag) {
    case 'u': c->use.items[c->use.count++] = optarg; break;
    case 'x': c->drop.items[c->drop.count++] = optarg; break;
    case 'c': c->categories.items[c->categories.count++] = optarg; break;
    case 'C': c->clusters.items[c->clusters.count++] = optarg; break;
    case 'm': c->missing.items[c->missing.count++] = optarg; break;
    case 'W': c->weights = optarg; break;
    case 'b': c->by = optarg; break;
    case '#': c->id = optarg; break;
    case 'p': c->predict = optarg; break;
    case 's': c->save = optarg; break;
    case 'M': c->load = optarg; break;
    case 'P': c->plot = optarg; break;
    case 'R': c->plot_residuals = optarg; break;
    case 'I': c->plot_influence = optarg; break;
    case 'z': c->standardize = true; break;
    case '+': c->nonnegative = true; break;
    case 'w': c->coefficients = true; break;
    case 'j': c->json = true; break;
    case 'q': format->no_quotes = true; break;
    case 'y': case 'n': format->header = (char)flag; break;
    case 'r': case 'l': set_penalty(c, flag == 'l'); break;
    case 'L': set_loss(c); break;
    case ';': format->delimiter = delimiter(); break;
    // clang-format on
    case 'd':
        c->degree = (size_t)number("--degree takes a whole number from 1 to 64", 1, 64, true);
        break;
    case 'g':
        c->lags = (size_t)number("--lags takes a number of rows", 0, UINT32_MAX, true);
        break;
    case 'o':
        c->holdout = number("--holdout takes a fraction from 0 to 0.9", 0, 0.9, false);
        break;
    case 'e':
        c->seed = (uint64_t)number("--seed takes a whole number below 2^32", 0, UINT32_MAX, true);
        break;
    case '%':
        c->level =
            number("--level takes a fraction between 0 and 1", DBL_MIN, 1 - DBL_EPSILON, false);
        break;
    case 'k':
        format->first_line =
            1 + (size_t)number("--skip takes a number of lines", 0, UINT32_MAX, true);
        break;
    case 'v':
        c->covariance = (linreg_covariance)word("--covariance takes classical, known or hc0 to hc3",
                                                covariance_names, strlen(optarg));
        break;
    case 'a':
        c->anova = true;
        c->anova_kind =
            optarg && either("--anova takes sequential or marginal", "sequential", "marginal")
                ? LINREG_ANOVA_SEQUENTIAL
                : LINREG_ANOVA_MARGINAL;
        break;
    case 'i':
        c->intervals = true;
        c->interval_kind =
            either("--interval takes prediction or confidence", "prediction", "confidence")
                ? LINREG_INTERVAL_PREDICTION
                : LINREG_INTERVAL_CONFIDENCE;
        break;
    case '.':
        format->decimal = either("--decimal takes point or comma", "point", "comma") ? '.' : ',';
        break;
    case '/':
        format->date_order = either("--dates takes dmy or mdy", "dmy", "mdy") ? 'd' : 'm';
        break;
    case 'h':
        exit(fputs(help, stdout) == EOF);
    default:
        misuse(NULL, NULL); /* getopt_long() has said what is wrong */
    }
}

/* The name of the first of some options that was given, or NULL. */
static const char *first_given(const char *letters, const bool *given) {
    for (const struct option *flag = flags; flag->name; flag++)
        if (given[flag->val] && strchr(letters, flag->val))
            return flag->name;
    return NULL;
}

static void check_together(const bool *given) {
    for (size_t k = 0; k < sizeof clashes / sizeof *clashes; k++) {
        const char *one = first_given(clashes[k].these, given),
                   *other = first_given(clashes[k].those, given);
        if (one && other) {
            table_note("--%s and --%s don't go together: %s.", one, other, clashes[k].reason);
            misuse(NULL, NULL);
        }
    }
    for (size_t k = 0; k < sizeof needs / sizeof *needs; k++) {
        const char *one = first_given(needs[k].these, given);
        if (one && !first_given(needs[k].those, given)) {
            table_note("--%s needs %s.", one, needs[k].names);
            misuse(NULL, NULL);
        }
    }
}

static void settle_covariance(command *c, const bool *given) {
    const linreg_covariance implied =
        given['C'] ? LINREG_COVARIANCE_CLUSTER : LINREG_COVARIANCE_NEWEY_WEST;
    if (given['C'] || given['g']) {
        if (given['v'] && c->covariance != implied)
            misuse("--cluster and --lags choose their own covariance",
                   covariance_names[c->covariance]);
        c->covariance = implied;
    } else if (c->covariance >= LINREG_COVARIANCE_CLUSTER) {
        misuse("That covariance needs --cluster or --lags", NULL);
    }
    if (c->covariance == LINREG_COVARIANCE_KNOWN && !c->weights)
        misuse("--covariance known needs --weights, each 1 / its row's variance", NULL);
}

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void command_read(int argc, char **argv, command *c) {
    static const char **room; /* static, since it lasts as long as the program */
    const size_t most = (size_t)argc;
    room = allocate(5 * most, sizeof *room);
    *c = (command){.degree = 1, .holdout = 0.2, .level = 0.95};
    list *const lists[] = {&c->use, &c->drop, &c->categories, &c->clusters, &c->missing};
    for (size_t k = 0; k < 5; k++)
        lists[k]->items = room + k * most;
    bool given[128] = {false};
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1; given[flag] = true)
        set(flag, c);
    if (c->load && argc - optind > 1)
        misuse("--load takes a model and one FILE", argv[optind + 1]);
    if (argc - optind > 2)
        misuse("Only options may follow FILE and TARGET (a name with spaces needs quotes)",
               argv[optind + 2]);
    if (argc - optind < (c->load ? 1 : 2))
        misuse(NULL, NULL);
    c->path = argv[optind];
    c->target = argv[optind + 1];
    c->format.missing = c->missing.items;
    c->format.missing_count = c->missing.count;
    check_together(given);
    settle_covariance(c, given);
    if (c->by && c->choose_alpha)
        misuse("--by needs a number as the penalty, which all groups share", "cv");
    if (same_file(c->save, c->path) || same_file(c->save, c->predict))
        misuse("--save needs a file other than the data", c->save);
}
