/* Analysis of variance. A part's sum of squares is what the fit loses when the part is dropped:
   after all the later parts for the sequential kind, and after those that contain it for the
   marginal kind. Under a sandwich the same steps give Wald tests. */
#include "infer/applies.h"
#include "infer/drop.h"
#include "infer/overall.h"
#include "linalg/linalg.h"
#include "report/page.h"
#include "terms/covariance_kinds.h"
#include "terms/parts.h"

typedef struct {
    lr_covariance covariance;
    linreg_anova kind;
    linreg_test *tests;
    double *squares; /* or NULL */
} analysis;

/* Tests a part by the effects of the steps from `first` on, up to its own number of features. */
static void test_part(const analysis *job, const lr_design_part *part, const lr_drops *drops,
                      size_t first) {
    const linreg_model *model = job->covariance.model;
    size_t from = 0, count = 0;
    while (from < drops->count && drops->steps[from] < first)
        from++;
    while (from + count < drops->count && drops->steps[from + count] < first + part->count)
        count++;
    job->tests[part->next - 1] = lr_wald_test(&job->covariance, drops->effects + from, count);
    const double root = lr_norm(drops->effects + from, count) * sqrt(model->mean_weight);
    if (job->squares)
        job->squares[part->next - 1] = model->sandwich ? NAN : (double)model->rows * root * root;
}

/* From the last feature to the first, so that the highest powers go first. */
static size_t list_features(size_t first, size_t count, size_t *features) {
    for (size_t k = 0; k < count; k++)
        features[k] = first + count - 1 - k;
    return count;
}

static linreg_status test_in_sequence(lr_arena *arena, const analysis *job, size_t *features) {
    const lr_design *design = &job->covariance.model->problem.design;
    lr_drops drops;
    LR_TRY(lr_drop_features(arena, &job->covariance, features,
                            list_features(0, design->features, features), &drops));
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        test_part(job, &part, &drops, design->features - part.first - part.count);
    return LINREG_OK;
}

static linreg_status test_at_margins(lr_arena *arena, const analysis *job, size_t *features) {
    const lr_design *design = &job->covariance.model->problem.design;
    const lr_mark mark = lr_arena_mark(arena);
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        size_t before = 0;
        for (lr_design_part outer = {0}; design->table && lr_next_part(design, &outer);)
            if (lr_part_contains(design, &outer, &part))
                before += list_features(outer.first, outer.count, features + before);
        const size_t count = before + list_features(part.first, part.count, features + before);
        lr_drops drops;
        LR_TRY(lr_drop_features(arena, &job->covariance, features, count, &drops));
        test_part(job, &part, &drops, before);
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}

static linreg_status analyse(lr_arena *arena, const analysis *job) {
    size_t *features =
        lr_take(arena, job->covariance.model->problem.design.features, sizeof(size_t));
    LR_TRY(arena->status);
    return job->kind == LINREG_ANOVA_SEQUENTIAL ? test_in_sequence(arena, job, features)
                                                : test_at_margins(arena, job, features);
}

static linreg_status start(const linreg_model *model, size_t target, linreg_anova kind,
                           analysis *job) {
    if ((unsigned)kind > LINREG_ANOVA_MARGINAL)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no kind of analysis of variance %d",
                       (int)kind);
    LR_TRY(lr_check_model(model, target, LR_GIVES_CLASSICAL));
    if (lr_is_constrained(&model->problem))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "analysis of variance drops whole parts, which equalities may not allow");
    if (kind == LINREG_ANOVA_SEQUENTIAL && model->sandwich)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "sequential analysis of variance holds only for independent rows, not under "
                       "the %s covariance: use LINREG_ANOVA_MARGINAL",
                       lr_covariance_name(model->problem.covariance));
    *job = (analysis){lr_covariance_of(model, target), .kind = kind};
    return LINREG_OK;
}

linreg_status linreg_model_anova(const linreg_model *model, size_t target, linreg_anova kind,
                                 linreg_test *tests, double *squares, size_t length) {
    LR_HOLD_FLOATS();
    analysis job;
    LR_TRY(start(model, target, kind, &job));
    LR_TRY(lr_check_output("tests", tests, length, model->problem.design.parts, 1));
    job.tests = tests;
    job.squares = squares;
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = analyse(&arena, &job);
    lr_arena_free(&arena);
    return status;
}

size_t linreg_model_parts(const linreg_model *model) {
    return model ? model->problem.design.parts : 0;
}

const char *linreg_model_part_name(const linreg_model *model, size_t part) {
    return part < linreg_model_parts(model) ? model->part_names[part] : NULL;
}

static void print_squares(lr_page *page, double df, double squares) {
    lr_print_number(page, 9, 7, df);
    if (page->model->sandwich)
        return;
    lr_print_number(page, 14, 6, squares);
    lr_print_number(page, 14, 6, df > 0 ? squares / df : NAN);
}

static void print_heading(lr_page *page, linreg_anova kind, size_t width) {
    lr_print(&page->out, "Analysis of variance, %s",
             kind == LINREG_ANOVA_SEQUENTIAL ? "sequential (type I)" : "marginal (type II)");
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
    analysis *job = context;
    const linreg_model *model = page->model;
    const size_t parts = model->problem.design.parts;
    job->tests = lr_take(page->arena, parts, sizeof *job->tests);
    job->squares = lr_take(page->arena, parts, sizeof *job->squares);
    LR_TRY(analyse(page->arena, job));
    const size_t width = lr_max(lr_widest_name(model->part_names, parts), sizeof residuals - 1);
    print_heading(page, job->kind, width);
    for (size_t k = 0; k < parts; k++) {
        lr_print_label(page, model->part_names[k], width);
        print_squares(page, job->tests[k].df1, job->squares[k]);
        lr_print_test(page, job->tests[k].f, job->tests[k].p);
        lr_print(&page->out, "\n");
    }
    lr_print_label(page, residuals, width);
    print_squares(page, model->sandwich ? fmax(job->covariance.df, 0) : model->residual_df,
                  lr_overall(model, page->target, LINREG_STAT_RSS));
    lr_print(&page->out, "\n");
    lr_print_legend(page);
    return lr_print_warnings(page, NULL);
}

linreg_status linreg_model_anova_summary(const linreg_model *model, size_t target,
                                         linreg_anova kind, char *text, size_t length,
                                         size_t *needed) {
    LR_HOLD_FLOATS();
    analysis job;
    LR_TRY(start(model, target, kind, &job));
    return lr_write_page(model, target, print_table, &job, text, length, needed);
}
