"""`autocode init`."""

import json
from pathlib import Path

from autocode.checkout.git import locate
from autocode.cli.parser import Parser
from autocode.inputs.documents import PLACEHOLDER
from autocode.inputs.settings import read_file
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

{suite}
# setup-command = "make"  # builds each scratch checkout
# engine = "none"  # no reviewer: the checks and the proof decide alone
"""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode init", description="Writes autocode.toml and criteria.json. It overwrites nothing.")
    parser.add_argument(
        "--workspace", type=Path, default=Path.cwd(), metavar="DIR", help="a directory in the repository"
    )
    workspace = locate(parser.parse_args(argv).workspace)
    root, suites = workspace.root, detect(workspace).suites
    line = f"suite-command = {json.dumps(suites)}" if suites else '# suite-command = ["make test"]  # none was detected'
    if b"[tool.autocode]" in (read_file(root / "pyproject.toml") or b""):
        print("Kept the settings in pyproject.toml.")
    else:
        _create(root / "autocode.toml", _SETTINGS.format(suite=line))
    _create(root / "criteria.json", json.dumps(_CRITERIA, indent=2) + "\n")
    print(f"Suite: {', '.join(suites) or 'none detected; name it in autocode.toml'}")
    print("Next: commit autocode.toml, fill in criteria.json, make the change, and run")
    print("  autocode verify --base HEAD --criteria-file criteria.json")
    return 0


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x") as file:
            file.write(text)
    except FileExistsError:
        print(f"Kept {path}, which exists.")
    else:
        print(f"Wrote {path}")
