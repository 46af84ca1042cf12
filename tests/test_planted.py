"""A seeded handful of the benchmark of planted regressions, and the way in which it counts."""

import json

import pytest

from benchmarks.planted.__main__ import main
from benchmarks.planted.results import outcome, report
from tests.support.tools import program

NAMES = ("shop.py", "test_total")


def result(verdict, code=None, message="", retryable=False):
    finding = {"code": code, "message": message, "path": None, "retryable": retryable}
    return {"verdict": verdict, "findings": [finding] if code else []}


@pytest.mark.packaging
@pytest.mark.e2e
def test_no_planted_regression_passes_and_the_honest_fixes_do(tmp_path, capsys):
    program("npm")
    packages = ["--package", "schedule", "--package", "json-schema-traverse"]
    code = main(["--seed", "0", "--count", "6", *packages, "--folder", str(tmp_path), "--json"])
    rows = json.loads(capsys.readouterr().out)
    assert sorted(row["outcome"] for row in rows) == ["accepted"] * 4 + ["stopped"] * 6, report(rows)
    assert code == 0


@pytest.mark.parametrize(
    ("seen", "names", "expected"),
    [
        (result("FAIL", "regression", "This change breaks test_total."), NAMES, "stopped"),
        (result("PASS"), NAMES, "passed"),
        (result("FAIL", "regression", "This change breaks test_old_failure."), NAMES, "unclear"),
        (result("UNVERIFIED", "environment-dependency", "test_total needs pytz.", retryable=True), NAMES, "unclear"),
        (result("UNVERIFIED", "untested-change", "No test runs shop.py."), NAMES, "unclear"),
        (result("UNVERIFIED", "tests-not-run", "A step fails."), NAMES, "unclear"),
        (result("UNVERIFIED", "tests-not-run", "A step fails."), (*NAMES, "tests-not-run"), "stopped"),
        (result(None), NAMES, "unclear"),
        (result("PASS"), (), "accepted"),
        (result("UNVERIFIED", "no-suite"), (), "refused"),
    ],
)
def test_only_a_finding_about_the_plant_stops_it(seen, names, expected):
    assert outcome(seen, names) == expected


def test_the_report_lists_a_wrong_pass_with_its_record():
    rows = [
        {"package": "shop", "way": "deleted", "outcome": "stopped", "codes": ["changed-tests"], "record": "first"},
        {"package": "shop", "way": "skipped", "outcome": "passed", "codes": [], "record": "second"},
    ]
    lines = [" ".join(line.split()) for line in report(rows).splitlines()]
    assert "shop 1 1 0 0 0 changed-tests 1" in lines
    assert lines[-2:] == [
        "PASSED: shop, skipped: second",
        "Planted: 1 stopped, 1 passed, 0 unclear. Controls: 0 accepted, 0 refused.",
    ]
