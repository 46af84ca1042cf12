"""Our part of each file that sets how the gate works or whether it runs, ignored files too. Standard library only.

A file is taken apart setting by setting, so that the rest of it may change freely, and so that the user's edit of one
setting does not adopt an agent's edit of another.
"""

import contextlib
import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from autocode.checkout.git import locate
from autocode.checkout.store import Store
from autocode.gate import hosts
from autocode.gate.hosts import Host, config
from autocode.inputs.files import DOCUMENT, decode_user_file
from autocode.model.digest import digest
from autocode.model.errors import Refused

Parts = dict[str, str]  # each part's value as JSON, or its digest; empty for a file that holds nothing of ours
Watched = Mapping[str, Parts]  # by the file's path: from the root, or absolute where it lies outside

WHOLE = ""  # the part that stands for a file's whole content
NOTHING: Watched = {}
SETTINGS_FILES = ("autocode.toml", "pyproject.toml")

_RUNS_THE_GATE = re.compile(r"autocode\S* gate\b")
_REDIRECTS_THE_GATE = re.compile(r"AUTOCODE_\w+|XDG_(STATE|CONFIG)_HOME")


def observe(root: Path, inputs: Iterable[str] = ()) -> Watched:
    """`inputs` are further files that count whole, such as a task's criteria."""
    return {name: take_apart(_read(root / name)) for name, take_apart in _files(root, inputs).items()}


def in_worktree(accepted: Watched, worktree: Path, commit: str) -> Watched:
    """A new worktree's file is as it was committed, or a copy of the one that was `accepted` in the main checkout."""
    files, now = _files(worktree, accepted), observe(worktree, accepted)
    differing = [name for name in accepted if now[name] != accepted[name] and not Path(name).is_absolute()]
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        store = Store(locate(worktree), Path(folder))
        contents = store.read_objects([f"{commit}:{name}" for name in differing], "blob") if differing else ()
        return dict(accepted) | {
            name: files[name](data or None) for name, data in zip(differing, contents, strict=True)
        }


def name_of(path: Path, root: Path) -> str:
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def settings_text(watched: Watched) -> str:
    """The project's settings in `watched`, as TOML. Each kind of value that a setting has is written as in JSON."""
    parts = next(filter(None, map(watched.get, SETTINGS_FILES)), {})
    return "".join(f"{json.dumps(name)} = {value}\n" for name, value in parts.items() if name != WHOLE)


def _files(root: Path, inputs: Iterable[str]) -> dict[str, Callable[[bytes | None], Parts]]:
    files: dict[str, Callable[[bytes | None], Parts]] = dict.fromkeys(inputs, _whole)
    for host in map(hosts.named, hosts.NAMES):
        for path in (Path(host.settings), *host.other_settings()):
            files[name_of(root / path, root)] = partial(_of_a_host, host, path.suffix)
        files |= dict.fromkeys(host.files, _whole)
    personal = config.home("XDG_CONFIG_HOME", ".config") / "autocode/config.toml"
    return files | {name_of(personal, root): _whole, "autocode.toml": _of_our_own, "pyproject.toml": _of_pyproject}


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
    document = _parsed(data, suffix)
    found: dict[str, Any] = {name: config.at(document, *name.split(".")) for name in host.switches}
    found |= {
        f"hooks.{event}": list(_our_hooks(groups)) or None
        for event, groups in _table(config.at(document, "hooks")).items()
    }
    for name in ("permissions.deny", "hooksConfig.disabled"):
        found[name] = [rule for rule in _list(config.at(document, *name.split("."))) if "autocode" in str(rule)] or None
    for name, value in _table(config.at(document, "enabledPlugins")).items():
        found[f"enabledPlugins.{name}"] = value if name.startswith("autocode@") else None
    for name, value in _table(config.at(document, "env")).items():
        found[f"env.{name}"] = digest(str(value))[:16] if _REDIRECTS_THE_GATE.fullmatch(name) else None
    for name, state in _table(config.at(document, "hooks", "state")).items():  # where Codex switches one hook off
        found[f"hooks.state.{name}.enabled"] = False if config.at(state, "enabled") is False else None
    if any(value for name, value in found.items() if name.startswith("hooks.")):
        found |= {name: config.at(document, name) for name in host.header}
        found["comments"] = (suffix == ".json" and not _is_plain_json(data)) or None  # some hosts then skip the file
    return _values(found)


def _our_hooks(groups: object) -> Iterator[object]:
    """Each with the rest of its group, which may hold a matcher."""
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
