"""JUnit XML, in the dialects that runners write."""

import os
import sys
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.model.runs import TestName
from autocode.runners import junit
from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from autocode.runners.events import Event, fold
from tests.runners.harness import Harness, Tree, fixture

PASSING = '<testsuite name="calc"><testcase name="two"/></testsuite>'


def read(folder, xml, heard=(), succeeded=False):
    if xml is not None:
        (folder / junit.REPORT).write_bytes(xml if isinstance(xml, bytes) else xml.encode())
    paths = ReporterPaths(folder, folder, folder / "root")
    return fold(junit.events(EndedCommand(paths, Tree({}), succeeded=succeeded), heard))


@pytest.mark.parametrize(
    ("case", "outcome", "cause"),
    [
        ("><system-out>\x1b[0m</system-out>", "passed", None),
        ("><flakyFailure/>", "passed", None),
        ("><skipped/>", "skipped", None),
        (' status="notrun">', "skipped", None),
        (' status="fail">', "failed", "behaviour"),
        ("><skipped/><failure/>", "failed", "behaviour"),
        ('><failure message="expected NameError"/><rerunFailure/>', "failed", "behaviour"),
        ('><error type="java.lang.ArithmeticException"/>', "failed", "behaviour"),
        ('><error type="java.lang.NoSuchMethodError"/>', "failed", "missing-name"),
        ("><error>Error: Call to undefined function fixed()</error>", "failed", "missing-name"),
        ('><error message="Address already in use"/>', "failed", "port"),
        (' file="a.py"><error message="collection failure"/>', "broken", "load"),
    ],
)
def test_outcomes(tmp_path, case, outcome, cause):
    report = read(tmp_path, f'<testsuite><testcase classname="calc" name="two"{case}</testcase></testsuite>')
    test = report.tests["calc::two"]
    assert (test.outcome, test.failure and test.failure.cause, report.finished) == (outcome, cause, True)


def test_nested_suites_and_absolute_paths(tmp_path):
    file = tmp_path / "root/tests/a.php"
    inner = f'<testsuite name="{file}" file="{file}"><testcase name="two"/></testsuite>'
    report = read(tmp_path, f'<testsuites xmlns="urn:x"><testsuite name="all">{inner}</testsuite></testsuites>')
    assert [(test.id, test.file) for test in report.tests.values()] == [("all > tests/a.php::two", "tests/a.php")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings(tmp_path, encoding):
    xml = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>' + PASSING.replace("two", "café")
    assert list(read(tmp_path, xml.encode(encoding)).tests) == ["calc::café"]


def test_failures_that_are_counted_and_not_named(tmp_path):
    assert read(tmp_path, PASSING.replace(">", ' errors="1">', 1)).having("failed")


@pytest.mark.parametrize(
    "xml", ["", PASSING[:-5], PASSING * 2, "<html/>", '<!DOCTYPE a [<!ENTITY b "c">]>' + PASSING, "\xff"]
)
def test_a_report_that_cannot_be_read_never_ends(tmp_path, xml):
    report = read(tmp_path, xml)
    assert (report.runners, report.finished, report.tests) == (("junit",), False, {})


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / junit.REPORT)
    assert not read(tmp_path, None).finished


def test_a_folder_of_reports(tmp_path):
    other = PASSING.replace("two", "three")
    command = f"mkdir -p \"$AUTOCODE_JUNIT\" && cd \"$_\" && echo '{PASSING}' > a.xml && echo '{other}' > b.xml"
    assert Harness(tmp_path).run(command).outcomes == {"calc::two": "passed", "calc::three": "passed"}


@pytest.mark.runners
def test_a_real_report_from_a_runner_that_we_do_not_hear(tmp_path):
    harness = Harness(tmp_path).write({"test_a.py": "def test_a():\n    assert 1 == 2\n\ndef test_b():\n    fixed()\n"})
    seen = harness.run(f'AUTOCODE_NESTED=1 {sys.executable} -m pytest --junitxml "$AUTOCODE_JUNIT"')
    assert (seen.report.runners, seen.cause("test_a"), seen.cause("test_b")) == (
        ("junit",),
        "behaviour",
        "missing-name",
    )


