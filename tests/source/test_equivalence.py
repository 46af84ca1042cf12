import pytest

from autocode.source.equivalence import is_same_data, removed_definitions

FUTURE = "from __future__ import annotations\n"
NEW_SYNTAX = "def f[T](a: T):\n    if a:\n        g('x')\n        h()\n"

SAME = [
    ("a.py", "f('a',1)\n", '"""Doc."""\n# Why.\nf(\r\n    "a",\r\n    (1),\r\n)\r\n'),
    ("a.py", "# -*- coding: utf-8 -*-\nx = u'a'\n", "x = 'a'\n"),
    ("a.py", "def f(a, *b, c=1):\n    d = a\n", "def f(a: int, *b: str, c: 'X' = 1) -> None:\n    d: Y = a\n"),
    ("a.py", "from typing import List\ndef f(a: List[int]): ...\n", "def f(a: list[int]): ...\n"),
    ("a.py", "def f(a): g()\n", f"{FUTURE}import typing\nif typing.TYPE_CHECKING:\n import b\ndef f(a: b.B): g()\n"),
    ("a.py", NEW_SYNTAX, NEW_SYNTAX.replace("'x'", '"x",') + "# The end.\n"),
    pytest.param("a.py", f"@{'a.' * 900}b\ndef f(): ...", f"@{'a.' * 900}b\ndef f(): ...\n", id="deep"),
    ("tool", "#!/usr/bin/env python3\nf( 1 )\n", "#!/usr/bin/env python3\nf(1)\n"),
    ("a.js", "f(a => (a + 1), {'k': 'it\\'s'})\n", 'f(\n  (a) => a + 1, // Why.\n  { k: "it\'s", },\n);\n'),
    ("a.js", "import {a, b as c} from 'x'\na(c)\n", 'import {\n  a,\n  b as c,\n} from "x";\na(c);\n'),
    ("a.jsx", "x = <p>one two</p>\n", "x = (\n  <p>\n    one\n    two\n  </p>\n)\n"),
    ("a.ts", "export const f = (a) => g(a)\n", "export const f = <T>(a?: T): U => g<T>(a! as V)\n"),
    ("a.ts", "class A { b = 1 }\n", "import { I } from './i'\nclass A implements I { private readonly b: 1 = 1 }\n"),
    ("a.ts", None, "import type { B } from './b'\nexport type U = B | 1\nexport interface A { u: U }\n"),
    (
        "a.go",
        'package a\nimport "os"\nimport "io"\nvar A = f(1)\n',
        'package a\nimport (\n"io"\n"os"\n)\nvar A = f(1,\n)\n',
    ),
    ("doc.go", None, "// Package a adds.\npackage a\n"),
    ("a.rs", "use b::{d, c};\nfn f() { g(1) }", "use b::c;\nuse b::d;\n/// Doc.\n#[allow(unused)]\nfn f() { g(1,) }"),
    ("a.rs", "fn f() { match a { 1 => g(|b| c), } }", "fn f() { match a { 1 => { g(|b| { c }) } } }"),
    ("A.java", "class A { int f() { return (1); } }", "/** Doc. */\nclass A {\n  int f() {\n    return 1;\n  }\n}\n"),
    ("a.rb", "puts 'a'; b\n", '# Why.\nputs "a"\nb\n'),
    ("a.php", "<?php f('a');", '<?php\n/** @param int $a */\nf("a",);\n'),
    ("a.c", "int f(){return 1;}", "/* Why. */\nint f() {\n  return 1;\n}\n"),
    ("a.sh", "if a; then b; fi\n", "# Why.\nif a\nthen\n  b\nfi\n"),
    ("a.sql", "SELECT 1;\n", "-- Why.\n\nSELECT 1;\n"),
    ("a.sql", "SELECT 1;\n", "/* Why\n not. */\nSELECT 1; -- Why.\n"),
    ("a.sql", "-- name: A :one\nSELECT 1;\n", "-- Why.\n-- name: A :one\nSELECT 1;\n"),
    ("a.h", "API int f(int a UNUSED) {\n", "/** Doc. */\nAPI int f(int a UNUSED) { // Why.\n"),
    ("a.py", "from a import c, b\nb(c)\n", "from a import b, c\nb(c)\n"),
    ("a.js", "import {b, a} from 'x'\na(b, .50, 0XA)\n", "import {a, b} from 'x'\na(b, 0.5, 0xa) // +1\n"),
    ("a.jsx", "x = <p>a <b/></p>\n", 'x = <p>\n  a{" "}\n  <b/>\n</p>\n'),
    ("a.rs", "fn f() { if a { return } }", "fn f() { if a { return; } }"),
    ("a.sh", "a b c\n", "a b \\\n  c\n"),
    ("Makefile", "a:\n\tb\n", "# Why.\na:\n\tb\n"),
]
DIFFERENT = [
    ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
    ("a.py", NEW_SYNTAX, NEW_SYNTAX.replace("        h()", "    h()")),
    ("a.py", "a()\nb()\n", "a()\n  b()\n"),
    ("a.py", "@login\ndef f(): ...\n", "def f(): ...\n"),
    ("a.py", "def f(a=1): ...\n", "def f(a=True): ...\n"),
    ("a.py", "x = '1'\n", "x = 1\n"),
    ("a.py", "x = (1,)\n", "x = (1)\n"),
    ("a.py", "import a\n", ""),
    ("a.py", "from a import b\nb()\n", "from c import b\nb()\n"),
    ("a.py", "from typing import cast\ncast(a, b)\n", "cast(a, b)\n"),
    ("a.py", "from typing import Any\ndef f(a: Any): ...\n", "def f(a: Any): ...\n"),
    ("a.py", "class A:\n    def f(self): ...\n", "class A:\n    def f(self) -> A: ...\n"),
    ("a.py", "class A(Model):\n    b: int = 1\n", "class A(Model):\n    b: str = 1\n"),
    ("a.py", "class A(Model):\n    b: int\n", f"{FUTURE}class A(Model):\n    b: int\n"),
    ("a.py", "@app.get('/')\ndef f(a: int): ...\n", "@app.get('/')\ndef f(a: str): ...\n"),
    ("a.py", "def f(a: int): ...\nrun(f)\n", "def f(a: str): ...\nrun(f)\n"),
    ("a.py", "'Usage: a'\nparse(__doc__)\n", "'Usage: b'\nparse(__doc__)\n"),
    ("a.py", "#!/usr/bin/python3\n", "#!/usr/bin/python9\n"),
    ("a.py", "#!/usr/bin/python3\n", "#!/usr/bin/python3\r\n"),
    ("a.py", "a()\n", "# -*- coding: latin-1 -*-\na()\n"),
    ("a.py", "@route\ndef f(): ...\n", ""),
    ("a.py", "class A(Model): ...\n", ""),
    ("a.py", "def main(): ...\n", ""),
    ("a.py", "a = connect()\n", ""),
    ("a.py", "class A(B):\n    x = 1\n    def _f(self): ...\n", "class A(B):\n    x = 1\n"),
    ("a.py", "def f(): ...\nf()\n", "f()\n"),
    ("a.py", "def on_a(): ...\nglobals()[name]()\n", "globals()[name]()\n"),
    ("a.py", "import hooks\ndef f(): ...\n", ""),
    ("a.py", "def f(): ...\nif __name__ == '__main__':\n    f()\n", None),
    ("a.js", "x = (a + b) * c\n", "x = a + b * c\n"),
    ("a.js", "x = (a?.b).c\n", "x = a?.b.c\n"),
    ("a.js", "x = [a,,]\n", "x = [a,]\n"),
    ("a.js", "x = `a  ${b}`\n", "x = `a ${b}`\n"),
    ("a.js", "function f() { return 1 }\n", "function f() { return\n1 }\n"),
    ("a.js", "a;\n(b)\n", "a\n(b)\n"),
    ("a.js", "'use client'\na()\n", "a()\n"),
    ("a.js", "import(/* webpackIgnore: true */ 'a')\n", "import('a')\n"),
    ("a.js", "import a from 'x'\na()\n", "import {a} from 'x'\na()\n"),
    ("a.js", "export default function page() {}\n", None),
    ("a.js", "a()\n", "a(\n"),
    ("a.jsx", "x = <p>a <b/></p>\n", "x = <p>a\n<b/></p>\n"),
    ("a.ts", "import './a'\n", ""),
    ("a.ts", "import { a } from 'a'\na()\n", "import type { a } from 'a'\na()\n"),
    ("a.ts", "class A { constructor(private b: B) {} }\n", "class A { constructor(b: B) {} }\n"),
    ("a.ts", "@Injectable()\nclass A { constructor(b: B) {} }\n", "@Injectable()\nclass A { constructor(b: C) {} }\n"),
    ("a.ts", None, "export enum A { B }\n"),
    ("a.go", "//go:build linux\n\npackage a\n", "//go:build windows\n\npackage a\n"),
    ("a.go", 'package a\n// int a = 1;\nimport "C"\n', 'package a\n// int a = 2;\nimport "C"\n'),
    ("a.go", "package a\n", "package b\n"),
    ("a.go", "package a\nfunc init() { b() }\n", "package a\n"),
    ("a.go", "package a\nfunc Public() {}\n", "package a\n"),
    ("a.go", "package a\nconst (\na = iota\nb\nC\n)\n", "package a\nconst (\na = iota\nC\n)\n"),
    ("a.go", "package a\nconst (\nA = 1\nb = 2\nC\n)\n", "package a\nconst (\nA = 1\nC\n)\n"),
    ("a.go", "package a\nvar a = register()\n", "package a\n"),
    ("a.go", 'package a\nimport _ "driver"\n', None),
    ("a.go", 'package a\nimport (\n_ "driver"\n)\nfunc f() { driver() }\n', "package a\n"),
    ("a.rs", "fn f() -> i32 { 1 }", "fn f() -> i32 { 1; }"),
    ("a.rs", "fn f() { (a.b)() }", "fn f() { a.b() }"),
    ("a.rs", "pub fn f() {}", ""),
    ("a.rs", "#[no_mangle]\nfn f() {}\nfn g() {}", "#[no_mangle]\nfn g() {}"),
    ("a.rs", "impl Iterator for A { fn size_hint() {} }", "impl Iterator for A { }"),
    ("A.java", "class A { @PostConstruct private void f() {} }", "class A { }"),
    ("A.java", "class A { public static void main(String[] a) {} }", None),
    ("a.rb", "# frozen_string_literal: true\na\n", "a\n"),
    ("a.rb", "def ok?\n  a\nend\nok?\n", "ok?\n"),
    ("a.rb", "puts '#{a}'\n", 'puts "#{a}"\n'),
    ("a.php", '<?php /** @IsGranted("admin") */ function f() {}', "<?php function f() {}"),
    ("a.sh", "a '$b'\n", 'a "$b"\n'),
    ("a.sh", "a\n", "a\r\n"),
    ("a.sh", "cat <<E\n# a\n$b\nE\n", "cat <<E\n# c\n$b\nE\n"),
    ("a.sql", "-- +goose Up\nDROP TABLE a;\n", "-- +goose Down\nDROP TABLE a;\n"),
    ("a.sql", "SELECT '\n-- a\n';\n", "SELECT '\n-- b\n';\n"),
    ("a.sql", "DROP TABLE a;\n", "-- DROP TABLE a;\n"),
    ("Makefile", "a:\n\tb\n", "a:\n    b\n"),
    ("Makefile", "A = b\n", "A = b # Why.\n"),
    ("Dockerfile", "COPY <<E /a\n#!/bin/sh\nE\n", "COPY <<E /a\n#!/bin/bash\nE\n"),
    ("a.sql", "SELECT /*+ a */ 1;\n", "SELECT /*+ b */ 1;\n"),
    ("a.sql", "-- {{ config(a=1) }}\n", "-- {{ config(a=2) }}\n"),
    ("a.sh", "a ${b,}\n", "a ${b}\n"),
    ("a.php", "<?php f(<<<'E'\n  a\n  E);", "<?php f(<<<'E'\n  a\nE);"),
    ("a.php", "<?php class A {\n/** @test */ function f() {} }", "<?php class A {\nfunction f() {} }"),
    ("a.ts", "export @I() class A { constructor(b: B) {} }", "export @I() class A { constructor(b: C) {} }"),
    ("BUILD", "a()\n", "a(((\n"),
]
REMOVALS = [
    ("a.py", "import os, re\nA = 1\ndef _f(): os.x(A)\nre.y()\n", "import re\nre.y()\n", "A:exported _f:project"),
    ("a.py", "class A:\n    def _f(self): ...\n", "class A:\n    pass\n", "_f:project"),
    ("a.js", "import {a, b} from 'x'\nconst f = () => a()\nb()\n", "import {b} from 'x'\nb()\n", "f:file"),
    ("a.js", "exports.f = () => a()\nb()\n", "b()\n", "f:exported"),
    ("a.ts", "export function f() {}\nexport class A { private g() {} }", "export class A {}", "f:exported g:file"),
    ("a.go", 'package a\nimport "os"\nconst b = 1\nfunc f() { os.Exit(b) }\n', "package a\n", "b:folder f:folder"),
    (
        "a.rs",
        "use a::{B, C};\n#[allow(dead_code)]\nfn f(b: B) {}\npub fn g(c: C) {}",
        "use a::C;\npub fn g(c: C) {}",
        "f:project",
    ),
    ("A.java", "import a.B;\nclass A { private B f() { return g(); } }", "class A { }", "f:file"),
    ("a.cs", "class A { private void F() { G(); } }", "class A { }", "F:project"),
    ("a.kt", "private fun f() {\n  g()\n}\n", "", "f:file"),
    ("a.c", "static int f(void) { return g(); }\n", "", "f:project"),
    ("a.php", "<?php class A { private function f() { g(); } }", "<?php class A { }", "f:project"),
    ("a.rb", "def f\n  g\nend\n", "", "f:exported"),
]


