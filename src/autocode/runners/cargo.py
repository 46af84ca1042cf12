"""Rust: `cargo test`, whose stand-in is reporters/shims/cargo.py, and the test parts of a crate's files."""

import copy
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tree_sitter import Node

from autocode.runners import shim
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.projects import in_folder, project_folders
from autocode.source import LANGUAGES, Syntax

TEST_FILES: tuple[str, ...] = ("tests.rs", "*_tests.rs", "*_test.rs")
SUPPORT_FILES: tuple[str, ...] = ("test_util*.rs", "testutil*.rs", "test_helper*.rs", "test_support.rs", "nextest.toml")
MANIFESTS: tuple[str, ...] = ("Cargo.toml", "Cargo.lock")
TWO_SIDED: tuple[str, ...] = ("*.rs", "Cargo.toml")
PROJECT_FILES: tuple[str, ...] = ("Cargo.toml",)
RUNNERS: tuple[str, ...] = ("cargo test",)
SUFFIXES: tuple[str, ...] = (".rs",)

# Each setting that moves build output, with the variables that also do. The first of those overrides them all.
_OUTPUT = {"target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"), "build-dir": ("CARGO_BUILD_BUILD_DIR",)}

Table = dict[str, Any]
_SWITCHES = ("test", "doctest", "harness")
_TEST_KEYS = [("dev-dependencies",), ("test",), ("package", "autotests"), ("profile", "test")]
_TEST_KEYS += [("lib", switch) for switch in _SWITCHES]

_TEST_ONLY = re.compile(
    rb"#!?\[(cfg\((doc)?test\)|cfg\(all\(([^()]*,|.*\),)?test[,)].*|(\w+::)*(\w*_)?test(_case)?(\(.*)?|rstest.*)\]",
    re.DOTALL,
)
_TEST_MACRO = re.compile(rb"(\w+::)*(proptest|quickcheck)!")
_PREFIXES = ("attribute_item", "line_comment", "block_comment")
_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_OUTER_DOC, _INNER_DOC = rb"///(?!/)|/\*\*(?![*/])", rb"//!|/\*!"


def suites(files: Files, path: str) -> list[str]:
    commands: list[str] = []
    workspaces: list[str] = []
    for folder in project_folders(files, "Cargo.toml"):
        manifest = files.read(posixpath.join(folder, "Cargo.toml")) or b""
        if re.search(rb"^\s*\[workspace[.\]]", manifest, re.MULTILINE):
            workspaces.append(posixpath.join(folder, ""))
            commands.append(in_folder(folder, "cargo test --workspace"))
        elif not folder.startswith(tuple(workspaces)):
            commands.append(in_folder(folder, "cargo test"))
    return commands


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    """Cargo judges freshness by time, so a target directory that trees share serves one tree's binary to another."""
    added = shim.install("cargo", paths, env, shim.relay_tests("cargo", paths))
    settings = _settings(paths, env) if added else b""
    for key, variables in _OUTPUT.items():
        outside = re.search(key.encode() + rb"""\s*=\s*["'](/|\.\.|\{)""", settings)
        if outside or any(name in env for name in variables):
            added[variables[0]] = str(paths.root / "target")
    return added


def _settings(paths: ReporterPaths, env: Mapping[str, str]) -> bytes:
    """The text of cargo's configuration. A relative folder in the user's own file leads outside any checkout."""
    home = Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo"))
    return _read_config(paths.root / ".cargo") + re.sub(rb"""(-dir\s*=\s*["'])""", rb"\1/", _read_config(home))


def _read_config(folder: Path) -> bytes:
    for name in ("config", "config.toml"):
        try:
            return (folder / name).read_bytes()
        except OSError:
            continue
    return b""


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    return _splice_source(product, tests) if path.endswith(".rs") else _splice_manifest(product, tests)


def _splice_manifest(product: bytes, tests: bytes) -> bytes | None:
    import tomlkit  # slow to load, and seldom needed
    from tomlkit.exceptions import TOMLKitError

    if not product or not tests:
        return product
    try:
        before, theirs = tomlkit.parse(product).unwrap(), tomlkit.parse(tests).unwrap()
        ours = copy.deepcopy(before)
        _take_test_parts(ours, theirs)
    except (TOMLKitError, ValueError, AttributeError, TypeError):  # not TOML, or not in the shape that cargo reads
        return None
    return product if ours == before else tomlkit.dumps(ours).encode()


