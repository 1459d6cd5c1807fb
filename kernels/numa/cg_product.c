/* A sparse matrix times a vector, the main loop of the NAS CG (conjugate gradient) benchmark.
   Each thread holds some rows, as `per_row` values each and the columns where they stand. */
#include "random.h"
#include <stdatomic.h>

/* Per value: 12 bytes streamed from memory, 1 load from anywhere in x, and 2 flops. */
void sparse_product(double *restrict y, const double *x, const double *values,
                    const int *columns, long rows, long per_row)
{
    for (long row = 0; row < rows; row++) {
        double sum = 0;
        for (long k = row * per_row; k < (row + 1) * per_row; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

/* A barrier. `arrivals` only ever rises, by `threads` each time that they all pass. */
static void wait_for_all(_Atomic long *arrivals, long threads)
{
    long everyone = (atomic_fetch_add(arrivals, 1) / threads + 1) * threads;
    while (*arrivals < everyone)
        ;
}

/* As in CG, each product reads a vector that all the threads have just written. */
void cg_step(double *x, double *y, const double *values, const int *columns, long rows,
             long per_row, long thread, long threads, _Atomic long *arrivals)
{
    sparse_product(y + thread * rows, x, values, columns, rows, per_row);
    wait_for_all(arrivals, threads);
    for (long row = thread * rows; row < (thread + 1) * rows; row++)
        x[row] = y[row];
    wait_for_all(arrivals, threads);
}

/* Random columns below n, in rising order. Each row sums to 1, so x neither grows nor vanishes. */
void random_rows(double *values, int *columns, long rows, long per_row, long n, uint64_t seed)
{
    for (long row = 0; row < rows; row++)
        for (long k = 0; k < per_row; k++) {
            values[row * per_row + k] = 1.0 / per_row;
            columns[row * per_row + k] = (k * n + random_below(&seed, n)) / per_row;
        }
}
