"""Runs a real test runner under our instrumentation, with no verifier around it."""

import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass

from autocode.model.runs import TestReport
from autocode.runners import reporting
from autocode.runners.ecosystem import ReporterPaths
from autocode.runners.events import EVENTS_FILE, read_events
from autocode.runners.sides import Sides
from tests.support.tools import REPOSITORY, installed, program

FIXTURES = REPOSITORY / "fixtures/runners"
COMMANDS = {
    "node-test": "npm test",
    "jest": "npm test",
    "vitest": "npm test",
    "mocha": "npm test",
    "go": "go test ./...",
    "cargo": "cargo test --offline",
}
NODE_RUNNERS = [name for name, command in COMMANDS.items() if command == "npm test"]


@dataclass
class Tree:
    files: dict

    @property
    def paths(self):
        return self.files.keys()

    def read(self, path):
        return self.files[path].encode() if path in self.files else None


@dataclass
class Seen:
    code: int
    out: str
    err: str
    report: TestReport

    def test(self, name):
        tests = [test for test in self.report.tests.values() if test.id.endswith(name)]
        assert len(tests) == 1, (list(self.report.tests), self.report.failures, self.out, self.err)
        return tests[0]

    def cause(self, name):
        failure = self.test(name).failure
        return failure and failure.cause

    @property
    def outcomes(self):
        return {name: test.outcome for name, test in self.report.tests.items()}


def fixture(name):
    folder = FIXTURES / name
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def current_go():
    """Variables that put a current Go in place of the system's."""
    return {"PATH": f"{installed('go/bin')}:{os.environ['PATH']}"}


def link_packages(root):
    """Links to the pinned packages, one by one, so that a runner's caches stay out of the shared folder."""
    program("npm")
    (root / "node_modules").mkdir(exist_ok=True)
    for package in installed("node/node_modules").iterdir():
        if not package.name.startswith(".vite") and not (root / "node_modules" / package.name).exists():
            (root / "node_modules" / package.name).symlink_to(package)


class Harness:
    def __init__(self, scratch, reads_log=False):
        self.reads_log = reads_log
        self.scratch = scratch.resolve()
        self.root = self.scratch / "my café"
        self.reporters = self.scratch / "the reporters é"
        self.root.mkdir()
        self.tree = Tree({})
        self.runs = 0

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.tree.files |= files
        if "package.json" in files:
            link_packages(self.root)
        for manifest, tool in (("go.mod", "go"), ("Cargo.toml", "cargo")):
            if manifest in files:
                program(tool)
        return self

    def paths(self):
        self.runs += 1
        channel = self.scratch / f"channel-{self.runs}"
        channel.mkdir()
        return ReporterPaths(self.reporters, channel, self.root)

    def only(self, *files):
        return {"AUTOCODE_ONLY": reporting.write_list(self.scratch / "only", files)}

    def run(self, command, env=None, stop_at=None):
        """With `stop_at`, the command is ended once a test of that name has been running for a moment."""
        paths = self.paths()
        events = paths.channel / EVENTS_FILE
        pipe = subprocess.PIPE
        how = {"cwd": self.root, "env": self.environment(paths, env or {}), "start_new_session": True, "text": True}
        with subprocess.Popen(
            ["bash", "-c", reporting.wrapped(command, paths)], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, **how
        ) as child:
            try:
                if stop_at:
                    _wait_for_start(events, stop_at)
                    os.killpg(child.pid, signal.SIGKILL)
                out, err = child.communicate(timeout=180)
            finally:
                if child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)
        return Seen(
            child.returncode,
            out,
            err,
            reporting.read_report(paths, out + err if self.reads_log else "", self.tree, child.returncode == 0),
        )

    def environment(self, paths, extra):
        env = {name: value for name, value in os.environ.items() if not name.startswith("AUTOCODE_")} | extra
        env["PATH"] = f"{self.root}/node_modules/.bin:{env['PATH']}"
        test_side = set(filter(Sides(self.tree, self.tree, ()).is_test_side, self.tree.paths))
        shutil.rmtree(self.reporters, ignore_errors=True)
        reporting.prepare_reporters(self.reporters, self.tree, test_side, self.tree.paths, env)
        return reporting.instrumented(paths, env)


def _wait_for_start(events, name):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        if any(event.kind == "start" and event.id.endswith(name) for event in read_events(events)):
            time.sleep(0.5)
            return
        time.sleep(0.1)
