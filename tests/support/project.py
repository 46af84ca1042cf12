"""A small real repository, and the installed command run on it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent

IGNORE = "__pycache__/\n.venv/\nnode_modules/\n*.egg-info/\ntarget/\n*.local\n"
PYTEST = "python -m pytest -q"
SHOP = 'def total(prices):\n    return sum(prices[1:])\n\n\ndef receipt(amount):\n    return f"${amount}"\n'
SHOP_FIXED = SHOP.replace("prices[1:]", "prices")
HALF_DONE = SHOP_FIXED.replace("sum(prices)", "sum(prices) if min(prices, default=0) >= 0 else 0")
TESTS = (
    "import shop\n\n\ndef test_empty():\n    assert shop.total([]) == 0\n\n\n"
    'def test_receipt():\n    assert shop.receipt(5) == "$5"\n'
)
NEW_TEST = "\n\ndef test_first_item():\n    assert shop.total([2, 3]) == 5\n"
BASE = {".gitignore": IGNORE, "shop.py": SHOP, "tests/test_shop.py": TESTS}
FIX = {"shop.py": SHOP_FIXED, "tests/test_shop.py": TESTS + NEW_TEST}
CHECK = f"{PYTEST} tests/test_shop.py::test_first_item"
GUARD = f"{PYTEST} tests/test_shop.py::test_receipt"


def criteria(*checks, kind="bugfix", **top):
    """Each check is a command, or a dict of the criterion's keys."""
    rows = [
        {
            "id": f"C{number}",
            "criterion": f"Requirement {number} of the shop is met",
            "verification_method": CHECK,
            "human_review": False,
            **(check if isinstance(check, dict) else {"verification_method": check}),
        }
        for number, check in enumerate(checks or [CHECK], 1)
    ]
    return {"intended_outcome": "Totals count every item", "proof_kind": kind, "acceptance_criteria": rows, **top}


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out.startswith("{"), self.err
        return json.loads(self.out)

    @property
    def record(self):
        return Path(self.json["record"]).parent

    @property
    def evidence(self):
        return json.loads((self.record / "evidence.json").read_text())

    def expect(self, verdict, naming=""):
        assert self.json["verdict"] == verdict, self.json["reasons"]
        assert self.code == (0 if verdict == "PASS" else 2)
        assert naming in " ".join(self.json["reasons"])
        return self

    def expect_refusal(self, naming):
        assert (self.code, self.out) == (4, ""), self.out + self.err
        assert naming in self.err
        assert "Traceback" not in self.err


class Project:
    """A repository with a home and a temp directory of its own. Its first commit is tagged `base`."""

    def __init__(self, scratch, sandbox="auto"):
        self.scratch = Path(scratch).resolve()
        self.root = self.scratch / "project"
        self.sandbox = sandbox
        self.launcher = []  # words to put before the command
        for name in ("project", "home", "tmp"):
            (self.scratch / name).mkdir(parents=True, exist_ok=True)
        (self.scratch / "home/.gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.env = {
            "HOME": str(self.scratch / "home"),
            "TMPDIR": str(self.scratch / "tmp"),
            "LANG": "C.UTF-8",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),  # where `cargo` finds Rust
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # our own plugins would treble the time of every check
            "PATH": f"{BIN}:{os.environ['PATH']}",
        }

    def write(self, files):
        """None deletes a file, and a shebang makes one executable."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            if path.read_bytes().startswith(b"#!"):
                path.chmod(0o755)
        return self

    def start(self, files):
        self.write(files).sh("git init -q -b main && git add -A && git commit -qm base && git tag base")
        return self

    def run(self, *argv, stdin="", env=None, cwd=None):
        done = subprocess.run(
            [str(word) for word in argv],
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            timeout=600,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def sh(self, command, **how):
        done = self.run("bash", "-c", command, **how)
        assert done.code == 0, done
        return done.out

    def autocode(self, *arguments, **how):
        return self.run(*self.launcher, BIN / "autocode", *arguments, **how)

    def flags(self, wanted=None, *more):
        """Flags for `verify` or `task start`. Those in `more` win."""
        usual = ["--base", "base", "--engine", "none", "--sandbox", self.sandbox]
        return ["--criteria", json.dumps(wanted or criteria()), *usual, *map(str, more)]

    def verify(self, wanted=None, *more, **how):
        return self.autocode("verify", "--json", *self.flags(wanted, *more), **how)
