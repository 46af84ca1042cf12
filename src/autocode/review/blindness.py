"""The environment of a reviewer: the user's logins, and nothing that tells the change's story."""

import os
import re
from collections.abc import Collection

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
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def blind_environment(passed: Collection[str]) -> dict[str, str]:
    """Variables that the user `passed` by name are kept."""
    kept = {name: value for name, value in for_reviewers().items() if name in passed or not _tells(name, value)}
    return kept | {name: _anchored(kept[name]) for name in _SEARCH_PATHS if kept.get(name)}


def _tells(name: str, value: str) -> bool:
    return bool(_SESSION.fullmatch(name) or (_STORY.fullmatch(name) and not _is_login(name, value)))


def _is_login(name: str, value: str) -> bool:
    return is_credential(name, value) and "://" not in value and not value.startswith("{")


def _anchored(search_path: str) -> str:
    """A relative entry would be looked up in the candidate."""
    return os.pathsep.join(os.path.abspath(entry) for entry in search_path.split(os.pathsep))
