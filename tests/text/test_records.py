"""Results of every layout are read as the same records."""

import json
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._text.escapes import decode, shifts
from otel_evidence._text.records import read_records
from otel_evidence._text.sql import declared_tables, printed_columns, selected_columns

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
        json.dumps(json.dumps(GOODS)),
        json.dumps("name,price\nMug,4\nTall lamp,25.5"),
        "<goods><item><name>Mug</name><price>4</price></item><item><name>Tall lamp</name><price>25.5</price></item>",
        '<s:goods>\n <!-- all -->\n <s:item name="Mug" price="4"/>\n'
        ' <s:item price="25.5">\n  <name><![CDATA[Tall lamp]]></name>\n </s:item>\n</s:goods>',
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
        "Stock:<table><tr><th>name</th><th>price</th></tr>\n<tr><td><b>Mug</b></td><td>4</td></tr>\n"
        "<tr class='odd'><td>Tall lamp</td><td>25.5</td></tr></table>That is all.",
        "           price\nname            \nMug            4\nTall lamp   25.5",
        "name=Mug price=4\nname='Tall lamp' price=25.5",
    ],
)
def test_every_layout_gives_the_same_records(text):
    assert records(text) == [{"name": "Mug", "price": "4"}, {"name": "Tall lamp", "price": "25.5"}]


@pytest.mark.parametrize("text", ["ann,30,Leeds\nbo,25,York", "web-1   Running   3\nweb-2   Pending   0"])
def test_a_first_row_with_an_amount_is_no_heading(text):
    assert all(key.startswith("#") for record in records(text) for key in record)


@pytest.mark.parametrize("text", ["  1215 GET\n    14 PUT", "1215\tGET\n14\tPUT", "1215 GET\n14 PUT"])
def test_rows_without_headings_take_the_names_that_the_command_gives(text):
    columns = printed_columns("cut -f1 requests.log | sort | uniq -c")
    assert records(text, columns=columns) == [{"count": "1215", "#1": "GET"}, {"count": "14", "#1": "PUT"}]


def test_a_series_is_rows_and_a_description_names_each_statistic():
    series = "town\nOld Mill    1200\nAshby         80\nName: count, dtype: int64"
    assert [row for row in records(series) if "#0" in row] == [
        {"#0": "Old Mill", "#1": "1200"},
        {"#0": "Ashby", "#1": "80"},
    ]
    assert records("         kg\ncount  12.0\nmean    3.5") == [{"count kg": "12.0"}, {"mean kg": "3.5"}]


def test_a_listing_keeps_its_line_numbers_apart():
    listing = json.dumps({"out": "     1\tLIMIT = 30\n     2\t\n     3\treturn 4"})
    assert records(listing) == [{"line": "1", "limit": "30"}, {"line": "2"}, {"line": "3"}]


def test_an_accessibility_tree_gives_its_texts_without_their_references():
    tree = (
        '- article [ref=e1]:\n  - heading "Mug" [level=3] [ref=e2]\n  - generic [ref=e3]: $4\n- button "Pay" [ref=e4]'
    )
    assert records(tree) == [{"heading": "Mug", "": "$4"}, {"button": "Pay"}]


def test_a_star_selects_the_columns_that_the_schema_declares():
    goods = "CREATE TABLE goods (\n\tname TEXT,\n\tprice DECIMAL(6, 2),\n\tPRIMARY KEY (name)\n)"
    schema = declared_tables(f"{goods};\nCREATE TABLE Shops (town TEXT)")
    assert selected_columns("SELECT * FROM shops", [schema, {}]) == ("town",)
    assert selected_columns("SELECT * FROM goods LIMIT 5", [schema]) == ("name", "price")
    assert selected_columns("SELECT * FROM goods JOIN shops", [schema]) == ()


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


@given(
    st.lists(st.sampled_from(["<a>", "</a>", "<c k='1'>", "</c>", "<d/>", "<![CDATA[", "]]>", "<", " x "]), max_size=60)
)
def test_any_xml_is_read_into_fields_that_stand_where_they_say(pieces):
    text = "<r><s>" + "".join(pieces)
    for field, path in read_records(text).walk():
        assert text.startswith(field.text, field.text_start)
        assert path[-1].start <= field.start <= field.end <= path[-1].end


def test_marks_within_the_text_of_an_element_do_not_split_it():
    text = "<feed><entry><title>CO<sub>2</sub> in soil</title><year>2024</year></entry></feed>"
    assert records(text) == [{"title": "CO<sub>2</sub> in soil", "year": "2024"}]


@pytest.mark.parametrize(
    ("element", "kept"),
    [
        ("<!-- Pinned on 2024-03-05 -->", "2024-03-05"),
        ("<doc>Use --region <region name, default eu-west-1> to ship.</doc>", "eu-west-1"),
        ('<failure message="expected 200 -> got 503"/>', "expected 200 -> got 503"),
        ("<input name=price value=29.99>", "29.99"),
        ("""<shop name="Joe's Diner 24" xmlns="urn:shops"/>""", "Joe's Diner 24"),
    ],
)
def test_no_text_of_xml_is_lost(element, kept):
    text = f'<?xml version="1.0"?>\n<all><one/>{element}</all>'
    assert any(kept in field.text for field, _ in read_records(text).walk())


def test_a_table_within_xml_keeps_its_headings():
    table = "<table><tr><th>name</th><th>price</th></tr><tr><td>Mug</td><td>4</td></tr></table>"
    assert records(f"<documents><document>{table}</document></documents>") == [{"name": "Mug", "price": "4"}]


def test_prose_between_two_tags_stays_prose():
    assert all(field.is_sentence for field, _ in read_records("<policy>Refunds take 7 days.</policy>").walk())


def test_a_long_bar_with_text_after_it_is_no_rule():
    """A pattern that backtracks here takes hours."""
    assert records("name,price\n" + "=" * 1_000_000 + "> done") == []


def test_an_empty_row_of_html_leaves_the_headings_in_force():
    table = "<table><tr><th>name</th><th>price</th></tr><tr></tr><tr><td>Mug</td><td>4</td></tr></table>"
    assert records(table) == [{"name": "Mug", "price": "4"}]


def test_a_padded_text_of_an_accessibility_tree_keeps_its_place():
    tree = '- link " Mug  " [ref=e1]'
    assert [tree[field.start : field.end] for field, _ in read_records(tree).walk()] == ["Mug"]
