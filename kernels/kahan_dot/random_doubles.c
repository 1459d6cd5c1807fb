// Inputs for the dot products. How fast an exact sum runs depends on what it is given.
#include <math.h>

#include "random.h"

// Drawing is slow, so long arrays repeat after this many values: too many for a branch predictor.
enum { PERIOD = 524287 };

static void repeat_period(double *x, long n) {
    for (long i = PERIOD; i < n; i++) x[i] = x[i - PERIOD];
}

// Strictly between 0 and 1.
static double uniform(uint64_t *seed) { return (random_below(seed, 1L << 52) + 0.5) * 0x1p-52; }

// Normally distributed with mean 0 and variance 1, by Box and Muller's method. Not timed.
void fill_normal(double *x, long n, uint64_t seed) {
    for (long i = 0; i < n && i < PERIOD; i++) {
        double radius = sqrt(-2 * log(uniform(&seed)));
        x[i] = radius * cos(6.283185307179586 * uniform(&seed));
    }
    repeat_period(x, n);
}

// Either sign, any mantissa and any finite exponent, subnormals included. Not timed.
void fill_wide(double *x, long n, uint64_t seed) {
    for (long i = 0; i < n && i < PERIOD; i++) {
        uint64_t bits = (uint64_t)random_below(&seed, 2) << 63;
        bits |= (uint64_t)random_below(&seed, 2047) << 52;
        bits |= (uint64_t)random_below(&seed, 1L << 52);
        __builtin_memcpy(x + i, &bits, sizeof bits);
    }
    repeat_period(x, n);
}
