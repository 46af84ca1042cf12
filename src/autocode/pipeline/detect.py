"""What a verification would find in a working tree, without running one."""

from dataclasses import dataclass

from autocode.checkout import dependencies, snapshot
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.git import Workspace
from autocode.checkout.scratch import scratch_space
from autocode.checkout.store import Store, Tree
from autocode.dependencies.install import build_commands, install_commands
from autocode.process import environment
from autocode.runners import suites


@dataclass(frozen=True)
class ProjectInfo:
    suites: list[str]
    build: str  # empty when there is none
    install: str
    dependency_dirs: list[DependencyDir]
    path: str  # the PATH that checks get


def detect(workspace: Workspace) -> ProjectInfo:
    with scratch_space(workspace.root) as folder:
        store = Store(workspace, folder / "store")
        tree = Tree(store, snapshot.working_tree(store))
        env = environment.for_checks(())
        found = dependencies.find_dependency_dirs(workspace.root, tree.paths, env)
        path = dependencies.activated(env, workspace.root, found)["PATH"]
        build, install = _chained(build_commands(tree)), _chained(install_commands(tree))
        return ProjectInfo(suites.detect(tree, tree, (), path), build, install, found, path)


def _chained(commands: list[str]) -> str:
    """Each starts from the repository's root."""
    return " && ".join(f"({each})" if len(commands) > 1 and each.startswith("cd ") else each for each in commands)
