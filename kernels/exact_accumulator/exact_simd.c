// The fast front end of the long accumulator. Each block of terms takes the quickest path that is
// exact for it, so the accumulator ends with the same bits as if accumulator.c had done it all.
// Each array is read as one stream, like those of the dot products that the lessons time beside it.
#include "exact_bins.h"
#include "exact_flagged.h"

static inline long smaller(long a, long b) { return a < b ? a : b; }

// Adds n terms of each stream. It tries the folds on each block, and hands what they refuse to the
// bins. Several streams must be whole cache lines long, and follow each other with no gap.
SPECIALISED void add_terms(uint64_t *words, Terms terms, long n) {
    // The fast paths ignore the sign of zero. The first term that is not -0.0 settles it.
    for (long i = 0; i < terms.streams * n && !(words[0] & SAW_OTHER_THAN_MINUS_ZERO); i++)
        if (bits_of(terms.x[i]) << 1 && bits_of(y_of(terms, i)) << 1)
            words[0] |= SAW_TERM | SAW_OTHER_THAN_MINUS_ZERO;
        else
            add_plainly(words, terms, i, i + 1);  // a zero or a NaN, so twice does no harm
    int can_fold =
        USES_AVX512 || ((HARDWARE_FMA || !terms.are_products) && subnormals_are_honoured());
    int top = NO_WINDOW;
    long block_terms = FLAGGED_BLOCK_TERMS / terms.streams / STREAM_STEP * STREAM_STEP;
    long binned_terms = block_terms, i = 0;
    while (n - i >= LINE_DOUBLES) {
        long end = i + smaller(block_terms, (n - i) / LINE_DOUBLES * LINE_DOUBLES);
        if (can_fold && top == NO_WINDOW) top = guess_flagged_top(terms, i, end);
        if (top != NO_WINDOW && add_flagged(words, terms, i, end, top)) {
            binned_terms = block_terms;
        } else {
            end = smaller(i + binned_terms, n);
            for (long s = 0, shift = 0; s < terms.streams; s++, shift += terms.stream_length)
                add_binned(words, terms, shift + i, shift + end);
            // Data that keeps failing is tried less and less often.
            binned_terms = smaller(2 * binned_terms, MAX_BINNED_TERMS);
            top = NO_WINDOW;
        }
        i = end;
    }
    add_plainly(words, terms, i, n);
}

// Adds every x[i] * y[i] to an accumulator.
void accumulator_add_products(uint64_t *words, const double *x, const double *y, long n) {
    add_terms(words, (Terms){.x = x, .y = y, .are_products = 1, .streams = 1}, n);
}

// Adds every x[i] to an accumulator.
void accumulator_add_values(uint64_t *words, const double *x, long n) {
    add_terms(words, (Terms){.x = x, .streams = 1}, n);
}

// The correctly rounded dot product, with the bits of dot_exact_plain.
// Per element: 16 bytes read, and 11 flops while the products are of similar size.
double dot_exact(const double *x, const double *y, long n) {
    double result;
    if (round_one_block(&result, ((Terms){.x = x, .y = y, .are_products = 1, .streams = 1}), n))
        return result;
    uint64_t words[ACCUMULATOR_WORDS] = {0};
    accumulator_add_products(words, x, y, n);
    return accumulator_round(words);
}

// The correctly rounded sum.
// Per element: 8 bytes read, and 4 flops while the values are of similar size.
double sum_exact(const double *x, long n) {
    double result;
    if (round_one_block(&result, ((Terms){.x = x, .streams = 1}), n)) return result;
    uint64_t words[ACCUMULATOR_WORDS] = {0};
    accumulator_add_values(words, x, n);
    return accumulator_round(words);
}
