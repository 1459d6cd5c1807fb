"""Every result in a log is imported, or its line is named."""

import re
import warnings

import pytest
from conftest import REPOSITORY, SHARED

from labutils.importers import ImportedResultWarning, import_results

STREAM, LIKWID, LATENCY = (
    (REPOSITORY / f"tests/fixtures/outputs/{name}.txt").read_text()
    for name in ("stream", "likwid-bench", "lat_mem_rd")
)
STREAM_RATES = {"copy": 20.0005, "scale": 16, "add": 24, "triad": 25}
NO_BANNER = LIKWID.partition("\n")[2]

pytestmark = pytest.mark.filterwarnings("error::labutils.importers.ImportedResultWarning")


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "job.log").write_text(text)
        return import_results(tmp_path / "job.log")

    return read


def rates(table):
    return dict(zip(table.kernel, table.gb_per_s, strict=True))


@pytest.mark.parametrize(
    "name", ["Fill", "fill", "Sum2", "Triad NT", "NT Copy", "Copy (nt)", "Read-only", "2D sweep"]
)
@pytest.mark.parametrize("before", ["Copy:", "Add:", "Solution"])
def test_a_kernel_of_any_name_is_imported(read, name, before):
    row = f"{name}:   7000.0   0.031000   0.030000   0.032000\n"
    table = read(STREAM.replace(before, row + before) * 2)
    assert [rates(run) for _, run in table.groupby("run")] == [STREAM_RATES | {name.lower(): 7}] * 2
    assert table.validated.all()
    assert table.size_bytes[table.kernel == name.lower()].isna().all()  # its arrays are unknown


@pytest.mark.parametrize("gap", ["-", "n/a", "1200.5"])
def test_a_column_of_flops_is_passed_over(read, gap):
    text = re.sub(r"(?m)^(\w+: +\S+)", rf"\1  {gap}", STREAM.replace("MB/s", "MB/s  MFlop/s"))
    assert rates(read(text)) == STREAM_RATES


def test_a_column_before_the_rate_is_not_taken_for_it(read):
    with pytest.raises(ValueError, match="line 6: MB/s is not the first column"):
        read(STREAM.replace("Best Rate MB/s", "MFlop/s  Best Rate MB/s"))


@pytest.mark.parametrize("form", ["**{}**", "*{}*", "__{}__", "`{}`", "<b>{}</b>", "[b]{}[/b]"])
@pytest.mark.parametrize("stressed", [r"\d+\.\d+", r"Triad:?|MByte/s:?", r"(?m)^\S.*"])
def test_emphasis_changes_nothing(read, form, stressed):
    plain = STREAM + LIKWID.replace("stream_avx", "load") + LATENCY
    assert read(re.sub(stressed, lambda found: form.format(found[0]), plain)).equals(read(plain))


def test_a_markdown_table(read):
    text = "| Function | Rate MB/s | Avg time | Min time | Max time |\n|---|---|---|---|---|\n"
    text += "| Copy | 1500.0 | 0.2 | 0.1 | 0.3 |\n| **Fill** | 2500.0 | 0.2 | 0.1 | 0.3 |\n"
    assert rates(read(text)) == {"copy": 1.5, "fill": 2.5}


def test_other_programs_output_after_a_table_is_no_kernel(read):
    ending = "-" * 30 + "\nElapsed: 12.5\nload average: 0.50 0.40 0.30\n"
    assert rates(read(STREAM[: STREAM.index("Solution")] + ending)) == STREAM_RATES


