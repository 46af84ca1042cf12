"""GitHub Actions: the event's payload, the runner's files and the REST API."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from autocode.checkout.repository import History
from autocode.ci.code_host import Acceptance, Commits, is_marked, marker, visible_text
from autocode.ci.rest import ApiError, RestApi
from autocode.model.errors import Refused

_MOST_ISSUES = 3


class _Ref(BaseModel):
    ref: str
    sha: str


class _Label(BaseModel):
    name: str


class _User(BaseModel):
    login: str


class _PullRequest(BaseModel):
    number: int
    title: str = ""
    body: str | None = None
    head: _Ref
    base: _Ref
    labels: list[_Label] = []


class _MergeGroup(BaseModel):
    base_ref: str
    base_sha: str | None = None


class _Event(BaseModel):
    action: str | None = None
    pull_request: _PullRequest | None = None
    merge_group: _MergeGroup | None = None
    label: _Label | None = None
    sender: _User | None = None
    before: str | None = None


class GitHub:
    def __init__(self, env: Mapping[str, str], token: str) -> None:
        self._env = env
        self._api = RestApi(env.get("GITHUB_API_URL", ""), token)
        self._repository = env.get("GITHUB_REPOSITORY", "")
        self._repo = f"repos/{self._repository}"
        try:
            self._event = _Event.model_validate_json(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
        except (KeyError, OSError, ValidationError) as error:
            raise Refused(
                "GITHUB_EVENT_PATH does not name an event of GitHub's. Outside Actions, run `autocode verify --auto`."
            ) from error

    def commits(self, past: History) -> Commits:
        """The payload's `base.sha` can be hours old, so it is only the last resort."""
        event, head = self._event, past.commit("HEAD", "The checkout")
        if event.merge_group:
            base = past.commit(event.merge_group.base_sha or "HEAD^1", "The merge queue's base")
            return Commits(base, _tip(past, event.merge_group.base_ref, base), head)
        if (pull := event.pull_request) is None:
            before = past.find(event.before) if event.before else None
            fork = past.fork_point(before, head) if before else None
            return Commits(fork, fork, head)
        second = past.find("HEAD^2") if head != pull.head.sha else None
        made_by_github = self._env.get("GITHUB_EVENT_NAME") == "pull_request" and head == self._env.get("GITHUB_SHA")
        if second and (second == pull.head.sha or made_by_github):
            base = past.commit("HEAD^1", "The merge commit's first parent")
            return Commits(base, _tip(past, pull.base.ref, base), second)
        target = past.find(f"refs/remotes/origin/{pull.base.ref}") or past.find(pull.base.sha)
        if target is None or (fork := past.fork_point(target, head)) is None:
            raise Refused(f"The checkout lacks the history of {pull.base.ref}. Give actions/checkout `fetch-depth: 0`.")
        return Commits(fork, target, head)

    def goal(self) -> str:
        if (pull := self._event.pull_request) is None:
            return ""
        description = visible_text(pull.title, pull.body)
        here = re.escape(self._repository)
        closing = (
            rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:{here})?#|https://[^/\s]+/{here}/issues/)(\d+)"
        )
        numbers = list(dict.fromkeys(re.findall(closing, description, re.IGNORECASE)))[:_MOST_ISSUES]
        try:
            issues = [self._api.one(f"{self._repo}/issues/{number}") for number in numbers]
        except ApiError as error:
            print(f"The linked issue cannot be read, so the description is the goal: {error}.", file=sys.stderr)
            return description
        own = filter(self._is_of_this_repository, issues)
        return "\n\n".join(visible_text(issue.get("title"), issue.get("body")) for issue in own) or description

    def _is_of_this_repository(self, issue: dict[str, Any]) -> bool:
        """An issue that was transferred, perhaps to a private repository, still answers to its old number."""
        return str(issue.get("repository_url", f"/{self._repo}")).lower().endswith(f"/{self._repo}".lower())

    def acceptance(self, label: str, head: str) -> Acceptance:
        """The `labeled` event names the commit that its sender saw. Our comment remembers it for later events."""
        event, pull = self._event, self._event.pull_request
        if event.merge_group:
            return Acceptance(
                True, "In the merge queue changed tests are only listed; the pull request decided on them."
            )
        if pull is None or label.lower() not in (each.name.lower() for each in pull.labels):
            return Acceptance()
        just_added = event.action == "labeled" and event.label and event.label.name.lower() == label.lower()
        try:
            if just_added and event.sender and pull.head.sha == head:
                return self._added_by(event.sender.login, label)
            if (own := self._find_comment(pull.number)) and own["body"].startswith(marker(head)):
                return Acceptance(True, f"A maintainer accepted this commit's changed tests with the label {label}.")
        except ApiError as error:
            return Acceptance(False, f"The label {label} does not count, since it could not be checked: {error}.")
        return Acceptance(False, f"The label {label} was not added for this commit. Remove it and add it again.")

    def _added_by(self, login: str, label: str) -> Acceptance:
        granted = self._api.one(f"{self._repo}/collaborators/{quote(login, safe='')}/permission")
        if granted.get("permission") in ("admin", "write"):
            return Acceptance(True, f"{login} accepted this commit's changed tests with the label {label}.")
        return Acceptance(False, f"The label {label} does not count, since {login} cannot write to the repository.")

    def report(self, markdown: str, annotations: str, outputs: dict[str, str]) -> None:
        sys.stdout.write(annotations)
        lines = "".join(f"{name}={value}\n" for name, value in outputs.items())
        for variable, text in (("GITHUB_STEP_SUMMARY", markdown), ("GITHUB_OUTPUT", lines)):
            if path := self._env.get(variable):
                with open(path, "a", encoding="utf-8") as file:
                    file.write(text)

    def comment(self, body: str, head: str) -> None:
        pull = self._event.pull_request
        if pull is None or self._api.one(f"{self._repo}/pulls/{pull.number}")["head"]["sha"] not in (
            head,
            pull.head.sha,
        ):
            return
        if found := self._find_comment(pull.number):
            self._api.call(f"{self._repo}/issues/comments/{int(found['id'])}", "PATCH", {"body": body})
        else:
            self._api.call(f"{self._repo}/issues/{pull.number}/comments", "POST", {"body": body})

    def _find_comment(self, number: int) -> dict[str, Any] | None:
        """Anyone can write the marker, so the comment must also be a bot's or that of the token's user."""
        for each in self._api.each(f"{self._repo}/issues/{number}/comments"):
            author = each.get("user") or {}
            if is_marked(each.get("body")) and (author.get("type") == "Bot" or author.get("login") == self._login):
                return each
        return None

    @cached_property
    def _login(self) -> str:
        with suppress(ApiError):  # a workflow's own token belongs to no user
            return str(self._api.one("user")["login"])
        return ""


def _tip(past: History, branch: str, base: str) -> str:
    """The target branch as fetched, unless that is missing or older than the base."""
    tip = past.find(f"refs/remotes/origin/{branch.removeprefix('refs/heads/')}")
    return tip if tip and past.fork_point(tip, base) == base else base
