/* The benchmark's sections. Each prints its own tables. */
#ifndef BENCH_SECTIONS_H
#define BENCH_SECTIONS_H

void add_section(const char *name, void (*run)(void), const char *summary);

/* `SECTION(name, "summary") { ... }` defines one, and adds it before main() starts. */
#define SECTION(name, summary)                                                                     \
    static void bench_##name(void);                                                                \
    __attribute__((constructor)) static void add_##name##_section(void) {                          \
        add_section(#name, bench_##name, summary);                                                 \
    }                                                                                              \
    static void bench_##name(void)

#endif
