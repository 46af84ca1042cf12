"""Observes a Python program outside any runner, such as `python -c` or a script."""

from __future__ import annotations

import atexit
import os
import sys

from . import channel, leaks, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any

LAUNCHERS = ("tox", "nox")  # they start the real runner with an environment of their own making
_started_others: list[bool] = []


def observe() -> None:
    atexit.register(_at_exit)
    if places.setting("AUTOCODE_COVERAGE"):
        from . import lines

        _EVENTS["exec"] = lines.on_exec
        lines.count_imports()
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        if listeners:
            listeners[0](event, arguments)
    elif event in _EVENTS:
        _EVENTS[event](arguments)
        if listeners and event != "exec":
            listeners[0](event, arguments)


def _on_start_of_another(arguments: tuple[Any, ...]) -> None:
    _started_others.append(True)
    del _started_others[1:]
    env = arguments[3] if len(arguments) == 4 else None
    if isinstance(env, dict) and channel.may_report() and any(name in sys.modules for name in LAUNCHERS):
        env.update({name: value for name, value in os.environ.items() if name.startswith("AUTOCODE_")})
        site = places.setting("AUTOCODE_REPORTERS") + "/site"
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (site, env.get("PYTHONPATH"))))


def _on_crash(arguments: tuple[Any, ...]) -> None:
    error: BaseException = arguments[2]
    traceback: TracebackType | None = arguments[3]
    try:
        from . import failures

        fields = failures.describe(error, traceback)
    except Exception:  # An error here would hide the program's own.
        return
    channel.emit("crash", id=places.setting(channel.CURRENT_TEST), nested=channel.State.nested, **fields)


def _at_exit() -> None:
    with channel.Guard():
        leaks.report()
    if not channel.State.saw_runner and not channel.State.nested:
        channel.emit("activity", ran_product=_ran_product())


def _ran_product() -> bool | None:
    """Only an inline program that started no other is known not to have. A script may be product code itself."""
    if any(places.of(file) == places.PRODUCT for _, file in leaks.loaded()):
        return True
    is_inline = sys.argv[:1] in (["-c"], ["-"], [""])
    return False if is_inline and not _started_others else None


listeners: list[Any] = []  # one audit hook serves the whole reporter, since each costs a call per event
_EVENTS: dict[str, Any] = {
    "subprocess.Popen": _on_start_of_another,
    "os.system": _on_start_of_another,
    "os.fork": _on_start_of_another,
    "os.posix_spawn": _on_start_of_another,
    "sys.excepthook": _on_crash,
}
