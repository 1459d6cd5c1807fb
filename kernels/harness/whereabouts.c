/* Asking Linux where threads are. */
#define _GNU_SOURCE
#include <sched.h>
#ifndef _OPENMP
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#endif

/* The CPU that the calling thread is on at this moment. */
long running_on(void) { return sched_getcpu(); }

/* For each thread of an OpenMP team: its CPU now, and how many it is allowed. */
void locate_team(long *cpu, long *allowed, int threads)
{
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int thread = 0; thread < threads; thread++) {
        cpu_set_t mask[8]; /* one cpu_set_t ends at CPU 1023 */
        sched_getaffinity(0, sizeof mask, mask);
        cpu[thread] = sched_getcpu();
        allowed[thread] = CPU_COUNT_S(sizeof mask, mask);
    }
}
