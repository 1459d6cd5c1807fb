/* A block of out stays in L1 while the arrays stream past it, four at a time. */
void mix(double *restrict out, const double *restrict x, const double *restrict weight, long n)
{
    for (long start = 0; start < n; start += 2048) {
        long end = start + 2048 < n ? start + 2048 : n;
        for (long i = start; i < end; i++)
            out[i] = 0;
        for (long a = 0; a < 48; a += 4) {
            const double *p = x + a * n, *w = weight + a;
            for (long i = start; i < end; i++)
                out[i] += w[0] * p[i] + w[1] * p[n + i] + w[2] * p[2 * n + i] + w[3] * p[3 * n + i];
        }
    }
}
