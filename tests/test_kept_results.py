"""Which results a work folder keeps, and what advice says, outside a notebook."""

import pytest
from conftest import disturbed, measured

import labutils as lab
from labutils.course.findings import triad
from labutils.store import results, state


def stores(streaming_gb_per_s, key="memory", origin="measured"):
    rates = {"normal": 12, "streaming": streaming_gb_per_s}
    rows = [{"kernel": "triad", "stores": kind, "gb_per_s": rate} for kind, rate in rates.items()]
    facts = {"experiment": "bandwidth", "parameters": {"size": key}, "recording": "old"}
    return measured(rows, key=key, origin=origin, **facts)


def work_with(table):
    results.keep_measurement(table)
    triad.write_allocate(table)
    lab.plot(
        table,
        "stores",
        "gb_per_s",
        title="Stores",
        prediction=lab.predict("02-streaming-gain", "?"),
    )


def kept_rates():
    """The streaming rate, as each kind of saved item has it."""
    (finding,), (figure,) = state.recall_all("findings"), state.recall_all("figures")
    return {
        state.recall("measurements", "memory")["columns"]["gb_per_s"][1],
        float(finding["sentence"].split(" GB/s with streaming")[0].split()[-1]),
        figure["figure"]["data"][0]["x"][1],
        12 * state.recall("outcomes", "02-streaming-gain")["measured"],
    }


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ({}, {}, 24),
        ({}, {"origin": "recorded"}, 18),
        ({"origin": "recorded"}, {}, 24),
        ({"origin": "recorded"}, {"origin": "recorded"}, 24),
        ({}, {"key": "L1"}, 18),
    ],
)
def test_only_the_same_request_replaces_a_result_and_never_from_a_recording(
    work, first, second, kept
):
    work_with(stores(18, **first))
    work_with(stores(24, **second))
    assert kept_rates() == {kept}


@pytest.mark.parametrize(("origin", "kept"), [("measured", 1), ("recorded", 2)])
def test_an_outcome_from_the_release_is_safe_from_a_recording_if_it_may_be_ones_own(
    work, origin, kept
):
    results.keep_measurement(stores(12, origin=origin))
    state.keep("outcomes", "02-streaming-gain", {"question": "?", "unit": "", "measured": 1})
    work_with(stores(24, origin="recorded"))
    assert state.recall("outcomes", "02-streaming-gain")["measured"] == kept


def test_a_finding_is_labelled_by_its_table_and_not_by_the_setting():
    assert "in the recording" in repr(triad.write_allocate(stores(18, origin="recorded")))
    lab.use(where="recording")
    assert "in the recording" not in repr(triad.write_allocate(stores(18)))


def test_two_untitled_plots_with_the_same_axes_are_both_kept(work):
    for rate in (18, 24, 24):
        lab.plot(stores(rate), "stores", "gb_per_s")
    assert sorted(f["figure"]["data"][0]["x"][1] for f in state.recall_all("figures")) == [18, 24]


def test_advice_names_the_call_that_measures_again():
    table = lab.run("bandwidth", kernel="triad", size="16KiB")
    sentence = triad.wall(disturbed(table).assign(may_be_cached=False)).sentence
    call = sentence.split("`")[1]
    assert "fresh=True" in call
    assert eval(call).attrs["provenance"]["key"] == table.attrs["provenance"]["key"]


def test_nobody_is_told_to_measure_a_recording_again():
    sentence = triad.write_allocate(disturbed(stores(18, origin="recorded"))).sentence
    assert "only a live run" in sentence and "quieter" not in sentence
