"""What holds for every ecosystem and every runner. Each folder in fixtures/runners/ has the same six tests."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.model.runs import TestReport
from autocode.runners import reporting, suites
from autocode.runners.sides import splice
from tests.runners.harness import COMMANDS, FIXTURES, Harness, Tree, fixture

TWO_SIDED = ["package.json", "vite.config.ts", "Cargo.toml", "src/lib.rs", "Makefile", "a.py", "setup.cfg"]


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.runners) for name in COMMANDS])
def seen(request, tmp_path_factory):
    return Harness(tmp_path_factory.mktemp("harness")).write(fixture(request.param)).run(COMMANDS[request.param])


def test_every_fixture_has_a_command():
    assert {folder.name for folder in FIXTURES.iterdir()} == set(COMMANDS)


def test_the_run_is_seen_to_its_end(seen):
    assert seen.code != 0
    assert (len(seen.report.runners), seen.report.finished, seen.report.unfinished) == (1, True, ())
    assert (seen.report.tampering, seen.report.leaks, seen.report.failures) == ((), (), ())
    assert len(seen.report.tests) == 6


def test_the_user_still_sees_the_runners_output(seen):
    assert "product_crashes" in seen.out + seen.err
    assert '{"' not in seen.out


def test_ids_and_files_hold_no_absolute_path(seen):
    for test in seen.report.tests.values():
        assert "café" not in test.id
        assert test.file.endswith((".js", ".go", ".rs"))
        assert not test.file.startswith(("/", "."))


def test_each_result_has_its_name_in_parts(seen):
    for test in seen.report.tests.values():
        assert test.name.title and test.id.endswith(test.name.title)
        assert test.file not in test.name.path and test.name.row == ()


def test_outcomes(seen):
    assert [seen.test(name).outcome for name in ("passes", "fails", "skipped")] == ["passed", "failed", "skipped"]


def test_an_assertion_is_told_from_a_crash_in_the_product(seen):
    asserted, crashed = seen.test("fails").failure, seen.test("product_crashes").failure
    assert (asserted.cause, asserted.asserted, asserted.in_product) == ("behaviour", True, False)
    assert (crashed.cause, crashed.asserted, crashed.in_product) == ("behaviour", False, True)


def test_a_failure_has_its_place(seen):
    asserted, crashed = seen.test("fails"), seen.test("product_crashes")
    assert asserted.failure.file == asserted.file and crashed.failure.file in ("calc.js", "calc.go", "src/lib.rs")
    assert asserted.failure.line > 0 and crashed.failure.line > 0 and crashed.failure.kind


def test_only_a_test_that_cannot_fail_is_vacuous(seen):
    assert seen.test("vacuous").vacuous
    assert not seen.test("passes").vacuous


def test_a_test_that_reads_source_as_text(seen):
    assert seen.cause("reads_source") == "source-text"


@pytest.mark.runners
@pytest.mark.parametrize("runner", COMMANDS)
def test_a_run_that_a_test_started_is_silent(tmp_path, runner):
    nested = Harness(tmp_path).write(fixture(runner)).run(f"AUTOCODE_NESTED=1 {COMMANDS[runner]}")
    assert "product_crashes" in nested.out + nested.err
    assert (nested.report.runners, nested.report.tests) == ((), {})


@pytest.mark.parametrize("runner", COMMANDS)
def test_one_suite_is_detected(runner):
    tree = Tree(fixture(runner))
    assert suites.detect(tree, tree, (), os.defpath) == [COMMANDS[runner].removesuffix(" --offline")]


def test_an_empty_tree_has_no_suite():
    assert suites.detect(Tree({}), Tree({}), (), os.defpath) == []


def test_a_file_of_no_language_is_not_spliced():
    assert splice("logo.bin", b"old", b"new") is None


@given(path=st.sampled_from(TWO_SIDED), product=st.binary(), tests=st.binary())
def test_splicing_bears_any_bytes(path, product, tests):
    assert isinstance(splice(path, product, tests), bytes | None)
    assert splice(path, product, product) in (product, None)


def test_instrumenting_reports_nothing_by_itself(tmp_path):
    harness = Harness(tmp_path)
    paths = harness.paths()
    harness.environment(paths, {})
    assert reporting.read_report(paths, "", Tree({})) == TestReport()
