"""Questions about the user's history, answered through GitPython."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from autocode.checkout.git import Workspace
from autocode.model.errors import Refused
from autocode.process.environment import git_redirects


class History:
    def __init__(self, workspace: Workspace) -> None:
        from git import Git  # on first use: its import runs Git, which must not see redirecting variables

        self._git = Git(workspace.root)
        self._git.update_environment(GIT_NO_REPLACE_OBJECTS="1", GIT_OPTIONAL_LOCKS="0")
        self._shallow = (workspace.common_dir / "shallow").exists()

    def find(self, revision: str) -> str | None:
        found = self._git.rev_parse(
            "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", with_exceptions=False
        )
        return str(found) or None

    def commit(self, revision: str, flag: str) -> str:
        if found := self.find(revision):
            return found
        fetch = "This clone is shallow: run `git fetch --unshallow`" if self._shallow else "Check it, or `git fetch` it"
        raise Refused(f"{flag}: {revision} is not a commit in this repository. {fetch}.")

    def fork_point(self, one: str, other: str) -> str | None:
        return str(self._git.merge_base(one, other, with_exceptions=False)) or None

    def file(self, commit: str, path: str) -> bytes | None:
        status, content, _ = self._git.cat_file(
            "blob",
            f"{commit}:{path}",
            with_exceptions=False,
            with_extended_output=True,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
        return None if status else bytes(content)


@contextmanager
def history(workspace: Workspace) -> Iterator[History]:
    """GitPython always passes on our whole environment, so the redirecting variables are set aside meanwhile."""
    aside = {name: os.environ.pop(name) for name in git_redirects()}
    try:
        yield History(workspace)
    finally:
        os.environ.update(aside)
