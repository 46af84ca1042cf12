"""Questions about history, in both of Git's object formats."""

import os

import pytest

from autocode.git.history import history
from autocode.git.run import locate


@pytest.mark.parametrize("kind", ["sha1", "sha256"])
def test_history_is_read_past_redirects_without_editing_the_environment(project, monkeypatch, kind):
    project.sh(f"git init -q -b main --object-format={kind}")
    project.start({"a/b": "one\n"}).sh("git checkout -qb work && git commit -qm two --allow-empty")
    for name in ("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(project.scratch / "elsewhere"))
    with history(locate(project.root)) as past:
        assert "GIT_DIR" in os.environ
        base, tip = past.commit("base", "--base"), past.find("work")
        assert past.fork_point(tip, base) == base != tip
        assert past.commits("work", "--commits") == [(base, (), "base"), (tip, (base,), "two")]
        assert past.file(base, "a/b") == past.file(base, "./a/b") == b"one\n"
        for no_file in ("a", "a/", "a/c", "a/b/c", "a/*", "../a/b", "/a/b", ""):
            assert past.file(base, no_file) is None


@pytest.mark.parametrize("kind", ["GLOB", "NOGLOB", "ICASE", "LITERAL"])
def test_a_file_is_read_whatever_the_shell_says_about_pathspecs(project, monkeypatch, kind):
    project.start({"a/b": "one\n"})
    monkeypatch.setenv(f"GIT_{kind}_PATHSPECS", "1")
    with history(locate(project.root)) as past:
        assert past.file("base", "a/b") == b"one\n"
