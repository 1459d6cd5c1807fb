/* Where a key lives in a hash table of `size` slots. */
static inline long slot(long key, long size)
{
    unsigned long mixed = key * 0x9E3779B97F4A7C15ul;
    return (mixed >> 32) * size >> 32;
}

/* Looks up the keys 0 to n - 1, and adds up a polynomial of each value. */
double look_up_all(const double *table, long size, long n)
{
    double sum = 0;
    for (long key = 0; key < n; key++) {
        double value = table[slot(key, size)], result = 0;
        for (int power = 0; power < 32; power++)
            result = result * value + 1;
        sum += result;
    }
    return sum;
}
