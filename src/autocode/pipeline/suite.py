"""Runs the suite, and any check that it does not cover, on the base, the candidate and the replay."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from autocode.model.runs import Run, Side
from autocode.model.verification import Progress
from autocode.pipeline.bench import Bench, together
from autocode.pipeline.launch import Order
from autocode.pipeline.verifier import Verifier, flip_of, limit_from
from autocode.process.spawn import Limit
from autocode.proof import checks, reading, regressions
from autocode.proof.flips import Flip
from autocode.proof.regressions import Comparison, Runs

REPEATS = 3
_PATIENCE = 4  # a suite that is cut short loses results, so it gets more time than a flip does


@dataclass(frozen=True)
class Compared:
    runs: Runs
    comparison: Comparison
    flaky: tuple[str, ...] = ()


class Suite:
    def __init__(self, command: str, bench: Bench) -> None:
        self.command = command
        self._bench = bench
        self._stage = stage = bench.stage
        # The suite holds the tests of an exclusive condition too.
        self._alone = any(condition.exclusive for condition in stage.job.plan.conditions)

    def _order(self, side: Side, tree: str) -> Order:
        return Order(self.command, side, tree, alone=self._alone, rank=0)

    def _limit(self) -> Limit:
        return Limit(self._stage.job.settings.check_timeout)

    async def compare(self) -> Compared:
        self._bench.watch(Progress("", f"running the suite: {self.command}"))
        runs = await self._widened(await self._run())
        if finding := checks.interference(runs.candidate, self._stage.facts, runs.base.report.tampering):
            return Compared(runs, Comparison([finding]))
        trees = self._stage.trees
        flaky = await self._flaky(runs.candidate, runs.base, self._order("candidate", trees.candidate))
        if runs.replay is not runs.candidate:
            order = replace(self._order("replay", trees.replay), only=runs.scope)
            flaky += await self._flaky(runs.replay, runs.base, order, runs.candidate)
        return Compared(runs, _comparison(runs, self._bench, flaky), tuple(flaky))

    async def flip(self, candidate: Run) -> Flip:
        async def on_the_base(seconds: float, alone: bool) -> Run:
            order = replace(self._order("flip", self._stage.trees.flip), alone=self._alone or alone, repeat=int(alone))
            return await self._bench.executor.run(order, Limit(min(seconds, self._limit().seconds)))

        return await flip_of(self._stage.job.plan.proof_kind, candidate, self._bench, on_the_base)

    async def _run(self) -> Runs:
        """All three start at once. Each gets its limit from the one before, as soon as that has ended."""
        trees, scope = self._stage.trees, self._stage.scope
        limits = [self._limit() for _ in range(3)]

        async def run(order: Order, number: int) -> Run:
            ran = await self._bench.executor.run(order, limits[number])
            if (
                number < 2
                and ran.report.finished
                and not ran.timed_out
                and (ran.exit_code == 0 or ran.report.having("passed"))
            ):
                limits[number + 1].lower(_PATIENCE * limit_from(ran.seconds))
            return ran

        orders = [self._order("candidate", trees.candidate), self._order("base", trees.base)]
        if _needs_a_replay(self._bench):
            orders.append(replace(self._order("replay", trees.replay), only=scope, rank=0 if scope is None else 1))
        candidate, base, *replay = await together(partial(run, order, number) for number, order in enumerate(orders))
        return Runs(base, candidate, replay[0] if replay else candidate, scope)

    async def _widened(self, runs: Runs) -> Runs:
        """A test may need what an earlier file sets up, so a failure in a narrowed replay is tried in a whole one."""
        listed = self._stage.job.plan.changed_tests
        failures = [
            test for test in regressions.newly_failing(runs.replay, runs.base) if test.id not in _failed(runs.candidate)
        ]
        if not runs.scope or all(regressions.is_listed(test.id, listed) for test in failures):
            return runs
        whole = await self._bench.executor.run(self._order("replay", self._stage.trees.replay), self._limit())
        return replace(runs, replay=whole, scope=None)

    async def _flaky(self, run: Run, base: Run, order: Order, candidate: Run | None = None) -> list[str]:
        """The whole command is repeated, since a test that fails only after another would pass by itself."""
        if run.timed_out:
            return []
        suspects = {test.id for test in regressions.newly_failing(run, base)}
        if candidate:  # an old form that the change has edited away is no accident
            suspects = {name for name in suspects if name in candidate.report.tests and name not in _failed(candidate)}
        if not run.report.runners and run.exit_code != 0 and base.exit_code == 0:
            suspects = {run.command}
        for repeat in range(1, REPEATS + 1):
            if not suspects:
                break
            again = await self._bench.executor.run(replace(order, repeat=repeat, alone=True), self._limit())
            suspects &= {test.id for test in again.report.having("passed")} | (
                {run.command} if again.exit_code == 0 else set()
            )
        return sorted(suspects)


def _failed(run: Run) -> set[str]:
    return {test.id for test in reading.failing(run)}


def _needs_a_replay(bench: Bench) -> bool:
    return bench.stage.trees.replay != bench.stage.trees.candidate and bench.stage.scope != frozenset()


def _comparison(runs: Runs, bench: Bench, flaky: list[str]) -> Comparison:
    stage = bench.stage
    edited = sorted(path for path in stage.facts.test_side if path not in stage.facts.added)
    return regressions.compare(runs, edited or sorted(stage.facts.test_side), stage.job.plan.changed_tests, flaky)


def is_covered(run: Run, suites: list[Compared]) -> bool:
    """Whether the suite has run every test of this check, and so answers for their old forms."""
    reached = {name for suite in suites for name in suite.runs.candidate.report.tests}
    return any(run.command == suite.runs.candidate.command for suite in suites) or (
        bool(run.report.tests) and run.report.tests.keys() <= reached
    )


async def compare_check(verifier: Verifier, candidate: Run) -> Compared | None:
    """For a check that has passed. None when nothing that it ran on the base can have been lost."""
    bench = verifier.bench
    if bench.stage.trees.replay == bench.stage.trees.candidate and not candidate.report.runners:
        return None

    def step(side: Side, tree: str) -> Callable[[], Awaitable[Run]]:
        order = verifier.order(side, tree)
        return partial(verifier.carry_out, order, _PATIENCE * limit_from(candidate.seconds))

    base = await step("base", bench.stage.trees.base)()
    if base.exit_code != 0 and not base.report.having("passed") and not reading.setup_fault(base):
        return None
    replay = await step("replay", bench.stage.trees.replay)() if _needs_a_replay(bench) else candidate
    runs = Runs(base, candidate, replay, None)
    return Compared(runs, _comparison(runs, bench, []))
