// How the library's sums read long arrays: in how many streams, and how far ahead (lesson 05).
#ifndef STREAMS_H
#define STREAMS_H

#include <stdint.h>

#include "simd.h"

// Inlining makes the number of streams a constant, and lets sums and dot products share their
// source, each without the other's branches.
#define SPECIALISED static inline __attribute__((always_inline))

// Six streams in all, as in read_tuned, keep more lines in flight on most cores. A Zen core with
// AVX-512 (only AMD has SSE4a) is at its limit with two: on Zen 5, more of them are slower.
#ifndef STREAMS_IN_ALL  // -DSTREAMS_IN_ALL=2, 4, 6 and so on picks another number
#if defined(__AVX512F__) && defined(__SSE4A__)
#define STREAMS_IN_ALL 2
#else
#define STREAMS_IN_ALL 6
#endif
#endif

enum {
    SUM_STREAMS = STREAMS_IN_ALL,
    DOT_STREAMS = STREAMS_IN_ALL / 2,  // in each of the two arrays
    // About a hundred lines are asked for ahead, however many streams share them.
    PREFETCH_BYTES = 104 / STREAMS_IN_ALL * 64,
    LINE_DOUBLES = 8,
    PAGE_DOUBLES = 512,
    STREAM_STEP = 4 * LINE_DOUBLES,  // a stream's length is a multiple of this
    LEAST_STREAMED_TERMS = 1 << 17,  // fewer may be in a near cache, where one stream does best
};

_Static_assert(DOT_STREAMS >= 1 && SUM_STREAMS <= 16, "STREAMS_IN_ALL must be from 2 to 16");

// The length of each of `streams` equal parts of n terms, or 0 if they are better read as one.
// The parts start evenly spread over a page, and so in different cache sets.
static inline long stream_length(long n, int streams) {
    if (streams == 1 || n < LEAST_STREAMED_TERMS) return 0;
    long stagger = PAGE_DOUBLES / streams / STREAM_STEP * STREAM_STEP;
    return (n / streams - stagger) / PAGE_DOUBLES * PAGE_DOUBLES + stagger;
}

// The address is formed as an integer because it may lie past the array; a prefetch never faults.
SPECIALISED void prefetch_stream(const double *now) {
    __builtin_prefetch((const void *)((uintptr_t)now + PREFETCH_BYTES));
}

#endif
