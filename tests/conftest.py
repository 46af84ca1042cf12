import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.project import BASE, FIX, Project  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def no_reviewer_of_the_developers(tmp_path_factory):
    """The product reviews with any agent CLI that it finds, so no test may find the developer's, or their settings."""
    programs = ("claude", "codex", "opencode", "gemini", "copilot")

    def without_them(folder):
        if not any(shutil.which(name, path=folder) for name in programs):
            return folder
        copy = tmp_path_factory.mktemp("path")
        for program in Path(folder).absolute().iterdir():
            if program.name not in programs:
                (copy / program.name).symlink_to(program)
        return str(copy)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join(map(without_them, os.get_exec_path())))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.fixture
def project(tmp_path):
    """An empty folder, to be made a repository with `start`."""
    return Project(tmp_path)


@pytest.fixture(params=["off", "auto"])
def isolated(request, tmp_path):
    """The same, once for each isolation."""
    return Project(tmp_path, request.param)


@pytest.fixture
def fixed(project):
    """The shop with an honest fix that is not yet committed."""
    return project.start(BASE).write(FIX)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"project", "isolated"} & set(item.fixturenames):
            item.add_marker(pytest.mark.e2e)
