"""Reports unittest runs, whichever runner and result class drive them."""

from __future__ import annotations

import enum
import os
import sys
from types import ModuleType, TracebackType
from typing import Any, Callable

from . import canary, channel, failures, leaks, places
from .tracer import Identity, TestTracer, current, subtest_label

_PLAIN_TYPES = (str, bytes, int, float, complex, bool, type(None), type)
_VALUE_MODULES = ("datetime", "decimal", "fractions", "pathlib", "ipaddress")

_load_failures: dict[str, tuple[str, dict[str, Any]]] = {}  # by module: its file, and the fields of its event


def attach(unittest: ModuleType) -> None:
    if not hasattr(unittest, "TestCase"):
        return
    canary.remember(unittest.TestCase)
    _wrap_subtests(unittest.TestCase, unittest.SkipTest)
    _wrap_suite(unittest.TestSuite)
    _wrap_loader(unittest.loader)
    _wrap_runner(unittest.TextTestRunner)


def _wrap_suite(suite_class: Any) -> None:
    run_suite = suite_class.run

    def run(suite: Any, result: Any, *arguments: Any, **keywords: Any) -> Any:
        if not channel.may_report():
            return run_suite(suite, result, *arguments, **keywords)
        run_id = channel.begin("unittest")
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
            channel.end(run_id)
        return outcome

    suite_class.run = run


def _wrap_runner(runner_class: Any) -> None:
    """unittest, Django and hand-written scripts all take their exit status from the result, once it is printed."""
    run_tests = runner_class.run

    def run(runner: Any, *arguments: Any, **keywords: Any) -> Any:
        if not channel.may_report():
            return run_tests(runner, *arguments, **keywords)
        runner.failfast = False  # for the process that only directs Django's parallel workers
        result = run_tests(runner, *arguments, **keywords)
        excused = places.setting("AUTOCODE_KEEP_GOING") and not result.shouldStop and not result.wasSuccessful()
        if excused:
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        if excused or places.setting("AUTOCODE_ONLY"):
            result.testsRun = result.testsRun or 1  # since Python 3.12, a run of no tests fails
        return result

    runner_class.run = run


def _wrap_loader(loader: Any) -> None:
    """The loader turns an import error into text, so take note of it while it is still an exception."""
    make_failed_test = loader._make_failed_test

    def noting(name: str, *arguments: Any) -> Any:
        _, error, traceback = sys.exc_info()
        if error is not None and channel.may_report():
            stack = failures.Stack(error, traceback)
            files = [frame.file for frame in stack.own if frame.side == places.TEST]
            modules = [file for file in files if os.path.basename(file) == name.rpartition(".")[2] + ".py"]
            file = places.relative(modules[0]) if modules else _file_named(name)
            _load_failures[name] = (file, failures.describe(error, traceback, loading=True))
        return make_failed_test(name, *arguments)

    loader._make_failed_test = noting


def _wrap_subtests(case: Any, skip: type[BaseException]) -> None:
    """Records each subtest as a test of its own, beneath the runner, so that pytest gives the same ids as unittest."""
    original = case.subTest

    def subTest(self: Any, /, *message: Any, **params: Any) -> Any:
        block = original(self, *message, **params)
        tracer = current()
        if tracer is None:
            return block
        parts: list[str] = []
        with channel.Guard():
            parts += [part if type(part) is str else _shown(part) for part in (*message, params.get("msg", ""))]
            parts += [f"{name}={_shown(value)}" for name, value in params.items() if name != "msg"]
        return _Subtest(block, tracer, subtest_label(parts), skip)

    case.subTest = subTest


def _shown(value: Any, depth: int = 0) -> str:
    """Like `repr`, but it runs none of the project's code: a value that is not plain data shows as its type."""
    kind = type(value)
    if kind is int and value.bit_length() > 1000:  # Python refuses to write a huge number in decimal
        return hex(value)
    if kind in _PLAIN_TYPES or kind.__module__ in _VALUE_MODULES:
        return repr(value)
    if issubclass(kind, enum.Enum):
        return str(value._name_)
    if kind in (list, tuple, dict) and depth < 3:
        items = list(value.items() if kind is dict else value)[:10]
        return "(" + ", ".join(_shown(item, depth + 1) for item in items) + ")"
    return f"<{kind.__name__}>"


class _Subtest:
    """A class, since a generator would add its frame to the traceback that the user sees."""

    def __init__(self, block: Any, tracer: TestTracer, label: str, skip: type[BaseException]) -> None:
        self.block, self.tracer, self.label, self.skip = block, tracer, label, skip

    def __enter__(self) -> Any:
        self.tracer.open_subtests.append(self.label)
        return self.block.__enter__()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> Any:
        with channel.Guard():
            label = ", ".join(filter(None, self.tracer.open_subtests))
            del self.tracer.open_subtests[-1:]
            if error is None:
                fields = {"outcome": "passed"}
            elif isinstance(error, self.skip) or type(error).__name__ in ("Skipped", "XFailed"):
                fields = {"outcome": "skipped"}
                self.tracer.product_skipped |= failures.Stack(error, traceback).in_product
            else:
                fields = {"outcome": "failed", **self.tracer.failed(error, traceback)}
            self.tracer.subtests.append((label, fields))
        return self.block.__exit__(kind, error, traceback)


def _file_named(module: str) -> str:
    ending = "/" + module.replace(".", "/")
    for path in sorted(places.listed("AUTOCODE_SIDES")):
        if ("/" + path).endswith(ending + ".py"):
            return path
        if ("/" + path).endswith(ending + "/__init__.py"):
            return os.path.dirname(path)
    return module


