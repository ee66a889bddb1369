/* Sparse input and penalties: predict a film's rating from the words of its review.
 *
 * There are more words than reviews, so least squares would learn the reviews by heart. Ridge
 * shrinks every coefficient, and the lasso makes most of them exactly 0.
 */
#include "fit_csv/table.h"
#include "helpers/check.h"
#include "helpers/data.h"
#include "helpers/words.h"

#include <linreg.h>
#include <stdio.h>

typedef struct {
    linreg_matrix x, y;
} sample;

typedef struct {
    const char *word;
    double coefficient;
} effect;

static int most_positive_first(const void *left, const void *right) {
    const effect *a = left, *b = right;
    return (a->coefficient < b->coefficient) - (a->coefficient > b->coefficient);
}

/* All the columns count words, so their raw coefficients can be compared. */
static void print_words(const linreg_model *model, char *const *words) {
    size_t count = linreg_model_features(model), used = 0;
    const double *w = linreg_model_coefficients(model, 0);
    effect *effects = allocate(count, sizeof *effects);
    for (size_t j = 0; j < count; j++)
        if (w[j] != 0)
            effects[used++] = (effect){words[j], w[j]};
    qsort(effects, used, sizeof *effects, most_positive_first);

    printf("It uses %zu words. The most positive and the most negative:\n", used);
    for (size_t i = 0; i < 8 && i < used / 2; i++) {
        effect good = effects[i], bad = effects[used - 1 - i];
        printf("  %+.2f %-16s %+.2f %s\n", good.coefficient, good.word, bad.coefficient, bad.word);
    }
    free(effects);
}

static void try_penalty(const char *name, const linreg_options *options, sample train, sample test,
                        char *const *words) {
    linreg_model *model;
    double r2;
    CHECK(linreg_fit(train.x, train.y, options, &model));
    CHECK(linreg_model_score(model, LINREG_METRIC_R2, test.x, test.y, linreg_none(), &r2));
    printf("\n%s: held-out R2 %.4f\n", name, r2);
    print_words(model, words);
    linreg_model_free(model);
}

static sample select_rows(sample all, const size_t *rows, size_t count) {
    return (sample){linreg_select_rows(all.x, rows, count), linreg_select_rows(all.y, rows, count)};
}

int main(void) {
    /* Each line is a number, a rating from -4 to 4, and the text. */
    table_format format = {.delimiter = '\t', .header = 'n', .no_quotes = true};
    table *reviews = table_read(data_path("text/movieReviewSnippets_GroundTruth.txt"), &format);
    word_counts counts = words_count(reviews, 2);
    table_use(reviews, "1");
    printf("%zu reviews, with %zu different words\n", counts.rows, counts.cols);

    sample all = {
        .x = linreg_csr(counts.values, counts.row_starts, counts.columns, counts.entries,
                        counts.rows, counts.cols),
        .y = table_prepare(reviews, "2").y,
    };

    /* Hold out every fifth review. */
    size_t *train_rows = allocate(counts.rows, sizeof *train_rows), trains = 0;
    size_t *test_rows = allocate(counts.rows, sizeof *test_rows), tests = 0;
    for (size_t row = 0; row < counts.rows; row++)
        if (row % 5 == 4)
            test_rows[tests++] = row;
        else
            train_rows[trains++] = row;
    sample train = select_rows(all, train_rows, trains), test = select_rows(all, test_rows, tests);

    /* linreg_cross_validate_alphas() can choose these alphas for you. */
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_set_ridge(options, 10));
    try_penalty("Ridge", options, train, test, counts.words);
    CHECK(linreg_options_set_elastic_net(options, 5e-4, 1));
    try_penalty("Lasso", options, train, test, counts.words);

    linreg_options_free(options);
    free(test_rows);
    free(train_rows);
    words_free(&counts);
    table_free(reviews);
    return 0;
}
