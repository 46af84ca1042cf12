"""A file that is broken on purpose still builds, and crashes just when its changed code runs."""

import subprocess
import sys
from typing import NamedTuple

import pytest

from autocode.source.breaking import BROKEN_MARK, altered_lines, broken, is_broken_as_a_whole, only_declares
from autocode.source.grammars import syntax_tree
from tests.runners.harness import Harness, fixture
from tests.support.edits import edit_of
from tests.support.tools import installed, program


class Sample(NamedTuple):
    """A program that runs each `1001` and no `2001`. It also runs `first();` and never `second();`."""

    tool: str
    command: str
    text: str


PYTHON = '''"""A module."""
from __future__ import annotations
RATE = 1001
def first(): pass
def second(): pass
def unused(n=2001):
    """Never called."""
    second();
    return 2001
class Till:
    def total(self, n=1001):
        first();
        if n < 0: return 2001
        elif n > 1001 * 9:
            return 2001
        try:
            never, once = lambda: 2001, lambda: 1001
        except KeyError:
            return 2001
        return once() + 1001
try:
    Till().total()
except Exception:
    pass
'''
JAVASCRIPT = """'use strict'
const RATE = 1001
function first() {}
function second() {}
const unused = (n = 2001) => { second(); return 2001 }
const tools = { never() { return 2001 }, once: () => ({ n: 1001 }) }
class Till {
  total(n = 1001) {
    first();
    if (n < 0) return 2001
    else if (n > 1001 * 9) { return 2001 }
    switch (n) { case 0: return 2001; default: n += 1001 }
    return tools.once().n
  }
}
try { new Till().total() } catch {}
"""
GO = """package main
const (
	rate = 1001
	spare = 2001
)
func first() {}
func second() {}
func unused() int { second(); return spare + 2001 }
func total(n int) int {
	defer func() { recover() }()
	first();
	if n < 0 { return 2001 } else if n > 1001*9 { return 2001 }
	switch n {
	case 0:
		return 2001
	default:
		return rate + 1001
	}
}
func main() { total(1) }
"""
RUST = """#![deny(warnings)] #![allow(dead_code)]
const RATE: i32 = 1001;
const SPARE: i32 = 2001;
fn first() {}
pub fn second() {}
pub const fn fixed() -> i32 { 2001 }
pub fn unused() -> i32 { second(); SPARE + 2001 }
fn total(n: i32) -> i32 {
    first();
    let once = |n: i32| n + 1001;
    #[allow(unused)]
    let never = || 2001;
    let n = if n < 0 { 2001 } else if n > 1001 * 9 { 2001 } else { n };
    match n { 0 => 2001, _ => once(RATE) + 1001 }
}
pub fn main() { total(1); }
"""
JAVA = """class Main {
  static final int RATE = 1001;
  static final int SPARE = 2001;
  Main(int n) { }
  Main() { this(1001); }
  static void first() {}
  static void second() {}
  int unused() { second(); return SPARE + 2001; }
  int total(int n) {
    first();
    if (n < 0) return 2001;
    switch (n) { case 0: return 2001; default: return RATE + 1001; }
  }
  public static void main(String[] words) { try { new Main().total(1); } catch (Exception error) { } }
}
"""
C = """#ifndef GUARD
#define RATE 1001
#define SPARE 2001
void first(void) {}
void second(void) {}
int unused(void) { second(); return SPARE + 2001; }
int total(int n) {
    first();
    if (n < 0) return 2001;
#ifdef GUARD
    n = 2001;
#else
    n += 1001;
#endif
    switch (n) { case 0: return 2001; default: return RATE; }
}
#endif
int main(void) { total(1); return 0; }
"""
CPP = """#include <cstdio>
namespace shop {
constexpr int rate() { return 1001; }
void first() {}
void second() {}
struct Till {
    int spare = 2001;
    int unused() { second(); return spare; }
    int total() { first(); auto once = [] { return 1001; }; return once() + rate(); }
};
}
int main() { try { shop::Till().total(); } catch (...) { return 2001; } }
"""
RUBY = """RATE = 1001
def first; end
def second; end
class Till
  def unused(n = 2001)
    second();
    2001
  end
  def never = 2001
  def once = 1001
  def total(n = 1001)
    first();
    if n < 0 then 2001 else [n].each { |item| item + 1001 } end
    text = <<~TEXT
      1001
    TEXT
    once + text.size
  rescue
    2001
  end
end
Till.new.total
"""
PHP = """<?php
declare(strict_types=1);
namespace Shop;
function first() {}
function second() {}
class Till {
    const RATE = 1001;
    function unused($n = 2001) { second(); return 2001; }
    function total($n = 1001) {
        first();
        $never = fn() => 2001;
        $once = fn() => 1001;
        if ($n < 0) return 2001;
        switch ($n) { case 0: return 2001; default: return $once() + 1001; }
    }
}
try { (new Till)->total(); } catch (\\Exception $error) {}
"""
SHELL = """rate=1001
first() { :; }
unused() { second; echo 2001; }
total() {
  first;
  if [ "$1" = 1001 ]; then echo 2001; else echo 1001; fi
  case $1 in 0) echo 2001 ;; *) echo 1001 ;; esac
}
echo "$(total 1)"
"""
WARNINGS = "-Wall -Wextra -Werror"
SAMPLES = {
    "main.py": Sample(sys.executable, "$0 -W error main.py", PYTHON),
    "main.js": Sample("node", "node main.js", JAVASCRIPT),
    "main.go": Sample("go", "go run main.go", GO),
    "main.rs": Sample("rustc", "rustc main.rs && ./main", RUST),
    "Main.java": Sample("javac", "javac -Xlint:all -Werror Main.java && java Main", JAVA),
    "main.c": Sample("cc", f"cc {WARNINGS} main.c && ./a.out", C),
    "main.cc": Sample("c++", f"c++ {WARNINGS} main.cc && ./a.out", CPP),
    "main.rb": Sample("ruby", "ruby main.rb", RUBY),
    "main.php": Sample("php", "php main.php", PHP),
    "main.sh": Sample("bash", "bash main.sh", SHELL),
}


