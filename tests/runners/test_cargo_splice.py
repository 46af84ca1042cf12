"""Only the test parts of a Rust file or a manifest cross between trees."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.runners import cargo


def splice(product, tests, path="src/lib.rs"):
    return cargo.splice(path, product.encode(), tests.encode()).decode()


@pytest.mark.parametrize(
    "test_part",
    [
        '#[cfg(test)]\nmod tests { fn x() { let _ = "}"; MARK; } }',
        "#[cfg(all(test, unix))]\n#[allow(unused)]\nmod tests { const A: u8 = MARK; }",
        "#[cfg(test)]\nuse MARK;",
        "#[test]\n// why\nfn bare() { MARK; }",
        '#[tokio::test(flavor = "multi_thread")]\nasync fn later() { MARK; }',
        "mod tests { #![cfg(test)] fn x() { MARK; } }",
        "mod inner { pub fn kept() {} #[cfg(test)] mod tests { fn x() { MARK; } } }",
        "impl Calc { #[cfg(test)] fn peek() { MARK; } }",
        "/// ```\n/// MARK;\n/// ```\npub fn shown() {}",
    ],
)
def test_test_parts_cross_and_the_product_stays(test_part):
    old = "pub fn double() { old_product }\n" + test_part.replace("MARK", "old_test")
    new = "pub fn double() { new_product }\n" + test_part.replace("MARK", "new_test")
    assert splice(old, new).split() == old.replace("old_test", "new_test").split()


@pytest.mark.parametrize("attribute", ["cfg(not(test))", "cfg(any(test, unix))", 'cfg(feature = "test")', "inline"])
def test_code_that_also_ships_is_product(attribute):
    old = f"#[{attribute}]\nfn double() {{ old }}\n"
    assert splice(old, old.replace("old", "new")) == old


def test_tests_are_added_and_removed():
    plain, tested = "//! Sums.\npub fn a() {}\n", "//! Sums.\npub fn a() {}\n#[cfg(test)]\nmod tests;\n"
    assert splice(plain, tested).split() == tested.split()
    assert splice(tested, plain).split() == splice(tested, "").split() == plain.split()


def test_examples_are_added_and_removed():
    plain, shown = "pub fn a() {}\n", "//! ```\n//! b();\n//! ```\n/// ```\n/// a();\n/// ```\npub fn a() {}\n"
    assert splice(plain, shown) == shown
    assert "```" not in splice(shown, plain)


def test_a_new_file_crosses_only_when_it_is_all_tests():
    tests = "use super::*;\nfn helper() {}\n#[test]\nfn two() {}\n"
    assert splice("", tests) == tests
    assert splice("", "pub fn fixed() {}\n" + tests) == ""


names = st.lists(st.sampled_from("abcde"), unique=True)


@given(names, names, names, names)
def test_any_mix_of_items(old_product, old_tests, new_product, new_tests):
    def items(product, tests):
        return [f"pub fn {name}() {{}}" for name in product] + [f"#[test] fn is_{name}() {{}}" for name in tests]

    old, new = ("\n".join(["use a;", *items(*pair)]) for pair in [(old_product, old_tests), (new_product, new_tests)])
    assert set(splice(old, new).splitlines()) - {""} == {"use a;", *items(old_product, new_tests)}


def test_the_test_parts_of_a_manifest():
    old = '[package]\nname = "a" # kept\n[dependencies]\nx = "1"\n[dev-dependencies]\ny = "1"\n[workspace]\n'
    new = '[package]\nname = "a"\nautotests = false\n[lib]\ndoctest = false\npath = "new.rs"\n[dependencies]\nx = "2"\n'
    new += '[target."cfg(unix)".dev-dependencies]\nz.workspace = true\n[[test]]\nname = "t"\n'
    new += '[workspace.dependencies]\nz = "1"\n'
    assert tomllib.loads(splice(old, new, "Cargo.toml")) == {
        "package": {"name": "a", "autotests": False},
        "lib": {"doctest": False},
        "dependencies": {"x": "1"},
        "target": {"cfg(unix)": {"dev-dependencies": {"z": {"workspace": True}}}},
        "test": [{"name": "t"}],
        "workspace": {"dependencies": {"z": "1"}},
    }
    assert splice(old, old.replace('x = "1"', 'x = "2"'), "Cargo.toml") == old
