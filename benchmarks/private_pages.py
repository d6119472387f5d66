"""Seeded pages with invented secrets, drawn by Pillow. The ink of each secret and each other word has its own label."""

import base64
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import zxingcpp
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont
from stdnum import iban, luhn

from common import warp
from common.synth import camera
from common.synth.assets import Assets, Rng, pick
from common.synth.strings import random_string

_FIRST = "Mira Tomas Aisha Jonas Elena Kwame Priya Owen Ingrid Mateo Zoë René Hannah Dmitri Leila Callum".split()
_LAST = (
    "Tolland Okoye Brandt Navarro Lindqvist Patel Moreau Whitfield O'Connor Müller Rossi Yilmaz Nguyen Baker".split()
)
_TOWNS = "Leeds Bristol Dayton Austin Norwich Salem Exeter Fresno".split()
_LISTED = (
    "Łukasz Bjørn,Straßer,Søren Kjær,Şebnem Doğan,Dvořák,Ирина Волкова,Сергей Кузнецов,Олена Шевченко,Дмитрий Жуков,"
    "Γιώργος Νικολάου,Ελένη Παπαδάκη,Δημήτρης Βλάχος"
).split(",")
_PROSE = """Thank you for your order of last week.
The shelves will be ready by the end of the month.
We moved the meeting to 14:30 on 12/03/2026.
The total is $1,250.00 including tax.
Version 10.4.2 was released on 2026-03-14.
Sales grew by 12% between 2019 and 2024.
Please keep this letter for your records.
See section 4.2 on page 117 for the details.
The parcel weighs 2.5 kg and costs 18.90 to send.
Our opening hours are listed on www.example.com today.
Invoice 48392 is due in 30 days.
The name of the product may change before launch.
You can reset your password at any time.
Run getUserPreferences and check the HTTP status 404.
Your account is now active and ready to use.
The committee will address this question in March.
Room 12 is on the second floor, next to the lift.
Bring a pin and some card.""".splitlines()
KINDS = "plain", "plain", "plain", "dark", "tiny", "faint", "colour", "mirrored", "photo", "photo", "turned"


class Page(NamedTuple):
    image: np.ndarray
    labels: np.ndarray  # for each pixel of ink, the index of its text; else 0
    texts: list[tuple[str, bool]]  # and whether it is secret
    listed: list[str]
    kind: str


def _filled(rng: Rng, *patterns: str) -> str:
    marks = {"#": string.digits, "^": "ABCDEFGHJKLMNPRSTWXYZ", "%": "123456789"}
    return "".join(pick(rng, marks.get(mark, mark)) for mark in pick(rng, patterns))


def _name(rng: Rng) -> str:
    return f"{pick(rng, _FIRST)} {pick(rng, _LAST)}"


def _email(rng: Rng) -> str:
    host = pick(rng, ("example.org", "mail.example.com", "oak-joinery.co.uk", "post.de"))
    return f"{_name(rng).lower().replace(' ', pick(rng, ('.', '_', '')))}{_filled(rng, '', '##')}@{host}"


def _phone(rng: Rng) -> str:
    return _filled(rng, "0%# #### ####", "(%##) ###-####", "+44 %### ######", "+1-%##-###-####", "0%.##.##.##.##")


def _grouped(text: str, separator: str) -> str:
    return separator.join(text[i : i + 4] for i in range(0, len(text), 4))


def _card(rng: Rng) -> str:
    digits = _filled(rng, "4" + "#" * 14, "52" + "#" * 13)
    return _grouped(digits + luhn.calc_check_digit(digits), " ")


def _iban(rng: Rng) -> str:
    number = _filled(rng, "GB00^^^^" + "#" * 14, "DE00" + "#" * 18, "NL00^^^^" + "#" * 10)
    number = _grouped(number[:2] + iban.calc_check_digits(number) + number[4:], pick(rng, (" ", " ", "-", "")))
    return number.lower() if rng.random() < 0.3 else number


def _key(rng: Rng) -> str:
    if rng.random() < 0.25:
        return "eyJhbGciOiJIUzI1NiJ9." + base64.urlsafe_b64encode(rng.bytes(12)).decode() + ".c2lnbmF0dXJl"
    alphabet = pick(rng, (string.ascii_letters + string.digits, "0123456789abcdef"))
    return pick(rng, ("", "", "sk_live_", "ghp_")) + random_string(rng, alphabet, int(rng.integers(24, 33)))


def _street(rng: Rng) -> str:
    kind = pick(rng, ("Lane", "Street", "Road", "Avenue", "Close"))
    return f"{rng.integers(1, 300)} {pick(rng, ('Quarry', 'Elm', 'Station', 'North Mill'))} {kind}"


def _town(rng: Rng) -> str:
    return pick(rng, _TOWNS) + _filled(rng, " ^^% #^^", ", OH %####")


