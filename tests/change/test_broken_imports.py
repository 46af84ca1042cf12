"""Each case is a base, an edit (None deletes a file), and the findings as "place name"."""

from contextlib import closing

import pytest

from autocode.change.broken_imports import broken_imports
from autocode.change.classify import line_edits
from autocode.change.resolvers import Resolver
from autocode.git.run import locate
from autocode.git.store import Store, Tree
from autocode.model.change import ChangedFile
from tests.support.project import Project

LABEL, CAPTION = "def label(n):\n    return n\n", "def caption(n):\n    return n\n"
PY, PY_RENAMED, PY_DELETED = {"calc.py": LABEL}, {"calc.py": CAPTION}, {"calc.py": None}
PACKAGE = {"src/shop/__init__.py": "", "src/shop/calc.py": LABEL}
PACKAGE_RENAMED, PACKAGE_DELETED = {"src/shop/calc.py": CAPTION}, {"src/shop/calc.py": None}
CJS, CJS_RENAMED = {"calc.js": "module.exports = { label }\n"}, {"calc.js": "module.exports = { caption }\n"}
ESM, ESM_RENAMED = {"calc.ts": "export function label() {}\n"}, {"calc.ts": "export function caption() {}\n"}
FROM, REQUIRE = "from calc import label\n", "const calc = require('./calc')\n"
SHELL_FOLDER = 'DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\n'

BROKEN = {
    "name": (PY | {"cli.py": FROM}, PY_RENAMED, "cli.py:1 `label` from calc.py"),
    "module": (PY | {"cli.py": "import calc\ncalc.label(1)\n"}, PY_DELETED, "cli.py:1 calc.py"),
    "moved": (PY | {"cli.py": FROM}, PY_DELETED | {"core/calc.py": LABEL}, "cli.py:1 calc.py"),
    "attribute": (PY | {"cli.py": "import calc as c\nc.label(1)\n"}, PY_RENAMED, "cli.py:2 `label` from calc.py"),
    "in-a-function": (PY | {"cli.py": f"def f():\n    {FROM}"}, PY_RENAMED, "cli.py:2 `label` from calc.py"),
    "added-import": (PY, PY_RENAMED | {"cli.py": FROM}, "cli.py:1 `label` from calc.py"),
    "shebang": (PY | {"bin/tool": f"#!/usr/bin/python3\n{FROM}"}, PY_RENAMED, "bin/tool:2 `label` from calc.py"),
    "star-user": (PY | {"cli.py": "from calc import *\nlabel(1)\n"}, PY_RENAMED, "cli.py:2 `label` from cli.py"),
    "sibling": ({"ops/calc.py": LABEL, "ops/run.py": FROM}, {"ops/calc.py": None}, "ops/run.py:1 ops/calc.py"),
    "relative": (
        PACKAGE | {"src/shop/web/app.py": "from ..calc import (\n    label,\n)\n"},
        PACKAGE_RENAMED,
        "src/shop/web/app.py:2 `label` from src/shop/calc.py",
    ),
    "own-submodule": (
        PACKAGE | {"src/shop/__init__.py": "from . import calc\n"},
        PACKAGE_DELETED,
        "src/shop/__init__.py:1 src/shop/calc.py",
    ),
    "dotted": (
        PACKAGE | {"cli.py": "import shop.calc\nshop.calc.label(1)\n"},
        PACKAGE_RENAMED,
        "cli.py:2 `label` from src/shop/calc.py",
    ),
    "through-a-star": (
        PACKAGE | {"src/shop/__init__.py": "from .calc import *\n", "cli.py": "from shop import label\n"},
        PACKAGE_RENAMED,
        "cli.py:1 `label` from src/shop/__init__.py",
    ),
    "entry-point": (
        PACKAGE | {"pyproject.toml": '[project.scripts]\nshop = "shop.calc:label"\n'},
        PACKAGE_RENAMED,
        "pyproject.toml:2 `label` from src/shop/calc.py",
    ),
    "destructured": (CJS | {"a.js": "const { label } = require('./calc')"}, CJS_RENAMED, "a.js:1 `label` from calc.js"),
    "member": (CJS | {"a.js": f"{REQUIRE}calc.label(1)\n"}, CJS_RENAMED, "a.js:2 `label` from calc.js"),
    "later": (CJS | {"a.js": f"{REQUIRE}const {{ label }} = calc"}, CJS_RENAMED, "a.js:2 `label` from calc.js"),
    "fatal": (
        CJS | {"a.js": "try { require('./calc') } catch { process.exit(1) }"},
        {"calc.js": None},
        "a.js:1 calc.js",
    ),
    "frozen": (
        CJS | {"a.js": f"{REQUIRE};(async () => calc.label())().catch(log)"},
        {"calc.js": "module.exports = Object.freeze({ caption })"},
        "a.js:2 `label` from calc.js",
    ),
    "through-main": (
        CJS | {"package.json": '{"main": "calc.js"}', "bin/a.js": "require('..').label()"},
        CJS_RENAMED,
        "bin/a.js:1 `label` from calc.js",
    ),
    "default-of-commonjs": (
        CJS | {"a.mjs": "import calc from './calc.js'\ncalc.label()\n"},
        CJS_RENAMED,
        "a.mjs:2 `label` from calc.js",
    ),
    "js-means-ts": (ESM | {"a.ts": "import { label } from './calc.js'"}, ESM_RENAMED, "a.ts:1 `label` from calc.ts"),
    "re-export": (ESM | {"a.ts": "export { label as b } from './calc'"}, ESM_RENAMED, "a.ts:1 `label` from calc.ts"),
    "namespace": (ESM | {"a.ts": "import * as c from './calc'\nc.label()"}, ESM_RENAMED, "a.ts:2 `label` from calc.ts"),
    "dynamic": (ESM | {"a.ts": "await import('./calc')\n"}, {"calc.ts": None}, "a.ts:1 calc.ts"),
    "default": (
        {"calc.js": "export default 1\n", "a.js": "import one from './calc.js'\n"},
        {"calc.js": "export const one = 1\n"},
        "a.js:1 `default` from calc.js",
    ),
    "through-an-index": (
        ESM | {"lib/index.ts": "export * from '../calc'\n", "a.ts": "import { label } from './lib'\n"},
        ESM_RENAMED,
        "a.ts:1 `label` from lib/index.ts",
    ),
    "styles": ({"a.css": "a {}\n", "a.js": "import './a.css'\n"}, {"a.css": None}, "a.js:1 a.css"),
    "main": (CJS | {"package.json": '{\n"main": "calc.js"}'}, {"calc.js": None}, "package.json:2 calc.js"),
    "bin": (CJS | {"package.json": '{"bin": {"c": "./calc.js"}}'}, {"calc.js": None}, "package.json:1 calc.js"),
    "ruby": ({"lib/b.rb": "B = 1\n", "a.rb": "require_relative 'lib/b'\n"}, {"lib/b.rb": None}, "a.rb:1 lib/b.rb"),
    "php": ({"b.php": "<?php\n", "a.php": "<?php require __DIR__ . '/b.php';"}, {"b.php": None}, "a.php:1 b.php"),
    "shell": ({"b.sh": "b=1\n", "a.sh": ". ./b.sh\n"}, {"b.sh": None}, "a.sh:1 b.sh"),
    "shell-dirname": ({"b.sh": "b=1\n", "a.sh": '. "$(dirname "$0")/b.sh"\n'}, {"b.sh": None}, "a.sh:1 b.sh"),
    "shell-variable": (
        {"x/lib/b.sh": "b=1\n", "x/a.sh": f'{SHELL_FOLDER}source "$DIR/lib/b.sh"\n'},
        {"x/lib/b.sh": None},
        "x/a.sh:2 x/lib/b.sh",
    ),
}

