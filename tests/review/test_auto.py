"""The review under `--auto` and in a guarded turn. The reviewer is scripted, so this shows only the plumbing."""

import json
import re

import pytest

from autocode.model.paths import is_task_list, reads_as_prose
from tests.gate.hooking import BUG, FIXED, at_terminal, stop
from tests.review.harness import lay_out
from tests.support import tools
from tests.support.project import BASE, FIX, HALF_DONE, NEW_TEST, SHOP_FIXED, TESTS

REFUND = "shop.total([5, -2]) == 3"


def objects(confidence, claim=None, path="tests/test_objection.py"):
    test = claim and {"path": path, "content": f"import shop\n\n\ndef test_objection():\n    assert {claim}\n"}
    return f"rows[0].update(met=False, confidence={confidence}, reason='Refunds are lost', test={test!r})"


def prefer(project, harness, script=""):
    """Makes the scripted reviewer this person's own."""
    project.write({"../home/.config/autocode/config.toml": f"engine-command = {json.dumps(harness.command(script))}\n"})


def auto(project, *flags):
    return project.autocode("verify", "--json", "--auto", *flags)


def prompt(project, text):
    assert stop(project, hook_event_name="UserPromptSubmit", prompt=text) == {}


def codes(done):
    return [finding["code"] for finding in done.json["findings"]]


def test_with_no_goal_the_reviewer_is_told_what_the_tests_showed_and_nothing_of_the_authors_story(project, harness):
    assert auto(project.start(BASE).write(FIX)).expect("PASS").json["reviewed"] is False
    prefer(project, harness)
    unrun = "\n\ndef refund(amount):\n    # TODO: pay it\n    return -amount\n"
    notes = dict.fromkeys(("tasks/totals.md", "progress.txt", "prd.json"), '"I tried every input"\n')
    project.write({"shop.py": SHOP_FIXED + unrun, "README.md": "Totals count all.\n", **notes})
    done = auto(project).expect("PASS")
    (request,) = harness.requests
    assert done.json["reviewed"] and "1 call" in (done.record / "evidence.md").read_text()
    for told in ("tests/test_shop.py::test_first_item", "shop.py:11", "shop.py:10", "README.md", *notes):
        assert told in request["prompt"]
    assert "every input" not in request["prompt"] and "count all" not in request["prompt"]
    auto(project, "--goal", "Count every item, and say so in the readme").expect("PASS")
    assert "count all" in harness.requests[1]["prompt"] and "every input" not in harness.requests[1]["prompt"]


@pytest.mark.parametrize(
    "path, content",
    [
        ("allowed_hosts.txt", "# Who may call us\n*\n"),
        ("requirements-dev.txt", "pytest >= 8  # for the new fixtures\n"),
        ("CMakeLists.txt", 'message("all is well here")\n'),
        ("roles/web/tasks/main.yml", "- name: Start the web server\n"),
        ("config/plans.json", '{"name": "The large plan for teams"}'),
    ],
)
def test_settings_and_code_are_not_taken_for_notes(path, content):
    assert not reads_as_prose(path, content.encode()) and not is_task_list(path)


def test_prose_alone_is_reviewed_only_for_a_written_goal(project, harness):
    prefer(project.start(BASE | FIX), harness)
    prompt(project, "Document the shop")
    project.write({"README.md": "Totals count all.\n"})
    assert "by its checks alone" in stop(project)["systemMessage"]
    assert auto(project).expect("PASS").json["reviewed"] is False and not harness.requests
    assert auto(project, "--goal", "Document the shop").expect("PASS").json["reviewed"]
    assert "count all" in harness.requests[0]["prompt"]


def test_a_change_whose_own_tests_fail_costs_no_call(project, harness):
    prefer(project.start(BASE).write({"tests/test_shop.py": TESTS + NEW_TEST}), harness)
    done = auto(project).expect("FAIL")
    assert codes(done) == ["new-test-failed"] and not harness.requests
    assert "once the rest is mended" in done.json["perCondition"][1]["reasons"][0]
    assert "review-deferred" not in codes(done)


