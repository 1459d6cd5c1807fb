/* The stencil of Ryutaro Himeno's benchmark, in single precision. Build with -fopenmp-simd.
 * -DINTERLEAVED stores each point's coefficients side by side; -DSCALAR leaves out SIMD. */

/* p at an offset from the point x, in a grid stored row by row and layer by layer. */
#define P(di, dj, dk) p[x + ((di) * nj + (dj)) * nk + (dk)]

#ifdef INTERLEAVED /* a[i][j][k][m] */
#define COEFFICIENT(array, m, count) array[(count) * x + (m)]
#else /* a[m][i][j][k] */
#define COEFFICIENT(array, m, count) array[(m) * ni * nj * nk + x]
#endif
#define A(m) COEFFICIENT(a, m, 4)
#define B(m) COEFFICIENT(b, m, 3)
#define C(m) COEFFICIENT(c, m, 3)

#ifdef SCALAR
#define SIMD
#else /* lets the compiler keep one partial sum of the residual in each lane */
#define SIMD _Pragma("omp simd reduction(+ : residual)")
#endif

/* One sweep over the inside of an ni x nj x nk grid. P(di, dj, dk) is p at a
 * neighbour of x; A, B and C are x's own ten coefficients.
 * Per update: 34 flops, 32 loads, 1 store. */
float himeno(float *restrict out, const float *p, const float *a, const float *b,
             const float *c, const float *source, const float *inside,
             long ni, long nj, long nk)
{
    float residual = 0;
    for (long i = 1; i < ni - 1; i++)
        for (long j = 1; j < nj - 1; j++) {
            long row = (i * nj + j) * nk;
            SIMD for (long x = row + 1; x < row + nk - 1; x++) {
                float sum =
                    A(0) * P(1, 0, 0) + A(1) * P(0, 1, 0) + A(2) * P(0, 0, 1)
                    + B(0) * (P(1, 1, 0) - P(1, -1, 0) - P(-1, 1, 0) + P(-1, -1, 0))
                    + B(1) * (P(0, 1, 1) - P(0, -1, 1) - P(0, 1, -1) + P(0, -1, -1))
                    + B(2) * (P(1, 0, 1) - P(-1, 0, 1) - P(1, 0, -1) + P(-1, 0, -1))
                    + C(0) * P(-1, 0, 0) + C(1) * P(0, -1, 0) + C(2) * P(0, 0, -1)
                    + source[x];
                float change = (sum * A(3) - p[x]) * inside[x];
                residual += change * change;
                out[x] = p[x] + 0.8f * change;
            }
        }
    return residual;
}
