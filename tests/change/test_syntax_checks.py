"""Changed files that no longer parse, judged by our parsers and then by each language's real tool."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from autocode.change.syntax_checks import syntax_checks
from autocode.git.store import FILE
from autocode.model.change import ChangedFile, ChangeSet, Edit
from autocode.model.observations import Observations
from autocode.model.runs import Exited, Run
from autocode.model.static import StaticPlan
from autocode.proof.runs import RunLog
from autocode.proof.static import compare_static
from autocode.runners import reporting
from autocode.runners.diagnostics import read_static_report
from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from tests.support.project import BIN
from tests.support.tools import installed, program
from tests.support.world import TREES

REPORTERS = Path(reporting.__file__).with_name("reporters")
CONFLICT = f"{'<' * 7} ours\none\n{'=' * 7}\ntwo\n{'>' * 7} theirs\n"


def outcome(folder, path, before, after, role="product"):
    """The finding's code, or "named" for a limitation, or "" for neither. Then the number of commands."""
    files = {path: ChangedFile(Edit(path, before.encode(), after.encode()), role, is_added=not before)}
    tree = SimpleNamespace(paths={path: SimpleNamespace(mode=FILE)})
    change = ChangeSet(TREES, TREES, files, static=StaticPlan(syntax=tuple(syntax_checks(tree, tree, files))))
    env = os.environ | {"AUTOCODE_REPORTERS": str(REPORTERS), "PATH": f"{BIN}:{os.environ['PATH']}"}
    observed = Observations()
    while True:
        log = RunLog(change, observed)
        result = compare_static(log)
        if not log.wanted:
            codes = [finding.code for finding in result.assessment.findings]
            return " ".join(codes + ["named"] * len(result.limitations)), len(observed.runs)
        for key, request in log.wanted.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(before if request.spec.tree == "base" else after)
            done = subprocess.run(["bash", "-c", request.spec.command], cwd=folder, env=env, capture_output=True)
            output = (done.stdout + done.stderr).decode()
            ended = EndedCommand(ReporterPaths(REPORTERS, folder, folder), tree, (), output, not done.returncode)
            report = read_static_report(request.spec.command, ended)
            observed.runs[key] = Run(request.spec, Exited(done.returncode), 0, report, "")


