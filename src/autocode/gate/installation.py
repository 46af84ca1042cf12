"""Writes the hooks, the skill and the rules into a project, removes them, and says how they stand."""

import contextlib
import hashlib
import json
import os
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from autocode.gate.hosts import NAMES, TIMEOUT, Document, Host, Role, config, named, settings
from autocode.inputs.files import DOCUMENT, decode_user_file
from autocode.model.errors import Refused
from autocode.process import atomic
from autocode.record import upgrade

HOW_TO_INSTALL = f"`autocode hook install --host {'|'.join(NAMES)}` adds it."
_ONLY_TASKS = "--only-tasks"
_TURNED_OFF: dict[Role, str] = {
    "prompt": "This turns off the guard on every turn: the gate now acts only while a task is open."
    " To keep it on, install again with --always.",
    "subagent": "This turns off the gate for subagents. To keep it on, install again with --subagents.",
}

# Every value that a template's placeholder can have had, on whichever machine the file was written.
_PATH = r"(?:/[\w@%+=:,./-]+|'/[^\n]+?')"
_PROGRAM = rf"{_PATH}(?: -P -m autocode)?"
_GATE = "gate --host opencode(?: --always| --only-tasks)?"
_BY_NAME = rf"(?:exec autocode|{re.escape(settings.IF_MISSING)}; exec autocode-verify)"
_FILLED_IN = {
    "COMMAND": rf"(?<=call it as `){_PROGRAM}(?=`)",
    "PROGRAMS": r'(?<=pattern = \[)\["autocode"(?:, "autocode-verify")?(?:, "/(?:[^"\\]|\\.)+"){0,2}\]',
    "HOOK": rf'(?<=COMMAND = )"if \[ -x {_PATH} \]; then exec {_PROGRAM} {_GATE}; fi; {_BY_NAME} {_GATE}"',
    "EVENTS": r'(?<=EVENTS = )\[(?:"(?:UserPromptSubmit|Stop|SubagentStop)"(?:, )?)+\]',
    "TIMEOUT": r"(?<=TIMEOUT_MS = )600",
}


def install(root: Path, host: Host, roles: Collection[Role]) -> list[str]:
    if "subagent" in roles and "subagent" not in host.events:
        raise Refused(f"{host.title} has no hook for a subagent's stop. Drop --subagents.")
    home = host.project_root(root)
    # Prompts are heard in any case, since one may be an approval.
    at_a_prompt = settings.command([*host.flags, "--always" if "prompt" in roles else _ONLY_TASKS])
    at_a_stop = at_a_prompt if "prompt" in roles else settings.command(host.flags)
    commands = {host.events["prompt"]: at_a_prompt} | {host.events[role]: at_a_stop for role in roles}
    hooked_before = _hooked_events(home, host)
    lines = [] if home == root else [f"{host.title} takes a worktree's hooks from its main checkout, {home}."]

    if host.settings not in host.files:
        text, before = _settings(home, host)
        after = settings.with_ours(before, host, {event: host.entry(command) for event, command in commands.items()})
        if after != before:
            _write(home / host.settings, settings.render(after, like=text))
    lines += _remove_ours(home, upgrade.former_files(host.files)) + _edited_former_files(home, host)
    for name, template in host.files.items():
        if os.path.lexists(home / name) and not _is_ours(home / name, template):
            warning = " It is the hook itself, so the hook has not changed." if name == host.settings else ""
            lines.append(f"{_kept(name)}{warning} To get ours, move it away and install again.")
        else:
            _write(home / name, _filled(template, at_a_prompt, list(commands)))
            lines.append(f"Wrote {name}.")

    lines.append("Commit or ignore these files before you start a task, or they count as part of its change.")
    lines += _status(root, host) + review_status(root, host)
    turned_off = set(hooked_before) - set(_hooked_events(home, host))
    return lines + [line for role, line in _TURNED_OFF.items() if host.events.get(role) in turned_off]


def only_adds(root: Path, host: Host, roles: Collection[Role]) -> bool:
    return set(_hooked_events(host.project_root(root), host)) <= {host.events.get(role) for role in roles}


def uninstall(root: Path, host: Host) -> list[str]:
    home, lines = host.project_root(root), []
    text, before = _settings(home, host)
    after = settings.without_ours(before, host)
    if after != before:
        holds_the_users_own = bool(after.keys() - host.header.keys())
        if holds_the_users_own or (home / host.settings).is_symlink():
            _write(home / host.settings, settings.render(after, like=text))
        else:
            _remove(home, host.settings)
        lines.append(f"{host.settings} no longer runs the gate.")
    lines += _remove_ours(home, {**host.files, **upgrade.former_files(host.files)})
    lines += [_kept(name) for name in host.files if os.path.lexists(home / name)] + _edited_former_files(home, host)
    if _hooked_events(home, host):
        lines.append(f"{host.settings} still runs the gate. Delete it to turn the gate off.")
    return lines or [f"The hook was not installed for {host.title}."]


