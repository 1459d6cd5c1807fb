/* Threads that share cache lines, on purpose and by accident. No flops. */
#include <stdatomic.h>

static inline long wait_for_turn(_Atomic long *ball, long me, long players)
{
    long count;
    do
        count = atomic_load_explicit(ball, memory_order_acquire);
    while ((count & (players - 1)) != me);
    return count;
}

/* Ping-pong for 2 players, or for 1. Player 0 moves on even counts, player 1 on odd.
 * A pass is 1 store, after as many loads as it takes to see the other player's. */
void volley(_Atomic long *ball, long me, long players, long passes)
{
    for (long i = 0; i < passes; i++) {
        long count = wait_for_turn(ball, me, players);
        atomic_store_explicit(ball, count + 1, memory_order_release);
    }
}

/* Wait for the ball, chase once round a chain of lines, and pass the ball on.
 * A slot's low 32 bits, which (int) keeps, name the next slot. A reader only loads
 * them. A writer also adds 1 to the high 32 bits, which leaves the chain intact. */
long take_lap(_Atomic long *ball, long me, long players,
              _Atomic long *slots, long hops, long write)
{
    long count = wait_for_turn(ball, me, players), at = 0;
    for (long i = 0; i < hops; i++)
        at = (int)(write ? atomic_fetch_add(&slots[at], 1L << 32)
                         : atomic_load(&slots[at]));
    atomic_store_explicit(ball, count + 1, memory_order_release);
    return at;
}

/* 1 load and 1 store a step. `volatile` keeps the compiler from counting in a register. */
void count_plain(volatile long *counter, long steps)
{
    for (long i = 0; i < steps; i++)
        *counter += 1;
}

/* The same as one indivisible step, which no other core can come between. */
void count_atomic(_Atomic long *counter, long steps)
{
    for (long i = 0; i < steps; i++)
        atomic_fetch_add(counter, 1);
}
