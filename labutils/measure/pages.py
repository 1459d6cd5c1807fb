"""Drawing the pages under the arrays afresh, so that their luck shows in the interval.

Where pages fall decides which lines compete for a cache's sets. That differs from one allocation
to the next, and not from one sample to the next.
"""

import functools
import os
import random
from typing import Any

from labutils.measure.workspace import Workspace
from labutils.native.calls import Buffer
from labutils.units import MIB

_CHUNK_BYTES = 2 * MIB  # as in pages.c
_FEW_PAGES_BYTES = 4 * MIB  # in more than this, the luck of single pages averages out
_MOST_CHUNKS = 8  # at a time, besides those of `wholly`

Chunk = tuple[int, int, bool]  # address, bytes, on huge pages


class Pages:
    """Small working sets lie at the start of a thread's share of an array, so that is what moves.

    Arrays in `wholly` move from end to end. With `are_placed` set, nothing does.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.wholly: list[Buffer] = []
        self.are_placed = False

    def renew(self, smallest_bytes: int) -> bool:
        """Give new pages to what a working set of this size or more needs. Says if any moved."""
        workspace = self._workspace
        # One thread does the moving, which would bring all the pages to its own node.
        if self.are_placed or workspace.spans_nodes:
            return False
        chunks = {c for buffer in self.wholly for c in self._chunks(buffer, buffer.size_bytes)}
        if smallest_bytes <= _FEW_PAGES_BYTES:
            starts = {
                c for share in workspace.filled for c in self._chunks(share, _FEW_PAGES_BYTES)
            }
            large_first = sorted(_shuffled(starts), key=lambda chunk: -chunk[1])
            chunks.update(large_first[:_MOST_CHUNKS])
        for chunk in _shuffled(chunks):
            if error := workspace.call(self._move_chunk(*chunk)):
                self.are_placed = True
                workspace.notes.append(
                    f"The arrays could not be given new pages ({os.strerror(error)}), so intervals "
                    "do not allow for where the pages fell."
                )
                break
        return bool(chunks)

    def _chunks(self, buffer: Buffer, most_bytes: int) -> list[Chunk]:
        """Those that the buffer's first bytes lie in. Larger huge pages would be split, and stay."""
        first, last = buffer.address, buffer.address + min(buffer.size_bytes, most_bytes)
        can_move_huge = (self._workspace.machine.huge_page_bytes or 0) <= _CHUNK_BYTES
        return [
            (at, min(_CHUNK_BYTES, start + size_bytes - at), huge)
            for start, size_bytes, huge in self._workspace.mappings
            if start <= first < start + size_bytes and (can_move_huge or not huge)
            for at in range(first - (first - start) % _CHUNK_BYTES, last, _CHUNK_BYTES)
        ]

    @functools.cached_property
    def _move_chunk(self) -> Any:
        return self._workspace.build("harness/pages.c").move_chunk


def _shuffled(chunks: set[Chunk]) -> list[Chunk]:
    return random.sample(sorted(chunks), len(chunks))
