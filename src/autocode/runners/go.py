"""Go: `go test`. Its stand-in is reporters/shims/go.py."""

from collections.abc import Mapping

from autocode.runners import shim
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.projects import in_folder, project_folders

TEST_FILES: tuple[str, ...] = ("*_test.go",)
SUPPORT_FILES: tuple[str, ...] = ()
MANIFESTS: tuple[str, ...] = ("go.mod", "go.sum", "go.work", "go.work.sum")
PROJECT_FILES: tuple[str, ...] = ("go.mod",)
RUNNERS: tuple[str, ...] = ("go test",)
SUFFIXES: tuple[str, ...] = (".go",)


def suites(files: Files, path: str) -> list[str]:
    """One for each module: `./...` stops at the edge of a module, in a workspace too."""
    modules = project_folders(files, "go.mod")
    tested = {_module_of(file, modules) for file in files.paths if file.endswith("_test.go")}
    return [in_folder(module, "go test ./...") for module in modules if module in tested]


def _module_of(file: str, modules: list[str]) -> str | None:
    around = [module for module in modules if not module or file.startswith(f"{module}/")]
    return max(around, key=len, default=None)


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    return shim.install("go", paths, env, shim.relay_tests("go", paths))
