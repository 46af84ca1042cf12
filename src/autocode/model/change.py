"""A change as plain data: all that the judge knows about it, apart from how it ran."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Role = Literal["product", "test", "both"]


class Trees(NamedTuple):
    """Git tree ids. Two of them are equal when the change has no test-side, or no product, part."""

    base: str
    candidate: str
    flip: str  # the base with the candidate's test-side files
    replay: str  # the candidate with the base's test-side files


@dataclass(frozen=True)
class Edit:
    """One file as two trees have it. Lines are counted from 1 and end at a line feed."""

    path: str
    before: bytes  # b"" when the old tree has no such file
    after: bytes  # b"" when the new tree has none
    added_lines: frozenset[int] = frozenset()  # of `after`; a binary file has none
    removed_lines: frozenset[int] = frozenset()  # of `before`


@dataclass(frozen=True)
class ChangedFile:
    edit: Edit
    role: Role  # "both": its test parts have changed, and cross between the trees
    is_added: bool = False
    is_deleted: bool = False
    holds_tests: bool = False  # as opposed to helpers, data or settings
    is_script: bool = False  # it is run as a program, or says which programs run
    is_test_only: bool = False  # product code by its name, but only tests import it


class NamedTest(NamedTuple):
    """A test that names a criterion's id."""

    path: str
    name: str  # "" for every test in the file


@dataclass(frozen=True)
class ChangeSet:
    trees: Trees
    check_trees: Trees  # the same, with any held-out files laid over them
    files: Mapping[str, ChangedFile]
    paths: frozenset[str] = frozenset()  # of the base and the candidate together
    test_side: frozenset[str] = frozenset()  # of those paths
    old_test_files: tuple[str, ...] = ()  # the base's files that hold tests of a known runner
    held: frozenset[str] = frozenset()  # held-out paths
    suites: tuple[str, ...] = ()
    linters: tuple[str, ...] = ()
    declared: str = ""  # the text of the base's dependency lists
    programs: frozenset[str] = frozenset()  # named after added files, or defined in changed scripts and Makefiles
    uninstalled: tuple[str, ...] = ()  # changed manifests and lock files, when there is no install command
    named_tests: Mapping[str, tuple[NamedTest, ...]] = field(default_factory=dict)  # by condition

    @property
    def product_edits(self) -> list[Edit]:
        return [file.edit for file in self.files.values() if file.role != "test"]

    @property
    def test_files(self) -> dict[str, ChangedFile]:
        """The changed files that are test-side, wholly or in part."""
        return {path: file for path, file in self.files.items() if file.role != "product"}
