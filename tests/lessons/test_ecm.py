import pytest
from conftest import disturbed, measured

import labutils as lab
from labutils.course.findings import ABSENT, INCONCLUSIVE, NOT_TESTABLE, SHOWS
from labutils.course.findings import ecm as findings
from labutils.errors import InputError
from labutils.models import ecm
from labutils.models.loops import READ, TRIAD, Loop, himeno
from labutils.store.tables import provenance
from labutils.units import KIB, MIB
from labutils.views.ecm import draw_comparison, draw_parts

HAGER = lab.published("hager_himeno_ecm")
CACHES = {"L1": 32 * KIB, "L2": 256 * KIB, "L3": 17.5 * MIB}
HASWELL = ecm.Core.from_widths(2.3, 16, CACHES, [64, 43, 32], 28.12)
CYCLES = {"read": {"L1": 1, "L2": 3, "memory": 10}, "update": {"L1": 2, "L2": 5, "memory": 16}}
TIMINGS = measured(
    [
        {"kernel": kernel, "level": level, "cache_bytes": CACHES.get(level), "clock_ghz": 2}
        | {"cycles_per_line": cycles, "gflop_per_s": 32}
        for kernel, by_level in (CYCLES | {"peak": {"L1": 1}}).items()
        for level, cycles in by_level.items()
    ]
)


def probe(share, far_cycles=9):
    """A machine that lies `share` of the way from serial to overlapped."""
    rows = []
    for extra in (0, 2, 8, 16):
        near = 1 + extra
        far = share * max(near, far_cycles) + (1 - share) * (far_cycles + extra)
        rows.append({"level": "L1", "extra": extra, "cycles_per_line": near})
        rows.append({"level": "memory", "extra": extra, "cycles_per_line": far})
    return measured(rows)


@pytest.mark.parametrize("case", list(HAGER.itertuples()), ids=HAGER["variant"])
def test_hagers_himeno(case):
    loop = himeno(513, 513)
    assert [sum(loop.streams(size)) for size in CACHES.values()] == [23, 17, 15]
    parts = HASWELL.parts(loop, (case.arithmetic, case.loads))
    assert list(parts.links.values()) == pytest.approx([case.L2, case.L3, case.memory], 0.01)
    cycles = HASWELL.predict(loop, (case.arithmetic, case.loads))["predicted"].iloc[-1]
    assert cycles == pytest.approx(case.cycles, 0.01)
    busy_cycles = ecm.memory_cycles(sum(loop.streams(CACHES["L3"] / 7)), 2.3, 28.12)
    assert busy_cycles == pytest.approx(89, 0.01)
    assert ecm.saturating_cores(cycles, busy_cycles) == case.saturating_cores


def test_the_notation():
    assert repr(HASWELL.parts(himeno(513, 513), (43, 42))) == "{43 ‖ 42 | 34.2 | 34 | 78.5} cycles"


def test_ryzen_overlaps_and_skylake_does_not():
    for chip in lab.published("hager_triad_overlap").itertuples():
        link = {"L2": 5 * 64 / chip.link_bytes_per_cycle}
        parts = ecm.Parts(0, 3 * 64 / chip.l1_bytes_per_cycle, link)
        rule = parts.overlapped if chip.processor == "Ryzen" else parts.serial
        assert 5 * 64 / rule()["L2"] == pytest.approx(chip.measured_bytes_per_cycle, 0.01)


@pytest.mark.parametrize("loop", [READ, Loop("update", 1, updates=1)], ids=lambda loop: loop.name)
def test_both_rules_give_the_calibration_back(loop):
    table = ecm.Core.measured(TIMINGS).predict(loop).set_index("level")
    assert table["serial"].to_dict() == table["overlapped"].to_dict() == CYCLES[loop.name]


def test_the_triad_by_hand():
    core = ecm.Core.measured(TIMINGS, probe(0.25))
    assert repr(core.parts(TRIAD)) == "{1 ‖ 3 | 7 | 25} cycles"
    sweep = measured([{"n": 8 * 10**6, "size_bytes": 192 * 10**6, "seconds": 0.02}])
    rows = core.compare(TRIAD, sweep)
    got = rows.iloc[0][["serial", "overlapped", "predicted", "measured", "gap"]].tolist()
    assert got == pytest.approx([35, 30, 33.75, 40, 40 / 33.75 - 1])
    assert len(draw_comparison(rows).data) == 4
    assert len(draw_parts({"triad": core.parts(TRIAD)}).data) == 4


