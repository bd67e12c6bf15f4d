"""A LangGraph agent traced by OpenInference, with no decorators of ours. Its scripted model misquotes the policy.

pip install langchain langgraph openinference-instrumentation-langchain
"""

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from openinference.instrumentation.langchain import LangChainInstrumentor

import otel_evidence as ev

ev.setup(service_name="support", alerts=[print])
LangChainInstrumentor().instrument()


class Scripted(GenericFakeChatModel):
    """Stands in for your model."""

    def bind_tools(self, tools, **options):
        return self


def refund_policy(category: str) -> str:
    """The refund policy for a category of goods."""
    return "Electronics may be returned within 7 days."


replies = [
    AIMessage("", tool_calls=[{"id": "call_1", "name": "refund_policy", "args": {"category": "electronics"}}]),
    AIMessage("Electronics can be returned within 14 days."),
]
agent = create_agent(Scripted(messages=iter(replies)), [refund_policy], name="support")

state = agent.invoke({"messages": [("user", "How long do I have to return headphones?")]})
print(state["messages"][-1].content)
