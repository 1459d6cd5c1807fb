/* The counterpart of read.c's tuned read: the same lines come in, and now they go back out too. */
#include "simd.h"

enum { STREAMS = 4, EACH = 2 };

/* Per element: 1 load, 1 store, 16 bytes, 1 flop. n must be a multiple of 64. */
void update(double *x, double s, long n)
{
    long length = n / STREAMS;
    for (long i = 0; i < length; i += EACH * LANES)
        for (int v = 0; v < STREAMS * EACH; v++) {
            double *place = x + v / EACH * length + i + v % EACH * LANES;
            store(place, s - load(place));
        }
}
