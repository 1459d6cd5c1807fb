/* A clock made of additions. */

/* Each addition needs the one before it, and takes one cycle. No loads, no flops. */
long add_chain(long additions, long step)
{
    long sum = 0;
#pragma GCC unroll 32
    for (long i = 0; i < additions; i++) {
        sum += step;
        __asm__ volatile("" : "+r"(sum)); /* or the compiler would multiply instead */
    }
    return sum;
}
