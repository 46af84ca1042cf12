"""Adds our entries to a host's settings, or takes them out, and keeps everything else."""

import copy
import json
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from autocode.gate.hosts import Document, Host
from autocode.inputs.files import unique_keys

PROGRAM = "autocode-verify"  # another project installs an `autocode` too
# A shell exits 127 for a missing program, and Gemini CLI takes any code above 1 as a denial.
IF_MISSING = f"command -v {PROGRAM} >/dev/null || {{ echo {PROGRAM} is missing, so nothing is verified >&2; exit 1; }}"
_OURS = (
    rf"(if \[ -x .*; fi; ({re.escape(IF_MISSING)}; )?exec )?(\S*/)?autocode(-verify)? gate"
    r"( --(deadline|host)[ =]\S+| --always| --only-tasks)*"
)


def own_program() -> list[str]:
    """How to call this installation of autocode from a shell whose PATH may lack it."""
    script = os.path.join(os.path.dirname(sys.executable), PROGRAM)
    # Without -P, a file in the agent's directory could stand in for one of our modules.
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "autocode"]


def command(flags: Sequence[str]) -> str:
    """The full path serves a host whose PATH lacks us, and the bare name serves a colleague who shares the file."""
    program, gate = own_program(), " ".join(["gate", *flags])
    by_path = f"if [ -x {shlex.quote(program[0])} ]; then exec {shlex.join(program)} {gate}; fi"
    return f"{by_path}; {IF_MISSING}; exec {PROGRAM} {gate}"


def parse(text: str, host: Host) -> Document:
    """Raises ValueError for anything that we could not write back without loss."""
    document = json.loads(text, object_pairs_hook=unique_keys) if text.strip() else {}
    _require(document, dict, "the top level")
    hooks = _require(document.get("hooks", {}), dict, "hooks")
    for event in host.events.values():
        for group in _require(hooks.get(event, []), list, event):
            _require(group, dict, f"each entry of {event}")
            _require(group.get("hooks", []), list, f"hooks in {event}")
    permissions = _require(document.get("permissions", {}), dict, "permissions")
    _require(permissions.get("deny", []), list, "deny")
    return document


def render(document: Document, like: str) -> str:
    indent = re.search(r"^[ \t]+(?=\S)", like, re.MULTILINE)
    text = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n") if "\r\n" in like else text


def ours(document: Document, event: str) -> Iterator[tuple[int, int, Document]]:
    """Each of our hooks, after the number of its group and its number in that group."""
    for place, group in enumerate(document.get("hooks", {}).get(event, [])):
        for number, hook in enumerate(group.get("hooks", [group])):
            if _is_ours(hook):
                yield place, number, hook


def with_ours(document: Document, host: Host, hooks: Mapping[str, Document]) -> Document:
    """A hook that is there keeps its place, by which Codex remembers its trust, and any limits set by the user."""
    document = {**host.header, **copy.deepcopy(document)}
    for event in host.events.values():
        if (hook := hooks.get(event)) is None:
            _remove_hooks(document, event)
        elif installed_hooks := list(ours(document, event)):
            for _, _, installed in installed_hooks:
                installed["command"] = _with_deadline(hook["command"], of=installed["command"])
                for key, value in hook.items():
                    installed.setdefault(key, value)
        else:
            added = {"hooks": [dict(hook)]} if host.has_groups else dict(hook)
            document.setdefault("hooks", {}).setdefault(event, []).append(added)
    if host.deny:
        rules = document.setdefault("permissions", {}).setdefault("deny", [])
        rules += [rule for rule in host.deny if rule not in rules]
    return document


def without_ours(document: Document, host: Host) -> Document:
    document = copy.deepcopy(document)
    for event in host.events.values():
        _remove_hooks(document, event)
    rules = document.get("permissions", {}).get("deny", [])
    if any(rule in host.deny for rule in rules):
        _put(document, "permissions", "deny", [rule for rule in rules if rule not in host.deny])
    return document


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(re.fullmatch(_OURS, str(hook.get("command"))))


def _with_deadline(command: str, of: str) -> str:
    deadline = re.search(r" --deadline[ =][\d.]+", of)
    return re.sub(r"(?=; fi; command |$)", deadline[0], command) if deadline else command


def _remove_hooks(document: Document, event: str) -> None:
    places = {place for place, _, _ in ours(document, event)}
    if not places:
        return
    groups = document["hooks"][event]
    for place in places:
        groups[place]["hooks"] = [hook for hook in groups[place].get("hooks", []) if not _is_ours(hook)]
    remaining = [group for place, group in enumerate(groups) if place not in places or group["hooks"]]
    _put(document, "hooks", event, remaining)


def _put(document: Document, section: str, key: str, remaining: list[Any]) -> None:
    """Leaves nothing empty behind."""
    document[section][key] = remaining
    if not remaining:
        del document[section][key]
    if not document[section]:
        del document[section]


def _require(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be {'an object' if kind is dict else 'a list'}")
    return value