@pytest.mark.runners
def test_a_runner_that_we_hear_is_not_counted_twice(tmp_path):
    flags = '--test-reporter=junit --test-reporter-destination="$AUTOCODE_JUNIT"'
    seen = Harness(tmp_path).write(fixture("node-test")).run(f"node --test {flags}")
    assert (seen.report.runners, len(seen.report.tests)) == (("junit", "node:test"), 6)


def test_a_failure_is_kept_though_another_runner_has_a_test_of_that_name(tmp_path):
    heard = [Event("test", id="a.py::two", name=TestName(("two",)), outcome="passed")]
    assert read(tmp_path, PASSING.replace("/>", "><failure/></testcase>"), heard).having("failed")


def test_a_name_listed_twice_was_retried_only_if_the_build_succeeded(tmp_path):
    xml = '<testsuite failures="1"><testcase name="a"><failure/></testcase><testcase name="a"/></testsuite>'
    reports = [read(tmp_path, xml, succeeded=succeeded) for succeeded in (True, False)]
    outcomes = [{name: test.outcome for name, test in report.tests.items()} for report in reports]
    assert outcomes == [{"a": "passed"}, {"a": "failed", "a #2": "passed"}]


def test_other_xml_in_a_folder_of_reports_is_passed_over(tmp_path):
    (tmp_path / junit.REPORT).mkdir()
    for name, xml in {"a.xml": PASSING, "testng-results.xml": "<testng-results/>"}.items():
        (tmp_path / junit.REPORT / name).write_text(xml)
    report = read(tmp_path, None)
    assert (list(report.tests), report.finished) == (["calc::two"], True)


@given(st.dictionaries(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), st.booleans()), st.data())
def test_any_names_survive_and_any_cut_fails_closed(tmp_path_factory, cases, data):
    folder = tmp_path_factory.mktemp("junit")
    rows = [f"<testcase name={quoteattr(name)}>{'<failure/>' * bad}</testcase>" for name, bad in cases.items()]
    xml = f"<testsuite>{''.join(rows)}</testsuite>".encode()
    assert {name: test.outcome == "failed" for name, test in read(folder, xml).tests.items()} == cases
    assert not read(folder, xml[: data.draw(st.integers(0, len(xml) - 1))]).finished


@pytest.mark.parametrize(
    ("attributes", "path", "row"),
    [
        ('classname="tests.test_a" name="test_b[x::y]"', ("test_b",), ("x::y",)),
        ('classname="tests.test_a.Cart" name="test_b"', ("Cart", "test_b"), ()),
        ('classname="com.shop.CartTest" name="adds(int)[2]"', ("CartTest", "adds(int)"), ("2",)),
        ('classname="shop" name="TestX/one/two"', ("TestX",), ("one", "two")),
        ('classname="CartTest" name="testAdds with data set #0"', ("CartTest", "testAdds"), ("#0",)),
        ('classname="a.test.js" file="a.test.js" name="cart &gt; adds"', ("cart", "adds"), ()),
    ],
)
def test_a_name_is_read_in_parts(tmp_path, attributes, path, row):
    (test,) = read(tmp_path, f"<testsuite><testcase {attributes}/></testsuite>").tests.values()
    assert test.name == TestName(path, row)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("TestA/f(x)", TestName(("TestA",), ("f(x)",))),
        ("test_a[x::y]", TestName(("Cart", "test_a"), ("x::y",))),
        ("cart > 2 > 1 [a]", TestName(("cart", "2 > 1 [a]"))),
    ],
)
def test_a_result_that_was_heard_is_known_however_its_name_divides(tmp_path, written, name):
    heard = [Event("test", id=f"a file::{written}", name=name, outcome="passed")]
    assert read(tmp_path, f"<testsuite><testcase name={quoteattr(written)}/></testsuite>", heard).tests == {}


def test_a_retried_attempt_that_surefire_counts_is_no_failure_in_a_build_that_succeeded(tmp_path):
    xml = '<testsuite name="calc" failures="1"><testcase name="two"><flakyFailure/></testcase></testsuite>'
    assert not read(tmp_path, xml, succeeded=True).failing
    assert read(tmp_path, xml, succeeded=False).failing
