/* Faults in a stream that has rows waiting. */
#include "fault_wrappers.h"
#include "saved.h"

static linreg_status add_harvests(outcome *made) {
    return linreg_stream_add(made->stream, harvest_x(), harvest_y(), harvest_weights());
}

static linreg_status revisit_harvests(outcome *made) {
    return linreg_stream_revisit(made->stream, harvest_x(), harvest_y(), harvest_weights());
}

/* The last of these chunks fills the room for waiting, so the next needs more. */
static void start_waiting(outcome *made) {
    assert_ok(linreg_stream_new(2, 2, NULL, &made->stream));
    for (int chunk = 0; chunk < 18; chunk++)
        assert_ok(add_harvests(made));
}

static linreg_status decay(outcome *made) {
    return linreg_stream_decay(made->stream, 0.5);
}

static linreg_status merge(outcome *made) {
    return linreg_stream_merge(made->stream, made->stream);
}

static linreg_status fit(outcome *made) {
    made->model = unset_handle();
    return linreg_stream_fit(made->stream, &made->model);
}

static void no_waiting_row_is_lost(void **state) {
    (void)state;
    linreg_status (*const calls[])(outcome *) = {add_harvests, revisit_harvests, decay, merge, fit};
    for (size_t k = 0; k < sizeof calls / sizeof *calls; k++) {
        const size_t before = faults_struck[FAULT_MEMORY];
        assert_survives(start_waiting, calls[k]);
        /* So small a total is copied within the arena. */
        assert_true(faults_struck[FAULT_MEMORY] > before || calls[k] == decay || calls[k] == merge);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_waiting_row_is_lost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
