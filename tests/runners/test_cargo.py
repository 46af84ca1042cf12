"""`cargo test`, run for real."""

import pytest

from autocode.runners import cargo
from tests.runners.harness import Harness, Tree

pytestmark = pytest.mark.runners

MANIFEST = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
DOUBLE = "pub fn double(n: i32) -> i32 {\n    n + 2\n}\n"
TWO = "#[test]\nfn two() {\n    assert_eq!(double(2), 4);\n}\n"
THREE = '#[test]\nfn three() {\n    assert!(double(3) == 6, "not six");\n}\n'
TEST = "cargo test --offline"


def crate(tmp_path, text, manifest=""):
    return Harness(tmp_path).write({"Cargo.toml": MANIFEST.format("calc") + manifest, "src/lib.rs": DOUBLE + text})


def test_a_quiet_workspace_with_every_kind_of_test(tmp_path):
    documented = "/// ```\n/// assert_eq!(my_a::double(3), 6);\n/// ```\n" + DOUBLE
    panics = "#[cfg(test)]\nmod tests {\n#[test]\n#[should_panic]\nfn panics() { None::<u8>.unwrap(); }\n}\n"
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
        "a/Cargo.toml": MANIFEST.format("my-a"),
        "a/src/lib.rs": "mod inner;\n" + documented,
        "a/src/inner.rs": panics,
        "a/tests/api.rs": "use my_a::double;\n" + THREE,
        "b/Cargo.toml": MANIFEST.format("b") + '[[test]]\nname = "plain"\nharness = false\n',
        "b/src/lib.rs": DOUBLE,
        "b/tests/api.rs": "use b::double;\n" + TWO,
        "b/tests/plain.rs": "fn main() { assert_eq!(b::double(3), 6); }\n",
    }
    seen = Harness(tmp_path).write(files).run("cargo -q test --offline --color always")
    assert seen.outcomes == {
        "a/src/lib.rs::inner::tests::panics": "passed",
        "a/tests/api.rs::three": "failed",
        "a/src/lib.rs::double (doctest)": "failed",
        "b/tests/api.rs::two": "passed",
        "b/tests/plain.rs": "failed",
    }
    assert (seen.test("panics").file, seen.test("(doctest)").file) == ("a/src/inner.rs", "a/src/lib.rs")
    assert (seen.code, seen.report.finished, seen.test("three").failure.asserted) == (101, True, True)


@pytest.mark.parametrize("flags", ["", "-v", "-- --nocapture", "-- --nocapture --test-threads 1", "-- --show-output"])
def test_what_a_test_prints_is_not_a_result(tmp_path, flags):
    noisy = '#[test]\nfn noisy() { print!("ok\\nrunning late"); assert_eq!(double(3), 6); }\n'
    noisy += '#[test]\nfn chatty() { println!("    FAILED"); assert_eq!(double(2), 4); }\n'
    seen = crate(tmp_path, TWO + noisy).run(f"{TEST} --lib {flags}")
    assert seen.outcomes == {"src/lib.rs::two": "passed", "src/lib.rs::chatty": "passed", "src/lib.rs::noisy": "failed"}
    assert (seen.report.finished, seen.test("noisy").failure.asserted) == (True, True)


def test_filters_and_commands_that_run_no_tests(tmp_path):
    harness = crate(tmp_path, TWO + THREE)
    nothing = harness.run(f"{TEST} nothing")
    assert (nothing.code, nothing.report.runners, nothing.report.finished) == (0, ("cargo test",), True)
    assert nothing.outcomes == {}
    assert harness.run(f"{TEST} two --message-format short").outcomes == {"src/lib.rs::two": "passed"}
    assert harness.run(f"{TEST} --no-run && {TEST} -- --list").report.runners == ()
    assert "test two ... ok" in harness.run(f"{TEST} two 2>/dev/null").out


@pytest.mark.parametrize(
    ("text", "manifest", "cause"),
    [
        ("#[test]\nfn six() { assert_eq!(SIX, 6); }", "", "missing-name"),
        ("#[test]\nfn six() { double(3, 1); }", "", "missing-name"),
        ("fn broken( {", "", "load"),
        (TWO, '[dev-dependencies]\nleft-out-of-the-cache = "1"\n', "dependency"),
    ],
)
def test_a_build_that_fails(tmp_path, text, manifest, cause):
    seen = crate(tmp_path, text, manifest).run(TEST)
    assert [(test.file, test.failure.cause) for test in seen.report.having("broken")] == [("", cause)]
    assert (seen.code, seen.report.finished) == (101, True)
    assert "error" in seen.err


def test_a_doctest_that_cannot_find_a_name(tmp_path):
    seen = crate(tmp_path, "/// ```\n/// calc::fixed();\n/// ```\npub fn other() {}\n").run(f"{TEST} --doc")
    assert seen.cause("other (doctest)") == "missing-name"


def test_leaving_early_is_never_a_clean_run(tmp_path):
    seen = crate(tmp_path, "#[test]\nfn leaves() { std::process::exit(0); }").run(TEST)
    assert (seen.code, seen.report.finished) == (0, False)


def test_a_stack_overflow_names_its_test(tmp_path):
    text = "pub fn deep(n: u64) -> u64 { if n == 1 { 0 } else { deep(n + 2) + 1 } }\n#[test]\nfn sinks() { deep(0); }"
    assert crate(tmp_path, text).run(TEST).cause("sinks") == "behaviour"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_hang_names_its_test(tmp_path, threads):
    harness = crate(tmp_path, TWO + "#[test]\nfn loops() { loop { std::thread::park(); } }")
    seen = harness.run(f"{TEST} -- --test-threads={threads}", stop_at="loops")
    assert ([test.id for test in seen.report.unfinished], seen.report.finished) == (["src/lib.rs::loops"], False)


@pytest.mark.parametrize("through", ["variable", "settings"])
def test_build_output_stays_in_the_checkout(tmp_path, through):
    shared = tmp_path / "shared"
    harness = crate(tmp_path, TWO)
    if through == "settings":
        harness.write({".cargo/config.toml": f'[build]\ntarget-dir = "{shared}"\n'})
    seen = harness.run("cargo build --offline", {"CARGO_TARGET_DIR": str(shared)} if through == "variable" else {})
    assert (seen.code, shared.exists(), (harness.root / "target").exists()) == (0, False, True)


def test_suites():
    files = {"Cargo.toml": "[workspace]\n", "a/Cargo.toml": "", "fuzz/Cargo.toml": "[workspace]\n"}
    assert cargo.suites(Tree(files), "") == ["cargo test --workspace"]
    assert cargo.suites(Tree({"native/Cargo.toml": ""}), "") == ["cd native && cargo test"]
