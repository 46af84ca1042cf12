"""GitLab CI: a merge request pipeline's variables, and the REST API where there is a token."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from autocode.checkout.repository import History
from autocode.ci.code_host import Acceptance, Commits, is_marked, visible_text
from autocode.ci.rest import ApiError, RestApi
from autocode.model.errors import Refused

_MAINTAINER = 40
_MOST_ISSUES = 3


class GitLab:
    def __init__(self, env: Mapping[str, str], token: str) -> None:
        prefix = "CI_MERGE_REQUEST_"
        self._request = {name.removeprefix(prefix): value for name, value in env.items() if name.startswith(prefix)}
        if not self._request.keys() >= {"IID", "PROJECT_ID", "TARGET_BRANCH_NAME"}:
            raise Refused(
                'This is no merge request pipeline. Run the job if $CI_PIPELINE_SOURCE == "merge_request_event".'
            )
        self._api = RestApi(env.get("CI_API_V4_URL", ""), token)
        self._project = f"projects/{self._request['PROJECT_ID']}"
        self._visibility = env.get("CI_PROJECT_VISIBILITY", "private")
        self._runs_in_a_fork = env.get("CI_PROJECT_ID", self._request["PROJECT_ID"]) != self._request["PROJECT_ID"]
        self._path = f"{self._project}/merge_requests/{self._request['IID']}"

    def commits(self, past: History) -> Commits:
        """The criteria come from the target's tip, since the author chooses the fork point."""
        branch, head = self._request["TARGET_BRANCH_NAME"], past.commit("HEAD", "The checkout")
        target = past.find(f"refs/remotes/origin/{branch}")
        fork = past.fork_point(target, head) if target else None
        if fork is None:
            raise Refused(f"The checkout lacks the history of {branch}. Set GIT_DEPTH to 0, and fetch origin/{branch}.")
        if self._request.get("EVENT_TYPE") in ("merged_result", "merge_train"):
            base = past.commit("HEAD^1", "The merge commit's first parent")
            return Commits(base, target, self._request.get("SOURCE_BRANCH_SHA") or head)
        return Commits(fork, target, head)

    def goal(self) -> str:
        """The goal goes into the note and the record, and the token may read more than their readers may."""
        with suppress(ApiError):
            issues = list(filter(self._may_be_quoted, self._api.each(f"{self._path}/closes_issues")))[:_MOST_ISSUES]
            if issues and not self._hides_its_issues():
                return "\n\n".join(visible_text(issue.get("title"), issue.get("description")) for issue in issues)
        return visible_text(self._request.get("TITLE"), self._request.get("DESCRIPTION"))

    def _may_be_quoted(self, issue: dict[str, Any]) -> bool:
        here = self._request["PROJECT_ID"]
        is_restricted = any(issue.get(flag) for flag in ("confidential", "internal", "hidden"))
        return not is_restricted and str(issue.get("project_id", here)) == here

    def _hides_its_issues(self) -> bool:
        """A project that outsiders can see may still keep its issues for members."""
        if self._runs_in_a_fork:  # the record is uploaded there, for the fork's own readers
            project = self._api.one(self._project)
            return project.get("visibility") != "public" or project.get("issues_access_level") == "private"
        try:
            project = self._api.one(self._project)
        except ApiError:
            return self._visibility != "private"
        return project.get("issues_access_level") == "private" and project.get("visibility") != "private"

    def acceptance(self, label: str, head: str) -> Acceptance:
        """The label must have been added after GitLab received the commit. Both times are the server's."""
        if not self._api.token and label not in self._request.get("LABELS", "").split(","):
            return Acceptance()
        try:
            events = self._api.each(f"{self._path}/resource_label_events")
            ours = [each for each in events if (each.get("label") or {}).get("name") == label]
            last = max(ours, key=lambda each: each["id"], default=None)
            if last is None or last["action"] != "add":
                return Acceptance()
            versions = self._api.each(f"{self._path}/versions")
            pushes = sorted((datetime.fromisoformat(each["created_at"]), each["head_commit_sha"]) for each in versions)
            seen = [commit for time, commit in pushes if time < datetime.fromisoformat(last["created_at"])]
            if seen[-1:] != [head]:
                return Acceptance(
                    False, f"The label {label} was not added for this commit. Remove it and add it again."
                )
            member = self._api.one(f"{self._project}/members/all/{int(last['user']['id'])}")
        except ApiError as error:
            return Acceptance(False, f"The label {label} could not be checked, so it does not count: {error}.")
        name = last["user"]["username"]
        if member.get("access_level", 0) >= _MAINTAINER:
            return Acceptance(True, f"{name} accepted this commit's changed tests with the label {label}.")
        return Acceptance(False, f"The label {label} does not count, since {name} is no maintainer.")

    def report(self, markdown: str, annotations: str, outputs: dict[str, str]) -> None:
        """GitLab has no summary or annotations; it shows the file of --junit."""

    def comment(self, body: str, head: str) -> None:
        if self._api.one(self._path).get("sha") != head:
            return
        # A line that starts with a slash would be run as a quick action, with the token's rights.
        note = {"body": re.sub(r"(?m)^/", "\u200b/", body)}
        me = self._api.one("user")["id"]
        notes = self._api.each(f"{self._path}/notes")
        if found := next((each for each in notes if each["author"]["id"] == me and is_marked(each["body"])), None):
            self._api.call(f"{self._path}/notes/{int(found['id'])}", "PUT", note)
        else:
            self._api.call(f"{self._path}/notes", "POST", note)
