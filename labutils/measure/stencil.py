"""NAS MG's 27-point stencil, which several experiments time."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labutils.errors import InputError
from labutils.measure.bench import Bench
from labutils.native.calls import CARVE_PADDING_BYTES, Buffer, Call, Function
from labutils.units import format_size

STENCIL_FLOPS = 19
STENCIL_WEIGHTS = (-64 / 15, 7 / 15, 1 / 10, 1 / 30)  # centre, faces, edges, corners


@dataclass(frozen=True)
class Grid:
    """The shape of the stencil's three arrays, boundary included."""

    nx: int
    ny: int
    nz: int

    @classmethod
    def filling(cls, size_bytes: int) -> "Grid":
        """Rows as long as MG's class B, and few planes, so that each is large for the memory used."""
        nx, nz = 258, 12
        ny = (size_bytes - 3 * CARVE_PADDING_BYTES) // (3 * 8 * nx * nz)
        ny -= 1 - ny % 2  # odd, to keep planes from lying a large power of two apart
        if ny < 3:
            raise InputError(
                f"size is {format_size(size_bytes)}, but a grid needs 256 KiB or more."
            )
        return cls(nx, ny, nz)

    @property
    def count(self) -> int:
        return self.nx * self.ny * self.nz

    @property
    def updates(self) -> int:
        return (self.nx - 2) * (self.ny - 2) * (self.nz - 2)


def stencil_reference(r: NDArray[Any], u: NDArray[Any], v: NDArray[Any]) -> NDArray[Any]:
    """What `residual` leaves in r, from the 27 terms one by one."""
    result = r.copy()
    result[1:-1, 1:-1, 1:-1] = v[1:-1, 1:-1, 1:-1]
    for shift in itertools.product((-1, 0, 1), repeat=3):
        neighbours = np.roll(u, shift, axis=(0, 1, 2))[1:-1, 1:-1, 1:-1]
        result[1:-1, 1:-1, 1:-1] -= STENCIL_WEIGHTS[np.count_nonzero(shift)] * neighbours
    return result


def stencil_kernel(bench: Bench) -> Function:
    """mg_stencil.c's `residual`, validated plain and with blocks that do not divide the grid."""
    residual: Function = bench.build("mg_stencil.c").residual
    nz, ny, nx = 5, 9, 37
    r, u, v = np.random.default_rng(0).uniform(1, 2, (3, nz, ny, nx))
    expect = {"r": stencil_reference(r, u, v)}
    for block_rows in (ny, 1, 3):
        bench.validate(residual, [r, u, v, nx, ny, nz, block_rows], expect, atol=1e-12)
    return residual


def stencil_call(residual: Function, pool: Buffer, grid: Grid, block_rows: int | None) -> Call:
    """One sweep over arrays carved from `pool`, where `grid` is `Grid.filling(pool.size_bytes)`.

    `block_rows` is None for the plain loop. A sweep makes `grid.updates` updates.
    """
    return residual(*pool.carve(3, grid.count), grid.nx, grid.ny, grid.nz, block_rows or grid.ny)