def run(folder, path, content, command, tool="bash"):
    (folder / path).write_bytes(content)
    (folder / path).chmod(0o755)
    ended = subprocess.run(["bash", "-c", command, program(tool)], cwd=folder, capture_output=True, check=False)
    return ended.returncode, (ended.stdout + ended.stderr).decode()


def run_broken(folder, path, before, after):
    edit = edit_of(path, before, after)
    assert not is_broken_as_a_whole(edit)
    return run(folder, path, broken(edit), SAMPLES[path].command, SAMPLES[path].tool)


def without_call(text, name):
    return text.replace(f" {name}();", "").replace(f"\t{name}();", "").replace(f" {name};\n", "\n")


def single_edits(text, number):
    """The text with one occurrence of the number changed, for each occurrence."""
    pieces = text.split(number)
    return [number.join(pieces[:at]) + "77" + number.join(pieces[at:]) for at in range(1, len(pieces))]


@pytest.mark.runners
@pytest.mark.parametrize("path", SAMPLES)
def test_changed_code_that_does_not_run_fails_nothing(tmp_path, path):
    text = SAMPLES[path].text
    code, output = run_broken(tmp_path, path, text.replace("2001", "2002"), without_call(text, "second"))
    assert code == 0, output


@pytest.mark.runners
@pytest.mark.parametrize("path", SAMPLES)
def test_changed_code_that_runs_crashes(tmp_path, path):
    text = SAMPLES[path].text
    edits = [("", text), (text, without_call(text, "first")), *((old, text) for old in single_edits(text, "1001"))]
    for before, after in edits:
        code, output = run_broken(tmp_path, path, before, after)
        assert code != 0, before
        assert BROKEN_MARK in output, output


