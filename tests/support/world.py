"""A made-up project whose runs are computed, so that the judge can be tried without starting a process."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from autocode.model.change import ChangedFile, ChangeSet, Trees
from autocode.model.conditions import Condition, Plan
from autocode.model.edits import Edit
from autocode.model.job import Job
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.model.runs import Exited, Failure, Run, TestReport, TestResult, TimedOut
from autocode.model.settings import Settings
from autocode.proof.judge import WantsTrials, judge
from autocode.proof.runs import RunRequest
from autocode.verdict import merge

TREES = Trees("base", "candidate", "flip", "replay")
NEW, OLD, OTHER = "tests/test_a.py::test_new", "tests/test_a.py::test_old", "tests/test_b.py::test_other"
CHECK, SUITE = "pytest -k new", "pytest"
FAILURES = {
    "failed": Failure("behaviour", "assert 5 == 6", asserted=True, kind="AssertionError"),
    "crashed": Failure("behaviour", "KeyError: 'x'", kind="KeyError"),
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
    return {path: ChangedFile(edit, role, not before, not after, **facts)}


FILES = changed("shop.py", "product", "x = 1", "x = 2") | changed(
    "tests/test_a.py", "test", "#", "##", holds_tests=True
)


def on_attempts(*attempts, then, otherwise="passed"):
    return lambda spec: then if spec.attempt in attempts else otherwise


def unless_alone(outcome, otherwise="passed"):
    return lambda spec: otherwise if spec.exclusive else outcome


def result(name, word):
    file = name.partition("::")[0]
    if isinstance(word, TestResult):
        return word
    return TestResult(name, "failed" if word in FAILURES else word, file, FAILURES.get(word))


@dataclass
class World:
    trees: dict = field(default_factory=lambda: HONEST)
    plan: Plan = field(default_factory=lambda: Plan("Totals", (Condition("C1", "It adds up", CHECK, CHECK),)))
    settings: Settings = field(default_factory=lambda: Settings(engine="none"))
    change: ChangeSet = field(default_factory=lambda: ChangeSet(TREES, TREES, FILES, suites=(SUITE,)))
    controls: dict = field(default_factory=dict)
    alter: object = None  # given each run, returns the run that is seen instead

    def where(self, **trees):
        """With some tests changed; None takes one out."""
        merged = {tree: self.trees[tree] | trees.get(tree, {}) for tree in self.trees}
        return replace(self, trees=merged)

    def having(self, **fields):
        """With some fields of the plan, the settings or the change replaced."""
        parts = {
            name: replace(
                part, **{key: value for key, value in fields.items() if key in vars(part) and key != "changed_tests"}
            )
            for name, part in (("plan", self.plan), ("settings", self.settings), ("change", self.change))
        }
        if listed := fields.get("changed_tests"):
            name = "settings" if isinstance(listed, str) else "plan"
            parts[name] = replace(parts[name], changed_tests=listed)
        return replace(self, **parts)

    @property
    def job(self):
        return Job(Path("/"), "base", self.plan, self.settings)

    def run(self, spec, limit=900.0):
        tests, ending, unfinished = {}, None, ()
        for name, behaviour in self.trees[spec.tree].items():
            word = behaviour(spec) if callable(behaviour) else behaviour
            is_chosen = (spec.command != CHECK or "new" in name) and (
                not spec.only or name.partition("::")[0] in spec.only
            )
            if word == "hangs" and is_chosen:
                ending, unfinished = (
                    TimedOut(limit),
                    (TestResult(name, "failed", name.partition("::")[0], Failure("hang")),),
                )
                break
            if word is not None and is_chosen:
                test = result(name, word)
                tests[test.id] = test
        report = TestReport(("pytest",), ending is None, tests, unfinished)
        run = Run(spec, ending or Exited(int(bool(report.failing))), 1.0, report, "log", crowded=not spec.exclusive)
        return self.alter(run) if self.alter else run

    def observe(self, observed=None):
        observed = observed or Observations(controls=self.controls)
        while wanted := judge(self.job, self.change, observed).wanted:
            supplied = [self._supply(work, observed) for work in wanted]
            if not any(supplied):
                break
        return observed

    def _supply(self, work, observed):
        """Says whether it could. There is no reviewer, and the trials find nothing."""
        if isinstance(work, RunRequest):
            observed.runs[work.key] = self.run(work.spec, min(work.seconds, 900.0))
        elif isinstance(work, WantsTrials) and not observed.analyses:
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

    def outcome(self):
        """The verdict, then the code of each finding."""
        decision = self.decide()
        return " ".join([decision.verdict, *dict.fromkeys(finding.code for _, finding in decision.findings)])
