/* A list of calls in memory, for C to make: each is a caller, a count, and that many words. */
#ifndef STEPS_H
#define STEPS_H
#include <stdint.h>

typedef void (*caller_of)(uint64_t *words);

/* A caller of 0 ends the list. */
static inline void take_steps(uint64_t *steps)
{
    for (; steps[0]; steps += 2 + steps[1])
        ((caller_of)steps[0])(steps + 2);
}

#endif
