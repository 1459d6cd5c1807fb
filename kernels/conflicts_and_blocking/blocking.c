/* The same arithmetic in two orders, after Levesque et al. (2007). */

/* Multiplies n vectors of 4 by a 4 x 4 matrix, one matrix element at a time.
   The innermost loop does 2 flops for 3 references: it loads b and c, and stores c. */
void product_rolled(double *restrict c, const double *restrict a,
                    const double *restrict b, long n)
{
    for (long j = 0; j < 4; j++) {
        for (long i = 0; i < n; i++)
            c[4 * i + j] = 0;
        for (long k = 0; k < 4; k++)
            for (long i = 0; i < n; i++)
                c[4 * i + j] += a[4 * j + k] * b[4 * i + k];
    }
}

/* The same, one vector at a time: 28 flops for 4 loads and 4 stores,
   if a stays in registers. */
void product_unrolled(double *restrict c, const double *restrict a,
                      const double *restrict b, long n)
{
    for (long i = 0; i < n; i++, b += 4, c += 4) {
        c[0] = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
        c[1] = a[4] * b[0] + a[5] * b[1] + a[6] * b[2] + a[7] * b[3];
        c[2] = a[8] * b[0] + a[9] * b[1] + a[10] * b[2] + a[11] * b[3];
        c[3] = a[12] * b[0] + a[13] * b[1] + a[14] * b[2] + a[15] * b[3];
    }
}

/* c += a b, where c is n x n, a is n x depth and b is depth x n.
   Every k passes over one tile of c; with tile = n this is the plain triple loop.
   2 flops for each load and store of 8 bytes of c. */
void multiply(double *restrict c, const double *restrict a, const double *restrict b,
              long n, long depth, long tile)
{
    for (long top = 0; top < n; top += tile)
        for (long left = 0; left < n; left += tile) {
            long bottom = top + tile < n ? top + tile : n;
            long right = left + tile < n ? left + tile : n;
            for (long k = 0; k < depth; k++)
                for (long i = top; i < bottom; i++)
                    for (long j = left; j < right; j++)
                        c[i * n + j] += a[i * depth + k] * b[k * n + j];
        }
}
