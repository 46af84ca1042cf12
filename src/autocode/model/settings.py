"""How a verification is carried out. Each field is a flag of `autocode verify` and a key of `autocode.toml`.

A field's type decides how its flag is parsed and checked, and every number must be positive.
The Stop hook loads this module, so it uses the standard library only.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

EngineName = Literal["opencode", "codex", "claude", "gemini", "copilot", "command", "none"]
Effort = Literal["low", "medium", "high"]
Provenance = Literal["fake", "live", "unknown"]
SandboxMode = Literal["auto", "on", "off"]
ChangedTestsMode = Literal["ask", "review", "report"]

GROUPS = ("the usual flags", "the change and its conditions", "running commands", "the reviewer", "files and refusals")
USUAL, CHANGE, COMMANDS, REVIEWER, FILES = GROUPS


def option(default: Any, group: str, metavar: str, text: str = "", *, once: bool = False) -> Any:
    """A field with its entry in `--help`. With `once`, a second use of the flag is refused."""
    return field(default=default, metadata={"group": group, "metavar": metavar, "help": text, "once": once})


def switch(group: str, text: str, default: bool = False) -> Any:
    return option(default, group, "", text)


@dataclass(frozen=True)
class Settings:
    engine: EngineName | None = option(None, USUAL, "NAME")  # None: the default, or in a job, none was found
    provider: str | None = option(None, REVIEWER, "NAME", "the engine's provider")
    model: str | None = option(None, REVIEWER, "NAME", "the engine's model")
    reasoning_effort: Effort | None = option(None, REVIEWER, "LEVEL")
    engine_command: str | None = option(None, REVIEWER, "CMD", "the program for --engine command")
    evidence_provenance: Provenance = option("unknown", REVIEWER, "KIND")
    decomposed: bool = switch(REVIEWER, "one reviewer per condition (default), or one for all", True)
    suite_command: tuple[str, ...] = option((), COMMANDS, "CMD", "the whole suite (default: detected)")
    no_suite: bool = switch(COMMANDS, "let the checks stand in for the suite")
    static_command: tuple[str, ...] = option((), COMMANDS, "CMD", "a type check or linter (default: detected)")
    no_static: bool = switch(COMMANDS, "make no static checks")
    check_timeout: float = option(900.0, COMMANDS, "S", "time limit for one command")
    max_stage_seconds: float = option(600.0, REVIEWER, "S", "time limit for one call")
    max_seconds: float = option(900.0, REVIEWER, "S", "time limit for a review with retries")
    condition_timeout: float = option(1800.0, COMMANDS, "S", "time limit for one condition")
    jobs: int | None = option(None, COMMANDS, "N", "commands at once (default: from the CPUs)")
    adversarial: bool = switch(USUAL, "also try to fool the verification")
    challenge: bool = switch(REVIEWER, "have the reviewer test for an incomplete fix")
    changed_tests: ChangedTestsMode = option("ask", CHANGE, "MODE", "who decides on edited tests")
    untested: tuple[str, ...] = option((), CHANGE, "GLOB", "with --auto: files that the project does not test")
    holdout: str | None = option(None, CHANGE, "DIR", "add these hidden test files to the checks")
    prc: bool = switch(CHANGE, "add the six production-ready conditions")
    setup_command: str | None = option(None, COMMANDS, "CMD", "build each tree first")
    install_command: str | None = option(None, COMMANDS, "CMD", "install each tree's own dependencies")
    carry: tuple[str, ...] = option((), COMMANDS, "PATH", "bring an ignored file along")
    test_path: tuple[str, ...] = option((), COMMANDS, "GLOB", "count files as tests, or with ! as code")
    pass_env: tuple[str, ...] = option((), COMMANDS, "NAME", "pass this secret variable to commands")
    sandbox: SandboxMode = option("auto", COMMANDS, "MODE")
    allow_write: tuple[str, ...] = option((), COMMANDS, "PATH", "let commands change a path of yours")
    no_network: bool = switch(COMMANDS, "leave commands only a private loopback")
    no_cache: bool = switch(COMMANDS, "use no cached results")
    allow_reserved: tuple[str, ...] = option((), FILES, "NAME", "let the change touch review/")
    state_dir: str = option(".autocode/state", FILES, "DIR", "where the verdict file goes")  # relative to the root
