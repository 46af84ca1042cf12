"""What a reviewer can be asked to do. A task is a prompt from prompts/, a schema, and a parser for the reply."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Generic, TypeVar

from autocode.model.reviews import Question, ReviewRequest
from autocode.review import reply
from autocode.review.opinions import read_opinions
from autocode.review.workspace import ReviewWorkspace

INLINE_CHARACTERS = 200_000  # of data in one prompt; what does not fit is handed over as a file
INLINE_ARTIFACT_BYTES = 8_000
LISTED_ARTIFACTS = 50

T = TypeVar("T")


@dataclass(frozen=True)
class ReviewTask(Generic[T]):
    name: str  # as a `command` engine is told it
    prompt: Callable[[ReviewRequest, ReviewWorkspace], str]
    schema: Mapping[str, object]
    parse: Callable[[str, ReviewRequest, ReviewWorkspace], T]  # raises Malformed
    reads_code: bool = True  # if not, its checkout is empty


def template(name: str) -> str:
    return (files("autocode.review") / "prompts" / f"{name}.md").read_text(encoding="utf-8")


def restate_prompt(request: ReviewRequest, workspace: ReviewWorkspace) -> str:
    quoter = _Quoter(request, workspace)
    return _fill("restate", mark=quoter.mark, criterion=quoter.quote(request.questions[0].condition.criterion))


def judge_prompt(request: ReviewRequest, workspace: ReviewWorkspace) -> str:
    return _fill("judge", **_about_the_change(request, workspace))


def challenge_prompt(request: ReviewRequest, workspace: ReviewWorkspace) -> str:
    return _fill("challenge", most=str(reply.MOST_CHALLENGE_FILES), **_about_the_change(request, workspace))


def _about_the_change(request: ReviewRequest, workspace: ReviewWorkspace) -> dict[str, str]:
    """Also leaves in the workspace whatever is too large for the prompt, so it comes before the workspace is sealed."""
    quoter = _Quoter(request, workspace)
    diff = quoter.show("change.diff", request.diff)  # first, so that it has first claim on the room in the prompt
    if request.unshown:
        diff += "\n\n" + _fill("unshown", paths=quoter.show("unshown.txt", "\n".join(request.unshown)))
    sections = [_section(question, number, quoter) for number, question in enumerate(request.questions, 1)]
    if all(question.condition.criterion != request.goal for question in request.questions):
        sections.insert(0, f"# Intended outcome\n\n{quoter.quote(request.goal)}")
    if request.context:
        sections.insert(0, _fill("context", messages="\n".join(map(quoter.quote, request.context))))
    return {"checkout": str(workspace.checkout), "mark": quoter.mark, "diff": diff, "conditions": "\n\n".join(sections)}


class _Quoter:
    """Shows text that a stranger may have written, between marks that the text cannot contain."""

    def __init__(self, request: ReviewRequest, workspace: ReviewWorkspace) -> None:
        self.workspace = workspace
        self.mark = "data-" + hashlib.sha256(ascii((workspace.root, request)).encode()).hexdigest()[:12]
        self._room = INLINE_CHARACTERS

    def quote(self, text: str) -> str:
        return f"<{self.mark}>\n{text.rstrip()}\n</{self.mark}>"

    def inline(self, text: str) -> str | None:
        """None if the prompt has no room left for it."""
        if len(text) > self._room:
            return None
        self._room -= len(text)
        return self.quote(text)

    def show(self, name: str, text: str) -> str:
        return self.inline(text) or f"Too long to show here. Read it in {self.workspace.add_file(name, text)}."


def _section(question: Question, number: int, quoter: _Quoter) -> str:
    condition = question.condition
    return _fill(
        "condition",
        id=condition.id,
        criterion=quoter.quote(condition.criterion),
        method=quoter.quote(condition.method),
        results=quoter.show(f"results-{number}.txt", question.results),
        artifacts=_artifacts(condition.id, quoter),
    )


def _artifacts(condition_id: str, quoter: _Quoter) -> str:
    folder = quoter.workspace.artifacts_of(condition_id)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    if not paths:
        return ""
    lines = [f"\nIts commands left {len(paths)} artifact(s) in {folder}:"]
    for path in paths[:LISTED_ARTIFACTS]:
        if quoted := quoter.inline(f"{path}\n{_short_text(path)}"):
            lines.append(quoted)
    return "\n".join(lines)


def _short_text(path: Path) -> str:
    if path.stat().st_size > INLINE_ARTIFACT_BYTES:
        return ""
    content = path.read_bytes()
    return "" if b"\0" in content else content.decode(errors="replace")


def _fill(name: str, **values: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which no engine takes."""
    return Template(template(name)).substitute(values).encode(errors="replace").decode().rstrip()


JUDGE = ReviewTask("judge", judge_prompt, reply.JUDGE_SCHEMA, read_opinions)
RESTATE = ReviewTask(
    "restate",
    restate_prompt,
    reply.RESTATE_SCHEMA,
    lambda text, request, _: reply.read_restatement(text, request.questions[0].condition.criterion),
    reads_code=False,
)
CHALLENGE = ReviewTask(
    "challenge", challenge_prompt, reply.CHALLENGE_SCHEMA, lambda text, *_: reply.read_challenges(text)
)