_IN_PROSE: list[tuple[str, Callable[[Rng], str], str]] = [
    ("For any question please write to", _email, "before Friday"),
    ("You can reach the office on", _phone, "after lunch"),
    ("We charged the sum to", _card, "this morning"),
    ("The deposit goes to", _iban, "within ten days"),
    ("The server at", lambda rng: ".".join(map(str, rng.integers(1, 255, 4))), "is down"),
    ("Paste", _key, "there"),
    ("Dear", _name, ""),
    ("We spoke with Mrs", lambda rng: pick(rng, _LAST), "about it"),
    ("We deliver it at", lambda rng: f"{_street(rng)}, {_town(rng)}", "next week"),
    ("The form shows", lambda rng: _filled(rng, "^^ ## ## ## C", "%#.###.###-^", "%##-##-####"), "on its back"),
]
_LABELLED: list[tuple[Sequence[str], Callable[[Rng], str]]] = [
    (("Name", "Full name", "Cardholder"), _name),
    (("Address", "Home address"), lambda rng: f"{_street(rng)}, {_town(rng)}"),
    (("Date of birth", "DOB"), lambda rng: _filled(rng, "1#/0%/19##", "19##-0%-2#", "% March 19##")),
    (("Passport No", "Passport"), lambda rng: _filled(rng, "^#######", "^^######")),
    (("Account number", "Account"), lambda rng: _filled(rng, "########", "###-#####")),
    (("CVV", "Security code", "PIN"), lambda rng: _filled(rng, "###", "####")),
    (("Password", "password"), lambda rng: random_string(rng, string.ascii_letters + "0123456789!&#", 11)),
    (("API key", "Token"), _key),
    (("Phone", "Tel"), _phone),
    (("Email",), _email),
]


