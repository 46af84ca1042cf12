"""Questions about the user's history, answered through GitPython."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from autocode.git.run import GitFailed, Workspace, git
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


_USUAL_NAMES = ("main", "master", "trunk", "develop")


def guess_base(root: Path, tip: str, named_branch: bool) -> tuple[str, str]:
    """The base for the commit `tip`, and a sentence that says which it is."""
    refs = _branches(root)
    name = _default_branch(refs)
    if name is None:
        return tip, _sentence(tip, "HEAD, since no default branch was found")
    local = f"refs/heads/{name}"
    remote = [ref for ref in refs if ref != local and _short_name(ref) == name]
    fork = _fork_point(root, tip, name, [*remote, local] if local in refs else remote)
    if fork == tip and remote and (named_branch or refs.get(local) == "*"):
        # On the default branch itself, the change is whatever has not been pushed.
        fork, name = _fork_point(root, tip, name, remote), remote[0].removeprefix("refs/remotes/")
    if fork == tip:
        return tip, _sentence(tip, f"{'the candidate' if named_branch else 'HEAD'}, which has no commits beyond {name}")
    return fork, _sentence(fork, f"the fork point from {name}")


def _branches(root: Path) -> dict[str, str]:
    """Each branch's ref, with `*` for the current branch and the target for a remote's HEAD."""
    listed = git(root, "for-each-ref", "--format=%(refname) %(HEAD)%(symref)", "refs/heads", "refs/remotes")
    rows = [line.partition(" ") for line in listed.decode(errors="surrogateescape").split("\n") if line]
    return {ref: mark.strip() for ref, _, mark in rows}


def _short_name(ref: str) -> str:
    return ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]


def _default_branch(refs: dict[str, str]) -> str | None:
    declared = [refs.get("refs/remotes/origin/HEAD", ""), *refs.values()]
    names = [_short_name(target) for target in declared if target.startswith("refs/")]
    present = set(map(_short_name, refs))
    return next((name for name in (*names, *_USUAL_NAMES) if name in present), None)


def _fork_point(root: Path, tip: str, name: str, refs: list[str]) -> str:
    """The newest commit that `tip` shares with any of `refs`, since a local or a remote copy may lag behind."""
    try:
        return git(root, "merge-base", tip, *refs).decode().strip()
    except GitFailed as error:
        raise Refused(
            f"--auto found no fork point from {name}. Name the base with --base, or in a shallow clone fetch more."
        ) from error


def _sentence(commit: str, what: str) -> str:
    return f"The base is {commit[:12]}: {what}. --base names another."
