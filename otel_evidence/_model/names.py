"""Names on the wire. They are public API: add to them, change none."""

import re

#: The instrumentation scope of the decorators' spans, and that of verdict spans.
SCOPE = "otel_evidence"
VERDICT_SCOPE = "otel_evidence.verdict"

#: An event kind, or one of the three below.
KIND = "evidence.kind"
RUN_KIND = "run"
VERDICT_KIND = "verdict"
#: A draft that the guard blocked.
DRAFT_KIND = "draft"

RUN_ID = "evidence.run_id"
#: On a final, these two are what it cites: one value or a list.
SOURCE = "evidence.source"
CALL_ID = "evidence.call_id"
#: A run's goal, an action's arguments, an observation's result or a final's answer.
TEXT = "evidence.text"
#: The length of the whole text. A shorter or absent `evidence.text` was cut or hidden.
LENGTH = "evidence.length"
#: Why the content could not be recorded.
GAP = "evidence.gap"
ERROR = "evidence.error"
DOCUMENT = "evidence.document"
POSITION = "evidence.position"
VERSION = "evidence.version"
REF = "evidence.ref"
STOP_REASON = "evidence.stop_reason"
#: How many observation spans a run had made when it ended, so that a reader can tell if some never arrived.
OBSERVATIONS = "evidence.observations"
#: On a span below which model calls are neither answers nor evidence.
IGNORE = "evidence.ignore"
SESSION = "gen_ai.conversation.id"

STATUS = "evidence.status"
SCORE = "evidence.score"
EXPLANATION = "evidence.explanation"
FINDINGS = "evidence.findings"
QUOTES = "evidence.quotes"
#: The reason given by the mute that silences a verdict.
MUTED = "evidence.muted"
#: On the verdict of an answer that went to a judge.
DECIDED_BY = "evidence.decided_by"
JUDGE = "evidence.judge"

#: Each of our spans has one of these where it can: Langfuse takes no span without a `gen_ai` attribute.
OUTPUT_TYPE = "gen_ai.output.type"
OPERATION = "gen_ai.operation.name"
AGENT_NAME = "gen_ai.agent.name"
TOOL_NAME = "gen_ai.tool.name"
TOOL_CALL_ID = "gen_ai.tool.call.id"

#: The sources of quotes that no tool returned.
PROMPT_SOURCE = "prompt"
USER_SOURCE = "user"

#: Stands in for a secret: "[REDACTED:1f3a9c0b]". Equal tags mean equal secrets; a bare "[REDACTED]" equals nothing.
PLACEHOLDER = re.compile(r"\[REDACTED(?::([0-9a-z]{1,32}))?\]")
#: So many letters at the start of a placeholder's tag say which key made it.
KEY_LETTERS = 4
