"""At a prompt, notes what the user asked and how the tree stands, so that the turn has a goal and a base."""

import os
from collections.abc import Callable
from pathlib import Path

from autocode.gate import origins, storage, turns, watched, working_tree
from autocode.gate.event import DeadlinePassed, Event, within
from autocode.gate.turns import Turn
from autocode.gate.worktrees import Places
from autocode.model.digest import digest
from autocode.model.errors import Refused, Trouble
from autocode.record.secrets import workspace_mask

_BLOCK_PREFIX = "autocode:"  # every block begins so, and some hosts send a block back as the next prompt
_SECONDS_TO_NOTE = 25  # the user waits meanwhile
_LONGEST_PROMPT = 40_000
_LONGEST_EARLIER_PROMPT = 4000


def note_prompt(event: Event, root: Path, places: Places, keeps_verdict: bool = False) -> bool:
    """Says whether the prompt interrupts a turn. If the tree cannot be noted, the user is told at the turn's end."""
    prompt = _shortened(event.prompt.strip(), _LONGEST_PROMPT, workspace_mask(root).text)
    prompt = prompt.encode(errors="replace").decode()
    with storage.locked(root, "turns"):
        turns.prune(root)
        last = turns.read(root, event.session)
        interrupted = last if last and last.is_open else None
        if interrupted:
            if turns.may_have_moved(root, interrupted, None):
                from autocode.gate import arrivals  # few turns need it

                found = turns.origins_of(root, interrupted)
                interrupted, _ = arrivals.with_arrivals(root, interrupted, found, _SECONDS_TO_NOTE)
            watched.keep_edits(root, interrupted.accepted)
        if interrupted and interrupted.baseline:
            is_new = not _is_repeated(interrupted, event.prompt, prompt)
            turn = _continued(interrupted, prompt) if is_new else interrupted
        else:
            was_refused = last is not None and _was_refused(root, last)
            if not keeps_verdict:
                turns.forget_guard(storage.turn_folder(root, event.session))
            turn = _with_the_settings(root, _begin(root, event.session, prompt))._replace(earlier=_said_so_far(last))
            if was_refused:  # with no digest, the stop is examined even if nothing changes
                turn = turn._replace(watched_digest="")
        turns.write(root, turn)
    for other in places.with_a_turn(event.session):
        left_behind = turns.read(other, event.session)
        if left_behind and not left_behind.is_open:
            turns.remove(storage.turn_folder(other, event.session))
    return interrupted is not None


def _is_repeated(turn: Turn, as_sent: str, as_stored: str) -> bool:
    """Whether a prompt is only our own block coming back, or the last prompt arriving through another entry."""
    is_our_block = as_sent.startswith(_BLOCK_PREFIX) or (turn.outcome == "blocked" and _BLOCK_PREFIX in as_sent)
    return is_our_block or (not turn.outcome and turn.prompts[-1:] == (as_stored,))


def _said_so_far(turn: Turn | None) -> tuple[str, ...]:
    prompts = (*turn.earlier, *turn.prompts) if turn else ()
    the_users = [prompt for prompt in prompts if prompt and not prompt.startswith(_BLOCK_PREFIX)]
    return turns.first_and_latest([_shortened(prompt, _LONGEST_EARLIER_PROMPT) for prompt in the_users])


def _continued(turn: Turn, prompt: str) -> Turn:
    """The base stays, and the goal keeps the first prompt and the latest ones."""
    prompts = turns.first_and_latest((*turn.prompts, prompt))
    return turn._replace(id=os.urandom(8).hex(), prompts=prompts, outcome="", ended_on=None)


def _was_refused(root: Path, turn: Turn) -> bool:
    if turn.baseline is None or turn.outcome != "waiting":
        return False
    from autocode.gate import approvals  # most prompts need neither
    from autocode.record import verdict_file

    path = turns.verdict_file(storage.turn_folder(root, turn.session))
    if path is None:
        return False
    return bool(
        approvals.rejections(root, verdict_file.read(path), [edit.item for edit in watched.waiting_edits(root)])
    )


def _begin(root: Path, session: str, prompt: str) -> Turn:
    folder = storage.turn_folder(root, session)
    try:
        with within(_SECONDS_TO_NOTE):
            baseline = working_tree.observe(root)
            working_tree.keep_copies(root, baseline, folder / "copies")
            origins.note(root, folder)
        return turns.new(session, (prompt,), baseline)
    except DeadlinePassed:
        fault = f"noting the tree took over {_SECONDS_TO_NOTE} s. Have Git ignore large files that it does not track."
    except (Refused, Trouble, OSError) as error:
        fault = f"the tree could not be noted at its prompt: {error}"
    return turns.new(session, (prompt,), None, workspace_mask(root).text(fault))


def _with_the_settings(root: Path, turn: Turn) -> Turn:
    """All that has changed since the last stop is the user's own."""
    now, edits = watched.observe(root), watched.keep_edits(root)
    accepted = watched.undone(now, edits)
    are_settings_edited = any(edit.path in watched.SETTINGS_FILES for edit in edits)
    held_settings = watched.settings_text(accepted) if are_settings_edited else None
    return turn._replace(watched=accepted, watched_digest=digest(now), held_settings=held_settings)


def _shortened(prompt: str, most: int, hide: Callable[[str], str] = str) -> str:
    """Keeps both ends, since a request often follows a long paste. Secrets are masked before the cut."""
    if len(prompt) <= most:
        return hide(prompt)
    return f"{hide(prompt[:most])[: most // 2]}\n[…]\n{hide(prompt[-most:])[8 - most // 2 :]}"
