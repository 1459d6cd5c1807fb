/* STREAM's four kernels (McCalpin) and Schönauer's triad. Counts are per element.
 * `restrict` promises that the arrays do not overlap, which lets the compiler use SIMD. */

/* 1 load, 1 store: 16 bytes, and 8 more for write-allocate. 0 flops. */
void copy(double *restrict a, const double *restrict b, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i];
}

/* 1 load, 1 store: 16 bytes, and 8 more for write-allocate. 1 flop. */
void scale(double *restrict a, const double *restrict b, double s, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = s * b[i];
}

/* 2 loads, 1 store: 24 bytes, and 8 more for write-allocate. 1 flop. */
void add(double *restrict a, const double *restrict b, const double *restrict c, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i] + c[i];
}

/* 2 loads, 1 store: 24 bytes, and 8 more for write-allocate. 2 flops. */
void triad(double *restrict a, const double *restrict b, const double *restrict c,
           double s, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i] + s * c[i];
}

/* 3 loads, 1 store: 32 bytes, and 8 more for write-allocate. 2 flops. */
void schoenauer(double *restrict a, const double *restrict b, const double *restrict c,
                const double *restrict d, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i] + c[i] * d[i];
}
