"""An output guardrail of the OpenAI Agents SDK stops a wrong answer.

pip install openai-agents
Set OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL, then: python examples/guard_openai_agents.py
"""

import asyncio
import os

from agents import (
    Agent,
    GuardrailFunctionOutput,
    OpenAIChatCompletionsModel,
    OutputGuardrailTripwireTriggered,
    Runner,
    function_tool,
    output_guardrail,
)
from openai import AsyncOpenAI

import otel_evidence as ev

ev.setup(service_name="support", alerts=[print])


@function_tool
@ev.tool
def policy(topic: str) -> str:
    """The shop's policy on a topic."""
    return "Refunds are accepted within 7 days of delivery."


@output_guardrail
async def is_supported(context: object, agent: Agent, draft: str) -> GuardrailFunctionOutput:
    verdict = await ev.averify(draft)
    return GuardrailFunctionOutput(output_info=verdict, tripwire_triggered=verdict.status == "unsupported")


model = OpenAIChatCompletionsModel(os.environ["OPENAI_MODEL"], AsyncOpenAI())
agent = Agent(name="support", model=model, tools=[policy], output_guardrails=[is_supported])


@ev.agent
async def support(question: str) -> str:
    try:
        return (await Runner.run(agent, question)).final_output
    except OutputGuardrailTripwireTriggered as tripped:
        print("held back:", tripped.guardrail_result.output.output_info.explanation)
        return "I'm sorry, I can't help with that right now."


print(asyncio.run(support("How long do I have for a refund?")))
