long list_total(const long *next, const long *value, long n)
{
    (void)next; /* unused: the order does not matter */
    long total = 0;
    for (long node = 0; node < n; node++)
        total += value[node];
    return total;
}
