"""Reads whether a test that passed could have failed. In doubt, it could.

Each answer is a clause to follow the test's id, or "" for a test that proves something.
"""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from autocode.model.runs import TestName
from autocode.source.nodes import contains, text, walk
from autocode.source.tests import TestFile, name_nodes

CANNOT_FAIL = "has neither a call nor an assertion that could fail"
CALLS_ITS_OWN_MOCK = "calls only what it has itself replaced with a mock"

# A call, a template or macro, Rust's `?`, JSX or a receive from a channel, and the keywords that run or end code.
_ACTS = re.compile(r"[(`!?<]|\b(new|throw|await|yield|should|return)\b")
_PATCHERS = ("patch", "object", "setattr")  # as in `mock.patch`, `patch.object` and `monkeypatch.setattr`
_ACTIONS = ("assert_statement", "raise_statement")
_PLAIN_CONDITIONS = ("true", "false", "none", "integer")


def why_vacuous(file: TestFile, name: TestName) -> str:
    """For a test that nobody watched as it ran, so that any call in it may have reached the product."""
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


def why_vacuous_without_product(file: TestFile, line: int, constants: Collection[str]) -> str:
    """For the Python test that starts at `line`, which was seen to run no product code. That allows a closer look.

    `constants` are the names in it that stood for a module, a function or a class.
    """
    whole = _definition_at(file, line)
    function = whole and (whole.child_by_field_name("definition") or whole)
    if whole is None or function is None or function.type != "function_definition" or whole.has_error:
        return ""
    if not _PythonBody(file, constants).could_fail(function.child_by_field_name("body")):
        return CANNOT_FAIL
    return CALLS_ITS_OWN_MOCK if _calls_its_own_mock(file, whole) else ""


def _definition_at(file: TestFile, line: int) -> Node | None:
    """Python counts a function's decorators as its first lines."""
    node = file.syntax.root
    while node.type not in ("decorated_definition", "function_definition") or node.start_point[0] != line - 1:
        inner = next((child for child in node.children if child.end_point[0] >= line - 1), None)
        if inner is None:
            return None
        node = inner
    return node


def _calls_its_own_mock(file: TestFile, definition: Node) -> bool:
    calls = [node for node in walk(definition) if node.type == "call"]
    replaced = set()
    for call in calls:
        if _callee(call) in _PATCHERS:
            targets = [argument for argument in _positional(call)[:2] if argument.type == "string"]
            replaced |= {"".join(file.strings(target)).rpartition(".")[2] for target in targets}
    return any(_callee(call) in replaced for call in calls)


class _PythonBody:
    """Follows a test's statements in order, and keeps track of the names whose values are fixed."""

    def __init__(self, file: TestFile, constants: Collection[str]) -> None:
        self._file = file
        self._constants = set(constants)

    def could_fail(self, block: Node | None) -> bool:
        for statement in _parts(block):
            if self._statement_could_fail(statement):
                return True
            if statement.type == "return_statement":
                break
        return False

    def _statement_could_fail(self, statement: Node) -> bool:
        field = statement.child_by_field_name
        if statement.type == "assert_statement":
            return not self._is_settled(_parts(statement)[0])
        if statement.type == "for_statement" and text(field("right")) in ("[]", "()"):
            return self._alternative_could_fail(statement)
        condition = field("condition")
        if statement.type == "if_statement" and condition and condition.type in _PLAIN_CONDITIONS:
            if text(condition) in ("False", "None", "0"):
                return self._alternative_could_fail(statement)
            return self.could_fail(field("consequence"))
        if statement.type == "import_statement":
            self._constants |= {text(module.child_by_field_name("alias") or module) for module in _parts(statement)}
        elif statement.type == "expression_statement":
            self._note_assignment(_parts(statement)[0])
        return self._acts(statement)

    def _alternative_could_fail(self, statement: Node) -> bool:
        clauses = statement.children_by_field_name("alternative")
        if [clause.type for clause in clauses] == ["else_clause"]:
            return self.could_fail(clauses[0].child_by_field_name("body"))
        return any(map(self._acts, clauses))

    def _note_assignment(self, expression: Node) -> None:
        targets: set[str] = set()
        while expression.type == "assignment" and not expression.child_by_field_name("type"):
            target, expression = _parts(expression)  # in `a = b = 1`, the value is another assignment
            targets |= set(map(text, _variables(target)))
        if targets and self._is_constant(expression):
            self._constants |= targets
        else:
            self._constants -= targets

    def _acts(self, statement: Node) -> bool:
        return any(
            node.type in _ACTIONS or (node.type == "call" and not self._is_idle(node)) for node in walk(statement)
        )

    def _is_idle(self, call: Node) -> bool:
        is_library_assertion = "operands" in self._file.syntax.testing["assertion"].get(call, {})
        if is_library_assertion and (operands := _positional(call)):
            return _are_the_same(operands) or all(map(self._is_settled, operands))
        return self._calls_a_builtin(call)

    def _calls_a_builtin(self, call: Node) -> bool:
        return self._file.is_builtin(_parts(call)[0])

    def _is_settled(self, claim: Node) -> bool:
        """Whether a claim is true, or false, whatever the product does."""
        parts = _parts(claim)
        if claim.type == "parenthesized_expression":
            return self._is_settled(parts[0])
        if claim.type == "boolean_operator":
            is_either = text(claim.child_by_field_name("operator")) == "or"
            return any(map(self._is_settled, parts)) if is_either else all(map(self._is_settled, parts))
        if claim.type == "comparison_operator" and _are_the_same(parts):
            return True
        return (claim.type == "tuple" and bool(parts)) or self._is_constant(claim)

    def _is_constant(self, value: Node) -> bool:
        for node in walk(value):
            if node.type == "attribute" or (node.type == "call" and not self._calls_a_builtin(node)):
                return False
        return all(text(name) in self._constants or self._file.is_builtin(name) for name in _variables(value))


def _parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def _variables(expression: Node) -> Iterator[Node]:
    """Its names, without those of members and of keyword arguments."""
    labels = set()
    for node in walk(expression):
        if node.type in ("attribute", "keyword_argument"):
            labels.add(node.child_by_field_name("attribute") or node.child_by_field_name("name"))
    return (name for name in name_nodes(expression) if name not in labels)


def _callee(call: Node) -> str:
    function = _parts(call)[0]
    return text(function.child_by_field_name("attribute") or function)


def _positional(call: Node) -> list[Node]:
    arguments = _parts(call)[1]
    if arguments.type == "generator_expression":
        return [arguments]
    return [argument for argument in _parts(arguments) if argument.type not in ("keyword_argument", "dictionary_splat")]


def _are_the_same(operands: list[Node]) -> bool:
    return len(operands) == 2 and text(operands[0]) == text(operands[1])
