"""PHP: PHPUnit. Stand-ins for `phpunit` and `php` ask it for a JUnit report."""

import shutil
from collections.abc import Mapping

from autocode.runners import shim
from autocode.runners.ecosystem import Files, ReporterPaths

TEST_FILES: tuple[str, ...] = ("*Test.php",)
SUPPORT_FILES: tuple[str, ...] = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
MANIFESTS: tuple[str, ...] = ("composer.json", "composer.lock")
RUNNER_CALL = r"\b(phpunit|composer test)\b"

# The option goes just after PHPUnit's own name, which is among the arguments when `php` is the program.
_ASK_FOR_A_REPORT = """case "${AUTOCODE_NESTED+nested} $* " in
  nested* | *" --log-junit"* | *" --list-"* | *" --version "* | *" --help "*) ;;
  *)
    words=("$real" "$@")
    for at in "${!words[@]}"; do
      case "${words[at]##*/}" in phpunit | phpunit.phar)
        AUTOCODE_NESTED=1 exec "${words[@]:0:at+1}" --log-junit "$AUTOCODE_GATHERED/phpunit-$$.xml" "${words[@]:at+1}"
      esac
    done ;;
esac"""


def suites(files: Files, path: str) -> list[str]:
    if not any(name in files.paths for name in SUPPORT_FILES):
        return []
    if b"phpunit/phpunit" in (files.read("composer.json") or b"") and shutil.which("php", path=path):
        return ["vendor/bin/phpunit"]
    return ["phpunit"] if shutil.which("phpunit", path=path) else []


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    return shim.install("php", paths, env, _ASK_FOR_A_REPORT) | shim.install("phpunit", paths, env, _ASK_FOR_A_REPORT)
