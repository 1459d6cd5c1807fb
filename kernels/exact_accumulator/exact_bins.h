// The exact path for terms of any size. Integer products are added into bins chosen by their
// exponents, with no carries between bins and no branches. After Neal (2015), who bins sums.
#ifndef EXACT_BINS_H
#define EXACT_BINS_H

#include "exact_terms.h"

enum {
    BIN_SPACING_BITS = 8,  // a bin for every exponent would take 64 KiB and fall out of L1
    BINS = 4096 / BIN_SPACING_BITS,
    MAX_BINNED_TERMS = 1 << (127 - 106 - (BIN_SPACING_BITS - 1)),  // more could overflow a bin
    BATCH_TERMS = 32,
};

// Term i is a[i] * b[i] last bits of the bin bin[i].
typedef struct {
    int64_t a[BATCH_TERMS], b[BATCH_TERMS], bin[BATCH_TERMS];
} Batch;

// scale_of in every lane. A true comparison is -1.
static inline bits_vec scale_lanes(bits_vec magnitude) {
    bits_vec exponent = magnitude >> 52;
    return exponent + (bits_vec)((signed_vec)exponent > 0);
}

// Takes BATCH_TERMS terms apart with vector instructions. Returns 0 if any is infinite or NaN.
SPECIALISED int unpack(Batch *batch, Terms terms, long start) {
    bits_vec overflows = {0};  // one more than the largest exponent reaches the sign bit
    for (int i = 0; i < BATCH_TERMS; i += LANES) {
        if (i % LINE_DOUBLES == 0) prefetch_terms(terms, start + i);
        bits_vec x = (bits_vec)load(terms.x + start + i), y = (bits_vec)y_lanes(terms, start + i);
        bits_vec a = x & ~SIGN_BIT, b = y & ~SIGN_BIT;
        overflows |= (a + HIDDEN_BIT) | (b + HIDDEN_BIT);
        bits_vec scale_a = scale_lanes(a), scale_b = scale_lanes(b), scale = scale_a + scale_b;
        bits_vec negative = (bits_vec)((signed_vec)(x ^ y) < 0), bin = scale / BIN_SPACING_BITS;
        a = (a - (scale_a << 52)) << scale % BIN_SPACING_BITS;
        b = ((b - (scale_b << 52)) ^ negative) - negative;
        __builtin_memcpy(batch->a + i, &a, sizeof a);
        __builtin_memcpy(batch->b + i, &b, sizeof b);
        __builtin_memcpy(batch->bin + i, &bin, sizeof bin);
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
    for (; start + BATCH_TERMS <= end; start += BATCH_TERMS) {
        if (!unpack(&batch, terms, start)) {
            add_plainly(words, terms, start, start + BATCH_TERMS);
            continue;
        }
#pragma GCC unroll 8
        for (int i = 0; i < BATCH_TERMS; i++)
            bins[batch.bin[i]] += (__int128)batch.a[i] * batch.b[i];
    }
    add_plainly(words, terms, start, end);
    // Largest first: the sign then seldom changes, and so carries stay short.
    for (int bin = BINS - 1; bin >= 0; bin--)
        if (bins[bin]) add_at_bit(words, bins[bin], FLAG_BITS + bin * BIN_SPACING_BITS);
}

#endif
