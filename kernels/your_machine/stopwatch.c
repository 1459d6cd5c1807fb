/* The one kernel file with a timer in it, because here the timer is the subject. */
#include <time.h>

#include "clock.c"

/* The system's steady clock, in nanoseconds since an arbitrary moment. */
long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Times the same chain of additions `runs` times. 1 store a run, no flops. */
long stopwatch(long *elapsed_ns, long runs, long additions, long step)
{
    long sum = 0;
    for (long run = 0; run < runs; run++) {
        long start = now_ns();
        sum += add_chain(additions, step);
        elapsed_ns[run] = now_ns() - start;
    }
    return sum;
}
