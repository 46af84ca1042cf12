"""Works out the tree that a turn would have ended with if the agent had only pulled, merged or switched.

We make those merges again ourselves, so whatever else the agent put into a merge or a rebase remains as a difference.
"""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage, unfinished, watched, working_tree
from autocode.gate.event import DeadlinePassed, within
from autocode.gate.origins import Origins
from autocode.gate.turns import Turn
from autocode.gate.working_tree import Baseline
from autocode.git import snapshot
from autocode.git.run import GitFailed, git, locate, names
from autocode.git.store import FILE, PROGRAM, SUBMODULE, Store, TreeEntry, temporary_store
from autocode.model.errors import Refused, Trouble

_ANCESTOR, _OURS, _THEIRS = "1", "2", "3"  # Git's stages of a conflict


class Start(NamedTuple):
    """What the agent's own work is measured from."""

    tree: str
    head: str  # a commit of the user's to build a base upon
    at_prompt: str  # the tree as it was noted
    now: str = ""  # the working tree, if anything has arrived

    @property
    def has_moved(self) -> bool:
        return bool(self.now)


def with_arrivals(root: Path, turn: Turn, found: Origins | None, seconds: float) -> tuple[Turn, bool]:
    """The turn with what the commits of others have brought, and whether that is all that has happened in it."""
    turn = turn._replace(start="", arrived=watched.NOTHING)
    if not (turn.baseline and found and found.goes_beyond(turn.baseline.head)):
        return turn, False
    errors = contextlib.suppress(Refused, Trouble, OSError, DeadlinePassed)
    with errors, within(seconds), temporary_store(locate(root)) as store:
        start = start_of(store, turn, turn.baseline, found)
        if start.has_moved:
            arrived = watched.arrived(store, turn.watched, start.at_prompt, start.tree)
            return turn._replace(start=start.tree, arrived=arrived), _is_all_that_happened(store, start)
    return turn, False


def start_of(store: Store, turn: Turn, baseline: Baseline, found: Origins | None) -> Start:
    """Where Git cannot say what has arrived during the turn, the start stays the tree at the prompt."""
    copies = storage.turn_folder(store.workspace.root, turn.session) / "copies"
    at_prompt = working_tree.write_tree(store, baseline, copies)
    if found and found.goes_beyond(baseline.head):
        with contextlib.suppress(Refused, Trouble):
            return _Arrival(store, found, baseline.head, at_prompt).start(turn.noted_at)
    return Start(at_prompt, baseline.head, at_prompt)


def _is_all_that_happened(store: Store, start: Start) -> bool:
    """The agent has added nothing to what arrived, and none of its unfinished work has come along."""
    if start.tree != start.now:
        return False
    before, now = ({work.turn for work in unfinished.take_out(store, tree)[1]} for tree in (start.at_prompt, start.now))
    return now <= before


