void transpose(double *restrict out, const double *restrict in, long n)
{
    const long tile = 8; /* a line of doubles: each line is used up before it can be evicted */
    for (long top = 0; top < n; top += tile)
        for (long left = 0; left < n; left += tile)
            for (long row = top; row < top + tile && row < n; row++)
                for (long column = left; column < left + tile && column < n; column++)
                    out[row * n + column] = in[column * n + row];
}
