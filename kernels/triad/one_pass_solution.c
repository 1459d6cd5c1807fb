void blend(double *restrict a, const double *restrict b, const double *restrict c,
           const double *restrict d, double s, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = s * (b[i] + c[i] * d[i]);
}
