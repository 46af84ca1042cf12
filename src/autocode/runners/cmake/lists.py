"""Moves the test parts of a CMakeLists.txt: the commands that register tests, and those that only serve them."""

import re

_TOKEN = re.compile(rb'#?\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:\\.|[^"\\])*"|\\.|\w+|[()]', re.DOTALL)
_BLOCKS = (b"if", b"foreach", b"while", b"function", b"macro", b"block")
_MENTIONS_TESTS = re.compile(rb"(?<![a-z])([cg]|google|unit)?test(s|ing)?(?![a-z])|catch2", re.IGNORECASE)
_PRODUCT = re.compile(rb"\b(project|install)\s*\(|\badd_library\s*\(\s*(?!\S*test)", re.IGNORECASE)
_DEFINES = re.compile(rb"\badd_executable\s*\(\s*([\w-]+)", re.IGNORECASE)
_ASSIGNS = re.compile(rb"(?:set\s*\(|list\s*\(\s*APPEND)\s*(\w+)", re.IGNORECASE)
_SUBJECT = re.compile(rb"(?:target_\w+|set_target_properties|add_dependencies)\s*\(\s*([\w-]+)", re.IGNORECASE)


def splice_lists(product: bytes, tests: bytes) -> bytes:
    ours, theirs = _units(product), _units(tests)
    old, new = _test_parts(ours), _test_parts(theirs)
    if not product or [unit for unit in ours if unit in old] == [unit for unit in theirs if unit in new]:
        return product
    kept = [unit for unit in ours if unit not in old or unit in new]
    places = {unit: at for at, unit in enumerate(kept)}
    # Each new part goes before the command that follows it in its own file, and so after all that it needs.
    placed, follower = [(at, 0, unit) for at, unit in enumerate(kept)], len(kept)
    for order, unit in enumerate(reversed(theirs), 1):
        follower = places.get(unit, follower)
        placed += [(follower, -order, unit)] if unit in new and unit not in places else []
    return b"".join(unit + b"\n" for _, _, unit in sorted(placed))


def _units(text: bytes) -> list[bytes]:
    """The top-level commands. A block, from `if` to `endif`, is one."""
    units, start, brackets, blocks = [], None, 0, 0
    for token in _TOKEN.finditer(text):
        word = token[0].lower()
        if not brackets and word.replace(b"_", b"").isalnum():
            start = token.start() if start is None else start
            blocks += (word in _BLOCKS) - (word.startswith(b"end") and word[3:] in _BLOCKS)
        brackets += (word == b"(") - (word == b")")
        if word == b")" and not brackets and blocks <= 0 and start is not None:
            units.append(text[start : token.end()])
            start = None
    return units


def _test_parts(units: list[bytes]) -> set[bytes]:
    code = {unit: re.sub(rb"#.*", b"", unit) for unit in units}
    parts = {unit for unit in units if _MENTIONS_TESTS.search(code[unit]) and not _PRODUCT.search(code[unit])}
    defined = {name for unit in parts for name in _DEFINES.findall(unit)}
    parts |= {unit for unit in units if (subject := _SUBJECT.match(unit)) and subject[1] in defined}
    # A list that only a test's loop runs over names tests. One of source files is the product's.
    loops = b" ".join(re.findall(rb"(?i)\bforeach\s*\([^)]*", b" ".join(parts)))
    lists = set(re.findall(rb"\w+", loops)) - set(re.findall(rb"\$\{(\w+)\}", b" ".join(set(units) - parts)))
    return parts | {unit for unit in units if (name := _ASSIGNS.match(unit)) and name[1] in lists}
