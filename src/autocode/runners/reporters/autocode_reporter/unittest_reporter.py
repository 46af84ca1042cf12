"""Reports unittest runs, whichever runner and result class drive them."""

from __future__ import annotations

import os
import sys
from types import ModuleType
from typing import Any

from . import canary, channel, failures, leaks, places, subtests
from .tracer import TestTracer, numbered

_load_failures: dict[str, tuple[str, dict[str, object]]] = {}


def attach(unittest: ModuleType) -> None:
    if not hasattr(unittest, "TestCase"):
        return
    canary.remember(unittest.TestCase)
    subtests.attach(unittest.TestCase, unittest.SkipTest)
    _wrap_suite(unittest.TestSuite)
    _wrap_loader(unittest.loader)


def _wrap_suite(suite_class: Any) -> None:
    run_suite = suite_class.run

    def run(suite: Any, result: Any, *arguments: Any, **keywords: Any) -> Any:
        if not channel.may_report():
            return run_suite(suite, result, *arguments, **keywords)
        mark = channel.begin("unittest")
        with channel.Guard():
            _narrow(suite)
        result.failfast = False
        spy = Spy(result)
        try:
            outcome = run_suite(suite, result, *arguments, **keywords)
        finally:
            spy.detach()
            channel.State.running = False
        with channel.Guard():
            leaks.report()
        if not getattr(result, "shouldStop", False):
            channel.end(mark)
        return outcome

    suite_class.run = run


def _wrap_loader(loader: Any) -> None:
    """The loader turns an import error into text, so take note of it while it is still an exception."""
    make_failed_test = loader._make_failed_test

    def noting(name: str, *arguments: Any) -> Any:
        _, error, traceback = sys.exc_info()
        if error is not None and channel.may_report():
            stack = failures.Stack(error, traceback)
            files = [frame.f_code.co_filename for place, frame, _ in stack.own if place == places.TEST]
            modules = [file for file in files if os.path.basename(file) == name.rpartition(".")[2] + ".py"]
            file = places.relative(modules[0]) if modules else _file_named(name)
            _load_failures[name] = (file, failures.describe(error, traceback, loading=True))
        return make_failed_test(name, *arguments)

    loader._make_failed_test = noting


def _file_named(module: str) -> str:
    ending = "/" + module.replace(".", "/")
    for path in sorted(places.listed("AUTOCODE_SIDES")):
        if ("/" + path).endswith(ending + ".py"):
            return path
        if ("/" + path).endswith(ending + "/__init__.py"):
            return os.path.dirname(path)
    return module


def _narrow(suite: Any) -> None:
    """Keeps the tests in the files that the replay asks for, and those that we cannot place."""
    if not places.setting("AUTOCODE_ONLY"):
        return
    for member in suite._tests:
        if hasattr(member, "_tests"):
            _narrow(member)
    wanted = places.listed("AUTOCODE_ONLY")
    suite._tests = [test for test in suite._tests if hasattr(test, "_tests") or _file_of(test) in wanted | {""}]


def _file_of(test: Any) -> str:
    doctest = getattr(test, "_dt_test", None)
    file = doctest.filename if doctest else getattr(sys.modules.get(type(test).__module__), "__file__", None)
    return places.relative(file) if file and places.of(file) != places.OTHER else ""


def _identity(test: Any) -> dict[str, str]:
    """Ids start from the file, because unittest's own change with the way that tests were discovered."""
    test = getattr(test, "test_case", test)
    file = _file_of(test)
    if file and not hasattr(test, "_dt_test") and hasattr(test, "_testMethodName"):
        return {"id": f"{file}::{type(test).__qualname__}::{test._testMethodName}", "file": file}
    return {"id": f"{file}::{test.id()}" if file else test.id(), "file": file}


def _fixture_identity(description: str) -> dict[str, str]:
    """For an error in "setUpClass (module.Class)" and its like."""
    name = description.partition("(")[2].rstrip(")")
    module = sys.modules.get(name) or sys.modules.get(name.rpartition(".")[0])
    file = places.relative(getattr(module, "__file__", None) or name)
    return {"id": f"{file}::{description.partition(' ')[0]} ({name.rpartition('.')[2]})", "file": file}


