"""Telling the samples that had their core to themselves from those that did not.

In a virtual machine the core's other hardware thread may work for a stranger. That takes no time
from us, but slows some loops far more than others. kernels/harness/sharing.c gives each sample's
`crowding`, and its lowest usual value is that of a core alone.
"""

import contextlib
import datetime
import math
from collections.abc import Iterator, Sequence

from labutils.errors import BuildError
from labutils.machine import Machine
from labutils.measure.verdict import Sample
from labutils.native import build
from labutils.store import cache
from labutils.store.digests import digest

_SHARED = 1.15  # times the value alone; a busy sibling gives 1.2 to 2
_NEWS = 1.1  # or the value would creep down to the luckiest ever seen
_STRAY_SHARE, _LEAST_STRAYS = 0.01, 3  # an interruption can spoil a reading in either direction


class Sharing:
    """What `crowding` a kind of core has when it is alone, as far as has been seen."""

    def __init__(self, alone: float = math.inf) -> None:
        self.alone = alone

    def limit(self, samples: Sequence[Sample]) -> float:
        """The most `crowding` that still counts as alone, after seeing these samples too."""
        readings = sorted(sample.crowding for sample in samples if sample.crowding)
        if (strays := max(_LEAST_STRAYS, int(_STRAY_SHARE * len(readings)))) < len(readings):
            self.alone = min(self.alone, readings[strays])
        return _SHARED * self.alone


@contextlib.contextmanager
def remembered(machine: Machine, cpu: int) -> Iterator[Sharing]:
    """A whole sweep may have company, so what earlier ones saw today is kept in the cache."""
    core = (machine.host, machine.cpu_model, machine.cache_sizes(cpu))
    key = digest("alone", core, build.build_harness().name, str(datetime.date.today()))
    known = entry[1]["alone"] if (entry := cache.get(key)) else math.inf
    yield (sharing := Sharing(known))
    if sharing.alone < known / _NEWS:
        with contextlib.suppress(OSError, BuildError):  # a full cache must not cost the result
            cache.put(key, b"", {"alone": sharing.alone})
