"""What is established about a change, and what stands between it and a PASS."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from textwrap import indent
from typing import Literal

Verdict = Literal["PASS", "FAIL", "UNVERIFIED"]
Status = Literal["verified", "partial", "failed", "unverified"]
Level = Literal["FAIL", "UNVERIFIED"]

# Who can act on a finding.
Actor = Literal[
    "author",  # whoever made the change, by mending it or by verifying again
    "user",  # only the user, by changing the set-up or the settings
    "approver",  # only a person, with `autocode approve`
    "author-or-approver",
]


@dataclass(frozen=True)
class ChangedTest:
    """A test that passed on the base, and whose old form no longer passes."""

    id: str
    path: str
    message: str  # how the old form fails now
    diff: str  # of this test alone where it can be found in its file, else of the file
    key: str  # stays the same until this test changes again

    @property
    def short_diff(self) -> str:
        """The test's name already says which file its own diff is about, so that header is left out."""
        header = f"--- a/{self.path}\n+++ b/{self.path}\n@@"
        return self.diff.removeprefix(header).partition("\n")[2] if self.diff.startswith(header) else self.diff


def by_diff(tests: Iterable[ChangedTest]) -> list[list[ChangedTest]]:
    """The tests in groups that share a diff, so that it is shown once."""
    groups: dict[str, list[ChangedTest]] = {}
    for test in tests:
        groups.setdefault(test.diff or test.id, []).append(test)
    return list(groups.values())


@dataclass(frozen=True)
class ListedTest:
    """A test that a finding is about."""

    id: str
    message: str = ""  # its failure, on one line
    path: str | None = None  # where it failed
    line: int | None = None


@dataclass(frozen=True)
class Finding:
    """Evidence against the change (FAIL), or evidence that is missing (UNVERIFIED). `autocode.findings` makes them."""

    level: Level
    text: str  # what is wrong; any `tests` are listed after it
    remedy: str = ""  # what the change's author can do
    option: str = ""  # what only the user may decide; the gate never shows it to an agent
    _: KW_ONLY
    code: str  # stable, and listed in docs/findings.md
    actor: Actor
    key: str  # what an approval names: a digest of the code and the subject, so rewording voids none
    needs_approval: bool = False  # `autocode approve` can lift it
    retryable: bool = False  # an outage or the environment is at fault, so the same source may pass later
    path: str | None = None
    line: int | None = None
    changed: tuple[ChangedTest, ...] = ()
    tests: tuple[ListedTest, ...] = ()  # the first few
    test_count: int = 0
    test_source: str = ""  # of a failing test that the reviewer wrote
    command: str = field(default="", compare=False)  # of the run that showed it; a check and a suite may show the same

    @property
    def is_for_a_person(self) -> bool:
        return self.actor != "author"

    @property
    def author_can_act(self) -> bool:
        return self.actor in ("author", "author-or-approver")

    @property
    def details(self) -> list[str]:
        """One line for each test."""
        lines = [f"{test.id}: {test.message}" if test.message else test.id for test in self.tests]
        if unlisted := self.test_count - len(self.tests):
            lines.append(f"and {unlisted} more")
        return lines

    @property
    def description(self) -> str:
        """What is wrong, with its tests."""
        return "\n  ".join([self.text, *self.details])

    @property
    def reason(self) -> str:
        """All of it, as a user reads it."""
        advice = f"{self.remedy} {self.option}".strip()
        separator = "\n" if self.tests else " "
        return f"{self.description}{separator}{advice}\n{indent(self.test_source, '    ')}".strip()

    def after(self, sentence: str) -> "Finding":
        """The same finding, introduced by a sentence that says where it arose."""
        return replace(self, text=f"{sentence} {self.text}")


@dataclass(frozen=True)
class Assessment:
    """What was established about one condition, or about the proof. It earns credit only with `evidence`."""

    evidence: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    timed_out: bool = False

    @classmethod
    def of(cls, *findings: Finding) -> "Assessment":
        return cls(findings=findings)

    def __add__(self, other: "Assessment") -> "Assessment":
        return Assessment(
            self.evidence + other.evidence, self.findings + other.findings, self.timed_out or other.timed_out
        )

    @property
    def is_met(self) -> bool:
        return bool(self.evidence) and not self.findings

    @property
    def is_met_once_approved(self) -> bool:
        return bool(self.evidence) and all(finding.needs_approval for finding in self.findings)
