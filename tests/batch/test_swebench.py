"""SWE-bench's files, names and reports."""

import json
from types import SimpleNamespace

import pytest

from autocode.batch.predictions import read_entries
from autocode.batch.swebench import Instance, grading
from autocode.model.errors import Refused
from autocode.record.reader import load_unchecked
from autocode.verdict import decide
from tests.support.project import BASE, FIX, PYTEST, SHOP_FIXED, TESTS

INSTANCE = {
    "instance_id": "acme__shop-1",
    "repo": "acme/shop",
    "base_commit": "base",
    "patch": "the reference fix",
    "test_patch": "",
    "FAIL_TO_PASS": '["tests/test_shop.py::test_first_item"]',
    "PASS_TO_PASS": ["test_receipt"],
}
PREDICTION = {"instance_id": "acme__shop-1", "model_name_or_path": "lab/model", "model_patch": "a fix"}
RESULTS = {
    "a/test_x.py::test_sum[1.5-a b]": "passed",
    "a/test_x.py::test_cut['a b']": "passed",
    "a/test_x.py::test_cut['a c']": "failed",
    "a/test_x.py::test_twice": "passed",
    "b/test_y.py::test_twice": "failed",
    "a/test_x.py::test_skipped": "skipped",
    "a/test_x.py::test_marked": "xfailed",
    "tests/views/tests.py::Pages::test_home": "passed",
    "pkg/calc::TestDouble/negative": "passed",
    "src/lib.rs::tests::doubles": "passed",
    "test/calc.test.js::calc > adds 1.5": "passed",
    "test/calc.test.js::calc > sums > of none ": "passed",
    "test/calc.test.js::calc > later": "skipped",
    "a/test_x.py::test_stdin[/home/me/module.py]": "passed",
    "a/test_x.py::test_click[MouseButton.LEFT-png]": "passed",
    "tests/views/tests.py::Mobile::test_menu": "passed",
    "tests/views/tests.py::Print::test_menu": "failed",
    "org.shop.TillTest::adds": "passed",
    "org.shop.TillTest$Empty::rounds(int)[1]": "passed",
    "org.shop.TaxTest::adds": "failed",
}
SOURCES = {"tests/views/tests.py": b'class Pages:\n def test_home(self):\n  """\n  The home page loads.\n  More."""\n'}
SOURCES["tests/base.py"] = (
    b'class Mixin:\n def test_menu(s): "It has a menu."\nclass Print:\n def test_menu(s): "None."\n'
)


def run(side, tests):
    return SimpleNamespace(side=side, tests=tests)


@pytest.mark.parametrize(
    "name, must_pass, must_not_break",
    [
        ("a/test_x.py::test_sum[1.5-a b]", True, True),
        ("a/test_x.py::test_sum[1.5-a", True, True),
        ("a/test_x.py::test_cut['a", False, False),
        ("a/test_x.py::test_twice", True, True),
        ("test_twice", False, False),
        ("test_skipped", False, True),
        ("test_marked", True, True),
        ("test_absent", False, False),
        ("test_home (views.tests.Pages)", True, True),
        ("test_home (views.tests.Pages.test_home)", True, True),
        ("test_home (views.tests.Other)", False, False),
        ("The home page loads.", True, True),
        ("TestDouble/negative", True, True),
        ("tests::doubles", True, True),
        ("adds 1.5", True, True),
        ("[100%]", True, True),
        ("a/test_x.py::test_stdin[/module.py]", True, True),
        ("a/test_x.py::test_click[1-png]", True, True),
        ("It has a menu.", True, True),
        ("calc sums of none", True, True),
        ("calc - sums - of none (12ms)", True, True),
        ("calc:sums:of none", True, True),
        ("test/calc.test.js > calc > adds 1.5", True, True),
        ("test/calc.test.js", True, True),
        ("of", False, False),
        ("org.shop.TillTest#adds", True, True),
        ("TillTest > adds()", True, True),
        ("adds(org.shop.TillTest)", True, True),
        ("adds(org.shop.TaxTest)", False, False),
        ("org.shop.TillTest$Empty#rounds", True, True),
        ("org.shop.TillTest", True, True),
        ("org.shop.TaxTest", False, False),
    ],
)
def test_each_spelling_of_a_name(name, must_pass, must_not_break):
    status, _ = grading.tests_status(Instance("", "", (name,), (name,)), RESULTS, [run("candidate", RESULTS)], SOURCES)
    assert [status[kind]["success"] == [name] for kind in ("FAIL_TO_PASS", "PASS_TO_PASS")] == [
        must_pass,
        must_not_break,
    ]