def _take_test_parts(ours: Table, theirs: Table) -> None:
    for keys in _TEST_KEYS:
        _take(keys, ours, theirs)
    for platform in {**ours.get("target", {}), **theirs.get("target", {})}:
        _take(("target", platform, "dev-dependencies"), ours, theirs)
    for binary in ours.get("bin", []):
        namesakes = [other for other in theirs.get("bin", []) if other.get("name") == binary.get("name")]
        for namesake in namesakes:
            for switch in _SWITCHES:
                _take((switch,), binary, namesake)
    if "workspace" in ours:
        # A member's new dev-dependency may be declared here. One that nothing uses is ignored.
        for name, wanted in theirs.get("workspace", {}).get("dependencies", {}).items():
            ours["workspace"].setdefault("dependencies", {}).setdefault(name, wanted)


def _take(keys: tuple[str, ...], ours: Table, theirs: Table) -> None:
    """Makes the value under these nested keys what it is in `theirs`, which may mean removing it."""
    key, *rest = keys
    if not rest and key in theirs:
        ours[key] = theirs[key]
    elif not rest:
        ours.pop(key, None)
    else:
        table = ours.get(key, {})
        _take(tuple(rest), table, theirs.get(key, {}))
        if table:
            ours[key] = table


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: bytes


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


def _splice_source(product: bytes, tests: bytes) -> bytes | None:
    """The test parts of a source file are its `#[cfg(test)]` items, its test functions and its doctests."""
    if not any(word in product or word in tests for word in (b"test", b"```")):
        return product
    ours, theirs = (Syntax(LANGUAGES[".rs"], text).root for text in (product, tests))
    if _is_wholly_test(theirs, is_new=not product) or _is_wholly_test(ours, is_new=False):
        return tests
    if not product:
        return product
    edits = sorted(_edits(ours, theirs, tests), key=lambda edit: (edit.start, edit.end))
    for edit in reversed(edits):
        product = product[: edit.start] + edit.replacement + product[edit.end :]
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
    """By kind and name. Items that share both are numbered."""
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


def _edits(ours: Node, theirs: Node | None, tests: bytes) -> Iterator[_Edit]:
    own, other = _items(ours), _items(theirs) if theirs else {}
    if theirs:
        our_docs, their_docs = _docs(ours.children, _INNER_DOC), _docs(theirs.children, _INNER_DOC)
        yield from _doc_edits(our_docs, their_docs, _inside(ours).start)
    for key, item in own.items():
        twin = other.get(key)
        if item.is_test:
            yield _Edit(item.start, item.node.end_byte, tests[twin.start : twin.node.end_byte] if twin else b"")
            continue
        twin_docs = _docs(twin.prefix, _OUTER_DOC) if twin else []
        yield from _doc_edits(_docs(item.prefix, _OUTER_DOC), twin_docs, item.start)
        if item.body:
            yield from _edits(item.body, twin.body if twin else None, tests)
    added = [tests[item.start : item.node.end_byte] for key, item in other.items() if item.is_test and key not in own]
    if added:
        end = _inside(ours).stop
        yield _Edit(end, end, b"\n" + b"\n\n".join(added) + b"\n")


def _inside(container: Node) -> range:
    """Its bytes, without the braces of a module or an `impl`."""
    brace = 1 if container.type == "declaration_list" else 0
    return range(container.start_byte + brace, container.end_byte - brace)


def _docs(nodes: Sequence[Node], mark: bytes) -> list[Node]:
    return [node for node in nodes if node.type.endswith("comment") and re.match(mark, _text(node))]


def _examples(docs: list[Node]) -> list[bytes]:
    return b"".join(map(_text, docs)).split(b"```")[1::2]


def _doc_edits(ours: list[Node], theirs: list[Node], at: int) -> Iterator[_Edit]:
    """Docs cross whole when their examples differ. Some are always left, for `#![deny(missing_docs)]`."""
    if _examples(ours) == _examples(theirs):
        return
    text = b"".join(_text(node).rstrip() + b"\n" for node in theirs)
    if not ours:
        yield _Edit(at, at, text)
    for node in ours:
        filler = text or _text(node)[:3].replace(b"/**", b"///").replace(b"/*!", b"//!") + b" Undocumented.\n"
        yield _Edit(node.start_byte, node.end_byte, filler if node == ours[0] else b"")
