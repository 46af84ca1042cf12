"""Runs the hook in this process, on real Git, with a scripted verification."""

import tempfile
import time
from pathlib import Path
from unittest import mock

from autocode import findings
from autocode.gate import dispatch
from autocode.gate.event import Answer, Deadline, Event
from autocode.git import snapshot
from autocode.git.run import locate
from autocode.git.store import Store
from autocode.model.job import CandidateRef
from autocode.record.verdict_file import VerdictSummary

BAD = findings.STUB(path="a.txt", line=1, source_line="BAD")


class Conversation:
    """Its verification fails a change that adds the word BAD, and passes any other."""

    def __init__(self, project, session="one"):
        self.project = project
        self.event = Event(cwd=str(project.root), project=str(project.root), session=session, always=True, entry="a")
        self.diffs, self.jobs = [], []

    def fire(self, **fields):
        with mock.patch("autocode.gate.stop.verify", self.verify):
            return dispatch.answer(self.event._replace(fired_at=time.time(), **fields), Deadline(60))

    def prompt(self, text="Do it"):
        assert self.fire(kind="prompt", prompt=text) == Answer()

    def verify(self, job, *_, checks_first):
        with tempfile.TemporaryDirectory() as folder:
            store = Store(locate(job.root), Path(folder))
            store.borrowed += job.objects
            tree = snapshot.working_tree(store)
            diff = store.diff(snapshot.commit_tree(store, job.base), tree).decode()
        self.jobs.append(job)
        self.diffs.append([line for line in diff.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")])
        unmet = (("", BAD),) if "+BAD" in diff else ()
        source = CandidateRef("worktree", tree)
        return VerdictSummary(not unmet, job.pins, source, 0, 1, 1, unmet, "record", headline="Shown.")
