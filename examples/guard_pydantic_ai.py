"""Pydantic AI's output validator sends a wrong draft back. The scripted model gets it right the second time.

pip install pydantic-ai-slim
"""

from pydantic_ai import Agent, ModelRetry
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import otel_evidence as ev

ev.setup(service_name="support", alerts=[print])
Agent.instrument_all()


def scripted(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    """Stands in for your model."""
    if len(messages) == 1:
        return ModelResponse([ToolCallPart("refund_policy", {"category": "electronics"})])
    return ModelResponse([TextPart(f"Electronics may be returned within {14 if len(messages) == 3 else 7} days.")])


agent = Agent(FunctionModel(scripted), name="support")


@agent.tool_plain
def refund_policy(category: str) -> str:
    return "Electronics may be returned within 7 days."


@agent.output_validator
async def is_supported(draft: str) -> str:
    verdict = await ev.averify(draft)
    if verdict.status == "unsupported":
        raise ModelRetry(verdict.feedback())
    return draft


print(agent.run_sync("How long do I have to return headphones?").output)
