"""`autocode gate`, the hook. A host takes a crash, a stray line or another exit code as permission to stop."""

import contextlib
import json
import os
import signal
import sys
import time
from typing import NamedTuple

from autocode.gate import dispatch, hosts
from autocode.gate.event import Answer, Deadline, DeadlinePassed, Event, within
from autocode.process.environment import INSIDE
from autocode.process.standby import reusing_processes

DEADLINE = 540.0
_SECONDS_FOR_STDIN = 10
_MOST_BYTES = 32 << 20
_TOO_LARGE = "The host sent the hook more than 32 MiB, which is too much to read. Stop again, with a shorter reply."
_WRONG_COMMAND = "The hook's command is wrong. A person can correct it with `autocode hook install`."
_HELP = f"""\
usage: autocode gate [--host NAME] [--always | --only-tasks] [--deadline SECONDS]

The hook for an agent's prompts and stops; `autocode hook install` sets it up. It reads the
host's JSON on stdin, answers in that host's own form, and always exits 0.

  --host NAME         {", ".join(hosts.NAMES)} (default: claude)
  --always            every turn is guarded, so say so if one had no prompt event
  --only-tasks        a prompt begins no guarded turn, and can only approve
  --deadline SECONDS  how long it may verify ({DEADLINE:g}); keep this below the hook's timeout"""


class _Flags(NamedTuple):
    host: str = ""
    always: bool = False
    only_tasks: bool = False
    seconds: float = DEADLINE
    fault: str = ""


def main(argv: list[str]) -> int:
    if argv in (["--help"], ["-h"]):
        print(_HELP)
        return 0
    flags = _flags([part for word in argv for part in word.split("=", 1)])
    host = hosts.named(flags.host or "claude")
    with reusing_processes():
        answer, event = (Answer(), Event()) if os.environ.get(INSIDE) else _answer(flags, host)
    document = host.format_answer(answer, event)
    if document is not None:
        with contextlib.suppress(OSError):  # the host may have gone
            print(json.dumps(document), flush=True)
    os._exit(0)  # every file is closed, and the agent need not wait for the interpreter to shut down


def _answer(flags: _Flags, host: hosts.Host) -> tuple[Answer, Event]:
    event, fired_at = Event(), time.time()
    try:
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)
        deadline = Deadline(flags.seconds)
        entry = json.dumps([flags.host, flags.always, "CLAUDE_PLUGIN_ROOT" in os.environ])
        data = _stdin(deadline)
        fault = flags.fault or (_TOO_LARGE if len(data) > _MOST_BYTES else "")
        event = host.parse_event(_payload(data))._replace(entry=entry, fired_at=fired_at)
        event = event._replace(always=flags.always, only_tasks=flags.only_tasks)
        with contextlib.redirect_stdout(sys.stderr):
            return dispatch.answer(event, deadline, fault), event
    except BaseException as error:
        from autocode.gate.messages import last_resort

        return last_resort(event, error), event


def _flags(words: list[str]) -> _Flags:
    """argparse would exit 2, and is slow to load."""
    match words:
        case []:
            return _Flags()
        case ["--always", *rest]:
            return _flags(rest)._replace(always=True)
        case ["--only-tasks", *rest]:
            return _flags(rest)._replace(only_tasks=True)
        case ["--host", name, *rest] if name in hosts.NAMES:
            return _flags(rest)._replace(host=name)
        case ["--deadline", given, *rest] if _is_positive(given):
            return _flags(rest)._replace(seconds=float(given))
    return _flags(words[1:])._replace(fault=_WRONG_COMMAND)


def _is_positive(text: str) -> bool:
    with contextlib.suppress(ValueError):
        return 0 < float(text) < float("inf")
    return False


def _stdin(deadline: Deadline) -> bytearray:
    """A caller that never closes stdin costs a few seconds, not the whole timeout."""
    data = bytearray()
    with contextlib.suppress(OSError, DeadlinePassed), within(min(_SECONDS_FOR_STDIN, deadline.left / 2) + 0.1):
        while len(data) <= _MOST_BYTES and not os.isatty(0) and (more := os.read(0, 1 << 16)):
            data += more
    return data


def _payload(data: bytearray) -> hosts.Document:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(payload := json.loads(data.decode("utf-8-sig", errors="replace")), dict):
            return payload
    return {}
