"""JavaScript and TypeScript: node:test, Jest, Vitest and Mocha. Their reporters are in reporters/node/."""

import posixpath
import re
import shlex
import shutil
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
MANIFESTS: tuple[str, ...] = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml"),
    *("bun.lock", "bun.lockb"),
)
TWO_SIDED: tuple[str, ...] = ("package.json", "vite.config.[jt]s", "vite.config.[cm][jt]s")
RUNNER_CALL = r"\b(jest|vitest|mocha|node .*--test|(p?npm|yarn|turbo) (.* )?test)\b"

_LOCKS = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_EVERY_WORKSPACE = {
    "npm": "npm {} --workspaces --if-present",
    "yarn": "npm {} --workspaces --if-present",  # the versions of Yarn share no such command
    "pnpm": "pnpm --recursive --no-bail --if-present {}",
}
_MOST_FILES_READ = 20
_NO_TASK_CACHE = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}  # a replayed log runs no test
# Scripts often replace the variable, as in `NODE_OPTIONS=--experimental-vm-modules jest`.
# Turborepo drops the variables that a task does not declare.
_KEEP_PRELOAD = """[ -z "${{TURBO_HASH-}}" ] || [ -n "${{AUTOCODE_EVENTS-}}" ] || export {variables}
case "${{AUTOCODE_NESTED+nested}} ${{NODE_OPTIONS-}}" in
  nested* | *{option}*) ;;
  *) export NODE_OPTIONS={option}" ${{NODE_OPTIONS-}}" ;;
esac"""


def suites(files: Files, path: str) -> list[str]:
    return _script_commands(files, "test", path) or _bare_node_tests(files)


def build_commands(files: Files) -> list[str]:
    return _script_commands(files, "run build")


def install_commands(files: Files) -> list[str]:
    commands = []
    for folder in _projects(files):
        manager = _manager(files, folder)
        if any(posixpath.join(folder, lock) in files.paths for lock in _LOCKS if "lock" in lock):
            commands.append(in_folder(folder, "npm ci" if manager == "npm" else f"{manager} install --frozen-lockfile"))
        elif _manifest(files, folder).keys() & {"dependencies", "devDependencies", "workspaces"}:
            commands.append(in_folder(folder, f"{manager} install"))
    return commands


def _projects(files: Files) -> dict[str, list[str]]:
    """The folders with a package.json that no workspace covers, each with the members of its own workspace."""
    projects: dict[str, list[str]] = {}
    workspaces: list[str] = []
    for folder in project_folders(files, "package.json"):
        parent = next((each for each in workspaces if folder.startswith(posixpath.join(each, ""))), None)
        if parent is not None:
            projects[parent].append(folder)
            continue
        projects[folder] = []
        workspaces += [folder] if _is_workspace(files, folder) else []
    return projects


def _script_commands(files: Files, call: str, path: str | None = None) -> list[str]:
    """npm can run any package's script, so it stands in for a manager that is not on `path`."""
    commands, script = [], call.removeprefix("run ")
    for folder, members in _projects(files).items():
        manager = _manager(files, folder)
        if _has_script(files, folder, script):
            is_missing = path is not None and not shutil.which(manager, path=path)
            commands.append(in_folder(folder, f"{'npm' if is_missing else manager} {call}"))
        elif any(_has_script(files, member, script) for member in members):
            commands.append(
                in_folder(folder, _EVERY_WORKSPACE[manager].format(f"run {script}" if manager == "pnpm" else call))
            )
    return commands


def _manifest(files: Files, folder: str) -> settings.Manifest:
    return settings.parse(files.read(posixpath.join(folder, "package.json")) or b"") or {}


def _has_script(files: Files, folder: str, name: str) -> bool:
    script = settings.scripts(_manifest(files, folder)).get(name, "")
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
    ours = shlex.join(f"{name}={value}" for name, value in env.items() if name.startswith("AUTOCODE_"))
    stand_in = shim.install("node", paths, env, _KEEP_PRELOAD.format(option=shlex.quote(option), variables=ours))
    return stand_in | _NO_TASK_CACHE | {"NODE_OPTIONS": f"{option} {env.get('NODE_OPTIONS', '')}".strip()}
