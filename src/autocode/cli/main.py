"""The entry point, and the one error boundary."""

import gc
import importlib
import io
import os
import sys

from autocode.model.errors import Refused, Trouble
from autocode.model.version import __version__

NOT_PASSED, REFUSED = 2, 4
_BROKEN_PIPE = 141  # what a shell reports for SIGPIPE
COMMANDS = {
    "verify": "Decide whether a change meets its criteria",
    "show": "Print a record as text, Markdown, HTML or annotations",
    "log": "List past verifications",
    "batch": "Verify many candidates: a JSONL file, a range of commits, or SWE-bench predictions",
    "merge": "Join the shards of a batch",
    "compare": "Rank several candidates for one task, each tried on the others' tests",
    "init": "Write autocode.toml and a criteria template",
    "doctor": "Say what was found here, and how to fix what is wrong",
    "task": "Pin the criteria that an agent must meet: start, status, give-up, drop",
    "hook": "Install or uninstall the gate in a coding agent",
    "gate": "The hook itself, which the agent's host calls",
    "approve": "Decide what waits for a person in a record",
    "import": "Print the criteria of a spec-kit, Kiro, Gherkin or other file as a JSON spec",
    "ci": "Verify the pull request of a GitHub or GitLab job, and report there",
    "schema": "Print the JSON Schema of criteria, a verdict or evidence",
    "clean": "Prune cached results and old records",
}
_QUOTE_THE_PROJECT = ("init", "doctor", "task")  # the others print records, which were masked when they were written
_HELP = """\
Settles with evidence whether a code change meets its acceptance criteria.

Examples:
  autocode verify --auto --engine none       check your change by its own tests
  autocode verify --base main --criteria-file criteria.json
  autocode show --format html > ../report.html

Commands:
{commands}

`autocode COMMAND --help` tells more, and `autocode --version` the version.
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
        return _complain("Interrupted.", 130, arguments)
    except Exception as error:
        if os.environ.get("AUTOCODE_DEBUG"):
            import traceback

            return _complain(traceback.format_exc(), NOT_PASSED, arguments)
        message = f"Internal error ({type(error).__name__}: {error}). AUTOCODE_DEBUG=1 shows where, for a bug report."
        return _complain(message, NOT_PASSED, arguments)


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else ""
    if name in COMMANDS:
        gc.disable()  # imports make no garbage, and searching them for some slows every start
        command = importlib.import_module(f"autocode.cli.{name}")
        gc.freeze()
        gc.enable()
        if name in _QUOTE_THE_PROJECT:
            from autocode.cli.masking import masked_stdout

            with masked_stdout(arguments):
                return int(command.main(arguments[1:]))
        return int(command.main(arguments[1:]))
    if name == "--version":
        print(f"autocode {__version__}")
    elif name in ("--help", "-h", "help"):
        print(_HELP.format(commands="\n".join(f"  {each:9}{text}" for each, text in COMMANDS.items())))
    else:
        from autocode.model.text import suggestion

        problem = f"{name} is not a command.{suggestion(name, COMMANDS)}" if name else "Give a command."
        raise Refused(f"{problem} `autocode --help` lists them.")
    return 0


def _complain(message: str, code: int, arguments: list[str]) -> int:
    import orjson

    from autocode.cli.masking import mask_for
    from autocode.model.text import printable, printable_json, strip_controls

    message = mask_for(arguments).text(message)
    as_json = printable_json(orjson.dumps({"verdict": "UNVERIFIED", "error": strip_controls(message)})).decode()
    said = as_json if "--json" in arguments else printable(f"autocode: {message}")
    print(said, file=sys.stderr)
    return code
