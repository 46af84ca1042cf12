"""One stop of an agent: finds its task, gets a verdict if one is needed, decides, and remembers."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from autocode.gate import block_message, discovery, give_up, ledger, messages, storage, tasks
from autocode.gate.clock import Deadline, OutOfTime, within
from autocode.gate.decision import GateState, Outcome, decide, needs_verifying
from autocode.gate.event import Event
from autocode.gate.ledger import Ledger
from autocode.gate.state import read_state
from autocode.gate.tasks import DamagedTask, Task
from autocode.model.job import Job
from autocode.record import verdict_file

Answer = dict[str, str]
Verify = Callable[[Job, Deadline], verdict_file.VerdictSummary | None]  # None when the time ran out

_SECONDS_TO_REMEMBER = 10


def answer(event: Event, deadline: Deadline, verify: Verify, fault: str = "") -> Answer:
    """`fault` is an error met before this call; it matters only where a task is open."""
    if event.in_background:
        return {}
    roots = discovery.concerned(event)
    root = next(filter(tasks.is_open, roots), None)
    if root is None:
        return _allow(_notices(roots) if event.is_final else [])
    stop = _Stop(root, event, deadline, verify)
    stop.examine(fault)
    return stop.conclude()


def last_resort(event: Event, error: BaseException) -> Answer:
    """With no count to go by, only the host's own flag can end the loop."""
    cause = block_message.cause(error)
    if event.again:
        return _allow([f"autocode: the work is not done, and needs a person. The gate itself failed: {cause}"])
    return _block(block_message.for_agent(None, GateState(fault=cause)))


def _allow(texts: list[str]) -> Answer:
    return {"systemMessage": "\n".join(texts)} if texts else {}


def _block(text: str) -> Answer:
    return {"decision": "block", "reason": text}


def _notices(roots: list[Path]) -> list[str]:
    root = next((root for root in roots if ledger.read(root).notices), None)
    if root is None:
        return []
    try:
        with within(_SECONDS_TO_REMEMBER), ledger.edited(root) as kept:
            return kept.take_notices()
    except (OSError, OutOfTime):
        return ledger.read(root).notices


def _task_at(root: Path) -> Task | None:
    try:
        return tasks.open_task(root)
    except DamagedTask:
        return None


class _Stop:
    def __init__(self, root: Path, event: Event, deadline: Deadline, verify: Verify) -> None:
        self.root = root
        self.event = event
        self.deadline = deadline
        self.verify = verify
        self.task: Task | None = None
        self.state = GateState()

    def examine(self, fault: str) -> None:
        try:
            self._look()
            self.state = self.state._replace(fault=fault)
            if self._needs_verifying():
                self._verify_alone()
        except (OutOfTime, KeyboardInterrupt):
            self.state = self.state._replace(out_of_time=True)
        except Exception as error:
            self.state = self.state._replace(fault=block_message.cause(error))

    def _look(self) -> None:
        self.task = tasks.open_task(self.root)
        if self.task is None:
            raise DamagedTask("The open task cannot be read.")
        self.state = GateState(self.task.job.pins, gave_up=give_up.reason(self.task))  # in case looking fails
        with within(self.deadline.left):
            self.state = read_state(self.task)

    def _needs_verifying(self) -> bool:
        return needs_verifying(self.state, self.event.again, ledger.read(self.root).counts_of(self.event.session_key))

    def _verify_alone(self) -> None:
        """Of two hooks at once, the second waits, and then finds the verdict of the first."""
        with ExitStack() as held:
            with within(self.deadline.left):
                held.enter_context(storage.locked(self.root, "verifying"))
            if self.task and verdict_file.read(self.task.job.verdict_file) != self.state.sealed:
                self._look()
            if self.task is None or not self._needs_verifying():
                return
            if (reached := self.verify(self.task.job, self.deadline)) is None:
                raise OutOfTime
            self.state = self.state._replace(tree=reached.source.tree, sealed=reached, is_stale=False)

    def conclude(self) -> Answer:
        try:
            with within(_SECONDS_TO_REMEMBER), ledger.edited(self.root) as kept:
                return self._settle(kept)
        except (OSError, OutOfTime) as error:
            return self._unremembered(error)

    def _settle(self, kept: Ledger) -> Answer:
        if not tasks.is_open(self.root):  # another hook closed it meanwhile, or someone dropped it
            return _allow(kept.take_notices() if self.event.is_final else [])
        if _task_at(self.root) != self.task:
            self.state = GateState(fault="The task was replaced during its verification.")
        outcome, counts = decide(self.state, self.event.again, kept.counts_of(self.event.session_key))
        kept.count(self.event.session_key, counts)
        kept.fired_at, kept.outcome = verdict_file.now(), outcome
        if outcome == "blocked" or not self.event.is_final:
            return self._said(outcome, [])
        give_up.forget(self.root)
        if outcome == "verified":
            tasks.close(self.root)
        return self._said(outcome, kept.take_notices())

    def _unremembered(self, error: BaseException) -> Answer:
        kept = ledger.read(self.root)
        outcome, _ = decide(self.state, self.event.again, kept.counts_of(self.event.session_key))
        if outcome == "blocked" and self.event.again:
            return last_resort(self.event, error)
        return self._said(outcome, kept.notices)

    def _said(self, outcome: Outcome, notices: list[str]) -> Answer:
        job = self.task.job if self.task else None
        if outcome == "blocked":
            return _block(block_message.for_agent(job, self.state))
        if outcome == "verified" and not self.event.is_final:
            return {}
        return _allow([*notices, messages.for_user(outcome, job, self.state)])
