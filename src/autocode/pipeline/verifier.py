"""One condition's verifier: its check, its probe and its flip, under its own wall clock."""

import posixpath
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import replace

from autocode.inputs import shell
from autocode.model.conditions import Condition, Probe, ProofKind
from autocode.model.findings import Assessment, needs_approval, unverified
from autocode.model.runs import Run, Side
from autocode.model.text import join_truncated, one_line
from autocode.model.verification import ConditionReport, Progress, Trials
from autocode.pipeline.bench import Bench
from autocode.pipeline.launch import Order
from autocode.process.spawn import Limit
from autocode.proof import checks, flips, holdout, reading
from autocode.proof.flips import Flip


def limit_from(seconds: float) -> float:
    """How long a run may take, given how long its counterpart took."""
    return 3 * seconds + 5


async def flip_of(kind: ProofKind, candidate: Run, bench: Bench, run: Callable[[float, bool], Awaitable[Run]]) -> Flip:
    """`run` runs the command on the flip tree, given a limit and whether to have nothing beside it."""
    limit = limit_from(candidate.seconds)
    base = await run(limit, False)
    if base.timed_out:
        base = await run(2 * limit, True)
    if base.timed_out and base.seconds < limit:
        text = f"{reading.quoted(base.command)} had too little time on the base to tell a hang from a slow run."
        return Flip(candidate, base, obstacle=unverified("verifier", text, option="Raise the time limit."))
    return flips.judge_flip(kind, candidate, base, bench.stage.facts)


