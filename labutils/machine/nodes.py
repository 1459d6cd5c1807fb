"""Choosing memory by NUMA node. Ids may have gaps, and a node may lack CPUs or memory."""

from collections.abc import Sequence

from labutils.machine.description import Machine

NO_PAGE, UNKNOWN_NODE = -1, -2  # in place of a page's node


def memory_nodes(machine: Machine, size_bytes: int = 1) -> list[int]:
    """The nodes that we may put this much on. Filling a node under `bind` ends the process."""
    if not machine.nodes:
        return [0]
    return [
        node.id
        for node in machine.nodes
        if node.id in machine.allowed_nodes
        and (node.memory_bytes is None or node.memory_bytes >= 2 * size_bytes)
    ]


def matrix_plan(
    machine: Machine, with_cores: Sequence[int], most: int, size_bytes: int
) -> tuple[list[int], list[int]]:
    """Up to `most` of the nodes `with_cores` to read from, and the nodes whose memory they read.

    Those are their own nodes, and up to `most` that have none of our cores.
    """
    readers = _evenly(with_cores, most)
    usable = memory_nodes(machine, size_bytes)
    others = _evenly([node for node in usable if node not in with_cores], most)
    homes = [node for node in usable if node in readers or node in others]
    # Even a lone reader should have a remote node to compare with its own.
    return readers, homes if len(homes) > 1 else sorted({*homes, *usable[-1:]})


def _evenly(items: Sequence[int], most: int) -> list[int]:
    count = min(most, len(items))
    return [items[n * len(items) // count] for n in range(count)]
