/* A stream as bytes: the reduction of all its rows. docs/file-format.md is the specification. */
#include "io/disk.h"
#include "io/origins_section.h"
#include "run/stream/stream.h"
#include "summary/reduce.h"

#include <linreg/file.h>
#include <linreg/stream.h>

enum {
    FIELDS_A_COLUMN = 6
};

/* No true figure in scaled units comes near this, and sums of squares of it are still finite. */
static const double largest = 0x1p400;

typedef struct {
    lr_problem problem;
    lr_reduction total;
    lr_counts counts;
} snapshot;

static void put_moments(lr_writer *out, const lr_moments *moments) {
    lr_put_count(out, moments->rows);
    lr_put_real(out, moments->weight_scale);
    lr_put_real(out, moments->weight);
    lr_put_real(out, moments->log_weights);
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const lr_column *column = &moments->columns[j];
        lr_put_real(out, column->scale);
        lr_put_real(out, column->mean.hi);
        lr_put_real(out, column->mean.lo);
        lr_put_real(out, column->exact ? -column->norm : column->norm);
        /* An end at 0 would be a cell's value, and tells no more than the other end's size does. */
        lr_put_real(out, column->least == 0 ? 0 - column->most : column->least);
        lr_put_real(out, column->most == 0 ? 0 - column->least : column->most);
    }
}

/* A power of 2^step. */
static double get_scale(lr_reader *in, int step) {
    const double scale = lr_get_real(in, "scale", DBL_TRUE_MIN, DBL_MAX);
    int exponent;
    const double fraction = frexp(scale, &exponent);
    lr_expect(in, "scale", fraction == 0.5 && (exponent - 1) % step == 0);
    return scale;
}

static void get_moments(lr_reader *in, lr_moments *moments) {
    moments->rows = lr_get_count(in, "number of rows", LR_MOST_ROWS);
    moments->weight_scale = get_scale(in, 2);
    moments->weight = lr_get_real(in, "sum of weights", moments->rows ? 1 / largest : 0, largest);
    moments->log_weights = lr_get_real(in, "sum of log weights", -largest, largest);
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        lr_column *column = &moments->columns[j];
        column->scale = get_scale(in, 1);
        column->mean.hi = lr_get_real(in, "mean", -largest, largest);
        column->mean.lo = lr_get_real(in, "mean", -largest, largest);
        const double norm = lr_get_real(in, "norm", in->version < 3 ? 0 : -largest, largest);
        column->norm = fabs(norm);
        column->exact = in->version >= 3 && signbit(norm);
        column->least = lr_get_real(in, "range", -largest, largest);
        column->most = lr_get_real(in, "range", column->least, largest);
    }
}

static void put_core(lr_writer *out, const void *object) {
    const snapshot *stream = object;
    lr_put_problem(out, &stream->problem);
    lr_put_count(out, stream->counts.offered);
    put_moments(out, &stream->total.moments);
    lr_put_real(out, stream->total.gram_loss);
    lr_put_factor(out, stream->total.factor);
    lr_put_reals(out, stream->total.leftover, stream->problem.targets);
}

static linreg_status get_total(lr_arena *arena, lr_reader *in, size_t features, size_t targets,
                               lr_reduction *total) {
    const size_t width = features + targets;
    const uint64_t fields = width * FIELDS_A_COLUMN + lr_factor_fields(features, width) + targets;
    LR_TRY(lr_expect_bytes(in, fields * LR_FIELD_BYTES));
    LR_TRY(lr_reduction_init(arena, features, targets, total));
    get_moments(in, &total->moments);
    total->gram_loss = lr_get_real(in, "Gram loss", 0, largest);
    lr_get_factor(in, largest, total->factor);
    for (size_t target = 0; target < targets; target++)
        total->leftover[target] = lr_get_real(in, "leftover", 0, largest * largest);
    return lr_close_envelope(in);
}

static bool has_decayed(const void *stream) {
    return ((const snapshot *)stream)->counts.decay.begun;
}

static void put_decay(lr_writer *out, const void *stream) {
    const lr_decay *decay = &((const snapshot *)stream)->counts.decay;
    const double sums[] = {decay->sum.hi, decay->sum.lo, decay->concentration.hi,
                           decay->concentration.lo};
    lr_put_reals(out, sums, sizeof sums / sizeof *sums);
}

static lr_dd get_sum(lr_reader *in, double least, double most) {
    const double high = lr_get_real(in, "sum of decays", least, most);
    return (lr_dd){high, lr_get_real(in, "sum of decays", -0x1p-52 * high, 0x1p-52 * high)};
}

/* The ranges leave room for rounding. */
static linreg_status get_decay(lr_arena *arena, lr_reader *in, void *stream) {
    (void)arena;
    lr_counts *counts = &((snapshot *)stream)->counts;
    const double rows = (double)counts->rows;
    counts->decay.begun = true;
    counts->decay.sum = get_sum(in, rows > 0 ? LR_LEAST_DECAY / 2 : 0, 2 * rows);
    counts->decay.concentration = get_sum(in, rows > 0 ? 0.5 / rows : 0, 2);
    return in->status;
}

