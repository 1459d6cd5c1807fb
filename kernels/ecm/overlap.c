/* Can a core work on data in L1 while other data is on its way there? */
#include "simd.h"

enum { SUMS = 8 };

/* Sums x. For each vector of x it also makes `extra` loads from `near`, which
 * stays in L1; `volatile` stops the compiler from dropping them. Per element: 8 bytes
 * of x, 1 flop. n must be a multiple of 64, and `near` must hold 64 elements. */
double sum_with_extra_loads(const double *x, long n, const double *near, long extra)
{
    vec sums[SUMS] = {0};
    for (long i = 0; i < n; i += SUMS * LANES) {
        for (int s = 0; s < SUMS; s++)
            sums[s] += load(x + i + s * LANES);
        for (long e = 0; e < extra; e++)
            for (int s = 0; s < SUMS; s++)
                (void)*(const volatile unaligned_vec *)(near + s * LANES);
    }
    for (int s = 1; s < SUMS; s++)
        sums[0] += sums[s];
    return sum_lanes(sums[0]);
}