class Verifier:
    def __init__(self, condition: Condition, bench: Bench) -> None:
        settings = bench.stage.job.settings
        self.condition = condition
        self.bench = bench
        self.time_left = condition.timeout_seconds or settings.condition_timeout
        self.assessment = Assessment()
        self.run: Run | None = None
        self.check_held = False
        self.flip: Flip | None = None
        self.trials: Trials | None = None
        self.artifacts: list[str] = []

    @property
    def kind(self) -> ProofKind:
        """The kind of flip to look for."""
        own = self.condition.proof_kind
        return own if own and own != "preserve" else self.bench.stage.job.plan.proof_kind

    @property
    def flips(self) -> tuple[str, ...]:
        return self.flip.tests if self.flip else ()

    @property
    def is_guard(self) -> bool:
        return self.flip is not None and not self.flip.tests and not self.flip.obstacle

    @property
    def runs_tests(self) -> bool:
        if self.run is None:
            return False
        stage = self.bench.stage
        named = {
            posixpath.normpath(word) for words in shell.non_inspecting_commands(self.run.command) for word in words[:2]
        }
        scripts = [path for path in named if path in stage.sides.paths and stage.sides.is_test_side(path)]
        return bool(self.run.report.runners or scripts or self.run.command in stage.suites)

    def say(self, text: str) -> None:
        self.bench.watch(Progress(self.condition.id, text))

    def add(self, assessment: Assessment) -> None:
        self.assessment += assessment

    async def attempt(self, step: Callable[[], Awaitable[None]]) -> None:
        """A fault of our own costs only this condition."""
        try:
            await step()
        except Exception as error:
            text = f"Its verifier stopped on an error: {one_line(f'{type(error).__name__}: {error}')}."
            self.add(Assessment.of(unverified("verifier", text, "Run the verification again.")))

    def order(self, side: Side, tree: str) -> Order:
        return Order(self.condition.command or "", side, tree, alone=self.condition.exclusive)

    async def carry_out(self, order: Order, most: float | None = None) -> Run:
        allowed = min(self.bench.stage.job.settings.check_timeout, self.time_left, most or self.time_left)
        run = await self.bench.executor.run_check(order, Limit(max(allowed, 0.001)))
        self.time_left -= 0 if run.cached else run.seconds
        return run

    async def check(self) -> None:
        if self.condition.command:
            await self._check()
        if self.condition.probe and not self.assessment.findings:
            await self._probe(self.condition.probe)
        if self.run and self.kind != "preserve" and not self.assessment.findings:
            await self._flip(self.run)
        self.check_held = self.assessment.is_met

    async def _check(self) -> None:
        stage = self.bench.stage
        self.say("running its check")
        self.run = run = await self.carry_out(self.order("candidate", stage.trees.candidate))
        self.artifacts += run.artifacts
        self.add(checks.judge_check(run, stage.facts, await self._old_tampering() if run.report.tampering else ()))

    async def _old_tampering(self) -> set[str]:
        """What looks like interference on the base too is the project's own way, not the change's doing."""
        stage = self.bench.stage
        orders = [
            Order(command, "base", stage.trees.base) for command in stage.suites or [self.condition.command or ""]
        ]
        runs = [await self.bench.executor.run(order, Limit(stage.job.settings.check_timeout)) for order in orders]
        return {message for run in runs for message in run.report.tampering}

    async def _probe(self, probe: Probe) -> None:
        self.say("running its probe")
        as_module = f"node --input-type=module -e {shlex.quote(probe.script)}"
        order = replace(
            self.order("candidate", self.bench.stage.trees.candidate),
            command=probe.script if probe.tool == "shell" else as_module,
        )
        run = await self.carry_out(order, probe.timeout_seconds)
        self.artifacts += run.artifacts
        output = (self.bench.draft.folder / run.log).read_text(errors="replace")
        self.add(checks.judge_probe(probe, run, output, self.bench.stage.facts))

    async def _flip(self, run: Run) -> None:
        self.say("running its check on the base")
        stage = self.bench.stage
        order = self.order("flip", stage.trees.flip)

        async def on_the_base(limit: float, alone: bool) -> Run:
            return await self.carry_out(replace(order, alone=order.alone or alone, repeat=int(alone)), limit)

        self.flip = await flip_of(self.kind, run, self.bench, on_the_base)
        if self.kind == "feature" and flips.rests_on_a_load_error(self.flip):
            plain = await self.carry_out(self.order("base", stage.trees.base), limit_from(run.seconds))
            self.flip = flips.without_bystanders(self.flip, plain, stage.facts)
        if finding := checks.runner_vanished(run, self.flip.base):
            self.add(Assessment.of(finding))
        elif self.time_left <= 0:
            finding = unverified("verifier", "It ran out of time on the base.", option="Raise --condition-timeout.")
            self.add(Assessment(findings=(finding,), timed_out=True))

    def discount_a_mere_look(self) -> None:
        """Called when some criterion runs tests."""
        if self.flip and self.flip.only_looks:
            why = f"{reading.quoted(self.flip.base.command)} only looks at files, and other checks run tests"
            self.flip = Flip(self.flip.candidate, self.flip.base, rejected=(why,))

    def settle_flip(self) -> None:
        if self.flip is None or self.assessment.findings:
            return
        if self.flips:
            what = "It" if self.flip.by_exit_code else join_truncated(self.flips)
            self.add(Assessment((f"{what} did not pass on the base ({reading.summary(self.flip.base)}).",)))
        elif self.condition.proof_kind in ("bugfix", "feature"):
            self.add(Assessment.of(flips.no_flip(self.kind, [self.flip], not self.bench.stage.trees.product)))
        elif self.is_guard:
            self.add(Assessment(("It is a guard: it gives no flip, so it shows nothing new.",)))

    def report(self) -> ConditionReport:
        assessment = self.assessment
        if self.condition.human_review:
            text = f"A person must approve {self.condition.id}: {one_line(self.condition.criterion)}"
            assessment += Assessment.of(
                needs_approval("verifier", text, option="(Run `autocode approve` on the record, at a terminal.)")
            )
        return ConditionReport(
            id=self.condition.id,
            assessment=holdout.concealed(assessment, self.bench.stage.held),
            on_base=reading.summary(self.flip.base) if self.flip else "",
            on_candidate=reading.summary(self.run) if self.run else "",
            flips=self.flips,
            guard=self.is_guard,
            trials=self.trials,
        )
