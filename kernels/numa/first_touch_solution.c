/* Each thread touches the very rows that it will work on. */
void initialise(double *grid, long rows, long columns, long thread, long threads)
{
    long first = rows * thread / threads, end = rows * (thread + 1) / threads;
    for (long i = first * columns; i < end * columns; i++)
        grid[i] = 1;
}
