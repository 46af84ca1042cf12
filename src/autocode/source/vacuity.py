"""Reads whether a test that passed could have failed. In doubt, it could.

This is for JavaScript, Go and Rust. Python's reporter decides for itself, since it sees whether product code ran.
"""

import re

from tree_sitter import Node

from autocode.model.runs import TestName
from autocode.source.nodes import contains, text, walk
from autocode.source.tests import TestFile, name_nodes

CANNOT_FAIL = "has neither a call nor an assertion that could fail"

# A call, a template or macro, Rust's `?`, JSX or a receive from a channel, and the keywords that run or end code.
_ACTS = re.compile(r"[(`!?<]|\b(new|throw|await|yield|should|return)\b")


def why_vacuous(file: TestFile, name: TestName) -> str:
    """A clause to follow the test's id, or "" for a test that proves something. Any call may reach the product."""
    bodies = file.bodies(name)
    is_vacuous = bool(bodies) and all(_uses_nothing(file, body) or _does_nothing(file, body) for body in bodies)
    return CANNOT_FAIL if is_vacuous else ""


def _uses_nothing(file: TestFile, body: Node) -> bool:
    """Whether every name in it is its own, a builtin, or only compared with itself."""
    own = file.definitions_in(body)
    tautologies = [node for node in walk(body) if node in file.syntax.testing["tautology"]]
    used = [name for name in name_nodes(body) if not file.is_builtin(name) and text(name) not in own]
    used += [node for node in walk(body) if node.type in ("this", "import")]
    return all(any(contains(tautology, name) for tautology in tautologies) for name in used)


def _does_nothing(file: TestFile, body: Node) -> bool:
    is_expression = "block" not in body.type  # its value may be a promise that the runner waits for
    return not is_expression and not _ACTS.search(file.code(body))
