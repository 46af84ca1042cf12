"""The linters and type checkers that a project has configured, as commands that neither download nor write fixes."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from autocode.runners.checkers import Checker, Folder, Repository
from autocode.runners.compilers import compilers
from autocode.runners.ecosystem import Files
from autocode.runners.node import parse_manifest
from autocode.runners.projects import is_project_file

_ESLINT = r"eslint\.config\.[cm]?[jt]s|\.eslintrc(\.(c?js|json|ya?ml))?"
LINTER_SETTINGS = re.compile(
    rf"{_ESLINT}|\.eslintignore|package\.json|tsconfig[\w.-]*\.json|biome\.jsonc?|pyproject\.toml|setup\.cfg|tox\.ini"
    r"|\.?ruff\.toml|\.?mypy\.ini|\.flake8|pyrightconfig\.json|\.golangci\.\w+|\.?clippy\.toml|\.rubocop\.yml"
    r"|phpstan(\.dist)?\.neon(\.dist)?"
)
_MARKERS = re.compile(rf"{LINTER_SETTINGS.pattern}|go\.mod|Cargo\.toml|pom\.xml|CMakeLists\.txt")

_PYTHON_INPUTS = r"\.(pyi?|ipynb)|(pyproject|ruff)\.toml|setup\.cfg|(mypy|tox)\.ini|\.flake8|pyrightconfig\.json"
_NOT_TYPED = r"(^|/)(tests?|testing|docs?|examples?|benchmarks?|build)/|(^|/)(setup|conftest|noxfile|test_\w*)\.py$"
_NODE_INPUTS = r"\.([cm]?[jt]sx?|vue|svelte|astro|jsonc?)|\.eslint[\w.]+"
_TYPE_CHECKERS = ("tsc", "tsgo", "vue-tsc", "svelte-check")
_SCRIPTED = re.compile(
    rf"(?:npx |pnpm (?:exec )?|yarn )?(({'|'.join(_TYPE_CHECKERS)}|eslint|oxlint|xo|standard)( .*)?)"
)
_WRITES_TYPES = re.compile(r"svelte-kit sync|(react-router|next) typegen")
_SCRIPT_NAMES = ("type|tsc", "^lint$", "lint|check", "^test", "^(build|compile)")  # the best first
_NOT_PRODUCT_TYPESCRIPT = re.compile(r"(^|[./])(d|test-d|tst|test|spec|config)\.[cm]?tsx?$|^(types|typings|test-d)/")
_NOT_A_CHECK = re.compile(r"\bcd |[|;`]|--(watch|clean|init|outputFile|output-file|stdin)\b| -[wo]\b")


def checkers(files: Files, changed: Collection[str] = ()) -> list[Checker]:
    covered: dict[str, list[str]] = defaultdict(list)  # by program
    found = []
    for folder in _folders(files):
        for checker in (*_python(folder), *_node(folder), *_ruby_and_php(folder), *compilers(folder, changed)):
            if not f"{folder.path}/".startswith(tuple(covered[checker.program])):
                found.append(replace(checker, folder=folder.path))
                if checker.covers_subfolders:
                    covered[checker.program].append(posixpath.join(folder.path, ""))
    return found


def linters(files: Files) -> list[str]:
    """The commands of prc-types-lint, to run from the repository's root."""
    return [checker.command for checker in checkers(files) if checker.serves != "comparison"]


def program_folders(folder: str) -> list[str]:
    """Where a checker's command looks for its program besides PATH, relative to the repository's root."""
    parts = folder.split("/") if folder else []
    node = [posixpath.join(*parts[:depth], "node_modules/.bin") for depth in range(len(parts), -1, -1)]
    return [*node, *(posixpath.join(folder, name) for name in (".venv/bin", "vendor/bin"))]


def _folders(files: Files) -> list[Folder]:
    """Parents come first, and the root is always one."""
    names: dict[str, set[str]] = defaultdict(set, {"": set()})
    for path in files.paths:
        folder, _, name = path.rpartition("/")
        if _MARKERS.fullmatch(name) and is_project_file(path):
            names[folder].add(name)
    repository = Repository(files)
    return [Folder(repository, path, names[path]) for path in sorted(names, key=lambda path: path.split("/"))]


def _python(folder: Folder) -> Iterator[Checker]:
    """The root's own environment is on PATH already."""
    for checker in (*_python_linters(folder), *_mypy(folder)):
        yield replace(checker, call=f'PATH="$PWD/.venv/bin:$PATH" {checker.call}') if folder.path else checker
    if folder.tool("basedpyright") is None and (
        folder.has(r"pyrightconfig\.json") or folder.tool("pyright") is not None
    ):
        # The `pyright` on PyPI downloads Node and the real program unless both are at hand.
        offline = "PYRIGHT_PYTHON_IGNORE_WARNINGS=1 npm_config_offline=true"
        call = f"node --version >/dev/null && {offline} {_with_node_programs(folder, 'pyright')}"
        names_files = "include" in (folder.tool("pyright") or folder.text("pyrightconfig.json"))
        is_used = names_files or folder.repository.runs("pyright")
        yield Checker("pyright", call, _PYTHON_INPUTS, is_guess=not names_files, serves="both" if is_used else "prc")


