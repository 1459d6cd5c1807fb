/* One pass: the same 14 flops an element, for 24 bytes instead of 184. */
void polynomial(double *restrict y, const double *restrict x, const double *restrict c, long n)
{
    for (long i = 0; i < n; i++) {
        double value = c[0];
        for (int k = 1; k < 8; k++)
            value = value * x[i] + c[k];
        y[i] = value;
    }
}
