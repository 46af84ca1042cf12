"""PHP: PHPUnit. Stand-ins for `phpunit` and `php` run it through reporters/phpunit.sh."""

import shlex
import shutil
from collections.abc import Mapping

from autocode.runners import shim
from autocode.runners.ecosystem import Files, ReporterPaths

TEST_FILES: tuple[str, ...] = ("*Test.php",)
SUPPORT_FILES: tuple[str, ...] = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
MANIFESTS: tuple[str, ...] = ("composer.json", "composer.lock")
PROJECT_FILES: tuple[str, ...] = ("composer.json", "phpunit.xml", "phpunit.xml.dist")
RUNNERS: tuple[str, ...] = ("junit",)
SUFFIXES: tuple[str, ...] = (".php",)


def suites(files: Files, path: str) -> list[str]:
    if not any(name in files.paths for name in SUPPORT_FILES):
        return []
    if b"phpunit/phpunit" in (files.read("composer.json") or b"") and shutil.which("php", path=path):
        return ["vendor/bin/phpunit"]
    return ["phpunit"] if shutil.which("phpunit", path=path) else []


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    lines = f". {shlex.quote(str(paths.reporters / 'phpunit.sh'))}"
    return shim.install("php", paths, env, lines) | shim.install("phpunit", paths, env, lines)
