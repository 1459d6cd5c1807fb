// The exact path for terms of any size. Integer products are added into bins chosen by their
// exponents, with no carries between bins and no branches. After Neal (2015), who bins sums.
#ifndef EXACT_BINS_H
#define EXACT_BINS_H

#include "exact_terms.h"

enum {
    BIN_SPACING_BITS = 8,  // a bin for every exponent would take 64 KiB and fall out of L1
    BINS = 4096 / BIN_SPACING_BITS,
    BINS_A_WORD = 64 / BIN_SPACING_BITS,
    MAX_BINNED_TERMS = 1 << (127 - 106 - (BIN_SPACING_BITS - 1)),  // more could overflow a bin
    BATCH_TERMS = 128,
};

// Term i is a[i] * b[i] last bits of the bin at address[i].
typedef struct {
    int64_t a[BATCH_TERMS], b[BATCH_TERMS];
    uint64_t address[BATCH_TERMS];
} Batch;

// scale_of in every lane, left where the exponent is: at bit 52.
static inline bits_vec scale_lanes(bits_vec bits) {
    bits_vec exponent = bits & INFINITY_BITS;
#if USES_AVX512
    __m512i at_least_one = _mm512_max_epu64((__m512i)exponent, _mm512_set1_epi64(HIDDEN_BIT));
    return (bits_vec)at_least_one - HIDDEN_BIT;
#else
    return exponent - ((exponent + INFINITY_BITS) >> 63 << 52);  // only 0 carries nothing
#endif
}

// Takes whole lines of terms apart with vector instructions. Returns 0 if any is infinite or NaN.
SPECIALISED int unpack(Batch *batch, __int128 *bins, Terms terms, long start, int count) {
    bits_vec overflows = {0};  // two more than the largest scale reaches the sign bit
    for (int i = 0; i < count; i += LANES) {
        if (i % LINE_DOUBLES == 0) prefetch_terms(terms, start + i);
        bits_vec x = (bits_vec)load(terms.x + start + i), y = (bits_vec)y_lanes(terms, start + i);
        bits_vec scale_a = scale_lanes(x), scale_b = scale_lanes(y);
        overflows |= (scale_a + 2 * HIDDEN_BIT) | (scale_b + 2 * HIDDEN_BIT);
        bits_vec bit = ((scale_a + scale_b) >> 52) + FLAG_BITS;
        bits_vec negative = (bits_vec)((signed_vec)(x ^ y) >> 63);
        bits_vec a = ((x & ~SIGN_BIT) - scale_a) << bit % BIN_SPACING_BITS;
        bits_vec b = (((y & ~SIGN_BIT) - scale_b) ^ negative) - negative;
        bits_vec address = (uintptr_t)bins + bit / BIN_SPACING_BITS * sizeof *bins;
        __builtin_memcpy(batch->a + i, &a, sizeof a);
        __builtin_memcpy(batch->b + i, &b, sizeof b);
        __builtin_memcpy(batch->address + i, &address, sizeof address);
    }
    uint64_t any = 0;
    for (int lane = 0; lane < LANES; lane++) any |= overflows[lane];
    return !(any & SIGN_BIT);
}

// Adds terms start to end - 1, at most MAX_BINNED_TERMS of them.
// Per product: 16 bytes read, no flops, one 64 x 64-bit multiplication, one 128-bit addition.
SPECIALISED void add_binned(uint64_t *words, Terms terms, long start, long end) {
    __int128 bins[BINS] = {0};
    _Alignas(VECTOR_BYTES) Batch batch;
    while (end - start >= LINE_DOUBLES) {
        int count = end - start < BATCH_TERMS ? (end - start) & -LINE_DOUBLES : BATCH_TERMS;
        if (unpack(&batch, bins, terms, start, count))
            for (long line = 0; line < count; line += LINE_DOUBLES)
#pragma GCC unroll 8
                for (int i = 0; i < LINE_DOUBLES; i++)
                    *(__int128 *)(uintptr_t)batch.address[line + i] +=
                        (__int128)batch.a[line + i] * batch.b[line + i];
        else
            add_plainly(words, terms, start, start + count);
        start += count;
    }
    add_plainly(words, terms, start, end);
    // The bins become an accumulator of their own, a word at a time, so that no carry runs far.
    uint64_t total[ACCUMULATOR_WORDS];
    __int128 carry = 0;
    for (int w = 0; w < ACCUMULATOR_WORDS; w++) {
        int first = w * BINS_A_WORD;
        __int128 any = 0, low = 0, high = 0;
        if (first < BINS)
            for (int place = 0; place < BINS_A_WORD; place++) any |= bins[first + place];
        if (any)
            for (int place = BINS_A_WORD - 1; place >= 0; place--) {
                low = low * (1 << BIN_SPACING_BITS) + (uint64_t)bins[first + place];
                high = high * (1 << BIN_SPACING_BITS) + (int64_t)(bins[first + place] >> 64);
            }
        carry += low;
        total[w] = (uint64_t)carry;
        carry = (carry >> 64) + high;
    }
    accumulator_merge(words, total);
}

#endif
