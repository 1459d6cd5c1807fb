void column_totals(long *restrict totals, const long *restrict table, long rows, long columns)
{
    for (long j = 0; j < columns; j++)
        totals[j] = 0;
    for (long i = 0; i < rows; i++) /* finish with one page before going on to the next */
        for (long j = 0; j < columns; j++)
            totals[j] += table[i * columns + j];
}
