/* Fits rows that are spread over many machines.

       mpiexec -n RANKS mpi_fit COLUMNS SHARD...

   A shard is a text file with a row on each line: COLUMNS values of x and then y, parted by white
   space. The ranks take the shards in turn, and each reads only its own into a stream. A reduction
   merges the streams, rank 0 fits, and a broadcast gives every rank the model. No row travels. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <linreg.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A rank that simply exited would leave the others waiting for it. */
static void require(bool condition, const char *message) {
    if (condition)
        return;
    fprintf(stderr, "mpi_fit: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static void check(linreg_status status) {
    require(status == LINREG_OK, linreg_last_error());
}

static void *allocate(size_t size) {
    require(size <= INT_MAX, "there are too many columns for one MPI message");
    void *memory = malloc(size);
    require(memory != NULL, "there is not enough memory");
    return memory;
}

static const char *skip_space(const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Returns what is wrong with the line, or NULL. `row` is room for x and y. */
static const char *add_line(linreg_stream *stream, const char *line, size_t columns, double *row) {
    if (!*skip_space(line))
        return NULL;
    for (size_t j = 0; j <= columns; j++) {
        char *end;
        row[j] = strtod(line, &end);
        if (end == line || (*end && !isspace((unsigned char)*end)))
            return "a number is missing or malformed";
        line = end;
    }
    if (*skip_space(line))
        return "there are too many values";
    const linreg_status status = linreg_stream_add(stream, linreg_row_major(row, 1, columns),
                                                   linreg_vector(row + columns, 1), linreg_none());
    return status == LINREG_OK ? NULL : linreg_last_error();
}

static bool add_shard(linreg_stream *stream, const char *path, size_t columns, int rank) {
    FILE *file = fopen(path, "r");
    if (!file) {
        fprintf(stderr, "rank %d: %s: %s\n", rank, path, strerror(errno));
        return false;
    }
    double *row = allocate((columns + 1) * sizeof *row);
    const char *problem = NULL;
    char *line = NULL;
    size_t room = 0, number = 0;
    for (; !problem && getline(&line, &room, file) >= 0; number++)
        problem = add_line(stream, line, columns, row);
    if (!problem && !feof(file))
        problem = strerror(errno);
    if (problem)
        fprintf(stderr, "rank %d: %s, line %zu: %s\n", rank, path, number, problem);
    free(line);
    free(row);
    fclose(file);
    return !problem;
}

/* The reduction's operation. One element of its type is one stream's bytes. */
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static void merge_streams(void *from_bytes, void *into_bytes, int *count, MPI_Datatype *type) {
    int type_size;
    MPI_Type_size(*type, &type_size);
    const size_t size = (size_t)type_size;
    for (size_t at = 0; at < (size_t)*count * size; at += size) {
        linreg_stream *from, *into;
        check(linreg_stream_from_bytes((char *)from_bytes + at, size, NULL, &from));
        check(linreg_stream_from_bytes((char *)into_bytes + at, size, NULL, &into));
        check(linreg_stream_merge(into, from));
        check(linreg_stream_to_bytes(into, (char *)into_bytes + at, size, NULL));
        linreg_stream_free(from);
        linreg_stream_free(into);
    }
}

/* Gives rank 0 the stream of everyone's rows, and the others NULL. Streams of one design all have
   the same number of bytes, which is what lets them be an MPI type. */
static linreg_stream *reduce(const linreg_stream *own, int rank) {
    size_t size;
    check(linreg_stream_to_bytes(own, NULL, 0, &size));
    void *sent = allocate(size), *merged = allocate(size);
    check(linreg_stream_to_bytes(own, sent, size, NULL));

    MPI_Datatype type;
    MPI_Op merge;
    MPI_Type_contiguous((int)size, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(merge_streams, /* commutes */ 1, &merge);
    MPI_Reduce(sent, merged, 1, type, merge, 0, MPI_COMM_WORLD);
    MPI_Op_free(&merge);
    MPI_Type_free(&type);

    linreg_stream *all = NULL;
    if (rank == 0) {
        check(linreg_stream_from_bytes(merged, size, NULL, &all));
        printf("Merged %llu rows, in streams of %zu bytes.\n",
               (unsigned long long)linreg_stream_rows(all), size);
    }
    free(sent);
    free(merged);
    return all;
}

/* Gives every rank the model that rank 0 has, if it has one. */
static void broadcast(linreg_model **model, int rank) {
    size_t needed = 0;
    if (*model)
        check(linreg_model_to_bytes(*model, NULL, 0, &needed));
    uint64_t size = needed;
    MPI_Bcast(&size, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    if (size == 0)
        return;
    void *bytes = allocate(size);
    if (rank == 0)
        check(linreg_model_to_bytes(*model, bytes, size, NULL));
    MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank != 0)
        check(linreg_model_from_bytes(bytes, size, model));
    free(bytes);
}

static void print_model(const linreg_model *model) {
    double sigma;
    check(linreg_model_stat(model, 0, LINREG_STAT_SIGMA, &sigma));
    printf("%-12s %.12g\n", linreg_model_term_name(model, 0), linreg_model_intercept(model, 0));
    for (size_t j = 0; j < linreg_model_features(model); j++)
        printf("%-12s %.12g\n", linreg_model_term_name(model, 1 + j),
               linreg_model_coefficients(model, 0)[j]);
    printf("%-12s %.12g\n", "sigma", sigma);
}

static bool fit_together(const linreg_stream *own, int rank, int ranks) {
    linreg_stream *all = reduce(own, rank);
    linreg_model *model = NULL;
    if (rank == 0 && linreg_stream_fit(all, &model) != LINREG_OK)
        fprintf(stderr, "mpi_fit: %s\n", linreg_last_error());
    fflush(stdout);
    broadcast(&model, rank);
    const bool fitted = model != NULL;
    if (fitted && rank == ranks - 1) /* any rank could */
        print_model(model);
    linreg_model_free(model);
    linreg_stream_free(all);
    return fitted;
}

static bool run(size_t columns, char **shards, int count, int rank, int ranks) {
    linreg_stream *own;
    check(linreg_stream_new(columns, 1, NULL, &own));
    bool good = true, all_good;
    for (int shard = rank; good && shard < count; shard += ranks)
        good = add_shard(own, shards[shard], columns, rank);
    /* The ranks stop together, since MPI_Abort() can lose a message that is on its way out. */
    MPI_Allreduce(&good, &all_good, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    if (all_good)
        all_good = fit_together(own, rank, ranks);
    linreg_stream_free(own);
    return all_good;
}

/* A launcher can give each rank its own arguments, and all must then take the same path. */
static bool is_same_everywhere(long value) {
    long least, most;
    MPI_Allreduce(&value, &least, 1, MPI_LONG, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(&value, &most, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    return least == most;
}

int main(int argc, char **argv) {
    /* The library and OpenBLAS start threads, which never call MPI. */
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char *end = NULL;
    const long columns = argc > 2 ? strtol(argv[1], &end, 10) : 0;
    const bool valid = columns > 0 && !*end;
    bool good = is_same_everywhere(valid ? columns : 0) && valid;
    if (good)
        good = run((size_t)columns, argv + 2, argc - 2, rank, ranks);
    else if (rank == 0)
        fprintf(stderr, "Usage: mpiexec -n RANKS mpi_fit COLUMNS SHARD...\n"
                        "Every rank must be given the same COLUMNS.\n");
    MPI_Finalize();
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
