"""`go test`, run for real."""

import json

import pytest

from autocode.model.runs import TestName
from autocode.runners import go
from tests.runners.harness import Harness, Tree, current_go, fixture

pytestmark = pytest.mark.runners

TWO = 'func TestTwo(t *testing.T) { if Double(2) != 4 { t.Fatal("wrong") } }\n'
THREE = 'func TestThree(t *testing.T) { if Double(3) != 6 { t.Fatal("not six") } }\n'


def source(text, *imports, package="calc"):
    return f"package {package}\n" + "".join(f'import "{name}"\n' for name in imports) + text


def module(tmp_path, tests, *imports, **more):
    files = {f"{name}.go": text for name, text in more.items()}
    return Harness(tmp_path).write(fixture("go") | {"calc_test.go": source(tests, "testing", *imports)} | files)


def test_subtests_packages_and_no_fail_fast(tmp_path):
    rows = 'func TestRows(t *testing.T) { for _, n := range []int{3, 2} { n := n; t.Run(fmt.Sprint("n ", n), '
    rows += "func(t *testing.T) { t.Parallel(); if Double(n) != 2*n { t.Fail() } }) } }\n"
    harness = module(tmp_path, THREE + rows, "fmt")
    harness.write({"sub/a_test.go": source("func TestA(t *testing.T) { t.Log(t) }", "testing", package="sub")})
    seen = harness.run("cd sub && go test -failfast ../...", {"GOFLAGS": "-failfast"})
    assert seen.outcomes == {
        "TestThree": "failed",
        "TestRows": "failed",
        "TestRows/n_3": "failed",
        "TestRows/n_2": "passed",
        "sub::TestA": "passed",
    }
    assert (seen.test("n_3").file, seen.test("TestA").file) == ("calc_test.go", "sub/a_test.go")
    assert (seen.code, seen.report.finished, seen.report.unfinished) == (1, True, ())


def test_the_output_is_in_the_form_that_was_asked_for(tmp_path):
    harness = module(tmp_path, TWO + THREE)
    brief, verbose, raw = (harness.run(f"go test {flag} .") for flag in ("", "-v", "-json"))
    assert "not six" in brief.out
    assert "TestTwo" not in brief.out
    assert "--- PASS: TestTwo" in verbose.out
    assert all("Action" in json.loads(line) for line in raw.out.splitlines())
    assert brief.outcomes == verbose.outcomes == raw.outcomes == harness.run("go test calc.go calc_test.go").outcomes


def test_results_are_never_cached(tmp_path):
    assert "cached" not in module(tmp_path, TWO).run("go test . && go test .").out


def test_a_filter_that_matches_nothing(tmp_path):
    seen = module(tmp_path, THREE).run("go test -run Nothing ./...")
    assert (seen.code, seen.report.runners, seen.report.finished, seen.outcomes) == (0, ("go test",), True, {})


def test_commands_that_run_no_tests(tmp_path):
    seen = module(tmp_path, THREE).run("go vet ./... && go test -list . && go test -c -o test")
    assert (seen.code, seen.report.runners) == (0, ())
    assert "TestThree" in seen.out


@pytest.mark.parametrize(
    ("tests", "imports", "product", "cause"),
    [
        ("func TestSix(t *testing.T) { t.Log(Six) }", [], "", "missing-name"),
        ("func TestSix(t *testing.T) { Double(3, 1) }", [], "", "missing-name"),
        ("func TestSix(t *testing.T) { fresh.X() }", ["example.com/calc/fresh"], "", "missing-name"),
        ("func TestSix(t *testing.T) { out.X() }", ["example.invalid/left/out"], "", "dependency"),
        (TWO, [], "var x int = Six", "load"),
        (TWO, [], "func init() { First(nil) }", "behaviour"),
    ],
)
def test_a_package_that_cannot_build_or_start(tmp_path, tests, imports, product, cause):
    seen = module(tmp_path, tests, *imports, more=source(product)).run("go test ./...", {"GOPROXY": "off"})
    assert [(test.outcome, test.failure.cause) for test in seen.report.tests.values()] == [("broken", cause)]
    assert seen.code != 0
    assert seen.report.finished


def test_output_with_no_last_newline_and_a_test_that_ends_the_process(tmp_path):
    prints = 'func TestPrints(t *testing.T) { fmt.Print("no newline") }\n'
    harness = module(tmp_path, prints + THREE + "func TestLeaves(t *testing.T) { os.Exit(3) }", "fmt", "os")
    assert harness.run("go test -run Prints .").outcomes == {"TestPrints": "passed"}
    assert harness.run("go test -run 'Prints|Three' .").outcomes == {"TestPrints": "passed", "TestThree": "failed"}
    assert harness.run("go test .").outcomes == {"TestPrints": "passed", "TestThree": "failed", "TestLeaves": "failed"}


def test_a_broken_package_does_not_stand_for_those_beneath_it(tmp_path):
    harness = module(tmp_path, "func TestSix(t *testing.T) { t.Log(Six) }")
    harness.write({"sub/a_test.go": source("func TestA(t *testing.T) { t.Log(t) }", "testing", package="sub")})
    assert harness.run("go test ./...").outcomes == {"calc_test.go": "broken", "sub::TestA": "passed"}


