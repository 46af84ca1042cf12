"""Each host's payloads and answers. Cursor's payloads follow its documentation; no real Cursor has sent them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.gate.event import Answer, Event
from autocode.gate.hosts import NAMES, named

CURSOR = {"conversation_id": "c", "generation_id": "g", "workspace_roots": ["/a"], "cursor_version": "2.4"}
CURSOR_STOP = CURSOR | {"hook_event_name": "stop", "status": "completed", "loop_count": 0}
USUAL = {"session_id": "c", "cwd": "/a"}
STOP = USUAL | {"hook_event_name": "Stop"}


def running(kind):
    return STOP | {"background_tasks": [{"id": "b", "type": kind, "status": "running"}]}


@pytest.mark.parametrize(
    ("host", "payload", "kind"),
    [
        ("claude", STOP, "stop"),
        ("claude", STOP | {"permission_mode": "plan"}, "paused"),
        ("claude", running("shell"), "stop"),
        ("claude", running("monitor"), "stop"),
        ("claude", running("workflow"), "deferred"),
        ("claude", USUAL | {"hook_event_name": "SubagentStop", "agent_id": "x", "agent_type": ""}, "helper"),
        ("claude", USUAL | {"hook_event_name": "SubagentStop", "agent_id": "x", "agent_type": "Explore"}, "stop"),
        ("claude", USUAL | {"hook_event_name": "UserPromptSubmit", "permission_mode": "plan"}, "prompt"),
        ("claude", CURSOR_STOP | {"status": "aborted"}, "paused"),
        ("gemini", USUAL | {"hook_event_name": "BeforeAgent", "prompt": "Hello"}, "prompt"),
        ("gemini", USUAL | {"hook_event_name": "AfterAgent", "prompt": "Hello"}, "stop"),
        ("cursor", CURSOR_STOP, "stop"),
        ("cursor", CURSOR_STOP | {"status": "error"}, "paused"),
        ("cursor", CURSOR | {"hook_event_name": "beforeSubmitPrompt", "prompt": "Hello"}, "prompt"),
        ("copilot", {"sessionId": "c", "cwd": "/a", "stopReason": "end_turn"}, "stop"),
    ],
)
def test_not_every_event_is_a_claim_of_being_done(host, payload, kind):
    event = named(host).parse_event(payload)
    assert (event.kind, event.session, event.cwd) == (kind, "c", "/a")


def test_copilot_is_recognised_when_it_runs_the_entry_of_claude_code():
    event = named("claude").parse_event(STOP | {"stop_reason": "end_turn"})
    assert not event.shows_messages and event.most_blocks == 7


@pytest.mark.parametrize(
    ("host", "block", "allow"),
    [
        ("claude", {"decision": "block", "reason": "R"}, None),
        ("codex", {"decision": "block", "reason": "R"}, None),
        ("opencode", {"decision": "block", "reason": "R"}, None),
        ("gemini", {"decision": "deny", "reason": "R"}, {}),
        ("cursor", {"followup_message": "R"}, {}),
    ],
)
def test_each_host_is_answered_in_its_own_form(host, block, allow):
    assert [named(host).format_answer(answer, Event()) for answer in (Answer("R"), Answer())] == [block, allow]


def test_copilot_is_answered_in_the_forms_of_its_cli_and_of_vs_code():
    answer = named("copilot").format_answer(Answer("R"), Event())
    assert answer["reason"] == answer["hookSpecificOutput"]["reason"] == "R"


values = st.recursive(st.none() | st.integers() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=2))
keys = st.sampled_from([*CURSOR_STOP, *running("shell"), "agent_id", "prompt", "stop_reason"])


@given(st.sampled_from(NAMES), st.dictionaries(keys, values))
def test_a_malformed_payload_is_still_an_event(host, payload):
    event = named(host).parse_event(payload)
    assert all(isinstance(field, str) for field in (event.cwd, event.session, event.prompt))
