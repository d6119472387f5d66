"""Private text that its own shape gives away. Checksums seldom decide, since one misread digit breaks them."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from stdnum import luhn, numdb

from common.ocr.matching import Match, with_digits

_LETTER = r"A-Za-zÀ-ÖØ-öø-ɏͰ-ӿ"  # with accents, Greek and Cyrillic; Chinese around an address is no part of it
_LOCAL, _HOST = rf"[{_LETTER}\d_.%+'-]", rf"[{_LETTER}\d_-]"
_EMAIL = re.compile(
    rf"(?<!{_LOCAL}){_LOCAL}+(?:@{_HOST}++ (?-i:com|net|org|de|fr|uk|nl|io)\b"  # OCR drops a full stop too
    rf"|@{_HOST}*(?:[.,]?{_HOST}| ?\. ?(?-i:[a-z]{{2,3}})\b)*"
    rf"|(?: ?[@©®] ?| ?[(\[]at[)\]] ?)(?=\d*[a-z]){_HOST}+(?: ?\. ?[a-z]{{2,}})+)",
    re.IGNORECASE,
)
_TOP_LEVEL = "com|net|org|edu|gov|info|biz|io|co|uk|de|fr|cn|au|ca|in"
# A faint @ is dropped, or read as a letter or a space. What is left is a long name in a common domain, with no www.
_EMAIL_WITHOUT_AT = re.compile(
    rf"(?<!{_LOCAL})(?<![@/])(?!www\.)"
    rf"(?:(?:[{_LETTER}']{{2,}}[._][{_LETTER}']{{2,}}\d* (?!www\.){_LOCAL}+|{_LOCAL}{{10,}})\.(?:{_TOP_LEVEL})"
    rf"|{_LOCAL}{{16,}}[ ,](?:com|org))(?![\w/@])",
    re.IGNORECASE,
)
_IBAN_START = re.compile(r"(?<![A-Za-z])(?:[A-Z]{2}[ .-]?|[A-Za-z]{2}-?)(?:[0-9OIlSB]{2}|\d[oisz]|[oi]\d)")
_IBAN_GROUP = re.compile(r"[ ./_-]{0,3}([A-Za-z0-9]+)")
_ID_SHAPES = (  # A is a letter, and 9 a digit
    "AA999999A",  # United Kingdom
    "99999999A",  # Spain
    "A9999999A",  # Spain and Singapore
    "A999999999",  # Taiwan
    "AAAAA9999A",  # India's PAN
    "AAAAAA99A99A999A",  # Italy
)
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d"
_HARMLESS = re.compile(
    r"(?<![\d+])(?<!\d[-./,])(?:"
    rf"{_DAY}([-./]){_DAY}\1{_YEAR}|{_YEAR}([-./]){_DAY}\2{_DAY}|{_DAY}/{_DAY}/\d\d|{_YEAR} ?[-/] ?{_YEAR}"  # dates
    rf"|{_YEAR}(?: ?{_YEAR}){{2,}}"  # along a chart's axis
    r"|[0-2]?\d:[0-5]\d(?::[0-5]\d)?"  # times
    r"|\d{1,3}(?:,\d{3})+\.\d\d|\d{1,3}(?:\.\d{3})+,\d\d|\d{1,6}[.,]\d\d|(?<=[$€£¥])\d[\d,.]*"  # amounts
    r")(?![-./,]?\d)"
)
_NUMBER = re.compile(r"(?:\+ ?)?\(?\d(?:[ ()./_-]{0,3}\d|,(?=\d{3}[-.]|\d{4})\d)*(?:[Xx]\b| ?(?:x|ext\.?) ?\d+)?")
CUE = re.compile(
    r"(?i)(?<![a-z])(tel|t[eé]l[eé]|phone|ph\b|mob|cell|fax|call|ring|whatsapp|passport|id\b)|电话|手机|证"
)
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IP = re.compile(
    rf"(?<![\d.vV])(?<![Vv]ersion )(?<![Bb]uild ){_OCTET}(?:[.,] ?{_OCTET}){{3}}(?![.,]?\d)"
    r"|(?<![\w:])(?:(?:[0-9a-fA-FOl]{1,4}:){5,7}|(?=[\w:]*\d)(?:[0-9a-fA-FOl]{1,4}:){1,6}:(?:[0-9a-fA-FOl]{1,4}:){0,5})"
    r"[0-9a-fA-FOl]{1,4}(?![\w:])"
)
_KNOWN_SECRET = re.compile(
    r"ey[JI][\w-]{8,}(?: ?\. ?[\w-]{2,}){0,2}"  # a JWT
    r"|(?<![A-Za-z])(?:[spr]k[_-](?:live|test|proj|ant)|gh[pousr]_|github_pat|glpat-|xox[a-z]-|AKIA|ASIA|AIza|hf_)"
    r"[\w-]{12,}"
    r"|(?<=://)[^\s/:@]+:[^\s/@]+(?=@)",  # the user and password in a URL
    re.ASCII,
)
_TOKEN = re.compile(rf"[{_LETTER}0-9+/_|-]+=*")
_RANDOM_LENGTH = 18

_CAPITALISED = rf"(?=[A-ZÀ-ÖØ-ÞĀ-ɏ])[{_LETTER}'’.-]++(?!\d)"
_STREETS = (
    "street st road rd avenue ave lane ln drive dr boulevard blvd way close court ct place pl square sq terrace "
    "crescent gardens grove hill row walk mews park parkway pkwy highway hwy circle trail loop alley"
).split()
_STREET_KIND = "|".join(
    word for street in _STREETS for word in (street.title(), street.upper(), *[street] * (street[0] in "cpsw"))
)
POSTCODE = (
    r"[A-Z]{1,2}[\dOoI][A-Z\d]? ?[\dOoI][A-Z]{2}\b"  # United Kingdom
    r"|[A-Z]\d[A-Z] ?\d[A-Z]\d\b"  # Canada
    r"|[A-Z]{2,3},? \d{4,5}(?:-\d{4})?(?!\d)"  # the United States and Australia
    rf"|\d{{4,5}}(?: ?[A-Z]{{2}})? {_CAPITALISED}"  # most of Europe
)
_UNIT = r"(?i:flat|apt\.?|apartment|unit|suite|ste\.?|floor) ?#?\d\w*"
_STREET_SHAPES = (
    rf"(?:{_UNIT},? )?\d{{1,5}}[A-Za-z]?,? ?"
    rf"(?:(?:{_CAPITALISED}|\d+(?:st|nd|rd|th)) |[A-Z][a-z]++(?=[A-Z])){{1,4}}(?:{_STREET_KIND})\b\.?",
    rf"[A-ZÄÖÜ][{_LETTER}-]+ ?(?i:stra(?:ß|ss|b)e|str\.|weg|platz|allee|gasse|straat|laan|vej) ?\d{{1,4}}[a-z]?\b",
    r"\d{1,4}(?: bis)?,? (?i:rue|avenue|boulevard|chemin|impasse|allée|quai) (?:(?:des?|du|la|l'|d') ?){0,2}"
    rf"{_CAPITALISED}(?: {_CAPITALISED})?",
    rf"(?:Calle|Avenida|Plaza|Paseo|Via|Viale|Piazza|Corso|Rua|[Uu]l\.) (?:[{_LETTER}']+,? ){{1,4}}\d{{1,4}}\b",
    r"(?i:p\.? ?o\.? box|postfach) \d+",
    rf"(?:{_CAPITALISED},? ){{1,3}}[A-Z]{{1,2}}\d[A-Z\d]? \d[A-Z]{{2}}\b",  # a town with its postcode
    rf"(?:{_CAPITALISED} ){{0,2}}{_CAPITALISED}, ?[A-Z]{{2}} ?\d{{5}}(?:-\d{{4}})?(?!\d)",
)
_ADDRESS = re.compile(
    rf"(?:(?<!\w)|(?<=[a-z])(?=\d))(?:{'|'.join(_STREET_SHAPES)})"
    rf"(?:,? (?:{_UNIT}|{POSTCODE})|,(?: (?![A-Z]{{2}} \d){_CAPITALISED})+(?<!\.)| {_CAPITALISED}(?=,))*"
)


def _id_pattern() -> re.Pattern[str]:
    """Within a run of letters there is no separator, so that words before a number are not taken for its start."""
    shapes = [
        "".join(
            ("" if before == mark == "A" else "[ ./-]?") * (before != "^") + ("[A-Za-z]" if mark == "A" else r"\d")
            for before, mark in pairwise("^" + shape)
        )
        for shape in _ID_SHAPES
    ]
    hong_kong = r"[A-Za-z]{1,2}\d{6} ?\([\dAa]\)"
    return re.compile(
        rf"(?<![A-Za-z0-9])(?!a )(?<!\d[ .-])(?:{'|'.join(shapes)}|{hong_kong})"
        r"(?:(?![A-Za-z0-9])(?![ .-]\d)|(?<=\d-[A-Z])(?=[a-z]))"  # OCR drops the space after it
    )


_LETTERED_ID = _id_pattern()


@cache
def _iban_length(country: str) -> int | None:
    structure = numdb.get("iban").info(country)[0][1].get("bban")
    return 4 + sum(map(int, re.findall(r"\d+", structure))) if structure else None


def _ibans(text: str) -> Iterator[Match]:
    """Groups are taken until the country's length is reached, or a word follows."""
    for start in _IBAN_START.finditer(text):
        country, end, count = re.sub("(?<=[a-z])I|I(?=[a-z])", "l", start[0][:2]), start.end(), 4
        length = _iban_length(country.upper()) or (34 if country.isupper() else 0)
        while count < length and (group := _IBAN_GROUP.match(text, end)):
            if group[1].isalpha() and count > 8 and (len(group[1]) > 4 or group[1].isupper() != country.isupper()):
                break
            end, count = group.end(), count + len(group[1])
        if count >= 15 and sum(map(str.isdigit, text[start.start() : end])) >= 9 and count > 0.7 * (length % 34):
            yield Match("iban", start.start(), end)


