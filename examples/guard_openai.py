"""A guard around the `openai` client: a draft that the policy does not support is never sent.

Set OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL, then: python examples/guard_openai.py
"""

import os

from openai import OpenAI

import otel_evidence as ev

ev.setup(service_name="support", alerts=[print])
client = OpenAI()


@ev.tool(source="policy")
def lookup(topic: str) -> str:
    return "Refunds are accepted within 7 days of delivery."


@ev.agent
def support(question: str) -> str:
    messages = [{"role": "system", "content": f"POLICY: {lookup('refund')}"}, {"role": "user", "content": question}]

    def generate(feedback: str | None) -> str:
        if feedback:
            messages.append({"role": "user", "content": feedback})
        reply = client.chat.completions.create(model=os.environ["OPENAI_MODEL"], messages=messages)
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})
        return reply.choices[0].message.content

    return ev.guard(generate, fallback="Let me ask a colleague.")


print(support("How long do I have for a refund?"))
