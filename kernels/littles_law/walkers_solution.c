/* One hop for every walker in turn, so that neighbouring loads are independent. */
void walk_all(const int *next, int *place, long walkers, long hops)
{
    for (long i = 0; i < hops; i++)
        for (long w = 0; w < walkers; w++)
            place[w] = next[place[w]];
}
