"""A checker's answer on the candidate, compared with its answer on the base."""

from dataclasses import replace

import pytest

from autocode.model.runs import Exited, Failure, TestReport, TimedOut
from autocode.model.static import Diagnostic, StaticCheck, StaticPlan
from tests.support.world import FILES, World, changed

OLD = Diagnostic("shop.py", 7, "error: bad return on line 7")
NEW = Diagnostic("shop.py", 1, "error: bad call")
IN_A_TEST = replace(NEW, path="tests/test_a.py")
MISSING = Diagnostic("shop.py", 1, 'error: Cannot find implementation or library stub for module named "redis"')
GREEN, CRASH, HANG, DENIED = "green", "crash", "hang", "denied"
FAILED, DOUBTED = "FAIL static-check-failed", "UNVERIFIED new-diagnostics"


def world(before, now, again=None, check=None, **fields):
    """Each answer is one of the four words, or the diagnostics."""

    def alter(run):
        if not run.spec.static:
            return run
        answer = before if run.spec.side == "base" else again if run.spec.attempt and again else now
        report = TestReport(diagnostics=tuple(answer) if isinstance(answer, list) else ())
        if answer == DENIED:
            report = TestReport(failures=(Failure("sandbox"),))
        return replace(run, ending=TimedOut(9) if answer == HANG else Exited(int(answer != GREEN)), report=report)

    plan = StaticPlan(checks=(StaticCheck("lint", **check or {}),))
    return World(alter=alter).having(static=plan, test_side=frozenset({IN_A_TEST.path}), **fields)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (GREEN, [NEW], FAILED),
        (GREEN, [IN_A_TEST], FAILED),
        (GREEN, [MISSING], FAILED),
        (GREEN, CRASH, FAILED),
        (GREEN, HANG, DOUBTED),
        (GREEN, DENIED, "PASS"),
        ([OLD], [Diagnostic("shop.py", 9, "error: bad return on line 9")], "PASS"),
        ([OLD], [OLD, replace(NEW, is_warning=True)], "PASS"),
        ([OLD], [OLD, NEW], DOUBTED),
        ([OLD], [OLD, replace(OLD, line=1)], DOUBTED),
        ([replace(OLD, path="untouched.py")], [OLD], DOUBTED),
        ([OLD], CRASH, DOUBTED),
        (CRASH, CRASH, "PASS"),
        (HANG, HANG, "PASS"),
        (CRASH, [OLD], "PASS"),
        (CRASH, [OLD, NEW], DOUBTED),
    ],
)
def test_the_two_answers(before, now, expected):
    assert world(before, now).outcome() == expected


def test_a_green_candidate_costs_one_run():
    assert [spec.side for _, spec in world(CRASH, GREEN).observe().runs if spec.static] == ["candidate"]


def test_a_checker_that_gave_no_answer_is_named():
    assert any("`lint` could not be compared" in text for text in world(CRASH, CRASH).judge().limitations)


def test_old_diagnostics_move_with_their_file():
    files = FILES | changed("old.py", "product", "x", "") | changed("new.py", "product", "", "x")
    assert world([replace(OLD, path="old.py")], [replace(OLD, path="new.py")], files=files).outcome() == "PASS"


def test_what_our_checkout_causes_is_no_failure():
    assert world(GREEN, [NEW], again=GREEN).outcome() == "PASS"
    assert world(GREEN, [MISSING], declared="redis>=5").outcome() == "PASS"
    assert world(GREEN, [MISSING], uninstalled=("pyproject.toml",)).outcome() == "PASS"
    assert world(GREEN, [NEW], uninstalled=("pyproject.toml",)).outcome() == "UNVERIFIED dependencies-changed"


def test_a_guess_leaves_out_tests_and_a_project_that_never_kept_to_it():
    guess = {"is_guess": True}
    assert world(GREEN, [IN_A_TEST], check=guess).outcome() == "PASS"
    assert world(GREEN, [NEW], check=guess).outcome() == FAILED
    assert world([OLD] * 20, [*[OLD] * 20, NEW], check=guess).outcome() == "PASS"


def test_an_approval_outlives_moved_lines_and_covers_no_other_diagnostic():
    def key(*now):
        return world([OLD], [OLD, *now]).judge().proof.assessment.findings[0].key

    assert key(NEW) == key(replace(NEW, line=30)) != key(NEW, NEW)
