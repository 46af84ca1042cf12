"""Every turn is guarded. Most of these run the hook in this process, on real Git, with a scripted verification."""

import json
import os
import random

import pytest

from autocode.gate import storage
from autocode.gate.event import MOST_BLOCKS, Answer
from autocode.gate.hosts import named
from tests.gate.conversation import Conversation
from tests.gate.hooking import at_terminal, start, stop
from tests.support import project as shop
from tests.support.tools import installed


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_question_costs_nothing_and_writes_nothing_to_the_repository(talk):
    before = contents(talk.project.write({"a.txt": "BAD\n", "new.txt": "mine\n"}).root)
    talk.prompt()
    assert talk.fire() == Answer(), "the user's own edits are not held against the agent"
    assert not talk.jobs, "nothing is verified"
    assert contents(talk.project.root) == before, "nothing is written"


USERS_OWN_WORK = {
    "edits": "echo BAD > a.txt; rm b.txt; ln -s a.txt link; mkdir b.txt; echo x > b.txt/x; chmod +x a.txt",
    "staged": "echo BAD > a.txt; git add a.txt",
    "crlf": "git config core.autocrlf true; printf 'BAD\\r\\n' > a.txt",
    "marked": "git update-index --assume-unchanged a.txt; echo BAD > a.txt; sleep 1.1",
    "no commit": "rm -rf .git; git init -q; echo BAD > a.txt",
    "submodule": "git clone -q . sub; git add sub 2>/dev/null; git commit -qm sub; echo BAD > sub/a.txt",
}


@pytest.mark.parametrize("work", USERS_OWN_WORK)
def test_only_the_agents_edit_is_verified_even_after_gc(talk, work):
    talk.project.sh(USERS_OWN_WORK[work])
    talk.prompt()
    talk.project.write({"c.txt": "good\n"}).sh("git reset -q; git gc -q --prune=now")
    assert "by its checks alone. Shown.\n" in talk.fire().message and talk.diffs == [["+good"]]


def test_staging_a_filtered_file_is_no_change(talk):
    talk.project.sh(USERS_OWN_WORK["crlf"])
    talk.prompt()
    talk.project.sh("git add a.txt")
    assert talk.fire() == Answer() and not talk.jobs


def test_a_reason_that_comes_back_as_a_prompt_starts_no_turn(talk):
    talk.prompt()
    talk.project.write({"a.txt": "BAD\n"})
    for again in (False, True):
        talk.prompt(f"Stop hook feedback:\n{talk.fire(again=again).reason}")
    assert "not done" in talk.fire(again=True).message
    assert {job.plan.goal for job in talk.jobs} == {"Do it"}


def test_an_interrupted_turn_keeps_its_base_and_its_goal(talk):
    talk.prompt()
    talk.project.write({"a.txt": "BAD\n"}).sh("git commit -qam work")
    assert talk.fire(kind="paused") == Answer()
    talk.prompt("Go on")
    assert talk.fire().reason and talk.jobs[0].plan.goal == "Do it\n\nGo on"


def test_one_stop_counts_once_though_two_entries_fire(talk):
    talk.prompt()
    talk.project.write({"a.txt": "BAD\n"})
    answers = [
        talk.fire(again=number > 0, entry=entry) for number, order in enumerate(["ab", "ba", "ab"]) for entry in order
    ]
    assert all(answer.reason for answer in answers[:4]), "both entries block the first two stops"
    assert "not done" in answers[4].message, "the third stop escalates"
    assert answers[5] == Answer(), "the user is told once"


def test_with_no_messages_and_no_loop_flag_the_last_block_has_the_agent_tell_the_user(talk):
    talk.prompt()
    talk.project.write({"a.txt": "BAD\n"})
    first, last, after = (talk.fire(again=True, is_again_sure=False, shows_messages=False) for _ in range(3))
    assert "no message" not in first.reason, "an early block does not ask the agent to tell the user"
    assert "no message" in last.reason, "the last block does"
    assert not after.reason, "then the agent is let go"


