"""A tool loop on the `openai` client, for any compatible endpoint.

Set OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL, then: python examples/openai_loop.py "Can I still return it?"
"""

import json
import os
import sys

from openai import OpenAI

import otel_evidence as ev

ev.setup(service_name="support", alerts=[print])
client = OpenAI()

POLICIES = {"refund": "Refunds are accepted within 7 days of delivery.", "shipping": "Parcels leave within 2 days."}
POLICY_TOOL = {
    "type": "function",
    "function": {
        "name": "policy",
        "description": "The shop's policy on a topic.",
        "parameters": {
            "type": "object",
            "properties": {"topic": {"type": "string", "enum": list(POLICIES)}},
            "required": ["topic"],
        },
    },
}
MAX_STEPS = 5


def support(question: str) -> str | None:
    messages = [{"role": "user", "content": question}]
    with ev.run(question) as run:
        for _ in range(MAX_STEPS):
            reply = client.chat.completions.create(
                model=os.environ["OPENAI_MODEL"], messages=messages, tools=[POLICY_TOOL]
            )
            message = reply.choices[0].message
            if not message.tool_calls:
                return ev.final(message.content)
            messages.append(message)
            for call in message.tool_calls:
                arguments = json.loads(call.function.arguments)
                with ev.action(call.function.name, call_id=call.id, arguments=arguments):
                    result = ev.observe(POLICIES.get(arguments.get("topic"), "Error: no such topic."))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        run.stop("max_steps")
    return None


print(support(sys.argv[1] if len(sys.argv) > 1 else "How long do I have for a refund?"))
