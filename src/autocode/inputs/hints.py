"""Finds the check in a spec's Verify hint."""

import re
import shlex
import shutil

_CODE = re.compile(r"(?<!`)(`{1,4})(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)
_JOINER = re.compile(r"(^|[\n,;&+]|\b(and|then|also|plus))(\W|and|then)*$", re.IGNORECASE)
_START = r"(?<![\w./-])"
_PYTHON_TEST = re.compile(_START + r"((?:[\w.-]+/)*(?:test_[\w-]*|[\w-]+_test)\.py(?:::\w+(?:\[[^]\s]*\])?)*)")
_JS_TEST = re.compile(_START + r"((?:[\w.-]+/)*[\w.-]+\.(?:test|spec)\.[cm]?[jt]sx?)\b")
_GO_TEST = re.compile(_START + r"((?:[\w.-]+/)*)\w+_test\.go\b")
_TEST_SCRIPT = re.compile(r"(\./)?([\w.-]+/)*[\w.-]+\.sh|\./[\w/-]+")
_EXPRESSION = re.compile(r"[\w.]+\(|\S+ (==?|!=|->) |(GET|POST|PUT|PATCH|DELETE|def|class) ")


def check_in(hint: str, path: str | None) -> str | None:
    """One command that runs all that the hint names, or None for a hint in words. `path` is the checks' PATH."""
    commands = _commands(hint.strip(), path) or _test_commands(hint, path)
    if len(commands) < 2:
        return commands[0] if commands else None
    return " && ".join(f"( {each}\n)" if "#" in each or "\n" in each else f"( {each} )" for each in commands)


def _commands(hint: str, path: str | None) -> list[str]:
    """Later code in a hint may be a command, or only what one prints: "`a` and `b c`" against "`a` prints `b c`"."""
    commands: list[str] = []
    end, after_command = 0, False
    for span in _CODE.finditer(hint):
        code = span[2].strip()
        if not commands:
            if span.start() or not _is_command(code):
                return []
            after_command = True
        elif after_command and (joiner := _JOINER.search(hint[end : span.start()][-20:].strip())):
            listed_name = joiner.start() == 0 and bool(re.fullmatch(r"[a-z][\w-]*", code))
            after_command = _is_command(code) or _is_installed(code, path) or listed_name
        else:
            after_command = _is_command(code) and (_is_installed(code, path) or _has_shell_shape(code))
        commands += [code] if after_command else []
        end = span.end()
    return commands


def _is_command(code: str) -> bool:
    """False for a path, a name or an expression in backticks."""
    if " " not in code:
        return bool(_TEST_SCRIPT.fullmatch(code) or code in ("pytest", "tox", "nox", "make", "true"))
    return not _EXPRESSION.match(code)


def _is_installed(code: str, path: str | None) -> bool:
    return "/" not in (program := code.partition(" ")[0]) and shutil.which(program, path=path) is not None


def _has_shell_shape(code: str) -> bool:
    """A script, or a program with a flag or a second step."""
    return bool(_TEST_SCRIPT.fullmatch(code.partition(" ")[0]) or re.match(r"[a-z].* (--?[a-zA-Z]|&& )", code))


def _test_commands(hint: str, path: str | None) -> list[str]:
    python = "python" if shutil.which("python", path=path) else "python3"
    named = {
        f"{python} -m pytest -q": _PYTHON_TEST.findall(hint),
        "npm test --": _JS_TEST.findall(hint),
        "go test": [f"./{folder}" for folder in _GO_TEST.findall(hint)],
    }
    return [f"{runner} {shlex.join(dict.fromkeys(tests))}" for runner, tests in named.items() if tests]
