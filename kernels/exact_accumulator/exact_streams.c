// What lab.exact_dot, lab.exact_sum and lab.Accumulator run: exact_simd.c, with long arrays read
// from the start of a cache line and in as many streams as suit the CPU. The bits are the same.
#include "exact_simd.c"

const int built_for_avx512 = USES_AVX512;

enum { LEAST_ALIGNED_TERMS = 1 << 12 };  // fewer do not repay the terms that are taken singly

// How many of n terms to take singly, so that no vector of the rest of x straddles two lines.
static inline long terms_before_line(const double *x, long n) {
    return n < LEAST_ALIGNED_TERMS ? 0 : -((uintptr_t)x / sizeof *x) % LINE_DOUBLES;
}

SPECIALISED Terms terms_from(Terms terms, long start) {
    terms.x += start;
    if (terms.are_products) terms.y += start;
    return terms;
}

SPECIALISED void add_as_one_stream(uint64_t *words, Terms terms, long n) {
    if (terms.are_products) accumulator_add_products(words, terms.x, terms.y, n);
    else accumulator_add_values(words, terms.x, n);
}

SPECIALISED void add_in_streams(uint64_t *words, Terms terms, long n) {
    long done = terms_before_line(terms.x, n);
    add_plainly(words, terms, 0, done);
    terms.stream_length = stream_length(n - done, terms.streams);
    if (terms.stream_length) add_terms(words, terms_from(terms, done), terms.stream_length);
    done += terms.streams * terms.stream_length;
    add_as_one_stream(words, terms_from(terms, done), n - done);
}

// As accumulator_add_products.
void accumulator_stream_products(uint64_t *words, const double *x, const double *y, long n) {
    add_in_streams(words, (Terms){.x = x, .y = y, .are_products = 1, .streams = DOT_STREAMS}, n);
}

// As accumulator_add_values.
void accumulator_stream_values(uint64_t *words, const double *x, long n) {
    add_in_streams(words, (Terms){.x = x, .streams = SUM_STREAMS}, n);
}

// As dot_exact.
double dot_exact_streams(const double *x, const double *y, long n) {
    if (n < LEAST_ALIGNED_TERMS) return dot_exact(x, y, n);
    uint64_t words[ACCUMULATOR_WORDS] = {0};
    accumulator_stream_products(words, x, y, n);
    return accumulator_round(words);
}

// As sum_exact.
double sum_exact_streams(const double *x, long n) {
    if (n < LEAST_ALIGNED_TERMS) return sum_exact(x, n);
    uint64_t words[ACCUMULATOR_WORDS] = {0};
    accumulator_stream_values(words, x, n);
    return accumulator_round(words);
}
