"""Under `--always`, each conversation's current turn: what the user asked, and the tree as it stood then."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from autocode.checkout.store import Entry
from autocode.gate import storage
from autocode.gate.baseline import Baseline
from autocode.gate.watched import NOTHING, Watched

BLOCK_PREFIX = "autocode:"
_LONGEST_PROMPT = 8000
_MOST_PROMPTS = 5
_MOST_CONVERSATIONS = 20
_SECONDS_KEPT = 14 * 86_400


class Turn(NamedTuple):
    id: str
    session: str
    noted_at: float
    prompts: tuple[str, ...]  # more than one where the turn was interrupted
    baseline: Baseline | None
    fault: str = ""  # why there is no baseline
    outcome: str = ""  # of its last stop
    ended_on: str | None = None  # the tree's fingerprint when the agent was let go
    watched: Watched = NOTHING  # our settings and our hook as the user left them; empty in a turn of an earlier release
    watched_digest: str = ""  # of those files as they really were at the prompt, or when the agent was let go
    held_settings: str | None = None  # they stand in for the base's, which hold an edit that waits for a person

    @property
    def is_open(self) -> bool:
        return self.ended_on is None

    @property
    def goal(self) -> str:
        return "\n\n".join(filter(None, self.prompts)) or "The change made in this turn"


def new(session: str, prompts: tuple[str, ...], baseline: Baseline | None, fault: str = "") -> Turn:
    return Turn(os.urandom(8).hex(), session, time.time(), prompts, baseline, fault)


def continued(turn: Turn | None, prompt: str, stored: str, was_refused: Callable[[], bool]) -> Turn | None:
    """The turn that a prompt carries on, or None when it begins a new one. `stored` is the prompt as it is kept."""
    if turn is None or turn.baseline is None:
        return None
    if not (turn.is_open or (turn.outcome == "waiting" and was_refused())):
        return None
    is_our_own_block = prompt.startswith(BLOCK_PREFIX) or (turn.outcome == "blocked" and BLOCK_PREFIX in prompt)
    is_from_another_entry = not turn.outcome and stored == turn.prompts[-1]
    if turn.is_open and (is_our_own_block or is_from_another_entry):
        return turn
    first, *later = *turn.prompts, stored
    return turn._replace(
        id=os.urandom(8).hex(), prompts=(first, *later[1 - _MOST_PROMPTS :]), outcome="", ended_on=None
    )


def as_stored(prompt: str, mask: Callable[[str], str]) -> str:
    """A secret is masked before the cut can run through it."""
    return mask(prompt.strip()[: 2 * _LONGEST_PROMPT])[:_LONGEST_PROMPT].encode(errors="replace").decode()


def read(root: Path, session: str) -> Turn | None:
    try:
        return _load(storage.turn_folder(root, session))
    except (ValueError, TypeError, KeyError) as error:
        return new(session, ("",), None, f"its note is damaged ({error}).") if storage.has_turn(root, session) else None


def write(root: Path, turn: Turn) -> None:
    storage.turn_folder(root, turn.session).mkdir(mode=0o700, parents=True, exist_ok=True)
    storage.save(storage.turn_folder(root, turn.session) / "turn.json", turn._asdict())


def latest(root: Path) -> Turn | None:
    """The unfinished turn that a command means. A command cannot tell which conversation it was run from."""
    found = []
    for folder in _by_age(root):
        with contextlib.suppress(ValueError, TypeError, KeyError):
            found.append(_load(folder))
    unfinished = (each for each in found if each.baseline and (each.is_open or each.outcome not in ("verified", "")))
    return min(unfinished, key=lambda turn: (not turn.is_open, turn.outcome != "blocked"), default=None)


def prune(root: Path) -> None:
    for number, folder in enumerate(_by_age(root)):
        if number >= _MOST_CONVERSATIONS or folder.stat().st_mtime < time.time() - _SECONDS_KEPT:
            remove(folder)


def remove(folder: Path) -> None:
    forget_task(folder)
    shutil.rmtree(folder, ignore_errors=True)


def forget_task(folder: Path) -> None:
    """Each prompt gives its verdict file another name, so the last one would be left behind."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        Path(storage.load(folder / "task.json")["verdict_file"]).unlink()
    with contextlib.suppress(OSError):
        (folder / "task.json").unlink()
    shutil.rmtree(folder / "base", ignore_errors=True)


def _by_age(root: Path) -> list[Path]:
    try:
        return sorted((storage.folder(root) / "turns").iterdir(), key=lambda each: -each.stat().st_mtime)
    except OSError:
        return []


def _load(folder: Path) -> Turn:
    stored = storage.load(folder / "turn.json")
    if stored["baseline"]:
        head, edits, fingerprint = stored["baseline"]
        stored["baseline"] = Baseline(head, {path: each and Entry(*each) for path, each in edits.items()}, fingerprint)
    return Turn(**stored)._replace(prompts=tuple(stored["prompts"]))
