/* The shared line is written once a call, instead of once an element. */
void count_above(const long *x, long n, long limit, long *count)
{
    long mine = 0;
    for (long i = 0; i < n; i++)
        mine += x[i] > limit;
    *count += mine;
}
