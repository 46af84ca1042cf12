"""One firing of the hook: finds out what there is to guard. Each branch imports only what it needs, to start fast."""

from pathlib import Path

from autocode.gate import storage, worktrees
from autocode.gate.event import APPROVAL, SECONDS_TO_REMEMBER, Answer, Deadline, DeadlinePassed, Event, within
from autocode.gate.worktrees import Places


def answer(event: Event, deadline: Deadline, fault: str = "") -> Answer:
    """`fault` is an error that was met before this call. It matters only where something is guarded."""
    if event.kind == "helper":
        return Answer()
    answers = {part.cwd: _answer_in(part, deadline, fault) for part in worktrees.for_each_root(event)}
    if len(answers) == 1:
        return answers.popitem()[1]
    reasons = [f"{said.reason}\nThat is about {root}." for root, said in answers.items() if said.reason]
    messages = dict.fromkeys(said.message for said in answers.values() if said.message)
    return Answer("\n\n".join(reasons), "\n".join(messages))


def _answer_in(event: Event, deadline: Deadline, fault: str) -> Answer:
    places = worktrees.concerned(event)
    if event.kind == "prompt":
        if event.prompt.strip() == APPROVAL:
            return _approve(event, places)
        _note_prompt(event, places)
        return Answer()

    if home := places.task_home():
        from autocode.gate import working_tree

        with working_tree.status_in_background(places.work_of(home)) as status:
            from autocode.gate import stop, turn_end

            turn_end.keep_settings_edits(event.session, places)
            return stop.answer(stop.Stop(event, places, home, fault=fault), deadline, status)

    warnings: list[str] = []
    if event.kind != "deferred" and (event.always or places.with_a_turn(event.session)):
        from autocode.gate import turn_end

        changed, warnings = turn_end.changed_turn(event, places, deadline)
        if changed and event.kind == "stop":
            from autocode.gate import stop

            return stop.answer(stop.Stop(event, places, changed.root, changed, fault), deadline)
    return _allow(event, places.candidates, warnings) if event.is_the_end else Answer()


def _note_prompt(event: Event, places: Places, keeps_verdict: bool = False) -> None:
    if places.checkout is None or event.only_tasks:
        return
    from autocode.gate import turn_start

    interrupts_a_turn = turn_start.note_prompt(event, places.checkout, places, keeps_verdict)
    if not interrupts_a_turn and storage.has_task(places.checkout):
        from autocode.gate import tasks

        tasks.adopt_users_edits(places.checkout)


def _approve(event: Event, places: Places) -> Answer:
    """These words begin a turn, but they are not its goal, and the verdict that they settle stays on file."""
    from autocode.gate import typed_approval

    message = typed_approval.hear(event, places)
    _note_prompt(event._replace(prompt=""), places, keeps_verdict=True)
    return Answer(message=message)


def _allow(event: Event, roots: list[Path], warnings: list[str]) -> Answer:
    """Adds what the user has yet to be told. If that cannot be marked as told, it must not cause a block."""
    root = next((root for root in roots if warnings or storage.has_notices(root)), None)
    if root is None:
        return Answer()
    from autocode.gate.ledger import edited_ledger, read_ledger

    try:
        with within(SECONDS_TO_REMEMBER), edited_ledger(root) as ledger:
            return Answer.allowing(event, ledger.take_notices() + warnings)
    except (OSError, DeadlinePassed):
        return Answer(message="\n".join(read_ledger(root).notices + warnings))
