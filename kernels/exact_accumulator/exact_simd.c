// The fast front end of the long accumulator. Each block of terms takes the quickest path that is
// exact for it, so the accumulator ends with the same bits as if accumulator.c had done it all.
#include "exact_bins.h"
#include "exact_folds.h"

static inline long smaller(long a, long b) { return a < b ? a : b; }

// Tries the folds on each block, and hands what they refuse to the bins.
SPECIALISED void add_terms(uint64_t *words, Terms terms, long n) {
    // The fast paths ignore the sign of zero. The first term that is not -0.0 settles it.
    long i = 0;
    while (i < n && !(words[0] & SAW_OTHER_THAN_MINUS_ZERO)) {
        long line_end = smaller(i + LINE_DOUBLES, n);  // a whole line, to keep the alignment
        add_plainly(words, terms, i, line_end);
        i = line_end;
    }
    int can_fold = (HARDWARE_FMA || !terms.are_products) && subnormals_are_honoured();
    int top = NO_WINDOW;
    long binned_terms = BLOCK_TERMS;
    while (n - i >= LINE_DOUBLES) {
        long end = i + smaller(BLOCK_TERMS, (n - i) / LINE_DOUBLES * LINE_DOUBLES);
        if (can_fold && top == NO_WINDOW) top = guess_top(terms, i, end);
        if (top != NO_WINDOW && add_folded(words, terms, i, end, top)) {
            binned_terms = BLOCK_TERMS;
        } else {
            end = smaller(i + binned_terms, n);
            add_binned(words, terms, i, end);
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
    add_terms(words, (Terms){.x = x, .y = y, .are_products = 1}, n);
}

// Adds every x[i] to an accumulator.
void accumulator_add_values(uint64_t *words, const double *x, long n) {
    add_terms(words, (Terms){.x = x}, n);
}

// The correctly rounded dot product, with the bits of dot_exact_plain.
// Per element: 16 bytes read, and 11 flops while the products are of similar size.
double dot_exact(const double *x, const double *y, long n) {
    uint64_t words[ACCUMULATOR_WORDS] = {0};
    accumulator_add_products(words, x, y, n);
    return accumulator_round(words);
}

// The correctly rounded sum.
// Per element: 8 bytes read, and 4 flops while the values are of similar size.
double sum_exact(const double *x, long n) {
    uint64_t words[ACCUMULATOR_WORDS] = {0};
    accumulator_add_values(words, x, n);
    return accumulator_round(words);
}
