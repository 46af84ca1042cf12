"""The test parts of package.json and of a Vite configuration."""

import json
import re
from fnmatch import fnmatchcase
from typing import Any

Manifest = dict[str, Any]

_RUNNER_KEYS = ("jest", "mocha", "vitest", "ava", "tap", "c8", "nyc")
_TEST_SCRIPT = re.compile(r"(pre|post)?(tests?|unit|e2e|spec)($|[:_-])|.*[:_-]tests?$")
_CALLS_SCRIPTS = re.compile(r"(?:\b(?:p?npm|yarn|bun|run-[sp]|npm-run-all2?|concurrently)|node --run)\b([^&|;]*)")
_OPAQUE = re.compile(rb"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`(?:\\.|[^`\\])*`""", re.DOTALL)
_CONFIG_OPENS = re.compile(rb"(?:defineConfig\(|export default|module\.exports\s*=)\s*(?:\([^()]*\)\s*=>\s*\()?\s*\{")
_NAMED_IMPORTS = re.compile(rb"""import\s*\{([^}]*)\}\s*from\s*(['"][^'"]+['"])""")


def parse(text: bytes) -> Manifest | None:
    try:
        manifest = json.loads(text)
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
    ours, theirs = _test_block(product), _test_block(tests)
    block = tests[theirs] if theirs else b""
    if block == (product[ours] if ours else b""):
        return product
    if not product:
        return tests
    if ours:
        spliced = product[: ours.start] + (block or b"test: {}") + product[ours.stop :]
    elif opens := _CONFIG_OPENS.search(_masked(product)):
        spliced = product[: opens.end()] + block + b"," + product[opens.end() :]
    else:
        return None
    return _missing_imports(block, product, tests) + spliced


def _masked(source: bytes) -> bytes:
    return _OPAQUE.sub(lambda found: b" " * len(found[0]), source)


def _test_block(source: bytes) -> slice | None:
    code = _masked(source)
    opens = re.search(rb"(?<![\w$.])test\s*:\s*\{", code)
    depth = 0
    for brace in re.compile(rb"[{}]").finditer(code, opens.start()) if opens else ():
        depth += 1 if brace[0] == b"{" else -1
        if opens and depth == 0:
            return slice(opens.start(), brace.end())
    return None


def _missing_imports(block: bytes, product: bytes, tests: bytes) -> bytes:
    needed = set(re.findall(rb"[\w$]+", _masked(block))) - set(re.findall(rb"[\w$]+", _masked(product)))
    return b"".join(
        b"import { %s } from %s;\n" % (name.strip(), module)
        for names, module in _NAMED_IMPORTS.findall(tests)
        for name in names.split(b",")
        if name.strip().rpartition(b" ")[2] in needed
    )