USED = PY | {"cli.py": FROM}
JS_USED = CJS | {"a.js": f"{REQUIRE}calc.label(1)\n"}
SOUND = {
    "updated": (USED, PY_RENAMED | {"cli.py": "from calc import caption\n"}),
    "already-broken": ({"calc.py": CAPTION, "cli.py": FROM}, {"calc.py": ""}),
    "alias": (USED, {"calc.py": f"{CAPTION}label = caption\n"}),
    "conditional": (USED, {"calc.py": "if True:\n    a, label = 1, 2\n"}),
    "global": (USED, {"calc.py": "def f():\n    global label\n    label = 1\n"}),
    "getattr": (USED, {"calc.py": "def __getattr__(name):\n    return name\n"}),
    "globals": (USED, {"calc.py": "globals().update(label=1)\n"}),
    "unknown-star": (USED, {"calc.py": "from elsewhere import *\n"}),
    "set-from-outside": (USED, PY_RENAMED | {"boot.py": "import calc\ncalc.label = str\n"}),
    "now-a-submodule": (USED, PY_DELETED | {"calc/__init__.py": "", "calc/label.py": ""}),
    "now-compiled": (USED, PY_DELETED | {"calc.pyx": LABEL}),
    "now-generated": (USED, PY_DELETED | {".gitignore": "/cal?.py\n"}),
    "now-required": (USED, PY_DELETED | {"requirements.txt": "calc==1.0\n"}),
    "now-under-src": (USED, PY_DELETED | {"src/calc.py": LABEL}),
    "now-on-the-path": (USED, PY_DELETED | {"core/calc.py": LABEL, "pytest.ini": "[pytest]\npythonpath = core\n"}),
    "now-installed": (
        USED | {".gitignore": "env/\n", "env/pyvenv.cfg": "", "env/lib/python3.9/site-packages/calc.py": LABEL},
        PY_DELETED,
    ),
    "standard-library": ({"enum.py": LABEL, "cli.py": "import enum\n"}, {"enum.py": None}),
    "no-sibling-in-a-package": (PACKAGE | {"src/shop/a.py": "import calc\n"}, PACKAGE_DELETED),
    "optional": (PY | {"cli.py": f"try:\n    {FROM}except ImportError:\n    pass\n"}, PY_DELETED),
    "expected": (PY, PY_RENAMED | {"test_a.py": f"with pytest.raises(ImportError):\n    {FROM}"}),
    "examined": (PY | {"a.py": "import calc\nf = hasattr(calc, 'label') and calc.label\n"}, PY_RENAMED),
    "shadowed": (PY | {"a.py": "import calc\ndef f(calc):\n    calc.label()\n"}, PY_RENAMED),
    "in-a-string": (PY | {"a.py": f'"""\n{FROM}"""\n'}, PY_RENAMED),
    "fixture": (PY | {"tests/fixtures/a.py": FROM}, PY_RENAMED),
    "computed": (JS_USED, {"calc.js": "module.exports = { [name]: 1 }\n"}),
    "assigned": (JS_USED, {"calc.js": "Object.assign(exports, names)\n"}),
    "spread": (JS_USED, {"calc.js": "module.exports = { ...others }\n"}),
    "one-by-one": (JS_USED, {"calc.js": "exports.label = 1\n"}),
    "now-typescript": (JS_USED, {"calc.js": None} | ESM),
    "now-a-folder": (JS_USED, {"calc.js": None, "calc/index.js": CJS["calc.js"]}),
    "star-of-a-package": (ESM | {"a.ts": "import { label } from './calc'"}, {"calc.ts": "export * from 'labels'\n"}),
    "tested": (CJS | {"a.js": f"{REQUIRE}if (calc.label) calc.label()\n"}, CJS_RENAMED),
    "asserted": (CJS, CJS_RENAMED | {"a.js": f"{REQUIRE}assert.equal(calc.label, undefined)\n"}),
    "with-a-default": (CJS | {"a.js": "const { label = 1 } = require('./calc')\n"}, CJS_RENAMED),
    "caught": (CJS | {"a.js": "try { require('./calc') } catch {}\n"}, {"calc.js": None}),
    "rescued": ({"b.rb": "B = 1\n", "a.rb": "begin\nrequire_relative 'b'\nrescue LoadError\nend\n"}, {"b.rb": None}),
    "suppressed": ({"b.php": "<?php\n", "a.php": "<?php @include 'b.php';"}, {"b.php": None}),
    "looked-for": ({"b.sh": "b=1\n", "a.sh": "if [ -f b.sh ]; then\n. ./b.sh\nfi\n"}, {"b.sh": None}),
    "other-folder": ({"b.sh": "b=1\n", "a.sh": ". ./b.sh\n"}, {"b.sh": None, "x/b.sh": "", "a.sh": "cd x\n. ./b.sh\n"}),
}


