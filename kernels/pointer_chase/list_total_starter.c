/* The list starts at node 0, passes through all n nodes, and ends where next is -1. */
long list_total(const long *next, const long *value, long n)
{
    long total = 0;
    for (long node = 0, seen = 0; seen < n; seen++) {
        total += value[node];
        node = next[node];
    }
    return total;
}
