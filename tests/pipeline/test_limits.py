"""Limits, sharing and the order of work, with made-up runs on a virtual clock."""

from dataclasses import replace

import anyio
import trio
from trio.testing import MockClock

from autocode.execution.executor import Executor
from autocode.model.conditions import Condition
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.model.runs import TestReport, TimedOut
from autocode.pipeline.collect import Collector
from autocode.pipeline.runner import Runner
from tests.support.world import CHECK, NEW, OTHER, SUITE, World, unless_alone


def collect(world, seconds=lambda spec: 1, jobs=2, checks_first=False):
    """Returns the decision, and each run with the times at which it started and ended."""
    spans = []

    async def launch(spec, limit):
        started, run = anyio.current_time(), world.run(spec)
        with limit.scope() as scope:
            await anyio.sleep(seconds(spec))
        run = replace(run, seconds=anyio.current_time() - started)
        if scope.cancelled_caught:
            run = replace(run, ending=TimedOut(limit.seconds), report=TestReport(finished=False))
        spans.append((run, started, anyio.current_time()))
        return run

    async def main():
        runner = Runner(world.job, world.change, Executor(launch, jobs), observed)
        collector = Collector(world.job, world.change, runner, observed, None, lambda _: None)
        await collector.collect(None, checks_first)

    observed = Observations(analyses={PROOF: Analysis()})  # the search for gaming would need a repository
    trio.run(main, clock=MockClock(autojump_threshold=0))
    return world.decide(observed), spans


def conditions(*commands, **fields):
    return tuple(Condition(f"C{n}", "It holds", command, command, **fields) for n, command in enumerate(commands))


def overlapping(spans, run):
    (start, end), *_ = [(start, end) for other, start, end in spans if other is run]
    return [
        other for other, other_start, other_end in spans if other is not run and other_start < end and start < other_end
    ]


def test_no_run_is_made_twice_however_many_conditions_ask_for_it():
    decision, spans = collect(World().having(conditions=conditions(CHECK, CHECK, SUITE)))
    specs = [run.spec for run, _, _ in spans]
    assert decision.verdict == "PASS" and len(specs) == len(set(specs))
    assert len(specs) == 3 + 3 + 4  # the suite, the checks' other first runs, and the repeats beside the suite's own


def test_a_confirmation_has_nothing_beside_it():
    _, spans = collect(World(), jobs=8)
    (alone,) = [run for run, _, _ in spans if run.spec.exclusive]
    assert alone.spec.side == "flip" and not overlapping(spans, alone)


def test_a_hang_on_the_base_costs_seconds():
    decision, spans = collect(World(), lambda spec: 10_000 if spec.tree in ("base", "flip") else 1)
    assert decision.verdict == "PASS" and max(end for _, _, end in spans) < 90


def test_time_spent_queued_is_not_charged():
    world = World().having(conditions=conditions(*(f"{SUITE} -{n}" for n in range(20)), timeout_seconds=3))
    assert collect(world, jobs=1)[0].verdict == "PASS"


def test_a_short_limit_ends_only_its_own_condition():
    short, usual = conditions(CHECK, timeout_seconds=2)[0], conditions(CHECK, CHECK)[1]
    decision, _ = collect(World().having(conditions=(short, usual)), lambda spec: 4)
    assert [(row.result, row.assessment.timed_out) for row in decision.rows] == [("FAIL", True), ("PASS", False)]


def test_once_running_alone_has_helped_the_rest_run_one_at_a_time():
    decision, spans = collect(World().where(candidate={NEW: unless_alone("crashed")}), jobs=4)
    helped = min(end for run, _, end in spans if run.spec.exclusive and run.succeeded)
    later = [run for run, start, _ in spans if start >= helped]
    assert decision.verdict == "PASS" and later and not any(overlapping(spans, run) for run in later)


def test_the_gate_runs_no_suite_until_the_checks_pass():
    decision, spans = collect(World().where(candidate={NEW: "failed", OTHER: "failed"}), checks_first=True)
    assert decision.verdict == "FAIL" and {run.command for run, _, _ in spans} == {CHECK}


def test_an_internal_error_costs_only_its_own_condition():
    def seconds(spec):
        return 1 / (spec.command != "broken")

    decision, _ = collect(World().having(conditions=conditions(CHECK, "broken"), proof_kind="preserve"), seconds)
    assert [row.result for row in decision.rows] == ["PASS", "UNVERIFIED"]
    assert "internal-error" in [finding.code for _, finding in decision.findings]
