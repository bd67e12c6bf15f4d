"""Claude Code's session files under ~/.claude/projects, and what `--output-format stream-json` prints."""

from collections.abc import Iterator
from typing import Any

from otel_evidence._dialects.payloads import as_text
from otel_evidence._formats.chats.messages import as_prompt, has_conversation, is_message, unread
from otel_evidence._formats.fields import Json, label, member
from otel_evidence._formats.records import Chat, Message
from otel_evidence._formats.times import parse_time_ns

_MARKS = ("sessionId", "leafUuid", "messageId", "parentUuid")
_SUB_AGENT_TOOLS = ("Task", "Agent")
# What the program shows the model in the user's name.
_SHOWN = ("<system-reminder>", "<local-command-stdout>", "<bash-stdout>", "<bash-stderr>", "<ide_")
_ONLY_THE_ANSWER = "the log has a sub-agent's answer, but not the tool results behind it"
_ONLY_THE_SUMMARY = "the log starts with a summary of earlier turns, and lacks their tool results"


class ClaudeCodeLog:
    """Reads the lines of one file. Each holds one block of a message, or a note of the program's own."""

    def __init__(self) -> None:
        self._has_begun = False
        self._uuids: set[str] = set()
        self._sessions: set[str] = set()
        #: For each call of a sub-agent, whether the log has that agent's own calls.
        self._sub_agents: dict[str | None, bool] = {}

    def recognises(self, line: Json) -> bool:
        kind = label(line, "type")
        if kind in ("user", "assistant") and "role" in member(line, "message"):
            return True
        # Other logs name sessions too, on their messages or on a whole conversation.
        if kind is None or (is_message(line) and not (kind == "system" and "uuid" in line)) or has_conversation(line):
            return False
        is_streamed = "session_id" in line and ("uuid" in line or "subtype" in line)
        return self._has_begun or is_streamed or any(mark in line for mark in _MARKS)

    def read(self, line: Json) -> Iterator[Message]:
        self._has_begun = True
        uuid, session = label(line, "uuid"), label(line, "sessionId", "session_id")
        # A resumed session writes its earlier lines again.
        if uuid in self._uuids or not (said := _messages(line)):
            return
        self._uuids.update(filter(None, [uuid]))
        chat_id, model = session or "chat", label(member(line, "message"), "model")
        is_new, is_sub_agent = chat_id not in self._sessions, line.get("isSidechain") or line.get("parent_tool_use_id")
        if is_sub_agent and is_new:  # its own file
            chat_id = f"agent-{label(line, 'agentId') or chat_id}"
        elif is_sub_agent:
            self._sub_agents = dict.fromkeys(self._sub_agents, True)
            said = [{**one, "content": calls} for one in said if (calls := _blocks(one, "tool_use", "tool_result"))]
        if line.get("isCompactSummary"):
            said = [unread(_ONLY_THE_SUMMARY)] if is_new else []
        if is_new and not is_sub_agent:
            self._sessions.add(chat_id)
            # The system prompt is not logged, but these facts of it are.
            place = {key: line[key] for key in ("cwd", "gitBranch") if line.get(key)}
            said = [{"role": "system", "content": as_text(place)}, *said] if place else said
        chat = Chat(chat_id, session, model, "claude-code", label(line, "version"))
        for message in said:
            for value in self._without_sub_agent_answers(message):
                yield Message(chat, value, parse_time_ns(line.get("timestamp")))

    def _without_sub_agent_answers(self, message: Json) -> Iterator[Json]:
        calls = (block for block in _blocks(message, "tool_use") if block.get("name") in _SUB_AGENT_TOOLS)
        self._sub_agents |= {label(block, "id"): False for block in calls}
        for block in _blocks(message, "tool_result"):
            has_calls = self._sub_agents.pop(label(block, "tool_use_id"), None)
            if has_calls is not None and not block.get("is_error"):
                content = [{**one, "content": "done"} if one is block else one for one in message["content"]]
                message = {**message, "content": content}
                if not has_calls:
                    yield unread(_ONLY_THE_ANSWER)
        yield message


def _messages(line: Json) -> list[Json]:
    if line["type"] == "attachment":
        attached = member(line, "attachment")
        if attached.get("type") == "queued_command":  # what the user typed while the agent was at work
            return [{"role": "user", "content": attached.get("prompt") or ""}]
        # Files and the output of hooks, as opposed to lists of the program's own tools and skills.
        is_content = (
            any(map(attached.get, ("content", "snippet", "stdout"))) and attached.get("type") != "skill_listing"
        )
        return [{"role": "system", "content": as_text(attached)}] if is_content else []
    message = member(line, "message")
    role = label(message, "role") or (line["type"] if message else None)
    # The program, not a model, writes "API Error: ..." and "No response requested."
    if role not in ("user", "assistant") or message.get("model") == "<synthetic>":
        return []
    if message.get("stop_reason") == "tool_use" and not _blocks(message, "tool_use"):
        return []  # a remark before a call, which is on the next line
    said = {"role": role, "content": message.get("content")}
    return as_prompt(said, ("",) if line.get("isMeta") else _SHOWN)


def _blocks(message: Json, *kinds: str) -> list[dict[str, Any]]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") in kinds]
