import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.project import BASE, FIX, Project  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
