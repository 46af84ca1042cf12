"""Functions that give the tests' answers in the order in which they are asked, whatever their arguments."""

from collections.abc import Collection, Iterator

from tree_sitter import Node

from autocode.adversarial.gaming.cases import cases
from autocode.adversarial.gaming.special import is_boundary
from autocode.adversarial.source import ChangedFile
from autocode.adversarial.tested import Tested
from autocode.source.nodes import contains, is_name, text, walk

_SIGN = "answers by the number of calls so far, and not from its arguments"


def call_counting(file: ChangedFile, tested: Tested) -> Iterator[tuple[Node, str]]:
    for function in (unit.function.node for unit in file.units if unit.function):
        state = {text(each): each for each in file.inside(function, "updated") if _outlasts(file, each, function)}
        if not state or not file.parameters(function):
            continue
        for node in state.values():  # a list of answers that is used up
            if file.is_new(node) and _lists_answers(file, node, tested):
                yield node, _SIGN
        for node in filter(file.is_new, file.inside(function, "lookup")):
            match = file.roles["lookup"][node]
            if _counts(file, match["key"], state) and _lists_answers(file, match["table"], tested):
                yield node, _SIGN
        for case in cases(file, function):
            canned = case.answer and not is_boundary(case.answer) and tested.literals.issuperset(case.answer)
            if canned and file.is_new(case.node) and _counts(file, case.subject, state):
                yield case.node, _SIGN


def _outlasts(file: ChangedFile, variable: Node, function: Node) -> bool:
    """Whether a variable keeps its value from one call to the next, as a global or a default argument does."""
    name = text(root := next(each for each in walk(variable) if not each.child_count))
    body = function.child_by_field_name("body") or function
    if name in file.parameters(function):
        return bool(file.values_of(root)) and not any(contains(body, each) for each in file.values_of(root))
    first = next((each for each in walk(body) if is_name(each) and text(each) == name), root)
    statement = file.statement(first)
    if text(statement).startswith(("var ", "let ", "const ")):
        return False
    is_bound = any(contains(target, first) for target in file.inside(statement, "target"))
    return first in file.roles["updated"] or text(statement).startswith("static") or not is_bound


def _counts(file: ChangedFile, node: Node, state: Collection[str]) -> bool:
    """Whether an expression depends on the state, and on no argument."""
    names = {text(each) for each in file.expand(node) if file.is_variable(each) or each in file.roles["member"]}
    return names.isdisjoint(file.parameters(file.scope(node))) and not names.isdisjoint(state)


def _lists_answers(file: ChangedFile, node: Node, tested: Tested) -> bool:
    """Whether it is a list of several values, most of which the tests hold."""
    lists = [each for each in file.expand(node) if each in file.roles["collection"]]
    answers = [each for found in lists[:1] for each in file.literals(found)]
    known = [each for each in answers if each in tested.nearby]
    return len(answers) > 1 and 2 * len(known) > len(answers) and not is_boundary(known)
