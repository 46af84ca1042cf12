"""Which ecosystem's module does which of the jobs in ecosystem.py."""

from autocode.runners import build_tools, cargo, cmake, ecosystem, go, junit, jvm, make, node, php, python, ruby, tap

CLASSIFIERS: tuple[ecosystem.FileClassifier, ...] = (python, node, go, cargo, cmake, jvm, ruby, php, make)
DETECTORS: tuple[ecosystem.SuiteDetector, ...] = (python, node, go, cargo, cmake, jvm, ruby, php)
SPLICERS: tuple[ecosystem.Splicer, ...] = (python, node, cargo, cmake, make)
BUILDERS: tuple[ecosystem.Builder, ...] = (python, node)
PREPARERS: tuple[ecosystem.Preparer, ...] = (python, jvm)
INSTRUMENTERS: tuple[ecosystem.Instrumenter, ...] = (python, node, go, cargo, ruby, php, build_tools, junit, tap)
READERS: tuple[ecosystem.ReportReader, ...] = (junit, cmake, tap, build_tools)
