"""A release as a repository with its test tools. A tree is given as the files in which it differs from the release."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support.project import BIN, Done, Project

ENVIRONMENTS = (".venv", "node_modules")


class Workspace:
    def __init__(self, package, folder):
        self.package = package
        scratch = Path(folder) / f"{package.name.rpartition('/')[2]}-{package.version}"
        installed, wanted = scratch / "installed", f"{package.tools}\n{self._usual_command()}\n"
        is_current = installed.exists() and installed.read_text() == wanted
        shutil.rmtree(scratch / "project/.autocode" if is_current else scratch, ignore_errors=True)
        self.project = Project(scratch)
        self.root = self.project.root
        # Our own environment stays off the PATH, or its linters would be taken for the package's.
        path = [f"{self.root}/.venv/bin", f"{self.root}/node_modules/.bin", *os.environ["PATH"].split(":")]
        self.project.env["PATH"] = ":".join(entry for entry in path if entry != str(BIN))
        del self.project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        if not is_current:
            self._install()
            installed.write_text(wanted)
        self._check_out({})
        self.code, self.tests = self.read(package.code), self.read(package.tests)
        self._manifest = self.read("package.json")

    def read(self, glob):
        return {str(path.relative_to(self.root)): path.read_text() for path in sorted(self.root.glob(glob))}

    def with_command(self, command):
        """The files that make this the package's test command."""
        if self.package.is_python:
            return {"Makefile": f".PHONY: test\ntest:\n\t{command}\n"}
        manifest = json.loads(self._manifest["package.json"]) | {"scripts": {"test": command}}
        return {"package.json": json.dumps(manifest, indent=2) + "\n"}

    def by_hand(self, files, command=None, seconds=60):
        """Runs the package's test command, or another. A run that does not end in time has the code None."""
        self._check_out(files)
        python_command = "make test" if "Makefile" in files else self._usual_command()
        with subprocess.Popen(
            command or (python_command if self.package.is_python else "npm test"),
            shell=True,
            cwd=self.root,
            env=self.project.env | {"PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return Done(None, "", "")
        return Done(process.returncode, output.decode(errors="replace"), "")

    def verify(self, base, candidate):
        """The base is committed, and the candidate is left in the working tree."""
        self._check_out(base)
        self.project.sh("git add -A && git commit -q --allow-empty -m base && git restore --source release .")
        self.project.write(candidate)
        return self.project.autocode("verify", "--auto", "--engine", "none", "--json")

    def _usual_command(self):
        return f"{self.package.runner.command} {self.package.runner.arguments}".strip()

    def _check_out(self, files):
        kept = " ".join(f"-e /{name}" for name in (*ENVIRONMENTS, ".autocode"))
        self.project.sh(f"git reset -q --hard release && git clean -qfdx {kept}")
        self.project.write(files)

    def _install(self):
        self._install_from_pypi() if self.package.is_python else self._install_from_npm()
        self.project.sh("git init -q -b main")
        self.project.write({".git/info/exclude": "\n".join([*ENVIRONMENTS, "__pycache__", ""])})
        left_out = " ".join(f":!{name}" for name in ENVIRONMENTS)
        self.project.sh(f"git add -Af -- . {left_out} && git commit -qm release && git tag release")

    def _install_from_pypi(self):
        name, pip = self.package.name, (sys.executable, "-m", "pip")
        self._run(*pip, "download", "--no-deps", "--no-binary", name, f"{name}=={self.package.version}", "-d", "..")
        self._unpack()
        self._run(sys.executable, "-m", "venv", "--without-pip", ".venv")
        self._run(*pip, "--python", ".venv", "install", "--editable", ".", *self.package.tools.split())

    def _install_from_npm(self):
        """The scripts and the developers' tools are cut down to the runner, since audits need the network."""
        self._run("npm", "pack", f"{self.package.name}@{self.package.version}", "--pack-destination", "..")
        self._unpack()
        tools = dict(tool.rsplit("@", 1) for tool in self.package.tools.split())
        manifest = json.loads((self.root / "package.json").read_text())
        manifest |= {"scripts": {"test": self._usual_command()}, "devDependencies": tools}
        self.project.write({"package.json": json.dumps(manifest, indent=2) + "\n"})
        self._run("npm", "install", "--ignore-scripts", "--no-package-lock", "--no-audit")

    def _unpack(self):
        def without_top_folder(member, destination):
            return tarfile.data_filter(member.replace(name=member.name.partition("/")[2] or "."), destination)

        with tarfile.open(next(self.project.scratch.glob("*.t*gz"))) as archive:
            archive.extractall(self.root, filter=without_top_folder)

    def _run(self, *argv):
        """Runs in the user's own environment, which says how to reach the package index."""
        done = subprocess.run(argv, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
