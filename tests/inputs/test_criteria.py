import contextlib
import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.inputs import files, shell
from autocode.inputs.criteria import read_criteria
from autocode.model.errors import Refused
from autocode.model.job import spec_hash
from tests.support.project import criteria
from tests.support.tools import REPOSITORY

GOOD = json.dumps(criteria({"criterion": "Le reçu est juste"}), indent=2, ensure_ascii=False)
JSON = st.recursive(st.none() | st.booleans() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=2))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_reads_the_same(encoding, ending):
    saved = GOOD.replace("\n", ending).encode(encoding)
    assert read_criteria(files.decode_user_file(saved, "f"), "f") == read_criteria(GOOD, "f")


def test_a_legacy_encoding_is_refused_with_its_line():
    with pytest.raises(Refused, match=r"line 7.*UTF-8"):
        files.decode_user_file(GOOD.encode("cp1252"), "f")


@pytest.mark.parametrize(
    ("document", "naming"),
    [
        (criteria({"exclusiv": True}), "Did you mean exclusive"),
        (criteria({"human_review": 0}), r"human_review \(in C1\)"),
        (criteria({"timeout_seconds": 0}), "timeout_seconds"),
        (criteria({"id": "A"}, {"id": "A"}), "duplicate id A"),
        (criteria({"criterion": "\ud800"}), "criterion"),
        (criteria(changed_tests=["**/*.py::*"]), "matches every test"),
        (criteria(*["./t"] * 1001), "more than 1000"),
        ([], "JSON object"),
    ],
)
def test_refusals_name_the_field(document, naming):
    with pytest.raises(Refused, match=naming):
        read_criteria(json.dumps(document), "f")


@given(st.sampled_from(["id", "criterion", "human_review", "interactive", "timeout_seconds", "proof_kind"]), JSON)
def test_any_value_is_read_or_refused(key, value):
    with contextlib.suppress(Refused):
        assert len(read_criteria(json.dumps(criteria({key: value})), "f").conditions) == 1


@pytest.mark.parametrize(
    "command",
    [
        *(
            "true",
            "/bin/true",
            "env A=1 true",
            "sh -c 'echo ok'",
            "pytest || :",
            "pytest || echo failed",
            "pytest | true",
        ),
        *(
            "pytest &",
            "pytest; echo done",
            "if pytest; then echo y; else echo n; fi",
            "[ 1 = 1 ]",
            "! false",
            "# later",
        ),
        *("python3 -c 'assert True'", "python -c 'assert 1 == 1'", "node -e 0", "cd web && echo ok", "(pytest; true)"),
    ],
)
def test_commands_that_cannot_fail(command):
    assert "cannot fail" in shell.validation_error(command)


@pytest.mark.parametrize(
    "text",
    [
        "Check the totals",
        "make sure that all tests pass",
        "pytest (all pass)",
        "echo 'open",
        "les totaux sont bien arrondis",
        "合計が正しい",
    ],
)
def test_prose_and_broken_syntax(text):
    assert "command" in shell.validation_error(text)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "./test.sh",
            "A=1 pytest",
            "cd web && npm test",
            "grep -q the a",
            "make all check",
            "not-installed test all",
            "go test ./...",
            "Rscript t.R",
        ),
        *(
            "pytest || exit 1; echo ok",
            "set -e; pytest; echo ok",
            "pytest; exit $?",
            "out=$(pytest)",
            "pytest | tail -1",
        ),
        *("python - <<'X'\nassert 0\nX", "for f in t/*; do sh $f || exit 1; done", "! grep -q TODO a.py", "test -f a"),
        "if ! pytest; then exit 1; fi; echo ok",
    ],
)
def test_ordinary_commands(command):
    assert shell.validation_error(command) is None


def test_a_program_is_looked_up_on_the_path_of_the_checks(tmp_path):
    (tmp_path / "tasks").touch(mode=0o755)
    assert "prose" in shell.validation_error("tasks lint and test")
    assert shell.validation_error("tasks lint and test", str(tmp_path)) is None


def test_copying_a_report_is_no_second_program():
    assert shell.non_inspecting_commands("mvn test; cp -r target/reports out && mv out x") == [["mvn", "test"]]


def test_the_verdict_files_name_is_fixed():
    plan = read_criteria(json.dumps(criteria("./t", intended_outcome="é")), "f")
    assert spec_hash(plan) == "4dd8d082d12ea68e"


@pytest.mark.parametrize(
    "path", sorted((REPOSITORY / "conditions/examples").glob("*.json")), ids=lambda path: path.name
)
def test_the_examples_are_valid(path):
    assert read_criteria(path.read_text(), path.name).conditions


def test_an_id_is_hashed_as_it_was_typed_since_hooks_compute_the_same_name():
    plan = read_criteria(json.dumps(criteria({"id": "C1 ", "verification_method": "./t"}, intended_outcome="G")), "f")
    as_a_hook_has_it = b'{"goal":"G","conditions":[{"id":"C1 ","v":"./t"}]}'
    assert spec_hash(plan) == hashlib.sha256(as_a_hook_has_it).hexdigest()[:16]
