from dataclasses import replace
from pathlib import Path

import pytest

from autocode.cli.terminal import Board
from autocode.execution.progress import RunTracker
from autocode.model.conditions import Condition, Plan
from autocode.model.job import Job
from autocode.model.runs import RunSpec
from autocode.model.settings import Settings
from autocode.model.verification import Progress
from autocode.runners.events import EVENTS_FILE

JOB = Job(Path("/shop"), "base", Plan("Goal", (Condition("C1", "It works", "pytest"),)), Settings())
SPEC = RunSpec(command="pytest", tree="tree", side="replay")


def test_a_long_run_says_which_step_how_many_tests_and_how_long(tmp_path):
    now, printed = [0], []
    board = Board(JOB, lambda: now[0])
    tracker = RunTracker(lambda step: printed.append(board.update(step)))
    with tracker.running(SPEC, tmp_path), open(tmp_path / EVENTS_FILE, "wb", buffering=0) as events:
        assert printed == ["The suite on the candidate with the old tests: pytest"]
        events.write(b'{"kind":"test","id":"a"}\n{"kind":"test","id":"a"}\n[]\nnot JSON\n{"kind":"test",')
        assert not list(board.reminders())
        now[0] = 65
        expected = "The suite on the candidate with the old tests, 1 test done, 1:05: pytest"
        assert list(board.reminders()) == [expected] and not list(board.reminders())
        events.write(b'"id":"b"}\n')
        assert "2 tests done" in board.lines()[0]
    with tracker.running(SPEC, tmp_path):
        assert printed[1:] == [None, None]
    assert board.lines() == []


@pytest.mark.parametrize(
    ("fields", "step"),
    [
        ({"side": "flip", "only": frozenset("a")}, "Changed tests on the base with the new tests"),
        ({"side": "candidate", "attempt": 1}, "Repeating tests on the candidate, to rule out chance"),
        ({"side": "base", "static": True}, "Static checks on the base"),
        ({"side": "mutant"}, "Breaking the changed code, to see whether tests notice"),
    ],
)
def test_each_step_has_its_name(tmp_path, fields, step):
    board = Board(JOB, lambda: 0)
    with RunTracker(board.update).running(replace(SPEC, **fields), tmp_path):
        assert board.lines() == [f"{step}, 0:00: pytest"]


def test_a_condition_waits_until_it_has_a_result():
    board = Board(JOB, lambda: 0)
    board.update(Progress("::error::C1", "with its reviewer"))
    assert board.lines() == ["\\::error::C1: with its reviewer, 0:00"]
    board.update(Progress("::error::C1", "", "PASS"))
    assert (board.lines(), board.heading()) == ([], "Verifying, 0:00: 1 of 1 condition checked")
