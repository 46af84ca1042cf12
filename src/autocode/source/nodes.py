"""Ways to move about in a syntax tree, without recursion, since a tree may be thousands of nodes deep."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator

from tree_sitter import Node, Query, QueryCursor

Match = dict[str, Node]


class Captures:
    """What a query found. `captures[role]` maps each node in that role to the other captures of its match."""

    def __init__(self, query: Query, root: Node) -> None:
        self._roles: dict[str, dict[Node, Match]] = defaultdict(dict)
        for _, captured in QueryCursor(query).matches(root):
            match = {role: nodes[0] for role, nodes in captured.items()}
            for role, node in match.items():
                self._roles[role][node] = self._roles[role].get(node, {}) | match

    def __getitem__(self, role: str) -> dict[Node, Match]:
        return self._roles[role]

    def ordered(self, *roles: str) -> list[Node]:
        nodes = {node for role in roles for node in self[role]}
        return sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def lines(node: Node) -> range:
    return range(line(node), node.end_point[0] + 2)


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def walk(node: Node) -> Iterator[Node]:
    """The node and all that is in it, in source order."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.children))


def walk_lines(node: Node, wanted: Collection[int]) -> Iterator[Node]:
    """As `walk`, but only the nodes that cover one of these lines."""
    ordered, stack = sorted(wanted), [node]
    while stack:
        node = stack.pop()
        span = lines(node)
        if bisect_left(ordered, span.start) < bisect_left(ordered, span.stop):
            yield node
            stack.extend(reversed(node.children))


def contains(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def is_name(node: Node) -> bool:
    return "identifier" in node.type and not node.child_count
