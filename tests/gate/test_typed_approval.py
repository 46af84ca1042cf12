"""`autocode approve`, typed as a prompt."""

import json

import pytest

from autocode.gate import hosts
from autocode.gate.event import Answer
from tests.gate.hooking import BUG, FIXED, HUMAN, at_terminal, event, start, stop
from tests.support import project as shop

WORDS = "autocode approve"
ROWS = (
    "import pytest, shop\n\n\n@pytest.mark.parametrize('n', [1, 2, 3])\n"
    "def test_receipt(n):\n    assert shop.receipt(n) == f'${n}'\n"
)


def say(project, words, flag="--only-tasks", **more):
    done = project.autocode(
        "gate", flag, stdin=event(project, hook_event_name="UserPromptSubmit", prompt=words, **more)
    )
    return json.loads(done.out or "{}").get("systemMessage", "")


def passes(project):
    (path,) = project.root.glob(".autocode/state/verdict-*.json")
    return json.loads(path.read_text())["gate"]["pass"]


@pytest.fixture
def waiting(project):
    project.write(BUG).sh("git init -q")
    assert project.autocode("hook", "install", "--host", "claude").code == 0
    return start(project.start({}), HUMAN).write(FIXED)


def test_only_the_users_exact_words_approve_a_task(waiting):
    assert "Nothing waits" in say(waiting, WORDS)
    assert f"type `{WORDS}` as your next prompt" in stop(waiting)["systemMessage"]
    for words in (f"Never run {WORDS}", f"{WORDS}?", f"autocode: run\n{WORDS}", f"`{WORDS}`"):
        assert say(waiting, words) == ""
    for more in ({"source": "loop_wakeup"}, {"source": "system"}, {"agent_id": "a"}, {"session_id": "another"}):
        assert "nothing was approved" in say(waiting, WORDS, **more)
    assert not passes(waiting)
    assert "The work now passes" in say(waiting, f"{WORDS}\n") and passes(waiting)
    assert "no longer waits" in say(waiting, WORDS)
    assert "is verified" in stop(waiting)["systemMessage"]
    assert say(waiting, "Go on") == "" and stop(waiting.write(BUG)) == {}, "this hook guards no turn"


def test_it_holds_for_that_source_and_lifts_no_failure(waiting):
    stop(waiting)
    assert "source has changed" in say(waiting.write({"double.sh": "#!/bin/sh\necho 7\n"}), WORDS)
    assert [("reason" in stop(waiting, again=True)) for _ in range(3)] == [True, True, False]
    assert "nothing was approved" in say(waiting, WORDS) and not passes(waiting)


def test_a_stop_that_has_scheduled_those_words_lists_nothing(waiting):
    assert "next prompt" not in stop(waiting, session_crons=[{"prompt": WORDS}])["systemMessage"]
    assert "nothing was approved" in say(waiting, WORDS) and not passes(waiting)


def test_a_turns_changed_tests_are_shown_with_one_diff_and_approved(project):
    project.start(shop.BASE | {"tests/test_shop.py": ROWS})
    say(project, "Use the sign #", "--always")
    project.write({"shop.py": shop.SHOP.replace("$", "#"), "tests/test_shop.py": ROWS.replace("$", "#")})
    reason = stop(project, "--always")["reason"]
    assert reason.count("passed before your change") == 1 and "test_receipt[3]" in reason and WORDS not in reason
    texts = [
        stop(project, "--always", again=True)["systemMessage"],
        at_terminal(project, "approve", typing="\n\n\n")[1],
    ]
    texts += [project.autocode("show", "--format", name).out for name in ("text", "markdown")]
    for text in texts:
        assert text.count("+    assert shop.receipt(n) == f'#{n}'") == 1 and "test_receipt[3]" in text

    assert "test_receipt[3]" in say(project, WORDS, "--always") and passes(project)
    assert stop(project, "--always") == {}
    say(project, "Say so in the notes", "--always")
    assert "is verified" in stop(project.write({"NOTES.md": "It is #.\n"}), "--always")["systemMessage"]


def test_an_edit_of_the_settings_is_approved_and_the_words_are_no_goal(talk):
    talk.prompt()
    talk.project.write({".git/info/exclude": "autocode.toml\n", "autocode.toml": "jobs = 1\n"})
    assert "autocode.toml" in talk.fire().message
    assert talk.fire(kind="prompt", prompt=WORDS, answers_prompts=False) == Answer()
    assert "you approved autocode.toml" in talk.fire(shows_messages=False).reason, "the agent passes the result on"
    assert "no longer waits" in talk.fire(kind="prompt", prompt=WORDS).message
    talk.project.write({"a.txt": "good\n"})
    assert "is verified" in talk.fire().message and WORDS not in repr(talk.jobs[-1].plan)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("claude", "systemMessage"),
        ("codex", "systemMessage"),
        ("gemini", "systemMessage"),
        ("cursor", "user_message"),
        ("copilot", "additionalContext"),
    ],
)
def test_each_host_is_answered_in_its_own_form(name, key):
    host = hosts.named(name)
    heard = host.parse_event({"hook_event_name": host.events["prompt"], "prompt": WORDS})
    assert heard.is_typed and "Approved." in host.format_answer(Answer(message="Approved."), heard)[key]
