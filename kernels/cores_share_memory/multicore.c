/* Kernels that put different demands on a memory system which several cores share. */
#include "random.h"

/* A pointer chase that needs no prepared chain: each value loaded steers the next
 * random choice. 1 load a hop, which waits for the one before. No stores or flops. */
void wander(const uint64_t *x, long n, uint64_t *state, long hops)
{
    uint64_t seed = *state;
    for (long i = 0; i < hops; i++) {
        long next = random_below(&seed, n);
        seed += x[next];
    }
    *state = seed; /* the next call goes on from here */
}

/* Traffic with a throttle: the next `piece` elements of a triad, then about `pause` idle cycles.
 * 2 loads, 1 store: 24 bytes, and 8 more for write-allocate. 2 flops per element. */
void paced_triad(double *restrict a, const double *restrict b, const double *restrict c, long n,
                 long *cursor, long piece, long pause)
{
    long start = *cursor + piece <= n ? *cursor : 0;
    for (long i = start; i < start + piece; i++)
        a[i] = b[i] + 3 * c[i];
    *cursor = start + piece;
    for (long i = 0; i < pause; i++)
        __asm__ volatile("");
}

/* One of `blocks` at position r^(1/alpha), for a random r from 0 to 1. alpha is 1 / 2^squarings. */
static inline long skewed_block(uint64_t *seed, long blocks, long squarings)
{
    __uint128_t r = random_below(seed, 1L << 62) * 4UL; /* a fraction with 64 bits */
    for (long i = 0; i < squarings; i++)
        r = r * r >> 64;
    return r * (uint64_t)blocks >> 64;
}

/* After Strohmaier and Shan's Apex-MAP: read `visits` blocks of `length` words each.
 * 1 load a word, no stores, no flops. Every word's top bit must be 0. */
uint64_t apex(const uint64_t *x, long blocks, long length, long squarings,
              uint64_t *state, long visits)
{
    uint64_t seed = *state, checksum = 0;
    for (long visit = 0; visit < visits; visit++) {
        const uint64_t *block = x + skewed_block(&seed, blocks, squarings) * length;
        block += checksum >> 63; /* adds 0, but waits for the last block */
        for (long i = 0; i < length; i++)
            checksum ^= block[i];
    }
    *state = seed;
    return checksum;
}
