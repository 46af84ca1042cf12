"""Looks up each quote at the place that the reviewer named."""

import json
import os
import re
from pathlib import Path

from autocode.model.text import one_line
from autocode.review.reply import Citation
from autocode.review.workspace import ReviewWorkspace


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
    artifacts = workspace.artifacts_of(condition_id)
    found = [_resolve(folder / name) for folder in (workspace.checkout, artifacts, workspace.root)]
    return [path for path in found if path and any(map(path.is_relative_to, (workspace.checkout, artifacts)))]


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
