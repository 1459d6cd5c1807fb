/* Every rung of McCalpin's ladder: one sum, whose shape is chosen with -D flags.
   Build it with -fno-tree-vectorize -fno-tree-slp-vectorize, so that only SIMD=1 makes vectors. */
#include "simd.h"

#ifndef SUMS
#define SUMS 1 /* partial sums; at most one for each addition in a turn of the loop is used */
#endif
#ifndef SIMD
#define SIMD 0 /* 1 adds whole vectors */
#endif
#ifndef STREAMS
#define STREAMS 1 /* runs that are read side by side */
#endif
#ifndef PREFETCH
#define PREFETCH 0 /* 1 issues a software prefetch for each line */
#endif

#if SIMD
typedef unaligned_vec number;
#define TOTAL(sum) sum_lanes(sum)
#else
typedef double number;
#define TOTAL(sum) (sum)
#endif

#define UNROLL _Pragma("GCC unroll 16") /* makes indices constant, so sums stay in registers */
enum { LINE = 8, PER_LINE = LINE * sizeof(double) / sizeof(number) };

/* Reads STREAMS neighbouring runs of `run` doubles (whole lines), a line from each in turn.
   1 load: 8 bytes and 1 flop per element. */
double ladder_sum(const double *x, long n, long run, long ahead)
{
    number sums[SUMS] = {0};
    const double *end = x + n;
    for (; end - x >= STREAMS * run; x += STREAMS * run)
        for (long i = 0; i < run; i += LINE) {
            /* Past the end of its run, a stream goes on in the next group of runs. */
            long reach = i + ahead < run ? ahead : ahead + (STREAMS - 1) * run;
            UNROLL for (int s = 0; s < STREAMS; s++) {
                const double *line = x + s * run + i;
                if (PREFETCH)
                    __builtin_prefetch(line + reach);
                UNROLL for (int k = 0; k < PER_LINE; k++)
                    sums[(s * PER_LINE + k) % SUMS] += ((const number *)line)[k];
            }
        }
    double sum = 0;
    UNROLL for (int k = 0; k < SUMS; k++)
        sum += TOTAL(sums[k]);
    while (x < end)
        sum += *x++;
    return sum;
}

/* Each call sums the next `count` elements, going round the array. A short sample then still
   reads the lines that have gone unused for longest. */
double sum_next(const double *x, long n, long *cursor, long count, long run, long ahead)
{
    long start = *cursor + count <= n ? *cursor : 0;
    *cursor = start + count;
    return ladder_sum(x + start, count, run, ahead);
}
