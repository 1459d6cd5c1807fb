/* Reading an array as fast as one core can: sums, so that every byte counts. */
#include "simd.h"

enum { SUMS = 8 }; /* independent vector sums keep the adders from being the limit */

static inline double total(const vec *sums)
{
    return sum_lanes(((sums[0] + sums[1]) + (sums[2] + sums[3])) +
                     ((sums[4] + sums[5]) + (sums[6] + sums[7])));
}

/* One stream, front to back. 1 load: 8 bytes and 1 flop per element. */
double read_plain(const double *x, long n)
{
    vec sums[SUMS] = {0};
    long i = 0;
    for (; i + SUMS * LANES <= n; i += SUMS * LANES)
        for (int s = 0; s < SUMS; s++)
            sums[s] += load(x + i + s * LANES);
    double sum = total(sums);
    for (; i < n; i++)
        sum += x[i];
    return sum;
}

/* Several streams at once, so that the hardware prefetcher keeps more lines in flight.
 * Each is an odd number of steps long, which starts them in different cache sets. */
double read_tuned(const double *x, long n)
{
    enum { STREAMS = 6, EACH = 2, STEP = EACH * LANES };
    long steps = n / (STREAMS * STEP);
    if (steps < 1024) /* short enough to be in a near cache, where one stream does best */
        return read_plain(x, n);
    long length = ((steps - 1) | 1) * STEP;
    vec sums[STREAMS * EACH] = {0};
    for (long i = 0; i < length; i += STEP)
        for (int s = 0; s < STREAMS * EACH; s++)
            sums[s] += load(x + s / EACH * length + i + s % EACH * LANES);
    for (int s = 1; s < STREAMS * EACH; s++)
        sums[0] += sums[s];
    return sum_lanes(sums[0]) + read_plain(x + STREAMS * length, n - STREAMS * length);
}
