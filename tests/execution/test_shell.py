"""What a command finds around it."""

import os
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest

from autocode.execution import env_files
from autocode.execution.scratch import numbered_space
from autocode.execution.shell import restored_for_macos
from tests.support.shell import CHECK, fixed, wanted


def test_temp_directories_are_short_and_take_the_smallest_free_number(tmp_path):
    with ExitStack() as held:
        first, second = (held.enter_context(numbered_space(tmp_path)) for _ in range(2))
        assert first != second and first.name.isdigit() and len(str(first)) <= len(str(first.parents[1])) + 18
        (first / "left").touch()
    assert not Path(first, "left").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_control_run_gets_an_env_files_settings_and_none_of_its_secrets(tmp_path, encoding):
    text = 'DEBUG=1\r\n# was hunter22\nexport KEY="one\ntwo"\nURL=pg://me:pw@db/x  # mine\n'
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    debug, key, url = env_files.with_stand_ins(tmp_path / ".env").splitlines()
    assert debug == "DEBUG=1" and key.startswith("KEY=stand-in") and url.endswith("@stand-in.invalid/stand-in")


def test_the_shell_sets_the_dynamic_linkers_variables_again():
    assert restored_for_macos({"DYLD_LIBRARY_PATH": "/a b", "A": "1"}) == "export DYLD_LIBRARY_PATH='/a b'; "


def test_a_conda_environment_that_is_named_through_a_link_is_not_written_to(isolated):
    real, prefix = isolated.scratch / "envs/shop", isolated.scratch / "link/shop"
    (real / "conda-meta").mkdir(parents=True)
    prefix.parent.symlink_to(real.parent)
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": "shop"}
    fixed(isolated).verify(wanted(f'touch "$CONDA_PREFIX/conda-meta/left" && {CHECK}'), env=env).expect("PASS")
    assert not (real / "conda-meta/left").exists()


def test_the_projects_environment_that_is_activated_through_a_link_is_not_written_to(isolated):
    real, prefix = isolated.root / ".venv", isolated.scratch / "link/.venv"
    fixed(isolated, {".gitignore": ".venv/\n"})
    venv.create(real, symlinks=True)
    prefix.parent.symlink_to(isolated.root)
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "VIRTUAL_ENV": str(prefix)}
    isolated.verify(wanted(f'touch "$VIRTUAL_ENV/left" && {CHECK}'), env=env).expect("PASS")
    assert not (real / "left").exists()
