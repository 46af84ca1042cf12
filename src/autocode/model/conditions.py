"""What a change must achieve."""

from dataclasses import dataclass
from typing import Literal

ProofKind = Literal["bugfix", "feature", "preserve", "removal"]
ShownKind = Literal[ProofKind, "untested", "none"]  # the last two only under --auto
ProbeTool = Literal["shell", "playwright", "browser"]
Builtin = Literal["no-stubs", "no-regressions", "types-lint", "own-tests"]
REVIEWED_UNDER_AUTO = ("goal", "whole-change")  # the id of the reviewer's condition, with a goal and without


@dataclass(frozen=True)
class Probe:
    """A script that must exit 0 and print `expect`."""

    tool: ProbeTool
    script: str
    expect: str
    timeout_seconds: float


@dataclass(frozen=True)
class Condition:
    """One criterion. With no command and no builtin judge, only a reviewer can find it met."""

    id: str
    criterion: str
    method: str  # the command or hint, as the user wrote it
    command: str | None = None
    builtin: Builtin | None = None
    human_review: bool = False
    proof_kind: ProofKind | None = None
    timeout_seconds: float | None = None
    exclusive: bool = False
    probe: Probe | None = None
    named_by_tests: bool = False  # the tests that name its id are its check
    skips_prose: bool = False  # nobody wrote it as a condition, so a change of prose alone is not reviewed for it


@dataclass(frozen=True)
class Plan:
    """All the conditions of one verification, from criteria or from a spec."""

    goal: str
    conditions: tuple[Condition, ...]
    proof_kind: ProofKind = "bugfix"
    changed_tests: tuple[str, ...] = ()
    auto: bool = False  # the conditions come from the change itself
    any_proof: bool = False  # no kind is demanded: the strongest that holds is reported
    notes: tuple[str, ...] = ()  # about where the conditions came from
    context: tuple[str, ...] = ()  # what the user said before they gave the goal, the oldest first
    before_spec: str = ""  # the last commit that is older than the spec; its tests name the ids of other specs

    @property
    def commands(self) -> list[str]:
        return [condition.command for condition in self.conditions if condition.command]
