"""`autocode init`."""

import json
from pathlib import Path

import tomlkit

from autocode.checkout.git import locate
from autocode.cli.parser import Parser
from autocode.inputs.documents import PLACEHOLDER
from autocode.inputs.settings import read_file
from autocode.model.text import one_line, printable
from autocode.pipeline.detect import detect

_CRITERIA = {
    "intended_outcome": f"{PLACEHOLDER}: what the change is for, in one sentence",
    "proof_kind": "bugfix",
    "acceptance_criteria": [
        {
            "id": "C1",
            "criterion": f"{PLACEHOLDER}: one thing that must be true afterwards",
            "verification_method": f"{PLACEHOLDER}: a command that fails before the change and passes after it",
            "human_review": False,
        }
    ],
}
_SETTINGS = """\
# Defaults for `autocode verify`: any of its flags, without the dashes.
# They are read from the base commit, so commit this file before you rely on it.

{lines}
# engine = "none"  # no reviewer: the checks and the proof decide alone
"""
_NEXT = """
Next: run `autocode doctor` to try these, and commit autocode.toml. Then make a change with a test, and run
  autocode verify --auto
To state conditions of your own, fill in criteria.json, and run
  autocode verify --base HEAD --criteria-file criteria.json"""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode init", description="Writes autocode.toml and criteria.json. It overwrites nothing.")
    parser.add_argument(
        "--workspace", type=Path, default=Path.cwd(), metavar="DIR", help="a directory in the repository"
    )
    workspace = locate(parser.parse_args(argv).workspace)
    root, found = workspace.root, detect(workspace)
    lines = "\n".join(
        (
            _setting("suite-command", found.suites, ["make test"], "the whole suite"),
            _setting("install-command", found.install, "npm ci", "runs once for each set of manifests and lock files"),
            _setting("setup-command", found.build, "make", "builds each tree once"),
        )
    )
    if b"[tool.autocode]" in (read_file(root / "pyproject.toml") or b""):
        print("Kept the settings in pyproject.toml.")
    else:
        _create(root / "autocode.toml", _SETTINGS.format(lines=lines))
    _create(root / "criteria.json", json.dumps(_CRITERIA, indent=2) + "\n")
    for topic, command in (("Suite", ", ".join(found.suites)), ("Install", found.install), ("Build", found.build)):
        print(printable(f"{topic}: {one_line(command) or 'none detected'}"))
    print(_NEXT)
    return 0


def _setting(key: str, found: object, example: object, meaning: str) -> str:
    line = f"{tomlkit.dumps({key: found or example}).strip()}  # {meaning}"
    return line if found else f"# {line}; none was detected"


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x") as file:
            file.write(text)
    except FileExistsError:
        print(f"Kept {path}, which exists.")
    else:
        print(f"Wrote {path}")
