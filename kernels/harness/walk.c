/* Going on through a long pass, a slice at a time. */
#include "steps.h"

/* Takes one of `count` steps of equal length: the one after the last, or else the first again. */
void take_next(uint64_t *steps, long count, uint64_t *cursor)
{
    uint64_t *step = steps + *cursor * (2 + steps[1]);
    *cursor = (*cursor + 1) % count;
    ((caller_of)step[0])(step + 2);
}
