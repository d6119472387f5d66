"""Whether one of the detector's candidates is text. `xp` is `common.arrays` or `common.tensors`.

A `line` has a `thickness`, a `length`, a `likelihood` and a `scale`, as `detection.Candidate` does.
The limits were set on the training photos, the validation pairs, and seed 1 of `benchmarks.posters`.
"""

from collections.abc import Callable
from typing import Any

Array = Any
NEAR = 2  # thicknesses, within which a line stands beside another
SAMPLE = 4  # thicknesses of a line that are read
LARGE = 0.01  # of the picture; a false alarm of this size may be a face, and spoils the photo
# At a reduction, several small lines can pass for one large one, and a page for one letter. A candidate goes if sure
# lines under the first share of its thickness cover the second share of its core.
PARAGRAPHS = (0.55, 0.7), (0.25, 0.2)
HELD, HOLDING = 0.95, 2.5  # a line is taken already if this share of it is; a sure one, by lines up to so much thicker
_LINE = 2.2  # length over thickness, from which on something has the shape of a word
_SURE, _SURE_BLOT = 0.915, 0.95  # the detector's likelihood at which that, and any shape, needs no other evidence
_LEAST_STROKES = 0.1  # of a core
_WELL_READ = 0.9  # the reader's confidence at which two characters need no strokes
_STROKELESS = 0.8  # and the likelihood from which they are tried: letters as bright as their ground show none
_SHAPES = "oO0QCc〇○口□ロ一二三ーlI1iXxVvYT十人"  # what a wheel, a window or a pole is read as
# For a small candidate and for a large one:
_LEAST = 0.0, 0.6  # the likelihood below which nothing is text
_WITH_STROKES = (0.92, 0.86), (0.93, 0.905)  # that is enough for a blot, and for a word's shape, in any script
_READINGS = (0.9, 0.7, 0.55), (0.97, 0.9, 0.75)  # or the reader's confidence in one character, in two, and in more


def is_letter(character: str) -> bool:
    return character.isalnum() and character not in _SHAPES


def is_sure(xp: Any, line: Any) -> Array:
    return line.likelihood >= xp.where(line.length >= _LINE * line.thickness, _SURE, _SURE_BLOT)


def merit(xp: Any, line: Any) -> Array:
    """Highest at the scale that shows a line longest and clearest."""
    return line.length * line.likelihood**2 * xp.minimum(1.0, 0.5 + line.thickness * line.scale / 48)


def is_text(
    xp: Any,
    line: Any,
    large: Array,
    stroke_share: Callable[[], Array],
    is_beside_text: Callable[[], Array],
    read: Callable[[], tuple[Array, Array, Array]],
) -> Array:
    """The functions are called only if need be. `read` counts characters and letters, and gives a confidence."""
    size, long, verdict = xp.i32(large), xp.i32(line.length >= _LINE * line.thickness), xp.asarray(False)
    if line.likelihood >= xp.asarray(_LEAST)[size]:
        has_strokes = stroke_share() >= _LEAST_STROKES
        verdict = has_strokes and (
            line.likelihood >= xp.asarray(_WITH_STROKES)[size, long]
            or ((not large or line.length > 2 * _LINE * line.thickness) and is_beside_text())
        )
        if not verdict and (has_strokes or line.likelihood >= _STROKELESS):
            characters, letters, confidence = read()
            needed = xp.asarray(_READINGS)[size, xp.minimum(letters, 3) - 1]
            well_read = confidence >= _WELL_READ and characters > 1
            verdict = letters > 0 and (well_read or (has_strokes and confidence >= needed))
    return verdict
