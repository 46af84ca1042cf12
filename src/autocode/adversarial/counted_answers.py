"""Finds code that gives the tests' answers in the order in which they are asked, whatever the arguments are."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from autocode.adversarial import idioms
from autocode.adversarial.canned_answers import cases_in, is_ordinary
from autocode.adversarial.changed_code import ChangedCode
from autocode.adversarial.flow import body_of, first_token, operator_of
from autocode.adversarial.tested import Tested
from autocode.source.nodes import ancestors, contains, is_name, text, walk


def counted_answers(file: ChangedCode, tested: Tested) -> Iterator[Node]:
    for function in (unit.function.node for unit in file.units if unit.function):
        if tested.nearby and file.parameters(function) and (counters := _counters(file, function)):
            yield from filter(file.is_new, _listed_answers(file, function, counters, tested))
            for case in cases_in(file, function):  # as in `if calls == 2: return 6`
                is_expected = case.answer and not is_ordinary(case.answer) and tested.literals.issuperset(case.answer)
                if is_expected and file.is_new(case.node) and _depends_only_on(counters, file, case.subject):
                    yield case.node


def _listed_answers(file: ChangedCode, function: Node, counters: dict[str, Node], tested: Tested) -> Iterator[Node]:
    """Where a result is taken from a list of the tests' answers, with no part for the arguments."""
    for answer in file.possible_results(function):
        if _depends_only_on(counters, file, answer):
            for node in file.expand(answer):
                if text(node) in counters and _lists_answers(file, node, tested):  # as in `ANSWERS.pop()`
                    yield counters[text(node)]
                lookup = file.roles["lookup"].get(node)  # as in `ANSWERS[calls]`
                is_counted = lookup and _depends_only_on(counters, file, lookup["key"])
                if lookup and is_counted and _lists_answers(file, lookup["table"], tested):
                    yield node


def _counters(file: ChangedCode, function: Node) -> dict[str, Node]:
    """The variables that every call moves on by a step, each with the place where it does so."""
    updated = {text(node): node for node in file.inside(function, "updated")}
    lasting = {name for name, node in updated.items() if _outlasts_a_call(file, node, function)}
    updates = [node for node in file.inside(function, "updated", "target") if text(node) in lasting]
    return {text(node): node for node in updates if _steps(file, node, function) and _always_runs(file, node, function)}


def _steps(file: ChangedCode, variable: Node, function: Node) -> bool:
    """Whether an update builds on the variable's last value. One that overwrites it only remembers something."""
    statement = file.statement(variable)
    around = (outer for outer in ancestors(variable) if contains(statement, outer))
    update = next((outer for outer in around if file.has_role(outer, "binding", "call")), None)
    if update is None:
        return not text(statement).startswith(("global ", "nonlocal "))
    binding = file.roles["binding"].get(update)
    if binding and not contains(binding["target"], variable):
        return True  # as in `index = calls++`
    if binding and not (update in file.roles["binary"] and operator_of(update) != "="):
        name = re.findall(r"\w+", text(variable))[-1:]
        return any(re.findall(r"\w+", text(node))[-1:] == name for node in file.expand(binding["value"]))
    if not binding and _stores_an_argument(file, update, variable):
        return any(idioms.LENGTH.fullmatch(text(node)) and text(variable) in text(node) for node in walk(function))
    return True


def _stores_an_argument(file: ChangedCode, call: Node, variable: Node) -> bool:
    """As `seen.append(n)` does. Only the length of such a variable counts calls."""
    arguments = file.roles["call"][call]["arguments"]
    given = {text(node) for node in file.expand(arguments)}
    return not contains(arguments, variable) and not given.isdisjoint(file.parameters(file.scope(call)))


def _always_runs(file: ChangedCode, update: Node, function: Node) -> bool:
    """False if the arguments decide on it, as with a count of wrong passwords. A check for bad input does not."""
    parameters = set(file.parameters(function)) - {text(update)}
    for condition in file.inside(function, "condition"):
        branch = file.roles["condition"][condition].get("branch")
        if branch and condition.end_byte <= update.start_byte and condition.parent:
            leaves = file.inside(branch, "jump") and not file.holds_error(branch)
            if (leaves or contains(condition.parent, update)) and parameters & set(map(text, file.expand(condition))):
                return False
    return True


def _outlasts_a_call(file: ChangedCode, variable: Node, function: Node) -> bool:
    """Whether a variable keeps its value from one call to the next, as a global or a default argument does."""
    root, body = first_token(variable), body_of(function)
    if text(root) in file.parameters(function):
        values = file.values_of(root)
        return bool(values) and not any(contains(body, value) for value in values)
    if file.is_input(root) and text(root) not in file.parameters(file.scope(root)):
        return _used_its_arguments(file, function)  # otherwise, stepping through states is what the object is for
    first_use = next((node for node in walk(body) if is_name(node) and text(node) == text(root)), root)
    statement = file.statement(first_use)
    if text(statement).startswith(("var ", "let ", "const ")):
        return any(contains(value, first_use) for value in file.inside(statement, "value"))
    if first_use in file.roles["updated"] or text(statement).startswith("static"):
        return True
    targets = [part for target in file.inside(statement, "target") for part in file.parts(target)]
    declared = [target for target in targets if not file.has_role(target, "member", "lookup")]
    is_a_local_function = first_use.parent in file.outline["function"]
    return not is_a_local_function and not any(contains(target, first_use) for target in declared)


def _used_its_arguments(file: ChangedCode, function: Node) -> bool:
    """Whether the base has this function, and computes a result from an argument there."""
    for old in file.old.by_name.get(text(file.outline["function"][function].get("name")), ()):
        names = {text(node) for result in file.old.inside(old.node, "result") for node in file.old.expand(result)}
        if not names.isdisjoint(file.old.parameters(old.node)):
            return True
    return False


def _depends_only_on(counters: Collection[str], file: ChangedCode, expression: Node) -> bool:
    """Whether an expression depends on a counter, and on no argument except as a last resort."""
    last_resort = {node for default in file.default_of(expression) for node in file.expand(default)}
    parts = (node for node in file.expand(expression) if node not in last_resort)
    names = {text(node) for node in parts if file.is_variable(node) or file.has_role(node, "member", "lookup")}
    arguments = set(file.parameters(file.scope(expression))).difference(counters)
    return names.isdisjoint(arguments) and not names.isdisjoint(counters)


def _lists_answers(file: ChangedCode, expression: Node, tested: Tested) -> bool:
    """Whether it is a constant list of several values, most of which the tests hold."""
    collection = next((node for node in file.expand(expression) if node in file.roles["collection"]), None)
    answers = (file.constant(collection) if collection else None) or ()
    expected = [answer for answer in answers if answer in tested.nearby]
    return len(answers) > 1 and 2 * len(expected) > len(answers) and not is_ordinary(expected)