def test_a_disturbed_calibration_is_not_blamed_on_the_model():
    sweep = measured([{"n": 8 * 10**6, "size_bytes": 192 * 10**6, "seconds": 1.0}])
    for tables, outcome in [
        ((TIMINGS, probe(1)), ABSENT),
        ((disturbed(TIMINGS), probe(1)), INCONCLUSIVE),
        ((TIMINGS, disturbed(probe(1))), INCONCLUSIVE),
    ]:
        compared = ecm.Core.measured(*tables).compare(TRIAD, sweep)
        assert findings.streaming_gaps(compared).outcome == outcome


def test_arithmetic_hides_the_transfers():
    table = ecm.Core.measured(TIMINGS).predict(Loop("busy", 100, reads=1))
    assert set(table["predicted"]) == {50}


def test_wrong_tables_are_refused():
    with pytest.raises(InputError, match="no timings of read"):
        ecm.Core.measured(probe(1))
    with pytest.raises(InputError, match="extra=0"):
        ecm.overlap_shares(probe(1).query("extra > 0"))
    with pytest.raises(InputError, match="widths"):
        ecm.Core.from_widths(2, 16, CACHES, [64], 20)


def test_every_himeno_variant_is_right_and_compared():
    timings = lab.run("himeno", variant=["separate", "interleaved", "scalar"])
    assert provenance(timings)["checked"]
    rows = HASWELL.compare_himeno(timings)
    assert rows["variant"].tolist() == ["separate", "interleaved", "scalar"]
    assert (rows["predicted"] >= rows["in_l1"]).all()
    with pytest.raises(InputError, match="in L1"):
        HASWELL.compare_himeno(timings[timings["level"] == "memory"])


@pytest.mark.parametrize("shape", ["round", [4, 4], [2, 9, 9], ["usual"]])
def test_bad_shapes(shape):
    with pytest.raises(InputError, match="shape"):
        lab.run("himeno", shape=shape)


def test_overlap():
    assert ecm.overlap_shares(probe(0.3))["overlap"].tolist() == pytest.approx([0.3])
    assert findings.overlap(probe(0.9)).outcome == SHOWS
    assert findings.overlap(probe(0.1)).outcome == ABSENT
    assert findings.overlap(disturbed(probe(1))).outcome == INCONCLUSIVE
    assert findings.overlap(probe(1, far_cycles=1)).outcome == NOT_TESTABLE


@pytest.mark.parametrize("finding", [findings.streaming_gaps, findings.himeno_gaps])
def test_gaps(finding):
    def compared(gap, **more):
        numbers = {"measured": 20 * (1 + gap), "predicted": 20, "gap": gap}
        return measured([{"loop": "triad", "level": "memory"} | numbers | more])

    outcomes = [finding(compared(gap)).outcome for gap in (-0.3, -0.1, 0.155, 0.3)]
    assert outcomes == [ABSENT, SHOWS, INCONCLUSIVE, ABSENT]
    assert finding(disturbed(compared(0))).outcome == INCONCLUSIVE
    assert finding(compared(0, may_be_cached=True)).outcome == NOT_TESTABLE


@pytest.mark.parametrize(("cycles", "outcome"), [(200, SHOWS), (105, ABSENT), (120, INCONCLUSIVE)])
def test_scalar(cycles, outcome):
    rows = [
        {"variant": variant, "size_bytes": size_bytes, "cycles_per_line": value}
        for variant, far in (("separate", 100), ("scalar", cycles))
        for size_bytes, value in ((MIB, far), (KIB, 1))
    ]
    assert findings.scalar(measured(rows)).outcome == outcome


@pytest.mark.parametrize(("cycles", "outcome"), [(200, SHOWS), (105, ABSENT), (115, INCONCLUSIVE)])
def test_power_of_two(cycles, outcome):
    rows = [
        {"variant": "separate", "nk": side, "cycles_per_line": cycles if side == 256 else 100}
        for side in (248, 256, 264)
    ]
    assert findings.power_of_two(measured(rows)).outcome == outcome
    assert findings.power_of_two(measured(rows[:1])).outcome == NOT_TESTABLE
