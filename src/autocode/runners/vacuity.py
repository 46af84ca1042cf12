"""Reads from a JavaScript, Go or Rust test whether its result says anything about the product. In doubt, it does.

Python's reporter decides this itself, since it sees whether any product code ran.
"""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from tree_sitter import Node

from autocode.runners.ecosystem import Files
from autocode.runners.events import Event
from autocode.runners.source import TestSource
from autocode.source import language_of, parse

_ASSERTION = (
    r"(?i:assert(_eq|_ne)?|expect|ok|fail(now)?|(not)?(deep)?(strict)?equal|(not)?(include|contain)s?|true|false)"
    r"|to([A-Z]\w*)?|be|not|doesNotMatch|Fatalf?|Errorf?|NoError|done"
)
_INERT = re.compile(_ASSERTION + r"|_|t|console|[Ll]ogf?|e?println|Parallel|Helper|NaN|Infinity")
_HANDLES_TEXT = re.compile(
    _ASSERTION
    + r"|[Rr]ead(File(Sync)?|_to_string)?|include_(str|bytes)|toString|[Ss]tring|byte|[Jj]oin|resolve|dirname"
    r"|cwd|URL|fileURLToPath|require|[Ii]ndex(Of)?|(starts|ends)With|[Mm]atch(es|All|String)?|test|exec|search|RegExp"
    r"|replace(All)?|split|slice|trim|substring|some|every|any|filter|find|map|forEach|then|new|unwrap|[Cc]ount|lines"
    r"|next|concat|env|MustCompile|len"
)
_SAME_ON_BOTH_SIDES = re.compile(r"((?:assert\w*|expect)(?: \. \w+| !)?) \( ([\w$. ]+) (?:,|===?|\) \. to\w+ \() \2 \)")
_ACTS = re.compile(r"[(`!?<]|\b(new|throw|await|yield|should|return)\b")
_PRINTED = re.compile(r"(?:[\w$]+ \. )*([\w$]+) \. toString \( \)|\bString \( (?:[\w$]+ \. )*([\w$]+) \)")
_ENDINGS = ("", ".js", ".ts", ".cjs", ".mjs", ".jsx", ".tsx", "/index.js", "/index.ts")


def assessed(event: Event, source: TestSource, files: Files, test_side: Collection[str]) -> Event:
    """A test's result, marked if it passed and cannot fail, or failed on nothing but the text of product source."""
    bodies = source.bodies(event.id)
    if bodies and event.outcome == "passed" and all(_is_vacuous(body, source) for body in bodies):
        return replace(event, vacuous="it has neither a call nor an assertion that could fail")
    if bodies and event.failure and event.failure.asserted and event.failure.cause == "behaviour":
        product = _Product(event.file, files, test_side)
        if all(_reads_source_only(body, source, product) for body in bodies):
            return replace(event, failure=replace(event.failure, cause="source-text"))
    return event


def _is_vacuous(body: Node, source: TestSource) -> bool:
    code = _SAME_ON_BOTH_SIDES.sub(r"\1 ( 0 )", source.code(body)).replace("require .", "assert .")
    words = set(code.split())
    names = (source.names(body) | {"this", "import"}) & words - source.definitions_in(body).keys()
    returns_a_value = "block" not in body.type  # it may be a promise that the runner waits for
    return all(map(_INERT.fullmatch, names)) or not (returns_a_value or _ACTS.search(code))


class _Product:
    """Finds product source by the paths that a test file gives."""

    def __init__(self, file: str, files: Files, test_side: Collection[str]) -> None:
        self.folders, self.files, self.test_side = PurePosixPath(file).parents, files, test_side

    def find(self, name: str) -> Iterator[str]:
        stems = (posixpath.normpath(f"{folder}/{name}") for folder in self.folders)
        for path in (path for stem in stems for path in (*(stem + end for end in _ENDINGS), f"{stem[:-3]}.ts")):
            if path in self.files.paths and path not in self.test_side and language_of(path):
                yield path

    def functions(self, paths: list[str]) -> set[str]:
        parsed = filter(None, (parse(path, self.files.read(path) or b"") for path in paths))
        return {function.name for syntax in parsed for function in syntax.functions}


def _reads_source_only(body: Node, source: TestSource, product: _Product) -> bool:
    parts, helpers = source.with_helpers(body)
    code = " ".join(map(source.code, parts))
    names = set().union(*map(source.names, parts))
    calls = names & set(re.findall(r"([\w$]+) (?:[!?.]+ )?\(", code))
    if not all(map(_HANDLES_TEXT.fullmatch, calls - helpers)):
        return False
    used = {name: source.imports[name] for name in names if source.imports.get(name, "").startswith(".")}
    if modules := [path for specifier in used.values() for path in product.find(specifier)]:
        functions = product.functions(modules)
        rest = _PRINTED.sub(lambda found: "" if (found[1] or found[2]) in functions else found[0], code)
        return used.keys().isdisjoint(rest.split())
    strings = [text for part in parts for text in source.strings(part)]
    paths = ("/".join(strings[at : at + length]) for at in range(len(strings)) for length in range(1, 5))
    loads = any(re.search(rb"require\(\s*['\"]\.", part.text or b"") for part in parts)
    reads = any(re.match(r"[Rr]ead|include_", call) for call in calls) and not loads
    return reads and any(not re.search(r"(^|/)(dist|build|out)/", file) for at in paths for file in product.find(at))
