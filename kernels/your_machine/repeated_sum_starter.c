/* Meant to read all n values `repeats` times, and return the sum of everything that it read. */
double repeated_sum(const double *x, long n, long repeats)
{
    double sum = 0;
    for (long r = 0; r < repeats; r++) {
        sum = 0;
        for (long i = 0; i < n; i++)
            sum += x[i];
    }
    return sum;
}
