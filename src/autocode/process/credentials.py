"""Tells credentials from other variables, and keeps their values out of what we write or send."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

_CREDENTIAL_NAME = re.compile(
    r"(^|_)(KEY|KEYS|PASS|PAT|AUTH|DSN|JWT|COOKIE|CREDS)($|_)|._PWD$"
    r"|TOKEN(?!IZER|S)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|ACCESSKEY|PRIVATEKEY|WEBHOOK",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_SHORTEST_SECRET = 6  # masking a value such as "1" or "true" would garble every log
_PIECE = 8  # a part of a secret that is this long is masked wherever it appears
_PROBE = 4  # every piece holds a probe that starts at a multiple of the stride, so only those places are looked at
_STRIDE = _PIECE - _PROBE + 1
_ELLIPSES = ("...", "…")

Span = tuple[int, int, str]  # start, end, and the secret's name


def is_credential(name: str, value: str) -> bool:
    is_named_so = _CREDENTIAL_NAME.search(name) and not name.startswith("GIT_CONFIG_KEY_")
    return bool(is_named_so or _PASSWORD_IN_URL.search(value))


def stand_in(value: str) -> str:
    """A value of the same kind that opens nothing. No host is ever found under `.invalid`."""
    scheme = re.match(r"[\w+.-]+://", value)
    return f"{scheme[0]}stand-in:stand-in@stand-in.invalid/stand-in" if scheme else "stand-in".ljust(64, "0")


class Mask:
    """Replaces secrets with their names: the credentials in `environment`, and all the values in `more`."""

    def __init__(self, environment: Mapping[str, str], more: Iterable[tuple[str, str]] = ()) -> None:
        self._whole: dict[str, str] = {}
        self._pieces: dict[str, str] = {}
        self._cut_ends: dict[str, str] = {}
        self._secrets = [*(pair for pair in environment.items() if is_credential(*pair)), *more]
        for name, value in self._secrets:
            passwords = [form for found in _PASSWORD_IN_URL.findall(value) for form in (found, unquote(found))]
            for secret in filter(_is_maskable, (value, *passwords)):
                # A URL's scheme and host are no secret by themselves.
                self._add(name, secret, in_pieces=secret != value or not passwords)
        self._probes = {piece[at : at + _PROBE] for piece in self._pieces for at in range(_STRIDE)}

    def including(self, more: Iterable[tuple[str, str]]) -> "Mask":
        """A mask that also hides these values, each under its name."""
        return Mask({}, [*self._secrets, *more])

    def _add(self, name: str, secret: str, in_pieces: bool) -> None:
        for form in _escaped_forms(secret):
            self._whole[form] = name
            if in_pieces:
                pieces = (form[at : at + _PIECE] for at in range(len(form) - _PIECE + 1))
                self._pieces |= {piece: name for piece in pieces if len(set(piece)) > 2}  # not indentation or rules
        for length in range(_PROBE, _PIECE) if in_pieces else ():
            for dots in _ELLIPSES:
                self._cut_ends |= {secret[:length] + dots: name, dots + secret[-length:]: name}

    def text(self, text: str) -> str:
        if not self._whole:
            return text
        spans = [*_occurrences(text, self._whole), *self._found_pieces(text)]
        if any(dots in text for dots in _ELLIPSES):
            spans += _occurrences(text, self._cut_ends)
        parts, position = [], 0
        for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= position:
                parts += [text[position:start], f"[{name}]"]
            position = max(position, end)
        return "".join([*parts, text[position:]])

    def data(self, data: bytes) -> bytes:
        return os.fsencode(self.text(os.fsdecode(data))) if self._whole else data

    def _found_pieces(self, text: str) -> Iterator[Span]:
        for at in [at for at in range(0, len(text), _STRIDE) if text[at : at + _PROBE] in self._probes]:
            for start in range(max(0, at - _STRIDE + 1), at + 1):
                if name := self._pieces.get(text[start : start + _PIECE]):
                    yield start, start + _PIECE, name


def _is_maskable(secret: str) -> bool:
    return len(secret.strip()) >= _SHORTEST_SECRET and not (secret.startswith("/") and os.path.exists(secret))


def _escaped_forms(secret: str) -> set[str]:
    import html  # slow to load, and the Stop hook masks nothing

    quoted = (repr(secret), repr(os.fsencode(secret))[1:], json.dumps(secret), json.dumps(secret, ensure_ascii=False))
    folded = " ".join(secret.split())
    return {secret, folded, html.escape(secret), quote(os.fsencode(secret), safe=""), *(form[1:-1] for form in quoted)}


def _occurrences(text: str, names: Mapping[str, str]) -> list[Span]:
    present = [secret for secret in names if secret in text]
    return [(*match.span(), names[secret]) for secret in present for match in re.finditer(re.escape(secret), text)]
