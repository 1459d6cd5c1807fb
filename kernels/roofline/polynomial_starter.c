/* y = c[0] x^7 + c[1] x^6 + ... + c[7], with one pass for each coefficient. */
void polynomial(double *restrict y, const double *restrict x, const double *restrict c, long n)
{
    for (long i = 0; i < n; i++)
        y[i] = c[0];
    for (int k = 1; k < 8; k++)
        for (long i = 0; i < n; i++)
            y[i] = y[i] * x[i] + c[k];
}
