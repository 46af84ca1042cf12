"""A stand-in for GitHub's and GitLab's APIs on loopback, and the merge commit that they check out."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKEN = "stand-in-token-1234"
BOT = {"user": {"login": "github-actions[bot]", "type": "Bot"}, "author": {"id": 1}}


class StandIn(HTTPServer):
    """Serves `answers` by path, and keeps comments as both hosts do."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.comments, self.read_only = {}, [], False

    def answer(self, method, path, query, body):
        if method != "GET" and self.read_only:
            return 403, {"message": "Resource not accessible by integration"}
        if method == "POST" and path.endswith(("/issues/7/comments", "/merge_requests/7/notes")):
            self.comments.append({"id": len(self.comments) + 1, **BOT, **body})
            return 201, self.comments[-1]
        folder, _, number = path.rpartition("/")
        if (method, folder) in (("PATCH", "/repos/o/r/issues/comments"), ("PUT", "/projects/3/merge_requests/7/notes")):
            self.comments[int(number) - 1].update(body)
            return 200, self.comments[int(number) - 1]
        found = self.comments if path.endswith(("/comments", "/notes")) else self.answers.get(path)
        if method != "GET" or found is None:
            return 404, {"message": "Not Found"}
        size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
        return 200, found[(page - 1) * size : page * size] if isinstance(found, list) else found


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, answer = 401, {"message": "Bad credentials"}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            pairs = dict(pair.split("=") for pair in query.split("&") if pair)
            status, answer = self.server.answer(self.command, path, pairs, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(tls=None):
    with StandIn() as server:
        if tls:
            server.socket, server.url = (
                tls.wrap_socket(server.socket, server_side=True),
                server.url.replace("p:", "ps:"),
            )
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def open_pull_request(project, change, meanwhile=None, merged=True):
    """Commits `change` on a branch and `meanwhile` on main, then checks out their merge as the hosts do."""
    commit = "git add -A && git commit -q --allow-empty -m"
    project.sh("git checkout -q -B topic main")
    project.write(change).sh(f"{commit} change && git checkout -q main")
    project.write(meanwhile or {}).sh(f"{commit} meanwhile && git update-ref refs/remotes/origin/main main")
    project.sh("git checkout -q --detach && git merge -q --no-ff -m merge topic" if merged else "git checkout -q topic")


def sha(project, revision):
    return project.sh(f"git rev-parse {revision}").strip()


def github_env(project, api, action="synchronize", labels=(), body=None, **more):
    """A `pull_request` event with the fields of GitHub's webhook reference. Its `base.sha` is the stale one."""
    head = sha(project, "topic")
    pull = {
        "number": 7,
        "state": "open",
        "title": "Count every item",
        "body": body,
        "labels": [{"id": 1, "name": name, "color": "ededed"} for name in labels],
        "head": {"label": "fork:topic", "ref": "topic", "sha": head, "repo": {"full_name": "fork/r", "fork": True}},
        "base": {"label": "o:main", "ref": "main", "sha": sha(project, "base"), "repo": {"full_name": "o/r"}},
    }
    event = {"action": action, "number": 7, "pull_request": pull, "sender": {"login": "sender"}, **more}
    (project.scratch / "event.json").write_text(json.dumps(event))
    api.answers["/repos/o/r/pulls/7"] = pull
    return {
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(project.scratch / "event.json"),
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_API_URL": api.url,
        **{f"GITHUB_{name}": str(project.scratch / name) for name in ("OUTPUT", "ENV", "STEP_SUMMARY")},
    }


def gitlab_env(project, api, event_type):
    head = sha(project, "topic")
    api.answers |= {"/user": {"id": 1}, "/projects/3/merge_requests/7": {"sha": head}}
    variables = {
        "IID": "7",
        "PROJECT_ID": "3",
        "TITLE": "Count every item",
        "DESCRIPTION": "The first was left out.",
        "TARGET_BRANCH_NAME": "main",
        "DIFF_BASE_SHA": sha(project, "base"),
        "EVENT_TYPE": event_type,
        "SOURCE_BRANCH_SHA": "" if event_type == "detached" else head,
        "TARGET_BRANCH_SHA": "" if event_type == "detached" else sha(project, "main"),
    }
    return {"CI_API_V4_URL": api.url, **{f"CI_MERGE_REQUEST_{name}": value for name, value in variables.items()}}
