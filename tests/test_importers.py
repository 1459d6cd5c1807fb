"""Reading other tools' output as people keep it."""

import gzip
import json
import os
import quopri
import warnings
from pathlib import Path

import pandas as pd
import pytest

from labutils.importers import ImportedResultWarning, import_results
from labutils.importers.files import MAX_FILE_BYTES, MAX_FILE_LINES

REPO = Path(__file__).resolve().parent.parent
FIXTURES = REPO / "tests" / "fixtures" / "outputs"
SHARED = REPO.parent / "shared" / "cases" / "outputs"
STREAM, FORTRAN, LIKWID, LATENCY = (
    (FIXTURES / f"{name}.txt").read_text()
    for name in ("stream", "stream-fortran", "likwid-bench", "lat_mem_rd")
)
FAILED = STREAM.replace("Solution Validates", "Failed Validation on array a[]")
ALL_TOOLS = STREAM + LIKWID + LATENCY

pytestmark = pytest.mark.filterwarnings("error::labutils.importers.ImportedResultWarning")


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "job.log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_results(path)

    return read


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def test_stream(read):
    table = read(STREAM)
    assert table.to_dict("list") == {
        "tool": ["stream"] * 4,
        "kernel": ["copy", "scale", "add", "triad"],
        "gb_per_s": [20.0005, 16, 24, 25],
        "validated": [True] * 4,
        "run": [1] * 4,
        "threads": [4] * 4,
        "size_bytes": [320_000_000] * 2 + [480_000_000] * 2,
    }
    assert table.attrs["provenance"] == {"origin": "imported", "source": "stream output in job.log"}


def test_likwid(read):
    (row,) = read(LIKWID).itertuples(index=False, name=None)
    assert row == ("likwid-bench", "stream_avx", 123.45675, None, 1, 2, 48000)


def test_latency_sizes_are_the_true_ones(read):
    table = read(LATENCY)
    assert list(table.size_bytes) == [512, 3072, 16384, 3 << 19, 64 << 20]
    assert list(table.ns_per_load) == [1.25, 1.251, 1.252, 12.5, 101.125]
    assert set(table.stride_bytes) == {64}


def test_old_fortran_keeps_the_usable_rates(read):
    with pytest.warns(ImportedResultWarning, match=r"line 4.*overflowed.*line 6.*Infinity"):
        table = read(FORTRAN)
    assert table[["kernel", "gb_per_s", "validated", "size_bytes"]].to_numpy().tolist() == [
        ["scaling", 0.4, None, 8_000_000],
        ["saxpying", 0.6, None, 12_000_000],
    ]


def test_mpi_stream_counts_every_rank(read):
    table = read(
        "Total Aggregate Array size = 8000 (elements)\nData is distributed across 4 MPI ranks\n"
        "   Array size per MPI rank = 2000 (elements)\n"
        "Number of Threads requested for each MPI rank = 2\n" + STREAM[STREAM.index("Function") :]
    )
    assert (table.threads[0], table.size_bytes[0]) == (8, 128_000)


