/* Typed columns, joins and selections of columns, against the same values in a matrix. */
#include "fixture.h"
#include "kernels/cells.h"
#include "saved.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 700,
    TYPES = 10,
    RECORD = 1 + 8 * TYPES /* so that no field is aligned */
};

static double cells[ROWS][TYPES], y[ROWS];
static char records[ROWS][RECORD], packed[TYPES][1 + 8 * ROWS];

#define PUT(name, type)                                                                            \
    if (kind == LINREG_TYPE_##name)                                                                \
    memcpy(to, &(type){(type)value}, sizeof(type))

static void put(linreg_type kind, char *to, double value) {
    PUT(F64, double);
    PUT(F32, float);
    PUT(I8, int8_t);
    PUT(I16, int16_t);
    PUT(I32, int32_t);
    PUT(I64, int64_t);
    PUT(U8, uint8_t);
    PUT(U16, uint16_t);
    PUT(U32, uint32_t);
    PUT(U64, uint64_t);
}

/* Each type's values fill its range, or what a double holds of it. */
static int make_data(void **state) {
    (void)state;
    static const double least[] = {-1e9, -1e6, -128, -32768, -0x1p31, -0x1p63, 0, 0, 0, 0};
    static const double span[] = {2e9, 2e6, 256, 65536, 0x1p32, 0x1p64, 256, 65536, 0x1p32, 0x1p64};
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++) {
        y[i] = random_normal(&seed);
        for (size_t j = 0; j < TYPES; j++) {
            const linreg_type type = (linreg_type)j;
            cells[i][j] = floor(least[j] + span[j] * random_uniform(&seed));
            put(type, &records[i][1 + 8 * j], cells[i][j]);
            put(type, &packed[j][1 + i * lr_type_size(type)], cells[i][j]);
        }
    }
    return 0;
}

static linreg_matrix field(size_t j) {
    return linreg_column((linreg_type)j, &records[0][1 + 8 * j], ROWS, RECORD);
}

static linreg_matrix array(size_t j) {
    return linreg_column((linreg_type)j, &packed[j][1], ROWS,
                         (ptrdiff_t)lr_type_size((linreg_type)j));
}

/* The view gives the bits of these rows and columns in a matrix; NULL rows are all of them. */
static void assert_same(linreg_matrix view, const size_t *rows, size_t count, const size_t *columns,
                        size_t cols) {
    static double copy[ROWS * TYPES], targets[ROWS], expected[ROWS], predicted[ROWS];
    for (size_t i = 0; i < count; i++) {
        targets[i] = y[i];
        for (size_t j = 0; j < cols; j++)
            copy[i * cols + j] = cells[rows ? rows[i] : i][columns[j]];
    }
    for (size_t degree = 1; degree <= 2; degree++) {
        assert_ok(linreg_options_set_degree(options, degree));
        assert_ok(fit(copy, targets, count, cols));
        const saved bytes = saved_model(model);
        assert_ok(linreg_predict(model, linreg_row_major(copy, count, cols), expected, count));
        assert_ok(fit_views(view, linreg_vector(targets, count), linreg_none()));
        assert_same_bytes(bytes, saved_model(model));
        free(bytes.bytes);
        assert_ok(linreg_predict(model, view, predicted, count));
        for (size_t i = 0; i < count; i++)
            assert_true(fabs(predicted[i] - expected[i]) < 1e-13);
    }
}

