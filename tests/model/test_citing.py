import pytest

import otel_evidence as ev
from otel_evidence._model import Claim, Quote, Status
from otel_evidence._model.citing import cited
from tests.judges.samples import INVENTED, POLICY, RIGHT, events


def test_only_supported_claims_get_a_number():
    shipping = "Parcels leave within 2 days."
    seen = {"run_id": "r1", "kind": "observation", "source": "search", "document": "faq.md", "text": shipping}
    [run] = ev.read([seen, *events(f"{RIGHT} {INVENTED} {shipping}")])
    assert ev.check(run).cited().split("\n\n") == [
        f"{RIGHT}[1] {INVENTED} {shipping}[2]",
        f"[1] `policy`: `{POLICY}`",
        f"[2] `search`, `faq.md`: `{shipping}`",
    ]


def test_an_answer_with_no_supported_claim_is_left_as_it_is():
    assert [ev.check(ev.read(events(*said))[0]).cited() for said in ([INVENTED], [])] == [INVENTED, ""]


def marked(answer, claim, quote="7"):
    start = answer.index(claim)
    quotes = (Quote(0, 0, len(quote), quote, "tool"),)
    return cited(answer, [Claim(claim, start, start + len(claim), Status.SUPPORTED, quotes)]).rsplit("\n\n", 1)


@pytest.mark.parametrize(
    ("answer", "claim", "expected"),
    [
        ("| fee | 7 |\n", "| fee | 7 |", "| fee | 7[1] |"),
        ("It is 7 [2]", "It is 7 [2]", "It is 7 [2] [3]"),
        ("It is 7!", "It is 7!", "It is 7! [1]"),
        ("See https://shop.test/7", "See https://shop.test/7", "See https://shop.test/7 [1]"),
        ("Run `fee 7 now`.", "Run `fee 7", "Run `fee 7 now`[1]."),
        ("```\nfee 7\n```", "fee 7", "```\nfee 7\n```\n[1]"),
    ],
)
def test_a_number_breaks_none_of_the_answers_markdown(answer, claim, expected):
    assert marked(answer, claim)[0] == expected


def test_a_quote_stays_text():
    assert marked("7", "7", "` ![x](y)\n\n<b>")[1] == "[1] `tool`: `' ![x](y) <b>`"
