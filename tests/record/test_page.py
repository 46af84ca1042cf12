"""The HTML pages in real Chromium, by keyboard alone. Each step leaves a screenshot in the test's folder."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from autocode.record import view
from autocode.record.reader import Batch, BatchRow
from autocode.record.render import html
from tests.record import samples
from tests.support.project import BASE, FIX, IGNORE, SHOP, criteria
from tests.support.tools import REPOSITORY, installed, program

pytestmark = pytest.mark.e2e
MARKUP = '</script></style><img src="other.png" onerror="alert(1)"><script>alert(2)</script>'
PHONE, DESKTOP = 360, 1280


def look(page, folder, *steps, width=PHONE):
    """What is on the page at first, and after each step. A step is the text of the control to press."""
    file = folder / f"page-{width}.html"
    file.write_text(page)
    tools = [installed("browser/node_modules"), program("chromium")]
    argv = [program("node"), Path(__file__).with_name("look.mjs"), *tools, file, str(width), *steps]
    seen = json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)
    assert (seen["requests"], seen["errors"]) == ([file.as_uri()], [])
    assert seen["backgrounds"][0] != seen["backgrounds"][1]
    assert not any(state["overflows"] for state in seen["states"])
    return seen["states"]


def test_a_record_with_20000_tests(tmp_path):
    sample = samples.measured()
    many = {f"tests/test_{'long' * 30}.py::test_{number}": "passed" for number in range(19_998)}
    runs = tuple(replace(run, tests=run.tests | many) for run in sample.runs)
    sample = replace(sample, runs=runs, plan=replace(sample.plan, goal=MARKUP))
    page = html.render(view.build(samples.write(sample, tmp_path / "record", log=MARKUP)))
    states = look(page, tmp_path, *["Passed wherever they ran"] * 2)
    assert states[0]["headings"][0].startswith("UNVERIFIED") and page.count('<th scope="row">') == 20_000
    assert [len(state["rows"]) for state in states] == [2, 502, 2]


def test_a_batch_is_sorted_by_any_column(tmp_path):
    results = {"a": ("PASS", 10.0), "b": ("UNVERIFIED", 9.25), "c": ("FAIL", 9.5)}
    rows = [
        BatchRow(id=name, verdict=verdict, reasons=[MARKUP] * 2, record="../gone", seconds=took)
        for name, (verdict, took) in results.items()
    ]
    states = look(html.render_batch(Batch(tmp_path, rows)), tmp_path, "Seconds", "Seconds", "Verdict")
    assert ["".join(state["rows"]) for state in states] == ["cba", "bca", "acb", "cba"]


def test_a_batchs_row_leads_to_its_report_and_a_test_to_its_log_in_a_folder_that_was_sent_on(project):
    project.start(BASE)
    for name, files in {"right": FIX, "wrong": FIX | {"shop.py": SHOP}}.items():
        project.write(files).sh(f"git checkout -qb {name} base && git commit -qam {name} && git checkout -q main")
    lines = [{"id": name, "branch": name, "base": "base", "auto": True} for name in ("right", "wrong")]
    (project.scratch / "lines").write_text("\n".join(map(json.dumps, lines)))
    project.autocode("batch", project.scratch / "lines", "--out", project.scratch / "out")
    sent = shutil.move(project.scratch / "out", project.scratch / "sent")
    page = project.autocode("show", sent, "--format", "html", env={"AUTOCODE_KEY": "another-key" * 4}).out
    for width in (PHONE, DESKTOP):
        table, report, log, back = look(page, project.scratch, "right", "failed", "All candidates", width=width)
        assert table["rows"] == back["rows"] == ["wrong", "right"]
        assert table["headings"] == ["2 candidates: 1 PASS, 1 FAIL, 0 UNVERIFIED"]
        assert [heading[:4] for heading in report["headings"]] == ["PASS"]
        assert "assert 3 == 5" in log["target"] and log["headings"] == report["headings"]


SERVER = """\
const prices = [2, 3];
const total = prices.slice(1).reduce((sum, price) => sum + price, 0);
const page = `<!doctype html><h1>Your cart</h1><p role="status">Total: $${total}</p>`;
require("node:http").createServer((_, reply) => reply.end(page)).listen(process.env.PORT, "127.0.0.1");
"""


def test_the_playwright_recipe_shows_the_page_before_and_after(project):
    examples = REPOSITORY / "docs/examples"
    browser = f"use: {{ launchOptions: {{ executablePath: {json.dumps(program('chromium'))} }},"
    settings = (examples / "playwright.config.mjs").read_text().replace("use: {", browser)
    manifest = json.dumps({"scripts": {"start": "node server.js"}})
    project.start(
        {".gitignore": IGNORE, "package.json": manifest, "server.js": SERVER, "playwright.config.mjs": settings}
    )
    shutil.copytree(installed("browser/node_modules"), project.root / "node_modules", symlinks=True)
    spec = (examples / "cart.spec.mjs").read_text()
    project.write({"server.js": SERVER.replace(".slice(1)", ""), "e2e/cart.spec.mjs": spec})
    project.verify(criteria("npx playwright test e2e/cart.spec.mjs")).expect("PASS")
    page = project.autocode("show", "--format", "html").out
    (state,) = look(page, project.scratch, width=DESKTOP)
    assert state["pictures"] == [["cart.png, before the change", 800], ["cart.png, after the change", 800]]
    assert "unchanged</span>" not in page