class _Arrival:
    def __init__(self, store: Store, found: Origins, old_head: str, at_prompt: str) -> None:
        self._store = store
        self._found = found
        self._old_head = old_head
        self._at_prompt = at_prompt
        self._now = snapshot.working_tree(store)

    def start(self, since: float) -> Start:
        store = self._store
        merged = self._merged([self._without_own_work(commit) for commit in self._found.theirs])
        committed = snapshot.commit_tree(store, self._with_submodules_as_checked_out(merged))
        tree = self._with_the_users_edits(committed)
        tree = store.edited(tree, self._ignored_otherwise(committed, tree, since))
        return Start(tree, self._found.theirs[0], self._at_prompt, self._now)

    def _without_own_work(self, commit: str) -> str:
        """The agent's work may come back inside the commits of others: beneath them, or squashed by a server."""
        store, tree = self._store, self._store.resolve(f"{commit}^{{tree}}")
        for own, parents in self._found.own.items():
            if commit in (self._old_head, self._found.start) and not self._holds(commit, own):
                continue  # the agent's commit may be a rebased or amended copy of what the user had committed
            before = self._merged(parents) if parents else store.write_tree(store.new_index())
            tree = store.edited(tree, unfinished.undone(store, store.changes(before, own), store.entries(tree)))
        return store.commit(tree, commit)

    def _holds(self, commit: str, ancestor: str) -> bool:
        return not self._store.git("rev-list", "-1", ancestor, f"^{commit}", "--")

    def _with_submodules_as_checked_out(self, commit: str) -> str:
        """A pull leaves a submodule at its old commit until someone updates it."""
        store, behind = self._store, {}
        for path, (before, after) in (store.changes(self._old_head, commit) if self._old_head else {}).items():
            folder = store.workspace.root / path
            is_checked_out = before and after and before.mode == after.mode == SUBMODULE and (folder / ".git").exists()
            if before and is_checked_out and git(folder, "rev-parse", "HEAD").decode().strip() == before.blob:
                behind[path] = before
        return store.edited(commit, behind)

    def _with_the_users_edits(self, tree: str) -> str:
        """What was uncommitted at the prompt comes along, unless it now lies in a stash or on another branch."""
        store = self._store
        old = snapshot.commit_tree(store, self._old_head) if self._old_head else store.write_tree(store.new_index())
        edits = store.changes(old, self._at_prompt)
        if not edits:
            return tree
        elsewhere = [store.entries(commit) for commit in (*self._found.stashed, *self._found.set_aside)]
        kept = {path: edit for path, edit in edits.items() if any(files.get(path) == edit.after for files in elsewhere)}
        present = unfinished.undone(store, kept, store.entries(self._now))
        carried = store.edited(self._at_prompt, {path: kept[path].before for path in kept.keys() - present.keys()})

        ours, theirs = store.changes(old, carried), store.changes(old, tree)
        if ours.keys().isdisjoint(theirs):
            return store.edited(tree, {path: change.after for path, change in ours.items()})
        ancestor = working_tree.new_commit(store, old)
        merged = self._merged([working_tree.new_commit(store, side, ancestor) for side in (carried, tree)])
        return store.resolve(f"{merged}^{{tree}}")

    def _ignored_otherwise(self, committed: str, tree: str, since: float) -> dict[str, TreeEntry | None]:
        """Untracked files that nobody touched, but that the new ignore rules show or hide."""
        store = self._store
        if not any(os.path.basename(path) == ".gitignore" for path in store.changes(self._at_prompt, tree)):
            return {}
        untouched = {}
        for path, change in store.changes(tree, self._now).items():
            with contextlib.suppress(OSError):
                if path not in store.entries(committed) and (store.workspace.root / path).lstat().st_ctime < since:
                    untouched[path] = change.after
        return untouched

    def _merged(self, commits: list[str]) -> str:
        """A commit with all of them merged. A conflict goes to a side that the agent did not simply take."""
        store, (merged, *others) = self._store, commits
        for other in others:
            tree, conflicts = _merge(store, merged, other)
            settled = _settled(store, conflicts, _THEIRS)
            if settled and all(store.entries(self._now).get(path) == entry for path, entry in settled.items()):
                settled = _settled(store, conflicts, _OURS)
            merged = working_tree.new_commit(store, store.edited(tree, settled), merged, other)
        return merged


def _merge(store: Store, ours: str, theirs: str) -> tuple[str, dict[str, dict[str, TreeEntry]]]:
    """The merged tree, and for each path in conflict its entries by their stage. This needs Git 2.38."""
    try:
        output = store.git(
            "merge-tree", "--write-tree", "-z", "--no-messages", "--allow-unrelated-histories", ours, theirs
        )
    except GitFailed as error:
        if error.exit_code != 1 or not error.stdout:
            raise
        output = error.stdout
    tree, *rows = names(output)
    conflicts: dict[str, dict[str, TreeEntry]] = {}
    for row in filter(None, rows):
        details, _, path = row.partition("\t")
        mode, blob, stage = details.split()
        conflicts.setdefault(path, {})[stage] = TreeEntry(mode, blob)
    return tree, conflicts


def _settled(store: Store, conflicts: Mapping[str, dict[str, TreeEntry]], side: str) -> dict[str, TreeEntry | None]:
    """Each file with the lines in conflict taken from one side, and all other lines merged."""
    settled = {}
    for path, stages in conflicts.items():
        settled[path] = stages.get(side)
        if len(stages) == 3 and all(entry.mode in (FILE, PROGRAM) for entry in stages.values()):
            order = (side, _ANCESTOR, _OURS if side == _THEIRS else _THEIRS)
            versions = list(store.read_objects([stages[stage].blob for stage in order], "blob"))
            settled[path] = store.add(unfinished.merged(store, versions, "--ours"), stages[side].mode)
    return settled
