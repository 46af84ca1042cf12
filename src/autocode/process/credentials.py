"""Tells credentials from other variables, and keeps their values out of what we write or send.

A secret is masked whole in every spelling that programs print: escaped, in base64, in hex, or as a list of bytes. So
is any piece of it that has 8 characters, or 16 for a setting that is no credential, or 4 beside an ellipsis.
"""

import binascii
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import AnyStr, NamedTuple
from urllib.parse import quote, quote_plus

from autocode.process.connection_strings import passwords_in

_CREDENTIAL_NAME = re.compile(
    r"(^|_)(KEY|KEYS|PASS|PAT|AUTH|DSN|JWT|COOKIE|CREDS)($|_)|._PWD$"
    r"|TOKEN(?!IZER|S)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|ACCESSKEY|PRIVATEKEY|WEBHOOK",
    re.IGNORECASE,
)
SHORTEST_SECRET = 6  # masking a value such as "1" or "true" would garble every log
_WHOLE = 0  # in place of a piece's length, for a secret of which no part is masked by itself
_PIECE = 8  # a part of a secret that is this long is masked wherever it appears
_PIECE_OF_WORDS = 16  # a shorter part of a setting such as "staging-database" is ordinary text
_PROBE = 4  # every piece holds a probe that starts at a multiple of the stride, so only those places are looked at
_STRIDE = _PIECE - _PROBE + 1
_CUT_LENGTHS = range(4, _PIECE_OF_WORDS)  # of what is left of a secret beside an ellipsis
_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d|[a-z][A-Z]+[a-z]+[A-Z]|\d{5}|[A-Za-z]{20}")
# Where base64 or hex may have been wrapped. A log line may start with a mark, such as pytest's "E" or a diff's "+".
_LINE_BREAKS = (r"\n", r"\r\n", r"\\n", r"\\r\\n", " ")
_WRAP = "(?:" + "|".join(rf"{end}(?<=[\w+/-]{{16}}{end})" for end in _LINE_BREAKS) + r")[ \t]*((?:E |[+>|#-])[ \t]*)?"

Span = tuple[int, int, str]  # start, end, and the secret's name


def is_credential(name: str, value: str) -> bool:
    is_named_so = _CREDENTIAL_NAME.search(name) and not name.startswith("GIT_CONFIG_KEY_")
    return bool(is_named_so or passwords_in(name, value))


def stand_in(value: str) -> str:
    """A value of the same kind that opens nothing. No host is ever found under `.invalid`."""
    scheme = re.match(r"[\w+.-]+://", value)
    return f"{scheme[0]}stand-in:stand-in@stand-in.invalid/stand-in" if scheme else "stand-in".ljust(64, "0")


class _Secret(NamedTuple):
    name: str
    text: str
    piece: int  # how many of its characters are enough to be masked


class Mask:
    """Replaces secrets with their names: the credentials in `environment`, and all the values in `more`.

    A value or a password that is listed in `public` is left as it is.
    """

    def __init__(
        self, environment: Mapping[str, str], more: Iterable[tuple[str, str]] = (), public: Collection[str] = ()
    ) -> None:
        credentials = [(name, value) for name, value in environment.items() if is_credential(name, value)]
        self._secrets: list[_Secret] = []
        for name, value in dict.fromkeys([*credentials, *more]):
            self._secrets += [secret for secret in _secrets_in(name, value) if secret.text not in public]

    def __bool__(self) -> bool:
        """Whether there is anything to hide."""
        return bool(self._secrets)

    def including(self, more: Iterable[tuple[str, str]]) -> "Mask":
        """A mask that also hides these values, each under its name."""
        return self._of([*self._secrets, *Mask({}, more)._secrets])

    @cached_property
    def for_source(self) -> "Mask":
        """Hides only what looks random, since a password such as "postgres" is also a word that programs need."""
        return self._of([secret for secret in self._secrets if _RANDOM.search(secret.text)])

    def text(self, text: str) -> str:
        if not self._secrets:
            return text
        parts, position = [], 0
        for start, end, name in sorted(self._index.spans(text), key=lambda span: (span[0], -span[1])):
            if start >= position:
                parts += [text[position:start], f"[{name}]"]
            position = max(position, end)
        return "".join([*parts, text[position:]])

    def data(self, data: bytes) -> bytes:
        return os.fsencode(self.text(os.fsdecode(data))) if self._secrets else data

    def finds_whole(self, data: bytes) -> bool:
        """Whether a whole secret is there. This is far quicker than masking, which looks for pieces too."""
        return any(form in data for form in self._whole_forms)

    @cached_property
    def _whole_forms(self) -> set[bytes]:
        forms = {secret.text for secret in self._secrets}
        for secret in self._secrets:
            forms |= _in_base64(secret.text)
        return set(map(os.fsencode, forms))

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self._secrets)

    @staticmethod
    def _of(secrets: list[_Secret]) -> "Mask":
        mask = Mask({})
        mask._secrets = secrets
        return mask


