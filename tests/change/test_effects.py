import pytest

from autocode.change.classify import changed_files, sides_of
from autocode.git.run import locate
from autocode.git.store import LINK, PROGRAM, Tree, temporary_store
from autocode.model.change import Trees
from autocode.model.conditions import Plan
from autocode.model.job import Job
from autocode.model.paths import kind_of
from autocode.model.settings import Settings
from tests.support.project import Project

KINDS = {
    "prose": "README.md LICENSE LICENSE-MIT COPYING.LESSER NEWS.txt AUTHORS BUILD.md docs/usage.txt news/12.bugfix",
    "data": "VERSION history.db requirements.txt docs/requirements.txt a.css a.png a.html .gitignore"
    " .github/workflows/ci.yml go.mod uv.lock yarn.lock package.json Gemfile"
    " docs/conf.py eslint.config.js .eslintrc.cjs MANIFEST.in news.json",
    "template": "a.j2 a.vue a.svelte a.html.erb a.tmpl a.latte app/templates/a.html",
    "code": "a.py a.mts a.swift a.sh a.sql license.py Makefile BUILD CMakeLists.txt Dockerfile Dockerfile.dev justfile"
    " a.ddl build.gradle a.h.in vite.config.ts examples/a.py .github/release.sh",
}
SETUP = "from setuptools import setup\nsetup(name='a', classifiers=[{}])\n"
UNCHANGED = {
    "app.py": "from lib import called\nimport used\nfrom star import *\nopen('rates.csv'), open('prompt.md')\n",
    "docs/api.md": "Call `documented`.\n",
    "CHANGELOG.md": "Removed `forgotten`.\n",
    "calc/use.go": "package calc\nvar A = smaller()\n",
    "other/use.go": "package other\nfunc larger() {}\n",
}
# Each file's old content, its new content, and the effect. A pair gives a mode too.
CHANGES = {
    "README.md": ("a", "b", "none"),
    "guide.md": ("a", "b", "none"),
    "prompt.md": ("a", "b", "data"),
    "rates.csv": ("1", "2", "data"),
    "site.css": ("a {}", "b {}", "unseen"),
    "logo.png": ("\0a", "\0b", "unseen"),
    "same.json": ("[1]", "[ 1 ]", "none"),
    "page.html": ("<p>a", "<p>b", "unseen"),
    "form.html": ("{% if a %}b{% endif %}", "b", "code"),
    "run": (("a", PROGRAM), ("b", PROGRAM), "code"),
    "mode.py": (("a()", PROGRAM), "a()", "code"),
    "mode.md": ("a", ("a", PROGRAM), "unseen"),
    "link.py": (("a.py", LINK), ("a .py", LINK), "code"),
    "large.py": ("a = 1\n" * 60_000, "a = 1\n" * 60_001, "code"),
    "calc.d.ts": (None, "declare namespace calc { var a: 1 }\nexport = calc\n", "none"),
    "broken.pyi": ("a: int\n", "a: (\n", "unseen"),
    "types/index.ts": ("export interface A {}\n", None, "none"),
    "migrations/002.py": (None, "drop('rates.csv')\n", "unseen"),
    "migrations/tested.py": (None, "drop()\n", "code"),
    "migrations/003.py": ("a()\n", "a( )\n", "none"),
    "pkg/__init__.py": ("__version__ = '1.0'\n", "__version__ = '1.1'\n", "unseen"),
    "tls.py": ("MIN_VERSION = '1.2'\n", "MIN_VERSION = '1.0'\n", "code"),
    "setup.py": (SETUP.format(""), SETUP.format("'Typed'"), "unseen"),
    "old/setup.py": (SETUP.format(""), SETUP.format("") + "build()\n", "code"),
    "tests/test_a.py": ("def test_gone(): ...\n", "", "code"),
    "dead.py": ("def forgotten(): ...\n", "", "none"),
    "lib.py": ("def called(): ...\n", "", "code"),
    "public.py": ("def documented(): ...\n", "", "code"),
    "star.py": ("def starred(): ...\n", "", "code"),
    "site/settings.py": ("SECURE_SSL_REDIRECT = True\n", "", "code"),
    "legacy.py": ("import os\ndef called(): os.x()\n", None, "none"),
    "used.py": ("def anything(): ...\n", None, "code"),
    "db/migrations/004.py": ("def upgrade(): ...\n", None, "code"),
    "app/items/route.ts": ("export function DELETE() {}\n", None, "code"),
    "calc/larger.go": ("package calc\nfunc larger() {}\n", "package calc\n", "none"),
    "calc/smaller.go": ("package calc\nfunc smaller() {}\n", None, "code"),
}


@pytest.mark.parametrize(("path", "kind"), [(path, kind) for kind, paths in KINDS.items() for path in paths.split()])
def test_the_kind_of_a_file(path, kind):
    assert kind_of(path) == kind


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = Project(tmp_path_factory.mktemp("effects")).start(UNCHANGED).root
    with temporary_store(locate(root)) as store:

        def tree(side):
            versions = {path: row[side] for path, row in CHANGES.items() if row[side] is not None}
            pairs = {path: (version,) if isinstance(version, str) else version for path, version in versions.items()}
            entries = {path: store.add(content.encode(), *mode) for path, (content, *mode) in pairs.items()}
            return Tree(store, store.edited(store.resolve("base^{tree}"), entries))

        base, candidate = tree(0), tree(1)
        job = Job(root, "base", Plan("", ()), Settings(untested=("migrations", "!*/tested.py")))
        changes, trees = store.changes(base.id, candidate.id), Trees(base.id, candidate.id, base.id, candidate.id)
        return changed_files(job, store, trees, changes, sides_of(job, base, candidate, changes))


@pytest.mark.parametrize("path", CHANGES)
def test_the_effect_of_an_edit(files, path):
    assert files[path].effect == CHANGES[path][2]
