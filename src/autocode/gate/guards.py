"""A guard is what an agent's work is held to: a pinned base, conditions and settings. A task or a turn gives one."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from autocode.findings import SETTINGS_EDITED
from autocode.gate import approvals, arrivals, storage, turns, unfinished, watched, working_tree, worktrees
from autocode.gate.decision import GateState
from autocode.gate.turns import Turn
from autocode.gate.watched import NOTHING, SettingsEdit, Watched
from autocode.gate.working_tree import Baseline, PendingStatus
from autocode.git import snapshot, staleness
from autocode.git.run import locate
from autocode.git.status import WorktreeStatus
from autocode.git.store import Store, Tree, temporary_store
from autocode.model.conditions import REVIEWED_UNDER_AUTO, Plan
from autocode.model.digest import digest
from autocode.model.errors import Refused, Trouble
from autocode.model.job import CandidateRef, Job
from autocode.model.settings import EngineName, Settings
from autocode.record import codec, verdict_file
from autocode.record.secrets import workspace_mask
from autocode.record.verdict_file import VerdictSummary

Kind = Literal["task", "turn"]


class DamagedTask(Refused):
    """A task is open, but what it pinned is lost."""


class Guard(NamedTuple):
    kind: Kind
    id: str  # a turn's guard has the id of that turn
    opened_at: str
    home: Path  # where it was opened; the job's root differs once a task has followed the agent into a worktree
    job: Job
    watched: Watched = NOTHING  # our settings and our hook as the user left them
    spec: str = ""  # a task's file of --spec
    spec_criteria: str = ""  # the digest of the criteria in that file
    base_tree: str = ""  # a turn's, since a turn may end with nothing changed
    earlier_turns: tuple[str, ...] = ()  # those whose unfinished work was taken out of a turn's base
    start: str = ""  # the turn's, when this guard was made


class _StoredGuard(NamedTuple):
    """The format of a guard's file. It holds only the pinned parts of the job."""

    id: str
    opened_at: str
    root: Path
    base: str
    plan: Plan
    settings: Settings
    watched: Watched = NOTHING
    spec: str = ""
    spec_criteria: str = ""
    base_tree: str = ""
    earlier_turns: tuple[str, ...] = ()
    start: str = ""
    objects: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()
    verdict_file: Path | None = None  # for `turns`, which need not load the job to find it


_ONLY_FOR_A_TURN = ("base_tree", "earlier_turns", "start", "objects", "warnings", "verdict_file")


# Finding the guard


def current(root: Path) -> Guard | None:
    """What a command that is run in `root` means: the open task, or else the latest unfinished turn."""
    return open_task(root) or _of_latest_turn(root)


def open_task(root: Path) -> Guard | None:
    """The task of this checkout, or the one that has followed an agent into it."""
    return of_task(worktrees.task_home(root), root)


def of_task(home: Path, root: Path) -> Guard | None:
    """The task that was opened in `home`, for work that is done in `root`."""
    if not os.access(storage.folder(home), os.R_OK | os.X_OK):
        return None
    try:
        return _load("task", storage.task_file(home), home, root)
    except ValueError as error:
        if not storage.has_task(home):
            return None
        option = "A person can close it with `autocode task drop --force`."
        why = "it has a form that this release does not know" if isinstance(error, codec.WrongShape) else error
        raise DamagedTask(f"The open task is damaged ({why}).", option) from error


def is_still_open(task: Guard) -> bool:
    """False once the task has been closed, replaced or damaged."""
    try:
        return storage.load(storage.task_file(task.home)).get("id") == task.id
    except (OSError, ValueError):
        return False


def of_turn(root: Path, turn: Turn, hosts_engine: EngineName | None) -> Guard:
    """It is made at the first stop that has changed something, and kept until the commits of others arrive."""
    with storage.locked(root, "turns"):
        guard = _stored_for(root, turn)
        if guard is None or (guard.id, guard.start) != (turn.id, turn.start):
            guard = _made_for(root, turn, hosts_engine)
            save(turns.guard_file(storage.turn_folder(root, turn.session)), guard)
    return guard


def for_a_subagent(turn: Guard) -> Guard:
    """A subagent does only a part of what the user asked for, so its work is reviewed at the turn's own end."""
    plan = turn.job.plan
    conditions = tuple(condition for condition in plan.conditions if condition.id not in REVIEWED_UNDER_AUTO)
    if conditions == plan.conditions:
        return turn
    return turn._replace(job=replace(turn.job, plan=replace(plan, goal="A subagent's work", conditions=conditions)))


