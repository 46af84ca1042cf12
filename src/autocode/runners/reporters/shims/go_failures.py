"""Says why a Go test failed, or why its package did not build."""

from __future__ import annotations

import re
from pathlib import Path

from . import channel, vacuity
from .go_packages import Packages

_CRASH = re.compile(r"^(panic|fatal error): ", re.MULTILINE)
_FRAME = re.compile(r"^\t(.+\.go):\d+", re.MULTILINE)
_ERROR = re.compile(r"^(?:vet: )?(.+?\.go):\d+(?::\d+)?: (.*)", re.MULTILINE)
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


def of_test(output: str, packages: Packages, package: str, test: str) -> dict[str, object]:
    if "panic: test timed out" in output:
        return channel.failure("hang", output)
    if _CRASH.search(output):
        return channel.failure("behaviour", output, in_product=_passes_through_product(output))
    folder = packages.folder(package)
    looked = folder and vacuity.reads_source_only(packages.body(package, test), [folder])
    return channel.failure("source-text" if looked else "behaviour", output, asserted="--- FAIL" in output)


def of_package(output: str) -> dict[str, object]:
    """The test binary failed with no test to blame: in `init` or in TestMain."""
    if _passes_through_product(output):
        return channel.failure("behaviour", output, in_product=True)
    return channel.failure("load", output)


def _passes_through_product(trace: str) -> bool:
    return any(channel.is_product(Path(file)) and not file.endswith("_test.go") for file in _FRAME.findall(trace))


def of_build(complaints: str, package: str, packages: Packages) -> dict[str, object]:
    own = [part for part in re.split(r"^(?=# )", complaints, flags=re.MULTILINE) if _is_about(part, package)]
    text = "".join(own) or complaints
    if missing := _MISSING_PACKAGE.search(text):
        name = next(filter(None, missing.groups()))
        if packages.folder(name) is None:
            return channel.failure("dependency", text, subject=name)
        return channel.failure("missing-name", text)
    if _TOOLCHAIN.search(text):
        return channel.failure("program", text, subject="go")
    in_tests = any(file.endswith("_test.go") and _MISSING_NAME.search(said) for file, said in _ERROR.findall(text))
    return channel.failure("missing-name" if in_tests else "load", text)


def _is_about(complaint: str, package: str) -> bool:
    return bool(re.match(rf"# \[?{re.escape(package)}(_test)?[\s\]]", complaint))
