/* table is [rows][columns], stored row after row. totals[j] becomes the sum of column j. */
void column_totals(long *restrict totals, const long *restrict table, long rows, long columns)
{
    for (long j = 0; j < columns; j++) {
        totals[j] = 0;
        for (long i = 0; i < rows; i++)
            totals[j] += table[i * columns + j];
    }
}
