"""A command that calls a daemon's client gets a folder that the daemon can see. Others keep their overlay."""

import os
import sys

import pytest

from autocode.execution.sandbox.means import BUBBLEWRAP
from tests.execution.test_builds import opened
from tests.support.shell import CHECK, fixed, wanted


@pytest.fixture
def seen(project):
    """The file in which a stand-in for Docker's client, and the checks, note their folder."""
    if why := BUBBLEWRAP.obstacle(False):
        pytest.skip(why)
    if not BUBBLEWRAP.has_overlays(project.scratch / "trial", no_network=False, for_builds=False):
        pytest.skip("needs overlays")
    file = opened(project) / "seen"
    project.write({"../home/bin/docker": f'#!/bin/sh\necho "client $PWD" >> {file}\n'})
    return file


def verify(project, seen, *flags):
    """Gives who noted a folder, and whether that was the project's own path."""
    seen.write_text("")
    check = wanted(f'echo "check $PWD" >> {seen}; sh run.sh; {CHECK}')
    project.verify(check, *flags, env={"PATH": f"{project.scratch}/home/bin:{os.defpath}"}).expect("PASS")
    rows = [line.split(" ", 1) for line in seen.read_text().splitlines()]
    return {(who, folder == str(project.root)) for who, folder in rows}


def test_a_call_that_no_test_reaches_costs_no_overlay(project, seen):
    fixed(project, {"run.sh": "", "release.sh": "docker build .\n", ".github/release.yml": "run: docker push\n"})
    assert verify(project, seen) == {("check", True)}


@pytest.mark.parametrize("call", ["docker run", "env -i {home}/bin/doc''ker run || true"])
def test_a_client_is_stopped_in_an_overlay_and_that_is_remembered(project, seen, call):
    fixed(project, {"run.sh": call.format(home=project.scratch / "home")})
    assert verify(project, seen) == {("check", True), ("check", False), ("client", False)}
    assert verify(project, seen) == {("check", False), ("client", False)}


@pytest.mark.parametrize(("call", "after_the_overlay"), [("", set()), ("dmypy", {("check", False), ("client", False)})])
def test_a_client_in_the_projects_environment_counts_only_when_it_is_called(project, seen, call, after_the_overlay):
    fixed(project, {".gitignore": ".venv/\n", "run.sh": call, "poetry.lock": 'dmypy = ["psutil (>=4.0)"]\n'})
    project.sh(f"{sys.executable} -m venv --without-pip .venv && cp ../home/bin/docker .venv/bin/dmypy")
    assert verify(project, seen) == {("check", True), *after_the_overlay}


def test_a_tree_is_built_again_for_its_plain_checkout(project, seen):
    fixed(project, {"run.sh": f'docker run; test -f built.local || echo "unbuilt $PWD" >> {seen}'})
    noted = verify(project, seen, "--setup-command", "touch built.local")
    assert noted - {("check", True)} == {("check", False), ("client", False)}


def test_a_library_that_needs_no_client_gets_a_plain_checkout(project, seen):
    fixed(project, {"run.sh": "", "requirements.txt": "testcontainers\n"})
    assert verify(project, seen) == {("check", False)}
