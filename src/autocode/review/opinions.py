"""Decides what a reviewer's answer is worth. Each quote is looked up at the place that the reviewer named.

A yes counts only if it cites something, every citation checks out, and the reviewer is confident. A no is a FAIL if one
of its citations checks out. Any other answer leaves the condition unverified.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from autocode import findings
from autocode.model.assessment import Assessment
from autocode.model.reviews import ReviewRequest
from autocode.model.text import one_line
from autocode.review.reply import Citation, ConditionReply, as_sentence, read_rows
from autocode.review.workspace import ReviewWorkspace

LEAST_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Opinion:
    """What a reviewer answered about one condition, and what that answer is worth."""

    assessment: Assessment
    says_met: bool | None = None  # whatever its citations are worth; None if it gave no answer
    reason: str = ""


def read_opinions(text: str, request: ReviewRequest, workspace: ReviewWorkspace) -> dict[str, Opinion]:
    """An opinion for every condition in the request, by its id."""
    opinions = dict.fromkeys(request.ids, Opinion(Assessment.of(findings.REVIEW_OMITTED())))
    for row in read_rows(text, request.ids).values():
        reason = as_sentence(workspace.mask.text(row.reason).strip() or "It gave no reason")
        opinions[row.id] = Opinion(_assess(row, reason, workspace), row.met, reason)
    return opinions


def _assess(row: ConditionReply, reason: str, workspace: ReviewWorkspace) -> Assessment:
    sound_places, flaws = [], []
    for citation in row.evidence:
        if problem := flaw(citation, workspace, row.id):
            flaws.append(f"{place(citation, workspace)}: {problem}")
        else:
            sound_places.append(place(citation, workspace))
    citations = ", ".join(dict.fromkeys(sound_places))

    if not row.met:
        objection = findings.REVIEW_OBJECTION if citations else findings.UNCITED_OBJECTION
        return Assessment.of(objection(citations=citations, reason=reason))
    if flaws:
        return Assessment.of(findings.REVIEW_MISQUOTES(flaw=flaws[0]))
    if not citations:
        return Assessment.of(findings.REVIEW_CITES_NOTHING())
    if row.confidence < LEAST_CONFIDENCE:
        return Assessment.of(findings.REVIEW_UNSURE(confidence=row.confidence, least=LEAST_CONFIDENCE, reason=reason))
    evidence = f"The reviewer found it met (confidence {row.confidence:g}; citations checked: {citations}): {reason}"
    return Assessment((evidence,))


def place(citation: Citation, workspace: ReviewWorkspace) -> str:
    """As `path:3-4`, without the workspace's own path, which is gone by the time anyone reads it."""
    path = citation.path.removeprefix(f"{workspace.checkout}/").removeprefix(f"{workspace.root}/")
    lines = dict.fromkeys((citation.start_line, citation.end_line))
    return one_line(f"{path}:{'-'.join(map(str, lines))}", 300)


def flaw(citation: Citation, workspace: ReviewWorkspace, condition_id: str) -> str | None:
    """Why the citation does not check out, or None when it does."""
    if not citation.quote.strip():
        return "the quote is empty"
    files = _files(citation.path, workspace, condition_id)
    if not files:
        return "there is no such file in the checkout or the artifacts"
    flaws = [_flaw_in(_lines(file), citation, workspace) for file in files]
    return flaws[0] if all(flaws) else None


def _files(name: str, workspace: ReviewWorkspace, condition_id: str) -> list[Path]:
    """The files that a name may mean. Only the checkout and this condition's own artifacts can be cited."""
    artifacts = workspace.artifacts_of(condition_id)
    paths = [_resolve(folder / name) for folder in (workspace.checkout, artifacts, workspace.root)]
    return [path for path in paths if path and any(map(path.is_relative_to, (workspace.checkout, artifacts)))]


def _resolve(path: Path) -> Path | None:
    try:
        real = Path(os.path.realpath(path, strict=True))
        return real if real.is_file() else None
    except (OSError, ValueError):
        return None


def _lines(file: Path) -> list[str]:
    data = file.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace").split("\n")


def _flaw_in(lines: list[str], citation: Citation, workspace: ReviewWorkspace) -> str | None:
    if not 1 <= citation.start_line <= citation.end_line <= len(lines):
        return "the file has no such lines"
    quote = " ".join(citation.quote.split())
    passage = " ".join(" ".join(lines[citation.start_line - 1 : citation.end_line]).split())
    if quote not in passage and quote not in workspace.mask.text(passage):  # the diff that it read was masked
        return f"those lines do not hold {one_line(quote, 120)!r}"
    if quote != passage and not re.search(r"\w", quote):
        return "the quote holds no word"
    return None
