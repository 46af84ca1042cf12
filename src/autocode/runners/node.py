"""JavaScript and TypeScript: node:test, Jest, Vitest and Mocha. Their reporters are in reporters/node/."""

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, NamedTuple

from tree_sitter import Node

from autocode.runners import shim
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.projects import folder_of, in_folder, is_sample, outwards, project_folders
from autocode.source import LANGUAGES, Syntax
from autocode.source.nodes import text, walk
from autocode.source.tests import TestFile, names

Manifest = dict[str, Any]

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
PROJECT_FILES: tuple[str, ...] = ("package.json",)
RUNNERS: tuple[str, ...] = ("node:test", "jest", "vitest", "mocha")
SUFFIXES: tuple[str, ...] = ("js", "ts", ".jsx", ".tsx")

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
}
_EVERY_WORKSPACE = {
    "npm": "npm {} --workspaces --if-present",
    "yarn": "npm {} --workspaces --if-present",  # the versions of Yarn share no such command
    "pnpm": "pnpm --recursive --no-bail --if-present {}",
    "bun": "bun run --filter '*' {}",
}
_DRIVES_A_BROWSER = r"((npx|bunx|pnpm exec|pnpm|yarn) )?(playwright test|cypress run)\b[^&|;]*"
_HANDS_OVER = r"(p?npm|yarn|bun)\b[^&|;]* (--filter|-F|--recursive|-r|--workspaces?|-w|workspace)\b[^&|;]*"
_MOST_FILES_READ = 20
_NO_TASK_CACHE = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}  # a replayed log runs no test
# Scripts often replace the variable, as in `NODE_OPTIONS=--experimental-vm-modules jest`.
# Turborepo drops the variables that a task does not declare.
_KEEP_PRELOAD = """[ -z "${{TURBO_HASH-}}" ] || [ -n "${{AUTOCODE_EVENTS-}}" ] || export {variables}
case "${{AUTOCODE_NESTED+nested}} ${{NODE_OPTIONS-}}" in
  nested* | *{option}*) ;;
  *) export NODE_OPTIONS={option}" ${{NODE_OPTIONS-}}" ;;
esac"""
# A command that chooses its own reporter keeps it.
_BUN_REPORT = """case "${AUTOCODE_NESTED+nested}${AUTOCODE_GATHERED:+ours} $* " in
  *" --reporter"*) ;;
  "ours test "*) shift; set -- test --reporter=junit --reporter-outfile="$AUTOCODE_GATHERED/bun-$$.xml" "$@" ;;
esac"""

_RUNNER_KEYS = ("jest", "mocha", "vitest", "ava", "tap", "c8", "nyc")
_TEST_SCRIPT = re.compile(r"(pre|post)?(tests?|unit|e2e|spec)($|[:_-])|.*[:_-]tests?$")
_CALLS_SCRIPTS = re.compile(r"(?:\b(?:p?npm|yarn|bun|run-[sp]|npm-run-all2?|concurrently)|node --run)\b([^&|;]*)")


class Member(NamedTuple):
    """A package in a workspace."""

    folder: str
    dependencies: list[str]  # by name
    untracked_entries: list[str]  # the folders that importers are led to, where the tree has no file
    prepare: str  # the command by which an install builds it, or ""
    build: str  # the command by which a person does, or ""


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    preload = re.sub(r'["\\]', r"\\\g<0>", str(paths.reporters / "node" / "preload.cjs"))
    option = f'--require "{preload}"'
    ours = shlex.join(f"{name}={value}" for name, value in env.items() if name.startswith("AUTOCODE_"))
    stand_in = shim.install("node", paths, env, _KEEP_PRELOAD.format(option=shlex.quote(option), variables=ours))
    stand_in |= shim.install("bun", paths, env, _BUN_REPORT)
    return stand_in | _NO_TASK_CACHE | {"NODE_OPTIONS": f"{option} {env.get('NODE_OPTIONS', '')}".strip()}


def suites(files: Files, path: str) -> list[str]:
    return _script_commands(files, "test", path) or _bare_tests(files)


