"""The questions that an agent CLI is asked before any work. PATH holds only a stand-in."""

import os
from unittest import mock

import pytest

from autocode.model.settings import Settings
from autocode.review.engines import agent_cli
from autocode.review.engines.table import ENGINES
from tests.review.harness import lay_out

AGENT_CLIS = [name for name in ENGINES if name != "command"]


@pytest.fixture
def obstacle(tmp_path):
    def obstacle_of(name, script):
        lay_out({name: f"#!/bin/sh\n{script}\n"}, tmp_path / "bin")
        return ENGINES[name](Settings(), tmp_path).obstacle

    with mock.patch.dict(os.environ, {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)}, clear=True):
        yield obstacle_of


@pytest.mark.parametrize("name", AGENT_CLIS)
@pytest.mark.parametrize("script", ["exec /bin/sleep 30", "kill -9 $$"])
def test_a_probe_that_does_not_finish_is_no_reason_to_pass_an_engine_over(obstacle, monkeypatch, name, script):
    monkeypatch.setattr(agent_cli, "PROBE_SECONDS", 0.2)
    assert obstacle(name, script).kind == "broken"


def test_a_login_probe_that_hangs_is_not_taken_for_a_missing_login(obstacle, monkeypatch):
    monkeypatch.setattr(agent_cli, "PROBE_SECONDS", 2)
    assert obstacle("opencode", '[ "$1" != models ] || exec /bin/sleep 30; echo 2.2.5').kind == "broken"


def test_a_probe_is_run_again_only_in_another_environment(obstacle, tmp_path):
    log = tmp_path / "log"
    script = f'echo "$1" >> {log}; [ "$1" = models ] || echo 2.2.5'
    with mock.patch.object(agent_cli, "_REMEMBERED_SECONDS", float("inf")):
        assert [obstacle("opencode", script).kind for _ in range(2)] == ["login", "login"]
        assert log.read_text().split() == ["--version", "models"]
        os.environ["ANTHROPIC_API_KEY"] = "made-up"
        obstacle("opencode", script)
    assert log.read_text().split() == ["--version", "models"] * 2
