/* Reads the command line, describes the machine and runs the sections. */
#include "choices.h"
#include "sections.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const peers[] = {"dsyrk",        "dgels",  "dgelsd", "GSL",
                                    "scikit-learn", "oneDAL", "fixest", "glmnet"};

enum {
    MOST_SECTIONS = 64,
    PEERS = sizeof peers / sizeof *peers,
    MOST_SHAPES = 16
};

static struct section {
    const char *name;
    void (*run)(void);
    const char *summary;
} sections[MOST_SECTIONS];
static size_t section_count;

void add_section(const char *name, void (*run)(void), const char *summary) {
    if (section_count == MOST_SECTIONS)
        abort();
    sections[section_count++] = (struct section){name, run, summary};
}

/* Sets, as bits. */
static uint64_t named_sections, named_peers, named_layouts;
static shape named_shapes[MOST_SHAPES + 1];
static size_t shape_count;

static bool allows(uint64_t named, size_t index) {
    return !named || (named >> index & 1U);
}

/* A peer's name is the first word of its contenders' names. */
bool wants_contender(const char *name) {
    const size_t length = strcspn(name, " ");
    for (size_t k = 0; k < PEERS; k++)
        if (strlen(peers[k]) == length && strncmp(peers[k], name, length) == 0)
            return allows(named_peers, k);
    return true;
}

bool wants_data(shape size, layout order) {
    bool named = shape_count == 0;
    for (size_t k = 0; k < shape_count; k++)
        named |= named_shapes[k].rows == size.rows && named_shapes[k].cols == size.cols;
    return named && allows(named_layouts, order);
}

const shape *chosen_shapes(const shape *usual) {
    return shape_count ? named_shapes : usual;
}

static bool read_shape(const char *word) {
    char *end;
    const size_t rows = strtoul(word, &end, 10),
                 cols = *end == 'x' ? strtoul(end + 1, &end, 10) : 0;
    if (*end || rows == 0 || cols == 0 || rows > INT32_MAX / 2 / cols || shape_count == MOST_SHAPES)
        return false;
    named_shapes[shape_count++] = (shape){rows, cols};
    return true;
}

static bool match(const char *word, const char *name, size_t index, uint64_t *named) {
    const bool same = strcmp(word, name) == 0;
    *named |= (uint64_t)same << index;
    return same;
}

static bool read_word(const char *word) {
    for (size_t k = 0; k < section_count; k++)
        if (match(word, sections[k].name, k, &named_sections))
            return true;
    for (size_t k = 0; k < PEERS; k++)
        if (match(word, peers[k], k, &named_peers))
            return true;
    return match(word, "alone", PEERS, &named_peers) ||
           match(word, "row", ROW_MAJOR, &named_layouts) ||
           match(word, "col", COL_MAJOR, &named_layouts) || read_shape(word);
}

static int refuse(const char *word) {
    fprintf(stderr, "can't use \"%s\"\n\n", word);
    fprintf(stderr, "usage: tests/bench/run [SECTION...] [ROWSxCOLS...] [row|col] [PEER...|alone]\n"
                    "example: tests/bench/run fit 500000x50 dsyrk\n\nsections:\n");
    for (size_t k = 0; k < section_count; k++)
        fprintf(stderr, "  %-11s %s\n", sections[k].name, sections[k].summary);
    fprintf(stderr, "peers:");
    for (size_t k = 0; k < PEERS; k++)
        fprintf(stderr, " %s", peers[k]);
    fprintf(stderr, "\n");
    return EXIT_FAILURE;
}

static void print_processor(void) {
    FILE *info = fopen("/proc/cpuinfo", "r");
    if (!info)
        return;
    for (char line[256]; fgets(line, sizeof line, info);)
        if (strncmp(line, "model name\t:", 12) == 0) {
            printf("- Processor:%s", line + 12);
            break;
        }
    fclose(info);
}

int main(int argc, char **argv) {
    for (int k = 1; k < argc; k++)
        if (!read_word(argv[k]))
            return refuse(argv[k]);

    print_processor();
    printf("- liblinreg %s, with its %s kernels\n", linreg_version(), linreg_kernels());
    printf("- %s, with its %s kernels on %d threads\n", openblas_get_config(),
           openblas_get_corename(), openblas_get_num_threads());
    printf("- Times are the best of interleaved repeats. Brackets give them over the first's.\n");
    for (size_t k = 0; k < section_count; k++)
        if (allows(named_sections, k))
            sections[k].run();
    return EXIT_SUCCESS;
}
