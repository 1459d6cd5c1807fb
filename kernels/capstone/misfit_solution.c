#include "simd.h"

/* One pass in storage order, four vector sums, and one division a station.
 * Per reading: 16 bytes read, none written, 3 flops. */
double misfit(const double *seen, const double *forecast, const double *sigma,
              long stations, long hours)
{
    double total = 0;
    for (long s = 0; s < stations; s++, seen += hours, forecast += hours) {
        vec sums[4] = {{0}};
        long h = 0;
#pragma GCC unroll 1 /* so that a pass of the assembly is a pass of this loop */
        for (; h + 4 * LANES <= hours; h += 4 * LANES)
            for (int v = 0; v < 4; v++) {
                vec error = load(seen + h + v * LANES) - load(forecast + h + v * LANES);
                sums[v] += error * error;
            }
        double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
        for (; h < hours; h++)
            sum += (seen[h] - forecast[h]) * (seen[h] - forecast[h]);
        total += sum / (sigma[s] * sigma[s]);
    }
    return total;
}
