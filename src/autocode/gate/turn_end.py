"""At a stop, says whether the turn has changed anything, and notes how it ended."""

import contextlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from autocode.gate import origins, storage, turns, watched, working_tree, worktrees
from autocode.gate.event import Deadline, DeadlinePassed, Event, within
from autocode.gate.origins import Origins
from autocode.gate.turns import Turn
from autocode.gate.working_tree import Baseline
from autocode.gate.worktrees import Places
from autocode.git.snapshot import nested_repository
from autocode.model.digest import digest
from autocode.model.errors import Refused, Trouble
from autocode.model.text import one_line
from autocode.record.secrets import workspace_mask

_LEFT_ON_A_BRANCH = "The agent's commits on the branch {} were not verified, since that is not checked out."
_NO_PROMPT = "the hook saw no prompt for it. `autocode doctor` says whether the host runs the prompt hook."


class StoppedTurn(NamedTuple):
    root: Path
    turn: Turn
    fingerprint: str  # of the tree at the stop; "" when it could not be read
    nested: Mapping[str, str] | None = None  # the fingerprints of its nested repositories
    commits: Origins | None = None  # None if HEAD has not moved

    @property
    def unverified(self) -> list[str]:
        """What the user must be told of work that no verification sees."""
        if self.turn.baseline is None:
            return []
        before = self.turn.baseline.nested
        changed = [name for name, fingerprint in (self.nested or {}).items() if before.get(name) != fingerprint]
        branches = self.commits.branches_left if self.commits else []
        sentences = [*map(nested_repository, changed), *map(_LEFT_ON_A_BRANCH.format, branches)]
        return [f"autocode: {one_line(sentence)}" for sentence in sentences]


def changed_turn(event: Event, places: Places, deadline: Deadline) -> tuple[StoppedTurn | None, list[str]]:
    """The turn to verify, if any, and warnings about what cannot be. A turn that changed nothing ends here."""
    changed, warnings = [], []
    for root, turn in _stopping(event, places).items():
        tree = _observe(root, deadline.left)
        stopped = StoppedTurn(root, turn, tree.fingerprint if tree else "", tree.nested if tree else None)
        has_ended_here, is_all_theirs = stopped.fingerprint == turn.ended_on, False
        if not has_ended_here and turns.may_have_moved(root, turn, tree):
            from autocode.gate import arrivals  # few turns need it

            stopped = stopped._replace(commits=turns.origins_of(root, turn))
            turn, is_all_theirs = arrivals.with_arrivals(root, turn, stopped.commits, deadline.left)
            stopped = stopped._replace(turn=turn)
        has_new_settings = bool(turn.watched) and digest(watched.observe(root)) != turn.watched_digest
        edits = watched.keep_edits(root, turn.accepted) if has_new_settings else ()

        if turn.baseline:
            has_new_source = not has_ended_here and (turn.start or stopped.fingerprint != turn.baseline.fingerprint)
            has_work = edits if is_all_theirs else has_new_source or has_new_settings
            if has_work or storage.give_up_reason(root, turn.id):
                changed.append(stopped)
                continue
            warnings += stopped.unverified
        else:
            may_have_work = bool(turn.prompts or (tree and tree.edits))  # with no prompt, a clean tree is no news
            if may_have_work and not has_ended_here:
                warnings.append(f"autocode: this turn was not verified, because {turn.fault}")
            warnings += [f"autocode: {edit.finding.text} To decide, run `autocode approve`." for edit in edits]

        # A turn with a warning ends only at a stop that carries it to the user.
        may_end = event.is_final if turn.baseline and not stopped.unverified else event.is_the_end
        if may_end and (stopped.unverified or not has_ended_here):
            record_stop(stopped, outcome=turn.outcome if has_ended_here else "")
    return next(iter(changed), None), warnings


def record_stop(stopped: StoppedTurn, outcome: str) -> None:
    """Any outcome but a block ends the turn. If the note cannot be written, the turn stays open and keeps its base."""
    root, turn, fingerprint, nested, commits = stopped
    with contextlib.suppress(OSError), storage.locked(root, "turns"):
        current = turns.read(root, turn.session)
        if current and current.baseline and current.id != turn.id:  # the user has begun another turn meanwhile
            return
        mask = workspace_mask(root)  # the agent may have put a key from the prompt into a `.env`
        prompts, earlier = tuple(map(mask.text, turn.prompts)), tuple(map(mask.text, turn.earlier))
        turn = turn._replace(outcome=outcome, prompts=prompts, earlier=earlier, ended_on=None)
        if outcome != "blocked":
            turn = turn._replace(ended_on=fingerprint, watched_digest=digest(watched.observe(root)))
            if turn.baseline and nested is not None:  # the user has been told of them
                turn = turn._replace(baseline=turn.baseline._replace(nested=nested))
            if commits:
                origins.remember(root, commits)
        turns.write(root, turn)


def keep_settings_edits(session: str, places: Places) -> None:
    """An open task answers for this turn, but the agent may have opened it after editing the settings."""
    for root, turn in turns.of_session(session, places).items():
        if turn.is_open:
            watched.keep_edits(root, turn.accepted)


def end_turns(session: str, places: Places, deadline: Deadline) -> None:
    """An open task has answered for this turn, so the next prompt notes a new base."""
    for root, turn in turns.of_session(session, places).items():
        tree = _observe(root, deadline.left)
        commits = turns.origins_of(root, turn) if turns.may_have_moved(root, turn, tree) else None
        record_stop(StoppedTurn(root, turn, tree.fingerprint if tree else "", commits=commits), outcome="")


def _stopping(event: Event, places: Places) -> dict[Path, Turn]:
    """A turn that has ended counts too, since background work can wake an agent with no prompt."""
    of_session = turns.of_session(event.session, places)
    stopping = {root: turn for root, turn in of_session.items() if turn.is_open or event.always}
    checkout = places.checkout
    if checkout is None or checkout in stopping or (stopping and not places.worktree):
        return stopping
    nearest = next(iter(stopping), None)
    if nearest and (followed := _followed_into(checkout, nearest, stopping[nearest])):
        return {checkout: followed} | stopping
    if event.always:
        stopping[checkout] = turns.new(event.session, (), None, _NO_PROMPT)
    return stopping


def _followed_into(worktree: Path, home: Path, turn: Turn) -> Turn | None:
    """A worktree that was made during the turn has as its base the commit at which it was made."""
    start = worktrees.first_commit(worktree, since=turn.noted_at)
    if start is None:
        return None
    followed = turns.new(turn.session, turn.prompts, Baseline(start, {}, start))
    followed = followed._replace(earlier=turn.earlier, noted_at=turn.noted_at)
    accepted = watched.in_worktree(turn.watched, worktree, start)
    with storage.locked(worktree, "turns"):
        if not storage.has_turn(worktree, turn.session):
            turns.write(worktree, followed._replace(watched=accepted, held_settings=turn.held_settings))
            with contextlib.suppress(OSError):
                folders = [storage.turn_folder(root, turn.session) for root in (home, worktree)]
                shutil.copy(origins.noted_file(folders[0]), folders[1])
        return turns.read(worktree, turn.session)


def _observe(root: Path, seconds: float) -> Baseline | None:
    """A tree that cannot be read counts as changed, and its verification then names the cause."""
    with contextlib.suppress(Refused, Trouble, OSError, DeadlinePassed), within(seconds):
        return working_tree.observe(root)
    return None
