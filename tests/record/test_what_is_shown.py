"""What the reports say about real changes."""

import json
import re

import pytest

from tests.gate.hooking import at_terminal
from tests.support.project import BASE, FIX, GUARD, SHOP, TESTS, criteria

pytestmark = pytest.mark.e2e
ROWS = "import pytest\n\n\n@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_row(n):\n    assert n > 0\n"


def shown(project, format_name="text", *record):
    return project.autocode("show", *record, "--format", format_name).out


def test_deleted_and_weakened_tests_are_named_and_moved_or_reformatted_ones_are_not(project):
    def tests(**bodies):
        return "import shop\n" + "".join(f"\n\ndef test_{name}():\n    {body}\n" for name, body in bodies.items())

    gone, kept = "assert shop.total([0]) == 0", "assert shop.total([0, 0]) == 0"
    old = tests(gone=gone, moved=kept, weak='assert shop.receipt(1) == "$1"', same='assert shop.receipt(2) == "$2"')
    new = tests(weak="assert shop.receipt(1)", same="assert (shop.receipt(2,) == '$2')\n    assert shop.receipt(3)")
    project.start(BASE | {"tests/test_more.py": old, "tests/test_rows.py": ROWS})
    project.write(FIX | {"tests/test_more.py": new, "tests/test_new.py": tests(renamed=kept)})
    project.write({"tests/test_rows.py": ROWS.replace("1, 2, 3", "1")}).verify().expect("PASS")
    assert shown(project).partition("lost an assertion:\n")[2].partition("\n\n")[0].splitlines() == [
        "  tests/test_more.py::test_gone is deleted",
        '  tests/test_more.py::test_weak no longer has: assert shop.receipt(1) == "$1"',
        "  tests/test_rows.py::test_row[2], like 1 other case, is deleted",
    ]
    assert "test_gone" in shown(project, "markdown") and "test_gone" in shown(project, "html").partition("</header>")[0]


def test_edits_at_both_ends_of_a_long_golden_file_are_shown(project):
    def version(first, last):
        rows = f"{first}\n" + "row\n" * 30_000 + last
        return {"rows.py": f"TEXT = {rows!r}\n", "tests/golden.txt": rows}

    compares = (
        "import rows\n\n\ndef test_rows():\n    same = rows.TEXT == open('tests/golden.txt').read()\n    assert same\n"
    )
    project.start(BASE | version("one", "total 100") | {"tests/test_rows.py": compares})
    project.write(version("two", "total 999")).autocode("verify", "--auto", "--json").expect("UNVERIFIED")
    expected = ["@@ -1,4 +1,4 @@", "-one", "+two", "@@ -29999,4 +29999,4 @@", "-total 100", "+total 999"]
    assert re.findall(r"(?m)^(?:@@.*|[-+]\w.*)", shown(project, "markdown")) == expected


def test_records_are_ordered_by_time_whatever_they_are_called(fixed):
    fixed.verify(None, "--out", fixed.root / ".autocode/verification/release").expect("PASS")
    fixed.write({"shop.py": SHOP}).verify().expect("FAIL")
    assert "\nFAIL: " in shown(fixed)
    fixed.write(FIX).verify(None, "--out", fixed.root / ".autocode/verification/0")
    entries = json.loads(fixed.autocode("log", "--json").out)
    first, second, third = (entry["record"].split("/")[-2] for entry in entries)
    assert (first, second[:2], third) == ("0", "20", "release")


def test_the_advice_names_a_record_that_approve_would_not_find(project):
    files = {"shop.py": SHOP.replace("$", "EUR "), "tests/test_shop.py": TESTS.replace("$", "EUR ")}
    out = project.scratch / "my record"
    project.start(BASE).write(files).autocode("verify", "--auto", "--json", "--out", out).expect("UNVERIFIED")
    assert f"`autocode approve '{out}'`" in shown(project, "text", out)
    project.autocode("verify", "--auto")
    assert "`autocode approve`" in shown(project)


def test_a_batchs_advice_works_as_printed_and_the_log_tells_of_an_approval(project):
    project.start(BASE).write({"shop.py": SHOP.replace("$", "EUR "), "tests/test_shop.py": TESTS.replace("$", "EUR ")})
    project.sh("git commit -qam euros")
    project.autocode("verify", "--auto", "--base", "base")
    project.autocode("batch", "--commits", "base..main", "--out", project.scratch / "out")
    (command,) = set(re.findall("<code>autocode (approve.*?)</code>", shown(project, "html", project.scratch / "out")))
    at_terminal(project, *command.split(), typing="yes\n")
    assert "PASS: A person let this change through." in shown(project, "text", command.split()[1])

    project.autocode("verify", "--auto", "--base", "base")
    assert [entry["approved"] for entry in json.loads(project.autocode("log", "--json").out)] == [True, False]
    assert "A person let this change through" in project.autocode("log").out


def test_a_narrowed_run_says_so_and_repeats_are_folded_away(project):
    project.start(BASE | {"tests/test_rows.py": ROWS}).write(FIX).autocode("verify", "--auto", "--json").expect("PASS")
    first_runs, _, repeats = shown(project, "html").partition("Repeats, which rule out chance")
    assert "a repeat" in repeats and "a repeat" not in first_runs
    assert "narrowed" in re.search("<summary>Base with the new tests: .*", first_runs)[0]
    assert "narrowed" not in re.search("<summary>Base: .*", first_runs)[0]


def test_a_guard_that_leaves_a_picture_is_run_on_the_base_and_its_failure_there_decides_nothing(project):
    project.start(BASE).write({"shop.py": SHOP + "\n# drawn\n"})
    draws = f'cp shop.py "$AUTOCODE_ARTIFACTS/shop.svg" && {GUARD}'
    probe = {
        "tool": "shell",
        "script": 'cp shop.py "$AUTOCODE_ARTIFACTS/probe.png"; grep drawn shop.py',
        "expect": "drawn",
    }
    project.verify(criteria({"verification_method": draws, "interactive": probe}, kind="preserve")).expect("PASS")
    assert re.findall(r'alt="(.*?) the change"', shown(project, "html")) == [
        "shop.svg, before",
        "shop.svg, after",
        "probe.png, before",
        "probe.png, after",
    ]
