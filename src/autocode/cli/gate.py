"""`autocode gate`, the Stop hook. A host takes a crash, a stray line or another exit code as permission to stop."""

import contextlib
import gc
import json
import math
import os
import signal
import sys
from functools import partial

from autocode.gate import stop
from autocode.gate.clock import Deadline, OutOfTime, within
from autocode.gate.event import Event, read_event
from autocode.model.job import Job
from autocode.process.environment import INSIDE
from autocode.record.verdict_file import VerdictSummary

DEADLINE = 540.0
_SECONDS_FOR_STDIN = 10
_HELP = f"""\
usage: autocode gate [--deadline SECONDS]

The Stop and SubagentStop hook; `autocode hook install` sets it up. It reads the host's JSON on stdin, and always
exits 0. It prints {{"decision": "block", "reason": ...}} to block; nothing or {{"systemMessage": ...}} to allow.

  --deadline SECONDS  how long it may verify ({DEADLINE:g}); keep this below the hook's timeout"""


def main(argv: list[str]) -> int:
    if argv in (["--help"], ["-h"]):
        print(_HELP)
    elif not os.environ.get(INSIDE) and (answer := _answer(argv)):
        print(json.dumps(answer))
    gc.freeze()  # spares the interpreter a search for garbage on its way out
    return 0


def _answer(argv: list[str]) -> stop.Answer:
    event = Event()
    try:
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)
        seconds = _seconds(argv)
        deadline = Deadline(seconds or DEADLINE)
        fault = "" if seconds else "The hook's command is wrong: `autocode gate` takes only --deadline SECONDS."
        event = _event(deadline)
        with contextlib.redirect_stdout(sys.stderr):
            return stop.answer(event, deadline, _verify, fault)
    except BaseException as error:
        return stop.last_resort(event, error)


def _seconds(argv: list[str]) -> float | None:
    """None for a usage error. argparse would exit 2, and is slow to load."""
    match [part for word in argv for part in word.split("=", 1)]:
        case []:
            return DEADLINE
        case ["--deadline", given]:
            with contextlib.suppress(ValueError):
                return float(given) if 0 < float(given) < math.inf else None
    return None


def _event(deadline: Deadline) -> Event:
    """A caller that never closes stdin costs a few seconds, not the whole timeout."""
    data = b""
    with contextlib.suppress(OSError, OutOfTime), within(min(_SECONDS_FOR_STDIN, deadline.left / 2) + 0.1):
        while not os.isatty(0) and (more := os.read(0, 1 << 16)):
            data += more
    return read_event(data)


def _verify(job: Job, deadline: Deadline) -> VerdictSummary | None:
    from autocode.cli import signals
    from autocode.gate import verifying

    return signals.run(partial(verifying.verify, job, deadline))
