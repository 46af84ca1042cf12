import pytest

from tests.record.samples import KEY


@pytest.fixture
def stored_key(monkeypatch):
    monkeypatch.setenv("AUTOCODE_KEY", KEY)
