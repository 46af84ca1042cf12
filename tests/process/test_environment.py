"""What children see of our environment, and what is masked on the way out."""

import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.process import environment
from autocode.process.credentials import Mask, is_credential

SECRET = "Zq7\"vX\\9'k\nLm4<pR8w/Ty2 Hn6é"


def test_credentials_are_told_from_other_variables():
    assert all(is_credential(name, "x") for name in ("GH_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "MYSQL_PWD"))
    assert not any(is_credential(name, "x") for name in ("PATH", "PWD", "KEYBOARD", "GIT_AUTHOR_NAME", "MAX_TOKENS"))


def test_only_the_password_of_a_url_is_secret():
    mask = Mask({"DATABASE_URL": "postgres://me:hunter%2322@localhost/x"})
    assert mask.text("postgres at localhost took hunter#22") == "postgres at localhost took [DATABASE_URL]"


@pytest.mark.parametrize("shown", [SECRET, repr(SECRET)[1:-1], json.dumps(SECRET)[1:-1], " ".join(SECRET.split())])
def test_a_secret_is_masked_however_it_is_escaped(shown):
    assert Mask({"API_KEY": SECRET}).data(f"<{shown}>".encode() + b"\xff") == b"<[API_KEY]>\xff"


def test_a_secret_is_masked_when_wrapped_or_shortened():
    secret = "MadeUp0123456789abcdefghijklmnop"
    mask = Mask({}, [("NAME", secret)])
    assert mask.text(textwrap.fill(secret, 16)) == "[NAME]\n[NAME]"
    assert (
        mask.text(f"'{secret[:12]}' or '{secret[:5]}...' or '...{secret[-4:]}'") == "'[NAME]' or '[NAME]' or '[NAME]'"
    )


@given(st.integers(0, 18), st.integers(8, 26), st.text("-. \n", max_size=9))
def test_any_long_piece_is_masked_at_any_place(start, length, before):
    secret = "abcdefghijklmnopqrstuvwxyz"
    masked = Mask({"TOKEN": secret}).text(before + secret[start : start + length] + "!")
    assert masked.endswith("[TOKEN]!") and not set(masked) & set(secret)


def test_inline_git_settings_are_dropped_but_for_safe_directories(monkeypatch):
    for name in environment.git_redirects():
        monkeypatch.delenv(name)
    inline = {"COUNT": "1", "KEY_0": "core.excludesFile", "VALUE_0": "/x", "GLOBAL": "/dev/null", "SYSTEM": "/etc/x"}
    for name, value in (inline | {"PARAMETERS": "'a.b=c' 'safe.directory'='/my work'"}).items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert environment.refused_git_variables() == ["GIT_CONFIG_SYSTEM"]
    seen = {name[11:]: value for name, value in environment.for_checks(()).items() if name.startswith("GIT_CONFIG_")}
    assert seen == {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": "/my work", "GLOBAL": "/dev/null"}


def test_no_child_can_write_a_ci_jobs_results(monkeypatch):
    names = {"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"}
    for name in (*names, "AUTOCODE_KEY", "GITHUB_SHA", "CLAUDE_MAX_RETRIES"):
        monkeypatch.setenv(name, "x")
    for seen in (environment.for_checks(names), environment.for_reviewers()):
        assert {seen[name] for name in names} == {"/dev/null"}
        assert "AUTOCODE_KEY" not in seen and {"GITHUB_SHA", "CLAUDE_MAX_RETRIES"} <= seen.keys()