def removed(path, before, after):
    return removed_definitions(path, *(None if source is None else source.encode() for source in (before, after)))


@pytest.mark.parametrize(("path", "before", "after"), SAME)
def test_the_same_program(path, before, after):
    assert removed(path, before, after) == removed(path, after, before) == {}


def test_a_comment_that_is_not_utf_8():
    assert removed_definitions("a.py", b"# \xe9\nx = 1\n", b"# \xe9\nx = 2\n") is None


@pytest.mark.parametrize(("path", "before", "after"), DIFFERENT)
def test_another_program(path, before, after):
    assert removed(path, before, after) is None


@pytest.mark.parametrize(("path", "before", "after", "scopes"), REMOVALS)
def test_only_definitions_are_removed(path, before, after, scopes):
    assert removed(path, before, after) == dict(pair.split(":") for pair in scopes.split())
    assert removed(path, after, before) is None


@pytest.mark.parametrize(
    ("path", "before", "after", "is_same"),
    [
        ("a.json", b'{"a":[1]}', b'{\n  "a": [1]\n}\n', True),
        ("a.json", b'{"a":1}', b'{"a":true}', False),
        ("a.json", b'{"a":1,"b":2}', b'{"b":2,"a":1}', False),
        ("a.json", b"{", b"{ ", False),
        ("a.toml", b"a='b'", b'# Why.\na = "b"\n', True),
        ("a.yml", b"a: [b, !Ref c]", b"# Why.\na:\n  - 'b'\n  - !Ref c\n", True),
        ("a.yml", b"a: '3.10'", b"a: 3.10", False),
        ("a.yml", b"a:\n  b: 1\n  c: 2", b"a:\n  b: 1\nc: 2", False),
        ("a.yml", b"a: [", b"a:  [", False),
    ],
)
def test_the_same_data(path, before, after, is_same):
    assert is_same_data(path, before, after) == is_same
