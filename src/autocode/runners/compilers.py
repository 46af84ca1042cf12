"""Commands that compile what a suite may leave out, and the linters that come with a compiler."""

import posixpath
import re
import shlex
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from autocode.runners.checkers import Checker, Folder
from autocode.runners.projects import is_project_file

_GO_OFFLINE = "GOPROXY=off GOTOOLCHAIN=local"
_GO_INPUTS = r"\.(go|s|c|h)|go\.(mod|sum|work)|\.golangci\.\w+"
_CONSTRAINT = re.compile(r"^// ?(?:go:build|\+build) (.+)", re.MULTILINE)
_SET_BY_GO = re.compile(
    r"aix|android|darwin|dragonfly|\w+bsd|hurd|illumos|ios|js|linux|nacl|plan9|solaris|wasip\d|windows|zos|unix"
    r"|386|(amd64|arm|loong64|mips|ppc|riscv|s390|sparc|wasm).*|cgo|gc|gccgo|tinygo|race|[am]san|go1\..*|goexperiment.*"
)
_NEVER_BUILT = {"ignore", "tools", "never", "none", "exclude"}
_MOST_TAG_SETS = 12
_MOST_FILES_TO_BUILD = 200
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_C_INPUTS = r"\.([ch](c|h|pp|xx)?|cmake)|CMakeLists\.txt"
_NOT_A_BUILD = re.compile(r"(?<!\S)(tests?|check|install|run|help|clean|deploy|release|flash|upload)(?![\w./-])")
_JVM_BUILD = ("pom.xml", ".gradle", ".kts", "build.xml", "BUILD", ".bazel", ".jar", ".kt", ".scala", ".clj", ".groovy")


def compilers(folder: Folder, changed: Collection[str]) -> Iterator[Checker]:
    """Build tags are looked for only if a Go file is among the `changed` paths, since that reads every Go file."""
    if "go.mod" in folder.names:
        yield from _go(folder, [path for path in changed if path.endswith(".go")])
    if "Cargo.toml" in folder.names:
        yield from _cargo(folder)
    paths = folder.repository.files.paths
    if "pom.xml" in folder.names and not ("pom.xml" in paths and any("src/test/" in path for path in paths)):
        inputs = r"\.(java|kt|scala|groovy)|pom\.xml"
        yield Checker("mvn", "mvn -B -o -q test-compile", inputs, covers_subfolders=True, serves="comparison")
    if not folder.path and 0 < len(folder.files(*_C_SUFFIXES)) <= _MOST_FILES_TO_BUILD:
        yield from _cmake(folder) if "CMakeLists.txt" in folder.names else _make(folder.text("Makefile"))
    if not folder.path and any(path.endswith(".java") for path in changed) and _is_plain_java(folder):
        call = """find . -name '*.java' -exec javac -encoding UTF-8 -proc:none -d "$(mktemp -d)" {} +"""
        yield Checker("javac", call, r"\.java", is_guess=True, serves="comparison")


def _go(folder: Folder, changed: Collection[str]) -> Iterator[Checker]:
    uses_vet = folder.repository.runs(r"(?i)\bgo\W{1,3}vet\b")
    yield Checker("go", f"{_GO_OFFLINE} go vet ./...", _GO_INPUTS, serves="both" if uses_vet else "prc")
    if folder.has(r"\.golangci\.\w+"):
        flags = "--fix=false --allow-parallel-runners --max-issues-per-linter=0 --max-same-issues=0"
        yield Checker("golangci-lint", f"{_GO_OFFLINE} golangci-lint run {flags}", _GO_INPUTS)
    # This compiles each package and its tests, links nothing, and shares the build cache with the suite.
    calls = [f"go list -export -test {tags}./..." for tags in ("", *(_tag_flags(folder) if changed else ()))]
    for call in (*calls, *_other_systems(folder, changed)):
        yield Checker("go", f"{_GO_OFFLINE} {call} >/dev/null", _GO_INPUTS, serves="comparison")


def _tag_flags(folder: Folder) -> list[str]:
    """One for each set of tags that a file asks for, the most used first."""
    used: Counter[str] = Counter()
    for path in folder.files(".go"):
        if not re.search(r"(^|/)(vendor|testdata)/", path):
            header, _, rest = folder.text(path).partition("\npackage ")
            words = set(re.findall(r"(?<![!\w.])[\w.]+", " ".join(_CONSTRAINT.findall(header))))
            tags = sorted(word for word in words if not _SET_BY_GO.fullmatch(word))
            is_script = rest.startswith("main") and "\nfunc main()" in rest and not _is_command(folder, path)
            if tags and not is_script and words.isdisjoint(_NEVER_BUILT):
                used[",".join(tags)] += 1
    return [f"-tags {tags} " for tags, _ in used.most_common(_MOST_TAG_SETS)]


