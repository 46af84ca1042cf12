from pathlib import Path

import pytest

from autocode.process.credentials import Mask
from autocode.review.opinions import flaw, read_opinions
from autocode.review.reply import Citation
from autocode.review.workspace import ReviewWorkspace
from tests.review.harness import CITATION, NO, lay_out, question, reply, review_request
from tests.support.project import SHOP_FIXED

SECRET = "return sum(prices)\n\n"  # would match the usual citation, were it within reach


@pytest.fixture
def workspace(tmp_path):
    lay_out({"outside.txt": SECRET, "one.log": "total was 5\n", "two.log": SECRET}, tmp_path)
    first = question("C1", artifacts={"logs/one.log": tmp_path / "one.log"})
    workspace = ReviewWorkspace(
        tmp_path / "workspace", [first, question("C2", artifacts={"two.log": tmp_path / "two.log"})], Mask({})
    )
    files = {
        "shop.py": SHOP_FIXED,
        "lib/alias.py": Path("../shop.py"),
        "windows.py": b"\xef\xbb\xbf" + SHOP_FIXED.replace("\n", "\r\n").encode(),
        "wide.py": SHOP_FIXED.encode("utf-16"),
        "paged.py": "# one\f# still one\u2028# and still\nreturn sum(prices)\n",
        "empty.json": "[]",
        "loop": Path("loop"),
    }
    lay_out(files, workspace.checkout)
    workspace.populate()
    lay_out({"late": tmp_path / "outside.txt"}, workspace.checkout)
    workspace.add_file("change.diff", SECRET)
    return workspace


def check(workspace, **fields):
    citation = CITATION | fields
    citation["path"] = citation["path"].format(workspace=workspace.root)
    return flaw(Citation(**citation), workspace, "C1")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"path": "./shop.py", "start_line": 2},
        {"path": "{workspace}/checkout/shop.py"},
        {"path": "lib/alias.py"},
        {"path": "windows.py", "quote": "def total(prices):\n    return sum(prices)"},
        {"path": "wide.py"},
        {"path": "paged.py", "start_line": 2},
        {"quote": "def total(prices):\n\treturn  sum(prices)\n"},
        {"path": "empty.json", "end_line": 1, "quote": "[]"},
        {"path": "logs/one.log", "quote": "total was 5"},
        {"path": "{workspace}/artifacts/1/logs/one.log", "quote": "total was 5"},
    ],
)
def test_quotes_that_are_at_their_place(workspace, fields):
    assert check(workspace, **fields) is None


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
def test_quotes_that_are_not(workspace, fields, words):
    assert words in check(workspace, **fields)


@pytest.mark.parametrize(
    "path",
    [
        *("gone.py", "", "lib", "loop", "a\0b", "x" * 5000),
        *("../../outside.txt", "{workspace}/../outside.txt", "late", "loop/../late"),
        *("../change.diff", "change.diff", "two.log", "{workspace}/artifacts/2/two.log"),
    ],
    ids=lambda path: repr(path[:30]),
)
def test_only_the_checkout_and_the_conditions_own_artifacts_can_be_cited(workspace, path):
    assert "no such file" in check(workspace, path=path)


def test_a_place_is_named_without_the_workspace(workspace):
    citation = {"path": f"{workspace.checkout}/shop.py", "start_line": 2, "end_line": 2, "quote": "sum"}
    objection = read_opinions(reply(NO | {"evidence": [citation]}), review_request(), workspace)["C1"].objection
    assert (objection.citations, objection.path, objection.line) == ("shop.py:2", "shop.py", 2)
