"""Writes a language's snippets into a copy of a file. Edits are made on bytes."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Template
from typing import NamedTuple

from tree_sitter import Node

from autocode.source import Syntax
from autocode.source.language import Snippets


class Patch(NamedTuple):
    start: int
    end: int
    text: str  # bytes that are not UTF-8 are escaped as surrogates
    needs_helper: bool = False


def filled(syntax: Syntax, node: Node, snippet: str) -> Patch:
    """Puts a snippet, named by its field in `Snippets`, in the place of a node."""
    snippets = syntax.language.snippets
    code = syntax.source[node.start_byte : node.end_byte].decode(errors="surrogateescape")
    new = Template(getattr(snippets, snippet)).substitute(_helpers(snippets), code=code)
    return Patch(node.start_byte, node.end_byte, new + "\n" * (code.count("\n") - new.count("\n")), snippet == "wrong")


def crash_before(syntax: Syntax, statement: Node) -> Patch:
    indent = syntax.source[statement.start_byte - statement.start_point[1] : statement.start_byte].decode("latin-1")
    crash = Template(syntax.language.snippets.crash).substitute(indent=indent)
    return Patch(statement.start_byte, statement.start_byte, crash)


def rewritten(syntax: Syntax, patches: Iterable[Patch]) -> bytes:
    ordered, snippets, source = sorted(patches), syntax.language.snippets, syntax.source
    if any(patch.needs_helper for patch in ordered):
        ordered[:0] = [Patch(node.end_byte, node.end_byte, snippets.header) for node in syntax.roles["header"]]
        ordered.append(Patch(len(source), len(source), Template(snippets.footer).substitute(_helpers(snippets))))
    parts, position = [], 0
    for patch in ordered:
        parts += [source[position : patch.start], patch.text.encode(errors="surrogateescape")]
        position = patch.end
    return b"".join([*parts, source[position:]])


@cache
def _helpers(snippets: Snippets) -> dict[str, str]:
    helper = (files("autocode.source") / "wrong" / snippets.helper).read_text()
    inline = " ".join(row.strip() for row in helper.splitlines() if not row.startswith("//"))
    return {"helper": helper, "inline_helper": inline, "quoted_helper": json.dumps(helper)}
