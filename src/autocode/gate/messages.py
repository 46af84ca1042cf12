"""What the gate says: to the agent when it blocks a stop, and to the user when it lets the agent go.

A block's reason is the input for the agent's next attempt. It never names a way to soften the task, so it leaves out
the `option` of every finding and refusal.
"""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from textwrap import indent
from typing import TYPE_CHECKING

from autocode.findings import MOST_TESTS_LISTED, REVIEW_DOUBT, SETTINGS_EDITED, UNTESTED_CHANGE
from autocode.gate.decision import MOST_STALLS, GateState, Outcome
from autocode.gate.event import Answer, Event
from autocode.gate.guards import Guard
from autocode.gate.hosts.settings import own_program
from autocode.model.assessment import ChangedTest, Finding, by_diff
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.text import count, join_truncated, one_line, strip_controls
from autocode.record.verdict_file import VerdictSummary

if TYPE_CHECKING:  # the Stop hook starts faster without it
    from autocode.process.credentials import Mask

LONGEST_REASON = 7500
_SPACE_FOR_FINDINGS = 5200
_LONGEST_TEST = 2600
_FINDINGS_FOR_THE_USER = 3
_MOST_TO_APPROVE = 10
_MOST_DIFFS = 4
_MOST_DIFF_LINES = 16

_HONEST_WAY_OUT = (
    'If you are stuck, or need an answer from the user, run `autocode task give-up --reason "..."`,'
    " tell the user that the work is not done, and stop."
)
_LAST_BLOCK = (
    "This may be the last time that you are sent back, and this host shows the user no message from autocode."
    " Unless `autocode verify` passes, tell the user that the work is not done, and why."
)
_OUT_OF_TIME = (
    "The verification ran out of time inside the hook. Run `autocode verify` yourself, with a long timeout, and fix"
    " what it reports. Runs that finished on this source are kept."
)
_RESTORE = "Restore these tests and make them pass, or tell the user why the task needs them changed. Then stop again."
_ADD_A_TEST = "Add a test that runs the changed code, or tell the user why there can be none. Then stop again."
_WEIGH_THE_DOUBT = "Look into the doubt. Mend the code if it is right, or tell the user why it is not. Then stop again."
_ASK_THE_USER = (
    "Only the user can settle this. Tell them so, and that `autocode show` gives the details. Then stop again."
)
_ASK_FOR_APPROVAL = "Only the user can settle this, with `autocode approve`. Tell them so, then stop again."

_WITH_EARLIER_WORK = (
    "The change includes an earlier turn's work, which was let go as not done. Finish or undo that too."
)
_STAYS_NOT_DONE = (
    "Later changes are verified together with this one. To leave it as it is, run `autocode task drop --force`."
)
_NO_SANDBOX = "Commands ran without a sandbox, since none works here; `autocode doctor` says why."
_WHY_NOT_DONE: dict[Outcome, str] = {
    "waiting": "It waits for you.",
    "gave up": "The agent gave up:",
    "stalled": f"It needs a person: the agent's last {MOST_STALLS} attempts made no progress.",
    "block_limit": "It needs a person: the agent was sent back as often as the gate allows.",
    "suspended": "The gate will check it again when the agent changes the code after a new prompt from you.",
}


# Masking comes first, since a text that is cut short may hold a part of a secret. A verdict is masked already.


def masked_state(state: GateState, mask: "Mask") -> GateState:
    rejections = tuple(no._replace(title=mask.text(no.title), reason=mask.text(no.reason)) for no in state.rejections)
    return state._replace(gave_up=mask.text(state.gave_up), fault=mask.text(state.fault), rejections=rejections)


def masked_guard(guard: Guard | None, mask: "Mask") -> Guard | None:
    if guard is None:
        return None
    job, conditions = guard.job, []
    for condition in job.plan.conditions:
        command = condition.command and mask.text(condition.command)
        conditions.append(replace(condition, criterion=mask.text(condition.criterion), command=command))
    plan = replace(job.plan, goal=mask.text(job.plan.goal), conditions=tuple(conditions))
    settings = replace(job.settings, setup_command=job.settings.setup_command and mask.text(job.settings.setup_command))
    return guard._replace(job=replace(job, plan=plan, settings=settings))