MANGLINGS = {
    "a slip in the first number": lambda line: re.sub(r"\.(\d)", r".O\1", line, count=1),
    "a slip in the last number": lambda line: line[:-1] + "l" + line[-1],
    "a remark": lambda line: line + " (best so far)",
    "a star": lambda line: line + " *",
    "a bullet": lambda line: "- " + line,
    "an arrow": lambda line: "=> " + line,
    "words before it": lambda line: "still waiting for the node " + line,
    "struck out": lambda line: f"~~{line}~~",
    "quoted": lambda line: " ".join(f'"{word}"' for word in line.split()),
    "brackets": lambda line: re.sub(r"(\d+\.\d+)", r"(\1)", line),
    "commas": lambda line: ",".join(line.split()),
    "no colon": lambda line: line.replace(":", " "),
    "an equals sign": lambda line: line.replace(":", " ="),
    "wrapped": lambda line: "\n".join(line.split(maxsplit=1)),
    "its second word is missing": lambda line: re.sub(r"\s+\S+", " n/a", line, count=1),
    "too long": lambda line: line + " " * 1000 + ".",
}
FILL = "Fill: 7000.0 0.031000 0.030000 0.032000\n"
RESULTS = [
    (STREAM, "Copy:", 20.0005),
    (STREAM, "Triad:", 25),
    (STREAM.replace("Add:", FILL + "Add:"), "Fill:", 7),
    (LIKWID + LIKWID.replace("123456.75", "7000.00"), "MByte/s:", 123.45675),
    (NO_BANNER + NO_BANNER.replace("123456.75", "7000.00"), "MByte/s:", 123.45675),
    (LATENCY, "0.00049", 1.25),
    (LATENCY, "1.50000", 12.5),
    (LATENCY, "64.00000", 101.125),
]


@pytest.mark.parametrize("mangling", MANGLINGS)
@pytest.mark.parametrize(("text", "start", "value"), RESULTS, ids=[case[1] for case in RESULTS])
def test_a_mangled_result_is_read_rightly_or_its_line_is_named(read, text, start, value, mangling):
    column = "ns_per_load" if text is LATENCY else "gb_per_s"
    whole = list(read(text)[column])
    lines = text.splitlines()
    index = next(n for n, line in enumerate(lines) if line.startswith(start))
    lines[index] = MANGLINGS[mangling](lines[index])
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            values = list(read("\n".join(lines) + "\n")[column])
        except ValueError as refusal:
            assert f"line {index + 1}:" in str(refusal)
            return
    if values != whole:
        whole.remove(value)
        assert values == whole
        assert f"line {index + 1}:" in "".join(str(warning.message) for warning in caught)


def test_a_strange_kernel_under_no_header_is_named(read):
    with pytest.warns(ImportedResultWarning, match="line 1: left out 'Fill: 7000.0"):
        assert rates(read(FILL + STREAM[STREAM.index("Copy") :])) == STREAM_RATES


def test_results_that_share_a_line_are_named(read):
    with pytest.warns(ImportedResultWarning, match="line 7: left out all but"):
        read(STREAM.replace("\nScale:", " Scale:"))
    with pytest.warns(ImportedResultWarning, match="line 8: left out all but"):
        read(LIKWID.replace("123456.75", "123456.75 MByte/s: 7000.00"))


def test_a_run_without_banner_or_rate_is_named(read):
    with pytest.warns(ImportedResultWarning, match="line 3: this likwid-bench run is cut off"):
        assert len(read(NO_BANNER.replace("MByte/s", "Lost") + NO_BANNER)) == 1


def test_retyped_points_after_a_remark_are_named(read):
    with pytest.warns(ImportedResultWarning, match="line 5: left out '4 9.5'.*line 6"):
        read("stride=64\n0.5 1.2\n1 1.3\nhere the cache ends\n4 9.5\n8 20.5\n")


def test_however_many_are_left_out_all_are_named(read):
    points = "".join(f"{size}.00000 {'2.000' if size == 8 else 'nan'}\n" for size in range(1, 12))
    with pytest.warns(ImportedResultWarning, match="line 6: .*5 more, on lines 7-8, 10-12"):
        read("stride=64\n" + points)


@pytest.mark.skipif(not (SHARED / "cases/misread").is_dir(), reason="the shared cases are not here")
@pytest.mark.parametrize(("name", "rows"), [("bold-values", 2), ("unknown-rows", 4)])
def test_shared_cases(name, rows):
    path = SHARED / f"cases/misread/{name}.txt"
    printed = re.findall(r"(\w+): +\**([\d.]+)", path.read_text())
    assert len(printed) == rows
    assert rates(import_results(path)) == {k.lower(): float(v) / 1000 for k, v in printed}