PREFIXES = [
    "> ",
    ">> > ",
    "    ",
    " 3: ",
    "[0] ",
    "[1,0]<stdout>:",
    "node07: ",
    "run.out:",
    "2025-03-01T10:11:12.345Z ",
    "[2025-03-01 10:11:12] INFO ",
    "Mar  1 10:11:12 ",
    "[   12.345678] ",
]
DISGUISES = {
    **{repr(prefix): prefixed(prefix, ALL_TOOLS) for prefix in PREFIXES},
    **{name: ALL_TOOLS.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32")},
    "latin-1": ("Grüße\n" + ALL_TOOLS.replace(" ", "\xa0")).encode("latin-1"),
    "marked big-endian": ("\ufeff" + ALL_TOOLS).encode("utf-16-be"),
    "a stray byte": b"\x81\n" + ALL_TOOLS.encode(),
    "non-breaking spaces": ALL_TOOLS.replace(" ", "\xa0"),
    "holes": ALL_TOOLS.replace("Triad", "\0" * 4096 + "Triad") + "\0" * 99,
    "windows": ALL_TOOLS.replace("\n", "\r\n"),
    "old mac": ALL_TOOLS.replace("\n", "\r"),
    "double spaced": ALL_TOOLS.replace("\n", "\n\n"),
    "no last line end": ALL_TOOLS.rstrip(),
    "colours": prefixed("\x1b[1;32m", ALL_TOOLS.replace("\n", "\x1b[0m\n")),
    "quoted-printable": quopri.encodestring(ALL_TOOLS.replace(" ", "\xa0").encode()),
    "only looks quoted-printable": "MODE=3D\n======\n" + ALL_TOOLS,
    "decimal commas": ALL_TOOLS.replace(".", ","),
    "grouped digits": ALL_TOOLS.replace("20000.5", "20,000.5")
    .replace("123456.75", "123 456,75")
    .replace("20000000", "20,000,000"),
    "chatter": ALL_TOOLS.replace("1.50000", "Copy: 3 files\n1.50000") + "MB/s: 7\n128 4\n",
    "line numbers": "".join(f"{n}:{s}" for n, s in enumerate(ALL_TOOLS.splitlines(True))),
}


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguise_changes_nothing(read, name):
    plain = read(ALL_TOOLS)
    assert len(plain) == 10
    pd.testing.assert_frame_equal(read(DISGUISES[name]), plain)


@pytest.mark.parametrize(
    ("unit", "gb_per_s"),
    [("GB/s", 25000), ("MiB/s", 26.2144), ("(MBytes/sec)", 25), ("kB/s", 0.025)],
)
def test_units(read, unit, gb_per_s):
    assert read(STREAM.replace("MB/s", unit)).gb_per_s[3] == pytest.approx(gb_per_s)


def test_a_row_may_carry_its_own_unit(read):
    assert list(read("Copy: 12.5GB/s\nTriad: 900.0 MB/s\n").gb_per_s) == [12.5, 0.9]


def test_an_assumed_unit_is_announced(read):
    with pytest.warns(ImportedResultWarning, match="MB/s is assumed"):
        table = read(STREAM[STREAM.index("Copy") :])
    assert table.gb_per_s[3] == 25


def test_a_verdict_belongs_to_its_own_run(read):
    silent = STREAM[STREAM.index("Function") : STREAM.index("Solution")]
    with pytest.warns(ImportedResultWarning, match="failed validation"):
        runs = read(STREAM + silent + FAILED + STREAM).drop_duplicates("run")
    assert list(runs.validated) == [True, None, False, True]
    assert list(runs.threads.isna()) == [False, True, False, False]


def test_interleaved_ranks_are_kept_apart(read):
    ranks = prefixed("0: ", STREAM), prefixed("1: ", FAILED.replace("25000.0", "11000.0"))
    pairs = zip(*(rank.splitlines(True) for rank in ranks), strict=True)
    with pytest.warns(ImportedResultWarning, match="failed validation"):
        triads = read("".join(map("".join, pairs))).query("kernel == 'triad'")
    assert dict(zip(triads.gb_per_s, triads.validated, strict=True)) == {25: True, 11: False}


def test_series_are_distinct_with_the_same_stride_or_none(read):
    table = read(LATENCY * 2 + LATENCY.removeprefix('"stride=64\n'))
    assert table.groupby("series").size().to_dict() == {
        "1: stride 64": 5,
        "2: stride 64": 5,
        "3: stride unknown": 5,
    }


def test_other_lmbench_blocks_are_not_latency(read):
    assert len(read(LATENCY + "Memory load parallelism\n0.001024 8.01\n134.217728 7.5\n")) == 5


@pytest.mark.parametrize("text", [STREAM, LIKWID, LATENCY], ids=["stream", "likwid", "latency"])
def test_no_cut_gives_a_wrong_number(read, text):
    column = "ns_per_load" if text is LATENCY else "gb_per_s"
    whole = list(read(text)[column])
    for length in range(len(text)):
        with warnings.catch_warnings(action="ignore"):
            try:
                values = list(read(text[:length])[column])
            except ValueError as error:
                assert "no usable number" in str(error)
                continue
        assert values == whole[: len(values)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STREAM.replace("25000.0", "25,000"), r"line 10: '25,000' is ambiguous.*25000 or 25.000"),
        (STREAM.replace(".", ",").replace("25000,0", "25.000"), "line 10: '25.000' is ambiguous"),
        (STREAM.replace("25000.0", "25 000.0"), "line 10: '25 000.0' is ambiguous"),
        (STREAM.replace("25000.0", "25O00.0"), "line 10: '25O00.0' is not a number"),
        (STREAM.replace("MB/s", "Mb/s"), "bits or bytes"),
        (STREAM.replace("MB/s", "Gbit/s"), "line 6: 'Gbit/s' is not a known unit"),
        (LIKWID.replace("123456.75", "123,456"), "line 8: '123,456' is ambiguous"),
        (LIKWID.replace("123456.75", "-nan"), "no usable number: line 8"),
        (LATENCY.replace("12.500", "12,500"), "line 5: '12,500' is ambiguous"),
        (STREAM.replace("25000.0", "25\0\x000.0"), r"line 10: '25\?0.0' is not a number"),
        (bytes(range(256)) * 20, "binary"),
        (STREAM.encode("utf-16-le"), "as UTF-8 text"),
        ("", "no usable number"),
        ("0.5 1.25\n1.0 2.5\n2.0 3.5\n", "no usable number"),
        (gzip.compress(STREAM.encode(), mtime=0), "binary"),
        (b"\x7fELF\0\0" + STREAM.encode(), "binary"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_refusals(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_limits(read):
    with pytest.raises(ValueError, match="16 MiB"):
        read(STREAM + " " * MAX_FILE_BYTES)
    with pytest.raises(ValueError, match="200000 lines"):
        read(STREAM + "\n" * MAX_FILE_LINES)


def test_things_that_are_not_files(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with pytest.raises(ValueError, match="pipe or device"):
        import_results(tmp_path / "fifo")
    with pytest.raises(ValueError, match="is a folder"):
        import_results(tmp_path)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        import_results(tmp_path / "absent")


@pytest.mark.parametrize("piece", ["1", "1,", "> ", "[", "a:", "=3D", "Copy: ", "\x1b[1", "=\n"])
def test_repetitive_text_causes_no_hang(read, piece):
    with pytest.raises(ValueError, match="no usable number"):
        read((piece * (990 // len(piece)) + "x\n") * 50 + piece * 50_000)


def test_the_lessons_examples():
    latency = import_results(REPO / "data" / "examples" / "lat_mem_rd.txt")
    assert (latency.size_bytes.min(), latency.size_bytes.max()) == (512, 64 << 20)
    bandwidth = import_results(REPO / "data" / "examples" / "likwid-bench.txt")
    assert list(bandwidth.kernel) == ["stream_avx_fma"] * 6
    assert bandwidth.size_bytes.is_monotonic_increasing


CASES = json.loads((SHARED / "expected.json").read_text()) if SHARED.is_dir() else {}


@pytest.mark.skipif(not CASES, reason="the collection of real outputs is not here")
@pytest.mark.parametrize("name", CASES)
def test_real_outputs(name):
    case = CASES[name]
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = import_results(SHARED / name)
    assert len(caught) == (case.get("validated") is False)
    assert set(table.tool) == {case["tool"]}
    if case["tool"] == "stream":
        runs = [dict(zip(r.kernel, r.gb_per_s * 1e3, strict=True)) for _, r in table.groupby("run")]
        assert runs == [pytest.approx(run) for run in case["runs_mb_per_s"]]
        assert set(table.validated) == {case["validated"]}
        assert set(table.threads.fillna(0)) == {case["threads"] or 0}
        assert table.size_bytes.fillna(0).max() == 24 * (case["array_elements"] or 0)
    elif case["tool"] == "likwid-bench":
        assert [(r.kernel, r.threads, r.size_bytes, r.gb_per_s) for r in table.itertuples()] == [
            (r["test"], r["threads"], r["size_bytes"], pytest.approx(r["mb_per_s"] / 1e3))
            for r in case["runs"]
        ]
    else:
        groups = table.groupby("series", sort=False)
        for (_, found), series in zip(groups, case["series"], strict=True):
            assert len(found) == series["points"]
            assert set(found.stride_bytes) == {series["stride_bytes"]}
            for index, key in ((0, "first_mib_ns"), (-1, "last_mib_ns")):
                row = found.iloc[index]
                assert [round(row.size_bytes / 2**20, 5), row.ns_per_load] == series[key]