@pytest.mark.parametrize("leave", ["func init() { syscall.Exit(0) }", "func Leave() { syscall.Exit(0) }"])
def test_leaving_early_is_never_a_clean_run(tmp_path, leave):
    tests = "func TestLeave(t *testing.T) { Leave() }" if "Leave" in leave else THREE
    seen = module(tmp_path, tests, more=source(leave, "syscall")).run("go test ./...")
    assert (seen.code, seen.report.finished) == (0, False)


@pytest.mark.parametrize(
    ("main", "finished"),
    [
        ('if os.Getenv("DB") == "" { os.Exit(0) }; os.Exit(m.Run())', True),
        ("os.Exit(0)", False),
        ("/* m.Run() */ _ = os.Args", False),
        ("os.Exit(0); m.Run()", False),
    ],
)
def test_a_test_main_may_decline_to_run_but_not_always_leave(tmp_path, main, finished):
    seen = module(tmp_path, THREE + f"func TestMain(m *testing.M) {{ {main} }}", "os").run("go test ./...")
    assert (seen.report.finished, seen.outcomes) == (finished, {"TestThree": "skipped"})


@pytest.mark.parametrize("current", [False, True])
def test_tests_behind_a_tag_and_a_very_long_name(tmp_path, current):
    long = 'func TestLong(t *testing.T) { t.Run(strings.Repeat("x", 1500), func(t *testing.T) { Double(2) }) }\n'
    harness = module(tmp_path, long, "strings").write(
        {"db/db.go": source("func Open() int { return 1 }", package="db")}
    )
    harness.write(
        {
            "db/db_test.go": "//go:build integration\n\n"
            + source("func TestOpen(t *testing.T) {}", "testing", package="db")
        }
    )
    seen = harness.run("go test -cover ./...", current_go() if current else {})
    assert (seen.code, seen.report.finished, list(seen.outcomes.values())) == (0, True, ["passed"] * 2)


def test_a_compile_error_names_each_file_that_has_one(tmp_path):
    many = "".join(f"func TestN{n}(t *testing.T) {{ t.Log(Gone{n}) }}\n" for n in range(12))
    others = {
        "fine_test": source(TWO, "testing"),
        "late_test": source("func TestL(t *testing.T) { Gone() }", "testing"),
    }
    broken = module(tmp_path, many, **others).run("go test ./...").report.having("broken")
    assert [test.file for test in broken if test.failure.file == test.file] == ["calc_test.go", "late_test.go"]


def test_a_hang_names_its_test(tmp_path):
    waits = "func TestWaits(t *testing.T) { t.Parallel() }\n"
    harness = module(tmp_path, TWO + waits + "func TestLoops(t *testing.T) { time.Sleep(time.Hour) }", "time")
    assert [test.id for test in harness.run("go test .", stop_at="TestLoops").report.unfinished] == ["TestLoops"]
    assert harness.run("go test -timeout 300ms .").cause("TestLoops") == "hang"


def test_a_port_in_use(tmp_path):
    text = 'func TestPort(t *testing.T) { a, _ := net.Listen("tcp", "127.0.0.1:0"); '
    text += '_, err := net.Listen("tcp", a.Addr().String()); t.Fatal(err) }'
    assert module(tmp_path, text, "net").run("go test .").cause("TestPort") == "port"


def test_no_stand_in_without_go(tmp_path):
    assert go.instrument(Harness(tmp_path).paths(), {"PATH": str(tmp_path)}) == {}


def test_a_suite_for_each_module_with_tests():
    names = ["go.mod", "a/go.mod", "a/x_test.go", "my tool/go.mod", "my tool/b/x_test.go", "testdata/go.mod"]
    commands = go.suites(Tree(dict.fromkeys(names, "")), "")
    assert commands == ["cd a && go test ./...", "cd 'my tool' && go test ./..."]


def test_a_run_is_narrowed_to_the_tests_of_the_files_that_are_asked_for(tmp_path):
    harness = module(tmp_path, TWO, other_test=source(THREE, "testing"))
    assert harness.run("go test ./...", harness.only("calc_test.go")).outcomes == {"TestTwo": "passed"}


@pytest.mark.runners
def test_subtests_are_the_rows_of_their_test(tmp_path):
    inner = 't.Run("x y", func(t *testing.T) { t.Run("z", func(t *testing.T) {}) })'
    seen = module(tmp_path, f"func TestA(t *testing.T) {{ {inner} }}").run("go test ./...")
    assert seen.test("TestA/x_y/z").name == TestName(("TestA",), ("x_y", "z"))


def test_the_tests_behind_a_panic_are_run(tmp_path):
    panics = "func Test{}(t *testing.T) {{ panic(1) }}\n"
    seen = module(tmp_path, panics.format("A") + THREE + panics.format("B") + TWO).run("go test ./...")
    assert seen.outcomes == {"TestA": "failed", "TestThree": "failed", "TestB": "failed", "TestTwo": "passed"}
    assert (seen.code, seen.report.finished) == (1, True)