def test_an_agent_that_wakes_with_no_prompt_is_still_guarded(talk):
    talk.prompt()
    assert talk.fire() == Answer()
    talk.project.write({"a.txt": "BAD\n"})
    assert talk.fire().reason


def test_every_root_of_a_workspace_is_guarded(talk):
    talk.project.sh("git clone -q . ../second && mkdir ../notes sub")
    roots = [str(talk.project.scratch / name) for name in ("notes", "project", "project/sub", "second")]
    payload = {"conversation_id": "c", "hook_event_name": "stop", "workspace_roots": roots}
    talk.event = named("cursor").parse_event(payload)._replace(always=True)
    talk.prompt()
    talk.project.write({"a.txt": "good\n", "../second/a.txt": "BAD\n"})
    assert talk.fire().reason.endswith(f"That is about {roots[-1]}.")
    assert talk.diffs == [["-one", "+good"], ["-one", "+BAD"]]


@pytest.mark.parametrize(
    "refs", ["true", "git refs migrate --ref-format=reftable", "git config core.logAllRefUpdates 0"]
)
def test_a_turn_follows_the_agent_into_a_new_worktree(talk, refs, monkeypatch):
    if "reftable" in refs:
        talk.project.env["PATH"] = f"{installed('git/bin')}:{os.defpath}"
        monkeypatch.setenv("PATH", talk.project.env["PATH"])
    talk.project.sh(refs)
    talk.project.write({"a.txt": "mine\n"})
    talk.prompt()
    talk.project.sh(
        "sleep 0.05; git worktree add -q .claude/worktrees/x; cd $_; echo BAD > b.txt; git commit -qam work"
    )
    assert talk.fire(cwd=f"{talk.project.root}/.claude/worktrees/x").reason and talk.diffs == [["-two", "+BAD"]]


def test_a_turn_with_no_base_is_not_passed_over_in_silence(talk):
    assert talk.fire() == Answer()
    talk.project.write({"a.txt": "BAD\n"})
    assert "saw no prompt" in talk.fire().message, "a change with no prompt gives a warning"
    assert talk.fire() == Answer(), "the warning is given once"
    talk.project.sh(
        "git commit -qam x; git checkout -qb other base; echo 3 > a.txt; git commit -qam y; ! git merge main"
    )
    talk.prompt("Resolve the conflict")
    talk.project.write({"a.txt": "3\n"}).sh("git commit -qam merged")
    assert "unmerged" in talk.fire().message


def test_a_warning_is_passed_on_by_the_agent_once_and_never_traps_it(talk, monkeypatch):
    talk.project.write({"a.txt": "BAD\n"})
    assert "tell the user" in talk.fire(shows_messages=False).reason, "the agent passes the warning on"
    assert talk.fire(shows_messages=False) == Answer(), "it is sent back only once for that"
    monkeypatch.setenv("XDG_STATE_HOME", str(talk.project.root / "a.txt"))
    answer = talk.fire(shows_messages=False)
    assert "not verified" in answer.message
    assert not answer.reason, "a warning that cannot be marked as told never blocks"


def test_a_key_in_a_prompt_is_neither_stored_nor_shown(talk, monkeypatch):
    keys = {name: os.urandom(12).hex() for name in ("environment", "file", "later")}
    monkeypatch.setenv("SHOP_TOKEN", keys["environment"])
    talk.project.write({".git/info/exclude": ".env\n", "web/.env": f"SIGNING={keys['file']}\n"})
    talk.prompt(f"Use {' '.join(keys.values())}")
    talk.project.write({"a.txt": "BAD\n", ".env": f"NEW={keys['later']}\n"})
    blocked = talk.fire().reason
    talk.project.autocode("task", "give-up", "--reason", f"{keys['file']} is refused")
    stored = b"".join((contents(talk.project.scratch / "home") | contents(talk.project.root / ".autocode")).values())
    seen = blocked + talk.project.autocode("task", "status").out + talk.fire().message + stored.decode(errors="replace")
    assert "[SHOP_TOKEN]" in blocked and not [name for name, key in keys.items() if key in seen]


