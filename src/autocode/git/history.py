"""Questions about the user's commits and branches."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from autocode.git.run import GitFailed, ObjectReader, Workspace, git, names
from autocode.inputs.files import DOCUMENT
from autocode.model.errors import Refused

_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    subject: str


class History:
    def __init__(self, workspace: Workspace, reader: ObjectReader) -> None:
        self._workspace = workspace
        self._reader = reader

    def find(self, revision: str) -> str | None:
        """The id of the commit that `revision` names, if it names one."""
        return _ask(self._workspace.root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def commit(self, revision: str, flag: str) -> str:
        """Like `find`, but refuses a revision that names no commit. `flag` says where the user gave it."""
        if commit := self.find(revision):
            return commit
        is_shallow = self.is_shallow()
        remedy = "This clone is shallow: run `git fetch --unshallow`." if is_shallow else "Check it, or `git fetch` it."
        raise Refused(f"{flag}: {revision} is not a commit in this repository. {remedy}")

    def commits(self, span: str, flag: str) -> list[Commit]:
        """The commits of a range such as `main~5..main`, each after its parents."""
        options = ("--reverse", "--topo-order", "--format=%H %P%x00%s", "--end-of-options")
        listing = _ask(self._workspace.root, "rev-list", *options, span, "--")
        if listing is None:
            raise Refused(f"{flag}: {span} is not a range of commits in this repository. Give one like main~5..main.")
        commits = []
        for row in listing.split("\n")[1::2]:  # Git puts a header line before each row
            ids, _, subject = row.partition("\0")
            commit, *parents = ids.split()
            commits.append(Commit(commit, tuple(parents), subject))
        return commits

    def fork_point(self, first: str, second: str) -> str | None:
        return _ask(self._workspace.root, "merge-base", first, second)

    def is_shallow(self) -> bool:
        return _ask(self._workspace.root, "rev-parse", "--is-shallow-repository") == "true"

    def parents(self, commit: str) -> list[str]:
        """As the commit itself names them, so also those that a shallow clone lacks."""
        header = git(self._workspace.root, "cat-file", "commit", commit).partition(b"\n\n")[0]
        return [line.split()[1].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]

    def contains(self, tip: str, commit: str) -> bool:
        return commit == tip or commit in self.parents(tip) or self.fork_point(tip, commit) == commit

    def file(self, commit: str, path: str) -> bytes | None:
        """A file that users write, such as criteria or settings. One that is too large for that is refused unread."""
        if ".." in path.split("/"):
            return None
        for row in names(git(self._workspace.root, "ls-tree", "-z", "--long", commit, "--", f"./{path}")):
            details, _, listed_path = row.partition("\t")
            _, kind, blob, size = details.split()
            if kind == "blob" and listed_path == path.removeprefix("./"):
                if size.isdigit():  # Git gives no size for a damaged object, and reading that fails
                    DOCUMENT.check(int(size), f"{path} in the commit {commit[:12]}")
                return self._reader.read(blob, {"GIT_DIR": str(self._workspace.git_dir)})
        return None


@contextmanager
def history(workspace: Workspace) -> Iterator[History]:
    with closing(ObjectReader(workspace.root)) as reader:
        yield History(workspace, reader)


def guess_base(root: Path, tip: str, named_branch: bool) -> tuple[str, str]:
    """The base that `--auto` takes for the commit `tip` when none is named, and a sentence that says which it is.

    That is the fork point from the default branch. `named_branch` says that `tip` comes from --branch, not from HEAD.
    """
    base, description = _default_base(root, tip, named_branch)
    # record/upgrade.py knows older records by the first three words.
    return base, f"The base is {base[:12]}: {description}. --base names another."


def _default_base(root: Path, tip: str, named_branch: bool) -> tuple[str, str]:
    branches = _branches(root)
    name = _default_branch(branches)
    if name is None:
        return tip, "HEAD, since no default branch was found"
    local = f"refs/heads/{name}"
    copies = [ref for ref in branches if _short_name(ref) == name]
    remote = [ref for ref in copies if ref != local]
    fork = _fork_point(root, tip, name, copies)
    if fork == tip and remote and (named_branch or branches.get(local) == "*"):
        # On the default branch itself, the change is whatever has not been pushed.
        fork = _fork_point(root, tip, name, remote)
        name = remote[0].removeprefix("refs/remotes/")
    if fork == tip:
        return tip, f"{'the candidate' if named_branch else 'HEAD'}, which has no commits beyond {name}"
    return fork, f"the fork point from {name}"


def _branches(root: Path) -> dict[str, str]:
    """Maps each branch's ref to `*` for the current branch, to its target for a remote's HEAD, and otherwise to ""."""
    listing = git(root, "for-each-ref", "--format=%(refname) %(HEAD)%(symref)", "refs/heads", "refs/remotes")
    rows = [line.partition(" ") for line in listing.decode(errors="surrogateescape").split("\n") if line]
    return {ref: mark.strip() for ref, _, mark in rows}


def _short_name(ref: str) -> str:
    """`main`, for both `refs/heads/main` and `refs/remotes/origin/main`."""
    return ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]


def _default_branch(branches: dict[str, str]) -> str | None:
    """The branch that a remote's HEAD points to, with origin first, or else one with a usual name."""
    marks = [branches.get("refs/remotes/origin/HEAD", ""), *branches.values()]
    declared = [_short_name(mark) for mark in marks if mark.startswith("refs/")]
    present = set(map(_short_name, branches))
    return next((name for name in (*declared, *_USUAL_DEFAULT_BRANCHES) if name in present), None)


def _fork_point(root: Path, tip: str, name: str, refs: list[str]) -> str:
    """The newest commit that `tip` shares with any of `refs`, since a local or a remote copy may lag behind."""
    if fork := _ask(root, "merge-base", tip, *refs):
        return fork
    raise Refused(
        f"--auto found no fork point from {name}.",
        option="Name the base with --base, or in a shallow clone fetch more.",
    )


def _ask(root: Path, *arguments: str) -> str | None:
    """What Git prints, or None when it fails, which is how these commands say "there is none"."""
    try:
        return git(root, *arguments).decode(errors="surrogateescape").removesuffix("\n")
    except GitFailed:
        return None
