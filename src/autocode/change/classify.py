"""Describes each changed file: the lines that changed, its role, and the effect of the edit.

The role follows from the file's name, from what it holds, and from what the commands name.
"""

import io
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from unidiff.patch import PatchSet

from autocode.change.effects import effects_of
from autocode.git.store import FILE, PROGRAM, EntryChange, Store, Tree, TreeEntry
from autocode.inputs import shell
from autocode.model.change import ChangedFile, Edit, Role, Trees
from autocode.model.job import Job
from autocode.runners.sides import Sides, is_plainly_a_test, is_plainly_no_test
from autocode.source import language_of, parse

_CHECK_SCRIPT = re.compile(r"(run[-_])?(tests?|checks?|verify|smoke|repro|ci)([-_]\w+)?(\.\w+)?")
_SCRIPT_ENDINGS = (".sh", ".bats", ".mk", "akefile", "package.json")
_DOCTEST_SUFFIXES = (".md", ".rst", ".txt")
_TEST_FOLDER = re.compile(r"(^|/)tests?/")
_DIFF = ("diff-tree", "-U0", "--patience", "--ignore-cr-at-eol", "--text", "--no-renames", "--no-textconv")


def sides_of(job: Job, base: Tree, candidate: Tree, changes: Mapping[str, EntryChange]) -> Sides:
    """Sorts the files by their names, and corrects that for changed files whose content or use says otherwise."""
    sides = Sides(base, candidate, job.settings.test_path)
    commands = [*job.plan.commands, *job.settings.suite_command]
    words = _words(commands)

    def first_version(path: str) -> bytes:
        """What the base had decides, or a test appended to a product file would carry the fix along."""
        return base.read(path) or candidate.read(path) or b""

    modules = [path for path in changes if path.endswith(".py")]
    in_a_command = {path for path in modules if _names_the_module(words, path)}
    named_like_tests = [path for path in modules if sides.holds_tests(path) and path not in in_a_command]
    sides.disown(path for path in named_like_tests if is_plainly_no_test(path, first_version(path)))
    in_a_test_folder = {path for path in modules if _TEST_FOLDER.search(path)}
    sides.adopt(path for path in in_a_command | in_a_test_folder if is_plainly_a_test(path, first_version(path)))

    if "doctest" in " ".join(commands):
        documents = [path for path in changes if path.endswith(_DOCTEST_SUFFIXES)]
        sides.adopt(path for path in documents if b">>> " in (candidate.read(path) or b""))

    # A new script cannot be a bugfix's product, since the base could not fail in it. It is the test.
    plan = job.plan
    bugfixes = [condition for condition in plan.conditions if (condition.proof_kind or plan.proof_kind) == "bugfix"]
    bugfix_programs = _programs(condition.command or "" for condition in bugfixes)
    sides.adopt(path for path in bugfix_programs if path in changes and path not in base.paths)

    # A check that is only a script with a name such as `check.sh` is a test too. One with input may be the product.
    bare_scripts = _words(command for command in commands if len(command.split()) <= 2)
    sides.adopt(path for path in bare_scripts if path in changes and _CHECK_SCRIPT.fullmatch(posixpath.basename(path)))
    return sides


def changed_files(
    job: Job, store: Store, trees: Trees, changes: Mapping[str, EntryChange], sides: Sides
) -> dict[str, ChangedFile]:
    edits = line_edits(store, changes)
    with_test_parts = {*store.changes(trees.base, trees.flip), *store.changes(trees.replay, trees.candidate)}
    test_edits = [edit for edit in edits if edit.path in with_test_parts]
    product_edits = [edit for edit in edits if edit.path not in with_test_parts and not sides.is_corrected(edit.path)]
    scripts = _scripts(job, store, trees.base, test_edits)
    test_only = _used_by_tests_alone(store, trees.flip, product_edits, sides)
    test_side = set(filter(sides.is_test_side, changes))
    effects = effects_of(store, trees.candidate, edits, changes, test_side, job.settings.untested)
    two_sided = [path for path in with_test_parts - test_side if all(changes[path]) and effects[path] != "none"]
    effects |= dict.fromkeys(_with_the_same_product_part(store, trees, two_sided, changes), "none")
    files = {}
    for edit in edits:
        path = edit.path
        role: Role = "product"
        if sides.is_test_side(path):
            role = "test"
        elif path in with_test_parts:
            role = "both"
        has_inline_tests = role == "both" and language_of(path) is not None and ".config." not in path
        files[path] = ChangedFile(
            edit,
            role,
            effects[path],
            is_added=changes[path].before is None,
            is_deleted=changes[path].after is None,
            holds_tests=has_inline_tests or sides.holds_tests(path),
            is_script=path in scripts,
            is_test_only=path in test_only,
        )
    return files


def _with_the_same_product_part(
    store: Store, trees: Trees, paths: Sequence[str], changes: Mapping[str, EntryChange]
) -> Iterator[str]:
    """Of files that are both sides, those in which only the test parts changed. Splicing may reorder those parts."""
    for old, new in ((trees.base, trees.replay), (trees.flip, trees.candidate)) if paths else ():
        edits = [Edit(path, Tree(store, old).read(path) or b"", Tree(store, new).read(path) or b"") for path in paths]
        effects = effects_of(store, trees.candidate, edits, changes, paths, ())
        yield from (edit.path for edit in edits if edit.before == edit.after or effects[edit.path] == "none")


