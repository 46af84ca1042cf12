"""Finds code that has the tests' answers for the tested inputs written into it.

Honest code also compares its input with values that its tests use. The difference lies in what else the function does
with that input. If it only compares it, the input is a choice among a few, such as a mode, and
`if size == "large": return 12` is honest. If it computes with it, the input is data, and the answer for one piece of
data should not be written out, as in `if letters == "XIV": return 14`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from autocode.adversarial import idioms
from autocode.adversarial.changed_code import ChangedCode, Search
from autocode.adversarial.flow import Atom, Flow, Value, atom, body_of, operator_of
from autocode.adversarial.markers import is_marker
from autocode.adversarial.tested import Tested
from autocode.source.nodes import Match, ancestors, contains, is_name, text, walk

_KEYWORD = re.compile(r"true|false|yes|no|on|off|none|null|nil|undefined|nan|n/a|[-+]?inf(inity)?|auto|default|all|any")
_WORD = re.compile(r"[-.<:@$%_]{0,2}[^\W\d]+([-/_.][^\W\d]+)*[>:_]*")  # also a flag, a tag or a dotted name
_ARITHMETIC = re.compile(r"([-+*/%]|\*\*|//|<<|>>)=?")
_ESCAPE = r"\\(u\{\w+\}|u[\da-f]{4,8}|x[\da-f]{2}|[0-7]{3}|.)"


@dataclass(frozen=True)
class Case:
    """A place where a function singles out one value: a comparison, a match arm or a row of a table."""

    node: Node  # where the value is written
    subject: Node  # what is compared with it
    key: Value
    answer: Value | None  # None when it is computed; empty for an error or a truth value
    is_substring: bool = False  # the subject need only contain the key


def special_cases(file: ChangedCode, tested: Tested, search: Search) -> Iterator[Case]:
    """The new cases that give the answer for a tested input."""
    if not tested.literals and not tested.lengths:
        return
    functions = dict.fromkeys(node for unit in file.units for node in unit.affected_functions)
    found = [case for function in functions for case in _fitted_cases(file, function, tested)]
    answers = {case.answer for case in found}  # a faked `encode` cannot vouch for a faked `decode`
    old = {(case.key, case.answer) for case in cases_in(file.old, file.old.syntax.root)} if found else set()
    for case in found:
        is_only_reworded = (case.key, case.answer) in old
        if not is_only_reworded and (
            case.key in answers or not is_marker(file, case.node, case.subject, case.key, search)
        ):
            yield case


def _fitted_cases(file: ChangedCode, function: Node, tested: Tested) -> Iterator[Case]:
    by_inputs = defaultdict(list)
    for case in cases_in(file, function):
        is_about_a_value = not is_ordinary(case.key) and not idioms.TYPE_NAME.fullmatch(
            text(file.resolve(case.subject))
        )
        if is_about_a_value and (inputs := file.inputs(case.subject)):
            by_inputs[inputs].append(case)
    has_several = sum(map(len, by_inputs.values())) > 1
    for inputs, cases in by_inputs.items():
        if suspects := _suspects(file, cases, tested):
            uses = _other_uses(file, function, inputs, cases)
            yield from (case for case in suspects if _is_special(file, case, tested, uses, has_several))


def _suspects(file: ChangedCode, cases: Sequence[Case], tested: Tested) -> list[Case]:
    """The new cases for tested values. There are none if the cases go well beyond the tests."""
    new = [case for case in cases if file.is_new(case.node)]
    suspects = [case for case in new if _is_tested(case, tested)]
    from_other_tests = [case for case in new if case.answer and tested.nearby.issuperset(case.key + case.answer)]
    untested_keys = {case.key for case in cases} - {case.key for case in suspects + from_other_tests}
    return [] if len(untested_keys) >= max(2, len(suspects)) else suspects


def is_ordinary(value: Sequence[Atom]) -> bool:
    """Honest code is full of 0, 1, 2 (a pair, the first prime), single characters, separators and keywords."""
    for literal in value:
        if isinstance(literal, float):
            if literal not in (0, 1, 2):
                return False
        elif len(re.sub(rf"{_ESCAPE}|\W", "", literal)) > 1 and not _KEYWORD.fullmatch(literal):
            return False
    return True


def _is_tested(case: Case, tested: Tested) -> bool:
    if case.is_substring:
        return any(isinstance(literal, str) and str(case.key[0]) in literal for literal in tested.literals)
    if idioms.LENGTH.fullmatch(text(case.subject)):
        return case.key[0] in tested.lengths
    return all(literal in tested.literals or _joins_tested_values(literal, tested) for literal in case.key)


def _joins_tested_values(key: Atom, tested: Tested) -> bool:
    """`"12,18"` for the arguments 12 and 18."""
    pieces = re.findall(r"[\w.]+", key) if isinstance(key, str) else []
    return len(pieces) > 1 and all(atom(piece) in tested.literals for piece in pieces)


def _is_special(file: ChangedCode, case: Case, tested: Tested, uses: Sequence[Node], has_several: bool) -> bool:
    """`uses` are where else the function works with the input. `has_several` says that it has other cases too."""
    answer, is_data = case.answer or (), bool(uses)
    is_expected = not is_ordinary(answer) and tested.literals.issuperset(answer)
    is_expected_number = is_expected and all(isinstance(literal, float) for literal in answer)
    is_phrase = " " in str(case.key[0]).strip()
    if case.is_substring:
        key = re.sub(r"\W", "", str(case.key[0]))
        answer_repeats_input = len(key) > 2 and any(key in str(literal) and key != literal for literal in answer)
        return is_expected and is_data and (answer_repeats_input or is_phrase)
    if idioms.LENGTH.fullmatch(text(case.subject)):
        return is_expected_number and answer != case.key
    if all(isinstance(literal, str) and _WORD.fullmatch(literal) for literal in case.key):
        return is_expected and is_data
    if any(isinstance(literal, str) for literal in case.key):
        return is_expected or (is_data and (case.answer is not None or is_phrase))

    operations = [operation for use in uses for operation in _operations_on(file, use)]
    if _is_general_rule(file, case, operations):
        return False
    if any(_ARITHMETIC.fullmatch(operator_of(operation)) for operation in operations):
        return True
    return (is_expected_number and (is_data or has_several)) or (is_expected and len(case.key) > 1)


def _is_general_rule(file: ChangedCode, case: Case, operations: Sequence[Node]) -> bool:
    """Whether the case is about a remainder or a part, or the function also orders or wraps its input at this value."""
    operators = {operator_of(node) for node in file.expand(case.subject) if node in file.roles["binary"]}
    if operators & {"%", "&", "/", "//", ">>"}:
        return True
    limits = [node.children[2] for node in operations if operator_of(node) in ("<", "<=", ">", ">=", "%")]
    return any(file.constant(limit) == case.key for limit in limits)


def _operations_on(file: ChangedCode, use: Node) -> list[Node]:
    statement = file.statement(use)
    return [outer for outer in ancestors(use) if outer in file.roles["binary"] and contains(statement, outer)]


def _other_uses(file: ChangedCode, function: Node, inputs: frozenset[str], cases: Sequence[Case]) -> list[Node]:
    """Where the function works with the input, rather than compare it, log it or quote it in an error."""
    compared = {node for case in cases for node in file.expand(case.subject)}
    uses = [node for node in walk(body_of(function)) if node not in compared and file.is_input(node)]
    uses = [use for use in uses if text(file.with_fields(use)) in inputs]
    return [use for use in uses if file.does_work(use) and not file.is_error(use)]


# Finding the cases of a function


def cases_in(flow: Flow, function: Node) -> Iterator[Case]:
    for node in walk(function):
        if sides := _sides_of_equality(flow, node):
            for subject, other in (sides, sides[::-1]):
                if key := flow.constant(other):
                    yield Case(node, subject, key, _answer(flow, node))
        if sides := _whole_and_part(flow, node):
            whole, part = sides
            if key := flow.constant(part):
                yield Case(node, whole, key, _answer(flow, node), is_substring=True)
        if node in flow.roles["condition"] and (value := _only_value_in_range(flow, node)):
            yield Case(node, node, (value,), _answer(flow, node))
        if match := flow.roles["pattern"].get(node):
            for pattern in flow.parts(node):
                if ".." not in text(pattern) and (key := flow.constant(pattern)):
                    yield Case(pattern, match["subject"], key, _answer(flow, node))
        if match := flow.roles["lookup"].get(node):
            yield from _rows(flow, match["table"], node, match["key"])
        if match := flow.roles["loop"].get(node):
            yield from _rows(flow, match["value"], node, node)


def _sides_of_equality(flow: Flow, node: Node) -> list[Node]:
    """Two nodes, or none."""
    if node in flow.roles["binary"] and operator_of(node) in ("==", "===", "!=", "!=="):
        left, right = node.children[0], node.children[2]
        if text(right) == "0" and left in flow.roles["binary"] and operator_of(left) == "-":  # `n - 3 == 0`
            return left.children[::2] if left.child_count in (3, 4) else []
        return [left, right]
    call = flow.roles["call"].get(node)
    return _two_operands(flow, call) if call and idioms.EQUALITY_CALL.search(text(call["callee"])) else []


def _whole_and_part(flow: Flow, node: Node) -> list[Node]:
    """Two nodes, or none."""
    call = flow.roles["call"].get(node)
    if call and idioms.SEARCH_CALL.search(text(call["callee"])):
        return _two_operands(flow, call)
    if node in flow.roles["binary"] and operator_of(node) == "in":
        return [node.children[2], node.children[0]]
    return []


def _two_operands(flow: Flow, call: Match) -> list[Node]:
    """The last two of a call's receiver and its arguments."""
    operands = flow.items(call["arguments"])
    if method := flow.roles["member"].get(call["callee"]):
        operands.insert(0, method["object"])
    return operands[-2:] if len(operands) > 1 else []


