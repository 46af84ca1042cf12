"""What stands between a change and a PASS."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["PASS", "FAIL", "UNVERIFIED"]
Status = Literal["verified", "partial", "failed", "unverified"]


@dataclass(frozen=True)
class Finding:
    """Evidence against the change (FAIL), or evidence that is missing (UNVERIFIED)."""

    level: Literal["FAIL", "UNVERIFIED"]
    text: str  # what is wrong, naming the test, file or command
    remedy: str = ""  # what the change's author can do
    option: str = ""  # what only the user may decide; the gate never shows it to an agent
    for_person: bool = False  # `autocode approve` can lift it

    @property
    def reason(self) -> str:
        return " ".join(part for part in (self.text, self.remedy, self.option) if part)


def fail(text: str, remedy: str = "", option: str = "") -> Finding:
    return Finding("FAIL", text, remedy, option)


def unverified(text: str, remedy: str = "", option: str = "") -> Finding:
    return Finding("UNVERIFIED", text, remedy, option)


def needs_approval(text: str, remedy: str = "", option: str = "") -> Finding:
    return Finding("UNVERIFIED", text, remedy, option, for_person=True)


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
