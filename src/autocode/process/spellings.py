"""The ways in which programs spell a secret when they print it."""

import binascii
import json
import os
from collections.abc import Callable
from urllib.parse import quote, quote_plus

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
