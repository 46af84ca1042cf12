"""Rewrites fixtures/engines/ from the installed agent CLIs: `python -m tests.review.capture_events [NAME...]`."""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import anyio

from autocode.review import reviewer
from autocode.review.engines.table import ENGINES
from tests.review import dialects
from tests.review.harness import YES, Harness, review_request
from tests.support.agents import PROGRAMS, Agent
from tests.support.model_server import Refuse, Say
from tests.support.tools import REPOSITORY, TOOLS

FIXTURES = REPOSITORY / "fixtures/engines"


def scripts(name):
    return {
        "approval": [dialects.read(name, "shop.py"), dialects.answer(name, YES)],
        "prose": [Say("It all looks fine to me.")],
        **{f"status-{status}": [Refuse(status)] for status in (400, 401, 429, 500)},
    }


async def capture(agent, scratch):
    engine = ENGINES[agent.program]
    for situation, steps in scripts(agent.name).items():
        agent.model.play(*steps)
        with mock.patch.object(engine, "read", autospec=True, side_effect=engine.read) as read:
            await Harness(scratch).reviewer(engine=agent.program).judge(review_request(), 120)
        output = read.call_args.args[1]
        events = output.stdout.replace(str(scratch), "/scratch").replace(str(TOOLS), "/tools")
        (FIXTURES / agent.name).mkdir(parents=True, exist_ok=True)
        (FIXTURES / agent.name / f"{situation}.exit-{output.exit_code}.jsonl").write_text(events)


def main():
    for name in sys.argv[1:] or PROGRAMS:
        for stale in FIXTURES.glob(f"{name}/*.jsonl"):
            stale.unlink()
        with (
            tempfile.TemporaryDirectory() as scratch,
            Agent(name, scratch) as agent,
            mock.patch.dict(os.environ, agent.env, clear=True),
            mock.patch.object(reviewer, "MOST_CALLS", 1),
        ):
            anyio.run(capture, agent, Path(scratch).resolve(), backend="trio")


if __name__ == "__main__":
    main()
