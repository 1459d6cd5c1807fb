/* Offering cores to a function that starts threads of its own. */
#define _GNU_SOURCE
#include <sched.h>

/* Keeps the calling thread, and those that it starts, to these CPUs. */
void allow_cpus(const long *cpus, long count)
{
    cpu_set_t mask[8] = {0}; /* one cpu_set_t ends at CPU 1023 */
    for (long i = 0; i < count; i++)
        CPU_SET_S(cpus[i], sizeof mask, mask);
    sched_setaffinity(0, sizeof mask, mask);
}

#ifdef _OPENMP
#include <omp.h>
void set_team_size(int threads) { omp_set_num_threads(threads); }
#endif
