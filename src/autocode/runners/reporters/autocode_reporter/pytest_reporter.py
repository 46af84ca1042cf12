"""Reports pytest runs. It joins every session directly, so no setting or variable can leave it out."""

from __future__ import annotations

import gc
import os
import sys
from collections import Counter
from types import ModuleType
from typing import Any

from . import canary, channel, failures, leaks, places
from .channel import Guard
from .pytest_status import NO_TESTS_COLLECTED, ExitStatus, Wrapper, hook
from .tracer import Identity, TestTracer, portable, subtest_label


def attach(module: ModuleType) -> None:
    get_config = module.get_config

    def with_reporter(*arguments: Any, **keywords: Any) -> Any:
        config = get_config(*arguments, **keywords)
        if channel.may_report():
            config.pluginmanager.register(Reporter(), "autocode-reporter")
            config.pluginmanager.register(ExitStatus(), "autocode-exit-status")
            if places.setting("AUTOCODE_ONLY") and _is_pytest_7_or_later():
                config.pluginmanager.register(Narrower(), "autocode-narrower")
        return config

    vars(module)["get_config"] = with_reporter


def _is_pytest_7_or_later() -> bool:
    return "_pytest.stash" in sys.modules


class Narrower:
    """Keeps a run to the files or the tests that it asks for. An older pytest lacks a hook's argument, and runs all."""

    @hook(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        early_config.known_args_namespace.no_cov = True  # a part of the suite would miss pytest-cov's threshold
        yield

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        if collection_path.is_dir() or collection_path.name == "__init__.py":
            return None
        return None if places.relative(str(collection_path)) in places.listed("AUTOCODE_ONLY") else True

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """A name that differs from run to run selects nothing, and then every test stays."""
        with Guard():
            wanted = places.only_tests()
            items[:] = [item for item in items if _identity(item).path in wanted] or items
        gc.collect()  # or the first test might be blamed for a warning about what an import left open


def _identity(node: Any) -> Identity:
    """Ids start from the checkout's root, whichever directory pytest takes for its own."""
    file = places.relative(str(getattr(node, "path", None) or node.fspath))
    within_file = portable(node.nodeid.partition("::")[2])
    if not within_file:
        return Identity(file, file)
    test_id = f"{file}::{within_file}"
    # Before pytest 7, a class holds a node "()" for its instance.
    classes = [outer.name for outer in node.listchain()[:-1] if "::" in outer.nodeid and outer.name != "()"]
    title, bracket, parameters = portable(node.name).partition("[")
    if title and bracket and parameters.endswith("]"):
        return Identity(test_id, file, (*classes, title), (parameters[:-1],))
    return Identity(test_id, file, (*classes, portable(node.name)))


def _load_failure(error: BaseException) -> dict[str, Any]:
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error.__context__ or error
    return failures.describe(error, error.__traceback__, loading=True)


class TestAttempt:
    """One test on its way through set-up, call and teardown."""

    def __init__(self, item: Any, function: Any, identity: Identity) -> None:
        self.item = item
        self.tracer = TestTracer(function, identity)
        self.reset()

    def reset(self) -> None:
        self.errors: dict[str, dict[str, Any]] = {}  # by phase, as the fields of an event
        self.fields: dict[str, Any] = {}
        self.subtests: list[tuple[str, dict[str, Any]]] = []
        self.called = False
        self.swallowed = False  # a phase raised an error, and a hook reported it as passed

    def see_error(self, call: Any) -> None:
        raised = getattr(call.excinfo, "_excinfo", None)
        if isinstance(raised, tuple):  # pytest-subtests wraps it once more for a skip
            self.errors[call.when] = self.tracer.failed(raised[1], raised[2])

    def see_report(self, report: Any) -> None:
        error = self.errors.pop(report.when, {})
        if hasattr(getattr(report, "context", None), "kwargs"):
            self._see_subtest(report, error)
            if not report.failed:
                return
        if self.fields.get("outcome") == "failed":
            return
        if report.failed:
            error = error or failures.stated("behaviour", str(report.longrepr)[-500:])
            self.fields = {"outcome": "failed", **error}
        elif report.skipped and report.when != "teardown":
            self.fields = {"outcome": "xfailed", **error} if hasattr(report, "wasxfail") else {}
        elif report.passed:
            self.swallowed |= bool(error)
            if report.when == "call":
                self.fields = {"outcome": "passed"}

    def _see_subtest(self, report: Any, error: dict[str, Any]) -> None:
        parts = [str(report.context.msg or ""), *(f"{name}={value}" for name, value in report.context.kwargs.items())]
        fields = {"outcome": report.outcome}
        if report.failed:
            fields.update(error or failures.stated("behaviour"))
        self.subtests.append((subtest_label(parts), fields))

    def report(self) -> None:
        self.tracer.subtests = self.tracer.subtests or self.subtests  # unittest's, or else those of the fixture
        if self.fields.get("outcome") == "passed":
            self.tracer.raised |= self.swallowed
            self.tracer.watched |= not self.called and not self.tracer.forked
            self.fields = self.tracer.passed()
            if self.fields.get("ran_product") is False and self._has_fixtures():
                self.fields["ran_product"] = None  # they run before the tracer starts
        self.tracer.report({"outcome": "skipped", **self.fields})

    def _has_fixtures(self) -> bool:
        return bool(getattr(getattr(self.item, "_fixtureinfo", None), "argnames", ()))


class Reporter:
    def __init__(self) -> None:
        self.run = ""
        self.functions: dict[int, Any] = {}
        self.identities: dict[int, Identity] = {}
        self.namesakes: Counter[str] = Counter()
        self.attempt: TestAttempt | None = None
        self.had_session = self.names_new_tests = False

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        self.run = channel.begin("pytest")
        outcome = yield
        if outcome.excinfo:
            with Guard():
                channel.emit("test", id="conftest.py", outcome="broken", **_load_failure(outcome.excinfo[1]))
            channel.end(self.run)

    @hook(trylast=True)
    def pytest_configure(self, config: Any) -> None:
        # One broken file, or one old failure, must not hide every other result.
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.pluginmanager.set_blocked("stepwiseplugin")
        if places.setting("AUTOCODE_OLD_TESTS"):  # nor may a file that only the candidate has
            present = [name for name in getattr(config, "args", ()) if os.path.exists(name.partition("::")[0])]
            if present and not config.getoption("pyargs", False):
                config.args[:] = present
        if not __debug__ and config.getoption("assertmode", "") == "plain":
            channel.emit("tamper", message="assert statements are switched off: Python runs with -O")

    def pytest_sessionstart(self) -> None:
        self.had_session = True

    @hook(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        outcome = yield
        if places.setting("AUTOCODE_OLD_TESTS") and getattr(collector, "_notfound", None):
            collector._notfound.clear()  # a test that only the candidate has must not hide the old ones named with it
            self.names_new_tests = True
        report = None if outcome.excinfo else outcome.get_result()
        if report is not None and not report.passed:
            with Guard():
                self._report_collector(collector, report)

    def _report_collector(self, collector: Any, report: Any) -> None:
        identity = _identity(collector)
        if os.path.realpath(places.ROOT + identity.file) + "/" == places.ROOT or not collector.nodeid:
            identity = Identity("the session")
        excinfo = getattr(getattr(report, "call", None), "excinfo", None)
        error = _load_failure(excinfo.value) if excinfo and report.failed else {}
        identity.emit("test", outcome="broken" if report.failed else "skipped", **error)

    @hook(tryfirst=True)
    def pytest_itemcollected(self, item: Any) -> None:
        with Guard():
            self.functions[id(item)] = vars(item).get("_obj") or _method_of(item)
            identity = _identity(item)
            self.namesakes[identity.id] += 1
            self.identities[id(item)] = identity.numbered(self.namesakes[identity.id])

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        with Guard():
            identity = self.identities.get(id(item)) or _identity(item)
            identity.emit("start")
            self.attempt = TestAttempt(item, self.functions.pop(id(item), None), identity)
            self.attempt.tracer.__enter__()
        outcome = yield
        attempt, self.attempt = self.attempt, None
        with Guard():
            if attempt:
                attempt.tracer.__exit__()
                if not outcome.excinfo:
                    attempt.report()

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Wrapper:
        if self.attempt:
            self.attempt.reset()  # a plugin may run a test again; the last attempt counts
        yield

    @hook(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        attempt = self.attempt or TestAttempt(item, None, Identity(""))
        case = getattr(item, "_testcase", None) or vars(item).get("_instance")
        attempt.called = True
        attempt.tracer.start()
        yield
        with Guard():
            attempt.tracer.stop()
            canary.check_pytest()
            canary.check_mock()
            if hasattr(case, "assertEqual"):
                canary.check_case(case)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        before = call.excinfo
        if self.attempt:
            self.attempt.see_error(call)
        yield
        if self.attempt and call.excinfo is not before:  # a unittest error is put in place only now
            self.attempt.see_error(call)

    @hook(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.attempt:  # none in the process that only directs pytest-xdist's workers
            with Guard():
                self.attempt.see_report(report)

    def pytest_keyboard_interrupt(self) -> None:
        self.run = ""  # `pytest.exit` comes here too, and may exit 0: the run gets no end mark

    @hook(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if (self.names_new_tests or places.setting("AUTOCODE_ONLY")) and session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0
        if session.shouldstop or session.shouldfail:
            self.run = ""

    @hook(trylast=True)
    def pytest_unconfigure(self) -> None:
        with Guard():
            leaks.report()
        channel.end(self.run, idle=not self.had_session)


def _method_of(item: Any) -> Any:
    holder = vars(item.parent).get("_obj") if item.parent else None
    name = getattr(item, "originalname", None)
    return getattr(holder, name, None) if holder is not None and name else None
