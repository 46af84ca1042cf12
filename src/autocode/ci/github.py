"""GitHub Actions: the event's payload, the runner's files and the REST API."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from autocode.ci.code_host import (
    MOST_ISSUES,
    Acceptance,
    ApiError,
    Commits,
    Goal,
    HistoryMissing,
    RestApi,
    is_marked,
    marker,
    not_for_this_commit,
    visible_text,
)
from autocode.git.history import History
from autocode.model.errors import Refused

_DEPENDABOT = "dependabot[bot]"


class _Repository(BaseModel):
    full_name: str = ""


class _Ref(BaseModel):
    ref: str
    sha: str
    repo: _Repository | None = None  # None for a fork that has been deleted


class _Label(BaseModel):
    name: str


class _User(BaseModel):
    login: str


class _PullRequest(BaseModel):
    number: int
    title: str = ""
    body: str | None = None
    user: _User | None = None
    head: _Ref
    base: _Ref
    labels: list[_Label] = []

    def has_label(self, name: str) -> bool:
        return any(label.name.lower() == name.lower() for label in self.labels)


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
    changes: dict[str, object] = {}  # what an `edited` event has changed

    @property
    def is_retargeted(self) -> bool:
        return "base" in self.changes


class GitHub:
    shows_annotations = True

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
        self.pushed = self._event.pull_request.head.sha if self._event.pull_request else ""

    def commits(self, history: History) -> Commits:
        event, head = self._event, history.commit("HEAD", "The checkout")
        if event.merge_group:
            base = history.find(event.merge_group.base_sha or "HEAD^1")
            if base is None:
                raise _history_missing("the merge queue")
            return Commits(base, _tip(history, event.merge_group.base_ref, base), head)
        if event.pull_request:
            return self._pull_request_commits(event.pull_request, history, head)
        before_the_push = history.find(event.before) if event.before else None
        fork = history.fork_point(before_the_push, head) if before_the_push else None
        if fork is None and history.is_shallow():
            raise _history_missing("this push")
        return Commits(fork, fork, head)

    def _pull_request_commits(self, pull: _PullRequest, history: History, head: str) -> Commits:
        """The checkout is either the author's last commit or GitHub's merge of it into the target branch."""
        self._refuse_outdated(pull, history, head)
        # The payload's `base.sha` can be hours old, so it is only the last resort.
        target = history.find(f"refs/remotes/origin/{pull.base.ref}") or history.find(pull.base.sha)
        is_merged = history.parents(head)[1:] == [pull.head.sha]
        # Just after the target has changed, the merge may still be one into the former target.
        if is_merged and not self._event.is_retargeted and (base := history.find("HEAD^1")):
            return Commits(base, _tip(history, pull.base.ref, base), pull.head.sha)
        fork = history.fork_point(target, head) if target else None
        if fork is None:
            raise _history_missing(pull.base.ref)
        return Commits(fork, target, pull.head.sha if is_merged else head)

    def _refuse_outdated(self, pull: _PullRequest, history: History, head: str) -> None:
        """The result lands on the last commit, though GitHub may check out the merge of the push before it."""
        remedy = "Running this job again will not help. Edit the description, or push again, to start a new one."
        if not history.contains(head, pull.head.sha):
            raise Refused(f"The checkout lacks the pull request's last commit, {pull.head.sha[:12]}. {remedy}")
        with suppress(ApiError):
            if (branch := self._fetch(pull).base.ref) != pull.base.ref:
                raise Refused(f"This job is for {pull.base.ref}, and the pull request now targets {branch}. {remedy}")

    def _fetch(self, pull: _PullRequest) -> _PullRequest:
        """The pull request as it is now. A job that has waited, or is run again, has the payload of an earlier time."""
        try:
            return _PullRequest.model_validate(self._api.call(f"{self._repo}/pulls/{pull.number}"))
        except ValidationError as error:
            raise ApiError("the API gave no pull request") from error

    def goal(self) -> Goal:
        pull = self._event.pull_request
        if pull is None:
            return Goal("")
        with suppress(ApiError):
            pull = self._fetch(pull)
        description = visible_text(pull.title, pull.body)
        try:
            issues = [
                self._api.get_object(f"{self._repo}/issues/{number}") for number in self._closed_issues(description)
            ]
        except ApiError as error:
            return Goal(description, f"The linked issue cannot be read, so the description is the goal: {error}.")
        own_issues = filter(self._is_of_this_repository, issues)
        texts = [visible_text(issue.get("title"), issue.get("body")) for issue in own_issues]
        return Goal("\n\n".join(texts) or description)

    def _closed_issues(self, description: str) -> list[str]:
        """The numbers of this repository's issues that the description closes, as in "Fixes #5"."""
        here = re.escape(self._repository)
        keyword = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?"
        reference = rf"(?:(?:{here})?#|https://[^/\s]+/{here}/issues/)(\d+)"
        numbers = re.findall(rf"{keyword}\s+{reference}", description, re.IGNORECASE)
        return list(dict.fromkeys(numbers))[:MOST_ISSUES]

    def _is_of_this_repository(self, issue: dict[str, Any]) -> bool:
        """An issue that was transferred, perhaps to a private repository, still answers to its old number."""
        return str(issue.get("repository_url", f"/{self._repo}")).lower().endswith(f"/{self._repo}".lower())

    def acceptance(self, label: str, head: str) -> Acceptance:
        """The `labeled` event names the commit that its sender saw. Our comment remembers it for later events."""
        event, pull = self._event, self._event.pull_request
        if event.merge_group:
            return Acceptance(True, "The merge queue only lists what needs approval; the pull request decided on it.")
        if pull is None:
            return Acceptance()
        just_added = event.action == "labeled" and event.label and event.label.name.lower() == label.lower()
        try:
            pull = self._fetch(pull)
            if not pull.has_label(label):
                return Acceptance()
            if just_added and event.sender and self.pushed == head:
                return self._added_by(event.sender.login, label)
            comment = self._find_comment(pull.number)
            if comment and comment["body"].startswith(marker(head)) and not event.is_retargeted:
                return Acceptance(True, f"A maintainer accepted this commit with the label {label}.")
        except ApiError as error:
            note = f"The label {label} does not count, since it could not be checked: {error}."
            return Acceptance(False, note if pull.has_label(label) else "")
        return not_for_this_commit(label)

    def _added_by(self, login: str, label: str) -> Acceptance:
        granted = self._api.get_object(f"{self._repo}/collaborators/{quote(login, safe='')}/permission")
        if granted.get("permission") in ("admin", "write"):
            return Acceptance(True, f"{login} accepted this commit with the label {label}.")
        return Acceptance(False, f"The label {label} does not count, since {login} cannot write to the repository.")

    def why_no_secrets(self) -> str:
        """`repo.fork` would not do, since it is also true for a branch of a repository that is itself a fork."""
        pull = self._event.pull_request
        if pull and pull.head.repo != pull.base.repo:
            return "a pull request from a fork gets no secrets"
        users = (self._event.sender, pull.user if pull else None)
        if _DEPENDABOT in (self._env.get("GITHUB_ACTOR"), *(user.login for user in users if user)):
            return "Dependabot's runs get none of the repository's secrets"
        return ""

    def write_summary(self, markdown: str, outputs: dict[str, str]) -> None:
        lines = "".join(f"{name}={value}\n" for name, value in outputs.items())
        for variable, text in (("GITHUB_STEP_SUMMARY", markdown), ("GITHUB_OUTPUT", lines)):
            if path := self._env.get(variable):
                with open(path, "a", encoding="utf-8") as file:
                    file.write(text)

    def comment(self, body: str, head: str) -> None:
        pull = self._event.pull_request
        if pull is None:
            return
        now = self._fetch(pull)
        if now.head.sha not in (head, self.pushed) or now.base.ref != pull.base.ref:
            return
        if comment := self._find_comment(pull.number):
            self._api.call(f"{self._repo}/issues/comments/{int(comment['id'])}", "PATCH", {"body": body})
        else:
            self._api.call(f"{self._repo}/issues/{pull.number}/comments", "POST", {"body": body})

    def _find_comment(self, number: int) -> dict[str, Any] | None:
        """Anyone can write the marker, so the comment must also be a bot's or that of the token's user."""
        for comment in self._api.get_list(f"{self._repo}/issues/{number}/comments"):
            author = comment.get("user") or {}
            if is_marked(comment.get("body")) and (author.get("type") == "Bot" or author.get("login") == self._login):
                return comment
        return None

    @cached_property
    def _login(self) -> str:
        with suppress(ApiError):  # a workflow's own token belongs to no user
            return str(self._api.get_object("user")["login"])
        return ""


def _history_missing(of: str) -> HistoryMissing:
    return HistoryMissing(f"The checkout lacks the history of {of}. Give actions/checkout `fetch-depth: 0`.")


def _tip(history: History, branch: str, base: str) -> str:
    """The target branch as fetched, unless that is missing or older than the base."""
    tip = history.find(f"refs/remotes/origin/{branch.removeprefix('refs/heads/')}")
    return tip if tip and history.contains(tip, base) else base