def hooked_hosts(root: Path) -> list[Host]:
    hooked = []
    for host in map(named, NAMES):
        with contextlib.suppress(Refused):
            if _hooked_events(host.project_root(root), host) or (host.engine == "claude" and _has_the_plugin(root)):
                hooked.append(host)
    return hooked


def hook_status(root: Path) -> list[str]:
    """Lines for `autocode doctor`."""
    lines = [line for host in map(named, NAMES) for line in _status(root, host)]
    if _has_the_plugin(root):
        lines.append("Claude Code: the autocode plugin is enabled, and guards every turn.")
    lines += [line for host in hooked_hosts(root) for line in review_status(root, host)]
    return lines or [f"No Stop hook is installed. {HOW_TO_INSTALL}"]


def review_status(root: Path, host: Host) -> list[str]:
    """Who reviews this host's turns, what that costs, and how to switch it off."""
    from autocode.pipeline.default_engine import described  # slow to load

    return described(root, f"{host.title}'s work", [host.engine] if host.engine else [], "a turn that changes code")


def _status(root: Path, host: Host) -> list[str]:
    home = host.project_root(root)
    try:
        events, document = _hooked_events(home, host), _settings(home, host)[1]
    except Refused as error:
        return [f"{host.title}: {error}"]
    if not events:
        return []
    always = " It guards every turn." if host.events["prompt"] in events else ""
    summary = f"{host.title}: {host.settings} runs the gate on {' and '.join(events)}.{always}"
    return [summary, *host.diagnose(home, document)]


def _hooked_events(root: Path, host: Host) -> list[str]:
    """The prompt event counts only where it guards every turn."""
    text, document = _settings(root, host)
    in_a_plugin = "".join(re.findall(r"^const EVENTS = .*", text, re.MULTILINE))
    events = [name for name in host.events.values() if f'"{name}"' in in_a_plugin or any(settings.ours(document, name))]
    return [name for name in events if name != host.events["prompt"] or f" {_ONLY_TASKS}" not in text]


def _has_the_plugin(root: Path) -> bool:
    user = config.home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
    paths = (root / ".claude/settings.local.json", root / ".claude/settings.json", user)
    for path in paths:
        is_enabled = config.at(config.read(path), "enabledPlugins", "autocode@autocode")
        if is_enabled is not None:
            return is_enabled is True
    return False


def _settings(root: Path, host: Host) -> tuple[str, Document]:
    """The document is empty where the file is a plugin that we write whole."""
    path = root / host.settings
    try:
        text = decode_user_file(path.read_bytes(), host.settings) if path.exists() else ""
        return text, {} if host.settings in host.files else settings.parse(text, host)
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(
            f"{host.settings} could not be written back without loss ({error}), and was left alone."
            " Make it plain JSON, with no comments."
        ) from error


def _filled(template: str, command: str, events: list[str]) -> str:
    program = settings.own_program()
    paths = [program[0].removesuffix("-verify"), program[0]] if len(program) == 1 else []
    values = {
        "COMMAND": shlex.join(program),
        "PROGRAMS": json.dumps(["autocode", settings.PROGRAM, *paths], ensure_ascii=False),
        "HOOK": json.dumps(command),
        "EVENTS": json.dumps(events),
        "TIMEOUT": str(TIMEOUT),
    }
    text = (Path(__file__).with_name("templates") / template).read_text(encoding="utf-8")
    return re.sub(r"@([A-Z]+)@", lambda placeholder: values[placeholder[1]], text)


def _is_ours(path: Path, template: str) -> bool:
    """A file that we write whole is ours only while it is exactly as we wrote it, apart from its line endings."""
    if not path.is_file() or path.stat().st_size > DOCUMENT.most_bytes:
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    for name, value in _FILLED_IN.items():
        text = re.sub(value, f"@{name}@", text)
    return hashlib.sha256(text.encode()).hexdigest()[:16] in upgrade.RELEASED_TEMPLATES[template]


def _edited_former_files(root: Path, host: Host) -> list[str]:
    """A skill of that name which has nothing to do with us is not worth a word."""
    present = [name for name in upgrade.former_files(host.files) if (root / name).is_file()]
    return [_kept(name) for name in present if b"autocode" in (root / name).read_bytes()]


def _write(path: Path, text: str) -> None:
    """Writes through a link, and keeps the file's permissions, since settings may hold credentials."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o644
    atomic.write(path, text.encode(errors="backslashreplace"), mode)


def _kept(name: str) -> str:
    return f"Kept {name} as it is, since it was edited or is your own."


def _remove_ours(root: Path, templates: Mapping[str, str]) -> list[str]:
    ours = [name for name, template in templates.items() if _is_ours(root / name, template)]
    for name in ours:
        _remove(root, name)
    return [f"Removed {name}." for name in ours]


def _remove(root: Path, name: str) -> None:
    (root / name).unlink()
    with contextlib.suppress(OSError):  # the first folder that is not empty ends it
        for folder in Path(name).parents[:-1]:
            (root / folder).rmdir()
