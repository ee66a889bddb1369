/* Fitting an array of structs where it lies: typed columns, a formula and a missing cell. */
#include "helpers/check.h"

#include <linreg.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    float area;       /* square metres, or NaN if nobody measured it */
    uint8_t balcony;  /* 0 or 1 */
    int32_t postcode; /* an id, not a quantity */
    double rent;
} flat;

enum {
    COLUMNS = 3
};

/* A field is a column whose stride is the struct's size. The view borrows `columns`. */
static linreg_matrix view_of(const flat *flats, size_t count, linreg_matrix columns[COLUMNS]) {
    columns[0] = linreg_column(LINREG_TYPE_F32, &flats->area, count, sizeof *flats);
    columns[1] = linreg_column(LINREG_TYPE_U8, &flats->balcony, count, sizeof *flats);
    columns[2] = linreg_column(LINREG_TYPE_I32, &flats->postcode, count, sizeof *flats);
    return linreg_join(columns, COLUMNS);
}

int main(void) {
    /* Made-up rents. */
    static const flat flats[] = {
        {38, 0, 10115, 720}, {55, 1, 10115, 1090}, {72, 0, 10115, 1210},  {90, 1, 10115, 1640},
        {41, 1, 12049, 690}, {60, 0, 12049, 850},  {NAN, 1, 12049, 1020}, {84, 1, 12049, 1370},
        {33, 0, 13353, 430}, {58, 1, 13353, 890},  {77, 0, 13353, 1010},  {102, 1, 13353, 1560},
    };
    const size_t count = sizeof flats / sizeof *flats;

    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_numeric(options, "area", 0));
    CHECK(linreg_options_add_category(options, "balcony", (const char *[]){"no", "yes"}, 2));
    CHECK(linreg_options_add_numeric(options, "postcode", 0));
    CHECK(linreg_options_set_formula(options, "area + area:balcony + factor(postcode)"));
    CHECK(linreg_options_set_skip_missing(options, true));

    linreg_matrix columns[COLUMNS];
    linreg_matrix rents = linreg_column(LINREG_TYPE_F64, &flats->rent, count, sizeof *flats);
    linreg_model *model;
    CHECK(linreg_fit(view_of(flats, count, columns), rents, options, &model));
    linreg_options_free(options);

    printf("Rows left out: %d\n", (int)linreg_model_skipped_rows(model));
    printf("%-24s %9.3f\n", linreg_model_term_name(model, 0), linreg_model_intercept(model, 0));
    for (size_t j = 0; j < linreg_model_features(model); j++)
        printf("%-24s %9.3f\n", linreg_model_term_name(model, 1 + j),
               linreg_model_coefficients(model, 0)[j]);

    /* The model carries the formula, so prediction takes the same raw fields. */
    const flat offer = {.area = 65, .balcony = 1, .postcode = 12049};
    double rent;
    CHECK(linreg_predict(model, view_of(&offer, 1, columns), &rent, 1));
    printf("A fair rent for the offer: %.2f\n", rent);
    linreg_model_free(model);
    return 0;
}