static const size_t all[TYPES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

static void every_type_at_any_alignment(void **state) {
    (void)state;
    linreg_matrix fields[TYPES], arrays[TYPES];
    for (size_t j = 0; j < TYPES; j++) {
        fields[j] = field(j);
        arrays[j] = array(j);
        assert_same(fields[j], NULL, ROWS, &all[j], 1);
    }
    assert_same(linreg_join(fields, TYPES), NULL, ROWS, all, TYPES);
    assert_same(linreg_join(arrays, TYPES), NULL, ROWS, all, TYPES);
}

static void strides_may_be_negative_or_zero(void **state) {
    (void)state;
    size_t backwards[ROWS], same[ROWS] = {0};
    for (size_t i = 0; i < ROWS; i++)
        backwards[i] = ROWS - 1 - i;
    assert_same(linreg_column(LINREG_TYPE_I32, &records[ROWS - 1][1 + 8 * 4], ROWS, -RECORD),
                backwards, ROWS, &all[4], 1);
    assert_same(linreg_column(LINREG_TYPE_I8, &records[0][1 + 8 * 2], ROWS, 0), same, ROWS, &all[2],
                1);
}

static void joins_and_selections_nest(void **state) {
    (void)state;
    const linreg_matrix matrix = linreg_row_major(cells[0], ROWS, TYPES);
    const size_t some[] = {7, 8, 2, 3, 4}, again[] = {4, 0, 1};
    const linreg_matrix picked = linreg_select_columns(matrix, some, 5);
    assert_same(picked, NULL, ROWS, some, 5);
    assert_same(linreg_select_columns(picked, again, 3), NULL, ROWS, (size_t[]){4, 7, 8}, 3);

    size_t odd[ROWS / 2], third[ROWS / 2], both[ROWS / 2];
    for (size_t i = 0; i < ROWS / 2; i++) {
        odd[i] = 2 * i + 1;
        third[i] = 3 * i % (ROWS / 2);
    }
    for (size_t i = 0; i < ROWS / 2; i++)
        both[i] = odd[third[i]];
    const linreg_matrix inner[] = {field(5), linreg_none(), picked};
    const linreg_matrix outer[] = {linreg_select_rows(linreg_join(inner, 3), odd, ROWS / 2),
                                   linreg_select_rows(array(6), odd, ROWS / 2)};
    const linreg_matrix whole = linreg_select_rows(linreg_join(outer, 2), third, ROWS / 2);
    assert_same(whole, both, ROWS / 2, (size_t[]){5, 7, 8, 2, 3, 4, 6}, 7);
    assert_same(linreg_select_columns(whole, (size_t[]){6, 2, 3, 0}, 4), both, ROWS / 2,
                (size_t[]){6, 8, 2, 5}, 4);
}

static void sparse_parts_and_other_arguments(void **state) {
    (void)state;
    /* D's x is the sparse matrix's second column. Its y is bytes, and so are its weights. */
    const int32_t starts[] = {0, 1, 2, 4, 5}, columns[] = {0, 1, 1, 1, 1};
    const linreg_matrix sparse = linreg_csr(LIST(9, 1, 1.5, 0.5, 3), starts, columns, 5, 4, 2);
    const linreg_matrix x = linreg_select_columns(sparse, &all[1], 1);
    const linreg_matrix targets = linreg_column(LINREG_TYPE_U8, (uint8_t[]){1, 3, 2, 5}, 4, 1);
    assert_ok(fit_views(linreg_join(&x, 1), targets, linreg_column(LINREG_TYPE_I8, "\2", 4, 0)));
    assert_model(2, LIST(1.1, 1.1));
    double error;
    assert_ok(linreg_score(LINREG_METRIC_MAE, targets, x, linreg_none(), &error));
    assert_close(error, 1.25, 1e-15);
}

static linreg_status try_x(linreg_matrix x) {
    return fit_views(x, linreg_vector(y, ROWS), linreg_none());
}

static void bad_views_are_refused(void **state) {
    (void)state;
    assert_refused(try_x(linreg_column((linreg_type)10, y, ROWS, 8)), "type 10");
    assert_refused(try_x(linreg_column(LINREG_TYPE_I8, NULL, ROWS, 1)), "NULL");
    assert_fails(try_x(linreg_column(LINREG_TYPE_I8, y, ROWS, PTRDIFF_MAX / 2)), LINREG_ERROR_LIMIT,
                 "memory");
    assert_refused(try_x(linreg_join(NULL, 2)), "NULL");
    assert_refused(try_x(linreg_join(NULL, 0)), "no columns");
    linreg_matrix parts[] = {field(0), linreg_vector(y, 5)};
    assert_fails(try_x(linreg_join(parts, 2)), LINREG_ERROR_SHAPE, "part 1 of x has 5 rows");
    assert_fails(try_x(linreg_join(parts, SIZE_MAX)), LINREG_ERROR_LIMIT, "limit");
    parts[1] = linreg_row_major(y, ROWS, 0);
    assert_refused(try_x(linreg_join(parts, 2)), "part 1 of x has no columns");
    parts[1] = field(1);
    parts[1] = linreg_join(parts, 2);
    assert_fails(try_x(parts[1]), LINREG_ERROR_LIMIT, "more than 8 deep");
    parts[1] = field(1);
    const linreg_matrix before = linreg_join(parts, 2);
    parts[1] = linreg_none();
    assert_refused(try_x(before), "changed");

    linreg_matrix nested[10] = {field(0)};
    for (size_t depth = 1; depth < 10; depth++)
        nested[depth] = linreg_join(&nested[depth - 1], 1);
    assert_ok(try_x(nested[8]));
    assert_fails(try_x(nested[9]), LINREG_ERROR_LIMIT, "8 deep");

    linreg_matrix picked = linreg_select_columns(field(0), all, 2);
    assert_refused(try_x(picked), "is column 1, but there are only 1");
    assert_refused(try_x(linreg_select_columns(field(0), NULL, 1)), "NULL");
    assert_fails(fit_views(field(0), field(0), linreg_select_columns(field(0), all, SIZE_MAX)),
                 LINREG_ERROR_LIMIT, "list");
    assert_refused(try_x(linreg_select_columns(linreg_none(), all, 1)), "no columns");
    picked = field(0);
    for (size_t times = 0; times < 4; times++)
        picked = linreg_select_columns(picked, all, 1);
    assert_fails(try_x(picked), LINREG_ERROR_LIMIT, "more than twice");
}

static void a_bad_cell_has_its_place_in_the_join(void **state) {
    (void)state;
    const linreg_matrix parts[] = {linreg_vector(LIST(0, 1, 2, 3), 4),
                                   linreg_column(LINREG_TYPE_F32, (float[]){1, 0, NAN, 5}, 4, 4)};
    assert_fails(fit_views(linreg_join(parts, 2), linreg_vector(y, 4), linreg_none()),
                 LINREG_ERROR_NOT_FINITE, "x[2, 1] is NaN");
    assert_place(2, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(every_type_at_any_alignment),
                                       FIXTURE_TEST(strides_may_be_negative_or_zero),
                                       FIXTURE_TEST(joins_and_selections_nest),
                                       FIXTURE_TEST(sparse_parts_and_other_arguments),
                                       FIXTURE_TEST(bad_views_are_refused),
                                       FIXTURE_TEST(a_bad_cell_has_its_place_in_the_join)};
    return cmocka_run_group_tests(tests, make_data, NULL);
}
