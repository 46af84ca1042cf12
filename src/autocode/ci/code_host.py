"""What a code host must tell about a pull request, and where it takes the result."""

import re
from dataclasses import dataclass
from typing import Protocol

from autocode.checkout.repository import History

_MARKER = "<!-- autocode-verify v1"


@dataclass(frozen=True)
class Commits:
    base: str | None  # None: guess it as --auto does
    target: str | None  # the tip of the target branch, which holds the criteria
    head: str  # the author's last commit


@dataclass(frozen=True)
class Acceptance:
    """Whether changed tests are accepted for this commit, with a sentence for the report."""

    accepted: bool = False
    note: str = ""


class CodeHost(Protocol):
    def commits(self, past: History) -> Commits: ...

    def goal(self) -> str:
        """The linked issue, or else the description; empty outside a pull request."""

    def acceptance(self, label: str, head: str) -> Acceptance: ...

    def report(self, markdown: str, annotations: str, outputs: dict[str, str]) -> None:
        """Writes what needs no token."""

    def comment(self, body: str, head: str) -> None:
        """Creates or updates our one comment, unless `head` has been replaced meanwhile. Raises `ApiError`."""


def marker(accepted_head: str | None = None) -> str:
    """The comment's first line, by which it is found again."""
    return f"{_MARKER} accepted={accepted_head} -->" if accepted_head else f"{_MARKER} -->"


def is_marked(body: str | None) -> bool:
    return (body or "").startswith(f"{_MARKER} ")


def visible_text(title: str | None, body: str | None) -> str:
    """Templates leave their instructions in HTML comments."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", "", body or "", flags=re.DOTALL)
    return f"{title or ''}\n\n{text.strip()}".strip()
