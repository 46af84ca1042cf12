"""Shell commands as text: which programs one runs, whether it can serve as a check, and how to write one for tests.

Nothing is run here. Where the text leaves a doubt, a command is taken for a valid check.
"""

import ast
import contextlib
import posixpath
import re
import shlex
import shutil
import warnings
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from autocode.model.text import one_line
from autocode.process.capture import capture

MAX_COMMAND_BYTES = 100_000  # the kernel takes no longer argument than 128 KiB

_ALWAYS_SUCCEED = {"true", ":", "echo", "printf", "pwd", "sleep", "cd", "set", "date", "whoami", "export"}
_INSPECTION_TOOLS = _ALWAYS_SUCCEED | {
    *("grep", "egrep", "fgrep", "rg", "test", "[", "cat", "head", "tail", "wc", "ls", "find", "stat", "diff", "cmp"),
    *("sed", "awk", "jq", "yq", "cut", "tr", "sort", "uniq", "git", "sha256sum", "md5sum", "file", "exit", "false"),
    *("tee", "rm", "mkdir", "touch", "cp", "mv", "source", "."),
}
_WRAPPERS = {"env", "command", "exec", "time", "nice", "nohup", "timeout", "xargs"}
_SHELLS = {"bash", "sh", "zsh", "dash"}
_NEVER_SUBCOMMANDS = {"the", "that", "and", "should", "is", "are", "sure", "they", "must", "of"}
_SEQUENCES = {"program", "subshell", "compound_statement", "do_group", "else_clause"}

_PATH_START = r"(?<![\w./-])"
_PYTHON_TEST = re.compile(_PATH_START + r"((?:[\w.-]+/)*(?:test_[\w-]*|[\w-]+_test)\.py(?:::\w+(?:\[[^]\s]*\])?)*)")
_JS_TEST = re.compile(_PATH_START + r"((?:[\w.-]+/)*[\w.-]+\.(?:test|spec)\.[cm]?[jt]sx?)\b")
_GO_TEST_FOLDER = re.compile(_PATH_START + r"((?:[\w.-]+/)*)\w+_test\.go\b")


def validation_error(command: str, search_path: str | None = None) -> str | None:
    """Why `command` cannot serve as a check, with the remedy. `search_path` is the PATH that checks get."""
    if len(command.encode()) > MAX_COMMAND_BYTES:
        return "is too long for a shell. Put it in a script."
    shown = one_line(command, 80)
    if _is_prose(command, search_path):
        return f"is prose, not a command: `{shown}`. Give a shell command that fails when the criterion is unmet."
    syntax = _parse(command)
    # The grammar and bash disagree at times, above all on brackets, so bash has the last word.
    if (syntax.has_error or "(" in command) and capture(["bash", "-n", "-c", command]).returncode:
        return f"is not a valid shell command: `{shown}`. Give one that bash can run, with no prose in it."
    with contextlib.suppress(RecursionError):
        if not _can_fail(syntax):
            return f"cannot fail: `{shown}`. Give a command that exits non-zero when the criterion is unmet."
    return None


def command_for_tests(text: str, search_path: str | None = None) -> str | None:
    """One command that runs the Python, JavaScript and Go tests that `text` names, each with its usual runner."""
    python = "python" if shutil.which("python", path=search_path) else "python3"
    tests_by_runner = {
        f"{python} -m pytest -q": _PYTHON_TEST.findall(text),
        "npm test --": _JS_TEST.findall(text),
        "go test": [f"./{folder}" for folder in _GO_TEST_FOLDER.findall(text)],
    }
    commands = [f"{runner} {shlex.join(dict.fromkeys(tests))}" for runner, tests in tests_by_runner.items() if tests]
    return all_of(commands)


def all_of(commands: Sequence[str]) -> str | None:
    """One command that succeeds only if all of these do. Each gets a subshell, so that its `cd` affects no other."""
    if len(commands) < 2:
        return commands[0] if commands else None
    subshells = []
    for command in commands:
        needs_line_end = "#" in command or "\n" in command  # a comment or a here-document would swallow the bracket
        subshells.append(f"( {command}\n)" if needs_line_end else f"( {command} )")
    return " && ".join(subshells)


def programs(command: str) -> list[list[str]]:
    """The words of each simple command, without assignments and wrappers such as `env`."""
    return [list(words) for words in _programs(command)]


@lru_cache(maxsize=4096)  # the judge asks about each command in every round
def _programs(command: str) -> list[list[str]]:
    simple_commands = []
    for node in _commands_in(_parse(command)):
        words = _words(node)
        if script := _inline_script(words, _SHELLS):
            simple_commands += programs(script)
        elif words:
            simple_commands.append(words)
    return simple_commands


def non_inspecting_commands(command: str) -> list[list[str]]:
    """The programs that do more than look at files."""
    return [words for words in programs(command) if words[0] not in _INSPECTION_TOOLS]


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _parse(command: str) -> Node:
    return Parser(_language()).parse(command.encode(errors="replace")).root_node


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.named_children)


