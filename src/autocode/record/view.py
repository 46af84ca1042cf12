"""The one view of a record that every report format is rendered from. It decides what is said, and they decide how."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autocode import findings
from autocode.model.assessment import Assessment, ChangedTest, Finding, Verdict, by_diff
from autocode.model.conditions import REVIEWED_UNDER_AUTO, Condition
from autocode.model.runs import LineCoverage
from autocode.model.text import count, join_truncated, one_line, ranges
from autocode.model.verification import RunEntry, Verification
from autocode.record.evidence import total_usage
from autocode.record.formats import Result
from autocode.record.reader import RECORDS, Record
from autocode.verdict import DecidedReport, Decision, decide

TREES = {
    "base": "base",
    "flip": "base with the new tests",
    "candidate": "candidate",
    "replay": "candidate with the old tests",
    "mutant": "candidate broken on purpose",
    "added": "code with further tests",
}
WEAKENED = "Old tests that were deleted or lost an assertion"


@dataclass(frozen=True)
class Expectation:
    """An old test that does not pass on the candidate in its old form."""

    test: ChangedTest
    status: str
    allowed: bool
    diff: str = ""  # of the tests that share one, only the first has it
    shares_a_diff: bool = False  # with the test before it

    @property
    def remark(self) -> str:
        return f"({self.status}), with the same diff" if self.shares_a_diff else f"({self.status})"


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    headline: str  # a sentence
    folder: Path
    rows: tuple[DecidedReport, ...]  # one for each condition
    proof: DecidedReport
    conditions: Mapping[str, Condition] = field(default_factory=dict)  # by id; empty when a recheck has failed
    proof_kind: str = ""
    reasons: tuple[Finding, ...] = ()  # each introduced by its condition's id; evidence against the change comes first
    goal: str = ""
    subject: str = ""  # the repository, and the two states of it that were compared
    stale: str = ""  # a warning that the verdict may be out of date
    flips: tuple[str, ...] = ()
    weakened: tuple[str, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    listed_tests: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by a title
    changed_lines: Mapping[str, LineCoverage] = field(default_factory=dict)
    limitations: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    reviewer: str = ""  # its name and what it cost; empty when none was called
    facts: Mapping[str, str] = field(default_factory=dict)
    runs: tuple[RunEntry, ...] = ()
    tree: str = ""  # the candidate's
    root: str = ""

    @property
    def missed(self) -> list[str]:
        """For each file, the changed lines that no test ran, such as "shop.py: 3-5, 9"."""
        files = self.changed_lines.items()
        return [f"{path}: {', '.join(ranges(coverage.missed))}" for path, coverage in files if coverage.missed]

    def advice(self, finding: Finding) -> list[str]:
        """For a reader on the machine that has the record."""
        return [naming_the_record(text, self.folder) for text in advice(finding)]

    def title(self, row: DecidedReport) -> str:
        return f"{row.id}: {self.conditions[row.id].criterion}"


def build(record: Record, stale: str = "") -> Report:
    """`stale` says why the record does not describe the source any more, if that is so."""
    verification, decision = record.verification, decide(record.verification)
    proof = verification.proof
    conditions = {condition.id: condition for condition in verification.plan.conditions}
    listed_tests = {
        "Followed a move or a rename": proof.followed,
        "Flaky: failed, then passed when repeated": proof.flaky,
        "Already failing on the base": proof.already_broken,
        "Added stubs and TODOs": proof.stubs,
    }
    reviewer = _reviewer(verification)
    return Report(
        verdict=decision.verdict,
        headline=headline(verification, decision),
        folder=record.folder,
        rows=decision.rows,
        proof=decision.proof,
        conditions=conditions,
        proof_kind=proof.kind,
        reasons=tuple(introduced(finding, conditions.get(name)) for name, finding in decision.findings),
        goal=verification.plan.goal,
        subject=_subject(verification),
        stale=f"This record is stale, so its verdict may no longer hold: {stale}." if stale else "",
        flips=proof.fail_to_pass,
        weakened=proof.weakened,
        expectations=_expectations(verification, decision),
        listed_tests={title: tests for title, tests in listed_tests.items() if tests},
        changed_lines=verification.changed_lines,
        limitations=verification.unverified,
        notes=_notes(verification, decision),
        reviewer=reviewer,
        facts={
            "Verified": f"{verification.completed_at[:16].replace('T', ' ')} UTC, in {verification.seconds:.1f} s",
            "Base": verification.pins.base[:12],
            "Tree": verification.source.tree[:12],
            "Isolation": verification.isolation,
            "Reviewer": reviewer or "none",
        },
        runs=verification.runs,
        tree=verification.source.tree,
        root=verification.root,
    )


def of_stale(result: Result) -> Report:
    """A recheck that failed has one reason, which is its headline, and nothing else that still holds."""
    (reason,) = result.findings
    assessment = Assessment.of(Finding("UNVERIFIED", reason.message, code=reason.code, actor="author", key=""))
    rows = tuple(DecidedReport(row.id, assessment) for row in result.per_condition)
    return Report(result.verdict, reason.message, result.record.parent, rows, DecidedReport("", assessment))


def _subject(verification: Verification) -> str:
    source, commit = verification.source, verification.commit[:12]
    if source.kind == "worktree":
        candidate = "the working tree"
    elif source.kind == "patch":
        candidate = f"the patch {Path(source.origin).name}" if source.origin else "a patch"
    elif commit.startswith(source.origin[:12]):
        candidate = f"commit {commit}"
    else:
        candidate = f"{source.origin} (commit {commit})" if commit else source.origin
    return f"{Path(verification.root).name}: {candidate}, against commit {verification.pins.base[:12]}"


def _expectations(verification: Verification, decision: Decision) -> tuple[Expectation, ...]:
    waiting = {test.id: test for _, finding in decision.findings for test in finding.changed}
    tests = waiting | {test.id: test for test in verification.proof.changed_tests}
    waived, approved = set(verification.proof.waived), set(verification.approved)

    def expectation(test: ChangedTest) -> Expectation:
        if test.id in waived:
            return Expectation(test, "allowed by changed_tests", allowed=True)
        if test.key in approved:
            return Expectation(test, "approved by a person", allowed=True)
        if test.id in waiting:
            return Expectation(test, "needs approval", allowed=False)
        return Expectation(test, "changed", allowed=decision.verdict == "PASS")

    expectations = []
    for first, *others in by_diff(tests.values()):
        expectations.append(replace(expectation(first), diff=first.short_diff))
        expectations += [replace(expectation(test), shares_a_diff=True) for test in others]
    return tuple(expectations)


def _notes(verification: Verification, decision: Decision) -> tuple[str, ...]:
    limitations = set(verification.unverified)  # these have a section of their own
    notes = [note for note in dict.fromkeys((*verification.plan.notes, *verification.notes)) if note not in limitations]
    for row in (*decision.rows, decision.proof):
        notes += [f"A person approved this: {finding.description}" for finding in row.lifted]
    return tuple(notes)


def _reviewer(verification: Verification) -> str:
    if not verification.calls:
        return ""
    usage = total_usage(verification.calls)
    if not usage.calls:
        return f"{verification.engine}, whose earlier answer about this source stands"
    tokens = usage.input_tokens + usage.cached_tokens + usage.output_tokens
    cost = "cost not reported" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    spent = f"{tokens:,} tokens, {cost}" if tokens or usage.cost_usd else "tokens and cost not reported"
    return f"{verification.engine}, {count(usage.calls, 'call')}, {spent}"


# The headline


def headline(verification: Verification, decision: Decision) -> str:
    """What stands beside a verdict: why it is no PASS, or else what was shown and what was not."""
    clauses = _what_was_shown(verification) if decision.verdict == "PASS" else [_why_not_passed(verification, decision)]
    if decision.verdict == "PASS" and is_approved(decision):
        clauses.insert(0, "a person let this change through")
    return " ".join(f"{clause[0].upper()}{clause[1:].removesuffix('.')}." for clause in clauses)


def is_approved(decision: Decision) -> bool:
    return any(row.lifted for row in (*decision.rows, decision.proof))


def _what_was_shown(verification: Verification) -> list[str]:
    proof = verification.proof
    clauses = [proof.headline or "every condition is met"]
    if altered := len({*proof.changed, *proof.waived}):
        clauses.append(f"the change alters what is expected by {count(altered, 'existing test')}")
    if proof.unreached:
        clauses.append(f"no test reached {_first_places(proof.unreached)}")
    if proof.stubs:
        clauses.append(f"the change adds a stub or a TODO at {_first_places(proof.stubs)}")
    return [
        *clauses,
        f"the {verification.engine} engine reviewed it" if verification.reviewed else "nobody reviewed it",
    ]


def _first_places(places: Sequence[str]) -> str:
    return join_truncated([one_line(place, 80) for place in places], 3)


def _why_not_passed(verification: Verification, decision: Decision) -> str:
    if not decision.rows:
        return "there are no conditions to verify"
    named = {condition.id for condition in verification.plan.conditions if _is_named_by_the_user(condition)}
    if blocking := [row.id for row in decision.rows if row.result == decision.verdict and row.id in named]:
        return _about_conditions(blocking, decision)
    commands = verification.plan.commands
    if not commands or not all(row.met for row in decision.rows):
        return _first_obstacle(decision)
    passes = "your check passes" if len(commands) == 1 else "your checks pass"
    if _first_code(decision) == findings.NO_FLIP_FOR_A_BUGFIX.code and _passed_before(verification):
        also_passes = "it also passes" if len(commands) == 1 else "they also pass"
        return f"{passes}, but {also_passes} without the change"
    return f"{passes}, but {_first_obstacle(decision)}"


def _passed_before(verification: Verification) -> bool:
    """A check also gives no flip when it failed before for a reason that does not count."""
    commands = set(verification.plan.commands)
    exit_codes = {run.exit_code for run in verification.runs if run.side == "flip" and run.command in commands}
    return exit_codes == {0}


def _about_conditions(blocking: list[str], decision: Decision) -> str:
    is_single = len(blocking) == 1
    if decision.verdict == "FAIL":
        state = "is not met" if is_single else "are not met"
    elif _only_a_person_is_missing(decision):
        state = "needs a person's approval" if is_single else "need a person's approval"
    else:
        state = "could not be verified"
    names = join_truncated([one_line(name, 40) for name in blocking], 3)
    if len(decision.rows) == 1:
        return f"condition {names} {state}"
    return f"{len(blocking)} of {count(len(decision.rows), 'condition')} {state}: {names}"


def _first_obstacle(decision: Decision) -> str:
    if clause := findings.HEADLINES.get(_first_code(decision)):
        return clause
    if decision.verdict == "FAIL":
        return "there is evidence against the change"
    return "a person must approve the change" if _only_a_person_is_missing(decision) else "some evidence is missing"


def _first_code(decision: Decision) -> str:
    return next((finding.code for _, finding in decision.findings), "")


def _only_a_person_is_missing(decision: Decision) -> bool:
    return all(finding.needs_approval for _, finding in decision.findings)


def _is_named_by_the_user(condition: Condition) -> bool:
    """The conditions that --auto adds have ids which mean nothing to the user."""
    return condition.builtin != "own-tests" and (condition.id not in REVIEWED_UNDER_AUTO or bool(condition.command))


# Wording that several formats share


def introduced(finding: Finding, condition: Condition | None) -> Finding:
    """The finding with its condition's id before its text."""
    return finding.after(f"{condition.id}:") if condition and _is_named_by_the_user(condition) else finding


