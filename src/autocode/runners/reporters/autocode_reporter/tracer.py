"""Watches one test from beneath the project's hooks: whether its body ran, how it left, and what it reached."""

from __future__ import annotations

import dis
import os
import sys
import threading
from collections import Counter
from types import CodeType, FrameType, TracebackType
from typing import Any

from . import channel, failures, places, program, source_text, vacuity

MOST_CALLS = 20_000  # past this many without product code, stop paying for the profiler
_RETURNS = {code for name, code in dis.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}
_current: list[TestTracer] = []


class TestTracer:
    """The profiler is on only until the body and some product code have been seen. The body's frame tells the rest."""

    def __init__(self, function: Any, name: str) -> None:
        self.name = name
        self.function = function
        code = getattr(getattr(function, "__func__", function), "__code__", None)
        self.code = code if isinstance(code, CodeType) else None
        self.frame: FrameType | None = None
        self.watched = self.ran = self.raised = self.forked = False
        self.called_product = self.unsure = self.imported_product = self.read_source = False
        self.subtests: list[tuple[str, dict[str, object]]] = []
        self.open_subtests: list[str] = []
        self.product_skipped = False  # product code raised a skip within a subtest
        self._on = False
        self._calls = 0

    def __enter__(self) -> TestTracer:
        _current[:] = [self]
        os.environ.update({channel.NESTED: "1", channel.CURRENT_TEST: channel.plain(self.name).replace("\0", "")})
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        _current.clear()
        os.environ.pop(channel.NESTED, None)

    def start(self) -> None:
        self.subtests.clear()
        self.ran = self.raised = False
        self.watched = self._on = self.code is not None and sys.getprofile() is None
        if self._on:
            threading.setprofile(self._see)
            sys.setprofile(self._see)

    def stop(self) -> None:
        if self._on and sys.getprofile() != self._see:  # another profiler took over
            self.unsure = True
            self.watched = self.frame is not None
        self._switch_off()
        if self.frame is not None:
            self.ran = True
            self.raised = self.frame.f_code.co_code[self.frame.f_lasti] not in _RETURNS
            self.frame = None

    def _switch_off(self) -> None:
        if self._on:
            threading.setprofile(None)
        self._on = False
        if sys.getprofile() == self._see:
            sys.setprofile(None)

    def _see(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and self._on:
            try:
                self._see_call(frame)
            except Exception:  # such as a RecursionError, which must be raised in the test's own code or nowhere
                self.unsure = True
        elif not self._on:
            self._switch_off()

    def _see_call(self, frame: FrameType) -> None:
        code = frame.f_code
        if code is self.code and self.frame is None:
            self.frame = frame
        if places.of(code.co_filename) == places.PRODUCT:
            self._see_product(code)
        if self.frame is not None:
            self._calls += 1
            self.unsure |= self._calls > MOST_CALLS
            if self.called_product or self._calls > MOST_CALLS:
                self._switch_off()

    def _see_product(self, code: CodeType) -> None:
        if code.co_name == "<module>":
            self.imported_product = True
        else:
            self.called_product = True

    @property
    def never_ran(self) -> bool:
        return self.watched and not self.ran and not self.forked

    @property
    def ran_product(self) -> bool | None:
        return True if self.called_product else None if self.unsure or not self.watched else False

    def failure(self, error: BaseException, traceback: TracebackType | None) -> dict[str, object]:
        try:
            return self._failure(error, traceback)
        except Exception:  # The test may have replaced anything that we call. It has failed all the same.
            return {"cause": "load", "message": type(error).__name__}

    def _failure(self, error: BaseException, traceback: TracebackType | None) -> dict[str, object]:
        failure = failures.describe(error, traceback)
        if failure["asserted"] and failure["cause"] == "behaviour":
            frame, statement = failures.Stack(error, traceback).in_test() or (None, None)
            looked = self.read_source or (statement is not None and source_text.inspects_code(statement))
            if (looked and self.ran_product is False) or (
                frame and statement and source_text.is_about_source(frame, statement, self.read_source)
            ):
                failure["cause"] = "source-text"
        return failure

    def passed(self) -> dict[str, object]:
        """The fields of the event for a test that the runner says has passed."""
        if self.raised:
            channel.emit("tamper", message=f"{self.name} raised an error, yet was reported as passed")
            return {"outcome": "failed", "failure": {"cause": "load", "message": "its outcome was rewritten"}}
        if self.never_ran:
            return {"outcome": "skipped", "vacuous": "was reported as passed, but its body never ran"}
        return {"outcome": "passed", "ran_product": self.ran_product, "vacuous": self._vacuous()}

    def report(self, file: str, fields: dict[str, object]) -> None:
        """Sends the test's result and those of its subtests. The runner has the last word on whether any failed."""
        seen: Counter[str] = Counter()
        for label, own in self.subtests:
            seen[label] += 1
            if own["outcome"] == "passed":
                own = {**own, "ran_product": self.ran_product, "vacuous": fields.get("vacuous")}
            if own["outcome"] != "failed" or fields["outcome"] == "failed":
                channel.emit("test", id=numbered(f"{self.name} [{label}]", seen[label]), file=file, **own)
        channel.emit("test", id=self.name, file=file, **fields)

    def _vacuous(self) -> str:
        if self.product_skipped:
            return "has a subtest that product code made skip"
        if self.ran_product is not False:
            return ""
        return "only reads product source as text" if self.read_source else vacuity.why(self.function)


def current() -> TestTracer | None:
    return _current[0] if _current else None


def numbered(name: str, count: int) -> str:
    return f"{name} #{count}" if count > 1 else name


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    try:
        read = source_text.read_by_a_test(event, arguments)
    except Exception:  # The test may have replaced anything that we call.
        read, event = None, ""
    for tracer in _current:
        tracer.read_source |= read is not None
        tracer.unsure |= event != "open" and read is None
        tracer.forked |= event == "os.fork"


program.listeners[:] = [_on_audit]
