"""Runs the hook in this process, on real Git, with a scripted verification."""

import tempfile
import time
from pathlib import Path

from autocode.checkout import snapshot
from autocode.checkout.git import locate
from autocode.checkout.store import Store
from autocode.gate import dispatch
from autocode.gate.clock import Deadline
from autocode.gate.event import Answer, Event
from autocode.model.findings import fail
from autocode.model.job import CandidateRef
from autocode.record.verdict_file import VerdictSummary


class Conversation:
    """Its verification fails a change that adds the word BAD, and passes any other."""

    def __init__(self, project, session="one"):
        self.project = project
        self.event = Event(cwd=str(project.root), project=str(project.root), session=session, always=True, entry="a")
        self.diffs, self.jobs = [], []

    def fire(self, **fields):
        return dispatch.answer(self.event._replace(fired_at=time.time(), **fields), Deadline(60), self.verify)

    def prompt(self, text="Do it"):
        assert self.fire(kind="prompt", prompt=text) == Answer()

    def verify(self, job, _):
        with tempfile.TemporaryDirectory() as folder:
            store = Store(locate(job.root), Path(folder))
            store.borrowed += job.objects
            tree = snapshot.working_tree(store)
            diff = store.diff(snapshot.commit_tree(store, job.base), tree).decode()
        self.jobs.append(job)
        self.diffs.append([line for line in diff.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")])
        findings = (("", fail("code", "It is bad.")),) * ("+BAD" in diff)
        return VerdictSummary(not findings, job.pins, CandidateRef("worktree", tree), 0, 1, 1, findings, "record")
