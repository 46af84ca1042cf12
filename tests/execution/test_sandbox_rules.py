"""How a policy becomes Landlock's grants and Seatbelt's profile, and how a denial is read from a tool's output."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.execution.sandbox import denials
from autocode.execution.sandbox.means import BUBBLEWRAP, LANDLOCK, SEATBELT, Policy

FOLDERS = ["a", "a/b", "a/b/c", "a/d", "e"]


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("top").resolve()
    for name in FOLDERS:
        (top / name).mkdir()
        (top / name / "file").touch()
    (top / "a/link").symlink_to(top / "e")
    return top


@given(st.dictionaries(st.sampled_from([".", *FOLDERS]), st.sampled_from(["hidden", "read", "write"])))
def test_landlock_grants_a_file_exactly_when_the_policy_does(top, rules):
    policy = Policy({Path("/"): "hidden"} | {top / name: access for name, access in rules.items()})
    for wanted in (("read", "write"), ("write",)):
        grants = [Path(path).resolve() for path in LANDLOCK.granted(policy, wanted)]
        for file in (top / name / "file" for name in FOLDERS):
            assert any(map(file.is_relative_to, grants)) == (policy.access(file) in wanted)


def test_seatbelt_gets_the_deepest_rule_last_and_no_path_in_its_profile():
    odd = Path('/state/") (allow default')
    words = SEATBELT.arguments(Policy({odd: "write", Path("/state"): "hidden"}))
    assert words[3:] == ["-D", "PATH0=/", "-D", "PATH1=/state", "-D", f"PATH2={odd}", "--"]
    assert words[2].splitlines()[2:5] == [
        '(allow file-read-data (subpath (param "PATH0"))) (deny file-write* (subpath (param "PATH0")))',
        '(deny file-read-data file-write* (subpath (param "PATH1")))',
        '(allow file-read-data file-write* (subpath (param "PATH2")))',
    ]


@pytest.mark.parametrize(
    ("means", "output", "path"),
    [
        (BUBBLEWRAP, "E   OSError: [Errno 30] Read-only file system: '/srv/my data/log'", "/srv/my data/log"),
        (BUBBLEWRAP, "Error: EROFS: read-only file system, open '/srv/log'", "/srv/log"),
        (BUBBLEWRAP, "go: mkdir /srv/go/pkg: read-only file system", "/srv/go/pkg"),
        (BUBBLEWRAP, "error: failed to open `/srv/a`\n\nCaused by:\n  Read-only file system (os error 30)", "/srv/a"),
        (BUBBLEWRAP, "FileNotFoundException: /srv/a.pom.part.lock (No such file or directory)", "/srv/a.pom.part.lock"),
        (LANDLOCK, "java.nio.file.AccessDeniedException: /srv/log", "/srv/log"),
        (LANDLOCK, "touch: cannot touch \u2018/srv/log\u2019: Permission denied", "/srv/log"),
        (LANDLOCK, "open /srv/warn/log: permission denied", "/srv/warn/log"),
    ],
)
def test_the_path_of_a_denial_is_found(means, output, path):
    (error,) = denials.errors(output, means.denial)
    assert (error.kind, error.paths) == ("denied", (Path(path),))


@pytest.mark.parametrize("output", ["WARNING: could not write /srv/log: Permission denied", "assert 1 == 2"])
def test_a_warning_or_a_plain_failure_is_no_denial(output):
    assert not list(denials.errors(output, LANDLOCK.denial))
