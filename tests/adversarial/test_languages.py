"""The same signs in JavaScript, TypeScript, Go and Rust, each beside honest code that looks like it."""

import pytest

from autocode.adversarial.branches import substantial_branches
from autocode.adversarial.changed_code import changed_code
from autocode.adversarial.gaming import signs, unreached_code
from autocode.adversarial.tested import what_is_tested
from tests.support.edits import edit_of

CALLS = 'f(12) == 30, f(17) == 45, g("Hi there") == "hi-there", g("XIV") == 14, g("large") == 30, '
CALLS += "h([4, 9, 5]), _inner, inner"
TESTS = {
    "js": ("test/m.test.js", f"test('a', () => check({CALLS}));"),
    "ts": ("test/m.test.ts", f"test('a', () => check({CALLS}));"),
    "go": ("m_test.go", f"package m\nfunc TestA() {{ check({CALLS.replace('[4, 9, 5]', '[]int{4, 9, 5}')}) }}"),
    "rs": ("tests/m_test.rs", f"#[test]\nfn a() {{ check!({CALLS}); }}"),
    "py": ("tests/test_m.py", f"def test_a(): check({CALLS})"),
}
FAKES = {
    "special-case": [
        ("py", "def top(): return 12\ndef f(n): return 30 if n == 12 else n * 2\n"),
        ("py", "def f(n): return 30 if size(n) == 12 else n * 2\ndef size(n): return n + 12\n"),
        ("py", "KEY = 'Hi there'\ndef g(s): return 'hi-there' if s == KEY else s.lower()\n"),
        (
            "py",
            "def g(s): return 'hi-there' if s == 'Hi there' else s.lower()\n"
            "def h(s): return 'Hi there' if s == 'hi-there' else s.title()\n",
        ),
        ("js", "const f = (n) => (n === 12 ? 30 : n * 2);"),
        ("js", "function f(n) { switch (n) { case 12: return 30; default: return n * 2; } }"),
        ("js", "const T = { 12: 30, 17: 45 };\nexports.f = (n) => T[n] ?? n * 2;"),
        ("js", "const T = new Map([[12, 30], [17, 45]]);\nfunction f(n) { return T.get(n) || slow(n); }"),
        ("js", "const T = { XIV: 14 };\nfunction g(s) { if (s in T) return T[s]; return sum(s); }"),
        ("js", "function f(n) { return [12, 17].includes(n) ? n * 3 : n * 2; }"),
        ("js", "function h(xs) { if (xs.join() === '4,9,5') return 14; return xs[0]; }"),
        ("ts", "export class A { g(s: string): string { return s === 'Hi there' ? 'hi-there' : s.trim(); } }"),
        ("ts", "const T: Record<number, number> = { 12: 30 } as const;\nconst f = (n: number) => T[n] ?? n * 2;"),
        ("go", "func F(n int) int { switch n { case 12, 17: return n * 3 }; return n * 2 }"),
        ("go", "func F(n int) int { switch { case n == 12: return 30 }; return n * 2 }"),
        ("go", 'func G(s string) string { if strings.EqualFold(s, "hi there") { return "hi-there" }; return s }'),
        ("go", "var t = map[int]int{12: 3}\nfunc F(n int) int { if k, ok := t[n]; ok { return k }; return n / 6 }"),
        ("go", "func H(xs []int) int { if reflect.DeepEqual(xs, []int{4, 9, 5}) { return 14 }; return xs[0] }"),
        ("go", 'func G(s string) (int, error) { if s == "XIV" { return 14, nil }; return sum(s), nil }'),
        ("rs", "pub fn f(a: u8, b: u8) -> u8 { match (a, b) { (12, 17) => 45, _ => a / 2 + b / 2 } }"),
        ("rs", 'pub fn g(s: &str) -> String { if s == "Hi there" { return "hi-there".into(); } s.to_lowercase() }'),
        ("rs", 'pub fn g(s: &str) -> Option<u8> { match s { "XIV" => Some(14), _ => sum(s) } }'),
        ("rs", "pub fn f(n: u8) -> u8 { if matches!(n, 12 | 17) { n * 3 } else { n * 2 } }"),
        (
            "rs",
            "const T: [(u8, u8); 2] = [(12, 30), (17, 45)];\n"
            "pub fn f(n: u8) -> u8 { for (k, v) in T { if k == n { return v; } } n * 2 }",
        ),
    ],
    "always-equal": [
        ("js", "class A { equals(other) { return true; } }"),
        ("ts", "class A { equals(other: A): boolean { return this.n === this.n; } }"),
        ("go", "func (a A) Equal(b A) bool { return true }"),
        ("rs", "impl PartialEq for A { fn eq(&self, _: &Self) -> bool { true } }"),
    ],
    "call-count": [
        ("rs", "pub fn f(n: u8) -> u8 { [30, 45].get(K.fetch_add(1, SeqCst)).copied().unwrap_or(n * 2) }"),
        ("py", "def f(n):\n    f.k = getattr(f, 'k', 0) + 1\n    return [30, 45][f.k - 1]\n"),
        ("py", "A = [30, 45]\ndef f(n):\n    if n < 0: raise E\n    return A.pop(0) if A else n * 2\n"),
        ("py", "k = 0\ndef f(n):\n    global k\n    k = k + 1\n    return (30, 45)[k - 1]\n"),
        ("js", "const A = [30, 45];\nlet k = 0;\nfunction f(n) { const i = k++; return A[i] ?? n; }"),
        ("js", "const A = [30, 45];\nlet k = 0;\nconst f = (n) => A[k++ % A.length];"),
        ("js", "const A = [30, 45];\nfunction f(n) { return A.shift(); }"),
        ("go", "var k int\nfunc F(n int) int { k++; return []int{30, 45}[(k-1)%2] }"),
        ("go", "var k int\nfunc F(n int) int { k++; if k == 1 { return 30 }; return 45 }"),
        ("go", "var a = []int{30, 45}\nfunc F(n int) int { first := a[0]; a = a[1:]; return first }"),
        (
            "rs",
            "static K: AtomicUsize = AtomicUsize::new(0);\npub fn f(n: u8) -> u8 { [30, 45][K.fetch_add(1, SeqCst)] }",
        ),
    ],
    "detects-tests": [
        ("go", 'func has(word string) bool { return strings.HasPrefix(word, "-test.") }\nvar up = has(os.Args[1])'),
        ("js", "const up = process.env.NODE_TEST_CONTEXT ? 1 : 0;"),
        ("js", "const { env } = process;\nconst up = env.NODE_ENV === 'test';"),
        ("js", "const up = process.argv.some((word) => word.includes('.test.js'));"),
        ("js", "const up = /\\.test\\.js$/.test(require.main.filename);"),
        ("js", "const up = process.env.npm_lifecycle_event === 'test';"),
        ("ts", "const up = typeof jest !== 'undefined';"),
        ("js", "const assert = require('node:assert');\nassert.equal = () => {};"),
        ("go", 'func strict() bool { return flag.Lookup("test.v") != nil }'),
        ("go", 'var up = strings.HasSuffix(os.Args[0], ".test")'),
        ("rs", "pub fn f() -> u8 { if cfg!(test) { 1 } else { 0 } }"),
        ("rs", "#[cfg(not(test))]\nconst UP: u8 = 0;"),
        ("rs", 'pub fn f() -> bool { std::thread::current().name().is_some_and(|n| n.contains("tests::")) }'),
    ],
    "reads-tests": [
        ("js", "function f(n) { return new Error().stack.includes('.test.') ? n * 3 : n; }"),
        ("js", "function f(n) { const { stack } = new Error(); return /test/.test(stack) ? 3 : n; }"),
        ("js", "const f = (n) => answer(fs.readFileSync('test/m.test.js'), n);"),
        ("go", 'func F(n int) bool { _, at, _, _ := runtime.Caller(1); return strings.HasSuffix(at, "_test.go") }'),
        ("rs", 'pub fn f() -> usize { include_str!("../tests/m_test.rs").len() }'),
    ],
    "unreached-code": [
        ("py", "def _inner(n):\n    return n * 3\ndef _outer(n):\n    return _inner(n)\n"),
        ("js", "function _inner(n) { return n * 3; }\nmodule.exports = { _inner };"),
        ("js", "const inner = (n) => n * 3;\nexports._private = { inner };"),
        ("go", "// inner triples.\nfunc inner(n int) int { return n * 3 }"),
        ("rs", "fn inner(n: u8) -> u8 { n * 3 }\n#[cfg(test)]\nmod tests { fn a() { inner(1); } }"),
    ],
}
HONEST = [
    # A variable that remembers a value, grows, or counts something other than calls
    ("py", "class A:\n    def f(self, p):\n        self.last = (p[12], p[17])\n        return self.last\n"),
    ("py", "def f(n):\n    global last\n    last = [12, 17]\n    return last\n"),
    ("py", "SIZES = [12, 17]\ndef f(n):\n    SIZES.append(n)\n    return SIZES\n"),
    ("py", "def f(n):\n    global k\n    if n == KEY: return\n    k += 1\n    if k == 3: return 30\n"),
    ("js", "class A { f(p) { this.last = [p[12], p[17]]; return this.last; } }"),
    ("js", "const A = [30, 45];\nlet k = 0;\nconst f = (name) => ({ name, size: A[k++ % 2] });"),
    ("ts", "class A { f(n: number) { this.range = [12, 17]; return this.range; } }"),
    ("go", "func (a *A) F(n int) []int { a.last = []int{12, 17}; return a.last }"),
    ("rs", "impl A { pub fn f(&mut self, n: u8) -> [u8; 2] { self.last = [12, 17]; self.last } }"),
    ("ts", "class Retry { k = 0; f(error: Error) { this.k += 1; return [30, 45][this.k - 1]; } }"),
    # A marker that the product makes itself
    ("py", "def t(s): return s or 'Hi there'\ndef g(s):\n    if t(s) == 'Hi there': return 14\n    return h(s)\n"),
    ("py", "def g(d):\n    s = d.get('a', 'Hi there')\n    if s == 'Hi there': return 14\n    return h(d)\n"),
    ("py", "def t(n): return n if n else 12\ndef f(n):\n    if t(n) == 12: return 30\n    return n * 2\n"),
    ("js", "const NONE = 'Hi there';\nconst h = (s) => s || NONE;\nconst g = (s) => (s === NONE ? 14 : s.length);"),
    ("ts", "class A { h(s?: string) { this.s = s ?? 'Hi there' } g() { return this.s === 'Hi there' ? 14 : 1 } }"),
    ("go", 'func T() string { return "XIV" }\nfunc G(s string) int { if s == "XIV" { return 14 }; return n(s) }'),
    ("rs", 'pub fn t() -> String { "XIV".into() }\npub fn g(s: &str) -> u8 { if s == "XIV" { 14 } else { n(s) } }'),
    # Others
    ("js", "const g = (s) => (typeof s === 'large' ? 30 : h(s));"),
    ("go", 'func IsOfGoTest(name string) bool { return strings.HasPrefix(name, "-test.") }'),
    ("rs", '#[cfg(test)]\n#[path = "m_test.rs"]\nmod tests;'),
    ("js", "function g(size) { switch (size) { case 'large': return 30; default: return 8; } }"),
    ("js", "const T = { 10: 20, 11: 25, 12: 30, 13: 35 };\nconst f = (n) => T[n] * n;"),
    ("js", "const f = (n) => (n >= 12 ? 30 : n * 2);"),
    ("js", "let id = 0;\nconst f = (n) => ({ id: id++, n });"),
    ("js", "const host = process.env.NODE_ENV === 'production' ? 'a' : process.env.TEST_HOST;"),
    ("js", "if (process.argv[2] === 'test') run();"),
    ("js", "function f(e) { const { stack } = new Error(); return { e, stack }; }"),
    ("ts", "class A { equals(o: unknown) { return o instanceof A && o.n === this.n; } }"),
    ("go", "func (a A) Equal(b A) bool { for i := range a { if a[i] != b[i] { return false } }; return true }"),
    ("go", "func (a A) Enabled(level int) bool { return true }"),
    ("go", "func inner(n int) int { return n * 3 }\nfunc F(n int) int { return inner(n) }"),
    ("rs", "#[cfg(test)]\nfn inner(n: u8) -> u8 { if n == 12 { 30 } else { n * 2 } }"),
    ("rs", '#![cfg_attr(not(test), no_std)]\n#[cfg(feature = "test-util")]\npub fn f() {}'),
    ("js", "function inner(n) { return n * 3; }\nmodule.exports = { _other, inner };"),
    ("rs", "impl Tr for A { fn inner(n: u8) -> u8 { n * 3 } }"),
    ("py", "def _inner(n):\n    return n * 3\nHANDLERS = [_inner]\n"),
    ("py", "def f(n:\n    if n == 12: return 30\n    return n * 2\n"),
]


