"""Decides what a reviewer's answer is worth. Each quote is looked up at the place that the reviewer named.

A yes counts only if it cites something, every citation checks out, and the reviewer is confident. A no is an objection
if one of its citations checks out: a FAIL if the reviewer is confident, and otherwise a doubt. Any other answer leaves
the condition unverified.
"""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autocode import findings
from autocode.model.assessment import Assessment, Finding
from autocode.model.reviews import ReviewRequest
from autocode.model.text import join_truncated, one_line
from autocode.review.reply import Citation, ConditionReply, TestFile, as_sentence, read_rows
from autocode.review.workspace import ReviewWorkspace

LEAST_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Objection:
    """A no with a valid citation."""

    condition: str
    reason: str
    confidence: float
    citations: str
    path: str | None  # of the first one that lies in the checkout
    line: int | None
    test: TestFile | None

    @property
    def is_sure(self) -> bool:
        return self.confidence >= LEAST_CONFIDENCE

    def stated(self, entry: findings.Template, **more: Any) -> Finding:
        more |= {"reason": self.reason, "confidence": self.confidence, "citations": self.citations}
        return entry(path=self.path, line=self.line, subject=self.condition, **more)


@dataclass(frozen=True)
class Opinion:
    """What a reviewer answered about one condition, and what that answer is worth."""

    assessment: Assessment
    says_met: bool | None = None  # whatever its citations are worth; None if it gave no answer
    objection: Objection | None = None  # the assessment takes no account of its test, which has yet to be run

    @property
    def is_final(self) -> bool:
        """A no or a doubt, as opposed to a yes or to a reply that was of no use."""
        return self.says_met is False or any(finding.needs_approval for finding in self.assessment.findings)


def assessed(*found: Finding) -> Assessment:
    """A doubt comes with evidence, since a person's approval must be able to make its condition met."""
    is_only_a_doubt = all(finding.needs_approval for finding in found)
    return Assessment(("The reviewer read the change, and was sure of no fault.",) if is_only_a_doubt else (), found)


def read_opinions(text: str, request: ReviewRequest, workspace: ReviewWorkspace) -> dict[str, Opinion]:
    """An opinion for every condition in the request, by its id."""
    opinions = dict.fromkeys(request.ids, Opinion(Assessment.of(findings.REVIEW_OMITTED())))
    for row in read_rows(text, request.ids).values():
        reason = as_sentence(workspace.mask.text(row.reason).strip() or "It gave no reason")
        opinions[row.id] = (
            Opinion(_of_a_yes(row, reason, workspace), True) if row.met else _of_a_no(row, reason, workspace)
        )
    return opinions


def _of_a_yes(row: ConditionReply, reason: str, workspace: ReviewWorkspace) -> Assessment:
    if undone := [one_line(workspace.mask.text(item.request), 200) for item in row.asked if not item.done]:
        return Assessment.of(findings.REVIEW_FINDS_A_GAP(requests=join_truncated(undone, 3)))
    for citation in row.evidence:
        if problem := flaw(citation, workspace, row.id):
            return Assessment.of(findings.REVIEW_MISQUOTES(flaw=f"{_places([citation], workspace)}: {problem}"))
    if not row.evidence:
        return Assessment.of(findings.REVIEW_CITES_NOTHING())
    if row.confidence < LEAST_CONFIDENCE:
        unsure = findings.REVIEW_UNSURE(
            confidence=row.confidence, least=LEAST_CONFIDENCE, reason=reason, subject=row.id
        )
        return assessed(unsure)
    citations = _places(row.evidence, workspace)
    evidence = f"The reviewer found it met (confidence {row.confidence:g}; citations checked: {citations}): {reason}"
    return Assessment((evidence,))


def _of_a_no(row: ConditionReply, reason: str, workspace: ReviewWorkspace) -> Opinion:
    valid = [citation for citation in row.evidence if not flaw(citation, workspace, row.id)]
    if not valid:
        return Opinion(Assessment.of(findings.UNCITED_OBJECTION(reason=reason)), False)
    places = [(_path(citation, workspace), citation.start_line) for citation in valid]
    path, line = next((place for place in places if (workspace.checkout / place[0]).is_file()), (None, None))
    objection = Objection(row.id, reason, row.confidence, _places(valid, workspace), path, line, row.test)
    entry = findings.REVIEW_OBJECTION if objection.is_sure else findings.REVIEW_DOUBT
    return Opinion(assessed(objection.stated(entry)), False, objection)


def _places(citations: Sequence[Citation], workspace: ReviewWorkspace) -> str:
    """Such as `total.py:3-4, total.py:9`."""
    places = []
    for citation in citations:
        lines = dict.fromkeys((citation.start_line, citation.end_line))
        places.append(one_line(f"{_path(citation, workspace)}:{'-'.join(map(str, lines))}", 300))
    return ", ".join(dict.fromkeys(places))


def _path(citation: Citation, workspace: ReviewWorkspace) -> str:
    """Without the workspace's own path, which is gone by the time anyone reads it."""
    return os.path.normpath(citation.path).removeprefix(f"{workspace.checkout}/").removeprefix(f"{workspace.root}/")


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
