import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from autocode.process import bytecode


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state/autocode"


def test_bytecode_that_python_may_not_write_is_kept_in_our_state(tmp_path, state):
    module = tmp_path / "sample.py"
    script = "from autocode.process import bytecode; bytecode.keep_privately(); import sample; print(sample.VALUE)"

    def value_after_writing(text, time):
        module.write_text(f"VALUE = {text}")
        os.utime(module, (time, time))
        return int(subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path))

    assert value_after_writing(1, time=1) == 1 and not state.exists()
    state.mkdir(parents=True)
    assert value_after_writing(1, time=1) == 1
    assert value_after_writing(2, time=1) == 1  # the same size and time, so this came from the bytecode
    assert value_after_writing(2, time=2) == 2
    assert not (tmp_path / "__pycache__").exists()


def test_a_package_is_compiled_once_for_each_python(tmp_path, state):
    state.mkdir(parents=True)
    python, calls = tmp_path / "bin/python", tmp_path / "calls"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\necho call >> {calls}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    (tmp_path / "source").mkdir()
    (tmp_path / "source/module.py").touch()
    for name in ("first", "second"):
        package = Path(shutil.copytree(tmp_path / "source", tmp_path / name))
        bytecode.precompile(package, {"PATH": str(python.parent)})
        assert (package / f"__pycache__/module.{sys.implementation.cache_tag}.pyc").is_file()
    assert calls.read_text() == "call\n"