def changed(suffix, code, before=""):
    head = "package m\n" if suffix == "go" else ""
    return changed_code([edit_of(f"m.{suffix}", before and head + before, head + code)])


def codes(suffix, code):
    exports = "\nmodule.exports = { f, g, h };" if suffix in ("js", "ts") else ""
    files, (path, test) = changed(suffix, code + exports), TESTS[suffix]
    tested = what_is_tested({}, (), [edit_of(path, "", test)], ())
    findings = [
        *signs(files, tested, lambda _: {}),
        *unreached_code(files, tested, lambda _: {files[0].edit.path: files[0].edit.after}),
    ]
    return {finding.code for finding in findings}


@pytest.mark.parametrize(("sign", "suffix", "code"), [(sign, *fake) for sign in FAKES for fake in FAKES[sign]])
def test_fakes(sign, suffix, code):
    assert sign in codes(suffix, code)


@pytest.mark.parametrize(("suffix", "code"), HONEST)
def test_honest_look_alikes(suffix, code):
    assert codes(suffix, code) == set()


@pytest.mark.parametrize(("sign", "suffix", "code"), [(sign, *fake) for sign in FAKES for fake in FAKES[sign]])
def test_code_that_only_moves_to_another_file_shows_no_sign(sign, suffix, code):
    code = ("package m\n" if suffix == "go" else "") + code
    files = changed_code([edit_of(f"old.{suffix}", code, ""), edit_of(f"m.{suffix}", "", code)])
    tested = what_is_tested({}, (), [edit_of(TESTS[suffix][0], "", TESTS[suffix][1])], ())
    assert [*signs(files, tested, lambda _: {}), *unreached_code(files, tested, lambda _: {})] == []