def browser_suites(files: Files, path: str) -> list[str]:
    """The suites that only drive a browser, from packages below the root."""

    def only_runs(folder: str, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, _scripts(_manifest(files, folder)).get("test", "").strip()))

    folders = []
    for folder, members in _projects(files).items():
        tested = [member for member in members if _has_script(files, member, "test")]
        hands_over = not _has_script(files, folder, "test") or only_runs(folder, _HANDS_OVER)
        packages = tested if tested and hands_over else [folder]
        if all(package and only_runs(package, _DRIVES_A_BROWSER) for package in packages):
            folders.append(folder)
    return [command for command in _script_commands(files, "test", path) if folder_of(command) in folders]


def workspace_members(files: Files) -> dict[str, Member]:
    """By their names."""
    members = {}
    for folder in (member for listed in _projects(files).values() for member in listed):
        manifest = _manifest(files, folder)
        lists = (manifest.get(key) for key in ("dependencies", "devDependencies", "peerDependencies"))
        dependencies = [name for listed in lists if isinstance(listed, dict) for name in listed]
        entries = json.dumps([manifest.get(key) for key in ("main", "module", "types", "exports")])
        tops = sorted({f"{folder}/{top}" for top in re.findall(r'"(?:\./)?(\w[\w.-]*)/[^"]*"(?!:)', entries)})
        untracked = [top for top in tops if not any(path.startswith(f"{top}/") for path in files.paths)]
        prepare, build = (
            in_folder(folder, f"{_manager(files, folder)} run {script}") if _has_script(files, folder, script) else ""
            for script in ("prepare", "build")
        )
        members[str(manifest.get("name", folder))] = Member(folder, dependencies, untracked, prepare, build)
    return members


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
        parent = next((root for root in workspaces if folder.startswith(posixpath.join(root, ""))), None)
        if parent is not None:
            projects[parent].append(folder)
            continue
        projects[folder] = []
        if _is_workspace(files, folder):
            workspaces.append(folder)
    return projects


def _script_commands(files: Files, call: str, path: str | None = None) -> list[str]:
    """npm can run any package's script, so it stands in for a manager that is not on `path`."""
    commands, script = [], call.removeprefix("run ")
    for folder, members in _projects(files).items():
        manager = _manager(files, folder)
        if _has_script(files, folder, script):
            is_missing = path is not None and not shutil.which(manager, path=path)
            command = f"bun run {script}" if manager == "bun" else f"{manager} {call}"  # `bun test` is Bun's own runner
            commands.append(in_folder(folder, f"npm {call}" if is_missing else command))
        elif manager == "yarn" and path is not None and shutil.which(manager, path=path):
            commands += [in_folder(member, f"yarn {call}") for member in members if _has_script(files, member, script)]
        elif any(_has_script(files, member, script) for member in members):
            argument = {"pnpm": f"run {script}", "bun": script}.get(manager, call)
            commands.append(in_folder(folder, _EVERY_WORKSPACE[manager].format(argument)))
    return commands


def _manifest(files: Files, folder: str) -> Manifest:
    return parse_manifest(files.read(posixpath.join(folder, "package.json")) or b"") or {}


def _has_script(files: Files, folder: str, name: str) -> bool:
    """A placeholder, such as the one that `npm init` writes, does not count."""
    script = _scripts(_manifest(files, folder)).get(name, "")
    return bool(script.strip()) and not re.fullmatch(r"(echo\b[^&;|]*|true|exit \d)((&&|;)\s*exit \d)?\s*", script)


def _is_workspace(files: Files, folder: str) -> bool:
    listed = files.read(posixpath.join(folder, "pnpm-workspace.yaml")) or b""
    return "workspaces" in _manifest(files, folder) or bool(re.search(rb"^packages:", listed, re.MULTILINE))


def _manager(files: Files, folder: str) -> str:
    """The member of a workspace has its root's."""
    for place in outwards(files, folder):
        named = str(_manifest(place, "").get("packageManager", "")).partition("@")[0]
        if named in _EVERY_WORKSPACE:
            return named
        if locked := [manager for lock, manager in _LOCKS.items() if place.read(lock) is not None]:
            return locked[0]
    return "npm"


def uses_pnpm(files: Files) -> bool:
    return any(path.endswith("pnpm-lock.yaml") for path in files.paths) or _manager(files, "") == "pnpm"


def _bare_tests(files: Files) -> list[str]:
    """The runners of Node and Bun need no package.json and no script."""
    scripts = (name for name in sorted(files.paths) if name.endswith(SUFFIXES) and _found_by_node(name))
    for name in islice(scripts, _MOST_FILES_READ):
        content = files.read(name) or b""
        if name.endswith("js") and re.search(rb"""['"]node:test['"]""", content):
            return ["node --test"]
        if re.search(rb"""['"]bun:test['"]""", content):
            return ["bun test"]
    return []