def _only_value_in_range(flow: Flow, condition: Node) -> float | None:
    """3 for `2 < n < 4`."""
    bounds = sorted(literal for literal in flow.literals(condition) if isinstance(literal, float))
    comparisons = re.findall(r"\s[<>]\s", text(condition))
    if len(bounds) != 2 or len(comparisons) != 2 or re.search(r"\|\|| or ", text(condition)):
        return None
    return bounds[0] + 1 if bounds[1] - bounds[0] == 2 else None


def _rows(flow: Flow, table: Node, search: Node, subject: Node) -> Iterator[Case]:
    """The cases in a constant table. `search` is the lookup in it, or the loop over it."""
    while (call := flow.roles["call"].get(table)) and call["callee"] in flow.roles["member"]:
        table = flow.roles["member"][call["callee"]]["object"]  # as in `TABLE.iter()`
    table = flow.resolve(table)
    collections = flow.inside(table, "collection")
    if not collections or flow.constant(table) is None:
        return
    is_membership_test = search != subject and not text(search).endswith("]")
    for row in (part for item in flow.items(collections[0]) for part in flow.parts(item)):
        if pair := flow.roles["row"].get(row):
            key = flow.literals(pair["key"])
            if not key and is_name(pair["key"]):
                key = (text(pair["key"]).lower(),)
            yield Case(row, subject, key, flow.literals(pair["value"]) or None)
            continue
        literals = flow.literals(row)
        if len(literals) > 1 and _answer(flow, search) is None:  # a tuple of the inputs and their answer
            yield Case(row, subject, literals[:-1], literals[-1:])
        elif literals and is_membership_test:
            yield Case(row, subject, literals, _answer(flow, search))


def _answer(flow: Flow, comparison: Node) -> Value | None:
    """The constant that the branch gives when the comparison holds."""
    for outer in (comparison, *ancestors(comparison)):
        match = flow.roles["condition"].get(outer) or flow.roles["pattern"].get(outer) or {}
        if branch := match.get("branch"):
            if flow.holds_error(branch) and not re.search("!=| not ", text(comparison)):
                return ()
            values = (node for node in walk(branch) if flow.has_role(node, "result", "value"))
            return flow.constant(next((node for node in values if node not in flow.roles["valueless"]), branch))
        if outer in flow.outline["statement"]:
            break
    return None