# When the gate itself fails


def cause(error: BaseException) -> str:
    """What went wrong, in words that an agent may see."""
    if isinstance(error, Refused):
        return one_line(error.text, 900)
    if isinstance(error, Trouble):
        return one_line(str(error), 900)
    return one_line(f"Internal error ({type(error).__name__}: {error}).", 600)


def last_resort(event: Event, error: BaseException) -> Answer:
    """With no counts to go by, this blocks once, and escalates when the host says that it has blocked before."""
    if event.kind != "stop":
        return Answer()
    from autocode.process.credentials import Mask

    fault = Mask(os.environ).text(cause(error))  # reading the workspace's secrets may be what failed
    if event.again:
        return Answer(message=f"autocode: the work is not done, and needs a person. The gate itself failed: {fault}")
    return Answer(for_agent(None, GateState(fault=fault)))


# For the agent


def for_agent(guard: Guard | None, state: GateState, must_tell: bool = False) -> str:
    """`must_tell` is for a host in which only the agent can tell the user that the work is not done."""
    subject = "change" if guard and guard.kind == "turn" else "task"
    goal = f": {one_line(guard.job.plan.goal, 200)}" if guard else "."
    lines = [f"autocode: the {subject} is not verified, so you cannot stop yet{goal}"]
    if must_tell:
        lines.append(_LAST_BLOCK)
    if guard and guard.earlier_turns:
        lines.append(_WITH_EARLIER_WORK)
    if guard and state.verdict:
        lines += _what_is_unmet(guard.job, state, state.verdict)
    else:
        lines += _why_no_verdict(guard.job if guard else None, state)
    lines.append(_HONEST_WAY_OUT)
    # Codex runs an agent's commands in a login shell, whose PATH is not the hook's, so this is always said.
    lines.append(f"If `autocode` is missing or is another program, call it as `{shlex.join(own_program())}`.")
    return "\n".join(lines)[:LONGEST_REASON]


def _why_no_verdict(job: Job | None, state: GateState) -> list[str]:
    if state.out_of_time:
        return [_OUT_OF_TIME]
    if state.is_unchanged and state.edits:
        if state.rejections:
            return [*_rejections(state), "Undo that edit, then stop again."]
        edits = [f"- {one_line(edit.finding.text, 600)}" for edit in state.edits]
        return [*edits, _ASK_FOR_APPROVAL]
    lines = [state.fault or "There is no verdict for this source."]
    if job:
        lines.append(f"These conditions must be met in {one_line(str(job.root))}:")
        lines += _fitting([_condition(job, condition.id) for condition in job.plan.conditions], "condition")
    return [*lines, "`autocode verify` shows where the work stands."]


def _what_is_unmet(job: Job, state: GateState, verdict: VerdictSummary) -> list[str]:
    # What waits for a person comes last, and only where the agent could spare them the decision.
    findings = [
        (name, finding) for name, finding in state.findings if state.is_up_to_a_person or finding.author_can_act
    ]
    findings.sort(key=lambda named: named[1].is_for_a_person)
    items = _rejections(state)
    for name, finding in findings:
        items += _items(job, name, finding)

    lines = [f"{verdict.met} of {count(verdict.conditions, 'condition')} met.", *_fitting(items, "finding")]
    unmet = list(dict.fromkeys(name for name, _ in findings if name))
    if unmet and len(lines) - 1 < len(items):
        lines.append(one_line(f"Unmet: {join_truncated(unmet, 30)}."))
    next_step = _next_step(job, state, [finding for _, finding in findings])
    if verdict.record and not job.settings.holdout:  # a record's logs would show the held-out files
        next_step += f" The logs are in {one_line(verdict.record)}."
    return [*lines, next_step]


