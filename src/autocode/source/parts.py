"""Divides a file into nested parts (statements, blocks, clauses and declarations) that can be compared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tree_sitter import Node

from autocode.source.crashes import Rules
from autocode.source.nodes import lines, text
from autocode.source.program import DIRECTIVE

# Where a part stands: in a block, as a branch with no braces, as a body that is one expression, or anywhere else.
# "after" stands for the place that follows a statement.
Position = Literal["statement", "branch", "expression", "other", "after"]

_LAYOUT = frozenset((",", ";", "else", "parenthesized_expression"))
_ATTRIBUTES = ("attribute_item", "decorator")  # siblings that belong to the item after them
_WRAPPER = re.compile(
    r"(export|expression)_statement|decorated_definition|(template|lexical|variable)_declaration"
    r"|variable_declarator|assignment(_expression)?|pair|(public_)?field_definition"
)
_RUST_TEST = re.compile(rb"#\[(cfg\((all\()?test\b|(\w+::)*(rs)?test(_case)?\b)")
_COMPILE_TIME = re.compile(rb"(pub\S* )?(const|static) \w+\s*:[^=;]{1,200}=\s*\{|[^(){};]{0,200}\bconst(expr|eval)\b")
_QUOTED = re.compile(rb"""(\w*)('''|\"\"\"|'|")(.*)\2""", re.DOTALL)
# Imports, exports and the like. They come with new code that no test runs, so they must not vouch for it.
_DECLARATION = re.compile(
    rb"(import|from|(pub\S* )?(use|mod)|using|package|require(_relative|_once)?|#\s*include|pass|__all__"
    rb"|module\.exports|export default)\b(?![.(]\w)|(private|protected|public)$"
    rb"|export\s*[{*]|exports\.\w+ = \w+;?$|['\"]use \w|\"\"\"|\.\.\."
    rb"|(const|let|var)\b[^=]{1,500}=\s*require\("
)
_NOT_DECLARING = re.compile("parameter|annotation|attribute|scoped|qualified|invocation|access|expression")


@dataclass(eq=False)
class Part:
    node: Node
    start: int  # before its attributes
    position: Position = "other"
    parent: "Part | None" = None
    index: int = 0  # among its parent's children
    holds_statements: bool = False
    is_definition: bool = False
    is_in_function: bool = False
    children: "list[Part]" = field(default_factory=list)
    tokens: list[object] = field(default_factory=list)  # its own syntax, without layout, comments and its children
    lines: set[int] = field(default_factory=set)  # of those tokens
    names: set[bytes] = field(default_factory=set)  # that it declares
    own_hash: int = 0
    whole_hash: int = 0

    @property
    def is_declaration(self) -> bool:
        return not self.is_in_function and bool(_DECLARATION.match(self.node.text or b""))

    def walk(self) -> "Iterator[Part]":
        stack = [self]
        while stack:
            part = stack.pop()
            yield part
            stack += reversed(part.children)


def divide(root: Node, source: bytes, rules: Rules) -> Part:
    divider = _Divider(source, rules)
    whole = Part(root, 0, holds_statements=rules.is_script)
    for part in whole.walk():  # It finds each part's children just before it visits them.
        divider.fill(part)
    for part in reversed(list(whole.walk())):
        part.own_hash = hash(tuple(part.tokens))
        part.whole_hash = hash((part.own_hash, *(child.whole_hash for child in part.children)))
    return whole


@dataclass
class _Child:
    node: Node
    parent_type: str = ""
    field_name: str = ""
    is_item: bool = False  # one of the statements or declarations that its parent lists
    is_in_function: bool = False
    attributes: tuple[Node, ...] = ()


class _Divider:
    def __init__(self, source: bytes, rules: Rules) -> None:
        self.source, self.rules = source, rules
        self.blocks, self.functions, self.erased, self.first, self.expressions = (
            frozenset(types.split())
            for types in (rules.blocks, rules.functions, rules.erased, rules.first, rules.expressions)
        )
        self.lists = self.blocks.union(rules.members.split())
        self.groups = self.lists.union(rules.clauses.split())
        self.definitions = self.functions.union(rules.types.split())

    def fill(self, part: Part) -> None:
        """Reads the part's own tokens, and makes its children."""
        # No crash may stand in what the compiler evaluates.
        is_opaque = (
            not self.rules.is_script
            and part.node.type not in self.lists
            and _COMPILE_TIME.match(self.source, part.node.start_byte, part.node.end_byte)
        )
        stack: list[_Child | None] = [_Child(part.node, is_in_function=part.is_in_function)]
        while stack:
            child = stack.pop()
            if child is None:
                part.tokens.append(None)  # the end of a node
            elif child.node != part.node and not is_opaque and self._is_part(child):
                part.children.append(self._part(child, part))
            elif _is_token(child.node):
                self._add_token(child, part)
            else:
                if child.node.type not in _LAYOUT:
                    part.tokens.append(child.node.type)
                    stack.append(None)
                stack += reversed(list(self._children(child)))

    def _children(self, parent: _Child) -> Iterator[_Child]:
        """Without those that mean nothing to the running product."""
        kind, nodes = parent.node.type, _with_fields(parent.node)
        is_in_function = parent.is_in_function or kind in self.functions
        label_end = max((node.end_byte for node, _ in nodes if node.type in (":", "->")), default=0)
        attributes: list[Node] = []
        for node, name in nodes:
            if self._is_ignored(node, parent.node):
                continue
            is_code = node.is_named and "comment" not in node.type
            is_item = is_code and kind in self.lists and name in ("", "body") and node.start_byte >= label_end
            if is_item and node.type in _ATTRIBUTES:
                attributes.append(node)
                continue
            if not any(_RUST_TEST.match(self.source, attribute.start_byte) for attribute in attributes):
                yield _Child(node, kind, name, is_item, is_in_function, tuple(attributes))
            attributes.clear()

    def _is_ignored(self, node: Node, parent: Node) -> bool:
        kind = node.type
        if not node.is_named:
            return kind in _LAYOUT or (kind in ("(", ")") and parent.type in _LAYOUT)
        if "comment" in kind:
            return not DIRECTIVE.search(text(node))
        if kind == "export_statement":
            return node.named_children[-1].type in self.erased if node.named_child_count else False
        is_docstring = kind == "expression_statement" and [child.type for child in node.children] == ["string"]
        return kind in self.erased or (is_docstring and parent.type in ("module", "block") and parent.child_count > 1)

    def _is_part(self, child: _Child) -> bool:
        node = child.node
        if not node.is_named or "comment" in node.type:
            return False
        is_method = node.type == "pair" and self._is_definition(node)
        return child.is_item or node.type in self.groups or is_method or self._position(child, None) != "other"

    def _position(self, child: _Child, parent: Part | None) -> Position:
        kind = child.node.type
        if kind in self.first or (kind in self.groups and kind not in self.functions):
            return "other"
        if f"{child.parent_type}.{child.field_name}" in self.expressions:
            return "expression"
        if child.is_item:
            return "statement" if parent and parent.holds_statements else "other"
        is_branch = child.parent_type == "else_clause" or (
            child.parent_type == "if_statement" and child.field_name in ("consequence", "alternative", "body")
        )
        return "branch" if is_branch and self.rules.has_braces and kind.endswith("_statement") else "other"

    def _part(self, child: _Child, parent: Part) -> Part:
        node = child.node
        return Part(
            node,
            (*child.attributes, node)[0].start_byte,
            self._position(child, parent),
            parent,
            len(parent.children),
            holds_statements=parent.holds_statements if node.type.startswith("preproc") else node.type in self.blocks,
            is_definition=self._is_definition(node),
            is_in_function=child.is_in_function,
            tokens=[attribute.text for attribute in child.attributes],
        )

    def _is_definition(self, node: Node) -> bool:
        while _WRAPPER.fullmatch(node.type) and node.named_child_count:
            node = node.named_children[-1]
        return node.type in self.definitions

    def _add_token(self, child: _Child, part: Part) -> None:
        node = child.node
        token = node.text or b""
        quoted = _QUOTED.fullmatch(token) if node.type == "string" else None
        part.tokens.append((quoted[1], quoted[3], node.child_count) if quoted else token)
        part.lines.update(lines(node))
        is_name = child.field_name in ("name", "declarator") or child.parent_type == "variable_declaration"
        if is_name and "identifier" in node.type and not _NOT_DECLARING.search(child.parent_type):
            part.names.add(token)


def _is_token(node: Node) -> bool:
    kind = node.type
    return not node.child_count or kind in ("string", "heredoc_body") or kind.endswith(("string_literal", "comment"))


def _with_fields(node: Node) -> list[tuple[Node, str]]:
    """A cursor reads them in one pass, while `field_name_for_child` starts afresh for each child."""
    cursor, children = node.walk(), []
    has_more = cursor.goto_first_child()
    while has_more and cursor.node:
        children.append((cursor.node, cursor.field_name or ""))
        has_more = cursor.goto_next_sibling()
    return children
