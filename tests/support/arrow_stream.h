/* An Arrow stream of one column of doubles, which counts what has not been released. */
#ifndef TESTS_ARROW_STREAM_H
#define TESTS_ARROW_STREAM_H

#include "arrow_arrays.h"

enum {
    MOST_BATCHES = 600
};

/* Batch k has k % 3 rows, and the cells count up from 0. */
typedef struct {
    struct ArrowArrayStream stream;
    size_t batches, given, rows;
    int error; /* given in place of the stream's end; or if there are no batches, of its schema */
    const char *text;
    int live;
    double cells[MOST_BATCHES];
    arrow columns[MOST_BATCHES], tables[MOST_BATCHES];
} producer;

static inline void release_schema(struct ArrowSchema *schema) {
    ((producer *)schema->private_data)->live--;
    schema->release = NULL;
}

static inline void release_batch(struct ArrowArray *array) {
    ((producer *)array->private_data)->live--;
    array->release = NULL;
}

static inline void release_stream(struct ArrowArrayStream *stream) {
    ((producer *)stream->private_data)->live--;
    stream->release = NULL;
}

static inline int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    producer *source = stream->private_data;
    *out = source->tables[0].schema;
    if (source->error && source->batches == 0)
        return source->error;
    out->release = release_schema;
    out->private_data = source;
    source->live++;
    return 0;
}

static inline int give_batch(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    producer *source = stream->private_data;
    *out = source->tables[source->given].array; /* which traps if it is released after an error */
    if (source->given == source->batches) {
        out->release = source->error ? out->release : NULL;
        return source->error;
    }
    out->release = release_batch;
    out->private_data = source;
    source->given++;
    source->live++;
    return 0;
}

static inline const char *give_error(struct ArrowArrayStream *stream) {
    return ((producer *)stream->private_data)->text;
}

static inline struct ArrowArrayStream *produce(producer *source, size_t batches, int error) {
    source->stream =
        (struct ArrowArrayStream){give_schema, give_batch, give_error, release_stream, source};
    source->batches = batches;
    source->given = source->rows = 0;
    source->error = error;
    source->live = 1;
    for (size_t k = 0; k <= batches; k++) {
        source->cells[k] = (double)k;
        MAKE_STRUCT(&source->tables[k],
                    make_array(&source->columns[k], "x", "g", source->cells + source->rows, k % 3));
        source->rows += k < batches ? k % 3 : 0;
    }
    return &source->stream;
}

#endif
