"""Choosing an engine. PATH holds only stand-ins that answer the questions asked before any work."""

import tomllib
from pathlib import Path

import pytest

from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.pipeline.default_engine import with_an_engine
from autocode.review.engines.codex import as_flags, user_config
from autocode.review.engines.table import ENGINES, choose_engine
from tests.review.harness import lay_out

OLD = "#!/bin/sh\necho 1.0.0 --help --version\n"
CODEX_FLAGS = "--sandbox --ephemeral --ignore-user-config --ignore-rules"
LOGGED_OUT_CODEX = f'#!/bin/sh\n[ "$1" != login ] || {{ echo Not logged in; exit 1; }}\necho {CODEX_FLAGS}\n'
OPENCODE_2 = "#!/bin/sh\necho opencode v2.0.0 --standalone\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CODEX_HOME", "OPENCODE_CONFIG_CONTENT"):
        monkeypatch.delenv(name, raising=False)
    return lambda **programs: lay_out(programs, tmp_path / "bin")


def test_the_default_is_the_first_that_is_fit_and_logged_in(install, tmp_path, monkeypatch):
    assert with_an_engine(Settings(), tmp_path) == (Settings(), ())
    install(claude=OLD, codex=LOGGED_OUT_CODEX)
    monkeypatch.delenv("CODEX_API_KEY", raising=False)
    settings, (too_old, logged_out) = with_an_engine(Settings(), tmp_path)
    assert settings.engine is None and "has no --safe-mode" in too_old and "codex login" in logged_out
    monkeypatch.setenv("CODEX_API_KEY", "made-up")
    assert with_an_engine(Settings(), tmp_path) == (Settings(engine="codex"), (too_old,))
    assert with_an_engine(Settings(), tmp_path, ["claude"]).settings.engine is None


def test_a_command_alone_implies_its_engine(install):
    install(claude=OLD, judge=OLD)
    assert with_an_engine(Settings(engine_command="judge"), Path()).settings.engine == "command"


@pytest.mark.parametrize("name", ["opencode", "claude", "codex"])
def test_a_named_engine_that_is_missing_or_too_old_is_refused(install, name):
    with pytest.raises(Refused, match=f"needs `{name}` on PATH.*npm install"):
        choose_engine(Settings(engine=name))
    install(**{name: OLD})
    with pytest.raises(Refused, match=r"read-only: this version has no --.*npm install"):
        choose_engine(Settings(engine=name))


def test_an_engine_that_is_too_old_is_unfit(install):
    install(claude=OLD)
    assert ENGINES["claude"](Settings(), Path()).obstacle.finding("claude").code == "reviewer-unfit"


def test_an_unknown_major_version_of_opencode_is_refused(install):
    install(opencode=OPENCODE_2.replace("v2", "v3"))
    with pytest.raises(Refused, match="neither version 1 nor 2"):
        choose_engine(Settings(engine="opencode"))


def test_codex_is_refused_where_its_sandbox_does_not_start(install):
    install(codex=f'#!/bin/sh\n[ "$1" != sandbox ] || {{ echo no namespaces >&2; exit 1; }}\necho {CODEX_FLAGS}\n')
    with pytest.raises(Refused, match="sandbox does not start: no namespaces"):
        choose_engine(Settings(engine="codex"))


@pytest.mark.parametrize("variable, code", [("CODEX_API_KEY", None), ("OPENAI_API_KEY", "reviewer-login")])
def test_only_a_key_that_codex_sends_counts_as_a_login(install, monkeypatch, variable, code):
    install(codex=LOGGED_OUT_CODEX)
    for name in ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "made-up")
    obstacle = choose_engine(Settings(engine="codex")).obstacle
    assert (obstacle and obstacle.finding("codex").code) == code


def test_codex_is_refused_when_its_settings_cannot_be_read(install, tmp_path):
    install(codex=OLD)
    lay_out({".codex/config.toml": "model = "}, tmp_path)
    with pytest.raises(Refused, match=r"config\.toml cannot be read"):
        choose_engine(Settings(engine="codex"))


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"engine": "command"}, "--engine-command"),
        ({"engine": "claude", "provider": "openai"}, "no provider called openai"),
        ({"engine": "opencode", "provider": "openai"}, "PROVIDER/MODEL"),
        ({"engine": "opencode", "model": "small"}, "PROVIDER/MODEL"),
        ({"engine": "opencode", "reasoning_effort": "low"}, "only with a model"),
    ],
)
def test_settings_that_make_no_sense_are_refused(install, settings, words):
    install(claude=OLD, opencode=OPENCODE_2)
    with pytest.raises(Refused, match=words):
        choose_engine(Settings(**settings))


def test_only_the_chosen_provider_is_taken_from_codexs_settings_and_no_secret_is_a_flag(install, tmp_path):
    settings = """
        profile = "work"
        notify = ["say"]
        profiles.work = { model = "large", model_provider = "other" }
        model_providers.other.base_url = "https://other.invalid"
        model_providers."my.gateway" = { experimental_bearer_token = "s3cret", http_headers = { X-Key = "s3cret" } }
    """
    lay_out({".codex/config.toml": settings}, tmp_path)
    config = user_config({"model_provider": "my.gateway"})
    assert set(config.values) == {"model", "model_provider", "model_providers"}
    assert (config.values["model"], list(config.values["model_providers"])) == ("large", ["my.gateway"])
    assert "s3cret" not in " ".join(as_flags(config.values))
    assert list(config.secrets.values()) == ["s3cret", "s3cret"]


def test_codex_settings_are_passed_as_one_line_of_toml_each():
    values = {"a": {"my.gateway": {"args": ["x", {"y": 1.5}], "name": 'Café "1"\n'}}, "b": False, "c": "never"}
    flags = as_flags(values)
    assert flags[::2] == ["-c"] * 3 and not any("\n" in flag for flag in flags)
    assert tomllib.loads("\n".join(flags[1::2])) == values
