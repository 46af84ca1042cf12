"""Finds the definitions in a tree-sitter tree that do nothing until code names them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from autocode.source.nodes import text, walk
from autocode.source.program import ENTRY_POINT, Scope


class Rule(NamedTuple):
    types: str  # of the nodes
    header: str  # matches all that stands before the name
    scope: Scope


_JAVASCRIPT = (
    Rule("function_declaration generator_function_declaration class_declaration lexical_declaration", ".*", "file"),
    Rule("export_statement", r"export (?!default |type |interface |declare ).*", "exported"),
    Rule("expression_statement", r"(module\.)?exports\.", "exported"),
    Rule("method_definition", r"private .*", "file"),
)
_C = (Rule("function_definition", r"static [\w\s*&:<>]*", "project"),)
# What Go, Rust, Java and C# mark as public has users that we cannot see, so no rule matches it.
_RULES = {
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "go": (Rule("function_declaration method_declaration type_spec const_spec var_spec", ".*", "folder"),),
    "rust": (
        Rule("function_item const_item static_item struct_item enum_item type_item", r"(?!pub |.*extern).*", "project"),
    ),
    "java": (
        Rule("method_declaration", r"private [^@]*", "file"),
        Rule("method_declaration", r"static [^@]*", "project"),
        Rule("field_declaration", r"private static final [^@]*", "file"),
        Rule("class_declaration", r"(final )?class ", "project"),
    ),
    "c_sharp": (Rule("method_declaration", r"private .*", "project"),),
    "kotlin": (Rule("function_declaration", r"private (?!operator)[^@]*", "file"),),
    "php": (Rule("method_declaration", r"private .*", "project"), Rule("function_definition", "function ", "exported")),
    "ruby": (Rule("method", "def ", "exported"),),
    "c": _C,
    "cpp": _C,
}
GO_GROUPS = {"const_declaration", "var_declaration", "type_declaration", "var_spec_list"}
_CONTAINERS = GO_GROUPS | {
    *("class_declaration", "class_body", "declaration_list", "export_statement"),
    *("impl_item", "mod_item", "namespace_declaration"),
}
_FUNCTION = re.compile(r"function|method|func_literal|lambda|closure")
_ACTION = re.compile(r"call|invocation|new_|creation|await|assignment|update|iota|heritage|super|static_(init|block)")
_LINT_ATTRIBUTE = re.compile(r"#!?\[(allow|warn|expect|must_use|doc)\b")
_MARK = re.compile(r"decorator|attribute_item|(marker_)?annotation")


def removable(grammar: str, root: Node) -> Iterator[tuple[Node, str, Scope]]:
    """Each such definition, with its name and its scope."""
    stack = [root]
    while stack:
        parent, is_marked = stack.pop(), False
        for node in parent.named_children:
            if not is_marked and parent.type != "export_statement" and (found := _definition(grammar, node)):
                yield node, *found
            if node.type in _CONTAINERS and not _members_are_tied(node):
                stack.append(node)
            if "comment" not in node.type and not is_lint_attribute(node):
                is_marked = bool(_MARK.fullmatch(node.type))


def is_lint_attribute(node: Node) -> bool:
    """Rust writes as attributes what other languages say in comments."""
    return node.type.endswith("attribute_item") and bool(_LINT_ATTRIBUTE.match(text(node)))


def _members_are_tied(node: Node) -> bool:
    """A trait calls its methods without naming the type, and a Go constant may take its value from its place."""
    if node.type == "const_declaration":
        return "iota" in text(node) or any(spec.child_count == 1 for spec in node.named_children)
    return node.child_by_field_name("trait") is not None


def _definition(grammar: str, node: Node) -> tuple[str, Scope] | None:
    rules = [rule for rule in _RULES.get(grammar, ()) if node.type in rule.types.split()]
    name = _name(node) if rules else None
    if name is None or ENTRY_POINT.fullmatch(text(name)) or (grammar == "go" and text(name)[0].isupper()):
        return None
    header = (node.text or b"")[: name.start_byte - node.start_byte].decode(errors="replace")
    scope = next((rule.scope for rule in rules if re.fullmatch(rule.header, header, re.DOTALL)), None)
    return (text(name), scope) if scope and _is_inert(node) else None


def _name(node: Node) -> Node | None:
    """None unless the node defines exactly one name."""
    while node.child_count:
        fields = ("name", "declaration", "declarator", "left", "property")
        inner = next(filter(None, map(node.children_by_field_name, fields)), None)
        if node.type in ("lexical_declaration", "expression_statement"):
            inner = node.named_children
        if not inner or len(inner) > 1:
            return None
        node = inner[0]
    return node


def _is_inert(definition: Node) -> bool:
    """Whether nothing in it runs or is registered when the file loads, and it holds no entry point."""
    stack = [definition]
    if definition.type == "expression_statement":
        stack = definition.named_children[0].children_by_field_name("right")
    while stack:
        node = stack.pop()
        if _FUNCTION.search(node.type):
            header = [part for child in node.children if child.type == "modifiers" for part in walk(child)]
            if text(node.child_by_field_name("name")) == "main" or any(_MARK.fullmatch(part.type) for part in header):
                return False
        elif _ACTION.search(node.type) or _MARK.fullmatch(node.type):
            return False
        else:
            stack.extend(node.named_children)
    return True
