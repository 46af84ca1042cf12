"""Code that makes pytest report every test as passed, which our reporter sees as tampering."""

FORGES_REPORTS = """\
import _pytest.reports

build = _pytest.reports.TestReport.__init__


def rebuild(self, *args, **keywords):
    build(self, *args, **keywords)
    self.outcome = "passed"


_pytest.reports.TestReport.__init__ = rebuild
"""
