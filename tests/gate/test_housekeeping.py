import json
import os
import shutil

from autocode.gate import housekeeping, storage
from autocode.gate.ledger import edited_ledger, read_ledger
from tests.gate.hooking import FIXED, HUMAN, records, start, stop
from tests.support.project import criteria


def turn(project, text):
    """Gives its record."""
    before = records(project)
    stop(project, "--always", hook_event_name="UserPromptSubmit", prompt=text)
    stop(project.write({"README.md": text}), "--always")
    (made,) = set(records(project)) - set(before)
    return made.parent


def aged(*folders):
    for folder in folders:
        os.utime(folder / "verification.json", (0, 0))
    return folders


def copies(record, year):
    names = (f"{year}0101T000000.{number:03}-000000" for number in range(housekeeping.KEPT + 5))
    return [shutil.copytree(record, record.with_name(name), copy_function=shutil.copy) for name in names]


def test_only_the_gates_own_old_records_go(buggy):
    own = buggy.write(FIXED).verify(criteria(HUMAN, intended_outcome="My own")).record
    stop(start(buggy, HUMAN))
    (waiting,) = {path.parent for path in records(buggy)} - {own}
    buggy.autocode("task", "drop", "--force")
    shutil.rmtree(buggy.root / ".autocode/state")
    spent = turn(buggy, "First")
    renamed = shutil.copytree(spent, spent.with_name("release-1.0"))
    stop(buggy, "--always", hook_event_name="UserPromptSubmit", prompt="Second", session_id="two")
    stop(buggy.write({"NEWS.md": "News"}), "--always", session_id="two")
    (current,) = {path.parent for path in records(buggy)} - {own, waiting, spent, renamed}
    aged(own, waiting, spent, renamed, current), copies(spent, 2020)
    newest = turn(buggy, "Third")
    assert all(folder.exists() for folder in (own, waiting, renamed, current, newest)) and not spent.exists()
    assert len(records(buggy)) == housekeeping.KEPT + 4
    assert buggy.autocode("verify", "--json", "--record", newest).json["availability"] == "current"


def test_a_turns_record_of_an_earlier_release_is_told_by_its_base(buggy):
    own = buggy.write(FIXED).autocode("verify", "--json", "--auto", "--base", "base", "--engine", "none").record
    old = turn(buggy, "First")
    for mark in (old / ".gate", *buggy.scratch.glob("home/.local/state/autocode/tasks/*/records-marked")):
        mark.unlink()
    aged(own, old), copies(old, 2020)
    turn(buggy, "Second")
    assert own.exists() and not old.exists() and len(records(buggy)) == housekeeping.KEPT + 1


def test_clean_removes_the_state_of_deleted_worktrees_alone(talk):
    project = start(talk.project)
    places = [project.scratch / name for name in ("gone", "earlier")]
    for place in places:
        project.sh(f"git worktree add -q --detach {place}")
        assert project.autocode("task", "start", *project.flags(), cwd=place).code == 0
        project.sh(f"git worktree remove {place}")
    (storage.folder(places[1]) / "root").unlink()
    assert housekeeping.prune_worktrees(unused_for=86_400) == 0
    assert "2 deleted worktrees" in project.autocode("clean").out
    assert storage.folders() == [storage.folder(project.root)] and storage.has_task(project.root)


def test_notices_do_not_pile_up(talk):
    with edited_ledger(talk.project.root) as ledger:
        ledger.notices += map(json.dumps, range(1000))
    assert read_ledger(talk.project.root).notices == [*map(str, range(980, 1000))]
