"""GitHub Copilot: its CLI, its cloud agent, and the local agent of VS Code."""

from pathlib import Path

from autocode.gate.event import MOST_BLOCKS, Answer, Event
from autocode.gate.hosts import SKILL, Document, Host, config, text


class Copilot(Host):
    title = "GitHub Copilot"
    engine = "copilot"
    settings = ".github/hooks/autocode.json"
    switches = ("disableAllHooks",)
    files = {f".github/{SKILL}": "SKILL.md"}
    flags = ("--host", "copilot")
    header = {"version": 1}
    has_groups = False

    def parse_event(self, payload: Document) -> Event:
        """Copilot gives up after eight blocks in a row, so our last one has to come before that."""
        session = text(payload, "session_id", "sessionId")
        return super().parse_event(payload)._replace(session=session, shows_messages=False, most_blocks=MOST_BLOCKS - 1)

    def format_answer(self, answer: Answer, event: Event) -> Document | None:
        """VS Code looks for the decision on a Stop one level down, and the CLI for context at the top."""
        document = super().format_answer(answer, event)
        if document and answer.reason and event.is_final:
            return document | {"hookSpecificOutput": {"hookEventName": "Stop", **document}}
        if document and event.kind == "prompt":
            return document | {"additionalContext": document["hookSpecificOutput"]["additionalContext"]}
        return document

    def other_settings(self) -> list[Path]:
        return [
            Path(".github/copilot/settings.local.json"),
            Path(".github/copilot/settings.json"),
            config.home("COPILOT_HOME", ".copilot") / "settings.json",
        ]

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        return (
            config.switched_off([root / self.settings], "disableAllHooks", True)
            or config.switched_off([root / path for path in self.other_settings()], "disableAllHooks", True)
            or [f"Start `copilot` in {root}, and trust the folder: otherwise it does not load this hook."]
        )


HOST = Copilot()
