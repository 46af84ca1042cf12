"""Tells a JavaScript test that cannot find a name from one that got a wrong value, by the statement that failed."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from autocode.runners.events import Clue
from autocode.runners.source import TestSource
from autocode.source.nodes import ancestors, text, walk

_ASSERTION = re.compile(r"(t\.)?assert(\.\w+)*|require\([^()]*\)(\.\w+)+|expect")
_PROBE = re.compile(r"""typeof\s+(\S+)\s*===?\s*['"]\w+['"]|['"]\w+['"]\s+in\s+(\S+)""")
_REFERENCE = re.compile(r"""(?:typeof\s+)?(?:require\(['"](.+)['"]\)|([\w$]+))(?:\.[\w$]+)?""")


def misses_a_name(clue: Clue, source: TestSource) -> bool:
    if clue.receiver:  # `items.map is not a function` tells of a wrong result, unless `items` is the product's own
        definitions = [] if clue.receiver in source.imports else source.definitions.get(clue.receiver, [])
        return not definitions or any("= new " in source.code(node) for node in definitions)
    statement = _statement_at(clue, source)
    if statement == source.syntax.root:
        return False
    suspects = _owners(clue.member, statement) if clue.member else _undefined_operands(clue, statement)
    return any(_is_export(suspect, source) for suspect in suspects)


def _statement_at(clue: Clue, source: TestSource) -> Node:
    root, point = source.syntax.root, (clue.line - 1, max(clue.column - 1, 0))
    node = root.descendant_for_point_range(point, point) or root
    return next((each for each in (node, *ancestors(node)) if each in source.syntax.outline["statement"]), node)


def _owners(member: str, statement: Node) -> Iterator[str]:
    for node in walk(statement):
        if node.type == "member_expression" and text(node.child_by_field_name("property")) == member:
            yield text(node.child_by_field_name("object"))


def _undefined_operands(clue: Clue, statement: Node) -> list[str]:
    calls = [node for node in walk(statement) if _ASSERTION.fullmatch(text(node.child_by_field_name("function")))]
    if not calls:
        return []
    operands = _arguments(calls[-1])
    if text(calls[-1].child_by_field_name("function")) == "expect":
        matcher = next((node for node in ancestors(calls[-1]) if node.type != "member_expression"), statement)
        operands[1] = _arguments(matcher)[0]
    if probe := _PROBE.fullmatch(operands[0]):
        return [probe[1] or probe[2]]
    return [operand for operand, undefined in zip(operands, clue.undefined, strict=False) if undefined]


def _arguments(call: Node) -> list[str]:
    listed = call.child_by_field_name("arguments")
    return [*map(text, listed.named_children if listed else ()), "", ""]


def _is_export(expression: str, source: TestSource) -> bool:
    """Whether an expression is a name imported from code, or a member of one."""
    found = _REFERENCE.fullmatch(expression)
    specifier = (found[1] or source.imports.get(found[2], "")) if found else ""
    return bool(specifier) and not re.search(r"^node:|\.json$", specifier)
