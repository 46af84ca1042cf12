"""Makes mutants: copies of a changed file in which one line of the new code gives a wrong value.

A wrong value keeps its type and its sign: 12 becomes 25 or 13, and "ab" becomes "bcx". So a test that asks only whether
there is a result, or of what type, kills no mutant. The helpers in source/wrong/ compute it while the test runs.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from autocode.adversarial.changed_code import ChangedCode, Unit
from autocode.adversarial.patching import Patch, replacement, snippet_for
from autocode.source.nodes import contains, line, lines, text, walk, walk_lines

_SWAPS = {
    "+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "<<": ">>", ">>": "<<", "|": "&", "&": "|",
    "==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<", "true": "false", "false": "true",
}  # fmt: skip
_MOST_OLD_RESULTS = 3

MutantKind = Literal["result", "value", "condition", "reversion"]


@dataclass(frozen=True)
class Mutant:
    file: ChangedCode
    line: int
    description: str
    patches: tuple[Patch, ...]
    kind: MutantKind = "value"

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.line}"


Site = list[Mutant]  # the mutant of one line, then those to try in its place if it is unviable


def sites(unit: Unit, missed: Collection[int] = ()) -> list[Site]:
    """At most one site for each line, in the order in which to try them. `missed` holds the lines that did not run.

    Results come first, then conditions, calls and other values. If no changed line gives a result, the old lines that
    do come last. The function as the base has it is always tried second.
    """
    file = unit.file

    def runs(node: Node) -> bool:
        return file.does_work(node) and line(file.statement(node)) not in missed

    scope = unit.function.node if unit.function else file.syntax.root
    nodes = [node for node in walk_lines(scope, unit.lines) if node.is_named and runs(node)]
    values = _one_for_each_line([node for node in nodes if _is_value(file, node)], unit.lines)
    results = [node for node in values if _is_result(file, node)]
    effects = [node for node in nodes if node in file.roles["effect"] and line(node) in unit.lines]

    ordered = [_wrong_value(file, node) for node in results]
    ordered += [_wrong_condition(file, node) for node in nodes if _only_steers(file, node, values)]
    ordered += [_wrong_call(file, node, bool(results)) for node in effects if not file.is_error(node.named_children[0])]
    ordered += [_wrong_value(file, node) for node in values if node not in results]
    if not results:
        old_results = [node for function in unit.affected_functions for node in file.inside(function, "result")]
        last_first = [node for node in reversed(old_results) if runs(node) and _is_value(file, node)]
        ordered += [_wrong_value(file, node) for node in last_first[:_MOST_OLD_RESULTS]]
    if ordered:
        ordered.insert(1, _reversion(unit))

    by_line: dict[int, Site] = {}
    for site in filter(None, ordered):
        by_line.setdefault(site[0].line, site)
    return list(by_line.values())


def _is_value(file: ChangedCode, node: Node) -> bool:
    """Whether it is returned, assigned or listed, and can be made wrong."""
    if node in file.outline["function"] or file.has_role(node, "valueless", "row", "binding") or file.is_error(node):
        return False
    if node in file.roles["result"]:
        return True
    parent = node.parent
    if not parent or node in file.roles["transparent"] or not re.search(r"\w", text(node)):
        return False
    if file.has_role(parent, "collection", "arguments"):
        return line(parent) < line(node)  # an item on a line of its own
    assignment = file.roles["value"].get(parent if parent in file.roles["transparent"] else node)
    return assignment is not None and "loop" not in assignment and file.statement(node) not in file.outline["inert"]


def _one_for_each_line(values: Sequence[Node], changed: Collection[int]) -> list[Node]:
    """For each changed line, the widest value that starts on it, or else the narrowest that covers it."""
    chosen: dict[int, Node] = {}
    for node in values:
        for number in lines(node):
            if number in changed and (number not in chosen or line(chosen[number]) < number):
                chosen[number] = node
    return list(dict.fromkeys(chosen.values()))


def _is_result(file: ChangedCode, node: Node) -> bool:
    return node in file.roles["result"] or file.has_role(file.statement(node), "jump", "result")


def _only_steers(file: ChangedCode, node: Node, values: Sequence[Node]) -> bool:
    """Whether it is a condition whose branch has no value of its own to make wrong."""
    if node not in file.roles["condition"] or file.inside(node, "loop"):
        return False
    branch = file.roles["condition"][node].get("branch")
    return not branch or not any(contains(branch, value) or contains(value, node) for value in values)


def _wrong_value(file: ChangedCode, node: Node) -> Site:
    """All the parts of the value are made wrong; if that is unviable, its first part; and then one token of it."""
    kind: MutantKind = "result" if _is_result(file, node) else "value"
    description = f"a wrong value for `{_short(node)}`"
    patches = tuple(snippet_for(file.syntax, part, "wrong") for part in _plain_parts(file, node))
    site = [Mutant(file, line(node), description, patches, kind)] if patches else []
    if len(patches) > 1:
        site.append(Mutant(file, line(node), description, patches[:1], kind))
    return site + _wrong_token(file, node)


def _plain_parts(file: ChangedCode, value: Node) -> list[Node]:
    """The value itself, or what its constructor is given."""
    parts, stack = [], [value]
    while stack:
        top = stack.pop()
        if top in file.roles["constructor"]:
            stack.extend(reversed(file.items(file.roles["constructor"][top]["parts"])))
        elif top in file.roles["row"]:
            stack.append(file.roles["row"][top]["value"])
        elif top not in file.roles["valueless"]:
            parts.append(top)
    return parts


def _wrong_token(file: ChangedCode, value: Node) -> Site:
    """Another operator or literal, for a value whose type cannot be made wrong as a whole."""
    for node in walk(value):
        old = new = text(node)
        if node in file.outline["number"]:
            new = re.sub(r"^\d+(?![\dxob])", lambda digits: str(int(digits[0][:40]) + 1), old)
        elif file.is_string(node):  # gains an x, unless it is triple-quoted or a single character
            new = re.sub(r"^\w*\"(?!\"\")|^\w*'(?!'')(?!.'$)", r"\g<0>x", old)
        elif node.parent in file.roles["binary"] or node in file.roles["boolean"]:
            new = _SWAPS.get(old, old)
        if new != old and file.does_work(node):
            patch = Patch(node.start_byte, node.end_byte, new)
            return [Mutant(file, line(value), f"`{new[:40]}` for `{_short(node)}`", (patch,))]
    return []


def _wrong_condition(file: ChangedCode, node: Node) -> Site:
    """A new guard is never taken, which only a test of that guard can tell. Any other condition is negated."""
    branch = file.roles["condition"][node].get("branch")
    is_guard = branch is not None and file.edit.added_lines.issuperset(map(line, file.statements_in(branch)))
    description = f"`{_short(node)}` {'never true' if is_guard else 'negated'}"
    patch = snippet_for(file.syntax, node, "never" if is_guard else "negated")
    return [Mutant(file, line(node), description, (patch,), "condition")]


def _wrong_call(file: ChangedCode, statement: Node, has_result: bool) -> Site:
    """Dropping a call may leave no result at all, so beside a result its last argument is made wrong first."""
    patch = snippet_for(file.syntax, statement, "dropped")
    dropped = Mutant(file, line(statement), f"`{_short(statement)}` dropped", (patch,))
    calls = file.inside(statement, "call")
    arguments = file.items(file.roles["call"][calls[0]]["arguments"]) if calls else []
    if has_result and arguments and arguments[-1] not in file.roles["row"]:
        return [*_wrong_value(file, arguments[-1])[:1], dropped]
    return [dropped]


def _reversion(unit: Unit) -> Site:
    """The function as the base has it. Tests that compare two results can tell that from the fix, and little else."""
    if not unit.function:
        return []
    node = unit.function.node
    old_versions = [old.node for old in unit.file.old_versions(unit.function)]
    if len(old_versions) > 1:  # namesakes, such as a method and a function that calls it
        header = text(node).partition("\n")[0]
        old_versions = [old for old in old_versions if text(old).partition("\n")[0] == header]
    if len(old_versions) != 1:
        return []
    return [Mutant(unit.file, line(node), f"the old `{unit.name}`", (replacement(node, old_versions[0]),), "reversion")]


def _short(node: Node) -> str:
    words = " ".join(text(node).split())
    return words if len(words) <= 40 else words[:37] + "..."
