"""A bot of several turns that keeps only the text of each, and has a second model call write the chat's title.

The title is not taken for the answer, and the follow-ups are checked against the first turn's tool result.
"""

import json

from opentelemetry import trace

import otel_evidence as ev


def show(verdict: ev.Verdict) -> None:
    print(f"{verdict.status}: {verdict.answer}")


ev.setup(service_name="support", sinks=[show])
tracer = trace.get_tracer("chat_bot")

replies = iter(["Refunds take 7 days.", "Refund Timeline", "Yes, refunds take 7 days.", "Refunds take 14 days."])


def llm(messages: list[dict[str, str]]) -> str:
    """Stands in for your model's client, with the span that its instrumentation makes."""
    with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}) as span:
        reply = next(replies)
        span.set_attribute("gen_ai.input.messages", json.dumps(messages))
        span.set_attribute("gen_ai.output.messages", json.dumps([{"role": "assistant", "content": reply}]))
        return reply


@ev.tool(source="policy")
def lookup(topic: str) -> str:
    return "Refunds take 7 days."


def handle_request(chat_id: str, history: list[dict[str, str]], question: str) -> None:
    # Runs with the same session id are the turns of one conversation.
    with tracer.start_as_current_span("POST /chat", attributes={"session.id": chat_id}):
        is_new = not history
        history.append({"role": "user", "content": question})
        found = [{"role": "system", "content": lookup("refund")}] if is_new else []
        history.append({"role": "assistant", "content": llm([*found, *history])})
        if is_new:
            # A call that is not recognised as a title or a label goes inside `with ev.ignore():`.
            llm([{"role": "system", "content": "Write a short title for this chat."}, *history])


history: list[dict[str, str]] = []
for question in ("How long do refunds take?", "Are you sure?", "How long was that again?"):
    handle_request("chat-1", history, question)
