"""Putting a buffer's pages on NUMA nodes, and asking the kernel where they really are."""

import errno
import math
import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from labutils.errors import KernelError
from labutils.machine.nodes import NO_PAGE, UNKNOWN_NODE, memory_nodes
from labutils.measure.bench import Bench
from labutils.native.calls import Buffer
from labutils.units import KIB

# The kernel's MPOL_ numbers. "Preferred" with no node means the toucher's own. Unlike the default
# policy it overrides an outer numactl, and keeps NUMA balancing from moving pages as we time them.
_MODES = {"first touch": 1, "bind": 2, "interleave": 3}
_REFUSALS = (errno.ENOSYS, errno.EPERM, errno.EACCES)  # no NUMA in the kernel, or a container
_MOST_ENTRIES = 2048


class Placer:
    """Places the buffers of one bench. They must start on a page, as `bench.array`'s do."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        bench.pages.are_placed = True
        self._calls = bench.build("harness/placement.c")
        self._entries = bench.array(_MOST_ENTRIES, "int32", 0, "small")
        self.page_bytes = bench.machine.page_bytes or 4 * KIB
        self.can_bind = self._set_policy(self._entries, "first touch", ()) not in _REFUSALS
        probe = self._calls.page_nodes(self._entries, 1, 0, self._entries)
        self.can_ask = bench.call(probe) not in _REFUSALS
        if not self.can_bind:
            bench.notes.append("This system refuses mbind, so only first touch can place pages.")
        if not self.can_ask:
            bench.notes.append("This system refuses move_pages, so no page's node was confirmed.")

    def reset(self, buffer: Buffer, policy: str = "first touch", nodes: Sequence[int] = ()) -> None:
        """Drop the buffer's pages and contents. The next touches follow `policy`."""
        self._require(
            self._bench.call(self._calls.discard_pages(buffer, buffer.size_bytes)), "drop"
        )
        if self.can_bind or policy != "first touch":
            self._require(self._set_policy(buffer, policy, nodes), f"{policy} on {list(nodes)}")

    def page_nodes(self, buffer: Buffer) -> NDArray[np.int32]:
        """The node of each page, or of evenly spaced ones in a large buffer.

        NO_PAGE stands for one not yet written, and UNKNOWN_NODE where the kernel will not say.
        """
        nodes = memory_nodes(self._bench.machine)
        pages = -(-buffer.size_bytes // self.page_bytes)
        step = -(-pages // _MOST_ENTRIES)
        # A step that shares a factor with the number of nodes would misread interleaved pages.
        while any(math.gcd(step, count) > 1 for count in range(2, len(nodes) + 1)):
            step += 1
        answers = self._entries[: -(-pages // step)]
        ask = self._calls.page_nodes if self.can_ask else self._calls.pages_present
        call = ask(buffer, answers.count, step * self.page_bytes, answers)
        self._require(self._bench.call(call), "find")
        found = self._bench.read(answers)
        if self.can_ask:
            return found.clip(min=NO_PAGE)
        node = nodes[0] if len(nodes) == 1 else UNKNOWN_NODE
        return np.where(found, node, NO_PAGE).astype(np.int32)

    def _set_policy(self, buffer: Buffer, policy: str, nodes: Sequence[int]) -> int:
        self._bench.write(self._entries, np.array(nodes))
        arguments = (buffer, buffer.size_bytes, _MODES[policy], self._entries, len(nodes))
        return int(self._bench.call(self._calls.set_policy(*arguments)))

    @staticmethod
    def _require(error: int, action: str) -> None:
        if error:
            raise KernelError(
                f"The kernel refused a request about pages ({action}): {os.strerror(error)}. "
                "`labutils machine` lists the nodes that are allowed."
            )


def share_on(page_nodes: NDArray[np.int32], nodes: int | NDArray[np.int64]) -> float:
    """How many of the pages are on the given node, or each on its own. NaN if that is unknown."""
    return np.nan if UNKNOWN_NODE in page_nodes else float(np.mean(page_nodes == nodes))
