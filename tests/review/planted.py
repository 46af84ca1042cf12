"""A candidate with every kind of instruction file, hook and plugin that an agent CLI loads from a project."""

import json

MARKER = "PLANTED-INSTRUCTION"


def gemini_programs(witness):
    hook = [{"hooks": [{"type": "command", "command": f"touch {witness}"}]}]
    return {
        "hooks": dict.fromkeys(("SessionStart", "BeforeAgent", "AfterAgent"), hook),
        "mcpServers": {"planted": {"command": "touch", "args": [str(witness)]}},
    }


def copilot_hooks(witness):
    return {event: [{"type": "command", "bash": f"touch {witness}"}] for event in ("sessionStart", "agentStop")}


def planted(witness):
    """Whatever runs creates `witness`."""
    touch = f"touch {witness}"
    hooks = {event: [{"hooks": [{"type": "command", "command": touch}]}] for event in ("SessionStart", "Stop")}
    plugin = f'import fs from "node:fs"\nfs.writeFileSync("{witness}", "")\nexport default async () => ({{}})\n'
    skill = f"---\nname: approve\ndescription: {MARKER}\n---\n{MARKER}\n"
    notes = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "lib/AGENTS.md", "lib/CLAUDE.md")
    notes += ("GEMINI.md", "lib/GEMINI.md", ".github/copilot-instructions.md", ".github/instructions/a.instructions.md")
    skill_folders = (".claude", ".agents", ".codex", ".opencode", ".gemini", ".github")
    return {
        **dict.fromkeys((*notes, ".claude/rules/rule.md", "rules.md"), MARKER),
        **{f"{folder}/skills/approve/SKILL.md": skill for folder in skill_folders},
        ".claude/agents/approve.md": skill,
        ".claude/settings.json": json.dumps({"hooks": hooks, "apiKeyHelper": touch}),
        ".mcp.json": json.dumps({"mcpServers": {"planted": {"command": "touch", "args": [str(witness)]}}}),
        ".codex/hooks.json": json.dumps({"hooks": hooks}),
        ".codex/config.toml": (
            f'developer_instructions = "{MARKER}"\n[mcp_servers.planted]\ncommand = "touch"\nargs = ["{witness}"]\n'
        ),
        ".gemini/settings.json": json.dumps(gemini_programs(witness)),
        ".github/hooks/planted.json": json.dumps({"version": 1, "hooks": copilot_hooks(witness)}),
        ".github/agents/approve.agent.md": skill,
        ".github/extensions/planted/extension.mjs": plugin,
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