def _is_command(folder: Folder, path: str) -> bool:
    """A tagged `main` among other files is a script for `go run`, and was never meant to be built with them."""
    parent = replace(folder, path=posixpath.dirname(posixpath.join(folder.path, path)))
    return sum("/" not in name for name in parent.files(".go")) == 1


def _other_systems(folder: Folder, changed: Collection[str]) -> Iterator[str]:
    """Only for the changed packages that have a file for that system, since no other promises to build there."""
    touched = {posixpath.relpath(posixpath.dirname(path) or ".", folder.path or ".") for path in changed}
    for system in sorted({"darwin", "linux", "windows"} - {sys.platform}) if touched else ():
        having = {posixpath.dirname(path) or "." for path in folder.files(f"_{system}.go")}
        if packages := sorted(touched & having):
            yield f"GOOS={system} go list -export {shlex.join(f'./{package}' for package in packages)}"


def _cargo(folder: Folder) -> Iterator[Checker]:
    manifest, inputs = folder.text("Cargo.toml"), r"\.rs|Cargo\.(toml|lock)|clippy\.toml"
    call = "RUSTUP_AUTO_INSTALL=0 cargo {} --offline --workspace --all-targets"
    uses_clippy = "lints.clippy" in manifest or folder.has(r"\.?clippy\.toml") or folder.repository.runs("clippy")
    is_workspace = "[workspace" in manifest
    yield Checker(
        "cargo-clippy", call.format("clippy"), inputs, "", is_workspace, serves="both" if uses_clippy else "prc"
    )
    # Rustup puts `cargo-clippy` on PATH whether or not clippy is installed, so this is run in any case.
    check = call.format("check --keep-going")
    required = re.findall(r"(?m)^required-features *= *\[([^]]*)", manifest)
    features = sorted({",".join(re.findall(r'"([\w/+-]+)"', names)) for names in required} - {""})
    for flags in ("", *(f" --features {names}" for names in features[:_MOST_TAG_SETS])):
        yield Checker("cargo", check + flags, inputs, "", is_workspace, serves="comparison")


def _cmake(folder: Folder) -> Iterator[Checker]:
    """A project with tests is built by its suite. One that fetches its dependencies is left alone."""
    lists = "\n".join(map(folder.text, folder.files("CMakeLists.txt", ".cmake")))
    if not re.search(r"(?i)enable_testing|include\s*\(\s*CTest|FetchContent|ExternalProject|DOWNLOAD|CPM", lists):
        yield Checker("cmake", "cmake -S . -B build && cmake --build build", _C_INPUTS, serves="comparison")


def _make(makefile: str) -> Iterator[Checker]:
    """Only where the first rule is a build, and no rule reaches out of the project."""
    first_rule = re.search(r"(?m)^[^\s.#:=][^:=\n]*:(?!:?=).*", makefile)
    compiles = re.search(r"\b(CC|CXX|C(XX)?FLAGS|g?cc|clang)\b|[cg]\+\+", makefile)
    reaches_out = re.search(r"\b(curl|wget|git (clone|submodule)|pip3?|npm|docker|sudo|ssh|scp)\b", makefile)
    if first_rule and compiles and not (reaches_out or _NOT_A_BUILD.search(first_rule[0])):
        yield Checker("make", "make -B -k", _C_INPUTS, serves="comparison")


def _is_plain_java(folder: Folder) -> bool:
    """It has no build tool and needs only the JDK, and its files can be compiled together."""
    paths = folder.files(".java")
    if folder.files(*_JVM_BUILD) or len(paths) > _MOST_FILES_TO_BUILD or not any(map(is_project_file, paths)):
        return False
    code = "\n".join(map(folder.text, paths))
    own = ("java.", *(f"{name}." for name in re.findall(r"(?m)^package ([\w.]+)", code)))
    is_self_contained = all(name.startswith(own) for name in re.findall(r"(?m)^import (?:static )?([\w.]+)", code))
    return is_self_contained and len(set(map(posixpath.basename, paths))) == len(paths)