def _of_latest_turn(root: Path) -> Guard | None:
    turn = turns.latest(root)
    guard = _stored_for(root, turn) if turn else None
    if turn is None or guard is None:
        return None
    return guard._replace(watched=turn.accepted if turn.is_open else NOTHING)  # after its end, an edit is the user's


def _stored_for(root: Path, turn: Turn) -> Guard | None:
    try:
        return _load("turn", turns.guard_file(storage.turn_folder(root, turn.session)), root, root)
    except ValueError:
        return None


def _made_for(root: Path, turn: Turn, hosts_engine: EngineName | None) -> Guard:
    """A turn is verified as by `--auto`, against the tree and with the settings that were noted at its prompt.

    The commits of others that have arrived since are part of that base. Work that was let go as not done is not, and
    its prompts are part of the goal. Unless a reviewer is named, only the host's own CLI will do, since any other would
    show the code to a second provider.
    """
    from autocode.inputs import project_settings  # slow to load, and needed once in a turn
    from autocode.inputs.builtin import auto_plan, with_prc
    from autocode.pipeline.default_engine import with_an_engine

    if turn.baseline is None:
        raise Trouble(f"This turn has no base, because {turn.fault}")
    folder = storage.turn_folder(root, turn.session)
    turns.forget_guard(folder)
    store = Store(locate(root), folder / "base")
    start = _start(store, turn, turn.baseline)
    tree, earlier = unfinished.take_out(store, start.tree)
    base = working_tree.commit(store, tree, start.head)
    prompts = [*(prompt for work in earlier for prompt in work.prompts), *turn.prompts]

    if turn.held_settings is None:
        defaults = project_settings.project_defaults(Tree(store, start.tree).read, "as it was at the prompt")
    else:
        defaults = project_settings.read_settings(turn.held_settings, "The project's settings before the agent's edit")
    personal = project_settings.personal_settings(watched.held_personal_settings(root, turn.watched))
    chosen = project_settings.merged(defaults, personal)
    chosen, passed_over = with_an_engine(chosen, root, [hosts_engine] if hosts_engine else [])
    if chosen.engine in (None, "none"):
        chosen = replace(chosen, engine="none", challenge=False)
    hide = workspace_mask(root).text
    plan = auto_plan(hide(turns.goal_of(prompts)), judged=chosen.engine != "none", is_a_prompt=True)
    if chosen.engine != "none":
        plan = replace(plan, context=tuple(hide(prompt) for prompt in turn.earlier if prompt not in prompts))
    if chosen.prc:
        plan = with_prc(plan)
    job = Job(root, base, plan, chosen, warnings=tuple(map(hide, passed_over)), objects=(store.objects,))
    guard = Guard("turn", turn.id, verdict_file.now(), root, job, turn.accepted, start=turn.start)
    return guard._replace(base_tree=tree, earlier_turns=tuple(work.turn for work in earlier))


def _start(store: Store, turn: Turn, baseline: Baseline) -> arrivals.Start:
    found = turns.origins_of(store.workspace.root, turn) if turn.start else None
    return arrivals.start_of(store, turn, baseline, found)


def let_go(root: Path, turn: Turn, guard: Guard | None) -> None:
    """Keeps a turn's work as not done. If the tree cannot be read, the agent must still be able to stop."""
    if turn.baseline is None:
        return
    prompts = tuple(map(workspace_mask(root).text, turn.prompts))
    with contextlib.suppress(Refused, Trouble), temporary_store(locate(root)) as store:
        start = _start(store, turn, turn.baseline)
        unfinished.keep(store, turn.id, prompts, store.changes(start.tree, snapshot.working_tree(store)))
    if guard:
        unfinished.note_base(root, (*guard.earlier_turns, turn.id), guard.job.base)


# Its file


def save(path: Path, guard: Guard) -> None:
    job = guard.job
    stored = _StoredGuard(
        root=guard.home,
        base=job.base,
        plan=job.plan,
        settings=job.settings,
        objects=job.objects,
        warnings=job.warnings,
        verdict_file=job.verdict_file,
        **_shared_fields(guard),
    )
    left_out = _ONLY_FOR_A_TURN if guard.kind == "task" else ()
    content = {name: value for name, value in stored._asdict().items() if name not in left_out}
    _set_aside_a_folder(path)
    storage.save(path, codec.encode(content))