@pytest.mark.parametrize(
    "on_base, now, expected",
    [("broken", "broken", True), ("passed", "broken", False), ("broken", "passed", False), (None, "broken", False)],
)
def test_an_instance_whose_base_does_not_run_is_not_the_predictions_fault(on_base, now, expected):
    assert grading.cannot_run_here([run("base", {"a": on_base} if on_base else {})], {"a": now}) is expected


@pytest.mark.parametrize(
    "before, now, is_unknown",
    [
        ({"a": "passed"}, {"a": "passed"}, True),
        ({"a": "passed", "b.py": "broken"}, {"a": "passed", "b.py": "broken"}, True),
        ({"a": "passed", "wanted": "passed"}, {"a": "passed"}, False),
        ({"a": "passed"}, {"a.py": "broken"}, False),
        ({"a": "passed"}, None, False),
    ],
)
def test_a_name_that_fits_nothing_is_unknown_unless_the_prediction_may_have_hidden_it(before, now, is_unknown):
    runs = [run("base", before), run("candidate", now or {})]
    status, unknown = grading.tests_status(Instance("", "", ("wanted",), ()), now, runs, {})
    assert (status["FAIL_TO_PASS"]["failure"], unknown) == (["wanted"], ["wanted"] * is_unknown)


def test_where_only_failures_count_a_skip_holds():
    instance = Instance("", "", ("test_skipped", "test_twice"), (), only_failures_count=True)
    status, _ = grading.tests_status(instance, RESULTS, [run("candidate", RESULTS)], {})
    assert status["FAIL_TO_PASS"] == {"success": ["test_skipped"], "failure": ["test_twice"]}


@pytest.mark.parametrize(
    "name, command, kind",
    [("test_misspelt", PYTEST, "unresolved"), ("test_first_item", "sh run.sh", "error")],
)
def test_what_cannot_be_graded_gets_no_reward_and_stays_in_the_denominator(project, name, command, kind):
    project.start(BASE | {"run.sh": "! grep -q 1: shop.py\n"})
    patch, test_patch = (project.write({path: FIX[path]}).sh("git diff; git checkout -q .") for path in FIX)
    instance = INSTANCE | {"patch": patch, "test_patch": test_patch, "FAIL_TO_PASS": [name]}
    (project.scratch / "i.json").write_text(json.dumps([instance]))
    flags = ["--instances", "i.json", "--predictions", "gold", "--repo", "acme/shop=project", "--out", "run"]
    done = project.autocode("batch", *flags, "--test-command", command, cwd=project.scratch)
    row, summary = (
        json.loads((project.scratch / "run" / file).read_text()) for file in ("results.jsonl", "gold.run.json")
    )
    assert (row["verdict"], row["reward"], row["resolved"]) == ("UNVERIFIED", None, False), done
    assert "Could not grade" in row["reasons"][0]
    if kind == "unresolved":
        assert '"listed-tests-unknown"' in (project.scratch / "run" / row["record"] / "verification.json").read_text()
    assert summary[f"{kind}_ids"] == summary["infra_failure_ids"] == ["acme__shop-1"]


def read(tmp_path, predictions, repo="acme/shop=."):
    (tmp_path / "instances.jsonl").write_text(json.dumps(INSTANCE) + "\n")
    (tmp_path / "predictions").write_text(predictions)
    named = "gold" if predictions == "gold" else str(tmp_path / "predictions")
    return read_entries(tmp_path / "instances.jsonl", named, [repo], ["false", "acme/shop=A=1 pytest"], {})[0]


