/* Three kinds of access, each with the prefetch hint that -DHINT names. */
#include "simd.h"

/* The second argument is 1 for a write. The third is 3 to keep the line, or 0 for one use. */
#define none(address) (void)(address)
#define T0(address) __builtin_prefetch(address, 0, 3)
#define NTA(address) __builtin_prefetch(address, 0, 0)
#define W(address) __builtin_prefetch(address, 1, 3)
#ifndef HINT
#define HINT none
#endif

enum { LINE = 8 }; /* doubles; n is a whole number of lines */

/* 1 load: 8 bytes and 1 flop per element. */
double read_only(const double *a, long n, long ahead)
{
    vec sums[LINE / LANES] = {0};
    for (long i = 0; i < n; i += LINE) {
        HINT(a + i + ahead);
        for (int k = 0; k < LINE / LANES; k++)
            sums[k] += load(a + i + k * LANES);
    }
    for (int k = 1; k < LINE / LANES; k++)
        sums[0] += sums[k];
    return sum_lanes(sums[0]);
}

/* 1 load and 1 store to the same place: 16 bytes and 1 flop per element. */
void read_write(double *a, long n, long ahead)
{
    for (long i = 0; i < n; i += LINE) {
        HINT(a + i + ahead);
        for (int k = 0; k < LINE; k += LANES)
            store(a + i + k, 3 - load(a + i + k));
    }
}

/* A copy, with the hint on the array that is only written. 1 load, 1 store: 16 bytes. */
void write_only(double *a, const double *b, long n, long ahead)
{
    for (long i = 0; i < n; i += LINE) {
        HINT(a + i + ahead);
        for (int k = 0; k < LINE; k += LANES)
            store(a + i + k, load(b + i + k));
    }
}
