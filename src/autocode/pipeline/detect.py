"""What a verification would find in a working tree, without running one."""

from dataclasses import dataclass

from autocode.checkout import dependencies, sandbox, snapshot
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.git import Workspace
from autocode.checkout.scratch import scratch_space
from autocode.checkout.store import Store, Tree
from autocode.process import environment
from autocode.runners import suites


@dataclass(frozen=True)
class ProjectInfo:
    suites: list[str]
    dependency_dirs: list[DependencyDir]
    path: str  # the PATH that checks get
    sandbox_obstacle: str | None


def detect(workspace: Workspace) -> ProjectInfo:
    with scratch_space(workspace.root) as folder:
        store = Store(workspace, folder / "store")
        tree = Tree(store, snapshot.working_tree(store))
        env = environment.for_checks(())
        dependency_dirs = dependencies.find_dependency_dirs(workspace.root, tree.paths, env)
        path = dependencies.activated(env, workspace.root, dependency_dirs)["PATH"]
        return ProjectInfo(
            suites.detect(tree, tree, (), path), dependency_dirs, path, sandbox.obstacle(folder / "trial")
        )
