"""Reports the lines of changed files that run. It does nothing until such a file is loaded.

From Python 3.12, `sys.monitoring` does it all. Before that, an imported file is compiled with counters. Only a
script, or a file with a loader of its own, needs a trace function, which slows every call in the process.
"""

from __future__ import annotations

import atexit
import sys
from dis import findlinestarts
from importlib.machinery import SourceFileLoader
from io import FileIO
from types import CodeType, FrameType

from . import channel, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_EVENTS = 20_000_000  # each costs the trace function time, so past this many its files count as unmeasured
_FREE_TOOL_IDS = (4, 3)
_monitoring: Any = getattr(sys, "monitoring", None)


class _File:
    def __init__(self, path: str) -> None:
        self.path = path
        self.seen: set[int] = set()
        self.wanted: dict[int, tuple[CodeType, set[int]]] = {}  # the code is kept so that its id stays its own
        with FileIO(places.ROOT + path) as file:
            self.lines = file.readall().splitlines()

    def see(self, code: CodeType, line: int) -> None:
        text = b"".join(self.lines[line - 1 : line]).lstrip()
        if text.startswith((b"def ", b"async def ")) and f"def {code.co_name}(".encode() not in text:
            return  # Defining a function does not run a body on the same line.
        self.seen.add(line)
        _report(self.path, line)

    def has_all(self, code: CodeType) -> bool:
        """Whether a function has nothing more to show, so that its lines need cost no more time."""
        if id(code) not in self.wanted:
            lines = {line for _, line in findlinestarts(code)}
            self.wanted[id(code)] = code, lines - {code.co_firstlineno} or lines
        return self.wanted[id(code)][1] <= self.seen and code.co_name != "<module>"


class _State:
    tool: int | None = None
    tracing = False
    events = 0


_files: dict[str, _File] = {}
_counted: dict[str, CodeType] = {}


def _report(path: str, line: int) -> None:
    channel.emit("ran", file=path, spans=[[line, 0, line + 1, 0]])


def count_imports() -> None:
    if _monitoring:
        return
    plain = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        code = plain(self, fullname)  # which keeps the cached bytecode free of counters
        try:
            path = _changed_path(self.path) if type(self) is SourceFileLoader else ""
            if path:
                from functools import partial

                from . import counters

                code = counters.compiled(self.get_data(self.path), self.path, partial(_report, path))
                _counted[self.path] = code
        except Exception:  # The test may have replaced anything that we call. The trace function takes over.
            return code
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def on_exec(arguments: tuple[Any, ...]) -> None:
    """Hears of each module and script just before it runs."""
    code, path = arguments[0], ""
    try:
        if isinstance(code, CodeType) and _counted.get(code.co_filename) is not code:
            path = _changed_path(code.co_filename)
        if path and code.co_filename not in _files:
            _files[code.co_filename] = _File(path)
        measuring = not path or (_monitor(code) if _monitoring else _trace())
    except Exception:  # The test may have replaced anything that we call.
        measuring = False
    if not measuring:
        channel.emit("unmeasured", file=path, run="python")


def _changed_path(file: str) -> str:
    if places.of(file) != places.PRODUCT:
        return ""
    installed = [file.rpartition(marker)[2] for marker in places.INSTALLED if marker in file]
    path = places.changed_modules().get(installed[0], "") if installed else places.relative(file)
    return path if path in places.listed("AUTOCODE_CHANGED") else ""


def _monitor(code: CodeType) -> bool:
    if _State.tool is None:
        _State.tool = next(tool for tool in _FREE_TOOL_IDS if _monitoring.get_tool(tool) is None)
        _monitoring.use_tool_id(_State.tool, "autocode")
        _monitoring.register_callback(_State.tool, _monitoring.events.LINE, _on_monitored_line)
        _monitoring.register_callback(_State.tool, _monitoring.events.PY_START, _on_monitored_start)
    # Python 3.13 sends no line event for a function that is all on one line.
    is_one_line = len({line for _, _, line in code.co_lines() if line}) == 1 and code.co_name != "<module>"
    event = _monitoring.events.PY_START if is_one_line else _monitoring.events.LINE
    _monitoring.set_local_events(_State.tool, code, event)
    return all(_monitor(inner) for inner in code.co_consts if isinstance(inner, CodeType))


def _on_monitored_line(code: CodeType, line: int) -> Any:
    if code.co_filename in _files:
        _files[code.co_filename].see(code, line)
    return _monitoring.DISABLE


def _on_monitored_start(code: CodeType, _: int) -> Any:
    return _on_monitored_line(code, code.co_firstlineno)


def _trace() -> bool:
    """There is one trace function, and the project's own coverage or debugger has the first claim to it."""
    if not _State.tracing and sys.gettrace() is None:
        import threading

        _State.tracing = True
        atexit.register(_check_still_tracing)
        threading.settrace(_on_event)
        sys.settrace(_on_event)
    return sys.gettrace() is _on_event


def _on_event(frame: FrameType, event: str, _: object) -> Any:
    _State.events += 1
    if _State.events > MOST_EVENTS and sys.gettrace() is _on_event:
        sys.settrace(None)
        _check_still_tracing()
    file = _files.get(frame.f_code.co_filename)
    if file is None:
        return None
    if event == "line" and frame.f_lineno not in file.seen:
        file.see(frame.f_code, frame.f_lineno)
        frame.f_trace_lines = not file.has_all(frame.f_code)
    return None if event == "call" and file.has_all(frame.f_code) else _on_event


def _check_still_tracing() -> None:
    if sys.gettrace() is not _on_event:
        for file in list(_files.values()):
            channel.emit("unmeasured", file=file.path, run="python")
