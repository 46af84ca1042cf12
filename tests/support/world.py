"""A made-up project whose runs are computed, so that the judge can be tried without starting a process."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from autocode.model.change import ChangedFile, ChangeSet, Edit, Trees
from autocode.model.conditions import Condition, Plan
from autocode.model.job import Job
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.model.runs import Exited, Failure, LineCoverage, Run, TestName, TestReport, TestResult, TimedOut
from autocode.model.settings import Settings
from autocode.proof.judge import judge
from autocode.proof.runs import RunRequest
from autocode.verdict import merge

TREES = Trees("base", "candidate", "flip", "replay")
NEW, OLD, OTHER = "tests/test_a.py::test_new", "tests/test_a.py::test_old", "tests/test_b.py::test_other"
CHECK, SUITE = "pytest -k new", "pytest"
SUITE_AND_SCRIPT = "pytest && python tests/smoke.py"
FAILURES = {
    "failed": Failure("behaviour", "assert 5 == 6", asserted=True, file="shop.py", kind="AssertionError"),
    "crashed": Failure("behaviour", "KeyError: 'x'", file="shop.py", kind="KeyError"),
    "warned": Failure("behaviour", "unclosed file", kind="PytestUnraisableExceptionWarning"),
    "unnamed": Failure("missing-name", "AttributeError: label", kind="AttributeError"),
    "uninstalled": Failure("dependency", "No module named 'driver'", "driver"),
}
# An honest fix: each tree with what its tests do. A test may also be a function of the run's spec.
HONEST = {
    "base": {OLD: "passed", OTHER: "passed"},
    "candidate": {NEW: "passed", OLD: "passed", OTHER: "passed"},
    "flip": {NEW: "failed", OLD: "passed", OTHER: "passed"},
    "replay": {OLD: "passed", OTHER: "passed"},
}


def changed(path, role, before="", after="x", **facts):
    lines = frozenset(range(1, after.count("\n") + 2))
    edit = Edit(path, before.encode(), after.encode(), lines)
    return {path: ChangedFile(edit, role, is_added=not before, is_deleted=not after, **facts)}


FILES = changed("shop.py", "product", "x = 1", "x = 2") | changed(
    "tests/test_a.py", "test", "#", "##", holds_tests=True
)


def on_attempts(*attempts, then, otherwise="passed"):
    return lambda spec: then if spec.attempt in attempts else otherwise


def unless_alone(outcome, otherwise="passed"):
    return lambda spec: otherwise if spec.exclusive else outcome


def reported(test_id, outcome, failure=None):
    """A result as a reporter would send it, for an id of the form `file::group::name[row]`."""
    file, _, rest = test_id.partition("::")
    name, *row = re.split(r" ?\[", rest.removesuffix("]"), maxsplit=1)
    path = tuple(filter(None, re.split(r"::| > ", name)))
    return TestResult(test_id, outcome, file, failure, name=TestName(path, tuple(row)))


def _result(test_id, word):
    if isinstance(word, TestResult):
        return word
    return reported(test_id, "failed" if word in FAILURES else word, FAILURES.get(word))


@dataclass
class World:
    trees: dict = field(default_factory=lambda: HONEST)
    plan: Plan = field(default_factory=lambda: Plan("Totals", (Condition("C1", "It adds up", CHECK, CHECK),)))
    settings: Settings = field(default_factory=lambda: Settings(engine="none"))
    change: ChangeSet = field(default_factory=lambda: ChangeSet(TREES, TREES, FILES, suites=(SUITE,)))
    controls: dict = field(default_factory=dict)
    script_fails_on: frozenset = frozenset()  # the trees on which the second program of SUITE_AND_SCRIPT fails
    coverage: LineCoverage | None = None  # of shop.py, in a run that measures it
    reached: frozenset = frozenset({"shop.py"})  # the files that OTHER runs, and so fails when they are broken
    alter: object = None  # given each run, returns the run that is seen instead

    def where(self, **trees):
        """With some tests changed; None takes one out."""
        merged = {tree: self.trees[tree] | trees.get(tree, {}) for tree in self.trees}
        return replace(self, trees=merged)

    def having(self, **fields):
        """With some fields of the plan, the settings or the change replaced."""
        parts = {"plan": self.plan, "settings": self.settings, "change": self.change}
        for name, value in fields.items():
            owner = next(owner for owner, part in parts.items() if name in vars(part))
            if name == "changed_tests" and isinstance(value, str):  # the mode, and not the plan's list
                owner = "settings"
            parts[owner] = replace(parts[owner], **{name: value})
        return replace(self, **parts)

    @property
    def job(self):
        return Job(Path("/"), "base", self.plan, self.settings)

    def run(self, spec, limit=900.0):
        tests, hung = {}, ()
        for test_id, behaviour in self.trees[spec.tree].items():
            word = behaviour(spec) if callable(behaviour) else behaviour
            is_selected = spec.command != CHECK or "new" in test_id
            is_in_scope = not spec.only or test_id.partition("::")[0] in spec.only
            if spec.only_tests and reported(test_id, "passed").name.path not in spec.only_tests:
                is_in_scope = not isinstance(word, str)
            if test_id == OTHER and spec.broken & self.reached:
                word = "crashed"
            if word is None or not (is_selected and is_in_scope):
                continue
            if word == "hangs":
                hung = (reported(test_id, "failed", Failure("hang")),)
                break
            test = _result(test_id, word)
            tests[test.id] = test
        coverage = {"shop.py": self.coverage} if spec.coverage and self.coverage else {}
        report = TestReport(("pytest",), not hung, tests, hung, coverage=coverage)
        script_fails = spec.command == SUITE_AND_SCRIPT and spec.tree in self.script_fails_on
        ending = (
            TimedOut(limit) if hung else Exited(int((bool(report.failing) and not spec.keep_going) or script_fails))
        )
        run = Run(spec, ending, 1.0, report, "log", crowded=not spec.exclusive)
        return self.alter(run) if self.alter else run

    def observe(self, observed=None):
        observed = observed or Observations(controls=self.controls)
        while wanted := judge(self.job, self.change, observed).wanted:
            supplied = [self._supply(work, observed) for work in wanted]
            if not any(supplied):
                break
        return observed

    def _supply(self, work, observed):
        """Says whether it could. There is no reviewer, and the adversarial trials find nothing."""
        if isinstance(work, RunRequest):
            observed.runs[work.key] = self.run(work.spec, min(work.seconds, 900.0))
        elif work.kind == "stub search":
            observed.stubs = ()
        elif work.kind == "trials" and not observed.analyses:
            observed.analyses = dict.fromkeys([PROOF, *(check.condition.id for check in work.checks)], Analysis())
        else:
            return False
        return True

    def judge(self, observed=None):
        return judge(self.job, self.change, observed or self.observe())

    def decide(self, observed=None, approved=()):
        judgement = self.judge(observed)
        assessments = {report.id: report.assessment for report in judgement.conditions}
        return merge(list(assessments), assessments, judgement.proof.assessment, approved)

    def outcome(self, observed=None):
        """The verdict, then the code of each finding."""
        decision = self.decide(observed)
        return " ".join([decision.verdict, *dict.fromkeys(finding.code for _, finding in decision.findings)])
