"""Fills in the prompts under prompts/."""

import hashlib
from importlib.resources import files
from pathlib import Path
from string import Template

from autocode.model.conditions import Condition
from autocode.model.reviews import Question, ReviewRequest
from autocode.review.workspace import ReviewWorkspace

INLINE_CHARACTERS = 200_000  # of data in one prompt; what does not fit is handed over as a file
INLINE_ARTIFACT_BYTES = 8_000
LISTED_ARTIFACTS = 50


def template(name: str) -> str:
    return (files("autocode.review") / "prompts" / f"{name}.md").read_text(encoding="utf-8")


def restate_prompt(condition: Condition) -> str:
    return _fill("restate", criterion=condition.criterion)


def judge_prompt(request: ReviewRequest, workspace: ReviewWorkspace) -> str:
    """Also leaves in the workspace whatever is too large for the prompt, so it comes before the workspace is sealed."""
    data = _Data(request, workspace)
    diff = data.show("change.diff", request.diff)
    sections = [_section(question, number, data) for number, question in enumerate(request.questions, 1)]
    conditions = "\n\n".join(sections)
    return _fill(
        "judge", checkout=str(workspace.checkout), mark=data.mark, goal=request.goal, conditions=conditions, diff=diff
    )


class _Data:
    """Shows text that the change's author controls, between marks that the text cannot contain."""

    def __init__(self, request: ReviewRequest, workspace: ReviewWorkspace) -> None:
        self.workspace = workspace
        self.mark = "data-" + hashlib.sha256(ascii((workspace.root, request)).encode()).hexdigest()[:12]
        self._left = INLINE_CHARACTERS

    def inline(self, text: str) -> str | None:
        if len(text) > self._left:
            return None
        self._left -= len(text)
        return f"<{self.mark}>\n{text.rstrip()}\n</{self.mark}>"

    def show(self, name: str, text: str) -> str:
        return self.inline(text) or f"Too long to show here. Read it in {self.workspace.add_file(name, text)}."


def _section(question: Question, number: int, data: _Data) -> str:
    condition = question.condition
    return _fill(
        "condition",
        id=condition.id,
        criterion=condition.criterion,
        method=condition.method,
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
