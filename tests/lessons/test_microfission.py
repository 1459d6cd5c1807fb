import math

import pytest
from conftest import disturbed, measured

import labutils as lab
from labutils.course.findings import ABSENT, INCONCLUSIVE, NOT_TESTABLE, SHOWS
from labutils.course.findings import microfission as findings
from labutils.errors import InputError
from labutils.models import dram
from labutils.models.bottlenecks import diagnose
from labutils.store.tables import provenance


def updates(*rows):
    keys = ("variant", "fields", "mupdates_per_s")
    return measured([dict(zip(keys, row, strict=True), threads=4) for row in rows])


@pytest.mark.parametrize(
    ("finding", "fast", "slow"),
    [
        (findings.gain, ("split and blocked", 4), ("fused", 4)),
        (findings.blocking, ("split and blocked", 4), ("split", 4)),
        (findings.streams, ("fused", 1), ("fused", 16)),
    ],
)
def test_findings_on_the_update(finding, fast, slow):
    table = updates((*fast, 135), (*slow, 100))
    assert finding(table).outcome == SHOWS
    assert finding(table.assign(mupdates_per_s=100)).outcome == ABSENT
    assert finding(disturbed(table)).outcome == INCONCLUSIVE
    assert finding(table.assign(may_be_cached=True)).outcome == NOT_TESTABLE
    alone = finding(table.assign(threads=1))
    assert alone.outcome == (NOT_TESTABLE if finding is findings.gain else SHOWS)


@pytest.mark.parametrize(("by_field", "words"), [(100, "seems to cope"), (130, "1.30 times")])
def test_no_gain_is_explained_by_the_control(by_field, words):
    table = updates(("fused", 4, 100), ("by field", 4, by_field), ("split and blocked", 4, 90))
    assert words in findings.gain(table).sentence


def test_counted():
    table = measured([{"size_bytes": 1, "ipc": 3.0}, {"size_bytes": 2, "ipc": 0.4}])
    assert findings.counted(table).outcome == SHOWS
    assert findings.counted(table.assign(ipc=2)).outcome == ABSENT
    assert findings.counted(disturbed(table)).outcome == INCONCLUSIVE
    hidden = findings.counted(table.assign(ipc=math.nan, counter_problem="Hidden."))
    assert hidden.outcome == NOT_TESTABLE and hidden.sentence.startswith("Hidden.")


def test_marker_cost():
    def table(cost):
        costs = {"none": 0, "clock": cost / 10, "software counter": cost}
        return measured(
            {"marker": name, "region_cycles": 100, "taken_cycles": 100 + c, "overhead_cycles": c}
            for name, c in costs.items()
        )

    assert "over 200,000 cycles" in findings.marker_cost(table(2000)).sentence
    assert findings.marker_cost(table(10)).outcome == ABSENT
    assert findings.marker_cost(disturbed(table(2000))).outcome == INCONCLUSIVE


def test_skew():
    table = measured([{"threads": 8, "skew_steps": s, "skew_ms": 5 * s} for s in (0.1, 0.9, 0.2)])
    assert findings.skew(table).outcome == SHOWS
    assert findings.skew(table.assign(skew_steps=0.01)).outcome == ABSENT
    assert findings.skew(disturbed(table)).outcome == INCONCLUSIVE
    assert findings.skew(table.assign(threads=1)).outcome == NOT_TESTABLE


@pytest.mark.parametrize(("streams", "banks"), [(1, 8), (4, 8), (12, 16), (96, 64)])
def test_the_simulator_agrees_with_the_formula(streams, banks):
    share = dram.hit_share(dram.requests(streams, count=300_000), banks)
    assert share == pytest.approx((1 - 1 / banks) ** (streams - 1), abs=0.03)


def test_a_queue_gathers_hits():
    assert [dram.hit_share([0, 3] * 3, 3, queue) for queue in (1, 6)] == [0, 4 / 6]


def test_the_simulator_brackets_rangers_page_hits():
    hits = lab.published("diamond_microfission_counters").iloc[-1]
    fused, split = (100 * dram.hit_share(dram.requests(s, 32768), 8) for s in (48, 4))
    assert fused < hits["fused_percent"] < hits["microfission_percent"] < split


def test_hommes_table_adds_up_as_printed():
    assert lab.published("diamond_function_lengths")["time_percent"].sum() == 95


def test_the_recipe():
    assert diagnose(4, 5, 8, (0.3, 0.66), (0.2, 0.53))["guilty"].tolist() == ["yes"] * 3
    assert diagnose(4, 2, 8, (0.6, 0.62), (0.2, 0.1))["guilty"].tolist() == ["no"] * 3
    assert diagnose(4, 5, 8)["guilty"].tolist() == ["unknown", "yes", "unknown"]
    assert diagnose(1, 5, 5)["guilty"].tolist() == ["unknown"] * 3
    with pytest.raises(InputError, match="between 0 and 1"):
        diagnose(4, 5, 8, (33, 66))


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        (
            "microfission",
            {"size": "1MiB", "fields": [1, 64], "threads": [1, "all"], "block": [64, "1MiB"]},
        ),
        ("marker_cost", {"cycles": 100}),
        ("skew", {"size": "1MiB", "steps": 3}),
    ],
)
def test_experiments_are_validated(name, keys):
    assert provenance(lab.run(name, **keys))["checked"]


@pytest.mark.parametrize("keys", [{"block": 100}, {"fields": 0}, {"size": 64}, {"counters": "x"}])
def test_bad_parameters(keys):
    with pytest.raises(InputError):
        lab.run("microfission", **keys)
