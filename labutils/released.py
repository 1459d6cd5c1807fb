"""Modules and names that have moved since a release stay importable at their old addresses."""

import importlib
import importlib.abc
import importlib.util
import sys
from types import ModuleType
from typing import Any

# An old module, then the modules that hold its names now.
_MOVED = """
course.diagnosis teaching.doctor
course.explorer views.explorer
course.figures views.figures
course.hand_ins.class_view teaching.class_view
course.hand_ins.curves teaching.curves
course.hand_ins.roster teaching.roster
course.lessons course.catalogue teaching.lesson_runs
course.notebook course.skipping own_code.magic
course.rehearsal teaching.rehearsal
course.state store.state
course.web_edition teaching.web_edition
course.widgets views.widgets
course.findings course.ratios course.outcomes
course.findings.blocking course.findings.conflicts_and_blocking
experiments measure.parameters
experiments.bandwidth experiments.triad measure.streams
experiments.blocking experiments.conflicts_and_blocking measure.stencil
experiments.clock experiments.your_machine measure.clock
experiments.counters measure.counters
experiments.dot experiments.kahan_dot measure.dots
experiments.himeno experiments.roofline
experiments.languages experiments.triad
experiments.loops experiments.roofline experiments.ecm measure.levels
experiments.markers experiments.microfission
experiments.prefetch_ladder experiments.prefetch
experiments.prefetch_patterns experiments.prefetch
experiments.prefetch_software experiments.prefetch
kernel own_code.kernel
models.teams machine.cores
native.cache store.cache store.cache_folder store.digests
running places.running
storage store.documents
tables store.tables
thread_caps machine.thread_caps
timing own_code.timing
views.in_flight views.littles_law
views.machine views.your_machine
views.stunts views.capstone
"""
_RENAMED_LESSONS = {
    "accumulator": "exact_accumulator",
    "chains": "littles_law",
    "conflicts": "conflicts_and_blocking",
    "latency": "pointer_chase",
    "multicore": "cores_share_memory",
    "stopwatch": "your_machine",
    "summation": "kahan_dot",
    "tlb": "tlb_reach",
}
_HOMES = {
    f"labutils.{old}": [f"labutils.{home}" for home in homes]
    for old, *homes in map(str.split, _MOVED.strip().splitlines())
}


def _homes(address: str) -> list[str]:
    if address in _HOMES:
        return _HOMES[address]
    package, _, name = address.rpartition(".")
    renamed = f"{package}.{_RENAMED_LESSONS.get(name)}"
    is_ours = package.startswith("labutils.") and name in _RENAMED_LESSONS
    return [renamed] if is_ours and importlib.util.find_spec(renamed) else []


class _OldAddresses(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> Any:
        return importlib.util.spec_from_loader(fullname, self) if _homes(fullname) else None

    def exec_module(self, module: ModuleType) -> None:
        for home in _homes(module.__name__):
            for name, value in vars(importlib.import_module(home)).items():
                if not name.startswith("_"):
                    vars(module).setdefault(name, value)


def keep_old_addresses() -> None:
    """Python asks the finder last, so only about modules that it has not found."""
    sys.meta_path.append(finder := _OldAddresses())
    for address in _HOMES:
        # Some modules remain, and lost only some names. `lab.tables` needed no import of its own.
        spec = importlib.util.find_spec(address)
        if spec and spec.loader is not finder or address.count(".") == 1:
            finder.exec_module(importlib.import_module(address))