/* It is there whenever rows may be skipped, so that the bytes don't depend on whether any were. */
static bool may_skip(const void *stream) {
    return ((const snapshot *)stream)->problem.design.skip_missing;
}

static void put_skipped(lr_writer *out, const void *stream) {
    lr_put_count(out, ((const snapshot *)stream)->counts.skipped);
}

static linreg_status get_skipped(lr_arena *arena, lr_reader *in, void *stream) {
    (void)arena;
    ((snapshot *)stream)->counts.skipped = lr_get_count(in, "rows skipped", LR_MOST_ROWS);
    return in->status;
}

static const lr_section decay_section = {"FADE", true, has_decayed, put_decay, get_decay};
static const lr_section skipped_section = {"GAPS", false, may_skip, put_skipped, get_skipped};
static const lr_section *const stream_sections[] = {&decay_section, &skipped_section, NULL};

static void put_stream(lr_writer *out, const void *stream) {
    lr_put_body(out, put_core, &((const snapshot *)stream)->problem, stream_sections, stream);
}

static linreg_status get_snapshot(lr_arena *arena, lr_source source, snapshot *saved) {
    lr_reader in;
    const lr_problem *problem = &saved->problem;
    LR_TRY(lr_open_source(arena, source, LR_FILE_STREAM, &in));
    LR_TRY(lr_open_core(&in, stream_sections));
    LR_TRY(lr_get_problem(arena, &in, &saved->problem));

    const uint64_t offered = in.version < 3 ? 0 : lr_get_count(&in, "rows offered", LR_MOST_ROWS);
    LR_TRY(get_total(arena, &in, problem->design.features, problem->targets, &saved->total));
    LR_TRY(lr_complete_origins(arena, &in, &saved->problem));
    lr_expect(&in, "set of options", lr_check_streamable(problem) == LINREG_OK);
    LR_TRY(in.status);
    saved->counts = (lr_counts){.rows = saved->total.moments.rows, .offered = offered};
    LR_TRY(lr_get_sections(arena, &in, stream_sections, saved));
    if (in.version < 3) {
        lr_widen_ranges(&saved->total.moments);
        saved->counts.offered = lr_min(saved->counts.rows + saved->counts.skipped, LR_MOST_ROWS);
    }
    return LINREG_OK;
}

static linreg_status get_stream(lr_arena *arena, lr_source source, const linreg_options *options,
                                linreg_stream **stream) {
    snapshot saved;
    LR_TRY(get_snapshot(arena, source, &saved));
    LR_TRY(lr_stream_new(&saved.problem, options, stream));
    arena->run = &(*stream)->run;
    LR_TRY(lr_total_absorb(arena, (*stream)->total, &saved.total));
    (*stream)->total->from_file = saved.counts.rows > 0;
    (*stream)->counts = saved.counts;
    return LINREG_OK;
}

static linreg_status read_stream(lr_source source, const linreg_options *options,
                                 linreg_stream **stream) {
    LR_REQUIRE(stream);
    *stream = NULL;
    LR_ARENA(arena);
    const linreg_status status = get_stream(arena, source, options, stream);
    if (status != LINREG_OK) {
        linreg_stream_free(*stream);
        *stream = NULL;
    }
    return status;
}

static linreg_status take_snapshot(lr_arena *arena, const linreg_stream *stream, snapshot *taken) {
    LR_REQUIRE(stream);
    arena->run = lr_stream_run(stream);
    taken->problem = stream->problem;
    taken->counts = stream->counts;
    if (stream->counts.rows == 0) /* they are those of rows that have gone */
        taken->problem.design.origins = NULL;
    return lr_stream_round(arena, stream, true, &taken->total);
}

linreg_status linreg_stream_save(const linreg_stream *stream, const char *path) {
    LR_HOLD_FLOATS();
    LR_ARENA(arena);
    snapshot taken;
    LR_TRY(take_snapshot(arena, stream, &taken));
    return lr_save((lr_contents){LR_FILE_STREAM, put_stream, &taken}, path);
}

linreg_status linreg_stream_to_bytes(const linreg_stream *stream, void *bytes, size_t length,
                                     size_t *needed) {
    LR_HOLD_FLOATS();
    LR_ARENA(arena);
    snapshot taken;
    LR_TRY(take_snapshot(arena, stream, &taken));
    return lr_encode((lr_contents){LR_FILE_STREAM, put_stream, &taken}, bytes, length, needed);
}

linreg_status linreg_stream_load(const char *path, const linreg_options *options,
                                 linreg_stream **stream) {
    LR_HOLD_FLOATS();
    return read_stream((lr_source){.on_disk = true, .path = path}, options, stream);
}

linreg_status linreg_stream_from_bytes(const void *bytes, size_t length,
                                       const linreg_options *options, linreg_stream **stream) {
    LR_HOLD_FLOATS();
    return read_stream((lr_source){.bytes = bytes, .length = length}, options, stream);
}
