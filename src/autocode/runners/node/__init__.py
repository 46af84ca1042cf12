"""JavaScript and TypeScript: node:test, Jest, Vitest and Mocha. Their reporters are in reporters/node/."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase

from autocode.runners import shim
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.manifests import in_folder, is_sample, project_folders
from autocode.runners.node import settings

_ENDINGS = ("[jt]s", "[cm][jt]s", "[jt]sx")
TEST_FILES: tuple[str, ...] = tuple(
    f"{stem}.{ending}" for stem in ("*[._-]test", "*[._-]spec", "*.test-d", "test", "test-*") for ending in _ENDINGS
)
SUPPORT_FILES: tuple[str, ...] = (
    *("jest.config.*", "jest.*.config.*", "jest[.-]setup.*", "setupTests.*", "setup-tests.*", "*.snapshot"),
    *("vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest[.-]setup.*", "vitest.shared.*"),
    *(".mocharc*", "mocha.opts", ".nycrc*", ".c8rc*", "tsconfig.test.json", "tsconfig.spec.json"),
)
TWO_SIDED: tuple[str, ...] = ("package.json", "vite.config.[jt]s", "vite.config.[cm][jt]s")
RUNNER_CALL = r"\b(jest|vitest|mocha|node .*--test|(p?npm|yarn) (.* )?test)\b"

_LOCKS = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_EVERY_WORKSPACE = {
    "npm": "npm test --workspaces --if-present",
    "yarn": "npm test --workspaces --if-present",  # the versions of Yarn share no such command
    "pnpm": "pnpm --recursive --no-bail --if-present run test",
}
_MOST_FILES_READ = 20
# Scripts often replace the variable, as in `NODE_OPTIONS=--experimental-vm-modules jest`.
_KEEP_PRELOAD = """case "${{AUTOCODE_NESTED+nested}} ${{NODE_OPTIONS-}}" in
  nested* | *{option}*) ;;
  *) export NODE_OPTIONS={option}" ${{NODE_OPTIONS-}}" ;;
esac"""


def suites(files: Files, path: str) -> list[str]:
    folders = project_folders(files, "package.json")
    commands: list[str] = []
    covered: list[str] = []
    for folder in folders:
        if any(folder.startswith(posixpath.join(parent, "")) for parent in covered):
            continue
        members = [other for other in folders if other != folder and other.startswith(posixpath.join(folder, ""))]
        is_workspace = _is_workspace(files, folder)
        manager = _manager(files, folder)
        if _has_tests(files, folder):
            commands.append(in_folder(folder, f"{manager} test"))
        elif is_workspace and any(_has_tests(files, member) for member in members):
            commands.append(in_folder(folder, _EVERY_WORKSPACE[manager]))
        if is_workspace:
            covered.append(folder)
    return commands or _bare_node_tests(files)


def _manifest(files: Files, folder: str) -> settings.Manifest:
    return settings.parse(files.read(posixpath.join(folder, "package.json")) or b"") or {}


def _has_tests(files: Files, folder: str) -> bool:
    script = settings.scripts(_manifest(files, folder)).get("test", "")
    return bool(script.strip()) and not re.fullmatch(r"(echo\b[^&;|]*|true|exit \d)((&&|;)\s*exit \d)?\s*", script)


def _is_workspace(files: Files, folder: str) -> bool:
    listed = files.read(posixpath.join(folder, "pnpm-workspace.yaml")) or b""
    return "workspaces" in _manifest(files, folder) or bool(re.search(rb"^packages:", listed, re.MULTILINE))


def _manager(files: Files, folder: str) -> str:
    named = str(_manifest(files, folder).get("packageManager", "")).partition("@")[0]
    locked = (manager for lock, manager in _LOCKS.items() if posixpath.join(folder, lock) in files.paths)
    return named if named in _EVERY_WORKSPACE else next(locked, "npm")


def _bare_node_tests(files: Files) -> list[str]:
    """node:test needs no package.json and no script."""
    scripts = (name for name in sorted(files.paths) if name.endswith("js") and _found_by_node(name))
    for _, name in zip(range(_MOST_FILES_READ), scripts, strict=False):
        if re.search(rb"""['"]node:test['"]""", files.read(name) or b""):
            return ["node --test"]
    return []


def _found_by_node(path: str) -> bool:
    *folders, name = path.split("/")
    named = "spec." not in name and any(fnmatchcase(name, pattern) for pattern in TEST_FILES)
    return not is_sample(path) and (named or "test" in folders)


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    return (settings.splice_manifest if path.endswith(".json") else settings.splice_vite)(product, tests)


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    preload = re.sub(r'["\\]', r"\\\g<0>", str(paths.reporters / "node" / "preload.cjs"))
    option = f'--require "{preload}"'
    stand_in = shim.install("node", paths, env, _KEEP_PRELOAD.format(option=shlex.quote(option)))
    return stand_in | {"NODE_OPTIONS": f"{option} {env.get('NODE_OPTIONS', '')}".strip()}