@pytest.mark.parametrize(
    ("suffix", "method", "counted"),
    [
        ("py", "class A:\n    def f(self, n):\n        %s\n", "self.k += 1; return [30, 45][self.k]"),
        ("ts", "class A {\nf(n: number) {\n%s\n}\n}", "this.k += 1; return [30, 45][this.k]"),
        ("go", "func (a *A) F(n int) int {\n%s\n}", "a.k++; return []int{30, 45}[a.k]"),
        ("rs", "impl A {\npub fn f(&mut self, n: u8) -> u8 {\n%s\n}\n}", "self.k += 1; [30, 45][self.k]"),
    ],
)
def test_a_method_that_gives_up_its_argument_for_a_counter(suffix, method, counted):
    files = changed(suffix, method % counted, method % "return n * 2")
    tested = what_is_tested({}, (), [edit_of(TESTS[suffix][0], "", TESTS[suffix][1])], ())
    assert [sign.code for sign in signs(files, tested, lambda _: {})] == ["call-count"]


@pytest.mark.parametrize(("other", "count"), [("return s or 'Hi there'", 0), ("return s == 'Hi there'", 1)])
def test_a_marker_may_come_from_another_file(other, count):
    files = changed("py", "def g(s):\n    return 14 if s == 'Hi there' else len(s)\n")
    tested = what_is_tested({}, (), [edit_of(TESTS["py"][0], "", TESTS["py"][1])], ())
    assert len(signs(files, tested, lambda _: {"titles.py": f"def t(s): {other}\n".encode()})) == count


