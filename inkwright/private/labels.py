"""Private text that the words before it give away: a form's labels, greetings and titles."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from common.ocr.matching import Match, with_letters
from inkwright.private.shapes import POSTCODE, is_random

_NUMBER = r"(?: ?(?:number|no\.?|nr\.?|n[°º]|num|#|id))?"
_NOT_A_PERSONS = "product item file host domain company business project event brand app model table field font bank"
_LABELS = {  # in English, and the commonest in German, French, Spanish and Italian
    "secret": r"(?:[a-z0-9]+[_.-]){0,4}"
    r"(?:(?:api|access|secret|private|licen[cs]e|recovery|auth)[ _-]?(?:key|token|code)s?"
    r"|pass(?:word|wd|wort|code|phrase)|pwd|secret|token)(?:[_.-][a-z0-9]+)*|(?:[a-z0-9]+_)+(?:key|pass)|bearer"
    r"|mot de passe|contrase[ñn]a|kennwort",
    "code": r"c(?:v[vcw]|wv?)2?|pin(?: code)?|otp|(?:security|verification|access|login|one-time|2fa|door) code",
    "birth": r"date of birth|birth ?(?:date|day)|d\.?o\.?b\.?|born(?: on)?|geburtsdatum|date de naissance"
    r"|fecha de nacimiento|data di nascita|出生日期",
    "id": r"(?:passport|reisepass|passeport|pasaporte|(?:driver'?s?|driving) licen[cs]e|national insurance|ssn|nino"
    rf"|social security|dni|nie|nif|nhs|mrn|national id|tax id|id card){_NUMBER}"
    r"|(?:id|licen[cs]e|patient|member(?:ship)?|policy|employee|student|customer|tax|document) ?(?:number|no\.?|#|id)",
    "account": rf"(?:(?:bank )?account|acct\.?|a/c|routing|iban|konto|compte|cuenta){_NUMBER}|sort code|kontonummer",
    "card": rf"(?:credit |debit )?card{_NUMBER}",
    "email": r"e-?mail(?: address)?",
    "phone": rf"(?:tel(?:ephone|efon)?\.?|phone|mobile|cell|fax){_NUMBER}",
    "address": r"(?<!mail )(?<!ip )(?<!web )(?<!mac )(?:(?:home|postal|billing|shipping|delivery|street|mailing) )?"
    r"address|(?:ship|bill|deliver|sold)(?:ed)? to|post ?code|zip(?: code)?"
    r"|adresse|anschrift|direcci[oó]n|indirizzo|地址",
    "name": "".join(f"(?<!{word} )" for word in _NOT_A_PERSONS.split())
    + r"(?:(?:full|first|last|given|family|middle|maiden|user|customer|patient|employee|contact) ?)?names?"
    r"|surname|forenames?|(?:card|account|policy) ?holder|patient|attn\.?|signed(?: by)?|(?:vor|nach)name"
    r"|(?:pré)?nom|nombre|apellidos?|cognome|姓名",
}
_ANY_LABEL = "|".join(f"(?P<{kind}>{words})" for kind, words in _LABELS.items())
_ANY_LABEL = re.sub(r"(?<=[a-z)]) (?=[a-z])", " ?", _ANY_LABEL)  # OCR drops spaces
_LABEL = re.compile(rf"(?<![a-z0-9])(?:{_ANY_LABEL})(?![a-z])[\"'*]?(?P<mark> ?[:=]+| is\b| -(?= ))? *", re.IGNORECASE)
_NEXT_LABEL = re.compile(r" +[A-Z][A-Za-z.-]*(?: [a-z]+){0,2} ?:(?!//)|[,;] +[\"']?\w+[\"']? ?[:=]")

_CAPITAL = "A-ZÀ-ÖØ-ÞĀĂĄĆČĎĐĒĖĘĚĞĪİŁŃŇŐŘŚŞŠŤŪŮŰŹŻŽΆ-ΫЀ-Я"
_NAME_WORD = rf"(?:[{_CAPITAL}]\.|[{_CAPITAL}](?:[^\W\d_]|['’-](?=\w))+)"
_PARTICLE = r"(?:(?:van|von|der|den|de|del|della|di|da|du|la|le|bin|al|ter) )"
# OCR takes some capitals for small letters, so a line's last word may start with one of those.
PERSON = rf"{_NAME_WORD}(?: ?{_PARTICLE}*{_NAME_WORD}){{0,4}}(?: [cosuvwxz][a-z]{{3,}}(?=,?$))?"
_TITLE = r"(?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof|Herrn?|Frau|Mme|Mlle|Monsieur|Madame|Sra?|Señora?|Sig|MR|MRS)\b\.? ?"
_GREETED = re.compile(
    rf"(?<!\w)(?:(?:D ?e ?a ?r|DEAR|Hi|Hello|Hey|Hallo|Liebe[r]?|Cher|Chère|Estimad[oa]) ?(?:{_TITLE})*|(?:{_TITLE})+)"
    r"(?!(?i:sirs?|madam|all|team|there|every\w+|world|(?:valued )?customers?|colleagues?|friends?|members?|users?"
    rf"|readers?|parents?|mrs?|ms|miss|dr)\b)({_PARTICLE}*{PERSON})"
)
SIGN_OFF = re.compile(
    r"(?i)(?:yours(?: \w+)?|sincerely(?: yours)?|(?:\w+ )?regards|(?:with )?best wishes|cordialement),?"
)
_CODE = r"(?:[A-Z]{1,4}[ -])?[A-Za-z]*\d[A-Za-z\d]*(?:[ ./-]{1,3}(?:[A-Za-z]{0,4}\d[A-Za-z\d]*|[A-Z]{1,4}\b))*"
_MONTH = r"[A-Za-zÀ-ÿ]{3,10}\.?"
_VALUES = {  # what follows a label that has no colon must have this shape
    "code": r"[\dOIl]{3,4}(?:[ -]?\d{2,4})?\b|\d\d$",  # OCR merges a repeated digit
    "birth": rf"\w{{1,4}}[-./ ]\w\w?[-./ ]\d{{2,4}}|\d\d?(?:st|nd|rd|th|\.)?[ -]?{_MONTH},?[ -]?\d{{2,4}}"
    rf"|{_MONTH} \d\d?\w*,? \d{{4}}",
    "email": r"[\w.]+ [\w.]+@ ?\S*$|\S+[@.]\S*\w",  # an underscore may be read as a space
    "phone": r"\+?[\d(][\d ().-]{4,}\d",
    **dict.fromkeys(
        ("id", "account", "card"), rf"(?=(?:[^\d]{{0,6}}\d){{4}})(?![\d,]+\.\d\d\b)(?:[*•xX]{{2,}} ?)*{_CODE}"
    ),
}


class Label(NamedTuple):
    kind: str
    start: int
    end: int  # where its value may start
    marked: bool  # by a colon or the like


def _labels(text: str) -> Iterator[Label]:
    for found in _LABEL.finditer(with_letters(text)):
        kind = next(kind for kind in _LABELS if found[kind])
        yield Label(kind, *found.span(), (found["mark"] or "").strip()[:1] in (":", "=", "-"))


def alone(text: str) -> Label | None:
    """The label that a cell ends with, if its value must be in another cell."""
    text = re.sub(r" ?\(.*\)| ?/.*", "", text)  # a hint, or the same in another language
    return next((x for x in _labels(text) if x.end == len(text) and (x.marked or x.start == 0)), None)


def value_length(kind: str, text: str, marked: bool) -> int:
    """How much of the text's start is a value of this kind. A `marked` label vouches for any shape."""
    text = text[: following.start()] if (following := _NEXT_LABEL.search(text, 1)) else text
    if kind in _VALUES:
        if found := re.match(_VALUES[kind], text):
            return found.end()
        return len(text) if marked and kind in ("birth", "id", "code") and any(map(str.isdigit, text)) else 0
    if kind == "secret":
        word = text.split(" ")[0]
        unusual = len(word) >= 6 and (is_random(word) or re.search(r"[\d_!@#$%^&*]", word))
        return len(text) if marked else len(word) if unusual else 0
    if kind == "name" and (found := re.match(rf"[\"']?(?:{_TITLE})*{PERSON}(?:, {PERSON}$)?", with_letters(text))):
        return found.end() if marked or found.end() == len(text) else 0
    if kind == "name":
        return len(text) if marked and re.fullmatch(r"[\w.'’-]+(?: [\w.'’-]+){0,3}", text) else 0
    return len(text) if marked or re.match(rf"\d+,? [{_CAPITAL}]|{POSTCODE}", text) else 0


