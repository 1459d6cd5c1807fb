/* The pointer chase, and the chains that it follows. */
#include "random.h"
#include <stddef.h>

/* Each hop is one load, whose address is the result of the load before it. No flops. */
void chase(void **cursor, long hops)
{
    void **p = *cursor;
    for (long i = 0; i < hops; i++)
        p = *p;
    *cursor = p; /* the next call goes on from here */
}

void start_at(void **cursor, void *slot) { *cursor = slot; }

/* One cycle through `count` slots, `gap` pointers apart, in random order (Sattolo's shuffle). */
void link_random(void **slots, long count, long gap)
{
    uint64_t seed = 1;
    slots[0] = slots;
    for (long i = 1; i < count; i++) { /* splice slot i in after a random earlier one */
        void **earlier = &slots[random_below(&seed, i) * gap];
        slots[i * gap] = *earlier;
        *earlier = &slots[i * gap];
    }
}

/* One cycle through the same slots: every `step`-th from the first, then from the second... */
void link_strided(void **slots, long count, long gap, long step)
{
    for (long i = 0; i < count; i++) {
        long next = i + step < count ? i + step : (i + 1) % step;
        slots[i * gap] = &slots[(next < count ? next : 0) * gap];
    }
}

/* Random blocks, two hops in each: to `distance` pointers in, then to its start. */
void link_pairs(void **blocks, long count, long gap, long distance)
{
    link_random(blocks, count, gap);
    for (long i = 0; i < count; i++) {
        void **block = &blocks[i * gap];
        block[0] = (void **)block[0] + distance;
        block[distance] = block;
    }
}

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
            for (long i = 1; first + 4 * i < end; i++) { /* as above, in a new order each time */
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
