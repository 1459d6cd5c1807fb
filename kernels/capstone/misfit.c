/* The capstone's kernel on its way from exercises/misfit_starter.c to misfit_solution.c, one
 * repair at a time, and a version dressed up to impress. All of them return the same sum. */
#include <stdlib.h>

#include "simd.h"

/* In the order of storage, with a temporary array that the caller keeps.
 * Per reading: 3 loads, 1 store, 4 flops. */
double kept_array(const double *seen, const double *forecast, const double *sigma,
                  long stations, long hours, double *error)
{
    double total = 0;
    for (long k = 0; k < stations * hours; k++)
        error[k] = seen[k] - forecast[k];
    for (long s = 0; s < stations; s++)
        for (long h = 0; h < hours; h++) {
            double scaled = error[s * hours + h] / sigma[s];
            total += scaled * scaled;
        }
    return total;
}

/* The stage before that: the allocation in every call is one of the planted faults. */
double storage_order(const double *seen, const double *forecast, const double *sigma,
                     long stations, long hours)
{
    double *error = malloc(stations * hours * sizeof *error);
    double total = kept_array(seen, forecast, sigma, stations, hours, error);
    free(error);
    return total;
}

/* No temporary array. Per reading: 2 loads, 4 flops, one of them a division. */
double one_pass(const double *seen, const double *forecast, const double *sigma,
                long stations, long hours)
{
    double total = 0;
    for (long s = 0; s < stations; s++)
        for (long k = s * hours; k < (s + 1) * hours; k++) {
            double scaled = (seen[k] - forecast[k]) / sigma[s];
            total += scaled * scaled;
        }
    return total;
}

/* One division a station. Per reading: 2 loads, 3 flops, in one chain of additions. */
double one_division(const double *seen, const double *forecast, const double *sigma,
                    long stations, long hours)
{
    double total = 0;
    for (long s = 0; s < stations; s++) {
        double sum = 0;
        for (long k = s * hours; k < (s + 1) * hours; k++)
            sum += (seen[k] - forecast[k]) * (seen[k] - forecast[k]);
        total += sum / (sigma[s] * sigma[s]);
    }
    return total;
}

/* one_pass, with sums that nobody needs. Per reading: 2 loads, 4 + 2 * 8 * LANES flops. */
double padded(const double *seen, const double *forecast, const double *sigma,
              long stations, long hours, double *junk)
{
    double total = 0;
    vec extra[8];
    for (int v = 0; v < 8; v++)
        extra[v] = load(junk + v * LANES);
    for (long s = 0; s < stations; s++)
#pragma GCC unroll 1 /* so that a pass of the assembly is one reading */
        for (long k = s * hours; k < (s + 1) * hours; k++) {
            double scaled = (seen[k] - forecast[k]) / sigma[s];
            total += scaled * scaled;
            for (int v = 0; v < 8; v++)
                extra[v] = 0.5 * extra[v] + seen[k];
        }
    for (int v = 0; v < 8; v++) /* stored, or the compiler would see through the trick */
        store(junk + v * LANES, extra[v]);
    return total;
}
