"""Watches the files that set how the gate works or whether it runs. An agent's edit to one waits for a person.

Ignored files count too. A file is taken apart setting by setting, so that the rest of it may change freely, and so that
the user's edit of one setting does not adopt an agent's edit of another.

Edits are kept for the worktree, so they outlast the turn and the conversation. A part of a file stops waiting once it
is approved, or once it has lost the value that the agent left: it was undone, or the user has set it anew.
"""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from autocode.gate import hosts, storage
from autocode.gate.hosts import Host, config
from autocode.git.run import locate
from autocode.git.store import Store, temporary_store
from autocode.inputs.files import DOCUMENT, decode_user_file
from autocode.model.digest import digest
from autocode.model.errors import Refused
from autocode.model.text import join_truncated
from autocode.process.installation import personal_settings_file
from autocode.record import codec

if TYPE_CHECKING:  # every prompt loads this module, and few of them meet an edit
    from autocode.gate.approvals import Item
    from autocode.model.assessment import Finding

Parts = dict[str, str]  # each part's value as JSON, or its digest; empty for a file that holds nothing of ours
Watched = Mapping[str, Parts]  # by the file's path: from the root, or absolute where it lies outside
_TakeApart = Callable[[bytes | None], Parts]  # is given None for a file that is not there

WHOLE = ""  # the part that stands for a file's whole content
NOTHING: Watched = {}
SETTINGS_FILES = ("autocode.toml", "pyproject.toml")

_RUNS_THE_GATE = re.compile(r"autocode\S* gate\b")
_REDIRECTS_THE_GATE = re.compile(r"AUTOCODE_\w+|XDG_(STATE|CONFIG)_HOME")


class SettingsEdit(NamedTuple):
    id: str  # new each time that the edit is made, so that no yes is used twice
    path: str
    parts: dict[str, tuple[str | None, str | None]]  # the accepted value and the new one

    @property
    def finding(self) -> "Finding":
        from autocode.findings import SETTINGS_EDITED

        names = join_truncated(sorted(self.parts.keys() - {WHOLE}))
        parts = f" ({names})" if names else ""
        return SETTINGS_EDITED(path=self.path, parts=parts, subject=self.path + parts)

    @property
    def item(self) -> "Item":
        """What a person is asked. The answer holds for this edit alone, whatever else changes."""
        from autocode.gate.approvals import Item

        return Item(self.finding.text, self.finding.key, scope=self.id)


# Edits


def waiting_edits(root: Path, accepted: Watched = NOTHING) -> tuple[SettingsEdit, ...]:
    """The edits that were kept earlier, and whatever else differs from `accepted`, unless a person has said yes."""
    return _unapproved(root, _edits(root, accepted))


def keep_edits(root: Path, accepted: Watched = NOTHING) -> tuple[SettingsEdit, ...]:
    """Gives the waiting edits, and stores them, so that none is later taken for the user's own."""
    if not _edits(root, accepted) and not _edits_file(root).exists():
        return ()
    with storage.locked(root, "settings"):
        edits = _edits(root, accepted)  # another hook may have been first
        if edits:
            storage.save(_edits_file(root), {"edits": codec.encode(edits)})
        else:
            _edits_file(root).unlink(missing_ok=True)
    return _unapproved(root, edits)


def undone(files: Watched, edits: Iterable[SettingsEdit]) -> Watched:
    """The files as they would be without `edits`."""
    accepted = dict(files)
    for edit in edits:
        old_values = {name: old for name, (old, _) in edit.parts.items()}
        parts = {**files.get(edit.path, {}), **old_values}
        accepted[edit.path] = {name: value for name, value in parts.items() if value is not None}
    return accepted