def _bear_unpicklable_failures(result: Any) -> None:
    """Django's parallel runner gives up at a failure that it cannot pickle, which would hide every other result."""

    def bearing(add: Any) -> Any:
        def add_anyway(test: Any, *details: Any) -> None:
            try:
                add(test, *details)
            except Exception:
                error = AssertionError(str(details[-1] and details[-1][1]))
                type(result).addFailure(result, test, (AssertionError, error, None))

        return add_anyway

    for name in ("addError", "addFailure", "addSubTest"):
        setattr(result, name, bearing(getattr(result, name)))


class Spy:
    """Sees each call to a result object before the object does."""

    CALLS = ("startTest", "stopTest", "addSuccess", "addError", "addFailure", "addSkip", "addSubTest")
    RARE_CALLS = ("addExpectedFailure", "addUnexpectedSuccess")

    def __init__(self, result: Any) -> None:
        self.result = result
        self.tracer: TestTracer | None = None
        self.fields: dict[str, object] = {}
        self.skipped = False
        self.namesakes: dict[str, dict[object, int]] = {}
        self.spied = [name for name in self.CALLS + self.RARE_CALLS if hasattr(result, name)]
        for name in self.spied:
            setattr(result, name, self._spying(getattr(self, name), getattr(result, name)))
        if hasattr(result, "check_picklable"):
            _bear_unpicklable_failures(result)

    def detach(self) -> None:
        for name in self.spied:
            vars(self.result).pop(name, None)

    @staticmethod
    def _spying(ours: Any, theirs: Any) -> Any:
        def both(*arguments: Any, **keywords: Any) -> Any:
            with channel.Guard():
                ours(*arguments, *keywords.values())
            return theirs(*arguments, **keywords)

        return both

    def startTest(self, test: Any) -> None:
        self.fields, self.skipped = {}, False
        if type(test).__name__ == "_FailedTest":
            return
        name = self._name(test)
        channel.emit("start", id=name, file=_file_of(test))
        self.tracer = TestTracer(getattr(test, getattr(test, "_testMethodName", ""), None), name).__enter__()
        self.tracer.start()

    def _name(self, test: Any) -> str:
        """Generated classes and scenarios may share a name."""
        name, key = _identity(test)["id"], (type(test), test.id())
        keys = self.namesakes.setdefault(name, {})
        return numbered(name, keys.setdefault(key, len(keys) + 1))

    def stopTest(self, test: Any) -> None:
        tracer, self.tracer = self.tracer, None
        if tracer is None:
            return
        tracer.__exit__()
        if tracer.subtests and not self.skipped:  # unittest announces no success after a skipped subtest
            self.addSuccess(test)
        if self.fields.get("outcome") == "passed":
            self.fields = tracer.passed()
        tracer.report(_file_of(test), {"outcome": "skipped", **self.fields})
        canary.check_case(test)
        canary.check_mock()

    def addSuccess(self, test: Any) -> None:
        self.fields.setdefault("outcome", "passed")

    def addError(self, test: Any, error: Any) -> None:
        if type(test).__name__ == "_FailedTest":
            name = test._testMethodName
            file, failure = _load_failures.get(name, (name, {"cause": "load", "message": str(error[1])}))
            channel.emit("test", id=file, file=file, outcome="broken", failure=failure)
        elif self.tracer is None:
            failure = failures.describe(error[1], error[2])
            channel.emit("test", outcome="broken", failure=failure, **_fixture_identity(str(test)))
        elif self.fields.get("outcome") != "failed":
            self.fields = {"outcome": "failed", "failure": self.tracer.failure(error[1], error[2])}

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error is not None:
            self.addError(test, error)

    def addSkip(self, test: Any, reason: str) -> None:
        self.skipped |= not hasattr(test, "test_case")
        if self.tracer is None:
            channel.emit("test", outcome="skipped", **_identity(test))

    def addExpectedFailure(self, test: Any, error: Any) -> None:
        self.addError(test, error)
        self.fields["outcome"] = "xfailed"

    def addUnexpectedSuccess(self, test: Any) -> None:
        failure = {"cause": "behaviour", "message": "it passed, but is marked as an expected failure"}
        self.fields = {"outcome": "failed", "failure": failure}
