// The folds of exact_folds.h, checked by the CPU at no cost. Any rounding sets its "inexact" flag,
// except in an AVX-512 instruction that asks to be quiet. Only the operations that are meant to
// round are quiet here, so a flag that is still clear after a block proves that no bit was lost.
#ifndef EXACT_FLAGGED_H
#define EXACT_FLAGGED_H

#include "exact_folds.h"

#if USES_AVX512
#define QUIETLY (_MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)

enum {
    STANDARD_MODE = _MM_MASK_MASK,  // no traps, no flags, and subnormals honoured
    FOLD_SETS = 2,                  // so that no addition waits for the one before it
    // A fold that leaves its binade is caught, so neither of these need allow for the worst case.
    FLAGGED_BLOCK_TERMS = 4 * BLOCK_TERMS,
    FLAGGED_MARGIN_BITS = 2,
};

// A block's sum, in last bits of the low fold of the products and in those of the errors.
typedef struct {
    __int128 products, errors;
} BlockSum;

// a - b on a multiplier. Zen has two of them, which would idle while its two adders queue.
static inline vec minus_by_fma(vec a, vec b, vec one) { return _mm512_fnmadd_pd(b, one, a); }

// The two calls of `deposit` in add_folded, with half of the work on each kind of unit. Nothing
// need be opaque: if -ffast-math rearranges the exact operations, the flag still tells on them.
SPECIALISED void deposit_quietly(Folds *products, Folds *errors, Terms terms, vec x, vec y,
                                 vec one) {
    vec product = terms.are_products ? (vec)_mm512_mul_round_pd(x, y, QUIETLY) : x;
    vec high = _mm512_add_round_pd(products->high, product, QUIETLY);
    products->low += minus_by_fma(product, high - products->high, one);
    products->high = high;
    if (!terms.are_products) return;
    vec error = _mm512_fmsub_pd(x, y, product);
    high = _mm512_add_round_pd(errors->high, error, QUIETLY);
    errors->low += minus_by_fma(error, minus_by_fma(high, errors->high, one), one);
    errors->high = high;
}

// Up to `count` doubles, and zeros after them. It touches no memory beyond them.
static inline vec load_first(const double *from, long count) {
    return _mm512_maskz_loadu_pd(count < LANES ? (1 << count) - 1 : 0xff, from);
}

// count_above_bias for two folds. `changed` gains the bits in which either differs from the bias.
static inline int64_t count_both(vec first, vec second, int exponent, bits_vec *changed) {
    // The flag must not be read before these sums are done.
    __asm__ volatile("" : "+v"(first), "+v"(second) : : "memory");
    uint64_t bias = bias_bits(exponent);
    *changed |= ((bits_vec)first ^ bias) | ((bits_vec)second ^ bias);
    bits_vec mantissas = (bits_vec)first % HIDDEN_BIT + (bits_vec)second % HIDDEN_BIT;
    return _mm512_reduce_add_epi64((__m512i)mantissas) - 2 * LANES * (int64_t)(bias % HIDDEN_BIT);
}

static inline __int128 count_sets(const Folds sets[FOLD_SETS], int top, bits_vec *changed) {
    __int128 high = count_both(sets[0].high, sets[1].high, top - FOLD_BITS, changed);
    int64_t low = count_both(sets[0].low, sets[1].low, top - 2 * FOLD_BITS, changed);
    return high * ((int64_t)1 << FOLD_BITS) + low;
}

