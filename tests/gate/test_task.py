import shutil

import pytest

from autocode.gate import tasks
from autocode.model.conditions import Probe
from autocode.model.job import Pins
from tests.gate.hooking import CHECK, HUMAN, MENDED, STILL_WRONG, at_terminal, records, start, stop
from tests.support.project import criteria
from tests.support.tools import REPOSITORY


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    path = tasks.task_file(tmp_path)
    assert tasks.open_task(tmp_path) is None
    path.parent.mkdir(parents=True)
    return path


def test_a_task_stored_by_the_first_release_still_opens(state, tmp_path):
    shutil.copy(REPOSITORY / "fixtures/stored/task-v1.json", state)
    job = tasks.open_task(tmp_path).job
    assert job.plan.conditions[0].probe == Probe("shell", "./total 1 2", "3", 120.0)
    assert job.settings.suite_command == ("make test",)
    assert job.pins == Pins(
        "bab46f44c3c0cf8b",
        "4f2a9c1e4f2a9c1e4f2a9c1e4f2a9c1e4f2a9c1e",
        "eb2879a74f83a40afa36e8302a60320becfbeee072cc90a0e59660c5c485c6e0",
        "08482007b52187424bec200fd4f942d2e99f0b3cabb9fe84f5cad9eb164182be",
    )


@pytest.mark.parametrize("content", ["", "[]", '{"version": 1, "content": {}}', '{"version": 2}'])
def test_a_damaged_task_is_not_taken_for_none(state, tmp_path, content):
    state.write_text(content)
    with pytest.raises(tasks.DamagedTask):
        tasks.open_task(tmp_path)


@pytest.mark.parametrize("flag", ["--branch", "--patch", "--out"])
def test_a_task_follows_the_working_tree(buggy, flag):
    buggy.autocode("task", "start", *buggy.flags(None, flag, "main")).expect_refusal(flag)


def test_a_task_needs_a_reviewer_or_the_choice_of_none(buggy):
    (buggy.scratch / "bin").mkdir()
    (buggy.scratch / "bin/git").symlink_to(shutil.which("git"))
    flags = buggy.flags()[:4]
    buggy.autocode("task", "start", *flags, env={"PATH": str(buggy.scratch / "bin")}).expect_refusal("--engine none")


def test_dropping_and_replacing_are_told_once_to_the_user(unfinished):
    unfinished.autocode("task", "drop").expect_refusal("--force")
    unfinished.autocode("task", "start", *unfinished.flags()).expect_refusal("--force")
    start(unfinished, flags=["--force"])
    assert unfinished.autocode("task", "drop", "--force").code == 0
    assert stop(unfinished, hook_event_name="SubagentStop") == {}
    told = stop(unfinished)["systemMessage"]
    assert "replaced" in told and "dropped" in told and stop(unfinished) == {}


def test_a_finished_task_is_dropped_freely(unfinished):
    unfinished.write(MENDED).autocode("verify", "--json").expect("PASS")
    assert "Verified" in unfinished.autocode("task", "status").out
    assert unfinished.autocode("task", "drop").code == 0 and stop(unfinished) == {}


def test_giving_up_runs_nothing_and_lasts_until_new_work(unfinished):
    assert "has not fired" in unfinished.autocode("task", "status").out
    assert unfinished.autocode("task", "give-up", "--reason", "Which currency?").code == 0
    assert "Which currency?" in stop(unfinished)["systemMessage"] and not records(unfinished)
    assert "gave up" in unfinished.autocode("task", "status").out
    assert "not done" in stop(unfinished)["systemMessage"]
    assert "reason" in stop(unfinished.write({"new.txt": "x"}))


def test_a_person_approves_item_by_item_and_the_gate_opens(buggy):
    assert "autocode approve" in stop(start(buggy, HUMAN, HUMAN).write(MENDED))["systemMessage"]
    (record,) = records(buggy)
    buggy.autocode("approve", record, stdin="yes\nyes\n").expect_refusal("terminal")
    assert at_terminal(buggy, "approve", record, typing="maybe\nyes\nno\n")[0] == 2
    code, screen = at_terminal(buggy, "approve", record, typing="yes\n")
    assert code == 0 and "C2" in screen and "C1" not in screen
    assert "is verified" in stop(buggy)["systemMessage"]


def test_a_failed_stale_or_edited_record_is_not_approved(buggy):
    record = buggy.write(STILL_WRONG).verify(criteria(CHECK, HUMAN)).expect("FAIL").record
    assert "no approval can lift" in at_terminal(buggy, "approve", record, typing="yes\n")[1]
    assert "stale" in at_terminal(buggy.write(MENDED), "approve", record, typing="yes\n")[1]
    (record / "evidence.md").write_text("All is well.")
    assert "cannot be approved" in at_terminal(buggy, "approve", record, typing="yes\n")[1]