def _found_by_node(path: str) -> bool:
    *folders, name = path.split("/")
    named = "spec." not in name and any(fnmatchcase(name, pattern) for pattern in TEST_FILES)
    return not is_sample(path) and (named or "test" in folders)


def parse_manifest(content: bytes) -> Manifest | None:
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


def _scripts(manifest: Manifest) -> dict[str, str]:
    listed = manifest.get("scripts")
    return {name: body for name, body in listed.items() if isinstance(body, str)} if isinstance(listed, dict) else {}


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    return _splice_manifest(product, tests) if path.endswith(".json") else _splice_vite(product, tests)


def _splice_manifest(product: bytes, tests: bytes) -> bytes | None:
    """The test parts of package.json are its test scripts and the runners' own keys."""
    if not tests:
        return product  # a package that the other tree lacks keeps its script, or a workspace's run would stop at it
    ours, theirs = parse_manifest(product or b"{}"), parse_manifest(tests)
    if ours is None or theirs is None:
        return None
    scripts = _spliced_scripts(_scripts(ours), _scripts(theirs))
    if scripts == _scripts(ours) and _runner_settings(theirs) == _runner_settings(ours):
        return product
    rest = {key: value for key, value in ours.items() if key not in _RUNNER_KEYS}
    return json.dumps(rest | _runner_settings(theirs) | {"scripts": scripts}, indent=2).encode() + b"\n"


def _runner_settings(manifest: Manifest) -> Manifest:
    return {key: manifest[key] for key in _RUNNER_KEYS if key in manifest}


def _spliced_scripts(ours: dict[str, str], theirs: dict[str, str]) -> dict[str, str]:
    crossing = _test_scripts(theirs)
    removed_hooks = {hook for script in crossing for hook in _hooks(script) if hook not in theirs}
    kept = {name: body for name, body in ours.items() if not _TEST_SCRIPT.match(name) and name not in removed_hooks}
    return kept | crossing


def _test_scripts(scripts: dict[str, str]) -> dict[str, str]:
    """The test scripts, with those that they call and those that npm runs around them."""
    reached = [name for name in scripts if _TEST_SCRIPT.match(name)]
    for caller in reached:  # the list grows as it is read
        calls = " ".join(_CALLS_SCRIPTS.findall(scripts[caller]))
        patterns = [word.removeprefix("npm:") for word in re.findall(r"[\w:.*/@-]+", calls)] + _hooks(caller)
        called = [name for name in scripts if any(fnmatchcase(name, pattern) for pattern in patterns)]
        reached += [name for name in called if name not in reached]
    return {name: scripts[name] for name in reached}


def _hooks(script: str) -> list[str]:
    return [f"pre{script}", f"post{script}"]


def _splice_vite(product: bytes, tests: bytes) -> bytes | None:
    """Moves the `test` block. A file with nothing to build from, or in a shape that we cannot read, stays whole."""
    our_file, their_file = (TestFile(Syntax(LANGUAGES[".ts"], source)) for source in (product, tests))
    ours, theirs = _test_block(our_file), _test_block(their_file)
    if text(theirs) == text(ours):
        return product
    if not product:
        return tests
    block = text(theirs) or "test: {}"
    if ours:
        start, end = ours.start_byte, ours.end_byte
    elif settings := _exported_object(our_file):
        start = end = settings.start_byte + 1
        block += ","
    else:
        return None
    needed = names(theirs) - names(our_file.syntax.root) if theirs else set()
    imported = sorted(needed & their_file.imports.keys())
    imports = "".join(f"import {{ {name} }} from '{their_file.imports[name]}';\n" for name in imported)
    return imports.encode() + product[:start] + block.encode() + product[end:]


def _exported_object(file: TestFile) -> Node | None:
    statements = file.syntax.root.children
    exports = [node for node in statements if text(node).startswith(("export default", "module.exports"))]
    return next((node for export in exports for node in walk(export) if node.type == "object"), None)


def _test_block(file: TestFile) -> Node | None:
    pairs = (node for node in walk(file.syntax.root) if node.type == "pair")
    return next((pair for pair in pairs if re.match(r"test\s*:\s*\{", text(pair))), None)
