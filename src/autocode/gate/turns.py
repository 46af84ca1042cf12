"""A conversation's turn, and the folder in which it is kept between the prompt and the stop."""

import contextlib
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from autocode.gate import origins, storage, worktrees
from autocode.gate.origins import Origins
from autocode.gate.watched import NOTHING, Watched
from autocode.gate.working_tree import Baseline
from autocode.gate.worktrees import Places
from autocode.git.run import locate
from autocode.model.errors import Refused, Trouble
from autocode.record import codec

_MOST_PROMPTS = 10
_MOST_CONVERSATIONS = 20
_SECONDS_KEPT = 14 * 86_400


class Turn(NamedTuple):
    """A conversation's current turn: what the user asked, and the tree as it stood then."""

    id: str
    session: str
    noted_at: float
    prompts: tuple[str, ...]  # several where the turn was interrupted; none where the hook saw no prompt
    baseline: Baseline | None
    fault: str = ""  # why there is no baseline
    outcome: str = ""  # of its last stop
    ended_on: str | None = None  # the tree's fingerprint when the agent was let go
    watched: Watched = NOTHING  # our settings and our hook as the user left them
    watched_digest: str = ""  # of those files as they really were at the prompt, or when the agent was let go
    held_settings: str | None = None  # they stand in for the base's, which hold an edit that waits for a person
    earlier: tuple[str, ...] = ()  # the prompts of the conversation's earlier turns
    start: str = ""  # the tree that the agent's work is measured from, once the commits of others have arrived
    arrived: Watched = NOTHING  # the watched files that those commits changed

    @property
    def accepted(self) -> Watched:
        """What the watched files are held against."""
        return {**self.watched, **self.arrived}

    @property
    def is_open(self) -> bool:
        return self.ended_on is None

    @property
    def is_unfinished(self) -> bool:
        return self.baseline is not None and (self.is_open or self.outcome not in ("verified", ""))


def goal_of(prompts: Sequence[str]) -> str:
    """It is empty where the hook saw none of the user's words."""
    return "\n\n".join(filter(None, first_and_latest(prompts)))


def first_and_latest(prompts: Sequence[str]) -> tuple[str, ...]:
    return (*prompts[:1], *prompts[1:][-(_MOST_PROMPTS - 1) :])


def may_have_moved(root: Path, turn: Turn, tree: Baseline | None) -> bool:
    """This runs no Git, since most turns leave HEAD alone."""
    if turn.baseline is None:
        return False
    is_elsewhere = tree is not None and tree.head != turn.baseline.head
    return is_elsewhere or bool(turn.start) or worktrees.has_touched_head(root, since=turn.noted_at)


def origins_of(root: Path, turn: Turn) -> Origins | None:
    """None where Git cannot tell, and then every commit counts as the agent's."""
    with contextlib.suppress(Refused, Trouble, OSError, ValueError):
        if turn.baseline:
            return origins.find(
                locate(root), storage.turn_folder(root, turn.session), turn.baseline.head, turn.noted_at
            )
    return None


# A turn's folder


def read(root: Path, session: str) -> Turn | None:
    try:
        return _load(storage.turn_folder(root, session))
    except ValueError as error:
        if not storage.has_turn(root, session):
            return None
        return new(session, ("",), None, f"its note is damaged ({error}).")


def latest(root: Path) -> Turn | None:
    """The unfinished turn that a command most likely means. It cannot tell which conversation it was run from."""
    turns = []
    for folder in _newest_first(root):
        with contextlib.suppress(ValueError):
            turns.append(_load(folder))
    unfinished = [turn for turn in turns if turn.is_unfinished]
    return max(unfinished, key=lambda turn: (turn.is_open, turn.outcome == "blocked"), default=None)


def guard_file(folder: Path) -> Path:
    """Where `guards` keeps the guard of the turn in that folder."""
    return folder / "task.json"


def forget_guard(folder: Path) -> None:
    """Each prompt gives the verdict file another name, so the last one would otherwise be left behind."""
    for path in filter(None, [verdict_file(folder), guard_file(folder)]):
        with contextlib.suppress(OSError):
            path.unlink()
    shutil.rmtree(folder / "base", ignore_errors=True)


def verdict_file(folder: Path) -> Path | None:
    try:
        return Path(storage.load(guard_file(folder))["verdict_file"])
    except (OSError, ValueError, KeyError):
        return None


def new(session: str, prompts: tuple[str, ...], baseline: Baseline | None, fault: str = "") -> Turn:
    return Turn(os.urandom(8).hex(), session, time.time(), prompts, baseline, fault)


def of_session(session: str, places: Places) -> dict[Path, Turn]:
    turns = {root: read(root, session) for root in places.with_a_turn(session)}
    return {root: turn for root, turn in turns.items() if turn}


def _load(folder: Path) -> Turn:
    return codec.decode(Turn, storage.load(folder / "turn.json"))


def write(root: Path, turn: Turn) -> None:
    folder = storage.turn_folder(root, turn.session)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    storage.save(folder / "turn.json", turn._asdict())


def prune(root: Path) -> None:
    for number, folder in enumerate(_newest_first(root)):
        if number >= _MOST_CONVERSATIONS or folder.stat().st_mtime < time.time() - _SECONDS_KEPT:
            remove(folder)


def remove(folder: Path) -> None:
    forget_guard(folder)
    shutil.rmtree(folder, ignore_errors=True)


def _newest_first(root: Path) -> list[Path]:
    try:
        return sorted((storage.folder(root) / "turns").iterdir(), key=lambda folder: -folder.stat().st_mtime)
    except OSError:
        return []
