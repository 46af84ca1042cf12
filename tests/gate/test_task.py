import shutil

import pytest

from tests.gate.hooking import CHECK, FIXED, HUMAN, STILL_WRONG, at_terminal, records, start, stop, stored
from tests.support import project as shop
from tests.support.project import criteria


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
    assert "replaced" in told and "dropped" in told
    assert stop(unfinished) == {}, "the user is told once"


def test_a_finished_task_is_dropped_freely(unfinished):
    unfinished.write(FIXED).autocode("verify", "--json").expect("PASS")
    assert "Verified" in unfinished.autocode("task", "status").out
    assert unfinished.autocode("task", "drop").code == 0
    assert stop(unfinished) == {}, "there is nothing to tell the user"


def test_giving_up_runs_nothing_and_lasts_until_new_work(unfinished):
    assert "has not fired" in unfinished.autocode("task", "status").out
    assert unfinished.autocode("task", "give-up", "--reason", "Which currency?").code == 0
    assert "Which currency?" in stop(unfinished)["systemMessage"], "the user hears the agent's reason"
    assert not records(unfinished), "nothing is verified"
    assert "gave up" in unfinished.autocode("task", "status").out
    assert "not done" in stop(unfinished)["systemMessage"], "the same source stays let go"
    assert "reason" in stop(unfinished.write({"new.txt": "x"})), "new work is guarded again"


def test_a_person_approves_item_by_item_and_the_gate_opens(buggy):
    assert "autocode approve" in stop(start(buggy, HUMAN, HUMAN).write(FIXED))["systemMessage"]
    (record,) = records(buggy)
    buggy.autocode("approve", record, stdin="yes\nyes\n").expect_refusal("terminal")
    assert at_terminal(buggy, "approve", record, typing="maybe\nyes\nno\n")[0] == 2
    assert "The user said no" in stop(buggy)["reason"]
    code, screen = at_terminal(buggy, "approve", typing="yes\n")
    assert code == 0 and "C2" in screen and "C1" not in screen and "+echo $(($1 * 2))" in screen
    buggy.autocode("verify", "--json").expect("PASS")
    assert "is verified" in stop(buggy)["systemMessage"]


def test_a_failed_stale_or_edited_record_is_not_approved(buggy):
    record = buggy.write(STILL_WRONG).verify(criteria(CHECK, HUMAN)).expect("FAIL").record
    assert "no approval can lift" in at_terminal(buggy, "approve", record, typing="yes\n")[1]
    assert "stale" in at_terminal(buggy.write(FIXED), "approve", record, typing="yes\n")[1]
    (record / "evidence.md").write_text("All is well.")
    assert "cannot be approved" in at_terminal(buggy, "approve", record, typing="yes\n")[1]


def test_changed_tests_are_answered_one_by_one_and_a_yes_outlasts_other_edits(project):
    more = '\n\ndef test_receipt_of_nothing():\n    assert shop.receipt(0) == "$0"\n'
    start(project.start(shop.BASE | {"tests/test_shop.py": shop.TESTS + more}), shop.CHECK)
    edited = {"shop.py": shop.SHOP_FIXED, "tests/test_shop.py": shop.TESTS + more + shop.NEW_TEST}
    project.write({name: text.replace("$", "EUR ") for name, text in edited.items()})
    assert "Restore these tests" in stop(project)["reason"]
    assert "autocode approve" in stop(project, again=True)["systemMessage"]
    code, screen = at_terminal(project, "approve", typing="no, keep the dollars\n\n")
    assert code == 2 and '-    assert shop.receipt(5) == "$5"' in screen and "all 2 in this file" in screen
    assert "keep the dollars" in stop(project)["reason"], "a no sends the agent back with its reason"
    assert "keep the dollars" in records(project)[0].read_text(), "the record notes it"
    assert at_terminal(project, "approve", typing="all\n")[0] == 0
    assert "keep the dollars" not in records(project)[0].read_text()
    assert "is verified" in stop(project.write({"NEWS.md": "Euros."}))["systemMessage"]


def test_an_unclear_answer_is_asked_again_and_the_end_of_input_approves_nothing(buggy):
    buggy.write(FIXED).verify(criteria(HUMAN, HUMAN)).expect("UNVERIFIED")
    code, screen = at_terminal(buggy, "approve", typing="all\nyes but no\n\x04")
    assert code == 2 and screen.count("not one of the answers") == 2 and "[2/2]" not in screen
    assert at_terminal(buggy, "approve", typing="yes, as agreed\ny\n")[0] == 0


def test_a_secret_in_a_task_is_not_shown_and_one_in_its_goal_is_not_stored(buggy):
    key = "zq7Vh2Lp9XwK4mTb8RcN"
    buggy.write({".git/info/exclude": ".env\n", ".env": f"SHOP_TOKEN={key}\n"})
    shown = buggy.autocode("task", "start", "--auto", "--goal", f"Log in with {key}", "--engine", "none").out
    assert key not in stored(buggy, "task.json").read_text()
    wanted = criteria({"criterion": f"It takes {key}", "verification_method": f"A={key} {CHECK}"}, intended_outcome=key)
    shown += buggy.autocode("task", "start", *buggy.flags(wanted), "--force").out + stop(buggy)["reason"]
    buggy.autocode("task", "drop", "--force")
    shown += stored(buggy, "ledger.json").read_text() + stop(buggy)["systemMessage"]
    assert "[SHOP_TOKEN]" in shown and key not in shown
