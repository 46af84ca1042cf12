"""The test parts of Cargo.toml."""

from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

Table = dict[str, Any]

_SWITCHES = ("test", "doctest", "harness")
_KEYS = (
    *(("dev-dependencies",), ("test",), ("package", "autotests"), ("profile", "test")),
    *(("lib", switch) for switch in _SWITCHES),
)


def splice_manifest(product: bytes, tests: bytes) -> bytes | None:
    if not product or not tests:
        return product
    try:
        before, ours, theirs = (tomlkit.parse(text).unwrap() for text in (product, product, tests))
        _take_test_parts(ours, theirs)
    except (TOMLKitError, ValueError, AttributeError, TypeError):  # not TOML, or not in the shape that cargo reads
        return None
    return product if ours == before else tomlkit.dumps(ours).encode()


def _take_test_parts(ours: Table, theirs: Table) -> None:
    platforms = {**ours.get("target", {}), **theirs.get("target", {})}
    for keys in (*_KEYS, *(("target", platform, "dev-dependencies") for platform in platforms)):
        _take(keys, ours, theirs)
    for binary in ours.get("bin", []):
        for namesake in (other for other in theirs.get("bin", []) if other.get("name") == binary.get("name")):
            for switch in _SWITCHES:
                _take((switch,), binary, namesake)
    if "workspace" in ours:
        # A member's new dev-dependency may be declared here. One that nothing uses is ignored.
        for name, wanted in theirs.get("workspace", {}).get("dependencies", {}).items():
            ours["workspace"].setdefault("dependencies", {}).setdefault(name, wanted)


def _take(keys: tuple[str, ...], ours: Table, theirs: Table) -> None:
    key, *rest = keys
    if not rest and key in theirs:
        ours[key] = theirs[key]
    elif not rest:
        ours.pop(key, None)
    else:
        table = ours.get(key, {})
        _take(tuple(rest), table, theirs.get(key, {}))
        if table:
            ours[key] = table
