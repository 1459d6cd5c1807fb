/* Loops that need many translations and little else. The chase itself is in chase.c. */
#include "random.h"

/* Slot i lies in page i. Each takes a different line of its page than its neighbours
   do, so that the slots spread over the whole cache. Sizes are in pointers. */
static inline void **slot(void **pages, long i, long page, long line)
{
    long lines = page / line;
    return pages + i * page + (i + i / lines) % lines * line;
}

/* One cycle in random order through `count` pages, using one line of each. No flops. */
void link_pages(void **pages, long count, long page, long line)
{
    uint64_t seed = 1;
    pages[0] = pages;
    for (long i = 1; i < count; i++) {
        void **earlier = slot(pages, random_below(&seed, i), page, line);
        *slot(pages, i, page, line) = *earlier;
        *earlier = slot(pages, i, page, line);
    }
}

/* Each update changes 8 bytes at a random place, so it reads a line and writes it
   back. No flops. No address depends on a load, and so updates can overlap. */
void random_updates(uint64_t *table, long n, uint64_t *seed, long updates)
{
    uint64_t state = *seed;
    for (long i = 0; i < updates; i++) {
        long place = random_below(&state, n);
        table[place] ^= state;
    }
    *seed = state; /* the next call goes on to new places */
}
