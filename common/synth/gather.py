"""Gather openly licensed fonts and word lists: `python -m common.synth.gather --out assets`."""

import random
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from common.cli import console, run
from common.errors import InputError

DEBIAN_FONTS = """
adf-accanthis adf-baskervald adf-gillius adf-ikarius adf-tribun adf-universalis allerta apropal arphic-gbsn00lp
arphic-gkai00mp averia-sans-gwf b612 bebas-neue beteckna blankenburg breip cabin cabinsketch cantarell cardo
cherrybomb clear-sans comfortaa comic-neue courier-prime croscore crosextra-caladea crosextra-carlito cwtex-yen
dancingscript dejavu-core dejavu-extra dkg-handwriting dosis dotgothic16 dustin ebgaramond eurofurence fanwood
freefont-ttf gnutypewriter go goudybookletter hack humor-sans inconsolata inter jetbrains-mono junction jura karla
kaushanscript lato league-spartan leckerli-one lobster lobstertwo manrope national-park noto-cjk noto-cjk-extra
noto-core ocr-b oldstandard open-sans opendin osifont oxygen paratype play prociono quattrocento quicksand
roadgeek roboto-slab roboto-unhinted routed-gothic rufscript sil-charis smiley-sans sora staypuft summersby
texgyre tuffy urw-base35 vollkorn wqy-microhei yanone-kaffeesatz
""".split()
FONTSOURCE = """
abel abril-fatface aclonica acme adamina advent-pro alata aldrich alegreya alegreya-sc alex-brush alfa-slab-one alice
allura almendra amarante amaranth amatic-sc anonymous-pro antic-slab anton antonio arapey architects-daughter archivo
archivo-black archivo-narrow arizonia arvo asap-condensed atomic-age audiowide bad-script baloo-2 balthazar bangers
barlow barlow-condensed baumans belleza benchnine berkshire-swash bevan big-shoulders-display bigshot-one bilbo bitter
black-ops-one bodoni-moda boogaloo bowlby-one bowlby-one-sc bree-serif bubblegum-sans buda bungee bungee-inline
bungee-shade cambay candal cantata-one caprasimo carrois-gothic-sc carter-one castoro caveat changa-one chango
chelsea-market cherry-swash chewy chivo cinzel cinzel-decorative coda codystar coiny concert-one contrail-one cookie
copse corben cormorant courgette coustard covered-by-your-grace creepster crete-round crimson-text croissant-one
cuprum cutive damion days-one della-respira didact-gothic dm-serif-display domine doto dynalight eater economica eczar
electrolize elsie emblema-one engagement euphoria-script exo-2 expletus-sans fascinate faster-one federo felipa
fira-sans-condensed fjalla-one fondamento forum francois-one fredoka frijole fugaz-one galada geo germania-one
gilda-display gloria-hallelujah gochi-hand goldman gorditas graduate grand-hotel gravitas-one great-vibes gruppo
hammersmith-one handlee holtwood-one-sc iceland im-fell-english im-fell-english-sc indie-flower irish-grover italiana
italianno jockey-one josefin-sans josefin-slab jost julius-sans-one just-another-hand kalam kanit kelly-slab knewave
krona-one kumbh-sans lalezar league-gothic lemon lemonada lexend-zetta libre-baskerville libre-bodoni
libre-caslon-text libre-franklin lilita-one lily-script-one limelight londrina-shadow londrina-solid lora
love-ya-like-a-sister luckiest-guy macondo magra marcellus marcellus-sc marck-script mate-sc medievalsharp megrim
merienda merriweather metal-mania metamorphous michroma modak molengo monoton montez montserrat mouse-memoirs mr-dafoe
new-rocker news-cycle niconne norican nosifer nova-square nunito offside oleo-script oranienbaum orbitron oswald
overlock overpass pacifico parisienne passero-one passion-one pathway-gothic-one patrick-hand patua-one paytone-one
permanent-marker philosopher piedra pinyon-script pirata-one plaster playball playfair-display playfair-display-sc
podkova poiret-one poller-one pompiere poppins prata press-start-2p prosto-one quando quantico questrial
racing-sans-one rajdhani raleway rammetto-one ranchers rancho revalia ribeye righteous risque rochester rock-salt
rokkitt ropa-sans rowdies rubik rubik-mono-one ruslan-display russo-one rye sacramento sail saira-stencil-one salsa
sancreek sansita sarina satisfy schoolbell secular-one sedgwick-ave shadows-into-light share-tech-mono shojumaru
shrikhand sigmar-one signika silkscreen sirin-stencil six-caps skranji slackey smokum sniglet sofia sonsie-one
special-elite spicy-rice squada-one staatliches stardos-stencil stint-ultra-condensed stint-ultra-expanded suez-one
syncopate teko tenor-sans tilt-neon titan-one trade-winds trochut ultra uncial-antiqua unica-one unifrakturcook
unifrakturmaguntia unlock varela-round vast-shadow vidaloka viga voltaire vt323 wallpoet wendy-one yatra-one
yellowtail yeseva-one yesteryear zen-dots zilla-slab
""".split()
# SCOWL's lists by commonness, and how often each is repeated: a word is drawn as often as it is listed.
WORD_LISTS = {
    "english-words.10": 8,
    "english-words.20": 4,
    "english-words.35": 1,
    "american-words.10": 8,
    "american-words.20": 4,
    "english-upper.35": 8,
    "english-upper.40": 4,
    "english-upper.50": 2,
    "english-proper-names.50": 2,
}
# Debian's word lists of other languages, and how many of each one's words with accents are drawn.
ACCENTED_LISTS = {
    "french": 5000,
    "ngerman": 4000,
    "spanish": 3000,
    "portuguese": 2500,
    "danish": 1500,
    "italian": 600,
}
# Debian's Cyrillic and Greek word lists: the file and its encoding, and how many of its words are drawn.
SCRIPT_LISTS = {
    "hunspell-ru": ("hunspell/ru_RU.dic", "utf-8", 16_000),
    "wukrainian": ("dict/ukrainian", "utf-8", 8000),
    "wbulgarian": ("dict/bulgarian", "utf-8", 3000),
    "hunspell-el": ("hunspell/el_GR.dic", "iso8859-7", 18_000),
}


