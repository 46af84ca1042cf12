"""Copies of a changed file in which the new code gives a wrong value.

A wrong value keeps its type and its sign, so a test that asks only whether there is a result, or of what type, kills
no mutant. A condition is mutated only where its branch has no value of its own to make wrong.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from tree_sitter import Node

from autocode.adversarial.rewriting import Patch, filled
from autocode.adversarial.source import ChangedFile, Unit
from autocode.source.nodes import contains, line, lines, text, walk, walk_lines

_SWAPS = {"+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "<<": ">>", ">>": "<<", "|": "&", "&": "|", "==": "!="}
_SWAPS |= {"!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<", "true": "false", "false": "true"}

Kind = Literal["result", "value", "condition", "reversion"]


@dataclass(frozen=True)
class Mutant:
    file: ChangedFile
    line: int
    description: str
    patches: tuple[Patch, ...]
    kind: Kind = "value"

    @property
    def place(self) -> str:
        return f"{self.file.edit.path}:{self.line}"


Site = list[Mutant]  # the mutant of one line, then those to try in its place if it is unviable


def sites(unit: Unit, missed: Collection[int] = ()) -> list[Site]:
    """Results come first. `missed` holds the lines that did not run.

    Where the changed lines only feed or steer a result, the lines that give that result are mutated too.
    """
    file = unit.file
    scope = unit.function.node if unit.function else file.syntax.root

    def runs(node: Node) -> bool:
        return file.does_work(node) and line(file.statement(node)) not in missed

    nodes = [node for node in walk_lines(scope, unit.lines) if node.is_named and runs(node)]
    values = _innermost([node for node in nodes if _is_value(file, node)], unit.lines)
    results = [node for node in values if _is_result(file, node)]
    found = [_wrong(file, node) for node in results]
    found += [_steered(file, node) for node in nodes if _steers(file, node, values)]
    effects = [node for node in nodes if node in file.roles["effect"] and line(node) in unit.lines]
    found += [_called(file, node, bool(results)) for node in effects if not file.fails(node.named_children[0])]
    found += [_wrong(file, node) for node in values if node not in results]
    if not results:
        later = [node for user in unit.users for node in file.inside(user, "result")]
        found += [_wrong(file, node) for node in reversed(later) if runs(node) and _is_value(file, node)][:3]
    if found:
        found.insert(1, _reverted(unit))
    by_line: dict[int, Site] = {}
    for site in filter(None, found):
        by_line.setdefault(site[0].line, site)
    return list(by_line.values())


def _reverted(unit: Unit) -> Site:
    """The function as the base has it. Tests that compare two results can tell that from the fix, and little else."""
    before = unit.file.before(unit.function) if unit.function else []
    if unit.function and len(before) > 1:  # namesakes, such as a method and a function that calls it
        header = text(unit.function.node).partition("\n")[0]
        before = [each for each in before if text(each.node).partition("\n")[0] == header]
    if not unit.function or len(before) != 1:
        return []
    node, old = unit.function.node, (before[0].node.text or b"").decode(errors="surrogateescape")
    patch = Patch(node.start_byte, node.end_byte, old)
    return [Mutant(unit.file, line(node), f"the old `{unit.name}`", (patch,), "reversion")]


def _is_value(file: ChangedFile, node: Node) -> bool:
    if node in file.outline["function"] or any(node in file.roles[role] for role in ("valueless", "row", "binding")):
        return False
    if file.fails(node):
        return False
    if node in file.roles["result"]:
        return True
    if not (up := node.parent) or node in file.roles["transparent"] or not re.search(r"\w", text(node)):
        return False
    if up in file.roles["collection"] or up in file.roles["arguments"]:
        return line(up) < line(node)  # an item on a line of its own
    match = file.roles["value"].get(up if up in file.roles["transparent"] else node, {"loop": node})
    return "loop" not in match and file.statement(node) not in file.outline["inert"]


def _innermost(values: Sequence[Node], changed: Collection[int]) -> list[Node]:
    """For each changed line, the widest value that starts on it, or else the narrowest that covers it."""
    chosen: dict[int, Node] = {}
    for node in values:
        for number in filter(changed.__contains__, lines(node)):
            if number not in chosen or line(chosen[number]) < number:
                chosen[number] = node
    return list(dict.fromkeys(chosen.values()))


def _is_result(file: ChangedFile, node: Node) -> bool:
    statement = file.statement(node)
    return node in file.roles["result"] or statement in file.roles["jump"] or statement in file.roles["result"]


def _steers(file: ChangedFile, node: Node, values: Sequence[Node]) -> bool:
    if node not in file.roles["condition"] or file.inside(node, "loop"):
        return False
    branch = file.roles["condition"][node].get("branch")
    return not branch or not any(contains(branch, value) or contains(value, node) for value in values)


def _wrong(file: ChangedFile, node: Node) -> Site:
    kind: Kind = "result" if _is_result(file, node) else "value"
    leaves, what = _leaves(file, node), f"a wrong value for `{_short(node)}`"
    wrapped = [tuple(filled(file.syntax, each, "wrong") for each in group) for group in (leaves, leaves[:1]) if group]
    return [
        *(Mutant(file, line(node), what, each, kind) for each in dict.fromkeys(wrapped)),
        *islice(_edited(file, node), 1),
    ]


def _leaves(file: ChangedFile, node: Node) -> list[Node]:
    """The value itself, or what its constructor is given."""
    found, stack = [], [node]
    while stack:
        top = stack.pop()
        if top in file.roles["constructor"]:
            stack.extend(reversed(file.items(file.roles["constructor"][top]["parts"])))
        elif top in file.roles["row"]:
            stack.append(file.roles["row"][top]["value"])
        elif top not in file.roles["valueless"]:
            found.append(top)
    return found


def _edited(file: ChangedFile, value: Node) -> Iterator[Mutant]:
    """Another operator or literal, for a value whose type cannot be made wrong as a whole."""
    for node in walk(value):
        old = text(node)
        new = _SWAPS.get(old, old) if node.parent in file.roles["binary"] or node in file.roles["boolean"] else old
        if node in file.outline["number"]:
            new = re.sub(r"^\d+(?![\dxob])", lambda digits: str(int(digits[0][:40]) + 1), old)
        elif file.is_string(node):
            new = re.sub(r"^\w*\"(?!\"\")|^\w*'(?!'')(?!.'$)", r"\g<0>x", old)
        if new != old and file.does_work(node):
            patch = Patch(node.start_byte, node.end_byte, new)
            yield Mutant(file, line(value), f"`{new[:40]}` for `{_short(node)}`", (patch,))


def _steered(file: ChangedFile, node: Node) -> Site:
    """A new guard is never taken, which only a test of that guard can tell. Any other condition is negated."""
    branch = file.roles["condition"][node].get("branch")
    is_guard = branch is not None and all(line(each) in file.edit.added_lines for each in file.statements_in(branch))
    how, said = ("never", "never true") if is_guard else ("negated", "negated")
    return [Mutant(file, line(node), f"`{_short(node)}` {said}", (filled(file.syntax, node, how),), "condition")]


def _called(file: ChangedFile, node: Node, has_result: bool) -> Site:
    """Dropping a call may leave no result at all, so beside a result its last argument is made wrong first."""
    dropped = Mutant(file, line(node), f"`{_short(node)}` dropped", (filled(file.syntax, node, "dropped"),))
    calls = file.inside(node, "call")[:1] if has_result else []
    last = [each for call in calls for each in file.items(file.roles["call"][call]["arguments"])[-1:]]
    return [*(mutant for each in last if each not in file.roles["row"] for mutant in _wrong(file, each)[:1]), dropped]


def _short(node: Node) -> str:
    words = " ".join(text(node).split())
    return words if len(words) <= 40 else words[:37] + "..."