def _commands_in(root: Node) -> Iterator[Node]:
    return (node for node in _walk(root) if node.type == "command")


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _words(command: Node) -> list[str]:
    """Skips a wrapper with its options, as in `timeout 60 pytest`. `command -v x` only looks x up, so it stays."""
    words = [_unquoted(_text(node)) for node in command.named_children if node.type != "variable_assignment"]
    while len(words) > 1 and posixpath.basename(words[0]) in _WRAPPERS and words[1] not in ("-v", "-V"):
        words = words[1:]
        while len(words) > 1 and re.match(r"-|\w+=|\d", words[0]):
            words = words[1:]
    if words and words[0].startswith(("/bin/", "/usr/bin/")):
        words[0] = posixpath.basename(words[0])
    return words


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def _inline_script(words: list[str], interpreters: set[str]) -> str | None:
    """The script in a command such as `bash -c SCRIPT`, `python3.12 -c SCRIPT` or `node -e SCRIPT`."""
    if len(words) < 3:
        return None
    program, option, script = words[:3]
    without_version = re.sub(r"[\d.]+$", "", posixpath.basename(program))
    takes_script = option in ("-c", "-lc") or (program, option) == ("node", "-e")
    return script if without_version in interpreters and takes_script else None


def _is_prose(command: str, search_path: str | None) -> bool:
    """A program that is merely missing must not be taken for prose, so the text must also look like a sentence."""
    words = command.split()
    if not words or "=" in words[0] or "/" in words[0] or re.search(r"[|&;$<>\"`\n]|(^|\s)['-]", command):
        return False
    program = words[0]
    english_words = sum(word.lower() in _NEVER_SUBCOMMANDS for word in words[1:])
    if shutil.which(program, path=search_path) or program in _INSPECTION_TOOLS:
        return english_words >= 2 and program not in ("grep", "echo")
    shortest_sentence = 2 if program.istitle() else 5
    has_only_words = "".join(words).isalpha() and len(words) >= shortest_sentence
    ends_like_a_sentence = bool(re.search(r" \S*\w[.!?]$", command))
    return english_words >= 1 or has_only_words or ends_like_a_sentence or not program.isascii()


def _can_fail(node: Node, strict: bool = False) -> bool:
    """`strict` says that `set -e` or `pipefail` may be on, so that any step can fail the whole."""
    parts = [child for child in node.named_children if child.type != "comment"]
    if node.type in _SEQUENCES:
        return _sequence_can_fail(node, parts, strict)
    if node.type == "list" and len(parts) == 2:
        left_can_fail, right_can_fail = (_can_fail(part, strict) for part in parts)
        if any(child.type == "&&" for child in node.children):
            return left_can_fail or right_can_fail
        return left_can_fail and right_can_fail
    if node.type == "pipeline":
        return any(_can_fail(part, strict) for part in (parts if strict else parts[-1:]))
    if node.type == "redirected_statement" and not any(part.type == "heredoc_redirect" for part in parts):
        return _can_fail(parts[0], strict)
    if node.type == "if_statement":
        conditions = node.children_by_field_name("condition")
        return any(_can_fail(part, strict) for part in parts if part not in conditions)
    if node.type in ("variable_assignment", "declaration_command"):
        return any(part.type == "command_substitution" for part in _walk(node))
    if node.type == "negated_command":
        return _text(parts[0]) != "false"
    if node.type == "test_command":
        return not _is_truism(_text(node).strip("[] ").split())
    return node.type != "command" or _command_can_fail(_words(node))


def _sequence_can_fail(node: Node, parts: list[Node], strict: bool) -> bool:
    if not parts or node.children[-1].type == "&":
        return False
    for part in parts[:-1]:
        for command in _commands_in(part):
            if _may_end_the_script_badly(command):
                return True
            if re.match(r"set .*(-\w*e|errexit|pipefail)", _text(command)):
                strict = True
    if strict:
        return any(_can_fail(part, strict=True) for part in parts)
    return _can_fail(parts[-1])


def _may_end_the_script_badly(command: Node) -> bool:
    words = _words(command)
    return _text(command).startswith(("exec ", "trap ")) or (words[:1] == ["exit"] and words[1:] != ["0"])


def _command_can_fail(words: list[str]) -> bool:
    if not words or words[0] in _ALWAYS_SUCCEED or words == ["exit", "0"]:
        return False
    if words[0] == "test":
        return not _is_truism(words[1:])
    if (script := _inline_script(words, _SHELLS)) is not None:
        return _can_fail(_parse(script))
    if (script := _inline_script(words, {"python"})) is not None:
        return _python_can_fail(script)
    if (script := _inline_script(words, {"node"})) is not None:
        return not re.fullmatch(r"\s*(\d*|true|process\.exit\(0?\)|console\.log\([\w'\" ]*\));?\s*", script)
    return True


def _is_truism(words: list[str]) -> bool:
    """Whether these arguments of `test` always hold, as `1 = 1` does."""
    if any(set(word) & set("$`*") for word in words):
        return False
    return len(words) == 1 or (len(words) == 3 and words[1] in ("=", "==", "-eq") and words[0] == words[2])


def _python_can_fail(script: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = [ast.unparse(statement) for statement in ast.parse(script).body]
    except (SyntaxError, ValueError, MemoryError):
        return True
    literal = r"(\d+|True|\.\.\.|'[^']*')"
    idle = rf"pass|import (sys|os)|{literal}|print\({literal}?\)|(sys\.)?exit\(0?\)|assert (True|1|(\d+) == \6)"
    return not all(re.fullmatch(idle, statement) for statement in statements)