class Sheet:
    def __init__(self, rng: Rng, font: Path, size: int, ink: tuple[int, ...], paper: tuple[int, ...]) -> None:
        self.rng, self.size, self.ink, self.path = rng, size, ink, font
        self.image = Image.new("RGB", (46 * size, 44 * size), paper)
        self.labels, self.draw = np.zeros(self.image.size[::-1], np.uint16), ImageDraw.Draw(self.image)
        self.texts, self.listed = [("", False)], list[str]()
        self.left, self.y, self.pitch = 2 * size, 2 * size, round(size * rng.uniform(1.35, 1.9))

    def put(self, x: float, text: str, secret: bool = False, size: int = 0, ink: tuple[int, ...] = ()) -> float:
        """Returns where the next word starts. Harmless text gets a label for each word."""
        face = ImageFont.truetype(self.path, size or self.size)
        for part in filter(None, [text] if secret else text.split()):
            self.draw.text((x, self.y), part, ink or self.ink, face)
            layer = Image.new("L", (self.image.width, 2 * self.size))
            ImageDraw.Draw(layer).text((x, 0), part, 255, face)
            self.labels[self.y : self.y + layer.height][np.asarray(layer) > 110] = len(self.texts)
            self.texts.append((part, secret))
            x += face.getlength(part + " ")
        return x

    def line(self, before: str, secret: str = "", after: str = "", **style: object) -> None:
        self.put(self.put(self.put(self.left, before, False, **style), secret, True, **style), after, False, **style)  # type: ignore[arg-type]
        self.y += self.pitch

    def prose(self) -> None:
        self.line(pick(self.rng, _PROSE))

    def sentence(self, **style: object) -> None:
        before, make, after = pick(self.rng, _IN_PROSE)
        self.line(before, make(self.rng), after, **style)

    def wrapped(self) -> None:
        before, make, after = pick(self.rng, _IN_PROSE[:4])
        secret = make(self.rng)
        cut = 1 + pick(self.rng, [i for i, mark in enumerate(secret) if mark in " @-"] or [len(secret) - 1])
        self.line(before, secret[:cut].strip())
        self.line("", secret[cut:], after)

    def form(self) -> None:
        way = self.rng.integers(3)
        for i in self.rng.permutation(len(_LABELLED))[:3]:
            label, value = pick(self.rng, _LABELLED[i][0]), _LABELLED[i][1](self.rng)
            if way == 0:
                self.line(f"{label}:", value)
            elif way == 1:
                self.put(self.left + 11 * self.size, value, True)
                self.line(label + pick(self.rng, ("", ":")))
            else:
                self.line(label)
                self.line("", value)
                self.y += self.size // 2

    def fields(self) -> None:
        self.line("Card number")
        self.y += self.size // 2
        step = self.size * self.rng.uniform(4.5, 8)
        for i, group in enumerate(_card(self.rng).split()):
            x = self.left + i * step
            self.draw.rectangle(
                (x, self.y - self.size // 3, x + 4 * self.size, self.y + 1.6 * self.size), None, self.ink
            )
            self.put(x + 0.7 * self.size, group, True)
        self.y += 2 * self.pitch

    def table(self) -> None:
        ruled, step, pitch = self.rng.random() < 0.6, self.size * self.rng.uniform(4.2, 7), round(1.8 * self.size)
        self.y += self.size // 2
        figures = [[str(2021 + i), *(str(n) for n in self.rng.integers(100, 9999, 3))] for i in range(3)]
        for row in (["Year", "North", "South", "Total"], *figures):
            for i, cell in enumerate(row):
                x, top = self.left + i * step, self.y - self.size // 4
                self.draw.rectangle((x, top, x + step, top + pitch), None, self.ink if ruled else None, int(ruled))
                self.put(x + self.size / 2, cell)
            self.y += pitch
        self.y += self.size

    def envelope(self) -> None:
        self.y += self.size
        for part in (_name, _street, _town):
            self.line("", part(self.rng))
        self.y += 2 * self.size

    def listed_name(self) -> None:
        name, glyphs = pick(self.rng, _LISTED), TTFont(self.path, lazy=True).getBestCmap()
        if all(ord(letter) in glyphs for letter in name):
            self.listed.append(name)
            self.line("Copy to", name, "for review")

    def barcode(self) -> None:
        kind = pick(self.rng, (zxingcpp.BarcodeFormat.QRCode, zxingcpp.BarcodeFormat.Code128))
        code = zxingcpp.create_barcode(_phone(self.rng), kind).to_image(max(2, self.size // 6), add_quiet_zones=False)
        bars = np.array(code)[: 6 * self.size]
        quiet = 2 * self.size
        self.image.paste((255, 255, 255), (0, self.y, self.left + bars.shape[1] + quiet, self.y + len(bars) + 24))
        self.image.paste(Image.fromarray(bars), (self.left, self.y + 12))
        self.labels[self.y + 12 :, self.left :][: len(bars), : bars.shape[1]][bars < 128] = len(self.texts)
        self.texts.append(("barcode", True))
        self.y += len(bars) + 24 + self.size


def _photographed(rng: Rng, assets: Assets, image: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Curled, tilted, on a photo, in uneven light, a little blurred, and compressed."""
    height, width = labels.shape
    shape = round(1.3 * height), round(1.3 * width)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    seen = ((corners * 0.78 + 0.11 + rng.uniform(-0.06, 0.06, (4, 2))) * shape[::-1]).astype(np.float32)
    places = cv2.perspectiveTransform(warp.identity(*shape), cv2.getPerspectiveTransform(seen, corners))
    x, y = places[..., 0], places[..., 1]
    bend = rng.uniform(0, 0.035) * width * np.sin(x * rng.uniform(2, 6) + rng.uniform(0, 6) + y * rng.uniform(-2, 2))
    x, y = np.float32(x * width), np.float32(y * height + bend)
    photo = cv2.remap(image, x, y, cv2.INTER_LINEAR, cv2.resize(assets.photo(rng), shape[::-1]), cv2.BORDER_TRANSPARENT)
    photo = camera.relight(cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.4, 1.0)), camera.light(rng, photo.shape))
    return camera.jpeg(photo, int(rng.integers(70, 95))), cv2.remap(labels, x, y, cv2.INTER_NEAREST)


def page(rng: Rng, fonts: Sequence[Path], assets: Assets) -> Page:
    """One page in ten holds no secret."""
    kind = pick(rng, KINDS)
    ink, paper = (
        ((225, 225, 220), (30, 32, 40)) if kind == "dark" else ((20, 20, 25), (int(rng.integers(235, 256)),) * 3)
    )
    sheet = Sheet(rng, pick(rng, fonts), int(rng.integers(20 if kind == "photo" else 13, 30)), ink, paper)
    harmless = [sheet.prose] * 4 + [sheet.table]
    private = [sheet.sentence] * 3 + [sheet.form] * 2 + [sheet.wrapped, sheet.fields, sheet.envelope]
    clean = rng.random() < 0.1
    for _ in range(6):
        if sheet.y < 22 * sheet.size:
            pick(rng, harmless if clean else [*harmless, *private, sheet.listed_name, sheet.barcode])()
    if kind == "colour" and not clean:
        sheet.draw.rectangle((sheet.size, sheet.y - 4, 44 * sheet.size, sheet.y + 1.5 * sheet.size), (0, 150, 0))
        sheet.sentence(ink=(235, 30, 0))
    elif kind in ("tiny", "faint") and not clean:
        sheet.sentence(
            **{"size": int(rng.integers(7, 10))} if kind == "tiny" else {"ink": tuple(x - 14 for x in paper)}
        )
    rows = max(sheet.y + 2 * sheet.size, 40 * sheet.size * (kind == "photo"))
    image, labels = np.array(sheet.image)[:rows], sheet.labels[:rows]
    if kind == "photo":
        image, labels = _photographed(rng, assets, image, labels)
    turns = int(rng.integers(1, 4)) * (kind == "turned")
    image, labels = (np.rot90(x[:, ::-1] if kind == "mirrored" else x, turns).copy() for x in (image, labels))
    return Page(image, labels, sheet.texts, sheet.listed, kind)