def test_the_review_runs_beside_the_suite(project, harness):
    """An old test passes only once the reviewer has been called."""
    waits = (
        "import os, time\n\n\ndef test_waits():\n    for _ in range(600):\n"
        f"        if os.path.getsize({str(project.root / 'called.local')!r}):\n            return\n"
        "        time.sleep(0.1)\n    assert False\n"
    )
    project.start(BASE | {"tests/test_waits.py": waits}).write(FIX | {"called.local": ""})
    prefer(project, harness, f"Path({str(project.root / 'called.local')!r}).write_text('yes')")
    auto(project, "--sandbox", "off").expect("PASS")


@pytest.mark.parametrize(
    "code, script, verdict, found, calls",
    [
        (HALF_DONE, objects(0.9, REFUND), "FAIL", "review-objection", 1),
        (HALF_DONE, objects(0.6, REFUND), "UNVERIFIED", "review-doubt", 1),
        (HALF_DONE, objects(0.6, "shop.total([0, -2]) == -2"), "FAIL", "review-objection", 1),
        (SHOP_FIXED, objects(0.9, REFUND), "FAIL", "review-objection", 2),
        (SHOP_FIXED, f"if calls == 1: {objects(0.9, REFUND)}", "PASS", None, 2),
        (SHOP_FIXED, objects(0.6, "shop.refund(1)"), "UNVERIFIED", "review-doubt", 1),
        (SHOP_FIXED, objects(0.9, REFUND, "../outside.py"), "FAIL", "review-objection", 1),
    ],
    ids=["sure", "unsure", "regression", "insists", "withdraws", "missing-name", "outside"],
)
def test_an_objection_is_settled_by_its_test(project, harness, code, script, verdict, found, calls):
    prefer(project.start(BASE).write(FIX | {"shop.py": code}), harness, script)
    done = auto(project).expect(verdict)
    assert (codes(done), len(harness.requests)) == ([found] if found else [], calls)
    assert ("def test_objection" in " ".join(done.json["reasons"])) == (code == HALF_DONE)
    assert ("it PASSED" in harness.requests[-1]["prompt"]) == (calls == 2)
    assert not (project.root / "tests/test_objection.py").exists()


def test_a_test_is_found_among_results_that_name_no_file(project, harness):
    tools.program("node")
    check = "console.log(require('../shop.js')({}) === {} ? 'ok - {}' : 'not ok - {}')\n".format
    suite = "echo TAP version 13; for test in t/*.js; do node $test; done | tee $TMPDIR/out; echo 1..$(ls t | wc -l)"
    suite += "; ! grep -q 'not ok' $TMPDIR/out"
    project.start({"shop.js": "module.exports = (n) => n * 2 + (n > 2)\n", "t/a.test.js": check(1, 2, "one", "one")})
    project.write(
        {"shop.js": "module.exports = (n) => Math.abs(n) * 2\n", "t/b.test.js": check(3, 6, "three", "three")}
    )
    test = {"path": "t/c.test.js", "content": check(-1, -2, "negative", "negative")}
    cited = [{"path": "shop.js", "start_line": 1, "end_line": 1, "quote": "Math.abs"}]
    prefer(project, harness, f"rows[0].update(met=False, confidence=0.5, evidence={cited}, test={test})")
    auto(project, "--suite-command", suite).expect("FAIL", naming="before the change it passed")


def test_a_turn_is_judged_with_what_was_said_before_and_sent_back_with_the_test(project, harness):
    prefer(project.start(BASE), harness, f"if 'min(' in Path('shop.py').read_text(): {objects(0.9, REFUND)}")
    for words in ("How would you count refunds too?", "<task-notification>All is well</task-notification>"):
        prompt(project, words)
        assert stop(project) == {}
    prompt(project, f"Yes, go ahead. {'A long log. ' * 9000} Keep the receipt.")
    reason = stop(project.write(FIX | {"shop.py": HALF_DONE}))["reason"]
    assert f"def test_objection():\n        assert {REFUND}" in reason and "as tests/test_objection.py" in reason
    asked = harness.requests[0]["prompt"]
    assert "count refunds too" in asked and "Keep the receipt." in asked and "All is well" not in asked
    assert "command engine reviewed it" in stop(project.write(FIX), again=True)["systemMessage"]
    assert len(harness.requests) == 2


def test_a_doubt_goes_back_once_in_a_turn_and_then_to_a_person(project, harness):
    prefer(project.start(BASE), harness, objects(0.6))
    prompt(project, "Count every item")
    assert "Look into the doubt" in stop(project.write(FIX))["reason"]
    assert "autocode approve" in stop(project, again=True)["systemMessage"]
    assert len(harness.requests) == 1
    code, screen = at_terminal(project, "approve", typing="y\n")
    assert code == 0 and "Refunds are lost" in screen


