import pytest

pytest.register_assert_rewrite("tests.gate.hooking")

from tests.gate.conversation import Conversation  # noqa: E402
from tests.gate.hooking import BUG, STILL_WRONG, start  # noqa: E402


@pytest.fixture
def buggy(project):
    return project.start(BUG)


@pytest.fixture
def unfinished(buggy):
    return start(buggy).write(STILL_WRONG)


@pytest.fixture
def talk(project, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])
    monkeypatch.setenv("XDG_STATE_HOME", f"{project.env['HOME']}/.local/state")
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Conversation(project.start({"a.txt": "one\n", "b.txt": "two\n"}))
