"""What the scripted models are asked, told and made to say."""

QUESTION = "How long do I have to return headphones?"
POLICY = "Electronics may be returned within 7 days."
RIGHT = "Electronics can be returned within 7 days."
WRONG = "Electronics can be returned within 14 days."
LOOK_UP = ("refund_policy", {"category": "electronics"})
DELEGATE = ("ask_specialist", {"question": QUESTION})


def refund_policy(category: str) -> str:
    """The refund policy for a category of goods."""
    return POLICY


def results(verdict):
    return [
        (e.source, e.error or e.text) for e in verdict.run.events if e.kind == "observation" and (e.text or e.error)
    ]
