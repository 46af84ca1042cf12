import pytest

from tests.batch.harness import Batch


@pytest.fixture
def batch(project):
    return Batch(project)
