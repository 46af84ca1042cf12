"""`--always`: notes the tree at each prompt, and says at a stop whether the turn has changed it."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from autocode.gate import baseline, give_up, settings_edits, storage, turns, watched, worktrees
from autocode.gate.baseline import Baseline
from autocode.gate.clock import Deadline, OutOfTime, within
from autocode.gate.discovery import Places
from autocode.gate.event import Event
from autocode.gate.turns import Turn
from autocode.model.digest import digest
from autocode.model.errors import Refused, Trouble
from autocode.record.secrets import workspace_mask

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
    prompt = turns.as_stored(event.prompt, workspace_mask(root).text)
    with storage.locked(root, "turns"):
        turns.prune(root)
        before = turns.read(root, event.session)
        turn = turns.continued(before, event.prompt, prompt, lambda: _was_refused(root, event.session))
        was_interrupted = before is not None and before.is_open
        if before and was_interrupted:
            settings_edits.keep(root, before.watched)
        if turn is None:
            turn = _with_the_settings(root, _begin(root, event.session, prompt))
        elif not was_interrupted:  # the user said no, so its stop is examined even if nothing changes
            turn = _with_the_settings(root, turn)._replace(watched_digest="")
        turns.write(root, turn)
    if not was_interrupted and storage.has_task(root):
        from autocode.gate.task_settings import adopt_users_edits

        adopt_users_edits(root)
    for other in places.with_a_turn(event.session):
        if (left := turns.read(other, event.session)) and not left.is_open:
            turns.remove(storage.turn_folder(other, event.session))


def changed_turn(event: Event, places: Places, deadline: Deadline) -> tuple[ChangedTurn | None, list[str]]:
    """The turn to verify, if any, and warnings about those that cannot be. A turn that changed nothing ends here."""
    changed, warnings = [], []
    for root, turn in _turns(event, places):
        now = _observe(root, deadline.left)
        fingerprint = now.fingerprint if now else ""
        has_new_settings = bool(turn.watched) and digest(watched.observe(root)) != turn.watched_digest
        edits = settings_edits.keep(root, turn.watched) if has_new_settings else ()
        if turn.baseline is None:
            is_news = fingerprint != turn.ended_on and (turn.fault != _NO_PROMPT or bool(now and now.edits))
            warnings += [f"autocode: this turn was not verified, because {turn.fault}"] * is_news
            warnings += [f"autocode: {edit.finding.text} To decide, run `autocode approve`." for edit in edits]
        elif (
            has_new_settings
            or give_up.reason(root, turn.id)
            or fingerprint not in (turn.baseline.fingerprint, turn.ended_on)
        ):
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
            mask = workspace_mask(root).text  # the agent may have put a key from the prompt into a `.env`
            turn = turn._replace(outcome=outcome, prompts=tuple(map(mask, turn.prompts)), ended_on=None)
            if ends:
                turn = turn._replace(ended_on=fingerprint, watched_digest=digest(watched.observe(root)))
            turns.write(root, turn)


def keep_settings_edits(event: Event, places: Places) -> None:
    """An open task answers for this turn, but the agent may have opened it after editing the settings."""
    for root in places.with_a_turn(event.session):
        if (turn := turns.read(root, event.session)) and turn.is_open:
            settings_edits.keep(root, turn.watched)


def end_turns(event: Event, places: Places, deadline: Deadline) -> None:
    """An open task has answered for this turn, so the next prompt notes a new base."""
    for root in places.with_a_turn(event.session):
        if turn := turns.read(root, event.session):
            now = _observe(root, deadline.left)
            record_stop(ChangedTurn(root, turn, now.fingerprint if now else ""), "", ends=True)


def _with_the_settings(root: Path, turn: Turn) -> Turn:
    """All that has changed since the last stop is the user's own."""
    now, edits = watched.observe(root), settings_edits.keep(root)
    accepted = settings_edits.without(now, edits)
    held = watched.settings_text(accepted) if any(edit.path in watched.SETTINGS_FILES for edit in edits) else None
    return turn._replace(watched=accepted, watched_digest=digest(now), held_settings=held)


def _begin(root: Path, session: str, prompt: str) -> Turn:
    folder, prompts = storage.turn_folder(root, session), (prompt,)
    turns.forget_task(folder)
    try:
        with within(_SECONDS_TO_NOTE):
            found = baseline.observe(root)
            baseline.keep_copies(root, found, folder / "copies")
        return turns.new(session, prompts, found)
    except OutOfTime:
        fault = f"noting the tree took over {_SECONDS_TO_NOTE} s. Have Git ignore large files that it does not track."
    except (Refused, Trouble, OSError) as error:
        fault = f"the tree could not be noted at its prompt: {error}"
    return turns.new(session, prompts, None, workspace_mask(root).text(fault))


def _was_refused(root: Path, session: str) -> bool:
    """After a person's no, the work that they refused must not become the next base."""
    from autocode.gate import approvals, tasks
    from autocode.record import verdict_file

    task = tasks.of_turn(root, session)
    return bool(
        task and approvals.refusals(root, verdict_file.read(task.job.verdict_file), settings_edits.waiting(root))
    )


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
    entered = entered._replace(
        watched=watched.in_worktree(turn.watched, worktree, start), held_settings=turn.held_settings
    )
    with storage.locked(worktree, "turns"):
        if not storage.has_turn(worktree, turn.session):
            turns.write(worktree, entered)
        return turns.read(worktree, turn.session)


def _observe(root: Path, seconds: float) -> Baseline | None:
    """A tree that cannot be read counts as changed: its verification then names the cause."""
    with contextlib.suppress(Refused, Trouble, OSError, OutOfTime), within(seconds):
        return baseline.observe(root)
    return None
