"""A file past its limit is refused without being read."""

import json
import os
import subprocess

import pytest

from autocode.inputs import files
from autocode.inputs.spec import read_spec
from autocode.model.errors import Refused
from tests.support.project import BASE, BIN, FIX

VERIFY = "autocode verify --base base --auto"
GRADE = "autocode batch --repo a=. --test-command pytest --out ../out"


@pytest.mark.parametrize(
    "command, limit",
    [
        (f"{VERIFY} --patch ../huge", 128),
        (f"{VERIFY} --patch - < ../huge", 128),
        (f"cat ../huge | {VERIFY} --patch -", 128),
        (f"{VERIFY} --goal-file ../huge", 4),
        (f"{VERIFY} --config <(cat ../huge)", 4),
        ("autocode compare --base base ../huge main", 128),
        ("""autocode batch <(echo '{"id": 1, "patch": "../huge"}') --base base --auto --out ../out""", 128),
        ("autocode batch ../huge --out ../out", 256),
        (f"{GRADE} --instances ../huge --predictions gold", 1024),
        (f"{GRADE} --instances <(echo []) --predictions ../huge", 1024),
        ("mv ../huge ../verification.json; autocode verify --record ..", 1024),
        ("mv ../huge ../results.jsonl; autocode show ..", 1024),
    ],
)
def test_three_gigabytes_are_refused_with_no_room_to_read_them(project, command, limit):
    project.start(BASE).write(FIX)
    (project.scratch / "huge").touch()
    os.truncate(project.scratch / "huge", 3 << 30)
    project.run("bash", "-c", f"ulimit -v {1 << 20}; {command}").expect_refusal(f"limit of {limit} MiB")
    assert not (project.scratch / "out").exists()


def test_criteria_in_a_commit_have_the_same_limit(project):
    project.start(BASE | {"criteria.json": bytes(5 << 20)}).write(FIX)
    done = project.run(BIN / "autocode", "verify", "--base", "base", "--criteria-ref", "base:criteria.json")
    done.expect_refusal("criteria.json in the commit")


@pytest.mark.parametrize("extra", [0, 1])
def test_a_pipe_is_read_whole_up_to_its_limit(extra):
    size, limit = (10 << 20) + extra, files.SizeLimit(10, "Shorten it.")
    with subprocess.Popen(["head", "-c", str(size), "/dev/zero"], stdout=subprocess.PIPE) as child:
        if extra:
            with pytest.raises(Refused, match="limit of 10 MiB"), files.bounded(child.stdout, limit, "It"):
                pass
        else:
            with files.bounded(child.stdout, limit, "It") as file:
                assert file.read() == bytes(size)


MANY = 30_000


@pytest.mark.parametrize(
    "name, text",
    [
        ("issue.md", "# Shop\n## Acceptance criteria\n" + "- It sums\n" * MANY),
        ("spec.md", "## Goal\nSums\n## Completion conditions\n" + "1. **cc** - It sums\n   - Verify: it does\n" * MANY),
        ("table.md", "# Shop\n## Acceptance criteria\n" + "|a" * MANY + "|\n" + "|-" * MANY + "|\n" + "|b|\n" * 99),
        ("shop.feature", "Feature: Shop\n" + "  Scenario: It sums\n    Then it does\n" * MANY),
        ("prd.json", json.dumps({"userStories": [{"title": "It sums"}] * MANY})),
        ("prd.json", json.dumps({"userStories": [{"title": "long " * 10_000, "acceptanceCriteria": ["Sums"] * 999}]})),
    ],
    ids=["issue", "spec", "table", "gherkin", "ralph", "repeated-title"],
)
def test_a_small_file_with_too_many_parts_is_refused_before_it_is_parsed_whole(name, text):
    with pytest.raises(Refused, match="past the limit"):
        read_spec(text, name)
