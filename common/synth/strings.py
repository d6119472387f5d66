"""What synthetic text says: words, numbers, codes, addresses and phrases."""

import string

from common.synth.assets import CHINESE, Assets, Rng, pick

PRINTABLE = string.digits + string.ascii_letters + string.punctuation
_ACCENTED = "ßàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿœ"
_CURRENCIES = "$$$€€€€£££¥¢₹₽₩"  # each as often as it is drawn
# '#' stands for a digit, '^' for a capital, '~' for a word and '¤' for a currency sign.
_PATTERNS = (
    *"# ## ## ### ### #### #### ##### ######## 19## 20## #.## ##.## $#.## $## $#,###.## ##% ##:## #/# -#.#".split(),
    *"##/##/20## 20##-##-## ###-#### ###-###-#### ###.###.#### ^# ^## ^^### ^^-#### #^^^### ##th ##kg #x#".split(),
    *"~@~.com ~.~@~.org ~##@~.net www.~.com ~.com https://~.org/~ ~_~ ~-~ ~/~ ~'s ~&~ ^.^. ~=# ~+~".split(),
    *"¤# ¤## ¤#.## ¤##.## ¤###.## ¤#,### ##¤ #,##¤ ##,##¤ ##^ #^ ###^ ^#^#^# ##^^# #.###,## ##.##.20##".split(),
    *"##°C ##° §## ©20## ~® ±#.# ##×## #÷# ##µm ##m² #m³ #½ #¼ ¾ «~» ¿~? ¡~!".split(),
    *("¤ ###.##", "¤ ##", "##,## ¤", "# ###,## ¤", "## ## ## ##", "### ### ###", "^^# #^^"),
    "(###) ###-####",
    "+## ### ######",
    "#### #### #### ####",
    "^^## #### ####",
)
_LETTERS = {  # the first and last code of a run of letters in each script
    "Greek": (0x3B1, 0x3C9),
    "Cyrillic": (0x410, 0x44F),
    "Hebrew": (0x5D0, 0x5EA),
    "Arabic, in its joined forms": (0xFE8D, 0xFEF4),
    "Devanagari": (0x915, 0x928),
    "Bengali": (0x995, 0x9A8),
    "Thai": (0xE01, 0xE2E),
    "Georgian": (0x10D0, 0x10F0),
    "Hiragana": (0x3041, 0x3093),
    "Hangul": (0xAC00, 0xADFF),
}
ALPHABETS = tuple("".join(map(chr, range(first, last + 1))) for first, last in _LETTERS.values())
_LINKS = "the the of of and to in a is that for it as was with be by on not he this are or from at".split()
_WRAPS = ("{},", "{},", "{}.", "{}.", "{}:", "{}!", "{}?", "{};", "({})", '"{}"', "'{}'", "[{}]", "#{}", "{}*", "<{}>")


def random_string(rng: Rng, alphabet: str, length: int) -> str:
    return "".join(pick(rng, alphabet) for _ in range(length))


def _fill(rng: Rng, assets: Assets, mark: str) -> str:
    if mark == "~":
        return assets.word(rng).lower()
    return pick(rng, {"#": string.digits, "^": string.ascii_uppercase, "¤": _CURRENCIES}.get(mark, mark))


def _token(rng: Rng, assets: Assets, case: float) -> str:
    kind = rng.random()
    if kind < 0.12:
        return "".join(_fill(rng, assets, mark) for mark in pick(rng, _PATTERNS))
    if kind < 0.14:
        return random_string(rng, PRINTABLE, int(rng.integers(1, 9)))
    if kind < 0.20:
        letters = string.ascii_lowercase + _ACCENTED * (rng.random() < 0.2)
        word = random_string(rng, letters, int(rng.integers(1, 8)))
    else:
        word = min(assets.word(rng), assets.word(rng), key=len)  # dictionaries are richer in long words than signs
        if kind < 0.32:
            word = word[: rng.integers(1, 5)]
    word = word.upper() if case < 0.48 else word.capitalize() if case < 0.75 else word
    return pick(rng, _WRAPS).format(word) if rng.random() < 0.08 else word


def phrase(rng: Rng, assets: Assets, length: int = 1) -> str:
    """Tokens joined by spaces, as few as make `length` characters."""
    case = rng.random()
    text = _token(rng, assets, case)
    while len(text) < length:
        text += " " + _token(rng, assets, case if rng.random() < 0.8 else rng.random())
    return text


def chinese(rng: Rng, length: int) -> str:
    return "".join(pick(rng, CHINESE if rng.random() < 0.9 else "0123456789，。()") for _ in range(length))


def foreign(rng: Rng, alphabet: str, length: int) -> str:
    """Words of random letters."""
    words = [random_string(rng, alphabet, int(rng.integers(2, 9))) for _ in range(length // 2 + 1)]
    return " ".join(words)[:length].strip()


def sentence(rng: Rng, assets: Assets, length: int) -> str:
    """Running text of at least `length` characters: mostly small letters, with stops and some numbers."""
    words, count = [], 0
    while count <= length:
        kind = rng.random()
        word = pick(rng, _LINKS) if kind < 0.35 else _token(rng, assets, 0.6) if kind < 0.45 else assets.word(rng)
        words.append(word + pick(rng, ",,.") if kind > 0.9 else word)
        count += len(words[-1]) + 1
    return " ".join(words)


def amount(rng: Rng) -> str:
    return pick(rng, ("{:.0f}", "{:.2f}", "${:,.2f}", "{:.1f}%")).format(10 ** rng.uniform(0, 4))