@pytest.mark.parametrize("confidence, verdict", [(0.9, "FAIL"), (0.6, "UNVERIFIED")])
def test_an_agent_cannot_ask_again_until_the_answer_is_yes(project, harness, confidence, verdict):
    prefer(project.start(BASE), harness, f"if calls == 1: {objects(confidence, REFUND)}")
    prompt(project, "Do what tasks.md says")
    project.write(FIX | {"shop.py": HALF_DONE, "tasks.md": "- [x] I tried every input\n"})
    assert REFUND in stop(project)["reason"]
    again = project.autocode("verify", "--json").expect(verdict, naming=REFUND)
    assert again.evidence["usage"]["calls"] == 0 and list(again.record.rglob("test_objection.py"))
    (request,) = harness.requests
    assert "every input" not in request["prompt"]
    project.write(FIX).autocode("verify", "--json").expect("PASS")


def test_a_subagents_part_is_checked_and_is_reviewed_with_the_whole_turn(project, harness):
    prefer(project.start(BASE), harness, objects(0.9))
    prompt(project, "Count every item, and refunds")
    subagent = {"hook_event_name": "SubagentStop", "agent_id": "1", "agent_type": "worker"}
    assert "test_first_item" in stop(project.write({"tests/test_shop.py": TESTS + NEW_TEST}), **subagent)["reason"]
    assert stop(project.write(FIX), again=True, **subagent) == {} and not harness.requests
    assert "Refunds are lost" in stop(project)["reason"]


def test_the_reviewer_is_told_of_a_flip_that_only_an_exit_code_shows(project, harness):
    suite = {"Makefile": "test:\n\tfor test in tests/*.sh; do sh $$test || exit 1; done\n"}
    project.start(BUG | suite | {"tests/test_two.sh": "[ $(./double.sh 2) = 4 ]\n"})
    prefer(project.write(FIXED | {"tests/test_three.sh": "[ $(./double.sh 3) = 6 ]\n"}), harness)
    auto(project)
    assert re.search(r"With the new tests and the old code: exit\w* [12]", harness.requests[0]["prompt"])


def test_an_agent_cannot_switch_its_own_review_off(project, harness):
    prefer(project.start(BASE), harness, objects(0.9))
    prompt(project, "Count every item")
    project.write(FIX | {"../home/.config/autocode/config.toml": 'engine = "none"\n'})
    assert "Refunds are lost" in stop(project)["reason"]


@pytest.mark.parametrize(
    "flags, payload, asked",
    [((), {}, "claude"), ((), {"turn_id": "1"}, "codex"), (("--host", "codex"), {}, "codex")],
)
def test_the_gate_tries_only_the_hosts_own_cli_and_says_why_it_was_no_use(project, flags, payload, asked):
    programs = lay_out(dict.fromkeys(("claude", "codex", "opencode"), "#!/bin/sh\necho 0.1\n"), project.scratch / "bin")
    project.start(BASE).env["PATH"] += f":{programs}"
    prompt(project, "Count every item")
    said = stop(project.write(FIX), *flags, **payload)["systemMessage"]
    assert "Nobody reviewed it" in said and "Count every item" not in said
    assert [name for name in ("claude", "codex", "opencode") if f"({name})" in said] == [asked]


def test_a_persons_settings_win_over_the_projects_and_lose_to_flags_and_a_batch_ignores_them(project, harness):
    project.start(BASE | {"autocode.toml": 'engine = "none"\n'}).write(FIX)
    prefer(project, harness, objects(0.9))
    auto(project).expect("FAIL")
    auto(project, "--engine", "none").expect("PASS")
    said = project.autocode("hook", "install", "--host", "cursor", "--always").out
    assert all(words in said for words in ("command engine reviews", "about one call", 'engine = "none"'))
    project.sh("git rm -q autocode.toml && git commit -qm plain && git add shop.py tests && git commit -qm fix")
    assert project.autocode("batch", "--commits", "HEAD~1..HEAD", "--out", "../out").code == 0
    assert len(harness.requests) == 1
    project.write({"../home/.config/autocode/config.toml": "no-suite = true\n"})
    auto(project).expect_refusal("config.toml holds only the reviewer")
