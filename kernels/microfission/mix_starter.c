/* x holds 48 arrays of n values, one after another. Put their weighted sum in out. */
void mix(double *restrict out, const double *restrict x, const double *restrict weight, long n)
{
    for (long i = 0; i < n; i++) {
        double sum = 0;
        for (long a = 0; a < 48; a++)
            sum += weight[a] * x[a * n + i];
        out[i] = sum;
    }
}
