"""Gives each changed file its role, from its name, what it holds and what the commands name."""

import io
import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from unidiff.patch import PatchSet

from autocode.git.run import GitFailed
from autocode.git.store import FILE, PROGRAM, Change, Entry, Store, Tree
from autocode.inputs import shell
from autocode.model.change import ChangedFile, Role, Trees
from autocode.model.edits import Edit
from autocode.model.job import Job
from autocode.runners.sides import Sides, is_plainly_a_test, is_plainly_no_test
from autocode.source import language_of, parse

_CHECK_SCRIPT = re.compile(r"(run[-_])?(tests?|checks?|verify|smoke|repro|ci)([-_]\w+)?(\.\w+)?")
_SCRIPTS = (".sh", ".bats", ".mk", "akefile", "package.json")
_PROSE = (".md", ".rst", ".txt")


def changed_files(
    job: Job, store: Store, trees: Trees, changes: Mapping[str, Change], sides: Sides
) -> dict[str, ChangedFile]:
    changed = edits(store, trees.base, trees.candidate, changes)
    crossing = store.changes(trees.base, trees.flip).keys() | store.changes(trees.replay, trees.candidate).keys()
    scripts = _scripts(job, store, trees.base, [edit for edit in changed if edit.path in crossing], changes)
    test_only = _used_by_tests_alone(
        store,
        trees.flip,
        [edit for edit in changed if edit.path not in crossing and not sides.is_corrected(edit.path)],
        sides,
    )
    files = {}
    for edit in changed:
        path, (before, after) = edit.path, changes[edit.path]
        role: Role = "test" if sides.is_test_side(path) else "both" if path in crossing else "product"
        has_inline_tests = role == "both" and language_of(path) is not None and ".config." not in path
        holds_tests = has_inline_tests or sides.holds_tests(path)
        files[path] = ChangedFile(edit, role, not before, not after, holds_tests, path in scripts, path in test_only)
    return files


def _scripts(job: Job, store: Store, base: str, changed: Sequence[Edit], changes: Mapping[str, Change]) -> set[str]:
    """The files that are run as programs, or that say which programs run."""
    old = [edit.path for edit in changed if edit.before]
    called = mentions(store, base, old, [f"*{ending}" for ending in _SCRIPTS]).keys()
    executable = {path for path in old if (entry := changes[path].before) and entry.mode == PROGRAM}
    named = {edit.path for edit in changed if edit.path.endswith(_SCRIPTS) or edit.before.startswith(b"#!")}
    return named | executable | called | _words([*job.plan.commands, *job.settings.suite_command], 2)


def _used_by_tests_alone(store: Store, tree: str, changed: Sequence[Edit], sides: Sides) -> set[str]:
    """A library's only module is imported by tests alone too, so there must be other product code beside it."""
    names = {e.path: import_names(e.path, e.before) for e in changed if e.before and language_of(e.path)}
    found = mentions(store, tree, set().union(*names.values()), set(map(like, names)))
    modules = Counter(like(path) for path in store.entries(tree) if not sides.is_test_side(path)) if names else {}
    users = {path: {user for name in own for user in found[name]} - {path} for path, own in names.items()}
    return {
        path
        for path in names
        if users[path] and all(map(sides.is_test_side, users[path])) and modules.get(like(path), 0) > 1
    }


def sides_of(job: Job, store: Store, base: Tree, candidate: Tree, changes: Mapping[str, Change]) -> Sides:
    sides = Sides(base, candidate, job.settings.test_path)
    store.preload([entry for path in changes if sides.may_have_test_parts(path) for entry in changes[path] if entry])
    commands = [*job.plan.commands, *job.settings.suite_command]
    words = _words(commands)

    def first_version(path: str) -> bytes:
        """What the base had decides, or a test appended to a product file would carry the fix along."""
        return base.read(path) or candidate.read(path) or b""

    modules = [path for path in changes if path.endswith(".py")]
    named = {path for path in modules if _is_named(path, words)}
    misnamed = [path for path in modules if sides.holds_tests(path) and path not in named]
    sides.disown(path for path in misnamed if is_plainly_no_test(path, first_version(path)))
    sides.adopt(path for path in named if is_plainly_a_test(path, first_version(path)))
    if "doctest" in " ".join(commands):
        sides.adopt(path for path in changes if path.endswith(_PROSE) and b">>> " in (candidate.read(path) or b""))
    # A new script cannot be a bugfix's product, since the base could not fail in it. It is the test.
    fixes = [each.command or "" for each in job.plan.conditions if (each.proof_kind or job.plan.proof_kind) == "bugfix"]
    sides.adopt(path for path in _words(fixes, 2) if path in changes and path not in base.paths)
    # A check that is nothing but a script with such a name is a test too; one that is given input may be the product.
    alone = [command for command in commands if len(command.split()) <= 2]
    sides.adopt(path for path in _words(alone) if path in changes and _CHECK_SCRIPT.fullmatch(posixpath.basename(path)))
    return sides


