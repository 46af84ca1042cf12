"""Says why a Go test failed, or why its package did not build."""

from __future__ import annotations

import re
from pathlib import Path

from . import channel
from .go_packages import Packages

_CRASH = re.compile(r"^(panic|fatal error): ", re.MULTILINE)
_FRAME = re.compile(r"^\t(.+\.go):(\d+)", re.MULTILINE)
_ERROR = re.compile(r"^(?:vet: )?(.+?\.go):(\d+)(?::\d+)?: (.*)", re.MULTILINE)
_LOGGED = re.compile(r"^ +(\S+\.go):(\d+): ", re.MULTILINE)
_CLOSING = re.compile(r"^(FAIL(\t.*)?|exit status 1|coverage: .*)\n", re.MULTILINE)
_MISSING_NAME = re.compile(
    r"undefined|undeclared name|unknown field|(too many|not enough) arguments|not declared by|assignment mismatch"
)
_MISSING_PACKAGE = re.compile(
    r"(?:no required module provides package|module providing package|cannot find package) \"?([\w./~-]*\w)"
    r"|package (\S+) is not in (?:GOROOT|std)"
    r"|([\w./~-]+)@v\S+: (?:Get |reading |missing go\.sum|module lookup disabled|.*read-only file system)"
)
_TOOLCHAIN = re.compile(
    r"requires go >= |note: module requires Go|toolchain not available|build cache|C compiler .* not"
)


def of_test(output: str, folder: Path | None) -> dict[str, object]:
    if "panic: test timed out" in output:
        return channel.failure("hang", output)
    if _CRASH.search(output):
        return _of_crash(output, "behaviour")
    place = channel.place((folder / file, line) for file, line in _LOGGED.findall(output)[::-1] if folder)
    return channel.failure("behaviour", output, asserted="--- FAIL" in output, **place)


def of_package(output: str) -> dict[str, object]:
    """The test binary failed with no test to blame: in `init` or in TestMain."""
    return _of_crash(output, "load")


def outside_tests(output: str) -> str:
    """What a package's own output tells of a race between tests, or of what TestMain did after them."""
    race = output.find("WARNING: DATA RACE")
    return _CLOSING.sub("", output[race:] if race >= 0 else output.partition("FAIL\n")[2]).strip()


def _of_crash(trace: str, otherwise: str) -> dict[str, object]:
    frames = [(Path(file), line) for file, line in _FRAME.findall(trace)]
    in_product = any(channel.is_product(file) and not file.name.endswith("_test.go") for file, _ in frames)
    fields = {"in_product": in_product, "kind": "panic" if frames else "", **channel.place(frames)}
    return channel.failure("behaviour" if in_product else otherwise, trace, **fields)


def of_build(complaints: str, package: str, packages: Packages, blamed: str = "") -> dict[str, object]:
    """Its place is in the test file `blamed` if the compiler names that, and else in the first file named."""
    own = [part for part in re.split(r"^(?=# )", complaints, flags=re.MULTILINE) if _is_about(part, package)]
    text = "".join(own) or complaints
    if missing := _MISSING_PACKAGE.search(text):
        name = next(filter(None, missing.groups()))
        if packages.folder(name) is None:
            return channel.failure("dependency", text, subject=name)
        return channel.failure("missing-name", text)
    if _TOOLCHAIN.search(text):
        return channel.failure("program", text, subject="go")
    errors = _ERROR.findall(text)
    in_tests = any(file.endswith("_test.go") and _MISSING_NAME.search(message) for file, _, message in errors)
    spots = [(packages.cwd / file, line) for file, line, _ in errors]
    spots.sort(key=lambda spot: channel.relative(spot[0]) != blamed)
    return channel.failure("missing-name" if in_tests else "load", text, **channel.place(spots))


def _is_about(complaint: str, package: str) -> bool:
    return bool(re.match(rf"# \[?{re.escape(package)}(_test)?[\s\]]", complaint))
