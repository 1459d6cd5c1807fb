/* Several pointer chases at once, on stretches of one cycle that chase.c has linked. */

/* Each chain waits for its own last load, and for no other chain's.
   1 load that misses per hop, which moves a whole line. No flops. */
static void chase_many(void **cursors, long chains, long hops)
{
    for (long i = 0; i < hops; i++)
        for (long c = 0; c < chains; c++)
            cursors[c] = *(void **)cursors[c];
}

/* The same hops, each followed by `padding` turns of a loop that does nothing. */
static void chase_padded(void **cursors, long chains, long hops, long padding)
{
    for (long i = 0; i < hops; i++)
        for (long c = 0; c < chains; c++) {
            cursors[c] = *(void **)cursors[c];
            for (long turn = 0; turn < padding; turn++)
                __asm__ volatile("nop");
        }
}

/* Walks the cycle from `start` and notes where it is every `hops` hops. */
void mark_stretches(void **starts, long stretches, void **start, long hops)
{
    void *cursor = start;
    for (long s = 0; s < stretches; s++) {
        starts[s] = cursor;
        chase_many(&cursor, 1, hops);
    }
}

/* Gives each chain the next stretch of the cycle. However many chains there are, none treads
   where another has just been, so none finds its lines in a cache. */
void chase_next(void **cursors, long chains, long hops, long padding, void **starts,
                long stretches, long *next)
{
    for (long c = 0; c < chains; c++) {
        cursors[c] = starts[*next];
        *next = (*next + 1) % stretches;
    }
    if (padding)
        chase_padded(cursors, chains, hops, padding);
    else
        chase_many(cursors, chains, hops);
}
