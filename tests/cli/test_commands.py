import json
import os
import pty
import subprocess

import anyio
import pytest

import autocode
from tests.support.project import BIN
from tests.support.shell import CHECK, WRONG, fixed, wanted


def test_init_then_doctor(fixed):
    assert fixed.autocode("init").code == 0
    fixed.autocode("verify", "--base", "base", "--criteria-file", "criteria.json").expect_refusal("placeholder")
    fixed.write({"criteria.json": "mine"}).autocode("init")
    assert (fixed.root / "criteria.json").read_text() == "mine"
    output = fixed.autocode("doctor", env={"PATH": f"{BIN}:{os.defpath}"}).out
    assert all(word in output for word in ("python -m pytest -q", "Sandbox", "Hook"))


def test_clean_keeps_the_newest(project):
    old, new = (fixed(project).verify(wanted()), project.verify(wanted()))
    assert project.autocode("clean", "--keep", 1).out == "Removed 1 record and 4 cached results.\n"
    assert (old.record.exists(), new.record.exists()) == (False, True)


@pytest.mark.parametrize(
    ("name", "key"), [("criteria", "acceptance_criteria"), ("verdict", "gate"), ("evidence", "checks")]
)
def test_schemas(project, name, key):
    assert key in json.loads(project.autocode("schema", name).out)["required"]


def test_version_and_a_mistyped_command(project):
    assert project.autocode("--version").out == f"autocode {autocode.__version__}\n"
    project.autocode("verfy").expect_refusal("Did you mean verify")


def test_a_terminal_gets_colour_and_a_pipe_gets_none(project):
    flags = fixed(project).flags(wanted(CHECK, WRONG))
    plain = project.autocode("verify", *flags)
    assert "\x1b" not in plain.out + plain.err and "C1: PASS" in plain.err and f"Reproduce with: {WRONG}" in plain.out
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        env = project.env | {"TERM": "xterm"}
        subprocess.run(
            [BIN / "autocode", "verify", *flags], cwd=project.root, env=env, stdout=terminal, stderr=subprocess.DEVNULL
        )
        assert b"\x1b[1;31mFAIL" in screen.read(4096)


def test_an_ascii_locale_loses_no_verdict(project):
    (project.scratch / "c.json").write_text(json.dumps(wanted({"verification_method": CHECK, "id": "Reçu"})))
    flags = ["--base", "base", "--engine", "none", "--criteria-file", "../c.json"]
    env = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert fixed(project).autocode("verify", *flags, env=env).code == 0
    assert project.autocode("verify", "--json", *flags, env=env).json["perCondition"][0]["id"] == "Reçu"


def test_the_python_api(project, monkeypatch):
    monkeypatch.setattr(os, "environ", fixed(project).env)
    options = {"workspace": project.root, "base": "base", "criteria": wanted(), "engine": "none"}
    assert autocode.verify(**options).gate.passed
    result = anyio.run(lambda: autocode.verify_async(**options | {"criteria": wanted(WRONG)}), backend="asyncio")
    assert isinstance(result, autocode.Result) and result.per_condition[0].result == "FAIL"
    with pytest.raises(autocode.Refused, match="Did you mean jobs"):
        autocode.verify(**options, job=1)
