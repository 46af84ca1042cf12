"""Make targets and shell scripts: what projects put in front of a runner, or use in place of one."""

import re
from dataclasses import dataclass

from autocode.runners.ecosystem import Files

TEST_FILES: tuple[str, ...] = ()
SUPPORT_FILES: tuple[str, ...] = (
    *("test.sh", "tests.sh", "test[-_]*.sh", "*[-_.]test.sh", "*[-_.]tests.sh", "runtests.sh", "*.bats"),
    *("*.t", "*.snap", "*.golden", "*_test.exs"),
)
MANIFESTS: tuple[str, ...] = ("cpanfile", "mix.lock")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
TWO_SIDED: tuple[str, ...] = (*_MAKEFILES, "*.mk")
_SCRIPTS = ("test.sh", "run_tests.sh", "run-tests.sh", "runtests.sh", "tests/run.sh", "test/run.sh")
_BLOCK = re.compile(rb"(?:[^\n]*\\\n)*[^\n]*\n(?:\n*\t(?:[^\n]*\\\n)*[^\n]*\n)*")
_VARIABLE = re.compile(rb"(?:export\s+)?([\w.-]+)\s*[:?+!]*=")
_RULE = re.compile(rb"([^\s:#=][^:#=\n]*):")
_TEST_TARGET = re.compile(rb"(^|[-_ ])((py|unit)?tests?|check|e2e|unit|spec|coverage)($|[-_ ])")
_RUNNER_VARIABLE = re.compile(rb"PYTEST_\w+|PYTHONOPTIMIZE")


def own_target(files: Files) -> str:
    """The project's own test command, or ""."""
    return _target(files)[0]


def own_recipe(files: Files) -> bytes:
    """The text of the rule or the script that `own_target` runs."""
    return _target(files)[1]


def _target(files: Files) -> tuple[str, bytes]:
    for name in _MAKEFILES:
        if rules := [block.text for block in _blocks(files.read(name) or b"") if b"test" in block.target.split()]:
            return "make test", b"".join(rules)
    scripts = ((f"./{name}", files.read(name) or b"") for name in _SCRIPTS)
    return next(((command, text) for command, text in scripts if text.startswith(b"#!")), ("", b""))


@dataclass(frozen=True)
class _Block:
    """A rule with its recipe, an assignment, or any other line."""

    text: bytes
    variable: bytes = b""
    target: bytes = b""

    @property
    def name(self) -> tuple[bytes, bytes]:
        return self.variable, self.target


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    ours, theirs = _blocks(product), _blocks(tests)
    old, new = _test_parts(ours), _test_parts(theirs)
    if old == new:
        return product
    # Each part takes the place of its namesake, which keeps the default goal and any `ifeq` around it.
    waiting = list(new)
    pieces = []
    for block in ours:
        namesake = next((other for other in waiting if other.name == block.name), None)
        if block not in old:
            pieces.append(block.text)
        elif namesake:
            waiting.remove(namesake)
            pieces.append(namesake.text)
    variables = [block.text for block in waiting if block.variable]
    rules = [b".PHONY: %s\n%s" % (block.target, block.text) for block in waiting if block.target]
    return b"".join(variables + pieces + rules)


def _blocks(makefile: bytes) -> list[_Block]:
    blocks = []
    for text in _BLOCK.findall(makefile if makefile.endswith(b"\n") or not makefile else makefile + b"\n"):
        variable, rule = _VARIABLE.match(text), _RULE.match(text)
        blocks.append(_Block(text, variable[1] if variable else b"", rule[1].strip() if rule and not variable else b""))
    return blocks


def _test_parts(blocks: list[_Block]) -> list[_Block]:
    """The test rules, and the variables that nothing else uses."""
    parts = {block for block in blocks if _TEST_TARGET.search(block.target) or _RUNNER_VARIABLE.match(block.variable)}
    while True:
        more = {block for block in blocks if block.variable and _only_used_in(block.variable, parts, blocks)}
        if more <= parts:
            return [block for block in blocks if block in parts]
        parts |= more


def _only_used_in(variable: bytes, parts: set[_Block], blocks: list[_Block]) -> bool:
    use = re.compile(rb"\$[({]" + re.escape(variable) + rb"[:)}]")
    users = {block for block in blocks if block.variable != variable and use.search(block.text)}
    return bool(users) and users <= parts
