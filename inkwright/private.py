"""Finding private text in what OCR read. Shapes decide, since one misread digit breaks any checksum."""

import re
from collections.abc import Iterable, Iterator

from stdnum import luhn

from common.ocr.matching import Match, Terms, plain, with_digits

_EMAIL = re.compile(
    r"(?<![\w.%+'-])[\w.%+'-]+(?:@[\w-]*(?:[.,]?[\w-]| ?\. ?(?-i:[a-z]{2,3})\b)*"
    r"|(?: ?[@©®] ?| ?[(\[]at[)\]] ?)[\w-]*[a-z][\w-]*(?: ?\. ?[a-z]{2,})+)",
    re.ASCII | re.IGNORECASE,
)
# A faint @ is dropped, or read as a letter. What is left is a long name in a common domain, with no www or scheme.
_EMAIL_WITHOUT_AT = re.compile(
    r"(?<![\w.%+'@/-])(?!www\.)[\w.%+'-]{10,}\.(?:com|net|org|edu|gov|info|biz|io|co|uk|de|fr|cn|au|ca|in)(?![\w/@])",
    re.ASCII | re.IGNORECASE,
)
_IBAN = re.compile(r"(?<![A-Z])[A-Z]{2} ?[0-9OIlSB]{2}(?: ?[A-Z0-9l]){11,30}")
_LETTERED_ID = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"  # United Kingdom
    r"|[XYZ\d]-?\d{7}-?[A-Z]"  # Spain
    r"|[STFGM]\d{7}[A-Z]"  # Singapore
    r"|[A-Z]{1,2}\d{6} ?\([\dA]\)"  # Hong Kong
    r"|[A-Z][12]\d{8}"  # Taiwan
    r"|[A-Z]{5}\d{4}[A-Z]"  # India's PAN
    r"|[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]"  # Italy
    r")(?![A-Za-z0-9])"
)
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d"
_HARMLESS = re.compile(
    r"(?<![\d+])(?<!\d[-./,])(?:"
    rf"{_DAY}([-./]){_DAY}\1{_YEAR}|{_YEAR}([-./]){_DAY}\2{_DAY}|{_DAY}/{_DAY}/\d\d|{_YEAR} ?[-/] ?{_YEAR}"  # dates
    r"|[0-2]?\d:[0-5]\d(?::[0-5]\d)?"  # times
    r"|\d{1,3}(?:,\d{3})+\.\d\d|\d{1,3}(?:\.\d{3})+,\d\d|\d{1,6}[.,]\d\d|(?<=[$€£¥])\d[\d,.]*"  # amounts
    r")(?![-./,]?\d)"
)
_NUMBER = re.compile(r"(?:\+ ?)?\(?\d(?:[ ()./_-]{0,3}\d|,(?=\d{3}[-.]|\d{4})\d)*(?:[Xx]\b| ?(?:x|ext\.?) ?\d+)?")
CUE = re.compile(
    r"(?i)(?<![a-z])(tel|t[eé]l[eé]|phone|ph\b|mob|cell|fax|call|ring|whatsapp|passport|id\b)|电话|手机|证"
)


def _number_kind(number: str, announced: bool) -> str | None:
    digits = re.sub(r"(x|ext).+|\D", "", number)
    if re.fullmatch(r"\d{6}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4}", number.replace(" ", "")):
        return "id"  # China's resident ID; the United States' SSN
    if number[0] not in "+0(" and (len(digits) >= 15 or (len(digits) >= 13 and luhn.is_valid(digits))):
        return "card"
    local = number[0] in "+(" or re.fullmatch(r"\d{3,4}[-. ]\d{4}|\d\d([-. ])\d\d\1\d\d\1\d\d", number)
    return "phone" if len(digits) >= 9 or (len(digits) >= 7 and local) or (len(digits) >= 6 and announced) else None


def _usual(text: str) -> Iterator[Match]:
    yield from (
        Match("email", *found.span()) for shape in (_EMAIL, _EMAIL_WITHOUT_AT) for found in shape.finditer(text)
    )
    yield from (Match("iban", *found.span()) for found in _IBAN.finditer(text) if sum(map(str.isdigit, found[0])) >= 9)
    repaired = with_digits(text)
    yield from (Match("id", *found.span()) for version in (text, repaired) for found in _LETTERED_ID.finditer(version))
    for found in _NUMBER.finditer(_HARMLESS.sub(lambda harmless: "#" * len(harmless[0]), repaired)):
        if kind := _number_kind(found[0], bool(CUE.search(text[max(0, found.start() - 20) : found.start()]))):
            yield Match(kind, *found.span())


class Matcher:
    def __init__(self, patterns: Iterable[str] = (), words: Iterable[str] = (), everything: bool = False) -> None:
        self.everything, self.terms = everything, Terms(patterns, words)

    def find(self, text: str) -> list[Match]:
        """The private spans, in order. Spans that overlap are joined, under the kind of the first."""
        if self.everything:
            return [Match("text", 0, len(text))]
        found = [*_usual(plain(text)), *self.terms.find(text)]
        joined: list[Match] = []
        for match in sorted(found, key=lambda match: match.start):
            if joined and match.start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(match.end, joined[-1].end))
            else:
                joined.append(match)
        return joined
