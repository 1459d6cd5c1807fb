// What lab.kahan_dot runs: dot_kahan_simd, with the reading tuned as well as the arithmetic.
// Lesson 06 does not time this, since its plain dot reads each array as one stream.
#include "dot.c"
#include "streams.h"

_Static_assert(STREAM_STEP % STEP == 0, "a stream must be whole steps");

// A sum, and what its roundings lost.
typedef struct {
    double total, correction;
} Compensated;

// Adds streams * length products, from `streams` places in turn. The length is whole steps.
SPECIALISED void add_compensated(Compensated *result, const double *x, const double *y,
                                 long length, int streams) {
    vec sum[CHAINS] = {0}, excess[CHAINS] = {0};
    for (long i = 0; i < length; i += STEP)
#pragma GCC unroll 8
        for (int s = 0; s < streams; s++)
#pragma GCC unroll 8
            for (int c = 0; c < CHAINS; c++) {
                long at = s * length + i + c * LANES;
                if (c * LANES % LINE_DOUBLES == 0) prefetch_stream(x + at), prefetch_stream(y + at);
                vec term = load(x + at) * load(y + at) - excess[c], next = sum[c] + term;
                excess[c] = (next - sum[c]) - term;
                sum[c] = next;
            }
    vec joined = {0}, lost = {0};
    for (int c = 0; c < CHAINS; c++) lost += two_sum_lanes(&joined, sum[c]) - excess[c];
    result->correction += sum_lanes(lost);
    for (int lane = 0; lane < LANES; lane++)
        result->correction += two_sum(&result->total, joined[lane]);
}

// It does not skip to the start of a cache line: the address would then change the rounding.
// Per element: 16 bytes read, 5 flops.
double dot_kahan_streams(const double *x, const double *y, long n) {
    Compensated result = {0, 0};
    long length = stream_length(n, DOT_STREAMS), i = DOT_STREAMS * length;
    if (length) add_compensated(&result, x, y, length, DOT_STREAMS);
    length = (n - i) / STEP * STEP;
    add_compensated(&result, x + i, y + i, length, 1);
    for (i += length; i < n; i++) result.correction += two_sum(&result.total, x[i] * y[i]);
    return result.total + result.correction;
}
