"""What an engine is. It composes a command and reads the output; running the command is not its job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from autocode import findings
from autocode.model.assessment import Finding
from autocode.model.conditions import Condition
from autocode.model.reviews import Usage
from autocode.review.reply import as_sentence
from autocode.review.workspace import ReviewWorkspace


@dataclass(frozen=True)
class EngineRequest:
    task: str
    prompt: str
    conditions: tuple[Condition, ...]
    schema: Mapping[str, object]
    workspace: ReviewWorkspace


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    cwd: Path
    stdin: str
    env: Mapping[str, str] = field(default_factory=dict)  # on top of the blind environment


@dataclass(frozen=True)
class Output:
    exit_code: int | None
    stdout: str
    stderr: str


FaultKind = Literal["outage", "timeout", "malformed", "login", "unfit", "broken", "void"]

_FINDINGS: dict[FaultKind, findings.Template] = {
    "outage": findings.REVIEWER_OUTAGE,
    "timeout": findings.REVIEWER_TIMEOUT,
    "malformed": findings.REVIEWER_MALFORMED,
    "login": findings.REVIEWER_LOGIN,
    "unfit": findings.REVIEWER_UNFIT,
    "broken": findings.REVIEWER_BROKEN,
    "void": findings.REVIEWER_VOID,
}


@dataclass(frozen=True)
class Fault:
    """Why a call gave no answer."""

    kind: FaultKind
    detail: str
    option: str = ""  # what the user can do about it

    @property
    def is_worth_another_call(self) -> bool:
        """Any other fault would only happen again."""
        return self.kind in ("outage", "timeout", "malformed")

    def finding(self, engine: str, calls: int = 1) -> Finding:
        detail = as_sentence(self.detail)
        if calls > 1:
            detail += f" It was called {calls} times."
        return _FINDINGS[self.kind](engine=engine, detail=detail, cure=self.option)

    def advice(self, engine: str) -> str:
        """What is wrong and what to do about it, for a user who is not in the middle of a verification."""
        return f"{self.finding(engine).text} {self.option}".strip()


@dataclass(frozen=True)
class Answer:
    reply: str | None = None
    fault: Fault | None = None
    usage: Usage = field(default_factory=Usage)
    model: str | None = None  # None: the engine does not say


class Engine(Protocol):
    name: str
    at_once: int  # reviewers that may run side by side
    obstacle: Fault | None  # what is already known to make every call useless
    own_files: tuple[Path, ...]  # parts of the reviewer that may lie in the workspace, where a change could edit them
    has_own_sandbox: bool  # it keeps the model from the key and the project, and cannot start inside ours

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        """`temp_dir` is an empty, writable folder outside any checkout."""
        ...

    def read(self, output: Output) -> Answer: ...