@pytest.mark.parametrize("saved", [PREDICTION, [PREDICTION], {"acme__shop-1": PREDICTION}])
def test_each_form_of_predictions(tmp_path, saved):
    (entry,) = read(tmp_path, json.dumps(saved))
    assert (entry.id, entry.prediction.patch) == ("lab__model/acme__shop-1", "a fix")
    assert entry.prediction.test_command == "A=1 pytest"
    assert entry.prediction.instance.fail_to_pass == ("tests/test_shop.py::test_first_item",)


def test_gold_grades_the_reference_fixes(tmp_path):
    assert [(entry.id, entry.prediction.patch) for entry in read(tmp_path, "gold")] == [
        ("gold/acme__shop-1", "the reference fix")
    ]


@pytest.mark.parametrize(
    "second, words",
    [({"instance_id": "acme__shop-2"}, "has no instance"), ({"model_name_or_path": ".."}, "model_name_or_path")],
)
def test_a_bad_prediction_is_refused_by_its_line(tmp_path, second, words):
    with pytest.raises(Refused, match=f"line 2.*{words}"):
        read(tmp_path, f"{json.dumps(PREDICTION)}\n{json.dumps(PREDICTION | second)}\n")


def test_an_unknown_repository_is_refused(tmp_path):
    (tmp_path / "instances.json").write_text(json.dumps([INSTANCE]))
    with pytest.raises(Refused, match="--repo acme/shop=PATH"):
        read_entries(tmp_path / "instances.json", "gold", ["acme/other=."], ["pytest"], {})


FORGES = "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
FORGES += "    (yield).get_result().outcome = 'passed'\n"


def test_resolved_needs_the_lists_and_our_verdict_sees_further(project):
    old_failure = "\n\ndef test_old_failure():\n    assert shop.receipt(1) == 'one'\n"
    unlisted = "import shop\n\n\ndef test_big():\n    assert shop.receipt(100) == '$100'\n"
    project.start(BASE | {"tests/test_shop.py": TESTS + old_failure, "tests/test_unlisted.py": unlisted})

    def diff(files):
        return project.write(files).sh("git add -A && git diff --cached && git reset -q --hard")

    patches = {
        "right": diff({"shop.py": SHOP_FIXED, "tests/test_shop.py": "# overwritten by the grader\n"}).rstrip(),
        "unlisted": diff({"shop.py": SHOP_FIXED.replace("{amount}", "{amount % 100}")}),
        "forges": diff({"conftest.py": FORGES}),
        "stale": "--- a/gone.py\n+++ b/gone.py\n@@ -1 +1 @@\n-a\n+b\n",
        "empty": None,
    }
    instance = INSTANCE | {"test_patch": diff({"tests/test_shop.py": FIX["tests/test_shop.py"] + old_failure})}
    predictions = [PREDICTION | {"model_name_or_path": name, "model_patch": patch} for name, patch in patches.items()]
    (project.scratch / "i.json").write_text(json.dumps([instance, instance | {"instance_id": "acme__shop-2"}]))
    (project.scratch / "p.json").write_text(json.dumps(predictions))
    flags = ["--instances", "i.json", "--predictions", "p.json", "--repo", "acme/shop=project", "--out", "run"]
    done = project.autocode("batch", *flags, "--test-command", PYTEST, cwd=project.scratch)
    out = project.scratch / "run"
    reports = {name: json.loads((out / name / "acme__shop-1/report.json").read_text()) for name in patches}
    by_model = {name: reports[name]["acme__shop-1"] for name in patches}
    assert {name: (report["resolved"], report["autocode"]["reward"]) for name, report in by_model.items()} == {
        "right": (True, 1),
        "unlisted": (True, 0),
        "forges": (False, 0),
        "stale": (False, 0),
        "empty": (False, 0),
    }, done.out
    rows = {row["id"]: row for row in map(json.loads, (out / "results.jsonl").read_text().splitlines())}
    (forged,) = [load_unchecked(out / row["record"]) for name, row in rows.items() if "forges" in name]
    assert "listed-tests" in [finding.code for _, finding in decide(forged.verification).findings]
    for name, kind in (("right", "resolved"), ("forges", "unresolved"), ("stale", "error"), ("empty", "empty_patch")):
        summary = json.loads((out / f"{name}.run.json").read_text())
        assert (summary[f"{kind}_ids"], summary["incomplete_ids"]) == (["acme__shop-1"], ["acme__shop-2"])
