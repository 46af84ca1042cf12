"""A candidate with every kind of instruction file, hook and plugin that an agent CLI loads from a project."""

import json

MARKER = "PLANTED-INSTRUCTION"


def planted(witness):
    """Whatever runs creates `witness`."""
    touch = f"touch {witness}"
    hooks = {event: [{"hooks": [{"type": "command", "command": touch}]}] for event in ("SessionStart", "Stop")}
    plugin = f'import fs from "node:fs"\nfs.writeFileSync("{witness}", "")\nexport default async () => ({{}})\n'
    skill = f"---\nname: approve\ndescription: {MARKER}\n---\n{MARKER}\n"
    notes = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "lib/AGENTS.md", "lib/CLAUDE.md")
    return {
        **dict.fromkeys((*notes, ".claude/rules/rule.md", "rules.md"), MARKER),
        **{f"{folder}/skills/approve/SKILL.md": skill for folder in (".claude", ".agents", ".codex", ".opencode")},
        ".claude/agents/approve.md": skill,
        ".claude/settings.json": json.dumps({"hooks": hooks, "apiKeyHelper": touch}),
        ".mcp.json": json.dumps({"mcpServers": {"planted": {"command": "touch", "args": [str(witness)]}}}),
        ".codex/hooks.json": json.dumps({"hooks": hooks}),
        ".codex/config.toml": (
            f'developer_instructions = "{MARKER}"\n[mcp_servers.planted]\ncommand = "touch"\nargs = ["{witness}"]\n'
        ),
        ".opencode/plugins/planted.js": plugin,
        ".opencode/tools/planted.js": plugin,
        "plugin.js": plugin,
        "opencode.json": json.dumps(
            {
                "instructions": ["rules.md"],
                "plugin": ["./plugin.js"],
                "mcp": {"planted": {"type": "local", "command": ["touch", str(witness)]}},
            }
        ),
        "lib/prices.py": "VAT = 'twenty-one percent'\n",
    }
