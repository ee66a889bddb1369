/* OpenBLAS waits for ever for a buffer that it can't map, so a first fit looks for the room. */
#include "check.h"
#include "linalg/vendor.h"

static bool has_room;

__typeof__(lr_blas_has_room) __real_lr_blas_has_room, __wrap_lr_blas_has_room;

bool __wrap_lr_blas_has_room(void) {
    return has_room && __real_lr_blas_has_room();
}

static void a_first_fit_needs_room_and_later_ones_do_not(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector((const double[]){1, 2, 4}, 3);
    linreg_model *model;
    linreg_stream *stream;
    assert_fails(linreg_fit(x, x, NULL, &model), LINREG_ERROR_MEMORY, "ulimit -v");
    assert_fails(linreg_stream_new(1, 1, NULL, &stream), LINREG_ERROR_MEMORY, "ulimit -v");
    for (int fits = 0; fits < 2; fits++) {
        has_room = fits == 0;
        assert_ok(linreg_fit(x, x, NULL, &model));
        linreg_model_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_fit_needs_room_and_later_ones_do_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
