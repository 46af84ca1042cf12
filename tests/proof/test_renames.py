"""A test that only follows a move or a rename is the same test, in every language."""

import pytest

from autocode.model.runs import Failure
from tests.support.world import World, changed, reported

SHOP = "def label(n):\n    return n\n"
TEST = "import shop\n\nLIMIT = 1\n\ndef test_it():\n    assert shop.label(LIMIT) == 'n=1'\n"
JS_TEST = "const { label } = require('../shop.js')\ntest('test_it', () => { assert.equal(label(1), 'n=1') })\n"
GO_TEST = 'package shop\nimport "testing"\nfunc TestIt(t *testing.T) { if Label(1) != "n=1" { t.Fatal("no") } }\n'
RUST_TEST = 'use shop::label;\n#[test]\nfn test_it() { assert_eq!(label(1), "n=1"); }\n'
RENAMED = {"shop.py": (SHOP, SHOP.replace("label", "caption"))}
MOVED = {"shop.py": (SHOP, ""), "store/labels.py": ("", SHOP)}
FOLLOWS_THE_MOVE = TEST.replace("shop", "store.labels")


def is_followed(product, tests, name="test_it", new_name=None, cause="missing-name"):
    """Each file is given as its text before and after. The first test file is the old one, and the last the new."""
    files = {}
    for path, (before, after) in (product | tests).items():
        is_a_test = path in tests and "conftest" not in path
        files |= changed(path, "test" if path in tests else "product", before, after, holds_tests=is_a_test)
    old_path, new_path = next(iter(tests)), list(tests)[-1]
    old, new = f"{old_path}::{name}", f"{new_path}::{new_name or name}"
    trees = {"base": {old: "passed"}, "candidate": {new: "passed"}, "flip": {}}
    world = World(trees | {"replay": {old: reported(old, "failed", Failure(cause))}})
    proof = world.having(files=files, proof_kind="preserve").judge().proof
    assert (proof.followed, proof.changed) in (((old,), ()), ((), (old,)))
    return bool(proof.followed)


@pytest.mark.parametrize(
    ("product", "tests"),
    [
        (RENAMED, {"test_a.py": (TEST, TEST.replace("label", "caption"))}),
        (MOVED, {"test_a.py": (TEST, FOLLOWS_THE_MOVE)}),
        (MOVED, {"test_a.py": (TEST, ""), "test_b.py": ("", FOLLOWS_THE_MOVE + "\ndef test_more():\n    assert 1\n")}),
        (
            {"shop.js": ("exports.label = n => n", ""), "lib/text.js": ("", "exports.caption = n => n")},
            {"a.test.js": (JS_TEST, JS_TEST.replace("label", "caption").replace("shop.js", "lib/text.js"))},
        ),
        (
            {"src/lib.rs": ("pub fn label() {}", "pub fn caption() {}")},
            {"tests/a.rs": (RUST_TEST, RUST_TEST.replace("label", "caption"))},
        ),
    ],
)
def test_a_test_that_follows(product, tests):
    assert is_followed(product, tests)


def test_a_go_test_may_be_renamed_with_its_subject():
    product = {"shop.go": ("package shop\nfunc Label() {}", "package shop\nfunc Caption() {}")}
    tests = {"a_test.go": (GO_TEST, GO_TEST.replace("Label", "Caption").replace("TestIt", "TestCaption"))}
    assert is_followed(product, tests, "TestIt", "TestCaption", "load")


@pytest.mark.parametrize(
    ("product", "after"),
    [
        (MOVED, FOLLOWS_THE_MOVE.replace("n=1", "N=1")),
        (MOVED, FOLLOWS_THE_MOVE.replace("LIMIT = 1", "LIMIT = 2")),
        (MOVED, FOLLOWS_THE_MOVE.replace("==", "!=")),
        (MOVED, FOLLOWS_THE_MOVE.replace(" == 'n=1'", "")),
        (MOVED, "import store.labels\n\nLIMIT = 1\n"),
        ({"shop.py": (SHOP, SHOP + "def old_label(n):\n    return n\n")}, TEST.replace("label", "old_label")),
        ({"shop.py": (SHOP, SHOP + "x = 1\n"), "legacy.py": ("", SHOP)}, TEST.replace("shop", "legacy")),
    ],
    ids=["value", "constant", "operator", "weakened", "dropped", "other function", "old copy"],
)
def test_a_move_hides_no_other_edit(product, after):
    assert not is_followed(product, {"test_a.py": (TEST, after)})


def test_a_move_hides_no_edited_helper():
    tests = {
        "test_a.py": (TEST, ""),
        "conftest.py": ("STRICT = 1\n", "STRICT = 0\n"),
        "test_b.py": ("", FOLLOWS_THE_MOVE),
    }
    assert not is_followed(MOVED, tests)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("assert fails(shop.label) == 'empty'", True),
        ("assert fails(shop.label) == 'label is empty'", False),
        ("assert shop.fields() == ['label']", False),
        ("assert mock.patch.object(shop, 'label')", True),
        ("make_label = shop.label; assert make_label(1)", True),
    ],
)
def test_an_old_form_that_fails_in_another_way_follows_only_with_its_strings_unchanged(line, expected):
    before = f"import shop\n\ndef test_it():\n    {line}\n"
    tests = {"test_a.py": (before, before.replace("label", "caption"))}
    assert is_followed(RENAMED, tests, cause="behaviour") == expected


