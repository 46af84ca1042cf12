"""Which of our environment variables a child may see."""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress

from autocode.process.installation import path_for_projects

INSIDE = "AUTOCODE_INSIDE"  # set for checks and reviewers, so that a Stop hook fired within them stays silent

_GIT_REDIRECTS = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|IMPLICIT_WORK_TREE"
    r"|GRAFT_FILE|SHALLOW_FILE|REPLACE_REF_BASE|NO_REPLACE_OBJECTS|NAMESPACE|PREFIX|INTERNAL_SUPER_PREFIX"
    r"|QUARANTINE_PATH|ATTR_SOURCE|CONFIG.*)"
)
_INLINE_GIT_SETTINGS = re.compile(r"GIT_CONFIG_(PARAMETERS|COUNT|KEY_\d+|VALUE_\d+)")
# The files through which a program sets the results of a CI job or a later step. A child gets others in their place.
JOB_FILES = re.compile(
    r"(GITHUB|GITEA|FORGEJO)_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)"
    r"|(CLAUDE|BUILDKITE)_ENV_FILE|GITLAB_ENV|DRONE_OUTPUT"
)
# These differ from one terminal or agent turn to the next. Since no check sees them, no cached result depends on them.
_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|WINDOWID|TMUX(_PANE)?|SSH_(CLIENT|CONNECTION|TTY|AGENT_PID)|(I?TERM|XDG)_SESSION_ID"
    r"|CLAUDE(CODE|_CODE_\w+|_PROJECT_DIR|_PLUGIN_\w+|_PID)|CODEX_(THREAD|SESSION)_ID|OPENCODE(_PID)?|VSCODE_\w+"
    r"|GEMINI_SESSION_ID|COPILOT_LOADER_PID"
)
_displaced: dict[str, str | None] = {}  # for each variable that only reviewers get, what other children get instead


def reserve_for_reviewers(variables: Mapping[str, str]) -> None:
    """Sets variables that our own code and reviewers see. Every other child gets them as they were before.

    They are in `os.environ`, where the engines look for a login and the mask for secrets. They stay out of the
    process's own environment, which children such as a check's supervisor would inherit and show in /proc.
    """
    from autocode.process.credentials import is_credential

    for name, value in variables.items():
        before = _displaced.setdefault(name, os.environ.get(name))
        os.environ[name] = value
        if before is None:
            os.unsetenv(name)
        else:
            os.putenv(name, before)
            if is_credential(name, before):
                os.environ[f"AUTOCODE_DISPLACED_{name}"] = before  # so that it is still masked


def git_redirects() -> list[str]:
    """The names of the variables in our environment that point Git at another repository or configuration."""
    return sorted(name for name in os.environ if _GIT_REDIRECTS.fullmatch(name))


def refused_git_variables() -> list[str]:
    """Inline settings and config files that are switched off are not refused, since agents' shells export them."""
    kept = kept_git_variables()
    return [name for name in git_redirects() if name not in kept and not _INLINE_GIT_SETTINGS.fullmatch(name)]


def kept_git_variables() -> dict[str, str]:
    """What our Git calls take from those variables: config files that are switched off, and `safe.directory`."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name == "GIT_CONFIG_NOSYSTEM" or (name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM") and value == os.devnull)
    }
    safe_folders = [value for key, value in _inline_git_settings() if key.lower() == "safe.directory"]
    for number, folder in enumerate(safe_folders):
        kept |= {f"GIT_CONFIG_KEY_{number}": "safe.directory", f"GIT_CONFIG_VALUE_{number}": folder}
    if safe_folders:
        kept["GIT_CONFIG_COUNT"] = str(len(safe_folders))
    return kept


def _inline_git_settings() -> list[tuple[str, str]]:
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    numbers = range(min(int(count), len(os.environ)) if count.isdecimal() else 0)
    pairs = [(os.getenv(f"GIT_CONFIG_KEY_{n}", ""), os.getenv(f"GIT_CONFIG_VALUE_{n}", "")) for n in numbers]
    with suppress(ValueError):  # quotes that do not close
        for word in shlex.split(os.environ.get("GIT_CONFIG_PARAMETERS", "")):
            key, _, value = word.partition("=")
            pairs.append((key, value))
    return pairs


def without_git_redirects() -> dict[str, str]:
    inherited = {name: value for name, value in (os.environ | _displaced).items() if value is not None}
    ordinary = {name: value for name, value in inherited.items() if not _GIT_REDIRECTS.fullmatch(name)}
    return ordinary | kept_git_variables()


def withheld(passed: Collection[str]) -> dict[str, str]:
    """The variables that checks get only when they are `passed`."""
    from autocode.process.credentials import is_credential  # the Stop hook starts faster without it

    return {
        name: value
        for name, value in _for_children().items()
        if name not in passed and (is_credential(name, value) or _SESSION.fullmatch(name))
    }


def for_checks(passed: Collection[str]) -> dict[str, str]:
    hidden = withheld(passed)
    kept = {name: value for name, value in _for_children().items() if name not in hidden}
    return kept | {"PATH": path_for_projects(kept)}


def for_reviewers() -> dict[str, str]:
    """Our environment with the user's logins, but without the sealing key."""
    return _for_children() | {name: os.environ[name] for name in _displaced} | {"PYTHONDONTWRITEBYTECODE": "1"}


def _for_children() -> dict[str, str]:
    """AUTOCODE_ variables are those of an outer run, or our own secrets."""
    kept = {name: value for name, value in without_git_redirects().items() if not name.startswith("AUTOCODE_")}
    return kept | dict.fromkeys(filter(JOB_FILES.fullmatch, kept), os.devnull) | {INSIDE: "1"}
