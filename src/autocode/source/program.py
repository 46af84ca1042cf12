"""A source file without what makes no difference when it runs."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple, Protocol

# Where a name can be used. An "exported" one may also be read by a framework or by the users of a library.
Scope = Literal["file", "folder", "project", "exported"]

# A language or a framework calls these by their names alone.
ENTRY_POINT = re.compile(
    r"[mM]ain|init|setup|constructor|(lambda_)?handler|application|create_app|pytest_\w+|_|__\w+"
    r"|(read|write)(Object\w*|Resolve|Replace)|serial(VersionUID|PersistentFields)"
)
# A comment that a compiler, an interpreter, a bundler, a framework or a migration tool acts on.
DIRECTIVE = re.compile(
    r"^//(go:|export |line |>)|^(//|--|/\*) ?\+[a-zA-Z]|^/\*!\d|^#(SBATCH|PBS|Requires)|^# ?(syntax|escape|check)="
    r"|^# *(-\*-.*)?((en)?coding[:=]|frozen.string.literal|shareable.constant.value)|^# /// |swift-tools-version"
    r"|^-- ?(name:|migrate:|changeset|rollback|liquibase)|webpack[A-Z]\w+ *:|[@#]__[A-Z_]+__"
    r"|@(vite-ignore|jsx|ngInject|(jest|vitest)-environment)|^[ \t/*]*@([A-Z]\w*[\\(]|(test|dataProvider)\b)",
    re.MULTILINE,
)


class Import(NamedTuple):
    """One imported name."""

    name: str
    origin: str
    may_be_a_type: bool = False  # it does nothing unless code that runs uses the name


# A string is text of the program. A number opens a node of that kind, and None closes it.
Token = str | int | Import | None


class Program(Protocol):
    @property
    def definitions(self) -> Mapping[str, Scope]:
        """The functions, classes and constants that do nothing until code names them."""

    def tokens(self, without: Collection[str] = ()) -> Iterator[Token]:
        """Equal tokens mean equal behaviour. `without` names the definitions to leave out."""