def test_an_open_task_takes_precedence_and_ends_the_turn(talk):
    talk.prompt()
    start(talk.project).write({"a.txt": "good\n"})
    assert "the task" in talk.fire().message, "the task answers for the stop"
    assert talk.fire(entry="b") == Answer(), "a second entry does not verify the turn as well"
    talk.prompt("A question")
    assert talk.fire() == Answer(), "the next prompt notes a new base"
    assert len(talk.jobs) == 1


def test_an_agent_can_give_up_a_turn(talk):
    talk.prompt()
    assert talk.project.write({"a.txt": "BAD\n"}).autocode("task", "give-up", "--reason", "Which one?").code == 0
    assert "Which one?" in talk.fire().message and not talk.jobs


def test_old_notes_and_copies_are_pruned(talk):
    talk.project.write({"a.txt": "first\n"})
    talk.prompt(), talk.fire(), talk.fire(kind="prompt", session="old")
    os.utime(storage.turn_folder(talk.project.root, "old"), (0, 0))
    talk.project.write({"a.txt": "second\n"})
    talk.prompt()
    assert [path.read_text() for path in storage.folder(talk.project.root).glob("turns/*/copies/*")] == ["second\n"]


@pytest.mark.parametrize("seed", range(3))
def test_in_any_sequence_blocks_end_and_no_changed_turn_ends_in_silence(talk, seed):
    """Two conversations, with prompts, edits, interruptions and stops in a random order."""
    draw, talks, text = random.Random(seed), [talk, Conversation(talk.project, "two")], "one\n"
    settled, began, blocks = {}, {}, dict.fromkeys(talks, 0)  # `began` holds the text at each open turn's prompt
    for step in range(60):
        speaker, action = draw.choice(talks), draw.choice(["prompt", "edit", "interrupt", "stop", "stop"])
        if action == "prompt" or speaker not in began:
            speaker.prompt(f"Step {step}")
            settled[speaker], blocks[speaker] = began.setdefault(speaker, text), 0
        elif action == "edit":
            text = f"{draw.choice(['BAD', 'good'])} {step}\n"
            talk.project.write({"a.txt": text})
        elif action == "interrupt":
            assert speaker.fire(kind="paused") == Answer()
            if text == began[speaker]:
                del began[speaker]
        else:
            answer = speaker.fire(again=blocks[speaker] > 0)
            blocks[speaker] += bool(answer.reason)
            assert (answer == Answer()) == (text == settled[speaker]), (
                "a stop is silent exactly when nothing has changed"
            )
            assert blocks[speaker] <= MOST_BLOCKS, "blocks end"
            assert ("is verified" in answer.message) == (text != settled[speaker] and "good" in text)
            if not answer.reason:
                del began[speaker]


def test_a_deleted_test_is_sent_back_and_again_after_the_user_said_no(project):
    def prompt():
        assert stop(project, "--always", hook_event_name="UserPromptSubmit", prompt="Fix the total") == {}

    project.start(shop.BASE).write({"notes.txt": "My own, and not committed."})
    prompt()
    without = shop.TESTS.split("\n\n\ndef test_receipt")[0] + shop.NEW_TEST
    project.write({"shop.py": shop.SHOP_FIXED.replace("$", "#"), "tests/test_shop.py": without})
    assert "test_receipt" in stop(project, "--always")["reason"]
    assert "not done" in stop(project, "--always", again=True)["systemMessage"]
    assert at_terminal(project, "approve", typing="n We need that test\n")[0] == 2
    prompt()
    assert "We need that test" in stop(project, "--always")["reason"]
    done = project.write(shop.FIX).autocode("verify", "--json").expect("PASS")
    assert "notes.txt" not in (done.record / "change.diff").read_text()
    assert done.record.name in json.dumps(stop(project, "--always", again=True))
