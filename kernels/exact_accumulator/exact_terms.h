// What the two fast paths of exact_simd.c share: the terms to add, and vectors of their bits.
#ifndef EXACT_TERMS_H
#define EXACT_TERMS_H

#include "accumulator.c"
#include "simd.h"

// Inlining lets sums and dot products share their source, each without the other's branches.
#define SPECIALISED static inline __attribute__((always_inline))

typedef uint64_t bits_vec __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t signed_vec __attribute__((vector_size(VECTOR_BYTES)));

// Term i is x[i] * y[i] for products, and x[i] alone otherwise.
typedef struct {
    const double *x, *y;
    int are_products;
} Terms;

enum { LINE_DOUBLES = 8, PREFETCH_BYTES = 1024 };

SPECIALISED double y_of(Terms terms, long i) { return terms.are_products ? terms.y[i] : 1.0; }

SPECIALISED vec y_lanes(Terms terms, long i) {
    return terms.are_products ? load(terms.y + i) : splat(1.0);
}

// Long loop bodies fill the reorder buffer with few loads, so memory must be asked ahead.
// The address is formed as an integer because it may lie past the array; a prefetch never faults.
SPECIALISED void prefetch_terms(Terms terms, long i) {
    __builtin_prefetch((const void *)((uintptr_t)(terms.x + i) + PREFETCH_BYTES));
    if (terms.are_products)
        __builtin_prefetch((const void *)((uintptr_t)(terms.y + i) + PREFETCH_BYTES));
}

SPECIALISED void add_plainly(uint64_t *words, Terms terms, long start, long end) {
    for (long i = start; i < end; i++) accumulator_add_product(words, terms.x[i], y_of(terms, i));
}

#endif