@pytest.mark.runners
def test_broken_typescript_passes_the_type_checker(tmp_path):
    text = """export class Till extends Error {
  constructor(private n: number) { super(); }
  total(n: string | number): number { if (typeof n === 'string') return n.length; return n + this.n; }
}
export const pick = (): { kind: 'a' } => ({ kind: 'a' });
"""
    command = f"{installed('node/node_modules/.bin/tsc')} --strict --noEmit --allowUnreachableCode false --lib es5 a.ts"
    assert run(tmp_path, "a.ts", broken(edit_of("a.ts", "", text)), command) == (0, "")


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.kt", "fun f(n: Int) = n * 2\nfun g() = 1\n", "= kotlin.run { if ("),
        ("a.kt", "fun f(n: Int) {\n    g { m -> m * 2 }\n}\n", "m -> if ("),
        ("a.cs", "class A { int F(int n) => n * 2; int G() => 1; }", "F(int n) => throw new"),
        ("a.cs", "class A { int F(int n) { switch (n) { case 1: return n * 2; } return 0; } }", "case 1: System."),
    ],
)
def test_kotlin_and_c_sharp(path, text, expected):
    content = broken(edit_of(path, text.replace("* 2", "* 3"), text))
    assert expected in content.decode()
    assert content.count(b"on-purpose") == 1
    assert not syntax_tree(path, content).has_error


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f():\n    return g('a', 1)\n", 'def f():\n    "Doc."\n    return (g(\n "a",  # b\n 1,\n))\n'),
        ("a.py", "def f(): return 1\ndef g(): return 2\n", "def f(): return 1\n"),
        ("a.py", "x = 1\n", ""),
        ("a.ts", "export function f(n) { return n }", "export type N = 1\nexport function f(n: N) { return n; }"),
        ("a.rs", "fn f() {}\n", "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { super::f() }\n}\n"),
    ],
)
def test_nothing_to_break(path, before, after):
    edit = edit_of(path, before, after)
    assert (broken(edit), altered_lines(edit)) == (None, frozenset())


def test_a_reformatted_or_moved_statement_is_not_altered():
    before = "def f():\n    return 'a'\ndef g():\n    return 1\ndef h(a):\n    if a:\n        g()\n        f()\n"
    after = 'def g():\n    return 1\ndef f():\n    return "a"\ndef h(a):\n    if a:\n        g()\n    f()\n'
    assert altered_lines(edit_of("a.py", before, after)) == {8}


def test_one_of_many_equal_statements_is_told_from_the_rest():
    before = "f()\n" * 500
    assert altered_lines(edit_of("a.py", before, before[:1000] + "g()\n" + before[1000:])) == {251}


@pytest.mark.parametrize(
    ("path", "imports", "function"),
    [
        ("main.py", "import math\n", "def root(n):\n    return math.sqrt(n)\n"),
        ("main.js", "const os = require('os')\n", "exports.home = () => os.homedir()\nmodule.exports = { os }\n"),
    ],
)
def test_an_import_counts_only_when_no_statement_changed(tmp_path, path, imports, function):
    assert run_broken(tmp_path, path, "", imports + function) == (0, "")
    assert BROKEN_MARK in run_broken(tmp_path, path, function, imports + function)[1]
    assert only_declares(edit_of(path, function, imports + function))
    assert not only_declares(edit_of(path, "", imports + function))


@pytest.mark.parametrize(
    ("path", "old", "setup", "function"),
    [
        ("main.py", "a = 1\n", "RATE = 5\nclass Till:\n    b = 1\n", "    def f(self):\n        return RATE\n"),
        ("main.js", "const on = () => 1\n", "const rate = 5\n", "on('new', () => {\n  return rate\n})\n"),
    ],
)
def test_what_loads_with_a_new_function_does_not_vouch_for_it(tmp_path, path, old, setup, function):
    assert run_broken(tmp_path, path, old, old + setup + function) == (0, "")
    assert 2 not in altered_lines(edit_of(path, old, old + setup + function))
    assert BROKEN_MARK in run_broken(tmp_path, path, old, old + setup)[1]
    assert BROKEN_MARK in run_broken(tmp_path, path, old.replace("1", "2"), old + setup + function)[1]


@pytest.mark.runners
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("main.py", "def f(a):\n    if a == 1:\n        return\n    second();\nf(N)\n"),
        ("main.js", "function f(a) { if (a == 1) return; second(); }\nf(N)\n"),
        ("main.rb", "def f(a)\n  return if a == 1\n  second();\nend\ndef second; end\nf(N)\n"),
        ("main.sh", "f() { [ $1 = 1 ] && return; second;\n}\nf N\n"),
    ],
)
def test_a_deleted_statement_is_not_reached_by_leaving_before_it(tmp_path, path, text):
    leaves, stays = text.replace("N", "1"), text.replace("N", "2")
    assert run_broken(tmp_path, path, leaves, without_call(leaves, "second")) == (0, "")
    assert BROKEN_MARK in run_broken(tmp_path, path, stays, without_call(stays, "second"))[1]


