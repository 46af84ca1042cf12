"""The test parts of package.json and of a Vite configuration."""

import json
import re
from fnmatch import fnmatchcase
from typing import Any

from tree_sitter import Node

from autocode.source import LANGUAGES, Syntax
from autocode.source.nodes import text, walk
from autocode.source.tests import TestFile, names

Manifest = dict[str, Any]

_RUNNER_KEYS = ("jest", "mocha", "vitest", "ava", "tap", "c8", "nyc")
_TEST_SCRIPT = re.compile(r"(pre|post)?(tests?|unit|e2e|spec)($|[:_-])|.*[:_-]tests?$")
_CALLS_SCRIPTS = re.compile(r"(?:\b(?:p?npm|yarn|bun|run-[sp]|npm-run-all2?|concurrently)|node --run)\b([^&|;]*)")


def parse(content: bytes) -> Manifest | None:
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


def scripts(manifest: Manifest) -> dict[str, str]:
    listed = manifest.get("scripts")
    return {name: body for name, body in listed.items() if isinstance(body, str)} if isinstance(listed, dict) else {}


def splice_manifest(product: bytes, tests: bytes) -> bytes | None:
    if not tests:
        return product  # a package that the other tree lacks keeps its script, or a workspace's run would stop at it
    ours, theirs = parse(product or b"{}"), parse(tests)
    if ours is None or theirs is None:
        return None
    crossing = _test_scripts(scripts(theirs))
    kept = {name: body for name, body in scripts(ours).items() if not _TEST_SCRIPT.match(name)}
    kept = {name: body for name, body in kept.items() if name in scripts(theirs) or not _is_hook(name, crossing)}
    settings = {key: theirs[key] for key in _RUNNER_KEYS if key in theirs}
    if kept | crossing == scripts(ours) and settings == {key: ours[key] for key in _RUNNER_KEYS if key in ours}:
        return product
    rest = {key: value for key, value in ours.items() if key not in _RUNNER_KEYS}
    return json.dumps(rest | settings | {"scripts": kept | crossing}, indent=2).encode() + b"\n"


def _test_scripts(listed: dict[str, str]) -> dict[str, str]:
    """The test scripts, with those that they call and those that npm runs around them."""
    found = [name for name in listed if _TEST_SCRIPT.match(name)]
    for caller in found:
        calls = " ".join(_CALLS_SCRIPTS.findall(listed[caller]))
        words = [word.removeprefix("npm:") for word in re.findall(r"[\w:.*/@-]+", calls)]
        words += [f"pre{caller}", f"post{caller}"]
        found += [name for name in listed if name not in found and any(fnmatchcase(name, word) for word in words)]
    return {name: listed[name] for name in found}


def _is_hook(name: str, of: dict[str, str]) -> bool:
    return any(name in (f"pre{script}", f"post{script}") for script in of)


def splice_vite(product: bytes, tests: bytes) -> bytes | None:
    """Moves the `test` block. A file with nothing to build from, or in a shape that we cannot read, stays whole."""
    old, new = (TestFile(Syntax(LANGUAGES[".ts"], source)) for source in (product, tests))
    ours, theirs = _test_block(old), _test_block(new)
    block = text(theirs)
    if block == text(ours) or not product:
        return product if block == text(ours) else tests
    exports = (node for node in old.syntax.root.children if text(node).startswith(("export default", "module.exports")))
    objects = [node.start_byte + 1 for export in exports for node in walk(export) if node.type == "object"]
    if not ours and not objects:
        return None
    start, end = (ours.start_byte, ours.end_byte) if ours else (objects[0], objects[0])
    needed = names(theirs) & new.imports.keys() - names(old.syntax.root) if theirs else set()
    imports = "".join(f"import {{ {name} }} from '{new.imports[name]}';\n" for name in sorted(needed))
    return imports.encode() + product[:start] + f"{block or 'test: {}'}{'' if ours else ','}".encode() + product[end:]


def _test_block(source: TestFile) -> Node | None:
    pairs = (node for node in walk(source.syntax.root) if node.type == "pair")
    return next((pair for pair in pairs if re.match(r"test\s*:\s*\{", text(pair))), None)
