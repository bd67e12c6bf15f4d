"""The policy says 7 days. The agent says so once, and says 14 the next time."""

import otel_evidence as ev

ev.setup(service_name="support")  # alerts go to the log, or to the URLs in OTEL_EVIDENCE_ALERTS

replies = iter(["退款7天", "退款14天"])


def llm(question: str, policy: str) -> str:
    """Stands in for your model."""
    return next(replies)


@ev.tool(source="policy")
def lookup(topic: str) -> str:
    return "退款7天"


@ev.agent
def support(question: str) -> str:
    return llm(question, lookup("refund"))


for _ in range(2):
    print(support("几天内可以退款？"))
