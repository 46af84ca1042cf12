"""Repositories that a batch names by URL: their tokens, and the pruning of their clones."""

import base64
import threading
import traceback
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from autocode.batch import entries
from autocode.batch.clones import Clones, Url, prune_clones
from autocode.model.errors import Refused

TOKEN = "tk7Qm2xVb9LpZr4NcW8sHd3F"


class Server(SimpleHTTPRequestHandler):
    """Git's dumb protocol, for a client that shows the token in its login or in the query."""

    def do_GET(self):
        login = base64.b64decode(self.headers.get("Authorization", "Basic ").removeprefix("Basic ")).decode()
        if TOKEN in login + self.path:
            self.path = self.path.replace(f"?access_token={TOKEN}", "").partition("&")[0]
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.send_header("Content-Length", "0")
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def host(batch):
    served = batch.project.scratch / "served"
    batch.project.sh(f"git clone -q --bare . {served}/shop.git && git -C {served}/shop.git update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Server, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/autocode/repositories"


@pytest.mark.parametrize(
    "form",
    [
        "http://ann:{token}@{host}/shop.git",
        "http://{token}@{host}/shop.git",
        "http://{host}/shop.git?access_token={token}",
    ],
)
def test_a_token_that_opens_a_repository_is_stored_nowhere(batch, host, form):
    project = batch.project
    project.sh("git config --global credential.helper store")
    url = form.format(token=TOKEN, host=host)
    done = batch.run(batch.file(batch.line("a", before=f"echo {TOKEN}", workspace=url)))
    assert done.code == 0, done
    page = project.autocode("show", batch.out, "--format", "html").out
    assert TOKEN not in done.out + done.err + page
    written = [path for name in ("home", "out", "tmp") for path in (project.scratch / name).rglob("*")]
    assert [
        path for path in written if TOKEN in str(path) or (path.is_file() and TOKEN.encode() in path.read_bytes())
    ] == []


@pytest.mark.parametrize(
    "form, secret",
    [
        ("http://{secret}@{host}/shop.git", "wrongToken0123456789"),
        ("http://{secret}@{host}/shop.git", "pw1"),
        ("http://ann:{secret}@{host}/shop.git", "pw1"),
        ("http://ann:{secret}@{host}/shop.git", "first%40second"),
        ("http://ann:{secret}/rest@{host}/shop.git", "unescaped"),
        ("http://ann:start@{secret}@{host}/shop.git", "unescaped"),
        ("HTTP://{secret}@{host}/shop.git", "wrongToken0123456789"),
        ("http://{host}/shop.git?t={secret}", "pw1"),
        ("http://{secret}@{host}/shop.git", "0123456789abcdef" * 60),
    ],
    ids=lambda value: value[:40],
)
def test_a_token_that_opens_nothing_is_not_in_the_refusal_or_its_traceback(cache, host, form, secret):
    with pytest.raises(Refused, match="cannot be fetched") as refusal, Clones() as clones:
        clones.root(Url(form.format(secret=secret, host=host)))
    assert secret[:8] not in "".join(traceback.format_exception(refusal.value))


def test_a_repository_is_the_same_under_another_token_only():
    same = ["https://host/a", "https://ann:one@host/a", "https://two@host/a", "https://host/a?token=three"]
    others = ["https://host/b", "https://host/a?repo=b", "ssh://ann@host/a", "ssh://bob@host/a", "ann@host:a"]
    assert len({Url(url).identity for url in same}) == 1
    assert len({Url(url).identity for url in same + others}) == 1 + len(others)


def test_an_id_may_not_hold_the_token():
    url = f"https://{TOKEN}@host/shop.git"
    with pytest.raises(Refused, match="holds its URL's token"):
        entries.from_objects([("Line 1", {"id": f"{url}#fix"})], {"workspace": url})


def test_pruning_removes_only_the_clones_that_no_batch_is_using(batch, cache):
    assert prune_clones() == 0
    with Clones() as running:
        with Clones() as ended:
            unused = ended.root(Url(f"file://{batch.project.root}/.git"))
        (cache / "killed.in-use").write_text(f"{unused.name}\n")
        used = running.root(Url(f"file://{batch.project.root}"))
        assert prune_clones() == 1
        assert (used / "double.sh").exists() and not unused.exists()
    assert prune_clones() == 1
    assert list(cache.iterdir()) == []
