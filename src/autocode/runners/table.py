"""Which ecosystem's module does which of the jobs in ecosystem.py."""

from autocode.runners import cargo, ecosystem, go, junit, make, node, python

CLASSIFIERS: tuple[ecosystem.FileClassifier, ...] = (python, node, go, cargo, make)
DETECTORS: tuple[ecosystem.SuiteDetector, ...] = (python, node, go, cargo)
SPLICERS: tuple[ecosystem.Splicer, ...] = (python, node, cargo, make)
PREPARERS: tuple[ecosystem.Preparer, ...] = (python,)
INSTRUMENTERS: tuple[ecosystem.Instrumenter, ...] = (python, node, go, cargo, junit)
READERS: tuple[ecosystem.ReportReader, ...] = (junit,)
