"""Tells credentials from other variables, and keeps their values out of what we write or send."""

import binascii
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from autocode.process.connection_strings import passwords_in

_CREDENTIAL_NAME = re.compile(
    r"(^|_)(KEY|KEYS|PASS|PAT|AUTH|DSN|JWT|COOKIE|CREDS)($|_)|._PWD$"
    r"|TOKEN(?!IZER|S)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|ACCESSKEY|PRIVATEKEY|WEBHOOK",
    re.IGNORECASE,
)
SHORTEST_SECRET = 6  # masking a value such as "1" or "true" would garble every log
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
    piece: int  # how much of it is enough to be masked; 0 when it takes all of it


class Mask:
    """Replaces secrets with their names: the credentials in `environment`, and all the values in `more`.

    A value or a password that is listed in `public` is left as it is.
    """

    def __init__(
        self, environment: Mapping[str, str], more: Iterable[tuple[str, str]] = (), public: Collection[str] = ()
    ) -> None:
        pairs = dict.fromkeys([*(pair for pair in environment.items() if is_credential(*pair)), *more])
        self._secrets = [secret for pair in pairs for secret in _secrets(*pair) if secret.text not in public]

    def __bool__(self) -> bool:
        """Whether there is anything to hide."""
        return bool(self._secrets)

    def including(self, more: Iterable[tuple[str, str]]) -> "Mask":
        """A mask that also hides these values, each under its name."""
        return self._of([*self._secrets, *Mask({}, more)._secrets])

    @cached_property
    def for_source(self) -> "Mask":
        """Hides only what looks random, since a password such as "postgres" is also a word that programs need."""
        return self._of([it for it in self._secrets if _RANDOM.search(it.text)])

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
        return {os.fsencode(form) for it in self._secrets for form in (it.text, *in_base64(it.text))}

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self._secrets)

    @staticmethod
    def _of(secrets: list[_Secret]) -> "Mask":
        mask = Mask({})
        mask._secrets = secrets
        return mask


def _secrets(name: str, value: str) -> Iterator[_Secret]:
    """Only a connection string's password is secret in pieces. Its host, like a path's folders, is ordinary text."""
    passwords, is_secret = passwords_in(name, value), is_credential(name, value)
    for password in passwords:
        if len(password) >= SHORTEST_SECRET:
            yield _Secret(name, password, _PIECE)
        else:
            yield from (_Secret(name, form, 0) for form in (f":{password}@", f"assword={password}") if len(form) > 4)
    if len(value.strip()) < SHORTEST_SECRET:
        assignments = (f"{name}={quote}{value}{quote}" for quote in ("", "'", '"'))
        yield from (_Secret(name, text, 0) for text in assignments if is_secret and len(value.strip()) > 2)
    elif not (value.startswith("/") and os.path.exists(value)):
        rest = re.sub(r"^[\w+.:-]+://", "", value)
        folder = re.match(r"/+[^/\0]+/", rest)
        in_pieces = not passwords and not (folder and os.path.isdir(folder[0]))
        if rest != value or not in_pieces:
            yield _Secret(name, value, 0)
        for part in dict.fromkeys((rest, *map(str.strip, rest.splitlines()))) if in_pieces else ():
            if len(part) >= (SHORTEST_SECRET if rest == value else _PIECE_OF_WORDS):
                yield _Secret(name, part, _PIECE if is_secret else _PIECE_OF_WORDS)


