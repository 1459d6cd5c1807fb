/* Both matrices are n x n, with no padding. n may be any positive number. */
void transpose(double *restrict out, const double *restrict in, long n)
{
    for (long row = 0; row < n; row++)
        for (long column = 0; column < n; column++)
            out[row * n + column] = in[column * n + row];
}
