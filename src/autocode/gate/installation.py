"""Writes the hook, the skill and the rules into a project, removes them, and says how they stand."""

import contextlib
import json
import shlex
from pathlib import Path

from autocode.gate.hosts import NAMES, Document, Host, named
from autocode.gate.hosts import settings as host_settings
from autocode.gate.hosts.settings import EVENTS
from autocode.gate.invocation import own_words
from autocode.model.errors import Refused
from autocode.record import atomic

_MARK = "Written by `autocode hook install`"
_TEMPLATES = Path(__file__).with_name("templates")


def install(root: Path, host: Host, subagents: bool) -> list[str]:
    text, before = _settings(root, host)
    events = EVENTS if subagents else EVENTS[:1]
    after = host_settings.with_ours(before, host_settings.entry(own_words()), events, host.deny)
    if after != before:
        _write(root / host.settings, host_settings.render(after, like=text))
    lines = [f"{host.settings} runs the gate on {' and '.join(events)}."]
    for name, content in _files(host).items():
        if (root / name).exists() and not _is_ours(root / name):
            lines.append(f"{name} is your own, and was left as it is.")
        else:
            _write(root / name, content)
            lines.append(f"Wrote {name}.")
    lines.append("Commit or ignore these files before you start a task, or they count as part of its change.")
    return lines + host.diagnose(root, after)


def uninstall(root: Path, host: Host) -> list[str]:
    text, before = _settings(root, host)
    after, path = host_settings.without_ours(before, host.deny), root / host.settings
    lines = []
    if after != before:
        if after or path.is_symlink():
            _write(path, host_settings.render(after, like=text))
        else:
            _remove(root, host.settings)
        lines.append(f"{host.settings} no longer runs the gate.")
    for name in _files(host):
        if _is_ours(root / name):
            _remove(root, name)
            lines.append(f"Removed {name}.")
    return lines or [f"The hook was not installed for {host.title}."]


def is_installed(root: Path, host: Host) -> bool:
    try:
        return any(host_settings.ours(_settings(root, host)[1], "Stop"))
    except Refused:
        return False


def hook_status(root: Path) -> list[str]:
    """Lines for `autocode doctor`."""
    lines = [line for host in map(named, NAMES) for line in _status(root, host)]
    return lines or ["No Stop hook is installed. `autocode hook install --host claude|codex` adds it."]


def _status(root: Path, host: Host) -> list[str]:
    try:
        _, document = _settings(root, host)
    except Refused as error:
        return [f"{host.title}: {error}"]
    events = [event for event in EVENTS if any(host_settings.ours(document, event))]
    if not events:
        return []
    return [f"{host.title}: {host.settings} runs the gate on {' and '.join(events)}.", *host.diagnose(root, document)]


def _settings(root: Path, host: Host) -> tuple[str, Document]:
    path = root / host.settings
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        return text, host_settings.parse(text)
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(f"{host.settings} cannot be read as settings ({error}), and was left alone. Fix it.") from error


def _files(host: Host) -> dict[str, str]:
    words = own_words()
    files = {host.skill: _template("SKILL.md").replace("@COMMAND@", shlex.join(words))}
    if host.rules:
        programs = ["autocode", *words] if len(words) == 1 else ["autocode"]
        files[host.rules] = _template("autocode.rules").replace("@PROGRAMS@", json.dumps(programs, ensure_ascii=False))
    return files


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _is_ours(path: Path) -> bool:
    return path.is_file() and _MARK.encode() in path.read_bytes()


def _write(path: Path, text: str) -> None:
    """Through a link, and with the permissions that the file has: settings may hold credentials."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write(path, text.encode(errors="backslashreplace"), path.stat().st_mode & 0o777 if path.exists() else 0o644)


def _remove(root: Path, name: str) -> None:
    (root / name).unlink()
    with contextlib.suppress(OSError):  # the first folder that is not empty ends it
        for folder in Path(name).parents[:-1]:
            (root / folder).rmdir()