def line_edits(store: Store, changes: Mapping[str, EntryChange]) -> list[Edit]:
    """Which lines of each file changed, as Git sees it. Line endings and binary files are not compared."""
    old_entries = [change.before for change in changes.values()]
    new_entries = [change.after for change in changes.values()]
    old_contents = [store.read(entry) for entry in old_entries]
    new_contents = [store.read(entry) for entry in new_entries]
    old_tree = _numbered_tree(store, old_entries, old_contents)
    new_tree = _numbered_tree(store, new_entries, new_contents)
    diff = store.git(*_DIFF, old_tree, new_tree).decode(errors="replace")
    hunks = {int(file.path): file for file in PatchSet(io.StringIO(diff, newline="\n"))}
    edits = []
    for number, path in enumerate(changes):
        added: set[int] = set()
        removed: set[int] = set()
        for hunk in hunks.get(number, ()):
            added.update(range(hunk.target_start, hunk.target_start + hunk.target_length))
            removed.update(range(hunk.source_start, hunk.source_start + hunk.source_length))
        edits.append(Edit(path, old_contents[number], new_contents[number], frozenset(added), frozenset(removed)))
    return edits


def import_names(path: str, source: bytes) -> set[str]:
    """The words by which other files use a source file.

    A package's entry file goes by the name of its folder, and a Go file by the functions in it.
    """
    if path.endswith(".go") and (syntax := parse(path, source)):
        return {function.name for function in syntax.functions if function.name}
    name = posixpath.basename(path).partition(".")[0]
    folder = posixpath.basename(posixpath.dirname(path))
    return {folder if folder and name in ("__init__", "index", "mod") else name}


def language_glob(path: str) -> str:
    """The pattern for files in the same language."""
    return f"*{posixpath.splitext(path)[1]}"


def _numbered_tree(store: Store, entries: Sequence[TreeEntry | None], contents: Sequence[bytes]) -> str:
    """A tree of the text files, named by position, so that no path is quoted in the diff or has attributes."""
    rows = []
    for number, (entry, content) in enumerate(zip(entries, contents, strict=True)):
        if entry and content and b"\0" not in content:
            rows.append(f"{FILE} blob {entry.blob}\t{number}\n")
    return store.git("mktree", stdin="".join(rows).encode()).decode().strip()


def _scripts(job: Job, store: Store, base: str, edits: Sequence[Edit]) -> set[str]:
    """The files that are run as programs, or that say which programs run."""
    old_paths = [edit.path for edit in edits if edit.before]
    called = store.mentions(base, old_paths, [f"*{ending}" for ending in _SCRIPT_ENDINGS]).keys()
    executable = {path for path in old_paths if store.entries(base)[path].mode == PROGRAM}
    plain_scripts = {
        edit.path for edit in edits if edit.path.endswith(_SCRIPT_ENDINGS) or edit.before.startswith(b"#!")
    }
    return plain_scripts | executable | called | _programs([*job.plan.commands, *job.settings.suite_command])


def _used_by_tests_alone(store: Store, tree: str, edits: Sequence[Edit], sides: Sides) -> set[str]:
    """A library's only module is imported by tests alone too, so there must be other product code beside it."""
    old_modules = [edit for edit in edits if edit.before and (language_of(edit.path) or edit.path.endswith(".sh"))]
    if not old_modules:
        return set()
    names_by_path = {edit.path: import_names(edit.path, edit.before) for edit in old_modules}
    all_names = set().union(*names_by_path.values())
    mentions = store.mentions(tree, all_names, set(map(language_glob, names_by_path)))
    test_only = set()
    for path, names in names_by_path.items():
        users = {user for name in names for user in mentions[name] if user != path}
        if users and all(map(sides.is_test_side, users)):
            test_only.add(path)
    if not test_only:  # which spares a look at every path
        return set()
    product_counts = Counter(language_glob(path) for path in store.entries(tree) if not sides.is_test_side(path))
    return {path for path in test_only if product_counts[language_glob(path)] > 1}


def _names_the_module(words: set[str], path: str) -> bool:
    """A command may name a Python file by its path, its folder or its dotted name."""
    if path in words or posixpath.dirname(path) in words:
        return True
    module = path.removesuffix(".py").replace("/", ".")
    return any(word == module or word.startswith(f"{module}.") for word in words)


def _programs(commands: Iterable[str]) -> set[str]:
    """The program of each command and its first argument, which may be a script."""
    return _words(commands, most=2)


def _words(commands: Iterable[str], most: int | None = None) -> set[str]:
    """The first `most` words of each simple command, as paths. A test's id stands for its file."""
    paths: set[str] = set()
    for command in set(commands):
        for words in shell.non_inspecting_commands(command):
            paths.update(posixpath.normpath(word.partition("::")[0]) for word in words[:most])
    return paths
