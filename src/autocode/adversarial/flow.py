"""Where the values in one file come from. Variables are followed by their bindings, never judged by their names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from tree_sitter import Node

from autocode.adversarial import idioms
from autocode.source import Syntax
from autocode.source.nodes import ancestors, contains, is_name, text, walk

_NUMBER = re.compile(r"0x[\da-f]+|0o[0-7]+|0b[01]+|\d*\.?\d+(e[-+]?\d+)?", re.ASCII)
_QUOTED = re.compile(r"[a-zA-Z]{0,2}#*(\"\"\"|'''|[\"'`])(.*)\1#*", re.S)
_MOST_NODES = 2000  # in one expansion, which keeps the time linear in a function where all depends on all
_MOST_ALIASES = 4
_EITHER = ("or", "||", "??")

Atom = str | float  # a literal, in the form in which literals are compared
Value = tuple[Atom, ...]  # the literals of a constant expression


def atom(literal: str) -> Atom:
    """A string in lower case, or a number without its sign. `3`, `3.0` and `"3"` give the same atom."""
    word = literal.lower()
    digits = word.lstrip("-")
    if len(word) > 40 or not _NUMBER.fullmatch(digits):
        return word
    return float(int(digits, 0)) if re.match("0[xob]", digits) else float(digits)


def unquoted(node: Node) -> str:
    match = _QUOTED.fullmatch(text(node))
    return match[2] if match else text(node)


def first_token(node: Node) -> Node:
    """`a` for `a.b[c]`."""
    return next(inner for inner in walk(node) if not inner.child_count)


def body_of(function: Node) -> Node:
    return function.child_by_field_name("body") or function


def operator_of(binary: Node) -> str:
    return text(binary.children[1])


class Flow:
    """`roles` and `outline` hold the captures that `autocode.source.language.Language` describes."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.roles = syntax.roles
        self.outline = syntax.outline

    def has_role(self, node: Node | None, *roles: str) -> bool:
        return any(node in self.roles[role] for role in roles)

    def inside(self, node: Node, *roles: str) -> list[Node]:
        """The nodes in `node` that have the first role, then those that have the second, and so on."""
        return [inner for role in roles for inner in walk(node) if inner in self.roles[role]]

    def scope(self, node: Node) -> Node:
        """The function around a node, or else the file."""
        return next((outer for outer in ancestors(node) if outer in self.outline["function"]), self.syntax.root)

    def statement(self, node: Node) -> Node:
        return next((outer for outer in (node, *ancestors(node)) if outer in self.outline["statement"]), node)

    def parts(self, node: Node) -> list[Node]:
        """The node without its parentheses, or each of the values that it lists."""
        parts, stack = [], [node]
        while stack:
            top = stack.pop()
            if top in self.roles["transparent"]:
                stack.extend(reversed(self.items(top)))
            else:
                parts.append(top)
        return parts

    def items(self, node: Node) -> list[Node]:
        return [child for child in node.named_children if child not in self.outline["comment"]]

    def is_string(self, node: Node) -> bool:
        strings = self.outline["string"]
        return node in strings and node.parent not in strings and node.parent not in self.outline["comment"]

    def is_variable(self, node: Node) -> bool:
        named = is_name(node) and node.type.startswith(("identifier", "shorthand")) and node not in self.roles["field"]
        return named or node in self.roles["receiver"]

    def is_input(self, node: Node) -> bool:
        """Whether this is a use of a parameter or of the receiver."""
        if not self.is_variable(node):
            return False
        return node in self.roles["receiver"] or any(self._is_parameter(node, outer) for outer in ancestors(node))

    def values_of(self, node: Node) -> list[Node]:
        """All that is ever assigned to a variable or a field, in the nearest scope that has it."""
        is_field = node in self.roles["field"] and node.parent not in self.roles["callee"]
        if not is_field and not self.is_variable(node):
            return []
        by_scope = self._bindings.get(text(node))
        if not by_scope:
            return []
        for scope in [self.syntax.root] if is_field else ancestors(node):
            if scope in by_scope or self._is_parameter(node, scope):
                return by_scope.get(scope, [])
        return []

    def expand(self, node: Node) -> Iterator[Node]:
        """All that is in an expression, and in the values of its variables."""
        seen, queue, count = {node}, [node], 0
        for expression in queue:  # the queue grows as it is read
            for inner in walk(expression):
                yield inner
                unseen = [value for value in self.values_of(inner) if value not in seen]
                queue += unseen
                seen.update(unseen)
                count += 1
                if count > _MOST_NODES:
                    return

    def resolve(self, node: Node) -> Node:
        """The one value that a variable is given, or else the expression itself."""
        for _ in range(_MOST_ALIASES):
            name = self.roles["member"][node]["field"] if node in self.roles["member"] else node
            values = self.values_of(name)
            parts = self.parts(values[0]) if len(values) == 1 else []
            if len(parts) != 1:
                break
            node = parts[0]
        return node

    def alternatives(self, node: Node) -> Iterator[Node]:
        """The expressions whose value this one may have: `a`, `b` and the values of `c` for `a if x else b or c`."""
        seen, queue = {node}, [node]
        for expression in islice(queue, _MOST_NODES):  # the queue grows as it is read
            options = self._options(expression)
            if not options or expression in self.roles["call"]:
                yield expression
            queue += [option for option in options if option not in seen]
            seen.update(options)

    def default_of(self, node: Node) -> list[Node]:
        """`b` for `table.get(a, b)` and calls like it: one node, or none."""
        call = self.roles["call"].get(node)
        if not call or not idioms.WITH_A_DEFAULT.fullmatch(text(call["callee"])):
            return []
        return [last for last in self.items(call["arguments"])[-1:] if not self.has_role(last, "key", "updated")]

    def possible_results(self, function: Node) -> Iterator[Node]:
        results = (node for node in self.inside(function, "result") if self.scope(node) == function)
        return (option for result in results for option in self.alternatives(result))

    def with_fields(self, variable: Node) -> Node:
        """`a.b` for the `a` in `a.b.c()`."""
        while (parent := variable.parent) and parent in self.roles["member"] and parent not in self.roles["callee"]:
            variable = parent
        return variable

    def inputs(self, node: Node) -> frozenset[str]:
        """The parameters, or fields of them, from which an expression is computed."""
        return frozenset(text(self.with_fields(inner)) for inner in self.expand(node) if self.is_input(inner))

    def literals(self, node: Node) -> Value:
        atoms: list[Atom] = []
        for inner in self.expand(node):
            if inner in self.outline["number"]:
                digits = _NUMBER.match(text(inner).lower().replace("_", ""))
                atoms.append(atom(digits[0] if digits else text(inner)))
            elif self.is_string(inner):
                atoms.append(atom(unquoted(inner)))
        return tuple(atoms)

    def constant(self, node: Node) -> Value | None:
        """The literals of an expression that is always the same; None when it may vary."""
        may_vary = any(self.is_input(inner) or len(self.values_of(inner)) > 1 for inner in self.expand(node))
        return None if may_vary else self.literals(node)

    def is_error(self, node: Node) -> bool:
        """Whether this is part of raising or returning an error."""
        for outer in (node, *ancestors(node)):
            if outer in self.roles["raise"]:
                return True
            if outer in self.roles["jump"] and self.scope(outer) in self.roles["fallible"]:
                return self._returns_error(outer)
            if outer in self.outline["function"]:
                break
        return False

    def holds_error(self, node: Node) -> bool:
        return any(map(self.is_error, walk(node)))

    def parameters(self, function: Node) -> list[str]:
        """Their names, without the receiver."""
        return [name for name in self._parameters.get(function, ()) if (function, name) not in self._receivers]

    def _options(self, node: Node) -> list[Node]:
        if values := self.values_of(self.roles["member"].get(node, {}).get("field", node)):
            return values
        if node in self.roles["call"]:
            return self.default_of(node)
        items = self.items(node)
        if node in self.roles["transparent"] or (node in self.roles["binary"] and operator_of(node) in _EITHER):
            return items
        if any(self.has_role(item, "condition", "subject") for item in items):
            ends = [end for end in self.inside(node, "result") if end != node and self.scope(end) == self.scope(node)]
            return ends or [item for item in items if item not in self.roles["condition"]]
        return []

    def _returns_error(self, jump: Node) -> bool:
        """In Go the last result is the error. `return parse(text)` only hands on that of another function."""
        results = [part for item in self.items(jump) for part in self.parts(item)]
        if not results or results[-1] in self.roles["null"]:
            return False
        is_one_call = len(results) == 1 and results[0] in self.roles["call"]
        return not is_one_call or text(results[0]).startswith(("errors.", "fmt."))

    def _is_parameter(self, name: Node, function: Node) -> bool:
        return function in self._parameters and text(name) in self._parameters[function]

    @cached_property
    def _receivers(self) -> set[tuple[Node, str]]:
        return {(self.scope(receiver), text(receiver)) for receiver in self.roles["receiver"]}

    @cached_property
    def _parameters(self) -> dict[Node, list[str]]:
        by_function: dict[Node, list[str]] = {}
        for parameter in self.roles.ordered("receiver", "parameter"):
            types_and_defaults = self.inside(parameter, "type", "value")
            for name in filter(self.is_variable, walk(parameter)):
                if not any(contains(part, name) for part in types_and_defaults):
                    by_function.setdefault(self.scope(parameter), []).append(text(name))
        return by_function

    @cached_property
    def _bindings(self) -> dict[str, dict[Node, list[Node]]]:
        """The values that each name is given, by the scope that the name belongs to. Fields belong to the file."""
        bindings: dict[str, dict[Node, list[Node]]] = defaultdict(lambda: defaultdict(list))
        root = self.syntax.root
        matches = (self.roles["binding"] | self.roles["loop"]).values()
        pairs = [(target, match["value"]) for match in matches for target in self.parts(match["target"])]
        for target, value in sorted(pairs, key=lambda pair: pair[0] in self.roles["updated"]):  # declarations first
            if target in self.roles["member"]:
                bindings[text(self.roles["member"][target]["field"])][root].append(value)
            elif target in self.roles["lookup"]:
                continue
            elif target in self.roles["updated"]:
                by_scope = bindings[text(target)]
                scopes = (
                    outer for outer in ancestors(target) if outer in by_scope or self._is_parameter(target, outer)
                )
                by_scope[next(scopes, root)].append(value)
            else:
                for name in filter(is_name, walk(target)):
                    bindings[text(name)][self.scope(target)].append(value)
        return {name: dict(by_scope) for name, by_scope in bindings.items()}