def _secrets_in(name: str, value: str) -> Iterator[_Secret]:
    passwords = passwords_in(name, value)
    for password in passwords:
        if len(password) >= SHORTEST_SECRET:
            yield _Secret(name, password, _PIECE)
        else:  # a short password is masked only where it plainly is one
            in_context = (f":{password}@", f"assword={password}")
            yield from (_Secret(name, text, _WHOLE) for text in in_context if len(text) > 4)
    length = len(value.strip())
    if length < SHORTEST_SECRET:
        if length > 2 and is_credential(name, value):
            yield from (_Secret(name, f"{name}={mark}{value}{mark}", _WHOLE) for mark in ("", "'", '"'))
    elif not (value.startswith("/") and os.path.exists(value)):
        yield from _long_value(name, value, has_passwords=bool(passwords))


def _long_value(name: str, value: str, has_passwords: bool) -> Iterator[_Secret]:
    """A connection string's host and a path's folders are ordinary text, so such values are masked only whole."""
    without_scheme = re.sub(r"^[\w+.:-]+://", "", value)
    is_url = without_scheme != value
    top_folder = re.match(r"/+[^/\0]+/", without_scheme)
    if has_passwords or (top_folder and os.path.isdir(top_folder[0])):
        yield _Secret(name, value, _WHOLE)
        return
    if is_url:
        yield _Secret(name, value, _WHOLE)
    shortest = _PIECE_OF_WORDS if is_url else SHORTEST_SECRET
    piece = _PIECE if is_credential(name, value) else _PIECE_OF_WORDS
    lines = [line.strip() for line in without_scheme.splitlines()]
    for part in dict.fromkeys([without_scheme, *lines]):
        if len(part) >= shortest:
            yield _Secret(name, part, piece)


class _Index:
    """Every spelling of some secrets, arranged so that the time of a search hardly depends on their number."""

    def __init__(self, secrets: Iterable[_Secret]) -> None:
        # Each table leads from a text to the name of its secret.
        self._long: dict[str, dict[str, str]] = {}  # grouped by their first characters
        self._short: dict[str, str] = {}
        self._starts: dict[str, str] = {}
        self._ends: dict[str, str] = {}
        for secret in secrets:
            for form in _forms(secret):
                if len(form) < _PIECE:
                    self._short[form] = secret.name
                else:
                    self._long.setdefault(form[:_PIECE], {})[form] = secret.name
            if secret.piece != _WHOLE:
                for form in (secret.text, os.fsencode(secret.text).hex(), *_in_base64(secret.text)):
                    for length in _CUT_LENGTHS:
                        self._starts[form[:length]] = secret.name
                        self._ends[form[-length:]] = secret.name
        self._probes = {start[at : at + _PROBE] for start in self._long for at in range(_STRIDE)}

    def spans(self, text: str) -> Iterator[Span]:
        yield from self._unbroken(text)
        yield from self._wrapped(text)
        yield from self._cut(text)

    def _unbroken(self, text: str) -> Iterator[Span]:
        for form, name in self._short.items():
            yield from ((at, at + len(form), name) for at in _places(form, text))
        hits = [at for at in range(0, len(text), _STRIDE) if text[at : at + _PROBE] in self._probes]
        for at in hits:
            for start in range(max(0, at - _STRIDE + 1), at + 1):
                for form, name in self._long.get(text[start : start + _PIECE], {}).items():
                    if text.startswith(form, start):
                        yield start, start + len(form), name

    def _wrapped(self, text: str) -> Iterator[Span]:
        """The two halves of a piece that a line break has split."""
        side = _PIECE_OF_WORDS  # how much of each line is joined
        for wrap in re.finditer(_WRAP, text):
            cut = wrap.start()
            for rest in {wrap.end(), wrap.end() - len(wrap[1] or "")}:  # "+" and "-" are also letters of base64
                for start, end, name in self._unbroken(text[cut - side : cut] + text[rest : rest + side]):
                    if start < side < end:
                        yield cut - side + start, cut, name
                        yield rest, rest + end - side, name

    def _cut(self, text: str) -> Iterator[Span]:
        """The start of a secret before an ellipsis, and its end after one."""
        for dots in re.finditer(r"\.\.\.+|…", text):
            start, end = dots.span()
            for length in _CUT_LENGTHS:
                if length <= start and (name := self._starts.get(text[start - length : start])):
                    yield start - length, end, name
                if length <= len(text) - end and (name := self._ends.get(text[end : end + length])):
                    yield start, end + length, name


