"""Tells the part of pytest's exit status that failed tests explain from the part that has another cause."""

from __future__ import annotations

import re
from typing import Any, Generator

from pluggy import HookimplMarker

from . import channel, failures, places

hook = HookimplMarker("pytest")
Wrapper = Generator[None, Any, None]
OK, TESTS_FAILED, INTERRUPTED, INTERNAL_ERROR, USAGE_ERROR, NO_TESTS_COLLECTED = range(6)


class ExitStatus:
    """Plugins such as pytest-cov fail a session by adding to its count of failed tests."""

    def __init__(self) -> None:
        self.session: Any = None
        self.explained = 0  # the part of the session's count that failed tests and files account for
        self.excused = False

    @hook(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        self.session = session

    @hook(hookwrapper=True)
    def pytest_runtest_logreport(self, report: Any) -> Wrapper:
        before = self.session.testsfailed
        yield
        # This is how pytest-xdist reports a worker that died, or that collected other tests than the rest.
        if getattr(report, "when", "") != "???" and not re.fullmatch(r"gw\d+", report.nodeid):
            self.explained += self.session.testsfailed - before

    pytest_collectreport = pytest_runtest_logreport

    @hook(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        yield
        if places.setting("AUTOCODE_KEEP_GOING") and self.explained:
            session.testsfailed -= self.explained
            self.explained, self.excused = 0, True

    @hook(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if self.excused and session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = OK

    @hook(tryfirst=True)
    def pytest_internalerror(self, excinfo: Any) -> None:
        with channel.Guard():
            channel.emit("crash", **failures.describe(excinfo.value, excinfo.tb, loading=True))

    def pytest_unconfigure(self, config: Any) -> None:
        if self.session is not None and not hasattr(config, "workerinput") and self._is_unexplained(config):
            message = f"pytest ended with exit code {int(self.session.exitstatus)} for a reason besides failed tests"
            channel.emit("crash", **failures.stated("load", message))

    def _is_unexplained(self, config: Any) -> bool:
        """A missed threshold and a usage error are read from the log."""
        status, added = self.session.exitstatus, self.session.testsfailed - self.explained
        if status == TESTS_FAILED:
            has_threshold = bool(getattr(config.known_args_namespace, "cov_fail_under", None))
            return not self.session.testsfailed or added > has_threshold
        return status not in (OK, INTERRUPTED, INTERNAL_ERROR, USAGE_ERROR, NO_TESTS_COLLECTED)