def _edits(root: Path, accepted: Watched) -> list[SettingsEdit]:
    stored = _stored_edits(root)
    if not (stored or accepted):
        return []
    now = observe(root, whole_files(accepted) + [edit.path for edit in stored if WHOLE in edit.parts])
    remaining = [_what_remains(edit, now) for edit in stored]
    edits = {edit.path: edit for edit in remaining if edit.parts}
    for path in sorted(accepted.keys() & now.keys()):
        old, new = accepted[path], now[path]
        parts = {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
        earlier = edits.get(path)
        is_known = earlier is not None and parts.keys() <= earlier.parts.keys()
        if parts and not is_known:
            still_waiting = earlier.parts if earlier and _unapproved(root, [earlier]) else {}
            edits[path] = SettingsEdit(os.urandom(8).hex(), path, parts | still_waiting)
    return list(edits.values())


def _what_remains(edit: SettingsEdit, now: Watched) -> SettingsEdit:
    """A host's file that this process does not know of, since its environment differs, counts as it was left."""
    if edit.path not in now:
        return edit
    parts = {name: (old, new) for name, (old, new) in edit.parts.items() if now[edit.path].get(name) == new}
    return edit._replace(parts=parts)


def _unapproved(root: Path, edits: list[SettingsEdit]) -> tuple[SettingsEdit, ...]:
    if not edits:
        return ()
    from autocode.gate.approvals import approved_scopes

    approved = approved_scopes(root)
    return tuple(edit for edit in edits if edit.id not in approved)


def _stored_edits(root: Path) -> list[SettingsEdit]:
    try:
        return codec.decode(list[SettingsEdit], storage.load(_edits_file(root)).get("edits"))
    except (OSError, ValueError):
        return []


def _edits_file(root: Path) -> Path:
    return storage.folder(root) / "settings-edits.json"


# The files


def observe(root: Path, inputs: Iterable[str] = ()) -> Watched:
    """`inputs` are further files that count whole, such as a task's criteria."""
    return {name: take_apart(_read(root / name)) for name, take_apart in _files(root, inputs).items()}


def whole_files(files: Watched) -> list[str]:
    return [name for name, parts in files.items() if WHOLE in parts]


def in_worktree(accepted: Watched, worktree: Path, commit: str) -> Watched:
    """A new worktree's file is as it was committed, or a copy of the one that was `accepted` in the main checkout."""
    take_apart, now = _files(worktree, accepted), observe(worktree, accepted)
    differing = [name for name in accepted if now[name] != accepted[name] and not Path(name).is_absolute()]
    if not differing:
        return accepted
    with temporary_store(locate(worktree)) as store:
        contents = store.read_objects([f"{commit}:{name}" for name in differing], "blob")
        committed = {name: take_apart[name](data or None) for name, data in zip(differing, contents, strict=True)}
    return {**accepted, **committed}


def arrived(store: Store, accepted: Watched, old_tree: str, new_tree: str) -> Watched:
    """The files of `accepted` that the commits of others have changed, each with those changes."""
    take_apart, files = _files(store.workspace.root, accepted), {}
    for name in accepted.keys() & store.changes(old_tree, new_tree).keys():
        contents = store.read_objects([f"{tree}:{name}" for tree in (old_tree, new_tree)], "blob")
        old, new = (take_apart[name](data or None) for data in contents)
        changed = {part for part in old | new if old.get(part) != new.get(part)}
        kept = {part: value for part, value in accepted[name].items() if part not in changed}
        files[name] = kept | {part: new[part] for part in changed & new.keys()}
    return files


def has_hook(files: Watched, event: str) -> bool:
    return any(f"hooks.{event}" in parts for parts in files.values())


def name_of(path: Path, root: Path) -> str:
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def held_personal_settings(root: Path, accepted: Watched) -> str | None:
    """The person's settings as they left them, if the file has been edited since."""
    name = name_of(personal_settings_file(), root)
    is_edited = name in accepted and accepted[name] != _of_our_own(_read(root / name))
    return settings_text(accepted, [name]) if is_edited else None


def settings_text(files: Watched, names: Iterable[str] = SETTINGS_FILES) -> str:
    """The first of these that holds settings, as TOML. Each kind of value that a setting has is written as in JSON."""
    parts = next((files[name] for name in names if files.get(name)), {})
    return "".join(f"{json.dumps(name)} = {value}\n" for name, value in parts.items() if name != WHOLE)


def _files(root: Path, inputs: Iterable[str]) -> dict[str, _TakeApart]:
    files: dict[str, _TakeApart] = dict.fromkeys(inputs, _whole)
    for host in map(hosts.named, hosts.NAMES):
        for path in (Path(host.settings), *host.other_settings()):
            files[name_of(root / path, root)] = partial(_of_a_host, host, path.suffix)
        files |= dict.fromkeys(host.files, _whole)
    ours = dict.fromkeys((name_of(personal_settings_file(), root), "autocode.toml"), _of_our_own)
    return files | ours | {"pyproject.toml": _of_pyproject}


def _read(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(DOCUMENT.most_bytes + 1)
    return None


def _whole(data: bytes | None) -> Parts:
    return {} if data is None else {WHOLE: hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()}


def _of_our_own(data: bytes | None) -> Parts:
    table = _parsed(data, ".toml")
    return _whole(data) | _values(config.at(table, "tool", "autocode") or table)


def _of_pyproject(data: bytes | None) -> Parts:
    """The table applies only where it is spelled in the usual way."""
    if not data or b"tool.autocode" not in data.replace(b"\0", b""):
        return {}
    return _values(config.at(_parsed(data, ".toml"), "tool", "autocode"))


def _of_a_host(host: Host, suffix: str, data: bytes | None) -> Parts:
    """Our hook, rules and plugin, and whatever can switch them off. A setting that is None does not count."""
    document = _parsed(data, suffix)
    ours: dict[str, Any] = {name: config.at(document, *name.split(".")) for name in host.switches}
    for event, groups in _table(config.at(document, "hooks")).items():
        ours[f"hooks.{event}"] = list(_our_hooks(groups)) or None
    for name in ("permissions.deny", "hooksConfig.disabled"):
        rules = _list(config.at(document, *name.split(".")))
        ours[name] = [rule for rule in rules if "autocode" in str(rule)] or None
    for name, value in _table(config.at(document, "enabledPlugins")).items():
        if name.startswith("autocode@"):
            ours[f"enabledPlugins.{name}"] = value
    for name, value in _table(config.at(document, "env")).items():
        if _REDIRECTS_THE_GATE.fullmatch(name):
            ours[f"env.{name}"] = digest(str(value))[:16]
    for name, state in _table(config.at(document, "hooks", "state")).items():  # where Codex switches one hook off
        if config.at(state, "enabled") is False:
            ours[f"hooks.state.{name}.enabled"] = False
    if any(value for name, value in ours.items() if name.startswith("hooks.")):
        ours |= {name: config.at(document, name) for name in host.header}
        if suffix == ".json" and not _is_plain_json(data):  # some hosts skip a file with comments
            ours["comments"] = True
    return _values(ours)


def _our_hooks(groups: object) -> Iterator[object]:
    """Each comes with the rest of its group, which may hold a matcher."""
    for group in map(_table, _list(groups)):
        hooks = _list(group["hooks"]) if "hooks" in group else [group]
        if ours := [hook for hook in hooks if _RUNS_THE_GATE.search(str(hook))]:
            yield group | {"hooks": ours} if "hooks" in group else group


def _parsed(data: bytes | None, suffix: str) -> object:
    with contextlib.suppress(Refused):
        return config.parse(decode_user_file(data, "", errors="replace"), suffix) if data else None
    return None


def _is_plain_json(data: bytes | None) -> bool:
    with contextlib.suppress(ValueError):
        return json.loads(data or b"") is not None
    return False


def _values(table: object) -> Parts:
    return {
        name: json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
        for name, value in _table(table).items()
        if value is not None and name != WHOLE
    }


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
