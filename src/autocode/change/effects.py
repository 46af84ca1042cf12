"""What each edit can do to the program, and so what tests must show about it."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence

from autocode.change.unreferenced import unreferenced
from autocode.git.store import FILE, PROGRAM, EntryChange, Store
from autocode.model.change import Edit, Effect
from autocode.model.paths import TYPE_DECLARATIONS, is_documentation, is_prose, kind_of, last_match
from autocode.source.equivalence import is_same_data, parses, removed_definitions
from autocode.source.program import Scope
from autocode.source.python_program import without_metadata

_LARGEST_COMPARED = 300_000  # bytes; a larger file is taken to have changed
_MOST_NAMES_SOUGHT = 200  # Git's search slows with each one
_VERSION_FILE = re.compile(r"(?i)(^|/)(_*(version|about)_*\.\w+|setup\.py|build\.gradle(\.kts)?)$")
_VERSION_LINE = re.compile(
    rb"(?im)^(?P<indent>[ \t]*)((?:(?:export|pub|public|static|final|const|var|val|String) )*_*version_*"
    rb"(?:: ?&?\w+)? ?= ?)(['\"])v?\d+\.\d[\w.+-]*\3"
)


def effects_of(
    store: Store,
    candidate: str,
    edits: Sequence[Edit],
    changes: Mapping[str, EntryChange],
    tests: Collection[str],
    untested: Sequence[str],
) -> dict[str, Effect]:
    """`tests` are the test-side paths, whose definitions a runner finds unnamed. `untested` is --untested."""
    effects: dict[str, Effect] = {}
    removals: dict[str, dict[str, Scope]] = {}
    for edit in edits:
        effects[edit.path], removed = _effect_alone(edit, changes[edit.path])
        if removed is not None and edit.path not in tests:
            removals[edit.path] = removed
    effects |= dict.fromkeys(unreferenced(store, candidate, removals), "none")
    effects |= {path: "unseen" for path, effect in effects.items() if effect != "none" and last_match(path, untested)}
    may_be_read = [
        path
        for path, effect in effects.items()
        if not last_match(path, untested)
        and (effect == "unseen" or (effect == "none" and is_prose(path) and not is_documentation(path)))
    ]
    return effects | dict.fromkeys(_named_by_code(store, candidate, may_be_read), "data")


def _effect_alone(edit: Edit, change: EntryChange) -> tuple[Effect, dict[str, Scope] | None]:
    """The effect that the file itself shows. Where it only removes things, the rest of the tree may lower it."""
    path, modes = edit.path, {entry.mode for entry in change if entry}
    kinds = {kind_of(path, content, modes != {FILE}) for content in (edit.before, edit.after)}
    is_code = not kinds.isdisjoint(("code", "template"))
    if modes not in ({FILE}, {PROGRAM}):
        return "code" if is_code else "unseen", None
    if kinds == {"prose"}:
        return "none", None
    if path.endswith(TYPE_DECLARATIONS):
        return "none" if len(edit.after) > _LARGEST_COMPARED or parses(path, edit.after) else "unseen", None
    is_text = max(len(edit.before), len(edit.after)) <= _LARGEST_COMPARED and b"\0" not in edit.before + edit.after
    if not is_code:
        return "none" if is_text and all(change) and is_same_data(path, edit.before, edit.after) else "unseen", None
    if not is_text or "template" in kinds:
        is_same = is_text and all(change) and edit.before.replace(b"\r\n", b"\n") == edit.after.replace(b"\r\n", b"\n")
        return "none" if is_same else "code", None
    before, after = edit.before if change.before else None, edit.after if change.after else None
    removed = removed_definitions(edit.path, before, after)
    if removed is None:
        return "unseen" if _changes_only_metadata(edit) else "code", None
    return ("code", removed) if removed or after is None else ("none", None)


def _changes_only_metadata(edit: Edit) -> bool:
    """A release's number, or what setup.py says about the package, is a setting like the same line in a manifest."""
    versions = (edit.before, edit.after)
    if posixpath.basename(edit.path) == "setup.py":
        old, new = map(without_metadata, versions)
        if old and old == new:
            return True

    def without_number(line: re.Match[bytes]) -> bytes:
        return line[0] if line["indent"] and not _VERSION_FILE.search(edit.path) else line[1] + line[2]

    return all(versions) and len({_VERSION_LINE.sub(without_number, source) for source in versions}) == 1


def _named_by_code(store: Store, candidate: str, paths: Sequence[str]) -> list[str]:
    names = set(map(posixpath.basename, paths))
    if len(names) > _MOST_NAMES_SOUGHT:
        return [path for path in paths if kind_of(path) != "prose"]
    mentions, entries = store.mentions(candidate, names), store.entries(candidate)

    def is_code(path: str) -> bool:
        return path in entries and kind_of(path, is_executable=entries[path].mode == PROGRAM) in ("code", "template")

    named = {name for name in names if any(map(is_code, mentions[name]))}
    return [path for path in paths if posixpath.basename(path) in named]