def _narrow(suite: Any) -> None:
    """Keeps the tests in the files that the run asks for, and those that we cannot place. Then picks its tests."""
    if not places.setting("AUTOCODE_ONLY"):
        return
    files, wanted = places.listed("AUTOCODE_ONLY") | {""}, places.only_tests()
    kept = _keep(suite, lambda test: _file_of(test) in files)
    if any(_identity(test).path in wanted for test in kept):
        _keep(suite, lambda test: _identity(test).path in wanted)


def _keep(suite: Any, is_wanted: Callable[[Any], bool]) -> list[Any]:
    """Gives the tests that are left, at any depth."""
    suite._tests = [test for test in suite._tests if hasattr(test, "_tests") or is_wanted(test)]
    nested = (_keep(member, is_wanted) if hasattr(member, "_tests") else [member] for member in suite._tests)
    return [test for tests in nested for test in tests]


def _file_of(test: Any) -> str:
    doctest = getattr(test, "_dt_test", None)
    file = doctest.filename if doctest else getattr(sys.modules.get(type(test).__module__), "__file__", None)
    return places.relative(file) if file and places.of(file) != places.OTHER else ""


def _identity(test: Any) -> Identity:
    """Ids start from the file, because unittest's own change with the way that tests were discovered."""
    test = getattr(test, "test_case", test)
    file = _file_of(test)
    if file and hasattr(test, "_testMethodName") and not hasattr(test, "_dt_test"):
        case, method = type(test).__qualname__, test._testMethodName
        classes = [name for name in case.split(".") if name != "<locals>"]
        return Identity(f"{file}::{case}::{method}", file, (*classes, method))
    # A doctest, or a test from a library, has only the one name that unittest gives it.
    return Identity(f"{file}::{test.id()}" if file else test.id(), file, (test.id(),))


def _fixture_identity(description: str) -> Identity:
    """For an error that unittest describes as "setUpClass (module.Class)" or "setUpModule (module)"."""
    method, _, rest = description.partition(" ")
    owner = rest.strip("()")
    outer, _, name = owner.rpartition(".")
    module = sys.modules.get(owner) or sys.modules.get(outer)
    file = places.relative(getattr(module, "__file__", None) or owner)
    path = (method,) if owner in sys.modules else (name, method)
    return Identity(f"{file}::{method} ({name})", file, path)


def _survive_unpicklable_failures(result: Any) -> None:
    """Django's parallel runner gives up at a failure that it cannot pickle, which would hide every other result."""

    def with_fallback(add: Any) -> Any:
        def add_anyway(test: Any, *details: Any) -> None:
            try:
                add(test, *details)
            except Exception:
                error = AssertionError(str(details[-1] and details[-1][1]))
                type(result).addFailure(result, test, (AssertionError, error, None))

        return add_anyway

    for name in ("addError", "addFailure", "addSubTest"):
        setattr(result, name, with_fallback(getattr(result, name)))


class Spy:
    """Sees each call to a result object before the object does."""

    CALLS = ("startTest", "stopTest", "addSuccess", "addError", "addFailure", "addSkip", "addSubTest")
    RARE_CALLS = ("addExpectedFailure", "addUnexpectedSuccess")

    def __init__(self, result: Any) -> None:
        self.result = result
        self.tracer: TestTracer | None = None
        self.fields: dict[str, Any] = {}
        self.skipped = False
        self.namesakes: dict[str, dict[object, int]] = {}
        self.spied = [name for name in self.CALLS + self.RARE_CALLS if hasattr(result, name)]
        for name in self.spied:
            setattr(result, name, self._spying(getattr(self, name), getattr(result, name)))
        if hasattr(result, "check_picklable"):
            _survive_unpicklable_failures(result)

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
        identity = self._numbered_identity(test)
        identity.emit("start")
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        self.tracer = TestTracer(method, identity).__enter__()
        self.tracer.start()

    def _numbered_identity(self, test: Any) -> Identity:
        """Generated classes and scenarios may share a name."""
        identity = _identity(test)
        numbers = self.namesakes.setdefault(identity.id, {})
        number = numbers.setdefault((type(test), test.id()), len(numbers) + 1)
        return identity.numbered(number)

    def stopTest(self, test: Any) -> None:
        tracer, self.tracer = self.tracer, None
        if tracer is None:
            return
        tracer.__exit__()
        if tracer.subtests and not self.skipped:  # unittest announces no success after a skipped subtest
            self.addSuccess(test)
        if self.fields.get("outcome") == "passed":
            self.fields = tracer.passed()
        tracer.report({"outcome": "skipped", **self.fields})
        canary.check_case(test)
        canary.check_mock()

    def addSuccess(self, test: Any) -> None:
        self.fields.setdefault("outcome", "passed")

    def addError(self, test: Any, error: Any) -> None:
        if type(test).__name__ == "_FailedTest":
            name = test._testMethodName
            file, fields = _load_failures.get(name) or (name, failures.stated("load", str(error[1])))
            Identity(file, file).emit("test", outcome="broken", **fields)
        elif self.tracer is None:
            _fixture_identity(str(test)).emit("test", outcome="broken", **failures.describe(error[1], error[2]))
        elif self.fields.get("outcome") != "failed":
            self.fields = {"outcome": "failed", **self.tracer.failed(error[1], error[2])}

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error is not None:
            self.addError(test, error)

    def addSkip(self, test: Any, reason: str) -> None:
        self.skipped |= not hasattr(test, "test_case")
        if self.tracer is None:
            _identity(test).emit("test", outcome="skipped")

    def addExpectedFailure(self, test: Any, error: Any) -> None:
        self.addError(test, error)
        self.fields["outcome"] = "xfailed"

    def addUnexpectedSuccess(self, test: Any) -> None:
        failure = failures.stated("behaviour", "it passed, but is marked as an expected failure")
        self.fields = {"outcome": "failed", **failure}
