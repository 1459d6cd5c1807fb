/* A 27-point stencil after the residual of the NAS MG benchmark: r = v - A u.
   Grids are [nz][ny][nx], and only their interior is updated. */

/* One row. An update reads the 3 x 3 x 3 cube of u around it, weighted by distance from the centre.
   As in MG, neighbouring updates share sums over y and z. 19 flops an update. */
static inline void residual_row(double *restrict r, const double *u, const double *v, long nx,
                                long plane)
{
    double near[nx], far[nx];
    for (long x = 0; x < nx; x++) {
        near[x] = u[x - nx] + u[x + nx] + u[x - plane] + u[x + plane];
        far[x] = u[x - nx - plane] + u[x + nx - plane] + u[x - nx + plane] + u[x + nx + plane];
    }
    for (long x = 1; x < nx - 1; x++) {
        double faces = u[x - 1] + u[x + 1] + near[x];
        double edges = near[x - 1] + near[x + 1] + far[x];
        double corners = far[x - 1] + far[x + 1];
        r[x] = v[x] + 64.0 / 15 * u[x] - 7.0 / 15 * faces - 0.1 * edges - 1.0 / 30 * corners;
    }
}

/* Takes `block_rows` rows through every plane before it starts the next rows;
   with block_rows = ny this is the plain triple loop. Bytes from memory an update:
   8 for v, 16 for r (write-allocate), and for u 8 if three planes of a block stay
   in cache, else 24. */
void residual(double *r, const double *u, const double *v, long nx, long ny, long nz,
              long block_rows)
{
    for (long first = 1; first < ny - 1; first += block_rows)
        for (long z = 1; z < nz - 1; z++)
            for (long y = first; y < first + block_rows && y < ny - 1; y++) {
                long row = (z * ny + y) * nx;
                residual_row(r + row, u + row, v + row, nx, ny * nx);
            }
}
