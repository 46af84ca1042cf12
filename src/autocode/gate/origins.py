"""Tells the commits that an agent made from those that were there at its prompt, or that Git fetched since.

A commit's author and date are whatever its maker chose, so they never show that it is someone else's. A new commit is
the agent's unless Git's own records say that it was fetched, and do not say that it was made here.
"""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage
from autocode.git.run import GitFailed, Workspace, git

_MOST_SET_ASIDE = 2000
_BRANCH = re.compile(r"refs/(?:heads|remotes)/\S+?(?=, |$)")
# What the reflog says of a commit.
_WRITTEN = re.compile(r"(commit|cherry-pick|revert|am)\b|[^:]* \((edit|squash|fixup|continue)\):")
_REPLAYED = re.compile(r".*: Merge made by |[^:]* \((pick|reword|merge)\):")  # by Git alone, out of other commits
_FETCHED = re.compile(r"(fetch|pull)\b.*: (storing \w+|fast-forward|forced-update)$")
_PUSHED = "update by push"
_SWITCHED = "checkout: moving from "


class _Entry(NamedTuple):
    """One line of a reflog."""

    commit: str
    ref: str
    time: int
    message: str


class Origins(NamedTuple):
    start: str  # where the branch that is checked out stood before the agent worked on it
    theirs: list[str]  # the newest commits of others that `start`, HEAD and a merge under way hold
    own: dict[str, list[str]]  # the agent's commits with their parents, the newest first
    stashed: list[str]  # other commits that arose here during the turn, such as those of a stash
    set_aside: list[
        str
    ]  # those of `own` that were made in this worktree or on a new branch, and that HEAD does not hold
    held: list[str]  # those of `own` that HEAD holds
    branches_left: list[str]  # those that the agent committed to in this turn, and that HEAD does not hold

    def goes_beyond(self, old_head: str) -> bool:
        """Whether anything but the agent's own commits has moved HEAD."""
        return bool(self.theirs) and self.theirs != [old_head]


def note(root: Path, folder: Path) -> None:
    """Notes, at a prompt, the commits that the refs and the reflogs name. Without that note, all is the agent's."""
    noted_file(folder).unlink(missing_ok=True)
    options = ("--no-walk=unsorted", "--all", "--reflog", "--decorate=full", "--format=%H %D")
    branches_only = ("--decorate-refs=refs/heads", "--decorate-refs=refs/remotes")
    with contextlib.suppress(GitFailed):
        rows = [row.partition(" ") for row in _log(root, *options, *branches_only)]
        branches = {name: commit for commit, _, names in rows for name in _BRANCH.findall(names)}
        storage.save(noted_file(folder), {"commits": [commit for commit, _, _ in rows], "branches": branches})


def noted_file(folder: Path) -> Path:
    return folder / "commits.json"