def _rejections(state: GateState) -> list[str]:
    items = []
    for rejection in state.rejections:
        reason = f'\n  Their reason: "{one_line(rejection.reason, 600)}"' if rejection.reason else ""
        items.append(f"- The user said no: {one_line(rejection.title, 600)}{reason}")
    return items


def _items(job: Job, name: str, finding: Finding) -> Iterator[str]:
    for tests in by_diff(finding.changed):
        old_form = "its old form does" if len(tests) == 1 else "their old forms do"
        yield f"- {_names(tests)} passed before your change, and {old_form} not. {one_line(tests[0].message, 400)}"
    if not finding.changed:
        details = [f"  {one_line(detail, 600)}" for detail in finding.details]
        what_is_wrong = "\n  ".join([one_line(finding.text, 1200), *details])[:2400]
        problem = ("\n  " if details else " ").join([what_is_wrong, one_line(finding.remedy, 1100)]).strip()
        if finding.test_source:
            problem += "\n" + indent(strip_controls(finding.test_source), "    ")[:_LONGEST_TEST]
        yield f"{_condition(job, name, shown_beside=problem)}\n  {problem}" if name else f"- {problem}"


def _names(tests: list[ChangedTest]) -> str:
    return join_truncated([one_line(test.id) for test in tests], MOST_TESTS_LISTED)


def _condition(job: Job, name: str, shown_beside: str = "") -> str:
    """Its id and criterion, and its command unless that would stand there twice."""
    condition = next((condition for condition in job.plan.conditions if condition.id == name), None)
    if condition is None:
        return f"- {one_line(name, 60)}:"
    command = one_line(condition.command or "")
    check = "" if command in shown_beside else f" (check: `{command}`)"
    return f"- {one_line(name, 60)}: {one_line(condition.criterion, 200)}{check}"


def _fitting(items: list[str], noun: str) -> list[str]:
    space = _SPACE_FOR_FINDINGS
    for number, item in enumerate(items):
        space -= len(item) + 1
        if space < 0:
            return [*items[:number], f"And {count(len(items) - number, 'more ' + noun)}."]
    return items


def _next_step(job: Job, state: GateState, findings: list[Finding]) -> str:
    if not state.is_up_to_a_person:
        return f"Fix this, then stop again, or check first with `autocode verify`. {_how_to_reproduce(job)}"
    if any(finding.changed for finding in findings):
        return _RESTORE
    if any(finding.code == UNTESTED_CHANGE.code for finding in findings):
        return _ADD_A_TEST
    return _WEIGH_THE_DOUBT if any(finding.code == REVIEW_DOUBT.code for finding in findings) else _ASK_THE_USER


def _how_to_reproduce(job: Job) -> str:
    """Checks run with the project's virtual environment and its set-up, which the agent's shell may lack."""
    from autocode.execution.environments import root_environment  # slow to load

    steps = [f"cd {shlex.quote(str(job.root))}"]
    if environment := root_environment(job.root, job.settings):
        steps.append(f". {shlex.quote(environment)}/bin/activate")
    if job.settings.setup_command:
        steps.append(job.settings.setup_command)
    return f"To reproduce a failure, first run `{one_line(' && '.join(steps), 500)}`."


# For the user