def _python_linters(folder: Folder) -> Iterator[Checker]:
    if folder.has(r"\.?ruff\.toml") or folder.tool("ruff") is not None:
        yield Checker("ruff", "ruff check --no-fix --no-fix-only --no-cache .", _PYTHON_INPUTS, covers_subfolders=True)
    if section := folder.section("flake8", "setup.cfg", "tox.ini", ".flake8"):
        # flake8 would read the installed packages, and the flag that prevents it replaces the project's own list.
        own = re.search(r"(?m)^extend[-_]exclude *[=:](.*(?:\n[ \t]+.*)*)", re.sub("#.*", "", section))
        excluded = ",".join(
            [*re.findall(r"[^\s,]+", own[1] if own else ""), "site-packages,.venv,venv,env,node_modules"]
        )
        yield Checker("flake8", f"flake8 --extend-exclude={shlex.quote(excluded)}", _PYTHON_INPUTS, "", True)
    if (table := folder.tool("basedpyright")) is not None:
        yield Checker("basedpyright", "basedpyright", _PYTHON_INPUTS, is_guess="include" not in table)
    if folder.tool("ty") is not None:
        yield Checker("ty", "ty check --output-format concise", _PYTHON_INPUTS, is_guess=True)


def _mypy(folder: Folder) -> Iterator[Checker]:
    """mypy must be told what to check, unless its settings say. Its own file overrides all other settings."""
    table, has_own_file = folder.tool("mypy"), folder.text("mypy.ini") or folder.text(".mypy.ini")
    section = folder.section("mypy", *(("mypy.ini", ".mypy.ini") if has_own_file else ("setup.cfg",)))
    if not has_own_file and not section and table is None:
        return
    targets_in_table = table and not has_own_file and table.keys() & {"files", "packages", "modules"}
    if targets_in_table or re.search(r"(?m)^(files|packages|modules)\s*[=:]", section):
        yield Checker("mypy", "mypy", _PYTHON_INPUTS)
    elif any(path.startswith("src/") for path in folder.files(".py")):
        yield Checker("mypy", "mypy src", _PYTHON_INPUTS, is_guess=True)
    else:
        yield Checker("mypy", "mypy .", _PYTHON_INPUTS, serves="prc")
        yield Checker("mypy", f"mypy --exclude '{_NOT_TYPED}' .", _PYTHON_INPUTS, is_guess=True, serves="comparison")


def _node(folder: Folder) -> Iterator[Checker]:
    """A tool is called as the project's scripts call it, or else on the whole folder."""
    manifest = parse_manifest(folder.text("package.json").encode()) or {}
    calls = _calls_in_scripts(manifest.get("scripts"))
    found = [Checker(program, call, _NODE_INPUTS, "", call == "eslint .") for program, call in calls.items()]
    if "eslint" not in calls and (folder.has(_ESLINT) or "eslintConfig" in manifest):
        found.append(Checker("eslint", "eslint .", _NODE_INPUTS, covers_subfolders=True))
    if folder.has(r"biome\.jsonc?"):
        call = "biome lint --diagnostic-level=error --max-diagnostics=none ."
        found.append(Checker("biome", call, rf"{_NODE_INPUTS}|\.css", covers_subfolders=True))
    if "tsconfig.json" in folder.names and calls.keys().isdisjoint(_TYPE_CHECKERS):
        found.append(_unscripted_tsc(folder))
    for checker in found:
        yield replace(checker, call=_with_node_programs(folder, checker.call))


def _calls_in_scripts(scripts: object) -> dict[str, str]:
    """By program. A script itself is never run, since its other steps may download, build or rewrite files."""
    calls: dict[str, str] = {}
    for pattern in _SCRIPT_NAMES:
        for name, body in scripts.items() if isinstance(scripts, dict) else ():
            if isinstance(body, str) and re.search(pattern, name) and not _NOT_A_CHECK.search(body):
                steps = [re.sub(r" --fix(-type[ =]\S+|\S*)", "", step.strip()) for step in body.split("&&")]
                by_program: dict[str, list[str]] = defaultdict(list)
                for match in filter(None, map(_SCRIPTED.fullmatch, steps)):
                    by_program[match[2]].append(match[1])
                for program, own in by_program.items():
                    calls.setdefault(program, " && ".join([*filter(_WRITES_TYPES.fullmatch, steps), *own]))
    return calls


def _unscripted_tsc(folder: Folder) -> Checker:
    """In a project with no TypeScript of its own, the settings are there for editors."""
    is_run = folder.repository.runs(r"\btsc\b")
    sources = filter(is_project_file, folder.files(".ts", ".tsx", ".mts", ".cts"))
    has_typescript = not all(map(_NOT_PRODUCT_TYPESCRIPT.search, sources))
    # A file that only refers to other projects checks nothing unless they are built.
    refers_to_others = '"references"' in folder.text("tsconfig.json")
    call = "tsc --build" if refers_to_others else "tsc --noEmit"
    is_used = is_run or (has_typescript and not folder.files(".vue", ".svelte", ".astro"))
    return Checker("tsc", call, _NODE_INPUTS, "", refers_to_others, not is_run, "both" if is_used else "prc")


def _with_node_programs(folder: Folder, call: str) -> str:
    """Looks in each node_modules up to the root. `npx` would download a program that is missing."""
    depth = folder.path.count("/") + 1 if folder.path else 0
    path = ":".join("$PWD/" + "../" * up + "node_modules/.bin" for up in range(depth + 1))
    return f'PATH="{path}:$PATH" {"&& " if "&&" in call else ""}{call}'


def _ruby_and_php(folder: Folder) -> Iterator[Checker]:
    if ".rubocop.yml" in folder.names:
        yield Checker("rubocop", "rubocop --format emacs", r"\.(rb|rake|gemspec)|\.rubocop\.yml", "", True)
    if folder.has(r"phpstan.*"):
        call = 'PATH="$PWD/vendor/bin:$PATH" phpstan analyse --no-progress --error-format=raw'
        yield Checker("phpstan", call, r"\.(php|neon|neon\.dist)")
