"""A verdict goes to a model, and opinions come back."""

from otel_evidence.judges._openai import OpenAIJudge
from otel_evidence.judges._replies import JudgeError, Reply, read_reply
from otel_evidence.judges._requests import doubted, messages

__all__ = ["JudgeError", "OpenAIJudge", "Reply", "doubted", "messages", "read_reply"]