@pytest.mark.parametrize(
    ("tool", "path", "good", "bad"),
    [
        ("bash", "a.py", "x = 1\n", "x = 1\n y = 2\n"),
        ("bash", "bin/run", "#!/usr/bin/env python3\n", "#!/usr/bin/env python3\nreturn 1\n"),
        ("bash", "my script.sh", "echo\n", "if true; then echo ok\n"),
        ("bash", "a.sh", "echo\n", "echo\nfi\n"),
        ("bash", "a.sh", "f() { echo; }\n", "if true; then\n  # nothing\nfi\n"),
        ("node", "a.js", "import x from 'x'\n", "import x from 'x'\nx(1\n"),
        ("node", "a.js", "var a; var a; { let b } let b\n", "const a = 1\nconst a = 2\n"),
        ("node", "a.js", "await f(async () => await g())\n", "function f() { await g() }\n"),
        ("ruby", "a.rb", "def end = (1..2).end\n", "def f\nend\nend\n"),
        ("ruby", "Rakefile", "task :a\n", "task :a do\n"),
        ("gofmt", "a.go", "package a\n", "package a\nfunc f( {\n"),
        ("rustfmt", "a.rs", "mod b;\n", "mod b;\nfn f( {}\n"),
        ("ruby", "a.rb", "puts 1\n", "def f\n  puts(1\n"),
        ("php", "a.php", "<?php echo 1;\n", "<?php echo (1;\n"),
        ("javac", "A.java", "class A extends Unknown {}\n", "class A extends Unknown { int x }\n"),
        ("cc", "a.c", "int x;\n", "int f() { return 1 }\n"),
    ],
)
def test_the_languages_tool_confirms_a_syntax_error(tmp_path, tool, path, good, bad):
    program(tool)
    assert outcome(tmp_path, path, "", good) == ("", 0)
    if path.endswith(".rs"):
        (tmp_path / "b.rs").touch()
    assert outcome(tmp_path, path, good, bad) == ("syntax-error", 2)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.json", "{}", '{"port": 80,\n'),
        ("package.json", "{}", '{"a": 1,}'),
        ("tsconfig.json", "{}", '{"a": 1 // one\n'),
        (".github/workflows/ci.yml", "on: push\n", "a: ${{ b }}: c\n"),
        ("a.yaml", "", "a: [1\nb: 2\n"),
        ("a.yaml", "a: &x 1\nb: *x\n", "b: *x\n"),
        ("a.toml", "", "a = \n"),
        ("A.kt", "val a = 1\n", f"val a = 1\n{CONFLICT}"),
        ("site.css", "a {}\n", CONFLICT),
        ("chart/templates/a.yaml", "a: 1\n", f"a: 1\n{CONFLICT}"),
    ],
)
def test_broken_data_and_conflict_markers_need_no_command(tmp_path, path, before, after):
    assert outcome(tmp_path, path, before, after) == ("syntax-error", 0)


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.json", "{}", "\ufeff{}", ""),
        ("a.json", "{}", "\n", ""),
        ("a.json", "{", "{{", ""),
        ("tsconfig.app.json", "{}", '{"a": 1, // one\n}', ""),
        ("other.json", "", '{\n// one\n"a": 1}', ""),
        ("a.yml", "", "a: !Ref b\n---\nc: &d.e 1\n", ""),
        ("README.md", "", CONFLICT, ""),
        ("a.py", "", f'TEXT = """\n{CONFLICT}"""\n', ""),
        ("a.sh", "", "#!/bin/zsh\nfor x (a b) echo $x\n", ""),
        ("log.json", "", "{}\n{}\n", "named"),
        ("a.json", "{}", '{"port": ${PORT}}', "named"),
        ("a.yaml", "a: 1\n", "a: 1\n{{- if .Values.b }}\nb: 2\n{{- end }}\n", "named"),
        ("{{name}}/a.py", "", "import {{ name }}\n", "named"),
        ("tests/fixtures/a.py", "x = 1\n", "x = (\n", "named"),
        ("a.js", "", "// @flow\nconst a: ?number = 1\n", "named"),
        ("a.c", "", "int f( {\n", "named"),
        ("A.kt", "val a = 1\n", "val a = (1\n", "named"),
    ],
)
def test_what_may_be_meant_counts_against_nobody(tmp_path, path, before, after, expected):
    assert outcome(tmp_path, path, before, after) == (expected, 0)


def test_a_new_input_of_a_test_may_be_invalid_and_an_old_helper_may_not(tmp_path):
    assert outcome(tmp_path, "tests/cut.json", "", "{", "test")[0] == "named"
    assert outcome(tmp_path, "tests/helper.py", "x = 1\n", "x = (\n", "test")[0] == "syntax-error"


def test_a_gap_in_our_grammar_counts_against_nobody(tmp_path):
    assert outcome(tmp_path, "a.sh", "echo\n", "cat <<A <<B\na\nA\nb\nB\nexec 3<>x\n") == ("", 1)


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [("a.ts", "let a: number\n", "let a: = 1\n"), ("a.js", "let a = <b></b>\n", "let a = <b></b>; f(\n")],
)
def test_the_projects_own_parser_decides_on_typescript_and_jsx(tmp_path, path, good, bad):
    program("node")
    (tmp_path / "node_modules").symlink_to(installed("node/node_modules"))
    assert outcome(tmp_path, path, good, bad)[0] == "syntax-error"


def test_node_alone_has_no_say_on_jsx(tmp_path):
    program("node")
    assert outcome(tmp_path, "a.js", "let a\n", "let a = <b></b>; f(\n")[0] == "named"
