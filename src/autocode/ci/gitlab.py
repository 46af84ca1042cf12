"""GitLab CI: a merge request pipeline's variables, and the REST API where there is a token."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from autocode.ci.code_host import (
    MOST_ISSUES,
    Acceptance,
    ApiError,
    Commits,
    Goal,
    HistoryMissing,
    RestApi,
    is_marked,
    not_for_this_commit,
    visible_text,
)
from autocode.git.history import History
from autocode.model.errors import Refused

_MAINTAINER = 40  # GitLab's access level


class GitLab:
    shows_annotations = False

    def __init__(self, env: Mapping[str, str], token: str) -> None:
        prefix = "CI_MERGE_REQUEST_"
        self._request = {name.removeprefix(prefix): value for name, value in env.items() if name.startswith(prefix)}
        if not self._request.keys() >= {"IID", "PROJECT_ID", "TARGET_BRANCH_NAME"}:
            raise Refused(
                'This is no merge request pipeline. Run the job if $CI_PIPELINE_SOURCE == "merge_request_event".'
            )
        self._api = RestApi(env.get("CI_API_V4_URL", ""), token, env.get("CI_SERVER_TLS_CA_FILE", ""))
        self.pushed = self._request.get("SOURCE_BRANCH_SHA") or env.get("CI_COMMIT_SHA", "")
        self._project = f"projects/{self._request['PROJECT_ID']}"
        self._visibility = env.get("CI_PROJECT_VISIBILITY", "private")
        self._runs_in_a_fork = env.get("CI_PROJECT_ID", self._request["PROJECT_ID"]) != self._request["PROJECT_ID"]
        self._path = f"{self._project}/merge_requests/{self._request['IID']}"

    def commits(self, history: History) -> Commits:
        """The criteria come from the target's tip, since the author chooses the fork point."""
        branch, head = self._request["TARGET_BRANCH_NAME"], history.commit("HEAD", "The checkout")
        target = history.find(f"refs/remotes/origin/{branch}")
        fork = history.fork_point(target, head) if target else None
        if fork is None:
            remedy = f"Set GIT_DEPTH to 0, and fetch origin/{branch}."
            raise HistoryMissing(f"The checkout lacks the history of {branch}. {remedy}")
        if self._request.get("EVENT_TYPE") in ("merged_result", "merge_train"):
            # With fast-forward merges GitLab rebases, so HEAD's first parent may be one of the author's commits.
            merged_into = history.find(self._request.get("TARGET_BRANCH_SHA") or fork)
            base = merged_into if merged_into and history.contains(head, merged_into) else fork
            return Commits(base, target, self._request.get("SOURCE_BRANCH_SHA") or head)
        return Commits(fork, target, head)

    def goal(self) -> Goal:
        """The token may read issues that the readers of our comment and record may not. Those are left out."""
        with suppress(ApiError):
            issues = list(filter(self._may_be_quoted, self._api.get_list(f"{self._path}/closes_issues")))[:MOST_ISSUES]
            if issues and not self._hides_its_issues():
                return Goal("\n\n".join(visible_text(issue.get("title"), issue.get("description")) for issue in issues))
        return Goal(visible_text(self._request.get("TITLE"), self._request.get("DESCRIPTION")))

    def _may_be_quoted(self, issue: dict[str, Any]) -> bool:
        """An issue of another tracker, such as Jira, has no `iid`, and only a made-up title."""
        here = self._request["PROJECT_ID"]
        is_restricted = any(issue.get(flag) for flag in ("confidential", "internal", "hidden"))
        return "iid" in issue and not is_restricted and str(issue.get("project_id", here)) == here

    def _hides_its_issues(self) -> bool:
        """A project that outsiders can see may still keep its issues for members."""
        if self._runs_in_a_fork:  # the record is uploaded there, for the fork's own readers
            project = self._api.get_object(self._project)
            return project.get("visibility") != "public" or project.get("issues_access_level") == "private"
        try:
            project = self._api.get_object(self._project)
        except ApiError:
            return self._visibility != "private"
        return project.get("issues_access_level") == "private" and project.get("visibility") != "private"

    def acceptance(self, label: str, head: str) -> Acceptance:
        """The label must have been added after GitLab received the commit. Both times are the server's."""
        if not self._api.token and label not in self._request.get("LABELS", "").split(","):
            return Acceptance()
        try:
            event = self._last_label_event(label)
            if event is None or event["action"] != "add":
                return Acceptance()
            if self._head_at(datetime.fromisoformat(event["created_at"])) != head:
                return not_for_this_commit(label)
            member = self._api.get_object(f"{self._project}/members/all/{int(event['user']['id'])}")
        except ApiError as error:
            return Acceptance(False, f"The label {label} could not be checked, so it does not count: {error}.")
        name = event["user"]["username"]
        if member.get("access_level", 0) >= _MAINTAINER:
            return Acceptance(True, f"{name} accepted this commit with the label {label}.")
        return Acceptance(False, f"The label {label} does not count, since {name} is not a maintainer.")

    def _last_label_event(self, label: str) -> dict[str, Any] | None:
        events = self._api.get_list(f"{self._path}/resource_label_events")
        about_the_label = [event for event in events if (event.get("label") or {}).get("name") == label]
        return max(about_the_label, key=lambda event: event["id"], default=None)

    def _head_at(self, moment: datetime) -> str | None:
        """The last commit that GitLab had received by then."""
        versions = self._api.get_list(f"{self._path}/versions")
        pushes = [(datetime.fromisoformat(version["created_at"]), version["head_commit_sha"]) for version in versions]
        earlier = [commit for pushed_at, commit in sorted(pushes) if pushed_at < moment]
        return earlier[-1] if earlier else None

    def why_no_secrets(self) -> str:
        target = self._request["PROJECT_ID"]
        is_from_a_fork = self._runs_in_a_fork or self._request.get("SOURCE_PROJECT_ID", target) != target
        return "the merge request comes from a fork, whose pipeline gets no secrets" if is_from_a_fork else ""

    def write_summary(self, markdown: str, outputs: dict[str, str]) -> None:
        """GitLab has no job summary; it shows the file of --junit."""

    def comment(self, body: str, head: str) -> None:
        if self._api.get_object(self._path).get("sha") != head:
            return
        # A line that starts with a slash would be run as a quick action, with the token's rights.
        payload = {"body": re.sub(r"(?m)^/", "\u200b/", body)}
        own_id = self._api.get_object("user")["id"]
        for note in self._api.get_list(f"{self._path}/notes"):
            if note["author"]["id"] == own_id and is_marked(note["body"]):
                self._api.call(f"{self._path}/notes/{int(note['id'])}", "PUT", payload)
                return
        self._api.call(f"{self._path}/notes", "POST", payload)
