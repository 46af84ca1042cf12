import pytest
from tenacity import wait_fixed

from autocode.review import reviewer
from tests.review.bench import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(reviewer, "BACKOFF", wait_fixed(0.01))
    return Bench(tmp_path)
