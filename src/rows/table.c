/* A table that owns every batch of an Arrow stream, by Arrow's C stream interface. */
#include "rows/arrow.h"

#include <errno.h>
#include <linreg/table.h>
#include <stdlib.h>

/* The interface lets a consumer move the producer's structs, so they are held by value. */
struct linreg_table {
    lr_arena arena; /* of the lists below */
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t count, capacity;
    linreg_matrix view;
};

/* The producer's text lasts only until its next call, and may be NULL. */
static linreg_status check_producer(struct ArrowArrayStream *stream, int code, const char *what,
                                    size_t batches) {
    if (code == 0)
        return LINREG_OK;
    const char *text = stream->get_last_error(stream);
    return LR_FAIL(code == ENOMEM ? LINREG_ERROR_MEMORY : LINREG_ERROR_IO,
                   "the Arrow stream failed to give %s, after %zu batches, with error %d%s%.700s",
                   what, batches, code, text ? ": " : "", text ? text : "");
}

static void release_nothing(struct ArrowArray *array) {
    array->release = NULL;
}

/* A stream of no batches still has its columns. One array of no rows serves as each of them. */
static linreg_status make_empty_batch(linreg_table *table) {
    const int64_t columns = table->schema.n_children;
    struct ArrowArray *column = lr_take(&table->arena, 1, sizeof *column);
    struct ArrowArray **children = (struct ArrowArray **)lr_take(
        &table->arena, columns > 0 ? (size_t)columns : 0, sizeof(struct ArrowArray *));
    LR_TRY(table->arena.status);
    *column = (struct ArrowArray){.dictionary = column, .release = release_nothing};
    for (int64_t j = 0; j < columns; j++)
        children[j] = column;
    table->batches[0] = *column;
    table->batches[0].n_children = columns;
    table->batches[0].children = children;
    table->count = 1;
    return LINREG_OK;
}

/* What a call that fails leaves in its result means nothing, and so is never released. */
static linreg_status take_batches(struct ArrowArrayStream *stream, linreg_table *table) {
    struct ArrowSchema schema = {0};
    LR_TRY(check_producer(stream, stream->get_schema(stream, &schema), "its schema", 0));
    table->schema = schema;
    if (!schema.release || !schema.format)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the Arrow stream gave no schema");
    for (;; table->count++) {
        struct ArrowArray *batches = lr_grow(&table->arena, table->batches, sizeof *batches,
                                             table->count + 1, &table->capacity);
        LR_TRY(table->arena.status);
        table->batches = batches;
        batches[table->count].release = NULL;
        LR_TRY(check_producer(stream, stream->get_next(stream, &batches[table->count]), "a batch",
                              table->count));
        if (!batches[table->count].release)
            return table->count > 0 ? LINREG_OK : make_empty_batch(table);
    }
}

static linreg_status read_table(struct ArrowArrayStream *stream, linreg_table **table) {
    LR_REQUIRE(table);
    if (!stream->get_schema || !stream->get_next || !stream->get_last_error)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the Arrow stream has a NULL for a callback");
    linreg_table *made = *table = lr_allocate(1, sizeof *made);
    if (!made)
        return LINREG_ERROR_MEMORY;
    *made = (linreg_table){0};
    lr_arena_init(&made->arena);
    LR_TRY(take_batches(stream, made));
    linreg_matrix *parts = lr_take(&made->arena, made->count, sizeof *parts);
    LR_TRY(made->arena.status);
    for (size_t k = 0; k < made->count; k++)
        parts[k] = linreg_arrow(&made->schema, &made->batches[k]);
    made->view = made->count > 1 ? linreg_stack(parts, made->count) : parts[0];
    return LINREG_OK;
}

linreg_status linreg_table_read(struct ArrowArrayStream *stream, linreg_table **table) {
    if (table)
        *table = NULL;
    LR_REQUIRE(stream);
    if (!stream->release)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the Arrow stream has been released");
    const linreg_status status = read_table(stream, table);
    if (status != LINREG_OK && table) {
        linreg_table_free(*table);
        *table = NULL;
    }
    stream->release(stream);
    return status;
}

linreg_matrix linreg_table_view(const linreg_table *table) {
    return table ? table->view : linreg_none();
}

void linreg_table_free(linreg_table *table) {
    if (!table)
        return;
    for (size_t k = 0; k < table->count; k++)
        table->batches[k].release(&table->batches[k]);
    if (table->schema.release)
        table->schema.release(&table->schema);
    lr_arena_free(&table->arena);
    free(table);
}
