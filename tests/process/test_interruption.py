"""A signal reaches work on files too, which no cancellation can interrupt by itself."""

import signal
import threading

import anyio
import pytest

from autocode.dependencies.copy import PathRewriter, copy_dependency
from autocode.dependencies.find import DependencyDir
from autocode.dependencies.fingerprint import fingerprint
from autocode.execution.scratch import remove, scratch_space
from autocode.process import interruption, signals
from autocode.process.capture import HELPERS
from autocode.process.concurrency import offload
from tests.support.shell import eventually

ENDINGS = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]


@pytest.fixture(autouse=True)
def no_time_to_tidy(monkeypatch):
    monkeypatch.setattr(interruption, "_SECONDS_TO_TIDY", -1)
    monkeypatch.setattr(interruption, "_deadline", interruption._deadline)  # so that it is put back


def copy(folder):
    copy_dependency(DependencyDir(folder, "node_modules"), folder.with_name("copy"), PathRewriter({}))


@pytest.mark.parametrize("work", [copy, fingerprint])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_signal_stops_work_on_dependencies(tmp_path, ending, work):
    folder, finished = tmp_path / "node_modules", threading.Event()
    folder.mkdir()
    (folder / "index.js").touch()

    def signalled_work():
        signal.pthread_kill(threading.main_thread().ident, ending)
        assert eventually(lambda: HELPERS.get().cancelled)
        work(folder)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        signals.run(lambda: offload(signalled_work))
    assert not finished.is_set() and not (tmp_path / "copy/index.js").exists()


def test_what_a_signal_leaves_is_swept_by_the_next_run(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    files = []

    async def work():
        with scratch_space(tmp_path / "project") as folder:
            files.append(folder / "file")
            files[0].touch()
            signal.raise_signal(signal.SIGTERM)  # the event loop has no turn before the removal
        await anyio.sleep_forever()

    with pytest.raises(KeyboardInterrupt):
        signals.run(work)
    assert files[0].exists()
    monkeypatch.setattr(interruption, "_deadline", float("inf"))
    with scratch_space(tmp_path / "project"):
        assert not files[0].parent.exists()


def test_removing_a_folder_follows_no_link(tmp_path):
    for name in ("ours/inner", "theirs"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "theirs/file").touch()
    (tmp_path / "ours/inner/link").symlink_to(tmp_path / "theirs")
    (tmp_path / "ours/inner").chmod(0)
    remove(tmp_path / "ours")
    assert not (tmp_path / "ours").exists() and (tmp_path / "theirs/file").exists()