def _number_kind(number: str, announced: bool) -> str | None:
    digits = re.sub(r"(x|ext).+|\D", "", number)
    if re.fullmatch(r"\d{6}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4}", number.replace(" ", "")):
        return "id"  # China's resident ID; the United States' SSN
    if number[0] not in "+0(" and (len(digits) >= 15 or (len(digits) >= 13 and luhn.is_valid(digits))):
        return "card"
    local = number[0] in "+(" or re.fullmatch(r"\d{3,4}[-. ]\d{4}|\d\d([-. ])\d\d\1\d\d\1\d\d", number)
    return "phone" if len(digits) >= 9 or (len(digits) >= 7 and local) or (len(digits) >= 6 and announced) else None


def is_random(token: str) -> bool:
    """Whether digits, capitals and small letters alternate as they do by chance, and not as in words and names."""
    kinds = "".join("9" if x.isdigit() else "A" if x.isupper() else "a" if x.islower() else " " for x in token)
    changes = sum(a != b and " " not in a + b and a + b != "Aa" for a, b in pairwise(kinds))
    least = 0.17 * len(token) + 0.3 if "9" in kinds else 0.22 * len(token)
    return changes >= least or (changes >= 3 and 0.35 < kinds.count("A") / len(token) < 0.75)


def _secrets(text: str) -> Iterator[Match]:
    """OCR puts spaces into a long token, so a run of tokens that each look random counts as one."""
    known = [found.span() for found in _KNOWN_SECRET.finditer(text)]
    runs: list[list[int]] = []
    for token in _TOKEN.finditer(re.sub(r"=(?=[\w\"'])", ":", text)):
        if is_random(token[0]) or any(start < token.end() and token.start() < end for start, end in known):
            if runs and text[runs[-1][1] : token.start()] in (" ", ".", ","):
                runs[-1][1] = token.end()
            else:
                runs.append(list(token.span()))
    for start, end in runs:
        pieces = text[start:end].split()
        if end - start >= _RANDOM_LENGTH + len(pieces) and max(map(len, pieces)) >= 9:
            yield Match("secret", start, end)
    yield from (Match("secret", *span) for span in known)


