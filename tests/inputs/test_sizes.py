"""A file past its limit is refused without being read."""

import os
import subprocess

import pytest

from autocode.inputs import files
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
