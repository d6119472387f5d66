"""Gather openly licensed fonts and an English word list: `python -m common.synth.gather --out assets`."""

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
ocr-b oldstandard open-sans opendin osifont oxygen paratype play prociono quattrocento quicksand roadgeek
roboto-slab roboto-unhinted routed-gothic rufscript sil-charis smiley-sans sora staypuft summersby texgyre tuffy
urw-base35 vollkorn wqy-microhei yanone-kaffeesatz
""".split()
FONTSOURCE = """
abril-fatface alfa-slab-one amatic-sc anton archivo-black arvo audiowide bangers barlow barlow-condensed bitter
black-ops-one bodoni-moda bree-serif bungee carter-one caveat chewy cinzel cookie cormorant courgette creepster
damion exo-2 fjalla-one fredoka graduate great-vibes indie-flower josefin-sans kalam kanit libre-baskerville
libre-franklin lilita-one limelight lora luckiest-guy marcellus merriweather michroma montserrat nunito oleo-script
orbitron oswald overpass pacifico passion-one patua-one permanent-marker playball playfair-display poiret-one poppins
racing-sans-one raleway righteous rokkitt rubik russo-one rye sacramento saira-stencil-one satisfy six-caps
special-elite teko titan-one ultra unifrakturcook yellowtail zilla-slab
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
    """Download Debian's and Fontsource's font packages and the SCOWL word lists. Nothing is installed.

    Args:
        out: Receives fonts/<package>/ with each package's licence, and words.txt.
    """
    with tempfile.TemporaryDirectory() as name, console.status("Downloading fonts"):
        temp = Path(name)
        _call("apt-get", "download", "scowl", *(f"fonts-{font}" for font in DEBIAN_FONTS), folder=temp)
        for deb in temp.glob("*.deb"):
            root = temp / deb.name.split("_")[0]
            _call("dpkg-deb", "-x", deb.name, root.name, folder=temp)
            if root.name != "scowl":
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
    (out / "words.txt").write_text("\n".join(words) + "\n", "utf-8")
    print(f"{out}: {sum(1 for _ in out.glob('fonts/*/*.*'))} font files, {len(set(words))} words")


if __name__ == "__main__":
    run(gather)
