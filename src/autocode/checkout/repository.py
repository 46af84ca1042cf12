"""Questions about the user's history, answered through GitPython."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from autocode.checkout.git import Workspace
from autocode.inputs.files import DOCUMENT
from autocode.model.errors import Refused
from autocode.process.environment import git_redirects, kept_git_variables

if TYPE_CHECKING:
    from git import Repo


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    subject: str


class History:
    def __init__(self, repo: "Repo") -> None:
        self._repo = repo
        # GitPython's objects hold only SHA-1 ids. In a SHA-256 repository it runs the plain commands for us.
        self._has_objects = repo.git.rev_parse("--show-object-format") == "sha1"

    def find(self, revision: str) -> str | None:
        arguments = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return str(self._repo.git.rev_parse(*arguments, with_exceptions=False)) or None

    def commit(self, revision: str, flag: str) -> str:
        if found := self.find(revision):
            return found
        shallow = self._repo.git.rev_parse("--is-shallow-repository") == "true"
        fetch = "This clone is shallow: run `git fetch --unshallow`" if shallow else "Check it, or `git fetch` it"
        raise Refused(f"{flag}: {revision} is not a commit in this repository. {fetch}.")

    def commits(self, span: str, flag: str) -> list[Commit]:
        """The commits of a range such as `main~5..main`, each after its parents."""
        options = ("--reverse", "--topo-order", "--format=%H %P%x00%s", "--end-of-options", span, "--")
        status, listed, _ = self._repo.git.rev_list(*options, with_exceptions=False, with_extended_output=True)
        if status:
            raise Refused(f"{flag}: {span} is not a range of commits in this repository. Give one like main~5..main.")
        rows = [(ids.split(), subject) for ids, subject in (row.split("\0") for row in listed.split("\n")[1::2])]
        return [Commit(ids[0], tuple(ids[1:]), subject) for ids, subject in rows]

    def fork_point(self, one: str, other: str) -> str | None:
        if self._has_objects:
            return next(map(str, self._repo.merge_base(one, other)), None)
        return str(self._repo.git.merge_base(one, other, with_exceptions=False)) or None

    def file(self, commit: str, path: str) -> bytes | None:
        """A file that users write, such as criteria or settings. One past the limit for those is refused unread."""
        name = f"{path} in the commit {commit[:12]}"
        if not self._has_objects:
            DOCUMENT.check(int(self._repo.git.cat_file("-s", f"{commit}:{path}", with_exceptions=False) or 0), name)
            raw = {"with_extended_output": True, "stdout_as_string": False, "strip_newline_in_stdout": False}
            status, content, _ = self._repo.git.cat_file("blob", f"{commit}:{path}", with_exceptions=False, **raw)
            return None if status else bytes(content)
        with suppress(KeyError):
            if (found := self._repo.commit(commit).tree / path.removeprefix("./")).type == "blob":
                DOCUMENT.check(found.size, name)
                return bytes(found.data_stream.read())
        return None


@contextmanager
def history(workspace: Workspace) -> Iterator[History]:
    from git import Git, GitCmdObjectDB, Repo  # on first use, since the import is slow and fails where Git is missing

    class Undirected(Git):
        def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
            """GitPython passes on our whole environment, which other threads share, so `env` drops the redirects."""
            unset = [word for name in git_redirects() for word in ("-u", name)]
            kept = [f"{name}={value}" for name, value in kept_git_variables().items()]
            argv = ["/usr/bin/env", *unset, *kept, "GIT_NO_REPLACE_OBJECTS=1", *command]
            return super().execute(argv, **options)

    class Repository(Repo):
        def __init__(self) -> None:
            """We know where the repository is. GitPython's own search for it would follow the redirects."""
            self.git_dir, self.working_dir, self.git = workspace.git_dir, workspace.root, Undirected(workspace.root)
            self.odb = GitCmdObjectDB(workspace.objects, self.git)

    with Repository() as repo:
        yield History(repo)
