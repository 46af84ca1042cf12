import pytest
from tenacity import wait_fixed

from autocode.review import reviewer
from tests.review.harness import Harness


@pytest.fixture
def harness(tmp_path, monkeypatch):
    monkeypatch.setattr(reviewer, "BACKOFF", wait_fixed(0.01))
    return Harness(tmp_path)
