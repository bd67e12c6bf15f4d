"""Results of every layout are read as the same records."""

import json
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._text.escapes import decode, shifts
from otel_evidence._text.records import read_records

GOODS = [{"name": "Mug", "price": 4}, {"name": "Tall lamp", "price": 25.5}]


def records(text, **options):
    found = {}
    for field, path in read_records(decode(text), **options).walk():
        if not field.is_sentence:
            found.setdefault(path[-1], {})[field.key.lower()] = field.text
    return list(found.values())


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(GOODS),
        json.dumps(GOODS, indent=2),
        json.dumps({"body": json.dumps(GOODS)}),
        "\n".join(map(json.dumps, GOODS)),
        json.dumps(GOODS)[:-2],
        repr(GOODS),
        "[Item(name='Mug', price=4), Item(name='Tall lamp', price=Decimal('25.5'))]",
        "- name: Mug\n  price: 4\n- name: 'Tall lamp'\n  price: 25.5\n",
        'name,price\r\nMug,4\r\n"Tall lamp",25.5\r\n',
        "Results follow, as asked.\nname\tprice\nMug\t4\nTall lamp\t25.5\nThat is all.",
        "| name | price |\n|---|--:|\n| Mug | 4 |\n| Tall lamp | 25.5 |",
        " name      | price\n-----------+------\n Mug       |     4\n Tall lamp |  25.5\n(2 rows)",
        "+------+---+\n| name | price |\n+------+---+\n| Mug | 4 |\n| Tall lamp | 25.5 |\n+------+---+",
        "NAME        PRICE\nMug         4\nTall lamp   25.5",
        "Name: Mug\nPrice: 4\nName: Tall lamp\nPrice: 25.5",
        "Name: Mug, Price: 4\nName: Tall lamp, Price: 25.5",
        "name=Mug price=4\nname='Tall lamp' price=25.5",
    ],
)
def test_every_layout_gives_the_same_records(text):
    assert records(text) == [{"name": "Mug", "price": "4"}, {"name": "Tall lamp", "price": "25.5"}]


@pytest.mark.parametrize("text", ["ann,30,Leeds\nbo,25,York", "web-1   Running   3\nweb-2   Pending   0"])
def test_a_first_row_with_an_amount_is_no_heading(text):
    assert records(text) == []


def test_tuples_take_the_names_of_their_columns():
    assert records("[('Mug', Decimal('4'))]", columns=("name", "price")) == [{"name": "Mug", "price": "4"}]
    assert records('{"columns": ["name", "price"], "rows": [["Mug", 4]]}')[1] == {"name": "Mug", "price": "4"}


def test_a_field_is_found_by_its_offset_with_the_records_around_it():
    text = json.dumps({"shop": "North", "goods": GOODS})
    field, path = read_records(text).find(text.index("25.5"))
    assert text[field.start : field.end] == '"price": 25.5'
    assert [record.key for record in path[2:]] == ["goods", "goods"]


def test_a_decoded_offset_leads_back_to_the_original():
    raw = json.dumps({"a": '七天 "x"\n', "b": 5})
    text, (places, ahead) = decode(raw), shifts(raw)
    for decoded, written in [("天", "\\u5929"), ('"b"', '"b"')]:
        at = text.index(decoded)
        assert raw.startswith(written, at + ahead[bisect_right(places, at) - 1])


def test_a_path_outside_quotes_keeps_its_backslashes():
    assert decode(r"Saved in C:\new\table.txt") == r"Saved in C:\new\table.txt"


@given(st.lists(st.sampled_from([*"{}[]()\"':,|\n\\ -#=", "a", "b: ", "  ", "1", "\\n", "---"]), max_size=60))
def test_any_text_is_read_into_fields_that_lie_within_it(pieces):
    text = decode("".join(pieces))
    for field, _ in read_records(text).walk():
        assert 0 <= field.start <= field.text_start <= field.text_start + len(field.text) <= len(text)
