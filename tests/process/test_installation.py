"""The digest of our own code, and the version that names it."""

import json
import shutil
from pathlib import Path

import pytest

import autocode
from autocode.process.installation import code_digest, package_digest

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def package(tmp_path):
    return Path(shutil.copytree(Path(autocode.__file__).parent, tmp_path / "autocode"))


def test_the_digest_is_the_same_in_another_place_with_other_bytecode_and_with_a_wheels_examples(package):
    shutil.rmtree(package / "__pycache__", ignore_errors=True)
    shutil.copytree(REPOSITORY / "conditions/examples", package / "conditions/examples", dirs_exist_ok=True)
    for name in ("old.pyc", ".DS_Store", "api.py~"):
        (package / name).write_text("clutter")
    assert package_digest(package) == code_digest()


@pytest.mark.parametrize("name", ["verdict.py", "review/prompts/judge.md", "runners/reporters/node/jest.cjs", "new.py"])
def test_any_edit_to_a_shipped_file_changes_the_digest(package, name):
    with (package / name).open("a") as file:
        file.write("\n")
    assert package_digest(package) != code_digest()


def test_the_plugin_has_the_packages_version():
    assert json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_text())["version"] == autocode.__version__
