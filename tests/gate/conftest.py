import pytest

pytest.register_assert_rewrite("tests.gate.hooking")

from tests.gate.hooking import BUG, STILL_WRONG, start  # noqa: E402


@pytest.fixture
def buggy(project):
    return project.start(BUG)


@pytest.fixture
def unfinished(buggy):
    return start(buggy).write(STILL_WRONG)
