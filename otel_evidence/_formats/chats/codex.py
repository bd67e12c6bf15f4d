"""Codex's rollout files under ~/.codex/sessions, and what `codex exec --json` prints."""

from dataclasses import replace

from otel_evidence._dialects.payloads import first
from otel_evidence._formats.chats.messages import as_prompt, unread
from otel_evidence._formats.fields import Json, label, member
from otel_evidence._formats.records import Chat, Message
from otel_evidence._formats.times import parse_time_ns

_ROLLOUT_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_EXEC_TYPES = ("thread.", "turn.", "item.")
# What the program shows the model in the user's name.
_SHOWN = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<user_shell_command>", "<skill>")
# What the model never saw, or the log has in full further up.
_SKIPPED_ITEMS = ("ghost_snapshot", "compaction", "compaction_summary", "error")
_NO_SEARCH_RESULTS = "Codex does not log what a web search found"


class CodexLog:
    """Reads the lines of one file, of which only the first names the session."""

    def __init__(self) -> None:
        self._chat: Chat | None = None

    def recognises(self, line: Json) -> bool:
        kind = label(line, "type") or ""
        if kind.startswith(_EXEC_TYPES) or (kind in _ROLLOUT_TYPES and "payload" in line):
            return True
        # The first rollouts had a header, and then bare items between markers.
        is_old = line.get("record_type") == "state" or line.keys() - {"git"} == {"id", "timestamp", "instructions"}
        return is_old or (self._chat is not None and bool(kind) and "sessionId" not in line)

    def read(self, line: Json) -> list[Message]:
        kind, payload = label(line, "type") or "", member(line, "payload") or line
        is_header = kind in ("session_meta", "thread.started") or (not kind and "instructions" in line)
        if is_header or self._chat is None:
            session = label(payload, "id", "thread_id") if is_header else None
            self._chat = Chat(session or "chat", session, None, "codex", label(payload, "cli_version"))
        said: list[Json] = []
        if kind == "turn_context":
            self._chat = replace(self._chat, model=label(payload, "model"))
        elif kind == "turn.started":
            said = [{"role": "user", "content": " "}]  # the question is not printed
        elif kind == "item.completed":
            said = _printed(member(line, "item"))
        elif kind == "response_item" or (kind and "payload" not in line and not kind.startswith(_EXEC_TYPES)):
            is_skipped = payload.get("type") in _SKIPPED_ITEMS or payload.get("phase") == "commentary"
            said = [] if is_skipped else as_prompt(payload, _SHOWN)
        return [Message(self._chat, value, parse_time_ns(line.get("timestamp"))) for value in said]


def _printed(item: Json) -> list[Json]:
    kind, failed = label(item, "type", "item_type"), item.get("status") in ("failed", "declined")
    if kind in ("agent_message", "assistant_message"):
        return [{"role": "assistant", "content": item.get("text")}]
    if kind == "web_search":
        return [unread(_NO_SEARCH_RESULTS)]
    if kind == "command_execution":
        # A command that exits with 1, such as a failing test run, still tells what it printed.
        name, given, failed = "shell", {"command": item.get("command")}, item.get("status") == "declined"
        result = f"Exit code: {item.get('exit_code')}\n{item.get('aggregated_output') or ''}"
    elif kind == "file_change":
        name, given, result = "apply_patch", {"changes": item.get("changes")}, str(item.get("status"))
    elif kind == "mcp_tool_call":
        name, given = label(item, "tool") or kind, item.get("arguments") or {}
        returned = first(member(item, "result"), ("structured_content", "content"))
        result = label(member(item, "error"), "message") or returned
    else:
        return []
    call_id = label(item, "id")
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": name, "input": given}]},
        {"role": "tool", "tool_call_id": call_id, "name": name, "content": result, "is_error": failed},
    ]
