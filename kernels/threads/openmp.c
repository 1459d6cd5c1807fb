/* What it costs for an OpenMP team to work in step. Build with -fopenmp. */
#ifndef _OPENMP /* the pragmas are then ignored, and every team has one thread */
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

/* Nothing but barriers. Returns how many were passed, summed over the threads. */
long barriers(int threads, long count)
{
    long passed = 0;
#pragma omp parallel num_threads(threads) reduction(+ : passed)
    for (long i = 0; i < count; i++) {
#pragma omp barrier
        passed++;
    }
    return passed;
}

/* Schönauer's triad, `sweeps` times. The threads divide each sweep, and meet at its end.
 * 3 loads, 1 store: 32 bytes, and 8 more for write-allocate. 2 flops per element. */
void team_triad(double *restrict a, const double *restrict b, const double *restrict c,
                const double *restrict d, long n, int threads, long sweeps)
{
#pragma omp parallel num_threads(threads)
    for (long sweep = 0; sweep < sweeps; sweep++) {
#pragma omp for simd schedule(static)
        for (long i = 0; i < n; i++)
            a[i] = b[i] + c[i] * d[i];
        __asm__ volatile("" ::: "memory"); /* or the compiler may keep only the last sweep */
    }
}
