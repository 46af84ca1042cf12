"""The static checks that a change gets, and what they print."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    path: str
    line: int  # 0 when it is about the whole file
    message: str
    is_warning: bool = False


@dataclass(frozen=True)
class SyntaxCheck:
    """A changed file that our own parser rejects."""

    problem: Diagnostic
    is_certain: bool = False  # it is the change's fault, unless `command` accepts the file
    command: str = ""  # the language's own tool
    errors: str = ""  # a pattern for those of the tool's messages that are about syntax
    needs_base: bool = False  # the tool's word counts only if it accepts the file on the base


@dataclass(frozen=True)
class StaticCheck:
    """A type checker, linter or compiler that is compared with the base."""

    command: str
    is_new: bool = False  # the base does not configure it
    is_guess: bool = False  # nothing says on which files the project runs it
    old_settings: frozenset[str] = frozenset()  # changed settings files that this check takes from the base


@dataclass(frozen=True)
class StaticPlan:
    linters: tuple[str, ...] = ()  # for prc-types-lint
    syntax: tuple[SyntaxCheck, ...] = ()
    checks: tuple[StaticCheck, ...] = ()
    not_installed: tuple[str, ...] = ()  # programs that the project configures
    samples: frozenset[str] = frozenset()  # changed files among examples, documentation and other people's code
