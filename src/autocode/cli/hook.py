"""`autocode hook`: install and uninstall."""

from pathlib import Path

from autocode.cli.parser import Parser, add_workspace_flag
from autocode.gate import hosts, installation, tasks
from autocode.git.run import locate
from autocode.model.text import printable

_ABOUT = """\
Example:
  autocode hook install --host claude --always

Adds the gate and a skill to the host's project settings, or takes them out again. Everything
else in those settings is kept. Without --always, the gate acts only while a task is open."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode hook", description=_ABOUT)
    parser.add_argument("action", choices=("install", "uninstall"))
    parser.add_argument("--host", required=True, choices=hosts.NAMES, help="the agent to be gated")
    parser.add_argument("--always", action="store_true", help="guard every turn that changes something, with no task")
    parser.add_argument("--subagents", action="store_true", help="gate a subagent's stop too")
    add_workspace_flag(parser)
    args = parser.parse_args(argv)
    root, host = locate(args.workspace or Path.cwd()).root, hosts.named(args.host)
    wanted: dict[hosts.Role, bool] = {"prompt": args.always, "stop": True, "subagent": args.subagents}
    roles = [role for role, is_wanted in wanted.items() if is_wanted]
    if args.action == "uninstall":
        lines = installation.uninstall(root, host)
    elif installation.only_adds(root, host, roles):
        with tasks.adding_to_the_hook(root):
            lines = installation.install(root, host, roles)
    else:
        lines = installation.install(root, host, roles)
    print(printable("\n".join(lines)))
    return 0
