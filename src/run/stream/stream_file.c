/* A stream as bytes: the reduction of all its rows. docs/file-format.md is the specification. */
#include "io/problem_file.h"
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
    lr_reduction summary;
    lr_counts counts;
} snapshot;

/* A scale must be a power of 2^step. */
static void code_scale(lr_file *file, double *scale, int step) {
    int exponent = 0;
    lr_code_any(file, scale, 1);
    const double fraction = frexp(*scale, &exponent);
    lr_expect(file, "scale", fraction == 0.5 && (exponent - 1) % step == 0);
}

static void code_column(lr_file *file, lr_column *column) {
    code_scale(file, &column->scale, 1);
    lr_code_reals(file, "mean", &column->mean.hi, 1, -largest, largest);
    lr_code_reals(file, "mean", &column->mean.lo, 1, -largest, largest);
    double norm = column->exact ? -column->norm : column->norm;
    /* A file holds no cell's value, so an end of the range at 0 is saved as minus the other end. */
    double least = column->least == 0 ? 0 - column->most : column->least;
    double most = column->most == 0 ? 0 - column->least : column->most;
    lr_code_reals(file, "norm", &norm, 1, file->version < 3 ? 0 : -largest, largest);
    lr_code_reals(file, "range", &least, 1, -largest, largest);
    lr_code_reals(file, "range", &most, 1, least, largest);
    if (!file->loading)
        return;
    column->norm = fabs(norm);
    column->exact = file->version >= 3 && signbit(norm);
    column->least = least;
    column->most = most;
}

static linreg_status code_core(lr_file *file, snapshot *stream) {
    lr_reduction *summary = &stream->summary;
    lr_moments *moments = &summary->moments;
    LR_TRY(lr_code_problem(file, &stream->problem));
    if (file->version >= 3)
        LR_CODE(file, "rows offered", stream->counts.offered, LR_MOST_ROWS);
    const size_t features = stream->problem.design.features, targets = stream->problem.targets;
    const uint64_t fields = (features + targets) * FIELDS_A_COLUMN +
                            lr_factor_fields(features, features + targets) + targets;
    LR_TRY(lr_expect_bytes(file, fields * LR_FIELD_BYTES));
    if (file->loading)
        LR_TRY(lr_reduction_init(file->arena, features, targets, summary));
    LR_CODE(file, "number of rows", moments->rows, LR_MOST_ROWS);
    code_scale(file, &moments->weight_scale, 2);
    lr_code_reals(file, "sum of weights", &moments->weight, 1, moments->rows ? 1 / largest : 0,
                  largest);
    lr_code_reals(file, "sum of log weights", &moments->log_weights, 1, -largest, largest);
    for (size_t j = 0; j < features + targets; j++)
        code_column(file, &moments->columns[j]);
    lr_code_reals(file, "Gram loss", &summary->gram_loss, 1, 0, largest);
    lr_code_factor(file, summary->factor, largest);
    lr_code_reals(file, "leftover", summary->leftover, targets, 0, largest * largest);
    return lr_end_section(file);
}

static void code_sum(lr_file *file, lr_dd *sum, double least, double most) {
    lr_code_reals(file, "sum of decays", &sum->hi, 1, least, most);
    lr_code_reals(file, "sum of decays", &sum->lo, 1, -0x1p-52 * sum->hi, 0x1p-52 * sum->hi);
}

/* The ranges of the decays leave room for rounding. GAPS is there whenever rows may be skipped, so
   that the bytes don't depend on whether any were. */
static linreg_status code_sections(lr_file *file, snapshot *stream) {
    lr_counts *counts = &stream->counts;
    const double rows = (double)counts->rows;
    if (lr_section(file, "FADE", counts->decay.begun)) {
        counts->decay.begun = true;
        code_sum(file, &counts->decay.sum, rows > 0 ? LR_LEAST_DECAY / 2 : 0, 2 * rows);
        code_sum(file, &counts->decay.concentration, rows > 0 ? 0.5 / rows : 0, 2);
    }
    if (lr_section(file, "GAPS", stream->problem.design.skip_missing))
        LR_CODE(file, "rows skipped", counts->skipped, LR_MOST_ROWS);
    return lr_end_section(file);
}

static linreg_status write_snapshot(lr_file *file, void *object) {
    snapshot *stream = object;
    LR_TRY(code_core(file, stream));
    LR_TRY(lr_code_problem_sections(file, &stream->problem));
    return code_sections(file, stream);
}

static linreg_status get_snapshot(lr_arena *arena, lr_source source, snapshot *saved) {
    lr_file file;
    *saved = (snapshot){0};
    LR_TRY(lr_open_core(arena, LR_FILE_STREAM, source, &file));
    LR_TRY(code_core(&file, saved));
    LR_TRY(lr_complete_origins(&file, &saved->problem));
    LR_TRY(lr_expect(&file, "set of options", lr_check_streamable(&saved->problem) == LINREG_OK));
    saved->counts.rows = saved->summary.moments.rows;
    LR_TRY(code_sections(&file, saved));
    if (file.version < 3) {
        lr_widen_ranges(&saved->summary.moments);
        saved->counts.offered = lr_min(saved->counts.rows + saved->counts.skipped, LR_MOST_ROWS);
    }
    return LINREG_OK;
}

static linreg_status load(lr_source source, const linreg_options *options, linreg_stream **stream) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(stream);
    *stream = NULL;
    LR_ARENA(arena);
    snapshot saved;
    linreg_stream *made;
    LR_TRY(get_snapshot(arena, source, &saved));
    LR_TRY(lr_stream_new(&saved.problem, options, &made));
    arena->run = &made->run;
    const linreg_status status = lr_running_merge(arena, &made->summary, &saved.summary);
    made->summary.from_file = saved.counts.rows > 0;
    made->counts = saved.counts;
    *stream = status == LINREG_OK ? made : NULL;
    linreg_stream_free(*stream ? NULL : made);
    return status;
}

static linreg_status save(const linreg_stream *stream, lr_destination to) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(stream);
    LR_ARENA(arena);
    arena->run = lr_stream_run(stream);
    snapshot taken = {stream->problem, .counts = stream->counts};
    LR_TRY(lr_strip_design(arena, &taken.problem.design));
    if (stream->counts.rows == 0) /* any origins are those of rows that a decay by 0 has removed */
        taken.problem.design.origins = NULL;
    LR_TRY(lr_stream_round(arena, stream, true, &taken.summary));
    return lr_save(LR_FILE_STREAM, write_snapshot, &taken, to);
}

linreg_status linreg_stream_save(const linreg_stream *stream, const char *path) {
    return save(stream, (lr_destination){.on_disk = true, .path = path});
}

linreg_status linreg_stream_to_bytes(const linreg_stream *stream, void *bytes, size_t length,
                                     size_t *needed) {
    return save(stream, (lr_destination){.bytes = bytes, .length = length, .needed = needed});
}

linreg_status linreg_stream_load(const char *path, const linreg_options *options,
                                 linreg_stream **stream) {
    return load((lr_source){.on_disk = true, .path = path}, options, stream);
}

linreg_status linreg_stream_from_bytes(const void *bytes, size_t length,
                                       const linreg_options *options, linreg_stream **stream) {
    return load((lr_source){.bytes = bytes, .length = length}, options, stream);
}
