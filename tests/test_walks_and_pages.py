"""Slices of a long pass, new pages under an array, and the chase within windows."""

from pathlib import Path

import numpy as np
import pytest
from conftest import needs_root

import labutils as lab
from labutils.errors import InputError
from labutils.measure.bench import Bench
from labutils.measure.chase import follow
from labutils.measure.streams import stream_kernel
from labutils.measure.sweep import Point
from labutils.measure.walks import in_slices
from labutils.units import KIB, MIB

COUNT = 1_400_000


def test_slices_follow_each_other_and_count_as_their_share():
    with Bench() as bench:
        a, b = bench.array(COUNT, fill=0), bench.array(COUNT, fill=2)
        point = in_slices(bench, Point({}, stream_kernel(bench, "scale")(a, b, 3.0, COUNT)))
        for taken in (1, 2, 3, 4, 5):
            bench.call(*point.walk.calls)
            done = np.flatnonzero(bench.read(a) == 6)
            assert done[-1] + 1 == len(done) == round(taken * point.walk.share * COUNT)
        assert len(done) > 0.97 * COUNT
        bench.fill(a, 0)
        bench.call(*point.walk.calls)
        assert bench.read(a)[0] == 6
        sample = bench.sample(point, calls=5)
        assert sample.seconds == pytest.approx(sample.wall_s * COUNT / len(done))


def test_a_slice_is_run_in_after_other_traffic_only(monkeypatch):
    with Bench() as bench:
        a, b = bench.array(COUNT), bench.array(COUNT)
        calls = [stream_kernel(bench, "read", tuned=t)(a, COUNT) for t in (False, True)]
        calls += [stream_kernel(bench, "copy", s)(a, b, COUNT) for s in ("normal", "streaming")]
        points, warm_ups = [in_slices(bench, Point({}, call)) for call in calls], []
        run = bench.run
        monkeypatch.setattr(bench, "run", lambda *a: warm_ups.append(a[2]) or run(*a))
        for n in (0, 1, 2, 2, 3, 0):
            bench.sample(points[n], 1, 2)
    assert [count > 0 for count in warm_ups] == [True, False, True, False, True, True]


@pytest.mark.parametrize("pages", ["small", "huge"])
def test_new_pages_keep_the_contents(pages):
    values = np.random.default_rng(0).random(5 * MIB // 8 + 3)
    with Bench() as bench:
        buffer = bench.upload(values, pages)
        bench.pages.wholly.append(buffer)
        assert all(bench.pages.renew(KIB) for _ in range(20))
        assert (bench.read(buffer) == values).all() and not bench.notes


def frame_of(bench, buffer):
    with Path(f"/proc/{bench.child._process.pid}/pagemap").open("rb", buffering=0) as pagemap:
        pagemap.seek(buffer.address // bench.machine.page_bytes * 8)
        return int.from_bytes(pagemap.read(8), "little") % 2**55


@needs_root
@pytest.mark.parametrize("pages", ["small", "huge"])
def test_the_kernel_confirms_that_they_are_other_pages(pages):
    with Bench() as bench:
        buffer, unwritten = (bench.array(KIB, fill=fill, pages=pages) for fill in (1, None))
        if not frame_of(bench, buffer):
            pytest.skip("this kernel does not show page frames")
        frames = {bench.pages.renew(KIB) and frame_of(bench, buffer) for _ in range(16)}
        assert len(frames) >= 5 and not frame_of(bench, unwritten)


def test_large_working_sets_and_placed_pages_stay():
    with Bench() as bench:
        bench.array(MIB)
        assert not bench.pages.renew(8 * MIB)
        bench.pages.are_placed = True
        assert not bench.pages.renew(KIB)


@pytest.mark.parametrize(("count", "window"), [(1, 64), (3, 64), (4096, 256), (1001, 70)])
def test_a_chain_in_windows_visits_every_line_once(count, window):
    with Bench() as bench:
        slots = bench.array(count * 8, "uint64", 0, "small")
        bench.call(bench.build("windows.c").link_windows(slots, count, 8, window))
        *path, end = np.array(follow(bench, slots, count)) // 8
    assert sorted(path) == list(range(count)) and end == 0
    if count == 4096:
        # Four tours through 16 windows, with no near neighbours and no favourite stride in a visit.
        assert np.count_nonzero(np.diff(np.array(path) // window)) <= 4 * 16
        position = np.argsort(path)
        assert abs(position[::2] - position[1::2]).min() > count // 4
        assert np.unique(np.diff(path), return_counts=True)[1].max() < 0.05 * count


def test_locality_is_a_key_of_the_chase_and_the_profile_uses_it():
    table = lab.run("latency", size="1MiB", locality=[None, "256KiB"])
    assert table["locality_bytes"].tolist() == [MIB, 256 * KIB]
    assert "without page walks" in repr(lab.profile())
    for bad in ("1KiB", 100_001, "wide"):
        with pytest.raises(InputError):
            lab.run("latency", size="1MiB", locality=bad)
