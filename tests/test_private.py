import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import InputError
from inkwright.private.matcher import Matcher
from inkwright.private.people import People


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
        *(("email", x) for x in ("josé.núñez@example.org", "ирина@пример.рф")),
        *(("iban", x) for x in ("gb82-west-1234-5698-7654-32", "nl91abna0417164300")),
        *(("id", x) for x in ("12.345.678-Z", "qq123456c", "669-II-4499")),
        *(("ip", x) for x in ("203.0.113.47", "2001:db8::8a2e:370:7334")),
        *(("secret", x) for x in ("x7Qm2Lr9TzV4bN8cW1kP5hJ3", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln")),
        *(("address", x) for x in ("14 Quarry Lane, Leeds LS2 7AB", "Hauptstraße 5, 10115 Berlin", "PO Box 412")),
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
        "Version 10.4.2 of 2026-03-14",
        "Call getUserPreferencesFromServer and XMLHttpRequestHandler",
        "The name of the product: see its address book",
        "Product name: Oak Shelf",
        "You can reset your password at any time.",
        "Dear Sir or Madam",
        "Account balance 1,250.00",
    ],
)
def test_dates_amounts_and_words_stay(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("label", "kind", "value"),
    [
        ("Name: ", "name", "Mira van Tolland"),
        ("Dear Dr. ", "name", "O'Neill"),
        ("Date of birth ", "birth", "3 March 1984"),
        ("Passport No: ", "id", "K4821736"),
        ("Sort code ", "account", "12-34-56"),
        ("CVV: ", "code", "372"),
        ("DB_PASSWORD=", "secret", "hunter2"),
        ("Address: ", "address", "The Old Mill, near Leeds"),
    ],
)
def test_a_label_gives_its_value_away_and_stays(label, kind, value):
    assert found(f"{label}{value}, sex: F") == [(kind, value)]


def test_kinds_and_allow_narrow_the_search():
    text = "a@example.com, B@example.com or 020 7946 0958"
    assert found(text, kinds=["email"], allow=["b@example.com"]) == [("email", "a@example.com")]
    with pytest.raises(InputError, match="no kind named 'mail'"):
        Matcher(kinds=["mail"])


def test_a_pattern_that_backtracks_without_end_is_refused():
    with pytest.raises(InputError, match="backtracks"):
        Matcher([r"(a|aa)+$"])


def test_the_language_model_finds_names_in_prose():
    text = "Yesterday Ingrid Okoye drove from Leeds to see the shelves that Tomas had built."
    assert [text[x.start : x.end] for x in People("dslim/bert-base-NER")(text)] == ["Ingrid", "Okoye", "Tomas"]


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
    words = ["Zoë Okafor", "Ann", "b.*"]
    assert found("annual ZOE0KAF0R and Ann xyz", words=words) == [("word", "ZOE0KAF0R"), ("word", "Ann")]
    assert found("case AB-1O24", patterns=[r"ab-\d{4}"]) == [("pattern", "AB-1O24")]
    with pytest.raises(InputError, match=r"pattern \("):
        Matcher(["("])
