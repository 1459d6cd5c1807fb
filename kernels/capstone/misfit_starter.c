#include <stdlib.h>

/* How badly a forecast fits: the sum of ((seen - forecast) / sigma)^2 over all readings.
 * Station s has its own sigma, and its reading for hour h is at [s * hours + h]. */
double misfit(const double *seen, const double *forecast, const double *sigma,
              long stations, long hours)
{
    double *error = malloc(stations * hours * sizeof *error), total = 0;
    for (long h = 0; h < hours; h++)
        for (long s = 0; s < stations; s++)
            error[s * hours + h] = seen[s * hours + h] - forecast[s * hours + h];
    for (long s = 0; s < stations; s++)
        for (long h = 0; h < hours; h++) {
            double scaled = error[s * hours + h] / sigma[s];
            total += scaled * scaled;
        }
    free(error);
    return total;
}
