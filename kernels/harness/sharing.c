/* Noticing another thread on this core, even one of another virtual machine. */
#include "harness.h"

#define ADD(sum)                                                                                   \
    sum += step;                                                                                   \
    __asm__ volatile("" : "+r"(sum))
#define FOUR_TIMES(work) work; work; work; work

enum { TURNS = 250 };

static long independent_additions_ns(long step)
{
    long a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0, start_ns = now_ns(CLOCK_MONOTONIC);
    for (int turn = 0; turn < TURNS; turn++) {
        FOUR_TIMES(ADD(a); ADD(b); ADD(c); ADD(d); ADD(e); ADD(f); ADD(g); ADD(h));
    }
    return now_ns(CLOCK_MONOTONIC) - start_ns;
}

static long dependent_additions_ns(long step)
{
    long a = 0, start_ns = now_ns(CLOCK_MONOTONIC);
    for (int turn = 0; turn < TURNS; turn++) {
        FOUR_TIMES(FOUR_TIMES(ADD(a)));
    }
    return now_ns(CLOCK_MONOTONIC) - start_ns;
}

/* Independent additions need the whole core, so a second thread slows them. A chain leaves room,
 * and follows only the clock rate. Returns the first's time in thousandths of the second's. */
long crowding(void)
{
    long step = 3;
    __asm__ volatile("" : "+r"(step));
    independent_additions_ns(step); /* a kernel may have pushed this code out of the caches */
    long one_ns = dependent_additions_ns(step), wide_ns = independent_additions_ns(step);
    long other_ns = dependent_additions_ns(step), chain_ns = one_ns < other_ns ? one_ns : other_ns;
    return chain_ns > 0 ? 1000 * wide_ns / chain_ns : 0;
}
