// The long accumulator (Kulisch and Miranker, 1981): one two's-complement integer, wide enough
// to hold any sum of products of doubles without rounding. All words zero is the empty sum.
//
//   bits    0 ..    3   flags, for what an integer cannot say
//   bits    4 .. 4199   every product, from 2^-2148 to just under 2^2048
//   bits 4200 .. 4287   the sign, and room for the carries of 2^87 terms
#ifndef ACCUMULATOR_H
#define ACCUMULATOR_H

#include <stdint.h>

enum {
    ACCUMULATOR_WORDS = 67,  // least significant first
    FLAG_BITS = 4,
    BIT_OF_ONE = FLAG_BITS + 2148,  // bit b is worth 2^(b - BIT_OF_ONE)
};

// Flags are only ever set, so they do not depend on the order either. A NaN sets both infinities.
enum {
    SAW_PLUS_INFINITY = 1,
    SAW_MINUS_INFINITY = 2,
    SAW_TERM = 4,
    SAW_OTHER_THAN_MINUS_ZERO = 8,  // IEEE 754: a sum is -0.0 only if all its terms are
    ALL_FLAGS = 15,
};

// accumulator.c
void accumulator_add_product(uint64_t *words, double x, double y);
void accumulator_merge(uint64_t *words, const uint64_t *other);
double accumulator_round(const uint64_t *words);
double dot_exact_plain(const double *x, const double *y, long n);

// exact_simd.c
void accumulator_add_products(uint64_t *words, const double *x, const double *y, long n);
void accumulator_add_values(uint64_t *words, const double *x, long n);
double dot_exact(const double *x, const double *y, long n);
double sum_exact(const double *x, long n);

// exact_streams.c
void accumulator_stream_products(uint64_t *words, const double *x, const double *y, long n);
void accumulator_stream_values(uint64_t *words, const double *x, long n);
double dot_exact_streams(const double *x, const double *y, long n);
double sum_exact_streams(const double *x, long n);

#endif
