"""A change as plain data: all that the judge knows about it, apart from how it ran."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from autocode.model.assessment import Finding
from autocode.model.paths import is_prose, is_task_list, reads_as_prose
from autocode.model.static import StaticPlan

# The endings of tests that are programs of their own, which a command runs with no reporter of ours to name them.
_INTERPRETED_SCRIPTS = (".sh", ".bash", ".bats", ".t")
SCRIPTS = (*_INTERPRETED_SCRIPTS, ".c", ".cc", ".cpp")

Role = Literal["product", "test", "both"]

# What an edit can do to the program, and so what tests must show about it.
Effect = Literal[
    "none",  # the same program: prose, comments, formatting, types alone, or the removal of what nothing refers to
    "unseen",  # no test can be expected to see it: styles, images, settings, data, or a match of --untested
    "data",  # the same, but code names the file, so a test may depend on it
    "code",  # source in any language, shell, SQL, a template or a build file
]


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
    effect: Effect = "code"  # of its product part, in a file that is both sides
    is_added: bool = False
    is_deleted: bool = False
    holds_tests: bool = False  # as opposed to helpers, data or settings
    is_script: bool = False  # it is run as a program, or says which programs run
    is_test_only: bool = False  # product code by its name, but only tests import it

    @property
    def matters(self) -> bool:
        """Whether the edit can change what the program or its tests do."""
        return self.effect != "none" or self.role == "both"

    @property
    def reads_as_prose(self) -> bool:
        return reads_as_prose(self.edit.path, self.edit.after or self.edit.before)

    @property
    def is_read(self) -> bool:
        """Whether the program or its tests may run or read it."""
        return self.effect in ("data", "code") or (self.role != "product" and self.matters)


class NamedTest(NamedTuple):
    """A test that names a criterion's id."""

    path: str
    name: str  # "" for every test in the file


class Package(NamedTuple):
    """A part of the project in one ecosystem, whose tests must run."""

    folder: str  # "" for the root
    runners: tuple[str, ...]
    suffixes: tuple[str, ...]  # of its test files
    suites: tuple[str, ...]  # for when the project's suite leaves it out; none where the user has named the suite

    def holds(self, path: str) -> bool:
        return not self.folder or path.startswith(f"{self.folder}/")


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
    browser_suites: tuple[str, ...] = ()  # which `suites` leaves out
    packages: tuple[Package, ...] = ()
    changed_test_files: tuple[str, ...] = ()  # those with tests that the change adds or edits, which must run
    static: StaticPlan = field(default_factory=StaticPlan)
    broken_imports: tuple[Finding, ...] = ()  # of modules and names that the change removes
    declared: str = ""  # the text of the base's dependency lists
    programs: frozenset[str] = frozenset()  # named after added files, or defined in changed scripts and Makefiles
    uninstalled: tuple[str, ...] = ()  # changed manifests and lock files, when there is no install command
    missing_environments: tuple[Finding, ...] = ()  # to report if a command turns out to lack something
    named_tests: Mapping[str, tuple[NamedTest, ...]] = field(default_factory=dict)  # by condition

    @property
    def possible_suites(self) -> list[str]:
        return [*self.suites, *(suite for package in self.packages for suite in package.suites)]

    def package_of(self, test_file: str) -> Package | None:
        """The innermost one, if the file is of its ecosystem."""
        holders = [package for package in self.packages if package.holds(test_file)]
        depth = max((len(package.folder) for package in holders), default=0)
        innermost = (package for package in holders if len(package.folder) == depth)
        return next((package for package in innermost if test_file.endswith(package.suffixes)), None)

    @property
    def has_test_scripts(self) -> bool:
        """Apart from one that is the suite itself."""
        suites = {suite.removeprefix("./") for suite in self.suites}
        return any(path.endswith(_INTERPRETED_SCRIPTS) for path in self.test_side - suites)

    @property
    def product_edits(self) -> list[Edit]:
        return [file.edit for file in self.files.values() if file.role != "test"]

    def edits_with(self, *effects: Effect) -> list[Edit]:
        """The edits to the product that have one of these effects."""
        return [edit for edit in self.product_edits if self.files[edit.path].effect in effects]

    @property
    def notes(self) -> list[str]:
        """The changed files in which an author may tell their own story: prose, and task lists that no code reads."""
        files = self.files.items()
        unread = {path for path, file in files if not file.is_read and (file.reads_as_prose or is_task_list(path))}
        return [path for path in self.files if path in unread or is_prose(path)]

    @property
    def is_prose_alone(self) -> bool:
        return all(file.reads_as_prose and not file.is_read for file in self.files.values())

    @property
    def test_files(self) -> dict[str, ChangedFile]:
        """The changed files that are test-side, wholly or in part."""
        return {path: file for path, file in self.files.items() if file.role != "product"}
