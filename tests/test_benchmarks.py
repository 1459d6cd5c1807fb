"""How `make bench` judges. What it measures is never tested."""

from conftest import measured

import labutils as lab
from benchmarks import exercises
from benchmarks.pairs import Row, Target, alternate


def test_the_median_of_the_pairs_ratios_is_judged():
    ours, theirs = [2, 30, 10], [1, 30, 10]
    assert "1 (1–2) | ≥ 1.15 | **missed**" in str(Row("read", "GB/s", ours, theirs, Target(1.15)))
    assert "| met |" in str(Row("read", "GB/s", ours, theirs, Target(0.9, 1.1)))
    assert "**missed**" in str(Row("cell", "s", [0.4, 0.6, 0.7], (), Target(most=0.5)))


def test_each_side_goes_first_in_turn():
    clock = iter(range(6)).__next__
    assert alternate(clock, clock, 3) == ([1, 2, 5], [0, 3, 4])


def test_a_starter_that_would_pass_its_check_is_reported(monkeypatch):
    def sweep(functions, *_, **__):
        seconds = {"starter": 0.007, "solution": 0.005}
        return measured([{"seconds": seconds[name]} for name in functions])

    monkeypatch.setattr(lab, "sweep", sweep)
    report = "\n".join(map(str, exercises.starters(1)))
    figures = "starter over solution | 7 ms | 5 ms | 1.4 (1.4–1.4)"
    assert f"`01-list-total`: {figures} | ≥ 2 | **missed**" in report
    assert f"`02-one-pass`: {figures} | ≥ 1.3 | met" in report
