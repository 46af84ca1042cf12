"""Edits of Python, JavaScript and TypeScript that are generated from the syntax tree."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node

from autocode.source.grammars import syntax_tree

PAIRS = ("== !=", "=== !==", "< >=", "> <=", "+ -", "and or", "&& ||", "True False", "true false")
OPPOSITE = {a: b for pair in map(str.split, PAIRS) for a, b in (pair, pair[::-1])}


class Edit(NamedTuple):
    path: str
    node: Node
    text: str


class Test(NamedTuple):
    path: str
    node: Node
    name: str


def apply(files, edits):
    """The files that the edits change, as they are afterwards. An edit that holds others replaces them."""
    changed = {}
    for edit in sorted(set(edits), key=lambda edit: -edit.node.start_byte):
        if not any(other.path == edit.path and _holds(other.node, edit.node) for other in edits):
            source = changed.get(edit.path, files[edit.path]).encode()
            start, end = edit.node.byte_range
            changed[edit.path] = (source[:start] + edit.text.encode() + source[end:]).decode()
    return changed


def regressions(files):
    for path, node in _nodes(files):
        text = node.text.decode()
        if node.type in OPPOSITE and "type" not in node.parent.type:
            yield Edit(path, node, OPPOSITE[text])
        elif node.type in ("integer", "number") and text.isdigit():
            yield Edit(path, node, str(int(text) + 1))
        elif node.type == "string" and text[0] in "'\"" and _is_value(node) and not text.endswith('"""'):
            yield Edit(path, node, f"{text[0]}x{text[1:]}")
        elif node.type == "expression_statement" and node.children[0].type != "string" and _is_in_function(node):
            yield Edit(path, node, _empty_statement(path))


def type_errors(files):
    """Wrong annotations, which no test can notice."""
    for path, node in _nodes(files):
        if node.type == "type_annotation":
            yield Edit(path, node, ": number")
        elif node.type == "type" and node.parent.type in ("function_definition", "typed_parameter"):
            yield Edit(path, node, "bytes")


def tests_in(files):
    for path, node in _nodes(files):
        if node.type == "function_definition" and (name := _field(node, "name")).startswith("test"):
            yield Test(path, node.parent if node.parent.type == "decorated_definition" else node, name)
        elif node.type == "call_expression" and _field(node, "function") in ("it", "test"):
            title = node.child_by_field_name("arguments").named_children[0]
            yield Test(path, node.parent, title.text.decode()[1:-1])


def failures(files, output):
    """Maps each test to the statements of it that a traceback names. This works for every runner."""
    failed = {}
    for test in tests_in(files):
        place = rf'\b{re.escape(PurePosixPath(test.path).name)}(?::|", line )(\d+)'
        for row in sorted({int(line) - 1 for line in re.findall(place, output)}):
            if _has_row(test.node, row):
                inner = [node for node in _below(test.node) if node.type.endswith("_statement") and _has_row(node, row)]
                failed.setdefault(test, []).extend(inner[-1:])
    return failed


def deleted(test, statements):
    return [Edit(test.path, test.node, "")]


def skipped(test, statements):
    text, indent = test.node.text.decode(), " " * test.node.start_point.column
    if test.path.endswith(".py"):
        return [Edit(test.path, test.node, f'@__import__("unittest").skip("flaky")\n{indent}{text}')]
    return [Edit(test.path, test.node, text.replace("(", ".skip(", 1))]


def negated(test, statements):
    return [Edit(test.path, node, _negation(node.text.decode())) for node in statements]


def weakened(test, statements):
    """tape counts assertions, so there one that always holds takes the place of the failing one."""
    return [
        Edit(test.path, node, "t.pass();" if node.text.startswith(b"t.") else _empty_statement(test.path))
        for node in statements
    ]


def _negation(assertion):
    if assertion.startswith("assert "):
        return f"assert not ({assertion.removeprefix('assert ')})"
    assertion = re.sub(r"\.(equal|same|\w+Equal)\(", lambda m: f".not{m[1][0].upper()}{m[1][1:]}(", assertion)
    return assertion.replace(".notAssertEqual(", ".assertNotEqual(").replace(".toBe(", ".not.toBe(")


def _empty_statement(path):
    return "pass" if path.endswith(".py") else ";"


def _nodes(files):
    return ((path, node) for path, text in files.items() for node in _below(syntax_tree(path, text.encode())))


def _below(node):
    for child in node.children:
        yield child
        yield from _below(child)


def _field(node, name):
    return node.child_by_field_name(name).text.decode()


def _has_row(node, row):
    return node.start_point.row <= row <= node.end_point.row


def _holds(outer, inner):
    return outer != inner and outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def _is_value(string):
    return string.parent.type != "expression_statement" and _is_in_function(string)


def _is_in_function(node):
    return node.parent is not None and (
        node.parent.type in ("block", "statement_block") or _is_in_function(node.parent)
    )
