"""Fills in the prompts under prompts/."""

import hashlib
from importlib.resources import files
from pathlib import Path
from string import Template

from autocode.model.reviews import Question, ReviewRequest
from autocode.review.reply import MOST_CHALLENGE_FILES
from autocode.review.workspace import ReviewWorkspace

INLINE_CHARACTERS = 200_000  # of data in one prompt; what does not fit is handed over as a file
INLINE_ARTIFACT_BYTES = 8_000
LISTED_ARTIFACTS = 50


def template(name: str) -> str:
    return (files("autocode.review") / "prompts" / f"{name}.md").read_text(encoding="utf-8")


def restate_prompt(request: ReviewRequest, workspace: ReviewWorkspace) -> str:
    data = _Data(request, workspace)
    return _fill("restate", mark=data.mark, criterion=data.quote(request.questions[0].condition.criterion))


def judge_prompt(request: ReviewRequest, workspace: ReviewWorkspace) -> str:
    return _fill("judge", **_about_the_change(request, workspace))


def challenge_prompt(request: ReviewRequest, workspace: ReviewWorkspace) -> str:
    return _fill("challenge", most=str(MOST_CHALLENGE_FILES), **_about_the_change(request, workspace))


def _about_the_change(request: ReviewRequest, workspace: ReviewWorkspace) -> dict[str, str]:
    """Also leaves in the workspace whatever is too large for the prompt, so it comes before the workspace is sealed."""
    data = _Data(request, workspace)
    return {
        "checkout": str(workspace.checkout),
        "mark": data.mark,
        "goal": data.quote(request.goal),
        "diff": data.show("change.diff", request.diff),
        "conditions": "\n\n".join(_section(each, number, data) for number, each in enumerate(request.questions, 1)),
    }


class _Data:
    """Shows text that a stranger may have written, between marks that the text cannot contain."""

    def __init__(self, request: ReviewRequest, workspace: ReviewWorkspace) -> None:
        self.workspace = workspace
        self.mark = "data-" + hashlib.sha256(ascii((workspace.root, request)).encode()).hexdigest()[:12]
        self._left = INLINE_CHARACTERS

    def quote(self, text: str) -> str:
        return f"<{self.mark}>\n{text.rstrip()}\n</{self.mark}>"

    def inline(self, text: str) -> str | None:
        if len(text) > self._left:
            return None
        self._left -= len(text)
        return self.quote(text)

    def show(self, name: str, text: str) -> str:
        return self.inline(text) or f"Too long to show here. Read it in {self.workspace.add_file(name, text)}."


def _section(question: Question, number: int, data: _Data) -> str:
    condition = question.condition
    return _fill(
        "condition",
        id=condition.id,
        criterion=data.quote(condition.criterion),
        method=data.quote(condition.method),
        results=data.show(f"results-{number}.txt", question.results),
        artifacts=_artifacts(condition.id, data),
    ).rstrip()


def _artifacts(condition_id: str, data: _Data) -> str:
    folder = data.workspace.artifacts_of(condition_id)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    if not paths:
        return ""
    lines = [f"\nIts commands left {len(paths)} artifact(s) in {folder}:"]
    for path in paths[:LISTED_ARTIFACTS]:
        lines.append(data.inline(f"{path}\n{_short_text(path)}") or "")
    return "\n".join(filter(None, lines))


def _short_text(path: Path) -> str:
    if path.stat().st_size > INLINE_ARTIFACT_BYTES:
        return ""
    content = path.read_bytes()
    return "" if b"\0" in content else content.decode(errors="replace")


def _fill(name: str, **values: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which no engine takes."""
    return Template(template(name)).substitute(values).encode(errors="replace").decode()