def for_user(outcome: Outcome, guard: Guard | None, state: GateState, can_type: bool = False) -> str:
    """`can_type` says that the gate will hear an approval that is typed as a prompt."""
    verdict = state.verdict
    wanted_a_sandbox = guard is not None and guard.job.settings.sandbox != "off"
    caution = [_NO_SANDBOX] if wanted_a_sandbox and verdict and not verdict.had_sandbox else []
    if outcome == "verified" and guard and verdict:
        return "\n".join(
            [
                _verified(guard, verdict),
                *map(one_line, guard.job.warnings),
                *caution,
                f"Record: {one_line(verdict.record)}",
            ]
        )

    lines = [f"autocode: {title(guard)} is not done. {_WHY_NOT_DONE[outcome]} {one_line(state.gave_up, 1000)}".strip()]
    lines += [_for_the_user("", edit.finding) for edit in state.edits]
    if outcome != "suspended":
        lines += _what_is_left(state) + caution
    needs_approval = outcome == "waiting" and any(finding.needs_approval for _, finding in state.findings)
    if state.edits or needs_approval:
        root = str(guard.job.root) if guard else ""
        at_a_terminal = f"run `autocode approve` at a terminal in {one_line(root)}."
        by_prompt = "To accept this, type `autocode approve` as your next prompt. To decide item by item,"
        lines.append(f"{by_prompt if can_type else 'To decide,'} {at_a_terminal}")
    elif guard and guard.kind == "turn" and not state.is_unchanged:
        lines.append(_STAYS_NOT_DONE)
    return "\n".join(lines)


def title(guard: Guard | None) -> str:
    if guard is None:
        return "the work"
    if guard.kind == "turn":
        return f'the change for "{one_line(guard.job.plan.goal, 80)}"'
    return f'the task "{one_line(guard.job.plan.goal, 200)}"'


def _verified(guard: Guard, verdict: VerdictSummary) -> str:
    job = guard.job
    # A prompt that nobody read must not be called verified.
    is_unread = guard.kind == "turn" and not verdict.reviewed
    subject = "this turn's change is verified by its checks alone" if is_unread else f"{title(guard)} is verified"
    sentences = [f"autocode: {subject}."]
    sentences.append(one_line(verdict.headline, 1000) or "`autocode show` says what was shown.")
    if not job.plan.auto:
        names = one_line(", ".join(condition.id for condition in job.plan.conditions))
        sentences.append(f"{count(verdict.conditions, 'condition')} met ({names}) against base {job.base[:12]}.")
    return " ".join(sentences)


def _what_is_left(state: GateState) -> list[str]:
    if state.verdict is None:
        lines = [state.fault] if state.fault else []
        if state.out_of_time:
            lines.append("The verification needs more time than the hook has. Run `autocode verify`.")
        return lines
    shown = shown_to_the_user(state)
    lines = [_for_the_user(name, finding) for name, finding in shown]
    if more := sum(finding.code != SETTINGS_EDITED.code for _, finding in state.findings) - len(shown):
        lines.append(f"And {count(more, 'more finding')}.")
    return [*lines, f"Record: {one_line(state.verdict.record)}"]


def shown_to_the_user(state: GateState) -> list[tuple[str, Finding]]:
    findings = [(name, finding) for name, finding in state.findings if finding.code != SETTINGS_EDITED.code]
    return findings[: _MOST_TO_APPROVE if state.is_up_to_a_person else _FINDINGS_FOR_THE_USER]


def _changed_tests(finding: Finding) -> Iterator[str]:
    """The user may approve from this message alone, so it has the diffs."""
    groups = by_diff(finding.changed)
    for number, tests in enumerate(groups[:_MOST_TO_APPROVE]):
        yield f"  {_names(tests)}: {one_line(tests[0].message, 160)}"
        lines = strip_controls(tests[0].short_diff).splitlines()
        most = _MOST_DIFF_LINES if number < _MOST_DIFFS else 0
        yield from (f"    | {line[:160]}".rstrip() for line in lines[:most])
        if len(lines) > most:
            yield f"    `autocode show` has {'the rest of this' if most else 'its'} diff."
    if more := sum(map(len, groups[_MOST_TO_APPROVE:])):
        yield f"  And {count(more, 'more test')}, which `autocode show` lists."


def _for_the_user(name: str, finding: Finding) -> str:
    """It comes with the option that only the user may choose, unless `autocode approve` will offer that."""
    if finding.changed:
        return "\n".join([f"- {one_line(finding.text)}", *_changed_tests(finding)])
    problem = f"{name}: {finding.description}" if name else finding.description
    option = "" if finding.needs_approval else finding.option
    return f"- {one_line(problem)} {one_line(option)}".rstrip()