def find(workspace: Workspace, folder: Path, old_head: str, since: float) -> Origins:
    """`old_head` was HEAD at the prompt, and `since` is that prompt's time."""
    root, noted = workspace.root, storage.load(noted_file(folder))
    old = [old_head] if old_head else []
    head, branch = _lines(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    tips = [head, *_named_in(workspace.git_dir / "MERGE_HEAD")]
    reflog = _reflog(root)
    start = _start(reflog, noted["branches"], branch, old_head, since) or head

    known = [*noted["commits"], *old]
    new = _history(root, [*tips, *(entry.commit for entry in reflog)], without=known)
    made, arrived = _made_and_arrived(workspace, reflog, known, since)
    local = [commit for commit in new if commit in made or commit not in arrived]
    gained, earlier = _history(root, [*tips, start], without=old), set(_set_aside_earlier(root))
    own = {commit: new[commit] for commit in local if commit in made or commit in gained}
    own |= {commit: parents for commit, parents in gained.items() if commit in earlier}

    held = gained if start in old else _history(root, tips, without=old)
    here = {entry.commit for entry in reflog if entry.ref == "HEAD"}
    set_aside = [commit for commit in own if commit in here and commit not in held]
    newest = {entry.ref: entry.commit for entry in reversed(reflog) if entry.ref.startswith("refs/heads/")}
    left = [ref for ref, tip in newest.items() if tip in set_aside and tip in new]
    replayed = {entry.commit for entry in reflog if _REPLAYED.match(entry.message)}
    if replayed.issuperset(own) and earlier.isdisjoint(noted["branches"].get(ref) for ref in left):
        set_aside, left = [], []  # the agent has only brought the branches of others up to date
    # What a new branch gained in another worktree was not verified here either.
    fresh = (entry for entry in reflog if entry.ref.startswith("refs/heads/") and entry.ref not in noted["branches"])
    written = {entry.commit for entry in fresh if _WRITTEN.match(entry.message)}
    set_aside += [commit for commit in own if commit in written and commit not in here and commit not in held]
    return Origins(
        start=start,
        theirs=_newest_of_others(root, [start, *tips], own),
        own=own,
        stashed=[commit for commit in local if commit not in own],
        set_aside=set_aside,
        held=[commit for commit in own if commit in held],
        branches_left=[ref.removeprefix("refs/heads/") for ref in left],
    )


def _start(reflog: list[_Entry], branches: dict[str, str], branch: str, old_head: str, since: float) -> str:
    """What `branch` held at the prompt, or else what it was made from. It is "" if a server has dropped that since."""
    switches = [entry for entry in reflog if entry.ref == "HEAD" and entry.message.startswith(_SWITCHED)]
    start = branches.get(branch) or next((entry.commit for entry in switches if entry.time >= int(since)), old_head)
    rewritten = [entry for entry in reflog if entry.message.endswith(": forced-update") and entry.time >= int(since)]
    is_dropped = any(entry.ref.startswith("refs/remotes/") and branches.get(entry.ref) == start for entry in rewritten)
    return "" if is_dropped else start


def _made_and_arrived(
    workspace: Workspace, reflog: list[_Entry], known: list[str], since: float
) -> tuple[set[str], set[str]]:
    """The commits that are on record as made here, and the new ones that were fetched. A commit can be both."""
    fetched = {entry.commit for entry in reflog if _FETCHED.match(entry.message)}
    made = {entry.commit for entry in reflog if _WRITTEN.match(entry.message) or _REPLAYED.match(entry.message)}
    # `git update-ref` leaves no message, and nor does a new worktree's HEAD.
    made |= {entry.commit for entry in reflog if not entry.message and not entry.ref.endswith("HEAD")}
    made |= {entry.commit for entry in reflog if entry.message == _PUSHED} - fetched
    arrived = set(_history(workspace.root, [*fetched, *_named_in(workspace.git_dir / "FETCH_HEAD")], without=known))
    if arrived:
        made |= _committed_as_the_user(workspace.root, arrived, since)
    return made, arrived


def remember(root: Path, origins: Origins) -> None:
    """A commit that HEAD does not hold at a turn's end was never verified, so it stays the agent's in later turns."""
    before = _set_aside_earlier(root)
    commits = [commit for commit in dict.fromkeys([*before, *origins.set_aside]) if commit not in origins.held]
    if commits != before:
        storage.save(_set_aside_file(root), {"commits": commits[-_MOST_SET_ASIDE:]})


def _set_aside_earlier(root: Path) -> list[str]:
    try:
        return list(storage.load(_set_aside_file(root))["commits"])
    except ValueError:
        return []


def _set_aside_file(root: Path) -> Path:
    return storage.folder(root) / "commits-set-aside.json"


def _newest_of_others(root: Path, tips: list[str], own: dict[str, list[str]]) -> list[str]:
    """The first commits that are not the agent's, on every way down from `tips`. None holds another."""
    seen: dict[str, None] = {}
    stack = tips[::-1]
    while stack:
        if (commit := stack.pop()) not in seen:
            seen[commit] = None
            stack += own.get(commit, [])[::-1]
    theirs = [commit for commit in seen if commit not in own]
    independent = _lines(root, "merge-base", "--independent", *theirs) if len(theirs) > 1 else theirs
    return [commit for commit in theirs if commit in independent]


def _committed_as_the_user(root: Path, commits: Iterable[str], since: float) -> set[str]:
    """What was committed under the user's name during the turn is the agent's, though it was made in another clone."""
    try:
        (identity,) = _lines(root, "var", "GIT_COMMITTER_IDENT")
    except GitFailed:
        return set()
    rows = (row.split(" ", 2) for row in _log(root, "--no-walk", "--format=%H %ct <%ce>", "--stdin", given=commits))
    return {commit for commit, time, address in rows if time.isdigit() and int(time) > since and address in identity}


def _reflog(root: Path) -> list[_Entry]:
    """The newest entry of each ref comes first."""
    entries = []
    for row in _log(root, "--walk-reflogs", "--all", "--date=unix", "--format=%H %gD %gs"):
        commit, selector, message = row.split(" ", 2)
        ref, _, time = selector.removesuffix("}").rpartition("@{")
        entries.append(_Entry(commit, ref, int(time), message))
    return entries


def _named_in(path: Path) -> list[str]:
    """The commits in MERGE_HEAD or FETCH_HEAD, which are files however the refs are stored. "." is this repository."""
    try:
        rows = path.read_text(errors="replace").splitlines()
    except FileNotFoundError:
        return []
    return [row.partition("\t")[0] for row in rows if row and not row.endswith((" of .", "\t."))]


def _history(root: Path, tips: Iterable[str], without: Iterable[str]) -> dict[str, list[str]]:
    """Each commit with its parents, which come after it."""
    revisions = dict.fromkeys([*tips, *(f"^{commit}" for commit in without)])
    rows = _lines(root, "rev-list", "--ignore-missing", "--topo-order", "--parents", "--stdin", given=revisions)
    return {commit: parents for commit, *parents in map(str.split, rows)}


def _log(root: Path, *options: str, given: Iterable[str] = ()) -> list[str]:
    return _lines(root, "log", "--no-show-signature", "--no-color", *options, "--", given=given)


def _lines(root: Path, *arguments: str, given: Iterable[str] = ()) -> list[str]:
    stdin = "".join(f"{line}\n" for line in given).encode()
    return git(root, *arguments, stdin=stdin).decode(errors="replace").split("\n")[:-1]