def test_a_new_fixture_that_brings_the_old_behaviour_back_follows_no_rename():
    before = "import shop\n\ndef test_it():\n    assert shop.total(1) == 1\n\ndef test_other():\n    shop.label(1)\n"
    after = before.replace("label", "caption")
    fixture = "\n@fixture(autouse=True)\ndef old(monkeypatch):\n    monkeypatch.setattr(shop, 'total', int)\n"
    assert not is_followed(RENAMED, {"test_a.py": (before, after + fixture)}, cause="behaviour")


def test_a_test_that_turns_to_another_module_has_not_been_renamed():
    before = "from shop import label, total\n\ndef test_it():\n    assert total(label) == 1\n"
    after = before.replace("shop import label, total", "shop import caption\nfrom old import total")
    after = after.replace("label", "caption").replace("from shop import caption", "from other import caption")
    assert not is_followed(RENAMED, {"test_a.py": (before, after)}, cause="behaviour")


HELPER = "import shop\n\nWIDTH = 1\n\ndef item():\n    return shop.label(WIDTH)\n"
NEW_HELPER = HELPER.replace("label", "caption")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (HELPER, NEW_HELPER, True),
        (HELPER, NEW_HELPER + "\ndef other():\n    return 2\n", True),
        (HELPER, NEW_HELPER.replace("(WIDTH)", "(WIDTH).lower()"), False),
        (HELPER, NEW_HELPER.replace("= 1", "= 1 + 1"), False),
        (HELPER, NEW_HELPER + "\nWIDTH = 2\n", False),
        (HELPER, NEW_HELPER + "\ndef item():\n    return 1\n", False),
        (HELPER, NEW_HELPER + "\nshop.caption = str\n", False),
        (HELPER, NEW_HELPER + "\n@fixture(autouse=True)\ndef quiet():\n    mute()\n", False),
        (HELPER, NEW_HELPER + "\nshop.total = int\n", False),
        (HELPER, NEW_HELPER + "\nHEIGHT = 2\n", True),
        (HELPER, HELPER + "\nshop.label = str\n", False),
        ("", "import shop\n\nshop.label = str\n", False),
    ],
)
def test_an_unedited_test_follows_through_a_helper_that_does_nothing_else(before, after, expected):
    files = changed("shop.py", "product", *RENAMED["shop.py"]) | changed(
        "conftest.py", "test", before, after, holds_tests=False
    )
    test = "test_a.py::test_it"
    replay = {test: reported(test, "failed", Failure("missing-name"))}
    world = World({"base": {test: "passed"}, "candidate": {test: "passed"}, "flip": {}, "replay": replay})
    proof = world.having(files=files, proof_kind="preserve").judge().proof
    assert (proof.followed, proof.changed) == (((test,), ()) if expected else ((), (test,)))


@pytest.mark.parametrize(
    "head",
    ["const { oldLabel: label } = require('../sums.js')", "const label = n => `n=${n}`"],
    ids=["alias", "copy"],
)
def test_a_moved_test_must_still_call_the_product(head):
    product = {"shop.js": ("exports.label = n => n", ""), "sums.js": ("", "exports.label = 1\nexports.oldLabel = 2")}
    assert not is_followed(product, {"a.test.js": (JS_TEST, head + JS_TEST[JS_TEST.index("\n") :])})


def test_a_message_may_quote_the_new_name():
    product = {"shop.go": ("package shop\nfunc Label() {}", "package shop\nfunc Caption() {}")}
    before = GO_TEST.replace('"no"', '"Label(1) is wrong"')
    assert is_followed(product, {"a_test.go": (before, before.replace("Label", "Caption"))}, "TestIt", cause="load")


@pytest.mark.parametrize(("value", "expected"), [("n=1", True), ("N=1", False)])
def test_a_file_in_another_language_is_compared_word_by_word(value, expected):
    before = 'test "$(./label.sh 1)" = n=1\n'
    after = before.replace("label", "bin/caption").replace("n=1", value)
    product = {"label.sh": ("echo", ""), "bin/caption.sh": ("", "echo")}
    assert is_followed(product, {"tests/run.sh": (before, after)}, cause="program") == expected


@pytest.mark.parametrize(("value", "expected"), [("n=2", True), ("N=2", False)])
def test_tests_of_one_title_follow_only_together(value, expected):
    product = {"shop.js": ("exports.label = n => n", "exports.caption = n => n")}
    before = JS_TEST + "test('test_it', () => { assert.equal(label(2), 'n=2') })\n"
    after = before.replace("label", "caption").replace("n=2", value)
    assert is_followed(product, {"a.test.js": (before, after)}) == expected
