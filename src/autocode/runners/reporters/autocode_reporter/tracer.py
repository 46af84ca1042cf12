"""Watches one test from beneath the project's hooks: whether its body ran, how it left, and what it ran and read."""

from __future__ import annotations

import ast
import dis
import linecache
import os
import re
import sys
import threading
from collections import Counter
from types import CodeType, FrameType, TracebackType
from typing import Any, NamedTuple

from . import channel, failures, places, program, statements, vacuity

MOST_CALLS = 20_000  # past this many without product code, stop paying for the profiler
LONGEST_LABEL = 200

_RETURNS = {code for name, code in dis.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_SOURCE_ENDINGS = (".py", ".pyi", ".pyx", ".js", ".ts", ".go", ".rs", ".c", ".h", ".cpp", ".java", ".rb", ".sh")
_TEXT_TOOLS = ("grep", "egrep", "rg", "cat", "sed", "awk", "head", "tail")
_GIVES_SOURCE = {"getsource", "getsourcelines"}
_READS_A_FILE = {"open", "read", "read_text", "read_bytes", "readlines"}
_SOURCE_IN_ANOTHER_FORM = {"__doc__", "getdoc", "__code__", "co_consts"}

_current: list[TestTracer] = []
_opened_sources: set[str] = set()  # by any test-side code so far, since a fixture may keep the text for many tests


class Identity(NamedTuple):
    """Which test a result is for. `path` and `row` are the parts of the verifier's `TestName`."""

    id: str
    file: str = ""
    path: tuple[str, ...] = ()
    row: tuple[str, ...] = ()

    def numbered(self, count: int) -> Identity:
        """Keeps tests of one name apart."""
        return self._replace(id=f"{self.id} #{count}") if count > 1 else self

    def subtest(self, label: str) -> Identity:
        return self._replace(id=f"{self.id} [{label}]", row=(*self.row, label))

    def emit(self, kind: str, **fields: object) -> None:
        channel.emit(kind, id=self.id, file=self.file, name={"path": self.path, "row": self.row}, **fields)


def portable(text: str) -> str:
    """Text that reads the same in every run and every checkout."""
    return _ADDRESS.sub("", text).replace(places.ROOT, "")


def subtest_label(parts: list[str]) -> str:
    return portable(", ".join(filter(None, parts)))[:LONGEST_LABEL]


class TestTracer:
    """The profiler is on only until the body and some product code have been seen. The body's frame tells the rest."""

    def __init__(self, function: Any, identity: Identity) -> None:
        self.identity = identity
        self.function = getattr(function, "__func__", function)
        code = getattr(self.function, "__code__", None)
        self.code = code if isinstance(code, CodeType) else None
        self.frame: FrameType | None = None
        self.watched = False  # the profiler was ours, so it would have seen the body
        self.ran = self.raised = self.forked = False
        self.called_product = self.opened_source = False
        self.unsure = False  # product code may have run where we could not see it
        self.subtests: list[tuple[str, dict[str, Any]]] = []  # each label, with the fields of its event
        self.open_subtests: list[str] = []
        self.product_skipped = False  # product code raised a skip within a subtest
        self._on = False
        self._calls = 0

    def __enter__(self) -> TestTracer:
        _current[:] = [self]
        test_id = channel.plain(self.identity.id).replace("\0", "")
        os.environ.update({channel.NESTED: "1", channel.CURRENT_TEST: test_id})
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
        if places.of(code.co_filename) == places.PRODUCT and code.co_name != "<module>":  # importing is not running
            self.called_product = True
        if self.frame is not None:
            self._calls += 1
            self.unsure |= self._calls > MOST_CALLS
            if self.called_product or self._calls > MOST_CALLS:
                self._switch_off()

    @property
    def ran_product(self) -> bool | None:
        if self.called_product:
            return True
        return False if self.watched and not self.unsure else None

    def failed(self, error: BaseException, traceback: TracebackType | None) -> dict[str, Any]:
        """The fields of the event for an error in this test."""
        try:
            fields = failures.describe(error, traceback)
            failure = fields["failure"]
            is_wrong_result = failure["asserted"] and failure["cause"] == "behaviour"
            if is_wrong_result and self._asserted_on_source(failures.Stack(error, traceback).in_test):
                failure["cause"] = "source-text"
            return fields
        except Exception:  # The test may have replaced anything that we call. It has failed all the same.
            return failures.stated("load", type(error).__name__)

    def _asserted_on_source(self, test: failures.Frame | None) -> bool:
        """Whether the assertion that failed looked at source text, and not at what the product did."""
        ran_no_product = self.ran_product is False
        if self.opened_source and ran_no_product:
            return True
        statement = test.statement if test else None
        if test is None or statement is None:
            return False
        used, called = set(map(statements.name_of, ast.walk(statement))), statements.called_names(statement)
        return bool(
            (ran_no_product and used & _SOURCE_IN_ANOTHER_FORM)
            or called & _GIVES_SOURCE
            or (self.opened_source and called & _READS_A_FILE)
            or any(_is_source_text(test.variable(name)) for name in statements.variables(statement))
        )

    def passed(self) -> dict[str, Any]:
        """The fields of the event for a test that the runner says has passed."""
        if self.raised:
            channel.emit("tamper", message=f"{self.identity.id} raised an error, yet was reported as passed")
            return {"outcome": "failed", **failures.stated("load", "its outcome was rewritten")}
        if self.watched and not self.ran and not self.forked:
            return {"outcome": "skipped", "vacuous": "was reported as passed, but its body never ran"}
        fields: dict[str, Any] = {"outcome": "passed", "ran_product": self.ran_product}
        if self.product_skipped:
            fields["vacuous"] = "has a subtest that product code made skip"
        elif self.ran_product is False and self.opened_source:
            fields["vacuous"] = "only reads product source as text"
        elif self.ran_product is False:
            fields["vacuous"] = vacuity.why_vacuous(self.function)
        return fields

    def report(self, fields: dict[str, Any]) -> None:
        """Sends the test's result and those of its subtests. The runner has the last word on whether any failed."""
        shared = {"ran_product": self.ran_product, "vacuous": fields.get("vacuous")}
        seen: Counter[str] = Counter()
        for label, subtest_fields in self.subtests:
            seen[label] += 1
            subtest = self.identity.subtest(label).numbered(seen[label])
            if subtest_fields["outcome"] == "passed":
                subtest.emit("test", **subtest_fields, **shared)
            elif subtest_fields["outcome"] != "failed" or fields["outcome"] == "failed":
                subtest.emit("test", **subtest_fields)
        self.identity.emit("test", **fields)


def current() -> TestTracer | None:
    return _current[0] if _current else None


def _is_source_text(value: object) -> bool:
    """Whether it is several lines of a product file that a test has opened."""
    if type(value) is not str or "\n" not in value.strip():
        return False
    return any(value in "".join(linecache.getlines(file)) for file in list(_opened_sources))


def _source_opened_by_a_test(event: str, arguments: tuple[Any, ...]) -> str | None:
    """The product source file that this audit event shows a test reading, if any."""
    if event == "open" and "w" not in (arguments[1] or ""):
        names = arguments[:1]
    elif event == "subprocess.Popen" and os.path.basename(str(arguments[0])) in _TEXT_TOOLS:
        names = arguments[1]
    else:
        return None
    for name in map(str, names):
        if name.endswith(_SOURCE_ENDINGS) and places.of(name) == places.PRODUCT and _caller_is_a_test():
            return name
    return None


def _caller_is_a_test() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        file = frame.f_code.co_filename
        if file.startswith(("<frozen importlib", "<frozen runpy")) or file.endswith(("/runpy.py", "/warnings.py")):
            return False  # Python reads the file in order to run it, or to quote it in a warning.
        if places.of(file) != places.OTHER:
            return places.of(file) == places.TEST
        frame = frame.f_back
    return False


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Hears of each file that is opened and each process that is started."""
    try:
        source = _source_opened_by_a_test(event, arguments)
    except Exception:  # The test may have replaced anything that we call.
        source, event = None, ""
    if source is not None:
        _opened_sources.add(source)
    for tracer in _current:
        tracer.opened_source |= source is not None
        tracer.unsure |= event != "open" and source is None
        tracer.forked |= event == "os.fork"


program.listeners[:] = [_on_audit]