class _Index:
    """Every spelling of some secrets, arranged so that the time of a search hardly depends on their number."""

    def __init__(self, secrets: Iterable[_Secret]) -> None:
        self._long: dict[str, dict[str, str]] = {}  # by their first characters
        self._short: dict[str, str] = {}
        self._starts: dict[str, str] = {}
        self._ends: dict[str, str] = {}
        for secret in secrets:
            for form in _forms(secret):
                if len(form) < _PIECE:
                    self._short[form] = secret.name
                else:
                    self._long.setdefault(form[:_PIECE], {})[form] = secret.name
            if secret.piece:
                cut = (secret.text, os.fsencode(secret.text).hex(), *in_base64(secret.text))
                self._starts |= {form[:length]: secret.name for form in cut for length in _CUT_LENGTHS}
                self._ends |= {form[-length:]: secret.name for form in cut for length in _CUT_LENGTHS}
        self._probes = {start[at : at + _PROBE] for start in self._long for at in range(_STRIDE)}

    def spans(self, text: str) -> Iterator[Span]:
        yield from self._unbroken(text)
        yield from self._wrapped(text)
        yield from self._cut(text)

    def _unbroken(self, text: str) -> Iterator[Span]:
        for form, name in self._short.items():
            yield from ((at, at + len(form), name) for at in _places(form, text))
        for at in [at for at in range(0, len(text), _STRIDE) if text[at : at + _PROBE] in self._probes]:
            for start in range(max(0, at - _STRIDE + 1), at + 1):
                for form, name in self._long.get(text[start : start + _PIECE], {}).items():
                    if text.startswith(form, start):
                        yield start, start + len(form), name

    def _wrapped(self, text: str) -> Iterator[Span]:
        side = _PIECE_OF_WORDS
        for wrap in re.finditer(_WRAP, text):
            cut = wrap.start()
            for rest in {wrap.end(), wrap.end() - len(wrap[1] or "")}:  # "+" and "-" are also letters of base64
                for start, end, name in self._unbroken(text[cut - side : cut] + text[rest : rest + side]):
                    if start < side < end:
                        yield from ((cut - side + start, cut, name), (rest, rest + end - side, name))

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
    data, escapes, encoded = os.fsencode(secret.text), escaped(secret.text), in_base64(secret.text)
    yield from (*escapes, *encoded, *(spell(data) for spell in BYTE_LISTS))
    if not secret.piece:
        return
    step = 1 + len(data) // 1024  # a certificate would otherwise take long to index
    for form in escapes:
        yield from _pieces(form, secret.piece, step)
    for word in filter(_RANDOM.search, re.findall(r"[^\W_]+", secret.text)):
        yield from _pieces(word, _PIECE, step)
    yield from (piece for form in encoded for piece in _pieces(form, _PIECE, step))
    parts = [data[at : at + _PIECE] for at in range(0, len(data) - _PIECE + 1, step)]
    yield from (spell(part) for part in parts if len(set(part)) > 2 for spell in BYTE_LISTS)


def _pieces(form: str, length: int, step: int) -> Iterator[str]:
    pieces = (form[at : at + length] for at in range(0, len(form) - length + 1, step))
    return (piece for piece in pieces if len(set(piece)) > 2)  # not indentation or rules


def _places(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + len(part))


BYTE_LISTS: tuple[Callable[[bytes], str], ...] = (
    bytes.hex,
    lambda data: data.hex().upper(),
    lambda data: data.hex(" "),  # a Buffer in Node
    lambda data: data.hex(" ").upper(),
    lambda data: data.hex(":"),
    lambda data: "".join(f"\\x{byte:02x}" for byte in data),
    lambda data: " ".join(map(str, data)),  # a slice in Go
    lambda data: ", ".join(map(str, data)),  # a list in Python or Rust
)
_URL_SAFE = str.maketrans("+/", "-_")


def escaped(secret: str) -> set[str]:
    """As it is, and as Python, JSON, HTML, XML, URLs and shells escape it."""
    data, in_json = os.fsencode(secret), json.dumps(secret)[1:-1]
    in_xml = secret.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {
        *(secret, " ".join(secret.split()), repr(secret)[1:-1], repr(data)[2:-1], secret.replace("'", "'\\''")),
        *(in_json, json.dumps(in_json)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]),
        *(in_json.replace("/", "\\/"), in_json.translate({ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"})),
        *(in_xml, *(in_xml.replace('"', "&quot;").replace("'", sign) for sign in ("&#x27;", "&#39;", "&apos;"))),
        *(quote(data), quote(data, safe=""), quote_plus(data)),
    }


def in_base64(secret: str) -> set[str]:
    """The characters that the secret alone decides, at each of the three places where it can start in a group."""
    data, forms = os.fsencode(secret), set()
    for offset in range(3):
        encoded = binascii.b2a_base64(bytes(offset) + data).decode()
        own = encoded[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
        forms |= {own, own.translate(_URL_SAFE), quote(own, safe="")}
    return forms
