/* Turns a fuzzer's bytes into data and options. */
#ifndef TESTS_ODD_PROBLEMS_H
#define TESTS_ODD_PROBLEMS_H

#include "odd_tables.h"
#include "promises.h"

typedef struct {
    size_t rows, cols, targets;
    odd_view x, y, weights;
    bool weighted, plain; /* plain: the cells of all the views are known */
    bool leaves_cells;    /* a formula or skipping may leave a bad cell out */
    const double *lower, *upper;
    linreg_options *options;
} problem;

static void describe_columns(linreg_options *options, size_t cols) {
    static const char *const levels[] = {"a", "", "\xc3\xa9", "\xff\n"};
    for (size_t j = 0; j < cols; j++) {
        char name[32];
        snprintf(name, sizeof name, "x%zu", j);
        ok(j < 8 && choose(2) ? linreg_options_add_category(options, name, levels, 4 - choose(5))
                              : linreg_options_add_numeric(options, name, j < 8 ? choose(4) : 1));
    }
}

static linreg_status set_an_option(linreg_options *options, size_t cols) {
    const size_t option = choose(12), count = choose(6);
    const double number = odd_number();
    switch (option) {
    case 0:
        return linreg_options_set_intercept(options, count % 2);
    case 1:
        return linreg_options_set_degree(options,
                                         cols > 8 ? 1 : count + (cols == 1 && rarely() ? 60U : 0U));
    case 2:
        return linreg_options_set_ridge(options, number);
    case 3:
        return linreg_options_set_elastic_net(options, number, odd_number());
    case 4:
        return linreg_options_set_standardize(options, count % 2);
    case 5:
        return linreg_options_set_solver(options, (linreg_solver)count);
    case 6:
        return linreg_options_set_refinement(options, count % 2);
    case 7:
        return linreg_options_set_rank_tolerance(options, number);
    case 8:
        return linreg_options_set_learning_rate(options, number);
    case 9:
        return linreg_options_set_batch_size(options, count - 1);
    case 10:
        return linreg_options_set_tolerance(options, number);
    default:
        return linreg_options_set_threads(options, count - 1);
    }
}

/* Terms of the first two columns, and of the last three, which may hold ids. */
static linreg_status set_a_formula(problem *p) {
    static const char *const terms[] = {".",
                                        "x0",
                                        "x0 + I(x0^2)",
                                        "x0 * x1",
                                        "log(x0) + sqrt(x1)",
                                        "0 + .",
                                        "1",
                                        "x0 + I(x0^2) + I(x0^3) + x1",
                                        "(.)^2",
                                        "ns(x0, 3)",
                                        "bs(x0, df = 4) + poly(x1, 2)",
                                        "scale(x0) + I(x0 / x1) + offset(x1)",
                                        "cut(x0, c(-1, 0, 2))",
                                        "x0 + lag(x0) + diff(x1, 2)",
                                        "x0 + C(x1, sum)",
                                        "i(x1, x0)",
                                        "ifelse(x0 > 0, x1, 1)"};
    static const char *const absorbed_forms[] = {"", "", "[x0]", "[[x1]]", "^x1"};
    static const char *const joins[] = {"", " + ", " * ", ":"};
    char formula[192];
    const size_t join = choose(COUNT(joins)), absorbed = choose(4);
    int length = sprintf(formula, "%s", terms[choose(p->cols > 8 ? 8 : COUNT(terms))]);
    if (join > 0 && p->cols <= 8 && p->rows <= 65)
        length += sprintf(formula + length, "%sfactor(x%zu)", joins[join], p->cols - 1 - choose(2));
    for (size_t k = 0; k < absorbed && k < p->cols; k++)
        length += sprintf(formula + length, " %c x%zu%s", k ? '+' : '|', p->cols - 1 - k,
                          absorbed_forms[choose(COUNT(absorbed_forms))]);
    if (choose(4) == 1)
        sprintf(formula + length, " | x1 ~ %s", choose(2) ? "x2" : "x2 + I(x0 * x2)");
    p->leaves_cells = true;
    return linreg_options_set_formula(p->options, formula);
}

static linreg_status set_a_panel(problem *p) {
    char unit[32], time[32];
    snprintf(unit, sizeof unit, "x%zu", p->cols - 1 - choose(2));
    snprintf(time, sizeof time, "x%zu", p->cols - 1 - choose(3));
    p->leaves_cells = true;
    if (choose(4) == 1)
        return linreg_options_set_folds(p->options, unit);
    return linreg_options_set_panel(p->options, choose(3) ? unit : NULL, choose(3) ? time : NULL);
}

static linreg_status set_a_covariance(problem *p) {
    const linreg_covariance kind = (linreg_covariance)choose(LINREG_COVARIANCE_JACKKNIFE + 2);
    const bool lagged =
        kind == LINREG_COVARIANCE_NEWEY_WEST || kind == LINREG_COVARIANCE_DRISCOLL_KRAAY;
    const bool clustered = kind == LINREG_COVARIANCE_CLUSTER || kind == LINREG_COVARIANCE_JACKKNIFE;
    if (lagged && choose(2))
        ok(set_a_panel(p));
    if (lagged || rarely())
        ok(linreg_options_set_lags(p->options, choose(8) - 1));
    for (size_t k = clustered ? 1 + choose(2) : rarely(); k > 0; k--) {
        char name[32];
        snprintf(name, sizeof name, "x%zu", p->cols - k);
        ok(linreg_options_add_cluster(p->options, name));
        p->leaves_cells = true;
    }
    return linreg_options_set_covariance(p->options, kind);
}

