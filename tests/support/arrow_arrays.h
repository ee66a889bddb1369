/* Making Arrow arrays by hand. They borrow their buffers, and must not be moved. */
#ifndef TESTS_ARROW_ARRAYS_H
#define TESTS_ARROW_ARRAYS_H

#include "rows/arrow.h"

enum {
    MOST_CHILDREN = 12,
    MOST_STRINGS = 16
};

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[4];
    struct ArrowSchema *schemas[MOST_CHILDREN];
    struct ArrowArray *arrays[MOST_CHILDREN];
    /* For strings: */
    unsigned char valid[MOST_STRINGS / 8];
    int32_t offsets[MOST_STRINGS + 1], views[MOST_STRINGS][4];
    int64_t large_offsets[MOST_STRINGS + 1];
    char bytes[512];
} arrow;

static inline void never_release_schema(struct ArrowSchema *schema) {
    (void)schema;
    __builtin_trap();
}

static inline void never_release_array(struct ArrowArray *array) {
    (void)array;
    __builtin_trap();
}

static inline arrow *make_array(arrow *made, const char *name, const char *format,
                                const void *cells, size_t rows) {
    *made = (arrow){.schema = {.format = format, .name = name, .release = never_release_schema},
                    .array = {.length = (int64_t)rows,
                              .n_buffers = 2,
                              .buffers = made->buffers,
                              .release = never_release_array},
                    .buffers = {NULL, cells}};
    return made;
}

static inline arrow *with_nulls(arrow *made, const unsigned char *valid) {
    made->buffers[0] = valid;
    made->array.null_count = -1;
    return made;
}

static inline arrow *with_dictionary(arrow *codes, arrow *entries) {
    codes->schema.dictionary = &entries->schema;
    codes->array.dictionary = &entries->array;
    return codes;
}

/* The format is "u", "U" or "vu". A NULL is a null. */
static inline arrow *make_strings(arrow *made, const char *name, const char *format,
                                  const char *const *texts, size_t rows) {
    const void *cells = *format == 'u'   ? (const void *)made->offsets
                        : *format == 'U' ? (const void *)made->large_offsets
                                         : (const void *)made->views;
    with_nulls(make_array(made, name, format, cells, rows), made->valid);
    for (size_t i = 0; i < rows; i++) {
        const char *text = texts[i] ? texts[i] : "";
        const size_t length = strlen(text);
        made->valid[i / 8] |= (unsigned char)((texts[i] != NULL) << i % 8);
        memcpy(made->bytes + made->offsets[i], text, length);
        made->large_offsets[i + 1] = made->offsets[i + 1] = made->offsets[i] + (int32_t)length;
        made->views[i][0] = texts[i] ? (int32_t)length : 1000; /* junk may lie under a null */
        made->views[i][3] = made->offsets[i];
        memcpy(&made->views[i][1], text, length <= 12 ? length : 4);
    }
    made->buffers[2] = made->bytes;
    made->buffers[3] = &made->large_offsets[rows];
    made->array.n_buffers = *format == 'v' ? 4 : 3;
    return made;
}

#define MAKE_STRUCT(made, ...)                                                                     \
    make_struct(made, (arrow *[]){__VA_ARGS__}, sizeof((arrow *[]){__VA_ARGS__}) / sizeof(void *))

static inline linreg_matrix view_of(const arrow *made) {
    return linreg_arrow(&made->schema, &made->array);
}

static inline linreg_matrix make_struct(arrow *made, arrow *const *children, size_t count) {
    make_array(made, "", "+s", NULL, (size_t)children[0]->array.length);
    made->array.n_buffers = 1;
    made->schema.n_children = made->array.n_children = (int64_t)count;
    made->schema.children = made->schemas;
    made->array.children = made->arrays;
    for (size_t j = 0; j < count; j++) {
        made->schemas[j] = &children[j]->schema;
        made->arrays[j] = &children[j]->array;
    }
    return view_of(made);
}

#endif
