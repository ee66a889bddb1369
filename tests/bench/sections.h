/* The benchmark's sections. Each prints its own tables. */
#ifndef BENCH_SECTIONS_H
#define BENCH_SECTIONS_H

/* fits.c */
void bench_fit(void);
void bench_widths(void);
void bench_small(void);
void bench_hard(void);
void bench_weighted(void);
void bench_scaling(void);
void bench_stream(void);

void bench_predict(void);
void bench_validation(void);

/* penalties.c */
void bench_penalties(void);
void bench_sparse(void);

#endif
