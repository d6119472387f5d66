import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import InputError
from inkwright.private import Matcher


def found(text, **options):
    return [(kind, text[start:end]) for kind, start, end in Matcher(**options).find(text)]


@pytest.mark.parametrize(
    ("kind", "secret"),
    [
        *(
            ("email", x)
            for x in ("anna.b+c@mail.example.org", "anna @ example.com", "anna@example. com", "anna@examplecom")
        ),
        *(("email", x) for x in ("annalaoak-joinery.biz", "anna.bexample.co.uk")),
        *(
            ("phone", x)
            for x in ("+44 (0)20 7946 0958", "(202) 555-O1l3", "202.555.0113x042", "555-0113", "01.23.45.67.89")
        ),
        *(("phone", x) for x in ("13800138000", "１３８ ００１３ ８０００", "+1-202-555-0113", "(202)555-0113x12")),
        *(("card", x) for x in ("4111 1111 1111 1111", "4111 1111 1111 1112", "3782 822463 1OOO5")),
        *(("iban", x) for x in ("GB82 WEST 1234 5698 7654 32", "DE8937O400440532013000")),
        *(("id", x) for x in ("11010519491231002X", "078-05-1120", "QQ 12 34 56 C", "12345678Z", "A123456(7)")),
    ],
)
def test_a_secret_is_found_whole_and_alone(kind, secret):
    assert found(f"write: {secret}, thanks") == [(kind, secret)]


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-02 14:30",
        "02.01.2027",
        "12 1,234,567.89 120.00",
        "2 @ $5.00",
        "Invoice 483920",
        "1999-2004",
        "BOSSES",
        "example.com",
        "www.oak-joinery.com",
        "https://oak-joinery.com",
        "quarterly-report.pdf",
        "€12.345.678",
    ],
)
def test_dates_amounts_and_words_stay(text):
    assert found(text) == []


def test_chinese_text_around_a_number_stays():
    assert found("电话13800138000请联系a@b.cn谢谢") == [("phone", "13800138000"), ("email", "a@b.cn")]


@given(
    st.lists(st.sampled_from(["", "", " ", "-"]), min_size=11, max_size=11),
    st.text("0123456789", min_size=11, max_size=11),
)
def test_a_long_number_is_found_however_ocr_spaces_it(gaps, digits):
    number = "".join(gap + digit for gap, digit in zip(gaps, digits, strict=True)).strip(" -")
    assert [text for _, text in found(f"on {number} today")] == [number]


@given(st.text(max_size=40))
def test_spans_lie_in_the_text_and_in_order(text):
    edges = [edge for match in Matcher([r"a*"], ["é"]).find(text) for edge in match[1:]]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)


def test_words_are_text_and_forgive_what_ocr_does():
    words = ["Zoë Okafor", "Ann", "a.*"]
    assert found("annual ZOE0KAF0R and Ann xyz", words=words) == [("word", "ZOE0KAF0R"), ("word", "Ann")]
    assert found("case AB-1O24", patterns=[r"ab-\d{4}"]) == [("pattern", "AB-1O24")]
    with pytest.raises(InputError, match=r"pattern \("):
        Matcher(["("])
