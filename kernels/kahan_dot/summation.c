// Sums that show the adder's pipeline. Build with -DCHAINS=n, and without automatic vectorisation.
#include "simd.h"

#ifndef CHAINS
#define CHAINS 4
#endif

// CHAINS partial sums, each waiting only for itself. They go on from where the last
// call stopped, so that calls cannot overlap. n is a multiple of CHAINS.
// Per element: 8 bytes read, 1 flop.
void sum_scalar(double *restrict sums, const double *x, long n) {
    for (long i = 0; i < n; i += CHAINS)
        for (int c = 0; c < CHAINS; c++) sums[c] += x[i + c];
}

// The same with vectors: every chain is now LANES partial sums side by side.
// n is a multiple of CHAINS * LANES. Per element: 8 bytes read, 1 flop.
void sum_vector(double *sums, const double *x, long n) {
    vec sum[CHAINS];
    for (int c = 0; c < CHAINS; c++) sum[c] = load(sums + c * LANES);
    for (long i = 0; i < n; i += CHAINS * LANES)
        for (int c = 0; c < CHAINS; c++) sum[c] += load(x + i + c * LANES);
    for (int c = 0; c < CHAINS; c++) store(sums + c * LANES, sum[c]);
}

long vector_lanes(void) { return LANES; }

// A benchmark's usual repeat loop: every pass starts from zero.
// Per element: 8 bytes read, 1 flop.
double passes_restarted(const double *x, long n, long passes) {
    double total = 0;
    for (long pass = 0; pass < passes; pass++) {
        double sum = 0;
        for (long i = 0; i < n; i++) sum += x[i];
        total += sum;
        __asm__ volatile("" ::: "memory");  // or the compiler would make only one pass
    }
    return total;
}

// One chain through all the passes. Per element: 8 bytes read, 1 flop.
double passes_unbroken(const double *x, long n, long passes) {
    double sum = 0;
    for (long pass = 0; pass < passes; pass++)
        for (long i = 0; i < n; i++) sum += x[i];
    return sum;
}
