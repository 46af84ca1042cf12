"""What a file imports, and which names it offers to others. Each language has one module."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from autocode.source.nodes import ancestors, text


class Import(NamedTuple):
    """Something that a file cannot do without. An import that is allowed to fail is none."""

    module: str  # as it is written
    names: tuple[str, ...]  # a name in that module, then a name in that one, and so on
    line: int


@dataclass
class Exports:
    names: set[str] = field(default_factory=set)
    stars: list[str] = field(default_factory=list)  # the modules whose names it passes on
    is_open: bool = False  # it may offer any other name too


def is_guarded(node: Node, guards: Mapping[str, str]) -> bool:
    """Whether the code around a node expects that it may fail.

    `guards` has a pattern for each type of node that can do so. It is sought in that node's condition, callee,
    decorators and error handlers.
    """
    return any(
        re.search(guards[above.type], text(part))
        for above in ancestors(node)
        if above.type in guards
        for part in _deciding_parts(above)
    )


def _deciding_parts(node: Node) -> list[Node]:
    fields = ("condition", "function", "method", "left")
    clauses = ("except_clause", "catch_clause", "rescue", "with_clause", "decorator")
    parts = [part for name in fields for part in node.children_by_field_name(name)]
    return parts + [child for child in node.children if child.type in clauses]
