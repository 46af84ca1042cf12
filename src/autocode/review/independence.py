"""Keeps a reviewer apart from the change: it hears nothing of the change's story, and runs none of its edits."""

import filecmp
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from autocode.process.credentials import is_credential
from autocode.process.environment import for_reviewers

# CI services and Git hooks name branches, commits and pull requests, or point at files that do.
_STORY = re.compile(
    r"(GIT|GITHUB|GITEA|FORGEJO|GITLAB|CI|BUILDKITE|CIRCLE|TRAVIS|BITBUCKET|DRONE|SEMAPHORE|CIRRUS|APPVEYOR|BITRISE"
    r"|CODEBUILD|TEAMCITY|BAMBOO|GERRIT|BUILD|SYSTEM|CHANGE|JOB|RUN|PRE_COMMIT|DIRENV|NPM_LIFECYCLE)_.*|GHPRB.*"
    r"|.*(BRANCH|COMMIT|PULL_?REQUEST|MERGE_?REQUEST).*|(.*_)?(REF|REFS|REFNAME|HEAD|TAG|PR|MR|MESSAGE|MSG|TITLE)(_.*)?",
    re.IGNORECASE,
)
# These lead back to the workspace, or into the session of the agent that made the change.
_SESSION = re.compile(
    r"PWD|OLDPWD|INIT_CWD|WORKSPACE|_|PS1|PROMPT|SUDO_COMMAND|CLAUDECODE|CLAUDE_(PROJECT_DIR|ENV_FILE)"
    r"|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT)|CODEX_(THREAD|SESSION)_ID"
    r"|GEMINI_(PROJECT_DIR|PLANS_DIR|CWD|SESSION_ID|CLI_IDE_\w+)"  # Gemini CLI opens the IDE's folders to the model
    r"|COPILOT_(CLI|(PROJECT|HOOK)_DIR|PLUGIN_(ROOT|DATA)|LOADER_PID|AGENT_(PROMPT|SESSION_ID)|DETACHED_\w+)"
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def blind_environment(passed: Collection[str]) -> dict[str, str]:
    """The user's environment with their logins, but without the story. Variables `passed` by name are kept."""
    kept = {
        name: value for name, value in for_reviewers().items() if name in passed or not _tells_the_story(name, value)
    }
    return kept | {name: _anchored(kept[name]) for name in _SEARCH_PATHS if kept.get(name)}


def _tells_the_story(name: str, value: str) -> bool:
    return bool(_SESSION.fullmatch(name) or (_STORY.fullmatch(name) and not _is_login(name, value)))


def _is_login(name: str, value: str) -> bool:
    return is_credential(name, value) and "://" not in value and not value.startswith("{")


def _anchored(search_path: str) -> str:
    """A relative entry would be looked up in the candidate."""
    return os.pathsep.join(os.path.abspath(entry) for entry in search_path.split(os.pathsep))


def edited_reviewer(own_files: Sequence[Path], diff: str, checkout: Path) -> str | None:
    """A file of the reviewer that the diff touches, and that would be run as the candidate has it."""
    headers = [line.rstrip('"') for line in diff.split("\n") if line.startswith("diff --git ")]
    for own_file in own_files:
        for file in (own_file, own_file.resolve()):
            # The repository's root may be any folder above the file, so every tail of its path is tried.
            for start in range(1, len(file.parts)):
                name = "/".join(file.parts[start:])
                is_touched = any(header.endswith((f"b/{name}", f"b/{_quoted(name)}")) for header in headers)
                if is_touched and (checkout / name).is_file() and filecmp.cmp(file, checkout / name, shallow=False):
                    return name
    return None


def _quoted(name: str) -> str:
    """As Git writes a name that is not ASCII."""
    return "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in name.encode(errors="surrogateescape"))
