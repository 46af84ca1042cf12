"""The entry point, and the one error boundary. Every hook call loads this module, so it imports little at the top."""

import gc
import importlib
import io
import os
import sys
from contextlib import ExitStack, redirect_stdout

from autocode.cli import NOT_PASSED, REFUSED
from autocode.model.errors import Refused, Trouble
from autocode.model.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from autocode.process.credentials import Mask


# Each command's module in this package, its function, and its line in the help.
COMMANDS = {
    "verify": ("verify", "main", "Decide whether a change meets its criteria"),
    "show": ("show", "main", "Print a record as text, Markdown, HTML or annotations"),
    "log": ("log", "main", "List past verifications"),
    "batch": ("batch", "batch", "Verify many candidates: a JSONL file, a range of commits, or SWE-bench predictions"),
    "merge": ("batch", "merge", "Join the shards of a batch"),
    "compare": ("batch", "compare", "Rank several candidates for one task, each tried on the others' tests"),
    "init": ("project", "init", "Write autocode.toml and a criteria template"),
    "doctor": ("project", "doctor", "Check this project's set-up, and say how to fix what is wrong"),
    "task": ("task", "main", "Set the criteria that an agent must meet: start, status, give-up, drop"),
    "hook": ("hook", "main", "Install or remove the hook that verifies a coding agent's work"),
    "gate": ("gate", "main", "The hook itself, which the coding agent runs before it stops"),
    "approve": ("approve", "main", "Accept or reject the findings that wait for a person"),
    "import": ("import", "main", "Print the criteria of a spec-kit, Kiro, Gherkin or other file as a JSON spec"),
    "ci": ("ci", "main", "Verify the pull request of a GitHub or GitLab job, and report there"),
    "schema": ("schema", "main", "Print the JSON Schema of criteria, a verdict or evidence"),
    "clean": ("project", "clean", "Remove cached results and old records"),
}
# These may quote a secret from the project's files. The others print records, which were masked when they were written.
_MASKED_COMMANDS = ("init", "doctor", "task")
_OBJECTS_BETWEEN_COLLECTIONS = 300_000  # more than our imports make, which leave no garbage to search for
_INTERRUPTED, _BROKEN_PIPE = 130, 141  # the exit codes that a shell reports for SIGINT and SIGPIPE
_HELP = """\
Settles with evidence whether a code change meets its acceptance criteria.

Examples:
  autocode verify --auto                     check your change by its tests, and have it reviewed
  autocode verify --base main --criteria-file criteria.json
  autocode show --format html > ../report.html

Commands:
{commands}

`autocode COMMAND --help` explains a command. `autocode --version` prints the version.
Exit codes: 0 PASS, 2 FAIL or UNVERIFIED, 4 refused."""


def main() -> int:
    arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a criterion may hold letters that this locale lacks
    try:
        return _dispatch(arguments)
    except Refused as error:
        return _complain(str(error), REFUSED, arguments)
    except BrokenPipeError:  # as in `autocode show | head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (Trouble, OSError) as error:
        return _complain(str(error), NOT_PASSED, arguments)
    except KeyboardInterrupt:
        return _complain("Interrupted.", _INTERRUPTED, arguments)
    except Exception as error:
        if os.environ.get("AUTOCODE_DEBUG"):
            import traceback

            return _complain(traceback.format_exc(), NOT_PASSED, arguments)
        message = f"Internal error ({type(error).__name__}: {error}). To report it, run again with AUTOCODE_DEBUG=1."
        return _complain(message, NOT_PASSED, arguments)


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else ""
    if name in COMMANDS:
        return _run(name, arguments[1:])
    if name == "--version":
        print(f"autocode {__version__}")
    elif name in ("--help", "-h", "help"):
        lines = [f"  {command:9}{summary}" for command, (_, _, summary) in COMMANDS.items()]
        print(_HELP.format(commands="\n".join(lines)))
    else:
        from autocode.model.text import suggestion

        problem = f"{name} is not a command.{suggestion(name, COMMANDS)}" if name else "Give a command."
        raise Refused(f"{problem} `autocode --help` lists the commands.")
    return 0


def _run(name: str, arguments: list[str]) -> int:
    module, function, _ = COMMANDS[name]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from autocode.process import bytecode
    from autocode.process.standby import reusing_processes

    bytecode.keep_privately()
    command = getattr(importlib.import_module(f"autocode.cli.{module}"), function)
    with ExitStack() as surroundings:
        surroundings.callback(gc.freeze)  # or Python would search every object for garbage as it exits
        if name != "gate":  # it exits without returning, so it opens this block itself
            surroundings.enter_context(reusing_processes())
        if name in _MASKED_COMMANDS:
            masked: Any = _MaskedStdout(_mask_for(arguments))
            surroundings.enter_context(redirect_stdout(masked))
        return int(command(arguments))


def _complain(message: str, exit_code: int, arguments: list[str]) -> int:
    import orjson

    from autocode.model.text import printable, printable_json, strip_controls

    message = _mask_for(arguments).text(message)
    if "--json" in arguments:
        error = {"verdict": "UNVERIFIED", "error": strip_controls(message)}
        print(printable_json(orjson.dumps(error)).decode(), file=sys.stderr)
    else:
        print(printable(f"autocode: {message}"), file=sys.stderr)
    return exit_code


def _mask_for(arguments: list[str]) -> "Mask":
    """Reads `--workspace` by itself, since the message may be that the arguments could not be parsed."""
    from pathlib import Path

    from autocode.record.secrets import workspace_mask

    workspace = "."
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if previous == "--workspace":
            workspace = argument
        elif argument.startswith("--workspace="):
            workspace = argument.removeprefix("--workspace=")
    return workspace_mask(Path(workspace))


class _MaskedStdout:
    def __init__(self, mask: "Mask") -> None:
        self._stream = sys.stdout
        self._mask = mask

    def write(self, text: str) -> int:
        self._stream.write(self._mask.text(text))
        return len(text)

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._stream, name)
