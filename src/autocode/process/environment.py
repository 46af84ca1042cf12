"""Which of our environment variables a child may see."""

import os
import re
from collections.abc import Collection, Mapping

INSIDE = "AUTOCODE_INSIDE"  # set for checks and reviewers, so that a Stop hook fired within them stays silent

_GIT_REDIRECTS = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|IMPLICIT_WORK_TREE"
    r"|GRAFT_FILE|SHALLOW_FILE|REPLACE_REF_BASE|NO_REPLACE_OBJECTS|NAMESPACE|PREFIX|INTERNAL_SUPER_PREFIX"
    r"|QUARANTINE_PATH|ATTR_SOURCE|CONFIG.*)"
)
_CREDENTIAL_NAME = re.compile(
    r"(^|_)(KEY|KEYS|PASS|PAT|AUTH|DSN|JWT|COOKIE|CREDS)($|_)|._PWD$"
    r"|TOKEN(?!IZER|S)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|ACCESSKEY|PRIVATEKEY|WEBHOOK",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_SHORTEST_SECRET = 6  # masking a value such as "1" or "true" would garble every log


def git_redirects() -> list[str]:
    """The names of the variables, set now, that point Git at another repository or configuration."""
    return sorted(name for name in os.environ if _GIT_REDIRECTS.fullmatch(name))


def without_git_redirects() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _GIT_REDIRECTS.fullmatch(name)}


def is_credential(name: str, value: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name) or _PASSWORD_IN_URL.search(value))


def for_checks(passed: Collection[str]) -> dict[str, str]:
    """Our environment without credentials, other than those `passed`, and without an outer run's variables."""
    return {
        name: value
        for name, value in without_git_redirects().items()
        if not name.startswith("AUTOCODE_") and (name in passed or not is_credential(name, value))
    } | {INSIDE: "1"}


def for_reviewers() -> dict[str, str]:
    """Our environment with the user's logins, but without the sealing key."""
    kept = {name: value for name, value in without_git_redirects().items() if not name.startswith("AUTOCODE_")}
    return kept | {INSIDE: "1", "PYTHONDONTWRITEBYTECODE": "1"}


class Mask:
    """Replaces the values of credentials with their names."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        secrets = [
            (secret, name)
            for name, value in environment.items()
            if is_credential(name, value)
            for secret in (value, *_PASSWORD_IN_URL.findall(value))
            if len(secret) >= _SHORTEST_SECRET and not (secret.startswith("/") and os.path.exists(secret))
        ]
        self._secrets = sorted(secrets, key=lambda pair: -len(pair[0]))

    def text(self, text: str) -> str:
        for secret, name in self._secrets:
            text = text.replace(secret, f"[{name}]")
        return text

    def data(self, data: bytes) -> bytes:
        for secret, name in self._secrets:
            data = data.replace(os.fsencode(secret), os.fsencode(f"[{name}]"))
        return data
