"""A repository's URL, which may hold a token. Only Git is given all of it."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from autocode.model.digest import digest
from autocode.model.text import without_logins
from autocode.process.credentials import Mask, is_credential

_URL = re.compile(r"[a-z][a-z\d+]*://|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)([^/:]*)(?::([^/]*))?@")
_SHORTEST_TOKEN = 16  # anything shorter, where no password is expected, is a name such as `x-access-token`


def url_of(workspace: object) -> "Url | None":
    return Url(workspace) if isinstance(workspace, str) and _URL.match(workspace) else None


@dataclass(frozen=True)
class Url:
    whole: str = field(repr=False)

    @property
    def identity(self) -> str:
        """The same under a new token, and of no use for guessing a password. An SSH user may choose the repository."""
        user = self._login[0] if "ssh" in self.whole.partition("://")[0] else ""
        chosen = [pair for pair in self._query if not _is_token(*pair)]
        return digest([_LOGIN.sub("", self.whole.partition("?")[0], count=1), user, chosen])

    @property
    def has_password(self) -> bool:
        return bool(self._login[1])

    @property
    def secrets(self) -> dict[str, str]:
        """As variables, under names that make them credentials to a `Mask` and that no check is given."""
        user, password = self._login
        found = [password, user if len(user) >= _SHORTEST_TOKEN else ""]
        found += [value for name, value in self._query if _is_token(name, value)]
        forms = dict.fromkeys(form for secret in found if secret for form in (secret, unquote(secret)))
        return {f"AUTOCODE_URL_TOKEN_{number}": form for number, form in enumerate(forms, 1) if "\0" not in form}

    def hidden_in(self, said: str) -> str:
        """Git quotes parts of a URL, also of a malformed one, so here every word of a login or a query is taken out."""
        login = self.whole.partition("://")[2].rpartition("@")[0]
        parts = [login, *(value or name for name, value in self._query)]
        words = {word for part in parts for word in re.findall(r"[^\s:@/?#]+", f"{part} {unquote(part)}")} - {"git"}
        said = without_logins(said)
        for word in sorted(words, key=len, reverse=True):
            said = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", "***", said)
        return Mask(self.secrets).text(said)

    @property
    def _login(self) -> tuple[str, str]:
        found = _LOGIN.search(self.whole)
        return (found[1], found[2] or "") if found else ("", "")

    @property
    def _query(self) -> list[tuple[str, str]]:
        return [pair.partition("=")[::2] for pair in re.findall(r"[^&#]+", self.whole.partition("?")[2])]


def _is_token(name: str, value: str) -> bool:
    return is_credential(name.replace("-", "_"), value) or len(value) >= _SHORTEST_TOKEN
