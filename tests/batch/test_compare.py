from autocode.batch.compare import Ranked, rank
from autocode.batch.folder import BatchResult
from tests.support.project import BASE, FIX, SHOP_FIXED

REFUND = "import shop\n\n\ndef test_refund():\n    assert shop.total([5, -2]) == 3\n"
PRIVATE = "\n\ndef test_helper():\n    assert shop._add([1]) == 1\n"


def test_a_half_fix_is_shown_up_by_a_rivals_test_but_not_by_its_private_names(project):
    half = SHOP_FIXED.replace("sum(prices)", "sum(map(abs, prices))")
    project.start(BASE).write(FIX | {"shop.py": half}).sh("git diff > ../half.diff && git checkout -qf -b whole")
    project.write({"shop.py": f"{SHOP_FIXED}\n_add = sum\n", "tests/test_refund.py": REFUND + PRIVATE})
    project.sh("git add -A && git commit -qm whole && git checkout -q main && touch ../empty.diff")
    done = project.autocode("compare", "--json", "--base", "base", "../empty.diff", "../half.diff", "whole")
    assert [(row["candidate"], row["verdict"], row["fails"]) for row in done.json["ranking"]] == [
        ("whole", "PASS", []),
        ("../half.diff", "PASS", ["tests/test_refund.py::test_refund"]),
        ("../empty.diff", "UNVERIFIED", []),
    ]
    assert done.code == 0


def test_the_tests_of_a_failing_candidate_only_break_ties():
    def ranked(name, verdict, **fails):
        return Ranked(BatchResult(id=name, verdict=verdict, reward=0, reasons=[], record="r"), fails)

    candidates = [
        ranked("wrong", "FAIL"),
        ranked("half", "PASS", whole=["a"]),
        ranked("whole", "PASS", wrong=["b", "c"]),
    ]
    assert [candidate.row.id for candidate in rank(candidates)] == ["whole", "half", "wrong"]