def _short_first(words: list[str], count: int) -> list[str]:
    """Short words are preferred, as they are in print."""
    return random.Random(0).choices(words, [0.6 ** max(len(word), 5) for word in words], k=count)


def _script_words(unpacked: Path) -> list[str]:
    """With some random strings, which hold the letters of Serbian, Macedonian and Belarusian too."""
    words, rng = [], random.Random(0)
    for package, (file, encoding, count) in SCRIPT_LISTS.items():
        entries = (unpacked / package / "usr/share" / file).read_text(encoding).split()
        words += _short_first([word for entry in entries if (word := entry.partition("/")[0]).isalpha()], count)
    return words + ["".join(rng.choices("абвгдезиклмнопрстуђјљњћџѓќѕў", k=rng.randint(3, 8))) for _ in range(2000)]


def _accented_words(path: Path, count: int) -> list[str]:
    return _short_first([x for x in path.read_text("utf-8").split() if x.isalpha() and "z" < max(x) <= "ÿ"], count)


def _call(*command: str, folder: Path) -> None:
    if not shutil.which(command[0]):
        raise InputError(f"{command[0]}: not installed; it is needed to fetch the font packages")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"{command[0]} failed: {' '.join(done.stderr.split())[-300:]}")


def _copy(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if not file.is_symlink():
            shutil.copyfile(file, folder / file.name)


def gather(out: Path = Path("assets")) -> None:
    """Download Debian's and Fontsource's font packages and word lists. Nothing is installed.

    Args:
        out: Receives fonts/<package>/ with each package's licence, words.txt, and words-cyrillic-greek.txt.
    """
    with tempfile.TemporaryDirectory() as name, console.status("Downloading fonts"):
        temp = Path(name)
        packages = "scowl", *(f"w{language}" for language in ACCENTED_LISTS), *(f"fonts-{x}" for x in DEBIAN_FONTS)
        _call("apt-get", "download", *packages, *SCRIPT_LISTS, folder=temp)
        for deb in temp.glob("*.deb"):
            root = temp / deb.name.split("_")[0]
            _call("dpkg-deb", "-x", deb.name, root.name, folder=temp)
            if root.name.startswith("fonts-"):
                _copy([*root.rglob("*.[ot]t[fc]"), *root.rglob("copyright")], out / "fonts" / root.name)
        _call("npm", "pack", *(f"@fontsource/{font}" for font in FONTSOURCE), folder=temp)
        for package in temp.glob("*.tgz"):
            root = temp / package.name.rsplit("-", 1)[0]
            with tarfile.open(package) as tar:
                tar.extractall(root, filter="data")
            _copy([*root.rglob("*-latin-[3479]00-*.woff"), *root.rglob("LICENSE")], out / "fonts" / root.name)
        words = [
            word
            for file, repeats in WORD_LISTS.items()
            for word in (temp / "scowl/usr/share/dict/scowl" / file).read_text("utf-8").split() * repeats
            if word.isascii() and word.isalpha()
        ]
        for language, count in ACCENTED_LISTS.items():
            words += _accented_words(temp / f"w{language}/usr/share/dict" / language, count)
        scripts = _script_words(temp) + words[::20]
    (out / "words-cyrillic-greek.txt").write_text("\n".join(scripts) + "\n", "utf-8")
    (out / "words.txt").write_text("\n".join(words) + "\n", "utf-8")
    print(f"{out}: {sum(1 for _ in out.glob('fonts/*/*.*'))} font files, {len(set(words))} words")


if __name__ == "__main__":
    run(gather)