def close_task(home: Path) -> None:
    _set_aside_a_folder(storage.task_file(home))
    storage.task_file(home).unlink(missing_ok=True)


def _load(kind: Kind, path: Path, home: Path, root: Path) -> Guard:
    stored = codec.decode(_StoredGuard, storage.load(path))
    job = Job(root, stored.base, stored.plan, stored.settings, warnings=stored.warnings, objects=stored.objects)
    return Guard(kind=kind, home=home, job=job, **_shared_fields(stored))


def _shared_fields(guard: Guard | _StoredGuard) -> dict[str, Any]:
    return {name: getattr(guard, name) for name in Guard._fields if name in _StoredGuard._fields}


def _set_aside_a_folder(path: Path) -> None:
    """A folder in the file's place is damage, and must not keep the task open for good."""
    if path.is_dir():
        path.rename(path.with_name(f"damaged-{os.urandom(4).hex()}"))


# How the work stands


def accepted_files(guard: Guard) -> Watched:
    """What the watched files are held against."""
    root, accepted = guard.job.root, dict(guard.watched)
    if accepted and root != guard.home:
        accepted |= watched.in_worktree(accepted, root, worktrees.first_commit(root, since=0) or guard.job.base)
    if guard.spec:  # it may be ticked off, as long as its criteria stay the same
        spec_now = watched.observe(root, [guard.spec])[guard.spec]
        if spec_now != accepted[guard.spec] and criteria_digest(root / guard.spec) == guard.spec_criteria:
            accepted[guard.spec] = spec_now
    for name in watched.whole_files(accepted):  # an input file outside the project may be cleared away
        if Path(name).is_absolute() and not Path(name).exists():
            del accepted[name]
    return accepted


def criteria_digest(spec: Path) -> str:
    from autocode.inputs.spec import load_spec  # slow to load, and a stop needs it only once the spec has changed

    try:
        conditions = load_spec(spec, "--spec").conditions
    except Refused:
        return ""
    return digest([(condition.id, condition.criterion, condition.method) for condition in conditions])


def waiting_edits(guard: Guard) -> tuple[SettingsEdit, ...]:
    return watched.waiting_edits(guard.job.root, accepted_files(guard))


def look(guard: Guard, edits: tuple[SettingsEdit, ...], pending_status: PendingStatus | None = None) -> GateState:
    """Holds the verdict on file against the working tree. If the status shows the verified source, that is enough."""
    root = guard.job.root
    sealed = verdict_file.read(guard.job.verdict_file)
    verified = sealed.source if sealed else CandidateRef("worktree", "")
    status = pending_status() if sealed and pending_status else None
    if status is None or not staleness.confirms(status, verified):
        status = _snapshot(root, verified.tree)
    is_current = (
        sealed is not None
        and staleness.confirms(status, verified)
        and staleness.file_digests(root, verified.carried) == verified.carried
        and not _is_wrong_about(edits, sealed)
    )
    state = GateState(
        pins=guard.job.pins,
        tree=status.tree,
        sealed=sealed,
        is_stale=not is_current,
        gave_up=storage.give_up_reason(root, guard.id),
        edits=edits,
        is_unchanged=guard.kind == "turn" and status.tree == guard.base_tree,
    )
    return with_rejections(root, state)


def with_rejections(root: Path, state: GateState) -> GateState:
    return state._replace(rejections=approvals.rejections(root, state.verdict, [edit.item for edit in state.edits]))


def _is_wrong_about(edits: tuple[SettingsEdit, ...], verdict: VerdictSummary) -> bool:
    """An ignored file can be edited or restored with the tree unchanged. That is no cause to ask about a FAIL again."""
    findings = [finding for _, finding in verdict.findings]
    named = sum(finding.code == SETTINGS_EDITED.code for finding in findings)
    return named != len(edits) and all(finding.level != "FAIL" for finding in findings)


def _snapshot(root: Path, verified_tree: str) -> WorktreeStatus:
    with temporary_store(locate(root)) as store:
        if store.workspace.root != root:
            raise Trouble(f"{root} is no longer the root of a Git checkout.")
        tree = snapshot.working_tree(store)
        staged = staleness.staged_otherwise(store, tree) if tree == verified_tree else {}  # else it cannot matter
    return WorktreeStatus(tree, {path: change.after for path, change in staged.items() if change.after})
