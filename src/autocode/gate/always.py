"""`--always`: notes the tree at each prompt, and says at a stop whether the turn has changed it."""

import contextlib
import shutil
from pathlib import Path
from typing import NamedTuple

from autocode.gate import baseline, give_up, storage, turns, worktrees
from autocode.gate.baseline import Baseline
from autocode.gate.clock import Deadline, OutOfTime, within
from autocode.gate.discovery import Places
from autocode.gate.event import Event
from autocode.gate.turns import Turn
from autocode.model.errors import Refused, Trouble

_SECONDS_TO_NOTE = 25  # the user waits meanwhile
_NO_PROMPT = "the hook saw no prompt for it. `autocode doctor` says whether the host runs the prompt hook."


class ChangedTurn(NamedTuple):
    root: Path
    turn: Turn
    fingerprint: str  # of the tree now; "" when it could not be read


def note_prompt(event: Event, places: Places) -> None:
    """Never holds a prompt back. When the tree cannot be noted, the user is told at the turn's end."""
    root = places.checkout
    if root is None:
        return
    with storage.locked(root, "turns"):
        turns.prune(root)
        before = turns.read(root, event.session)
        turn = turns.continued(before, event.prompt, lambda: _was_refused(root, event.session))
        turns.write(root, turn or _begin(root, event))
    for other in places.with_a_turn(event.session):
        if (left := turns.read(other, event.session)) and not left.is_open:
            shutil.rmtree(storage.turn_folder(other, event.session), ignore_errors=True)


def changed_turn(event: Event, places: Places, deadline: Deadline) -> tuple[ChangedTurn | None, list[str]]:
    """The turn to verify, if any, and warnings about those that cannot be. A turn that changed nothing ends here."""
    changed, warnings = [], []
    for root, turn in _turns(event, places):
        now = _observe(root, deadline.left)
        fingerprint = now.fingerprint if now else ""
        if turn.baseline is None:
            is_news = fingerprint != turn.ended_on and (turn.fault != _NO_PROMPT or bool(now and now.edits))
            warnings += [f"autocode: this turn was not verified, because {turn.fault}"] * is_news
        elif give_up.reason(root, turn.id) or fingerprint not in (turn.baseline.fingerprint, turn.ended_on):
            changed.append(ChangedTurn(root, turn, fingerprint))
            continue
        if event.is_final and (turn.baseline or event.is_the_end) and fingerprint != turn.ended_on:
            record_stop(ChangedTurn(root, turn, fingerprint), "", ends=True)
    return next(iter(changed), None), warnings


def record_stop(stopped: ChangedTurn, outcome: str, ends: bool) -> None:
    """Leaves the note alone if the user has begun another turn meanwhile."""
    root, turn, fingerprint = stopped
    with contextlib.suppress(OSError), storage.locked(root, "turns"):  # a turn that stays open keeps its base
        current = turns.read(root, turn.session)
        if current is None or current.baseline is None or current.id == turn.id:
            turns.write(root, turn._replace(outcome=outcome, ended_on=fingerprint if ends else None))


def end_turns(event: Event, places: Places, deadline: Deadline) -> None:
    """An open task has answered for this turn, so the next prompt notes a new base."""
    for root in places.with_a_turn(event.session):
        if turn := turns.read(root, event.session):
            now = _observe(root, deadline.left)
            record_stop(ChangedTurn(root, turn, now.fingerprint if now else ""), "", ends=True)


def _begin(root: Path, event: Event) -> Turn:
    folder, prompts = storage.turn_folder(root, event.session), (turns.shortened(event.prompt),)
    _forget_task(folder)
    try:
        with within(_SECONDS_TO_NOTE):
            found = baseline.observe(root)
            baseline.keep_copies(root, found, folder / "copies")
        return turns.new(event.session, prompts, found)
    except OutOfTime:
        fault = f"noting the tree took over {_SECONDS_TO_NOTE} s. Have Git ignore large files that it does not track."
    except (Refused, Trouble, OSError) as error:
        fault = f"the tree could not be noted at its prompt: {error}"
    return turns.new(event.session, prompts, None, fault)


def _forget_task(folder: Path) -> None:
    """Each prompt gives its verdict file another name, so the last turn's would be left behind."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        Path(storage.load(folder / "task.json")["verdict_file"]).unlink()
    (folder / "task.json").unlink(missing_ok=True)
    shutil.rmtree(folder / "base", ignore_errors=True)


def _was_refused(root: Path, session: str) -> bool:
    """After a person's no, the work that they refused must not become the next base."""
    from autocode.gate import approvals, tasks
    from autocode.record import verdict_file

    task = tasks.of_turn(root, session)
    return bool(task and approvals.refusals(root, verdict_file.read(task.job.verdict_file)))


def _turns(event: Event, places: Places) -> list[tuple[Path, Turn]]:
    """One that has ended counts too, since background work can wake an agent with no prompt."""
    read = ((root, turns.read(root, event.session)) for root in places.with_a_turn(event.session))
    found = {root: turn for root, turn in read if turn and (turn.is_open or event.always)}
    if places.checkout and places.checkout not in found and (places.worktree or not found):
        if entered := _entered(places.checkout, next(iter(found.values()), None)):
            return [(places.checkout, entered), *found.items()]
        if event.always:
            found[places.checkout] = turns.new(event.session, ("",), None, _NO_PROMPT)
    return list(found.items())


def _entered(worktree: Path, turn: Turn | None) -> Turn | None:
    """A worktree that was made during the turn began as the commit that it was made at."""
    start = worktrees.first_commit(worktree, since=turn.noted_at) if turn else None
    if turn is None or start is None:
        return None
    entered = turns.new(turn.session, turn.prompts, Baseline(start, {}, start))
    with storage.locked(worktree, "turns"):
        if not storage.has_turn(worktree, turn.session):
            turns.write(worktree, entered)
        return turns.read(worktree, turn.session)


def _observe(root: Path, seconds: float) -> Baseline | None:
    """A tree that cannot be read counts as changed: its verification then names the cause."""
    with contextlib.suppress(Refused, Trouble, OSError, OutOfTime), within(seconds):
        return baseline.observe(root)
    return None
