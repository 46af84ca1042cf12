"""The event readers, on output captured from the real CLIs and on anything else."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.review.engines.agent_cli import classify
from autocode.review.engines.claude import read_claude
from autocode.review.engines.codex import read_codex
from autocode.review.engines.copilot import read_copilot
from autocode.review.engines.engine import Output
from autocode.review.engines.gemini import read_gemini
from autocode.review.engines.opencode import read_opencode
from autocode.review.engines.table import ENGINES
from tests.review.capture_events import FIXTURES
from tests.review.harness import JSON, YES
from tests.support.agents import PROGRAMS
from tests.support.model_server import CACHED_TOKENS, FRESH_TOKENS, OUTPUT_TOKENS

READERS = {
    "claude": read_claude,
    "codex": read_codex,
    "opencode": read_opencode,
    "gemini": read_gemini,
    "copilot": read_copilot,
}


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", PROGRAMS)


def captured(name, situation):
    (path,) = (FIXTURES / name).glob(f"{situation}.exit-*.jsonl")
    return Output(int(path.stem.rpartition("-")[2]), path.read_text(), "")


def read(name, output):
    return READERS[PROGRAMS[name]](output)


def approval_lines(name):
    return captured(name, "approval").stdout.rstrip("\n").split("\n")


def test_an_approval_with_the_usage_of_both_turns(name):
    answer = read(name, captured(name, "approval"))
    assert (json.loads(answer.reply), answer.fault) == ({"perCondition": [YES]}, None)
    tokens = (answer.usage.input_tokens, answer.usage.cached_tokens, answer.usage.output_tokens)
    assert tokens == (2 * FRESH_TOKENS, 2 * CACHED_TOKENS, 2 * OUTPUT_TOKENS)


def test_prose_is_passed_on_as_the_reply(name):
    assert read(name, captured(name, "prose")).reply == "It all looks fine to me."


@pytest.mark.parametrize("status, kind", [(400, "broken"), (401, "login"), (429, "outage"), (500, "outage")])
def test_an_http_error(name, status, kind):
    assert read(name, captured(name, f"status-{status}")).fault.kind == kind


@pytest.mark.parametrize("exit_code", [1, -9, None])
def test_an_answer_from_a_run_that_failed_does_not_count(name, exit_code):
    assert read(name, Output(exit_code, captured(name, "approval").stdout, "")).fault


def test_exit_zero_with_no_answer_is_malformed(name):
    assert read(name, Output(0, "", "")).fault.kind == "malformed"


def test_a_crash_is_told_from_stderr(name):
    fault = read(name, Output(1, "", "starting\nunknown flag --json\n")).fault
    assert (fault.kind, fault.detail) == ("broken", "it exited with 1: starting unknown flag --json")


def test_an_odd_token_count_does_not_cost_the_answer(name):
    stdout = captured(name, "approval").stdout
    for count in (OUTPUT_TOKENS, 2 * OUTPUT_TOKENS):
        stdout = re.sub(rf'": ?{count},', '":-3,', stdout).replace(f'":{count}}}', '":null}')
    answer = read(name, Output(0, stdout, ""))
    assert (answer.fault, answer.usage.output_tokens) == (None, 0)


@given(data=st.data())
def test_output_that_is_cut_short_is_never_an_answer(name, data):
    lines = approval_lines(name)
    whole = "\n".join(lines[:-1] if name == "copilot" else lines)  # its last line holds only the tokens
    assert read(name, Output(0, whole[: data.draw(st.integers(0, len(whole) - 1))], "")).fault


@given(noise=st.lists(st.tuples(st.integers(0, 20), st.text() | JSON.map(json.dumps))))
def test_lines_that_are_no_events_change_nothing(name, noise):
    lines = approval_lines(name)
    for index, line in noise:
        lines.insert(index, line)
    assert read(name, Output(0, "\n".join(lines), "")) == read(name, captured(name, "approval"))


@given(data=st.data(), value=JSON, situation=st.sampled_from(["approval", "status-401", "status-429"]))
def test_any_value_in_any_field_gives_a_reply_or_a_fault(name, data, value, situation):
    output = captured(name, situation)
    events = [json.loads(line) for line in output.stdout.splitlines()]
    parent = data.draw(st.sampled_from(events[-3:]))
    key = data.draw(st.sampled_from(sorted(parent)))
    while isinstance(parent[key], dict) and parent[key] and data.draw(st.booleans()):
        parent = parent[key]
        key = data.draw(st.sampled_from(sorted(parent)))
    parent[key] = value
    answer = read(name, Output(output.exit_code, "\n".join(map(json.dumps, events)), ""))
    assert answer.fault or (answer.reply and situation == "approval")
    assert min(answer.usage.input_tokens, answer.usage.output_tokens, answer.usage.cost_usd or 0) >= 0


def test_every_agent_cli_in_the_table_is_tested():
    assert set(READERS) == set(ENGINES) - {"command"} == set(PROGRAMS.values())


@pytest.mark.parametrize(
    "message, kind",
    [
        ("Not logged in · Please run /login", "login"),
        ("Missing environment variable: `GATEWAY_KEY`.", "login"),
        ("unexpected status 503 Service Unavailable: authentication backend is down", "outage"),
        ("stream disconnected before completion: error sending request", "outage"),
        ("unknown: Standalone server exited before reporting readiness", "outage"),
        ("Credit balance is too low", "broken"),
        ("unexpected status 404 Not Found: that model is unavailable", "broken"),
    ],
)
def test_errors_with_no_status_of_their_own(message, kind):
    assert classify(message, None, "Log in.").kind == kind