def _is_named(path: str, words: set[str]) -> bool:
    module = path.removesuffix(".py").replace("/", ".")
    return bool({path, posixpath.dirname(path)} & words) or any(f"{word}.".startswith(f"{module}.") for word in words)


def _words(commands: Iterable[str], most: int | None = None) -> set[str]:
    found = (
        word for command in set(commands) for words in shell.non_inspecting_commands(command) for word in words[:most]
    )
    return {posixpath.normpath(word.partition("::")[0]) for word in found}


def mentions(store: Store, tree: str, words: Collection[str], globs: Collection[str]) -> dict[str, set[str]]:
    """For each word, the paths that hold it. One search serves all the words."""
    found: dict[str, set[str]] = defaultdict(set)
    patterns = os.fsencode("".join(f"{word}\n" for word in words if word and "\n" not in word))
    try:
        output = (
            store.git("grep", "-IozwF", "-f", "-", store.available(tree), "--", *globs, stdin=patterns)
            if patterns
            else b""
        )
    except GitFailed as error:
        if error.said:
            raise
        return found  # Git says nothing, and exits 1, when nothing matches
    for line in os.fsdecode(output).split("\n")[:-1]:
        place, _, word = line.rpartition("\0")
        found[word].add(place.partition("\0")[0].partition(":")[2])
    return found


def import_names(path: str, source: bytes) -> set[str]:
    """A package's entry file goes by the name of its folder, and a Go file by the functions in it."""
    if path.endswith(".go") and (syntax := parse(path, source)):
        return {function.name for function in syntax.functions if function.name}
    folder, name = posixpath.dirname(path), posixpath.basename(path).partition(".")[0]
    return {(posixpath.basename(folder) or name) if name in ("__init__", "index", "mod") else name}


def like(path: str) -> str:
    """The pattern for files in the same language."""
    return f"*{posixpath.splitext(path)[1]}"


_DIFF = ("diff-tree", "-U0", "--patience", "--ignore-cr-at-eol", "--text", "--no-renames", "--no-textconv")


def edits(store: Store, old_tree: str, new_tree: str, paths: Iterable[str]) -> list[Edit]:
    """One edit for each path, in the order given."""
    old, new = store.entries(old_tree), store.entries(new_tree)
    files = [(path, old.get(path), new.get(path)) for path in paths]
    if not files:
        return []
    store.preload([entry for _, *entries in files for entry in entries if entry])
    trees = _numbered(store, [entry for _, entry, _ in files]), _numbered(store, [entry for _, _, entry in files])
    patches = PatchSet(io.StringIO(store.git(*_DIFF, *trees).decode(errors="replace"), newline="\n"))
    hunks = {int(patch.path): patch for patch in patches}
    return [
        Edit(
            path,
            store.read(before),
            store.read(after),
            frozenset(hunk.target_start + n for hunk in hunks.get(number, ()) for n in range(hunk.target_length)),
            frozenset(hunk.source_start + n for hunk in hunks.get(number, ()) for n in range(hunk.source_length)),
        )
        for number, (path, before, after) in enumerate(files)
    ]


def _numbered(store: Store, entries: Sequence[Entry | None]) -> str:
    """A tree of the text files, named by position, so that no path is quoted in the patch or has attributes."""
    rows = [
        f"{FILE} blob {entry.blob}\t{number}\n"
        for number, entry in enumerate(entries)
        if entry and (content := store.read(entry)) and b"\0" not in content
    ]
    return store.git("mktree", stdin="".join(rows).encode()).decode().strip()
