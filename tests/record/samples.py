"""A verification in which every stored type occurs, with nothing in it that depends on the clock or the machine."""

from dataclasses import replace

from autocode.model.assessment import Assessment, ChangedTest, Finding, ListedTest
from autocode.model.conditions import Condition, Plan, Probe
from autocode.model.job import CandidateRef, Pins
from autocode.model.reviews import Attempt, Usage
from autocode.model.runs import LineCoverage
from autocode.model.settings import Settings
from autocode.model.verification import ConditionReport, ProofReport, RunEntry, Trials, Verification
from autocode.process.credentials import Mask
from autocode.record.writer import RecordBuilder

KEY = "the-key-of-the-stored-fixtures-and-of-nothing-else"
CENTS, LABEL = "tests/test_prices.py::test_cents", "tests/test_prices.py::test_label"
CHANGED = ChangedTest(
    LABEL,
    "tests/test_prices.py",
    "assert 'Total: 3' == 'total: 3'",
    '@@ -8,2 +8,2 @@\n def test_label():\n-    assert label(3) == "total: 3"\n+    assert label(3) == "Total: 3"\n',
    "5d41402abc4b2a76",
)
_BREAKS = "This change breaks 1 existing test, which it also edited or deleted:"
WAITING = Finding(  # worded as in the golden files
    "UNVERIFIED",
    f"{_BREAKS}\n{LABEL}",
    "If that is not intended, restore the behaviour.",
    "If it is, run `autocode approve`.",
    needs_approval=True,
    code="changed-tests",
    path=CHANGED.path,
    line=9,
    changed=(CHANGED,),
    actor="author-or-approver",
    key="7d793037a0760186",
)
DIFF = """\
diff --git a/prices.py b/prices.py
--- a/prices.py
+++ b/prices.py
@@ -1,2 +1,4 @@
 def total(amounts):
-    return sum(amounts)
+    if not amounts:
+        return 0
+    return round(sum(amounts), 2)
"""


def finding(level, code, text, **fields):
    return Finding(level, text, **{"code": code, "actor": "author", "key": code} | fields)


def run(number, side, tests):
    code = int("failed" in tests.values())
    log = f"logs/{number:03}-{side}.log"
    return RunEntry("pytest", side, str(number) * 40, code, False, 0.5, False, log, (), ("pytest",), True, tests)


def verification(**changes):
    probe = Probe("shell", "./smoke.sh", "ok", 5.0)
    condition = Condition("C1", "0.1 plus 0.2 totals 0.30", "pytest", "pytest", probe=probe)
    met = Assessment(("`pytest`: 2 tests passed.",))
    sample = Verification(
        id="20260102T030405.000-abcdef",
        root="/home/dev/shop",
        started_at="2026-01-02T03:04:05.000Z",
        completed_at="2026-01-02T03:04:07.000Z",
        seconds=2.0,
        pins=Pins("7af9208c5d4987d3", "b" * 40, "c" * 64, "d" * 64),
        source=CandidateRef("worktree", "1" * 40, carried={"_version.py": "e" * 64}, stageable=("11e696acf013800e",)),
        plan=Plan("Totals are rounded to cents", (condition,)),
        settings=Settings(engine="command", adversarial=True),
        isolation="bubblewrap",
        engine="command",
        conditions=(ConditionReport("C1", met, "1 failed", "2 passed", (CENTS,), trials=Trials(1.0, True, False)),),
        proof=ProofReport(
            Assessment(("One test failed before and passes now.",), (WAITING,)),
            kind="bugfix",
            suites=("pytest",),
            fail_to_pass=(CENTS,),
            changed=(LABEL,),
        ),
        runs=(
            run(1, "candidate", {CENTS: "passed", LABEL: "passed"}),
            run(2, "flip", {CENTS: "failed", LABEL: "failed"}),
            run(3, "base", {LABEL: "passed"}),
            run(4, "replay", {LABEL: "failed"}),
        ),
        calls=(Attempt(("C1",), "judge", "command", None, 1.5, Usage(900, 100, 50, 0.01), "Is it met?", "Yes."),),
        failing_tests=0,
        notes=("Ignored files came along: _version.py.",),
        unverified=("The review's provenance is unknown: it does not show how a real model does.",),
        verdict_file=None,
    )
    return replace(sample, **changes)


def measured():
    """The same, with all that a report can show."""
    sample = verification()
    runs = tuple(
        replace(run, messages={LABEL: CHANGED.message}) if run.side == "replay" else run for run in sample.runs
    )
    waiting = replace(WAITING, text=_BREAKS, tests=(ListedTest(LABEL),), test_count=1)
    proof = replace(
        sample.proof,
        assessment=replace(sample.proof.assessment, findings=(waiting,)),
        changed_tests=(CHANGED,),
        followed=("tests/test_tax.py::test_rate",),
    )
    return replace(sample, runs=runs, proof=proof, changed_lines={"prices.py": LineCoverage(run=(2, 4), missed=(3,))})


def write(sample, place, secrets=None, diff=DIFF, log="collected 2 items\n"):
    """Writes `sample` as a real record at `place`."""
    builder = RecordBuilder(place.with_name(f".{place.name}-staging"), Mask(secrets or {}))
    builder.keep("change.diff", diff.encode())
    for entry in sample.runs:
        builder.keep(entry.log, log.encode())
    builder.keep_calls(sample.calls)
    return builder.finish(replace(sample, calls=tuple(builder.calls)), place, KEY.encode())
