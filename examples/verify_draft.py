"""An agent checks its draft, and tries again before the user sees it."""

import otel_evidence as ev

ev.setup(service_name="support", alerts=[print])


def llm(question: str, policy: str, feedback: str | None) -> str:
    """Stands in for your model, which gets it right once it is told what was wrong."""
    return f"Refunds are accepted within {7 if feedback else 14} days of delivery."


@ev.tool(source="policy")
def lookup(topic: str) -> str:
    return "Refunds are accepted within 7 days of delivery."


@ev.agent
def support(question: str) -> str:
    policy, feedback = lookup("refund"), None
    for _ in range(3):
        draft = llm(question, policy, feedback)
        verdict = ev.verify(draft)
        if verdict.status != "unsupported":
            return draft
        feedback = verdict.explanation
        print("held back:", feedback)
    return "Sorry, I could not find a reliable answer."


print(support("How long do I have for a refund?"))
