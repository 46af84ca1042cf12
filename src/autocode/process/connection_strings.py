"""Finds the passwords inside a variable's value: URLs, drivers' connection strings, options, headers and JSON."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, unquote_plus

# People leave `@` and `/` unescaped in a password. Digits before a slash are a port, as in `host:4873/@scope`.
_URL_PASSWORDS = (
    re.compile(r"""://[^/\s:\[]*:(?!\d+[/?#,;])([^\s@"]{1,4096}+(?:@[^\s/@,;?"]*)*)@"""),
    re.compile(r"""://[^/\s:\[]*:(?!\d+[/?#,;])([^\s@"]{1,4096}+@[^\s@".:?]*/[^\s@"?]*)@"""),  # with both in it
)
# Under other schemes, such as ssh and postgres, what stands before the `@` is the name of a user.
_URL_TOKEN = re.compile(r"(?:https?|wss?|rediss?|nats|grpcs?)://([^/\s:@?#]+)(?::|:x-oauth-basic|:x|:X)?@")
_BEARER_TOKEN = re.compile(r"\b(?:Bearer|Basic)(?: |%20)([\w+/=.~-]+)")
_USER_NAME = re.compile(r"[A-Z]?[a-z]+([._-][A-Z]?[a-z]+)?\d{0,2}|[a-z]+-[a-z]+-[a-z]{1,3}")
_WITHOUT_SCHEME = (
    re.compile(r"^(?:\w+://)?[\w.-]*:(?!//)(.+)@(?:(?:tcp[46]?|unix|cloudsql)\(|/)"),  # Go's driver for MySQL
    re.compile(r"^(?!mailto:|sips?:)[\w.-]+:([^\s/]+)@[\w.-]+(?::\d{2,5}(?:$|[/?])|/\w)"),  # a proxy, or Snowflake
    re.compile(r"""(?:^|\s|oracle:\w+:)[\w$#]+/"?([^\s/]+?)"?@(?://|\(|tcps?:|[\w.-]+:\d{2,5}\b)"""),  # Oracle
)
# `scott/tiger@orcl` has the shape of `actions/checkout@v4`, so the variable's name has to say that it is a login.
_ORACLE_ALIAS = re.compile(r"""(?:^|\s|oracle:\w+:)[\w$#]+/"?([^\s/]+?)"?@\w""")
_NAMES_A_DATABASE = re.compile(r"(^|_)(ORA|DB|DATABASE|CONN|SQL|TNS|JDBC|LOGON|USERID)", re.IGNORECASE)

_FIELD = re.compile(
    r"""(?<![\w.*-])(?P<key>[\w.-]+)(?:[ \t]*=[ \t]*|["']?[ \t]*:[ \t]*(?=["']))|(?<!\S)(?P<flag>--[\w-]+) (?!-)"""
)
_PASSWORD_KEY = re.compile(r"(password\d?|passwd|passphrase|pwd|(^|[_.-])pass)$", re.IGNORECASE)
_TOKEN_KEY = re.compile(
    r"(secret|token|signature|credentials?|(account|access|api|app|private|secret|shared|subscription)[_-]?key)$"
    r"|^(sig|_?auth)$",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""'((?:\\.|''|[^'\\])*)'|"((?:\\.|""|[^"\\])*)"|\{((?:\}\}|[^}])*)\}""")
_VALUE_AFTER = {"?": r"[^&\s\"]*", "&": r"[^&\s\"]*", ";": r"[^;\n]*", ",": r"[^,\s]*", "(": r"[^)]*"}
_PLACEHOLDER = re.compile(r"\$[{(].*|\$[A-Z_\d@]+|%s|\{.*\}|<.*>|\*+|(?i:true|false|yes|no|none|null|on|off)|[01]?")
_SHORTEST_TOKEN = 8
_LONGEST_PASSWORD = 8192  # a private key in a JSON field fits


def passwords_in(name: str, value: str) -> list[str]:
    """Each password as it is written, and as a driver would read it."""
    candidates = _passwords_before_hosts(name, value) if "@" in value else []
    candidates += filter(_is_token, _URL_TOKEN.findall(value) + _BEARER_TOKEN.findall(value))
    candidates += _field_values(value)
    passwords = []
    for candidate in candidates:
        if not _PLACEHOLDER.fullmatch(candidate):
            passwords += [candidate, unquote(candidate), unquote_plus(candidate)]
    return list(dict.fromkeys(passwords))


def _passwords_before_hosts(name: str, value: str) -> list[str]:
    patterns = [*_URL_PASSWORDS, *_WITHOUT_SCHEME]
    if _NAMES_A_DATABASE.search(name):
        patterns.append(_ORACLE_ALIAS)
    return [password for pattern in patterns for password in pattern.findall(value)]


def _is_token(word: str) -> bool:
    return len(word) >= 20 or (len(word) >= _SHORTEST_TOKEN and not _USER_NAME.fullmatch(word))


def _field_values(text: str) -> Iterator[str]:
    """The values of the fields and options whose names speak of a password or a token."""
    for field in _FIELD.finditer(text):
        key = field["key"] or field["flag"]
        start, end = field.span()
        is_in_a_query = key in ("key", "code") and text.endswith(("?", "&"), 0, start)
        if _PASSWORD_KEY.search(key) or _TOKEN_KEY.search(key) or is_in_a_query:
            for value in _readings(text[max(0, start - 20) : start], text[end : end + _LONGEST_PASSWORD]):
                is_path = value.startswith("/") and os.path.exists(value)  # as in `PWD=/home`
                if not is_path and (_PASSWORD_KEY.search(key) or _is_token(value) or len(value) >= 12):
                    yield value


def _readings(before: str, after: str) -> Iterator[str]:
    """The ways to read the value that `after` starts with. What separates its field from the last also ends it."""
    if quoted := _QUOTED.match(after):
        inner, closing = quoted[0][1:-1], quoted[0][-1]
        yield from (inner, inner.replace(closing * 2, closing), re.sub(r"\\(.)", r"\1", inner))
        with suppress(ValueError):
            yield json.loads(f'"{inner}"')
        return
    separator = before.rstrip()[-1:]
    if separator not in _VALUE_AFTER:
        separator = ";" if not before.endswith(" ") and re.search(r";\s*($|[\w ]+=)", after) else ""
    if value := re.match(_VALUE_AFTER.get(separator, r"[^\s\"]*"), after):
        yield value[0].strip()
        yield from re.split(r"[;&,]\s*[\w ]+=", value[0])[:1]  # separators may be mixed, as in `?a=1;password=x;b=2`