// Sums terms start to end - 1 of each stream, and returns whether that sum is exact.
// Per product: 16 bytes read, 10 operations.
SPECIALISED int sum_flagged(BlockSum *sum, Terms terms, long start, long end, int top) {
    Folds products[FOLD_SETS] = {empty_folds(top), empty_folds(top)};
    Folds errors[FOLD_SETS] = {empty_folds(top - ERROR_SHIFT), empty_folds(top - ERROR_SHIFT)};
    vec one = opaque(splat(1));
    unsigned callers_mode = _mm_getcsr();
    _mm_setcsr(STANDARD_MODE);
    __asm__ volatile("" : : : "memory");  // no term may be read before the flag is cleared
    long i = start;
    for (long stop = end - (end - start) % STREAM_STEP; i < stop; i += STREAM_STEP)
#pragma GCC unroll 32
        for (int offset = 0; offset < terms.streams * STREAM_STEP; offset += LANES) {
            int set = offset / LANES % FOLD_SETS;
            long at = offset / STREAM_STEP * terms.stream_length + i + offset % STREAM_STEP;
            prefetch_terms(terms, at);
            vec x = load(terms.x + at), y = y_lanes(terms, at);
            deposit_quietly(&products[set], &errors[set], terms, x, y, one);
        }
    for (; i < end; i += LANES)
        for (long s = 0, at = i; s < terms.streams; s++, at += terms.stream_length) {
            vec y = terms.are_products ? load_first(terms.y + at, end - i) : one;
            deposit_quietly(products, errors, terms, load_first(terms.x + at, end - i), y, one);
        }
    bits_vec changed = {0};
    sum->products = count_sets(products, top, &changed);
    sum->errors = terms.are_products ? count_sets(errors, top - ERROR_SHIFT, &changed) : 0;
    int is_inexact = _mm_getcsr() & _MM_EXCEPT_INEXACT;
    _mm_setcsr(callers_mode);
    // A fold with a new sign or exponent no longer counts last bits. Infinities and NaNs end here.
    __m512i sign_and_exponent = _mm512_set1_epi64((int64_t)(SIGN_BIT | INFINITY_BITS));
    return !is_inexact && !_mm512_test_epi64_mask((__m512i)changed, sign_and_exponent);
}

// As add_folded, but for any number of terms, and for any of them that lose no bit.
SPECIALISED int add_flagged(uint64_t *words, Terms terms, long start, long end, int top) {
    BlockSum sum;
    if (!sum_flagged(&sum, terms, start, end, top)) return 0;
    int last_bit = BIT_OF_ONE + top - 2 * FOLD_BITS;
    add_at_bit(words, sum.products, last_bit);
    add_at_bit(words, sum.errors, last_bit - ERROR_SHIFT);
    return 1;
}

// As guess_top, from one vector of terms where that holds enough of them.
SPECIALISED int guess_flagged_top(Terms terms, long start, long end) {
    vec x = load_first(terms.x + start, end - start);
    vec y = terms.are_products ? load_first(terms.y + start, end - start) : splat(1);
    __m512i exponents = (__m512i)((bits_vec)_mm512_mul_round_pd(x, y, QUIETLY) << 1 >> 53);
    int top = (int)_mm512_reduce_max_epi64(exponents) - 1023 + 1 + FLAGGED_MARGIN_BITS;
    __mmask8 low = _mm512_cmplt_epi64_mask(exponents, _mm512_set1_epi64(top + 1023 - WINDOW_BITS));
    return !low && top >= LOWEST_TOP && top <= HIGHEST_TOP ? top : guess_top(terms, start, end);
}

// Clearing, carrying through and rounding 67 words would be half of the time of a short sum. So a
// single block is rounded as it is, unless it is refused, cancels to almost nothing or overflows.
SPECIALISED int round_one_block(double *result, Terms terms, long n) {
    if (n <= 0 || n > FLAGGED_BLOCK_TERMS) return 0;
    int top = guess_flagged_top(terms, 0, n);
    BlockSum sum;
    if (top == NO_WINDOW || !sum_flagged(&sum, terms, 0, n, top)) return 0;
    // Rounding to odd: a last bit that is set stands for any bits below it. With at least 55 bits
    // kept, the double nearest to that is the one nearest to the true sum.
    __int128 total = sum.products + (sum.errors >> ERROR_SHIFT);
    total |= (uint64_t)sum.errors << (64 - ERROR_SHIFT) != 0;
    uint64_t leading = (uint64_t)((total < 0 ? -total : total) >> 54);
    if (leading == 0) return 0;
    int dropped = 63 - __builtin_clzll(leading);
    int64_t kept = (int64_t)(total >> dropped) | ((uint64_t)total % (UINT64_C(1) << dropped) != 0);
    int exponent = top - 2 * FOLD_BITS + dropped;
    if (exponent + 55 > 1023) return 0;
    double rounded = _mm_cvtsd_f64(_mm_cvt_roundi64_sd(_mm_setzero_pd(), kept, QUIETLY));
    *result = double_of(bits_of(rounded) + exponent * HIDDEN_BIT);
    return 1;
}
#else
// Without AVX-512 the window's test stands in for the flag.
#define FLAGGED_BLOCK_TERMS BLOCK_TERMS
#define add_flagged add_folded
#define guess_flagged_top guess_top
#define round_one_block(result, terms, n) 0
#endif

#endif
