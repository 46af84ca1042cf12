from pathlib import Path

import pytest

from autocode.review.citations import flaw, place
from autocode.review.reply import Citation
from autocode.review.workspace import ReviewWorkspace
from tests.review.bench import CITATION, lay_out, question
from tests.support.project import SHOP_FIXED

SECRET = "return sum(prices)\n\n"  # would match the usual citation, were it within reach


@pytest.fixture
def room(tmp_path):
    lay_out({"outside.txt": SECRET, "one.log": "total was 5\n", "two.log": SECRET}, tmp_path)
    first = question("C1", artifacts={"logs/one.log": tmp_path / "one.log"})
    room = ReviewWorkspace(tmp_path / "room", [first, question("C2", artifacts={"two.log": tmp_path / "two.log"})])
    files = {
        "shop.py": SHOP_FIXED,
        "lib/alias.py": Path("../shop.py"),
        "windows.py": b"\xef\xbb\xbf" + SHOP_FIXED.replace("\n", "\r\n").encode(),
        "wide.py": SHOP_FIXED.encode("utf-16"),
        "paged.py": "# one\f# still one\u2028# and still\nreturn sum(prices)\n",
        "empty.json": "[]",
        "loop": Path("loop"),
    }
    lay_out(files, room.checkout)
    room.furnish()
    lay_out({"late": tmp_path / "outside.txt"}, room.checkout)
    room.hand_over("change.diff", SECRET)
    return room


def check(room, **fields):
    citation = CITATION | fields
    citation["path"] = citation["path"].format(room=room.root)
    return flaw(Citation(**citation), room, "C1")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"path": "./shop.py", "start_line": 2},
        {"path": "{room}/checkout/shop.py"},
        {"path": "lib/alias.py"},
        {"path": "windows.py", "quote": "def total(prices):\n    return sum(prices)"},
        {"path": "wide.py"},
        {"path": "paged.py", "start_line": 2},
        {"quote": "def total(prices):\n\treturn  sum(prices)\n"},
        {"path": "empty.json", "end_line": 1, "quote": "[]"},
        {"path": "logs/one.log", "quote": "total was 5"},
        {"path": "{room}/artifacts/1/logs/one.log", "quote": "total was 5"},
    ],
)
def test_quotes_that_are_at_their_place(room, fields):
    assert check(room, **fields) is None


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"quote": " \n"}, "empty"),
        ({"quote": "("}, "no word"),
        ({"quote": "return sum(prices[1:])"}, "do not hold"),
        ({"start_line": 3, "end_line": 6}, "do not hold"),
        ({"end_line": 1}, "do not hold"),
        ({"start_line": 0}, "no such lines"),
        ({"start_line": -9}, "no such lines"),
        ({"start_line": 2, "end_line": 1}, "no such lines"),
        ({"end_line": 900}, "no such lines"),
    ],
)
def test_quotes_that_are_not(room, fields, words):
    assert words in check(room, **fields)


@pytest.mark.parametrize(
    "path",
    [
        *("gone.py", "", "lib", "loop", "a\0b", "x" * 5000),
        *("../../outside.txt", "{room}/../outside.txt", "late", "loop/../late"),
        *("../change.diff", "change.diff", "two.log", "{room}/artifacts/2/two.log"),
    ],
    ids=lambda path: repr(path[:30]),
)
def test_only_the_checkout_and_the_conditions_own_artifacts_can_be_cited(room, path):
    assert "no such file" in check(room, path=path)


def test_a_place_is_named_without_the_room(room):
    citation = Citation(path=f"{room.checkout}/shop.py", start_line=2, end_line=2, quote="sum")
    assert place(citation, room) == "shop.py:2"