def findings_of(folder, before, edit):
    project = Project(folder).start(before).write(edit)
    project.sh("git add -A && git commit -qm edit")
    with closing(Store(locate(project.root), project.scratch / "store")) as store:
        changes = store.changes("base", "HEAD")
        files = {
            edit.path: ChangedFile(edit, "product", is_deleted=changes[edit.path].after is None)
            for edit in line_edits(store, changes)
        }
        return broken_imports(store, Tree(store, "base"), Tree(store, "HEAD"), files)


@pytest.mark.parametrize("case", BROKEN)
def test_an_import_of_what_was_removed_is_found_once(tmp_path, case):
    before, edit, expected = BROKEN[case]
    place, _, name = expected.partition(" ")
    texts = [finding.text for finding in findings_of(tmp_path, before, edit)]
    assert texts == [f"{place} imports {name}, which the change removes."]


@pytest.mark.parametrize("case", SOUND)
def test_an_import_that_may_still_work_is_left_alone(tmp_path, case):
    assert findings_of(tmp_path, *SOUND[case]) == ()


def test_a_moved_file_must_update_its_own_relative_imports(tmp_path):
    (finding,) = findings_of(tmp_path, JS_USED, {"a.js": None, "bin/a.js": JS_USED["a.js"]})
    assert finding.code == "broken-import"
    assert finding.text == "The import at bin/a.js:1 no longer leads to calc.js."


def test_a_file_that_only_shares_words_with_the_change_is_not_parsed(tmp_path, monkeypatch):
    parsed, parse = set(), Resolver.root
    monkeypatch.setattr(Resolver, "root", lambda self, path, suffix: parsed.add(path) or parse(self, path, suffix))
    before = {"calc.py": f"import os\n{LABEL}", "cli.py": f"import os\n{FROM}"}
    assert findings_of(tmp_path, before, PY) == ()
    assert parsed == {"calc.py"}
