/* The sections on dense least squares. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

static const shape main_shapes[] = {{10000000, 1}, {2000000, 10}, {500000, 50},
                                    {200000, 200}, {60000, 784},  {0, 0}};

static void race_shapes(table *results, const shape *usual) {
    for (const shape *size = chosen_shapes(usual); size->rows; size++)
        race_layouts(results, "", *size, ORDINARY);
    finish(results);
}

SECTION(fit, "the default fit against every peer") {
    table results = {.title = "The default fit",
                     .contenders = {&ours, &bare_dsyrk, &bare_dgels, &bare_dgelsd, &gsl_tsqr,
                                    &scikit_learn, &onedal},
                     .limit = machine_limit,
                     .memory = true,
                     .judge = correct_digits};
    race_shapes(&results, main_shapes);
}

SECTION(widths, "the same against dsyrk, from 1 to 512 columns") {
    static const shape shapes[] = {{10000000, 1}, {8000000, 2},  {6000000, 3},  {4000000, 5},
                                   {2500000, 8},  {1500000, 13}, {1000000, 20}, {600000, 32},
                                   {320000, 64},  {240000, 96},  {200000, 128}, {120000, 256},
                                   {60000, 512},  {0, 0}};
    table results = {.title = "Widths", .contenders = {&ours, &bare_dsyrk}};
    race_shapes(&results, shapes);
}

SECTION(small, "fits that take microseconds") {
    static const shape shapes[] = {{7, 1}, {100, 3}, {1599, 11}, {0, 0}};
    table results = {.title = "Small fits", .contenders = {&ours, &bare_dgels}};
    race_shapes(&results, shapes);
}

SECTION(hard, "ill-conditioned, dependent, blank and wide data") {
    const shape tall = {500000, 50};
    table results = {.title = "Hard data",
                     .contenders = {&ours, &bare_dgels, &bare_dgelsd},
                     .judge = correct_digits};
    race_layouts(&results, "ill-conditioned", tall, ILL_CONDITIONED);
    race_layouts(&results, "dummy trap", tall, DUMMY_TRAP);
    race_layouts(&results, "wide", (shape){500, 5000}, ORDINARY);
    finish(&results);

    table blanks = {.title = "Blank columns", .contenders = {&ours}};
    race_layouts(&blanks, "none blank", tall, ORDINARY);
    race_layouts(&blanks, "every tenth blank", tall, BLANK_COLUMNS);
}

SECTION(weighted, "the cost of weights") {
    static const shape shapes[] = {{10000000, 1}, {2000000, 10}, {200000, 200}, {0, 0}};
    table results = {.title = "Weights", .contenders = {&ours, &ours_weighted}};
    race_shapes(&results, shapes);
}

SECTION(scaling, "more rows, and more threads") {
    static const shape shapes[] = {{1000000, 10}, {10000000, 10}, {500000, 50},
                                   {200000, 200}, {60000, 784},   {0, 0}};
    table results = {.title = "Scaling", .contenders = {&ours, &ours_one_thread}, .memory = true};
    race_shapes(&results, shapes);
}

/* The same rows come round again and again, so that making them isn't what is timed. */
SECTION(stream, "100,000,000 rows against GSL") {
    table results = {.title = "A stream",
                     .contenders = {&ours_streamed, &gsl_tsqr},
                     .memory = true,
                     .judge = correct_digits};
    problem data = dense_problem((shape){1000000, 10}, ROW_MAJOR, ORDINARY);
    data.passes = 100;
    race(&results, "in chunks of 10000", data);
    finish(&results);
}
