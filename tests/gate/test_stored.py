"""The gate's stored state opens whole. The files in fixtures/stored/gate-v1 were written by the second release."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from autocode import findings
from autocode.gate import approvals, guards, storage, turns
from autocode.gate.approvals import Reply
from autocode.gate.decision import Best, Counts
from autocode.gate.event import Event
from autocode.gate.ledger import read_ledger, write_ledger
from autocode.git.store import TreeEntry
from autocode.model.conditions import Probe
from autocode.model.job import Pins
from autocode.record import upgrade, verdict_file
from tests.support.tools import REPOSITORY

GOLDEN = REPOSITORY / "fixtures/stored/gate-v1"
ROOT = Path("/tmp/golden/shop")  # approvals are sealed for their worktree's path, which need not exist


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("AUTOCODE_KEY", "0" * 32)
    assert guards.open_task(ROOT) is None
    return shutil.copytree(GOLDEN, storage.folder(ROOT))


def test_a_task_stored_by_the_first_release_still_opens(state):
    shutil.copy(REPOSITORY / "fixtures/stored/task-v1.json", state / "task.json")
    job = guards.open_task(ROOT).job
    assert job.plan.conditions[0].probe == Probe("shell", "./total 1 2", "3", 120.0)
    assert job.settings.suite_command == ("make test",)
    assert job.pins == Pins(
        "bab46f44c3c0cf8b",
        "4f2a9c1e4f2a9c1e4f2a9c1e4f2a9c1e4f2a9c1e",
        "eb2879a74f83a40afa36e8302a60320becfbeee072cc90a0e59660c5c485c6e0",
        "08482007b52187424bec200fd4f942d2e99f0b3cabb9fe84f5cad9eb164182be",
    )


def test_a_task_of_the_second_release_matches_its_verdict_and_survives_saving(state):
    task = guards.open_task(ROOT)
    assert (task.kind, task.job.pins) == ("task", verdict_file.read(state / "verdict.json").pins)
    guards.save(state / "task.json", task)
    assert guards.open_task(ROOT) == task


@pytest.mark.parametrize("content", ["", "[]", '{"version": 1, "content": {}}', '{"version": 2}'])
def test_a_damaged_task_is_not_taken_for_none(state, content):
    (state / "task.json").write_text(content)
    with pytest.raises(guards.DamagedTask):
        guards.open_task(ROOT)


def test_a_turn_of_the_second_release_opens_with_its_guard(state):
    folder = storage.turn_folder(ROOT, "one")
    folder.mkdir(parents=True)
    shutil.copy(GOLDEN / "turn.json", folder)
    shutil.copy(GOLDEN / "turn-task.json", folder / "task.json")
    (state / "task.json").unlink()
    turn, guard = turns.read(ROOT, "one"), guards.current(ROOT)
    notes = TreeEntry("100644", "351be5bf6e17c59ea560546d69654115ecb2fd8d")
    assert (turn.prompts, turn.baseline.edits) == (("Make doubling work",), {"old.txt": None, "notes.txt": notes})
    assert (guard.kind, guard.id, guard.base_tree) == ("turn", turn.id, turn.baseline.fingerprint)
    assert guard.job.verdict_file.name == "verdict-7baaa606019b2fe6.json"


def test_a_ledger_of_the_first_release_is_read(state):
    stored = {"counts": {"key": [2, 1, [0, 1, 1], None]}, "notices": [], "fired_at": "then", "outcome": "resting"}
    storage.save(state / "ledger.json", stored)
    ledger = read_ledger(ROOT)
    assert (ledger.recall("key", "")[0], ledger.outcome) == (Counts(2, 1, Best(0, 1, 1)), "suspended")


def test_a_ledger_of_the_second_release_loses_nothing_when_it_is_written_back(state):
    ledger = read_ledger(ROOT)
    counts, last = ledger.recall(Event(session="one").session_key, "")
    assert (counts.blocks, last.blocked) == (1, True)
    write_ledger(ROOT, ledger)
    assert read_ledger(ROOT) == ledger


def test_a_yes_and_a_no_to_the_sentences_of_the_second_release_hold_for_reworded_findings(state):
    job, stored = guards.open_task(ROOT).job, verdict_file.read(state / "verdict.json")
    first, second = (
        findings.HUMAN_REVIEW(condition=condition.id, criterion="New", subject=f"{condition.id}: {condition.criterion}")
        for condition in job.plan.conditions
    )
    verdict = replace(stored, findings=(("C1", first), ("C2", second)))

    def answers():
        return approvals.approved(job), [rejection.reason for rejection in approvals.rejections(ROOT, verdict, [])]

    yes_to_the_first, yes_to_the_second = (f"{verdict.source.digest} {finding.key}" for finding in (first, second))
    assert answers() == ((yes_to_the_first,), ["Say it in euros"])
    approvals.store(ROOT, {approvals.waiting(verdict)[1]: Reply(is_yes=True)})
    assert answers() == ((yes_to_the_first, yes_to_the_second), []), "an old no can be taken back, and the yes stays"
    assert json.loads((state / "approvals.json").read_text())["version"] == 2


def test_of_two_old_sentences_with_one_key_the_no_counts():
    no, yes = (f"{'0' * 64} a.py:3 treats the tested input {value} as a special case." for value in (1, 2))
    rows = [["1", [False, "", "earlier", "scope", no]], ["2", [True, "", "later", "scope", yes]]]
    overruled, counted = upgrade.approvals({"version": 1, "answers": rows})["answers"]
    assert (overruled[0], counted[0]) == (True, False)
    assert overruled[-1] == counted[-1]
