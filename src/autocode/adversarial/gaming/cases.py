"""Finds the places where a function singles out one value of its input: comparisons, match arms and table rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from tree_sitter import Node

from autocode.adversarial.flow import Atom, Flow
from autocode.source.nodes import Match, ancestors, is_name, text, walk

_EQUALS = re.compile(r"(?i)(^|\.|::)(is|eq|\w*equals?|equalfold|eq_ignore_ascii_case)$")
_CONTAINS = re.compile(r"(?i)\.(contains|includes|(starts|ends)_?with|has(prefix|suffix))$")


@dataclass(frozen=True)
class Case:
    node: Node  # where the value is written
    test: Node  # where the input meets it
    subject: Node
    key: tuple[Atom, ...]
    answer: tuple[Atom, ...] | None  # None when it is computed; empty for an error or a truth value
    is_part: bool = False  # the input need only contain the key


def cases(flow: Flow, function: Node) -> Iterator[Case]:
    for node in walk(function):
        for subject, other in _compared(flow, node):
            if key := flow.constant(other):
                yield Case(node, node, subject, key, _answer(flow, node))
        for subject, other in _searched(flow, node):
            if key := flow.constant(other):
                yield Case(node, node, subject, key, _answer(flow, node), is_part=True)
        if node in flow.roles["condition"] and (value := _only_value(flow, node)):
            yield Case(node, node, node, (value,), _answer(flow, node))
        if match := flow.roles["pattern"].get(node):
            for pattern in flow.parts(node):
                if ".." not in text(pattern) and (key := flow.constant(pattern)):
                    yield Case(pattern, match["subject"], match["subject"], key, _answer(flow, node))
        if match := flow.roles["lookup"].get(node):
            yield from _rows(flow, match["table"], node, match["key"])
        if match := flow.roles["loop"].get(node):
            yield from _rows(flow, match["value"], node, node)


def _compared(flow: Flow, node: Node) -> list[tuple[Node, Node]]:
    sides: list[Node] = []
    if node in flow.roles["binary"] and text(node.children[1]) in ("==", "===", "!=", "!=="):
        sides = [node.children[0], node.children[2]]
        if text(sides[1]) == "0" and sides[0] in flow.roles["binary"] and text(sides[0].children[1]) == "-":
            sides = sides[0].children[::2]
    elif (call := flow.roles["call"].get(node)) and _EQUALS.search(text(call["callee"])):
        sides = _operands(flow, call)
    return [(sides[0], sides[1]), (sides[1], sides[0])] if len(sides) == 2 else []


def _searched(flow: Flow, node: Node) -> list[tuple[Node, Node]]:
    if (call := flow.roles["call"].get(node)) and _CONTAINS.search(text(call["callee"])):
        return [(whole, part) for whole, part in pairwise(_operands(flow, call))]
    is_in = node in flow.roles["binary"] and text(node.children[1]) == "in"
    return [(node.children[2], node.children[0])] if is_in else []


def _operands(flow: Flow, call: Match) -> list[Node]:
    """The last two of a call's receiver and its arguments."""
    receiver = [flow.roles["member"][call["callee"]]["object"]] if call["callee"] in flow.roles["member"] else []
    return [*receiver, *flow.items(call["arguments"])][-2:]


def _only_value(flow: Flow, condition: Node) -> float | None:
    """3 for `2 < n < 4`."""
    bounds = sorted(each for each in flow.literals(condition) if isinstance(each, float))
    is_range = len(re.findall(r"\s[<>]\s", text(condition))) == len(bounds) == 2 and not re.search(
        r"\|\|| or ", text(condition)
    )
    return bounds[0] + 1 if is_range and bounds[1] - bounds[0] == 2 else None


def _rows(flow: Flow, table: Node, test: Node, subject: Node) -> Iterator[Case]:
    while (call := flow.roles["call"].get(table)) and call["callee"] in flow.roles["member"]:
        table = flow.roles["member"][call["callee"]]["object"]  # `TABLE.iter()`
    table = flow.resolve(table)
    found = flow.inside(table, "collection")
    if not found or flow.constant(table) is None:
        return
    for row in (part for item in flow.items(found[0]) for part in flow.parts(item)):
        if match := flow.roles["row"].get(row):
            key = flow.literals(match["key"]) or ((text(match["key"]).lower(),) if is_name(match["key"]) else ())
            yield Case(row, test, subject, key, flow.literals(match["value"]) or None)
        elif len(atoms := flow.literals(row)) > 1 and _answer(flow, test) is None:
            yield Case(row, test, subject, atoms[:-1], atoms[-1:])
        elif atoms and test != subject and not text(test).endswith("]"):
            yield Case(row, test, subject, atoms, _answer(flow, test))


def _answer(flow: Flow, test: Node) -> tuple[Atom, ...] | None:
    """The constant that the branch gives when the test holds."""
    for node in (test, *ancestors(test)):
        if branch := (flow.roles["condition"].get(node) or flow.roles["pattern"].get(node) or {}).get("branch"):
            values = [each for each in walk(branch) if each in flow.roles["result"] or each in flow.roles["value"]]
            value = next((each for each in values if each not in flow.roles["valueless"]), branch)
            fails = any(map(flow.fails, walk(branch))) and not re.search("!=| not ", text(test))
            return () if fails else flow.constant(value)
        if node in flow.outline["statement"]:
            break
    return None
