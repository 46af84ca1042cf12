"""The HTML pages in real Chromium, at a phone's width and by keyboard alone."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from autocode.record import view
from autocode.record.reader import BatchRow
from autocode.record.render import html
from tests.record import samples
from tests.support.tools import installed, program

pytestmark = pytest.mark.e2e
MARKUP = '</script></style><img src="other.png" onerror="alert(1)"><script>alert(2)</script>'


def look(page, folder, press):
    """Tabs to the control whose text starts with `press`, and presses Enter twice."""
    (folder / "page.html").write_text(page)
    tools = [installed("browser/node_modules"), program("chromium")]
    argv = [program("node"), Path(__file__).with_name("look.mjs"), *tools, folder / "page.html"]
    seen = json.loads(subprocess.run(argv, env=os.environ | {"PRESS": press}, capture_output=True, check=True).stdout)
    assert (seen["requests"], seen["errors"]) == ([(folder / "page.html").as_uri()], [])
    assert seen["backgrounds"][0] != seen["backgrounds"][1]
    assert not any(state["overflows"] for state in seen["afterPresses"])
    return seen


def test_a_record_with_20000_tests(tmp_path):
    sample = samples.measured()
    many = {f"tests/test_{'long' * 30}.py::test_{number}": "passed" for number in range(19_998)}
    runs = tuple(replace(run, tests=run.tests | many) for run in sample.runs)
    sample = replace(sample, runs=runs, plan=replace(sample.plan, goal=MARKUP))
    record = samples.write(sample, tmp_path / "record", log=MARKUP)
    seen = look(html.render(view.build(record)), tmp_path, "Passed wherever they ran")
    assert seen["heading"].startswith("UNVERIFIED") and seen["rows"] == 20_000
    assert [state["open"] for state in seen["afterPresses"]] == [True, False]


def test_a_batch_is_sorted_by_any_column(tmp_path):
    times = {"a": 10.0, "b": 9.5, "c": 9.25}
    rows = [BatchRow(id=name, verdict="FAIL", reasons=[MARKUP], reward=0, seconds=took) for name, took in times.items()]
    seen = look(html.render_batch(rows), tmp_path, "Seconds")
    assert [state["first"] for state in seen["afterPresses"]] == [["c", "b", "a"], ["a", "b", "c"]]
