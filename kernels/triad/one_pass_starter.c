/* a = s * (b + c * d), one operation at a time. */
void blend(double *restrict a, const double *restrict b, const double *restrict c,
           const double *restrict d, double s, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = c[i];
    for (long i = 0; i < n; i++)
        a[i] *= d[i];
    for (long i = 0; i < n; i++)
        a[i] += b[i];
    for (long i = 0; i < n; i++)
        a[i] *= s;
}