/* The first few are odd, and the rest are `usual`. */
static double *odd_list(size_t count, double usual) {
    double *list = array(count, sizeof *list);
    for (size_t j = 0; j < count; j++)
        list[j] = j < 6 && choose(2) ? odd_number() : usual;
    return list;
}

/* `likely` is the number of features, unless the options know it. */
static linreg_status set_a_constraint(problem *p, size_t likely) {
    size_t features = likely;
    ok(linreg_options_features(p->options, &features, NULL));
    features = features == 0 || features > 300 ? likely : features;
    if (choose(2))
        return linreg_options_add_equality(p->options, odd_list(features, (double)choose(2)),
                                           features, odd_number());
    const double *lower = choose(2) ? NULL : odd_list(features, choose(2) ? -INFINITY : 0);
    const double *upper = choose(2) ? odd_list(features, INFINITY) : NULL;
    const linreg_status status = linreg_options_set_bounds(p->options, lower, upper, features);
    if (status == LINREG_OK) {
        p->lower = lower;
        p->upper = upper;
    }
    return status;
}

static linreg_status shape_the_model(problem *p) {
    const size_t option = choose(9), kind = choose(5);
    switch (option) {
    case 0:
        return set_a_formula(p);
    case 1:
        return set_a_covariance(p);
    case 2:
        return set_a_constraint(p, p->cols);
    case 3:
        return linreg_options_set_loss(p->options, (linreg_loss)kind, choose(2) ? odd_number() : 0);
    case 6:
        return set_a_panel(p);
    case 7:
        return linreg_options_set_penalty_factors(p->options, odd_list(p->cols, 1), p->cols);
    case 8:
        return linreg_options_set_comment(p->options, kind ? "a\n\xff" : NULL);
    case 4:
        p->leaves_cells = true;
        return linreg_options_set_skip_missing(p->options, true);
    default:
        p->leaves_cells = true;
        return linreg_options_add_target(p->options, kind ? "y" : "x0");
    }
}

/* Ordinary settings of the features that compose, which odd numbers would seldom bring together. */
static void combine_features(problem *p) {
    const size_t absorbed = choose(3), penalty = choose(4), loss = choose(3), more = choose(8);
    char formula[64];
    snprintf(formula, sizeof formula, absorbed == 1 ? ". | x%zu" : ". | x%zu + x%zu", p->cols - 1,
             p->cols - 2);
    if (absorbed > 0 && absorbed < p->cols) {
        ok(linreg_options_set_formula(p->options, formula));
        p->leaves_cells = true;
    }
    if (penalty > 0)
        ok(linreg_options_set_elastic_net(p->options, 0.01, (double)(penalty - 1) / 2));
    ok(linreg_options_set_loss(p->options, (linreg_loss)loss, 0));
    if (more & 1 && penalty == 0)
        ok(set_a_covariance(p));
    for (size_t constraints = more / 2 % 3; constraints > 0; constraints--)
        ok(set_a_constraint(p, absorbed < p->cols ? p->cols - absorbed : p->cols));
}

/* The calls get a copy of the options that were set. */
static problem make_problem(void) {
    static const size_t rows[] = {12, 0, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33, 65, 6, 10};
    static const size_t cols[] = {2, 0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 17, 2};
    problem p = {.rows = rarely() ? 600 : rows[choose(COUNT(rows))]};
    /* Over 256 sparse columns take LSMR, but such runs are slow. */
    p.cols = p.rows <= 9 && rarely() ? 257 : cols[choose(COUNT(cols))];
    p.targets = rarely() ? 0 : 1 + choose(3);
    require(ok(linreg_options_new(&p.options)));
    ok(linreg_options_set_max_iterations(p.options, 1 + choose(12)));
    for (size_t count = choose(6); count > 0; count--)
        ok(set_an_option(p.options, p.cols));
    if (choose(4) == 1)
        describe_columns(p.options, p.cols + rarely());
    if (choose(2))
        combine_features(&p);
    else
        for (size_t count = choose(5); count > 0; count--)
            ok(shape_the_model(&p));
    linreg_options *original = p.options;
    require(ok(linreg_options_copy(original, &p.options)));
    linreg_options_free(original);
    p.weighted = choose(2);
    const size_t extra_y = rarely(), extra_weights = rarely();
    p.weights.view = linreg_none();
    if (p.weighted)
        p.weights = make_view(p.rows + extra_weights, 1, 0);
    p.y = make_view(p.rows + extra_y, p.targets, 0);
    p.x = make_table(p.rows, p.cols);
    p.plain = p.x.cells && p.y.cells && !extra_y;
    p.plain &= !p.weighted || (p.weights.cells && !extra_weights);
    return p;
}

#endif
