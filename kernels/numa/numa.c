/* Reading a large array a piece at a time, so that a short timing still finds nothing cached. */
#include "read.c"

/* Sums the next `piece` of the n elements, and wraps round. read_plain is a simple
 * sum of an array: 8 bytes and 1 flop per element. */
double read_next(const double *x, long n, long piece, long *cursor)
{
    long first = *cursor + piece <= n ? *cursor : 0;
    *cursor = first + piece;
    return read_plain(x + first, piece);
}