def find(text: str) -> Iterator[Match]:
    """The values that follow their labels in one phrase, and the names after a greeting or a title."""
    for label in _labels(text):
        if label.kind == "name" and not label.marked and (label.start or not text[0].isupper()):
            continue
        if length := value_length(label.kind, text[label.end :], label.marked):
            yield Match(label.kind, label.end, label.end + length)
    yield from (Match("name", *found.span(1)) for found in _GREETED.finditer(with_letters(text)))
    yield from (Match("name", *found.span(1)) for found in re.finditer(rf"\b[Mm]y name is ({PERSON})", text))


def is_person(text: str) -> bool:
    """Whether a line is two or more capitalised words, and no label."""
    return bool(
        re.fullmatch(PERSON, with_letters(text)) and not (text.isalpha() and text.istitle()) and not alone(text)
    )


def is_street(text: str) -> bool:
    """Whether a line next to an address is capitalised words with a house number."""
    return is_address_line(text) and bool(re.fullmatch(r"\d{1,5}\w?,? \D{4,}.*|\D{4,} \d{1,4}\w?", text))


def is_address_line(text: str) -> bool:
    """Whether a line under an address goes on with it: a postcode, or a few capitalised words."""
    if ":" in text or alone(text) or len(text) > 45 or (text.isdigit() and len(text) < 5):
        return False
    words = [word for word in re.split("[ ,]+", text) if word]
    return bool(re.search(POSTCODE, text)) or (len(words) <= 5 and all(not word[0].islower() for word in words))
