"""argparse, with usage errors turned into refusals: its own exit code 2 means "not passed" here."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from autocode.model.errors import Refused
from autocode.model.text import suggestion


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("formatter_class", _Formatter)
        options.setdefault("allow_abbrev", False)
        super().__init__(*arguments, **options)

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:
            flags = [flag for action in self._actions for flag in action.option_strings]
            self.error(f"{unknown[0]} is not a flag of this command.{suggestion(unknown[0].partition('=')[0], flags)}")
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        sentence = message if message.endswith((".", "?")) else f"{message}."
        raise Refused(f"{sentence} See `{self.prog} --help`.")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30)
