"""Ruby: RSpec. Its reporter, reporters/rspec.rb, writes JUnit XML."""

import shlex
import shutil
from collections.abc import Mapping

from autocode.runners.ecosystem import Files, ReporterPaths

TEST_FILES: tuple[str, ...] = ("*_spec.rb",)
SUPPORT_FILES: tuple[str, ...] = ("*_test.rb", ".rspec", "spec_helper.rb", "rails_helper.rb", "test_helper.rb")
MANIFESTS: tuple[str, ...] = ("Gemfile", "Gemfile.lock", "*.gemspec")
PROJECT_FILES: tuple[str, ...] = ("Gemfile", ".rspec")
RUNNERS: tuple[str, ...] = ("junit",)
SUFFIXES: tuple[str, ...] = (".rb",)


def suites(files: Files, path: str) -> list[str]:
    if not any(name.startswith("spec/") and name.endswith("_spec.rb") for name in files.paths):
        return []
    if "Gemfile" in files.paths and shutil.which("bundle", path=path):
        return ["bundle exec rspec"]
    return ["rspec"] if shutil.which("rspec", path=path) else []


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    option = f"--require {shlex.quote(str(paths.reporters / 'rspec.rb'))}"
    return {"SPEC_OPTS": f"{option} {env.get('SPEC_OPTS', '')}".strip()}
