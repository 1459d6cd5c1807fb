/* Moves each walker `hops` links along `next`. place[w] is where walker w stands. */
void walk_all(const int *next, int *place, long walkers, long hops)
{
    for (long w = 0; w < walkers; w++)
        for (long i = 0; i < hops; i++)
            place[w] = next[place[w]];
}
