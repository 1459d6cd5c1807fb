/* Loads that go one at a time, in any order: only a prefetcher can make them overlap. */
#include "random.h"

/* Visits lines `first + order[i]`, wrapping round. `x` holds positive doubles, read as
   integers. 1 load that may miss per step. No flops. */
static uint64_t visit(const uint64_t *x, long lines, long gap, const int *order,
                      long n, long first)
{
    uint64_t value = 0, checksum = 0;
    for (long i = 0; i < n; i++) {
        long line = first + order[i];
        line -= line < lines ? 0 : lines;
        /* The sign bit is 0, but the core must wait for the last load to know that. */
        value = x[line * gap + (value >> 63)];
        checksum += value;
    }
    return checksum;
}

/* Each call starts at a new random multiple of `align` lines, so that it finds little cached. */
uint64_t visit_somewhere(const uint64_t *x, long lines, long gap, const int *order, long n,
                         long align, uint64_t *seed)
{
    return visit(x, lines, gap, order, n, random_below(seed, lines / align) * align);
}
