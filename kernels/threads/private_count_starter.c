/* Each thread calls this on its own part of x. `count` is its own slot in a shared array. */
void count_above(const long *x, long n, long limit, long *count)
{
    for (long i = 0; i < n; i++)
        *count += x[i] > limit;
}
