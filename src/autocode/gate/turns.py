"""Guards every turn, under `--always`: notes the tree at each prompt, and says at a stop whether it has changed."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from autocode.gate import origins, storage, watched, working_tree, worktrees
from autocode.gate.event import Deadline, DeadlinePassed, Event, within
from autocode.gate.origins import Origins
from autocode.gate.watched import NOTHING, Watched
from autocode.gate.working_tree import Baseline
from autocode.gate.worktrees import Places
from autocode.git.run import locate
from autocode.git.snapshot import nested_repository
from autocode.git.store import temporary_store
from autocode.model.digest import digest
from autocode.model.errors import Refused, Trouble
from autocode.model.text import one_line
from autocode.record import codec
from autocode.record.secrets import workspace_mask

_BLOCK_PREFIX = "autocode:"  # every block begins so, and some hosts send a block back as the next prompt
_SECONDS_TO_NOTE = 25  # the user waits meanwhile
_LONGEST_PROMPT = 40_000
_LONGEST_EARLIER_PROMPT = 4000
_MOST_PROMPTS = 10
_MOST_CONVERSATIONS = 20
_SECONDS_KEPT = 14 * 86_400
_LEFT_ON_A_BRANCH = "The agent's commits on the branch {} were not verified, since that is not checked out."
_NO_PROMPT = "the hook saw no prompt for it. `autocode doctor` says whether the host runs the prompt hook."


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


def goal_of(prompts: Sequence[str]) -> str:
    """It is empty where the hook saw none of the user's words."""
    return "\n\n".join(filter(None, _first_and_latest(prompts)))


def _shortened(prompt: str, most: int, hide: Callable[[str], str] = str) -> str:
    """Keeps both ends, since a request often follows a long paste. Secrets are masked before the cut."""
    if len(prompt) <= most:
        return hide(prompt)
    return f"{hide(prompt[:most])[: most // 2]}\n[…]\n{hide(prompt[-most:])[8 - most // 2 :]}"


def _first_and_latest(prompts: Sequence[str]) -> tuple[str, ...]:
    return (*prompts[:1], *prompts[1:][-(_MOST_PROMPTS - 1) :])


# At a prompt


def note_prompt(event: Event, root: Path, places: Places, keeps_verdict: bool = False) -> bool:
    """Says whether the prompt interrupts a turn. If the tree cannot be noted, the user is told at the turn's end."""
    prompt = _shortened(event.prompt.strip(), _LONGEST_PROMPT, workspace_mask(root).text)
    prompt = prompt.encode(errors="replace").decode()
    with storage.locked(root, "turns"):
        _prune(root)
        last = read(root, event.session)
        interrupted = last if last and last.is_open else None
        if interrupted:
            if _may_have_moved(root, interrupted, None):
                interrupted, _ = _with_arrivals(root, interrupted, origins_of(root, interrupted), _SECONDS_TO_NOTE)
            watched.keep_edits(root, interrupted.accepted)
        if interrupted and interrupted.baseline:
            is_new = not _is_repeated(interrupted, event.prompt, prompt)
            turn = _continued(interrupted, prompt) if is_new else interrupted
        else:
            was_refused = last is not None and _was_refused(root, last)
            if not keeps_verdict:
                forget_guard(storage.turn_folder(root, event.session))
            turn = _with_the_settings(root, _begin(root, event.session, prompt))._replace(earlier=_said_so_far(last))
            if was_refused:  # with no digest, the stop is examined even if nothing changes
                turn = turn._replace(watched_digest="")
        _write(root, turn)
    for other in places.with_a_turn(event.session):
        left_behind = read(other, event.session)
        if left_behind and not left_behind.is_open:
            _remove(storage.turn_folder(other, event.session))
    return interrupted is not None


def _is_repeated(turn: Turn, as_sent: str, as_stored: str) -> bool:
    """Whether a prompt is only our own block coming back, or the last prompt arriving through another entry."""
    is_our_block = as_sent.startswith(_BLOCK_PREFIX) or (turn.outcome == "blocked" and _BLOCK_PREFIX in as_sent)
    return is_our_block or (not turn.outcome and turn.prompts[-1:] == (as_stored,))


