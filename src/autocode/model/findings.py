"""What stands between a change and a PASS."""

from dataclasses import dataclass, replace
from typing import Literal

Verdict = Literal["PASS", "FAIL", "UNVERIFIED"]
Status = Literal["verified", "partial", "failed", "unverified"]


@dataclass(frozen=True)
class ChangedTest:
    """A test that passed on the base, and whose old form no longer passes."""

    id: str
    path: str
    message: str  # how the old form fails now
    diff: str  # of this test alone where it can be found in its file, else of the file
    key: str  # stays the same until this test changes again


@dataclass(frozen=True)
class Finding:
    """Evidence against the change (FAIL), or evidence that is missing (UNVERIFIED)."""

    level: Literal["FAIL", "UNVERIFIED"]
    text: str  # what is wrong, naming the test, file or command
    remedy: str = ""  # what the change's author can do
    option: str = ""  # what only the user may decide; the gate never shows it to an agent
    needs_approval: bool = False  # `autocode approve` can lift it
    code: str = "unspecified"  # stable, and listed in docs/findings.md; the first release stored none
    retryable: bool = False  # an outage or the environment is at fault, so the same source may pass later
    path: str | None = None
    line: int | None = None
    changed: tuple[ChangedTest, ...] = ()

    @property
    def key(self) -> str:
        return self.text

    @property
    def reason(self) -> str:
        return " ".join(part for part in (self.text, self.remedy, self.option) if part)

    def at(self, path: str | None, line: int | None = None) -> "Finding":
        return replace(self, path=path or None, line=line)


def fail(code: str, text: str, remedy: str = "", option: str = "") -> Finding:
    return Finding("FAIL", text, remedy, option, code=code)


def unverified(code: str, text: str, remedy: str = "", option: str = "") -> Finding:
    return Finding("UNVERIFIED", text, remedy, option, code=code)


def unavailable(code: str, text: str, remedy: str = "", option: str = "") -> Finding:
    """For what the change is not to blame for: an outage, the environment or our own error."""
    return Finding("UNVERIFIED", text, remedy, option, code=code, retryable=True)


def needs_approval(code: str, text: str, remedy: str = "", option: str = "") -> Finding:
    return Finding("UNVERIFIED", text, remedy, option, needs_approval=True, code=code)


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
