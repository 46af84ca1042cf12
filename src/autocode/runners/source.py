"""A parsed test file: the body of each test, and where the names in it come from."""

import re
from collections import defaultdict
from functools import cached_property

from tree_sitter import Node

from autocode.source import Syntax
from autocode.source.nodes import is_name, text, walk

_DEFINES = {
    **dict.fromkeys(("variable_declarator", "function_declaration", "function_item", "const_item"), "name"),
    **dict.fromkeys(("assignment_expression", "short_var_declaration"), "left"),
    "let_declaration": "pattern",
}


class TestSource:
    __test__ = False

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    def bodies(self, test_id: str) -> list[Node]:
        """The bodies that may be this test's: those of its title, or else those whose title is computed."""
        title = re.sub(r" #\d+$", "", re.split(r"::| > ", test_id)[-1])
        found = self._bodies.get(title) or self._bodies.get("", [])
        return [body for body in found if body] if all(found) else []

    @cached_property
    def _bodies(self) -> dict[str, list[Node | None]]:
        bodies = defaultdict(list)
        for test in (test for test in self.syntax.tests if not test.name.startswith("Example")):
            arguments = test.node.child_by_field_name("arguments")
            holders = arguments.named_children if arguments else [test.node]
            body = next(filter(None, (holder.child_by_field_name("body") for holder in holders)), None)
            bodies["" if re.search(r"%\w|\$[{\w]", test.name) else test.name].append(body)
        return bodies

    def code(self, node: Node) -> str:
        """Its tokens with a space between them, without comments and with `""` for each string."""
        tokens = (token for token in self.syntax.tokens_in(node) if token.kind != "comment")
        return " ".join('""' if token.kind == "string" else token.text for token in tokens)

    def names(self, node: Node) -> set[str]:
        return {token.text for token in self.syntax.tokens_in(node) if token.kind == "name"}

    def strings(self, node: Node) -> list[str]:
        return [token.text.strip("'\"`") for token in self.syntax.tokens_in(node) if token.kind == "string"]

    def definitions_in(self, node: Node) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for each in (each for each in walk(node) if each.type in _DEFINES):
            target = each.child_by_field_name(_DEFINES[each.type])
            for name in self.names(target) if target and b"." not in (target.text or b"") else ():
                found[name].append(each)
        return found

    @cached_property
    def definitions(self) -> dict[str, list[Node]]:
        return self.definitions_in(self.syntax.root)

    @cached_property
    def imports(self) -> dict[str, str]:
        """Each name that a JavaScript import binds, with the module's specifier."""
        found: dict[str, str] = {}
        for node in walk(self.syntax.root):
            value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
            if node.type == "import_statement" or re.match(r"(await )?(require|import)\(", text(value)):
                specifier = "".join(self.strings(node)[:1])
                found |= {text(name): specifier for name in walk(node) if is_name(name) and text(name) != "require"}
        return found

    def with_helpers(self, body: Node) -> tuple[list[Node], set[str]]:
        """A body with the definitions that it uses, and their names."""
        parts, helpers = [body], set(self.definitions_in(body))
        for part in parts:
            for name in self.names(part) & self.definitions.keys() - helpers - self.imports.keys():
                helpers.add(name)
                parts += self.definitions[name]
        return parts, helpers