def _said_so_far(turn: Turn | None) -> tuple[str, ...]:
    prompts = (*turn.earlier, *turn.prompts) if turn else ()
    the_users = [prompt for prompt in prompts if prompt and not prompt.startswith(_BLOCK_PREFIX)]
    return _first_and_latest([_shortened(prompt, _LONGEST_EARLIER_PROMPT) for prompt in the_users])


def _continued(turn: Turn, prompt: str) -> Turn:
    """The base stays, and the goal keeps the first prompt and the latest ones."""
    prompts = _first_and_latest((*turn.prompts, prompt))
    return turn._replace(id=os.urandom(8).hex(), prompts=prompts, outcome="", ended_on=None)


def _was_refused(root: Path, turn: Turn) -> bool:
    if turn.baseline is None or turn.outcome != "waiting":
        return False
    from autocode.gate import approvals  # most prompts need neither
    from autocode.record import verdict_file

    path = _verdict_file(storage.turn_folder(root, turn.session))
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
        return _new(session, (prompt,), baseline)
    except DeadlinePassed:
        fault = f"noting the tree took over {_SECONDS_TO_NOTE} s. Have Git ignore large files that it does not track."
    except (Refused, Trouble, OSError) as error:
        fault = f"the tree could not be noted at its prompt: {error}"
    return _new(session, (prompt,), None, workspace_mask(root).text(fault))


def _with_the_settings(root: Path, turn: Turn) -> Turn:
    """All that has changed since the last stop is the user's own."""
    now, edits = watched.observe(root), watched.keep_edits(root)
    accepted = watched.undone(now, edits)
    are_settings_edited = any(edit.path in watched.SETTINGS_FILES for edit in edits)
    held_settings = watched.settings_text(accepted) if are_settings_edited else None
    return turn._replace(watched=accepted, watched_digest=digest(now), held_settings=held_settings)


# At a stop


def changed_turn(event: Event, places: Places, deadline: Deadline) -> tuple[StoppedTurn | None, list[str]]:
    """The turn to verify, if any, and warnings about what cannot be. A turn that changed nothing ends here."""
    changed, warnings = [], []
    for root, turn in _stopping(event, places).items():
        tree = _observe(root, deadline.left)
        stopped = StoppedTurn(root, turn, tree.fingerprint if tree else "", tree.nested if tree else None)
        has_ended_here, is_all_theirs = stopped.fingerprint == turn.ended_on, False
        if not has_ended_here and _may_have_moved(root, turn, tree):
            stopped = stopped._replace(commits=origins_of(root, turn))
            turn, is_all_theirs = _with_arrivals(root, turn, stopped.commits, deadline.left)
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


def _may_have_moved(root: Path, turn: Turn, tree: Baseline | None) -> bool:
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


def _with_arrivals(root: Path, turn: Turn, found: Origins | None, seconds: float) -> tuple[Turn, bool]:
    """The turn with what the commits of others have brought, and whether that is all that has happened in it."""
    turn = turn._replace(start="", arrived=NOTHING)
    if not (turn.baseline and found and found.goes_beyond(turn.baseline.head)):
        return turn, False
    from autocode.gate import arrivals  # few turns need it

    copies = storage.turn_folder(root, turn.session) / "copies"
    errors = contextlib.suppress(Refused, Trouble, OSError, DeadlinePassed)
    with errors, within(seconds), temporary_store(locate(root)) as store:
        start = arrivals.start_of(store, turn.baseline, copies, found, turn.noted_at)
        if start.has_moved:
            arrived = watched.arrived(store, turn.watched, start.at_prompt, start.tree)
            return turn._replace(start=start.tree, arrived=arrived), arrivals.is_all_that_happened(store, start)
    return turn, False


def record_stop(stopped: StoppedTurn, outcome: str) -> None:
    """Any outcome but a block ends the turn. If the note cannot be written, the turn stays open and keeps its base."""
    root, turn, fingerprint, nested, commits = stopped
    with contextlib.suppress(OSError), storage.locked(root, "turns"):
        current = read(root, turn.session)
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
        _write(root, turn)


def keep_settings_edits(session: str, places: Places) -> None:
    """An open task answers for this turn, but the agent may have opened it after editing the settings."""
    for root, turn in _of_session(session, places).items():
        if turn.is_open:
            watched.keep_edits(root, turn.accepted)


