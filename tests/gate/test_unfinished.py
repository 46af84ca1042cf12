"""Work that was let go as not done stays so until it is fixed, undone, approved or dropped."""

import pytest

from autocode.gate import unfinished
from autocode.gate.event import Answer
from tests.gate.conversation import Conversation
from tests.gate.hooking import at_terminal, stop
from tests.support import project as shop

LINES = "1\n2\n3\n4\n5\n"


def turn(talk, files, prompt="Go on"):
    talk.prompt(prompt)
    talk.project.write(files)
    return talk.fire()


def escalate(talk, files):
    assert turn(talk, files, "Tidy up").reason and talk.fire(again=True).reason
    assert "task drop --force" in talk.fire(again=True).message


@pytest.fixture
def let_go(talk):
    talk.project.write({"a.txt": LINES}).sh("git commit -qam lines")
    escalate(talk, {"a.txt": LINES + "BAD\n"})
    return talk


@pytest.mark.parametrize(
    "between",
    [
        "true",
        "git commit -qam work",
        "git checkout -qb other",
        "sed -i s/1/mine/ a.txt; echo BAD > mine.txt",
        "git add a.txt; git reset -q; git gc -q --prune=now",
    ],
)
def test_it_is_verified_again_with_the_next_change_and_the_users_edits_are_not(let_go, between):
    let_go.project.sh(between)
    assert turn(let_go, {}, "Why?") == Answer(), "a question is not blocked"
    other = Conversation(let_go.project, "two")
    assert "earlier turn" in turn(other, {"c.txt": "good\n"}).reason
    assert (other.diffs, other.jobs[0].plan.goal) == ([["+BAD", "+good"]], "Tidy up\n\nGo on")


def test_an_edit_of_the_users_on_the_next_line_does_not_hide_it(let_go):
    let_go.project.sh("echo mine >> a.txt")
    assert turn(let_go, {"c.txt": "good\n"}).reason


@pytest.mark.parametrize("between", ["git checkout -q a.txt", "sed -i s/BAD/mended/ a.txt"])
def test_the_user_can_undo_or_rewrite_it(let_go, between):
    let_go.project.sh(between)
    assert "is verified" in turn(let_go, {"c.txt": "good\n"}).message and let_go.diffs[-1] == ["+good"]


def test_it_does_not_count_on_another_branch_and_is_still_there_afterwards(let_go):
    let_go.project.sh("git commit -qam work; git checkout -qb other base")
    assert "is verified" in turn(let_go, {"c.txt": "good\n"}).message and let_go.diffs[-1] == ["+good"]
    let_go.project.sh("git checkout -q main")
    assert turn(let_go, {"c.txt": "better\n"}).reason


@pytest.mark.parametrize(("text", "is_silent"), [(LINES, True), (LINES + "good\n", False)])
def test_the_agent_can_undo_or_fix_the_work_of_several_turns(let_go, text, is_silent):
    escalate(let_go, {"a.txt": LINES + "BAD\nworse\n", "b.txt": None, "new.txt": "BAD\n"})
    answer = turn(let_go, {"a.txt": text, "b.txt": "two\n", "new.txt": None})
    assert answer == Answer() if is_silent else "is verified" in answer.message
    assert not unfinished.read(let_go.project.root)


def test_giving_up_does_not_end_it_and_a_person_can_leave_it(talk):
    project = talk.project
    talk.prompt("Tidy up")
    project.write({"new.txt": "BAD\n"}).autocode("task", "give-up", "--reason", "Stuck")
    assert "not done" in talk.fire().message
    assert "let go as not done: Tidy up" in project.autocode("task", "status").out
    project.autocode("task", "drop").expect_refusal("--force")
    assert project.autocode("task", "drop", "--force").code == 0
    message = turn(talk, {"c.txt": "good\n"}).message
    assert "was dropped" in message and "is verified" in message


def test_an_approval_ends_it(project):
    def prompt():
        assert stop(project, "--always", hook_event_name="UserPromptSubmit", prompt="Fix the total") == {}

    project.start(shop.BASE)
    prompt()
    without = shop.TESTS.split("\n\n\ndef test_receipt")[0] + shop.NEW_TEST
    project.write({"shop.py": shop.SHOP_FIXED.replace("$", "#"), "tests/test_shop.py": without})
    stop(project, "--always")
    assert "not done" in stop(project, "--always", again=True)["systemMessage"]
    prompt()
    assert stop(project, "--always") == {}
    assert "let go as not done" in project.autocode("task", "status").out
    assert at_terminal(project, "approve", typing="y\n")[0] == 0
    assert "let go as not done" not in project.autocode("task", "status").out