def advice(finding: Finding) -> list[str]:
    return [text for text in (finding.remedy, finding.option) if text]


def naming_the_record(advice: str, folder: Path) -> str:
    """`autocode approve` finds by itself only the records that a checkout keeps in the usual place."""
    if folder.parent.match(RECORDS):
        return advice
    return advice.replace("`autocode approve`", f"`autocode approve {shlex.quote(str(folder))}`")


def in_full(finding: Finding) -> str:
    """What is wrong, its tests and what to do, each on a line of its own."""
    return "\n".join([finding.text, *finding.details, *advice(finding), finding.test_source]).rstrip()


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path or ""


def outcome(run: RunEntry) -> str:
    if run.timed_out:
        ending = "timed out"
    elif run.exit_code is None:
        ending = "did not finish"
    else:
        ending = f"exit {run.exit_code}"
    counts = [f"{number:,} {name}" for name, number in sorted(Counter(run.tests.values()).items())]
    duration = "cached" if run.cached else f"{run.seconds:.1f} s"
    remarks = [*["narrowed to some of the tests"] * run.narrowed, *["a repeat"] * bool(run.attempt)]
    return ", ".join([ending, *counts, duration]) + (f" ({'; '.join(remarks)})" if remarks else "")


def tally(verdicts: Sequence[Verdict], waiting: int = 0) -> str:
    """The totals of a batch. `waiting` candidates have no verdict yet."""
    seen = Counter(verdicts)
    totals = f"{seen['PASS']} PASS, {seen['FAIL']} FAIL, {seen['UNVERIFIED']} UNVERIFIED"
    done = f"{len(verdicts)} of {len(verdicts) + waiting} done" if waiting else count(len(verdicts), "candidate")
    return f"{done}: {totals}"