def end_turns(session: str, places: Places, deadline: Deadline) -> None:
    """An open task has answered for this turn, so the next prompt notes a new base."""
    for root, turn in _of_session(session, places).items():
        tree = _observe(root, deadline.left)
        commits = origins_of(root, turn) if _may_have_moved(root, turn, tree) else None
        record_stop(StoppedTurn(root, turn, tree.fingerprint if tree else "", commits=commits), outcome="")


def _stopping(event: Event, places: Places) -> dict[Path, Turn]:
    """A turn that has ended counts too, since background work can wake an agent with no prompt."""
    turns = {root: turn for root, turn in _of_session(event.session, places).items() if turn.is_open or event.always}
    checkout = places.checkout
    if checkout is None or checkout in turns or (turns and not places.worktree):
        return turns
    nearest = next(iter(turns), None)
    if nearest and (followed := _followed_into(checkout, nearest, turns[nearest])):
        return {checkout: followed} | turns
    if event.always:
        turns[checkout] = _new(event.session, (), None, _NO_PROMPT)
    return turns


def _followed_into(worktree: Path, home: Path, turn: Turn) -> Turn | None:
    """A worktree that was made during the turn has as its base the commit at which it was made."""
    start = worktrees.first_commit(worktree, since=turn.noted_at)
    if start is None:
        return None
    followed = _new(turn.session, turn.prompts, Baseline(start, {}, start))
    followed = followed._replace(earlier=turn.earlier, noted_at=turn.noted_at)
    accepted = watched.in_worktree(turn.watched, worktree, start)
    with storage.locked(worktree, "turns"):
        if not storage.has_turn(worktree, turn.session):
            _write(worktree, followed._replace(watched=accepted, held_settings=turn.held_settings))
            with contextlib.suppress(OSError):
                folders = [storage.turn_folder(root, turn.session) for root in (home, worktree)]
                shutil.copy(origins.noted_file(folders[0]), folders[1])
        return read(worktree, turn.session)


def _observe(root: Path, seconds: float) -> Baseline | None:
    """A tree that cannot be read counts as changed, and its verification then names the cause."""
    with contextlib.suppress(Refused, Trouble, OSError, DeadlinePassed), within(seconds):
        return working_tree.observe(root)
    return None


# A turn's folder


def read(root: Path, session: str) -> Turn | None:
    try:
        return _load(storage.turn_folder(root, session))
    except ValueError as error:
        if not storage.has_turn(root, session):
            return None
        return _new(session, ("",), None, f"its note is damaged ({error}).")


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
    for path in filter(None, [_verdict_file(folder), guard_file(folder)]):
        with contextlib.suppress(OSError):
            path.unlink()
    shutil.rmtree(folder / "base", ignore_errors=True)


def _verdict_file(folder: Path) -> Path | None:
    try:
        return Path(storage.load(guard_file(folder))["verdict_file"])
    except (OSError, ValueError, KeyError):
        return None


def _new(session: str, prompts: tuple[str, ...], baseline: Baseline | None, fault: str = "") -> Turn:
    return Turn(os.urandom(8).hex(), session, time.time(), prompts, baseline, fault)


def _of_session(session: str, places: Places) -> dict[Path, Turn]:
    turns = {root: read(root, session) for root in places.with_a_turn(session)}
    return {root: turn for root, turn in turns.items() if turn}


def _load(folder: Path) -> Turn:
    return codec.decode(Turn, storage.load(folder / "turn.json"))


def _write(root: Path, turn: Turn) -> None:
    folder = storage.turn_folder(root, turn.session)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    storage.save(folder / "turn.json", turn._asdict())


def _prune(root: Path) -> None:
    for number, folder in enumerate(_newest_first(root)):
        if number >= _MOST_CONVERSATIONS or folder.stat().st_mtime < time.time() - _SECONDS_KEPT:
            _remove(folder)


def _remove(folder: Path) -> None:
    forget_guard(folder)
    shutil.rmtree(folder, ignore_errors=True)


def _newest_first(root: Path) -> list[Path]:
    try:
        return sorted((storage.folder(root) / "turns").iterdir(), key=lambda folder: -folder.stat().st_mtime)
    except OSError:
        return []
