"""Which failures kill a mutant."""

import pytest

from autocode.adversarial.mutation import status_of
from autocode.adversarial.tested import FlippedCheck, what_is_tested
from autocode.model.runs import Exited, Failure, Run, RunSpec, TestName, TestReport, TestResult, TimedOut

HEADS = {"py": "def test_a():\n    %s\n", "js": "test('a', () => {\n%s\n});", "rs": "#[test] fn a() {\n%s\n}"}
HEADS["go"] = "package m; func TestA(t *testing.T) {\n%s\n}"


def run_with(*tests, ending=None):
    report = TestReport(tests={test.id: test for test in tests})
    return Run(RunSpec("check", "tree", "mutant"), ending or Exited(1), 1, report, "log")


def status_in(run, kind="value", exact=False, source=""):
    check = FlippedCheck("C1", run, [TestResult("flip", "passed")])
    return status_of(run, check, kind, exact, lambda _: source.encode())


def status(suffix, assertion, kind="value", exact=False):
    failure = Failure("behaviour", "no", asserted=True, file=f"t.{suffix}", line=2)
    run = run_with(TestResult("flip", "failed", failure=failure))
    return status_in(run, kind, exact, HEADS[suffix] % assertion)


@pytest.mark.parametrize(
    ("suffix", "any_value", "bound", "exact"),
    [
        ("py", "assert f(1) is not None", "assert f(1) > 0", "assert f(1) is not None and f(1) == 2"),
        ("js", "assert.equal(typeof f(1), 'number');", "assert.ok(f(1));", "expect(f(1)).toBe(2);"),
        ("js", "expect(f(1)).toBeDefined();", "assert.notEqual(f(1), 0);", "assert.deepEqual(f(1), [2]);"),
        ("go", "if got == nil { t.Fail() }", "if got == 0 { t.Fail() }", "if err != nil || got != 2 { t.Fail() }"),
        ("go", *(f'if {wrong} {{ t.Fatal("expected more") }}' for wrong in ("n == nil", "n == 0", "!Equal(n, 2)"))),
        ("py", *(f"if {wrong}: raise AssertionError(n)" for wrong in ("isinstance(n, str)", "n < 0", "n != 2"))),
        ("rs", "assert!(f(1).is_some());", "assert!(f(1) > 0);", "assert_eq!(f(1), 2);"),
    ],
)
def test_the_assertion_that_failed_decides(suffix, any_value, bound, exact):
    assert status(suffix, any_value) == "survived"
    assert (status(suffix, bound), status(suffix, bound, exact=True)) == ("killed", "survived")
    assert status(suffix, exact, exact=True) == "killed"


@pytest.mark.parametrize(
    ("suffix", "assertion"), [("go", "if err != nil { t.Fail() }"), ("rs", "assert!(f().is_ok());")]
)
def test_the_absence_of_an_error_tests_a_condition_and_no_value(suffix, assertion):
    assert (status(suffix, assertion, "condition"), status(suffix, assertion)) == ("killed", "survived")


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (run_with(TestResult("flip", "failed", failure=Failure("behaviour", "TypeError"))), "unviable"),
        (run_with(TestResult("the build", "broken", failure=Failure("load"))), "unviable"),
        (run_with(ending=TimedOut(5)), "timed out"),
        (
            run_with(
                TestResult("flip", "passed"), TestResult("old", "failed", failure=Failure("behaviour", asserted=True))
            ),
            "survived",
        ),
    ],
)
def test_crashes_builds_hangs_and_old_tests_kill_nothing(run, expected):
    assert status_in(run) == expected


@pytest.mark.parametrize(
    ("suffix", "name", "error", "no_error"),
    [
        ("py", "test_a", "with pytest.raises(E): f()", "never_raises(f)"),
        ("js", "a", "expect(f).toThrow();", "expect(f, 'no longer throws').not.toThrow();"),
        ("go", "TestA", "if err == nil { t.Fail() }", "if err != nil { t.Fail() }"),
        ("go", "TestA", "if r := recover(); r == nil { t.Fail() }", "if r := recover(); r != nil { t.Fail() }"),
        ("rs", "a", "assert!(f().is_err());", "gives_no_err(f());"),
    ],
)
def test_only_tests_of_an_error_are_excused(suffix, name, error, no_error):
    files = [{f"t.{suffix}": (HEADS[suffix] % body).encode()} for body in (error, no_error)]
    flip = TestResult(f"t::{name}", "passed", name=TestName((name,)))
    assert [what_is_tested(file, [flip], (), ()).only_errors for file in files] == [True, False]
