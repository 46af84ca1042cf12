"""Which ecosystem's module does which of the jobs in ecosystem.py."""

from autocode.runners import cargo, ecosystem, go, junit, make, node, python
from autocode.runners.python import build as python_build

CLASSIFIERS: tuple[ecosystem.FileClassifier, ...] = (python, node, go, cargo, make)
DETECTORS: tuple[ecosystem.SuiteDetector, ...] = (python, node, go, cargo)
SPLICERS: tuple[ecosystem.Splicer, ...] = (python, node, cargo, make)
BUILDERS: tuple[ecosystem.Builder, ...] = (python_build, node)
PREPARERS: tuple[ecosystem.Preparer, ...] = (python,)
INSTRUMENTERS: tuple[ecosystem.Instrumenter, ...] = (python, node, go, cargo, junit)
READERS: tuple[ecosystem.ReportReader, ...] = (junit,)
