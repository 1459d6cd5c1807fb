/* The pointer chase, and the chains that it follows. */
#include "random.h"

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
