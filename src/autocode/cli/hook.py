"""`autocode hook`: install and uninstall."""

from pathlib import Path

from autocode.checkout.git import locate
from autocode.cli.parser import Parser
from autocode.gate import hosts, installation
from autocode.model.text import strip_controls

_ABOUT = """\
Example:
  autocode hook install --host claude

Adds the Stop hook, a /verify skill and rules against approving or forcing to the host's
project settings, or takes them out again. Everything else in those settings is kept."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode hook", description=_ABOUT)
    parser.add_argument("action", choices=("install", "uninstall"))
    parser.add_argument("--host", required=True, choices=hosts.NAMES, help="the agent to be gated")
    parser.add_argument("--subagents", action="store_true", help="gate SubagentStop too")
    parser.add_argument("--workspace", type=Path, metavar="DIR", help="a directory in the repository")
    args = parser.parse_args(argv)
    root, host = locate(args.workspace or Path.cwd()).root, hosts.named(args.host)
    installing = args.action == "install"
    lines = installation.install(root, host, args.subagents) if installing else installation.uninstall(root, host)
    print(strip_controls("\n".join(lines)))
    return 0
