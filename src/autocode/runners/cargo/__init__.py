"""Rust: `cargo test`. Its stand-in is reporters/shims/cargo.py."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from autocode.runners import shim
from autocode.runners.cargo.sources import splice_source
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.manifests import in_folder, project_folders

TEST_FILES: tuple[str, ...] = ("tests.rs", "*_tests.rs", "*_test.rs")
SUPPORT_FILES: tuple[str, ...] = ("test_util*.rs", "testutil*.rs", "test_helper*.rs", "test_support.rs", "nextest.toml")
MANIFESTS: tuple[str, ...] = ("Cargo.toml", "Cargo.lock")
TWO_SIDED: tuple[str, ...] = ("*.rs", "Cargo.toml")
RUNNER_CALL = r"\bcargo (\+\S+ )?(test|nextest)\b"

# Each setting that moves build output, with the variables that also do. The first of those overrides them all.
_OUTPUT = {"target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"), "build-dir": ("CARGO_BUILD_BUILD_DIR",)}


def suites(files: Files, path: str) -> list[str]:
    commands: list[str] = []
    workspaces: list[str] = []
    for folder in project_folders(files, "Cargo.toml"):
        manifest = files.read(posixpath.join(folder, "Cargo.toml")) or b""
        if re.search(rb"^\s*\[workspace[.\]]", manifest, re.MULTILINE):
            workspaces.append(posixpath.join(folder, ""))
            commands.append(in_folder(folder, "cargo test --workspace"))
        elif not folder.startswith(tuple(workspaces)):
            commands.append(in_folder(folder, "cargo test"))
    return commands


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    if path.endswith(".rs"):
        return splice_source(product, tests)
    from autocode.runners.cargo.manifest import splice_manifest  # tomlkit is slow to load, and seldom needed

    return splice_manifest(product, tests)


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    """Cargo judges freshness by time, so a target directory that trees share serves one tree's binary to another."""
    added = shim.install("cargo", paths, env, shim.relay_tests("cargo", paths))
    settings = _settings(paths, env) if added else b""
    for key, variables in _OUTPUT.items():
        outside = re.search(key.encode() + rb"""\s*=\s*["'](/|\.\.|\{)""", settings)
        if outside or any(name in env for name in variables):
            added[variables[0]] = str(paths.root / "target")
    return added


def _settings(paths: ReporterPaths, env: Mapping[str, str]) -> bytes:
    """The text of cargo's configuration. A relative folder in the user's own file leads outside any checkout."""
    home = Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo"))
    return _read(paths.root / ".cargo") + re.sub(rb"""(-dir\s*=\s*["'])""", rb"\1/", _read(home))


def _read(folder: Path) -> bytes:
    for name in ("config", "config.toml"):
        try:
            return (folder / name).read_bytes()
        except OSError:
            continue
    return b""
