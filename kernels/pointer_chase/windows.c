/* A chain for chase.c that hardly misses the TLB. */
#include "random.h"
#include <stddef.h>

/* One cycle through `count` slots, at random within one `window` of them at a time, so that the
   TLB covers the pages in use. A visit to a window takes only every fourth slot: a prefetcher that
   fetches neighbouring lines then guesses wrong. It takes four tours to pass through them all. */
void link_windows(void **slots, long count, long gap, long window)
{
    uint64_t seed = 1;
    void **last = NULL;
    for (long tour = 0; tour < 4; tour++)
        for (long start = 0; start < count; start += window) {
            long first = start + (tour % 2 * 2 + tour / 2); /* 0, 2, 1, 3: neighbours far apart */
            long end = start + window < count ? start + window : count;
            if (first >= end)
                continue;
            void **visit = &slots[first * gap];
            *visit = visit;
            for (long i = 1; first + 4 * i < end; i++) { /* as link_random does */
                void **earlier = &visit[4 * random_below(&seed, i) * gap];
                visit[4 * i * gap] = *earlier;
                *earlier = &visit[4 * i * gap];
            }
            if (last) { /* exchanging two slots' successors joins their cycles */
                void *next = *last;
                *last = *visit;
                *visit = next;
            }
            last = visit;
        }
}
