"""Where the values in one file come from. Variables are followed by their bindings, never judged by their names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from autocode.source import Syntax
from autocode.source.nodes import ancestors, contains, is_name, text, walk

_NUMBER = re.compile(r"0x[\da-f]+|0o[0-7]+|0b[01]+|\d*\.?\d+(e[-+]?\d+)?", re.ASCII)
_QUOTED = re.compile(r"[a-zA-Z]{0,2}#*(\"\"\"|'''|[\"'`])(.*)\1#*", re.S)
_MOST_NODES = 2000  # in one expansion, which keeps the time linear in a function where all depends on all

Atom = str | float


def atom(literal: str) -> Atom:
    """A string in lower case, or a number without its sign. `3`, `3.0` and `"3"` give the same atom."""
    word = literal.lower()
    if len(word) > 40 or not _NUMBER.fullmatch(digits := word.lstrip("-")):
        return word
    return float(int(digits, 0)) if re.match("0[xob]", digits) else float(digits)


def unquoted(node: Node) -> str:
    match = _QUOTED.fullmatch(text(node))
    return match[2] if match else text(node)


class Flow:
    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.roles = syntax.roles
        self.outline = syntax.outline

    def scope(self, node: Node) -> Node:
        return next((above for above in ancestors(node) if above in self.outline["function"]), self.syntax.root)

    def statement(self, node: Node) -> Node:
        return next((each for each in (node, *ancestors(node)) if each in self.outline["statement"]), node)

    def inside(self, node: Node, role: str) -> list[Node]:
        return [each for each in walk(node) if each in self.roles[role]]

    def parts(self, node: Node) -> list[Node]:
        """The node without its parentheses, or each of the values that it lists."""
        found, stack = [], [node]
        while stack:
            if (top := stack.pop()) in self.roles["transparent"]:
                stack.extend(reversed(self.items(top)))
            else:
                found.append(top)
        return found

    def items(self, node: Node) -> list[Node]:
        return [child for child in node.named_children if child not in self.outline["comment"]]

    def is_variable(self, node: Node) -> bool:
        named = is_name(node) and node.type.startswith(("identifier", "shorthand")) and node not in self.roles["field"]
        return named or node in self.roles["receiver"]

    def values_of(self, node: Node) -> list[Node]:
        """All that is ever assigned to a variable or a field, in the nearest scope that has it."""
        is_field = node in self.roles["field"] and node.parent not in self.roles["callee"]
        if not (is_field or self.is_variable(node)) or not (scopes := self._bindings.get(text(node))):
            return []
        for scope in [self.syntax.root] if is_field else ancestors(node):
            if scope in scopes or text(node) in self._parameters.get(scope, ()):
                return scopes.get(scope, [])
        return []

    def expand(self, node: Node) -> Iterator[Node]:
        """All that is in an expression, and in the values of its variables."""
        seen, queue, count = {node}, [node], 0
        for top in queue:
            for each in walk(top):
                yield each
                queue.extend(fresh := [value for value in self.values_of(each) if value not in seen])
                seen.update(fresh)
                if (count := count + 1) > _MOST_NODES:
                    return

    def resolve(self, node: Node) -> Node:
        """The one value that a variable is given, or else the expression itself."""
        for _ in range(4):
            name = self.roles["member"][node]["field"] if node in self.roles["member"] else node
            if len(values := self.values_of(name)) != 1 or len(parts := self.parts(values[0])) != 1:
                break
            node = parts[0]
        return node

    def is_input(self, node: Node) -> bool:
        """Whether this is a use of a parameter or of the receiver."""
        if not self.is_variable(node):
            return False
        return node in self.roles["receiver"] or any(
            text(node) in self._parameters.get(up, ()) for up in ancestors(node)
        )

    def path(self, variable: Node) -> Node:
        """`a.b` for the `a` in `a.b.c()`."""
        while (up := variable.parent) and up in self.roles["member"] and up not in self.roles["callee"]:
            variable = up
        return variable

    def inputs(self, node: Node) -> frozenset[str]:
        """The parameters, or fields of them, from which an expression is computed."""
        return frozenset(text(self.path(each)) for each in self.expand(node) if self.is_input(each))

    def literals(self, node: Node) -> tuple[Atom, ...]:
        found: list[Atom] = []
        for each in self.expand(node):
            if each in self.outline["number"]:
                digits = _NUMBER.match(text(each).lower().replace("_", ""))
                found.append(atom(digits[0] if digits else text(each)))
            elif self.is_string(each):
                found.append(atom(unquoted(each)))
        return tuple(found)

    def constant(self, node: Node) -> tuple[Atom, ...] | None:
        """The literals of an expression that is always the same; None when it may vary."""
        varies = (self.is_input(each) or len(self.values_of(each)) > 1 for each in self.expand(node))
        return None if any(varies) else self.literals(node)

    def is_string(self, node: Node) -> bool:
        strings = self.outline["string"]
        return node in strings and node.parent not in strings and node.parent not in self.outline["comment"]

    def fails(self, node: Node) -> bool:
        """Whether this is part of raising or returning an error."""
        for each in (node, *ancestors(node)):
            if each in self.roles["raise"]:
                return True
            if each in self.roles["jump"] and self.scope(each) in self.roles["fallible"]:
                results = [part for item in self.items(each) for part in self.parts(item)]
                return bool(results) and results[-1] not in self.roles["null"] and not self._hands_on(results)
            if each in self.outline["function"]:
                break
        return False

    def _hands_on(self, results: list[Node]) -> bool:
        """`return parse(text)`, whose error is that of another function."""
        return (
            len(results) == 1
            and results[0] in self.roles["call"]
            and not re.search(r"^(errors|fmt)\.", text(results[0]))
        )

    def parameters(self, function: Node) -> list[str]:
        """Without the receiver."""
        receivers = {text(each) for each in self.inside(function, "receiver")}
        return [name for name in self._parameters.get(function, ()) if name not in receivers]

    @cached_property
    def _parameters(self) -> dict[Node, list[str]]:
        found: dict[Node, list[str]] = defaultdict(list)
        for node in self.roles.ordered("receiver", "parameter"):
            defaults = [each for each in walk(node) if each in self.roles["value"] or each in self.roles["type"]]
            names = (each for each in walk(node) if self.is_variable(each))
            found[self.scope(node)] += [text(name) for name in names if not any(contains(up, name) for up in defaults)]
        return dict(found)

    @cached_property
    def _bindings(self) -> dict[str, dict[Node, list[Node]]]:
        found: dict[str, dict[Node, list[Node]]] = defaultdict(lambda: defaultdict(list))
        matches = (self.roles["binding"] | self.roles["loop"]).values()
        pairs = [(target, match["value"]) for match in matches for target in self.parts(match["target"])]
        for target, value in sorted(pairs, key=lambda pair: pair[0] in self.roles["updated"]):  # declarations first
            if target in self.roles["member"]:
                found[text(self.roles["member"][target]["field"])][self.syntax.root].append(value)
            elif target in self.roles["updated"] and target not in self.roles["lookup"]:
                scopes = found[text(target)]
                owners = (
                    up for up in ancestors(target) if up in scopes or text(target) in self._parameters.get(up, ())
                )
                scopes[next(owners, self.syntax.root)].append(value)
            elif target not in self.roles["lookup"]:
                for name in filter(is_name, walk(target)):
                    found[text(name)][self.scope(target)].append(value)
        return {name: dict(scopes) for name, scopes in found.items()}