def _forms(secret: _Secret) -> Iterator[str]:
    """Every text that is masked as this secret."""
    data = os.fsencode(secret.text)
    escaped = _escaped(secret.text)
    encoded = _in_base64(secret.text)
    yield from escaped
    yield from encoded
    yield from _as_byte_lists(data)
    if secret.piece == _WHOLE:
        return
    step = 1 + len(data) // 1024  # a certificate would otherwise take long to index
    for form in escaped:
        yield from _pieces(form, secret.piece, step)
    random_words = filter(_RANDOM.search, re.findall(r"[^\W_]+", secret.text))
    for form in (*random_words, *encoded):
        yield from _pieces(form, _PIECE, step)
    for piece in _pieces(data, _PIECE, step):
        yield from _as_byte_lists(piece)


def _pieces(form: AnyStr, length: int, step: int) -> Iterator[AnyStr]:
    pieces = (form[at : at + length] for at in range(0, len(form) - length + 1, step))
    return (piece for piece in pieces if len(set(piece)) > 2)  # not indentation or rules


def _places(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + len(part))


def _as_byte_lists(data: bytes) -> list[str]:
    decimal = [str(byte) for byte in data]
    return [
        data.hex(),
        data.hex().upper(),
        data.hex(" "),  # a Buffer in Node
        data.hex(" ").upper(),
        data.hex(":"),
        "".join(f"\\x{byte:02x}" for byte in data),
        " ".join(decimal),  # a slice in Go
        ", ".join(decimal),  # a list in Python or Rust
    ]


def _escaped(secret: str) -> set[str]:
    """The secret as it is, and as shells, Python, JSON, URLs, XML and HTML escape it."""
    data = os.fsencode(secret)
    in_json = json.dumps(secret)[1:-1]
    in_xml = secret.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    in_html = in_xml.replace('"', "&quot;")
    forms = {secret, " ".join(secret.split()), secret.replace("'", "'\\''")}
    forms |= {repr(secret)[1:-1], repr(data)[2:-1]}
    forms |= {in_json, json.dumps(in_json)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    forms.add(in_json.replace("/", "\\/"))  # PHP's JSON
    forms.add(in_json.translate({ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}))  # Go's JSON
    forms |= {quote(data), quote(data, safe=""), quote_plus(data), in_xml}
    return forms | {in_html.replace("'", apostrophe) for apostrophe in ("&#x27;", "&#39;", "&apos;")}


def _in_base64(secret: str) -> set[str]:
    """The characters that the secret alone decides, at each of the three places where it can start in a group."""
    data = os.fsencode(secret)
    forms = set()
    for offset in range(3):
        encoded = binascii.b2a_base64(bytes(offset) + data).decode()
        own = encoded[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
        url_safe = own.replace("+", "-").replace("/", "_")
        forms |= {own, url_safe, quote(own, safe="")}
    return forms
