"""What every code host must offer, and what they share: our comment's marker and a client for their JSON APIs."""

import http.client
import re
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import orjson

from autocode.git.history import History
from autocode.model.errors import Refused

MOST_ISSUES = 3  # that are quoted in a goal
_MARKER = "<!-- autocode-verify v1"
_TIMEOUT_SECONDS = 20
_PAGE_SIZE = 100
_MOST_PAGES = 50


@dataclass(frozen=True)
class Commits:
    base: str | None  # None: guess it as --auto does
    target: str | None  # the tip of the target branch, which holds the criteria
    head: str  # the author's last commit


class HistoryMissing(Refused):
    """The checkout is the right one, but it lacks the commits before it."""


@dataclass(frozen=True)
class Acceptance:
    """Whether what needs a person's approval is accepted for this commit, with a sentence for the report."""

    accepted: bool = False
    note: str = ""


@dataclass(frozen=True)
class Goal:
    text: str
    warning: str = ""  # for the job's log


class CodeHost(Protocol):
    shows_annotations: bool  # whether it reads the `github` report format from the job's output
    pushed: str  # the commit on which the host shows this job's result; empty if it names none

    def commits(self, history: History) -> Commits: ...

    def goal(self) -> Goal:
        """The linked issue, or else the description; empty outside a pull request."""

    def acceptance(self, label: str, head: str) -> Acceptance: ...

    def why_no_secrets(self) -> str:
        """A clause that says why the host keeps secrets from this run; empty if the run should have them."""

    def write_summary(self, markdown: str, outputs: dict[str, str]) -> None:
        """Leaves the report on the job's page, and `outputs` for its later steps. This needs no token."""

    def comment(self, body: str, head: str) -> None:
        """Creates or updates our one comment, unless `head` has been replaced meanwhile. Raises `ApiError`."""


def not_for_this_commit(label: str) -> Acceptance:
    return Acceptance(False, f"The label {label} was not added for this commit. Remove it and add it again.")


def marker(accepted_head: str | None = None) -> str:
    """The comment's first line, by which it is found again."""
    return f"{_MARKER} accepted={accepted_head} -->" if accepted_head else f"{_MARKER} -->"


def is_marked(body: str | None) -> bool:
    return (body or "").startswith(f"{_MARKER} ")


def visible_text(title: str | None, body: str | None) -> str:
    """Templates leave their instructions in HTML comments."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", "", body or "", flags=re.DOTALL)
    return f"{title or ''}\n\n{text.strip()}".strip()


class ApiError(Exception):
    """The API gave no usable answer. Callers go on without it, in a way that never makes a verdict better."""


@dataclass(frozen=True)
class RestApi:
    url: str
    token: str = field(repr=False)
    authorities: str = ""  # a file of certificates to trust besides the system's

    def call(self, path: str, method: str = "GET", body: object = None) -> Any:
        if not self.token:
            raise ApiError("there is no token")
        if not self.url.startswith(("https://", "http://")):
            raise ApiError("the API's address is not set")
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "autocode-verify"}
        data = None if body is None else orjson.dumps(body)
        request = urllib.request.Request(f"{self.url.rstrip('/')}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS, context=self._tls) as response:
                return orjson.loads(response.read())
        except urllib.error.HTTPError as error:
            error.close()
            raise ApiError(f"the API answered {error.code} to {method} {path.partition('?')[0]}") from error
        except urllib.error.URLError as error:
            raise ApiError(f"the API could not be reached ({error.reason})") from error
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The error's own text may quote the header that holds the token.
            raise ApiError(f"the API gave no usable answer ({type(error).__name__})") from error

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if self.authorities:
            context.load_verify_locations(self.authorities)
        return context

    def get_object(self, path: str) -> dict[str, Any]:
        answer = self.call(path)
        if not isinstance(answer, dict):
            raise ApiError(f"the API gave no object for {path}")
        return answer

    def get_list(self, path: str) -> Iterator[dict[str, Any]]:
        for page in range(1, _MOST_PAGES + 1):
            rows = self.call(f"{path}?per_page={_PAGE_SIZE}&page={page}")
            if not isinstance(rows, list):
                raise ApiError(f"the API gave no list for {path}")
            yield from rows
            if len(rows) < _PAGE_SIZE:
                return
        raise ApiError(f"{path} has more than {_PAGE_SIZE * _MOST_PAGES} entries")
