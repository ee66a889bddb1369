/* Fits more rows than memory holds, with a progress bar and a checkpoint, and saves the model.

       stream [MODEL [ROWS]]

   The rows are made-up taxi trips. Stop the program at any time: run again, it goes on from
   MODEL.checkpoint. predict.c uses the model that it saves. */
#include "helpers/check.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    COLUMNS = 3,
    CHUNK_ROWS = 10000,
    CHUNKS_A_CHECKPOINT = 50,
    BAR_WIDTH = 40
};

/* A number in [0, 1) that depends on the key alone, so that any row can be made again. */
static double hashed(uint64_t key) {
    for (int round = 0; round < 3; round++)
        key = (key ^ (key >> 31)) * 0x9e3779b97f4a7c15U + 1;
    return (double)(key >> 11) * 0x1p-53;
}

/* Stands in for reading a large file from row `first`. */
static void read_trips(uint64_t first, size_t count, double x[][COLUMNS], double *fares) {
    static const double surcharges[] = {0, 1.5, 8};
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = 4 * (first + i);
        const size_t zone = (size_t)(3 * hashed(key));
        const double km = 20 * hashed(key + 1), minutes = 2 * km + 15 * hashed(key + 2);
        x[i][0] = km;
        x[i][1] = minutes;
        x[i][2] = (double)zone;
        fares[i] = 3 + 1.6 * km + 0.4 * minutes + surcharges[zone] + 4 * (hashed(key + 3) - 0.5);
    }
}

static linreg_stream *resume_or_start(const char *checkpoint) {
    linreg_stream *stream;
    if (access(checkpoint, F_OK) == 0) {
        CHECK(linreg_stream_load(checkpoint, NULL, &stream));
        printf("Resuming after %" PRIu64 " rows.\n", linreg_stream_offered(stream));
        return stream;
    }
    static const char *const zones[] = {"centre", "suburb", "airport"};
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_numeric(options, "km", 0));
    CHECK(linreg_options_add_numeric(options, "minutes", 0));
    CHECK(linreg_options_add_category(options, "zone", zones, 3));
    CHECK(linreg_stream_new(COLUMNS, 1, options, &stream));
    linreg_options_free(options);
    return stream;
}

static void draw_bar(uint64_t done, uint64_t rows) {
    const double fraction = (double)done / (double)rows;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(fraction * BAR_WIDTH) ? '#' : '-';
    fprintf(stderr, "\r[%s] %3.0f%%%s", bar, 100 * fraction, done == rows ? "\n" : "");
}

/* The stream counts every row that it was offered, fitted or not, so that is the place in the
 * input. */
static void add_rows(linreg_stream *stream, uint64_t rows, const char *checkpoint) {
    static double x[CHUNK_ROWS][COLUMNS], fares[CHUNK_ROWS];
    for (uint64_t done = linreg_stream_offered(stream), chunks = 1; done < rows; chunks++) {
        const size_t count = rows - done < CHUNK_ROWS ? rows - done : CHUNK_ROWS;
        read_trips(done, count, x, fares);
        CHECK(linreg_stream_add(stream, linreg_row_major(&x[0][0], count, COLUMNS),
                                linreg_vector(fares, count), linreg_none()));
        done += count;
        if (chunks % CHUNKS_A_CHECKPOINT == 0 || done == rows) {
            CHECK(linreg_stream_save(stream, checkpoint));
            draw_bar(done, rows);
        }
    }
}

static void save_model(const linreg_stream *stream, const char *path) {
    linreg_model *model;
    char summary[4096];
    CHECK(linreg_stream_fit(stream, &model));
    CHECK(linreg_model_summary(model, 0, summary, sizeof summary, NULL));
    CHECK(linreg_model_save(model, path));
    printf("%s\nSaved the model of %" PRIu64 " rows as %s\n", summary, linreg_stream_rows(stream),
           path);
    linreg_model_free(model);
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "fares.linreg";
    char *end = NULL, checkpoint[4096];
    const long long rows = argc > 2 ? strtoll(argv[2], &end, 10) : 20000000;
    const int length = snprintf(checkpoint, sizeof checkpoint, "%s.checkpoint", path);
    if (argc > 3 || path[0] == '-' || rows < 1 || (end && *end) ||
        length >= (int)sizeof checkpoint) {
        fprintf(stderr, "Usage: stream [MODEL [ROWS]]\n");
        return EXIT_FAILURE;
    }
    linreg_stream *stream = resume_or_start(checkpoint);
    add_rows(stream, (uint64_t)rows, checkpoint);
    save_model(stream, path);
    linreg_stream_free(stream);
    return EXIT_SUCCESS;
}
