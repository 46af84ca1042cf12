"""Runs orders: no work twice, no more at once than --jobs, and a clash over a port repeated alone."""

from dataclasses import dataclass, field, replace

import anyio

from autocode.model.runs import Run
from autocode.pipeline.launch import Launcher, Order
from autocode.pipeline.reuse import Reuse
from autocode.pipeline.slots import Slots, default_jobs
from autocode.pipeline.stage import Stage
from autocode.process.offload import offload
from autocode.process.spawn import Limit
from autocode.proof import holdout, reading
from autocode.record.builder import RecordBuilder


@dataclass
class _Shared:
    limit: Limit
    done: anyio.Event = field(default_factory=anyio.Event)
    run: Run | None = None


class Executor:
    def __init__(self, stage: Stage, draft: RecordBuilder, reuse: Reuse | None) -> None:
        self.runs: list[Run] = []
        self._stage = stage
        self._reuse = reuse
        self._launcher = Launcher(stage, draft)
        self._slots = Slots(stage.job.settings.jobs or default_jobs())
        self._shared: dict[Order, _Shared] = {}

    async def run(self, order: Order, limit: Limit) -> Run:
        run = await self._share(order, limit)
        if reading.met_a_port_in_use(run) and not order.alone:
            run = await self._share(replace(order, alone=True), limit)
        return replace(run, side=order.side)

    async def run_check(self, order: Order, limit: Limit) -> Run:
        """The same, with any held-out files laid over the tree and kept out of the results."""
        stage = self._stage
        run = await self.run(replace(order, tree=stage.for_checks.get(order.tree, order.tree)), limit)
        return holdout.concealed_run(run, stage.held) if stage.held else run

    async def _share(self, order: Order, limit: Limit) -> Run:
        while shared := self._shared.get(order.work):
            shared.limit.lower(limit.seconds)
            await shared.done.wait()
            if shared.run and not (shared.run.timed_out and limit.seconds > shared.run.seconds + 1):
                late = shared.run.seconds > limit.seconds and not shared.run.timed_out
                return replace(shared.run, timed_out=True, exit_code=None) if late else shared.run
            if self._shared.get(order.work) is shared:  # it was cut short for another's sake
                del self._shared[order.work]
        shared = self._shared[order.work] = _Shared(limit.part())
        try:
            shared.run = run = await self._obtain(order, shared.limit)
        finally:
            shared.done.set()
        self.runs.append(run)
        cut_short = run.timed_out and limit.seconds > run.seconds + 1
        return await self._share(order, limit) if cut_short else run

    async def _obtain(self, order: Order, limit: Limit) -> Run:
        reuse = self._reuse if self._reuse and self._reuse.applies(order) else None
        if reuse and (run := await offload(reuse.find, order)) and run.seconds < limit.seconds:
            return self._stage.facts.settled(run)
        async with self._slots.take(order.rank, order.alone) as slot:
            run = self._stage.facts.settled(await self._launcher.launch(order, limit, slot))
        if reuse:
            await offload(reuse.keep, order, run)
        return run