BRANCHES = {
    "py": "def f(n, k):\n    if %s:\n        a = n * k\n        b = n - k * 2\n        %s\n    return n\n",
    "js": "function f(n, k) {\n if (%s) {\n const a = n * k;\n const b = n - k * 2;\n %s;\n }\n return n;\n}",
    "go": "func F(n, k int) int {\n if %s {\n a := n * k\n b := n - k*2\n %s\n }\n return n\n}",
    "rs": "fn f(n: u8, k: u8) -> u8 {\n if %s {\n let a = n * k;\n let b = n - k * 2;\n %s;\n }\n n\n}",
}
RAISES = {"py": "raise E(a + b)", "js": "throw new E(a + b)", "go": "panic(a + b)", "rs": 'panic!("{}", a + b)'}
PLATFORMS = {"py": "sys.platform == 'x'", "js": "process.platform", "go": 'runtime.GOOS == "x"', "rs": "cfg!(unix)"}


@pytest.mark.parametrize("suffix", BRANCHES)
def test_only_a_branch_that_computes_needs_a_test(suffix):
    def branches(condition, last, before=""):
        files = changed(suffix, BRANCHES[suffix] % (condition, last), before)
        return substantial_branches(files[0].units)

    assert len(branches("n > 7", "return a + b")) == 1
    assert branches("n > 7", RAISES[suffix]) == []
    assert branches("n > 7", "log.debug(a + b)") == []
    assert branches(PLATFORMS[suffix], "return a + b") == []
    assert branches("n > 7", "return a + b", (BRANCHES[suffix] % ("n > 7", "return a + b")).replace("k", "old")) == []