@pytest.mark.runners
def test_a_macro_that_the_grammar_cannot_read_does_not_break_the_whole_file(tmp_path):
    text = "#define UNUSED __attribute__((unused))\nint f(int a UNUSED) { return 1; }\nint main(void) { return 0; }\n"
    assert syntax_tree("main.c", text.encode()).has_error
    assert run_broken(tmp_path, "main.c", text, text.replace("1", "2")) == (0, "")


@pytest.mark.runners
def test_a_go_file_with_no_functions_crashes_when_it_is_linked(tmp_path):
    (tmp_path / "main.go").write_text("package main\nfunc main() {}\n")
    edit = edit_of("a.go", "package main\nconst N = 1\n", "package main\nconst N = 2\n")
    assert BROKEN_MARK in run(tmp_path, "a.go", broken(edit), "go run main.go a.go", "go")[1]


@pytest.mark.parametrize("before", ["#!/bin/sh\necho hello\n", "#!/bin/bash\necho hello\n"], ids=["shebang", "mode"])
def test_a_shebang_or_a_mode_matters_only_when_the_file_is_executed(tmp_path, before):
    content = broken(edit_of("tool", before, "#!/bin/bash\necho hello\n"))
    assert run(tmp_path, "tool", content, "bash tool") == (0, "hello\n")
    assert BROKEN_MARK in run(tmp_path, "tool", content, "./tool")[1]


def test_a_script_with_no_suffix_is_broken_by_statement(tmp_path):
    text = "#!/usr/bin/env bash\nf() { echo 1; }\n"
    assert run(tmp_path, "tool", broken(edit_of("tool", text, text.replace("1", "2"))), "./tool") == (0, "")


@pytest.mark.parametrize(
    ("path", "use"),
    [
        ("a.sql", "import sqlite3; sqlite3.connect(':memory:').executescript(text)"),
        ("a.html", "import jinja2; jinja2.Template(text)"),
        ("a.yaml", "import yaml; yaml.safe_load(text)"),
        ("a.py", "compile(text, 'a', 'exec')"),
    ],
)
def test_a_file_with_no_syntax_tree_fails_whatever_uses_it(tmp_path, path, use):
    edit = edit_of(path, "", "def (\n")
    command = f"$0 -c \"text = open('{path}').read(); print('read'); {use}\""
    code, output = run(tmp_path, path, broken(edit), command, sys.executable)
    assert (is_broken_as_a_whole(edit), altered_lines(edit), code) == (True, {1}, 1)
    assert output.startswith("read")


SWALLOWS = "exports.f = () => { try { 1001 } catch {} }\n"
CALLS = "const { it } = require('%s')\nit('calls', () => { require('../a.js').f() })\n"
GO_TEST = 'package calc\nimport "testing"\nfunc TestCalls(t *testing.T) { F() }\n'


@pytest.mark.runners
@pytest.mark.parametrize(
    ("runner", "path", "text", "test_path", "test"),
    [
        ("node-test", "a.js", SWALLOWS, "test/a.test.js", CALLS % "node:test"),
        ("jest", "a.js", SWALLOWS, "test/a.test.js", CALLS % "@jest/globals"),
        ("go", "a.go", "package calc\nfunc F() { defer func() { recover() }(); _ = 1001 }\n", "a_test.go", GO_TEST),
    ],
    ids=["node-test", "jest", "go"],
)
def test_a_handler_does_not_hide_the_crash_from_the_runner(tmp_path, runner, path, text, test_path, test):
    manifest, command = ("go.mod", "go test ./...") if runner == "go" else ("package.json", "npm test")
    content = broken(edit_of(path, text.replace("1001", "1"), text)).decode()
    seen = Harness(tmp_path).write({manifest: fixture(runner)[manifest], path: content, test_path: test}).run(command)
    assert seen.code != 0
    assert BROKEN_MARK in seen.out + seen.err
    assert seen.report.having("failed", "broken"), seen.report
