"""Maven and Gradle. reporters/gather-reports.sh collects the JUnit reports that they leave in the checkout."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from autocode.runners.ecosystem import Files

_TEST_STEMS = ("*Test", "*Tests", "*TestCase", "*[a-z]IT")

TEST_FILES: tuple[str, ...] = (
    *(f"{stem}.{ending}" for stem in _TEST_STEMS for ending in ("java", "kt", "scala", "groovy")),
    *("Test[A-Z]*.java", "*Spec.scala", "*Spec.groovy", "*Spec.kt"),
)
SUPPORT_FILES: tuple[str, ...] = ("testng.xml", "junit-platform.properties")
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts")
MANIFESTS: tuple[str, ...] = (*_BUILD_FILES, "gradle.lockfile", "libs.versions.toml")
PROJECT_FILES: tuple[str, ...] = _BUILD_FILES
RUNNERS: tuple[str, ...] = ("junit",)
SUFFIXES: tuple[str, ...] = (".java", ".kt", ".scala", ".groovy")
WRAPPER = "gather-reports.sh"


def suites(files: Files, path: str) -> list[str]:
    """Without a daemon, which would outlive the command and serve another tree."""
    tool, rest = ("mvn", "-B test") if "pom.xml" in files.paths else ("gradle", "--no-daemon test")
    if not any(name in files.paths for name in _BUILD_FILES) or not any("src/test/" in name for name in files.paths):
        return []
    if f"{tool}w" in files.paths and shutil.which("java", path=path):
        return [f"./{tool}w {rest}"]
    return [f"{tool} {rest}"] if shutil.which(tool, path=path) else []


def has_sources(files: Files) -> bool:
    endings = (".java", ".kt", ".scala", ".groovy", ".clj", *_BUILD_FILES)
    return any(path.endswith(endings) for path in files.paths)


def prepare(reporters: Path, candidate: Files, changed: Collection[str], env: Mapping[str, str]) -> None:
    """Commands go through the wrapper only where it is left in place."""
    if not any(path.endswith(_BUILD_FILES) for path in candidate.paths):
        (reporters / WRAPPER).unlink()
