"""Moves the tests within a Rust source file between two versions of it: `#[cfg(test)]`, `#[test]` and doctests."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from autocode.source import LANGUAGES, Syntax

_TEST_ONLY = re.compile(
    rb"#!?\[(cfg\((doc)?test\)|cfg\(all\(([^()]*,|.*\),)?test[,)].*|(\w+::)*(\w*_)?test(_case)?(\(.*)?|rstest.*)\]",
    re.DOTALL,
)
_TEST_MACRO = re.compile(rb"(\w+::)*(proptest|quickcheck)!")
_PREFIXES = ("attribute_item", "line_comment", "block_comment")
_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_OUTER_DOC, _INNER_DOC = rb"///(?!/)|/\*\*(?![*/])", rb"//!|/\*!"

Edit = tuple[int, int, bytes]  # the bytes from, and to, and what takes their place


@dataclass(frozen=True)
class _Item:
    node: Node
    prefix: tuple[Node, ...]  # its attributes and comments

    @property
    def start(self) -> int:
        marks = [node for node in self.prefix if node.type == "attribute_item" or re.match(_OUTER_DOC, _text(node))]
        return (marks[0] if marks else self.node).start_byte

    @property
    def body(self) -> Node | None:
        return self.node.child_by_field_name("body") if self.node.type in _CONTAINERS else None

    @property
    def is_test(self) -> bool:
        inner = [child for child in self.body.children if child.type == "inner_attribute_item"] if self.body else []
        return any(map(_marks_test, [*self.prefix, *inner])) or bool(_TEST_MACRO.match(_text(self.node)))


def splice_source(product: bytes, tests: bytes) -> bytes | None:
    if not any(word in product or word in tests for word in (b"test", b"```")):
        return product
    ours, theirs = (Syntax(LANGUAGES[".rs"], text).root for text in (product, tests))
    if _is_wholly_test(theirs, is_new=not product) or _is_wholly_test(ours, is_new=False):
        return tests
    if not product:
        return product
    for start, end, text in sorted(_edits(ours, theirs, tests), key=lambda edit: edit[:2])[::-1]:
        product = product[:start] + text + product[end:]
    return product


def _text(node: Node) -> bytes:
    return node.text or b""


def _marks_test(node: Node) -> bool:
    return node.type.endswith("attribute_item") and bool(_TEST_ONLY.fullmatch(re.sub(rb"\s", b"", _text(node))))


def _is_wholly_test(root: Node, is_new: bool) -> bool:
    """A new file of bare test functions is the body of a `#[cfg(test)] mod name;` elsewhere."""
    if any(child.type == "inner_attribute_item" and _marks_test(child) for child in root.children):
        return True
    items = _items(root).values()
    exports = any(re.match(rb"pub\b|fn main\b", _text(item.node)) for item in items)
    return is_new and not exports and any(item.is_test and item.node.type == "function_item" for item in items)


def _items(container: Node) -> dict[tuple[bytes, int], _Item]:
    """By kind and name. Items that share those are counted off."""
    items = {}
    seen: Counter[bytes] = Counter()
    prefix: list[Node] = []
    for node in container.named_children:
        if node.type in _PREFIXES:
            prefix.append(node)
            continue
        item, prefix = _Item(node, tuple(prefix)), []
        if node.type != "inner_attribute_item":
            names = [node.child_by_field_name(field) for field in ("name", "trait", "type", "argument")]
            key = b"%d %s %s" % (item.is_test, node.type.encode(), b" ".join(_text(name) for name in names if name))
            seen[key] += 1
            items[key, seen[key]] = item
    return items


def _edits(ours: Node, theirs: Node | None, tests: bytes) -> Iterator[Edit]:
    own, other = _items(ours), _items(theirs) if theirs else {}
    if theirs:
        yield from _doc_edits(_docs(ours.children, _INNER_DOC), _docs(theirs.children, _INNER_DOC), _opening(ours))
    for key, item in own.items():
        twin = other.get(key)
        if item.is_test:
            yield item.start, item.node.end_byte, tests[twin.start : twin.node.end_byte] if twin else b""
            continue
        twin_docs = _docs(twin.prefix, _OUTER_DOC) if twin else []
        yield from _doc_edits(_docs(item.prefix, _OUTER_DOC), twin_docs, item.start)
        if item.body:
            yield from _edits(item.body, twin.body if twin else None, tests)
    added = [tests[item.start : item.node.end_byte] for key, item in other.items() if item.is_test and key not in own]
    if added:
        end = ours.end_byte - (ours.type == "declaration_list")
        yield end, end, b"\n" + b"\n\n".join(added) + b"\n"


def _opening(container: Node) -> int:
    return container.start_byte + (container.type == "declaration_list")


def _docs(nodes: list[Node] | tuple[Node, ...], mark: bytes) -> list[Node]:
    return [node for node in nodes if node.type.endswith("comment") and re.match(mark, _text(node))]


def _examples(docs: list[Node]) -> list[bytes]:
    return b"".join(map(_text, docs)).split(b"```")[1::2]


def _doc_edits(ours: list[Node], theirs: list[Node], at: int) -> Iterator[Edit]:
    """Docs cross whole when their examples differ. Some are always left, for `#![deny(missing_docs)]`."""
    if _examples(ours) == _examples(theirs):
        return
    text = b"".join(_text(node).rstrip() + b"\n" for node in theirs)
    if not ours:
        yield at, at, text
    for node in ours:
        filler = text or _text(node)[:3].replace(b"/**", b"///").replace(b"/*!", b"//!") + b" Undocumented.\n"
        yield node.start_byte, node.end_byte, filler if node == ours[0] else b""
