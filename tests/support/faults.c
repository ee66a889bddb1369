#include "faults.h"

#include "saved.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Atomic long live_allocations;
size_t faults_struck[FAULT_KINDS];

static struct {
    fault_kind kind;
    size_t countdown; /* the chance that is this many from now is taken */
    size_t chances[FAULT_KINDS];
} plan;

bool fault_strikes(fault_kind kind) {
    plan.chances[kind]++;
    if (kind != plan.kind || plan.countdown == 0 || --plan.countdown > 0)
        return false;
    faults_struck[kind]++;
    return true;
}

void *unset_handle(void) {
    return &plan;
}

/* FNV-1a. */
static uint64_t mix(uint64_t hash, const void *bytes, size_t length) {
    for (size_t k = 0; k < length; k++)
        hash = (hash ^ ((const unsigned char *)bytes)[k]) * 0x100000001b3;
    return hash;
}

static uint64_t mix_saved(uint64_t hash, saved file) {
    hash = mix(hash, file.bytes, file.length);
    free(file.bytes);
    return hash;
}

/* It frees the model, which is NULL if its fit was refused. */
static uint64_t mix_model(uint64_t hash, linreg_model *model) {
    hash = model ? mix_saved(hash, saved_model(model)) : mix(hash, "", 1);
    linreg_model_free(model);
    return hash;
}

/* A stream's refinement isn't in its bytes, but is in its model. */
static uint64_t digest(const outcome *made) {
    uint64_t hash = 1;
    linreg_model *model;
    assert_ptr_not_equal(made->options, unset_handle());
    assert_ptr_not_equal(made->model, unset_handle());
    assert_ptr_not_equal(made->stream, unset_handle());
    if (made->options) {
        linreg_fit(harvest_x(), harvest_y(), made->options, &model);
        hash = mix_model(hash, model);
    }
    if (made->stream) {
        linreg_stream_fit(made->stream, &model);
        hash = mix_model(mix_saved(hash, saved_stream(made->stream)), model);
    }
    if (made->model)
        hash = mix_saved(hash, saved_model(made->model));
    return made->path ? mix_saved(hash, saved_file(made->path)) : hash;
}

static int first_free_descriptor(void) {
    const int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

/* Gives a digest of the results, and the chances that the call had. An nth of 0 is no fault. */
static uint64_t try_once(void (*prepare)(outcome *), linreg_status (*call)(outcome *),
                         fault_kind kind, size_t nth, size_t chances[FAULT_KINDS]) {
    /* The caller does the share of a thread that doesn't start. */
    static const linreg_status statuses[] = {LINREG_ERROR_MEMORY, LINREG_OK, LINREG_ERROR_IO,
                                             LINREG_ERROR_CANCELLED};
    static const char *const reasons[] = {"no memory", "", "can't", "cancelled"};
    static double figures[MOST_FIGURES];
    const long live = live_allocations;
    const int descriptor = first_free_descriptor();
    outcome made = {.figures = figures};
    if (prepare)
        prepare(&made);
    const uint64_t before = digest(&made);
    linreg_options_new(NULL); /* replaces the last fault's message */
    memset(&plan, 0, sizeof plan);
    plan.kind = kind;
    plan.countdown = nth;
    const linreg_status status = call(&made);
    const bool struck = nth > 0 && plan.countdown == 0;
    plan.countdown = 0;
    memcpy(chances, plan.chances, sizeof plan.chances);
    if (status != LINREG_OK || (struck && kind == FAULT_CANCEL)) {
        assert_fails(status, struck ? statuses[kind] : LINREG_OK, reasons[kind]);
        assert_int_equal(digest(&made), before);
        if (prepare)
            assert_ok(call(&made));
    }
    const uint64_t after = mix(digest(&made), figures, made.count * sizeof *figures);
    memset(figures, 0, made.count * sizeof *figures);
    linreg_options_free(made.options);
    linreg_model_free(made.model);
    linreg_stream_free(made.stream);
    assert_int_equal(live_allocations, live);
    assert_int_equal(first_free_descriptor(), descriptor);
    return status == LINREG_OK || prepare ? after : 0;
}

void assert_survives(void (*prepare)(outcome *), linreg_status (*call)(outcome *)) {
    size_t chances[FAULT_KINDS], unused[FAULT_KINDS];
    const uint64_t right = try_once(prepare, call, FAULT_MEMORY, 0, chances);
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++)
        for (size_t nth = 1; nth <= chances[kind]; nth++) {
            const uint64_t result = try_once(prepare, call, kind, nth, unused);
            if (result != 0 && result != right)
                fail_msg("fault %zu of kind %d changed the result", nth, (int)kind);
        }
    assert_int_equal(try_once(prepare, call, FAULT_MEMORY, 0, unused), right);
}
