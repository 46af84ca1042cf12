"""How often a guarded turn runs a test, and what it does about runs that collide. The tests count on a local socket."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gate.hooking import stop
from tests.support.project import BASE, FIX, NEW_TEST, SHOP, SHOP_FIXED, TESTS

CALLS_THE_SERVICE = """import os
import socket


def test_service():
    with socket.create_connection(("127.0.0.1", {port})) as service:
        assert service.recv(9) == b"free"
"""


class Service:
    """It serves one caller at a time, for `seconds`, and tells any other that it is busy."""

    def __init__(self, server):
        self.server, self.port = server, server.getsockname()[1]
        self.seconds = self.calls = self.refusals = self.refuses_call = 0
        self._in_use = threading.Lock()

    def serve(self):
        while True:
            try:
                threading.Thread(target=self._answer, args=self.server.accept()[:1]).start()
            except OSError:
                return

    def _answer(self, caller):
        self.calls += 1
        with caller:
            if self.calls == self.refuses_call or not self._in_use.acquire(blocking=not self.seconds):
                self.refusals += 1
                caller.sendall(b"busy")
                return
            time.sleep(self.seconds)
            self._in_use.release()
            caller.sendall(b"free")


@pytest.fixture
def service(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        service = Service(server)
        threading.Thread(target=service.serve, daemon=True).start()
        project.start(BASE | {"tests/test_service.py": CALLS_THE_SERVICE.format(port=service.port)})
        yield service
        server.shutdown(socket.SHUT_RDWR)


def turn(project, files):
    stop(project, hook_event_name="UserPromptSubmit", prompt="Do it")
    project.write(files)
    return stop(project)


def refactored(number):
    return {"shop.py": SHOP.replace("[1:])", f"[1:]) + {number} - {number}")}


def test_a_turn_runs_an_old_test_once_and_again_in_the_replay(project, service):
    counts = []
    for files in (refactored(1), refactored(2), {"tests/test_shop.py": TESTS + NEW_TEST}, {"shop.py": SHOP_FIXED}):
        before = service.calls
        answer = turn(project, files)
        counts.append((service.calls - before, "decision" in answer))
        if len(counts) == 2:
            project.sh("git commit -qam 'The user commits'")
    assert counts == [(2, False), (1, False), (0, True), (2, False)]


def test_a_test_that_needs_another_file_passes_at_the_second_stop(project):
    project.start(BASE | {"tests/test_a.py": "import shop\n\n\ndef test_opens():\n    shop.is_open = True\n"})
    needy = NEW_TEST + "    assert shop.is_open\n"
    assert "stop again" in turn(project, FIX | {"tests/test_shop.py": TESTS + needy})["reason"]
    assert "test_first_item" in stop(project, again=True)["systemMessage"]


def test_runs_that_collide_take_turns_from_then_on_and_the_user_is_told_once(project, service):
    service.seconds = 3
    told = turn(project, refactored(1))["systemMessage"]
    assert "is verified" in told and "AUTOCODE_SLOT" in told and "test_service" in told
    assert "Flaky" not in project.autocode("show").out

    service.seconds, service.refusals = 1, 0
    told = turn(project, FIX)["systemMessage"]
    assert "is verified" in told and "AUTOCODE_SLOT" not in told
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: project.verify(None, "--jobs", 4).expect("PASS"), range(2)))
    assert service.refusals == 0


def test_a_flaky_test_is_not_taken_for_a_collision(project, service):
    project.write(FIX).verify().expect("PASS")
    service.refuses_call = service.calls + 1
    report = project.autocode("verify", *project.flags()).out
    assert "Flaky" in report and "AUTOCODE_SLOT" not in report
