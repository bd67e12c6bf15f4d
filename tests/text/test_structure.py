"""Text is cut into fields, blocks and words without losing its offsets."""

import pytest

from otel_evidence._text import is_error
from otel_evidence._text.layout import blocks
from otel_evidence._text.sentences import sentences
from otel_evidence._text.words import terms, words


def test_an_item_stands_under_its_heading():
    text = "## Flights\n1. HAT1\n   - Price: $5\n```\ncode\n```\nDone."
    found = {
        text[block.start : block.end]: text[block.parent.start : block.parent.end] for block in list(blocks(text))[1:]
    }
    assert found == {"HAT1": "Flights", "Price: $5": "HAT1", "Done.": "Flights"}


def test_sentences_end_at_stops_but_not_at_abbreviations():
    text = "Dr. Lee paid $3.50. 好。真的!是"
    assert [text[start:end] for start, end in sentences(text)] == ["Dr. Lee paid $3.50.", "好。", "真的!", "是"]


@pytest.mark.parametrize("first", ["Gusts reach 4.5 m/s.", "It takes 5 min.", "Go to 10 St. James Street."])
def test_a_unit_may_end_a_sentence(first):
    text = f"{first} January is cold."
    assert [text[start:end] for start, end in sentences(text)] == [first, "January is cold."]


def test_synonyms_and_translations_share_a_term():
    assert terms("refunds") == terms("money back") == terms("退款") != terms("price")


def test_a_negation_reaches_to_the_end_of_its_clause():
    assert [word.negated for word in words("no parking, but wifi is unavailable and not only slow")] == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Error: no such order", True),
        ("order database unavailable (HTTP 503)", True),
        ('{"ok": false}', True),
        ("查询失败", True),
        ('{"error": null, "total": 3}', False),
        ('{"jobs": [{"error": "disk full"}]}', False),
        ("Error rates fell last week.", False),
    ],
)
def test_plain_errors_are_told_from_results(text, expected):
    assert is_error(text) is expected