def find(text: str) -> Iterator[Match]:
    """The spans, which may overlap. Of two that start together, the first names the kind better."""
    yield from (Match("email", *x.span()) for shape in (_EMAIL, _EMAIL_WITHOUT_AT) for x in shape.finditer(text))
    yield from _ibans(text)
    repaired = with_digits(text)
    yield from (Match("ip", *found.span()) for found in _IP.finditer(repaired) if found[0].count(",") < 2)
    yield from (Match("ip", *found.span()) for found in _IP.finditer(text) if ":" in found[0])
    versions = [_HARMLESS.sub(lambda harmless: "#" * len(harmless[0]), version) for version in (text, repaired)]
    yield from (Match("id", *found.span()) for version in versions for found in _LETTERED_ID.finditer(version))
    yield from _secrets(text)
    for found in _NUMBER.finditer(versions[1]):
        if kind := _number_kind(found[0], bool(CUE.search(text[max(0, found.start() - 20) : found.start()]))):
            yield Match(kind, *found.span())
    zeros = re.sub(r"(?<=\d)[Oo]+\b", lambda run: "0" * len(run[0]), text)
    states = re.sub(r"(?<=, )0(?=[A-Z] ?\d{5})", "O", text)
    yield from (Match("address", *x.span()) for version in {text, zeros, states} for x in _ADDRESS.finditer(version))
