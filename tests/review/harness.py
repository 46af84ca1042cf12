"""A reviewer with trees that are plain dictionaries, and scripted programs for the `command` engine."""

import json
import os
import shlex
import sys
import textwrap
from pathlib import Path

from hypothesis import strategies as st

from autocode.execution.sandbox.confinement import ReviewerConfinement
from autocode.model.conditions import Condition
from autocode.model.reviews import Question, ReviewRequest
from autocode.model.settings import Settings
from autocode.process.credentials import Mask
from autocode.review.engines.table import choose_engine
from autocode.review.reviewer import Reviewer
from tests.support.project import SHOP, SHOP_FIXED

DIFF = "diff --git a/shop.py b/shop.py\n-    return sum(prices[1:])\n+    return sum(prices)\n"
CITATION = {"path": "shop.py", "start_line": 1, "end_line": 2, "quote": "return sum(prices)"}
YES = {"id": "C1", "met": True, "confidence": 0.9, "reason": "It sums every price.", "evidence": [CITATION]}
NO = {**YES, "met": False, "reason": "Refunds are not handled."}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)

# A script changes `rows` or `answer`, or exits. `calls` counts this call too.
PROGRAM = """\
import json, os, sys, time
from pathlib import Path
request = json.load(sys.stdin)
with open({log!r}, "a") as log:
    log.write(json.dumps({{**request, "env": dict(os.environ), "cwd": os.getcwd()}}) + "\\n")
calls = len(Path({log!r}).read_text().splitlines())
rows = [{{**{yes!r}, "id": criterion["id"]}} for criterion in request["criteria"]]
answer = {{"perCondition": rows}} if request["task"] == "judge" else {{"restatement": "No price is left out"}}
{script}
print(json.dumps(answer))
"""


def reply(*rows):
    return json.dumps({"perCondition": list(rows)})


def question(name="C1", results="The check passed.", artifacts=None):
    return Question(Condition(name, f"Requirement {name} is met", "pytest", "pytest"), results, artifacts or {})


def review_request(*questions, diff=DIFF):
    return ReviewRequest("Totals count every item", questions or (question(),), "fixed", diff)


def finding(review, name="C1"):
    assessment = review.assessments[name]
    assert not assessment.evidence
    (only,) = assessment.findings
    return only


def lay_out(files, folder):
    """A Path stands for a symbolic link to it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
            continue
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)
    return folder


class Harness:
    def __init__(self, scratch):
        self.scratch = scratch
        self.folder = scratch / "reviews"
        self.folder.mkdir(exist_ok=True)
        self.trees = {"fixed": {"shop.py": SHOP_FIXED}, "reverted": {"shop.py": SHOP}}
        self._log = scratch / "requests.jsonl"

    async def export(self, tree, directory):
        assert not directory.exists()
        lay_out(self.trees[tree], directory)

    def reviewer(self, **settings):
        chosen = Settings(**settings)
        return Reviewer(
            choose_engine(chosen), chosen, self.folder, self.export, Mask(os.environ), ReviewerConfinement(None, ())
        )

    def program(self, script=""):
        return PROGRAM.format(log=str(self._log), yes=YES, script=textwrap.dedent(script))

    def command(self, script=""):
        (self.scratch / "scripted.py").write_text(self.program(script))
        return shlex.join([sys.executable, str(self.scratch / "scripted.py")])

    def scripted(self, script="", **settings):
        return self.reviewer(engine_command=self.command(script), **settings)

    @property
    def requests(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()] if self._log.exists() else []
