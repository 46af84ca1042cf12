"""Makes a task of a turn that changed something: `--auto`, against the tree that was noted at its prompt."""

from dataclasses import replace
from pathlib import Path

from autocode.checkout.git import locate
from autocode.checkout.store import Store, Tree
from autocode.gate import baseline, storage, tasks, turns
from autocode.gate.tasks import Task
from autocode.gate.turns import Turn
from autocode.inputs.auto import OWN_TESTS, auto_plan
from autocode.model.errors import Trouble
from autocode.model.job import Job
from autocode.record.secrets import workspace_mask
from autocode.record.verdict_file import now


def task_of(root: Path, turn: Turn) -> Task:
    folder = storage.turn_folder(root, turn.session)
    with storage.locked(root, "turns"):
        task = tasks.of_turn(root, turn.session)
        if task is None or task.id != turn.id:
            task = _made(root, turn, folder)
            tasks.save(folder / "task.json", task)
    return task


def _made(root: Path, turn: Turn, folder: Path) -> Task:
    from autocode.inputs import settings  # slow to load, and needed once in a turn
    from autocode.inputs.prc import with_prc

    if turn.baseline is None:
        raise Trouble(f"This turn has no base, because {turn.fault}")
    turns.forget_task(folder)
    store = Store(locate(root), folder / "base")
    base = baseline.commit(store, turn.baseline, folder / "copies")
    tree = store.resolve(f"{base}^{{tree}}")
    if turn.held_settings is None:
        defaults = settings.project_defaults(Tree(store, tree).read, "as it was at the prompt")
    else:
        defaults = settings.read_settings(turn.held_settings, "The project's settings before the agent's edit")
    chosen = settings.merged(defaults, {})
    plan = auto_plan(workspace_mask(root).text(turn.goal), judged=chosen.engine not in (None, "none"))
    plan = with_prc(plan) if chosen.prc else plan
    if chosen.engine is None or plan.conditions == (OWN_TESTS,):
        chosen = replace(chosen, engine="none", challenge=False)
    return Task(turn.id, now(), Job(root, base, plan, chosen, objects=(store.objects,)), tree, turn.watched)
