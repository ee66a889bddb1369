/* An analysis of variance as text. */

#include "infer/overall.h"
#include "report/page.h"

static void print_squares(lr_page *page, double df, double squares) {
    lr_print_number(page, 9, 7, df);
    if (page->model->sandwich)
        return;
    lr_print_number(page, 14, 6, squares);
    lr_print_number(page, 14, 6, df > 0 ? squares / df : NAN);
}

static void print_heading(lr_page *page, linreg_anova kind, size_t width) {
    static const char *const names[] = {"sequential (type I)", "marginal (type II)",
                                        "partial (type III)"};
    lr_print(&page->out, "Analysis of variance, %s", names[kind]);
    lr_print_target(page);
    lr_print(&page->out, "\n");
    lr_print_covariance(page);
    lr_print(&page->out, "\n%*s%9s", (int)width, "", "Df");
    if (!page->model->sandwich)
        lr_print(&page->out, "%14s%14s", "Sum Sq", "Mean Sq");
    lr_print(&page->out, "%12s%11s\n", "F value", "Pr(>F)");
}

static linreg_status print_table(lr_page *page, void *context) {
    static const char residuals[] = "Residuals";
    const linreg_anova kind = *(const linreg_anova *)context;
    const linreg_model *model = page->model;
    const size_t parts = model->problem.design.parts;
    linreg_test *tests = lr_take(page->arena, parts, sizeof *tests);
    double *squares = lr_take(page->arena, parts, sizeof *squares);
    LR_TRY(page->arena->status);
    LR_TRY(linreg_model_anova(model, page->target, kind, tests, squares, parts));
    const size_t width = lr_max(lr_widest_name(model->part_names, parts), sizeof residuals - 1);
    print_heading(page, kind, width);
    for (size_t k = 0; k < parts; k++) {
        lr_print_label(page, model->part_names[k], width);
        print_squares(page, tests[k].df1, squares[k]);
        lr_print_test(page, tests[k].f, tests[k].p);
        lr_print(&page->out, "\n");
    }
    lr_print_label(page, residuals, width);
    print_squares(page,
                  model->sandwich ? lr_overall(model, page->target, LINREG_STAT_DF_TESTS)
                                  : model->residual_df,
                  lr_overall(model, page->target, LINREG_STAT_RSS));
    lr_print(&page->out, "\n");
    lr_print_legend(page);
    return lr_print_warnings(page, NULL);
}

linreg_status linreg_model_anova_summary(const linreg_model *model, size_t target,
                                         linreg_anova kind, char *text, size_t length,
                                         size_t *needed) {
    LR_HOLD_FLOATS();
    return lr_write_page(model, target, print_table, &kind, text, length, needed);
}
